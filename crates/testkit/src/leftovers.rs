//! What runs hold of the machine: processes, mounts, and files that are no part of a record.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What stays in Provost's home, by the start of its path. A `*` stands for one name.
const KEPT_IN_HOME: [&str; 14] = [
    "config.toml",
    "keys",
    "ledger.db",
    "ledger.db-shm",
    "ledger.db-wal",
    "heads/*",
    "runs/*/git",
    "runs/*/git.lock",
    "runs/*/lock",
    "runs/*/recorded",
    // These do not grow with the number of runs.
    "ballast",
    "baselines",
    "index",
    "serve.lock",
];

/// What the runs of one user hold at one moment. Once all have ended, that is nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Leftovers {
    /// The id and the arguments of each process that Provost started, or that is in its sandbox.
    pub processes: Vec<(u32, String)>,
    /// The mounts of a run's folder, in the namespace of any process.
    pub mounts: BTreeSet<String>,
    /// What is in the home beside the records and the caches, anything among the temporary files,
    /// and the locks and half-written objects of git.
    pub files: Vec<PathBuf>,
}

/// What one process has open.
#[derive(Debug, Clone, Default)]
pub struct Holdings {
    /// What each of its file descriptors leads to.
    pub descriptors: Vec<PathBuf>,
    /// How many children it has, those that it has yet to wait for included.
    pub children: usize,
}

impl Leftovers {
    /// Those of the user with this `PROVOST_HOME`, `TMPDIR` and repository.
    pub fn of(home: &Path, temporary: &Path, repository: &Path) -> Self {
        let mut left = Self::default();
        let setting = format!("PROVOST_HOME={}", home.display());
        let runs = format!("{}/runs/", within_its_file_system(home).display());
        for process in list(Path::new("/proc")) {
            let Some(id) = name(&process).parse().ok() else { continue };
            let (mounts, variables) = (read(&process, "mountinfo"), read(&process, "environ"));
            let mounts = Vec::from_iter(mounts.lines().filter(|line| line.contains(&runs)));
            if !mounts.is_empty() || variables.split('\0').any(|variable| variable == setting) {
                left.processes.push((id, read(&process, "cmdline").replace('\0', " ")));
            }
            left.mounts.extend(mounts.into_iter().map(str::to_owned));
        }
        left.add_strays(home, &KEPT_IN_HOME);
        left.files.extend(list(temporary));
        left.add_unfinished(&repository.join(".git"));
        left
    }

    /// Adds what is in `dir` and fits none of the `kept` patterns.
    fn add_strays(&mut self, dir: &Path, kept: &[&str]) {
        for path in list(dir) {
            let parts = kept.iter().map(|it| it.split_once('/').unwrap_or((it, "")));
            let fitting = parts.filter(|(first, _)| *first == "*" || *first == name(&path));
            match Vec::from_iter(fitting.map(|(_, rest)| rest)).as_slice() {
                [] => self.files.push(path),
                below if below.contains(&"") => {}
                below => self.add_strays(&path, below),
            }
        }
    }

    fn add_unfinished(&mut self, dir: &Path) {
        for path in list(dir) {
            let name = name(&path);
            if name.ends_with(".lock") || name.starts_with("tmp_") || name == "worktrees" {
                self.files.push(path);
            } else {
                self.add_unfinished(&path);
            }
        }
    }
}

impl Holdings {
    /// Those of the process with this id.
    pub fn of(process: u32) -> Self {
        let (all, parent) = (Path::new("/proc"), format!("\nPPid:\t{process}\n"));
        let open = list(&all.join(format!("{process}/fd"))).filter_map(|it| it.read_link().ok());
        let others = list(all).filter(|other| name(other).parse::<u32>().is_ok());
        let children = others.filter(|other| read(other, "status").contains(&parent));
        Self { descriptors: open.collect(), children: children.count() }
    }
}

/// The end of `path` by which the source of a mount is listed.
fn within_its_file_system(path: &Path) -> &Path {
    let device = |dir: &Path| dir.metadata().ok().map(|found| found.dev());
    let top = path.ancestors().take_while(|dir| device(dir) == device(path)).last();
    top.and_then(|top| path.strip_prefix(top).ok()).unwrap_or(path)
}

fn list(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A file in `/proc`. That of a process which has just ended, or is another user's, is empty.
fn read(dir: &Path, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(dir.join(file)).unwrap_or_default()).into_owned()
}
