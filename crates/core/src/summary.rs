//! A run as `--json` shows it. Keys may be added here, but none is ever renamed or removed.

use jiff::Timestamp;
use serde::Serialize;

use crate::Error;
use crate::cards::{CardsSummary, Reported};
use crate::change::Change;
use crate::decide::is_waiting;
use crate::dependency::NewPackage;
use crate::id::{CommitId, LaneName, QuestionId, RunId, TaskId};
use crate::kpi::Kpi;
use crate::lineage::Follows;
use crate::login::Spent;
use crate::module::build::Packaged;
use crate::money::Usd;
use crate::planning::PlanningSummary;
use crate::provider::UsageLimit;
use crate::question::Kind;
use crate::rehearsal::RehearsalSummary;
use crate::reuse::Reused;
use crate::review::{self, Admission, Override, Overruled};
use crate::runway::Runway;
use crate::share::Sharing;
use crate::spec::Agent;
use crate::state::{Asked, Halt, Phase, Progress, RunState, TaskState};
use crate::status::{PauseReason, RunStatus, TaskStatus};

/// How a run stands.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// Its id.
    pub run_id: RunId,
    /// Its status. A run whose process died is `paused`, and one that a person accepted whole is
    /// `completed`.
    pub status: RunStatus,
    /// What a person accepted although the gates had not. Its tasks and KPIs stay as measured.
    #[serde(rename = "override")]
    pub overridden: Option<Override>,
    /// The tasks that `provost accept` would cover.
    pub acceptable: Vec<TaskId>,
    /// Whether the estimator may learn from it.
    pub history: Admission,
    /// Whether a process is driving it.
    pub live: bool,
    /// Why it is paused.
    pub pause_reason: Option<PauseReason>,
    /// The limit that it is paused at. While the run is `live`, it goes on by itself at the reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_limit: Option<UsageLimit>,
    /// Why it was stopped.
    pub stop_reason: Option<String>,
    /// The fault that paused it, or the error that its tasks failed with.
    pub error: Option<Error>,
    /// Its branch, once that exists.
    pub branch: Option<String>,
    /// The branch's commit.
    pub commit: Option<CommitId>,
    /// The commit that it started from.
    pub base: CommitId,
    /// The run that it goes on from, as a follow-up or a rebase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<Follows>,
    /// Why its work is on a new branch, and not on the one that it follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diverted: Option<String>,
    /// Its issue, its push and its pull request.
    #[serde(skip_serializing_if = "Sharing::is_empty")]
    pub shared: Sharing,
    /// Its workers, if it is on a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<crate::fleet::FleetSummary>,
    /// Who does the work.
    pub agent: Agent,
    /// Who may in its place, if the router chooses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<crate::routing::Arm>,
    /// Its cap.
    pub cap_usd: Option<Usd>,
    /// Its receipts, plus the money set aside for calls in flight.
    pub spend_usd: Spent,
    /// The part of the spend that is a reservation and not a measurement.
    pub unmeasured_usd: Usd,
    /// Where the spend is heading.
    #[serde(flatten)]
    pub runway: Runway,
    /// How many model calls went out.
    pub calls: u64,
    /// Prompt tokens.
    pub tokens_in: u64,
    /// Output tokens.
    pub tokens_out: u64,
    /// When it began.
    pub started: Timestamp,
    /// How long it has worked.
    pub time_ms: u128,
    /// Whether some accepted work met no test.
    pub untested: bool,
    /// The oldest open question.
    pub question: Option<OpenQuestion>,
    /// All open questions.
    pub questions: Vec<OpenQuestion>,
    /// How it comes by its tasks, if it began with a sentence or a PRD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planning: Option<PlanningSummary>,
    /// How it comes by them, if it takes job cards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cards: Option<CardsSummary>,
    /// What it has shown of the whole plan, if it is a rehearsal.
    #[serde(flatten)]
    pub rehearsal: Option<RehearsalSummary>,
    /// The work that it has taken over from a rehearsal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused: Option<Reused>,
    /// Its tasks.
    pub tasks: Vec<TaskSummary>,
    /// The modules that it has packaged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<Packaged>,
    /// Its evidence and verdict, once it has ended, if a task had a TODO list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<crate::evidence::Assessment>,
    /// The files that the branch changes.
    pub changes: Vec<Change>,
    /// The packages that its tasks' work brings in.
    pub new_packages: Vec<NewPackage>,
    /// The reports of its tasks, as one text.
    pub report: Option<String>,
    /// What the user should know.
    pub notices: Vec<String>,
}

