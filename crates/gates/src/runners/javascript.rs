//! Jest, Vitest, Mocha, AVA and uvu.

use super::{Cursor, Found, count, counts, indent, number};
use crate::suite::{Counts, Outcome, Suite};

/// The headings above a line, where groups are shown by indentation.
#[derive(Default)]
struct Outline<'a>(Vec<(usize, &'a str)>);

impl<'a> Outline<'a> {
    fn enter(&mut self, depth: usize, title: &'a str) {
        self.0.retain(|&(outer, _)| outer < depth);
        self.0.push((depth, title));
    }

    fn path(&self) -> String {
        self.0.iter().map(|&(_, title)| title).collect::<Vec<_>>().join(" > ")
    }
}

fn without_duration(name: &str) -> &str {
    pattern!(r" \([0-9.]+ ?m?s(, [^)]*)?\)$")
        .find(name)
        .map_or(name, |found| &name[..found.start()])
}

pub(super) fn is_jest_totals(line: &str) -> bool {
    pattern!(r"^Tests: +.*[0-9]+ total$").is_match(line)
}

/// Jest names every test with `--verbose`, and otherwise only those that fail.
pub(super) fn jest(at: Cursor) -> Found {
    let file = pattern!(r"^ ?(?:PASS|FAIL) +(.*\.[cm]?[jt]sx?( \(.*\))?)$");
    if !file.is_match(at.line) && !is_jest_totals(at.line) {
        return None;
    }
    let ahead = if at.rest.len() >= at.ends.jest { at.rest } else { &[] };
    let end = ahead.iter().position(|line| is_jest_totals(line));
    // Other scripts print `PASS a.js` too, so the totals have to confirm that this is Jest.
    let end = end.or_else(|| {
        at.rest.get(1)?.trim_start().starts_with(['✓', '✕']).then_some(at.rest.len())
    })?;
    let mut suite = Suite::default();
    let (mut outline, mut current, mut listing) = (Outline::default(), "", false);

    for &line in at.rest[..end].iter().take_while(|line| **line != "Summary of all failing tests") {
        if suite.is_full() {
            break;
        } else if let Some(found) = file.captures(line).and_then(|found| found.get(1)) {
            (current, listing) = (without_duration(found.as_str()), true);
            outline.enter(0, current);
        } else if let Some(title) = line.strip_prefix("  ● ") {
            listing = false;
            let name = format!("{current} > {}", title.replace(" › ", " > "));
            if title == "Test suite failed to run" {
                suite.add_fault(format!("{current} could not be loaded"));
            } else if title != "Console" && !suite.has(&name) {
                suite.add(name, Outcome::Failed);
            } else {
                suite.take_room(name.len());
            }
        } else if listing && indent(line) > 0 {
            let marks = [
                ("✓ ", Outcome::Passed),
                ("✕ ", Outcome::Failed),
                ("○ skipped ", Outcome::Skipped),
                ("✎ todo ", Outcome::Skipped),
            ];
            let text = line.trim_start();
            let test =
                marks.iter().find_map(|&(mark, outcome)| Some((text.strip_prefix(mark)?, outcome)));
            outline.enter(indent(line), test.map_or(text, |(name, _)| without_duration(name)));
            if let Some((_, outcome)) = test {
                suite.add(outline.path(), outcome);
            }
        } else {
            listing = false;
        }
    }
    match at.rest.get(end) {
        Some(line) => suite.totals(counts(line, &["skipped", "todo"])),
        None => suite.break_off("Jest", None),
    }
    Some((suite, at.rest.len().min(end + 1)))
}

