//! Internal to Provost: KPIs from a tree.
//!
//! A gate measures [`Work`], and starts programs only through a [`Site`]. [`Work::test`] is the
//! gate of the tests, and [`Work::measure`] runs all others.

/// A regular expression that is compiled once, on first use.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($text).expect("a pattern in the source is valid")
        });
        &*PATTERN
    }};
}

mod affected;
pub mod asks;
pub mod blocked;
mod canary;
mod data;
mod detect;
pub mod docs;
mod echo;
mod feedback;
mod indexed;
mod judge;
pub mod kept;
mod lint;
pub mod module;
mod named;
pub mod narrative;
mod new_tests;
pub mod openapi;
mod pace;
pub mod packs;
pub mod postgres;
mod pre_commit;
mod reports;
mod retry;
pub mod rules;
mod run;
mod runners;
mod runs;
mod scripts;
mod select;
mod site;
mod source;
mod stubs;
mod suite;
mod suites;
pub mod syntax;
mod tester;
mod tests;
pub mod todo;
mod tricks;
mod users;
mod weakened;
mod work;

pub use data::Tally;
pub use detect::{detect, detect_suites, environment};
pub use feedback::feedback;
pub use judge::{judge, worth_rerun};
pub use pace::{LONGEST_BASELINE, time_limit};
pub use run::{TestRun, reconcile};
pub use site::{Ran, Shell, Site};
pub use stubs::added as stubs_added;
pub use suite::{Counts, Outcome};
pub use suites::Choice;
pub use tester::{Tested, Tester};
pub use tests::Verdict;
pub use work::{Work, hold_to};
