//! A warden's watch over the course of an attempt: its loops, its provider and its task's limits.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use provost_core::authority::Halted;
use provost_core::budget::Quote;
use provost_core::event::Event;
use provost_core::id::{Digest, ModelName};
use provost_core::loops::{Cycle, Exchange};
use provost_core::routing::{self, Allowance};
use provost_core::state::TaskState;
use tokio::sync::{Mutex, MutexGuard};

use super::{Look, Warden};

/// After so many calls in a row that a provider fails, it counts as down.
const OUTAGES: u32 = 3;

/// What a warden keeps for that.
pub(super) struct Course {
    known_cycles: Vec<Digest>,
    outages: AtomicU32,
    cut_short: OnceLock<String>,
    /// Held from a look at the task's limits until the call's money is reserved.
    rationing: Mutex<()>,
}

impl Course {
    pub(super) fn of(task: &TaskState) -> Self {
        Self {
            known_cycles: task.route.cycles.clone(),
            outages: AtomicU32::new(0),
            cut_short: OnceLock::new(),
            rationing: Mutex::new(()),
        }
    }

    pub(super) fn replied(&self) {
        self.outages.store(0, Relaxed);
    }
}

impl Warden {
    /// Why it ended the attempt for good, so that its work goes to the gates as it is.
    pub(crate) fn cut_short(&self) -> Option<String> {
        self.course.cut_short.get().cloned()
    }

    pub(super) async fn guard(&self, exchanges: &[Exchange]) -> Result<(), Halted> {
        match Cycle::at_end_of(exchanges, &self.course.known_cycles) {
            Some(cycle) => Err(self.cut(cycle.to_string(), Event::Looped(cycle)).await),
            None => Ok(()),
        }
    }

    /// Lowers `quote` to what the task may still spend. The guard is to be held until it is reserved.
    pub(super) async fn ration(
        &self,
        quote: &mut Quote,
    ) -> Result<Option<MutexGuard<'_, ()>>, Halted> {
        let terms = self.run.spec.routing.terms_of(&self.lane);
        if !terms.ration() && self.run.spec.intake.is_none() {
            return Ok(None);
        }
        let (turn, wanted) = (self.course.rationing.lock().await, quote.clone());
        let allowed = self.hold(move |scribe, task| {
            let state = scribe.state();
            let task = state.task(task.as_str());
            Ok(match task.map(|task| terms.allowance(state, task, &wanted)) {
                Some(Allowance::Output(tokens)) => Look::Ready(Ok(tokens)),
                Some(Allowance::Spent(limit)) => Look::Ready(Err(limit)),
                Some(Allowance::Later) | None => Look::Later,
            })
        });
        match allowed.await? {
            Ok(tokens) => quote.output_wanted = tokens,
            Err(limit) => return Err(self.cut(limit.clone(), Event::Capped { limit }).await),
        }
        Ok(Some(turn))
    }

    pub(super) async fn note_outage(&self, model: &ModelName, reason: &str) -> Result<(), Halted> {
        let is_enough = self.course.outages.fetch_add(1, Relaxed) + 1 >= OUTAGES;
        self.avoid(model, reason, is_enough).await
    }

    /// Halts the attempt, to go on with another provider, if there is one and that of `model`
    /// `is_down` or known to be.
    pub(super) async fn avoid(
        &self,
        model: &ModelName,
        reason: &str,
        is_down: bool,
    ) -> Result<(), Halted> {
        if !self.run.spec.routing.chooses() {
            return Ok(());
        }
        let (id, provider, reason) =
            (self.task.clone(), model.provider().to_owned(), reason.to_owned());
        let moves = self.run.journal.update(move |scribe| {
            let state = scribe.state();
            let (task, was_down) = (state.task(id.as_str()), state.is_down(&provider));
            let moves = (is_down || was_down)
                && task.is_some_and(|task| routing::can_avoid(state, task, &provider));
            if moves && !was_down {
                scribe.push(Some(&id), Event::Tripped { provider, reason })?;
            }
            Ok(moves)
        });
        if moves.await == Ok(false) { Ok(()) } else { Err(self.halt()) }
    }

    async fn cut(&self, why: String, event: Event) -> Halted {
        if self.course.cut_short.set(why).is_ok() {
            // A ledger that cannot be written fails the step's end too.
            let _ = self.run.journal.record(Some(self.task.clone()), vec![event], Vec::new()).await;
        }
        self.halt()
    }
}
