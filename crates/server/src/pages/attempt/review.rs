//! An attempt's main page: what it took, what it changed, what the gates said, and what it did.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use maud::{Markup, html};
use provost_core::Result;
use provost_core::event::Event;
use provost_core::id::Digest;
use provost_core::kpi::Kpi;
use provost_core::login::Spent;
use provost_core::routing::Arm;
use provost_core::words::{count, duration};
use provost_ledger::Ledger;

use super::story::Stories;
use super::timeline::{self, Wish};
use super::{Subject, Tab, record, unreadable};
use crate::app::Shared;
use crate::extract::Query;
use crate::pages::diff::diff;
use crate::pages::frame::Page;
use crate::pages::gates::kpis;
use crate::pages::parts::{card, clip, empty, figure, sentence, text};
use crate::problem::Reply;

/// How long a live page's request waits for news.
const PATIENCE: Duration = Duration::from_secs(20);

/// What the events at an attempt's end hold.
#[derive(Default)]
struct Outcome {
    last_words: String,
    cut_short: Option<String>,
    diff: Option<Digest>,
    kpis: Option<Vec<Kpi>>,
}

pub(super) async fn show(
    State(app): State<Shared>,
    Extension(stories): Extension<Arc<Stories>>,
    mut subject: Subject,
    Query(wish): Query<Wish>,
) -> Reply<Page> {
    if wish.after == Some(subject.look.last_seq()) && subject.is_open() {
        let mut watch = app.watch(subject.run()).await?;
        if wish.after == Some(watch.now().last_seq()) {
            let _ = tokio::time::timeout(PATIENCE, watch.grown()).await;
        }
        subject = Subject::within(watch.now(), subject.task, subject.attempt.number)?;
    }
    let own = subject.clone();
    let outcome = app.ledger(move |ledger| Outcome::of(ledger, &own)).await?;
    let changes = match changes(&app, &subject, outcome.diff.clone()).await {
        Ok(Some(unified)) => diff(&unified),
        Ok(None) => empty("The agent is at work", "Its changes are shown once it stops."),
        Err(error) => unreadable(&error),
    };
    let body = html! {
        (figures(&subject, &outcome))
        @if let Some(limit) = &outcome.cut_short { p.alert.wary { (sentence(limit)) } }
        div.columns.aside.verdict {
            (card("Changes", changes))
            div.stack {
                (card("Gates", gates(&subject, &outcome)))
                @if !outcome.last_words.trim().is_empty() {
                    (card("The agent's last words", html! {
                        p.words.said tabindex="0" { (text(outcome.last_words.trim())) }
                    }))
                }
            }
        }
        (timeline::card(&app, &stories, &subject, &wish).await)
    };
    let live = subject.is_open().then(|| wish.live_url(&subject));
    Ok(subject.page(Tab::Review, &body).live(live))
}

impl Outcome {
    fn of(ledger: &Ledger, subject: &Subject) -> Result<Self> {
        let mut outcome = Self::default();
        for seq in subject.attempt.ended.map(|at| at.seq).into_iter().chain(subject.attempt.gated) {
            match ledger.entry(subject.run(), seq)?.event {
                Event::AttemptEnded { summary, cut_short, diff, .. } => {
                    outcome = Self { last_words: summary, cut_short, diff, kpis: None };
                }
                Event::Gated { kpis, .. } => outcome.kpis = Some(kpis),
                _ => {}
            }
        }
        Ok(outcome)
    }
}

/// The task's work as the attempt left it, or nothing while that is not known.
async fn changes(app: &Shared, subject: &Subject, blob: Option<Digest>) -> Result<Option<Vec<u8>>> {
    let (state, attempt) = (subject.look.state(), &subject.attempt);
    let task = state.task(subject.task.as_str());
    let unified = match blob {
        Some(blob) => app.ledger(move |ledger| ledger.blob(&blob)).await?,
        None if subject.is_live() && attempt.ended.is_none() => return Ok(None),
        None if state.spec.agent.is_watched() => app.diff(&state.id, None).await?,
        // One that was cut off has only its checkpoint.
        None if task.is_some_and(|task| task.attempts == attempt.number) => {
            app.diff(&state.id, Some(subject.task.clone())).await?
        }
        None => Vec::new(),
    };
    Ok(Some(unified))
}

fn figures(subject: &Subject, outcome: &Outcome) -> Markup {
    let (state, attempt) = (subject.look.state(), &subject.attempt);
    let arm = attempt.arm.clone().unwrap_or_else(|| Arm::of(&state.spec.agent, None));
    let (time, until) = match attempt.ended {
        Some(ended) => (Some(ended.time), "until the agent stopped"),
        None if subject.is_live() => (Some(jiff::Timestamp::now()), "so far"),
        None => (None, "the agent did not finish"),
    };
    let millis = time.map(|time| time.duration_since(attempt.began).as_millis().max(0));
    let time = millis.map_or_else(|| "–".to_owned(), |it| duration(it.cast_unsigned()));
    let measured = outcome.kpis.as_deref().unwrap_or_default();
    let (verdict, among) = match measured.iter().filter(|kpi| kpi.blocks()).count() {
        _ if outcome.kpis.is_none() => ("–".to_owned(), "no verdict".to_owned()),
        0 => ("Passed".to_owned(), count(measured.len(), "KPI")),
        failed => (format!("{failed} failed"), format!("of {}", count(measured.len(), "KPI"))),
    };
    html! {
        dl.figures {
            (figure("Cost", Spent::counted(state, attempt.spent), count(attempt.calls, "model call")))
            (figure("Time", time, until))
            (figure("Agent", clip(&arm.agent, 24), arm.model.map(|it| clip(it, 60)).unwrap_or_default()))
            (figure("Gates", verdict, among))
            (record::invitation(subject))
        }
    }
}

fn gates(subject: &Subject, outcome: &Outcome) -> Markup {
    match &outcome.kpis {
        Some(measured) => kpis(measured),
        None if subject.is_open() => empty("No verdict yet", "The gates follow the agent's work."),
        None => empty("No verdict", "The gates did not measure this attempt."),
    }
}
