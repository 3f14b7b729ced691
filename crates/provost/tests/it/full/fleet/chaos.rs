//! A plan of 60 tasks, while each part of the fleet fails in turn.
//!
//! The plan has waves, each of which needs all of the one before. Every fault has a wave to itself,
//! and strikes while a call of that wave is open and its other tasks are being delivered.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use provost_scripted::{Reply, Request};
use provost_testkit::Postgres;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::Team;
use super::network::{FAR, Network};
use crate::stage::{Latch, obey, order, owner, plan, statuses, task};
use crate::user::{KEY, Running, until};

const WAVES: usize = 6;

/// More than two workers have slots, so that each gets some.
const WAVE: usize = 10;

/// Whose call each wave holds. Once one is dead, only the second can take over from the third, and
/// so on: each has to come back from its own fault for the run to end.
const VICTIMS: [&str; 5] = ["killed", "frozen", "cut-off", "cut-off", "frozen"];

const MODEL: &str = "anthropic/claude-sonnet-4-6";

/// The tokens of each reply, and their price on that model.
const USAGE: (u64, u64, f64) = (1000, 4000, 0.063);

const CAP: f64 = 30.0;

/// Holds one call of a wave's victim, and the others only until it has that.
#[derive(Default)]
struct Trap {
    task: OnceLock<String>,
    latch: Latch,
}

struct Machine {
    worker: Running,
    network: Network,
}

fn id(number: usize) -> String {
    format!("t{number:02}")
}

/// The worker that made a call, known by its key, and the task.
fn origin(request: &Request) -> (String, String) {
    let worker = request.headers["x-api-key"].trim_start_matches(KEY).to_owned();
    (worker, order(request).rsplit(' ').next().unwrap().to_owned())
}

fn model(traps: &[Trap], request: &Request) -> Reply {
    let (worker, task) = origin(request);
    let wave = task[1..].parse::<usize>().unwrap() / WAVE;
    if let Some(trap) = traps.get(wave).filter(|_| request.turn() == 1) {
        if worker == VICTIMS[wave] && trap.task.set(task).is_ok() {
            trap.latch.pass();
        }
        trap.latch.await_arrivals(1);
    }
    obey(request).usage(USAGE.0, USAGE.1)
}

impl Team {
    /// A worker whose way to the two services can be cut. It can always reach the model.
    fn machine(&self, name: &str) -> Machine {
        let model = self.user.server().url().rsplit(':').next().unwrap().parse().unwrap();
        let network = Network::with_ports([model, self.temporal.port(), self.database.port()]);
        let far = |name: &str| format!("{name}={}", self.user.env[name].replace("127.0.0.1", FAR));
        let key = format!("ANTHROPIC_API_KEY={KEY}{name}");
        let mut before = vec![key, far("TEMPORAL_ADDRESS"), far("PROVOST_DATABASE_URL")];
        before.extend(network.entry());
        Machine { worker: self.worker_behind(&before, name, &["--slots", "4"]), network }
    }

    /// Waits for an event of one of `tasks` that has all of these `fields`.
    #[track_caller]
    fn await_event(&self, tasks: &[String], fields: &Value) {
        let tasks = tasks.join(",");
        let sql = format!(
            "SELECT 1 FROM events WHERE NOT trace AND task = ANY('{{{tasks}}}')
             AND body::jsonb @> '{fields}'"
        );
        until(&format!("{tasks} has {fields}"), || {
            std::thread::sleep(Duration::from_millis(200));
            !Postgres::sql(&self.database.url(), &sql).is_empty()
        });
    }

    /// Waits for the moment to strike in `wave`, and returns the task whose call is held.
    fn await_wave(&self, traps: &[Trap], wave: usize) -> [String; 1] {
        traps[wave].latch.await_arrivals(1);
        let tasks: Vec<_> = (wave * WAVE..).take(WAVE).map(id).collect();
        self.await_event(&tasks, &json!({"kind": "delivered"}));
        [traps[wave].task.get().unwrap().clone()]
    }
}

