//! Sums of receipts, and the receipt of each step.
//!
//! Only model calls have stored receipts, so those add up to the spend. A step's receipt is read
//! off the events between its start and its end, and so exists for a step that crashed, too.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::budget::{CONTRACT_VERSION, Receipt};
use crate::energy::EnergySource;
use crate::event::{Entry, Event};
use crate::id::{Digest, LaneName, RunId, TaskId};
use crate::money::Usd;
use crate::spec::RunSpec;

/// What some model calls used together. A figure that no call knows is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Total {
    /// How many they are.
    pub calls: u64,
    /// All prompt tokens.
    pub tokens_in: Option<u64>,
    /// The prompt tokens that were read from a cache.
    pub tokens_cached: Option<u64>,
    /// All output tokens.
    pub tokens_out: Option<u64>,
    /// The output tokens that were reasoning.
    pub tokens_think: Option<u64>,
    /// What was charged.
    pub cost_usd: Usd,
    /// The part of it that was charged at its reservation.
    pub unmeasured_usd: Usd,
    /// Energy used.
    pub energy_kwh: Option<f64>,
    /// Where that figure comes from.
    pub energy_source: Option<EnergySource>,
}

impl Total {
    /// Counts one more call.
    pub fn add(&mut self, receipt: &Receipt) {
        let add = |sum: &mut Option<u64>, more: Option<u64>| {
            *sum = more.map(|more| sum.unwrap_or(0).saturating_add(more)).or(*sum);
        };
        self.calls += 1;
        add(&mut self.tokens_in, receipt.tokens_in);
        add(&mut self.tokens_cached, receipt.usage.map(|usage| usage.cache_read));
        add(&mut self.tokens_out, receipt.tokens_out);
        add(&mut self.tokens_think, receipt.tokens_think);
        self.cost_usd += receipt.cost_usd;
        if !receipt.measured {
            self.unmeasured_usd += receipt.cost_usd;
        }
        if let Some(kwh) = receipt.energy_kwh {
            *self.energy_kwh.get_or_insert(0.0) += kwh;
            let is_alike = self.energy_source.is_none_or(|own| Some(own) == receipt.energy_source);
            self.energy_source = receipt.energy_source.filter(|_| is_alike);
        }
        let has_gaps = self.energy_source.is_none() || self.unmeasured_usd > Usd::ZERO;
        if self.energy_kwh.is_some() && has_gaps {
            self.energy_source = Some(EnergySource::Estimate);
        }
    }
}

/// Time, tokens, cost and energy of one step, with what it produced.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct StepReceipt {
    /// Its run.
    pub run_id: RunId,
    /// Its task; none for the step that writes the branch.
    pub task_id: Option<TaskId>,
    /// The task's latest attempt by its end.
    pub attempt: Option<u32>,
    /// The task's lane.
    pub lane: Option<LaneName>,
    /// Its name in the workflow, or `publish`.
    pub step: String,
    /// When it began.
    pub started: Timestamp,
    /// How it ended; none while it goes on, and after a crash.
    pub outcome: Option<String>,
    /// The worker of a fleet that took it last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// Who served its calls, joined by commas.
    pub provider: Option<String>,
    /// From its start to its end.
    pub time_ms: Option<u64>,
    /// Its model calls.
    #[serde(flatten)]
    pub total: Total,
    /// How close the work is to its task.
    pub echo_cos: Option<f64>,
    /// The blobs that it produced.
    pub artifacts: Vec<Digest>,
    /// What may have made its work worse.
    pub warnings: Vec<String>,
    /// See [`CONTRACT_VERSION`].
    pub contract_version: &'static str,
}

/// The receipts of a run's steps, in the order in which those began.
#[derive(Debug, Default)]
pub struct Steps {
    receipts: Vec<StepReceipt>,
    /// Each task's latest step. A call that a crash cut off is settled after that step's end.
    latest: BTreeMap<Option<TaskId>, usize>,
}

