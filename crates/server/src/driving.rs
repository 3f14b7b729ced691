//! Starts runs, and drives them in this process.
//!
//! Somebody may answer at any time, by the API or the command line, so a question holds its work
//! as it does at a terminal.

mod charge;
mod steer;

use std::sync::Arc;

use axum::http::StatusCode;
use provost_core::id::RunId;
use provost_core::{Doing, Result};
use provost_engine::{Driver, Engine, Request};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::app::App;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::problem::{Problem, Reply};

/// Who the record says paused a run as the server ended, and resumed it as the server came back.
const SERVER: &str = "provost serve";

/// How many runs one server drives at once.
const MOST_RUNS: usize = 128;

/// How many open files that takes, with room for the clients.
const OPEN_FILES: u64 = 16_384;

/// Raises the limit on open files, whose usual 1,024 serve only a few dozen runs.
pub(crate) fn make_room() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    let current = limit.current.map(|current| current.max(wanted));
    // Where this fails, a run that finds no room pauses with a fault.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

impl Ticket {
    /// The id of the run that its request starts.
    pub(crate) fn run_id(&self) -> RunId {
        RunId::new(self.0.as_str().chars().take(12).collect::<String>())
    }
}

impl App {
    /// Starts the run that `request` asks for, and drives it.
    pub(crate) async fn start(
        self: &Arc<Self>,
        caller: &Caller,
        ticket: &Ticket,
        request: Request,
    ) -> Reply<RunId> {
        self.launch(caller, ticket, async move |engine| engine.start(request).await).await
    }

    /// Drives the new run that `begin` records with the engine that it is given.
    ///
    /// The ticket names the run, so a request that is sent again after the server died on it finds
    /// its run, and starts no other.
    pub(crate) async fn launch(
        self: &Arc<Self>,
        caller: &Caller,
        ticket: &Ticket,
        begin: impl AsyncFnOnce(Engine) -> Result<Driver> + Send + 'static,
    ) -> Reply<RunId> {
        let run = ticket.run_id();
        if self.is_recorded(&run).await? {
            return Ok(run);
        }
        let _place = self.drivers.token();
        if self.drivers.len() > MOST_RUNS {
            let detail = format!("the server is driving {MOST_RUNS} runs, and takes no more");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
                .hint("start it when one has ended, or stop one"));
        }
        self.take_charge(&run).await?;
        let engine = self.engine.acting_for(&caller.name).naming(run.clone());
        // A start waits for git, which must hold up no other request.
        match self.blocking(move |_| Handle::current().block_on(begin(engine))).await {
            Ok(driver) => {
                let run = driver.id().clone();
                self.drive(driver).await;
                Ok(run)
            }
            Err(error) => {
                // Another request with the same ticket may have got there first.
                if !self.engine.is_driven(&run) && !self.is_recorded(&run).await? {
                    self.drop_charge(&run).await?;
                }
                Err(error.into())
            }
        }
    }

    /// Drives a run in the background, until it rests or the server closes. Every run that the
    /// server starts or resumes comes through here.
    pub(crate) async fn drive(self: &Arc<Self>, driver: Driver) {
        let (app, run) = (Arc::clone(self), driver.id().clone());
        self.warn_of(&run, self.take_charge(&run).await).await;
        self.drivers.spawn(async move {
            let (_attend, attended) = watch::channel(true);
            let is_for_fleet = driver.is_for_fleet();
            let mut driving = tokio::spawn(provost_fleet::carry(driver, attended));
            let outcome = match app.closing.run_until_cancelled(&mut driving).await {
                Some(outcome) => outcome,
                // A fleet goes on without the server.
                None if is_for_fleet => return,
                None => {
                    let (engine, id) = (app.engine.acting_for(SERVER), run.clone());
                    // It fails if the run has just ended, which serves as well.
                    let _ = app.blocking(move |_| engine.pause(&id)).await;
                    driving.await
                }
            };
            let warnings = app.warn_of(&run, outcome.doing("drive the run").flatten()).await;
            for warning in warnings.into_iter().flatten() {
                app.warn(format_args!("run {run}: {warning}"));
            }
            app.warn_of(&run, app.wind_up(&run).await).await;
        });
    }

    /// Once a run has ended, shares its branch if that is due, and lets go of it.
    async fn wind_up(self: &Arc<Self>, run: &RunId) -> Result<()> {
        let look = self.look(run).await?;
        if !look.has_ended() {
            return Ok(());
        }
        let summary = look.summary();
        if let Some(share) = summary.shared.due()
            && Engine::check_accepted(summary).is_ok()
        {
            let (run, body) = (run.clone(), (self.voice.pull_request)(summary));
            self.blocking(move |app| {
                Handle::current().block_on(app.engine.share(&run, share, &body))
            })
            .await?;
        }
        self.drop_charge(run).await
    }

    async fn is_recorded(self: &Arc<Self>, run: &RunId) -> Result<bool> {
        let run = run.clone();
        self.ledger(move |ledger| Ok(ledger.last_seq(&run)? > 0)).await
    }

    /// Tells whoever runs the server of something that no request waits to hear.
    pub(crate) fn warn(&self, text: impl std::fmt::Display) {
        (self.voice.warn)(&text.to_string());
    }

    /// The same for a failure, with no secret in it.
    async fn warn_of<T>(self: &Arc<Self>, run: &RunId, outcome: Result<T>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => self.blocking::<()>(|_| Err(error)).await.err()?,
        };
        self.warn(format_args!("run {run}: {error}"));
        None
    }
}
