//! `provost undo`

use provost_core::Result;
use provost_engine::Undo;

use crate::cli::{Context, Exit, RunArg};
use crate::show::{count, note};

/// Put back the files that `provost watch` changed, as they were
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Overwrite edits that were made since
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let undo = context.engine.undo(&context.find(&self.run)?, self.force)?;
        context.print(&undo, || text(&undo));
        Ok(Exit::of_check(undo.files.lost.is_empty()))
    }
}

fn text(Undo { files, head_was }: &Undo) -> String {
    let (restored, removed) = (files.restored.len(), files.removed.len());
    let mut lines = vec![format!("restored {}, and removed {removed}", count(restored, "file"))];
    let lost = files.lost.iter();
    lines.extend(lost.map(|path| note(format!("{path} was too large to copy, or unreadable"))));
    lines.extend(head_was.iter().map(|commit| {
        let was = commit.short();
        note(format!("commits are not undone; on the branch where you began: git reset {was}"))
    }));
    lines.push(note("ignored files and git's index are not undone; see: git status --ignored"));
    lines.join("\n")
}
