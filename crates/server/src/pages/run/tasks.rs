//! A run's tasks with their gates, and the plan that waits for approval.

use maud::{Markup, html};
use provost_core::plan::Task;
use provost_core::status::TaskStatus;
use provost_core::summary::TaskSummary;
use provost_core::words::count;
use provost_core::words::kpi::Mark;
use provost_core::words::run::unstarted;

use super::View;
use crate::pages::estimate::estimate;
use crate::pages::gates::kpis;
use crate::pages::parts::{attempt_url, card, clip, run_url, spaced, task_badge, text};

/// The most tasks that are listed, unless the reader asks for all.
const MOST_LISTED: usize = 200;

/// The id of a task's part of the page. A task's own id may be any text.
pub(super) fn anchor(position: usize) -> String {
    format!("task-{}", position + 1)
}

impl View<'_> {
    /// The positions of at most so many tasks, in the plan's order. Those that need attention
    /// are left out last.
    pub(super) fn chosen(&self, most: usize) -> Vec<usize> {
        let mut positions: Vec<_> = (0..self.run.tasks.len()).collect();
        positions.sort_by_key(|&at| match self.run.tasks[at].status {
            TaskStatus::Running | TaskStatus::Paused => 0,
            TaskStatus::NeedsReview | TaskStatus::Failed | TaskStatus::Terminated => 1,
            TaskStatus::Queued | TaskStatus::Blocked => 2,
            TaskStatus::Completed | TaskStatus::Dropped => 3,
        });
        positions.truncate(most);
        positions.sort_unstable();
        positions
    }

    pub(super) fn tasks(&self) -> Markup {
        let all = self.run.tasks.len();
        let listed = self.chosen(if self.is_whole { all } else { MOST_LISTED });
        let body = html! {
            div { @for &position in &listed { (self.task(position)) } }
            @if listed.len() < all {
                div { a href={ (run_url(&self.run.run_id)) "?all#tasks" } { "List all " (all) " tasks" } }
            }
        };
        card("Tasks", body)
    }

    fn task(&self, position: usize) -> Markup {
        let (task, state) = (&self.run.tasks[position], &self.state.tasks[position]);
        let is_open = self.run.tasks.len() == 1
            || matches!(task.status, TaskStatus::NeedsReview | TaskStatus::Failed);
        html! {
            details.task id={ "about-" (anchor(position)) } open[is_open] {
                summary {
                    (task_badge(task.status))
                    span.goal { code { (text(&task.task_id)) } (clip(&task.goal, 160)) }
                    span.number.faint { (standing(task)) }
                }
                div.stack id=(anchor(position)) {
                    @if let Some(reason) = &task.reason { p.alert.wary { (text(reason)) } }
                    dl.facts {
                        @if clip(&task.goal, 80) != task.goal.trim() { dt { "Goal" } dd.words { (text(task.goal.trim())) } }
                        (terms(&state.card))
                        @if task.attempts > 0 { dt { "Attempts" } dd.row { (self.attempts(task)) } }
                        @if let Some(rehearsal) = &task.reused_from {
                            dt { "Reused from" } dd { a href=[self.link(run_url(rehearsal))] { code { (rehearsal) } } }
                        }
                        @let reported = &state.job.reported;
                        @if let Some(executor) = &reported.executor { dt { "Outside executor" } dd { (text(executor)) } }
                        @if reported.receipts > 0 {
                            dt { "Reported" } dd { (reported.cost_usd) " in " (count(reported.receipts, "receipt")) ", not measured" }
                        }
                        @for words in self.state.told(&task.task_id) { dt { "Was told" } dd.words { (text(words)) } }
                        @if task.report.is_none() && !self.state.lane(state).plans() && !state.summary.trim().is_empty() {
                            dt { "Its agent says" } dd.words { (text(state.summary.trim())) }
                        }
                    }
                    @if let Some(report) = &task.report { pre { (text(report.trim())) } }
                    @if !task.kpis.is_empty() { (kpis(&task.kpis)) }
                }
            }
        }
    }

    fn attempts(&self, task: &TaskSummary) -> Markup {
        let url = |number| self.link(attempt_url(&self.run.run_id, &task.task_id, number));
        html! {
            @if url(1).is_none() { (task.attempts) } @else {
                @for number in 1..=task.attempts { a href=[url(number)] { "Attempt " (number) } }
            }
        }
    }

    /// The plan that the run has come up with, until that has become its tasks.
    pub(super) fn proposal(&self) -> Markup {
        let planning = unstarted(self.run);
        let Some((planning, plan)) = planning.and_then(|it| Some((it, it.plan.as_ref()?))) else {
            return html! {};
        };
        let cards = html! {
            @for task in plan.tasks() {
                div.proposed {
                    p.words { code { (text(&task.id)) } " " (text(task.goal.trim())) }
                    dl { (terms(task)) }
                }
            }
            @if let Some(prd) = &planning.prd { details { summary { "Its PRD" } pre { (text(prd.trim())) } } }
        };
        html! {
            div.columns.aside #proposal {
                (card("Proposed plan", cards))
                @if let Some(figures) = &planning.estimate { (card("Estimate", estimate(figures))) }
            }
        }
    }
}

/// Its step, its gates and its spend, in a few words.
fn standing(task: &TaskSummary) -> String {
    let passed = task.kpis.iter().filter(|kpi| kpi.pass).count();
    let judged = task.kpis.iter().filter(|kpi| Mark::of(kpi) != Mark::NotMeasured).count();
    let parts = [
        task.step.as_ref().map(|step| format!("at {}", clip(spaced(step), 24))),
        (task.attempts > 1).then(|| count(task.attempts, "attempt")),
        task.workers.last().map(|worker| format!("on {}", clip(worker, 24))),
        (judged > 0).then(|| format!("{passed}/{judged} KPIs")),
        (task.attempts > 0).then(|| task.spend_usd.to_string()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
}

/// What a task is held to, as rows of a list of facts.
fn terms(task: &Task) -> Markup {
    let needs: Vec<_> = task.deps.iter().map(|id| id.as_str()).collect();
    let globs = task.scope.globs().iter().filter(|glob| !task.creates.contains(glob));
    let changes: Vec<_> = globs.map(String::as_str).collect();
    let lists = [
        ("Lane", task.lane.to_string()),
        ("After", needs.join(", ")),
        ("May change", changes.join(", ")),
        ("Adds", task.creates.join(", ")),
        ("Done when", task.acceptance.join("\n")),
        ("Tests", task.tests.join(", ")),
    ];
    html! {
        @for (name, list) in lists.iter().filter(|(_, list)| !list.is_empty()) {
            div { dt { (name) } dd.words { (text(list)) } }
        }
    }
}
