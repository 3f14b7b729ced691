//! Internal to Provost: spreads a run's steps over machines, through Temporal.
//!
//! It decides nothing and stores nothing. The engine says which errands are due, and Temporal sees
//! to it that some worker takes each, again if need be. Its histories hold only ids.

#[cfg(not(feature = "temporal"))]
mod absent;
#[cfg(feature = "temporal")]
mod temporal;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;

use provost_core::fleet::Errand;
use provost_core::id::{LaneName, RunId};
use provost_core::{Error, Result};
use provost_engine::{Driver, Engine};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[cfg(not(feature = "temporal"))]
use self::absent::Temporal;
#[cfg(feature = "temporal")]
use self::temporal::Temporal;

/// A connection to the two services of a fleet.
#[derive(Clone)]
pub struct Fleet {
    engine: Engine,
    temporal: Temporal,
}

/// What a worker brings to the fleet.
#[derive(Clone)]
pub struct Offer {
    /// What the record calls it.
    pub name: String,
    /// The lanes that it works in; with none, any.
    pub lanes: Vec<LaneName>,
    /// How many errands it takes at once.
    pub slots: NonZeroUsize,
    /// Hears what it does.
    pub tell: Arc<dyn Fn(News<'_>) + Send + Sync>,
}

/// What a worker has to say to whoever runs it.
pub enum News<'a> {
    /// It is ready for work.
    Joined,
    /// It begins an errand.
    Taking(&'a Errand),
    /// It could not do something for a run. Temporal will have that tried again.
    Failed(&'a RunId, &'a Error),
}

/// Sees a run through to its rest: here, or on the fleet if it belongs there. It returns any
/// warnings. While `attended` is true, a question holds its work until the answer comes.
///
/// Dropping it leaves a fleet's run going.
pub async fn carry(driver: Driver, attended: watch::Receiver<bool>) -> Result<Vec<String>> {
    if !driver.is_for_fleet() {
        return driver.drive(attended).await;
    }
    let (fleet, run) = (Fleet::connect(driver.engine()).await?, driver.id().clone());
    match driver.plan_here(attended.clone()).await? {
        ControlFlow::Continue(driver) => fleet.submit(driver).await?,
        ControlFlow::Break(warnings) => return Ok(warnings),
    }
    fleet.engine.accompany(&run, attended).await
}

impl Fleet {
    /// Reaches both services, or names the one that is missing.
    pub async fn connect(engine: &Engine) -> Result<Self> {
        Temporal::check_built()?;
        if engine.database().is_none() {
            return Err(Error::machine(
                "a fleet keeps its ledger in PostgreSQL, and none is named",
            )
            .hint("set PROVOST_DATABASE_URL; docs/fleet.md shows the whole set-up"));
        }
        engine.ledger()?;
        Ok(Self { engine: engine.clone(), temporal: Temporal::connect().await? })
    }

    /// Leaves a run that was just started or resumed to the workers.
    pub async fn submit(&self, driver: Driver) -> Result<()> {
        let run = driver.id().clone();
        self.engine.submit(driver).await?;
        self.wake(&run).await
    }

    /// Has the workers look after a submitted run. That is harmless if they already do.
    pub async fn wake(&self, run: &RunId) -> Result<()> {
        let hint = format!("once Temporal is back, go on with: provost resume {run}");
        self.temporal.start(run).await.map_err(|error| error.hint(hint))
    }

    /// Whether any worker has asked for work lately.
    pub async fn has_workers(&self) -> Result<bool> {
        self.temporal.has_workers().await
    }

    /// Works until `drain` fires, and then until its errands are at a clean place.
    pub async fn work(&self, offer: Offer, drain: CancellationToken) -> Result<()> {
        let dispatcher = self.engine.dispatcher(offer.name.clone()).await?;
        self.temporal.work(dispatcher, offer, drain).await
    }
}
