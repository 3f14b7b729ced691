//! Rust's runners: the standard test harness and nextest.

use std::collections::BTreeMap;

use super::{Cursor, Found, count, counts, number};
use crate::suite::{Outcome, Suite};

/// One test binary, from `running 4 tests` to `test result:`.
pub(super) fn libtest(at: Cursor) -> Found {
    let announced = number(&pattern!(r"^running ([0-9]+) tests?$").captures(at.line)?[1]);
    let mut outcomes = BTreeMap::new();
    let mut running = None;
    let mut failures: Option<Vec<&str>> = None;
    let mut closing = None;
    let mut length = at.rest.len();

    for (index, &line) in at.rest.iter().enumerate().skip(1) {
        // A test may start a test binary of its own, whose totals are not this one's.
        if line.contains("test result: ")
            && count(line, &["passed", "failed", "ignored", "measured"]) == announced
        {
            (closing, length) = (Some(line), index + 1);
            break;
        } else if line == "failures:" || line == "successes:" {
            failures = Some(Vec::new());
        } else if let Some(names) = &mut failures {
            names.extend(line.strip_prefix("    "));
        } else if binary(line).is_some() || line.starts_with("   Doc-tests ") {
            length = index;
            break;
        } else {
            // What a test prints uncaptured comes between its name and its verdict.
            let mut verdict = line;
            if let Some(found) = pattern!(r"^test (.+?) \.\.\. ?(.*)").captures(line) {
                let (_, [name, after]) = found.extract();
                (running, verdict) = (Some(name), after);
            }
            if let Some(outcome) = libtest_outcome(verdict)
                && let Some(name) = running.take()
            {
                outcomes.insert(place(name), outcome);
            }
        }
    }
    if closing.is_some_and(|line| count(line, &["failed"]) > 0) {
        outcomes.extend(failures.into_iter().flatten().map(|name| (place(name), Outcome::Failed)));
    }

    let mut suite = Suite::default();
    let binary = at.before.iter().rev().find_map(|line| binary(line));
    for ((name, _), outcome) in outcomes {
        if suite.is_full() {
            break;
        }
        suite.add(binary.map_or(name.to_owned(), |binary| format!("{binary}::{name}")), outcome);
    }
    match closing {
        Some(line) => {
            suite.totals(counts(line, &["ignored"]));
            suite.filtered = count(line, &["filtered"]) > 0;
        }
        None => suite.break_off(binary.unwrap_or("a test binary"), Some(announced)),
    }
    Some((suite, length))
}

/// The name of the binary that a `Running` line starts, without its hash.
fn binary(line: &str) -> Option<&str> {
    let found = pattern!(r"^ +Running .*/([^/ ]+)-[0-9a-f]{16}\b").captures(line)?;
    Some(found.get(1)?.as_str())
}

/// A test's lasting name, and the line of a doc test, which moves with every edit above it and
/// so only serves to order the examples of one item.
fn place(name: &str) -> (&str, usize) {
    let name = pattern!(r" - (should panic|compile( fail)?)$").split(name).next().unwrap_or(name);
    match name.strip_suffix(')').and_then(|name| name.rsplit_once(" (line ")) {
        Some((name, line)) => (name.trim_end_matches(" -"), number(line)),
        None => (name, 0),
    }
}

fn libtest_outcome(verdict: &str) -> Option<Outcome> {
    match verdict.split([',', ' ']).next()? {
        "ok" => Some(Outcome::Passed),
        "FAILED" => Some(Outcome::Failed),
        "ignored" => Some(Outcome::Skipped),
        _ => None,
    }
}

/// One run of nextest, from `Starting 5 tests` to `Summary`.
pub(super) fn nextest(at: Cursor) -> Found {
    let announced = number(&pattern!(r"^ +Starting ([0-9]+) tests? across ").captures(at.line)?[1]);
    let status = pattern!(r"^ *(TRY [0-9]+ )?([A-Z][A-Z+-]+) \[[^\]]*\] (?:\([^)]*\) +)?(\S+ .+)");
    let end = at.rest.iter().position(|line| pattern!(r"^ +Summary \[").is_match(line));
    let lines = &at.rest[..end.map_or(at.rest.len(), |end| end + 1)];

    // The last try of a test decides.
    let mut outcomes = BTreeMap::new();
    for found in lines.iter().filter_map(|line| status.captures(line)) {
        let outcome = match &found[2] {
            "PASS" | "LEAK" if found.get(1).is_some() => Outcome::Flaky,
            "PASS" | "LEAK" => Outcome::Passed,
            "SKIP" => Outcome::Skipped,
            "SLOW" | "START" | "RETRY" | "DELAY" | "SETUP" | "TERMINATING" => continue,
            _ => Outcome::Failed,
        };
        outcomes.insert(found[3].to_owned(), outcome);
    }
    let mut suite = Suite::default();
    for (name, outcome) in outcomes {
        suite.add(name, outcome);
    }
    match end {
        Some(end) => suite.totals(counts(lines[end], &["skipped"])),
        None => suite.break_off("nextest", Some(announced)),
    }
    suite.none_found = announced == 0;
    Some((suite, lines.len()))
}
