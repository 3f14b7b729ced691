//! What Operations needs of each run, read again only when the run has grown.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use provost_core::estimate::{Interval, Level};
use provost_core::id::{LaneName, RunId, TaskId};
use provost_core::money::Usd;
use provost_core::state::{Phase, RunState};
use provost_core::status::RunStatus;
use provost_core::summary::Summary;
use provost_core::words::run::goal;
use provost_core::{Error, Result};
use provost_engine::report::{By, Spending};
use provost_engine::{FailedKpi, Fold};
use provost_ledger::{Ledger, RunRow};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::pages::parts::clip;

/// One run, in sum.
pub(super) struct Account {
    pub(super) run: RunId,
    pub(super) goal: String,
    pub(super) started: Timestamp,
    /// How it ended, if it has.
    pub(super) status: Option<RunStatus>,
    pub(super) is_metered: bool,
    pub(super) lanes: BTreeSet<LaneName>,
    pub(super) charges: Vec<Charge>,
    pub(super) foresight: Option<Foresight>,
    /// Each with the attempt that failed it.
    pub(super) failed: Vec<(FailedKpi, u32)>,
    last_seq: u64,
}

/// The calls of one day, lane and model.
pub(super) struct Charge {
    pub(super) day: Date,
    pub(super) lane: String,
    pub(super) model: String,
    pub(super) calls: u64,
    pub(super) cost: Usd,
}

/// What a run's tasks were expected to cost at its start, and what they did cost.
pub(super) struct Foresight {
    pub(super) expected: Interval,
    pub(super) actual: Usd,
}

/// The accounts that have been read.
#[derive(Default)]
pub(super) struct Books(Arc<Mutex<HashMap<RunId, Arc<Account>>>>);

/// The same, while one request has them to itself.
pub(super) struct OpenBooks(OwnedMutexGuard<HashMap<RunId, Arc<Account>>>);

/// Some days up to today, by the server's clock.
pub(super) struct Period {
    pub(super) days: Vec<Date>,
    zone: TimeZone,
}

impl Books {
    pub(super) async fn open(&self) -> OpenBooks {
        OpenBooks(Arc::clone(&self.0).lock_owned().await)
    }
}

impl OpenBooks {
    /// The accounts of `runs` in their order, and the runs that cannot be read.
    pub(super) fn accounts(
        &mut self,
        ledger: &Ledger,
        runs: &[RunRow],
    ) -> (Vec<Arc<Account>>, Vec<(RunId, Error)>) {
        let (mut accounts, mut damaged) = (Vec::new(), Vec::new());
        for run in runs {
            // One damaged run must not hide the others, nor pass for a free one.
            match self.account(ledger, run) {
                Ok(account) => accounts.push(account),
                Err(error) => damaged.push((run.id.clone(), error)),
            }
        }
        (accounts, damaged)
    }

    fn account(&mut self, ledger: &Ledger, run: &RunRow) -> Result<Arc<Account>> {
        let last_seq = ledger.last_seq(&run.id)?;
        if let Some(known) = self.0.get(&run.id).filter(|known| known.last_seq == last_seq) {
            return Ok(Arc::clone(known));
        }
        let account = Arc::new(Account::read(ledger, run, last_seq)?);
        self.0.insert(run.id.clone(), Arc::clone(&account));
        Ok(account)
    }
}

impl Account {
    fn read(ledger: &Ledger, run: &RunRow, last_seq: u64) -> Result<Self> {
        let state = Fold::load(ledger, &run.id)?.state;
        let summary = Summary::of(&state, false);
        let mut spending = Spending::new(vec![By::Day, By::Lane, By::Model], Date::MIN..=Date::MAX);
        spending.read(ledger, run)?;
        let charges = spending.groups().iter().filter_map(|(names, total)| {
            let [day, lane, model] = <[String; 3]>::try_from(names.clone()).ok()?;
            let (calls, cost) = (total.calls, total.cost_usd);
            Some(Charge { day: day.parse().ok()?, lane, model, calls, cost })
        });
        let has_ended = matches!(state.phase, Phase::Ended(_));
        let last_attempt = |task: &TaskId| state.task(task.as_str()).map_or(0, |it| it.attempts);
        let failed = FailedKpi::all_of(&summary).filter(|_| has_ended).map(|mut failed| {
            failed.kpi.evidence.clear();
            let attempt = last_attempt(&failed.task_id);
            (failed, attempt)
        });
        Ok(Self {
            run: run.id.clone(),
            goal: clip(goal(&summary), 200),
            started: state.started,
            status: has_ended.then_some(summary.status),
            is_metered: spending.unmetered.is_empty(),
            lanes: state.tasks.iter().map(|task| task.card.lane.clone()).collect(),
            charges: charges.collect(),
            foresight: Foresight::of(&state).filter(|_| summary.history.eligible),
            failed: failed.collect(),
            last_seq,
        })
    }
}

impl Foresight {
    /// Work that a rehearsal paid for would flatter the estimate, and so would no call at all.
    fn of(state: &RunState) -> Option<Self> {
        let is_own = state.spend.calls > 0 && state.tasks.iter().all(|task| task.reused.is_none());
        let expected = state.spec.expected.as_ref().filter(|_| is_own)?;
        Some(Self {
            expected: expected.total(state.spec.plan.tasks()).interval(Level::default()),
            actual: state.tasks.iter().map(|task| task.spent).sum(),
        })
    }

    pub(super) fn held(&self) -> bool {
        self.expected.holds(self.actual.into())
    }
}

impl Period {
    pub(super) fn last(days: u16) -> Self {
        let zone = TimeZone::system();
        let today = Timestamp::now().to_zoned_datetime(zone.clone()).date();
        let mut days: Vec<_> = today.series((-1).days()).take(days.into()).collect();
        days.reverse();
        Self { days, zone }
    }

    /// Which of its days `day` is.
    pub(super) fn place(&self, day: Date) -> Option<usize> {
        self.days.binary_search(&day).ok()
    }

    pub(super) fn holds(&self, time: Timestamp) -> bool {
        self.place(time.to_zoned_datetime(self.zone.clone()).date()).is_some()
    }
}
