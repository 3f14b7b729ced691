//! A run whose steps are taken by workers on other machines.
//!
//! Its decisions are those of any run. Only their effects are recorded too, as errands, since
//! whoever decides is not who acts. Whether and where an errand is tried is up to the dispatcher.

mod roster;
mod shipment;
mod stage;

use serde::{Deserialize, Serialize};

pub use self::roster::{Duty, FleetSummary, Roster, Taker, WorkerSummary};
pub use self::shipment::*;
pub use self::stage::Stage;
use crate::id::{LaneName, RunId};
use crate::state::{Halt, Phase, RunState};
use crate::status::PauseReason;

/// Work for one worker: a step and any that follow from it at once, or the run's ending.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Errand {
    /// Its run.
    pub run: RunId,
    /// The number of the event that made it due.
    pub number: u64,
    /// The lane that a worker has to serve; with none, any worker will do.
    pub lane: Option<LaneName>,
}

/// What is left to workers at one moment.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Round {
    /// All errands that are due, taken or not, oldest first.
    pub errands: Vec<Errand>,
    /// The number of the last event that it rests on.
    pub seq: u64,
    /// Whether no more will come, unless the run is submitted again.
    pub is_at_rest: bool,
}

impl RunState {
    /// Whether it has ever been submitted to a fleet. It then stays there.
    pub fn is_on_fleet(&self) -> bool {
        self.fleet.terms.is_some()
    }

    /// Whether it goes on by itself, given whether a process `is_driving` it. A fleet's run needs
    /// none: it lives until its record says that it rests.
    pub fn is_live(&self, is_driving: bool) -> bool {
        match (self.phase, &self.halt) {
            _ if !self.is_on_fleet() => is_driving,
            (Phase::Working | Phase::Ending, _) => true,
            (Phase::Paused(PauseReason::UsageLimit), Some(Halt::Limit(limit))) => {
                limit.resets.is_some()
            }
            // It has yet to act on a request that came during its wait.
            (Phase::Paused(PauseReason::UsageLimit), Some(Halt::Pause | Halt::Stop(_))) => true,
            (Phase::Paused(_) | Phase::Ended(_), _) => false,
        }
    }

    /// What is left to workers, in this state after the event `seq`.
    pub fn round(&self, seq: u64) -> Round {
        let errands = self.fleet.duties().map(|duty| {
            let task = duty.task.as_ref().and_then(|id| self.task(id.as_str()));
            let lane = task.map(|task| task.card.lane.clone());
            Errand { run: self.id.clone(), number: duty.errand, lane }
        });
        let mut errands: Vec<_> = errands.collect();
        errands.sort();
        Round { errands, seq, is_at_rest: !self.is_live(false) }
    }
}
