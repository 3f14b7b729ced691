//! A task and a budget in; a tested branch and a bill out.

mod agent;
mod command;
mod options;

use std::fs;

use provost_scripted::Reply;
use provost_testkit::Repo;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::user::{KEY, User, patch, shell, until};

pub(crate) const RUN: &[&str] = &["run", "Fix the sum", "--budget", "2"];

const BROKEN: &str = "def add(a, b):\n    return a - b\n";
const FIXED: &str = "def add(a, b):\n    return a + b";
const TESTS: &str = "\
import unittest
from calc import add

class Sums(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(1, 0), 1)

    def test_two(self):
        self.assertEqual(add(2, 3), 5)
";

/// A project with one fault, which one of its two tests finds.
pub(crate) fn calculator() -> Repo {
    Repo::with(&[("calc.py", BROKEN), ("test_calc.py", TESTS), ("docs/guide.md", "Sums.\n")])
}

/// Changes the sum's operator.
fn operator(from: &str, to: &str) -> Reply {
    patch(&format!(
        "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n\
         -    return a {from} b\n+    return a {to} b\n"
    ))
}

pub(crate) fn repair() -> Vec<Reply> {
    vec![operator("-", "+"), done()]
}

pub(crate) fn done() -> Reply {
    Reply::text("The sum adds.")
}

/// The arguments of the usual run, and these.
pub(crate) fn run_with<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [RUN, options].concat()
}

#[track_caller]
pub(crate) fn kpi<'a>(run: &'a Value, name: &str) -> &'a Value {
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
    kpis.iter().find(|kpi| kpi["name"] == name).unwrap_or_else(|| panic!("no {name} in {run:#}"))
}

/// What the model was told by its tool calls, oldest first.
pub(crate) fn told(user: &User) -> Vec<String> {
    let results = user.server().requests().last().unwrap().tool_results();
    results.into_iter().map(|result| result.text).collect()
}

/// A long `sleep` that no other process on the machine has the arguments of.
struct Sleep(String);

impl Sleep {
    fn new() -> Self {
        Self(format!("600.{}", jiff::Timestamp::now().as_nanosecond()))
    }

    fn line(&self) -> String {
        format!("sleep {}", self.0)
    }

