//! `provost accept`: an override is recorded, attested, and never taken for a pass.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::gate_command::{TEST, contributor, failed};
use crate::stage::{obey, owner, plan, statuses, task};
use crate::user::User;

pub(crate) const REASON: &str = "The task asks for it";
const ACCEPT: &[&str] = &["accept", "last", "--reason", REASON];

/// A run that breaks the test.
pub(crate) fn rejected(user: &User) -> Value {
    user.json(&["run", "Edit it", "--command", "echo broken > shared.txt", "--test", TEST], 1)
}

fn note(user: &User, run: &Value) -> String {
    user.repo.git(&["notes", "--ref=provost", "show", run["commit"].as_str().unwrap()])
}

fn predicate(envelope: &str) -> Value {
    let envelope: Value = serde_json::from_str(envelope).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    serde_json::from_slice::<Value>(&payload).unwrap()["predicate"].take()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn an_override_is_recorded_and_attested_and_changes_no_measurement() {
    let user = owner(&[]);
    let before = rejected(&user);
    user.provost(&["status", "last"]).says("provost accept");
    let after = user.json(ACCEPT, 0);
    assert_eq!(after, user.json(&["status", "last"], 0));
    assert_eq!(after["status"], "completed");
    for key in ["tasks", "commit", "time_ms", "history"] {
        assert_eq!(after[key], before[key], "{key}");
    }
    assert_eq!(after["history"], json!({"eligible": false, "reason": "failed_kpi"}));
    let given = &after["override"];
    assert!(given["by"].as_str().unwrap().starts_with("tester") && given["reason"] == REASON);
    assert_eq!(given["tasks"], json!([{"task_id": "task", "kpis": failed(&before)}]));

    for command in ["status", "report"] {
        let shown = user.provost(&[command, "last"]).says("completed by override");
        assert!(!shown.says("FAIL  regressions").says(REASON).stdout.contains("provost accept"));
    }
    user.provost(&["runs"]).says("completed by override");
    user.provost(&["log", "last"]).says(REASON);

    let attested = predicate(&note(&user, &after));
    assert_eq!((&attested["verdict"], &attested["override"]), (&before["status"], given));
    assert_eq!(attested["gates"], before["tasks"]);
    let bundle = user.file("bundle.tar", "");
    user.provost(&["export", "last", "-o", &bundle]).exits(0);
    for args in [&["verify", "last"][..], &["verify", "--bundle", &bundle]] {
        let found = user.json(args, 0);
        assert_eq!((&found["verdict"], &found["overridden"]), (&before["status"], &json!(true)));
    }
    user.provost(ACCEPT).exits(2).says("already");
    assert_eq!(user.events("overridden").len(), 1);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_note_that_a_crash_left_behind_is_named_and_renewed() {
    let user = owner(&[]);
    let run = rejected(&user);
    let notes = user.repo.git(&["rev-parse", "refs/notes/provost"]);
    user.provost(ACCEPT).exits(0);
    user.repo.git(&["update-ref", "refs/notes/provost", &notes]);
    user.provost(&["verify", "last"]).exits(0).says("older than the override");
    user.provost(&["accept", "last", "--reason", "Another"]).exits(0);
    assert_eq!(predicate(&note(&user, &run))["override"]["reason"], REASON);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn only_work_under_review_is_accepted_and_only_with_a_reason() {
    let user = owner(&[]);
    user.provost(crate::proof::RUN).exits(0);
    user.provost(ACCEPT).exits(2).says("needs no review");
    user.provost(&["run", "Edit it", "--command", "true"]).exits(1);
    user.provost(ACCEPT).exits(2).says("delivered none");
    rejected(&user);
    for reason in [" ", &"x".repeat(4001)] {
        user.provost(&["accept", "last", "--reason", reason]).exits(2).says("the reason");
    }
    assert!(user.events("overridden").is_empty());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_plan_with_a_task_that_never_ran_is_not_completed_by_an_override() {
    let user = owner(&[]).with_model(obey);
    let first = task("a", "echo broken > shared.txt", json!({}));
    let plan = plan(&user, &[first, task("b", "touch b", json!({"deps": ["a"]}))]);
    user.provost(&["run", "--plan", &plan, "--test", TEST, "--attempts", "1"]).exits(1);
    let run = user.json(ACCEPT, 0);
    assert_eq!(run["override"]["tasks"][0]["task_id"], "a");
    assert!(run["status"] == "needs_review" && statuses(&run) == "needs_review blocked");
}

#[test]
fn an_override_of_the_gates_alone_writes_no_note_and_keeps_no_secret() {
    let mut user = contributor(&[], &[("shared.txt", "broken\n")]);
    user.set("ANTHROPIC_API_KEY", crate::user::KEY);
    user.provost(&["gate", "--test", TEST]).exits(1);
    user.provost(&["accept", "last", "--reason", &format!("See {}", crate::user::KEY)]).exits(0);
    user.provost(&["verify", "last"]).exits(0).says("override:");
    assert_eq!(user.repo.git(&["for-each-ref", "refs/notes"]), "");
    let envelope = user.provost(&["export", "last", "--format", "attestation", "-o", "-"]).stdout;
    let reason = predicate(&envelope)["override"]["reason"].to_string();
    assert!(reason.contains("See ") && !reason.contains(crate::user::KEY), "{reason}");
}
