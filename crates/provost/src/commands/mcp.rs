//! `provost mcp`

use provost_core::id::LaneName;
use provost_core::{Doing, Result};
use provost_engine::{McpRequest, Menu};
use provost_formats::settings::Settings;

use crate::cli::{Context, Exit, interrupt};
use crate::{show, terminal};

/// Serve the code index and other tools to an editor or agent. It speaks MCP on stdio
#[derive(clap::Args)]
pub(crate) struct Args {
    /// List only the tools that a coding agent lacks, which saves tokens
    #[arg(long)]
    lean: bool,
    /// Hold the tools to this lane's rules
    #[arg(long, value_name = "NAME")]
    lane: Option<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let request = McpRequest {
            dir: &context.dir,
            flags: Settings { lane: self.lane.map(LaneName::new), ..Settings::default() },
            menu: if self.lean { Menu::Lean } else { Menu::Whole },
            notice: &|text| terminal::err(show::note(text)),
        };
        let runtime = tokio::runtime::Runtime::new().doing("start threads")?;
        let watched = runtime.block_on(async {
            let pipes = (tokio::io::stdin(), tokio::io::stdout());
            context.engine.mcp(request, pipes, interrupt()?).await
        });
        // A read of standard input cannot be called off.
        runtime.shutdown_background();
        if let Some(watched) = watched? {
            terminal::err(super::watch::summary(&watched));
        }
        Ok(Exit::Done)
    }
}
