//! A fleet without Temporal: the test hands errands to workers, in the orders that are hard to
//! bring about through a real dispatcher.

mod crew;
mod steering;
mod travel;

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use provost_engine::{Engine, Job};
use provost_testkit::Postgres;
use serde_json::json;

use self::crew::Crew;
use crate::stage::{Latch, each, goal, held_at, obey, owner, plan, statuses, task};
use crate::user::{Running, shell, until};

/// A line whose file shows how often it has run.
const ONCE: &str = "echo a >> a";

/// An obedient model, whose call number `call` waits at the latch.
fn holding_call(call: usize) -> (Crew, Latch) {
    let (latch, calls) = (Latch::default(), AtomicUsize::new(0));
    let held = latch.clone();
    let user = owner(&[]).with_model(move |request| {
        if request.path == "/v1/messages" && calls.fetch_add(1, SeqCst) == call {
            held.pass();
        }
        obey(request)
    });
    (Crew::of(user), latch)
}

#[test]
fn a_plan_is_spread_over_workers_that_cannot_see_its_repository() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    let tasks = [
        task("a", "echo a > a", json!({"scope": ["a"]})),
        task("b", "echo b > b", json!({"scope": ["b"]})),
        task("c", "cat a b > c", json!({"scope": ["c"], "deps": ["a", "b"]})),
    ];
    let run = crew.submit(crew.request(Job::Plan(plan(&crew.user, &tasks).into())));
    let waiting = crew.status();
    assert_eq!((&waiting["status"], &waiting["live"]), (&json!("running"), &json!(true)));

    let workers = ["one", "two"].map(|name| crew.worker(name));
    // Turns may be repeated, anywhere.
    assert_eq!(crew.turn(&workers[0], &run), crew.turn(&workers[1], &run));
    crew.user.provost(&["status", "last"]).says("workers: none yet · 2 steps waiting for one");
    let (repository, away) = (crew.user.repo.path(), crew.user.repo.path().with_extension("away"));
    fs::rename(repository, &away).unwrap();
    crew.dispatch(&workers, &run);
    fs::rename(&away, repository).unwrap();

    let summary = crew.finish(&workers, &run);
    assert_eq!(statuses(&summary), "completed completed completed");
    assert_eq!(crew.user.delivered(&summary, "c"), "a\nb");
    let hands = summary["fleet"]["workers"].as_array().unwrap();
    assert_eq!(each(hands, "name"), "one two");
    assert_ne!(hands[0]["key"], hands[1]["key"]);
    assert_eq!((&summary["tasks"][0]["workers"][0], &summary["calls"]), (&json!("one"), &json!(6)));
    assert!(crew.user.events("receipt").iter().all(|receipt| receipt["worker"].is_string()));
    crew.user.provost(&["log", "last"]).exits(0).says("on worker two");
    crew.user.provost(&["audit"]).exits(0);
}

#[test]
fn a_delivery_that_had_to_wait_does_not_queue_again() {
    let latch = Latch::default();
    let crew = Crew::of(owner(&[]).with_model(move |request| {
        if request.turn() == 1 {
            latch.meet(4);
        }
        obey(request)
    }));
    let tasks =
        ["a", "b", "c", "d"].map(|id| task(id, &format!("touch {id}"), json!({"scope": [id]})));
    let run = crew.submit(crew.request(Job::Plan(plan(&crew.user, &tasks).into())));
    let summary = crew.finish(&["one", "two"].map(|name| crew.worker(name)), &run);
    assert_eq!(summary["changes"].as_array().unwrap().len(), 4);
    let errands = crew.stages("due").into_iter().filter(|due| due["continues"].is_null());
    assert_eq!(errands.count(), 5, "one for each task, and one for the run's end");
}

#[test]
fn a_step_that_loses_worker_after_worker_pauses_the_run() {
    let latch = Latch::default();
    let held = latch.clone();
    let crew = Crew::of(owner(&[]).with_model(move |request| {
        held.pass();
        obey(request)
    }));
    let (run, worker) = (crew.submit_task(&goal(ONCE)), crew.worker("one"));
    let errand = crew.errand(&worker, &run);
    for lost in 1..=10 {
        let taking = crew.give(&worker, &errand);
        latch.await_arrivals(lost);
        taking.abort.cancel();
        crew.end_of(taking).unwrap_err();
    }
    crew.dispatch(&[worker], &run);
    latch.open();
    crew.user.provost(&["status", "last"]).says("10 workers in a row were lost");
}

