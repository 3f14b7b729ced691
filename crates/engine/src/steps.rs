//! Takes one step of one task, and records how it ended.

mod attempt;
mod baseline;
mod blocked;
mod brief;
mod contracts;
mod deliver;
mod dependencies;
mod furnish;
mod gates;
mod knowledge;
mod lane;
mod module;
mod paths;
mod peg;
mod planning;
mod plugin;
mod publish;
mod reuse;
mod sequel;
mod shell;
mod site;
mod suites;
mod tests;
mod todo;
mod trial;
mod writing;

use std::sync::Arc;
use std::time::Duration;

use provost_core::decide::Work;
use provost_core::event::Event;
use provost_core::id::{QuestionId, TreeId};
use provost_core::lane::Lane;
use provost_core::mask::Blob;
use provost_core::spec::Revision;
use provost_core::state::TaskState;
use provost_core::workflow::outcome;
use provost_core::{Error, Result};
use provost_workspace::Workspace;

pub(crate) use self::attempt::{history, recover};
pub(crate) use self::baseline::Underway;
pub use self::blocked::{Blocked, Unmet};
pub(crate) use self::publish::{diversion, movable_from, publish};
pub(crate) use self::sequel::found_by;
pub use self::shell::Shell;
pub use self::trial::Trial;
use crate::run::Run;
use crate::slots::Lease;

/// One step of a task, with the task as it stood when the step began.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) run: Arc<Run>,
    pub(crate) task: TaskState,
}

/// What a step found. It is recorded together with the step's end, so a crash keeps both or neither.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) events: Vec<Event>,
    pub(crate) blobs: Vec<Blob>,
    /// A workspace that must stay as it is until the events are durable.
    pub(crate) lease: Option<Lease>,
}

/// Why a step has no outcome.
enum Cut {
    /// It is to be taken again later, perhaps once a question is answered.
    Suspended(Option<QuestionId>),
    Fault(Error),
}

impl From<Error> for Cut {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl Step {
    /// Waits for `delay`, does `work` and records the result. It fails only if the ledger does.
    pub(crate) async fn take(self, work: Work, delay: Duration) -> Result<()> {
        let Findings { events, blobs, lease: _held } = self.find(work, delay).await;
        self.run.journal.record(Some(self.task.card.id.clone()), events, blobs).await
    }

    /// The same, leaving the result for the caller to record. Its last event is the step's end.
    pub(crate) async fn find(&self, work: Work, delay: Duration) -> Findings {
        let mut findings = Findings::default();
        let end = match self.work(work, delay, &mut findings).await {
            Ok(outcome) => Event::StepFinished { outcome: outcome.to_owned() },
            Err(Cut::Suspended(question)) => Event::StepSuspended { question },
            Err(Cut::Fault(error)) => Event::StepFailed { error },
        };
        findings.events.push(end);
        findings
    }

    async fn work(
        &self,
        work: Work,
        delay: Duration,
        findings: &mut Findings,
    ) -> Result<&'static str, Cut> {
        if !delay.is_zero() {
            self.until_winding_down(tokio::time::sleep(delay)).await?;
        }
        match work {
            Work::Baseline => self.baseline().await,
            Work::Attempt if self.reuse(findings).await? => Ok(outcome::SUCCESS),
            Work::Attempt if self.awaits_drafts() => self.attempt_on_drafts(findings).await,
            Work::Attempt => {
                self.resume_baseline().await?;
                self.attempt(findings).await
            }
            Work::Gates => self.for_gates().gates(findings).await,
            Work::Todo => self.check_todo(findings).await,
            Work::Deliver => self.deliver(findings).await,
            Work::KeepOwnSide => self.keep_own_side(findings).await,
            Work::Run(line) => self.check(&line, findings).await,
            Work::Plugin(name) => self.plugin(&name, findings).await,
            Work::Peg(act) => self.act(act, findings).await,
            Work::Module(phase) => self.module_phase(phase, findings).await,
            Work::CheckPlan => self.check_plan(findings).await,
            Work::RereadPlan => self.reread_plan(findings).await,
        }
    }

    pub(crate) fn lane(&self) -> &Lane {
        &self.run.spec.lanes[&self.task.card.lane]
    }

    /// Awaits work that can simply be done again after a pause.
    async fn until_winding_down<T>(&self, work: impl Future<Output = T>) -> Result<T, Cut> {
        self.run.winding_down.run_until_cancelled(work).await.ok_or(Cut::Suspended(None))
    }

    /// Makes the leased workspace a pristine checkout of `tree`, as a change to `base`.
    async fn check_out(&self, lease: &Lease, base: &Revision, tree: &TreeId) -> Result<Workspace> {
        let (name, head, tree) = (lease.number.to_string(), base.commit.clone(), tree.clone());
        let branch = self.run.spec.branch.clone();
        self.run
            .git(move |store| {
                let workspace = store.workspace(&name)?;
                workspace.reset(&head, &tree, &branch)?;
                Ok(workspace)
            })
            .await
    }
}
