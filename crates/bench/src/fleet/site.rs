//! A new fleet on this machine: both services, a scripted model and some workers.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use provost_core::{Doing, Error, Result};
use provost_scripted::Server;
use provost_testkit::{Postgres, Temporal};

use super::meter::{self, Meter, Reading};
use crate::engine::{Shape, add_file, plan_run, small_repository};
use crate::measure::Cost;
use crate::rig::Rig;

pub(super) struct Site<'a> {
    rig: &'a Rig,
    workers: Vec<Child>,
    model: Server,
    temporal: Temporal,
    database: Postgres,
}

impl<'a> Site<'a> {
    pub(super) fn new(rig: &'a Rig, workers: u32, slots: u32, wait: Duration) -> Result<Self> {
        let model = Server::start(move |request| add_file(request).delay(wait / 2))
            .doing("start the scripted model")?;
        let (temporal, database) = (Temporal::start(), Postgres::with(meter::SETTINGS, &[]));
        let mut site = Self { rig, workers: Vec::new(), model, temporal, database };
        (0..workers).try_for_each(|_| site.add_worker(slots))?;
        Ok(site)
    }

    /// A whole run, from the command to the branch, in which each task adds a file.
    pub(super) fn run(&self, tasks: u32) -> Result<Reading> {
        let mut run =
            plan_run(self.rig, &small_repository(self.rig)?, Shape::AddIndependent, tasks)?;
        self.join(&mut run).args(["--fleet", "--model=anthropic/claude-sonnet-4-6"]);
        let meter = Meter::start(&self.database)?;
        meter.read(Cost::of(run.arg("--budget=1000"))?.wall, &self.temporal)
    }

    fn add_worker(&mut self, slots: u32) -> Result<()> {
        let mut command = self.rig.provost(&self.rig.folder()?)?;
        self.join(&mut command).arg("worker").arg(format!("--slots={slots}"));
        let worker = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut worker = worker.doing("start a worker")?;
        let greeting = worker.stdout.as_mut().and_then(|out| BufReader::new(out).lines().next());
        self.workers.push(worker);
        greeting.map(drop).ok_or_else(|| {
            Error::machine("a worker did not join; is this a build with `--features fleet`?")
        })
    }

    fn join<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env("ANTHROPIC_BASE_URL", self.model.url()).env("ANTHROPIC_API_KEY", "made-up-key");
        command.env("TEMPORAL_ADDRESS", self.temporal.address());
        command.env("PROVOST_DATABASE_URL", self.database.url())
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        for worker in &mut self.workers {
            drop(worker.kill().and_then(|()| worker.wait()));
        }
    }
}
