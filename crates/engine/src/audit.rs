//! The nightly check: what must hold of all runs, and of their code indexes.

mod books;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use provost_core::Result;
use provost_core::activity::Activity;
use provost_core::event::Event;
use provost_core::id::{RunId, TaskId};
use provost_core::kpi::Kpi;
use provost_core::state::{Phase, RunState};
use provost_core::status::PauseReason;
use provost_core::summary::Summary;
use provost_ledger::{Filter, Ledger};
use serde::{Deserialize, Serialize};

use self::books::Books;
use crate::Engine;

/// What an audit found.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    /// How many runs it looked at.
    pub runs: usize,
    /// How many code indexes.
    pub indexes: usize,
    /// What does not hold.
    pub problems: Vec<Finding>,
    /// What holds, but is worth a look.
    pub warnings: Vec<Finding>,
    /// The critical KPIs that ended runs have failed.
    pub failed_kpis: Vec<FailedKpi>,
}

/// What must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Invariant {
    /// Each record is whole, and signed by the user's key.
    Chains,
    /// Each call has one receipt, and the receipts are the spend.
    Receipts,
    /// No run is stuck.
    Progress,
    /// Each code index keeps up with its files.
    Index,
}

/// One thing that an audit found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    /// What it is about.
    pub check: Invariant,
    /// The run, if it is about one.
    pub run_id: Option<RunId>,
    /// What was found, and what to do.
    pub message: String,
}

/// A critical KPI that a task's final work failed.
#[derive(Debug, Clone, Serialize)]
pub struct FailedKpi {
    /// The run.
    pub run_id: RunId,
    /// The task.
    pub task_id: TaskId,
    /// The measurement.
    #[serde(flatten)]
    pub kpi: Kpi,
    /// Who accepted the work all the same.
    pub overridden_by: Option<String>,
}

impl Engine {
    /// Audits the repository around `dir`, or all. A run is stuck once its process has died, or it
    /// has recorded nothing for `patience`.
    pub fn audit(&self, dir: Option<&Path>, patience: Duration) -> Result<Audit> {
        let (runs, ledger, stale_after) = (self.runs(dir)?, self.ledger()?, self.stale_after()?);
        let mut audit = Audit { runs: runs.len(), ..Audit::default() };
        for run in runs.iter().map(|run| &run.id) {
            // One damaged run must not hide the others.
            if let Err(error) = self.audit_run(&ledger, run, patience, &mut audit) {
                audit.problems.push(Invariant::Chains.finding(Some(run), error.message));
            }
        }
        let repositories = runs.iter().map(|run| run.repository.as_path());
        let roots = repositories.chain(dir.into_iter().flat_map(Path::ancestors));
        let indexed: BTreeSet<_> = roots.filter(|root| self.has_index(root)).collect();
        for root in indexed.into_iter().filter(|root| root.is_dir()) {
            audit.indexes += 1;
            let fault = self.lag(root, stale_after).unwrap_or_else(|error| Some(error.message));
            let placed = fault.map(|fault| format!("in {}: {fault}", root.display()));
            audit.problems.extend(placed.map(|fault| Invariant::Index.finding(None, fault)));
        }
        Ok(audit)
    }

    fn audit_run(
        &self,
        ledger: &Ledger,
        run: &RunId,
        patience: Duration,
        audit: &mut Audit,
    ) -> Result<()> {
        let about = |check: Invariant| move |message| check.finding(Some(run), message);
        let damage = ledger.verify(run, None)?.problems;
        if !damage.is_empty() {
            // Nothing else in such a record can be believed.
            audit
                .problems
                .extend(damage.into_iter().map(|it| it.message).map(about(Invariant::Chains)));
            return Ok(());
        }
        let follower = self.follow(run)?;
        let (state, summary) = (follower.state(), follower.summary());
        let (mut books, mut stalest) = (Books::default(), None);
        ledger.read(run, &Filter::default(), |entry| {
            books.enter(&entry.event);
            if let Event::Activity(Activity::IndexStale { seconds }) = entry.event {
                stalest = stalest.max(Some(seconds));
            }
        })?;
        // The money of a live run moves between any two looks.
        if !summary.live {
            let faults = books.faults(&summary, ledger.charged(run)?, is_over(state));
            audit.problems.extend(faults.into_iter().map(about(Invariant::Receipts)));
        }
        if !is_over(state) {
            let stuck = stuck(&summary, silence(ledger, run)?, patience);
            audit.problems.extend(stuck.map(about(Invariant::Progress)));
        } else {
            audit.failed_kpis.extend(FailedKpi::all_of(&summary));
        }
        let stale = stalest.map(provost_core::freshness::warning);
        audit.warnings.extend(stale.map(about(Invariant::Index)));
        Ok(())
    }

    /// Every question refreshes the index first, so it is as far behind as that takes.
    fn lag(&self, root: &Path, stale_after: Duration) -> Result<Option<String>> {
        let (project, began) = (self.index_from(root.to_owned())?, Instant::now());
        let lacked = project.index.refresh(&project.tree, &|_| ())?.parsed();
        let took = began.elapsed();
        Ok((lacked > 0 && took > stale_after).then(|| {
            format!(
                "the index lacked {lacked} of the files, and took {took:.1?} to catch up, which \
                 is over {stale_after:?}; run `provost index build` after large changes"
            )
        }))
    }
}

impl Invariant {
    /// Each one, with its name and what it says when it holds.
    pub const ALL: [(Self, &str, &str); 4] = [
        (Self::Chains, "chains", "every record is whole and signed"),
        (Self::Receipts, "receipts", "the receipts add up to the spend"),
        (Self::Progress, "progress", "no run is stuck"),
        (Self::Index, "index", "the code index keeps up with the files"),
    ];

    fn finding(self, run: Option<&RunId>, message: String) -> Finding {
        Finding { check: self, run_id: run.cloned(), message }
    }
}

fn is_over(state: &RunState) -> bool {
    matches!(state.phase, Phase::Ended(_))
}

/// How long ago the run's last event was.
fn silence(ledger: &Ledger, run: &RunId) -> Result<Duration> {
    let mut last = Timestamp::UNIX_EPOCH;
    ledger.read(run, &Filter { trace: true, ..Filter::default() }, |entry| last = entry.time)?;
    Ok(Timestamp::now().duration_since(last).try_into().unwrap_or_default())
}

fn stuck(run: &Summary, silence: Duration, patience: Duration) -> Option<String> {
    let minutes = jiff::SignedDuration::from_mins((silence.as_secs() / 60).cast_signed());
    let how = match run.pause_reason {
        Some(PauseReason::Crashed) => "its process died".to_owned(),
        Some(PauseReason::UsageLimit) if run.live => return None,
        _ if silence < patience => return None,
        Some(_) if run.question.is_some() => format!("a question has waited for {minutes:#}"),
        Some(_) => format!("it has been paused for {minutes:#}"),
        None => format!("it has recorded nothing for {minutes:#}"),
    };
    Some(format!("{how}; `provost status {}` shows the ways on", run.run_id))
}

impl FailedKpi {
    /// Those of an ended run.
    pub fn all_of(run: &Summary) -> impl Iterator<Item = Self> {
        run.tasks.iter().flat_map(move |task| {
            let given = run.overridden.as_ref().filter(|given| given.covers(&task.task_id));
            task.kpis.iter().filter(|kpi| kpi.blocks()).map(move |kpi| Self {
                run_id: run.run_id.clone(),
                task_id: task.task_id.clone(),
                kpi: kpi.clone(),
                overridden_by: given.map(|given| given.by.clone()),
            })
        })
    }
}
