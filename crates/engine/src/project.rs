//! What a project's runs were expected to take, and what they took.

mod lanes;
mod risk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use provost_core::Result;
use provost_core::estimate::{Amounts, Averages, Estimate, Sample};
use provost_core::id::{LaneName, RunId, TaskId};
use provost_core::login::Spent;
use provost_core::plan::Plan;
use provost_core::state::RunState;
use provost_ledger::Record;
use serde::{Deserialize, Serialize};

pub use self::lanes::{LaneChange, lane_number};
pub use self::risk::{Headroom, Misses, Risk, Showing};
use crate::{Engine, EstimateOptions, Request};

/// An estimate, task by task.
///
/// One is stored under the id of a run as that starts. Made later, it would have learned from the
/// very run that it is held against.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Itemized {
    /// Its intervals.
    pub estimate: Estimate,
    /// Its means.
    pub averages: Averages,
}

impl Record for Itemized {
    const KIND: &str = "estimate";
    const MOST: Option<u32> = Some(20_000);
}

impl Engine {
    /// The plan of `request`, with its estimate. What its user should know goes to `notices`.
    pub fn itemize(
        &self,
        request: &Request,
        notices: &mut Vec<String>,
    ) -> Result<(Plan, Itemized)> {
        let options = EstimateOptions::default();
        self.weigh(request, &options, notices, |estimator, work, plan| {
            let estimate = estimator.estimate(work, options.level);
            (plan.clone(), Itemized { estimate, averages: estimator.averages(work) })
        })
    }

    /// What `run` has taken so far. As in its estimate, that includes the rehearsed work which it
    /// took over.
    pub fn actual(&self, run: &RunState) -> Result<Amounts> {
        let mut all = Amounts {
            cost_usd: Spent::of(run).usd().map(f64::from),
            tokens: run.spend.tokens_in.saturating_add(run.spend.tokens_out) as f64,
            minutes: run.worked.as_secs_f64() / 60.0,
        };
        let rehearsals: BTreeSet<_> = run.tasks.iter().flat_map(|task| &task.reused).collect();
        for rehearsal in rehearsals {
            let is_taken_over = |id: &TaskId| {
                run.task(id.as_str()).is_some_and(|task| task.reused.as_ref() == Some(rehearsal))
            };
            let samples = self.samples(rehearsal)?;
            let taken_over = samples.iter().filter(|(id, _)| is_taken_over(id));
            all = total(taken_over.map(|(_, sample)| sample), all);
        }
        Ok(all)
    }

    /// By how much the stored estimates of `runs` missed the tokens of each lane's accepted tasks.
    pub fn misses(&self, runs: &[RunId]) -> Result<BTreeMap<LaneName, Misses>> {
        let (ledger, mut lanes) = (self.ledger()?, BTreeMap::<_, Misses>::new());
        for run in runs {
            let Some(Itemized { averages, .. }) = ledger.record(run.as_str())? else { continue };
            for (task, Sample { stratum, tokens, .. }) in self.samples(run)? {
                if let (Some(lane), Some(expected), Some(tokens)) =
                    (stratum.lane, averages.tasks.get(&task), tokens)
                {
                    lanes.entry(lane).or_default().add(expected.tokens, tokens as f64);
                }
            }
        }
        Ok(lanes)
    }

    /// Masks the secrets of whoever works in `dir`, for what is stored outside any run.
    pub fn conceal(&self, dir: &Path, document: &mut serde_json::Value) {
        self.masker_at(dir).mask_json(document);
    }
}

fn total<'a>(samples: impl Iterator<Item = &'a Sample>, start: Amounts) -> Amounts {
    samples.fold(start, |sum, sample| Amounts {
        cost_usd: sum.cost_usd.zip(sample.cost_usd).map(|(sum, cost)| sum + f64::from(cost)),
        tokens: sum.tokens + sample.tokens.unwrap_or_default() as f64,
        minutes: sum.minutes + sample.time_ms.unwrap_or_default() as f64 / 60_000.0,
    })
}
