//! `GET /pas/v1/runs/status`

use axum::Json;
use axum::extract::State;
use provost_core::cards::Reported;
use provost_core::kpi::{Kpi, Operator};
use provost_core::state::{Halt, Progress, TaskState};
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::{OpenQuestion, TaskSummary};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::label::Label;
use super::name_of;
use crate::app::Shared;
use crate::extract::Query;
use crate::problem::Reply;
use crate::watching::Look;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Which {
    /// What its client calls the run, or the whole id of any run.
    #[param(value_type = String, min_length = 1)]
    pub(super) run_id: Label,
}

/// How a run stands, in the words of PAS.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PasRunState)]
pub(super) enum RunState {
    Executing,
    Paused,
    Terminated,
    Completed,
    NeedsReview,
}

/// How a task does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PasTaskState)]
pub(super) enum CardState {
    Queued,
    Running,
    Succeeded,
    Failed,
}

/// Where a figure or a verdict comes from.
#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PasSource)]
enum Source {
    /// Provost saw it.
    Measured,
    /// Somebody said so.
    Reported,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasStatus)]
pub(super) struct Status {
    run_id: String,
    status: RunState,
    provost_run_id: String,
    /// Whether it would take another card.
    open: bool,
    tasks_total: usize,
    /// Those that have ended, the failed ones too.
    tasks_completed: usize,
    tasks_failed: usize,
    /// The measured and the reported spend together.
    spend_usd: f64,
    /// What the gateway has metered, and set aside for calls in flight.
    spend_measured_usd: f64,
    /// What outside executors say that they have spent.
    spend_reported_usd: f64,
    spend_energy_kwh: f64,
    budget_usd: Option<f64>,
    /// The minutes until the cap is gone at the recent rate; null while nothing is spent.
    runway_minutes: Option<f64>,
    projected_overrun_pct: Option<f64>,
    kpi_violations: Vec<Violation>,
    tasks: Vec<Row>,
    /// Why it was stopped, or the fault that holds it up.
    reason: Option<String>,
    /// The oldest open question, which is answered under `/api/runs`.
    #[schema(value_type = Option<Object>)]
    question: Option<OpenQuestion>,
    /// Its branch, once that exists.
    branch: Option<String>,
    commit: Option<String>,
    notices: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasTask)]
struct Row {
    task_id: String,
    lane: String,
    status: CardState,
    deps: Vec<String>,
    /// `reported` where the status rests on an outside executor's word, and on no gate.
    source: Source,
    /// Why it failed.
    reason: Option<String>,
    /// How far its outside executor says that it is.
    progress_pct: Option<f64>,
    est_remaining_ms: Option<u64>,
    /// What its calls through the gateway have cost.
    spend_measured_usd: f64,
    /// Its executor, and the sums of what was reported of it.
    #[schema(value_type = Option<Object>)]
    reported: Option<Reported>,
}

/// A critical KPI that failed.
#[derive(Serialize, ToSchema)]
#[schema(as = PasViolation)]
struct Violation {
    task_id: String,
    kpi_name: String,
    expected: Value,
    actual: Value,
    /// Always false.
    pass: bool,
    source: Source,
}

/// How a run stands: its tasks, spend, runway and failed KPIs
#[utoipa::path(get, path = "/pas/v1/runs/status", tag = "pas", params(Which), responses(
    (status = OK, description = "The run", body = Status),
))]
pub(super) async fn pas_status(
    State(app): State<Shared>,
    Query(which): Query<Which>,
) -> Reply<Json<Status>> {
    let look = app.started_run(&which.run_id).await?;
    let (state, run) = (look.state(), look.summary());
    let row = |(task, summary)| Row::of(task, summary, look.has_ended());
    let tasks: Vec<_> = state.tasks.iter().zip(&run.tasks).map(row).collect();
    let count = |status| tasks.iter().filter(|task| task.status == status).count();
    let (measured, reported) = (state.spend.settled + state.spend.reserved(), state.reported_usd());
    Ok(Json(Status {
        run_id: name_of(&look),
        status: RunState::of(&look),
        provost_run_id: state.id.to_string(),
        open: run.cards.as_ref().is_some_and(|cards| cards.open),
        tasks_total: tasks.len(),
        tasks_completed: count(CardState::Succeeded) + count(CardState::Failed),
        tasks_failed: count(CardState::Failed),
        spend_usd: (measured + reported).into(),
        spend_measured_usd: measured.into(),
        spend_reported_usd: reported.into(),
        spend_energy_kwh: state.energy_kwh(),
        budget_usd: run.cap_usd.map(f64::from),
        runway_minutes: run.runway.t_minus_depletion_min,
        projected_overrun_pct: run.runway.projected_overrun_pct,
        kpi_violations: state.tasks.iter().flat_map(violations).collect(),
        tasks,
        reason: run.stop_reason.clone().or(run.error.as_ref().map(ToString::to_string)),
        question: run.question.clone(),
        branch: run.branch.clone(),
        commit: run.commit.as_ref().map(ToString::to_string),
        notices: run.notices.clone(),
    }))
}

