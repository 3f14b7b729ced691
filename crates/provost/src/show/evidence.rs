//! A run's evidence: its TODO lists, the three categories, each gap with its fixes, the verdict.

use provost_core::evidence::{
    Account, Assessment, Category, Check, Entry, Standing, TaskAssessment, Verdict,
};
use provost_core::todo::{Lines, Origin};

use super::screen::Length;
use super::{BAD, FAINT, GOOD, STRONG, WARY, count, paint, table};
use crate::terminal::one_line;

const WIDTH: usize = 300;

pub(crate) fn assessment(run: &Assessment, length: Length) -> String {
    let mut parts = Vec::new();
    if length == Length::Whole {
        parts.extend(run.tasks.iter().map(|it| task(it, run.tasks.len() > 1)));
    }
    parts.push(verdict(run));
    parts.join("\n\n")
}

fn verdict(run: &Assessment) -> String {
    if run.verdict == Verdict::Approved {
        return format!("{} {}", paint(GOOD, "APPROVED."), run.declaration.unwrap_or_default());
    }
    let checks = run.tasks.iter().flat_map(|task| &task.categories).flat_map(|it| &it.checks);
    let gaps = Vec::from_iter(checks.filter(|it| is_gap(it)).map(|it| it.name.as_str()));
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(&gaps).into_iter().copied());
    let why = match gaps.len() {
        0 => "The run did not complete.".to_owned(),
        some => {
            format!("{} in the evidence: {}", count(some, "gap"), one_line(names.join(", "), 120))
        }
    };
    format!("{} {why}", paint(WARY, "INCOMPLETE."))
}

fn is_gap(check: &Check) -> bool {
    check.standing == Standing::Gap
}

fn task(task: &TaskAssessment, is_named: bool) -> String {
    let of = if is_named { format!(" of {}", one_line(&task.task_id, 60)) } else { String::new() };
    let mut lines = Vec::new();
    if let Some(account) = &task.todo {
        let whose = match account.origin {
            Origin::Plan => "from the plan",
            Origin::Agent => "drafted by the agent",
        };
        let title = paint(STRONG, format!("TODO list{of}"));
        lines.push(format!(
            "{title}, {whose}, locked as {:.10}\n{}\n",
            account.sha256,
            list(account)
        ));
    }
    lines.push(paint(STRONG, format!("Evidence{of}")));
    lines.extend(task.categories.iter().flat_map(category));
    lines.join("\n")
}

fn list(account: &Account) -> String {
    let amendments = || account.widenings.iter().map(|it| &it.amendment);
    let row = |Entry { pinned, closure }: &Entry| {
        let mark = match closure.as_ref().is_some_and(|it| it.is_closed) {
            true => paint(GOOD, "closed"),
            false => paint(BAD, "open"),
        };
        let is_added = amendments().flat_map(|it| &it.add).any(|it| it.number == pinned.number);
        let done = closure.iter().flat_map(|it| [("wrote", &it.written), ("removed", &it.removed)]);
        let done = done.filter(|(_, lines)| !lines.is_empty());
        let remarks = done.map(|(verb, lines)| format!("{verb} {}", spans(lines)));
        let remarks = Vec::from_iter(remarks.chain(is_added.then(|| "added later".to_owned())));
        [
            vec![mark, one_line(pinned, WIDTH)],
            vec![String::new(), paint(FAINT, one_line(remarks.join("; "), WIDTH))],
        ]
        .into_iter()
        .take(if remarks.is_empty() { 1 } else { 2 })
    };
    let dropped = amendments().flat_map(|it| &it.drop);
    let dropped = dropped.map(|pinned| vec![paint(WARY, "dropped"), one_line(pinned, WIDTH)]);
    table(&Vec::from_iter(account.items.iter().flat_map(row).chain(dropped)), "  ")
}

fn spans(lines: &[Lines]) -> String {
    let noun = if matches!(lines, [only] if only.first == only.last) { "line" } else { "lines" };
    format!("{noun} {}", Vec::from_iter(lines.iter().map(Lines::to_string)).join(", "))
}

/// What holds shares a line, since the gates have been shown. Each gap gets its fixes.
fn category(Category { name, pass, checks }: &Category) -> Vec<String> {
    let mark = if *pass { paint(GOOD, "pass") } else { paint(BAD, "GAP ") };
    let held = checks.iter().filter(|check| check.standing == Standing::Holds);
    let held = Vec::from_iter(held.map(|check| match check.name.ends_with("_locked") {
        true => check.detail.as_str(),
        false => check.name.as_str(),
    }));
    let held = match held.is_empty() {
        true => String::new(),
        false => format!(": {}", one_line(held.join(", "), usize::MAX)),
    };
    let mut lines = vec![format!("  {mark}  {name}{}", paint(FAINT, held))];
    for check in checks.iter().filter(|check| check.standing != Standing::Holds) {
        let label = if is_gap(check) { paint(BAD, "gap:") } else { paint(WARY, "advice:") };
        let (name, detail) = (one_line(&check.name, 60), one_line(&check.detail, WIDTH));
        lines.push(format!("        {label} {name}: {detail}"));
        let fix = |fix| format!("          {} {}", paint(FAINT, "fix:"), one_line(fix, WIDTH));
        lines.extend(check.fixes.iter().map(fix));
    }
    lines
}
