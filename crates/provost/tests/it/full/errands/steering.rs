//! Steering a fleet's run, and what else a driver does for a run of its own.

use std::fs;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use provost_engine::{AfterPlanning, Engine, Initiative, Job, Request, Words};
use provost_scripted::Reply;
use serde_json::json;
use tokio::sync::watch;

use super::crew::Crew;
use super::{ONCE, holding_call};
use crate::stage::{goal, model_read, obey, owner, plan, statuses, task};
use crate::user::{shell, until};

/// A model that asks before it obeys.
fn asker() -> Crew {
    Crew::of(owner(&[]).with_model(|request| match request.turn() {
        0 => Reply::tool("ask_user", json!({"question": "Which?", "options": ["Red", "Blue"]})),
        1 => shell(ONCE),
        _ => obey(request),
    }))
}

/// A run of a program that writes a file and then waits.
fn sleeper(crew: &Crew) -> Request {
    let command = Some("echo a > a; sleep 600".to_owned());
    Request { command, ..crew.request(Job::Task("Wait".to_owned())) }
}

#[test]
fn a_pause_winds_a_step_down_and_any_machine_resumes_the_run() {
    let (crew, latch) = holding_call(0);
    let run = crew.submit_task(&goal(ONCE));
    let [one, two] = ["one", "two"].map(|name| crew.worker(name));
    let errand = crew.errand(&one, &run);
    let taking = crew.give(&one, &errand);
    latch.await_arrivals(1);
    // To resume a run that is under way interrupts nothing.
    crew.resume(&crew.engine(), &run);
    assert_eq!(crew.errand(&two, &run), errand);
    crew.user.provost(&["pause", "last"]).exits(0);
    latch.open();
    crew.end_of(taking).unwrap();
    assert!(crew.turn(&two, &run).is_at_rest);
    assert_eq!(crew.status()["pause_reason"], "requested");

    crew.user.provost(&["tell", "last", "be brief"]).exits(0);
    crew.resume(&Engine::new(crew.env_on("laptop")).unwrap(), &run);
    let summary = crew.finish(&[two], &run);
    assert_eq!((&*crew.user.delivered(&summary, "a"), &summary["calls"]), ("a", &json!(2)));
    assert!(model_read(&crew.user, "be brief"));
}

#[test]
fn a_pause_does_not_wait_for_errands_that_nobody_has_taken() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    let (run, worker) = (crew.submit_task(&goal(ONCE)), crew.worker("one"));
    let errand = crew.errand(&worker, &run);
    crew.engine().pause(&run).unwrap();
    assert!(crew.turn(&worker, &run).is_at_rest);
    crew.end_of(crew.give(&worker, &errand)).unwrap();
    assert_eq!(crew.stages("taken").len(), 0);
}

#[test]
fn a_stop_ends_the_sandbox_and_keeps_the_work_so_far() {
    let crew = Crew::of(owner(&[]));
    let (run, worker) = (crew.submit(sleeper(&crew)), crew.worker("one"));
    let taking = crew.give(&worker, &crew.errand(&worker, &run));
    until("the program waits", || {
        crew.user.events("exec").iter().any(|it| it["argv"][0] == "sleep")
    });
    crew.engine().stop(&run, "enough").unwrap();
    crew.end_of(taking).unwrap();
    let summary = crew.finish(&[crew.worker("two")], &run);
    assert_eq!(
        (&summary["status"], &*crew.user.delivered(&summary, "a")),
        (&json!("terminated"), "a")
    );
}

#[test]
fn the_time_limit_stops_it() {
    let crew = Crew::of(owner(&[]));
    let mut request = sleeper(&crew);
    request.flags.timeout = Some(Duration::from_secs(3));
    let summary = crew.finish(&[crew.worker("one")], &crew.submit(request));
    assert_eq!(summary["stop_reason"], "it reached its time limit of 3s");
}

