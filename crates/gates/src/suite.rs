//! What one runner reported, in words that all runners share.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// How long the names of all tests may be together. Each repeats the titles of its groups, so a
/// small report can stand for any amount.
const MOST_NAME_BYTES: usize = 64 << 20;
/// What a test takes beside its name, so that short names have a limit too.
const BYTES_A_TEST: usize = 32;

/// How one test ended, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It passed.
    Passed,
    /// It both failed and passed on the same tree, which counts as a pass.
    Flaky,
    /// It did not run, or was expected to fail.
    Skipped,
    /// It failed.
    Failed,
}

impl Outcome {
    pub(crate) fn is_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky)
    }
}

/// How many tests ended in each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Flaky tests are among these.
    pub passed: usize,
    /// Errors are among these.
    pub failed: usize,
    /// Expected failures are among these.
    pub skipped: usize,
}

impl Counts {
    /// The tests that gave a verdict.
    pub fn ran(self) -> usize {
        self.passed + self.failed
    }

    pub(crate) fn of(outcomes: impl IntoIterator<Item = Outcome>) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            match outcome {
                Outcome::Passed | Outcome::Flaky => counts.passed += 1,
                Outcome::Failed => counts.failed += 1,
                Outcome::Skipped => counts.skipped += 1,
            }
        }
        counts
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            passed: self.passed + other.passed,
            failed: self.failed + other.failed,
            skipped: self.skipped + other.skipped,
        }
    }

    fn minus(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_sub(other.passed),
            failed: self.failed.saturating_sub(other.failed),
            skipped: self.skipped.saturating_sub(other.skipped),
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed", self.passed)?;
        for (count, word) in [(self.failed, "failed"), (self.skipped, "skipped")] {
            if count > 0 {
                write!(f, ", {count} {word}")?;
            }
        }
        Ok(())
    }
}

/// One report of one runner: a pytest session, a Rust test binary, a Go package.
#[derive(Debug, Default)]
pub(crate) struct Suite {
    /// In the runner's order. Several tests may share a name.
    pub(crate) tests: Vec<(String, Outcome)>,
    /// Tests that the runner counted without naming them.
    pub(crate) unnamed: Counts,
    /// What went wrong outside any test, so that tests may not have run.
    pub(crate) faults: Vec<String>,
    /// Tests ran that the runner neither named nor counted.
    pub(crate) uncounted: bool,
    /// A filter left tests out.
    pub(crate) filtered: bool,
    /// The runner said that there are no tests, for which some exit with a failure.
    pub(crate) none_found: bool,
    /// The file that holds it, if it was not printed.
    pub(crate) file: String,
    /// How much of [`MOST_NAME_BYTES`] it has taken.
    bytes: usize,
    latest: HashMap<String, usize>,
}

impl Suite {
    /// A report that tells of nothing but a fault.
    pub(crate) fn broken(fault: String) -> Self {
        Self { faults: vec![fault], ..Self::default() }
    }

    /// The same, as the report in the file at `path`.
    pub(crate) fn kept_in(self, path: &str) -> Self {
        Self { file: path.to_owned(), ..self }
    }

    /// Adds a test, even if another has its name.
    pub(crate) fn add(&mut self, name: impl Into<String>, outcome: Outcome) {
        let name = name.into();
        if !self.take_room(name.len()) {
            return;
        }
        self.latest.insert(name.clone(), self.tests.len());
        self.tests.push((name, outcome));
    }

    /// Whether it takes no more tests, so that no more names need be put together.
    pub(crate) fn is_full(&self) -> bool {
        self.bytes > MOST_NAME_BYTES
    }

    /// Whether there is room for a name of `length`. The first time that there is none is a fault.
    pub(crate) fn take_room(&mut self, length: usize) -> bool {
        if !self.is_full() {
            self.bytes += length + BYTES_A_TEST;
            if self.is_full() {
                self.faults.insert(0, "the names of the tests take more than 64 MiB".to_owned());
            }
        }
        !self.is_full()
    }

    /// Adds a fault that repeats a name.
    pub(crate) fn add_fault(&mut self, fault: String) {
        if self.take_room(fault.len()) {
            self.faults.push(fault);
        }
    }

    /// Adds a test that the runner may mention more than once. The worst outcome stands.
    pub(crate) fn mention(&mut self, name: &str, outcome: Outcome) {
        match self.latest.get(name).and_then(|&index| self.tests.get_mut(index)) {
            Some((_, known)) => *known = outcome.max(*known),
            None => self.add(name, outcome),
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.latest.contains_key(name)
    }

    pub(crate) fn named(&self) -> Counts {
        Counts::of(self.tests.iter().map(|&(_, outcome)| outcome))
    }

    /// Takes the runner's totals. They add to the named tests and never overrule them.
    pub(crate) fn totals(&mut self, totals: Counts) {
        self.unnamed = totals.minus(self.named());
    }

    /// Notes that the report breaks off.
    pub(crate) fn break_off(&mut self, runner: &str, announced: Option<usize>) {
        let named = self.named();
        let done = named.ran() + named.skipped;
        self.faults.push(match announced {
            Some(all) => format!("{runner} ended after {done} of {}", tests(all)),
            None => format!("{runner} ended unfinished after {}", tests(done)),
        });
    }
}

/// The reports of one command, which share the room for names.
#[derive(Default)]
pub(crate) struct Suites {
    pub(crate) list: Vec<Suite>,
    bytes: usize,
}

impl Suites {
    /// Adds a report, and says whether there is room for another.
    pub(crate) fn add(&mut self, mut suite: Suite) -> bool {
        suite.take_room(self.bytes);
        self.bytes = suite.bytes;
        self.list.push(suite);
        self.bytes <= MOST_NAME_BYTES
    }
}

/// `1 test`, `2 tests`.
pub(crate) fn tests(count: usize) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}
