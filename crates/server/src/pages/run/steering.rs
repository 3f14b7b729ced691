//! A run's open questions and its other buttons, and what pressing them does.

use axum::Extension;
use axum::extract::State;
use axum::response::Redirect;
use maud::{Markup, html};
use provost_core::id::{ModelName, QuestionId, TaskId};
use provost_core::question::Kind;
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::OpenQuestion;
use provost_engine::Changes;
use serde::Deserialize;

use super::{Reader, View};
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::Path;
use crate::pages::form::{Form, filled, parsed};
use crate::pages::parts::{attempt_url, run_url, text};
use crate::problem::{Problem, Reply};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::pages) enum Verb {
    Answer,
    Pause,
    Resume,
    Stop,
    Tell,
    Accept,
}

/// The fields of all its forms.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::pages) struct Fields {
    question: Option<QuestionId>,
    key: String,
    text: String,
    task: String,
    budget: String,
    model: String,
}

pub(in crate::pages) async fn steer(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    Path((name, verb)): Path<(String, Verb)>,
    Form(fields): Form<Fields>,
) -> Reply<Redirect> {
    let (by, run, words) = (&caller, &app.find(&name).await?, filled(&fields.text));
    match verb {
        Verb::Answer => {
            // The oldest open question need not be the one that the reader saw.
            let question =
                fields.question.ok_or_else(|| Problem::unprocessable("name the question"))?;
            app.answer(by, run, Some(question), fields.key, words).await.map(drop)
        }
        Verb::Pause => app.pause(by, run).await,
        Verb::Resume => {
            let (cap, model) =
                (parsed("Cap", &fields.budget)?, filled(&fields.model).map(ModelName::new));
            app.resume(by, run, Changes { cap, model, ..Changes::default() }).await
        }
        Verb::Stop => {
            app.stop(by, run, words.unwrap_or_else(|| format!("stopped by {}", by.name))).await
        }
        Verb::Tell => {
            let task = filled(&fields.task).map(TaskId::new);
            app.tell(by, &ticket, run, task, words.unwrap_or_default()).await
        }
        Verb::Accept => app.accept(by, run, words.unwrap_or_default()).await,
    }?;
    Ok(Redirect::to(&run_url(run)))
}

impl View<'_> {
    /// Where a form for `verb` posts to, if the reader may steer.
    fn action(&self, verb: &str) -> Option<String> {
        let Reader::Steering(key) = &self.reader else { return None };
        Some(key.action(format_args!("{}/{verb}", run_url(&self.run.run_id))))
    }

    pub(super) fn is_under_way(&self) -> bool {
        matches!(self.run.status, RunStatus::Running | RunStatus::Paused)
    }

    pub(super) fn questions(&self) -> Markup {
        let open = self.run.questions.iter().filter(|_| self.is_under_way());
        html! { @for question in open { (self.question(question)) } }
    }

    fn question(&self, question: &OpenQuestion) -> Markup {
        let action = self.action("answer");
        let task = question.task_id.as_ref().and_then(|id| self.state.task(id.as_str()));
        let attempt = task.filter(|task| task.attempts > 0).and_then(|task| {
            self.link(attempt_url(&self.run.run_id, &task.card.id, task.attempts))
        });
        html! {
            form.card.question id={ "question-" (question.id) } method="post" action=[&action] {
                div.crumbs {
                    h2 { "Question " (question.id) }
                    @if let Some(task) = &question.task_id { code { (text(task)) } }
                    @if let Some(url) = attempt { a href=(url) { "What led to it" } }
                    @if question.kind == Kind::Plan { a href="#proposal" { "The plan" } }
                }
                p.words { (text(&question.text)) }
                input type="hidden" name="question" value=(question.id);
                @if action.is_some() && !matches!(question.kind, Kind::Budget | Kind::Runway) {
                    // In a field of one line, Enter would choose the first option.
                    textarea name="text" rows="1" aria-label="Words of your own" placeholder="Words of your own (optional)" {}
                }
                div.row {
                    @for option in &question.options {
                        button name="key" value=(option.key) disabled[action.is_none()] { b { (option.key) } (text(&option.label)) }
                    }
                }
                @if matches!(self.reader, Reader::ReadOnly) { p.faint { "Your token is read-only." } }
            }
        }
    }

    pub(super) fn controls(&self) -> Markup {
        let run = self.run;
        let is_driven = self.is_under_way() && !run.agent.is_watched() && !self.state.is_stopping();
        let is_pausing = run.status == RunStatus::Running && self.state.halt.is_some();
        let can_change = run.status == RunStatus::Paused
            || run.questions.iter().any(|it| matches!(it.kind, Kind::Budget | Kind::Runway));
        html! {
            @if matches!(self.reader, Reader::Steering(_)) {
                div.row.steering #steering {
                    @if is_driven {
                        @if run.status == RunStatus::Paused {
                            form #resume method="post" action=[self.action("resume")] { button.primary { "Resume" } }
                        } @else {
                            form #pause method="post" action=[self.action("pause")] {
                                button disabled[is_pausing] { @if is_pausing { "Pausing…" } @else { "Pause" } }
                            }
                        }
                        @if can_change { (self.menu("resume", "Change cap or model", &changes())) }
                        (self.menu("tell", "Tell the agent", &self.telling()))
                    }
                    @if self.is_under_way() { (self.menu("stop", "Stop", &stopping())) }
                    @if !run.acceptable.is_empty() { (self.menu("accept", "Accept anyway", &accepting())) }
                }
            }
        }
    }

    /// A button that opens a form.
    fn menu(&self, verb: &str, label: &str, fields: &Markup) -> Markup {
        html! {
            details.menu id={ (verb) "-menu" } {
                summary.button { (label) "…" }
                form.card method="post" action=[self.action(verb)] { (fields) }
            }
        }
    }

    fn telling(&self) -> Markup {
        let tasks = self.run.tasks.iter();
        let working =
            tasks.filter(|it| matches!(it.status, TaskStatus::Running | TaskStatus::Paused));
        html! {
            label { "Words for the agent" textarea name="text" rows="3" required {} }
            @if self.run.tasks.len() > 1 {
                label {
                    "Of which task"
                    select name="task" {
                        option value="" { "All tasks" }
                        @for task in working { option id={ "tell-" (task.task_id) } value=(task.task_id) { (text(&task.task_id)) } }
                    }
                }
            }
            div { button.primary { "Tell it" } }
        }
    }
}

fn changes() -> Markup {
    html! {
        label { "Cap" input name="budget" inputmode="decimal"; small { "In US dollars; blank leaves it as it is" } }
        label { "Model" input name="model" spellcheck="false" autocapitalize="off"; small { "As provider/model; blank leaves it as it is" } }
        div { button.primary { "Go on" } }
    }
}

fn stopping() -> Markup {
    html! {
        p { "This ends the run for good. Its work so far goes on its branch." }
        label { "Reason" input name="text" placeholder="Optional"; }
        div { button.bad { "Stop the run" } }
    }
}

fn accepting() -> Markup {
    html! {
        p { "This sets the gates' verdict aside. The record keeps it, with your name and your reason." }
        label { "Reason" textarea name="text" rows="2" required {} }
        div { button.primary { "Accept the work" } }
    }
}
