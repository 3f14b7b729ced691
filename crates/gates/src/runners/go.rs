//! `go test`.

use std::collections::HashSet;

use super::{Cursor, Found};
use crate::suite::{Outcome, Suite};

/// How far down a test is known to be the parent of others.
const DEEPEST: usize = 64;

/// One package, from its first test to the line that names it.
pub(super) fn package(at: Cursor) -> Found {
    let closing = pattern!(r"^(ok  |FAIL|\?   )\t(\S+)(.*)");
    let verdict = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\)$");
    let starts = |line: &str| line.starts_with("=== RUN ");
    if !starts(at.line) && !verdict.is_match(at.line) && !closing.is_match(at.line) {
        return None;
    }
    let end = at.rest.iter().position(|line| closing.is_match(line));
    let lines = &at.rest[..end.map_or(at.rest.len(), |end| end + 1)];
    let last = lines.last().and_then(|line| closing.captures(line));
    let [status, package, note] = last.map_or(["", "go test", ""], |found| found.extract().1);

    let verdicts: Vec<_> = lines
        .iter()
        .filter_map(|line| verdict.captures(line))
        .map(|found| match found.extract().1 {
            ["PASS", name] => (name, Outcome::Passed),
            ["SKIP", name] => (name, Outcome::Skipped),
            [_, name] => (name, Outcome::Failed),
        })
        .collect();
    let (mut parents, mut parents_of_failures) = (HashSet::new(), HashSet::new());
    for &(name, outcome) in &verdicts {
        for (slash, _) in name.match_indices('/').take(DEEPEST) {
            parents.insert(&name[..slash]);
            if outcome == Outcome::Failed {
                parents_of_failures.insert(&name[..slash]);
            }
        }
    }
    let mut suite = Suite::default();
    for &(name, outcome) in &verdicts {
        // A parent only repeats its subtests, unless it failed by itself.
        let own_failure = outcome == Outcome::Failed && !parents_of_failures.contains(name);
        if (own_failure || !parents.contains(name)) && suite.take_room(package.len()) {
            suite.mention(&format!("{package} {name}"), outcome);
        }
    }

    let started = lines.iter().filter(|line| starts(line)).count();
    let panicked = status == "FAIL" && lines.iter().any(|line| line.starts_with("panic: "));
    if end.is_none() || panicked || verdicts.len() < started {
        suite.break_off(package, None);
    } else if status == "FAIL" && suite.named().failed == 0 {
        let how =
            if note.ends_with("failed]") { "did not build" } else { "failed outside its tests" };
        suite.faults.push(format!("{package} {how}"));
    } else {
        suite.filtered = note.ends_with("[no tests to run]");
        suite.uncounted = started == 0 && !suite.filtered && !status.starts_with('?');
    }
    Some((suite, lines.len()))
}
