//! The list of runs, with its filters.

use std::sync::Arc;

use axum::extract::State;
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use provost_core::Result;
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::Summary;
use provost_core::words::duration;
use provost_core::words::run::{extent, goal};
use provost_ledger::RunRow;
use serde::Deserialize;

use super::form::{counted, filled};
use super::frame::{Page, Section};
use super::parts::{Tone, badge, clip, empty, encoded, run_badge, run_url, table, text, time};
use crate::app::{App, Shared};
use crate::extract::Query;
use crate::problem::{Problem, Reply};
use crate::watching::Look;

const RUNS_ON_A_PAGE: usize = 50;

/// How many runs one page looks through. It is below the number that the server keeps folded.
const MOST_SEARCHED: usize = 500;

/// The value of `status` for the runs that wait for a person.
const WAITING: &str = "waiting";

const STATUSES: [(&str, &str); 8] = [
    ("", "All"),
    (WAITING, "Waiting for you"),
    ("running", "Running"),
    ("paused", "Paused"),
    ("completed", "Completed"),
    ("needs_review", "Needs review"),
    ("failed", "Failed"),
    ("terminated", "Terminated"),
];

const PERIODS: [(&str, &str); 4] =
    [("", "Any time"), ("1", "Last 24 hours"), ("7", "Last 7 days"), ("30", "Last 30 days")];

/// What the address says. A blank lets every run through.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Filters {
    q: String,
    status: String,
    repository: String,
    days: String,
    /// The last run of the page before.
    before: String,
}

/// The runs of one page. A damaged one has its error, and hides no other.
struct Found {
    runs: Vec<(RunRow, Result<Arc<Look>>)>,
    /// The filters of the next page.
    older: Option<Filters>,
}

pub(super) async fn page(State(app): State<Shared>, Query(filters): Query<Filters>) -> Reply<Page> {
    let Found { runs, older } = filters.find(&app).await?;
    let is_new = runs.is_empty() && filters == Filters::default();
    let heads = ["Status", "Run", ">Tasks", ">Spend", ">Time", ">Started"];
    let body = html! {
        h1 { "Runs" }
        @if !is_new { (filters.controls(&app)) }
        div.card.flush.runs #runs {
            @if is_new {
                (empty("No runs yet", "Those that you start with `provost run` show up here too."))
                p.empty.action { a.button href="/new" { "Start a run" } }
            } @else if runs.is_empty() {
                (empty("No run fits", if older.is_some() { "There are older runs to look through." } else { "Try fewer filters." }))
            } @else {
                (table(&heads, html! { @for (run, look) in &runs { (row(&app, run, look)) } }))
            }
        }
        nav.row #more aria-label="Pages" {
            @if !filters.before.is_empty() { a.button href=(filters.with_status(&filters.status).url()) { "Newest runs" } }
            @if let Some(older) = older { a.button rel="next" href=(older.url()) { "Older runs" } }
        }
    };
    Ok(Page::new("Runs", Section::Runs, body).live(filters.url()))
}

impl Filters {
    async fn find(&self, app: &Shared) -> Reply<Found> {
        if !STATUSES.iter().any(|(value, _)| *value == self.status) {
            return Err(Problem::unprocessable(format!("there is no status `{}`", self.status)));
        }
        let age = counted("days", &self.days)?;
        let age = age.map(|days| SignedDuration::from_hours(24 * i64::from(days.get())));
        let mut rows = app.runs().await?;
        if let Some(before) = filled(&self.before) {
            let before = app.find(&before).await?;
            rows.drain(..rows.iter().position(|row| row.id == before).map_or(0, |at| at + 1));
        }
        if let Some(name) = filled(&self.repository) {
            let root = &app.repositories.named(Some(&name))?.root;
            rows.retain(|row| row.repository == *root);
        }

        let mut runs = Vec::new();
        for (searched, row) in (1..).zip(&rows) {
            let look = app.look(&row.id).await;
            let fits = match look.as_deref().map(Look::summary) {
                Ok(run)
                    if age
                        .is_some_and(|age| Timestamp::now().duration_since(run.started) > age) =>
                {
                    break;
                }
                Ok(run) => self.has_status(run) && self.has_words(run),
                Err(_) => self.status.is_empty() && row.id.as_str().contains(self.q.trim()),
            };
            runs.extend(fits.then(|| (row.clone(), look)));
            if searched < rows.len() && (runs.len() == RUNS_ON_A_PAGE || searched == MOST_SEARCHED)
            {
                let older = Self { before: row.id.to_string(), ..self.clone() };
                return Ok(Found { runs, older: Some(older) });
            }
        }
        Ok(Found { runs, older: None })
    }

