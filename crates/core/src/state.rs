//! A run's state: a fold over its events.
//!
//! The fold only takes note. Every choice is made in [`decide`](crate::decide) and recorded, so
//! an old ledger reads the same whatever later releases would choose.

mod attempts;
mod cards;
mod course;
mod planning;
mod questions;
mod run;
mod schedule;
mod spend;
mod task;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::attempts::{Attempt, Attempts};
pub use self::course::{Charge, Course};
pub use self::planning::PlanningState;
pub use self::questions::{Asked, Questions, Ruling};
use self::schedule::Schedule;
pub use self::spend::{OpenCall, Spend};
pub use self::task::{Conflict, Gated, Progress, TaskState};
use crate::Error;
use crate::change::Change;
use crate::estimate::Estimate;
use crate::event::{Entry, Event};
use crate::id::{Digest, RunId, TaskId, TreeId};
use crate::lane::{Delivery, Lane};
use crate::lineage::Diversion;
use crate::provider::UsageLimit;
use crate::reuse::Offer;
use crate::review::Override;
use crate::spec::{Passport, Revision, RunSpec};
use crate::status::{PauseReason, RunStatus, TaskStatus};
use crate::workflow::Workflow;

/// All that the events of one run say. Its JSON is no stored format: only the build that wrote it
/// reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunState {
    /// Its id.
    pub id: RunId,
    /// What it was given.
    pub spec: Arc<RunSpec>,
    /// How things stood at its start.
    pub passport: Passport,
    /// When it began.
    pub started: Timestamp,
    /// How long it has worked, up to its latest event and without its pauses.
    pub worked: Duration,
    /// How far it has come.
    pub phase: Phase,
    /// Why it is winding down, if it is.
    pub halt: Option<Halt>,
    /// The work accepted so far.
    pub tip: Revision,
    /// Its tasks, in the plan's order.
    pub tasks: Vec<TaskState>,
    /// How it came by those, if it began with an initiative.
    pub planning: Option<PlanningState>,
    /// What the whole plan is likely to take, if it is a rehearsal whose tasks are over.
    pub rehearsed: Option<Arc<Estimate>>,
    /// The work that it may take over from a rehearsal.
    pub offer: Option<Arc<Offer>>,
    /// Where their attempts lie in its record.
    pub attempts: Attempts,
    /// Its money.
    pub spend: Spend,
    /// What its runway is worked out from.
    pub course: Course,
    /// What it has learned of its arms and providers.
    pub router: crate::routing::Router,
    /// Its questions.
    pub questions: Questions,
    /// The test report of each tree that has one.
    pub reports: HashMap<TreeId, Digest>,
    /// The same, where only some of the tests ran.
    pub partial_reports: HashMap<TreeId, Digest>,
    /// What the user should know.
    pub notices: Vec<String>,
    /// What goes on its branch, or what a watch changed in place.
    pub result: Option<Published>,
    /// Where that went instead, if its branch could not be moved.
    pub diverted: Option<Diversion>,
    /// What a person accepted after its end. Its phase and its tasks keep the gates' verdict.
    pub overridden: Option<Override>,
    /// How far its branch has been shared.
    pub sharing: crate::share::Sharing,
    /// What is left to workers, if it is on a fleet.
    pub fleet: crate::fleet::Roster,
    pub(crate) intake: cards::IntakeState,
    /// The tickets of the requests that told it something.
    pub told_by: Vec<crate::id::Digest>,
    told: Vec<(Option<TaskId>, String)>,
    positions: HashMap<TaskId, usize>,
    schedule: Schedule,
    latest: Timestamp,
}

/// How far a run has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Tasks are under way.
    Working,
    /// It waits to be resumed.
    Paused(PauseReason),
    /// Its branch is being written.
    Ending,
    /// It is over.
    Ended(RunStatus),
}

/// Why a run winds down.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Halt {
    /// A person wants a pause.
    Pause,
    /// The machine or a service failed.
    Fault(Error),
    /// A provider takes no more calls for now.
    Limit(UsageLimit),
    /// It is to end, for this reason. Nothing takes that back.
    Stop(String),
}

/// What goes on a run's branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// The branch's commit.
    pub revision: Revision,
    /// The blob with its diff from the base.
    pub diff: Digest,
    /// The files that differ from the base.
    pub changes: Vec<Change>,
    /// The tasks whose unaccepted work is not on it.
    pub unmerged: Vec<TaskId>,
}

