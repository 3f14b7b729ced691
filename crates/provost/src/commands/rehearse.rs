//! `provost rehearse`

use std::ops::ControlFlow;

use provost_core::Result;
use provost_core::rehearsal::Share;

use super::resume::drive;
use super::{job, plan};
use crate::cli::{Context, Exit, block_on};
use crate::{live, terminal};

/// Run a few of a plan's tasks, to narrow its estimate. A later run reuses the accepted work
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The percentage of the tasks to run, from 1 to 5. One of each lane and size may take more
    #[arg(long, value_name = "PERCENT", default_value = "5")]
    share: Share,
    /// Run in the background; `provost attach` returns to it
    #[arg(long)]
    detach: bool,
    /// Taken so that one command line serves `run` too. A rehearsal needs no approval
    #[arg(long, short, hide = true)]
    yes: bool,
    #[command(flatten)]
    job: job::Args,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (engine, request) = (self.job.engine(context)?, self.job.request(context)?);
        block_on(async {
            let (request, planning_run) = match plan::planned(context, &engine, request).await? {
                ControlFlow::Continue(planned) => planned,
                ControlFlow::Break(exit) => return Ok(exit),
            };
            let driver = engine.rehearse(request, self.share).await?;
            if self.detach || !context.json || planning_run.is_none() {
                return drive(context, driver, self.detach).await;
            }
            let run = live::drive(context, driver).await?;
            terminal::json(&plan::WithPlanning { document: &run, planning_run });
            Ok(Exit::from(&run))
        })
    }
}
