//! The early pause of a run that is heading far past its cap, and each way to go on from it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::pty::Terminal;
use crate::rehearsal::predicate;
use crate::stage::{Latch, each, order, owner, plan, statuses, task};
use crate::user::{User, shell};

const SONNET: &str = "--model=anthropic/claude-sonnet-4-5";
const HAIKU: &str = "anthropic/claude-haiku-4-5";

/// The output tokens that cost what a task does in the history: 18 cents on Sonnet.
const USUAL_TOKENS: u64 = 12_000;

/// A third party's agent, which makes two calls on the model that it is given.
const AGENT: &str = r#"#!/usr/bin/env python3
import json, os, subprocess, sys, urllib.request
model, task = sys.argv[1:]
body = {"model": model, "max_tokens": 20000, "messages": [{"role": "user", "content": task}]}
for _ in range(2):
    headers = {"x-api-key": os.environ["MINE_KEY"]}
    urllib.request.urlopen(urllib.request.Request(os.environ["MINE_URL"] + "/v1/messages", json.dumps(body).encode(), headers)).read()
open(task.split("«touch ")[1].split("»")[0], "w")
"#;

/// A user whose past tasks, by any agent, have cost 18 cents or so.
fn user(model: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> User {
    let user = owner(&[]).with_model(model);
    let row = |n: usize| format!("t{n},o/r,builtin/claude-sonnet-4-5,0.{},true\n", 16 + n % 5);
    let rows: String = (0..30).map(row).collect();
    let file = user.file("costs.csv", format!("instance_id,repo,system,cost_usd,resolved\n{rows}"));
    user.provost(&["history", "import", &file]).exits(0);
    user
}

/// Does a task in so many `calls`, for `times` what past tasks have cost.
fn work(request: &Request, calls: u64, times: f64) -> Reply {
    let reply = match request.turn() as u64 {
        0 => shell(&order(request)),
        turn if turn + 1 < calls => Reply::tool("fs_read", json!({"path": "shared.txt"})),
        _ => Reply::text("Done."),
    };
    reply.usage(10, (USUAL_TOKENS as f64 * times) as u64 / calls)
}

fn tasks(count: usize) -> Vec<Value> {
    (0..count).map(|n| task(&format!("t{n}"), &format!("touch f{n}"), json!({}))).collect()
}

/// The arguments of a run whose cap is 1.6 times its estimate.
fn run_of(user: &User, tasks: &[Value], more: &[&str]) -> Vec<String> {
    let file = plan(user, tasks);
    let estimate = user.json(&["estimate", "--plan", &file, SONNET], 0);
    let cap = format!("--budget={:.1}", estimate["cost_usd"]["median"].as_f64().unwrap() * 1.6);
    [&["run", "--plan", &file, SONNET, &cap], more].concat().into_iter().map(Into::into).collect()
}

fn words(args: &[String]) -> Vec<&str> {
    args.iter().map(String::as_str).collect()
}

/// Runs `tasks` until the runway's question, which must come before half the cap is gone.
#[track_caller]
fn paused(user: &User, tasks: &[Value], more: &[&str]) -> Value {
    let run = user.json(&words(&run_of(user, tasks, more)), 3);
    assert_eq!(run["question"]["kind"], "runway", "{run:#}");
    assert!(figure(&run, "spend_usd") < figure(&run, "cap_usd") / 2.0, "{run:#}");
    assert!(figure(&run, "projected_overrun_pct") > 25.0, "{run:#}");
    run
}

/// A run of six tasks, one at a time, that has paused.
fn small_overrun() -> User {
    let user = user(|request| work(request, 3, 3.0));
    paused(&user, &tasks(6), &["--jobs=1"]);
    user
}

fn figure(run: &Value, name: &str) -> f64 {
    run[name].as_f64().unwrap()
}

/// The models of the last run's receipts, from number `from` on, without repeats.
fn models_since(user: &User, from: u64) -> Vec<Value> {
    let receipts = user.events("receipt").into_iter().skip(from as usize);
    let mut models: Vec<_> = receipts.map(|it| it["model"].clone()).collect();
    models.dedup();
    models
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn tasks_at_three_times_their_estimate_pause_early_and_finish_on_a_cheaper_model() {
    let user = user(|request| work(request, 6, 3.0));
    let run = paused(&user, &tasks(16), &["--jobs=4"]);
    assert!(figure(&run, "t_minus_depletion_min") > 0.0);
    assert_eq!(each(run["question"]["options"].as_array().unwrap(), "key"), "A B C D");
    assert_eq!(run["projection"]["receipts"].as_array().unwrap().len(), 5);
    assert!(statuses(&run).contains("paused") && run["unmeasured_usd"] == 0.0, "{run:#}");
    let calls = run["calls"].as_u64().unwrap();
    assert_eq!(user.json(&["resume", "last"], 3)["calls"], calls);

    user.provost(&["answer", "last", "B"]).exits(0).says(HAIKU);
    let done = user.json(&["resume", "last"], 0);
    assert_eq!((&done["cap_usd"], &done["agent"]["model"]), (&run["cap_usd"], &json!(HAIKU)));
    assert_eq!(models_since(&user, calls), [HAIKU]);
    // The tasks that were cut off went on where they were.
    assert_eq!((&done["calls"], done["changes"].as_array().unwrap().len()), (&json!(96), 16));
    user.provost(&["verify", "last"]).exits(0);
    assert_eq!(predicate(&user, &done)["models"], json!([HAIKU, &SONNET[8..]]));
}

#[test]
fn a_run_on_course_never_pauses_and_shows_its_runway_while_it_works() {
    const TIMES: [f64; 8] = [1.9, 0.5, 1.2, 0.8, 2.4, 0.4, 0.7, 1.0];
    let latch = Latch::default();
    let held = latch.clone();
    let user = user(move |request| {
        let number: usize = order(request).trim_start_matches("touch f").parse().unwrap();
        if number == 7 {
            held.pass();
        }
        work(request, 3, TIMES[number])
    });
    let mut terminal = Terminal::open(&user, &words(&run_of(&user, &tasks(8), &["--jobs=2"])));
    terminal.shows("heading for $").shows("money for ");
    latch.await_arrivals(1);
    let live = user.json(&["status", "last"], 0);
    assert_eq!((&live["status"], &live["projected_overrun_pct"]), (&json!("running"), &json!(0.0)));
    assert!(figure(&live, "t_minus_depletion_min") > 0.0);
    latch.open();
    terminal.exits(0);
    assert!(user.events("question_opened").is_empty());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_pause_shows_its_reasons_and_a_raised_cap_holds_to_the_end() {
    let user = small_overrun();
    let screen = user.provost(&["status", "last"]).exits(0).stdout;
    let question = screen.split("\n\n").find(|part| part.starts_with("question"));
    insta::assert_snapshot!(question.unwrap(), @r"
    question: The run is heading for $3.24, an overrun of 81% on its cap of $1.80; $0.7201 is spent.
    Lanes that overrun:
      Code-Impl: heading for $3.24, estimated at $1.11, $0.7201 spent
    Last receipts:
      t0: $0.1800 on anthropic/claude-sonnet-4-5 (10 in, 12000 out)
      t0: $0.1800 on anthropic/claude-sonnet-4-5 (10 in, 12000 out)
      t0: $0.1800 on anthropic/claude-sonnet-4-5 (10 in, 12000 out)
      t1: $0.1800 on anthropic/claude-sonnet-4-5 (10 in, 12000 out)
    What now?
      A  Raise the cap to $5.71
      B  Move to the cheaper model anthropic/claude-haiku-4-5, for about $2.18 in all
      C  Drop 3 of the 6 tasks, for about $1.62 in all: t3, t4, t5
      D  Stop and keep the work so far
    ");
    user.provost(&["answer", "last", "a"]).exits(0);
    assert_eq!(user.json(&["resume", "last"], 0)["calls"], 18);
}

#[test]
fn dropped_tasks_never_begin_and_the_rest_is_delivered() {
    let user = small_overrun();
    user.provost(&["answer", "last", "C"]).exits(0);
    user.provost(&["resume", "last"]).exits(0).says("3 of 6 tasks accepted, 3 dropped");
    let run = user.json(&["status", "last"], 0);
    assert_eq!(statuses(&run), "completed completed completed dropped dropped dropped");
    assert_eq!(each(run["changes"].as_array().unwrap(), "path"), "f0 f1 f2");
}

#[test]
fn a_model_that_a_policy_denies_is_not_offered() {
    let user = user(|request| work(request, 6, 3.0));
    let rule = "{id: no-haiku, effect: deny, actions: [model.call], resources: [claude-haiku*]}";
    user.repo.write(".provost/policies/models.yaml", format!("policies:\n  - {rule}\n"));
    user.repo.commit_all("Rule a model out");
    let run = paused(&user, &tasks(6), &["--jobs=2"]);
    assert_eq!(run["question"]["options"][1]["label"], "Go on until the cap of $1.80 is reached");
}

#[test]
fn stopping_keeps_the_work_so_far() {
    let user = small_overrun();
    user.provost(&["answer", "last", "D"]).exits(0);
    let run = user.json(&["resume", "last"], 1);
    assert_eq!((&run["status"], &run["changes"][0]["path"]), (&json!("terminated"), &json!("f0")));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn resume_takes_a_model_lane_caps_and_tasks_to_drop_and_a_wrong_one_changes_nothing() {
    let mut user = user(|request| work(request, 3, 3.0));
    let mut tasks = tasks(6);
    (tasks[4]["priority"], tasks[5]["deps"]) = (json!(0.1), json!(["t4"]));
    let calls = paused(&user, &tasks, &["--jobs=1"])["calls"].as_u64().unwrap();
    for (change, words) in [
        ("--model=anthropic/claude-hiku-4-5", "did you mean `anthropic/claude-haiku-4-5`"),
        ("--model=openai/gpt-5-mini", "OPENAI_API_KEY"),
        ("--drop=t0", "has begun"),
        ("--drop=t4,t9", "no task `t9`"),
        ("--lane-budget=Code-Imp=1", "did you mean `Code-Impl`"),
        ("--lane-budget=Code-Impl=0.01", "not an amount on top"),
        ("--lane-budget=1", "expected LANE=USD"),
    ] {
        user.provost(&["resume", "last", change]).exits(2).says(words);
    }
    assert!(user.events("run_resumed").is_empty());

    user.set("OPENAI_BASE_URL", format!("{}/v1", user.server().url()));
    user.set("OPENAI_API_KEY", crate::user::KEY);
    let changes = ["--model=openai/gpt-5-mini", "--drop=t4", "--lane-budget=code-impl=1.5"];
    let run = user.json(&[&["resume", "last"], &changes[..]].concat(), 0);
    assert_eq!(statuses(&run), "completed completed completed completed dropped dropped");
    assert_eq!(models_since(&user, calls), ["openai/gpt-5-mini"]);
    user.provost(&["log", "last"]).exits(0).says("capped Code-Impl at $1.50");
    user.provost(&["replay", "last"]).exits(0);
}

#[test]
fn with_no_cheaper_model_a_lower_lane_cap_lets_the_other_lane_finish() {
    let user =
        user(|request| work(request, 3, if order(request).contains('f') { 4.0 } else { 0.5 }));
    user.repo.write(".provost/lanes/light.yaml", "lane: Light\n");
    user.repo.commit_all("Add a lane");
    let price = "{ input = 3, output = 15 }";
    let models = [HAIKU, &SONNET[8..], "anthropic/claude-sonnet-4-6"];
    let prices = models.map(|model| format!("\"{model}\" = {price}\n"));
    user.configure(&format!("[prices]\n{}", prices.concat()));
    let light = |id, priority| {
        task(id, &format!("touch {id}"), json!({"lane": "Light", "priority": priority}))
    };
    let tasks = [tasks(8), vec![light("early", 0.9), light("late", 0.1)]].concat();
    let run = user.json(&words(&run_of(&user, &tasks, &["--jobs=1"])), 3);
    assert_eq!(run["question"]["kind"], "runway");

    user.provost(&["answer", "last", "B"]).exits(0).says("Lower lane caps");
    let run = user.json(&["resume", "last"], 3);
    assert!(run["question"]["text"].to_string().contains("lane Code-Impl is used up"), "{run:#}");
    assert!(statuses(&run).ends_with("queued completed completed"), "{run:#}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn at_a_terminal_the_answer_moves_the_work_in_flight_at_once() {
    let user = user(|request| work(request, 6, 3.0));
    let mut terminal = Terminal::open(&user, &words(&run_of(&user, &tasks(8), &["--jobs=2"])));
    terminal.shows("Lanes that overrun").answers("B").exits(0);
    let answered = user.events("question_answered")[0]["seq"].as_u64().unwrap();
    let calls = user.events("model_call");
    let before = calls.iter().filter(|call| call["seq"].as_u64().unwrap() < answered).count();
    assert_eq!((calls.len(), models_since(&user, before as u64)), (48, vec![json!(HAIKU)]));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_third_partys_agent_is_started_again_on_the_cheaper_model() {
    let user = user(|_| Reply::text("Done.").usage(10, USUAL_TOKENS * 3 / 2));
    let program = user.file("apps/mine", AGENT);
    fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    let profile = r#"
models = ["anthropic/claude-sonnet-4-5"]
headless = ["{model}", "{task}"]
env = { MINE_URL = "{url}", MINE_KEY = "{token}" }"#;
    user.file("provost/agents/mine.toml", format!("program = {program:?}{profile}"));
    let run = paused(&user, &tasks(8), &["--agent=mine", "--jobs=1"]);
    let other_vendor = user.provost(&["resume", "last", "--model=openai/gpt-5-mini"]);
    other_vendor.exits(2).says("cannot use openai/gpt-5-mini");

    user.provost(&["answer", "last", "B"]).exits(0);
    assert_eq!(user.json(&["resume", "last"], 0)["changes"].as_array().unwrap().len(), 8);
    assert_eq!(models_since(&user, run["calls"].as_u64().unwrap()), [HAIKU]);
}
