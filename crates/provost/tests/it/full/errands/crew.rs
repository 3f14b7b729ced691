//! Workers in the test's own process, each with a home of its own, and the test as their dispatcher.

use std::collections::BTreeMap;
use std::time::Duration;

use provost_core::Result;
use provost_core::fleet::{Errand, Round};
use provost_core::id::RunId;
use provost_engine::{Dispatcher, Engine, Job, Request};
use provost_formats::settings::Settings;
use provost_testkit::Postgres;
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::user::User;

provost_sandbox::serve_in_tests!();

/// A guard against a hang, not a measure of speed.
const PATIENCE: Duration = Duration::from_secs(300);

/// A user whose ledger is shared.
pub(super) struct Crew {
    pub(super) runtime: Runtime,
    pub(super) user: User,
    pub(super) postgres: Postgres,
    homes: TempDir,
}

/// An errand in a worker's hands.
pub(super) struct Taking {
    pub(super) drain: CancellationToken,
    pub(super) abort: CancellationToken,
    pub(super) done: JoinHandle<Result<()>>,
}

impl Crew {
    pub(super) fn of(mut user: User) -> Self {
        let postgres = Postgres::start();
        user.set("PROVOST_DATABASE_URL", postgres.url());
        Self { runtime: Runtime::new().unwrap(), user, postgres, homes: TempDir::new().unwrap() }
    }

    pub(super) fn engine(&self) -> Engine {
        Engine::new(self.user.env.clone()).unwrap()
    }

    /// The user's variables, on the machine `name`.
    pub(super) fn env_on(&self, name: &str) -> BTreeMap<String, String> {
        let mut env = self.user.env.clone();
        env.insert("PROVOST_HOME".into(), self.homes.path().join(name).display().to_string());
        env
    }

    pub(super) fn worker(&self, name: &str) -> Dispatcher {
        self.worker_with(name, self.env_on(name))
    }

    pub(super) fn worker_with(&self, name: &str, env: BTreeMap<String, String>) -> Dispatcher {
        self.wait(Engine::new(env).unwrap().dispatcher(name.to_owned())).unwrap()
    }

    #[track_caller]
    pub(super) fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }).unwrap()
    }

    pub(super) fn request(&self, job: Job) -> Request {
        Request {
            dir: self.user.repo.path().to_owned(),
            job,
            flags: Settings { budget: Some("100".parse().unwrap()), ..Settings::default() },
            command: None,
            agent_flags: Vec::new(),
            scope: Default::default(),
            base: None,
            include_dirty: false,
            branch: None,
        }
    }

    pub(super) fn submit(&self, request: Request) -> RunId {
        let engine = self.engine().for_fleet();
        let driver = self.wait(engine.start(request)).unwrap();
        let run = driver.id().clone();
        self.wait(engine.submit(driver)).unwrap();
        run
    }

    pub(super) fn submit_task(&self, goal: &str) -> RunId {
        self.submit(self.request(Job::Task(goal.to_owned())))
    }

    pub(super) fn resume(&self, engine: &Engine, run: &RunId) {
        self.wait(async { engine.submit(engine.resume(run, None)?).await }).unwrap();
    }

    pub(super) fn turn(&self, worker: &Dispatcher, run: &RunId) -> Round {
        self.wait(worker.turn(run, &[], PATIENCE)).unwrap()
    }

    /// The errand that is due, in a run of one task.
    pub(super) fn errand(&self, worker: &Dispatcher, run: &RunId) -> Errand {
        let [errand] = self.turn(worker, run).errands.try_into().unwrap();
        errand
    }

    pub(super) fn give(&self, worker: &Dispatcher, errand: &Errand) -> Taking {
        let (drain, abort) = (CancellationToken::new(), CancellationToken::new());
        let (worker, errand, tokens) =
            (worker.clone(), errand.clone(), (drain.clone(), abort.clone()));
        let done =
            self.runtime.spawn(async move { worker.take(&errand, tokens.0, tokens.1).await });
        Taking { drain, abort, done }
    }

    pub(super) fn end_of(&self, taking: Taking) -> Result<()> {
        self.wait(taking.done).unwrap()
    }

    /// Deals errands out in turn until the run rests, each again until it succeeds.
    pub(super) fn dispatch(&self, workers: &[Dispatcher], run: &RunId) {
        let deal = async {
            let (mut known, mut taking, mut dealt) = (Vec::new(), JoinSet::new(), 0);
            loop {
                let round =
                    workers[dealt % workers.len()].turn(run, &known, PATIENCE).await.unwrap();
                for errand in round.errands.iter().filter(|it| !known.contains(&it.number)) {
                    let order = workers.iter().cycle().skip(dealt).take(20).cloned();
                    taking.spawn(persist(order.collect(), errand.clone()));
                    dealt += 1;
                }
                known = round.errands.iter().map(|errand| errand.number).collect();
                if round.is_at_rest {
                    break taking.join_all().await;
                }
            }
        };
        self.wait(deal);
    }

    /// Sees a run to its end and onto its branch, checks its record, and returns its summary.
    #[track_caller]
    pub(super) fn finish(&self, workers: &[Dispatcher], run: &RunId) -> Value {
        self.dispatch(workers, run);
        self.wait(self.engine().accompany(run, watch::channel(false).1)).unwrap();
        self.user.provost(&["verify", "last"]).exits(0);
        self.status()
    }

    pub(super) fn status(&self) -> Value {
        self.user.provost(&["status", "last", "--json"]).json()
    }

    /// The fleet's events of this stage.
    pub(super) fn stages(&self, stage: &str) -> Vec<Value> {
        self.user.events("fleet").into_iter().filter(|event| event["stage"] == stage).collect()
    }
}

async fn persist(workers: Vec<Dispatcher>, errand: Errand) {
    let mut errors = Vec::new();
    for worker in workers {
        match worker.take(&errand, CancellationToken::new(), CancellationToken::new()).await {
            Ok(()) => return,
            Err(error) => errors.push(error),
        }
    }
    panic!("no worker could take {errand:?}: {errors:#?}");
}
