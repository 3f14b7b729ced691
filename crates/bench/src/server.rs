//! What the server's replies cost, what its clients cost a run, and what a crash loses.

pub(crate) mod client;
mod crash;
mod size;

use std::thread;
use std::time::Instant;

use clap::{Args, ValueEnum};
use provost_core::{Error, Result};
use serde_json::json;

use self::client::Site;
use crate::measure::{Cost, in_turns};
use crate::rig::Rig;
use crate::table::Table;

const FOLLOWERS: usize = 200;

/// An agent that works for a moment and causes some hundred events.
const AGENT: &str =
    r#"for n in $(seq 50); do touch "/tmp/$n"; done; echo done > "$PROVOST_TASK_ID.txt""#;

#[derive(Args)]
pub(crate) struct Options {
    /// The targets to measure
    #[arg(long, value_delimiter = ',', default_value = "size,followers,crash")]
    only: Vec<Target>,
    /// How many events the large run of `size` has
    #[arg(long, default_value_t = 1_000_000)]
    events: u32,
    /// How many tasks the run of `followers` has
    #[arg(long, default_value_t = 40)]
    tasks: u32,
    /// How often `followers` runs each rival, and `crash` kills the server
    #[arg(long, default_value_t = 7)]
    rounds: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Size,
    Followers,
    Crash,
}

/// Prints a table for each target, and says whether all are met.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    options.only.iter().try_fold(true, |all_met, target| {
        let table = match target {
            Target::Size => size::measure(rig, options.events),
            Target::Followers => followers(rig, options),
            Target::Crash => crash::measure(rig, options.rounds),
        };
        Ok(table?.all_met && all_met)
    })
}

fn followers(rig: &Rig, options: &Options) -> Result<Table> {
    let mut table = Table::begin("Clients that follow a run", ["200 clients", "none"]);
    let by = |clients| followed_run(rig, options.tasks, clients);
    let costs = in_turns(options.rounds, [&|| by(FOLLOWERS), &|| by(0)])?;
    table.wall(&format!("a plan of {} tasks", options.tasks), costs, 1.1);
    Ok(table)
}

/// The time of a run whose every event, the trace included, goes to each of `clients`.
fn followed_run(rig: &Rig, tasks: u32, clients: usize) -> Result<Cost> {
    let served = Site::new(rig)?.serve()?;
    let tasks = (0..tasks).map(|it| json!({ "id": format!("t{it}"), "goal": "Add a file" }));
    let plan = json!({ "tasks": tasks.collect::<Vec<_>>() });
    let began = Instant::now();
    let path = served.start("plan", &json!({ "plan": plan, "command": AGENT, "test": "true" }))?;
    let follow = || served.get(&format!("{path}/events?all=true"));
    let (ended, streams) = thread::scope(|scope| {
        let streams: Vec<_> = (0..clients).map(|_| scope.spawn(follow)).collect();
        let ended = served.at_rest(&path).map(|run| (run, began.elapsed()));
        (ended, streams.into_iter().flat_map(|it| it.join()).collect::<Result<Vec<_>>>())
    });
    let ((run, wall), streams) = (ended?, streams?);
    if run["status"] != "completed" {
        return Err(Error::machine(format!("the run did not complete: {run}")));
    }
    let is_whole = |stream: &&String| run["last_seq"] == stream.matches("\n\nid: ").count() + 1;
    if streams.iter().filter(is_whole).count() != clients {
        return Err(Error::machine("a client missed events"));
    }
    Ok(Cost { wall, ..Cost::default() })
}
