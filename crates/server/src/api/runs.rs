//! `/api/runs`: what the command line does with runs, with the same JSON.

mod events;
mod order;
mod results;
mod shapes;
mod steering;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use provost_core::estimate::Estimate;
use provost_core::id::RunId;
use provost_core::status::RunStatus;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::routes;

pub(crate) use self::order::{Manner, Order};
use self::shapes::Status;
use self::shapes::described::{NativeEstimate, NativeRun, NativeRuns};
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::{Body, Path, Query};
use crate::problem::{Problem, Reply};
use crate::routes::Routes;

const USUAL_LIMIT: usize = 50;
const HIGHEST_LIMIT: usize = 500;

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_runs, start_run))
        .routes(routes!(estimate_run))
        .routes(routes!(show_run))
        .routes(routes!(events::events))
        .merge(results::routes())
        .merge(steering::routes())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct RunName {
    /// A run's id, a unique prefix of one, or `last`.
    run: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Sieve {
    /// Only the runs of this repository.
    repository: Option<String>,
    /// Only those with this status.
    #[param(value_type = Option<String>,
        pattern = "^(running|paused|completed|needs_review|failed|terminated)$")]
    status: Option<RunStatus>,
    /// Only those that have an open question, or with `false` those that have none.
    asking: Option<bool>,
    /// Only those that are older than this run.
    before: Option<String>,
    /// At most this many; by default 50.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Listed<'a> {
    runs: Vec<Status<'a>>,
    damaged: Vec<RunId>,
    next: Option<&'a RunId>,
}

/// List the runs of the served repositories, whoever started them
#[utoipa::path(get, path = "/api/runs", tag = "runs", operation_id = "list_runs", params(Sieve),
    responses((status = OK, description = "The newest first", body = NativeRuns)))]
async fn list_runs(State(app): State<Shared>, Query(sieve): Query<Sieve>) -> Reply<Response> {
    let limit = sieve.limit.unwrap_or(USUAL_LIMIT);
    if !(1..=HIGHEST_LIMIT).contains(&limit) {
        return Err(Problem::unprocessable(format!("`limit` must be from 1 to {HIGHEST_LIMIT}")));
    }
    let mut rows = app.runs().await?;
    if let Some(before) = &sieve.before {
        let before = app.find(before).await?;
        rows = rows.into_iter().skip_while(|row| row.id != before).skip(1).collect();
    }
    if let Some(name) = &sieve.repository {
        let served = app.repositories.named(Some(name))?;
        rows.retain(|row| row.repository == served.root);
    }
    let (mut rows, mut looks, mut damaged) = (rows.into_iter(), Vec::new(), Vec::new());
    while looks.len() < limit
        && let Some(row) = rows.next()
    {
        // One damaged run must not hide the others.
        let Ok(look) = app.look(&row.id).await else {
            damaged.push(row.id);
            continue;
        };
        let run = look.summary();
        if sieve.status.is_none_or(|status| status == run.status)
            && sieve.asking.is_none_or(|asking| asking == run.question.is_some())
        {
            looks.push(look);
        }
    }
    let next = looks.last().filter(|_| rows.len() > 0).map(|look| &look.state().id);
    let runs = looks.iter().map(|look| Status::of(&app, look)).collect();
    Ok(Json(Listed { runs, damaged, next }).into_response())
}

/// Start a run
#[utoipa::path(post, path = "/api/runs", tag = "runs", operation_id = "start_native_run",
    request_body = Order,
    responses((status = CREATED, description = "The server is driving it", body = NativeRun)))]
async fn start_run(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    Body(order): Body<Order>,
) -> Reply<Response> {
    let run = app.start(&caller, &ticket, order.request(&app)?).await?;
    let location = [(header::LOCATION, format!("/api/runs/{run}"))];
    Ok((StatusCode::CREATED, location, status_of(&app, &run).await?).into_response())
}

#[derive(Serialize)]
struct Estimated {
    #[serde(flatten)]
    estimate: Estimate,
    notices: Vec<String>,
}

/// Say what a task or a plan is likely to cost, with no call to a model
#[utoipa::path(post, path = "/api/runs/estimate", tag = "runs", request_body = Order,
    responses((status = OK, description = "The estimate", body = NativeEstimate)))]
async fn estimate_run(
    State(app): State<Shared>,
    Body(order): Body<Order>,
) -> Reply<Json<Estimated>> {
    let (estimate, notices) = app.estimate(order.request(&app)?).await?;
    Ok(Json(Estimated { estimate, notices }))
}

/// Show how a run stands
#[utoipa::path(get, path = "/api/runs/{run}", tag = "runs", params(RunName),
    responses((status = OK, description = "Its status", body = NativeRun)))]
async fn show_run(
    State(app): State<Shared>,
    Path(RunName { run }): Path<RunName>,
) -> Reply<Response> {
    status_of(&app, &app.find(&run).await?).await
}

async fn status_of(app: &Shared, run: &RunId) -> Reply<Response> {
    let look = app.look(run).await?;
    Ok(Status::of(app, &look).into_response())
}
