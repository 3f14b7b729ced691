//! `provost history`

use std::path::PathBuf;

use provost_core::Result;
use provost_core::estimate::Level;
use provost_core::estimate::backtest::Cell;
use provost_engine::{Backtested, Imported};
use provost_ledger::Holding;
use serde_json::json;

use crate::cli::{Context, Exit};
use crate::show::{self, FAINT, count, paint};
use crate::terminal::{self, inert};

/// List the past costs that estimates learn from; import more, or test the estimator on some
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add past costs. Importing a row again replaces it
    Import {
        /// With the columns instance_id, repo, system, cost_usd and resolved
        #[arg(value_name = "FILE.csv")]
        file: PathBuf,
    },
    /// Show how often the estimator's intervals hold the costs in a file, and how wide they are
    Backtest {
        /// With the columns instance_id, repo, system, cost_usd and resolved
        #[arg(value_name = "FILE.csv")]
        file: PathBuf,
        /// The chance that each interval should hold the outcome
        #[arg(long, value_name = "CHANCE", default_value = "0.9")]
        level: Level,
    },
    /// Delete the past costs of one system, for good
    Forget {
        /// As `provost history` lists it
        system: String,
    },
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let engine = &context.engine;
        match self.action {
            None => {
                let systems = engine.history()?;
                context.print(&json!({ "systems": systems }), || listed(&systems));
            }
            Some(Action::Import { file }) => {
                let import = engine.import_history(&context.dir, &file)?;
                note_left_out(import.without_cost);
                context.print(&import, || imported(&import));
            }
            Some(Action::Backtest { file, level }) => {
                let backtest = engine.backtest(&context.dir, &file, level)?;
                note_left_out(backtest.without_cost);
                context.print(&backtest, || backtested(&backtest));
            }
            Some(Action::Forget { system }) => {
                let gone = engine.forget_system(&system)?;
                let tasks = count(gone.from_runs + gone.imported, "task");
                context.print(&gone, || format!("forgot {tasks} of {}", inert(&gone.system)));
            }
        }
        Ok(Exit::Done)
    }
}

fn note_left_out(rows: usize) {
    if rows > 0 {
        terminal::err(show::note(format!("left out {} with no cost", count(rows, "row"))));
    }
}

fn headed<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = std::iter::once(heading.map(|word| paint(FAINT, word))).chain(rows);
    show::table(&rows.map(Vec::from).collect::<Vec<_>>(), "")
}

fn listed(systems: &[Holding]) -> String {
    if systems.is_empty() {
        return "no past costs yet: completed runs and `provost history import` add them"
            .to_owned();
    }
    let row = |Holding { system, from_runs, imported }: &Holding| {
        [inert(system), from_runs.to_string(), imported.to_string()]
    };
    headed(["system", "tasks run", "imported"], systems.iter().map(row))
}

fn imported(Imported { rows, merged, systems, .. }: &Imported) -> String {
    format!(
        "{} of {}: {} new, {} changed, {} known already",
        count(*rows, "cost"),
        count(systems.len(), "system"),
        merged.added,
        merged.changed,
        merged.unchanged
    )
}

fn backtested(Backtested { level, rows, systems, cells, .. }: &Backtested) -> String {
    let row = |cell: &Cell| {
        [
            cell.history.to_string(),
            cell.tasks.to_string(),
            cell.trials.to_string(),
            format!("{:.1}%", cell.coverage * 100.0),
            cell.width.map_or("from 0".to_owned(), |width| format!("{width:.2}")),
            show::estimate::dollars(cell.interval_score),
        ]
    };
    let heading = ["history", "tasks", "trials", "coverage", "width (high/low)", "interval score"];
    let (costs, systems) = (count(*rows, "cost"), count(*systems, "system"));
    format!(
        "{level} intervals on {costs} of {systems}\n\n{}",
        headed(heading, cells.iter().map(row))
    )
}
