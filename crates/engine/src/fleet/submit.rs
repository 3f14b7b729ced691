//! Leaves a run to the workers, and follows it there.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use provost_core::event::Event;
use provost_core::fleet::Stage;
use provost_core::id::{ModelName, RunId};
use provost_core::mask::Blob;
use provost_core::price::{Listing, Prices};
use provost_core::spec::RunSpec;
use provost_core::state::Phase;
use provost_core::{Doing, Error, Result};
use provost_formats::settings::Settings;
use tokio::sync::watch;

use super::cargo;
use super::presence::{Attended, RENEWAL};
use super::tidings::Tidings;
use crate::run::blocking;
use crate::{Driver, Engine, Fold};

/// How soon a follower sees a question or the run's rest.
const GLANCE: Duration = Duration::from_millis(100);

/// The workers' slots are then the limit, up to a fleet of some size.
const USUAL_JOBS: u32 = 64;

/// How many looks in a row may fail. Each waits a while for a ledger that restarts.
const MISSES: u32 = 3;

impl Engine {
    /// The same, refusing to start a run that could not be [submitted](Self::submit).
    #[must_use]
    pub fn for_fleet(&self) -> Self {
        Self { is_for_fleet: true, ..self.clone() }
    }

    /// Marks a new run as meant for a fleet, if it is, or fails if it cannot work on one.
    pub(crate) fn destine(&self, spec: &mut RunSpec, settings: &Settings) -> Result<()> {
        if !self.is_for_fleet {
            return Ok(());
        }
        spec.is_for_fleet = true;
        spec.jobs = settings.jobs.map_or(USUAL_JOBS, NonZeroU32::get);
        check_fit(spec)
    }

    /// Leaves a run that was just started or resumed to the workers, with all that they need of
    /// this machine. It is then for a dispatcher to take its turns.
    pub async fn submit(&self, driver: Driver) -> Result<()> {
        let (engine, id) = (self.clone(), driver.id.clone());
        let state = blocking(move || Fold::load(&engine.ledger()?, &id)).await?.state;
        check_fit(&state.spec)?;
        if state.spec.planning.is_some() {
            return Err(Error::input(format!("run {} has yet to make its plan", state.id))
                .hint(format!("`provost resume {}` does that on this machine", state.id)));
        }
        if !state.is_on_fleet() {
            let run = driver.open(watch::channel(false).1).await?;
            crate::steps::recover(&run).await?;
            crate::rehearsal::look_back(&run).await?;
            cargo::send_base(&run).await?;
        }
        // A machine that only resumes it has not the settings that it was priced by.
        let kept = state.fleet.terms.filter(|_| self.is_foreign(&driver.id));
        let table = driver.masker.blob(write_prices(&driver.gateway.prices())?);
        let (prices, blobs): (_, Vec<Blob>) = match kept {
            Some((_, prices)) => (prices, Vec::new()),
            None => (table.digest().clone(), vec![table]),
        };
        let submitted = Event::Fleet(Stage::Submitted { by: self.user(), prices });
        let engine = self.clone();
        blocking(move || engine.amend(driver.id(), |it| it.write(None, [submitted], &blobs))).await
    }

    /// Does for a fleet's run what [`Driver::drive`] does beside the work: while `attended` is
    /// true a question holds its work, the user's `notify` command hears of it, and its branch is
    /// written. It returns any warnings once the run rests. Dropping it leaves the run going.
    pub async fn accompany(
        &self,
        run: &RunId,
        attended: watch::Receiver<bool>,
    ) -> Result<Vec<String>> {
        let key = Attended::new_key(run);
        let (engine, id) = (self.clone(), run.clone());
        let begin = move || {
            let fold = Fold::load(&engine.ledger()?, &id)?;
            Ok((engine.notify_of(&fold.state), fold))
        };
        let (notify, mut fold) = blocking(begin).await?;
        let mut tidings = Tidings::new(self, notify);
        let (mut renewed, mut misses) = (None::<Instant>, 0);
        while fold.state.is_live(false) {
            let is_attended = *attended.borrow();
            if renewed.map_or(is_attended, |last| !is_attended || last.elapsed() > RENEWAL) {
                self.signal::<Attended>(&key, is_attended).await;
                renewed = is_attended.then(Instant::now);
            }
            tokio::time::sleep(GLANCE).await;
            let (engine, looked);
            engine = self.clone();
            (looked, fold) = blocking(move || {
                Ok((engine.ledger().and_then(|ledger| fold.catch_up(&ledger)), fold))
            })
            .await?;
            misses = if looked.is_ok() { 0 } else { misses + 1 };
            looked.or_else(|error| if misses < MISSES { Ok(()) } else { Err(error) })?;
            tidings.gather(&fold);
        }
        if renewed.is_some() {
            self.signal::<Attended>(&key, false).await;
        }
        if matches!(fold.state.phase, Phase::Ended(_)) {
            let (engine, id) = (self.clone(), run.clone());
            blocking(move || engine.land(&id)).await?;
        }
        tidings.gather(&fold);
        Ok(tidings.finish().await)
    }
}

impl Driver {
    /// The engine that it was started or resumed with.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether its run is to be submitted, and not driven here.
    pub fn is_for_fleet(&self) -> bool {
        self.engine.is_for_fleet || self.is_for_fleet
    }
}

pub(crate) fn check_fit(spec: &RunSpec) -> Result<()> {
    unfit(spec).map_or(Ok(()), |(what, hint)| {
        Err(Error::input(format!("a fleet cannot take {what}")).hint(hint))
    })
}

/// What ties a run to the machine that it starts on, and the way around that.
fn unfit(spec: &RunSpec) -> Option<(&'static str, &'static str)> {
    const HERE: &str = "run it on this machine";
    let ties = [
        (spec.agent.is_watched(), "a watch, which works in your own folder", HERE),
        (spec.agent.commits().is_some(), "a run that only gates commits", HERE),
        (spec.peg.is_some(), "the run of a PEG folder, which writes to that folder", HERE),
        (
            spec.agent.own_login().is_some(),
            "an agent on its own login, which stays on this machine",
            "drop --own-login, and give the workers a provider's key",
        ),
        (
            !spec.needs.files.is_empty(),
            "`needs.files`, which names files of this machine",
            "commit them, or have the set-up command make them",
        ),
        (
            !spec.needs.forward.is_empty(),
            "`needs.forward`, which names services of this machine",
            "start them in each sandbox, with `needs.services` or `needs.postgres`",
        ),
    ];
    ties.into_iter().find(|(holds, ..)| *holds).map(|(_, what, hint)| (what, hint))
}

fn write_prices(prices: &Prices) -> Result<Vec<u8>> {
    serde_json::to_vec(&prices.listings().collect::<BTreeMap<_, _>>()).doing("encode the prices")
}

pub(super) fn read_prices(json: &[u8]) -> Result<Prices> {
    let listings: BTreeMap<ModelName, Listing> =
        serde_json::from_slice(json).doing("read the prices of a run")?;
    let mut prices = Prices::default();
    prices.extend(listings);
    Ok(prices)
}
