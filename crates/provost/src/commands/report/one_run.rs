//! Shows all of one run's result: its gates, its decisions and its bill.

use provost_core::bill::StepReceipt;
use provost_core::{Error, Result};
use provost_engine::report::{Decision, Doubt, Line, Report};
use provost_ledger::RunRow;

use super::spending::{self, known};
use crate::cli::{Context, Exit};
use crate::show::screen::{Length, screen};
use crate::show::timeline::of_contradiction;
use crate::show::{self, FAINT, STRONG, paint};
use crate::terminal::one_line;

pub(super) fn show(context: &Context, run: &RunRow) -> Result<Exit> {
    let report = context.engine.follow(&run.id)?.report()?;
    context.print(&report, || text(&report));
    Ok(Exit::Done)
}

/// Shows only the packages of the run `name`.
pub(super) fn packages(context: &Context, name: &str) -> Result<Exit> {
    let run = context.engine.find(name, &context.dir)?;
    let packages = context.engine.follow(&run)?.packages()?;
    if packages.is_empty() {
        return Err(Error::input(format!("run {run} has packaged no module"))
            .hint("`provost module build SPEC` makes a package as each module's task ends"));
    }
    let document = serde_json::json!({ "run_id": run, "packages": packages });
    context.print(&document, || show::package::of_all(&packages));
    Ok(Exit::Done)
}

fn text(report: &Report) -> String {
    let notices = report.run.notices.iter().map(show::note).collect::<Vec<_>>().join("\n");
    let decision = |decision: &Decision| {
        format!(
            "  {}\n    {}: {}",
            one_line(&decision.question, 300),
            one_line(&decision.answer.by, 60),
            one_line(&decision.label, 200)
        )
    };
    let decisions = report.decisions.iter().map(decision).collect::<Vec<_>>().join("\n");
    let doubt = |Doubt { task_id, found }: &Doubt| {
        let task = task_id.as_ref().filter(|_| report.run.tasks.len() > 1);
        let task = task.map(|task| one_line(task, 30) + ": ").unwrap_or_default();
        format!("  {task}{}", of_contradiction(found).join("\n    "))
    };
    let doubts = report.contradictions.iter().map(doubt).collect::<Vec<_>>().join("\n");
    let titled = |title: &str, body: String| {
        if body.is_empty() { body } else { format!("{}\n{body}", paint(STRONG, title)) }
    };
    let excluded = |why| paint(FAINT, format!("Kept out of the history of costs: {why}."));
    let sums = [&report.by_task, &report.by_lane, &report.by_model];
    let sums = sums.into_iter().map(|sum| spending::table(sum, "  "));
    let parts = [
        screen(&report.run, Length::Whole),
        notices,
        report.run.history.reason.map(excluded).unwrap_or_default(),
        titled("The agent's claims", doubts),
        titled("Decisions", decisions),
        show::package::of_all(&report.packages),
        titled("Steps", steps(report)),
        titled("Bill", paragraphs(sums.chain([bill(report)]))),
    ];
    paragraphs(parts.into_iter())
}

fn steps(report: &Report) -> String {
    let row = |step: &StepReceipt| {
        vec![
            step.task_id.as_ref().map(|task| one_line(task, 30)).unwrap_or_default(),
            one_line(&step.step, 30),
            step.outcome.as_ref().map_or("-".to_owned(), |outcome| one_line(outcome, 30)),
            step.time_ms.map_or("-".to_owned(), |millis| show::duration(millis.into())),
            report.total.as_ref().map(|_| step.total.cost_usd.to_string()).unwrap_or_default(),
        ]
    };
    show::table(&report.steps.iter().map(row).collect::<Vec<_>>(), "  ")
}

fn bill(report: &Report) -> String {
    if report.receipts.is_empty() {
        return String::new();
    }
    let row = |Line { task_id, receipt, .. }: &Line| {
        let remark = receipt.error.as_deref().or((!receipt.measured).then_some("not measured"));
        vec![
            receipt.call.to_string(),
            task_id.as_ref().map(|task| one_line(task, 30)).unwrap_or_default(),
            one_line(&receipt.model, 50),
            known(receipt.tokens_in),
            known(receipt.usage.map(|usage| usage.cache_read)),
            known(receipt.tokens_out),
            receipt.cost_usd.to_string(),
            one_line(remark.unwrap_or_default(), 80),
        ]
    };
    let heading = ["call", "task", "model", "in", "cached", "out", "cost"]
        .map(|word| paint(FAINT, word))
        .to_vec();
    show::table(
        &std::iter::once(heading).chain(report.receipts.iter().map(row)).collect::<Vec<_>>(),
        "  ",
    )
}

fn paragraphs(parts: impl Iterator<Item = String>) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
