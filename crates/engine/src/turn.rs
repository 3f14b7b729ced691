//! One turn of a run: records every decision that its state allows. A driver and a fleet share it.

use std::time::Duration;

use provost_core::Result;
use provost_core::decide::{self, Effect};
use provost_core::event::Event;
use provost_core::id::QuestionId;
use provost_core::spec::RunSpec;
use provost_core::state::{Halt, Phase, TaskState};
use provost_core::summary::{OpenQuestion, Summary};
use provost_gateway::Gateway;

use crate::journal::Scribe;
use crate::run::Run;

/// Who takes a turn, and what they know beyond the record.
pub(crate) struct Seat<'a> {
    pub(crate) gateway: &'a Gateway,
    /// What the clock or the disk has to say.
    pub(crate) alarm: Option<Event>,
    pub(crate) attended: bool,
    /// The first question that the user has yet to be notified of, if they want that.
    pub(crate) notify_from: Option<QuestionId>,
    /// The open run, where the effects are this process's to carry out.
    pub(crate) run: Option<&'a Run>,
}

/// What one turn found.
#[derive(Default)]
pub(crate) struct Turn {
    pub(crate) effects: Vec<(Option<TaskState>, Effect)>,
    /// Questions that the user has not been notified of.
    pub(crate) news: Vec<(Summary, OpenQuestion)>,
    pub(crate) halt: Option<Halt>,
    pub(crate) calls_in_flight: bool,
    /// The run is to rest, and nothing may reach its record after that.
    pub(crate) awaits_baselines: bool,
    pub(crate) at_rest: bool,
}

impl Turn {
    /// Records every decision that the state allows.
    pub(crate) fn take(scribe: &mut Scribe<'_>, seat: &Seat<'_>) -> Result<Self> {
        let Seat { gateway, ref alarm, attended, notify_from, run } = *seat;
        if scribe.state().halt.is_none() && scribe.state().phase == Phase::Working {
            scribe.write(None, alarm.clone(), &[])?;
        }
        for action in decide::due(scribe.state(), jiff::Timestamp::now()) {
            scribe.write(action.task.as_ref(), action.intent, &[])?;
        }
        let mut turn = Self::default();
        // The tasks of a new plan are for the `Run` that is opened on it.
        let is_planned = |scribe: &Scribe<'_>| {
            run.is_some_and(|run| run.spec.planning.is_some())
                && scribe.state().spec.planning.is_none()
        };
        while !is_planned(scribe)
            && let Some(action) = decide::next(scribe.state(), attended)
        {
            if matches!(action.intent[..], [Event::RunPaused { .. } | Event::RunEnding { .. }])
                && run.is_some_and(Run::has_baselines)
            {
                turn.awaits_baselines = true;
                break;
            }
            if matches!(action.intent[..], [Event::TaskStarted { .. }])
                && crate::runway::check(scribe, gateway)?
            {
                continue;
            }
            scribe.write(action.task.as_ref(), action.intent, &[])?;
            let task = || scribe.state().task(action.task.as_ref()?.as_str()).cloned();
            turn.effects.extend(action.effect.map(|effect| (task(), effect)));
        }
        let state = scribe.state();
        let unseen = state
            .questions
            .unanswered()
            .filter(|asked| notify_from.is_some_and(|first| asked.id >= first));
        turn.news = unseen.map(|asked| (Summary::of(state, true), asked.into())).collect();
        turn.halt = state.halt.clone();
        turn.calls_in_flight = !state.spend.open.is_empty();
        turn.at_rest =
            is_planned(scribe) || matches!(state.phase, Phase::Paused(_) | Phase::Ended(_));
        Ok(turn)
    }
}

/// What stops a run that has `worked` for longer than it may.
pub(crate) fn overtime(spec: &RunSpec, worked: Duration) -> Option<Event> {
    let limit = spec.timeout_ms.map(Duration::from_millis).filter(|limit| worked >= *limit)?;
    Some(Event::StopRequested {
        by: "timeout".to_owned(),
        reason: format!("it reached its time limit of {limit:?}"),
    })
}
