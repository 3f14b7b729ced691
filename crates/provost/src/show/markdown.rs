//! A verdict in Markdown, for a pull request or the summary of a job.
//!
//! Outside text stands only in code, where it makes no link, mention, picture or HTML.

use provost_core::Error;
use provost_core::kpi::Kpi;
use provost_core::summary::Summary;

use super::kpis::{self, Mark};
use super::{count, screen};
use crate::terminal::{inert, one_line};

pub(crate) fn of_run(run: &Summary) -> String {
    let mut all: Vec<_> = run.tasks.iter().flat_map(|task| &task.kpis).collect();
    all.sort_by_key(|kpi| Mark::of(kpi));
    let untested = if run.untested { " (untested)" } else { "" };
    let mut parts = vec![format!("## Provost: {}{untested}", run.status), subject(run)];
    parts.extend(screen::without_verdict(run).map(|why| block(&why)));
    if !all.is_empty() {
        let rows: String = all.iter().copied().map(row).collect();
        parts.push(format!("| | KPI | value | needs | |\n|---|---|--:|---|---|{rows}"));
    }
    for kpi in all.iter().filter(|kpi| !kpi.pass) {
        parts.push(format!("### {}\n\n{}", code(&kpi.name), block(&kpis::findings(kpi))));
    }
    if let Some(evidence) = &run.evidence {
        let text = super::evidence::assessment(evidence, screen::Length::Whole);
        let text = anstream::adapter::strip_str(&text).to_string();
        parts.push(format!("### Evidence\n\n{}", block(&text)));
    }
    if !run.new_packages.is_empty() {
        let names = super::packages::names(&run.new_packages).join("\n");
        parts.push(format!("### New packages\n\n{}", block(&names)));
    }
    if !run.notices.is_empty() {
        parts.push(format!("### Notes\n\n{}", block(&run.notices.join("\n"))));
    }
    if !run.acceptable.is_empty() {
        let accept = screen::accept_command(run);
        parts.push(format!("If the change is meant, `{accept}` records the override."));
    }
    parts.join("\n\n") + "\n"
}

/// The same, with what was asked, what it cost, and any verdict that a person set aside.
pub(crate) fn of_pull_request(run: &Summary) -> String {
    let goals: Vec<_> = run.tasks.iter().map(|task| one_line(&task.goal, 300)).collect();
    let mut parts = vec![of_run(run).trim_end().to_owned()];
    if let Some(given) = &run.overridden {
        let words = format!("{} set the verdict aside: {}", given.by, given.reason);
        parts.push(format!("### Override\n\n{}", block(&words)));
    }
    parts.push(format!("### Task\n\n{}", block(&goals.join("\n"))));
    let arms = super::routing::arms(run, screen::Length::Whole);
    let arms = anstream::adapter::strip_str(&arms).to_string();
    parts.extend((!arms.is_empty()).then(|| format!("### Routing\n\n{}", block(&arms))));
    let spend = anstream::adapter::strip_str(&screen::spend(run)).to_string();
    parts.push(format!("### Bill\n\n{}", block(&spend)));
    parts.join("\n\n") + "\n"
}

pub(crate) fn of_error(error: &Error) -> String {
    format!("## Provost: the gates did not run\n\n{}\n", block(&screen::in_full(error)))
}

fn subject(run: &Summary) -> String {
    let head = run.agent.commits().map(|commits| &commits.head.commit).or(run.commit.as_ref());
    let head = head.map_or("", |commit| commit.short());
    let lanes: Vec<_> = run.tasks.iter().map(|task| code(task.lane.as_str())).collect();
    let (base, files) = (run.base.short(), count(run.changes.len(), "file"));
    format!("`{base}..{head}` · {files} changed · lane {} · run `{}`", lanes.join(", "), run.run_id)
}

fn row(kpi: &Kpi) -> String {
    let mark = match Mark::of(kpi) {
        Mark::Failed => "**FAIL**",
        other => other.word(),
    };
    let (name, detail) = (code(&kpi.name), code(&kpi.detail));
    format!("\n| {mark} | {name} | {} | {} | {detail} |", kpis::value(kpi), kpis::bound(kpi))
}

fn code(text: &str) -> String {
    code_within(text, 80)
}

/// One line as code. Renderers differ on an escaped bar in a table, so a look-alike stands in.
pub(super) fn code_within(text: &str, width: usize) -> String {
    let text = one_line(text, width).replace('|', "¦");
    match fence(&text, 1).as_str() {
        _ if text.is_empty() => text,
        "`" => format!("`{text}`"),
        fence => format!("{fence} {text} {fence}"),
    }
}

fn block(text: &str) -> String {
    fenced("text", text)
}

/// Lines of `language`, in a block that they cannot leave.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", inert(text))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
