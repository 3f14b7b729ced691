//! The two workflows. They are replayed from their histories, so a change to the order of what
//! they do needs a new name.

#![allow(unreachable_pub, reason = "the SDK's macros want their items public")]

use std::time::Duration;

use provost_core::fleet::Errand;
use provost_core::id::RunId;
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityOptions, ChildWorkflowOptions, ChildWorkflowStartError, ContinueAsNewOptions,
    ParentClosePolicy, WorkflowContext, WorkflowResult,
};

use super::activities::{Activities, SILENCE};

/// The events of a history at which a workflow continues as new. A short one is quick to replay.
const LONG_HISTORY: u32 = 200;

/// How long an errand waits in one queue before its lane's workers are looked for again.
const QUEUED: Duration = Duration::from_secs(60);

/// An errand has limits of its own, and may wait for a person.
const ENDLESS: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A run, and the numbers of its errands that have a workflow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Course {
    pub run: RunId,
    pub sent: Vec<u64>,
}

/// An errand, and the queue that it goes to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routed {
    pub errand: Errand,
    pub queue: String,
}

/// What one turn found.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    /// The errands that have no workflow yet.
    pub new: Vec<Routed>,
    /// The numbers of those that are due, and have a workflow once the new ones do.
    pub due: Vec<u64>,
    pub is_at_rest: bool,
}

/// Asks the engine what is due, and sends that out, until the run is at rest.
#[workflow]
#[derive(Default)]
pub struct RunWorkflow;

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "provost-run")]
    pub async fn run(context: &mut WorkflowContext<Self>, course: Course) -> WorkflowResult<()> {
        let mut course = course;
        loop {
            let turn: Turn =
                context.execute_activity(Activities::turn, course.clone(), options(None)).await?;
            // Each is a workflow of its own, so that it goes on when this one continues as new.
            let starts = turn.new.into_iter().map(|routed| {
                let Errand { run, number, .. } = &routed.errand;
                let options = ChildWorkflowOptions::builder()
                    .workflow_id(format!("provost/{run}/{number}"))
                    .parent_close_policy(ParentClosePolicy::Abandon);
                context.start_child_workflow(ErrandWorkflow::run, routed, options.build())
            });
            for started in join_all(starts).await {
                match started {
                    // An earlier workflow of this run has started it.
                    Ok(_) | Err(ChildWorkflowStartError::StartFailed { .. }) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            if turn.is_at_rest {
                return Ok(());
            }
            course.sent = turn.due;
            if context.history_length() > LONG_HISTORY {
                context.continue_as_new(course.clone(), ContinueAsNewOptions::default())?;
            }
        }
    }
}

/// Has one errand taken, by as many workers in turn as that needs.
#[workflow]
#[derive(Default)]
pub struct ErrandWorkflow;

#[workflow_methods]
impl ErrandWorkflow {
    #[run(name = "provost-errand")]
    pub async fn run(context: &mut WorkflowContext<Self>, routed: Routed) -> WorkflowResult<()> {
        let Routed { errand, queue } = routed;
        let taken =
            context.execute_activity(Activities::take, errand.clone(), options(Some(queue)));
        // It is tried again for ever, so it only fails by waiting too long in its queue.
        if taken.await.is_err() {
            let routed: Routed =
                context.execute_activity(Activities::route, errand, options(None)).await?;
            context.continue_as_new(routed, ContinueAsNewOptions::default())?;
        }
        Ok(())
    }
}

fn options(queue: Option<String>) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(ENDLESS)
        .heartbeat_timeout(SILENCE)
        .retry_policy(RetryPolicy::builder().maximum_interval(Duration::from_secs(5)).build())
        .maybe_schedule_to_start_timeout(queue.is_some().then_some(QUEUED))
        .maybe_task_queue(queue)
        .build()
}
