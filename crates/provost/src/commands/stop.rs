//! `provost stop`

use std::time::Duration;

use provost_core::Result;
use provost_core::status::RunStatus;

use super::pause::await_rest;
use crate::cli::{Context, Exit, RunArg, block_on};
use crate::{live, show, terminal};

/// End a run for good, and put the work so far on its branch
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let mut follower = context.follow(&self.run)?;
        let id = follower.state().id.clone();
        context.engine.stop(&id, "it was stopped")?;
        await_rest(&mut follower, Duration::from_secs(2))?;
        if follower.is_live() && follower.state().is_on_fleet() {
            terminal::err(show::note(format_args!(
                "the stop is on record, and it takes a worker to end the run; if workers are \
                 there and it stays, `provost resume {id}` wakes them"
            )));
        }
        await_rest(&mut follower, Duration::from_secs(60))?;
        let mut summary = follower.summary();
        // With no process to see the request, this one has to write the branch.
        if summary.status == RunStatus::Paused && summary.agent.is_watched() {
            summary = block_on(context.engine.end_watch(&id))?;
        } else if summary.status == RunStatus::Paused {
            summary = block_on(live::drive(context, context.engine.resume(&id, None)?))?;
        }
        let exit = live::conclude(context, &summary);
        Ok(if summary.status == RunStatus::Paused { exit } else { Exit::Done })
    }
}
