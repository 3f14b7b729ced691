//! Lux's job routes. A job is a run, under the id that its exported timeline has.

mod logs;
mod submission;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use jiff::Timestamp;
use provost_core::state::Progress;
use provost_core::status::{PauseReason, RunStatus};
use provost_core::summary::Summary;
use provost_core::words::run::why;
use provost_engine::Engine;
use provost_engine::narrate::lux::job_id;
use provost_ledger::Record;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use self::submission::Submission;
use crate::app::{App, Shared};
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Reply};
use crate::routes::Routes;
use crate::watching::Look;

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(submit_job))
        .routes(routes!(show_job))
        .routes(routes!(logs::job_output))
        .routes(routes!(logs::job_timeline))
}

/// What a client called its job, under the run's id.
#[derive(Serialize, Deserialize)]
struct Label {
    name: String,
}

impl Record for Label {
    const KIND: &str = "job";
    const MOST: Option<u32> = Some(100_000);
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct JobName {
    /// A job's id, or a run's.
    job_id: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = LuxStatus)]
enum Status {
    Queued,
    Running,
    Complete,
    Failed,
}

#[derive(Serialize, ToSchema)]
#[schema(as = LuxSubmitted)]
struct Submitted {
    job_id: String,
    status: Status,
    submitted_at: String,
    name: Option<String>,
    run_id: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = LuxJob)]
struct Job {
    #[serde(flatten)]
    head: Submitted,
    started_at: Option<String>,
    ended_at: Option<String>,
    /// What `provost run` would have exited with.
    exit_code: Option<u8>,
    error: Option<String>,
    /// The route of what the agent printed.
    output_path: String,
    /// Always null: an agent's two streams are recorded as one.
    error_path: Option<String>,
    /// The route of its timeline.
    filtered_timeline_path: String,
    /// Always null: a sandbox has process ids of its own.
    root_pid: Option<u32>,
    /// Always null.
    root_sid: Option<u32>,
    /// The status of its run, which tells more.
    run_status: String,
    branch: Option<String>,
    /// The question that it waits at.
    question: Option<String>,
}

/// Start a run, as Lux's clients ask for it
#[utoipa::path(post, path = "/run", tag = "lux", request_body = Submission,
    responses((status = ACCEPTED, description = "The server is driving it", body = Submitted)))]
async fn submit_job(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    body: Reply<Body<Submission>>,
) -> Reply<Response> {
    let submit = async {
        let Body(job) = body?;
        let (name, (request, variables)) = (job.name.clone(), job.request(&app)?);
        let begin = async |engine: Engine| engine.with_variables(variables).start(request).await;
        let run = app.launch(&caller, &ticket, begin).await?;
        if let Some(name) = name.clone() {
            let run = run.clone();
            let label = |slot: &mut Option<Label>| Ok(slot.replace(Label { name }));
            app.ledger(move |ledger| ledger.revise(run.as_str(), label)).await?;
        }
        Ok(Submitted::of(&*app.look(&run).await?, Status::Queued, name))
    };
    let job = submit.await.map_err(as_lux_refuses)?;
    let location = [(header::LOCATION, format!("/jobs/{}", job.job_id))];
    Ok((StatusCode::ACCEPTED, location, Json(job)).into_response())
}

/// Lux's clients know a wrong job by 400.
fn as_lux_refuses(problem: Problem) -> Problem {
    if problem.status != StatusCode::UNPROCESSABLE_ENTITY {
        return problem;
    }
    let mut refusal = Problem::bad_request(problem.detail);
    (refusal.hint, refusal.place) = (problem.hint, problem.place);
    refusal
}

/// Show how a job stands
#[utoipa::path(get, path = "/jobs/{job_id}", tag = "lux", params(JobName),
    responses((status = OK, description = "Its status", body = Job)))]
async fn show_job(State(app): State<Shared>, Path(name): Path<JobName>) -> Reply<Json<Job>> {
    let look = app.job(&name).await?;
    let (state, run) = (look.state(), look.summary());
    let has_begun = state.tasks.iter().any(|task| !matches!(task.progress, Progress::Queued));
    let exit_code = exit_code(run);
    let status = match exit_code {
        Some(0) => Status::Complete,
        Some(_) => Status::Failed,
        None if has_begun => Status::Running,
        None => Status::Queued,
    };
    let id = run.run_id.clone();
    let label = app.ledger(move |ledger| ledger.record::<Label>(id.as_str())).await?;
    let ended = match exit_code {
        Some(_) => app.came_to_rest(&look).await?,
        None => None,
    };
    let head = Submitted::of(&look, status, label.map(|it| it.name));
    Ok(Json(Job {
        started_at: (status != Status::Queued).then(|| run.started.to_string()),
        ended_at: ended.as_ref().map(Timestamp::to_string),
        exit_code,
        error: (status == Status::Failed).then(|| why(run, |text, _| text.to_string())),
        output_path: format!("/jobs/{}/output", head.job_id),
        error_path: None,
        filtered_timeline_path: format!("/jobs/{}/timeline", head.job_id),
        root_pid: None,
        root_sid: None,
        run_status: run.status.to_string(),
        branch: run.branch.clone(),
        question: run.question.as_ref().map(|question| question.text.clone()),
        head,
    }))
}

/// A client that polls is let go at a fault, although a person may still resume the run.
fn exit_code(run: &Summary) -> Option<u8> {
    match (run.status, run.pause_reason) {
        (RunStatus::Completed, _) => Some(0),
        (RunStatus::NeedsReview | RunStatus::Failed | RunStatus::Terminated, _) => Some(1),
        (RunStatus::Paused, Some(PauseReason::Fault)) => Some(4),
        (RunStatus::Paused | RunStatus::Running, _) => None,
    }
}

impl Submitted {
    fn of(look: &Look, status: Status, name: Option<String>) -> Self {
        let (run, started) = (&look.state().id, look.state().started);
        let (job_id, submitted_at) = (job_id(run, started), started.to_string());
        Self { job_id, status, submitted_at, name, run_id: run.to_string() }
    }
}

impl App {
    /// A job's id ends in the beginning of its run's, so no table of them is kept.
    async fn job(self: &Arc<Self>, JobName { job_id: name }: &JobName) -> Reply<Arc<Look>> {
        let end = name.rsplit('_').next().filter(|end| !end.is_empty());
        let mut runs = self.runs().await?;
        runs.retain(|run| end.is_some_and(|end| run.id.as_str().starts_with(end)));
        for run in runs.iter().filter(|run| run.id.as_str() == name || name.starts_with("job_")) {
            let look = self.look(&run.id).await?;
            if run.id.as_str() == name || job_id(&run.id, look.state().started) == *name {
                return Ok(look);
            }
        }
        Err(Problem::not_found(format!("there is no job `{name}`"))
            .hint("/api/runs lists the runs"))
    }
}
