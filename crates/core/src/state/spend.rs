//! A run's money: the cap, what is settled and what is set aside.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::budget::{CONTRACT_VERSION, Receipt, Settlement};
use crate::cap::{Cap, Caps, Raise};
use crate::event::{Entry, Event};
use crate::id::{CallId, LaneName, ModelName, TaskId};
use crate::money::Usd;

/// The money of one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// The run's own cap. A run that has none makes only free calls; a watch makes any.
    pub cap: Option<Usd>,
    /// The caps of its settings.
    pub caps: Caps,
    /// The sum of the receipts.
    pub settled: Usd,
    /// The part of `settled` that was charged at its reservation.
    pub unmeasured: Usd,
    /// The calls in flight.
    pub open: BTreeMap<CallId, OpenCall>,
    /// How many calls have gone out.
    pub calls: u64,
    /// Prompt tokens, over the measured calls.
    pub tokens_in: u64,
    /// Output tokens, over the measured calls.
    pub tokens_out: u64,
    /// Energy, over the calls of which that is known.
    pub energy_kwh: f64,
    is_watch: bool,
    #[serde(with = "crate::pairs")]
    raised: BTreeMap<Cap, Usd>,
    by_lane: BTreeMap<LaneName, Usd>,
}

/// A call that has money set aside and no receipt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    /// Its id.
    pub call: CallId,
    /// Its task.
    pub task: Option<TaskId>,
    /// That task's lane.
    pub lane: Option<LaneName>,
    /// Its model.
    pub model: ModelName,
    /// The money set aside.
    pub reserved: Usd,
    /// When that was done.
    pub since: Timestamp,
}

impl Spend {
    /// The money of a run or a watch that has made no call.
    pub fn new(cap: Option<Usd>, caps: Caps, is_watch: bool) -> Self {
        Self {
            cap,
            caps,
            is_watch,
            raised: BTreeMap::new(),
            by_lane: BTreeMap::new(),
            settled: Usd::ZERO,
            unmeasured: Usd::ZERO,
            open: BTreeMap::new(),
            calls: 0,
            tokens_in: 0,
            tokens_out: 0,
            energy_kwh: 0.0,
        }
    }

    /// Takes note of an entry, whose task is in `lane`.
    pub fn apply(&mut self, entry: &Entry, lane: Option<&LaneName>) {
        match &entry.event {
            Event::ModelCall { call, model, reserved_usd, .. } => {
                self.calls += 1;
                let (task, model) = (entry.task_id.clone(), model.clone());
                self.open.insert(
                    *call,
                    OpenCall {
                        call: *call,
                        task,
                        lane: lane.cloned(),
                        model,
                        reserved: *reserved_usd,
                        since: entry.time,
                    },
                );
            }
            Event::Receipt(receipt) => {
                if let Some(lane) = self.open.remove(&receipt.call).and_then(|call| call.lane) {
                    *self.by_lane.entry(lane).or_default() += receipt.cost_usd;
                }
                self.settled += receipt.cost_usd;
                self.energy_kwh += receipt.energy_kwh.unwrap_or_default();
                if !receipt.measured {
                    self.unmeasured += receipt.cost_usd;
                }
                self.tokens_in = self.tokens_in.saturating_add(receipt.tokens_in.unwrap_or(0));
                self.tokens_out = self.tokens_out.saturating_add(receipt.tokens_out.unwrap_or(0));
            }
            _ => {}
        }
    }

    /// The money set aside for calls in flight.
    pub fn reserved(&self) -> Usd {
        self.open.values().map(|call| call.reserved).sum()
    }

    /// The amount of `cap`, if there is such a cap.
    pub fn limit(&self, cap: &Cap) -> Option<Usd> {
        match cap {
            Cap::Run => self.cap.or((!self.is_watch).then_some(Usd::ZERO)),
            _ => self.raised.get(cap).copied().or_else(|| self.caps.of(cap)),
        }
    }

    /// What the calls of `lane` have cost, and what those in flight have set aside.
    pub fn of_lane(&self, lane: &LaneName) -> (Usd, Usd) {
        let open = self.open.values().filter(|call| call.lane.as_ref() == Some(lane));
        (self.by_lane.get(lane).copied().unwrap_or_default(), open.map(|call| call.reserved).sum())
    }

    pub(super) fn raise(&mut self, Raise { of, cap_usd }: Raise) {
        match of {
            Cap::Run => self.cap = Some(cap_usd),
            other => drop(self.raised.insert(other, cap_usd)),
        }
    }

    /// A changed setting is a later word than any answer.
    pub(super) fn set_caps(&mut self, caps: &Caps) {
        self.raised.retain(|cap, _| caps.of(cap) == self.caps.of(cap));
        self.caps = caps.clone();
    }

    /// The id of the next call.
    pub fn next_call(&self) -> CallId {
        CallId(self.calls + 1)
    }
}

impl OpenCall {
    /// The receipt of this call, which ended `how` at the time `ended`, if that is known.
    pub fn receipt(&self, lane: LaneName, how: &Settlement, ended: Option<Timestamp>) -> Receipt {
        let (usage, cost, error) = match how {
            Settlement::Replied { measured, .. } => {
                (measured.map(|(usage, _)| usage), measured.map(|(_, cost)| cost), None)
            }
            Settlement::Refused(why) => (None, Some(Usd::ZERO), Some(why.clone())),
            Settlement::Broken(why) => (None, None, Some(why.clone())),
        };
        let energy = match how {
            Settlement::Replied { energy, .. } => *energy,
            _ => None,
        };
        Receipt {
            call: self.call,
            lane,
            worker: None,
            provider: self.model.provider().to_owned(),
            model: self.model.clone(),
            time_ms: ended
                .and_then(|ended| ended.duration_since(self.since).as_millis().try_into().ok()),
            tokens_in: usage.map(|usage| usage.prompt()),
            tokens_out: usage.map(|usage| usage.output),
            tokens_think: usage.and_then(|usage| usage.reasoning),
            usage,
            cost_usd: cost.unwrap_or(self.reserved),
            measured: cost.is_some(),
            energy_kwh: energy.map(|energy| energy.kwh),
            energy_source: energy.map(|energy| energy.source),
            echo_cos: None,
            artifacts: match how {
                Settlement::Replied { reply, .. } => vec![reply.digest().clone()],
                _ => Vec::new(),
            },
            error,
            contract_version: CONTRACT_VERSION.to_owned(),
        }
    }
}
