//! What a task does when the code index has fallen behind its files.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How far behind the index may be before it counts as stale.
pub const STALE_AFTER: Duration = Duration::from_secs(120);

/// How much it matters that a task works from current answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criticality {
    /// It would rather go on.
    #[default]
    Low,
    /// It would rather wait.
    High,
}

/// What becomes of a question to the index while a refresh is queued.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Course {
    /// It waits for the refresh, for at most this long.
    WaitFor(Duration),
    /// It waits for the refresh, however long that takes.
    Wait,
    /// It is answered from the stale index, with a warning in the receipt.
    GoOn,
}

impl Criticality {
    /// Whether it is the default, which a stored plan leaves out.
    pub fn is_low(&self) -> bool {
        *self == Self::Low
    }

    /// The course when the oldest change that the index lacks is `behind` old.
    pub fn course(self, behind: Duration, stale_after: Duration) -> Course {
        match (self, stale_after.checked_sub(behind)) {
            (Self::High, _) => Course::Wait,
            (Self::Low, Some(left)) => Course::WaitFor(left),
            (Self::Low, None) => Course::GoOn,
        }
    }
}

/// The warning for an answer from an index that was `seconds` behind.
pub fn warning(seconds: u64) -> String {
    format!("the code index was stale, {seconds} s behind the files; a refresh was queued")
}
