//! What the providers' own references say can raise a bill, each held to its figure.

use provost_core::budget::Settlement;
use provost_core::routing::Terms;
use provost_gateway::CallError;
use provost_scripted::{Reply, Server};
use serde_json::{Value, json};

use crate::rig::*;

const SOL: &str = "openai/gpt-6.2-sol";

fn replying(body: &Value) -> Rig {
    Rig::new(&canned("200 OK", &body.to_string()))
}

fn refusing() -> (Server, Rig) {
    Rig::replying(Reply::error(429, "not counted"))
}

/// A request in Responses.
fn input_with(fields: Value) -> Value {
    let mut request = json!({"input": [user("Hello")], "max_output_tokens": 1000, "stream": true});
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

fn system(block: Value) -> Value {
    json!({"messages": [user("Hello"), {"role": "system", "content": [block]}]})
}

fn added(kind: &str) -> Value {
    let tool = json!({"type": "tool_definition", "definition": {"type": kind}});
    json!({"type": "tool_addition", "tool": tool})
}

#[tokio::test]
async fn a_reply_is_charged_for_all_that_its_usage_shows() {
    let messages = |usage: Value| json!({"content": [], "usage": usage});
    let compaction = json!({"type": "compaction", "input_tokens": 50_000, "output_tokens": 2_000});
    let last = json!({"type": "message", "input_tokens": 1_000, "output_tokens": 100});
    let compacted =
        json!({"input_tokens": 1_000, "output_tokens": 100, "iterations": [compaction, last]});
    let in_us = json!({"input_tokens": 1_000, "output_tokens": 100, "inference_geo": "us"});
    let chat = |model: &str, tier: &str| {
        let usage = json!({"prompt_tokens": 1_000, "completion_tokens": 100});
        json!({"model": model, "choices": [], "service_tier": tier, "usage": usage})
    };
    let spans = json!({"ttl_30m_tokens": 1_000, "ttl_12h_tokens": 9_000});
    let details = json!({"cache_write_tokens": 10_000, "cache_write_tokens_details": spans});
    let cached =
        json!({"input_tokens": 10_000, "input_tokens_details": details, "output_tokens": 0});
    for (model, request, reply, cost) in [
        (SONNET, ask(false), messages(compacted), "0.1845"),
        (SONNET, ask(false), messages(in_us), "0.00495"),
        (SOL, ask(false), chat("gpt-6.2-sol", "default"), "0.003"),
        (SOL, ask(false), chat("gpt-6.2-sol", "priority"), "0.006"),
        ("openai/gpt-5.5", ask(false), chat("gpt-5.5-2026-04-23", "priority"), "0.02"),
        ("openai/vendor/model", ask(false), chat("model", "priority"), "0.002"),
        (SOL, input_with(json!({})), json!({"output": [], "usage": cached}), "0.0385"),
    ] {
        let rig = replying(&reply);
        rig.call(model, request).await.unwrap();
        assert_eq!(rig.measured().unwrap().1, usd(cost), "{reply}");
    }
}

#[tokio::test]
async fn a_premium_of_the_accounts_is_reserved_once_a_reply_has_shown_it() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 10});
    let rig = replying(&json!({"choices": [], "service_tier": "priority", "usage": usage}));
    rig.call(SOL, ask(false)).await.unwrap();
    assert_eq!(rig.last_quote().output_price, usd("10"));
    // The server has given its one reply.
    rig.call(SOL, ask(false)).await.unwrap_err();
    assert_eq!(rig.last_quote().output_price, usd("20"));
}

#[tokio::test]
async fn what_a_few_bytes_bring_into_a_prompt_is_reserved() {
    let thread = |kind: &str| json!({"thread": {"type": kind, "previous_message_id": "msg_1"}});
    let resumed = json!({"resumption": {"type": "enabled", "token": "t"}});
    let image = json!({"type": "input_image", "image_url": "data:,", "detail": "original"});
    let part = |ttl: &str| {
        let marker = json!({"mode": "explicit", "ttl": ttl});
        let text = "x".repeat(10_000);
        let part = json!({"type": "input_text", "text": text, "prompt_cache_breakpoint": marker});
        input_with(json!({"input": [user(json!([part]))]}))
    };
    let half_a_day =
        json!({"prompt_cache_options": {"ttl": "12h"}, "input": [user("x".repeat(10_000))]});
    let (_server, rig) = refusing();
    for (model, request, price, tokens) in [
        (SONNET, ask_with(thread("create")), "3", 64),
        (SONNET, ask_with(thread("continue")), "3", 200_000),
        (SONNET, ask_with(resumed), "3", 200_000),
        (SONNET, ask_with(json!({"compaction": {"type": "summarize"}})), "3", 4_160),
        (SONNET, ask_with(json!({"tools": [{"type": "browser_toolset_20260801"}]})), "3", 9_216),
        (SONNET, ask_with(system(added("computer_toolset_20260801"))), "3", 9_280),
        (SOL, input_with(json!({"input": [user(json!([image]))]})), "2.5", 37_024),
        (SOL, part("30m"), "2.5", 11_024),
        (SOL, part("12h"), "4", 11_024),
        (SOL, input_with(half_a_day), "4", 11_024),
    ] {
        rig.call(model, request).await.unwrap_err();
        let reserved = rig.last_quote().input.buys(usd(price));
        assert!((tokens..tokens + 400).contains(&reserved), "{tokens}: {reserved}");
    }
}

