//! Internal to Provost: KPIs from a tree.
//!
//! This crate runs nothing. It says which command tests a tree ([`detect`]), reads what that
//! command printed ([`TestRun::read`]) and holds the result against the base's ([`judge`]).

/// A regular expression that is compiled once, on first use.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($text).expect("a pattern in the source is valid")
        });
        &*PATTERN
    }};
}

mod detect;
mod feedback;
mod judge;
mod run;
mod runners;
mod site;
mod suite;
mod work;

pub use detect::{detect, environment};
pub use feedback::feedback;
pub use judge::{judge, worth_rerun};
pub use run::{TestRun, reconcile};
pub use site::{Ran, Shell, Site};
pub use suite::{Counts, Outcome};
pub use work::{Work, hold_to};
