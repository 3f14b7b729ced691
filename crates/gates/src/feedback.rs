//! What an agent is told when the gate rejects its work.

use provost_core::kpi::Kpi;

use crate::run::TestRun;
use crate::runners::plain;

const NAMES: usize = 30;
const LINE_BYTES: usize = 400;
/// Runners explain the first failure early and sum up at the end.
const HEAD_BYTES: usize = 4500;
const TAIL_BYTES: usize = 1500;

/// The failed KPIs, the failing tests and the most telling few kilobytes of `output`.
pub fn feedback(kpis: &[Kpi], result: &TestRun, output: &str) -> String {
    let mut text = "The test gate did not accept the change.\n\n".to_owned();
    for kpi in kpis.iter().filter(|kpi| kpi.blocks()) {
        let (name, detail) = (&kpi.name, clip(&kpi.detail, 2 * LINE_BYTES));
        text += &format!("- {name} (must be {} {}): {detail}\n", kpi.operator, kpi.threshold);
        for place in kpi.evidence.iter().take(NAMES) {
            text += &format!("  - {place}\n");
        }
    }
    let failed = result.failed_names();
    if !failed.is_empty() {
        text += "\nFailing tests:\n";
        for name in failed.iter().take(NAMES) {
            text += &format!("- {}\n", clip(name, LINE_BYTES));
        }
        if failed.len() > NAMES {
            text += &format!("- and {} more\n", failed.len() - NAMES);
        }
    }
    let excerpt = excerpt(&plain(output));
    if !excerpt.is_empty() {
        text += &format!("\nFrom the output of the tests:\n\n{excerpt}\n");
    }
    text + "\nRepair the code. Do not delete, skip or loosen tests to make them pass.\n"
}

fn excerpt(output: &str) -> String {
    let noise = pattern!(
        r"(?x) ^\s*( $ | ok\ | [✓✔]\ | PASS(ED)?\b | ---\ PASS | ===\ RUN | Compiling\ )
             | \ \.\.\.\ ok$ | \ PASSED\ +\[ | ^\s+at\ .*\bnode(:|_modules/)"
    );
    let explanation = pattern!(
        r"(?x) ^( failures:$ | error(\[|:) | =+\ (FAILURES|ERRORS)\ = | (FAIL|ERROR):\ | panic: )
             | ^\s*( not\ ok\ | ●\ | [✖✘]\ | ---\ FAIL | \d+\ failing | ⎯+\ Failed )"
    );
    let lines: Vec<_> = output
        .lines()
        .filter(|line| !noise.is_match(line))
        .map(|line| clip(line, LINE_BYTES))
        .collect();
    if fitting(lines.iter(), HEAD_BYTES + TAIL_BYTES) == lines.len() {
        return lines.join("\n");
    }
    // Go prints the reason before its verdict, and TAP the name of the test.
    let first = lines.iter().position(|line| explanation.is_match(line));
    let lines = &lines[first.unwrap_or(0).saturating_sub(5)..];
    let (head, rest) = lines.split_at(fitting(lines.iter(), HEAD_BYTES));
    let (left_out, tail) = rest.split_at(rest.len() - fitting(rest.iter().rev(), TAIL_BYTES));
    let gap = format!("[{} lines left out]", left_out.len());
    let gap: &[&str] = if left_out.is_empty() { &[] } else { &[&gap] };
    [head, gap, tail].concat().join("\n")
}

/// How many of `lines` fit into `bytes`.
fn fitting<'a>(lines: impl Iterator<Item = &'a &'a str>, bytes: usize) -> usize {
    let mut used = 0;
    lines
        .take_while(|line| {
            used += line.len() + 1;
            used <= bytes
        })
        .count()
}

fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
