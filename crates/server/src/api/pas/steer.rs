//! Pause, resume, terminate and close. Clients send these to a run in any state, so where there is
//! nothing to do, the reply only says how the run stands.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use provost_core::cards::requests;
use provost_core::state::RunState as Run;
use provost_engine::Changes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::label::Label;
use super::name_of;
use super::start::BudgetCaps;
use super::status::RunState;
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::extract::Body;
use crate::problem::Reply;
use crate::watching::Look;

/// How long the reply to `terminate` waits for the run's branch.
const PATIENCE: Duration = Duration::from_secs(30);

const LONGEST_REASON: usize = 2000;

#[derive(Deserialize, ToSchema)]
#[schema(as = PasSteering)]
pub(super) struct Steering {
    run_id: Label,
    /// For `terminate`: why.
    reason: Option<String>,
    /// For `resume`: a new cap.
    #[serde(default, deserialize_with = "crate::extract::object")]
    budget_caps: Option<BudgetCaps>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasSteered)]
pub(super) struct Steered {
    run_id: String,
    status: RunState,
}

/// Pause a run at its next clean place
#[utoipa::path(post, path = "/pas/v1/runs/pause", tag = "pas", request_body = Steering, responses(
    (status = OK, description = "How it stands now", body = Steered),
))]
pub(super) async fn pas_pause(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(steering): Body<Steering>,
) -> Reply<Json<Steered>> {
    let look = app.started_run(&steering.run_id).await?;
    let outcome = app.pause(&caller, &look.state().id).await;
    steered(&app, &look, outcome).await
}

/// Go on with a paused run
#[utoipa::path(post, path = "/pas/v1/runs/resume", tag = "pas", request_body = Steering, responses(
    (status = OK, description = "How it stands now", body = Steered),
))]
pub(super) async fn pas_resume(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(steering): Body<Steering>,
) -> Reply<Json<Steered>> {
    let look = app.started_run(&steering.run_id).await?;
    let cap = steering.budget_caps.and_then(|caps| caps.budget_usd);
    let outcome = match look.is_live() && look.state().halt.is_none() && cap.is_none() {
        true => Ok(()),
        false => app.resume(&caller, &look.state().id, Changes { cap, ..Changes::default() }).await,
    };
    steered(&app, &look, outcome).await
}

/// End a run for good
///
/// Its work so far goes on its branch.
#[utoipa::path(post, path = "/pas/v1/runs/terminate", tag = "pas", request_body = Steering, responses(
    (status = OK, description = "How it stands now", body = Steered),
))]
pub(super) async fn pas_terminate(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(steering): Body<Steering>,
) -> Reply<Json<Steered>> {
    let look = app.started_run(&steering.run_id).await?;
    let reason = steering.reason.as_deref().map(str::trim).filter(|it| !it.is_empty());
    let reason = reason.map_or_else(
        || format!("{} terminated it", caller.name),
        |it| it[..it.floor_char_boundary(LONGEST_REASON)].to_owned(),
    );
    let outcome = app.stop(&caller, &look.state().id, reason).await;
    if outcome.is_ok() {
        let mut watch = app.watch(&look.state().id).await?;
        let wait = async { while is_ending(&watch.now()) && watch.changed().await.is_some() {} };
        // The request is on record, however long the run takes over it.
        let _ = tokio::time::timeout(PATIENCE, wait).await;
    }
    steered(&app, &look, outcome).await
}

/// Say that no more cards will come
///
/// The run then ends with its last card, and does not wait for another.
#[utoipa::path(post, path = "/pas/v1/runs/close", tag = "pas", request_body = Steering, responses(
    (status = OK, description = "How it stands now", body = Steered),
))]
pub(super) async fn pas_close(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(steering): Body<Steering>,
) -> Reply<Json<Steered>> {
    let look = app.started_run(&steering.run_id).await?;
    let run = look.state().id.clone();
    let close = move |state: &Run| Ok(requests::close(state, &caller.name));
    app.blocking(move |app| app.engine.ask_of_cards(&run, close, |_, _| ())).await?;
    steered(&app, &look, Ok(())).await
}

fn is_ending(look: &Look) -> bool {
    look.is_live() && !look.has_ended()
}

/// How a run stands after a request with this `outcome`. That it had ended is no failure.
async fn steered(app: &Shared, before: &Look, outcome: Reply<()>) -> Reply<Json<Steered>> {
    let look = app.look(&before.state().id).await?;
    match outcome {
        Err(problem) if problem.status != StatusCode::CONFLICT || !look.has_ended() => Err(problem),
        _ => Ok(Json(Steered { run_id: name_of(&look), status: RunState::of(&look) })),
    }
}
