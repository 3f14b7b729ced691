//! A run outlives its process: SIGKILL, a full disk, a torn ledger, and `gc` in between.

mod disk;
mod gc;
mod leaks;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use provost_scripted::Reply;
use provost_testkit::Repo;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::user::{Running, User, shell, until};

const RUN: &[&str] = &["run", "Count to three", "--budget", "5"];

fn user() -> User {
    User::new(Repo::with(&[("README.md", "Numbers.\n")]))
}

/// A length of sleep that no other process on the machine has among its arguments.
struct Nap(String);

impl Nap {
    fn new() -> Self {
        static NAPS: AtomicUsize = AtomicUsize::new(0);
        Self(format!("600.{:08}{:03}", std::process::id(), NAPS.fetch_add(1, SeqCst)))
    }

    fn sleepers(&self) -> usize {
        let argv = format!("sleep\0{}\0", self.0);
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let lines = processes.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
        lines.filter(|line| line == argv.as_bytes()).count()
    }
}

/// A run that is in the second of a turn's three tool calls, and stays there.
fn in_second_call() -> (User, Running) {
    let nap = Nap::new();
    let second = format!("echo two >> count; sleep {}", nap.0);
    let turn = shell("echo one >> count")
        .and_tool("run_command", json!({ "command": second }))
        .and_tool("run_command", json!({ "command": "echo three >> count" }));
    let user = user().with_replies(vec![turn, Reply::text("Counted.")]);
    let mut running = user.spawn(RUN);
    until("the second call runs", || nap.sleepers() == 1 || running.has_ended());
    (user, running)
}

fn killed_in_second_call() -> User {
    let (user, running) = in_second_call();
    kill(&user, running);
    user
}

#[track_caller]
fn kill(user: &User, running: Running) {
    running.signal(Signal::KILL);
    let ran = running.wait();
    assert_eq!(ran.code, None, "{ran:?}");
    until("the run is dead", || status(user)["live"] == false);
}

fn status(user: &User) -> Value {
    user.json(&["status", "last"], 0)
}

fn log(user: &User) -> String {
    user.provost(&["log", "last", "--json"]).exits(0).stdout
}

