//! `provost module`

mod build;
mod check;

use provost_core::Result;

use crate::cli::{Context, Exit};

/// Check the specs of L9 modules, or have an agent build from them
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Check(check::Args),
    Build(Box<build::Args>),
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        match self.action {
            Action::Check(args) => args.run(context),
            Action::Build(args) => args.run(context),
        }
    }
}
