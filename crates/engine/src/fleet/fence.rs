//! Keeps a worker that was given up on out of the record.
//!
//! It is checked inside each transaction, under the run's lock. No model call goes out before its
//! reservation is written, and no work counts before its step's end is. So a worker behind the fence
//! can neither spend nor deliver, however long it was frozen or cut off.

use provost_core::Error;
use provost_core::id::TaskId;
use provost_core::state::RunState;
use tokio_util::sync::CancellationToken;

/// One taker's right to write for one step.
#[derive(Clone)]
pub(crate) struct Fence {
    pub(super) task: Option<TaskId>,
    /// The number of the event in which it took the step.
    pub(super) number: u64,
    /// Fires once the right is known to be gone, and whoever fires it gives the right up.
    pub(super) lost: CancellationToken,
}

impl Fence {
    /// Whether its taker may still write to a run in this `state`.
    pub(crate) fn holds(&self, state: &RunState) -> bool {
        if !state.fleet.admits(&self.task, self.number) {
            self.lost.cancel();
        }
        !self.lost.is_cancelled()
    }

    /// What a write is refused with.
    pub(crate) fn refusal() -> Error {
        Error::machine("this worker was given up on, and its step has gone to another")
    }
}