    fn has_status(&self, run: &Summary) -> bool {
        match self.status.as_str() {
            "" => true,
            WAITING if matches!(run.status, RunStatus::Running | RunStatus::Paused) => {
                run.question.is_some()
            }
            WAITING => !run.acceptable.is_empty(),
            status => run.status.to_string() == status,
        }
    }

    fn has_words(&self, run: &Summary) -> bool {
        let model = run.agent.model().map(|model| model.as_str());
        let initiative = run.planning.as_ref().map(|it| it.initiative.as_str());
        let own = [Some(run.run_id.as_str()), run.branch.as_deref(), model, initiative];
        let of_tasks = run
            .tasks
            .iter()
            .flat_map(|it| [it.task_id.as_str(), it.lane.as_str(), it.goal.as_str()]);
        let texts = own.into_iter().flatten().chain([run.agent.subject()]).chain(of_tasks);
        let is_there = |word| texts.clone().any(|text| text.to_lowercase().contains(word));
        self.q.to_lowercase().split_whitespace().all(is_there)
    }

    /// The first page of those with this status.
    fn with_status(&self, status: &str) -> Self {
        Self { status: status.to_owned(), before: String::new(), ..self.clone() }
    }

    fn url(&self) -> String {
        let Self { q, status, repository, days, before } = self;
        let all = [
            ("q", q),
            ("status", status),
            ("repository", repository),
            ("days", days),
            ("before", before),
        ];
        let given = all.into_iter().filter(|(_, value)| !value.is_empty());
        let pairs: Vec<_> =
            given.map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        if pairs.is_empty() { "/".to_owned() } else { format!("/?{}", pairs.join("&")) }
    }

    fn controls(&self, app: &App) -> Markup {
        html! {
            form.filters #filters role="search" action="/" {
                input type="search" name="q" value=(self.q) aria-label="Search" placeholder="Goal, id, branch, lane or model";
                input type="hidden" name="status" value=(self.status);
                @if app.repositories.iter().count() > 1 {
                    select name="repository" aria-label="Repository" {
                        option value="" { "All repositories" }
                        @for it in app.repositories.iter() {
                            option value=(it.name) selected[it.name == self.repository] { (text(&it.name)) }
                        }
                    }
                }
                select name="days" aria-label="Started" {
                    @for (days, words) in PERIODS { option value=(days) selected[days == self.days] { (words) } }
                }
                button { "Filter" }
            }
            nav.tabs #statuses aria-label="Status" {
                @for (status, words) in STATUSES {
                    a href=(self.with_status(status).url()) aria-current=[(status == self.status).then_some("true")] { (words) }
                }
            }
        }
    }
}

fn row(app: &App, row: &RunRow, look: &Result<Arc<Look>>) -> Markup {
    let served = app.repositories.iter().find(|it| it.root == row.repository);
    let served = served.filter(|_| app.repositories.iter().count() > 1);
    html! {
        tr id={ "run-" (row.id) } {
            @match look.as_deref().map(Look::summary) {
                Ok(run) => {
                    td { (run_badge(run)) }
                    td.goal {
                        a href=(run_url(&row.id)) { (clip(goal(run), 140)) }
                        div.crumbs {
                            code { (row.id) }
                            @if let Some(served) = served { span { (text(&served.name)) } }
                            span { (text(run.agent.model().map_or(run.agent.subject(), |it| it.as_str()))) }
                            @if let Some(extent) = extent(run) { span { (extent) } }
                        }
                    }
                    td.number title="Tasks accepted" {
                        (run.tasks.iter().filter(|it| it.status == TaskStatus::Completed).count())
                        span.faint { " / " (run.tasks.len()) }
                    }
                    td.number { (run.spend_usd) @if let Some(cap) = run.cap_usd { span.faint { " / " (cap) } } }
                    td.number { (duration(run.time_ms)) }
                    td.number.faint { (time(run.started)) }
                }
                Err(error) => {
                    td { (badge(Tone::Bad, "damaged")) }
                    td.goal colspan="5" { code { (row.id) } " " (text(error)) }
                }
            }
        }
    }
}