#[test]
fn a_worker_that_was_taken_over_from_can_neither_spend_nor_deliver() {
    let (crew, latch) = holding_call(1);
    let run = crew.submit_task(&goal(ONCE));
    let [slow, quick] = ["slow", "quick"].map(|name| crew.worker(name));
    let errand = crew.errand(&slow, &run);
    let first = crew.give(&slow, &errand);
    latch.await_arrivals(1);
    crew.end_of(crew.give(&quick, &errand)).unwrap();
    latch.open();
    assert!(crew.end_of(first).unwrap_err().message.contains("was given up on"));
    // An errand that is over may still be handed out.
    crew.end_of(crew.give(&slow, &errand)).unwrap();

    let summary = crew.finish(&[quick], &run);
    assert_eq!(crew.user.delivered(&summary, "a"), "a");
    assert_eq!(summary["tasks"][0]["workers"], json!(["slow", "quick"]));
    assert_eq!(summary["tasks"][0]["attempts"], 1);
    assert_eq!(crew.user.events("delivered").len(), 1);
    // The call that it left open stands at its reservation, and its lost work is done again.
    let receipts = crew.user.events("receipt");
    assert_eq!(each(&receipts, "worker"), "slow slow quick quick");
    assert_eq!(receipts[1]["cost_usd"], crew.user.events("model_call")[1]["reserved_usd"]);
    crew.user.provost(&["log", "last"]).says("worker quick takes over from slow");
    crew.user.provost(&["replay", "last"]).exits(0);
    crew.user.provost(&["audit"]).exits(0);
}

#[test]
fn a_worker_that_is_aborted_records_nothing_more_and_can_take_the_errand_again() {
    let (crew, latch) = holding_call(1);
    let (run, worker) = (crew.submit_task(&goal(ONCE)), crew.worker("one"));
    let errand = crew.errand(&worker, &run);
    let taking = crew.give(&worker, &errand);
    latch.await_arrivals(1);
    taking.abort.cancel();
    latch.open();
    crew.end_of(taking).unwrap_err();
    assert_eq!((crew.user.events("receipt").len(), crew.errand(&worker, &run)), (1, errand));
    assert_eq!(crew.user.delivered(&crew.finish(&[worker], &run), "a"), "a");
}

#[test]
fn a_draining_worker_ships_its_work_and_another_goes_on_without_buying_it_again() {
    let latch = Latch::default();
    let held = latch.clone();
    let crew = Crew::of(owner(&[]).with_model(move |request| match request.turn() {
        1 => {
            held.pass();
            shell("sleep 1")
        }
        _ => obey(request),
    }));
    let run = crew.submit_task(&goal(ONCE));
    let [leaving, staying] = ["leaving", "staying"].map(|name| crew.worker(name));
    let taking = crew.give(&leaving, &crew.errand(&leaving, &run));
    latch.await_arrivals(1);
    taking.drain.cancel();
    latch.open();
    crew.end_of(taking).unwrap();
    assert_eq!(crew.user.events("checkpoint").len(), 1);

    let summary = crew.finish(&[staying], &run);
    assert_eq!(crew.user.delivered(&summary, "a"), "a");
    assert_eq!((&summary["calls"], &summary["unmeasured_usd"]), (&json!(3), &json!(0.0)));
    assert_eq!(summary["tasks"][0]["workers"], json!(["leaving", "staying"]));
}

#[test]
fn an_attempt_that_comes_back_to_its_worker_finds_its_workspace() {
    let latch = Latch::default();
    let held = latch.clone();
    let crew = Crew::of(owner(&[]).with_model(move |request| match request.turn() {
        1 => {
            held.pass();
            shell("sleep 1")
        }
        2 => shell("cp ~/mark a"),
        _ => obey(request),
    }));
    let (run, worker) = (crew.submit_task(&goal("echo kept > ~/mark")), crew.worker("one"));
    let taking = crew.give(&worker, &crew.errand(&worker, &run));
    latch.await_arrivals(1);
    taking.drain.cancel();
    latch.open();
    crew.end_of(taking).unwrap();
    assert_eq!(crew.user.events("checkpoint").len(), 1);
    assert_eq!(crew.user.delivered(&crew.finish(&[worker], &run), "a"), "kept");
}

