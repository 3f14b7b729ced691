//! Estimates, and the history that they learn from.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::stage::{each, goal, obey, owner, plan, task};
use crate::user::shell;

const SONNET: &str = "anthropic/claude-sonnet-4-5";

fn figure(estimate: &Value, quantity: &str, end: &str) -> f64 {
    estimate[quantity][end].as_f64().unwrap()
}

#[test]
fn a_plan_is_estimated_with_no_key_no_budget_and_no_history() {
    let mut user = owner(&[]);
    user.env.remove("PROVOST_BUDGET");
    let tasks = [
        task("schema", "", json!({"size": "large"})),
        task("api", "", json!({"deps": ["schema"]})),
        task("guide", "", json!({"lane": "Narrative", "size": "small", "deps": ["schema"]})),
    ];
    let args = ["estimate", "--plan", &plan(&user, &tasks), "--model", SONNET];
    let shown = user.provost(&[&args[..], &["--budget", "5"]].concat()).exits(0).stdout;
    insta::assert_snapshot!(shown);

    let usual = user.json(&args, 0);
    assert_eq!((&usual["level"], &usual["basis"]), (&json!(0.9), &json!("prior")));
    assert_eq!(each(usual["models"].as_array().unwrap(), "model"), SONNET);
    let half = user.json(&[&args[..], &["--level", "50%"]].concat(), 0);
    for quantity in ["cost_usd", "minutes", "tokens", "energy_kwh"] {
        let ends = [(&usual, "low"), (&half, "low"), (&half, "high"), (&usual, "high")];
        assert!(ends.map(|(it, end)| figure(it, quantity, end)).is_sorted_by(|a, b| a < b));
    }
    user.provost(&["estimate", "Fix it"]).exits(0).says("no history yet");
    user.provost(&["status", "last"]).exits(2);
}

#[test]
fn a_free_model_costs_nothing_and_an_own_login_is_not_called_free() {
    let user = owner(&[]);
    user.configure("[prices.\"openai/local\"]\ninput = 0\noutput = 0");
    let free = user.json(&["estimate", "Fix it", "--model", "openai/local"], 0);
    assert_eq!((figure(&free, "cost_usd", "high"), &free["chance_within_cap"]), (0.0, &json!(1.0)));
    assert!(figure(&free, "tokens", "low") > 0.0);

    let mut user = user;
    user.env.remove("PROVOST_BUDGET");
    let args = ["estimate", "Fix it", "--agent", "claude", "--own-login"];
    assert_eq!(user.json(&args, 0)["cost_usd"], Value::Null);
    user.provost(&args).exits(0).says("not metered");
}

#[test]
fn a_wrong_call_is_refused() {
    let user = owner(&[]);
    for (args, words) in [
        (&["estimate"][..], "<TASK>"),
        (&["estimate", " "], "the task is empty"),
        (&["estimate", "Fix it", "--tasks", "2"], "cannot be used with"),
        (&["estimate", "--tasks", "0"], "--tasks"),
        (&["estimate", "--tasks", "2", "--system", "x"], "provost history import"),
        (&["estimate", "Fix it", "--level", "90"], "0.8 or 80%"),
        (&["estimate", "Fix it", "--model", "openai/nothing-known"], "no price is known"),
        (&["estimate", "Fix it", "--agent", "clade"], "did you mean `claude`"),
    ] {
        user.provost(args).exits(2).says(words);
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn it_learns_from_completed_runs_with_their_retries_and_from_no_others() {
    let tries = AtomicUsize::new(0);
    let user = owner(&[]).with_model(move |request| match request.first_user_text() {
        text if !text.contains("twice") => obey(request),
        _ => match tries.fetch_add(1, SeqCst) {
            0 => shell("touch bad good"),
            2 => shell("rm bad"),
            _ => Reply::text("Done."),
        },
    });
    let run = |goal: &str, attempts: &str, code: i32| {
        user.json(&["run", goal, "--test", "test ! -e bad", "--attempts", attempts], code)
    };
    let estimate = || user.json(&["estimate", "Fix it"], 0);
    run(&goal("touch bad"), "1", 1);
    assert_eq!(estimate()["basis"], "prior");

    let done = run("Try twice", "2", 0);
    assert_eq!(done["tasks"][0]["attempts"], 2);
    let learned = estimate();
    assert_eq!((&learned["basis"], &learned["assumed"]), (&json!("history"), &json!([])));
    let ratio = figure(&learned, "cost_usd", "median") / done["spend_usd"].as_f64().unwrap();
    assert!((ratio - 1.0).abs() < 1e-6, "{ratio}");

    let last = run(&goal("touch fine"), "1", 0);
    assert_eq!(user.events("run_started")[0]["spec"]["expected"]["samples"], 1);
    user.json(&["replay", "last", "--live"], 0);
    user.provost(&["watch", "--", "true"]).exits(0);
    user.provost(&["gc", "--forget", last["run_id"].as_str().unwrap()]).exits(0);
    assert_eq!(estimate()["samples"], 2);
}

#[test]
fn imported_costs_count_once_whether_or_not_they_were_resolved() {
    let user = owner(&[]);
    let row = |n: usize| format!("t{n},o/r,Other/claude-sonnet-4-5,{},{}\n", 2 + n % 3, n < 9);
    let rows: String = (0..30).map(row).collect();
    let text = format!("instance_id,repo,system,cost_usd,resolved\n{rows}x,o/r,s,,\n");
    let bad = user.file("bad.csv", format!("{text}y,o/r,s,much,\n"));
    user.provost(&["history", "import", &bad]).exits(2).says("bad.csv:33");
    let file = user.file("costs.csv", text);
    let backtest = user.json(&["history", "backtest", &file], 0);
    let cells = backtest["cells"].as_array().unwrap();
    let sizes: Vec<_> = cells.iter().map(|cell| json!([cell["history"], cell["tasks"]])).collect();
    assert_eq!(json!(sizes), json!([[5, 1], [5, 10], [20, 1], [20, 10]]));
    user.provost(&["history", "backtest", &file]).exits(0).says("coverage").says("width");
    user.provost(&["history"]).exits(0).says("no past costs yet");

    user.provost(&["history", "import", &file]).exits(0).says("30 new").says("left out 1 row");
    let args = ["estimate", "--system", "other/claude-sonnet-4-5", "--tasks", "10"];
    let estimate = user.json(&args, 0);
    assert_eq!(estimate["samples"], 30);
    assert!((29.0..32.0).contains(&figure(&estimate, "cost_usd", "median")), "{estimate}");
    user.provost(&["history", "import", &file]).exits(0).says("0 new, 0 changed, 30 known");
    assert_eq!(user.json(&args, 0), estimate);

    let own = ["estimate", "Fix it", "--model", SONNET];
    user.provost(&own).exits(0).says("30 past tasks of other agents on this model");
    user.provost(&["history", "forget", "other/claude-sonnet-4"]).exits(2).says("did you mean");
    user.provost(&["history", "forget", "Other/claude-sonnet-4-5"]).exits(0).says("30 tasks");
    user.provost(&own).exits(0).says("no history yet");
}
