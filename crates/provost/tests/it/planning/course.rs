//! A run whose plan came after its start: its cap, its crashes and its record.

use base64::prelude::{BASE64_STANDARD, Engine};
use provost_core::id::Digest;
use provost_scripted::Reply;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{PRD, answer, ids, is_planner, planner_calls, submit, tasks, with_planner};
use crate::stage::{Latch, each, obey, owner, statuses};

#[test]
fn planning_is_held_to_the_cap_of_the_run() {
    let (user, prd) = with_planner(vec![submit(tasks())]);
    let run = user.json(&["run", "--file", &prd, "--yes", "--budget", "0.001"], 3);
    assert_eq!((&run["question"]["kind"], planner_calls(&user)), (&json!("budget"), 0));
    let run = user.json(&["resume", "last", "--budget", "50"], 0);

    let report = user.json(&["report", "last"], 0);
    let mut lanes = report["by_lane"].as_array().unwrap().iter();
    let planning = lanes.find(|row| row["lane"] == "Planning").unwrap();
    assert_eq!(planning["cost_usd"], run["planning"]["spend_usd"]);
    assert_eq!(report["total"]["cost_usd"], run["spend_usd"]);
    assert_eq!(report["steps"][0]["lane"], "Planning");
    assert_eq!(user.json(&["estimate", "Work"], 0)["samples"], 2);
    user.provost(&["audit"]).exits(0);
}

#[test]
fn a_crash_before_or_after_the_plan_buys_no_finished_call_again() {
    let (planning, working) = (Latch::default(), Latch::default());
    let latches = (planning.clone(), working.clone());
    let user = owner(&[]).with_model(move |request| match (is_planner(request), request.turn()) {
        (true, 0) => Reply::tool("fs_read", json!({"path": "shared.txt"})),
        (true, _) => {
            latches.0.pass();
            submit(tasks())
        }
        (false, _) => {
            latches.1.pass();
            obey(request)
        }
    });
    let prd = user.file("PRD.md", PRD);
    for (args, latch, tasks) in [
        (&["run", "--file", &prd, "--yes"][..], planning, "planning"),
        (&["resume", "last"], working, "greet note"),
    ] {
        let running = user.spawn(args);
        latch.await_arrivals(1);
        running.signal(Signal::KILL);
        running.wait();
        latch.open();
        let run = user.json(&["status", "last"], 0);
        assert_eq!((run["pause_reason"].as_str(), ids(&run)), (Some("crashed"), tasks.into()));
        std::fs::write(&prd, "The run has its own copy.").unwrap();
    }
    let run = user.json(&["resume", "last"], 0);
    assert_eq!(statuses(&run), "completed completed");
    assert!(run["planning"]["prd"].as_str().unwrap().starts_with(PRD));
    // Its two turns, and the one that was cut off.
    assert_eq!(planner_calls(&user), 3);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn its_record_can_be_read_checked_replayed_and_built_on() {
    let (user, prd) = with_planner(vec![submit(tasks())]);
    user.json(&["run", "--file", &prd], 3);
    user.provost(&["verify", "last"]).exits(0);
    let run = answer(&user, &["A"], 0);
    let id = run["run_id"].as_str().unwrap();

    user.provost(&["log", id, "--all", "--task", "planning"]).exits(0).says("submit_plan 2 tasks");
    user.provost(&["log", id, "--task", "note"]).exits(0).says("mkdir notes");
    user.provost(&["report", id]).exits(0).says("done when").says("of it on planning");
    user.provost(&["runs"]).exits(0).says("(2 tasks)");
    user.provost(&["verify", id]).exits(0);
    assert_eq!(user.json(&["replay", id], 0)["steps"], 3);
    let export = |format: &str| {
        let file = format!("{}.{format}", user.file("out", ""));
        user.provost(&["export", id, "--format", format, "-o", &file]).exits(0);
        file
    };
    user.provost(&["verify", "--bundle", &export("bundle")]).exits(0);
    let otlp = std::fs::read_to_string(export("otlp")).unwrap();
    assert!(otlp.contains("submit_plan") && otlp.contains("greet"));

    let envelope: Value =
        serde_json::from_slice(&std::fs::read(export("attestation")).unwrap()).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    let predicate = &serde_json::from_slice::<Value>(&payload).unwrap()["predicate"];
    assert_eq!(predicate["passport"]["prd_sha256"], Digest::of(PRD).as_str());
    assert_eq!(predicate["planning"]["plan_sha256"], user.events("planned")[0]["plan_sha256"]);
    assert!(predicate["planning"]["approved_by"].as_str().unwrap().starts_with("tester"));
    assert_eq!(each(predicate["gates"].as_array().unwrap(), "task_id"), "greet note");

    let again = user.json(&["replay", id, "--live"], 0);
    assert_eq!((&again["drift"], ids(&again)), (&json!([]), "greet note".into()));
    let agent = "echo more >> shared.txt";
    let more = user.json(&["run", "--continue", id, "Say more", "--command", agent], 0);
    assert_eq!(user.delivered(&more, "shared.txt"), "hello\nmore");
    assert_eq!(planner_calls(&user), 1);
}
