//! `provost status`

use provost_core::Result;

use crate::cli::{Context, Exit, RunArg};
use crate::show::screen::{Length, screen};

/// Show how a run stands
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let run = context.glance(&self.run)?.summary();
        context.print(&run, || screen(&run, Length::OneScreen));
        Ok(Exit::Done)
    }
}
