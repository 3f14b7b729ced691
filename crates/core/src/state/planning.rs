//! How a run that began with an initiative comes by its plan.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{RunState, Schedule, TaskState};
use crate::Error;
use crate::event::Event;
use crate::id::{Digest, LaneName};
use crate::money::Usd;
use crate::planning::{Planning, Proposal};
use crate::question::{Answer, Kind};
use crate::spec::RunSpec;

/// All that the events of a run's planning say.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanningState {
    /// What the run was given for it.
    pub terms: Planning,
    /// The sentence, or the text of the PRD.
    pub initiative: String,
    /// The latest plan that passed its check.
    pub proposal: Option<Arc<Proposal>>,
    /// What is wrong with a later version, until the user has had their say on that.
    pub flaws: Vec<Error>,
    /// How many of the planner's own plans were refused since.
    pub refusals: u32,
    /// What the planner's calls cost.
    pub spent: Usd,
    /// The hash of the plan, once the run has taken it on.
    pub locked: Option<Digest>,
}

impl PlanningState {
    pub(super) fn new(spec: &RunSpec) -> Option<Self> {
        Some(Self {
            terms: Planning::clone(spec.planning.as_ref()?),
            initiative: spec.plan.tasks().first()?.goal.clone(),
            proposal: None,
            flaws: Vec::new(),
            refusals: 0,
            spent: Usd::ZERO,
            locked: None,
        })
    }
}

impl RunState {
    pub(super) fn apply_to_planning(&mut self, event: &Event) {
        let Some(planning) = self.planning.as_mut().filter(|it| it.locked.is_none()) else {
            return;
        };
        match event {
            Event::Receipt(receipt) => planning.spent += receipt.cost_usd,
            Event::QuestionAnswered { .. } => planning.flaws.clear(),
            Event::PlanRefused { flaws, is_edited } => {
                planning.flaws.clone_from(flaws);
                planning.refusals += u32::from(!is_edited);
            }
            Event::PlanProposed { proposal } => {
                planning.proposal = Some(Arc::clone(proposal));
                (planning.flaws, planning.refusals) = (Vec::new(), 0);
            }
            Event::Planned { plan_sha256, lanes } => {
                if let Some(proposal) = planning.proposal.clone() {
                    planning.locked = Some(plan_sha256.clone());
                    self.take_on(&proposal, lanes);
                }
            }
            _ => {}
        }
    }

    /// Leaves the run as if it had been started with this plan, but for its money and its record.
    fn take_on(&mut self, proposal: &Proposal, lanes: &[LaneName]) {
        let (plan, expected) = (proposal.plan.clone(), proposal.expected.clone());
        let mut spec = RunSpec { plan, expected, planning: None, ..RunSpec::clone(&self.spec) };
        spec.lanes.retain(|name, _| lanes.contains(name));
        spec.workflows.retain(|name, _| spec.lanes.values().any(|lane| lane.workflow == *name));
        if !spec.has_rules_for_its_tasks() {
            return;
        }
        let tasks = spec.plan.tasks();
        self.tasks = tasks.iter().map(|it| TaskState::new(it.clone(), spec.base.clone())).collect();
        self.positions = tasks.iter().enumerate().map(|(at, it)| (it.id.clone(), at)).collect();
        self.schedule = Schedule::new(&spec.plan);
        self.spec = Arc::new(spec);
        // Words that came with the approval are for those who do the work.
        let words = self.plan_answer().and_then(|answer| answer.text.clone());
        self.told.extend(words.map(|words| (None, words)));
    }

    /// What a person last said to a plan.
    pub fn plan_answer(&self) -> Option<&Answer> {
        let about_plans = self.questions.all().filter(|asked| asked.question.kind == Kind::Plan);
        about_plans.filter_map(|asked| asked.answer.as_ref()).last()
    }
}

impl RunSpec {
    pub(super) fn has_rules_for_its_tasks(&self) -> bool {
        self.plan.tasks().iter().all(|task| {
            self.lanes.get(&task.lane).is_some_and(|it| self.workflows.contains_key(&it.workflow))
        })
    }
}
