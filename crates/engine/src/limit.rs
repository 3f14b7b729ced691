//! Pauses a run at a provider's usage limit, and takes it up again at the reset.
//!
//! The pause is an ordinary one: the attempt goes on later in its workspace, and the run's clock
//! stands still. Only the process stays, and keeps the run's lock.

use std::time::Duration;

use jiff::Timestamp;
use provost_core::event::Event;
use provost_core::id::TaskId;
use provost_core::provider::UsageLimit;
use provost_core::state::{Halt, Phase, RunState};
use provost_core::status::PauseReason;
use provost_core::summary::Summary;
use provost_core::{Result, decide};
use tokio::task::JoinSet;

use crate::journal::Scribe;
use crate::notify::notify;
use crate::run::Run;

/// How soon the wait sees a pause, a stop, or a clock that has jumped while the machine slept.
const GLANCE: Duration = Duration::from_millis(200);

/// Records `limit`, and waits for the task's other calls, whose money a cut would waste.
pub(crate) async fn reach(run: &Run, task: &TaskId, limit: UsageLimit) -> Result<()> {
    run.journal.record(Some(task.clone()), vec![Event::LimitReached(limit)], Vec::new()).await?;
    loop {
        let (mut changes, task) = (run.journal.changes(), Some(task.clone()));
        let is_calling = move |it: &RunState| it.spend.open.values().any(|call| call.task == task);
        if !run.journal.read(is_calling).await? || changes.changed().await.is_err() {
            return Ok(());
        }
    }
}

/// Waits while a run at rest is paused at a limit that will reset, and says whether it goes on.
/// The user's notify command, `line`, hears of the wait.
pub(crate) async fn outwait(
    run: &Run,
    line: Option<&str>,
    notices: &mut JoinSet<Result<(), String>>,
) -> Result<bool> {
    if let Some(line) = line {
        let summary = run.journal.read(|state| Summary::of(state, true)).await?;
        if summary.usage_limit.is_some() && summary.live {
            notices.spawn(notify(line.to_owned(), summary, None));
        }
    }
    loop {
        match run.journal.update(goes_on).await? {
            Some(goes_on) => return Ok(goes_on),
            None => tokio::time::sleep(GLANCE).await,
        }
    }
}

/// Whether the run goes on, once that is known.
pub(crate) fn goes_on(scribe: &mut Scribe<'_>) -> Result<Option<bool>> {
    let state = scribe.state();
    let by = match &state.halt {
        _ if state.phase != Phase::Paused(PauseReason::UsageLimit) => return Ok(Some(false)),
        Some(Halt::Limit(UsageLimit { resets: Some(resets), .. })) => {
            if Timestamp::now() < *resets {
                return Ok(None);
            }
            "the limit's reset"
        }
        // It has its branch to write.
        Some(Halt::Stop(_)) => "the request to stop",
        Some(Halt::Pause) => {
            scribe.push(None, Event::RunPaused { reason: PauseReason::Requested })?;
            return Ok(Some(false));
        }
        _ => return Ok(Some(false)),
    };
    for action in decide::resume(state, by) {
        scribe.write(action.task.as_ref(), action.intent, &[])?;
    }
    Ok(Some(true))
}
