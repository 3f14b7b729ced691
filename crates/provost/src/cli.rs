//! The command line's shape, what every command is given, and the exit statuses.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use provost_core::error::Blame;
use provost_core::id::RunId;
use provost_core::status::RunStatus;
use provost_core::summary::Summary;
use provost_core::{Doing, Error, Result};
use provost_engine::{Engine, Follower};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::commands::Command;
use crate::terminal;

/// Give a coding agent a task, a budget and rules; get back a branch, the bill and the proof
#[derive(Parser)]
#[command(name = "provost", version)]
pub(crate) struct Cli {
    /// Work as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true, help_heading = "Global options")]
    dir: Option<PathBuf>,
    /// Print one JSON document on stdout
    #[arg(long, global = true, help_heading = "Global options")]
    pub(crate) json: bool,
    #[command(subcommand)]
    command: Command,
}

/// What every command is given.
pub(crate) struct Context {
    pub(crate) engine: Engine,
    pub(crate) dir: PathBuf,
    pub(crate) json: bool,
}

/// The argument that names a run.
#[derive(Args)]
pub(crate) struct RunArg {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(value_name = "RUN")]
    name: String,
}

/// The exit statuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done,
    NotAccepted,
    BadInput,
    Paused,
    Fault,
    /// That of a watched program.
    Program(u8),
}

impl Cli {
    pub(crate) fn run(self) -> Result<Exit> {
        let dir = self.dir.unwrap_or_else(|| ".".into());
        let dir = dir.canonicalize().ok().filter(|dir| dir.is_dir()).ok_or_else(|| {
            Error::input(format!("there is no folder {}", dir.display()))
                .hint("check the path after -C")
        })?;
        let env = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let context = Context { engine: Engine::new(env.collect())?, dir, json: self.json };
        self.command.run(&context).map_err(|error| context.engine.mask_error(&context.dir, error))
    }
}

impl Context {
    pub(crate) fn find(&self, run: &RunArg) -> Result<RunId> {
        self.engine.find(&run.name, &self.dir)
    }

    pub(crate) fn follow(&self, run: &RunArg) -> Result<Follower> {
        Ok(self.warned_of(self.engine.follow_named(&run.name, &self.dir)?))
    }

    /// The same, only for showing how the run stands.
    pub(crate) fn glance(&self, run: &RunArg) -> Result<Follower> {
        Ok(self.warned_of(self.engine.glance(&run.name, &self.dir)?))
    }

    fn warned_of(&self, follower: Follower) -> Follower {
        if let Some(warning) = self.engine.unlanded(&follower) {
            terminal::err(crate::show::warning(&warning));
        }
        follower
    }

    /// Prints `value` under `--json`, and else `text`.
    pub(crate) fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) {
        if self.json { terminal::json(value) } else { terminal::out(text()) }
    }
}

/// Runs `work` on an async runtime. Commands that only read do without one, and start faster.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Runtime::new().doing("start threads")?.block_on(work)
}

/// Resolves at the first signal that asks a server to end.
pub(crate) fn interrupt() -> Result<impl Future<Output = ()>> {
    let listen = |kind| signal(kind).doing("listen for signals");
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut hangup = listen(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

impl Exit {
    /// The status of a check.
    pub(crate) fn of_check(ok: bool) -> Self {
        if ok { Self::Done } else { Self::NotAccepted }
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.blame {
            Blame::Input => Self::BadInput,
            Blame::Machine => Self::Fault,
            Blame::Work => Self::NotAccepted,
        }
    }
}

impl From<provost_core::activity::Exit> for Exit {
    fn from(exit: provost_core::activity::Exit) -> Self {
        use provost_core::activity::Exit::{Code, Signal};
        Self::Program(match exit {
            Code(code) => code as u8,
            Signal(signal) => (128 + signal) as u8,
        })
    }
}

impl From<&Summary> for Exit {
    fn from(run: &Summary) -> Self {
        match run.status {
            RunStatus::Completed | RunStatus::Running => Self::Done,
            RunStatus::Paused => run
                .error
                .as_ref()
                .filter(|error| error.blame != Blame::Work)
                .map_or(Self::Paused, Self::from),
            RunStatus::NeedsReview | RunStatus::Failed | RunStatus::Terminated => Self::NotAccepted,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::NotAccepted => 1,
            Exit::BadInput => 2,
            Exit::Paused => 3,
            Exit::Fault => 4,
            Exit::Program(status) => status,
        })
    }
}
