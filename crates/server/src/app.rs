//! What all requests share: the engine, the ledger and the settings.

use std::sync::{Arc, Mutex, PoisonError};

use provost_core::{Doing, Result};
use provost_engine::Engine;
use provost_formats::serve::ServeSettings;
use provost_ledger::Ledger;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Voice;
use crate::api::plms::Turns;
use crate::door::Door;
use crate::hooks::Hooks;
use crate::metrics::Metrics;
use crate::repositories::Repositories;
use crate::watching::Watching;

/// How many requests use the ledger at once. More would only wait for its one writer.
const CONNECTIONS: usize = 8;

/// The state of a handler.
pub(crate) type Shared = Arc<App>;

pub(crate) struct App {
    pub(crate) engine: Engine,
    pub(crate) settings: ServeSettings,
    pub(crate) repositories: Repositories,
    /// Where people reach the server, with no slash at the end.
    pub(crate) url: String,
    pub(crate) door: Door,
    /// Fires when the server is to end. Streams end then, and work in the background too.
    pub(crate) closing: CancellationToken,
    /// The runs that it drives. It ends only once they rest.
    pub(crate) drivers: TaskTracker,
    pub(crate) watching: Watching,
    pub(crate) hooks: Hooks,
    pub(crate) metrics: Metrics,
    pub(crate) project_turns: Turns,
    pub(crate) voice: Voice,
    idle: Mutex<Vec<Ledger>>,
    turns: Semaphore,
}

impl App {
    pub(crate) fn new(
        engine: Engine,
        settings: ServeSettings,
        repositories: Repositories,
        url: String,
        door: Door,
        voice: Voice,
    ) -> Result<Self> {
        Ok(Self {
            idle: Mutex::new(vec![engine.ledger()?]),
            turns: Semaphore::new(CONNECTIONS),
            closing: CancellationToken::new(),
            drivers: TaskTracker::new(),
            watching: Watching::default(),
            hooks: Hooks::new(&settings, engine.env(), &repositories)?,
            metrics: Metrics::default(),
            project_turns: Turns::default(),
            voice,
            engine,
            settings,
            repositories,
            url,
            door,
        })
    }

    /// Does `work` off the async threads. Its error comes back with no secret in it.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = Arc::clone(self);
        let masked = move || {
            work(&app).map_err(|error| {
                let repositories = app.repositories.iter();
                repositories.fold(error, |error, it| app.engine.mask_error(&it.root, error))
            })
        };
        tokio::task::spawn_blocking(masked).await.doing("finish a request")?
    }

    /// The same, with a connection to the ledger.
    pub(crate) async fn ledger<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = self.turns.acquire().await.doing("wait for the ledger")?;
        self.blocking(|app| {
            let idle = || app.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let found = idle().pop();
            let mut ledger = found.map_or_else(|| app.engine.ledger(), Ok)?;
            // A connection that failed may be broken, and is not used again.
            let answer = work(&mut ledger)?;
            idle().push(ledger);
            Ok(answer)
        })
        .await
    }
}
