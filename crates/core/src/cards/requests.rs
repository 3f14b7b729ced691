//! What clients and outside executors ask of a run, each as a pure function of its state.
//!
//! Each gives the actions to record. The engine asks and records in one transaction, so two
//! executors never get the same card.

use super::{Card, CardsSummary, Figures, MOST_CARDS, Outcome, ReportedKpi, Stage, dependencies};
use crate::cap::Cap;
use crate::decide::Action;
use crate::error::did_you_mean;
use crate::event::Event;
use crate::id::{LaneName, TaskId};
use crate::plan::{Plan, Task};
use crate::state::{Phase, Progress, RunState, TaskState};
use crate::{Error, Result};

/// How many KPIs may be reported of one task.
const MOST_KPIS: usize = 100;

/// An outside executor.
#[derive(Debug, Clone)]
pub struct Executor {
    /// What it calls itself.
    pub name: String,
    /// Whose token it has.
    pub by: String,
}

/// Adds `card` to the plan, unless that has it already.
pub fn post(state: &RunState, card: &Card, by: &str) -> Result<Vec<Action>> {
    let (run, id) = (&state.id, &card.task.id);
    let Some(intake) = &state.spec.intake else {
        return Err(Error::work(format!("run {run} has a fixed plan, and takes no cards"))
            .hint("post the card to a run that /pas/v1/runs/start has started"));
    };
    if let Some(posted) = state.task(id.as_str()) {
        return check_same(&posted.card, &card.task).map(|()| Vec::new());
    }
    if !CardsSummary::of(state).is_some_and(|cards| cards.open) {
        return Err(Error::work(format!("run {run} takes no more cards"))
            .hint("start a new run; a longer `linger_seconds` keeps it open for late cards"));
    }
    let lanes: Vec<_> = state.spec.lanes.keys().map(LaneName::as_str).collect();
    let task = place(&card.task, &state.spec.plan, &lanes)?;

    let is_first = state.tasks.iter().all(|other| other.card.lane != task.lane);
    let notices = intake.notices.get(&task.lane).filter(|_| is_first).into_iter().flatten();
    let mut events: Vec<_> = notices.map(|text| Event::Notice { text: text.clone() }).collect();
    if intake.is_funded_by_cards {
        let cap_usd = state.spend.cap.unwrap_or_default() + card.budget_usd;
        events.push(Event::CapChanged { cap_usd, of: Cap::Run, by: by.to_owned() });
    }
    let is_outside = card.is_outside || intake.is_outside;
    let card =
        Box::new(Card { task, is_outside, is_refresh: card.is_refresh && !is_outside, ..*card });
    let mut actions = Vec::from_iter(events.into_iter().map(Action::on_run));
    actions.push(about(id, [Stage::Posted { card, by: by.to_owned() }]));
    Ok(actions)
}

/// Refuses a card that has the id of one that is `posted`, and is another.
pub fn check_same(posted: &Task, card: &Task) -> Result<()> {
    if posted.goal == card.goal && posted.lane.as_str().eq_ignore_ascii_case(card.lane.as_str()) {
        return Ok(());
    }
    Err(Error::work(format!("another card has the id `{}`", card.id))
        .hint("give this one an id of its own, or none"))
}

/// `task` as it joins `plan`: in one of these `lanes`, and waiting only for tasks that exist.
pub fn place(task: &Task, plan: &Plan, lanes: &[&str]) -> Result<Task> {
    if plan.tasks().len() >= MOST_CARDS {
        return Err(Error::work(format!("a run takes at most {MOST_CARDS} cards"))
            .hint("post the rest to another run"));
    }
    let spelt = lanes.iter().find(|lane| lane.eq_ignore_ascii_case(task.lane.as_str()));
    let lane = spelt.map_or_else(|| task.lane.clone(), |lane| LaneName::new(*lane));
    let alone = Task { lane, deps: Vec::new(), ..task.clone() };
    let flaw = match Plan::new(vec![alone.clone()], lanes) {
        Ok(sound) => sound.with_context(plan.context()).overlong(),
        Err(flaws) => flaws.into_iter().next(),
    };
    match flaw {
        Some(flaw) => Err(flaw.error),
        None => Ok(Task { deps: dependencies(&task.deps, plan.tasks()), ..alone }),
    }
}

/// Says that no more cards will come.
pub fn close(state: &RunState, by: &str) -> Vec<Action> {
    let closed = || Action::on_run(Event::Card(Stage::Closed { by: by.to_owned() }));
    Vec::from_iter(CardsSummary::of(state).filter(|cards| cards.open).map(|_| closed()))
}