#[test]
fn it_goes_on_by_itself_after_a_usage_limit() {
    let calls = AtomicUsize::new(0);
    let crew = Crew::of(owner(&[]).with_model(move |request| match calls.fetch_add(1, SeqCst) {
        1 => Reply::error(429, "You have hit your usage limit").retry_after(1),
        _ => obey(request),
    }));
    let summary = crew.finish(&[crew.worker("one")], &crew.submit_task(&goal(ONCE)));
    assert_eq!(crew.user.events("run_paused")[0]["reason"], "usage_limit");
    assert_eq!((&*crew.user.delivered(&summary, "a"), &*statuses(&summary)), ("a", "completed"));
}

#[test]
fn a_question_pauses_it_and_each_command_hears_each_piece_of_news_once() {
    let crew = asker();
    let heard = crew.user.file("heard", "");
    let settings = format!("notify = 'echo $PROVOST_EVENT >> {heard}'");
    crew.user.configure(&settings);
    let workers = ["one", "two"].map(|name| {
        let home = std::path::PathBuf::from(&crew.env_on(name)["PROVOST_HOME"]);
        fs::create_dir(&home)
            .and_then(|()| fs::write(home.join("config.toml"), &settings))
            .unwrap();
        crew.worker(name)
    });
    let run = crew.submit_task(&goal(ONCE));
    crew.dispatch(&workers, &run);
    assert_eq!(crew.status()["pause_reason"], "question");
    until("the question is announced", || !fs::read_to_string(&heard).unwrap().is_empty());
    crew.user.provost(&["answer", "last", "B"]).exits(0).says("go on with");
    crew.resume(&crew.engine(), &run);
    assert_eq!(crew.finish(&workers, &run)["calls"], 3);
    assert!(model_read(&crew.user, "B: Blue"));
    assert_eq!(fs::read_to_string(heard).unwrap(), "question\nended\n");
}

#[test]
fn a_question_holds_its_sandbox_while_someone_attends() {
    let crew = asker();
    let (run, engine) = (crew.submit_task(&goal(ONCE)), crew.engine());
    let (_attend, attended) = watch::channel(true);
    let id = run.clone();
    let following = crew.runtime.spawn(async move { engine.accompany(&id, attended).await });
    let signs = "SELECT count(*) FROM records WHERE kind = 'attended'";
    let attendants = || provost_testkit::Postgres::sql(&crew.postgres.url(), signs);
    until("someone attends", || attendants() == "1");
    let worker = crew.worker("one");
    let taking = crew.give(&worker, &crew.errand(&worker, &run));
    until("it asks", || !crew.status()["question"].is_null());
    crew.user.provost(&["answer", "last", "A"]).exits(0);
    crew.end_of(taking).unwrap();
    crew.dispatch(&[worker], &run);
    crew.wait(following).unwrap().unwrap();
    assert_eq!(crew.user.delivered(&crew.status(), "a"), "a");
    assert_eq!((crew.user.events("step_suspended").len(), &*attendants()), (0, "0"));
}

#[test]
fn the_cap_holds_across_workers_who_charge_by_the_submitters_prices() {
    let crew =
        Crew::of(owner(&[]).with_model(|request| {
            obey(request).usage(10, request.output_limit().unwrap_or_default())
        }));
    crew.user.configure("[prices.'anthropic/dear']\ninput = 1\noutput = 1000");
    let tasks =
        ["a", "b", "c", "d"].map(|id| task(id, &format!("touch {id}"), json!({"scope": [id]})));
    let mut request = crew.request(Job::Plan(plan(&crew.user, &tasks).into()));
    request.flags.model = Some(provost_core::id::ModelName::new("anthropic/dear"));
    request.flags.budget = Some("20".parse().unwrap());
    crew.dispatch(&["one", "two"].map(|name| crew.worker(name)), &crew.submit(request));
    let summary = crew.status();
    assert_eq!(summary["pause_reason"], "question");
    assert!((1.0..=20.0).contains(&summary["spend_usd"].as_f64().unwrap()), "{summary}");
}

