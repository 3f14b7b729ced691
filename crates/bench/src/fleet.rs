//! What more workers gain, and what an attempt costs the two services of a fleet.

mod meter;
mod site;

use std::time::Duration;

use clap::{Args, ValueEnum};
use provost_core::Result;

use self::meter::Reading;
use self::site::Site;
use crate::rig::Rig;
use crate::table::{Table, Target};

#[derive(Args)]
pub(crate) struct Options {
    /// The parts to measure
    #[arg(long, value_delimiter = ',', default_value = "speed,cost")]
    only: Vec<Part>,
    /// How many tasks a plan has
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..))]
    tasks: u32,
    /// How many slots each worker has
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..))]
    slots: u32,
    /// How long each task waits on the model, in all
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    wait: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Speed,
    Cost,
}

/// Prints a table for each part, and says whether the target is met.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    let (tasks, wait) = (options.tasks, Duration::from_secs(options.wait));
    let run = |workers, wait| Site::new(rig, workers, options.slots, wait)?.run(tasks);
    let (four, mut is_met) = (run(4, wait)?, true);
    if options.only.contains(&Part::Speed) {
        let title = format!("{tasks} tasks that each wait {wait:?} on the model");
        let mut table = Table::of_figures(&title, ["4 workers", "1 worker"]);
        let seconds = [four.seconds, run(1, wait)?.seconds];
        table.fact("the run", seconds.map(|it| format!("{it:.1} s")));
        let gain = seconds[1] / seconds[0];
        table.figure("gain", [format!("{gain:.2}x"), String::new()], Target::AtLeast(3.4), gain);
        is_met = table.all_met;
    }
    if options.only.contains(&Part::Cost) {
        costs([&run(4, Duration::ZERO)?, &four], tasks.into());
    }
    Ok(is_met)
}

/// What waiting adds is the cost of watching the record.
fn costs(readings: [&Reading; 2], tasks: f64) {
    let table = Table::of_figures("Costs on four workers", ["no wait", "waiting"]);
    let row = |name, figure: &dyn Fn(&Reading) -> f64| {
        table.fact(name, readings.map(|it| format!("{:.1}", figure(it))));
    };
    row("the run, s", &|it| it.seconds);
    row("a task: statements", &|it| it.statements / tasks);
    row("a task: their time, ms", &|it| it.statement_millis / tasks);
    row("a task: writing transactions", &|it| it.writes / tasks);
    row("a task: KiB of WAL", &|it| it.wal_bytes / 1024.0 / tasks);
    row("a task: KiB stored", &|it| it.stored_bytes / 1024.0 / tasks);
    row("a task: events in the ledger", &|it| it.events / tasks);
    row("a task: KiB that workers read", &|it| it.decisive_bytes / 1024.0 / tasks);
    row("a task: events in Temporal", &|it| it.temporal_events / tasks);
    row("a worker: statements a second", &|it| it.statements / it.seconds / 4.0);
    row("a worker: connections", &|it| it.connections / 4.0);
    row("a delivery, median ms", &|it| it.delivery_millis);
}
