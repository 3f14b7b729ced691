//! One attempt: its diff beside its gates, its timeline, its terminal and its record.

mod film;
mod leaf;
mod record;
mod review;
mod row;
mod story;
mod terminal;
mod timeline;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::routing::get;
use axum::{Extension, Router};
use maud::{Markup, html};
use provost_core::id::{RunId, TaskId};
use provost_core::state::Attempt;
use serde::Deserialize;

use super::assets::{ATTEMPT_SCRIPT, ATTEMPT_STYLE};
use super::frame::{Page, Section};
use super::parts::{Tone, attempt_url, badge, clip, run_url, text, time};
use crate::app::Shared;
use crate::extract::Path;
use crate::problem::{Problem, Reply};
use crate::watching::Look;

pub(super) fn routes() -> Router<Shared> {
    let at = |rest| format!("/runs/{{run}}/tasks/{{task}}/attempts/{{number}}{rest}");
    Router::new()
        .route(&at(""), get(review::show))
        .route(&at("/terminal"), get(terminal::show))
        .route(&at("/record"), get(record::show))
        .route(&at("/events/{seq}"), get(record::event))
        .layer(Extension(Arc::<story::Stories>::default()))
}

/// The attempt that an address names, in its run as that stands now.
#[derive(Clone)]
struct Subject {
    look: Arc<Look>,
    task: TaskId,
    attempt: Attempt,
}

#[derive(Deserialize)]
struct Address {
    run: String,
    task: TaskId,
    number: u32,
}

/// The views of an attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    Review,
    Terminal,
    Record,
}

impl Tab {
    fn name(self) -> &'static str {
        match self {
            Self::Review => "Changes and timeline",
            Self::Terminal => "Terminal",
            Self::Record => "Record",
        }
    }

    fn path(self) -> &'static str {
        match self {
            Self::Review => "",
            Self::Terminal => "/terminal",
            Self::Record => "/record",
        }
    }
}

impl FromRequestParts<Shared> for Subject {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Reply<Self> {
        let Path(Address { run, task, number }) = Path::from_request_parts(parts, app).await?;
        Self::within(app.look_up(&run).await?, task, number)
    }
}

impl Subject {
    fn within(look: Arc<Look>, task: TaskId, number: u32) -> Reply<Self> {
        let (run, attempts) = (&look.state().id, look.state().attempts.of(task.as_str()));
        let attempt = attempts.iter().find(|attempt| attempt.number == number).cloned();
        let attempt = attempt.ok_or_else(|| {
            Problem::not_found(format!("run {run} has no attempt {number} at a task `{task}`"))
                .hint("the run's page links to the attempts that it has made")
        })?;
        Ok(Self { look, task, attempt })
    }

    fn run(&self) -> &RunId {
        &self.look.state().id
    }

    fn url(&self) -> String {
        attempt_url(self.run(), &self.task, self.attempt.number)
    }

    /// The numbers of its events so far, among which are those of other tasks.
    fn events(&self) -> std::ops::RangeInclusive<u64> {
        self.attempt.events(self.look.last_seq())
    }

    /// Whether more may yet be recorded of it.
    fn is_open(&self) -> bool {
        self.attempt.last.is_none() && !self.look.has_ended()
    }

    /// Whether that is happening now.
    fn is_live(&self) -> bool {
        self.is_open() && self.look.is_live()
    }

    fn verdict(&self, attempt: &Attempt) -> (Tone, &'static str) {
        let is_open = attempt.last.is_none() && !self.look.has_ended();
        match (attempt.passed, attempt.ended) {
            (Some(true), _) => (Tone::Good, "passed"),
            (Some(false), _) => (Tone::Bad, "failed"),
            (None, _) if is_open && !self.look.is_live() => (Tone::Plain, "paused"),
            (None, None) if is_open => (Tone::Busy, "working"),
            (None, Some(_)) if is_open => (Tone::Busy, "being judged"),
            (None, Some(_)) => (Tone::Plain, "not judged"),
            (None, None) => (Tone::Wary, "cut off"),
        }
    }

    /// `body` under the heading that all its views share.
    fn page(&self, tab: Tab, body: &Markup) -> Page {
        let (state, Attempt { number, began, .. }) = (self.look.state(), &self.attempt);
        let card = state.task(self.task.as_str()).map(|task| &task.card);
        // The planner's task has made way for its plan.
        let goal = card.map_or("Plan the work", |card| &card.goal);
        let attempts = state.attempts.of(self.task.as_str());
        let (tone, verdict) = self.verdict(&self.attempt);
        let whole = html! {
            div.head {
                div.stack {
                    div.crumbs {
                        a href=(run_url(self.run())) { "Run " (text(self.run())) }
                        code title="The task" { (clip(&self.task, 60)) }
                        @if let Some(card) = card { span { (clip(&card.lane, 40)) } }
                        (time(*began))
                        @if let workers @ [_, ..] = state.fleet.workers_of(&self.task) {
                            span { "its task's workers: " (clip(workers.join(", "), 200)) }
                        }
                    }
                    h1 { (clip(goal, 160)) }
                    div.row { strong { "Attempt " (number) " of " (attempts.len()) } (badge(tone, verdict)) }
                }
                @if attempts.len() > 1 {
                    nav.tabs.attempts aria-label="Attempts" {
                        @for other in attempts {
                            @let (tone, verdict) = self.verdict(other);
                            a.(tone.class()) href={ (attempt_url(self.run(), &self.task, other.number)) (tab.path()) }
                                aria-current=[(other.number == *number).then_some("page")] {
                                (other.number) " " span { (verdict) }
                            }
                        }
                    }
                }
            }
            nav.tabs aria-label="Views" {
                @for view in [Tab::Review, Tab::Terminal, Tab::Record] {
                    a href={ (self.url()) (view.path()) } aria-current=[(view == tab).then_some("page")] { (view.name()) }
                }
            }
            (body)
        };
        let title = format!("Attempt {number} at {}", self.task);
        Page::new(title, Section::Runs, whole).with(ATTEMPT_STYLE).with(ATTEMPT_SCRIPT)
    }
}

/// In place of a part that cannot be read. A damaged record is when the rest matters most.
fn unreadable(error: &provost_core::Error) -> Markup {
    html! {
        p.alert.bad role="alert" {
            (super::parts::sentence(&error.message))
            @if let Some(hint) = &error.hint { "\n" (super::parts::sentence(hint)) }
        }
    }
}
