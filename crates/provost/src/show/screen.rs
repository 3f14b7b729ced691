//! The one screen that a run ends in: verdict, changes, gates, spend, and what to do next.

use provost_core::Error;
use provost_core::change::Change;
use provost_core::kpi::Kpi;
use provost_core::review::{Override, Overruled};
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::{Summary, TaskSummary};

use super::{BAD, FAINT, GOOD, STRONG, WARY, count, duration, kpis, paint, sequel, table};
use crate::terminal::{inert, one_line};

/// How much of a long list is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    OneScreen,
    Whole,
}

pub(crate) fn screen(run: &Summary, length: Length) -> String {
    let most = if length == Length::Whole { usize::MAX } else { 12 };
    let named = run.tasks.len() > 1;
    let report = run.report.iter().flat_map(|report| report.lines()).map(inert);
    let report = report.collect::<Vec<_>>().join("\n");
    // Evidence is worth more room than the list of files.
    let files = if length == Length::OneScreen && has_evidence(run) { 5 } else { most };
    let mut parts = vec![report, verdict(run), changes(&run.changes, files)];
    let planning = run.planning.as_ref();
    let planning = planning.filter(|it| it.plan_sha256.is_none() || length == Length::Whole);
    parts.extend(planning.and_then(|it| super::plan::proposal(it, length)));
    parts.push(super::packages::listed(&run.new_packages, length));
    let gates = |task: &TaskSummary| kpis::lines(&task.kpis, length);
    match run.tasks.as_slice() {
        [only] => parts.push(gates(only)),
        tasks => {
            parts.push(task_table(tasks, most));
            let shown =
                tasks.iter().filter(|task| !task.kpis.is_empty() && length == Length::Whole);
            parts.extend(
                shown.map(|task| {
                    format!("{}\n{}", paint(STRONG, inert(&task.task_id)), gates(task))
                }),
            );
        }
    }
    parts.push(super::package::standing(&run.modules));
    parts.extend(run.overridden.as_ref().map(|given| overridden(given, named, length)));
    parts.extend(run.evidence.as_ref().map(|it| super::evidence::assessment(it, length)));
    parts.push(super::routing::arms(run, length));
    parts.extend(run.fleet.as_ref().map(|fleet| super::workers::standing(fleet, length)));
    let heading = super::runway::heading(&run.runway).filter(|_| named);
    let heading = heading.map(|words| format!(" · {words}")).unwrap_or_default();
    let reused = run.reused.as_ref().map(|it| format!("\n{}", super::rehearsal::reused(it)));
    parts.push(spend(run) + &heading + &reused.unwrap_or_default());
    parts.extend(run.rehearsal.as_ref().and_then(|it| super::rehearsal::findings(it, length)));
    parts.extend(
        run.questions
            .iter()
            .map(|question| super::question(question, named || run.questions.len() > 1)),
    );
    parts.push(next_steps(run));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

pub(crate) fn status(status: RunStatus) -> String {
    let style = match status {
        RunStatus::Completed => GOOD,
        RunStatus::Running => STRONG,
        RunStatus::Paused | RunStatus::NeedsReview => WARY,
        RunStatus::Failed | RunStatus::Terminated => BAD,
    };
    paint(style, status)
}

/// Its status, with what keeps that from being a measured pass.
pub(crate) fn standing(run: &Summary) -> String {
    match run.overridden {
        Some(_) if run.status == RunStatus::Completed => paint(WARY, "completed by override"),
        _ => status(run.status),
    }
}

fn has_evidence(run: &Summary) -> bool {
    run.tasks.iter().flat_map(|task| &task.kpis).any(|kpi| !kpi.pass && !kpi.evidence.is_empty())
}

fn why(run: &Summary) -> String {
    match &run.usage_limit {
        Some(limit) => super::limit::why(limit, run.live),
        None => provost_core::words::run::why(run, |text, width| one_line(text, width)),
    }
}

fn verdict(run: &Summary) -> String {
    let untested = if run.untested { paint(WARY, " (untested)") } else { String::new() };
    let place = match (&run.branch, &run.commit) {
        _ if let Some(commits) = run.agent.commits() => {
            let of = commits.branch.as_ref().map(|it| format!(" of {}", inert(it)));
            let (base, head) = (run.base.short(), commits.head.commit.short());
            format!("run {}, on the commits {base}..{head}{}", run.run_id, of.unwrap_or_default())
        }
        (Some(branch), Some(commit)) => {
            format!("branch {} at {}{}", inert(branch), commit.short(), sequel::after_branch(run))
        }
        _ if run.agent.is_watched() => format!("run {}, in place", run.run_id),
        _ if matches!(run.status, RunStatus::Running | RunStatus::Paused) => {
            format!("run {}", run.run_id)
        }
        _ if let Some(planning) = super::plan::unstarted(run) => {
            let plan = if planning.plan.is_some() { "a plan" } else { "no plan" };
            format!("run {}; {plan}, and no branch", run.run_id)
        }
        _ if run.report.is_some() => format!("run {}; a report, and no branch", run.run_id),
        _ if let Some(place) = sequel::without_commit(run) => place,
        _ => format!("run {}; no branch, since no file changed", run.run_id),
    };
    let shared = super::share::line(run).map(|line| format!("\n{line}")).unwrap_or_default();
    format!("{}{untested}: {}\n{place}{shared}", standing(run), why(run))
}

pub(crate) fn changes(changes: &[Change], most: usize) -> String {
    let row = |change: &Change| {
        let lines =
            change.added.zip(change.removed).map(|(added, removed)| format!("+{added} -{removed}"));
        vec![one_line(&change.path, 80), lines.unwrap_or_else(|| "binary".to_owned())]
    };
    let mut rows: Vec<_> = changes.iter().take(most).map(row).collect();
    rows.extend((changes.len() > most).then(|| vec![format!("and {} more", changes.len() - most)]));
    table(&rows, "  ")
}

/// Who set which verdicts aside, and why.
fn overridden(
    Override { by, reason, tasks, .. }: &Override,
    named: bool,
    length: Length,
) -> String {
    let what = |Overruled { task_id, kpis }: &Overruled| {
        let kpis = if kpis.is_empty() { "the verdict".to_owned() } else { kpis.join(", ") };
        if named { format!("{kpis} of {task_id}") } else { kpis }
    };
    let width = if length == Length::Whole { usize::MAX } else { 300 };
    let what = one_line(tasks.iter().map(what).collect::<Vec<_>>().join("; "), width);
    let (by, reason) = (one_line(by, 60), one_line(reason, width));
    format!("{} {by} set aside {what}\n  {reason}", paint(WARY, "override:"))
}

/// Why a run that did not complete has no failed KPI to show for it.
pub(crate) fn without_verdict(run: &Summary) -> Option<String> {
    let is_failed = run.tasks.iter().flat_map(|task| &task.kpis).any(Kpi::blocks);
    let why = || run.error.as_ref().map_or_else(|| why(run), in_full);
    (run.status != RunStatus::Completed && !is_failed).then(why)
}

/// An error with its place and hint, in no colour.
pub(crate) fn in_full(error: &Error) -> String {
    anstream::adapter::strip_str(&super::error(error)).to_string()
}

pub(crate) fn accept_command(run: &Summary) -> String {
    format!("provost accept {} --reason \"…\"", run.run_id)
}

/// Where not all tasks fit, those that need attention are shown.
fn task_table(tasks: &[TaskSummary], most: usize) -> String {
    let mut shown: Vec<&TaskSummary> = tasks.iter().collect();
    if shown.len() > most {
        shown.sort_by_key(|task| {
            matches!(task.status, TaskStatus::Completed | TaskStatus::Queued | TaskStatus::Blocked)
        });
    }
    let row = |task: &&TaskSummary| {
        let style = match task.status {
            TaskStatus::Completed => GOOD,
            TaskStatus::Queued | TaskStatus::Blocked => FAINT,
            TaskStatus::Running => STRONG,
            _ => WARY,
        };
        let words = task.reason.as_ref().or(task.step.as_ref()).unwrap_or(&task.goal);
        let worker = task.workers.last().map(|name| format!(" on {}", one_line(name, 30)));
        vec![
            one_line(&task.task_id, 30),
            paint(style, task.status),
            match (&task.reused_from, task.attempts) {
                _ if let Some(executor) = &task.reported.executor => {
                    format!("by {}", one_line(executor, 30))
                }
                (Some(_), 0) => "reused".to_owned(),
                (_, attempts) => count(attempts, "attempt") + &worker.unwrap_or_default(),
            },
            task.spend_usd.to_string(),
            one_line(words, 70),
        ]
    };
    let more = if tasks.len() > most {
        format!("\n  and {} more", tasks.len() - most)
    } else {
        String::new()
    };
    table(&shown.iter().take(most).map(row).collect::<Vec<_>>(), "  ") + &more
}

pub(crate) fn spend(run: &Summary) -> String {
    if run.agent.commits().is_some() {
        return format!("no model call · {}", duration(run.time_ms));
    }
    let cap = run.cap_usd.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let calls = match run.agent.own_login() {
        Some(terms) => paint(WARY, terms.caveat()),
        None => count(run.calls, "model call"),
    };
    let mut parts = vec![paint(STRONG, run.spend_usd.phrase() + &cap), calls];
    if run.unmeasured_usd > provost_core::money::Usd::ZERO {
        parts.push(format!("{} of it reserved, not measured", run.unmeasured_usd));
    }
    let reported = run.cards.as_ref().map(|it| it.reported_usd).filter(|it| it.nanos() > 0);
    parts.extend(reported.map(|amount| format!("{amount} more reported, not measured")));
    let planned = run.planning.as_ref().filter(|it| it.plan_sha256.is_some());
    parts.extend(planned.map(|it| format!("{} of it on planning", it.spend_usd)));
    if !run.agent.is_watched() {
        parts.push(count(run.tasks.iter().map(|task| task.attempts).sum::<u32>(), "attempt"));
    }
    parts.push(duration(run.time_ms));
    parts.join(" · ")
}

fn next_steps(run: &Summary) -> String {
    let id = &run.run_id;
    let branch =
        run.branch.as_deref().map(|branch| inert(shlex::try_quote(branch).unwrap_or_default()));
    let mut steps = Vec::new();
    let mut step = |label: &str, command: String| steps.push(vec![paint(FAINT, label), command]);
    if let Some(question) = &run.question {
        let which = if run.questions.len() > 1 {
            format!(" --question {}", question.id)
        } else {
            String::new()
        };
        step("answer", format!("provost answer {id} A{which}"));
        if question.kind == provost_core::question::Kind::Runway {
            let changes = "--budget, --model, --lane-budget or --drop";
            step("or set", format!("{changes}, with provost resume {id}"));
        }
    }
    let why = if has_evidence(run) { "report" } else { "log" };
    let accept = (!run.acceptable.is_empty()).then(|| accept_command(run));
    match (run.status, branch) {
        (RunStatus::Running, _) => step("follow", format!("provost attach {id}")),
        (RunStatus::Paused, _) if run.agent.is_watched() => {
            step("end it", format!("provost stop {id}"));
        }
        _ if run.agent.is_watched() && !run.changes.is_empty() => {
            step("review", format!("provost diff {id}"));
            step("undo", format!("provost undo {id}"));
        }
        _ if run.agent.is_watched() => step("review", format!("provost log {id}")),
        (RunStatus::Paused, _) if run.live => {
            step("follow", format!("provost attach {id}"));
            step("try now", format!("provost resume {id}"));
            step("end it", format!("provost stop {id}"));
        }
        (RunStatus::Paused, _) => {
            step("go on", format!("provost resume {id}"));
            step("end it", format!("provost stop {id}"));
        }
        _ if let Some(files) = super::plan::unstarted(run).and_then(|it| it.files.as_ref()) => {
            step("try it", super::plan::command("rehearse", files));
            step("do it", super::plan::command("run", files));
        }
        (status, branch) if let Some(command) = super::rehearsal::command(run) => {
            branch.iter().for_each(|_| step("review", format!("provost diff {id}")));
            if status != RunStatus::Completed {
                step("see why", format!("provost {why} {id}"));
            }
            step("do it all", command);
            branch.iter().for_each(|branch| step("discard", sequel::undo(run, branch)));
        }
        (RunStatus::Completed, _) if run.agent.commits().is_some() => {}
        _ if run.agent.commits().is_some() => {
            step("see why", format!("provost {why} {id}"));
            accept.into_iter().for_each(|command| step("override", command));
        }
        (status, Some(branch)) => {
            step("review", format!("provost diff {id}"));
            if !run.modules.is_empty() {
                step("package", format!("provost report {id} --package"));
            }
            if run.fleet.as_ref().is_some_and(|fleet| fleet.is_foreign) {
                step("get it", format!("provost land {id}"));
            }
            sequel::news(run).into_iter().for_each(|command| step("what's new", command));
            match status {
                RunStatus::Completed if sequel::is_checked_out(run) => {}
                RunStatus::Completed => step("take it", format!("git merge {branch}")),
                _ => step("see why", format!("provost {why} {id}")),
            }
            accept.into_iter().for_each(|command| step("override", command));
            step("undo", sequel::undo(run, &branch));
        }
        (RunStatus::Completed, None) if run.report.is_some() => {
            step("read again", format!("provost report {id}"));
        }
        (_, None) => step("see why", format!("provost log {id}")),
    }
    table(&steps, "  ")
}
