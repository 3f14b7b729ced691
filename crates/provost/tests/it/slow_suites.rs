//! A slow baseline beside the first attempt, and retries that begin with the likeliest tests.

use std::fs;
use std::path::{Path, PathBuf};

use provost_scripted::Reply;
use rustix::process::Signal;
use serde_json::Value;

use crate::main_job::kpi;
use crate::stage::{Latch, each, goal, model_read, obey, owner};
use crate::user::{User, shell, until};

const EVERY_SUITE_IS_SLOW: &str = "[gates]\nslow_seconds = 0\n";
const PENDING: &str = "their run on the unchanged code has not ended";

/// The owner of a suite whose second test waits for the returned file, and then runs it.
fn held_suite() -> (User, PathBuf) {
    let suite = "echo 1..2; echo ok 1 - first\n\
                 until [ -s \"$0\" ]; do sleep 0.05; done; . \"$0\"";
    let mut user = owner(&[]);
    // A sandbox sees a folder on the PATH as it changes.
    let release = user.file("bin/release", "");
    let folder = Path::new(&release).parent().unwrap().display();
    user.set("PATH", format!("{}:{folder}", user.env["PATH"]));
    let line = format!("sh -c '{suite}' {release}");
    user.configure(&format!("test = {}\n{EVERY_SUITE_IS_SLOW}", Value::from(line)));
    (user, release.into())
}

const SECOND_PASSES: &str = "echo ok 2 - second";

fn await_event(user: &User, kind: &str) {
    let log = || user.provost(&["log", "last", "--all", "--json"]).stdout;
    until(kind, || log().contains(&format!("\"kind\":\"{kind}\"")));
}

#[test]
fn the_agent_works_while_the_baseline_runs_and_the_gate_waits_for_both() {
    let (user, release) = held_suite();
    let user = user.with_model(obey);
    let running = user.spawn(&["run", &goal("touch new")]);
    await_event(&user, "attempt_ended");
    assert!(user.events("tested").is_empty() && model_read(&user, PENDING));
    fs::write(release, "test -e new && echo ok 2 - second || echo not ok 2 - second").unwrap();
    running.wait().exits(0).says("their baseline goes on beside the work");

    let tested = user.events("tested");
    assert_eq!(each(&tested, "summary"), "1 passed, 1 failed 2 passed");
    assert_eq!((&tested[0]["attempt"], &tested[1]["attempt"]), (&Value::Null, &1.into()));
    assert_eq!(kpi(&user.json(&["status", "last"], 0), "tests_repaired")["value"], 1.0);
    user.json(&["verify", "last"], 0);
    user.json(&["replay", "last"], 0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_baseline_that_a_pause_or_a_crash_cuts_off_starts_again() {
    for crashes in [false, true] {
        let (user, release) = held_suite();
        let latch = Latch::default();
        let held = latch.clone();
        let user = user.with_model(move |request| {
            held.pass();
            obey(request)
        });
        let running = user.spawn(&["run", &goal("touch new")]);
        latch.await_arrivals(1);
        match crashes {
            true => running.signal(Signal::KILL),
            false => drop(user.provost(&["pause", "last"]).exits(0)),
        }
        latch.open();
        assert_eq!(running.wait().code, (!crashes).then_some(3));
        assert!(user.events("tested").is_empty());

        fs::write(release, SECOND_PASSES).unwrap();
        assert_eq!(user.json(&["resume", "last"], 0)["tasks"][0]["attempts"], 1);
        assert_eq!(each(&user.events("tested"), "summary"), "2 passed 2 passed");
        user.json(&["verify", "last"], 0);
    }
}

#[test]
fn a_baseline_that_turns_out_to_lack_a_program_pauses_the_work() {
    let (user, release) = held_suite();
    let user = user.with_model(obey);
    let running = user.spawn(&["run", &goal("touch new")]);
    await_event(&user, "attempt_ended");
    fs::write(&release, "no-such-runner").unwrap();
    running.wait().exits(4).says("the tests cannot start").says("a program is missing");

    fs::write(&release, SECOND_PASSES).unwrap();
    assert_eq!(user.json(&["resume", "last"], 0)["calls"], 2);
}

#[test]
fn nothing_is_spent_on_a_suite_that_does_not_start() {
    let user = owner(&[]).with_model(obey);
    user.configure(EVERY_SUITE_IS_SLOW);
    let line = "echo Building; sleep 1; no-such-runner";
    user.provost(&["run", &goal("touch new"), "--test", line]).exits(4).says("cannot start");
    assert!(user.server().requests().is_empty());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_retry_is_rejected_by_its_likeliest_tests_and_accepted_only_by_all() {
    let test =
        |n| format!("    def test_{n}(self):\n        self.assertEqual(double({n}), {n} * 2)\n");
    let tests = "import unittest\nfrom calc import double\nclass T(unittest.TestCase):\n"
        .to_owned()
        + &String::from_iter((0..4).map(test));
    let user =
        owner(&[("calc.py", "def double(n):\n    return n + n\n"), ("test_calc.py", &tests)]);
    user.configure(EVERY_SUITE_IS_SLOW);
    let attempts = ["n * 2 + (n == 1)", "n * 2 - (n == 1)", "n * 2 + (n == 3)", "n * 2"];
    let write = |body| shell(&format!("echo 'def double(n): return {body}' >calc.py"));
    let replies = attempts.into_iter().flat_map(|body| [write(body), Reply::text("Done.")]);
    let user = user.with_replies(replies.collect());

    user.json(&["run", "Multiply", "--attempts", "4", "--test", "python3 -m unittest -v"], 0);
    let tested = user.events("tested");
    let summaries: Vec<_> = tested.iter().map(|it| it["summary"].as_str().unwrap()).collect();
    let expected = [
        "4 passed",
        "3 passed, 1 failed",
        "only the failed and affected: 1 passed, 1 failed",
        "only the failed and affected: 2 passed",
        "3 passed, 1 failed",
        "only the failed and affected: 2 passed",
        "4 passed",
    ];
    assert_eq!(summaries, expected);
    assert!(model_read(&user, "The whole suite follows once they pass."));
}
