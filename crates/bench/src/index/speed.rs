//! What an index costs: to build, to ask, to keep fresh, and on ten times the code.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use provost_core::{Doing, Error, Result};

use super::indexer::{Indexer, Verb};
use super::provost::Provost;
use super::reference::Reference;
use super::{Indexers, NAMES, Rivals};
use crate::measure::Cost;
use crate::rig::Rig;
use crate::table::{Table, Target};

/// How many questions of each verb are timed.
const QUESTIONS: usize = 60;

/// The file that changes: a large one, on which much depends.
const CHANGED: &str = "django/db/models/query.py";

pub(super) fn build(costs: &Rivals<Cost>) -> Table {
    let mut table = Table::of_figures("The first build, without vectors", NAMES);
    let cpu = costs.map(|cost| cost.cpu.as_secs_f64());
    match cpu.peer {
        Some(peer) => {
            table.figure("CPU seconds", cpu.cells(2), Target::AtMost(peer / 10.0), cpu.ours);
        }
        None => table.fact("CPU seconds", cpu.cells(2)),
    }
    table.fact("seconds", costs.map(|cost| cost.wall.as_secs_f64()).cells(2));
    let memory = costs.map(|cost| cost.peak_kib as f64 * 1024.0 / 1e6);
    table.figure("peak memory, MB", memory.cells(0), Target::AtMost(400.0), memory.ours);
    table
}

pub(super) fn query(indexers: &Indexers, known: &Reference) -> Result<Table> {
    let mut table = Table::of_figures("One question, the whole process, in ms", NAMES);
    let names = Vec::from_iter(known.definitions.iter().map(|it| it.name.as_str()));
    let symbols = Vec::from_iter(known.symbols.iter().map(|it| it.name.as_str()));
    let issues = Vec::from_iter(known.issues.iter().map(|it| it.problem_statement.as_str()));
    let questions = [
        (Verb::Def, &names),
        (Verb::Callers, &symbols),
        (Verb::Impact, &symbols),
        (Verb::Search, &issues),
    ];
    for (verb, subjects) in questions {
        let times = indexers.try_map(|indexer| {
            let spread = subjects.iter().step_by(subjects.len().div_ceil(QUESTIONS));
            let costs = spread.map(|subject| Cost::of(&mut indexer.ask(verb, subject)));
            costs.map(|cost| Ok(cost?.wall)).collect::<Result<Vec<_>>>()
        })?;
        let [median, p95] = [50, 95].map(|percent| times.map(|it| percentile_ms(it, percent)));
        table.fact(&format!("{}, median", verb.name()), median.cells(1));
        table.figure(
            &format!("{}, p95", verb.name()),
            p95.cells(1),
            Target::AtMost(50.0),
            p95.ours,
        );
    }
    Ok(table)
}

fn percentile_ms(times: &[Duration], percent: usize) -> f64 {
    let mut times = times.to_vec();
    times.sort_unstable();
    let position = (times.len() * percent).div_ceil(100).saturating_sub(1);
    times.get(position).map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
}

pub(super) fn change(indexers: &Indexers) -> Result<Table> {
    let mut table = Table::of_figures("One changed file", NAMES);
    let seconds = indexers.try_map(|&indexer| {
        let costs = (0..5).map(|round| add_function(indexer, round));
        Ok(Cost::median(&costs.collect::<Result<Vec<_>>>()?).wall.as_secs_f64())
    })?;
    table.figure("seconds to take it in", seconds.cells(3), Target::AtMost(0.5), seconds.ours);
    Ok(table)
}

/// The cost of taking in a new function, which must then be known.
fn add_function(indexer: &dyn Indexer, round: u32) -> Result<Cost> {
    let name = format!("added_in_round_{round}");
    let file = OpenOptions::new().append(true).open(indexer.repository().join(CHANGED));
    let written = file.and_then(|mut file| writeln!(file, "\n\ndef {name}():\n    pass"));
    written.doing(format_args!("change {CHANGED}"))?;
    let cost = Cost::of(&mut indexer.refresh())?;
    if indexer.definitions(&name)?.is_empty() {
        return Err(Error::work(format!("an index has not taken in the change to {CHANGED}")));
    }
    Ok(cost)
}

pub(super) fn scale(rig: &Rig, django: &Path) -> Result<Table> {
    let mut table = Table::begin("The first build of ten times the code", ["10 copies", "1 copy"]);
    let build = |count| Cost::of(&mut Provost::new(rig, copies(rig, django, count)?)?.build());
    // One long build averages out the noise by itself. The short ones flank it.
    let (first, large, second, third) = (build(1)?, build(10)?, build(1)?, build(1)?);
    let costs = [large, Cost::median(&[first, second, third])];
    table.time("time", costs, 12.0);
    table.memory("memory", costs, 12.0);
    Ok(table)
}

/// A repository of copies. Each file ends in its copy's number, or an index that is keyed by
/// content would read one copy only.
fn copies(rig: &Rig, source: &Path, count: u32) -> Result<PathBuf> {
    let listed =
        rig.program("git", source).args(["ls-files", "-z"]).output().doing("list files")?;
    let dir = rig.folder()?;
    for path in String::from_utf8_lossy(&listed.stdout).split_terminator('\0') {
        let bytes = fs::read(source.join(path)).doing(format_args!("read {path}"))?;
        let comment = if path.ends_with(".js") { "//" } else { "#" };
        for copy in 0..count {
            let file = dir.join(format!("copy{copy}/{path}"));
            let marked = [&bytes, format!("\n{comment} copy {copy}\n").as_bytes()].concat();
            let made = file.parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::write(&file, marked)).doing(format_args!("copy {path}"))?;
        }
    }
    rig.git(&dir, &["init"])?;
    rig.git(&dir, &["-c", "core.compression=0", "add", "--all", "--force"])?;
    rig.git(&dir, &["commit", "--quiet", "--message=Begin"])?;
    Ok(dir)
}
