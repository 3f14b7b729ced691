//! A fleet as its users have it: worker processes, with a real Temporal and PostgreSQL.

mod chaos;
mod network;
mod strays;
mod tls;

use std::fs;

use provost_testkit::{Postgres, Temporal};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::serve::Served;
use crate::serve::plms::{submit, with_planner};
use crate::stage::{Latch, goal, obey, owner, plan, statuses, task};
use crate::user::{Running, User, shell, until};

struct Team {
    user: User,
    temporal: Temporal,
    database: Postgres,
}

impl Team {
    fn of(mut user: User) -> Self {
        let (temporal, database) = (Temporal::start(), Postgres::start());
        user.set("TEMPORAL_ADDRESS", temporal.address());
        user.set("PROVOST_DATABASE_URL", database.url());
        Self { user, temporal, database }
    }

    /// A worker with a home of its own, once it has joined.
    fn worker(&self, name: &str, args: &[&str]) -> Running {
        self.worker_behind(&[], name, args)
    }

    /// The same, with these words for `env` before it: variables, and a program that starts it.
    fn worker_behind(&self, before: &[String], name: &str, args: &[&str]) -> Running {
        let home = self.user.home().with_file_name(name);
        fs::create_dir(&home).unwrap();
        let mut command = self.user.program("env");
        command.args(before).arg(env!("CARGO_BIN_EXE_provost"));
        command.current_dir(&home).env("PROVOST_HOME", &home);
        let mut worker = Running::of(command.args(["worker", "--name", name]).args(args));
        until("the worker joins", || worker.stdout().contains("is ready") || worker.has_ended());
        assert!(!worker.has_ended(), "{:?}", worker.wait());
        worker
    }

    /// The last run's status, once it no longer runs.
    fn at_rest(&self) -> Value {
        let status = || self.user.provost(&["--json", "status", "last"]).json();
        until("the run rests", || status()["status"] != "running");
        status()
    }

    /// All that Temporal has of its workflows, with the payloads decoded.
    fn histories(&self) -> String {
        let listed = self.temporal.ask(&["workflow", "list", "--output=json"]);
        let listed: Vec<Value> = serde_json::from_str(&listed).unwrap();
        let show = |workflow: &Value| {
            let id = workflow["execution"]["workflowId"].as_str().unwrap();
            self.temporal.ask(&["workflow", "show", "--detailed", "--workflow-id", id])
        };
        listed.iter().map(show).collect()
    }
}

#[test]
fn each_lane_goes_to_its_workers_and_temporal_sees_only_ids() {
    let team = Team::of(owner(&[]).with_model(obey));
    let user = &team.user;
    let _workers = [team.worker("any", &[]), team.worker("narrow", &["--lane", "ONE_OFF"])];
    let tasks = [
        task("a", "echo confidential > a", json!({"scope": ["a"]})),
        task("b", "cat a > b", json!({"scope": ["b"], "deps": ["a"], "lane": "one_off"})),
    ];
    let run = user.json(&["run", "--fleet", "--plan", &plan(user, &tasks), "--budget", "100"], 0);
    assert_eq!(statuses(&run), "completed completed");
    assert_eq!(user.delivered(&run, "b"), "confidential");
    let hands = [0, 1].map(|task| run["tasks"][task]["workers"].clone());
    assert_eq!(hands, [json!(["any"]), json!(["narrow"])]);
    user.provost(&["verify", "last"]).exits(0);

    let histories = team.histories();
    assert!(
        histories.contains(&format!("input[0].run: {}", run["run_id"].as_str().unwrap())),
        "{histories}"
    );
    for private in ["confidential", crate::user::KEY, Postgres::PASSWORD, "/tmp"] {
        assert!(!histories.contains(private), "{private} in {histories}");
    }
}

#[test]
fn a_run_outlives_its_terminal_and_a_worker_that_drains() {
    let latch = Latch::default();
    let held = latch.clone();
    let team = Team::of(owner(&[]).with_model(move |request| match request.turn() {
        1 => {
            held.pass();
            shell("sleep 1")
        }
        _ => obey(request),
    }));
    let user = &team.user;
    let leaving = team.worker("leaving", &[]);
    let terminal = user.spawn(&["run", "--fleet", &goal("echo a >> a"), "--budget", "100"]);
    latch.await_arrivals(1);
    terminal.signal(Signal::INT);
    terminal.wait().exits(0).says("the run goes on");
    leaving.signal(Signal::TERM);
    latch.open();
    leaving.wait().exits(0).says("draining");

    let _staying = team.worker("staying", &[]);
    let run = team.at_rest();
    assert_eq!(user.delivered(&run, "a"), "a");
    assert_eq!(run["tasks"][0]["workers"], json!(["leaving", "staying"]));
    assert_eq!((&run["calls"], &run["unmeasured_usd"]), (&json!(3), &json!(0.0)));
}