/// Gives `executor` the card that it names, or the most urgent free one in any of `lanes`. There is
/// no action if none is free.
pub fn take(
    state: &RunState,
    executor: &Executor,
    named: Option<&TaskId>,
    lanes: &[LaneName],
) -> Result<Vec<Action>> {
    let is_in_lane = |task: &&TaskState| {
        let is_own = |it: &LaneName| it.as_str().eq_ignore_ascii_case(task.card.lane.as_str());
        lanes.is_empty() || lanes.iter().any(is_own)
    };
    let Some(task) = named.map(|id| find(state, id)).transpose()? else {
        let next = free(state).find(is_in_lane);
        return Ok(Vec::from_iter(next.map(|task| about(&task.card.id, [executor.takes()]))));
    };
    let id = &task.card.id;
    if executor.holds(task) || free(state).any(|other| other.card.id == *id) {
        return Ok(vec![about(id, [executor.takes()])]);
    }
    let why = match (&task.job.holder, &task.progress) {
        (Some(holder), _) => format!("{} has it", holder.executor),
        (_, Progress::Ended(status)) => format!("it has ended as {status}"),
        (_, Progress::Queued) if !hands_out(state) => "its run hands out no cards now".to_owned(),
        (_, Progress::Queued) if !task.job.is_taken() => "it waits for other cards".to_owned(),
        _ => "Provost is at work on it".to_owned(),
    };
    Err(Error::work(format!("card `{id}` cannot be taken: {why}"))
        .hint("name no `task_id`, to get the next card that is free"))
}

/// Notes that `executor` is alive. There is no action unless it holds the card.
pub fn beat(
    state: &RunState,
    executor: &Executor,
    task: &TaskId,
    progress: Option<f64>,
    remaining_ms: Option<u64>,
) -> Vec<Action> {
    let held = state.task(task.as_str()).and_then(|task| executor.holding(state, task));
    let beat = Stage::Beat { progress, remaining_ms };
    Vec::from_iter(held.map(|taking| about(task, taking.into_iter().chain([beat]))))
}

/// Keeps a receipt, whoever sends it. Its `outcome` counts only from the card's holder.
pub fn bill(
    state: &RunState,
    executor: &Executor,
    task: &TaskId,
    figures: Figures,
    outcome: Option<Outcome>,
) -> Result<Vec<Action>> {
    let billed = Stage::Billed { figures, by: executor.by.clone() };
    let card = find(state, task)?;
    let Some(taking) = executor.holding(state, card) else {
        return Ok(vec![about(task, [billed])]);
    };
    let (progress, remaining_ms) =
        card.job.holder.as_ref().map(|it| (it.progress, it.remaining_ms)).unwrap_or_default();
    let then = outcome.map_or(Stage::Beat { progress, remaining_ms }, Stage::HandedIn);
    Ok(vec![about(task, taking.into_iter().chain([billed, then]))])
}

/// Keeps a KPI, in the place of any earlier one of its name.
pub fn rate(state: &RunState, task: &TaskId, kpi: ReportedKpi, by: &str) -> Result<Vec<Action>> {
    let others = find(state, task)?.job.reported.kpis.iter();
    if others.filter(|other| other.kpi.name != kpi.kpi.name).count() >= MOST_KPIS {
        return Err(Error::work(format!("a task takes at most {MOST_KPIS} reported KPIs")));
    }
    Ok(vec![about(task, [Stage::Rated { kpi: Box::new(kpi), by: by.to_owned() }])])
}

impl Executor {
    /// Whether it is at work on `task`.
    pub fn holds(&self, task: &TaskState) -> bool {
        let is_named = task.job.holder.as_ref().is_some_and(|it| it.executor == self.name);
        is_named && task.progress == Progress::Queued
    }

    /// If its word on `task` counts, what has to be recorded first. An executor that knows only
    /// heartbeats and receipts takes an outside card with its first word, if nobody has had that.
    fn holding(&self, state: &RunState, task: &TaskState) -> Option<Option<Stage>> {
        if self.holds(task) {
            return matches!(state.phase, Phase::Working | Phase::Paused(_)).then_some(None);
        }
        let is_untouched = task.job.is_outside && task.job.lapses == 0;
        (is_untouched && free(state).any(|it| it.card.id == task.card.id))
            .then(|| Some(self.takes()))
    }

    fn takes(&self) -> Stage {
        Stage::Taken { executor: self.name.clone(), by: self.by.clone() }
    }
}

/// The cards that can be taken, most urgent first.
fn free(state: &RunState) -> impl Iterator<Item = &TaskState> {
    let hands_out = hands_out(state);
    state.ready().filter(move |task| hands_out && !task.job.is_only_gated())
}

fn hands_out(state: &RunState) -> bool {
    state.spec.intake.is_some()
        && state.phase == Phase::Working
        && state.halt.is_none()
        && !state.is_overspent()
}

fn find<'s>(state: &'s RunState, id: &TaskId) -> Result<&'s TaskState> {
    state.task(id.as_str()).ok_or_else(|| {
        let error = Error::input(format!("run {} has no task `{id}`", state.id));
        match state.tasks.is_empty() {
            true => error.hint("post a card first"),
            false => error
                .hint(did_you_mean(id.as_str(), state.tasks.iter().map(|it| it.card.id.as_str()))),
        }
    })
}

fn about(task: &TaskId, stages: impl IntoIterator<Item = Stage>) -> Action {
    let intent = stages.into_iter().map(Event::Card).collect();
    Action { task: Some(task.clone()), intent, effect: None }
}
