//! The Test Anything Protocol (node:test, tape, bats and others), and node:test's `spec` reporter.

use regex::Regex;

use super::{Cursor, Found, indent, number};
use crate::suite::{Outcome, Suite};

/// Tests from a runner that reports a group after its members, which it indents.
#[derive(Default)]
struct Nested {
    tests: Vec<(usize, String, Outcome)>,
    /// Has no tests yet, and counts the room that their groups' names take.
    suite: Suite,
}

impl Nested {
    fn add(&mut self, depth: usize, name: &str, outcome: Outcome) {
        if self.suite.is_full() {
            return;
        }
        let members = self.tests.iter_mut().rev().take_while(|(inner, ..)| *inner > depth);
        let mut worst = None;
        for (inner, member, outcome) in members {
            if !self.suite.take_room(name.len()) {
                return;
            }
            (*inner, *member) = (depth, format!("{name} > {member}"));
            worst = worst.max(Some(*outcome));
        }
        // A group only repeats its members, unless it failed by itself.
        if worst.is_none_or(|worst| outcome == Outcome::Failed && worst != Outcome::Failed) {
            self.tests.push((depth, name.to_owned(), outcome));
        }
    }

    fn into_suite(self) -> Suite {
        let mut suite = self.suite;
        for (_, name, outcome) in self.tests {
            suite.add(name, outcome);
        }
        suite
    }
}

fn plan() -> &'static Regex {
    pattern!(r"^1\.\.([0-9]+)( #.*)?$")
}

pub(super) fn is_plan_or_failure(line: &str) -> bool {
    plan().is_match(line) || line.starts_with("not ok ")
}

/// One TAP stream, whose plan comes first or last.
pub(super) fn tap(at: Cursor) -> Found {
    let plan = plan();
    let point = pattern!(r"^ *(ok|not ok)(?: ([0-9]+))?(?: -)?( .*)?$");
    let plan_first =
        plan.is_match(at.line) && at.rest.iter().take(5).any(|line| point.is_match(line));
    // A stream that broke off before its plan must not hide a failure.
    let plan_last =
        pattern!(r"^(not )?ok 1( |$)").is_match(at.line) && at.rest.len() >= at.ends.tap;
    if !at.line.starts_with("TAP version ") && !plan_first && !plan_last {
        return None;
    }
    let mut points = Nested::default();
    // tape's points are assertions, and its tests are the comments above them.
    let mut headed = Suite::default();
    let (mut planned, mut done, mut length) = (None, 0, 0);
    let mut yaml = None;

    for &line in at.rest {
        if planned.is_some_and(|planned| done >= planned) {
            break;
        }
        length += 1;
        if let Some(depth) = yaml {
            yaml = (indent(line) != depth || line.trim() != "...").then_some(depth);
        } else if line.trim() == "---" && length > 1 && point.is_match(at.rest[length - 2]) {
            yaml = Some(indent(line));
        } else if let Some(found) = plan.captures(line) {
            planned = Some(number(&found[1]));
            if done > 0 {
                break;
            }
        } else if let Some(heading) = line.strip_prefix("# ") {
            headed.add(heading.strip_prefix("SKIP ").unwrap_or(heading), Outcome::Skipped);
        } else if let Some(found) = point.captures(line).filter(|_| line.trim() != "ok") {
            let text = found.get(3).or(found.get(2)).map_or("", |text| text.as_str());
            let (name, directive) = text.split_once(" # ").unwrap_or((text, ""));
            let outcome = match &found[1] {
                _ if pattern!(r"(?i)^(skip|todo)").is_match(directive) => Outcome::Skipped,
                "ok" => Outcome::Passed,
                _ => Outcome::Failed,
            };
            points.add(indent(line), name.trim(), outcome);
            done += usize::from(indent(line) == 0);
            if let Some((_, test)) = headed.tests.last_mut()
                && (*test == Outcome::Skipped || outcome == Outcome::Failed)
            {
                *test = outcome;
            }
        }
    }
    let is_tape = !points.suite.is_full()
        && at.rest.iter().skip(length).take(2).any(|line| line.starts_with("# pass  "))
        && headed.named().ran() > 0
        && (headed.named().failed > 0)
            == points.tests.iter().any(|point| point.2 == Outcome::Failed);
    let mut suite = if is_tape { headed } else { points.into_suite() };
    if planned != Some(done) {
        suite.break_off("the TAP stream", planned);
    }
    Some((suite, length))
}

/// node:test's report for people, which is the default from Node.js 23 on.
pub(super) fn node_spec(at: Cursor) -> Found {
    pattern!(r"^ℹ tests [0-9]+$").find(at.line)?;
    let result = pattern!(r"^ *([✔✖﹣⚠▶]) (.*) \([0-9.]+ms\)( # .*|)$");
    let mut tests = Nested::default();
    for line in at.before {
        let Some(found) = result.captures(line) else { continue };
        let (_, [mark, name, directive]) = found.extract();
        let outcome = match (mark, directive) {
            ("✔" | "▶", "") => Outcome::Passed,
            ("✖", "") => Outcome::Failed,
            _ => Outcome::Skipped,
        };
        tests.add(indent(line), name, outcome);
    }
    let mut suite = tests.into_suite();
    let totals = at.rest.iter().take_while(|line| line.starts_with("ℹ "));
    if suite.named().failed == 0 {
        let failed = totals.clone().find_map(|line| line.strip_prefix("ℹ fail "));
        suite.unnamed.failed = failed.map_or(0, number);
    }
    Some((suite, totals.count()))
}
