//! A program that works in the user's own folder, confined and recorded, with a person before it.

mod contracts;
mod errand;
mod record;
mod tools;
mod transcript;
mod watcher;

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use provost_agents::mcp::{self, Menu, Questions};
use provost_agents::profile::{Kit, Launch};
use provost_agents::tools::Registry;
use provost_core::activity::Exit;
use provost_core::authority::Standing;
use provost_core::event::Event;
use provost_core::id::TaskId;
use provost_core::spec::RunSpec;
use provost_core::state::Halt;
use provost_core::summary::Summary;
use provost_core::{Error, Result};
use provost_gateway::{Serving, Session};
use provost_sandbox::{Command, Sandbox};
use provost_workspace::in_place::Guards;
use rustix::process::Signal;
use serde::Serialize;

pub(crate) use self::contracts::seal;
pub use self::errand::Tab;
pub(crate) use self::record::Record;
pub use self::record::Undo;
pub(crate) use self::tools::{Gear, outfit};
pub use self::transcript::Transcript;
pub use self::watcher::Tally;
pub(crate) use self::watcher::Watcher;

/// Stands for the commit of a folder that has none.
pub(crate) const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

/// How soon a watch sees that another process wants it stopped.
const GLANCE: Duration = Duration::from_millis(200);

/// How long a program has to tidy its screen when it is stopped.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) const TERMINAL_VARIABLES: &[&str] =
    &["TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE"];

/// A watch that is recorded and has its sandbox.
pub struct Watch {
    pub(crate) record: Record,
    pub(crate) spec: Arc<RunSpec>,
    pub(crate) guards: Guards,
    pub(crate) watcher: Arc<Watcher>,
    pub(crate) sandbox: Sandbox,
    pub(crate) session: Session,
    pub(crate) gear: Gear,
    pub(crate) dir: PathBuf,
    pub(crate) argv: Vec<String>,
    /// The set-up of an agent that has a profile.
    pub(crate) kit: Option<Kit>,
    /// Whether the lane's allowlist holds, and not only its deny rules.
    pub(crate) allowlisted: bool,
    pub(crate) notices: Vec<String>,
}

/// A watch that is over.
#[derive(Debug, Serialize)]
pub struct Watched {
    /// It as a run.
    #[serde(flatten)]
    pub run: Summary,
    /// How the program ended.
    pub exit: Exit,
    /// What it ran and where it connected.
    #[serde(flatten)]
    pub tally: Tally,
}

pub(crate) fn task() -> TaskId {
    TaskId::new("watch")
}

/// The name of the program that `argv` starts.
pub(crate) fn name_of(argv: &[String]) -> &str {
    argv.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default()
}

/// Fails for a watch, where something is only for runs that Provost drives.
pub(crate) fn refuse(spec: &RunSpec, done: &str) -> Result<()> {
    if !spec.agent.is_watched() {
        return Ok(());
    }
    Err(Error::input(format!("this run is a watch, which cannot be {done}"))
        .hint("`provost watch` starts the program anew, with its history; `provost stop` ends one"))
}

impl crate::Engine {
    /// The user's variables that say what their terminal can do.
    pub(crate) fn terminal_variables(&self) -> impl Iterator<Item = (String, String)> {
        let set = |&name: &&str| Some((name.to_owned(), self.env.get(name)?.clone()));
        TERMINAL_VARIABLES.iter().filter_map(set)
    }
}

impl Watch {
    /// What the user should know before the program starts.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Its sandbox, for a terminal and for signals.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// A recorder for one stream of the program's output. Call it on the runtime.
    pub fn transcript(&self) -> Transcript {
        match self.spec.agent.own_login() {
            // The screen may show the login, which cannot be masked.
            Some(_) => Transcript::none(),
            None => Transcript::new(Arc::clone(&self.watcher)),
        }
    }

    /// Runs the program on these descriptors, and returns once it and all that it started are gone.
    pub async fn run(&self, stdio: [OwnedFd; 3]) -> Result<Exit> {
        let exit = self.supervise(stdio).await;
        self.session.close().await;
        self.sandbox.close().await;
        exit
    }

    /// Records what changed and how it ended.
    pub async fn end(self, exit: Result<Exit>) -> Result<Watched> {
        drop(self.guards);
        let run = self.record.end(exit.clone().map(Some)).await;
        Ok(Watched { exit: exit?, run: run?, tally: self.watcher.tally() })
    }

    fn serve(&self, session: &Session) -> Result<Serving> {
        let no_port = || Error::machine("the sandbox has no port for the gateway");
        session.serve(self.sandbox.take_listener().ok_or_else(no_port)?)
    }

    async fn supervise(&self, stdio: [OwnedFd; 3]) -> Result<Exit> {
        let registry = Registry::builtin().fitted(outfit(&self.gear.lane));
        let registry = crate::login::tools(registry, &self.spec.agent);
        let (face, mut calls) = mcp::open(registry, Menu::Whole, Questions::Refused);
        let serving = self.serve(&self.session.clone().with_tools(face.over_http()))?;
        let bench = self.bench()?;
        let terminal = self.record.engine.terminal_variables();
        let Launch { argv, env } = match &self.kit {
            Some(kit) => {
                let home = self.record.engine.home.scratch_dir(&self.record.id).join("home");
                kit.interactive(&home, &serving, self.argv.get(1..).unwrap_or_default())?
            }
            None => Launch { argv: self.argv.clone(), env: serving.env().into_iter().collect() },
        };
        let command = terminal
            .chain(env)
            .fold(Command::program(argv), |command, (name, value)| command.env(name, value))
            .env("PROVOST_RUN_ID", self.record.id.as_str())
            .dir(&self.dir)
            .standing(if self.allowlisted { Standing::Judged } else { Standing::Allowed })
            .timeout(Duration::MAX);
        let (exit, limit) = tokio::select! {
            ended = calls.perform_during(&bench, self.sandbox.run_attached(command, stdio)) => ended?,
            fault = self.obey_stop() => return Err(fault),
        };
        serving.close().await;
        let killed = limit.map(|limit| format!("a process was killed at the {limit}"));
        for text in killed.into_iter().chain(serving.fault().map(|fault| fault.message)) {
            self.watcher.notice(text).await;
        }
        Ok(exit)
    }

    /// Ends the program when the run is told to stop. Returns only if the ledger fails.
    async fn obey_stop(&self) -> Error {
        if let Err(fault) = self.until_stopped().await {
            return fault;
        }
        let mut signal = Signal::TERM;
        loop {
            self.sandbox.signal(std::mem::replace(&mut signal, Signal::KILL));
            tokio::time::sleep(GRACE).await;
        }
    }

    async fn until_stopped(&self) -> Result<()> {
        let (journal, began) = (&self.record.journal, std::time::Instant::now());
        let limit = self.spec.timeout_ms.map(Duration::from_millis);
        while !journal.read(|state| matches!(state.halt, Some(Halt::Stop(_)))).await? {
            if let Some(limit) = limit.filter(|limit| began.elapsed() >= *limit) {
                let reason = format!("it reached its time limit of {limit:?}");
                self.watcher.notice(reason.clone()).await;
                let stop = Event::StopRequested { by: "timeout".to_owned(), reason };
                return journal.record(None, vec![stop], Vec::new()).await;
            }
            tokio::time::sleep(GLANCE).await;
        }
        Ok(())
    }
}
