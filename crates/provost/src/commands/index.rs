//! `provost index`

mod ask;
mod build;
mod pack;
mod progress;
mod vectors;

use provost_core::Result;

use crate::cli::{Context, Exit};

/// Find where code is defined, what calls it and what depends on it; or search it by topic
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Where a symbol is defined
    Def(ask::Subject),
    /// What calls a symbol
    Callers {
        #[command(flatten)]
        subject: ask::Subject,
        /// Follow callers of callers, this many steps in all
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = steps())]
        depth: u32,
    },
    /// What depends on a symbol or a file, directly or not, with tests marked
    Impact {
        #[command(flatten)]
        subject: ask::Subject,
        /// Follow dependents this many steps
        #[arg(long, value_name = "N", value_parser = steps())]
        #[arg(default_value_t = provost_index::graph::IMPACT_DEPTH)]
        depth: u32,
    },
    /// The code and prose that are nearest to some text
    Search(ask::Search),
    /// What the built-in agent would be given for a task, and its tokens beside whole files'
    Pack(pack::Args),
    /// Build the index now; a question does so by itself, but without vectors
    Build {
        /// Leave out the vectors, and download no model
        #[arg(long)]
        no_vectors: bool,
    },
    /// Keep the index of a commit, for questions with --at
    Snapshot {
        /// A branch, a tag or a commit id
        #[arg(default_value = "HEAD")]
        rev: String,
    },
    /// What the index holds, and which files it leaves out
    Status,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let code = context.engine.index(&context.dir)?;
        match self.command {
            Command::Def(subject) => subject.definitions(context, &code),
            Command::Callers { subject, depth } => subject.callers(context, &code, depth),
            Command::Impact { subject, depth } => subject.impact(context, &code, depth),
            Command::Search(search) => search.run(context, &code),
            Command::Pack(pack) => pack.run(context, &code),
            Command::Build { no_vectors } => build::build(context, &code, no_vectors),
            Command::Snapshot { rev } => build::snapshot(context, &code, &rev),
            Command::Status => build::status(context, &code),
        }?;
        Ok(Exit::Done)
    }
}

fn steps() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=100)
}
