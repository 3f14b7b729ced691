//! The work to be estimated, and which of its tasks decide how long it takes.

use std::collections::BTreeMap;

use super::expected::{Expected, Term};
use super::{Forecast, Quantity, Sample, Stratum};
use crate::id::{LaneName, TaskId};
use crate::lane::Lane;
use crate::money::Usd;
use crate::plan::Plan;
use crate::spec::RunSpec;

/// Some tasks, with how many of them work at once.
#[derive(Debug, Clone)]
pub struct Workload<'a> {
    pub(super) plan: Option<&'a Plan>,
    /// With a plan, one for each task, in its order.
    pub(super) batches: Vec<Batch<'a>>,
    pub(super) cap: Option<Usd>,
}

/// Tasks that are alike in every way.
#[derive(Debug, Clone)]
pub(super) struct Batch<'a> {
    pub(super) stratum: Stratum,
    pub(super) tasks: u32,
    /// How many tasks may work while one of these does, itself included.
    abreast: u32,
    /// What it took, if it is one task that has finished.
    finished: Option<&'a Sample>,
}

impl<'a> Workload<'a> {
    /// All that a run has to do.
    pub fn of(spec: &'a RunSpec) -> Self {
        Self::planned(&spec.plan, &spec.lanes, spec.jobs).capped(spec.cap_usd)
    }

    /// The tasks of a plan, with at most `jobs` side by side.
    pub fn planned(plan: &'a Plan, lanes: &BTreeMap<LaneName, Lane>, jobs: u32) -> Self {
        let jobs = jobs.min(plan.tasks().len().try_into().unwrap_or(u32::MAX));
        let batches = plan.tasks().iter().map(|task| {
            let most = lanes.get(&task.lane).and_then(|lane| lane.max_parallel);
            let abreast = most.unwrap_or(jobs).min(jobs);
            Batch { stratum: Stratum::of(task), tasks: 1, abreast, finished: None }
        });
        Self { plan: Some(plan), batches: batches.collect(), cap: None }
    }

    /// So many independent tasks, of no particular lane.
    pub fn alike(tasks: u32, jobs: u32) -> Self {
        let abreast = jobs.min(tasks);
        let batch = |tasks| Batch { stratum: Stratum::default(), tasks, abreast, finished: None };
        // The first stands alone, as the critical path.
        let first = tasks.min(1);
        Self { plan: None, batches: vec![batch(first), batch(tasks - first)], cap: None }
    }

    /// The same, under this cap.
    #[must_use]
    pub fn capped(self, cap: Option<Usd>) -> Self {
        Self { cap, ..self }
    }

    /// The same, with these tasks finished. They count with what they took, and tell of the rest.
    #[must_use]
    pub fn after(mut self, finished: &'a BTreeMap<TaskId, Sample>) -> Self {
        let tasks = self.plan.map_or(&[][..], Plan::tasks);
        for (batch, task) in self.batches.iter_mut().zip(tasks) {
            batch.finished = finished.get(&task.id);
        }
        self
    }

    pub(super) fn strata(&self) -> Vec<Stratum> {
        let mut strata: Vec<_> = self.batches.iter().map(|batch| &batch.stratum).collect();
        strata.sort();
        strata.dedup();
        strata.into_iter().cloned().collect()
    }

    /// What the finished tasks took.
    pub(super) fn amounts(&self, quantity: Quantity) -> Vec<(&Stratum, f64)> {
        let batches = self.batches.iter();
        batches.filter_map(|batch| Some((&batch.stratum, batch.amount(quantity)?))).collect()
    }

    /// The total of a quantity, into which goes this `share` of the batch at each position.
    pub(super) fn sum(
        &self,
        quantity: Quantity,
        expected: &Expected,
        share: impl Fn(usize, &Batch<'_>) -> f64,
    ) -> Forecast {
        let mut known = 0.0;
        let terms = self.batches.iter().enumerate().filter_map(|(position, batch)| {
            let (share, amount) = (share(position, batch), batch.amount(quantity));
            known += share * amount.unwrap_or(0.0);
            let term = Term { stratum: &batch.stratum, tasks: batch.tasks, share };
            (amount.is_none() && share > 0.0).then_some(term)
        });
        expected.sum(terms).plus(known)
    }

    /// The positions of the chain of tasks that takes longest, first to last.
    pub(super) fn critical_path(&self, minutes: &Expected) -> Vec<usize> {
        let Some(plan) = self.plan else { return vec![0] };
        plan.longest_chain(|position| self.batches[position].mean(Quantity::Minutes, minutes))
    }

    /// The time of `path`, and that on the clock: the path, and the rest shared among the jobs.
    /// This is Graham's bound, which tasks of scattered lengths come close to.
    pub(super) fn times(&self, minutes: &Expected, path: &[usize]) -> [Forecast; 2] {
        let mut is_on_path = vec![false; self.batches.len()];
        path.iter().for_each(|&position| is_on_path[position] = true);
        [0.0, 1.0].map(|rest| {
            self.sum(Quantity::Minutes, minutes, |position, batch| match is_on_path[position] {
                true => 1.0,
                false => rest / f64::from(batch.abreast.max(1)),
            })
        })
    }
}

impl Batch<'_> {
    /// What one of its tasks took, or else takes on average.
    pub(super) fn mean(&self, quantity: Quantity, expected: &Expected) -> f64 {
        self.amount(quantity).unwrap_or_else(|| expected.mean_of(&self.stratum))
    }

    fn amount(&self, quantity: Quantity) -> Option<f64> {
        self.finished?.amount(quantity)
    }
}