impl Steps {
    /// Takes in the next entry of the run that `spec` describes.
    pub fn apply(&mut self, spec: &RunSpec, entry: &Entry) {
        match &entry.event {
            Event::StepStarted { step, .. } => self.begin(spec, entry, step),
            Event::AttemptStarted { .. } if spec.agent.is_watched() => {
                self.begin(spec, entry, "watch");
            }
            Event::RunEnding { .. } if !spec.agent.is_watched() => {
                self.begin(spec, entry, "publish");
            }
            _ => {}
        }
        let latest = self.latest.get(&entry.task_id).copied();
        let latest = latest.or(spec.agent.is_watched().then_some(0));
        let Some(step) = latest.and_then(|index| self.receipts.get_mut(index)) else { return };
        step.artifacts.extend(artifacts(&entry.event).into_iter().map(|(_, blob)| blob.clone()));
        let outcome = match &entry.event {
            Event::Receipt(receipt) => return step.add(receipt),
            Event::Fleet(crate::fleet::Stage::Taken { worker, .. }) => {
                return step.worker = Some(worker.clone());
            }
            Event::Activity(crate::activity::Activity::IndexStale { seconds }) => {
                return step.warnings.push(crate::freshness::warning(*seconds));
            }
            Event::StepFinished { outcome } => outcome,
            Event::StepFailed { .. } => "fault",
            Event::StepSuspended { .. } => "suspended",
            Event::RunEnded { .. } => "success",
            _ => return,
        };
        step.attempt = entry.attempt.or(step.attempt);
        step.outcome = Some(outcome.to_owned());
        step.time_ms = entry.time.duration_since(step.started).as_millis().try_into().ok();
    }

    /// The receipts.
    pub fn finish(mut self) -> Vec<StepReceipt> {
        for StepReceipt { total, .. } in &mut self.receipts {
            // That a step without calls used no tokens is known. Its energy is not.
            if total.calls == 0 {
                let Total { tokens_in, tokens_cached, tokens_out, tokens_think, .. } = total;
                [*tokens_in, *tokens_cached, *tokens_out, *tokens_think] = [Some(0); 4];
            }
        }
        self.receipts
    }

    fn begin(&mut self, spec: &RunSpec, entry: &Entry, step: &str) {
        let task = spec.plan.tasks().iter().find(|task| Some(&task.id) == entry.task_id.as_ref());
        // The planner's task is no part of the plan that it made.
        let planner = entry.task_id.as_ref().filter(|id| id.as_str() == crate::planning::TASK);
        let planners = planner.map(|_| LaneName::new(crate::planning::LANE));
        self.latest.insert(entry.task_id.clone(), self.receipts.len());
        self.receipts.push(StepReceipt {
            run_id: entry.run_id.clone(),
            task_id: entry.task_id.clone(),
            attempt: entry.attempt,
            lane: task.map(|task| task.lane.clone()).or(planners),
            step: step.to_owned(),
            started: entry.time,
            outcome: None,
            worker: None,
            provider: None,
            time_ms: None,
            total: Total::default(),
            echo_cos: None,
            artifacts: Vec::new(),
            warnings: Vec::new(),
            contract_version: CONTRACT_VERSION,
        });
    }
}

impl StepReceipt {
    fn add(&mut self, receipt: &Receipt) {
        self.total.add(receipt);
        match &mut self.provider {
            Some(names) if names.split(',').any(|name| name == receipt.provider) => {}
            Some(names) => names.extend([",", &receipt.provider]),
            None => self.provider = Some(receipt.provider.clone()),
        }
    }
}

/// The blobs in which `event` leaves a step's results, each with a word for what it is.
pub fn artifacts(event: &Event) -> Vec<(&'static str, &Digest)> {
    use crate::activity::Activity::{ModelReply, Output};
    match event {
        Event::Publishing { diff, .. } | Event::Changed { diff, .. } => vec![("diff", diff)],
        Event::AttemptEnded { diff: Some(diff), .. } => vec![("attempt_diff", diff)],
        Event::Tested { report, output, .. } => {
            vec![("test_report", report), ("test_output", output)]
        }
        Event::Module(stage) => stage.blob().map(|blob| ("package", blob)).into_iter().collect(),
        Event::Activity(Output { text, .. }) => vec![("output", text)],
        Event::Activity(ModelReply { reply, .. }) => vec![("model_reply", reply)],
        _ => Vec::new(),
    }
}