/// How a task stands.
#[derive(Debug, Clone, Serialize)]
pub struct TaskSummary {
    /// Its id.
    pub task_id: TaskId,
    /// What it is to do.
    pub goal: String,
    /// Its lane.
    pub lane: LaneName,
    /// Its status.
    pub status: TaskStatus,
    /// The step that it is at.
    pub step: Option<String>,
    /// Why it was not accepted.
    pub reason: Option<String>,
    /// The rehearsal that its work began in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<RunId>,
    /// The workers of a fleet that have had a hand in it, with the latest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<String>,
    /// How many attempts have begun.
    pub attempts: u32,
    /// The arms that the router chose for it, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub route: Vec<crate::routing::Try>,
    /// The latest verdict of its gates, and then any critical KPI that was reported to fail.
    pub kpis: Vec<Kpi>,
    /// What outside executors have said of it. Provost has measured none of that.
    #[serde(skip_serializing_if = "Reported::is_empty")]
    pub reported: Reported,
    /// What its calls cost.
    pub spend_usd: Spent,
    /// Its commit, once it is accepted.
    pub commit: Option<CommitId>,
    /// Its report, in a lane that delivers one instead of a commit.
    pub report: Option<String>,
}

/// A question that waits for a person.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OpenQuestion {
    /// Its id.
    pub id: QuestionId,
    /// The task that raised it.
    pub task_id: Option<TaskId>,
    /// What raised it.
    pub kind: Kind,
    /// The question.
    pub text: String,
    /// The options.
    pub options: Vec<OpenOption>,
}

/// One option of an open question.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OpenOption {
    /// What to answer.
    pub key: char,
    /// What that stands for.
    pub label: String,
}

impl Summary {
    /// Sums up `state`, given whether a process is driving the run.
    pub fn of(state: &RunState, live: bool) -> Self {
        let live = state.is_live(live);
        let (status, pause_reason) = match state.phase {
            Phase::Ended(_) if review::is_settled(state) => (RunStatus::Completed, None),
            // A report may come after the end.
            Phase::Ended(RunStatus::Completed) if state.has_reported_violation() => {
                (RunStatus::NeedsReview, None)
            }
            Phase::Ended(status) => (status, None),
            Phase::Paused(reason) => (RunStatus::Paused, Some(reason)),
            Phase::Working | Phase::Ending if live => (RunStatus::Running, None),
            Phase::Working | Phase::Ending => (RunStatus::Paused, Some(PauseReason::Crashed)),
        };
        let usage_limit =
            state.usage_limit().filter(|_| pause_reason == Some(PauseReason::UsageLimit));
        let awaits_reset = live && usage_limit.is_some_and(|limit| limit.resets.is_some());
        let live = status == RunStatus::Running;
        let result = state.result.as_ref().filter(|_| matches!(state.phase, Phase::Ended(_)));
        let delivered = result.filter(|_| !state.spec.agent.is_watched());
        let questions: Vec<_> = state.questions.unanswered().map(OpenQuestion::from).collect();
        let is_open = status == RunStatus::NeedsReview && state.overridden.is_none();
        let acceptable = is_open.then(|| Overruled::all_of(state));
        let branch = match state.spec.agent.commits() {
            Some(commits) => commits.branch.as_deref(),
            None => Some(state.branch()),
        };

        Self {
            run_id: state.id.clone(),
            status,
            overridden: state.overridden.clone(),
            acceptable: acceptable.into_iter().flatten().map(|it| it.task_id).collect(),
            history: Admission::of(state),
            live: live || awaits_reset,
            pause_reason,
            usage_limit: usage_limit.cloned(),
            stop_reason: match &state.halt {
                Some(Halt::Stop(reason)) => Some(reason.clone()),
                _ => None,
            },
            error: match &state.halt {
                Some(Halt::Fault(error)) => Some(error.clone()),
                Some(Halt::Limit(limit)) if limit.resets.is_none() => Some(limit.error()),
                _ => state.tasks.iter().find_map(|task| task.error.clone()),
            },
            branch: delivered.and(branch).map(str::to_owned),
            commit: delivered.map(|result| result.revision.commit.clone()),
            base: state.spec.base.commit.clone(),
            follows: Follows::of(&state.spec),
            diverted: state.diverted.as_ref().map(|diversion| diversion.reason.clone()),
            shared: state.sharing.clone(),
            fleet: state.fleet.summary(),
            agent: state.spec.agent.clone(),
            choices: state.spec.routing.choices(state.spec.lanes.keys()),
            cap_usd: state.spend.cap,
            spend_usd: Spent::of(state),
            unmeasured_usd: state.spend.unmeasured + state.spend.reserved(),
            runway: Runway::of(state, state.worked),
            calls: state.spend.calls,
            tokens_in: state.spend.tokens_in,
            tokens_out: state.spend.tokens_out,
            started: state.started,
            time_ms: state.worked.as_millis(),
            untested: state.tasks.iter().any(|task| state.is_untested(task)),
            question: questions.first().cloned(),
            questions,
            planning: PlanningSummary::of(state),
            cards: CardsSummary::of(state),
            rehearsal: RehearsalSummary::of(state),
            modules: Packaged::all_of(state),
            reused: Reused::of(state),
            tasks: state.tasks.iter().map(|task| TaskSummary::of(state, task, live)).collect(),
            changes: result.map(|result| result.changes.clone()).unwrap_or_default(),
            evidence: crate::evidence::Assessment::of_locked(state),
            new_packages: new_packages(state),
            report: reports(state),
            notices: state.notices.clone(),
        }
    }
}

