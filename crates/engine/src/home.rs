//! Provost's folders, the lock that makes one process a run's driver, and room on the disk.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use provost_core::id::RunId;
use provost_core::{Doing, Error, Result};
use provost_ledger::Ledger;

/// Set aside on the disk twice over: once to wind a run down in when the disk fills, and once to
/// record its pause, should whatever fills the disk take the first half too.
const BALLAST_BYTES: u64 = 1 << 20;

/// Where the user's settings and Provost's data are.
#[derive(Debug, Clone)]
pub struct Home {
    config: PathBuf,
    data: PathBuf,
    /// Where the ledger and the runs' folders are, if not with the other data.
    aside: Option<PathBuf>,
}

/// The right to drive one run. The kernel takes it back when its last holder dies.
#[derive(Debug)]
pub struct RunLock(pub File);

impl Home {
    pub(crate) fn find(env: &BTreeMap<String, String>) -> Result<Self> {
        let path = |name: &str| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(home) = path("PROVOST_HOME") {
            let home = std::path::absolute(home).doing("find PROVOST_HOME")?;
            return Ok(Self { config: home.clone(), data: home, aside: None });
        }
        let folder = |variable: &str, usual: &str| {
            let base = path(variable)
                .filter(|base| base.is_absolute())
                .or_else(|| Some(path("HOME")?.join(usual)));
            base.map(|base| base.join("provost")).ok_or_else(|| {
                Error::input("HOME is not set")
                    .hint("set PROVOST_HOME to a folder for Provost's data")
            })
        };
        Ok(Self {
            config: folder("XDG_CONFIG_HOME", ".config")?,
            data: folder("XDG_DATA_HOME", ".local/share")?,
            aside: None,
        })
    }

    /// The same settings and caches, with a ledger and runs of its own in `folder`.
    pub(crate) fn recording_in(&self, folder: PathBuf) -> Self {
        Self { aside: Some(folder), ..self.clone() }
    }

    /// Whether its runs stay out of the user's ledger.
    pub(crate) fn is_aside(&self) -> bool {
        self.aside.is_some()
    }

    /// The user's own settings.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The folder of the user's own agent profiles.
    pub fn profiles_dir(&self) -> PathBuf {
        self.config.join("agents")
    }

    /// The folder for Provost's data, which only the user can enter.
    pub fn data(&self) -> Result<&Path> {
        make_private(&self.data)?;
        Ok(&self.data)
    }

    /// The folders that no sandbox may show.
    pub(crate) fn folders(&self) -> [PathBuf; 2] {
        [self.config.clone(), self.data.clone()]
    }

    /// The folder that holds a folder for each run.
    pub(crate) fn runs_dir(&self) -> PathBuf {
        self.aside.as_ref().unwrap_or(&self.data).join("runs")
    }

    /// The folder that holds a code index for each project.
    pub(crate) fn indexes_dir(&self) -> PathBuf {
        self.data.join("index")
    }

    /// The folder of what gates found on trees that others may start from.
    pub(crate) fn baselines_dir(&self) -> PathBuf {
        self.data.join("baselines")
    }

    /// The folder of installed dependencies, which runs share.
    pub(crate) fn installs_dir(&self) -> PathBuf {
        self.data.join("installs")
    }

    /// The folder that says which registries each repository was granted.
    pub(crate) fn registries_dir(&self) -> PathBuf {
        self.data.join("registries")
    }

    /// One run's git objects and workspaces.
    pub(crate) fn run_dir(&self, run: &RunId) -> PathBuf {
        self.runs_dir().join(run.as_str())
    }

    /// What it takes to undo a watch.
    pub(crate) fn snapshot_dir(&self, run: &RunId) -> PathBuf {
        self.run_dir(run).join("snapshot")
    }

    /// The temporary files of a watch, where `gc` looks for a run's workspaces.
    pub(crate) fn scratch_dir(&self, run: &RunId) -> PathBuf {
        self.run_dir(run).join("work")
    }

