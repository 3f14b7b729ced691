//! `provost demo`, as a new user sees it.

use provost_testkit::Repo;
use serde_json::{Value, json};

use crate::stage::each;
use crate::user::{Running, User};

fn newcomer() -> User {
    let mut user = User::new(Repo::new());
    user.set("TMPDIR", user.file("tmp/keep", "").replace("/keep", ""));
    user.set("OPENAI_API_KEY", "a-key-that-must-stay-unused");
    user
}

#[test]
fn tells_the_story_of_a_rejected_first_attempt() {
    let user = newcomer();
    let mut both = user.program("sh");
    both.args(["-c", "\"$0\" demo 2>&1", env!("CARGO_BIN_EXE_provost")]);
    let ran = Running::of(&mut both).wait().exits(0);
    let filters = vec![
        (r"\S+/provost-demo-\w+", "[SAMPLE]"),
        (r"\S+/runs/", "[RUNS]/"),
        (r"\b[0-9a-f]{10,12}\b", "[ID]"),
        (r"(?m)^ *(\d+m )?[\d.]+s +\$[\d.]+ ", ""),
        (r"(?m)^( (weekday|yearday): .*\n)+", " [weekday and yearday, side by side]\n"),
        (r"\$0\.0\d+", "[CENTS]"),
        (r"· (\d+m )?[\d.]+s", "· [TIME]"),
    ];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(ran.stdout);
    });
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn runs_tasks_side_by_side_and_teaches_the_estimator_nothing() {
    let user = newcomer();
    let demo = user.json(&["demo"], 0);
    assert_eq!(demo["tasks"][0]["attempts"], 2);
    let run = &demo["plan_run"];
    assert_eq!((&run["base"], &run["status"]), (&demo["commit"], &json!("completed")));
    assert_eq!(run["planning"]["estimate"]["basis"], "prior");

    let log = user.provost(&["log", run["run_id"].as_str().unwrap(), "--json"]).exits(0).stdout;
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let turns = events.filter(|it| it["kind"] == "task_started" || it["kind"] == "delivered");
    let turns: Vec<_> = turns.collect();
    assert_eq!(each(&turns[1..3], "task_id"), "weekday yearday");
    assert_eq!(each(&turns[3..], "kind"), "delivered delivered task_started delivered");
    assert_eq!(user.json(&["estimate", "--tasks", "1"], 0)["basis"], "prior");
}