/// Resumes twice over, and expects all of the log so far to be kept. Returns the ended run.
#[track_caller]
fn finish(user: &User) -> Value {
    let before = log(user);
    let run = user.json(&["resume", "last"], 0);
    let after = log(user);
    assert!(after.starts_with(&before), "events were lost");
    assert!(after.lines().last().unwrap().contains("run_ended"));
    assert_eq!(user.json(&["resume", "last"], 0), run);
    assert_eq!(log(user), after);
    user.provost(&["verify", "last"]).exits(0);
    run
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn l2_a_kill_in_the_second_of_three_calls_leaves_each_a_result_and_repeats_none() {
    let user = killed_in_second_call();
    let run = finish(&user);

    assert_eq!(user.delivered(&run, "count"), "one\ntwo\nthree");
    assert_eq!(run["tasks"][0]["attempts"], 1);
    let requests = user.server().requests();
    assert_eq!(requests.len(), 2);
    let results = requests[1].tool_results();
    let unknown: Vec<_> = results.iter().map(|one| one.text.contains("is unknown")).collect();
    assert_eq!(unknown, [false, true, false]);
    let called: Vec<_> = user.events("tool_call").iter().map(|it| it["call_id"].clone()).collect();
    assert_eq!(results.iter().map(|one| json!(one.id)).collect::<Vec<_>>(), called);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn l2_a_call_in_flight_stays_charged_at_its_reservation() {
    let killed = Arc::new(AtomicBool::new(false));
    let gone = Arc::clone(&killed);
    let user = user().with_model(move |request| {
        until("the caller is killed", || gone.load(SeqCst));
        if request.turn() == 0 { shell("echo one > count") } else { Reply::text("Counted.") }
    });
    let running = user.spawn(RUN);
    until("the call is out", || !user.server().requests().is_empty());
    kill(&user, running);
    killed.store(true, SeqCst);

    let reserved = user.events("model_call")[0]["reserved_usd"].clone();
    assert_eq!(status(&user)["spend_usd"], reserved);
    let run = finish(&user);
    assert_eq!(run["unmeasured_usd"], reserved);
    assert!(run["spend_usd"].as_f64() > reserved.as_f64());
    assert_eq!(user.events("receipt").len(), 3);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn l2_kills_amid_a_stream_of_ledger_writes_lose_no_event() {
    let nap = Nap::new();
    let busy = format!("sleep {} & while :; do cat README.md > copy; done", nap.0);
    let user = user().with_model(move |request| match request.turn() {
        0..4 => shell(&busy),
        _ => Reply::text("Copied."),
    });
    let mut seen = String::new();
    for round in 0..4 {
        let running = user.spawn(if round == 0 { RUN } else { &["resume", "last"] });
        until("the command runs", || nap.sleepers() == 1);
        let written = log(&user).lines().count();
        until("the ledger grows", || {
            seen = log(&user);
            seen.lines().count() > written + 20
        });
        kill(&user, running);
        until("the command is gone", || nap.sleepers() == 0);
        assert!(log(&user).starts_with(&seen), "events were lost in round {round}");
        user.provost(&["verify", "last"]).exits(0);
    }
    finish(&user);
    assert_eq!(user.server().requests().len(), 5);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn l2_a_torn_tail_of_the_write_ahead_log_swallows_no_event() {
    let (user, running) = in_second_call();
    let before = log(&user);
    // No other command may come between the kill and the tear, since it would empty the log.
    running.signal(Signal::KILL);
    running.wait();
    let path = user.home().join("ledger.db-wal");
    let mut wal = fs::read(&path).unwrap();
    // After the header of the file comes a frame: a header of its own, and a page of 4096 bytes.
    wal.extend_from_within(32..2000);
    fs::write(&path, wal).unwrap();

    let run = finish(&user);
    assert!(log(&user).starts_with(&before));
    assert_eq!(user.delivered(&run, "count"), "one\ntwo\nthree");
    assert_eq!(user.server().requests().len(), 2);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn l2_damage_in_the_middle_fails_verify() {
    let user = killed_in_second_call();
    finish(&user);
    let path = user.home().join("ledger.db");
    let mut ledger = fs::read(&path).unwrap();
    let words = b"\"summary\":\"echo one";
    let places: Vec<_> = (0..ledger.len()).filter(|at| ledger[*at..].starts_with(words)).collect();
    for at in places {
        ledger[at + words.len() - 1] = b'o';
    }
    fs::write(&path, ledger).unwrap();

    let seq = &user.events("tool_call")[0]["seq"];
    user.provost(&["verify", "last"]).exits(1).says(&format!("event {seq} was changed"));
}

#[test]
fn a_live_run_has_one_driver_and_a_dead_one_shows_as_crashed() {
    let (user, running) = in_second_call();
    let stands = || ["status", "live", "pause_reason"].map(|key| status(&user)[key].clone());
    assert_eq!(stands(), [json!("running"), json!(true), json!(null)]);
    user.provost(&["resume", "last"]).exits(2).says("another process is driving");
    assert!(user.events("run_resumed").is_empty());

    kill(&user, running);
    assert_eq!(stands(), [json!("paused"), json!(false), json!("crashed")]);
    let rivals = [(); 3].map(|()| user.spawn(&["resume", "last"]));
    let codes = rivals.map(|rival| rival.wait().code);
    assert!(codes.contains(&Some(0)), "{codes:?}");
    assert_eq!(user.events("run_resumed").len(), 1);
    assert_eq!(user.server().requests().len(), 2);
}

#[test]
fn stop_on_a_dead_run_keeps_its_work() {
    let user = killed_in_second_call();
    let run = user.json(&["stop", "last"], 0);
    assert_eq!(run["status"], "terminated");
    assert_eq!(user.delivered(&run, "count"), "one\ntwo");
    assert_eq!(user.server().requests().len(), 1);
}

#[test]
fn the_time_that_a_run_lies_dead_is_not_work() {
    let user = killed_in_second_call();
    let worked = status(&user)["time_ms"].clone();
    user.provost(&["tell", "last", "Go on."]).exits(0);
    user.provost(&["pause", "last"]).exits(0);
    assert_eq!(status(&user)["time_ms"], worked);
}

#[test]
fn no_process_outlives_a_kill() {
    let (user, nap) = (user(), Nap::new());
    let line = "sleep N & setsid sleep N & (trap '' HUP TERM; sleep N) & sleep N";
    let running = user.spawn(&["run", "Sleep", "--command", &line.replace('N', &nap.0)]);
    until("all four sleep", || nap.sleepers() == 4);
    kill(&user, running);
    until("none sleeps", || nap.sleepers() == 0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn one_resume_gets_past_a_fault_that_several_tasks_met() {
    let calls = AtomicUsize::new(0);
    let user = user().with_model(move |request| {
        if calls.fetch_add(1, SeqCst) < 3 {
            until("all three tasks have called", || calls.load(SeqCst) >= 3);
            return Reply::error(401, "the key is suspended");
        }
        let name = &request.first_user_text()[..1];
        if request.turn() == 0 { shell(&format!("echo 1 > {name}")) } else { Reply::text("Done.") }
    });
    let tasks = ["a", "b", "c"].map(|id| json!({ "id": id, "goal": format!("{id} is missing") }));
    let plan = user.file("plan.json", json!({ "tasks": tasks }).to_string());
    user.provost(&["run", "--plan", &plan, "--budget", "50"]).says("the key is suspended");
    assert_eq!(status(&user)["pause_reason"], "fault");
    finish(&user);
}