#[test]
fn sixty_tasks_are_delivered_once_each_through_every_fault() {
    let traps = Arc::new(VICTIMS.map(|_| Trap::default()));
    let set = Arc::clone(&traps);
    let mut team = Team::of(owner(&[]).with_model(move |request| model(&*set, request)));
    let [killed, frozen, cut_off] = ["killed", "frozen", "cut-off"].map(|name| team.machine(name));
    let ids: Vec<_> = (0..WAVES * WAVE).map(id).collect();
    let tasks = ids.iter().enumerate().map(|(number, id)| {
        let wave = number / WAVE * WAVE;
        let deps = &ids[wave.saturating_sub(WAVE)..wave];
        task(id, &format!("echo once >> {id}"), json!({"scope": [id], "deps": deps}))
    });
    let (plan, cap) = (plan(&team.user, &tasks.collect::<Vec<_>>()), CAP.to_string());
    let args = ["--json", "run", "--fleet", "--plan", &plan, "--model", MODEL, "--budget", &cap];
    let terminal = team.user.spawn(&args);

    let held = team.await_wave(&*traps, 0);
    killed.worker.signal(Signal::KILL);
    traps[0].latch.open();
    team.await_event(&held, &json!({"stage": "taken", "from": "killed"}));

    let held = team.await_wave(&*traps, 1);
    frozen.worker.signal(Signal::STOP);
    traps[1].latch.open();
    team.await_event(&held, &json!({"stage": "taken", "from": "frozen", "worker": "cut-off"}));
    frozen.worker.signal(Signal::CONT);

    let held = team.await_wave(&*traps, 2);
    cut_off.network.cut();
    traps[2].latch.open();
    team.await_event(&held, &json!({"stage": "taken", "from": "cut-off", "worker": "frozen"}));
    cut_off.network.mend();

    // What is under way needs no Temporal.
    let held = team.await_wave(&*traps, 3);
    team.temporal.crash();
    traps[3].latch.open();
    team.await_event(&held, &json!({"stage": "due", "effect": {"step": ["gates"]}}));
    team.temporal.go_on();

    team.await_wave(&*traps, 4);
    team.database.crash();
    traps[4].latch.open();
    std::thread::sleep(Duration::from_secs(3));
    team.database.go_on();

    let (run, user) = (terminal.wait().exits(0).json(), &team.user);
    assert_eq!(statuses(&run), ["completed"; WAVES * WAVE].join(" "));
    let mut delivered: Vec<_> = user.events("delivered").iter().map(task_of).collect();
    delivered.sort();
    assert_eq!(delivered, ids);
    let commits = format!("HEAD..{}", run["branch"].as_str().unwrap());
    assert_eq!(user.repo.git(&["rev-list", "--count", &commits]), ids.len().to_string());
    ids.iter().for_each(|id| assert_eq!(user.delivered(&run, id), "once", "{id}"));

    // Each call that the model got was paid for, in the name of the worker that made it.
    let mut unpaid = BTreeMap::<_, i32>::new();
    let mut calls = user.server().requests();
    calls.retain(|call| call.path == "/v1/messages");
    calls.iter().for_each(|call| *unpaid.entry(origin(call)).or_default() += 1);
    for receipt in user.events("receipt") {
        let worker = receipt["worker"].as_str().unwrap().to_owned();
        *unpaid.entry((worker, task_of(&receipt))).or_default() -= 1;
    }
    assert!(unpaid.values().all(|calls| *calls <= 0), "{unpaid:?}");
    let (billed, spent) = (calls.len() as f64 * USAGE.2, run["spend_usd"].as_f64().unwrap());
    assert!(calls.len() > 2 * ids.len(), "no work was done again");
    assert!(billed <= spent && spent <= CAP, "billed {billed}, recorded {spent}");
    assert_eq!(Postgres::sql(&team.database.url(), "SELECT count(*) FROM charges WHERE open"), "0");

    user.provost(&["verify", "last"]).exits(0);
    user.provost(&["audit"]).exits(0);
    let query = "--query=WorkflowType='provost-run' AND ExecutionStatus='ContinuedAsNew'";
    let renewed = team.temporal.ask(&["workflow", "list", query]);
    assert!(renewed.contains(run["run_id"].as_str().unwrap()), "it never continued as new");
    for Machine { worker, .. } in [frozen, cut_off] {
        worker.signal(Signal::TERM);
        worker.wait().exits(0);
    }
}

fn task_of(event: &Value) -> String {
    event["task_id"].as_str().unwrap().to_owned()
}
