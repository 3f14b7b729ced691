//! `provost gc`

use provost_core::Result;

use crate::cli::{Context, Exit};
use crate::show::count;

/// Free disk space. It deletes the workspaces and caches of runs at rest, whose record stays, and unused parts of code indexes
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also delete this ended run's record, for good; may be repeated
    #[arg(long, value_name = "RUN")]
    forget: Vec<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let forget: Vec<_> = self
            .forget
            .iter()
            .map(|name| context.engine.find(name, &context.dir))
            .collect::<Result<_>>()?;
        let freed = context.engine.gc(&forget)?;
        context.print(&freed, || {
            let total = format!(
                "freed {:.1} MB from {}",
                freed.bytes as f64 / 1e6,
                count(freed.runs.len(), "run")
            );
            let index = (freed.index_bytes > 0).then(|| {
                format!("freed {:.1} MB from code indexes", freed.index_bytes as f64 / 1e6)
            });
            let kept = freed
                .kept
                .iter()
                .map(|run| format!("kept the workspaces of run {run}: they hold unfinished work"));
            let forgotten =
                freed.forgotten.iter().map(|run| format!("deleted the record of run {run}"));
            let lines = std::iter::once(total).chain(index).chain(kept).chain(forgotten);
            lines.collect::<Vec<_>>().join("\n")
        });
        Ok(Exit::Done)
    }
}
