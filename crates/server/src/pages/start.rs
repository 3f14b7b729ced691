//! The form that starts a run, with its estimate before the button.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use provost_core::estimate::Estimate;
use provost_engine::{Job, Request};
use provost_formats::Source;
use serde::Deserialize;

use super::estimate::estimate;
use super::form::{Form, FormKey, counted, filled, parsed};
use super::frame::{Page, Section};
use super::parts::{empty, run_url, sentence, text};
use super::refusal::alert;
use crate::api::runs::Order;
use crate::app::{App, Shared};
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::problem::{Problem, Reply};

/// The form as it was filled in.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    repository: String,
    kind: Kind,
    task: String,
    budget: String,
    model: String,
    agent: String,
    lane: String,
    test: String,
    scope: String,
    base: String,
    branch: String,
    attempts: String,
    jobs: String,
    timeout: String,
    command: String,
}

/// What its text is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Task,
    Prd,
    Plan,
}

/// What can be said of a run before it starts.
enum Outlook {
    Estimated(Box<Estimate>, Vec<String>),
    /// There are no tasks to estimate yet.
    Unplanned,
}

pub(super) async fn blank(state: State<Shared>, caller: Extension<Caller>) -> Reply<Page> {
    preview(state, caller, Form(Draft::default())).await
}

/// The form again, with the estimate for what it now says.
pub(super) async fn preview(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Form(draft): Form<Draft>,
) -> Reply<Page> {
    draft.page(&app, &caller, None).await
}

/// Starts the run, or gives the form back as it was typed.
pub(super) async fn start(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    Form(draft): Form<Draft>,
) -> Reply<Response> {
    match async { app.start(&caller, &ticket, draft.request(&app)?).await }.await {
        Ok(run) => Ok(Redirect::to(&run_url(&run)).into_response()),
        Err(problem) => {
            let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::BAD_REQUEST);
            Ok((status, draft.page(&app, &caller, Some(problem)).await?).into_response())
        }
    }
}

impl Draft {
    fn request(&self, app: &App) -> Reply<Request> {
        let words = filled(&self.task).ok_or_else(|| Problem::unprocessable("say what to do"))?;
        let is_prd = self.kind == Kind::Prd;
        let order = Order {
            repository: filled(&self.repository),
            task: (!is_prd).then(|| words.clone()),
            prd: is_prd.then_some(words),
            budget_usd: parsed("Budget", &self.budget)?,
            model: filled(&self.model),
            agent: filled(&self.agent),
            command: filled(&self.command),
            test: filled(&self.test),
            lane: filled(&self.lane),
            scope: self.scope.lines().filter_map(filled).collect(),
            base: filled(&self.base),
            branch: filled(&self.branch),
            attempts: counted("Attempts", &self.attempts)?,
            jobs: counted("Tasks side by side", &self.jobs)?,
            timeout: filled(&self.timeout),
            ..Order::default()
        };
        let mut request = order.request(app)?;
        if self.kind == Kind::Plan {
            // As it was typed, so that an error names the right line.
            request.job = Job::Given(Source::new("plan", self.task.as_bytes())?);
        }
        Ok(request)
    }

    async fn outlook(&self, app: &Shared) -> Reply<Outlook> {
        let request = match (self.kind, filled(&self.task)) {
            (Kind::Prd, _) | (Kind::Plan, None) => return Ok(Outlook::Unplanned),
            // One task's estimate goes by its lane and its agent, whatever its words.
            (Kind::Task, None) => Self { task: "A task".to_owned(), ..self.clone() }.request(app),
            _ => self.request(app),
        };
        let (estimate, notices) = app.estimate(request?).await?;
        Ok(Outlook::Estimated(Box::new(estimate), notices))
    }

