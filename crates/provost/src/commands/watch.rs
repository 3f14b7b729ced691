//! `provost watch`

pub(super) mod console;

use std::collections::BTreeMap;
use std::time::Duration;

use provost_core::Result;
use provost_core::id::LaneName;
use provost_core::money::Usd;
use provost_engine::{WatchRequest, Watched};
use provost_formats::hosts::HostGrant;
use provost_formats::settings::{Settings, parse_duration};

use crate::cli::{Context, Exit, block_on};
use crate::show::screen;
use crate::show::{self, FAINT, paint};
use crate::terminal::{self, one_line};

/// How many names a line of the summary lists.
const MOST_NAMES: usize = 8;

/// Run any program in this folder, confined and recorded; exits with its status
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most that its model calls may cost, in US dollars [default: no cap]
    #[arg(long, value_name = "USD", env = "PROVOST_BUDGET", allow_negative_numbers = true)]
    budget: Option<Usd>,
    /// Have the agent use its own login (`provost login`): no dollar cap, no masking, no record of prompts
    #[arg(long)]
    own_login: bool,
    /// Stop the program after this long, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Refuse each command that this lane does not allow
    #[arg(long, value_name = "NAME", help_heading = super::recording::SANDBOX)]
    lane: Option<String>,
    /// Open the network to this host, glob, address range or registry (pypi, npm, crates, go); may be repeated
    #[arg(long, value_name = "HOST", help_heading = super::recording::SANDBOX)]
    allow_host: Vec<HostGrant>,
    #[command(flatten)]
    recording: super::recording::Args,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    argv: Vec<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let flags = Settings {
            budget: self.budget,
            own_login: self.own_login,
            timeout: self.timeout,
            lane: self.lane.map(LaneName::new),
            hosts: self.allow_host,
            ..self.recording.settings()
        };
        let request = WatchRequest { dir: context.dir.clone(), argv: self.argv, flags };
        let (watched, told) = block_on(async {
            let watch = context.engine.watch(request).await?;
            watch.notices().iter().map(show::note).for_each(terminal::err);
            let (told, run) = (watch.notices().len(), async |stdio| watch.run(stdio).await);
            let exit = console::relay(watch.sandbox(), || watch.transcript(), run).await;
            Ok((watch.end(exit).await?, told))
        })?;
        // Standard output is the program's alone.
        if context.json {
            terminal::err(serde_json::to_string(&watched).unwrap_or_default());
        } else {
            watched.run.notices.iter().skip(told).map(show::note).for_each(terminal::err);
            terminal::err(summary(&watched));
        }
        Ok(watched.exit.into())
    }
}

pub(super) fn summary(Watched { run, exit, tally }: &Watched) -> String {
    let id = &run.run_id;
    let changed = match run.changes.len() {
        0 => "nothing".to_owned(),
        files => {
            let list = screen::changes(&run.changes, MOST_NAMES);
            format!("{}\n{list}", show::count(files, "file")).replace('\n', "\n           ")
        }
    };
    let lines = [
        ("ran", Some(names(&tally.programs).unwrap_or_else(|| "nothing".to_owned()))),
        ("changed", Some(changed)),
        ("connected", Some(names(&tally.connections).unwrap_or_else(|| "nowhere".to_owned()))),
        ("refused", names(&tally.refused)),
        ("cost", Some(screen::spend(run))),
        ("review", Some(format!("provost log {id}"))),
        ("undo", (!run.changes.is_empty()).then(|| format!("provost undo {id}"))),
    ];
    let lines = lines.into_iter().filter_map(|(label, text)| {
        Some(format!("\n  {}{}", paint(FAINT, format!("{label:11}")), text?))
    });
    format!("\n{}: watch {id}, {exit}{}", screen::status(run.status), lines.collect::<String>())
}

/// The most frequent first, such as `git ×3, make`.
fn names(counts: &BTreeMap<String, u64>) -> Option<String> {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|&(_, times)| std::cmp::Reverse(times));
    let shown = counts.iter().take(MOST_NAMES).map(|&(name, times)| match times {
        1 => one_line(name, 50),
        _ => format!("{} ×{times}", one_line(name, 50)),
    });
    let more = (counts.len() > MOST_NAMES).then(|| format!("{} more", counts.len() - MOST_NAMES));
    (!counts.is_empty()).then(|| shown.chain(more).collect::<Vec<_>>().join(", "))
}
