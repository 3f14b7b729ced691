//! `provost accept`

use provost_core::Result;

use crate::cli::{Context, Exit, RunArg};
use crate::show::screen::{Length, screen};

/// Accept work that failed its gates. The record says who did so, and why
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Why the work is right although its gates failed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let id = context.find(&self.run)?;
        context.engine.accept(&id, &self.reason)?;
        let run = context.engine.follow(&id)?.summary();
        context.print(&run, || screen(&run, Length::OneScreen));
        Ok(Exit::Done)
    }
}
