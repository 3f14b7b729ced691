//! `POST /pas/v1/jobcards`

use axum::extract::State;
use axum::{Extension, Json};
use provost_core::cards::{Card, run_id};
use provost_core::id::TaskId;
use provost_core::money::Usd;
use provost_core::plan::{DEFAULT_PRIORITY, Task};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::label::Label;
use super::payload;
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::Body;
use crate::problem::Reply;

const USUAL_BUDGET_NANOS: u64 = 1_000_000_000;

/// Who does a card.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PasDoer)]
pub(super) enum Doer {
    /// The run's agent, unless an outside executor takes the card first.
    Provost,
    /// Only an outside executor.
    #[serde(alias = "external")]
    Outside,
}

/// One task for a run, which need not have started.
#[derive(Deserialize, ToSchema)]
#[schema(as = PasJobCard)]
pub(super) struct JobCard {
    run_id: Label,
    lane: Label,
    /// Its id, if the client chooses one.
    task_id: Option<Label>,
    /// Of two ready cards, the higher goes first; by default 0.5.
    priority: Option<f64>,
    /// The cards that it waits for. `task-3` is the third card of the run, and any other unknown
    /// label stands for all earlier ones.
    deps: Option<Vec<Label>>,
    /// The work: `goal` or `description`, and perhaps `tests`, `scope` and `acceptance`.
    #[schema(value_type = Option<Object>)]
    payload: Option<Map<String, Value>>,
    /// The most that its model calls may cost; by default 1.
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    budget_usd: Option<Usd>,
    executor: Option<Doer>,
}

/// A repeat of the request adds `idempotent_replay: true`.
#[derive(Serialize, ToSchema)]
#[schema(as = PasPosted)]
pub(super) struct Posted {
    task_id: String,
    /// The cards that it waits for.
    deps: Vec<String>,
}

/// Post a job card
///
/// It becomes a task of its run, and goes through the sandbox and the gates as any other.
#[utoipa::path(post, path = "/pas/v1/jobcards", tag = "pas", request_body = JobCard, responses(
    (status = OK, description = "The card is on record", body = Posted),
))]
pub(super) async fn pas_post_card(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    Body(posted): Body<JobCard>,
) -> Reply<Json<Posted>> {
    let look = app.run_called(&posted.run_id).await?;
    let payload = posted.payload.unwrap_or_default();
    let root = look.as_ref().map(|look| look.state().spec.repository.as_path());
    payload::check_repository(&app, &payload, root)?;
    // The ticket outlives a crash, so a request that is sent again finds its card.
    let issued = || TaskId::new(format!("task-{:.8}", ticket.0));
    let id = posted.task_id.as_ref().map_or_else(issued, Label::task);
    let card = Card {
        is_refresh: payload::is_refresh(&posted.lane.lane(), &payload),
        task: Task {
            deps: posted.deps.iter().flatten().map(Label::task).collect(),
            priority: posted.priority.unwrap_or(DEFAULT_PRIORITY),
            ..payload::task(id.clone(), posted.lane.lane(), payload)?
        },
        budget_usd: posted.budget_usd.unwrap_or(Usd::from_nanos(USUAL_BUDGET_NANOS)),
        is_outside: posted.executor == Some(Doer::Outside),
    };
    let deps = match look {
        Some(look) => {
            app.hand_over_waiting(&caller, &look.state().id).await?;
            app.post_card(&caller, &look.state().id, card).await?
        }
        None => {
            let run = run_id(posted.run_id.as_str());
            let deps = app.keep_waiting(&run, card).await?;
            // The run may have started meanwhile, and not have seen this card.
            if app.run_called(&posted.run_id).await?.is_some() {
                app.hand_over_waiting(&caller, &run).await?;
            }
            deps
        }
    };
    Ok(Json(Posted { task_id: id.to_string(), deps: deps.iter().map(TaskId::to_string).collect() }))
}
