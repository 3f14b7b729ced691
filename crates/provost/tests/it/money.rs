//! What calls cost and reserve, from the agent's request to the receipt.

mod caps;

use std::time::Duration;

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::stage::{Latch, owner, plan, task};
use crate::user::{KEY, User, shell};

const PRICES: &str = r#"
[prices]
"anthropic/flat" = { input = 0, output = 10 }
"anthropic/free" = { input = 0, output = 0 }
"openai/dear" = { input = 3, output = 15 }
"openai/gpt-5" = { input = 1.25, output = 10, cache_read = 0.125 }
[prices."anthropic/claude-sonnet-4-5"]
input = 3
output = 15
cache_read = 0.30
cache_write = 3.75
cache_write_1h = 6
long_context = { above_tokens = 200000, input = 6, output = 22.50, cache_read = 0.60, cache_write = 7.50, cache_write_1h = 12 }
"#;

/// What each test's agent begins with. `ask` returns the status, or 0 for a reply that broke off.
const CLIENT: &str = r#"
import http.client, json, os, sys, threading, urllib.parse
open(f"done-{os.environ.get('PROVOST_TASK', '').split('«')[-1][:1]}", "a").write("ran\n")
def send(path, **body):
    link = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["ANTHROPIC_BASE_URL"]).netloc)
    link.request("POST", "/v1/" + path, json.dumps(body), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    return link.getresponse()
def user(content):
    return [{"role": "user", "content": content}]
def ask(text="hi", model="claude-sonnet-4-5", path="messages", **body):
    body.setdefault("input" if path == "responses" else "messages", user(text))
    try:
        reply = send(path, model=model, **body)
        reply.read()
        return reply.status
    except (OSError, http.client.HTTPException):
        return 0
def words(tokens):
    return "the " * tokens
"#;

const RUN: [&str; 4] = ["run", "Work", "--command", "python3 agent.py"];

/// A user of both providers, whose `agent.py` does `script`.
fn user(script: &str, model: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> User {
    let mut user = owner(&[("agent.py", &format!("{CLIENT}{script}\n"))]).with_model(model);
    user.set("OPENAI_BASE_URL", format!("{}/v1", user.server().url()));
    user.set("OPENAI_API_KEY", KEY);
    user.configure(PRICES);
    user
}

/// The requests that the model was paid for.
fn calls(user: &User) -> Vec<Request> {
    let mut requests = user.server().requests();
    requests.retain(|request| !request.path.ends_with("_tokens"));
    requests
}

fn amounts(events: &[Value], field: &str) -> Vec<f64> {
    events.iter().map(|event| event[field].as_f64().unwrap()).collect()
}

/// The text of the budget question that `run` has paused at.
#[track_caller]
fn budget_question(run: &Value) -> &str {
    assert_eq!(run["questions"][0]["kind"], "budget", "{run:#}");
    run["questions"][0]["text"].as_str().unwrap()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn m1_eight_calls_at_once_spend_one_dollar() {
    let one_call = "ask(model='flat', max_tokens=30000)";
    let eight_threads =
        format!("for _ in range(8): threading.Thread(target=lambda: {one_call}).start()");
    for (script, tasks) in [(eight_threads.as_str(), 1), (one_call, 8)] {
        let latch = Latch::default();
        let user = user(script, move |_| {
            latch.meet(3);
            Reply::text("Hm.").usage(10, 30_000)
        });
        let tasks: Vec<_> = (0..tasks)
            .map(|n| task(&n.to_string(), &n.to_string(), json!({"scope": [format!("done-{n}")]})))
            .collect();
        let plan = plan(&user, &tasks);
        let run = user.json(&["run", "--plan", &plan, RUN[2], RUN[3], "--budget=1", "--jobs=8"], 3);
        let limits: Vec<_> = calls(&user).iter().filter_map(Request::output_limit).collect();
        assert_eq!(limits, [30_000, 30_000, 30_000, 10_000]);
        assert_eq!(run["spend_usd"], 1.0);
        assert!(budget_question(&run).contains("$1.00 of $1.00"));
    }
}

#[test]
fn m2_m3_usage_is_priced_by_class_and_tier() {
    let script = r#"
for size, limit in (131000, 2000), (250000, 1000):
    marker = {"type": "ephemeral", "ttl": "1h"}
    ask([{"type": "text", "text": words(size // 4), "cache_control": marker}], max_tokens=limit)
for path in "chat/completions", "responses":
    for stream in False, True:
        ask(words(25000), "gpt-5", path, stream=stream)"#;
    let user = user(script, |request| {
        let reply = Reply::text("Hm.");
        match (request.model(), request.output_limit()) {
            ("gpt-5", _) => reply.usage(20_000, 5000).cache_read(80_000).reasoning(4000),
            (_, Some(1000)) => reply.usage(10_000, 1000).cache_read(240_000),
            _ => reply
                .usage(1000, 2000)
                .cache_read(100_000)
                .cache_write(20_000)
                .cache_write_1h(10_000),
        }
    });
    user.json(&RUN, 0);
    let costs = amounts(&user.events("receipt"), "cost_usd");
    assert_eq!(costs, [0.198, 0.2265, 0.085, 0.085, 0.085, 0.085]);
    let reserved = amounts(&user.events("model_call"), "reserved_usd");
    assert!(
        reserved[0] >= 0.131 * 6.0 + 0.03 && reserved[1] >= 0.25 * 12.0 + 0.0225,
        "{reserved:?}"
    );
}

#[test]
fn m4_a_broken_stream_keeps_its_reservation_and_a_refusal_is_free() {
    let script = r#"
assert [ask("busy", max_tokens=4000) for _ in range(10)] == [429] * 10
assert ask("break " + words(20000), max_tokens=4000, stream=True) == 0
send("messages", model="claude-sonnet-4-5", messages=user(words(20000)), max_tokens=4000, stream=True).close()"#;
    let user = user(script, |request| match &request.text()[..4] {
        "busy" => Reply::error(429, "Slow down."),
        "brea" => Reply::text("Half of it.").usage(20_000, 4000).broken(),
        _ => Reply::text("All of it.").usage(20_000, 3000).stall(Duration::from_millis(100)),
    });
    user.json(&[&RUN[..], &["--budget=0.70"]].concat(), 0);
    let receipts = user.events("receipt");
    let (costs, reserved) =
        (amounts(&receipts, "cost_usd"), amounts(&user.events("model_call"), "reserved_usd"));
    assert_eq!(costs[..10], [0.0; 10]);
    assert_eq!(receipts[10]["cost_usd"], reserved[10]);
    assert!(costs[10] >= 0.12 && receipts[10]["measured"] == false, "{costs:?}");
    assert!([0.105, reserved[11]].contains(&costs[11]), "{costs:?}");
}

#[test]
fn m5_a_model_with_no_price_is_never_called() {
    let script =
        "assert [ask(model=name, max_tokens=9) for name in ('sonnet', 'free')] == [403, 200]";
    let user = user(script, |_| Reply::text("Hm."));
    let typo = user.provost(&["run", "Work", "--model", "anthropic/claude-sonet-4-5"]);
    typo.exits(2).says(r#"[prices."anthropic/claude-sonet-4-5"]"#);
    assert!(user.server().requests().is_empty());

    assert_eq!(user.json(&RUN, 0)["spend_usd"], 0.0);
    assert_eq!(calls(&user).iter().map(Request::model).collect::<Vec<_>>(), ["free"]);
    assert!(
        user.events("call_refused")[0]["reason"].as_str().unwrap().contains("anthropic/sonnet")
    );
}

#[test]
fn m6_a_small_cap_lowers_the_limit_and_ends_an_agent_that_retries() {
    let script = r#"
while True:
    ask(words(20000), max_tokens=64000, thinking={"type": "enabled", "budget_tokens": 31999})"#;
    let user = user(script, |_| Reply::text("Hm.").usage(20_000, 64_000));
    let run = user.json(&[&RUN[..], &["--budget=0.30"]].concat(), 3);
    let [call] = &calls(&user)[..] else { panic!("one call was expected") };
    let limit = call.output_limit().unwrap();
    assert!((15_000..=16_000).contains(&limit), "{limit}");
    assert!((1024..limit).contains(&call.body["thinking"]["budget_tokens"].as_u64().unwrap()));
    assert!(budget_question(&run).contains("of $0.30"));
}

#[track_caller]
fn check_uses_most_of_two_dollars(user: &User, args: &[&str]) {
    let run = user.json(&[args, &["--budget=2"]].concat(), 3);
    budget_question(&run);
    assert!((1.8..=2.0).contains(&run["spend_usd"].as_f64().unwrap()), "{args:?}: {run:#}");
    let prompts = amounts(&user.events("receipt"), "tokens_in");
    assert!(prompts.iter().filter(|tokens| **tokens >= 30_000.0).count() >= 10, "{prompts:?}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_client_with_large_prompts_uses_nine_tenths_of_its_cap() {
    let script = r#"
path, model, kind = sys.argv[1:]
said = user(words(30000))
for turn in range(100):
    said += [{"role": "assistant", "content": "Hm."}] + user(words(200))
    fresh = user(f"{turn} " + words(30000))
    ask(model=model, path=path, messages=fresh if kind == "fresh" else said, max_tokens=8000)"#;
    let user = user(script, |_| Reply::text("Hm. ".repeat(500)));
    for route in ["messages claude-sonnet-4-5", "chat/completions dear"] {
        for kind in ["fresh", "growing"] {
            let line = format!("python3 agent.py {route} {kind}");
            check_uses_most_of_two_dollars(&user, &["run", "Work", "--command", &line]);
        }
    }
}

#[test]
fn the_built_in_agent_with_large_prompts_uses_nine_tenths_of_its_cap() {
    let user = user("", |request| {
        let turn = request.turn();
        let said = "the ".repeat(if turn == 0 { 30_000 } else { 100 });
        shell(&format!("echo {turn} >turn.txt")).and_text(said)
    });
    for model in ["anthropic/claude-sonnet-4-5", "openai/dear"] {
        check_uses_most_of_two_dollars(&user, &["run", "Work", "--model", model]);
    }
}

#[test]
fn a_prompt_cannot_pass_for_a_cheaper_one() {
    let script = r#"
chat = lambda **body: ask(model="dear", path="chat/completions", max_tokens=1, **body)
text, said = words(3000), {"role": "user"}
chat(messages=[{**said, "output": text}], metadata={"cheap": "yes"})
chat(messages=[{**said, "content": text}])
chat(messages=[{**said, "type": "image_url", "content": words(30000)}])
remote = user([{"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}])
ask(messages=remote, max_tokens=1, metadata={"cheap": "yes"})
ask(messages=remote, max_tokens=1)"#;
    let user =
        user(script, |request| match (request.body["metadata"].is_null(), request.model()) {
            (false, _) => Reply::text("Hm.").usage(10, 1),
            (true, "dear") => Reply::text("Hm."),
            (true, _) => Reply::text("Hm.").usage(4000, 1),
        });
    user.json(&RUN, 0);
    let costs = amounts(&user.events("receipt"), "cost_usd");
    let reserved = amounts(&user.events("model_call"), "reserved_usd");
    assert_eq!(costs.len(), 5);
    assert!(costs.iter().zip(&reserved).all(|(cost, most)| cost <= most), "{costs:?} {reserved:?}");
}

#[test]
fn a_provider_that_bills_beyond_the_bound_is_named_and_allowed_for() {
    let script = "for n in range(9): ask(str(n), max_tokens=300)";
    let user = user(script, |_| Reply::text("Hm.").usage(100_000, 300));
    let run = user.json(&[&RUN[..], &["--budget=1"]].concat(), 3);
    assert_eq!(amounts(&user.events("receipt"), "cost_usd"), [0.3045; 3]);
    assert!(run["notices"].to_string().contains("billed more than its request allowed for"));
}
