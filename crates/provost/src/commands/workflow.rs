//! `provost workflow`

mod adopt;
pub(super) mod judging;
mod run;
mod score;

use provost_core::Result;

use crate::cli::{Context, Exit};
use crate::show::{self, graph};
use crate::terminal;

/// Draw a workflow, run a PEG folder, or score a prompt. A PEG folder holds a WorkflowGraph.json with its macros, rules and tests
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Draw a workflow
    Show {
        /// A workflow of this repository, a file, or a PEG folder [default: the default workflow]
        workflow: Option<String>,
        /// How to draw it
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
        /// Short for --format mermaid
        #[arg(long, conflicts_with = "format")]
        mermaid: bool,
    },
    Run(Box<run::Args>),
    Score(Box<score::Args>),
    Adopt(Box<adopt::Adopt>),
    Versions(adopt::Versions),
    Rollback(adopt::Rollback),
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Mermaid,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (workflow, format, mermaid) = match self.command {
            Command::Show { workflow, format, mermaid } => (workflow, format, mermaid),
            Command::Run(args) => return args.run(context),
            Command::Score(args) => return args.run(context),
            Command::Adopt(args) => return args.run(context),
            Command::Versions(args) => return args.run(context),
            Command::Rollback(args) => return args.run(context),
        };
        let file = context.engine.workflow(&context.dir, workflow.as_deref())?;
        let chart = graph::mermaid(&file.workflow);
        let json = serde_json::json!({ "workflow": file.workflow, "mermaid": chart, "problems": file.obstacles });
        context.print(&json, || {
            if mermaid || format == Format::Mermaid { chart } else { graph::text(&file.workflow) }
        });
        if let Some(first) = file.obstacles.first() {
            let place = first.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
            terminal::err(show::note(format_args!("this workflow cannot be run: {first}{place}")));
        }
        Ok(Exit::Done)
    }
}
