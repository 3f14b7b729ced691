//! `provost runs`

use provost_core::summary::Summary;
use provost_core::{Result, words};

use crate::cli::{Context, Exit};
use crate::show::{self, screen};
use crate::terminal::{self, one_line};

/// List this repository's runs, newest first
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The runs of every repository
    #[arg(long)]
    all: bool,
    /// At most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let mut runs = Vec::new();
        for run in context.engine.summaries((!self.all).then_some(&context.dir), self.limit)? {
            // One damaged run must not hide the others.
            match run {
                Ok(run) => runs.push(run),
                Err(error) => terminal::err(show::note(error)),
            }
        }
        context.print(&serde_json::json!({ "runs": runs }), || match runs.is_empty() {
            true => "no runs yet; start one with `provost run`, or try `provost demo`".to_owned(),
            false => show::table(&runs.iter().map(row).collect::<Vec<_>>(), ""),
        });
        Ok(Exit::Done)
    }
}

fn row(run: &Summary) -> Vec<String> {
    let started =
        run.started.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
    let goal = one_line(words::run::goal(run), 60);
    let more = words::run::extent(run).map(|it| format!(" ({it})")).unwrap_or_default();
    vec![
        run.run_id.to_string(),
        started,
        screen::standing(run),
        run.spend_usd.to_string(),
        goal + &more,
    ]
}
