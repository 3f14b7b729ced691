//! The writes to one run. Each is recorded in the caller's name, and replies with the run's status.

use std::collections::BTreeMap;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use provost_core::id::{LaneName, ModelName, QuestionId, TaskId};
use provost_core::money::Usd;
use provost_engine::Changes;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::shapes::described::NativeRun;
use super::{RunName, status_of};
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::{Body, Path};
use crate::problem::Reply;
use crate::routes::Routes;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(answer_run))
        .routes(routes!(pause_run))
        .routes(routes!(resume_run))
        .routes(routes!(stop_run))
        .routes(routes!(tell_run))
        .routes(routes!(accept_run))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Answering {
    /// The option's letter, such as `A`.
    #[serde(alias = "option")]
    key: String,
    /// The question's id; by default the oldest that is open. Give it, so that an answer cannot
    /// meet a later question.
    question: Option<u64>,
    /// Words of your own, which go to the agent.
    text: Option<String>,
}

/// Answer an open question
///
/// A run that has paused for want of the answer goes on in the server.
#[utoipa::path(post, path = "/api/runs/{run}/answer", tag = "runs", params(RunName),
    request_body = inline(Answering),
    responses((status = OK, description = "The answer is on record", body = NativeRun)))]
async fn answer_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(RunName { run }): Path<RunName>,
    Body(Answering { key, question, text }): Body<Answering>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    app.answer(&caller, &run, question.map(QuestionId), key, text).await?;
    status_of(&app, &run).await
}

/// Pause a run at its next clean place
#[utoipa::path(post, path = "/api/runs/{run}/pause", tag = "runs", params(RunName),
    responses((status = OK, description = "The request is on record", body = NativeRun)))]
async fn pause_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(RunName { run }): Path<RunName>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    app.pause(&caller, &run).await?;
    status_of(&app, &run).await
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Resuming {
    /// A new amount for the cap that it waits at, or else for the whole run.
    #[serde(alias = "budget")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    budget_usd: Option<Usd>,
    /// Another model for the rest of the run.
    model: Option<String>,
    /// New caps for some of its lanes.
    #[schema(value_type = BTreeMap<String, f64>)]
    lane_budgets: BTreeMap<LaneName, Usd>,
    /// Tasks to leave out, with all that depend on them.
    drop: Vec<String>,
}

/// Go on with a paused run, perhaps under another cap
#[utoipa::path(post, path = "/api/runs/{run}/resume", tag = "runs", params(RunName),
    request_body = inline(Resuming),
    responses((status = OK, description = "The server is driving it", body = NativeRun)))]
async fn resume_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(RunName { run }): Path<RunName>,
    Body(given): Body<Resuming>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    let changes = Changes {
        cap: given.budget_usd,
        model: given.model.map(ModelName::new),
        lane_caps: given.lane_budgets.into_iter().collect(),
        drop: given.drop.into_iter().map(TaskId::new).collect(),
    };
    app.resume(&caller, &run, changes).await?;
    status_of(&app, &run).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Stopping {
    /// Why, for the record.
    reason: Option<String>,
}

/// End a run for good, and put the work so far on its branch
#[utoipa::path(post, path = "/api/runs/{run}/stop", tag = "runs", params(RunName),
    request_body = inline(Stopping),
    responses((status = OK, description = "The request is on record", body = NativeRun)))]
async fn stop_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(RunName { run }): Path<RunName>,
    Body(Stopping { reason }): Body<Stopping>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    app.stop(&caller, &run, reason.unwrap_or_else(|| "it was stopped".to_owned())).await?;
    status_of(&app, &run).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Telling {
    /// What to say.
    text: String,
    /// Only to this task's agent; by default to every task that has not ended.
    task_id: Option<String>,
}

/// Say something to a run's agents, which reaches them at their next turn
#[utoipa::path(post, path = "/api/runs/{run}/tell", tag = "runs", params(RunName),
    request_body = inline(Telling),
    responses((status = OK, description = "The words are on record", body = NativeRun)))]
async fn tell_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    Path(RunName { run }): Path<RunName>,
    Body(Telling { text, task_id }): Body<Telling>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    app.tell(&caller, &ticket, &run, task_id.map(TaskId::new), text).await?;
    status_of(&app, &run).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Accepting {
    /// Why the work is right although its gates failed.
    reason: String,
}

/// Accept work that needs review, and record who overrode its gates and why
#[utoipa::path(post, path = "/api/runs/{run}/accept", tag = "runs", params(RunName),
    request_body = inline(Accepting),
    responses((status = OK, description = "The override is on record", body = NativeRun)))]
async fn accept_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(RunName { run }): Path<RunName>,
    Body(Accepting { reason }): Body<Accepting>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    app.accept(&caller, &run, reason).await?;
    status_of(&app, &run).await
}