    /// A file that says that a ledger has the run. Its folder is then evidence, even where that
    /// ledger was moved away.
    pub(crate) fn recorded_mark(&self, run: &RunId) -> PathBuf {
        self.run_dir(run).join("recorded")
    }

    pub(crate) fn open_ledger(&self) -> Result<Ledger> {
        // Even reading takes some room, and `gc` has to read.
        if self.check_room().is_err() && !self.data.join("ledger.db-shm").exists() {
            self.drop_ballast();
        }
        Ledger::open(&self.aside.as_deref().unwrap_or(self.data()?).join("ledger.db"))
    }

    /// Takes a run's lock, or returns `None` if another process has it.
    pub(crate) fn lock(&self, run: &RunId) -> Result<Option<RunLock>> {
        lock_folder(&self.run_dir(run))
    }

    /// Whether a process is driving the run.
    pub fn is_driven(&self, run: &RunId) -> bool {
        let file = File::open(self.run_dir(run).join("lock"));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Fails while the disk is too full to go on.
    pub(crate) fn check_room(&self) -> Result<()> {
        let Ok(disk) = rustix::fs::statvfs(&self.data) else { return Ok(()) };
        // Some file systems report no size at all.
        if disk.f_blocks == 0 || disk.f_bavail.saturating_mul(disk.f_frsize) >= BALLAST_BYTES {
            return Ok(());
        }
        Err(Error::machine("the disk is full")
            .at(&self.data, None)
            .hint("free some space, for instance with `provost gc`"))
    }

    /// Sets the ballast aside. Where that fails, a full disk only pauses less tidily.
    pub(crate) fn take_ballast(&self) {
        if let Ok(file) = File::options().append(true).create(true).open(self.data.join("ballast"))
        {
            let flags = rustix::fs::FallocateFlags::empty();
            let _ = rustix::fs::fallocate(file, flags, 0, 2 * BALLAST_BYTES);
        }
    }

    pub(crate) fn halve_ballast(&self) {
        if let Ok(file) = File::options().write(true).open(self.data.join("ballast")) {
            let _ = file.set_len(BALLAST_BYTES);
        }
    }

    pub(crate) fn drop_ballast(&self) {
        let _ = fs::remove_file(self.data.join("ballast"));
    }
}

/// Makes `dir` and takes its lock, or returns `None` if another process has that.
pub(crate) fn lock_folder(dir: &Path) -> Result<Option<RunLock>> {
    make_private(dir)?;
    let file = File::create(dir.join("lock")).doing(format_args!("lock {}", dir.display()))?;
    // A process that only looks holds the lock for an instant.
    for _ in 0..20 {
        match file.try_lock() {
            Ok(()) => return Ok(Some(RunLock(file))),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(cause)) => {
                return Err(cause).doing(format_args!("lock {}", dir.display()));
            }
        }
    }
    Ok(None)
}

/// Removes the folders in `dir`, and leaves its files, the lock among them. A failure is worded
/// as one to do `what`.
pub(crate) fn clear_folders(dir: &Path, what: &str) -> Result<()> {
    let paths = fs::read_dir(dir).doing(what)?.flatten().map(|entry| entry.path());
    paths.filter(|path| path.is_dir()).try_for_each(provost_sandbox::remove_scratch).doing(what)
}

/// Fails unless a sandbox can be built in `dir`.
pub(crate) async fn try_sandbox(dir: &Path) -> Result<()> {
    let probe = dir.join("probe");
    make_private(&probe)?;
    provost_sandbox::probe(&probe).await?;
    provost_sandbox::remove_scratch(&probe).doing("remove a trial sandbox")
}

pub(crate) fn make_private(dir: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    made.doing(format_args!("create {}", dir.display()))
        .map_err(|error| error.hint("make that possible, or set PROVOST_HOME to another folder"))
}

/// Readers, and a power cut, find the old file or the new one.
pub(crate) fn replace(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(file).map(drop)?)
}
