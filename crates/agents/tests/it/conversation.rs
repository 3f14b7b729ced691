//! What goes to the model, and what becomes of its replies.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use provost_agents::{Assignment, Ending, Model, Outcome, Recorded, Stop};
use provost_core::activity::{Activity, PromptRole};
use provost_core::id::Digest;
use provost_scripted::{Reply, Request, Server};
use serde_json::{Value, json};

use crate::rig::{CLAUDE, GPT, Rig, SOL};

/// Answers by the count of requests, which unlike the turn also moves on after a failure.
fn in_sequence(replies: Vec<Reply>) -> Server {
    let count = AtomicUsize::new(0);
    let next = move |_: &Request| count.fetch_add(1, Ordering::Relaxed);
    Server::start(move |request| replies.get(next(request)).or(replies.last()).unwrap().clone())
        .unwrap()
}

fn read(path: &str) -> Reply {
    Reply::tool("fs_read", json!({"path": path}))
}

/// Its messages as text, without the cache markers, which move.
fn messages(request: &Request) -> String {
    let text = request.body.get("messages").unwrap_or(&request.body["input"]).to_string();
    text.replace(r#","cache_control":{"type":"ephemeral"}"#, "").trim_end_matches(']').to_owned()
}

#[tokio::test]
async fn each_request_extends_the_last_over_all_attempts() {
    for model in [CLAUDE, GPT, SOL] {
        let rig = Rig::new(&[("AGENTS.md", "Use tabs."), ("CLAUDE.md", "Use spaces.")]).await;
        let thought = format!("Is it ghp_{}?", "t".repeat(36));
        let replies = vec![
            read(".").and_tool("fs_read", json!({"path": "x"})).thinking(&thought),
            Reply::text("Mended.").thinking("Enough."),
            read("."),
            Reply::text(" Mended again.\n"),
        ];
        let server = Server::replies(replies).unwrap();
        assert_eq!(rig.attempt(model, &server).await.summary, "Mended.");
        rig.shell("echo Changed > AGENTS.md").await;
        let outcome = rig.attempt(model, &server).await;
        assert_eq!(outcome, Outcome { summary: "Mended again.".into(), ending: Ending::Done });

        let requests = server.requests();
        assert_eq!(requests.len(), 4);
        for [earlier, later] in requests.array_windows() {
            assert!(messages(later).starts_with(&messages(earlier)), "{model}");
            assert!(["system", "tools"].iter().all(|part| earlier.body[part] == later.body[part]));
        }
        let (last, text) = (&requests[3], requests[3].text());
        assert!(text.contains("Use tabs.") && !text.contains("Use spaces."));
        if model == SOL {
            assert_eq!(messages(last).matches("encrypted_content").count(), 2);
            assert_eq!((&*last.path, &last.body["store"]), ("/v1/responses", &json!(false)));
            assert_eq!(last.body["tools"][0]["strict"], false);
        } else {
            assert!(messages(last).contains("Enough."));
        }
        assert_eq!((last.output_limit(), &last.body["stream"]), (Some(16_384), &json!(true)));
        assert_eq!(last.body.get("thinking").is_some(), model == CLAUDE);
        if model == CLAUDE {
            assert!(messages(last).contains(&thought));
            assert_eq!(last.body.to_string().matches("cache_control").count(), 3);
            let patch = &last.body["tools"][2];
            assert_eq!(patch["name"], "fs_patch");
            assert_eq!(patch["input_schema"]["required"], json!(["unified_diff"]));
        }
    }
}

#[tokio::test]
async fn a_later_attempt_may_use_another_dialect() {
    let rig = Rig::new(&[]).await;
    let round = [read(".").and_text("Looking.").thinking("Hm."), Reply::text("Done.")];
    let server = Server::replies(round.iter().cycle().take(10).cloned().collect()).unwrap();
    for model in [CLAUDE, GPT, SOL, GPT, CLAUDE] {
        assert_eq!(rig.attempt(model, &server).await.ending, Ending::Done);
    }
    assert_eq!(server.requests()[9].tool_results().len(), 5);
}

#[tokio::test]
async fn gemini_is_told_that_another_models_calls_have_no_signature() {
    let rig = Rig::new(&[]).await;
    let server = Server::replies(vec![read("."), Reply::text("Done."), Reply::text("Done.")]);
    let server = server.unwrap();
    rig.attempt(CLAUDE, &server).await;
    rig.attempt("google/gemini-3.1-pro-preview", &server).await;
    let call = &server.requests()[2].body["messages"][2]["tool_calls"][0];
    let signature = &call["extra_content"]["google"]["thought_signature"];
    assert_eq!(signature, "skip_thought_signature_validator");
}

#[tokio::test]
async fn what_the_user_tells_arrives_once_even_at_the_end() {
    let rig = Rig::new(&[]).await;
    let clerk = rig.clerk.clone();
    let server = Server::start(move |request| {
        clerk.book().told.extend((request.turn() == 0).then(|| "Also the docs.".to_owned()));
        Reply::text("Done.")
    });
    let server = server.unwrap();
    rig.attempt(CLAUDE, &server).await;
    rig.attempt(CLAUDE, &server).await;
    let said: Vec<String> = server.requests().iter().map(Request::last_text).collect();
    assert_eq!(said, ["Mend it.", "Also the docs.", "Mend it."]);
}

#[tokio::test]
async fn every_way_of_going_nowhere_is_bounded() {
    let cut_command = Reply::tool("run_command", json!({"command": "touch ran"})).cut_short();
    let too_long = Reply::error(400, "prompt is too long");
    let done = || Reply::text("Done.");
    let cases = [
        (vec![read(".")], Ending::StepLimit, 5, ""),
        (vec![Reply::default()], Ending::Stalled, 3, "was empty"),
        (vec![Reply::text("So").cut_short(), done()], Ending::Done, 2, "cut off"),
        (vec![Reply::default().thinking("So").cut_short(), done()], Ending::Done, 2, "cut off"),
        (vec![cut_command], Ending::Stalled, 3, "did not run"),
        (vec![too_long], Ending::ContextFull, 1, ""),
    ];
    let rig = Rig::new(&[]).await;
    for model in [CLAUDE, GPT, SOL] {
        for (replies, ending, calls, words) in cases.clone() {
            let server = in_sequence(replies);
            let assignment = Assignment { max_steps: 5, history: vec![], ..rig.assignment(model) };
            let outcome = rig.run(assignment, &server.url()).await.unwrap();
            let requests = server.requests();
            assert_eq!((outcome.ending, requests.len()), (ending, calls), "{model} {words}");
            assert!(requests[calls - 1].last_text().contains(words));
        }
    }
    assert_eq!(rig.shell("ls").await, "");
}

#[tokio::test]
async fn an_overflow_elides_the_oldest_results_for_good() {
    let rig = Rig::new(&[("a", &"first\n".repeat(200)), ("b", &"later\n".repeat(200))]).await;
    let too_long = Reply::error(400, "maximum context length exceeded");
    let server = in_sequence(vec![read("a"), read("b"), too_long, Reply::text("Done.")]);
    assert_eq!(rig.attempt(GPT, &server).await.ending, Ending::Done);
    rig.attempt(GPT, &server).await;
    for request in &server.requests()[3..] {
        let results = request.tool_results();
        assert!(results[0].text == "[Removed to make room.]" && results[1].text.contains("later"));
    }
}

#[tokio::test]
async fn a_record_from_before_compactions_keeps_its_cut() {
    let rig = Rig::new(&[("a", &"first\n".repeat(200)), ("b", &"later\n".repeat(200))]).await;
    let server = in_sequence(vec![read("a"), read("b"), Reply::text("Done.")]);
    let first = Assignment { max_steps: 2, ..rig.assignment(GPT) };
    assert_eq!(rig.run(first, &server.url()).await.unwrap().ending, Ending::StepLimit);
    let words = "The conversation outgrew your context, so its oldest tool results were removed. \
                 Go on, and read again only what you need.";
    let mut resumed = Assignment { briefed: true, ..rig.assignment(GPT) };
    let activity = Activity::Prompt { role: PromptRole::Nudge, text: Digest::of(words) };
    resumed.history.push(Recorded { activity, body: Some(words.into()) });
    rig.run(resumed, &server.url()).await.unwrap();
    let results = server.requests()[2].tool_results();
    assert!(results[0].text == "[Removed to make room.]" && results[1].text.contains("later"));
}

#[tokio::test]
async fn passing_faults_are_retried_and_lasting_ones_are_not() {
    let rig = Rig::new(&[]).await;
    let done = Reply::text("Done.");
    let busy = Reply::error(429, "slow down");
    let server = in_sequence(vec![done.clone().broken(), busy.clone().retry_after(2), done]);
    let started = Instant::now();
    assert_eq!(rig.attempt(CLAUDE, &server).await.ending, Ending::Done);
    assert!(started.elapsed() >= Duration::from_secs(2), "Retry-After is a lower bound");

    let fresh = || Assignment { history: vec![], ..rig.assignment(CLAUDE) };
    for (reply, calls) in [
        (Reply::error(401, "bad key"), 1),
        (busy.clone().retry_after(86_400), 1),
        (busy.retry_after(0), 9),
    ] {
        let server = in_sequence(vec![reply]);
        assert!(matches!(rig.run(fresh(), &server.url()).await, Err(Stop::Fault(_))));
        assert_eq!(server.requests().len(), calls);
    }

    // A port that is this test's own, and takes no connection.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let before = rig.clerk.book().reserved.len();
    let outcome = rig.run(fresh(), &format!("http://{}", closed.local_addr().unwrap())).await;
    assert!(matches!(outcome, Err(Stop::Fault(_))));
    assert_eq!(rig.clerk.book().reserved.len() - before, 3);
}

#[tokio::test]
async fn a_replay_needs_no_provider_and_mends_call_ids() {
    let rig = Rig::new(&[]).await;
    let reply = |ids: &[Value]| {
        let function = json!({"name": "run_command", "arguments": {"command": "printf x >> log"}});
        let calls = ids.iter().map(|id| json!({"id": id, "function": function}));
        json!({"choices": [{"message": {"tool_calls": Value::from_iter(calls)}}]})
    };
    let replies = [reply(&[json!("call_1"), json!(null)]), reply(&[json!("call_1"), json!("")])];
    let outcome = rig.run_on(rig.assignment(GPT), Model::Recorded(replies.into())).await.unwrap();
    assert_eq!((outcome.ending, &*rig.shell("cat log").await), (Ending::OutOfReplies, "xxxx"));
    let is_reply = |activity: &&Activity| matches!(activity, Activity::ModelReply { .. });
    assert_eq!(rig.clerk.book().activities.iter().filter(is_reply).count(), 2);

    let server = in_sequence(vec![Reply::text("Done.")]);
    rig.attempt(GPT, &server).await;
    let ids: Vec<String> =
        server.requests()[0].tool_results().into_iter().map(|it| it.id).collect();
    assert_eq!(ids, ["call_1", "call_2", "call_3", "call_4"]);

    for (reply, ending) in [
        (json!({"content": [], "stop_reason": "refusal"}), Ending::Refused),
        (json!({"choices": [{"message": {"refusal": "No."}}]}), Ending::Refused),
        (json!({"choices": [{"message": {"tool_calls": [7]}}]}), Ending::OutOfReplies),
        (json!({"choices": []}), Ending::OutOfReplies),
    ] {
        let outcome = rig.run_on(rig.assignment(GPT), Model::Recorded([reply].into())).await;
        assert_eq!(outcome.unwrap().ending, ending);
    }
}
