//! `provost completions`

use clap_complete::Shell;
use provost_core::Result;

use crate::cli::{Context, Exit};
use crate::{terminal, usage};

/// Print the script that makes a shell complete commands and options
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub(super) fn run(self, _context: &Context) -> Result<Exit> {
        // The generator panics at a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut usage::command(), "provost", &mut script);
        terminal::raw(&script);
        Ok(Exit::Done)
    }
}