impl RunState {
    /// The state after a run's first entry, or `None` if `first` starts no run.
    pub fn new(first: &Entry) -> Option<Self> {
        let Event::RunStarted { spec, passport } = &first.event else { return None };
        let tasks = spec.plan.tasks();
        spec.has_rules_for_its_tasks().then(|| Self {
            id: first.run_id.clone(),
            spec: Arc::clone(spec),
            passport: passport.clone(),
            started: first.time,
            worked: Duration::ZERO,
            phase: Phase::Working,
            halt: None,
            tip: spec.base.clone(),
            tasks: tasks
                .iter()
                .map(|task| TaskState::new(task.clone(), spec.base.clone()))
                .collect(),
            spend: Spend::new(spec.cap_usd, spec.caps.clone(), spec.agent.is_watched()),
            planning: PlanningState::new(spec),
            rehearsed: None,
            offer: None,
            attempts: Attempts::default(),
            course: Course::default(),
            router: crate::routing::Router::knowing(&spec.routing.known),
            questions: Questions::default(),
            reports: HashMap::new(),
            partial_reports: HashMap::new(),
            notices: Vec::new(),
            result: None,
            diverted: None,
            overridden: None,
            sharing: crate::share::Sharing::default(),
            fleet: crate::fleet::Roster::default(),
            intake: cards::IntakeState::default(),
            told_by: Vec::new(),
            told: Vec::new(),
            positions: tasks.iter().enumerate().map(|(at, task)| (task.id.clone(), at)).collect(),
            schedule: Schedule::new(&spec.plan),
            latest: first.time,
        })
    }

    /// Takes note of the next entry.
    pub fn apply(&mut self, entry: &Entry) {
        self.keep_time(entry);
        self.apply_to_planning(&entry.event);
        self.apply_to_cards(entry);
        let position = entry.task_id.as_ref().and_then(|id| self.positions.get(id)).copied();
        self.spend.apply(entry, position.map(|position| &self.tasks[position].card.lane));
        self.course.apply(entry, self.worked);
        self.attempts.apply(entry);
        self.apply_to_run(entry);
        self.fleet.apply(entry);
        self.apply_to_routing(position, &entry.event);
        let Some(position) = position else { return };
        self.tasks[position].apply(&entry.event);
        match entry.event {
            Event::TaskStarted { .. } => {
                self.schedule.start(position);
                if let Some(sequel) = self.spec.sequel() {
                    sequel.hand_to(&mut self.tasks[position]);
                }
            }
            Event::Reused { .. } if let Some(offer) = &self.offer => {
                offer.hand_to(&mut self.tasks[position]);
            }
            Event::TaskEnded { status, .. } => {
                for blocked in self.schedule.end(position, status == TaskStatus::Completed) {
                    self.tasks[blocked].progress = Progress::Ended(TaskStatus::Blocked);
                }
            }
            _ => {}
        }
    }

    fn keep_time(&mut self, entry: &Entry) {
        // These may come from other processes, long after the driver died.
        let outside = matches!(
            entry.event,
            Event::Told { .. }
                | Event::Card(_)
                | Event::QuestionAnswered { .. }
                | Event::StopRequested { .. }
                | Event::PauseRequested { .. }
        );
        if outside {
            return;
        }
        if !matches!(entry.event, Event::RunResumed { .. }) {
            self.worked = self.worked_at(entry.time);
        }
        self.latest = self.latest.max(entry.time);
    }

    /// How long it has worked at `time`, given that a process has been driving it until then.
    pub fn worked_at(&self, time: Timestamp) -> Duration {
        let working = matches!(self.phase, Phase::Working | Phase::Ending);
        let since = time.duration_since(self.latest).try_into().ok().filter(|_| working);
        self.worked + since.unwrap_or_default()
    }

    /// The usage limit that holds it up.
    pub fn usage_limit(&self) -> Option<&UsageLimit> {
        match &self.halt {
            Some(Halt::Limit(limit)) => Some(limit),
            _ => None,
        }
    }

    /// Whether it has been told to end.
    pub fn is_stopping(&self) -> bool {
        matches!(self.halt, Some(Halt::Stop(_)))
    }

    /// The task with this id.
    pub fn task(&self, id: &str) -> Option<&TaskState> {
        self.positions.get(id).map(|&position| &self.tasks[position])
    }

    /// The tasks that have begun and not ended, most urgent first.
    pub fn active(&self) -> impl Iterator<Item = &TaskState> + Clone {
        self.schedule.active().map(|position| &self.tasks[position])
    }

    /// The tasks that have not begun and whose dependencies are all accepted, most urgent first.
    pub fn ready(&self) -> impl Iterator<Item = &TaskState> {
        self.schedule.ready().map(|position| &self.tasks[position])
    }

    /// The lane of one of its tasks.
    pub fn lane(&self, task: &TaskState) -> &Lane {
        &self.spec.lanes[&task.card.lane]
    }

    /// What one of its tasks has handed in instead of changes.
    pub fn report<'t>(&self, task: &'t TaskState) -> Option<&'t str> {
        let lane = self.lane(task);
        let is_report = lane.delivers == Delivery::Report && !lane.plans();
        Some(task.summary.as_str()).filter(|report| is_report && !report.trim().is_empty())
    }

    /// Whether a task's work was accepted and met no test.
    pub fn is_untested(&self, task: &TaskState) -> bool {
        task.commit.is_some()
            && self.report(task).is_none()
            && task.gated.as_ref().is_some_and(|gated| !gated.tested)
    }

    /// The workflow of one of its tasks.
    pub fn workflow(&self, task: &TaskState) -> &Workflow {
        &self.spec.workflows[&self.lane(task).workflow]
    }

    /// What people have told this task or the whole run, oldest first.
    pub fn told(&self, task: &TaskId) -> Vec<String> {
        let for_task = self.told.iter().filter(|(to, _)| to.as_ref().is_none_or(|to| to == task));
        for_task.map(|(_, text)| text.clone()).collect()
    }
}