#[test]
fn the_server_submits_and_a_detached_run_is_paused_and_resumed() {
    let team = Team::of(owner(&[]).with_model(obey));
    let user = &team.user;
    let detach = ["run", "--fleet", "--detach", &goal("touch a"), "--budget", "100"];
    user.provost(&detach).exits(0).says("the fleet has no worker yet");
    user.provost(&["pause", "last"]).exits(0);
    let _worker = team.worker("one", &[]);
    assert_eq!((&team.at_rest()["status"], user.server().requests().len()), (&json!("paused"), 0));
    assert_eq!(statuses(&user.json(&["resume", "last"], 0)), "completed");

    let served = Served::with(user, &["--fleet"]);
    let path = served.start(&json!({ "task": goal("echo b > b"), "budget_usd": 100 }));
    let run = served.at_rest(&path);
    assert_eq!(run["tasks"][0]["workers"], json!(["one"]));
    let branch = run["branch"].as_str().unwrap();
    until("the branch lands", || !user.repo.git(&["branch", "--list", branch]).is_empty());
    let page = served.get(path.trim_start_matches("/api")).is(200).text;
    assert!(page.contains("one") && page.to_lowercase().contains("worker"), "{page}");
}

#[test]
fn a_detached_prd_is_planned_here_and_then_goes_to_the_fleet() {
    let team = Team::of(with_planner(vec![submit()]));
    let (user, _worker) = (&team.user, team.worker("one", &[]));
    let prd = user.file("PRD.md", "# Greeting\n\nSay hello.\n");
    let detach = ["run", "--file", &prd, "--fleet", "--detach"];
    let is_done_by_the_worker = || {
        let run = team.at_rest();
        assert_eq!(user.delivered(&run, "seen.txt"), "hello");
        assert_eq!(run["tasks"][0]["workers"], json!(["one"]));
    };
    user.provost(&[&detach[..], &["--yes"]].concat()).exits(0);
    is_done_by_the_worker();

    user.provost(&detach).exits(0);
    assert_eq!(team.at_rest()["question"]["kind"], "plan");
    user.provost(&["answer", "last", "A"]).exits(0);
    user.provost(&["resume", "last", "--detach"]).exits(0);
    is_done_by_the_worker();
}

#[test]
fn a_service_that_is_missing_is_named_and_nothing_starts() {
    let mut team = Team::of(owner(&[]).with_model(obey));
    let both_fail = |user: &User, words: &str| {
        user.provost(&["run", "--fleet", "anything", "--budget", "1"]).exits(4).says(words);
        user.provost(&["worker"]).exits(4).says(words);
    };
    team.user.set("TEMPORAL_NAMESPACE", "absent");
    both_fail(&team.user, "absent");
    team.temporal.crash();
    both_fail(&team.user, &format!("cannot use Temporal at {}", team.temporal.address()));
    assert_eq!(Postgres::sql(&team.database.url(), "SELECT count(*) FROM runs"), "0");
    team.database.crash();
    both_fail(&team.user, "cannot use the ledger in PostgreSQL");
    team.user.env.remove("PROVOST_DATABASE_URL");
    both_fail(&team.user, "set PROVOST_DATABASE_URL");
}

#[test]
fn a_ledger_moves_to_postgres_and_its_runs_go_on_verifying() {
    let (mut user, database) = (owner(&[]).with_model(obey), Postgres::start());
    user.json(&["run", &goal("echo a > a"), "--budget", "100"], 0);
    let commands = [["status", "last"], ["log", "last"], ["report", "last"]];
    let read = |user: &User| {
        commands.map(|it| user.provost(&[&["--json"], &it[..]].concat()).exits(0).stdout)
    };
    let before = read(&user);
    user.provost(&["ledger", "copy"]).exits(2).says("set PROVOST_DATABASE_URL");
    user.set("PROVOST_DATABASE_URL", database.url());
    user.provost(&["ledger", "copy"]).exits(0).says("copied and verified 1 run");
    user.provost(&["ledger", "copy"]).exits(0).says("1 had nothing new");
    fs::remove_file(user.home().join("ledger.db")).unwrap();
    assert_eq!(read(&user), before);
    user.provost(&["verify", "last"]).exits(0);
    user.json(&["run", &goal("echo b > b"), "--budget", "100"], 0);
    user.provost(&["audit"]).exits(0);
}
