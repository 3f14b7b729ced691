//! One run: live in the server, or as a file.

mod findings;
mod graph;
mod spend;
mod steering;
mod tasks;

use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use jiff::Timestamp;
use maud::{Markup, html};
use provost_core::Result;
use provost_core::evidence::Assessment;
use provost_core::id::{Digest, RunId};
use provost_core::state::RunState;
use provost_core::status::RunStatus;
use provost_core::summary::Summary;
use provost_core::words::run::{extent, goal, unstarted, why};
use provost_engine::Follower;
use serde::Deserialize;

pub(super) use self::steering::steer;
use super::diff;
use super::form::FormKey;
use super::frame::{Page, Section};
use super::parts::{Tone, badge, card, clip, run_badge, run_url, sentence, text, time};
use super::refusal::alert;
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::extract::{Path, Query};
use crate::problem::Reply;

/// How long a request waits for news. A proxy waits longer.
const PATIENCE: Duration = Duration::from_secs(15);

/// The lines of a diff that has a page or a file to itself.
const MOST_DIFF_LINES: usize = 100_000;

const LONGEST_TITLE: usize = 160;

/// A run, and who it is shown to.
struct View<'a> {
    state: &'a RunState,
    run: &'a Summary,
    reader: Reader,
    /// Whether a large plan has all its tasks listed.
    is_whole: bool,
}

enum Reader {
    /// One who may steer it.
    Steering(FormKey),
    ReadOnly,
    /// One with no server to ask for more.
    Offline,
}

#[derive(Deserialize)]
pub(super) struct Wish {
    /// The version that the reader has, and waits for another than.
    after: Option<String>,
    all: Option<String>,
}

pub(super) async fn page(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Query(wish): Query<Wish>,
) -> Reply<Page> {
    let id = app.find(&name).await?;
    if let Some(seen) = &wish.after {
        await_news(&app, &id, seen).await?;
    }
    let look = app.look(&id).await?;
    let (state, run) = (look.state(), look.summary());
    // Work in progress changes too often to ask git each time.
    let is_at_rest = run.status != RunStatus::Running || run.question.is_some();
    let changes = if is_at_rest { Some(app.diff(&id, None).await) } else { None };
    let reader =
        if caller.read_only { Reader::ReadOnly } else { Reader::Steering(FormKey::new()?) };
    let view = View { state, run, reader, is_whole: wish.all.is_some() };
    let all = if view.is_whole { "&all" } else { "" };
    let is_open = !look.has_ended() || !run.acceptable.is_empty();
    let live = is_open.then(|| format!("{}?after={}{all}", run_url(&id), version(run)));
    Ok(view.page(changes).live(live))
}

/// All of a run's diff.
pub(super) async fn diff_page(State(app): State<Shared>, Path(name): Path<String>) -> Reply<Page> {
    let look = app.look_up(&name).await?;
    let (run, id) = (look.summary(), &look.state().id);
    let body = html! {
        div.crumbs { a href="/" { "Runs" } a href=(run_url(id)) { code { (id) } } span { "Changes" } }
        h1 { (clip(goal(run), LONGEST_TITLE)) }
        (card("Changes", diff::up_to(MOST_DIFF_LINES, &app.diff(id, None).await?)))
    };
    Ok(Page::new(format_args!("Changes of {id}"), Section::Runs, body))
}

/// A run's page as one file, which loads nothing and runs no script.
pub fn run_as_html(follower: &Follower) -> String {
    let state = follower.state();
    let run = &Summary { evidence: Assessment::of(state), ..follower.summary() };
    let view = View { state, run, reader: Reader::Offline, is_whole: true };
    view.page(Some(follower.diff(None))).sealed(false)
}

async fn await_news(app: &Shared, run: &RunId, seen: &str) -> Result<()> {
    let mut watch = app.watch(run).await?;
    if version(watch.now().summary()) == seen {
        let _ = tokio::time::timeout(PATIENCE, watch.changed()).await;
    }
    Ok(())
}

fn version(run: &Summary) -> String {
    format!("{:.12}", Digest::of(serde_json::to_vec(run).unwrap_or_default()))
}

impl View<'_> {
    fn page(&self, changes: Option<Result<Vec<u8>>>) -> Page {
        let is_planning = unstarted(self.run).is_some();
        let (graph, is_wide) = self.graph().unzip();
        let panels: Vec<_> = graph.into_iter().chain(self.spend_plot()).collect();
        let body = html! {
            (self.head())
            @if let Some(error) = &self.run.error { div #error { (alert(&error.clone().into())) } }
            (self.questions())
            (self.proposal())
            (self.figures())
            @if !panels.is_empty() { div.columns.wide[is_wide == Some(true)] #panels { @for panel in panels { (panel) } } }
            (self.rehearsal())
            (self.tasks())
            (self.evidence())
            @if !is_planning { (self.changes(changes)) }
            div.columns #record { (self.decisions()) (self.facts()) }
        };
        let call = if self.run.question.is_some() { "(?) " } else { "" };
        Page::new(format!("{call}{}", goal(self.run)), Section::Runs, body)
    }

    /// `url`, where there is a server to follow it to.
    fn link(&self, url: String) -> Option<String> {
        Some(url).filter(|_| !matches!(self.reader, Reader::Offline))
    }

    fn head(&self) -> Markup {
        let Self { state, run, .. } = self;
        let goal = goal(run);
        let reason = match &run.usage_limit {
            Some(limit) => html! {
                "At the usage limit of " (text(limit.model.provider()))
                @if let Some(resets) = limit.resets { ", which resets " (time(resets)) }
                @if run.live { "; it then goes on by itself" }
            },
            None => match why(run, |words, _| words.to_string()) {
                why if why == goal => html! {},
                why => sentence(clip(why, 400)),
            },
        };
        html! {
            div.head #head {
                div.stack {
                    div.crumbs {
                        @if let Some(url) = self.link("/".to_owned()) { a href=(url) { "Runs" } }
                        code { (run.run_id) }
                        @if let Some(name) = state.spec.repository.file_name() { span { (text(name.display())) } }
                        span { (time(run.started)) }
                        @if let Some(extent) = extent(run) { span { (extent) } }
                    }
                    h1 { (clip(&goal, LONGEST_TITLE)) }
                    div.row #standing role="status" {
                        (run_badge(run))
                        @if run.untested { (badge(Tone::Wary, "untested")) }
                        span.faint { (reason) }
                    }
                }
                (self.controls())
            }
        }
    }

    fn changes(&self, changes: Option<Result<Vec<u8>>>) -> Markup {
        let whole = self.link(run_url(&self.run.run_id) + "/diff");
        let body = html! {
            @match (changes, whole) {
                (Some(Err(error)), _) => (alert(&error.into())),
                (Some(Ok(unified)), _) if unified.is_empty() && self.is_under_way() => {
                    p.faint { "No change is on record yet." }
                }
                (Some(Ok(unified)), None) => (diff::up_to(MOST_DIFF_LINES, &unified)),
                (Some(Ok(unified)), Some(url)) => {
                    (diff::diff(&unified))
                    @if !unified.is_empty() { div { a href=(url) { "The whole diff, on its own page" } } }
                }
                (None, url) => p.faint { "The work goes on. " a href=[url] { "See what it has changed so far." } },
            }
        };
        card("Changes", body)
    }

    /// How long it has worked by now.
    fn worked(&self) -> Duration {
        match self.run.status {
            RunStatus::Running => self.state.worked_at(Timestamp::now()),
            _ => self.state.worked,
        }
    }
}
