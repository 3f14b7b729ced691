//! Ends the steps of a run that halts, or whose process is to leave.

use std::time::{Duration, Instant};

use provost_core::state::Halt;

use crate::run::Run;

/// How long a pause waits for a command, and for a model call, whose money a cut would waste.
const GRACE: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(20));

/// Brings the steps of a run to a stop: first at their next clean place, and then at once.
#[derive(Default)]
pub(crate) struct WindDown(Option<Instant>);

impl WindDown {
    /// To be called again and again. Without a `halt`, it is this process that is to leave.
    pub(crate) fn press(&mut self, run: &Run, halt: Option<&Halt>, is_calling: bool) {
        run.winding_down.cancel();
        let grace = if is_calling { GRACE.1 } else { GRACE.0 };
        if matches!(halt, Some(Halt::Stop(_)))
            || self.0.get_or_insert_with(Instant::now).elapsed() > grace
        {
            run.aborting.cancel();
        }
    }
}