#[tokio::test]
async fn a_deferred_tool_is_reserved_when_it_is_loaded() {
    let (_server, rig) = Rig::replying(Reply::text("Hi").usage(100, 5));
    let tools = json!([{
        "name": "big", "description": "x".repeat(40_000), "input_schema": {"type": "object"},
        "defer_loading": true,
    }]);
    rig.call(SONNET, ask_with(json!({"tools": tools}))).await.unwrap();
    let call = json!({"type": "tool_use", "id": "a", "name": "find", "input": {}});
    for (found, tokens) in [
        (json!({"type": "text", "text": "None."}), 100..500),
        (json!({"type": "tool_reference", "tool_name": "big"}), 40_100..40_600),
    ] {
        let result = json!({"type": "tool_result", "tool_use_id": "a", "content": [found]});
        let messages = [user("Hello"), assistant(json!([call])), user(json!([result]))];
        rig.call(SONNET, ask_with(json!({"tools": tools, "messages": messages}))).await.unwrap();
        let reserved = rig.last_quote().input.buys(usd("3"));
        assert!(tokens.contains(&reserved), "{found}: {reserved}");
    }
}

#[tokio::test]
async fn work_at_the_provider_is_refused_wherever_it_is_asked_for() {
    let search = added("web_search_20260318");
    let compacted = json!({"type": "compaction", "tool_changes": [search]});
    let (server, rig) = refusing();
    for (model, request, words) in [
        (SONNET, ask_with(system(search)), "web_search_20260318"),
        (SONNET, ask_with(system(compacted)), "web_search_20260318"),
        (SOL, input_with(json!({"multi_agent": {"enabled": true}})), "`multi_agent`"),
        (SOL, input_with(json!({"reasoning": {"mode": "pro"}})), "`reasoning.mode`"),
        (SOL, input_with(json!({"service_tier": "ultrafast"})), "`service_tier`"),
    ] {
        let refusal = rig.call(model, request).await.unwrap_err();
        assert!(matches!(&refusal, CallError::Fatal(it) if it.message.contains(words)), "{words}");
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_refusal_inside_a_stream_is_free_only_before_the_model_begins() {
    let busy = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    let started = json!({"type": "message_start", "message": {"id": "msg_1"}});
    let created = json!({"type": "response.created", "response": {"usage": null}});
    let item = json!({"type": "response.output_item.added", "output_index": 0, "item": {}});
    let failed = |code: &str| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No"}}});
    for (model, events, is_free, meaning) in [
        (SONNET, vec![busy.clone()], true, "Transient"),
        (SONNET, vec![started, busy], false, "Transient"),
        (SOL, vec![created.clone(), failed("context_length_exceeded")], true, "TooLong"),
        (SOL, vec![created.clone(), failed("rate_limit_exceeded")], true, "Transient"),
        (SOL, vec![created.clone(), failed("insufficient_quota")], true, "Fatal"),
        (SOL, vec![created.clone(), failed("server_error")], false, "Transient"),
        (SOL, vec![created, item, failed("rate_limit_exceeded")], false, "Transient"),
    ] {
        let rig = Rig::new(&canned_stream(&events));
        let request = if model == SOL { input_with(json!({})) } else { ask(true) };
        let error = format!("{:?}", rig.call(model, request).await.unwrap_err());
        assert!(error.starts_with(meaning), "{events:?}: {error}");
        assert_eq!(matches!(rig.settled().1, Settlement::Refused(_)), is_free, "{events:?}");
    }
}

#[tokio::test]
async fn the_event_that_says_why_a_response_failed_reaches_the_client() {
    let error = json!({"code": "context_length_exceeded", "message": "Too long"});
    let rig = Rig::new(&canned_stream(&[
        json!({"type": "error", "error": error}),
        json!({"type": "response.failed", "response": {"error": error}}),
    ]));
    let request = rig.route("/v1/responses").bearer_auth(rig.variable("OPENAI_API_KEY"));
    let request = request.json(&input_with(json!({"model": "gpt-6.2-sol"})));
    let (mut response, mut seen) = (request.send().await.unwrap(), Vec::new());
    while let Ok(bytes) = response.chunk().await {
        seen.extend(bytes.expect("the stream ended as if it were whole"));
    }
    assert!(String::from_utf8(seen).unwrap().contains("response.failed"));
}

#[tokio::test]
async fn a_server_may_say_whether_to_try_again() {
    for (head, is_retried) in [
        ("400 Bad Request\r\nx-should-retry: true", true),
        ("409 Conflict", true),
        ("409 Conflict\r\nx-should-retry: false", false),
    ] {
        let error = Rig::new(&canned(head, "{}")).call(SONNET, ask(false)).await.unwrap_err();
        assert_eq!(matches!(error, CallError::Transient { .. }), is_retried, "{head}");
    }
}

#[tokio::test]
async fn a_lanes_temperature_is_sent_only_where_it_is_taken() {
    let (server, mut rig) = Rig::replying(Reply::text("Hi"));
    let terms = Terms { temperature: Some(0.25), ..Terms::default() };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    rig.serving = rig.session.clone().with_terms(terms).serve(listener).unwrap();
    for (model, version, is_sent) in [
        (SONNET, "2023-06-01", true),
        (SONNET, "2026-10-21", false),
        ("anthropic/claude-sonnet-5-6", "2023-06-01", false),
        ("openai/gpt-4.1", "", true),
        (SOL, "", false),
    ] {
        let request = rig.request(model, ask(false)).header("anthropic-version", version);
        assert_eq!(request.send().await.unwrap().status(), 200, "{model} {version}");
        let sent = server.requests().pop().unwrap();
        assert_eq!(sent.body["temperature"] == 0.25, is_sent, "{model} {version}");
    }
}
