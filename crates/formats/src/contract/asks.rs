//! What a gate can measure of a change policy.

use provost_core::contract::{Asks, Statement, plain};
use provost_core::error::did_you_mean;
use provost_core::{Error, Result};

use super::rules::Words;

type Slot = fn(&mut Asks) -> &mut Option<Statement>;

/// One thing that can be asked for.
struct Demand {
    /// Its name under `requires`.
    name: &'static str,
    /// A point asks for it if it has a phrase of each list.
    phrases: [&'static [&'static str]; 2],
    slot: Slot,
}

const TESTS: &[&str] = &["test", "tests"];

const DEMANDS: [Demand; 6] = [
    Demand {
        name: "todo_list",
        phrases: [&["todo"], &["list", "plan", "lock", "locked"]],
        slot: |asks| &mut asks.todo_list,
    },
    Demand {
        name: "positive_tests",
        phrases: [TESTS, &["positive", "happy path"]],
        slot: |asks| &mut asks.positive_tests,
    },
    Demand {
        name: "negative_tests",
        phrases: [
            TESTS,
            &["negative", "error case", "error cases", "error paths", "failure cases"],
        ],
        slot: |asks| &mut asks.negative_tests,
    },
    Demand {
        name: "regression_tests",
        phrases: [TESTS, &["regression"]],
        slot: |asks| &mut asks.regression_tests,
    },
    Demand {
        name: "feature_flag",
        phrases: [
            &["feature flag", "feature flags"],
            &["add", "behind", "gate", "gated", "guard", "guarded", "rollout", "use", "wrap"],
        ],
        slot: |asks| &mut asks.feature_flag,
    },
    Demand {
        name: "readme_update",
        phrases: [&["readme"], &["update", "updated", "updates"]],
        slot: |asks| &mut asks.readme_update,
    },
];

/// Words that make a point advice, or a ban.
const HEDGES: [&str; 11] = [
    "consider",
    "do not",
    "don t",
    "if needed",
    "if possible",
    "need not",
    "never",
    "optional",
    "where appropriate",
    "where possible",
    "when needed",
];

/// Adds what one point of a change policy asks for.
pub(super) fn note(asks: &mut Asks, point: &Statement) {
    let words = Words::of(&point.text);
    if words.any(&["flag", "flags"]) && asks.flag_prefix.is_none() {
        asks.flag_prefix = flag_prefix(&point.text);
    }
    for Demand { phrases, slot, .. } in &DEMANDS {
        if !words.any(&HEDGES) && phrases.iter().all(|any| words.any(any)) {
            slot(asks).get_or_insert_with(|| point.clone());
        }
    }
}

/// Adds an entry of `requires`.
pub(super) fn require(asks: &mut Asks, entry: Statement) -> Result<()> {
    let Some(demand) = DEMANDS.iter().find(|it| plain(it.name) == plain(&entry.text)) else {
        return Err(Error::input(format!("a contract cannot require `{}`", entry.text))
            .hint(did_you_mean(&entry.text, DEMANDS.iter().map(|it| it.name))));
    };
    *(demand.slot)(asks) = Some(entry);
    Ok(())
}

/// The `L9_ENABLE_` of `L9_ENABLE_*`.
fn flag_prefix(text: &str) -> Option<String> {
    let is_in_name = |it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_';
    let start = text.split_once("_*")?.0.rsplit(|it| !is_in_name(it)).next()?;
    (!start.is_empty()).then(|| format!("{start}_"))
}
