//! What one run has asked and made: its questions, diff, report and proof.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use provost_core::Result;
use provost_core::id::{RunId, TaskId};
use provost_core::question::Answer;
use provost_core::summary::OpenQuestion;
use provost_engine::report::{Report, verification};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::RunName;
use super::shapes::described::{NativeQuestions, NativeVerification};
use crate::app::{App, Shared};
use crate::extract::{Path, Query};
use crate::problem::Reply;
use crate::routes::Routes;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(run_questions))
        .routes(routes!(run_diff))
        .routes(routes!(run_report))
        .routes(routes!(verify_run))
}

#[derive(Serialize)]
struct Asked<'a> {
    #[serde(flatten)]
    question: OpenQuestion,
    open: bool,
    answer: Option<&'a Answer>,
}

/// List a run's questions, with their answers
#[utoipa::path(get, path = "/api/runs/{run}/questions", tag = "runs", params(RunName),
    responses((status = OK, description = "All of them", body = NativeQuestions)))]
async fn run_questions(
    State(app): State<Shared>,
    Path(RunName { run }): Path<RunName>,
) -> Reply<Json<Value>> {
    let look = app.look_up(&run).await?;
    let questions = &look.state().questions;
    let all = questions.all().map(|asked| Asked {
        question: asked.into(),
        open: questions.is_open(asked.id),
        answer: asked.answer.as_ref(),
    });
    Ok(Json(json!({ "questions": all.collect::<Vec<_>>() })))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Part {
    /// Only this task's work, accepted or not.
    task_id: Option<String>,
    /// With `true`, the exact bytes and no JSON, for `git apply`.
    raw: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Diff {
    run_id: String,
    /// A unified diff.
    diff: String,
}

/// Show a run's work as a unified diff
#[utoipa::path(get, path = "/api/runs/{run}/diff", tag = "runs", params(RunName, Part),
    responses((status = OK, description = "The work so far",
        content((inline(Diff) = "application/json"), (String = "text/plain")))))]
async fn run_diff(
    State(app): State<Shared>,
    Path(RunName { run }): Path<RunName>,
    Query(Part { task_id, raw }): Query<Part>,
) -> Reply<Response> {
    let run = app.find(&run).await?;
    let diff = app.diff(&run, task_id.map(TaskId::new)).await?;
    if raw == Some(true) {
        return Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], diff).into_response());
    }
    let diff = String::from_utf8_lossy(&diff).into_owned();
    Ok(Json(Diff { run_id: run.to_string(), diff }).into_response())
}

/// Show all of a run's result and its bill
#[utoipa::path(get, path = "/api/runs/{run}/report", tag = "runs", params(RunName),
    responses((status = OK, description = "What `provost report RUN --json` prints", body = Object)))]
async fn run_report(
    State(app): State<Shared>,
    Path(RunName { run }): Path<RunName>,
) -> Reply<Json<Report>> {
    let run = app.find(&run).await?;
    Ok(Json(app.blocking(move |app| app.engine.follow(&run)?.report()).await?))
}

/// Check that a run's record is whole, unchanged and signed
#[utoipa::path(get, path = "/api/runs/{run}/verify", tag = "runs", params(RunName),
    responses((status = OK, description = "What the check found", body = NativeVerification)))]
async fn verify_run(
    State(app): State<Shared>,
    Path(RunName { run }): Path<RunName>,
) -> Reply<Json<Value>> {
    let run = app.find(&run).await?;
    let found = app.blocking(move |app| app.engine.verify(&run, None)).await?;
    Ok(Json(verification(&found, true)))
}

impl App {
    /// A run's work as a unified diff, or that of one task.
    pub(crate) async fn diff(
        self: &Arc<Self>,
        run: &RunId,
        task: Option<TaskId>,
    ) -> Result<Vec<u8>> {
        let (app, look) = (Arc::clone(self), self.look(run).await?);
        self.ledger(move |ledger| app.engine.diff(ledger, look.state(), task.as_ref())).await
    }
}
