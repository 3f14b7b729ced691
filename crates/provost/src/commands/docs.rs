//! `provost docs`

mod check;
mod write;

use provost_core::Result;

use crate::cli::{Context, Exit};

/// Check the READMEs and other docs against the code, or write them
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    Write(Box<write::Args>),
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        match self.command {
            Command::Check(args) => args.run(context),
            Command::Write(args) => args.run(context),
        }
    }
}
