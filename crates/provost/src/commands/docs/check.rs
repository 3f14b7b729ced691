//! `provost docs check`

use std::path::PathBuf;

use provost_core::Result;

use crate::cli::{Context, Exit};
use crate::commands::check::report;

/// Hold the docs against the code: sections, links, paths, symbols, signatures, variables and flags
#[derive(clap::Args)]
#[group(id = "checking")]
pub(super) struct Args {
    /// Report only on these pages and folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        Ok(report(context, &context.engine.check_docs(&context.dir, &self.paths)?))
    }
}
