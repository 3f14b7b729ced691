//! Words for a run that is paused at a provider's usage limit.

use provost_core::provider::UsageLimit;
use provost_engine::narrate::at_limit;

use crate::terminal::one_line;

/// Whose limit it is, and when it resets by the user's clock.
pub(crate) fn at(limit: &UsageLimit) -> String {
    one_line(at_limit(limit), 140)
}

/// The same, and whether a process waits for the reset.
pub(super) fn why(limit: &UsageLimit, live: bool) -> String {
    at(limit) + if live { "; it then goes on by itself" } else { "" }
}