impl RunState {
    /// A run counts as paused from the request on, and while a question holds up all its work.
    pub(super) fn of(look: &Look) -> Self {
        let run = look.summary();
        let is_held = run.question.is_some()
            && run.tasks.iter().all(|task| task.status != TaskStatus::Running);
        match run.status {
            RunStatus::Running if is_held || look.state().halt == Some(Halt::Pause) => Self::Paused,
            RunStatus::Running => Self::Executing,
            RunStatus::Paused => Self::Paused,
            RunStatus::Completed => Self::Completed,
            RunStatus::NeedsReview | RunStatus::Failed => Self::NeedsReview,
            RunStatus::Terminated => Self::Terminated,
        }
    }
}

impl CardState {
    pub(super) fn of(task: &TaskState) -> Self {
        match task.progress {
            Progress::Queued if !task.job.is_taken() => Self::Queued,
            Progress::Ended(TaskStatus::Completed) => Self::Succeeded,
            Progress::Ended(_) => Self::Failed,
            _ => Self::Running,
        }
    }
}

impl Row {
    fn of(task: &TaskState, summary: &TaskSummary, is_run_over: bool) -> Self {
        let (job, holder) = (&task.job, task.job.holder.as_ref());
        let reason = match summary.status {
            TaskStatus::Blocked => Some("a card that it waits for was not accepted".to_owned()),
            TaskStatus::Dropped | TaskStatus::Terminated => {
                Some(format!("it was {}", summary.status))
            }
            TaskStatus::Queued if is_run_over => Some("the run ended first".to_owned()),
            _ => summary.reason.clone(),
        };
        let status = match CardState::of(task) {
            CardState::Running if is_run_over => CardState::Failed,
            status => status,
        };
        let is_hearsay = job.is_taken() && task.gated.is_none();
        Self {
            task_id: task.card.id.to_string(),
            lane: task.card.lane.to_string(),
            status,
            deps: task.card.deps.iter().map(ToString::to_string).collect(),
            source: if is_hearsay { Source::Reported } else { Source::Measured },
            reason,
            progress_pct: holder.and_then(|holder| holder.progress),
            est_remaining_ms: holder.and_then(|holder| holder.remaining_ms),
            spend_measured_usd: task.spent.into(),
            reported: (!job.reported.is_empty()).then(|| job.reported.clone()),
        }
    }
}

fn violations(task: &TaskState) -> impl Iterator<Item = Violation> {
    let violation = |kpi: &Kpi, expected, actual, source| Violation {
        task_id: task.card.id.to_string(),
        kpi_name: kpi.name.clone(),
        expected,
        actual,
        pass: false,
        source,
    };
    let measured = task.gated.iter().flat_map(|gated| &gated.kpis).filter(|kpi| kpi.blocks());
    let measured = measured.map(move |kpi| {
        let key = match kpi.operator {
            Operator::AtLeast | Operator::Above => "min",
            Operator::AtMost | Operator::Below => "max",
            Operator::Equal => "expected",
            Operator::Unequal => "not",
        };
        violation(kpi, json!({ key: kpi.threshold }), json!(kpi.value), Source::Measured)
    });
    // A mask may have taken the place of part of the JSON.
    let read = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    let reported = task.job.reported.kpis.iter().filter(|it| it.kpi.blocks());
    measured.chain(
        reported
            .map(move |it| violation(&it.kpi, read(&it.bound), read(&it.actual), Source::Reported)),
    )
}
