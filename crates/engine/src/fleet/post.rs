//! A run that a worker has open. Its turns and errands there share one fold and one writer.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use provost_core::Result;
use provost_core::id::RunId;
use provost_core::mask::Masker;
use provost_gateway::Gateway;
use provost_ledger::Ledger;
use tokio::sync::{Mutex, OnceCell, watch};

use super::bench::Bench;
use super::presence::{Attended, RENEWAL};
use super::{Worker, stranger, submit};
use crate::follow::Fold;
use crate::journal::Journal;
use crate::run::blocking;

/// For how long a look at the record stands in for the next, and one at who attends.
const FRESH: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(500));

/// How long a worker keeps a run that it hears nothing of.
const IDLE: Duration = Duration::from_secs(300);

pub(super) struct Post {
    pub(super) worker: Arc<Worker>,
    pub(super) id: RunId,
    pub(super) journal: Journal,
    pub(super) gateway: Gateway,
    pub(super) masker: Arc<Masker>,
    /// Whether anyone is there to answer questions, as of the last look.
    pub(super) attended: watch::Sender<bool>,
    /// The submission whose terms it was opened on.
    submission: u64,
    lookout: Arc<Mutex<Lookout>>,
    /// When it last told other runs that this one's reservations will come back.
    signalled: std::sync::Mutex<Option<Instant>>,
    /// A worker that only takes turns needs no code.
    bench: OnceCell<Bench>,
}

/// Reads the record without the run's lock, so that waiting holds up no writer.
struct Lookout {
    ledger: Ledger,
    fold: Fold,
    looked: Instant,
    /// When it last asked who attends.
    asked: Instant,
}

impl Post {
    /// Opens a fleet's run. There is none for a run that was forgotten.
    pub(super) fn open(worker: Arc<Worker>, id: &RunId) -> Result<Option<Self>> {
        let (engine, ledger) = (&worker.engine, worker.engine.ledger()?);
        if ledger.last_seq(id)? == 0 {
            return stranger::check_forgotten(&ledger, id).map(|()| None);
        }
        let fold = Fold::load(&ledger, id)?;
        let Some((submission, prices)) = fold.state.fleet.terms.clone() else { return Ok(None) };
        let prices = submit::read_prices(&ledger.blob(&prices)?)?;
        let masker = Arc::new(engine.masker(None, &fold.state.spec));
        let now = Instant::now();
        Ok(Some(Self {
            id: id.clone(),
            journal: Journal::after(fold.clone(), engine.ledger()?, Arc::clone(&masker))?,
            gateway: engine.gateway_as_worker(&fold.state, prices)?,
            masker,
            attended: watch::Sender::new(Attended::is_given(&ledger, id)?),
            submission,
            lookout: Arc::new(Mutex::new(Lookout { ledger, fold, looked: now, asked: now })),
            signalled: Default::default(),
            bench: OnceCell::new(),
            worker,
        }))
    }

    /// Looks at the run as it stood a moment ago.
    pub(super) async fn glance<T>(&self, look: impl FnOnce(&Fold) -> T) -> Result<T> {
        self.look_within(FRESH, look).await
    }

    /// Looks at the run as it stands.
    pub(super) async fn look<T>(&self, look: impl FnOnce(&Fold) -> T) -> Result<T> {
        self.look_within((Duration::ZERO, FRESH.1), look).await
    }

    async fn look_within<T>(
        &self,
        fresh: (Duration, Duration),
        look: impl FnOnce(&Fold) -> T,
    ) -> Result<T> {
        let mut lookout = Arc::clone(&self.lookout).lock_owned().await;
        if lookout.looked.elapsed() >= fresh.0 {
            let attended = self.attended.clone();
            let refresh = move || {
                let Lookout { ledger, fold, looked, asked } = &mut *lookout;
                fold.catch_up(ledger)?;
                *looked = Instant::now();
                if asked.elapsed() >= fresh.1 {
                    attended.send_replace(Attended::is_given(ledger, &fold.state.id)?);
                    *asked = *looked;
                }
                Ok(lookout)
            };
            lookout = blocking(refresh).await?;
        }
        Ok(look(&lookout.fold))
    }

    /// Whether it can still write, and the run has not been submitted anew.
    pub(super) async fn is_current(&self) -> Result<bool> {
        let submission = |fold: &Fold| fold.state.fleet.terms.as_ref().map(|terms| terms.0);
        Ok(!self.journal.has_failed() && self.look(submission).await? == Some(self.submission))
    }

    /// Whether the worker is unlikely to need it again.
    pub(super) fn is_spent(&self) -> bool {
        let Ok(lookout) = self.lookout.try_lock() else { return false };
        let is_at_rest = !lookout.fold.state.is_live(false);
        self.journal.has_failed() || is_at_rest || lookout.looked.elapsed() > IDLE
    }

    /// Whether it is time to tell them again.
    pub(super) fn is_due_to_signal(&self) -> bool {
        let mut signalled = self.signalled.lock().unwrap_or_else(PoisonError::into_inner);
        signalled.take_if(|last| last.elapsed() > RENEWAL);
        let is_due = signalled.is_none();
        signalled.get_or_insert_with(Instant::now);
        is_due
    }

    /// What its steps are taken with.
    pub(super) async fn bench(&self) -> Result<&Bench> {
        self.bench.get_or_try_init(|| Bench::set_up(self)).await
    }
}
