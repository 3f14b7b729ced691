//! `provost land`

use provost_core::Result;
use provost_core::words::inert;
use serde_json::json;

use crate::cli::{Context, Exit, RunArg};

/// Fetch the branch of a fleet's run into this clone. Any machine that shares the ledger can
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let run = context.find(&self.run)?;
        let (branch, commit) = context.engine.land_in(&run, &context.dir)?;
        let landed = json!({"run_id": run, "branch": branch, "commit": commit});
        context.print(&landed, || {
            format!("The branch {} has the work of run {run}: {}", inert(&branch), commit.short())
        });
        Ok(Exit::Done)
    }
}
