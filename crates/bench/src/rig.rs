//! Where a benchmark works: a scratch folder, and programs that see none of the user's settings.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use provost_core::{Doing, Result};
use tempfile::TempDir;

use crate::measure::Cost;

pub(crate) struct Rig {
    binary: PathBuf,
    scratch: TempDir,
}

impl Rig {
    pub(crate) fn new(binary: &Path) -> Result<Self> {
        let binary = binary.canonicalize().doing(format_args!("find {}", binary.display()))?;
        Ok(Self { binary, scratch: TempDir::new().doing("create a scratch folder")? })
    }

    pub(crate) fn binary(&self) -> &Path {
        &self.binary
    }

    /// An empty folder. It stays until the end, so that removing it disturbs no measurement.
    pub(crate) fn folder(&self) -> Result<PathBuf> {
        TempDir::new_in(&self.scratch).map(TempDir::keep).doing("create a folder")
    }

    /// Provost in `repository`, with a home that has seen no run.
    pub(crate) fn provost(&self, repository: &Path) -> Result<Command> {
        let mut command = self.program(&self.binary, repository);
        command.env("PROVOST_HOME", self.folder()?);
        Ok(command)
    }

    pub(crate) fn git(&self, dir: &Path, args: &[&str]) -> Result<Cost> {
        Cost::of(self.program("git", dir).args(["-c", "gc.auto=0"]).args(args))
    }

    /// A repository with one commit of these files, each of which holds its own name.
    pub(crate) fn repository(&self, files: impl Iterator<Item = String>) -> Result<PathBuf> {
        let dir = self.folder()?;
        for name in files {
            fs::write(dir.join(&name), name + "\n").doing("write a file")?;
        }
        for args in [&["init"][..], &["add", "--all"], &["commit", "--message=Begin"]] {
            self.git(&dir, args)?;
        }
        Ok(dir)
    }

    /// A clone of `source`, which is itself left as it is.
    pub(crate) fn clone_of(&self, source: &Path) -> Result<PathBuf> {
        let source = source.canonicalize().doing(format_args!("find {}", source.display()))?;
        let dir = self.folder()?;
        self.git(&dir, &["clone", &source.to_string_lossy(), "."])?;
        // Until an index is a second younger than its files, git reads them all at every look.
        thread::sleep(Duration::from_secs(1));
        self.git(&dir, &["status"])?;
        Ok(dir)
    }

    pub(crate) fn program(&self, program: impl AsRef<OsStr>, dir: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(dir).stdin(Stdio::null()).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.scratch.path().join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Bench");
            command.env(format!("GIT_{role}_EMAIL"), "bench@example.invalid");
        }
        command
    }
}
