//! What else a run's record holds: a rehearsal's findings, evidence, decisions and plain facts.

use maud::{Markup, html};
use provost_core::evidence::{Standing, TaskAssessment, Verdict};
use provost_core::id::TaskId;
use provost_core::planning;
use provost_core::review::Overruled;
use provost_core::words::count;
use provost_core::words::estimate::{dollars, range};

use super::View;
use crate::pages::estimate::estimate;
use crate::pages::parts::{Tone, attempt_url, badge, card, prose, run_url, sentence, spaced, text};

impl View<'_> {
    pub(super) fn rehearsal(&self) -> Markup {
        let rehearsal = self.run.rehearsal.as_ref();
        let Some((found, whole)) = rehearsal.and_then(|it| Some((it, it.estimate.as_ref()?)))
        else {
            return html! {};
        };
        let body = html! {
            dl.facts {
                dt { "Rehearsed" } dd { (found.tasks_run) " of " (count(found.tasks_planned, "task")) }
                dt { "Strata covered" } dd { (format!("{:.0}%", found.strata_coverage * 100.0)) }
                @if let Some(cost) = &found.estimate_before.total.cost_usd { dt { "Estimate before" } dd { (range(cost, dollars)) } }
                @if let Some(cost) = &found.remaining_usd { dt { "Yet to pay" } dd { (range(cost, dollars)) } }
            }
            @if found.risks.is_empty() { p.faint { "No risk showed." } }
            @for risk in &found.risks {
                p {
                    (badge(Tone::Wary, spaced(risk.kind))) " "
                    @for task in &risk.tasks { code { (text(task)) } " " }
                    (text(&risk.text))
                }
            }
        };
        html! { div.columns #rehearsed { (card("Rehearsal", body)) (card("The whole plan", estimate(whole))) } }
    }

    pub(super) fn evidence(&self) -> Markup {
        let Some(found) = &self.run.evidence else { return html! {} };
        let is_approved = found.verdict == Verdict::Approved;
        let body = html! {
            p {
                @if is_approved { (badge(Tone::Good, "approved")) } @else { (badge(Tone::Wary, "incomplete")) }
                " " (found.declaration.unwrap_or_default())
            }
            @for task in &found.tasks {
                details open[task.verdict != Verdict::Approved] {
                    summary { code { (text(&task.task_id)) } }
                    (assessment(task))
                }
            }
        };
        card("Evidence", body)
    }

    /// What people have decided. Nothing, if nobody has.
    pub(super) fn decisions(&self) -> Markup {
        let answered = self.state.questions.all().filter_map(|asked| {
            let answer = asked.answer.as_ref()?;
            Some((&asked.question.text, &asked.question.choice(answer.key)?.label, answer))
        });
        let answered: Vec<_> = answered.collect();
        if answered.is_empty() && self.run.overridden.is_none() {
            return html! {};
        }
        let set_aside = |Overruled { task_id, kpis }: &Overruled| match kpis.is_empty() {
            true => format!("the verdict on {task_id}"),
            false => format!("{} of {task_id}", kpis.join(", ")),
        };
        let body = html! {
            ul.items {
                @for (question, label, answer) in answered {
                    li {
                        p.words.faint { (text(question)) }
                        p { strong { (text(label)) } " — " (text(&answer.by)) }
                        @if let Some(words) = &answer.text { p.words { q { (text(words)) } } }
                    }
                }
                @if let Some(given) = &self.run.overridden {
                    li.alert.wary {
                        p { (text(&given.by)) " set aside " (text(Vec::from_iter(given.tasks.iter().map(set_aside)).join("; "))) }
                        p { q { (text(&given.reason)) } }
                    }
                }
            }
        };
        card("Decisions", body)
    }

    pub(super) fn facts(&self) -> Markup {
        let run = self.run;
        let body = html! {
            dl.facts {
                @if let (Some(branch), Some(commit)) = (&run.branch, &run.commit) {
                    dt { "Branch" } dd { code { (text(branch)) } " at " code { (commit.short()) } }
                }
                dt { "Base" } dd { code { (run.base.short()) } }
                dt { "Agent" } dd { (text(run.agent.subject())) @if let Some(model) = run.agent.model() { " on " (text(model)) } }
                @if let Some(fleet) = &run.fleet {
                    dt { "Workers" } dd {
                        @for it in &fleet.workers { div { (text(&it.name)) ", " (count(it.steps, "step")) } }
                        @if fleet.workers.is_empty() { div { "None yet" } }
                        @if fleet.waiting > 0 { div { (count(fleet.waiting, "step")) " waiting for one" } }
                    }
                }
                @if let Some(it) = &run.follows {
                    dt { "Follows" } dd { a href=[self.link(run_url(&it.run_id))] { code { (it.run_id) } } }
                }
                @if let Some(it) = run.planning.as_ref().filter(|it| it.plan_sha256.is_some()) {
                    @let url = attempt_url(&run.run_id, &TaskId::new(planning::TASK), 1);
                    dt { "Planned by" } dd { a href=[self.link(url)] { (text(&it.model)) } ", for " (it.spend_usd) }
                }
                @if let Some(name) = run.planning.as_ref().and_then(|it| it.approved_by.as_ref()) {
                    dt { "Approved by" } dd { (text(name)) }
                }
                @if let Some(remote) = &run.shared.pushed_to { dt { "Pushed to" } dd { (text(remote)) } }
                @if let Some(pull) = &run.shared.pull_request {
                    dt { "Pull request" } dd { a href=[Some(&pull.url).filter(|url| url.starts_with("https://"))] { (text(&pull.url)) } }
                }
                @if !run.new_packages.is_empty() {
                    dt { "New packages" } dd { @for package in &run.new_packages { div { (text(package)) } } }
                }
                @if let Some(reason) = &run.diverted { dt { "Diverted" } dd { (text(reason)) } }
                @for notice in &run.notices { dt { "Note" } dd.words { (sentence(notice)) } }
            }
        };
        card("Details", body)
    }
}

fn assessment(task: &TaskAssessment) -> Markup {
    html! {
        ul.kpis {
            @for entry in task.todo.iter().flat_map(|account| &account.items) {
                li {
                    @if entry.closure.as_ref().is_some_and(|it| it.is_closed) { (badge(Tone::Good, "done")) } @else { (badge(Tone::Bad, "open")) }
                    span.name { "TODO" } span {} div.detail { (text(&entry.pinned)) }
                }
            }
            @for category in &task.categories {
                li {
                    @if category.pass { (badge(Tone::Good, "pass")) } @else { (badge(Tone::Bad, "gap")) }
                    span.name { (category.name) } span {}
                    div.detail {
                        @let (held, lacking): (Vec<_>, Vec<_>) = category.checks.iter().partition(|it| it.standing == Standing::Holds);
                        (text(Vec::from_iter(held.iter().map(|it| it.name.as_str())).join(", ")))
                        @for check in lacking {
                            p { strong { (text(&check.name)) } ": " (text(&check.detail)) }
                            @for fix in &check.fixes { p { "Fix: " (prose(fix)) } }
                        }
                    }
                }
            }
        }
    }
}