#[test]
fn a_worker_that_loses_the_ledger_spends_nothing_and_the_run_goes_on_once_it_is_back() {
    let (crew, latch) = holding_call(0);
    let (run, worker) = (crew.submit_task(&goal(ONCE)), crew.worker("one"));
    let taking = crew.give(&worker, &crew.errand(&worker, &run));
    latch.await_arrivals(1);
    crew.postgres.crash();
    latch.open();
    // Time enough for a call that must not come.
    std::thread::sleep(std::time::Duration::from_secs(2));
    let requests = crew.user.server().requests();
    assert_eq!(requests.iter().filter(|request| request.path == "/v1/messages").count(), 1);
    crew.postgres.go_on();
    // It has either outwaited the restart, or left its errand for another try.
    drop(crew.end_of(taking));
    assert_eq!(crew.user.delivered(&crew.finish(&[worker], &run), "a"), "a");
    assert_eq!(Postgres::sql(&crew.postgres.url(), "SELECT count(*) FROM charges WHERE open"), "0");
}

#[test]
fn a_worker_without_a_key_leaves_the_work_to_others_and_alone_pauses_the_run() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    let mut env = crew.env_on("bare");
    env.retain(|name, _| !name.starts_with("ANTHROPIC"));
    let (run, bare) = (crew.submit_task(&goal(ONCE)), crew.worker_with("bare", env));
    crew.dispatch(std::slice::from_ref(&bare), &run);
    assert_eq!((crew.stages("declined").len(), crew.stages("taken").len()), (5, 0));
    crew.user.provost(&["status", "last"]).says("on worker bare: no API key is set");

    crew.resume(&crew.engine(), &run);
    let summary = crew.finish(&[bare, crew.worker("able")], &run);
    assert_eq!(summary["tasks"][0]["workers"], json!(["able"]));
}

#[test]
fn a_worker_on_the_wrong_ledger_fails_and_only_a_forgotten_run_is_dropped() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    Postgres::sql(&crew.postgres.url(), "CREATE DATABASE postgres2");
    let mut env = crew.env_on("astray");
    env.insert("PROVOST_DATABASE_URL".into(), format!("{}2", crew.postgres.url()));
    let (astray, worker) = (crew.worker_with("astray", env), crew.worker("one"));
    let run = crew.submit_task(&goal(ONCE));
    let errand = crew.errand(&worker, &run);
    let turned = crew.wait(astray.turn(&run, &[], std::time::Duration::ZERO)).unwrap_err();
    for error in [turned, crew.end_of(crew.give(&astray, &errand)).unwrap_err()] {
        assert_eq!(error.message, format!("this worker's ledger has no run {run}"));
    }

    crew.finish(&[worker], &run);
    crew.user.provost(&["gc", "--forget", run.as_str()]).exits(0);
    let late = crew.worker("late");
    assert!(crew.turn(&late, &run).is_at_rest);
    crew.end_of(crew.give(&late, &errand)).unwrap();
}

#[test]
fn what_is_tied_to_this_machine_is_refused_before_anything_is_recorded() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    let file = crew.user.file("data.txt", "data");
    for (settings, named) in [
        (format!("[needs]\nfiles = ['{file}']"), "`needs.files`"),
        ("[needs]\nforward = [5999]".to_owned(), "`needs.forward`"),
    ] {
        crew.user.configure(&settings);
        let (engine, request) = (crew.engine().for_fleet(), crew.request(Job::Task(goal(ONCE))));
        let error = crew.wait(engine.start(request)).err().unwrap();
        assert!(error.message.contains(named), "{error}");
        assert_eq!(engine.runs(None).unwrap(), []);
    }
}

#[test]
fn a_plain_run_of_another_machine_is_seen_and_steered_but_never_driven() {
    let (user, latch) = held_at(0);
    let crew = Crew::of(user);
    let running = crew.user.spawn(&["run", &goal(ONCE)]);
    latch.await_arrivals(1);
    let elsewhere = |args: &[&str]| {
        let mut provost = crew.user.program(env!("CARGO_BIN_EXE_provost"));
        Running::of(provost.envs(crew.env_on("other")).args(args)).wait()
    };
    assert_eq!(elsewhere(&["status", "last", "--json"]).json()["status"], "running");
    elsewhere(&["resume", "last"]).exits(2).says("began on another machine");
    elsewhere(&["pause", "last"]).exits(0);
    latch.open();
    running.wait().exits(3);
    let other = Engine::new(crew.env_on("other")).unwrap();
    let run = other.find("last", crew.user.repo.path()).unwrap();
    until("it is seen to rest", || !other.is_driven(&run));
    elsewhere(&["resume", "last"]).exits(2).says("resume it there");
    crew.user.provost(&["resume", "last"]).exits(0);
}
