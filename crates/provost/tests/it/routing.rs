//! Runs that have a choice of models and agents, and runs under a model-broker file.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use provost_scripted::{Reply, Request, Server};
use serde_json::{Value, json};

use crate::stage::{each, goal, obey, owner, plan, task};
use crate::user::{User, shell};

const HAIKU: &str = "anthropic/claude-haiku-4-5";
const SONNET: &str = "anthropic/claude-sonnet-4-5";
const GPT: &str = "openai/gpt-5";
const TEST: &str = "--test=grep -q right answer";

fn route(run: &Value, task: usize) -> &[Value] {
    run["tasks"][task]["route"].as_array().unwrap()
}

/// Haiku writes a wrong answer, and any other model the right one.
fn answer(request: &Request) -> Reply {
    let word = if request.model().contains("haiku") { "wrong" } else { "right" };
    let reply = match request.turn() % 2 {
        0 => shell(&format!("echo {word} > answer")),
        _ => Reply::text("Done."),
    };
    reply.usage(1000, 100)
}

fn with_openai(user: &mut User) -> Server {
    let server = Server::start(obey).unwrap();
    user.set("OPENAI_BASE_URL", format!("{}/v1", server.url()));
    user.set("OPENAI_API_KEY", "another-key-0123456789");
    server
}

fn broker(more: Value) -> String {
    let mut file = json!({
        "version": "2026-01-31-001",
        "default_provider": {"provider": "anthropic", "model": "haiku-4.5"},
        "lane_overrides": {},
    });
    file.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    file.to_string()
}

#[test]
fn a_task_starts_cheap_escalates_with_what_went_wrong_and_is_remembered() {
    let user = owner(&[]).with_model(answer);
    let args = ["run", "Answer", TEST, "--model", SONNET, "--model", HAIKU];
    let run = user.json(&args, 0);
    assert_eq!(each(route(&run, 0), "model"), format!("{HAIKU} {SONNET}"));
    assert_eq!(route(&run, 0)[0]["passed"], false);
    let requests = user.server().requests();
    let handed = requests.iter().find(|it| it.model().contains("sonnet")).unwrap();
    assert!(handed.last_text().contains("test_pass_rate"), "{}", handed.last_text());
    let report = user.provost(&["report", "last"]).exits(0);
    report.says("why: none of the 2 is cheaper").says("why: the last attempt failed");
    user.provost(&["replay", "last"]).exits(0);

    // The task's whole cost is a sample of the router's, and of neither model's.
    let estimate = |models: &[&str]| user.json(&[&["estimate", "Answer"], models].concat(), 0);
    let routed = "routed:builtin:claude-haiku-4-5+claude-sonnet-4-5";
    assert_eq!(estimate(&["--model", HAIKU, "--model", SONNET])["system"], routed);
    let history = user.json(&["history"], 0).to_string();
    assert!(history.contains(routed) && !history.contains("builtin/"), "{history}");

    user.json(&args, 0);
    let first = user.events("routed").remove(0);
    let draws = first["draws"].as_array().unwrap();
    assert!(draws.iter().all(|it| it["attempts"] == 1 && it["chance"].is_f64()), "{first:#}");
}

#[test]
fn a_follow_up_keeps_the_choice_and_a_model_named_on_resume_ends_it() {
    let ask = json!({"question": "Which?", "options": ["This", "That"]});
    let user = owner(&[]).with_model(move |request| match request.turn() {
        0 => Reply::tool("ask_user", ask.clone()),
        turn if turn % 2 == 1 => shell(&format!("touch f{turn}")),
        _ => Reply::text("Done."),
    });
    let paused = || user.json(&["run", "Work", "--model", SONNET, "--model", HAIKU], 3);
    paused();
    user.provost(&["answer", "last", "A"]).exits(0);
    user.json(&["resume", "last", "--model", SONNET], 0);
    assert_eq!(each(&user.events("receipt"), "model"), format!("{HAIKU} {SONNET} {SONNET}"));

    paused();
    user.provost(&["answer", "last", "A"]).exits(0);
    assert_eq!(route(&user.json(&["resume", "last"], 0), 0).len(), 1);
    user.json(&["run", "--continue", "last", "More"], 0);
    assert_eq!(user.events("routed")[0]["draws"].as_array().unwrap().len(), 2);
}

