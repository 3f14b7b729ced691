//! What was found, counted once for each test.

use std::collections::BTreeMap;

use provost_core::kpi::{Evidence, Kpi};

use crate::judge::list;
use crate::suite::tests;

pub(super) const NAME: &str = "tests_weakened";

/// How a test was weakened. It is reported under the first that applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    Skipped,
    Gone,
    PassesByEdit,
    ChecksLess,
    Unchecked,
}

#[derive(Default)]
pub(super) struct Findings {
    named: BTreeMap<String, Way>,
    /// Sentences about tests that have no names, each with how many it counts for.
    unnamed: Vec<(usize, String)>,
    evidence: Vec<Evidence>,
}

impl Findings {
    pub(super) fn add(&mut self, name: &str, way: Way) {
        let known = self.named.entry(name.to_owned()).or_insert(way);
        *known = way.min(*known);
    }

    pub(super) fn add_unnamed(&mut self, count: usize, sentence: String) {
        self.unnamed.push((count, sentence));
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    pub(super) fn show(&mut self, places: impl IntoIterator<Item = Evidence>) {
        for place in places {
            if self.evidence.len() < 100 && !self.evidence.contains(&place) {
                self.evidence.push(place);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.named.is_empty() && self.unnamed.is_empty()
    }

    pub(super) fn into_kpi(self) -> Kpi {
        if self.is_empty() {
            return Kpi::none_of(NAME, 0, "no test was skipped or removed");
        }
        let mut by_way = BTreeMap::<Way, Vec<&str>>::new();
        self.named.iter().for_each(|(name, &way)| by_way.entry(way).or_default().push(name));
        let named = by_way.iter().map(|(way, names)| format!("{}: {}", way.label(), list(names)));
        let parts: Vec<_> = named.chain(self.unnamed.iter().map(|(_, it)| it.clone())).collect();
        // Those without names may be the same tests.
        let count = self.unnamed.iter().map(|&(count, _)| count).fold(self.named.len(), usize::max);
        Kpi::none_of(NAME, count, parts.join("; ")).with(self.evidence)
    }
}

impl Way {
    fn label(self) -> &'static str {
        match self {
            Self::Skipped => "newly skipped",
            Self::Gone => "no longer run",
            Self::PassesByEdit => "fail on the new code as the base has them",
            Self::ChecksLess => "check less",
            Self::Unchecked => "changed how tests are run",
        }
    }
}

/// `2 tests fewer ran than on the base`.
pub(super) fn fewer(count: usize) -> String {
    format!("{} fewer ran than on the base", tests(count))
}
