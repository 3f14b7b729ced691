//! Whether time and memory grow faster than the job, from its usual size to ten times that.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum};
use provost_core::{Doing, Error, Result};
use serde_json::json;

use crate::crowd::in_parallel;
use crate::engine::small_repository;
use crate::measure::{Cost, peak_kib};
use crate::rig::Rig;
use crate::server::client::Site;
use crate::table::Table;

const TIMES: u32 = 10;

/// Ten, and a fifth for the noise of one measurement, as for a large plan.
const MOST: f64 = 12.0;

const FILES_IN_A_FOLDER: u32 = 20;

#[derive(Args)]
pub(crate) struct Options {
    /// What grows
    #[arg(long, value_delimiter = ',')]
    #[arg(default_value = "repository,change,events,output,tests,runs")]
    only: Vec<Dimension>,
    /// Divide every size by this, for a quick look
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    shrink: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dimension {
    Repository,
    Change,
    Events,
    Output,
    Tests,
    Runs,
}

/// The cost of each part of a job, with its name.
type Costs = Vec<(&'static str, Cost)>;

/// Prints a table for each dimension, and says whether all are met.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    options.only.iter().try_fold(true, |all_met, dimension| {
        let (usual, unit) = dimension.usual();
        let usual = usual.div_ceil(options.shrink);
        let sizes = [usual * TIMES, usual].map(|size| size.to_string());
        let mut table = Table::begin(unit, [&sizes[0], &sizes[1]]);
        // One long job averages out the noise by itself. The short ones flank it.
        let job = |size| dimension.job(rig, size);
        let (first, large, second, third) =
            (job(usual)?, job(usual * TIMES)?, job(usual)?, job(usual)?);
        for (at, (name, large)) in large.into_iter().enumerate() {
            let costs = [large, Cost::median(&[first[at].1, second[at].1, third[at].1])];
            table.time(&format!("{name}: time"), costs, MOST);
            // A command that ends within an instant is gone before its memory is read.
            if costs[1].peak_kib > 0 {
                table.memory(&format!("{name}: memory"), costs, MOST);
            }
        }
        Ok(table.all_met && all_met)
    })
}

impl Dimension {
    fn usual(self) -> (u32, &'static str) {
        match self {
            Self::Repository => (3000, "Files in the repository"),
            Self::Change => (200, "Source files in the change"),
            Self::Events => (10_000, "File events"),
            Self::Output => (10_000, "Kilobytes that the agent and the tests each print"),
            Self::Tests => (5000, "Tests in the suite"),
            Self::Runs => (4, "Runs at once"),
        }
    }

    fn job(self, rig: &Rig, size: u32) -> Result<Costs> {
        const ADD: &str = "touch new.txt";
        let small = || small_repository(rig);
        match self {
            Self::Repository => run_and_read(rig, &large_repository(rig, size)?, ADD, "true"),
            Self::Change => {
                let write = r#"printf 'def f%s():\n    return %s\n' $n $n >module_$n.py"#;
                run_and_read(rig, &small()?, &for_each(size, write), "true")
            }
            Self::Events => {
                let agent = format!("{ADD}; {}", for_each(size, ": >/tmp/$n"));
                run_and_read(rig, &small()?, &agent, "true")
            }
            Self::Output => {
                let print = format!("seq 100000000 | head -c {size}000");
                run_and_read(rig, &small()?, &format!("{ADD}; {print}"), &print)
            }
            Self::Tests => {
                let results = format!("seq {size} | sed 's/.*/ok & - case &/'");
                let test = format!("echo TAP version 13; {results}; echo 1..{size}");
                run_and_read(rig, &small()?, ADD, &test)
            }
            Self::Runs => at_once(rig, size),
        }
    }
}

fn for_each(count: u32, line: &str) -> String {
    format!("for n in $(seq {count}); do {line}; done")
}

fn large_repository(rig: &Rig, files: u32) -> Result<PathBuf> {
    let dir = rig.folder()?;
    for number in 0..files {
        let folder = dir.join(format!("package_{}", number / FILES_IN_A_FOLDER));
        let text = format!("def f{number}():\n    return {number}\n");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("module_{number}.py")), text))
            .doing("write a file")?;
    }
    let steps =
        [&["init"][..], &["add", "--all"], &["commit", "--message=Begin"], &["repack", "-d"]];
    steps.iter().try_for_each(|args| rig.git(&dir, args).map(drop))?;
    Ok(dir)
}

/// A run that must be accepted, and then the commands that read all of its record.
fn run_and_read(rig: &Rig, repository: &Path, agent: &str, test: &str) -> Result<Costs> {
    let home = rig.folder()?;
    let provost = |args: &[&str]| {
        Cost::of(rig.program(rig.binary(), repository).env("PROVOST_HOME", &home).args(args))
    };
    let run = provost(&["run", "Add files", "--command", agent, "--test", test])?;
    let read = provost(&["log", "last", "--all"])?.then(provost(&["verify", "last"])?);
    Ok(vec![("run", run), ("log and verify", read)])
}

/// Runs side by side in one repository and one ledger: as processes, and in one server.
fn at_once(rig: &Rig, runs: u32) -> Result<Costs> {
    const AGENT: &str = "touch new.txt";
    let timed = |run: &(dyn Fn(u32) -> Result<()> + Sync)| {
        let began = Instant::now();
        in_parallel(0..runs, runs, run).map(|()| Cost { wall: began.elapsed(), ..Cost::default() })
    };
    let site = Site::new(rig)?;
    let processes = timed(&|_| {
        Cost::of(site.provost().args(["run", "Add", "--test=true", "--command", AGENT])).map(drop)
    })?;
    let served = Site::new(rig)?.serve()?;
    let (client, order) = (*served, json!({ "task": "Add", "command": AGENT, "test": "true" }));
    let server =
        timed(&|number| match client.at_rest(&client.start(&format!("run-{number}"), &order)?)? {
            run if run["status"] == "completed" => Ok(()),
            run => Err(Error::machine(format!("a run did not complete: {run}"))),
        })?;
    let peak_kib = peak_kib(served.id()).unwrap_or_default();
    Ok(vec![("processes", processes), ("one server", Cost { peak_kib, ..server })])
}