#[test]
fn one_model_is_not_routed_and_a_flag_beats_the_settings_list() {
    let user = owner(&[]).with_model(answer);
    user.configure(&format!("models = [{HAIKU:?}, {SONNET:?}]"));
    let run = user.json(&["run", "Answer", TEST, "--model", SONNET], 0);
    assert!(run["tasks"][0].get("route").is_none() && user.events("routed").is_empty());
    assert_eq!(route(&user.json(&["run", "Answer", TEST], 0), 0).len(), 2);
    let keyless = user.provost(&["run", "Answer", "--model", SONNET, "--model", GPT]);
    keyless.exits(2).says("no API key is set for `openai/gpt-5`");
}

#[test]
fn a_third_partys_failure_goes_to_the_built_in_agent_with_a_conversation_of_its_own() {
    const AGENT: &str = r#"#!/usr/bin/env python3
import json, os, urllib.request
body = {"model": "claude-haiku-4-5", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}
url, key = os.environ["MINE_URL"] + "/v1/messages", {"x-api-key": os.environ["MINE_KEY"]}
urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), key)).read()
open("answer", "w").write("wrong")
"#;
    let user = owner(&[]).with_model(|request| match request.model().contains("haiku") {
        true => Reply::text("It is wrong."),
        false => answer(request),
    });
    let program = user.file("apps/mine", AGENT);
    fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    let rest = r#"headless = ["{task}"]
env = { MINE_URL = "{url}", MINE_KEY = "{token}" }"#;
    let profile = format!("program = {program:?}\nmodels = [{HAIKU:?}]\n{rest}");
    user.file("provost/agents/mine.toml", profile);

    let run = user.json(&["run", "Answer", TEST, "--agent=builtin", "--agent=mine"], 0);
    assert_eq!(each(route(&run, 0), "agent"), "mine builtin");
    let handed = &user.server().requests()[1];
    assert!(handed.turn() == 0 && handed.text().contains("It is wrong."), "{}", handed.text());
}

#[test]
fn a_provider_that_is_down_trips_its_breaker_and_later_tasks_avoid_it() {
    let mut user = owner(&[]).with_model(|_| Reply::error(503, "Overloaded").retry_after(0));
    let _openai = with_openai(&mut user);
    let file = plan(&user, &[task("a", "touch a", json!({})), task("b", "touch b", json!({}))]);
    let chain = json!({"fallback_chain": [
        {"provider": "google", "model": "gemini-pro"},
        {"provider": "openai", "model": "gpt-5"},
    ]});
    let broker = user.file("broker.json", broker(chain));
    let run = user.json(&["run", "--plan", &file, "--jobs=1", "--broker", &broker], 0);

    assert_eq!(user.server().requests().len(), 3);
    assert_eq!(each(route(&run, 0), "model"), format!("{HAIKU} {GPT}"));
    assert_eq!(
        (&route(&run, 0)[0]["passed"], &run["tasks"][0]["attempts"]),
        (&json!(null), &json!(1))
    );
    assert_eq!(each(route(&run, 1), "why"), "anthropic is down; it is the next in line");
    assert!(run["notices"].to_string().contains("google/gemini-pro is left out"));
}

#[test]
fn a_usage_limit_moves_the_work_to_another_provider_at_once() {
    let limit = Reply::error(429, "You have hit your usage limit").retry_after(86_400);
    let mut user = owner(&[]).with_replies(vec![limit]);
    let _openai = with_openai(&mut user);
    let chain = json!({"fallback_chain": [{"provider": "openai", "model": "gpt-5"}]});
    let file = user.file("broker.json", broker(chain));
    let run = user.json(&["run", &goal("touch a"), "--attempts=1", "--broker", &file], 0);
    assert_eq!(each(route(&run, 0), "model"), format!("{HAIKU} {GPT}"));
    assert_eq!((user.server().requests().len(), user.events("run_paused").len()), (1, 0));
}