#[test]
fn two_runs_on_two_workers_share_the_cap_of_a_day() {
    let mut user = owner(&[])
        .with_model(|request| obey(request).usage(10, request.output_limit().unwrap_or_default()));
    // It is noon there, so the day does not end during the test.
    let west = (jiff::Timestamp::now().as_second() - 43_200).rem_euclid(86_400);
    user.set("TZ", format!("AAA{}:{:02}", west / 3600, west / 60 % 60));
    user.configure("daily_budget = 20\n[prices.'anthropic/dear']\ninput = 1\noutput = 1000");
    let crew = Crew::of(user);
    let runs = ["one", "two"].map(|name| {
        let mut request = crew.request(Job::Task(goal(ONCE)));
        request.flags.model = Some(provost_core::id::ModelName::new("anthropic/dear"));
        ([crew.worker(name)], crew.submit(request))
    });
    std::thread::scope(|scope| {
        for (workers, run) in &runs {
            scope.spawn(|| crew.dispatch(workers, run));
        }
    });
    let ends = runs.map(|(_, run)| crew.user.provost(&["status", run.as_str(), "--json"]).json());
    let spent: f64 = ends.iter().map(|end| end["spend_usd"].as_f64().unwrap()).sum();
    assert!((1.0..=20.0).contains(&spent), "{ends:?}");
    assert!(ends.iter().any(|end| end.to_string().contains("daily budget")), "{ends:?}");
}

#[test]
fn with_no_worker_a_stop_says_what_it_waits_for() {
    let crew = Crew::of(owner(&[]).with_model(obey));
    let run = crew.submit_task(&goal(ONCE));
    let stop = crew.user.spawn(&["stop", "last"]);
    until("it says so", || stop.stderr().contains("it takes a worker to end the run"));
    crew.dispatch(&[crew.worker("one")], &run);
    stop.wait().exits(0).says("terminated");
}

#[test]
fn a_run_stays_paused_if_it_is_resumed_while_temporal_is_away() {
    let mut crew = Crew::of(owner(&[]).with_model(obey));
    let temporal = provost_testkit::Temporal::start();
    crew.user.set("TEMPORAL_ADDRESS", temporal.address());
    let run = crew.submit_task(&goal(ONCE));
    crew.engine().pause(&run).unwrap();
    crew.dispatch(&[crew.worker("one")], &run);
    drop(temporal);
    crew.user.provost(&["resume", "last"]).exits(4).says("cannot use Temporal");
    assert_eq!(crew.status()["status"], "paused");
}

#[test]
fn it_is_planned_on_the_submitting_machine_and_then_stays_bound_for_the_fleet() {
    let tasks = json!([task("greet", "echo hello > shared.txt", json!({"scope": ["shared.txt"]}))]);
    let proposal = json!({"prd": "# Greeting\n\nSay hello.", "context": "", "tasks": tasks});
    let crew = Crew::of(owner(&[]).with_model(move |request| {
        match request.body["tools"].to_string().contains("submit_plan") {
            true => Reply::tool("submit_plan", proposal.clone()),
            false => obey(request),
        }
    }));
    let initiative =
        Initiative { words: Words::Sentence("Greet".into()), then: AfterPlanning::Ask };
    let engine = crew.engine();
    let request = crew.request(Job::Initiative(initiative));
    let driver = crew.wait(engine.for_fleet().start(request)).unwrap();
    let (run, unattended) = (driver.id().clone(), watch::channel(false).1);
    assert!(crew.wait(driver.plan_here(unattended.clone())).unwrap().is_break());
    crew.user.provost(&["answer", "last", "A"]).exits(0);

    let driver = engine.resume(&run, None).unwrap();
    assert!(driver.is_for_fleet());
    let ControlFlow::Continue(driver) = crew.wait(driver.plan_here(unattended)).unwrap() else {
        panic!("the plan was approved");
    };
    crew.wait(engine.submit(driver)).unwrap();
    let summary = crew.finish(&[crew.worker("one")], &run);
    assert_eq!(crew.user.delivered(&summary, "shared.txt"), "hello");
    assert_eq!(summary["tasks"][0]["workers"], json!(["one"]));
}