    fn process(&self) -> Option<Pid> {
        let argv = format!("sleep\0{}\0", self.0);
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        let found = processes.find(|entry| {
            fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == argv.as_bytes())
        })?;
        Pid::from_raw(found.file_name().to_str()?.parse().ok()?)
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_right_patch_is_delivered_as_the_users_commit() {
    let user = User::new(calculator()).with_replies(repair());
    let before = user.repo.fingerprint();
    let run = user.json(RUN, 0);

    let branch = format!("provost/{}", run["run_id"].as_str().unwrap());
    assert_eq!(run["status"], "completed");
    assert_eq!(run["branch"], branch);
    assert_eq!(run["commit"], user.repo.git(&["rev-parse", &branch]));
    assert_eq!(run["cap_usd"].as_f64(), Some(2.0));
    assert_eq!(run.get("question"), Some(&Value::Null));
    let task = &run["tasks"][0];
    assert!(task["task_id"].is_string());
    assert_eq!(task["lane"], "Code-Impl");
    assert_eq!((&task["status"], &task["attempts"]), (&json!("completed"), &json!(1)));
    let rate = kpi(&run, "test_pass_rate");
    assert_eq!((rate["value"].as_f64(), rate["threshold"].as_f64()), (Some(1.0), Some(0.9)));
    assert_eq!((&rate["critical"], &rate["pass"]), (&json!(true), &json!(true)));

    assert_eq!(user.delivered(&run, "calc.py"), FIXED);
    assert_eq!(user.repo.git(&["diff", "--name-only", "main", &branch]), "calc.py");
    assert_eq!(
        user.repo.git(&["log", "--format=%an <%ae>, %cn: %s", &format!("main..{branch}")]),
        "Ada Tester <ada@example.com>, Ada Tester: Fix the sum"
    );
    assert!(user.repo.git(&["log", "-1", "--format=%b", &branch]).contains("The sum adds."));
    assert_eq!(user.repo.fingerprint(), before);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn either_key_picks_a_model_and_the_receipts_add_up() {
    let cases = [
        ("ANTHROPIC", "anthropic/claude-sonnet-4-6", "/v1/messages", "x-api-key", 0.0045),
        ("OPENAI", "openai/gpt-5", "/v1/chat/completions", "authorization", 0.00225),
    ];
    for (provider, model, path, header, each) in cases {
        let replies = repair().into_iter().map(|reply| reply.usage(1000, 100)).collect();
        let mut user = User::new(calculator()).with_replies(replies);
        for setting in ["API_KEY", "BASE_URL"] {
            let value = user.env.remove(&format!("ANTHROPIC_{setting}")).unwrap();
            user.set(&format!("{provider}_{setting}"), value);
        }
        let run = user.provost(&run_with(&["--json"])).exits(0);
        assert!(run.stderr.contains(model), "{run:?}");

        let requests = user.server().requests();
        assert_eq!(requests.len(), 2);
        assert!(requests.iter().all(|r| r.path == path && r.headers[header].ends_with(KEY)));
        let receipts = user.events("receipt");
        let costs: Vec<_> = receipts.iter().map(|receipt| receipt["cost_usd"].as_f64()).collect();
        assert_eq!(costs, [Some(each); 2]);
        assert!(receipts.iter().all(|r| r["model"] == model && r["tokens_in"] == 1000));
        assert_eq!(run.json()["spend_usd"].as_f64(), Some(2.0 * each));
    }
}

#[test]
fn a_rejected_attempt_is_retried_with_its_failures() {
    let replies = vec![operator("-", "*"), done(), operator("*", "+"), done()];
    let user = User::new(calculator()).with_replies(replies);
    let run = user.json(RUN, 0);
    assert_eq!(run["tasks"][0]["attempts"], 2);
    assert_eq!(user.delivered(&run, "calc.py"), FIXED);
    let feedback = user.server().requests()[2].last_text();
    assert!(feedback.contains("test_zero") && feedback.contains("6 != 5"), "{feedback}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn work_that_never_passes_waits_on_the_branch_for_review() {
    let replies = vec![operator("-", "*"), done(), operator("*", "|"), done()];
    let user = User::new(calculator()).with_replies(replies);
    let run = user.json(&run_with(&["--attempts", "2"]), 1);
    assert_eq!(run["status"], "needs_review");
    assert_eq!(run["tasks"][0]["attempts"], 2);
    assert!(user.delivered(&run, "calc.py").ends_with("a | b"));
    user.provost(&["report", "last"]).says("needs_review").says("test_two");
}

#[test]
fn changing_nothing_completes_nothing() {
    let repo = calculator();
    repo.write("calc.py", FIXED);
    repo.commit_all("Pass");
    let user = User::new(repo).with_replies(vec![done()]);
    let run = user.json(RUN, 1);
    assert_eq!((&run["status"], &run["branch"]), (&json!("needs_review"), &Value::Null));
}

#[test]
fn a_repository_without_tests_is_told_so_before_any_spend() {
    let user = User::new(Repo::with(&[("calc.py", BROKEN)])).with_replies(repair());
    user.provost(RUN).exits(0).says("has no tests").says("completed (untested)");
    let run = user.json(&["status", "last"], 0);
    assert_eq!((&run["untested"], &run["tasks"][0]["attempts"]), (&json!(true), &json!(1)));
    let first = |kind| user.events(kind)[0]["seq"].as_u64().unwrap();
    assert!(first("notice") < first("receipt"));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_flaky_test_is_named_and_buys_no_attempt() {
    // Fresh sandboxes share no state, so the signal that ends the sleep decides the outcome.
    let sleep = Sleep::new();
    let repo = calculator();
    let flaky = format!(
        "{TESTS}
    def test_moody(self):
        import signal, subprocess
        if add(1, 1) == 2:
            self.assertEqual(subprocess.call({:?}.split()), -signal.SIGTERM)
",
        sleep.line()
    );
    repo.write("test_calc.py", flaky);
    repo.commit_all("Add a flaky test");
    let user = User::new(repo).with_replies(repair());
    let mut running = user.spawn(&run_with(&["--json"]));
    let mut last = None;
    for signal in [Signal::KILL, Signal::TERM] {
        let mut next = None;
        until("the flaky test runs", || {
            assert!(!running.has_ended(), "the test was not run twice");
            next = sleep.process().filter(|pid| Some(*pid) != last);
            next.is_some()
        });
        kill_process(next.unwrap(), signal).unwrap();
        last = next;
    }
    let run = running.wait().exits(0).json();
    assert_eq!(run["tasks"][0]["attempts"], 1);
    let detail = kpi(&run, "test_pass_rate")["detail"].as_str().unwrap();
    assert!(detail.split_once("flaky:").unwrap().1.contains("test_moody"), "{detail}");
}

#[test]
fn a_missing_runner_is_found_before_any_paid_call() {
    for line in ["no-such-runner --all", "python3 -m no_such_runner"] {
        let user = User::new(calculator()).with_replies(repair());
        user.provost(&run_with(&["--test", line])).exits(4).says("cannot start").says("hint:");
        assert!(user.server().requests().is_empty());
    }
}

#[test]
fn ctrl_c_keeps_the_work_so_far() {
    let sleep = Sleep::new();
    let replies = vec![operator("-", "+"), shell(&sleep.line()), done()];
    let user = User::new(calculator()).with_replies(replies);
    let running = user.spawn(&run_with(&["--json"]));
    until("the agent is busy", || sleep.process().is_some());
    running.signal(Signal::INT);
    let run = running.wait().exits(1).json();
    assert_eq!(run["status"], "terminated");
    assert_eq!(user.delivered(&run, "calc.py"), FIXED);
    assert_eq!(sleep.process(), None);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_ledger_is_read_by_id_by_prefix_and_as_last() {
    let replies = vec![shell("ls docs"), operator("-", "+"), done()];
    let user = User::new(calculator()).with_replies(replies);
    let run = user.json(RUN, 0);
    let id = run["run_id"].as_str().unwrap();
    for name in [id, &id[..4], "last"] {
        assert_eq!(user.json(&["status", name], 0), run);
    }
    user.provost(&["runs"]).exits(0).says(id).says("completed").says("Fix the sum");
    user.provost(&["log", id]).exits(0).says("ls docs");
    user.provost(&["diff", id]).exits(0).says("-    return a - b\n+    return a + b");
    user.provost(&["report", id]).exits(0).says("test_pass_rate").says("of $2");
    user.provost(&["status", "nonesuch"]).exits(2).says("hint:");

    let execs = user.events("exec");
    let exec = execs.iter().find(|exec| exec["argv"] == json!(["ls", "docs"])).unwrap();
    assert!(exec["pid"].is_u64() && exec["seq"].is_u64() && exec["time"].is_string());
    assert_eq!((&exec["allowed"], &exec["attempt"]), (&json!(true), &json!(1)));
    assert_eq!((&exec["run_id"], &exec["task_id"]), (&run["run_id"], &run["tasks"][0]["task_id"]));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn an_agents_escape_sequences_stay_inert() {
    const TITLE: &str = "\x1b]0;title\x07\u{9b}2J";
    let line = format!("echo '{TITLE}' | tee 'a{TITLE}.txt'");
    let replies = vec![shell(&line), operator("-", "+"), Reply::text(format!("Done {TITLE}"))];
    let mut user = User::new(calculator()).with_replies(replies);
    // With colours off, every sequence is stripped whatever its source.
    user.set("CLICOLOR_FORCE", "1");
    let readers: [&[&str]; 5] =
        [RUN, &["runs"], &["status", "last"], &["log", "last", "--all"], &["report", "last"]];
    let mut shown = String::new();
    for args in readers {
        let ran = user.provost(args).exits(0);
        shown += &(ran.stdout + &ran.stderr);
    }
    assert!(shown.contains("0;title"));
    shown += &user.repo.git(&["log", "--all", "--format=%B"]);
    assert!(!shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}']), "{shown:?}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_agent_reads_the_repositorys_instructions() {
    for name in ["AGENTS.md", "CLAUDE.md"] {
        let repo = calculator();
        repo.write(name, "Indent with four spaces.\n");
        repo.commit_all("Instruct");
        let user = User::new(repo).with_replies(repair());
        user.json(RUN, 0);
        assert!(user.server().requests()[0].text().contains("Indent with four spaces."), "{name}");
    }
}
