//! An outside executor takes a card, and keeps it by heartbeats.

use axum::extract::State;
use axum::{Extension, Json};
use provost_core::cards::requests::{self, Executor};
use provost_core::decide::Action;
use provost_core::state::{RunState as Run, TaskState};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::label::Label;
use super::status::RunState;
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::extract::Body;
use crate::problem::Reply;

/// JSON numbers are exact up to here.
pub(super) const LARGEST_COUNT: u64 = 1 << 50;

#[derive(Deserialize, ToSchema)]
#[schema(as = PasTake)]
pub(super) struct Take {
    run_id: Label,
    /// The card to take. Without one, the most urgent that is free.
    task_id: Option<Label>,
    /// The lanes to take from; by default all.
    lanes: Option<Vec<Label>>,
    /// What the executor calls itself, here and in its later requests; by default its token's name.
    executor: Option<Label>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasTaken)]
pub(super) struct Taken {
    /// `taken`, or `none` if no card is free now.
    status: &'static str,
    /// How the run stands. Once it has ended, no card will be free.
    run_status: RunState,
    #[serde(flatten)]
    card: Option<Assignment>,
}

/// A card, as its executor gets it.
#[derive(Serialize, ToSchema)]
#[schema(as = PasAssignment)]
pub(super) struct Assignment {
    task_id: String,
    lane: String,
    /// All that is asked.
    goal: String,
    /// The tests that must pass.
    tests: Vec<String>,
    /// Globs of the only paths that may change; none for no bound.
    scope: Vec<String>,
    deps: Vec<String>,
    budget_usd: Option<f64>,
    /// The commit that any work has to descend from.
    git_commit: String,
    /// How often to send a heartbeat. Three missed ones free the card.
    heartbeat_seconds: f64,
}

/// Any object. These fields count where they are usable.
#[derive(Deserialize, ToSchema)]
#[schema(as = PasHeartbeat)]
pub(super) struct Heartbeat {
    run_id: Option<Value>,
    task_id: Option<Value>,
    executor: Option<Value>,
    /// From 0 to 1.
    progress_pct: Option<Value>,
    est_remaining_ms: Option<Value>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasAcknowledged)]
pub(super) struct Acknowledged {
    /// Always `acknowledged`.
    status: &'static str,
    /// Whether the sender holds the card. If not, it should stop working on it.
    held: bool,
}

/// The executor of this name, or else the holder of the token.
pub(super) fn executor(name: Option<Label>, caller: &Caller) -> Executor {
    let name = name.map_or_else(|| caller.name.clone(), |name| name.to_string());
    Executor { name, by: caller.name.clone() }
}

/// Take a job card, to do it outside Provost
#[utoipa::path(post, path = "/pas/v1/jobcards/take", tag = "pas", request_body = Take, responses(
    (status = OK, description = "The card, if one is free", body = Taken),
))]
pub(super) async fn pas_take_card(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(take): Body<Take>,
) -> Reply<Json<Taken>> {
    let look = app.started_run(&take.run_id).await?;
    let (executor, named) = (executor(take.executor, &caller), take.task_id.map(|it| it.task()));
    let lanes: Vec<_> = take.lanes.iter().flatten().map(Label::lane).collect();
    let ask = move |state: &Run| requests::take(state, &executor, named.as_ref(), &lanes);
    let run_status = RunState::of(&look);
    // Executors poll, and mostly in vain. That needs no transaction.
    if ask(look.state())?.is_empty() {
        return Ok(Json(Taken { status: "none", run_status, card: None }));
    }
    let assignment = |actions: &[Action], state: &Run| {
        Assignment::of(state, state.task(actions.first()?.task.as_ref()?.as_str())?)
    };
    let run = look.state().id.clone();
    let card = app.blocking(move |app| app.engine.ask_of_cards(&run, ask, assignment)).await?;
    Ok(Json(Taken { status: if card.is_some() { "taken" } else { "none" }, run_status, card }))
}

/// Say that an outside executor is still at work
#[utoipa::path(post, path = "/pas/v1/heartbeats", tag = "pas", request_body = Heartbeat, responses(
    (status = OK, description = "It was heard", body = Acknowledged),
))]
pub(super) async fn pas_heartbeat(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(beat): Body<Heartbeat>,
) -> Reply<Json<Acknowledged>> {
    let reply = |held| Ok(Json(Acknowledged { status: "acknowledged", held }));
    let label = |value: Option<Value>| Label::deserialize(value?).ok();
    let (Some(name), Some(task)) = (label(beat.run_id), label(beat.task_id)) else {
        return reply(false);
    };
    let Some(look) = app.run_called(&name).await? else { return reply(false) };
    let executor = executor(label(beat.executor), &caller);
    let progress =
        beat.progress_pct.and_then(|it| it.as_f64()).filter(|it| (0.0..=1.0).contains(it));
    let remaining =
        beat.est_remaining_ms.and_then(|it| it.as_u64()).filter(|it| *it <= LARGEST_COUNT);
    let ask =
        move |state: &Run| requests::beat(state, &executor, &task.task(), progress, remaining);
    if ask(look.state()).is_empty() {
        return reply(false);
    }
    let run = look.state().id.clone();
    let record = move |app: &crate::app::App| {
        app.engine.ask_of_cards(&run, |state| Ok(ask(state)), |actions, _| !actions.is_empty())
    };
    reply(app.blocking(record).await?)
}

impl Assignment {
    fn of(state: &Run, task: &TaskState) -> Option<Self> {
        let card = &task.card;
        Some(Self {
            task_id: card.id.to_string(),
            lane: card.lane.to_string(),
            goal: state.spec.plan.assignment(card),
            tests: card.tests.clone(),
            scope: card.scope.globs().to_vec(),
            deps: card.deps.iter().map(ToString::to_string).collect(),
            budget_usd: task.job.budget.map(f64::from),
            git_commit: state.spec.base.commit.to_string(),
            heartbeat_seconds: state.spec.intake.as_ref()?.heartbeat_ms as f64 / 1000.0,
        })
    }
}
