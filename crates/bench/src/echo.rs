//! How often `echo_cos` passes a real commit with its own message, and with another's.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use provost_core::id::TreeId;
use provost_core::limits::Limits;
use provost_core::spec::Revision;
use provost_core::{Doing, Error, Result};
use provost_formats::lane;
use provost_gates::{Shell, Site, Work};
use provost_index::store::Index;
use provost_index::vectors::Model;
use provost_workspace::{Repository, Store};
use serde_json::json;

use crate::rig::Rig;
use crate::table::Table;

const COMMITS: usize = 100;
/// An unrelated message is that of a commit this much older, which no change is ranked against.
const APART: usize = 300;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Clones with at least 400 commits
    #[arg(required = true, value_name = "REPOSITORY")]
    repositories: Vec<PathBuf>,
}

/// A site that only remembers.
#[derive(Default)]
struct Memory(RefCell<Option<Vec<u8>>>);

/// Prints a table for each repository. There is no target to miss.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    options.repositories.iter().try_for_each(|folder| measure(rig, folder))?;
    Ok(true)
}

fn measure(rig: &Rig, folder: &Path) -> Result<()> {
    let repository = Repository::discover(folder)?;
    let store = &Store::open(&repository, &rig.folder()?)?;
    let log = ["log", "-z", "--no-merges", "--min-parents=1", "--format=%P %T %B"];
    let log = rig.program("git", folder).args(log).output().doing("read the history")?.stdout;
    let log = String::from_utf8_lossy(&log);
    let commits: Vec<[&str; 3]> = log
        .split('\0')
        .filter_map(|it| Vec::from_iter(it.splitn(3, ' ')).try_into().ok())
        .collect();
    if commits.len() < COMMITS + APART {
        return Err(Error::input(format!("{} has fewer than 400 commits", folder.display())));
    }
    let (lane, site) = (&lane::builtin(Limits::default())?, &Memory::default());
    let (mut passes, mut times) = ([0; 2], Vec::new());
    for ([parent, tree, own], [.., other]) in commits[..COMMITS].iter().zip(&commits[APART..]) {
        let commit = repository.resolve(parent)?;
        let base = &Revision { tree: store.tree_of(&commit)?, commit };
        let tree = &TreeId::new(*tree);
        for (goal, passes) in [own, other].into_iter().zip(&mut passes) {
            let task = json!({"id": "t", "goal": goal, "lane": "t", "deps": [], "scope": [], "priority": 0});
            let task = &serde_json::from_value(task).doing("make a task")?;
            let start = Instant::now();
            let kpi = Work { store, base, tree, changes: &[], task, lane, site }.echo();
            times.push(start.elapsed());
            *passes += usize::from(kpi.pass);
        }
    }
    let first = times[0];
    times.sort_unstable();
    let title = format!("echo_cos on {}", folder.display());
    let table = Table::of_figures(&title, ["own message", "another's"]);
    table.fact(&format!("passes, of {COMMITS}"), passes.map(|count| count.to_string()));
    for (name, time) in [("first time", first), ("median time", times[times.len() / 2])] {
        table.fact(name, [format!("{time:.0?}"), String::new()]);
    }
    Ok(())
}

impl Site for Memory {
    fn open(&self, _: &TreeId) -> Result<Box<dyn Shell + '_>> {
        Err(Error::machine("this benchmark has no sandbox"))
    }

    fn recall(&self, _: &TreeId, _: &str) -> Option<Vec<u8>> {
        self.0.borrow().clone()
    }

    fn keep(&self, _: &TreeId, _: &str, found: &[u8]) {
        self.0.replace(Some(found.to_vec()));
    }

    fn index(&self) -> Result<Index> {
        Err(Error::machine("this benchmark has no index"))
    }

    fn embedding_model(&self) -> Option<Model> {
        None
    }
}