    async fn page(&self, app: &Shared, caller: &Caller, refusal: Option<Problem>) -> Reply<Page> {
        let outlook = self.outlook(app).await;
        let is_told = |problem: &&Problem| refusal.iter().any(|it| it.detail == problem.detail);
        let body = html! {
            h1 { "New run" }
            @if let Some(problem) = &refusal { (alert(problem)) }
            form.columns.aside method="post" action=(FormKey::new()?.action("/runs")) {
                div.card { (self.fields(app)) (self.more_fields()) }
                section.card {
                    h2 { "Estimate" }
                    div.stack #estimate aria-live="polite" {
                        @match outlook.as_ref() {
                            Ok(outlook) => (self.shown(outlook)),
                            Err(problem) if is_told(&problem) => p.faint { "There is none until that is put right." },
                            Err(problem) => (alert(problem)),
                        }
                    }
                    @if caller.read_only {
                        p.alert.plain { "Your token is read-only, so it cannot start a run." }
                    } @else {
                        div.row {
                            button formaction="/new" formnovalidate data-preview="estimate" { "Update the estimate" }
                            button.primary { "Start the run" }
                            span.faint { "Its work goes on a new branch." }
                        }
                    }
                }
            }
        };
        Ok(Page::new("New run", Section::Start, body))
    }

    fn shown(&self, outlook: &Outlook) -> Markup {
        match outlook {
            Outlook::Estimated(figures, notices) => html! {
                (estimate(figures))
                @if figures.cap_usd.is_none() && figures.total.cost_usd.is_some_and(|it| it.high > 0.0) {
                    p.alert.wary { "No cap is set. A run that can call a paid model needs a budget." }
                }
                @for notice in notices { p.alert.plain { (sentence(notice)) } }
            },
            Outlook::Unplanned if self.kind == Kind::Plan => empty(
                "No plan yet",
                "Paste what a plan file holds, such as one from `provost plan`.",
            ),
            Outlook::Unplanned => empty(
                "A model plans this first",
                "That is paid from the budget. You then see the plan with its estimate, and no \
                 work begins until you approve it.",
            ),
        }
    }

    fn fields(&self, app: &App) -> Markup {
        let kinds = [
            (Kind::Task, "task", "One task"),
            (Kind::Prd, "prd", "An initiative or PRD"),
            (Kind::Plan, "plan", "A plan file's text"),
        ];
        html! {
            label {
                "What to do"
                // A browser drops the first line break of a text area.
                textarea name="task" rows="7" required autofocus placeholder="Fix the date parser, and add a test for leap years" { "\n" (self.task) }
            }
            fieldset.row aria-label="What the text is" {
                @for (kind, value, words) in kinds {
                    label.choice { input type="radio" name="kind" value=(value) checked[self.kind == kind]; (words) }
                }
            }
            div.fields {
                label {
                    "Repository"
                    select name="repository" {
                        @for it in app.repositories.iter() {
                            option value=(it.name) selected[it.name == self.repository] { (text(&it.name)) }
                        }
                    }
                }
                (field("Budget", "budget", &self.budget, "The most that it may spend, in US dollars"))
                (field("Model", "model", &self.model, "As provider/model"))
            }
            p.faint { "The repository's settings fill in what you leave blank." }
        }
    }

    fn more_fields(&self) -> Markup {
        let fields = [
            ("Test command", "test", &self.test, "A shell line, run in the sandbox"),
            ("Lane", "lane", &self.lane, "For tasks that name none"),
            ("Agent", "agent", &self.agent, "builtin, or a profile's name"),
            ("Base", "base", &self.base, "The revision to start from"),
            ("Branch", "branch", &self.branch, "The branch to create"),
            ("Timeout", "timeout", &self.timeout, "Such as 45m"),
            ("Attempts", "attempts", &self.attempts, "Tries per task"),
            ("Tasks side by side", "jobs", &self.jobs, "How many work at once"),
            ("Program as the agent", "command", &self.command, "A shell line, run in the sandbox"),
        ];
        let is_used = !self.scope.is_empty() || fields.iter().any(|field| !field.2.is_empty());
        html! {
            details open[is_used] {
                summary { "More options" }
                div.fields {
                    @for (label, name, value, hint) in fields { (field(label, name, value, hint)) }
                    label {
                        "Scope"
                        textarea name="scope" rows="2" spellcheck="false" { (self.scope) }
                        small { "The only paths that may change, a glob on each line" }
                    }
                }
            }
        }
    }
}

fn field(label: &str, name: &str, value: &str, hint: &str) -> Markup {
    html! {
        label {
            (label)
            input name=(name) value=(value) spellcheck="false" autocapitalize="off";
            small { (hint) }
        }
    }
}