#[test]
fn a_local_fallback_goes_first_only_where_the_broker_prefers_it() {
    const LOCAL: &str = "local_llama/small";
    for (prefers, choices, first) in
        [(true, format!("{LOCAL} or {HAIKU}"), LOCAL), (false, HAIKU.to_owned(), HAIKU)]
    {
        let (user, local) = (owner(&[]).with_model(obey), Server::start(obey).unwrap());
        user.configure(&format!(
            "providers.local_llama = {{protocol = 'openai', base_url = '{}/v1'}}\n\
             prices.{LOCAL:?} = {{input = 0, output = 0}}",
            local.url()
        ));
        let more = json!({
            "fallback_chain": [{"provider": "local_llama", "model": "small"}],
            "cost_optimization": {"prefer_local": prefers},
        });
        let file = user.file("broker.json", broker(more));
        let ran = user.provost(&["--json", "run", &goal("touch a"), "--broker", &file]).exits(0);
        let run = ran.says(&format!("with {choices}, cap")).json();
        assert_eq!(each(route(&run, 0), "model"), first);
        assert_eq!(local.requests().is_empty(), !prefers);
    }
}

#[test]
fn a_brokers_lane_has_its_model_and_its_limits() {
    let lanes = json!({
        "lane_overrides": {"Code-Impl": {
            "provider": "anthropic", "model": "claude-3-haiku", "temperature": 0.25, "max_tokens": 700,
            "constraints": {"max_cost_per_task_usd": 0.02},
        }},
        "cost_optimization": {"budget_cap_usd": 7, "enable_caching": false},
    });
    let user = owner(&[(".provost/model_broker.json", &broker(lanes))]);
    let user = user.with_model(|it| shell(&format!("touch f{}", it.turn())).usage(8000, 700));
    let run = user.json(&["run", "Go on for ever"], 1);

    for request in user.server().requests() {
        assert_eq!(
            (request.model(), &request.body["temperature"]),
            ("claude-3-haiku", &json!(0.25))
        );
        assert!(request.output_limit().unwrap() <= 700);
        assert!(!request.body.to_string().contains("cache_control"));
    }
    let spent = run["spend_usd"].as_f64().unwrap();
    assert!(spent > 0.01 && spent <= 0.02 && run["cap_usd"] == 7.0, "{run:#}");
    assert_eq!(run["tasks"][0]["attempts"], 1);
    assert!(run["tasks"][0]["kpis"].to_string().contains("the model broker gives a task"));
}

#[test]
fn a_broker_limits_a_calls_time_and_a_tasks_tokens() {
    let limits = json!({"timeout_seconds": 1, "max_tokens_per_task": 250});
    let lane = json!({"provider": "anthropic", "model": "haiku-4.5", "constraints": limits});
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let user = owner(&[]).with_model(move |request| {
        let reply = shell(&format!("touch f{}", request.turn())).usage(90, 10);
        let hangs = is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
        if hangs { reply.delay(Duration::from_secs(3600)) } else { reply }
    });
    let file = user.file("broker.json", broker(json!({"lane_overrides": {"Code-Impl": lane}})));
    let run = user.json(&["run", &goal("true"), "--broker", &file], 1);
    assert!(user.events("receipt")[0]["error"].to_string().contains("broker's 1 s"));
    assert_eq!(run["tokens_in"], 270);
    assert!(run["tasks"][0]["kpis"].to_string().contains("250 tokens, and it has used 300"));
}

#[test]
fn a_brokers_faults_are_named_by_check_and_refuse_a_run() {
    let lanes = json!({"lane_overrides": {"Narative": {"provider": "openai", "model": "gpt-5"}}});
    let user = owner(&[(".provost/model_broker.json", &broker(lanes))]).with_model(obey);
    for (args, code) in [(&["check"][..], 1), (&["run", "Work"], 2)] {
        user.provost(args).exits(code).says("no lane `Narative`").says("model_broker.json:1");
    }
}
