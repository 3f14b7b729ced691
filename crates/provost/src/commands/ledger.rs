//! `provost ledger`

use std::path::PathBuf;

use provost_core::Result;
use provost_ledger::Copied;

use crate::cli::{Context, Exit};
use crate::{show, terminal};

/// Copy the ledger, where runs are recorded, to PostgreSQL
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Copy this machine's ledger into a shared one; doing it again adds only what is new
    Copy {
        /// The database [default: PROVOST_DATABASE_URL]
        #[arg(value_name = "URL", conflicts_with = "to")]
        url: Option<String>,
        /// The same as URL
        #[arg(long, value_name = "URL")]
        to: Option<String>,
        /// Another SQLite ledger, with its folder `keys` beside it [default: this machine's]
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Action::Copy { url, to, from } = self.action;
        let from = from.map(|file| context.dir.join(file));
        let copied = context.engine.copy_ledger(from.as_deref(), url.or(to).as_deref())?;
        context.print(&copied, || describe(&copied));
        Ok(Exit::of_check(copied.refused.is_empty()))
    }
}

fn describe(Copied { runs, unchanged, refused, kept_records }: &Copied) -> String {
    let mut lines = vec![format!("copied and verified {}", show::count(runs.len(), "run"))];
    lines.extend((*unchanged > 0).then(|| format!("{unchanged} had nothing new")));
    lines.extend(refused.iter().map(|(_, why)| format!("left out: {}", terminal::inert(why))));
    if !kept_records.is_empty() {
        let kinds = terminal::inert(kept_records.join(", "));
        lines.push(format!("left out, since the database has its own: records of {kinds}"));
    }
    lines.join("\n")
}
