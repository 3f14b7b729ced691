//! What a program in the sandbox sees of the gateway, and what the provider sees of the program.

use provost_gateway::BODY_LIMIT;
use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn the_token_is_swapped_for_the_key_and_the_rest_is_kept() {
    let (server, rig) = Rig::replying(Reply::text("Hi"));
    let token = rig.variable("ANTHROPIC_API_KEY");
    let body = ask_with(json!({"model": "claude-sonnet-4-5-20250929", "novel": {"a": [1.5]}}));
    let request = (rig.route("/messages?beta=true").bearer_auth(&token).json(&body))
        .header("anthropic-beta", "one,two")
        .header("anthropic-version", "2031-01-01");
    assert_eq!(request.send().await.unwrap().status(), 200);
    assert_eq!(rig.post(GPT, ask(false)).await.status(), 200);

    let requests = server.requests();
    let [messages, chat] = &requests[..] else { panic!("{requests:?}") };
    assert_eq!((&messages.body, messages.query.as_deref()), (&body, Some("beta=true")));
    assert_eq!(messages.headers["anthropic-beta"], "one,two");
    assert_eq!(messages.headers["anthropic-version"], "2031-01-01");
    assert_eq!(messages.headers["x-api-key"], KEY);
    assert_eq!(chat.headers["authorization"], format!("Bearer {KEY}"));
    assert!(!format!("{requests:?}").contains(&token));
    assert_eq!(rig.variable("OPENAI_BASE_URL"), rig.variable("ANTHROPIC_BASE_URL") + "/v1");
}

#[tokio::test]
async fn bad_requests_get_errors_in_the_providers_shape_and_go_no_further() {
    let (server, rig) = Rig::replying(Reply::text("Hi"));
    let token = &rig.variable("OPENAI_API_KEY");
    let foreign = &Rig::new(&server.url()).variable("OPENAI_API_KEY");
    let valid = ask_with(json!({"model": "gpt-5"})).to_string();
    for (path, key, body, status, kind) in [
        ("/v1/messages", foreign, valid.clone(), 401, "authentication_error"),
        ("/v1/chat/completions", &String::new(), valid.clone(), 401, "invalid_request_error"),
        ("/v1/messages/batches", token, valid.clone(), 404, "not_found_error"),
        ("/v1/embeddings", token, valid, 404, "invalid_request_error"),
        ("/v1/messages", token, "[1".into(), 400, "invalid_request_error"),
        ("/v1/messages", token, r#"{"model": "m"}"#.into(), 400, "invalid_request_error"),
        ("/v1/messages", token, " ".repeat(BODY_LIMIT + 1), 413, "request_too_large"),
        ("/v1/messages", token, "[0,".repeat(700_000), 413, "request_too_large"),
    ] {
        let response = rig.route(path).bearer_auth(key).body(body).send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
        let body: Value = response.json().await.unwrap();
        assert_eq!(body["error"]["type"], kind);
        assert_eq!(body["type"] == "error", path.contains("messages"));
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn counting_tokens_is_free() {
    let (_server, rig) = Rig::replying(Reply::text("Hi"));
    let request = rig.route("/v1/messages/count_tokens?beta=true");
    let request = request.header("x-api-key", rig.variable("ANTHROPIC_API_KEY"));
    let response = request.json(&ask_with(json!({"model": "any"}))).send().await.unwrap();
    assert!(response.json::<Value>().await.unwrap()["input_tokens"].as_u64() > Some(0));
    assert!(rig.clerk.book().reserved.is_empty());
}

#[tokio::test]
async fn m3_a_chat_client_sees_the_usage_chunk_only_if_it_asked() {
    for asked in [false, true] {
        let (_server, rig) = Rig::replying(Reply::text("Hi"));
        let options = json!({"stream": true, "stream_options": {"include_usage": asked}});
        let stream = rig.post(GPT, ask_with(options)).await.text().await.unwrap();
        assert_eq!(stream.contains("prompt_tokens"), asked);
        assert!(stream.ends_with("data: [DONE]\n\n") && rig.measured().is_some());
    }
}

#[tokio::test]
async fn what_the_user_tells_stays_where_it_first_went() {
    for model in [SONNET, GPT] {
        let (server, rig) = Rig::replying(Reply::text("Hi"));
        let send = async |texts: &[&str]| {
            let turns = texts.iter().zip(["user", "assistant"].iter().cycle());
            let turns: Value =
                turns.map(|(text, role)| json!({"role": role, "content": text})).collect();
            assert_eq!(rig.post(model, ask_with(json!({"messages": turns}))).await.status(), 200);
            let Request { body, .. } = server.requests().pop().unwrap();
            let sent = body["messages"].as_array().unwrap().iter();
            sent.map(|message| message["content"].as_str().unwrap()).collect::<String>()
        };
        assert_eq!(send(&["a"]).await, "a");
        rig.clerk.book().told.push("1".into());
        assert_eq!(send(&["a", "b", "c"]).await, "abc1");
        rig.clerk.book().told.extend(["2".into(), "3".into()]);
        assert_eq!(send(&["a", "b", "c", "d", "e"]).await, "abc1de23");
        assert_eq!(send(&["another", "-prefill"]).await, "another123-prefill");
        assert_eq!(send(&["a", "b", "c", "d", "e", "f", "g"]).await, "abc1de23fg");
    }
}
