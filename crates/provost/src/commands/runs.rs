//! `provost runs`

use provost_core::Result;
use provost_core::summary::Summary;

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
        for row in context.engine.runs((!self.all).then_some(&context.dir))?.iter().take(self.limit)
        {
            // One damaged run must not hide the others.
            match context.engine.follow(&row.id) {
                Ok(follower) => runs.push(follower.summary()),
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
    let first = run.tasks.first().map_or("", |task| &task.goal);
    let mut goal = one_line(run.planning.as_ref().map_or(first, |it| &it.initiative), 60);
    if let Some(commits) = run.agent.commits() {
        goal = format!("gate {}..{}", run.base.short(), commits.head.commit.short());
    }
    let more = if run.planning.as_ref().is_some_and(|it| it.plan_sha256.is_none()) {
        " (planning)".to_owned()
    } else if let Some(cards) = &run.cards {
        let name = cards.name.as_ref().map(|it| format!("{}, ", one_line(it, 40)));
        format!(" ({}{})", name.unwrap_or_default(), show::count(run.tasks.len(), "card"))
    } else if let Some(whole) = &run.rehearsal {
        format!(" (rehearsal, {} of {})", whole.tasks_sampled, whole.tasks_planned)
    } else if run.planning.is_some() {
        format!(" ({})", show::count(run.tasks.len(), "task"))
    } else if run.tasks.len() > 1 {
        format!(" (and {} more)", run.tasks.len() - 1)
    } else {
        String::new()
    };
    vec![
        run.run_id.to_string(),
        started,
        screen::standing(run),
        run.spend_usd.to_string(),
        goal + &more,
    ]
}
