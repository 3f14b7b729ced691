//! Whether many runs, ending in every way, leave anything behind but their records and branches.

mod fate;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use clap::Args;
use provost_core::{Error, Result};
use provost_testkit::{Holdings, Leftovers};

use self::fate::Fate;
use crate::crowd::in_parallel;
use crate::measure::{Cost, peak_kib};
use crate::rig::Rig;
use crate::server::client::{Served, Site};
use crate::table::{Table, Target};

/// How long the last processes, and the server's idle connections, have to go away.
const GRACE: Duration = Duration::from_secs(15);

/// How many of each kind of leftover are named.
const SHOWN: usize = 5;

#[derive(Args)]
pub(crate) struct Options {
    /// How many runs there are. Every second one goes through the server
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(20..))]
    runs: u32,
    /// How many of them go on at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=64))]
    at_once: u32,
}

/// What can leak, each by name.
struct Census {
    processes: Vec<String>,
    mounts: Vec<String>,
    files: Vec<String>,
    descriptors: Vec<String>,
    /// The server's descriptors of the ledger. SQLite and a pool keep as many as were ever in use.
    pooled: usize,
}

/// Prints what is left after the runs, and says whether that is nothing.
pub(crate) fn run(rig: &Rig, &Options { runs, at_once }: &Options) -> Result<bool> {
    let site = Site::new(rig)?;
    let served = site.serve()?;
    let soak =
        |from, to| in_parallel(from..to, at_once, |number| Fate::meet(number, &site, *served));

    // The first runs fill the server's pools, and show what it holds when it is idle.
    let (began, early) = (Instant::now(), (runs / 10).max(10));
    soak(0, early)?;
    let rested = Census::at_rest(&site, &served, usize::MAX);
    let idle = rested.descriptors.len();
    let (early_kib, early_cost) = (peak_kib(served.id()), one_more(&site)?);

    // Each check has to see a run that is under way, or its zero would say nothing.
    let idler = served.start_idler("idler")?;
    let busy = Census::once(&site, &served, |it| it.counts(idle).iter().all(|count| *count > 0));
    served.post(&format!("{idler}/stop"), "stop-idler", &serde_json::json!({}))?;
    served.at_rest(&idler)?;

    soak(early, runs)?;
    let left = Census::at_rest(&site, &served, idle);

    let title = format!("What {runs} runs leave, after {:.0?}", began.elapsed());
    let mut table = Table::of_figures(&title, ["at the end", "in a run"]);
    let names = ["processes", "mounts", "stray files", "the server's added descriptors"];
    let rows = names.into_iter().zip(left.counts(idle)).zip(busy.counts(idle)).zip(left.lists());
    for (((name, count), seen), list) in rows {
        if seen == 0 {
            return Err(Error::machine(format!("the check of {name} does not see a live run")));
        }
        table.figure(
            name,
            [count, seen].map(|it| it.to_string()),
            Target::AtMost(0.0),
            count as f64,
        );
        list.iter().rev().take(SHOWN.min(count)).for_each(|item| println!("      {item}"));
    }
    let each = |dir: &Path| format!("{} KiB", bytes_under(dir) / 1024 / u64::from(runs));
    table.fact("the home, for each run", [each(&site.home), String::new()]);
    table.fact("the repository, for each run", [each(&site.repository), String::new()]);

    let columns = [runs, early].map(|count| format!("after {count}"));
    let mut aging = Table::begin("What the earlier runs cost", [&columns[0], &columns[1]]);
    let memory = |kib: Option<u64>| format!("{} MiB", kib.unwrap_or_default() / 1024);
    aging.time("one more run", [one_more(&site)?, early_cost], 1.5);
    let pooled = [left.pooled, rested.pooled].map(|count| count as f64);
    aging.figures("descriptors of the ledger", pooled, "<= 2   ", left.pooled <= 2 * rested.pooled);
    aging.fact("the server's peak memory", [peak_kib(served.id()), early_kib].map(memory));
    Ok(table.all_met && aging.all_met)
}

/// The median cost of a plain run, while nothing else goes on.
fn one_more(site: &Site<'_>) -> Result<Cost> {
    let run =
        |_| Cost::of(site.provost().args(["run", "Add", "--test=true", "--command=touch new"]));
    Ok(Cost::median(&(0..5).map(run).collect::<Result<Vec<_>>>()?))
}

fn bytes_under(dir: &Path) -> u64 {
    let size = |entry: fs::DirEntry| {
        let file = entry.metadata().ok()?;
        Some(file.blocks() * 512 + if file.is_dir() { bytes_under(&entry.path()) } else { 0 })
    };
    fs::read_dir(dir).into_iter().flatten().flatten().filter_map(size).sum()
}

impl Census {
    fn take(site: &Site<'_>, served: &Served) -> Self {
        let left = Leftovers::of(&site.home, &site.temporary, &site.repository);
        let Holdings { descriptors, children } = Holdings::of(served.id());
        let others = left.processes.into_iter().filter(|(id, _)| *id != served.id());
        let mut processes = Vec::from_iter(others.map(|(id, line)| format!("{id} {line}")));
        // One that has ended has neither variables nor mounts to be known by.
        processes.resize(processes.len().max(children), "a child of the server".to_owned());
        let (pooled, descriptors): (Vec<_>, Vec<_>) =
            descriptors.into_iter().partition(|path| path.to_string_lossy().contains("ledger.db"));
        let shown = |paths: &[PathBuf]| paths.iter().map(|it| it.display().to_string()).collect();
        Self {
            processes,
            mounts: left.mounts.into_iter().collect(),
            files: shown(&left.files),
            descriptors: shown(&descriptors),
            pooled: pooled.len(),
        }
    }

    /// The first that shows nothing left beyond the server's `idle` descriptors, or else the last.
    fn at_rest(site: &Site<'_>, served: &Served, idle: usize) -> Self {
        Self::once(site, served, |census| census.counts(idle) == [0; 4])
    }

    fn once(site: &Site<'_>, served: &Served, is_awaited: impl Fn(&Self) -> bool) -> Self {
        let began = Instant::now();
        loop {
            thread::sleep(Duration::from_millis(250));
            let census = Self::take(site, served);
            if is_awaited(&census) || began.elapsed() > GRACE {
                return census;
            }
        }
    }

    fn lists(&self) -> [&[String]; 4] {
        [&self.processes, &self.mounts, &self.files, &self.descriptors]
    }

    fn counts(&self, idle: usize) -> [usize; 4] {
        let [processes, mounts, files, descriptors] = self.lists().map(<[_]>::len);
        [processes, mounts, files, descriptors.saturating_sub(idle)]
    }
}
