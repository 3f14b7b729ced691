//! The transactions in which a worker takes a duty, or says that it cannot.

use std::sync::Arc;

use provost_core::budget::Settlement;
use provost_core::decide::Effect;
use provost_core::event::Event;
use provost_core::fleet::{Duty, Stage};
use provost_core::spec::RunSpec;
use provost_core::state::TaskState;
use provost_core::status::PauseReason;
use provost_core::{Error, Result};

use super::Worker;
use super::post::Post;
use crate::journal::Scribe;

/// How often an errand is declined before its run pauses, unless other work of that goes on.
const DECLINES: u32 = 5;

/// How many workers may be lost at one step before its run pauses. The step may be what kills them.
const LOSSES: u32 = 10;

/// A duty that a worker has taken, with the run and the task as they stood then.
pub(super) struct Claim {
    pub(super) fence: u64,
    pub(super) spec: Arc<RunSpec>,
    pub(super) task: Option<TaskState>,
    pub(super) effect: Effect,
}

/// Takes what `errand` has come to, unless that is over or need not be done any more.
pub(super) fn take(scribe: &mut Scribe<'_>, worker: &Worker, errand: u64) -> Result<Option<Claim>> {
    let Some(duty) = scribe.state().fleet.duty(errand).cloned() else { return Ok(None) };
    charge_open_calls(scribe, &duty)?;
    let Duty { task, effect, taker, takings, .. } = duty;
    if takings >= LOSSES && task.is_some() {
        let error = Error::machine(format!("{LOSSES} workers in a row were lost at one step"))
            .hint("see what they printed, and whether they ran out of memory; then resume the run");
        scribe.push(task.as_ref(), Event::Faulted { error })?;
    }
    scribe.push(task.as_ref(), worker.taking(taker.map(|taker| taker.worker)))?;
    if task.is_some() && scribe.state().halt.is_some() {
        return scribe.push(task.as_ref(), Event::StepSuspended { question: None }).map(|()| None);
    }
    let state = scribe.state();
    let task = task.and_then(|id| state.task(id.as_str()).cloned());
    Ok(Some(Claim { fence: scribe.seq(), spec: Arc::clone(&state.spec), task, effect }))
}

/// Leaves `errand` to other workers, by failing. If none comes, it pauses the run with `error`.
pub(super) async fn decline(post: &Post, errand: u64, error: Error) -> Result<()> {
    let (worker, why) = (Arc::clone(&post.worker), error.clone());
    let is_over = post.journal.update(move |scribe| {
        let state = scribe.state();
        let Some(duty) = state.fleet.duty(errand).cloned() else { return Ok(true) };
        let is_at_work = |it: &Duty| it.errand != errand && it.taker.is_some() && it.declines == 0;
        let is_alone = !state.fleet.duties().any(is_at_work);
        let is_halting = duty.task.is_some() && state.halt.is_some();
        let fault = Event::Faulted { error: worker.own(why.clone()) };
        if !is_halting && duty.declines < DECLINES {
            let declined = Stage::Declined { worker: worker.name.clone(), error: why };
            return scribe.push(duty.task.as_ref(), Event::Fleet(declined)).map(|()| false);
        }
        if is_halting || is_alone {
            charge_open_calls(scribe, &duty)?;
            let end = match duty.task {
                Some(_) => Event::StepSuspended { question: None },
                None => Event::RunPaused { reason: PauseReason::Fault },
            };
            let events = Some(fault).filter(|_| !is_halting).into_iter().chain([end]);
            scribe.write(duty.task.as_ref(), events, &[])?;
        }
        Ok(is_halting || is_alone)
    });
    if is_over.await? { Ok(()) } else { Err(error) }
}

/// The provider may have answered a call that the last taker left open, so its reservation stands.
fn charge_open_calls(scribe: &mut Scribe<'_>, duty: &Duty) -> Result<()> {
    let lost = Settlement::Broken("its worker was lost before the reply was recorded".to_owned());
    let open = scribe.state().spend.open.values().filter(|call| call.task == duty.task);
    let receipts = open.filter_map(|call| Some(call.receipt(call.lane.clone()?, &lost, None)));
    let receipts: Vec<_> = receipts.map(Event::Receipt).collect();
    scribe.write(duty.task.as_ref(), receipts, &[])
}
