//! `provost audit`: each of its checks can fail.

use provost_core::event::Event;
use provost_core::id::{CallId, RunId};
use provost_core::mask::Masker;
use provost_core::money::Usd;
use provost_ledger::{Filter, Ledger};
use serde_json::{Value, json};

use crate::accept::{REASON, rejected};
use crate::stage::{each, goal, held_at, obey, owner};
use crate::user::{Running, User};

/// A user with one good run that has paid for its calls.
fn customer() -> (User, Value) {
    let user = owner(&[]).with_model(obey);
    let run = user.json(&["run", &goal("echo new > shared.txt"), "--test", "true"], 0);
    (user, run)
}

pub(crate) fn sql(user: &User, statement: &str) {
    let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    let mut python = user.program("python3");
    python.args(["-c", script]).arg(user.home().join("ledger.db")).arg(statement);
    Running::of(&mut python).wait().exits(0);
}

/// Expects faults of this check alone, with these words.
#[track_caller]
fn faults(user: &User, flags: &[&str], check: &str, words: &str) {
    let audit = user.json(&[&["audit"], flags].concat(), 1);
    let problems = audit["problems"].as_array().unwrap();
    assert!(audit["ok"] == false && problems.iter().all(|it| it["check"] == check), "{audit:#}");
    assert!(each(problems, "message").contains(words), "{audit:#}");
}

#[test]
fn failed_kpis_are_listed_and_are_no_fault() {
    let user = owner(&[]);
    user.provost(&["audit"]).exits(0).says("No fault in 0 runs");
    let run = rejected(&user);
    let regressions = || {
        let audit = user.json(&["audit"], 0);
        let mut failed = audit["failed_kpis"].as_array().unwrap().iter();
        failed.find(|kpi| kpi["name"] == "regressions").unwrap().clone()
    };
    assert_eq!(regressions()["run_id"], run["run_id"]);
    assert_eq!(regressions()["overridden_by"], Value::Null);
    user.provost(&["accept", "last", "--reason", REASON]).exits(0);
    assert!(regressions()["overridden_by"].is_string());
    user.provost(&["audit"]).exits(0).says("regressions").says("overridden by tester");
}

#[test]
fn a_changed_record_is_a_fault_and_so_is_a_ledger_that_cannot_be_read() {
    let (user, run) = customer();
    assert_eq!(run["history"], json!({"eligible": true, "reason": null}));
    assert_eq!(user.json(&["audit"], 0)["runs"], 1);
    sql(&user, "UPDATE events SET body = replace(body, 'success', 'passed')");
    faults(&user, &[], "chains", "was changed");
    let _ = std::fs::remove_file(user.home().join("ledger.db-wal"));
    std::fs::write(user.home().join("ledger.db"), [b'x'; 8192]).unwrap();
    faults(&user, &[], "chains", "ledger");
}

#[test]
fn money_that_does_not_add_up_is_a_fault() {
    let (user, run) = customer();
    sql(&user, "UPDATE charges SET nanos = 0");
    faults(&user, &[], "receipts", "daily caps count");
    user.provost(&["gc"]).exits(0);
    user.provost(&["audit"]).exits(0);

    // What only a fault in Provost could do: wrong events, rightly signed.
    let id = RunId::new(run["run_id"].as_str().unwrap());
    let (mut ledger, mut events) = (Ledger::open(&user.home().join("ledger.db")).unwrap(), vec![]);
    ledger.read(&id, &Filter::default(), |entry| events.push(entry.event)).unwrap();
    let mut append = ledger.append(&id).unwrap();
    for mut event in events {
        match &mut event {
            Event::ModelCall { call: call @ CallId(1), reserved_usd, .. } => {
                (*call, *reserved_usd) = (CallId(9), "200".parse::<Usd>().unwrap());
            }
            Event::Receipt(_) => {}
            _ => continue,
        }
        append.push(None, None, event, &Masker::new([])).unwrap();
    }
    append.commit().unwrap();
    for words in ["call 9 has no receipt", "call 1 settles nothing", "its spend is", "of $100"] {
        faults(&user, &[], "receipts", words);
    }
}

#[test]
fn a_run_is_stuck_when_it_is_silent_for_too_long_or_its_process_died() {
    let (user, latch) = held_at(0);
    let running = user.spawn(&["run", &goal("touch a"), "--test", "true"]);
    latch.await_arrivals(1);
    user.provost(&["audit"]).exits(0);
    faults(&user, &["--stuck-after", "1ms"], "progress", "has recorded nothing");
    drop(running);
    faults(&user, &[], "progress", "its process died");
    latch.open();
    let run = user.json(&["resume", "last"], 0);
    assert_eq!(run["history"]["reason"], "unmeasured_spend");
    user.provost(&["audit", "--stuck-after", "1ms"]).exits(0);
}

#[test]
fn a_question_that_nobody_answers_is_stuck_in_the_end() {
    let user = owner(&[]);
    let run = user.json(&["run", "Edit it", "--command", "echo '# x' > provost.toml"], 3);
    assert_eq!(run["history"]["reason"], "unfinished");
    user.provost(&["audit"]).exits(0);
    faults(&user, &["--stuck-after", "1ms"], "progress", "a question has waited");
}

#[test]
fn an_index_that_is_too_far_behind_is_a_fault_and_catches_up() {
    let mut user = owner(&[("a.py", "def a(): pass\n")]);
    user.set("PROVOST_INDEX_STALE_SECONDS", "0");
    user.provost(&["index", "build", "--no-vectors"]).exits(0);
    assert_eq!(user.json(&["audit"], 0)["indexes"], 1);
    user.repo.write("b.py", "def b(): pass\n");
    faults(&user, &[], "index", "lacked 1 of the files");
    user.provost(&["audit"]).exits(0);
}