/// Each once, and the wholly new ones before those that only changed their version.
fn new_packages(state: &RunState) -> Vec<NewPackage> {
    let mut all: Vec<_> = state.tasks.iter().flat_map(|task| task.new_packages.clone()).collect();
    all.sort_by(|a, b| (a.was.is_some(), a).cmp(&(b.was.is_some(), b)));
    all.dedup();
    all
}

/// In a plan, each report stands under the name of its task.
fn reports(state: &RunState) -> Option<String> {
    let titled = |task: &TaskState| {
        let report = state.report(task)?.trim();
        Some(match state.tasks.len() {
            1 => report.to_owned(),
            _ => format!("# {}\n\n{report}", task.card.id),
        })
    };
    let reports: Vec<_> = state.tasks.iter().filter_map(titled).collect();
    (!reports.is_empty()).then(|| reports.join("\n\n"))
}

impl TaskSummary {
    fn of(state: &RunState, task: &TaskState, live: bool) -> Self {
        let status = match task.progress {
            Progress::Queued if live && task.job.is_taken() => TaskStatus::Running,
            Progress::Queued => TaskStatus::Queued,
            Progress::Ended(status) => status,
            _ if !live || is_waiting(state, task) => TaskStatus::Paused,
            _ => TaskStatus::Running,
        };
        let under_way = matches!(status, TaskStatus::Running | TaskStatus::Paused);
        Self {
            task_id: task.card.id.clone(),
            goal: task.card.goal.clone(),
            lane: task.card.lane.clone(),
            status,
            step: task.step.as_ref().filter(|_| under_way).map(|(name, _)| name.clone()),
            reason: task.reason.clone(),
            reused_from: task.reused.clone(),
            workers: state.fleet.workers_of(&task.card.id).to_vec(),
            attempts: task.attempts,
            // An arm that only stood by for rehearsed work had no part in it.
            route: match task.reused.is_some() && task.attempts == 0 {
                true => Vec::new(),
                false => task.route.tries.clone(),
            },
            kpis: (task.gated.iter().flat_map(|gated| &gated.kpis))
                .chain(task.job.reported.violations())
                .cloned()
                .collect(),
            reported: task.job.reported.clone(),
            spend_usd: Spent::counted(state, task.spent),
            commit: task.commit.clone().filter(|_| state.report(task).is_none()),
            report: state.report(task).map(str::to_owned),
        }
    }
}

impl From<&Asked> for OpenQuestion {
    fn from(asked: &Asked) -> Self {
        let options = asked.question.options.iter();
        Self {
            id: asked.id,
            task_id: asked.task.clone(),
            kind: asked.question.kind,
            text: asked.question.text.clone(),
            options: options
                .map(|choice| OpenOption { key: choice.key, label: choice.label.clone() })
                .collect(),
        }
    }
}
