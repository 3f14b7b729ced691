//! Checks what a person wants changed about a run as they resume it.

use provost_core::error::did_you_mean;
use provost_core::id::{LaneName, ModelName, TaskId};
use provost_core::money::Usd;
use provost_core::runway::{Remedy, cost_ratio};
use provost_core::spec::Agent;
use provost_core::state::{Progress, RunState};
use provost_core::status::TaskStatus;
use provost_core::{Error, Result};
use provost_formats::settings::Settings;
use provost_gateway::Gateway;

use super::agent::model_for;
use crate::Engine;
use crate::steer::find_task;

/// What is to be different for the rest of a run.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    /// A new amount for the cap that it waits at, or else for its own.
    pub cap: Option<Usd>,
    /// Another model for its agent.
    pub model: Option<ModelName>,
    /// New caps for some of its lanes.
    pub lane_caps: Vec<(LaneName, Usd)>,
    /// Tasks that are never to begin.
    pub drop: Vec<TaskId>,
}

impl Changes {
    /// Whether the run is to go on as it was.
    pub fn is_empty(&self) -> bool {
        let Self { cap, model, lane_caps, drop } = self;
        cap.is_none() && model.is_none() && lane_caps.is_empty() && drop.is_empty()
    }
}

impl Engine {
    /// All of `changes` but the cap, as the record takes them.
    pub(super) fn remedies(
        &self,
        state: &RunState,
        changes: &Changes,
        gateway: &Gateway,
    ) -> Result<Vec<Remedy>> {
        let mut remedies = Vec::new();
        if let Some(model) = &changes.model {
            remedies.extend(self.move_model(state, model, changes.cap, gateway)?);
        }
        if !changes.lane_caps.is_empty() {
            let caps = changes.lane_caps.iter().map(|(lane, cap)| lane_cap(state, lane, *cap));
            remedies.push(Remedy::LaneCaps(caps.collect::<Result<_>>()?));
        }
        if !changes.drop.is_empty() {
            changes.drop.iter().try_for_each(|task| check_droppable(state, task))?;
            let tasks = state.tasks.iter().enumerate();
            let named = tasks.filter(|(_, task)| changes.drop.contains(&task.card.id));
            remedies.push(Remedy::drop(state, named.map(|(position, _)| position)));
        }
        Ok(remedies)
    }

    /// The new model passes the checks of a run's start.
    fn move_model(
        &self,
        state: &RunState,
        model: &ModelName,
        cap: Option<Usd>,
        gateway: &Gateway,
    ) -> Result<Option<Remedy>> {
        let Some(old) = state.spec.agent.model() else {
            return Err(Error::input(format!(
                "Provost does not choose the model of run {}",
                state.id
            ))
            .hint("--model moves the built-in agent, or a third party's that the gateway meters"));
        };
        let (mut agent, providers) = (state.spec.agent.clone(), gateway.providers());
        agent.move_to(model);
        match &agent {
            Agent::Profile(it) => drop(model_for(&it.name, &it.profile, Some(model), providers)?),
            _ => providers.check(model)?,
        }
        self.check_cloud(&agent, &state.spec.repository, providers)?;
        let budget = cap.or(state.spend.cap);
        super::check_budget(&agent, &Settings { budget, ..Settings::default() }, gateway)?;

        let price = gateway.price(model)?;
        let ratio = gateway.price(old).ok().and_then(|was| cost_ratio(was, price));
        let is_change = old != model || state.spec.routing.system.is_some();
        Ok(is_change.then(|| Remedy::model(state, model.clone(), ratio.unwrap_or(1.0))))
    }
}

fn lane_cap(state: &RunState, name: &LaneName, cap: Usd) -> Result<(LaneName, Usd)> {
    if state.spec.agent.own_login().is_some() {
        return Err(crate::login::unbudgeted());
    }
    let lanes = || state.spec.lanes.keys();
    let lane = lanes().find(|lane| lane.as_str().eq_ignore_ascii_case(name.as_str()));
    let lane = lane.ok_or_else(|| {
        Error::input(format!("run {} has no lane `{name}`", state.id))
            .hint(did_you_mean(name.as_str(), lanes().map(LaneName::as_str)))
    })?;
    let (settled, reserved) = state.spend.of_lane(lane);
    let spent = settled + reserved;
    if cap < spent {
        return Err(Error::input(format!("{cap} is less than the {spent} that {lane} has spent"))
            .hint("--lane-budget is the cap of the whole lane, not an amount on top"));
    }
    Ok((lane.clone(), cap))
}

fn check_droppable(state: &RunState, id: &TaskId) -> Result<()> {
    match find_task(state, id)?.progress {
        Progress::Queued | Progress::Ended(TaskStatus::Dropped | TaskStatus::Blocked) => Ok(()),
        _ => Err(Error::input(format!("task `{id}` has begun, and cannot be dropped"))
            .hint(format!("`provost status {}` shows the tasks that are still queued", state.id))),
    }
}