/// Vitest names every test with `--reporter=verbose`, and otherwise only those that fail.
pub(super) fn vitest(at: Cursor) -> Found {
    pattern!(r"^ +RUN +v[0-9]").find(at.line)?;
    let test = pattern!(r"^ ([✓×↓□]) (.+? > .+?)(?: [0-9]+ms)?(?: \(retry x[0-9]+\))?$");
    let mut suite = Suite::default();
    for (index, &line) in at.rest.iter().enumerate() {
        if pattern!(r"^ +Tests  ([0-9]|no tests)").is_match(line) {
            suite.totals(counts(line, &["skipped", "todo"]));
            return Some((suite, index + 1));
        } else if line.starts_with("No test files found") {
            suite.none_found = true;
            return Some((suite, index + 1));
        } else if let Some(found) = test.captures(line) {
            let outcome = match &found[1] {
                "✓" => Outcome::Passed,
                "×" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            suite.add(&found[2], outcome);
        } else if let Some(name) = line.strip_prefix(" FAIL ").map(str::trim_start) {
            match name.split_once(" [ ") {
                Some((file, _)) if !file.contains(" > ") => {
                    suite.faults.push(format!("{file} could not be loaded"));
                }
                _ if suite.has(name) => {}
                _ => suite.add(name, Outcome::Failed),
            }
        }
    }
    suite.break_off("Vitest", None);
    Some((suite, at.rest.len()))
}

/// Mocha, with names from its `spec` reporter.
pub(super) fn mocha(at: Cursor) -> Found {
    pattern!(r"^  [0-9]+ passing \(").find(at.line)?;
    let mut suite = Suite::default();
    let mut outline = Outline::default();
    for &line in at.before.iter().filter(|line| indent(line) >= 2) {
        if suite.is_full() {
            break;
        }
        let text = line.trim_start();
        let Some(mark) = pattern!(r"^([✔✓-]|[0-9]+\)) ").find(text) else {
            outline.enter(indent(line), text);
            continue;
        };
        outline.enter(indent(line), without_duration(&text[mark.end()..]));
        let outcome = match mark.as_str() {
            "✔ " | "✓ " => Outcome::Passed,
            "- " => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        suite.add(outline.path(), outcome);
    }
    let totals = at.rest[..at.rest.len().min(3)].join(" ");
    suite.totals(Counts {
        passed: count(&totals, &["passing"]),
        failed: count(&totals, &["failing"]),
        skipped: count(&totals, &["pending"]),
    });
    Some((suite, 1))
}

/// AVA, which leaves the passes out of its totals once a test fails.
pub(super) fn ava(at: Cursor) -> Found {
    let total = pattern!(r"^  [0-9]+ (tests? (passed|failed|skipped|todo)|known failures?)$");
    total.find(at.line)?;
    let mut suite = Suite::default();
    let test = pattern!(r"^  (✔|✘ \[fail\]:|✘ \[expected fail\]|- \[skip\]|- \[todo\]) (.+)");
    for found in at.before.iter().filter_map(|line| test.captures(line)) {
        let name = without_duration(&found[2]);
        match &found[1] {
            "✔" => suite.add(name, Outcome::Passed),
            "✘ [fail]:" => suite.add(name, Outcome::Failed),
            _ => suite.add(name, Outcome::Skipped),
        }
    }
    let totals: Vec<_> = at.rest.iter().copied().take_while(|line| total.is_match(line)).collect();
    suite.totals(counts(&totals.join(" "), &["skipped", "todo", "known"]));
    Some((suite, totals.len()))
}

/// uvu, which names only the tests that fail.
pub(super) fn uvu(at: Cursor) -> Found {
    let value = |index: usize, label| Some(number(at.rest.get(index)?.strip_prefix(label)?.trim()));
    let (ran, passed, skipped) =
        (value(0, "  Total:")?, value(1, "  Passed:")?, value(2, "  Skipped:")?);
    let mut suite = Suite::default();
    let failure = pattern!(r#"^ +FAIL  .*?"(.+)"$"#);
    for found in at.before.iter().filter_map(|line| failure.captures(line)) {
        suite.add(&found[1], Outcome::Failed);
    }
    suite.totals(Counts { passed, failed: ran.saturating_sub(passed), skipped });
    Some((suite, 3))
}

/// How Jest, Mocha and npm's placeholder script say that there is nothing to run.
pub(super) fn none_found(at: Cursor) -> Found {
    pattern!(r"^(No tests found, exiting|Error: No test files found|Error: no test specified$)")
        .find(at.line)?;
    let mut suite = Suite::default();
    suite.none_found = true;
    Some((suite, 1))
}
