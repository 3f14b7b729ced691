//! Runs the `git` program, cut off from hooks and from the caller's own git variables.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use provost_core::{Doing, Error, Result};
use rustix::process::{Pid, Signal, kill_process_group};

/// Inherited variables that say who the user is and how git is installed, not which repository.
const KEPT: [&str; 5] =
    ["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_DIRECTORIES"];

/// One call of git.
pub(crate) struct Git {
    command: Command,
    verb: String,
    input: Option<Vec<u8>>,
    patience: Option<Duration>,
    most_bytes: Option<u64>,
}

impl Git {
    /// Git in the user's repository, with the user's settings. It refreshes no index.
    pub(crate) fn user(dir: &Path) -> Self {
        Self::new(dir, &KEPT)
    }

    /// Git in a directory of Provost's own, which reads no settings from anywhere else.
    pub(crate) fn own(git_dir: &Path) -> Self {
        Self::new(git_dir, &["GIT_EXEC_PATH", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"])
            .env("GIT_DIR", git_dir)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    fn new(dir: &Path, kept: &[&str]) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let starts = |prefix: &&str| name.as_bytes().starts_with(prefix.as_bytes());
            if starts(&"GIT_") && !kept.iter().any(starts) {
                command.env_remove(name);
            }
        }
        // In a group of its own, git is not cut short by the Ctrl-C that asks for a clean stop.
        command.current_dir(dir).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, verb: String::new(), input: None, patience: None, most_bytes: None }
            .env("LC_ALL", "C")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .set("core.hooksPath=/dev/null")
            .set("core.fsmonitor=")
            .set("core.splitIndex=false")
    }

    /// Overrides a setting. It must come before the arguments.
    pub(crate) fn set(mut self, setting: impl AsRef<OsStr>) -> Self {
        self.command.arg("-c").arg(setting);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    pub(crate) fn work_tree(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self.env("GIT_WORK_TREE", dir)
    }

    pub(crate) fn args<'a>(mut self, args: impl IntoIterator<Item = &'a str>) -> Self {
        for arg in args {
            if self.verb.is_empty() {
                arg.clone_into(&mut self.verb);
            }
            self.command.arg(arg);
        }
        self
    }

    /// Adds an argument that need not be text.
    pub(crate) fn path(mut self, path: &Path) -> Self {
        self.command.arg(path);
        self
    }

    pub(crate) fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        Self { input: Some(bytes.into()), ..self }
    }

    /// Gives git `paths` to read, each ended by a NUL.
    pub(crate) fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.input(join_paths(paths))
    }

    /// Gives git `file` to read, from where that stands.
    pub(crate) fn reading(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Has git print into `file`, from where that stands.
    pub(crate) fn writing(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Shares a locked file with git, so that the lock lasts while a git that outlived Provost does.
    pub(crate) fn holding(self, lock: File) -> Self {
        self.reading(lock)
    }

    /// Kills git, and what it has started, once this much time has passed.
    pub(crate) fn within(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// Fails rather than hold more than this much of what git prints. The lowest limit counts.
    pub(crate) fn at_most(self, bytes: u64) -> Self {
        Self { most_bytes: Some(self.most_bytes.unwrap_or(bytes).min(bytes)), ..self }
    }

    /// Runs git to its end, whatever its exit status.
    pub(crate) fn output(mut self) -> Result<Output> {
        let mut child = self.command.spawn().map_err(|cause| self.unstarted(&cause))?;
        let feed = child.stdin.take().zip(self.input);
        thread::scope(|scope| {
            if let Some((mut pipe, bytes)) = feed {
                // If git stops reading, its exit status says why.
                scope.spawn(move || pipe.write_all(&bytes));
            }
            let (_running, ended) = mpsc::channel::<()>();
            if let Some(patience) = self.patience {
                let group = Pid::from_child(&child);
                scope.spawn(move || {
                    if ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                        let _ = kill_process_group(group, Signal::KILL);
                    }
                });
            }
            let printed = self.most_bytes.and_then(|most| {
                let pipe = child.stdout.take()?;
                Some(scope.spawn(move || read_at_most(pipe, most)))
            });
            let mut output = child.wait_with_output().doing("wait for git")?;
            if let Some(printed) = printed {
                let lost = |_| Error::machine("cannot read from git");
                output.stdout = printed.join().map_err(lost)??;
            }
            Ok(output)
        })
    }

    /// Runs git and returns what it printed.
    pub(crate) fn run(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&verb, &output)) }
    }

    /// Runs git for a one-line answer.
    pub(crate) fn line(self) -> Result<String> {
        self.run().map(|bytes| text(&bytes))
    }

    /// Runs git for a one-line answer, where failing means that there is none.
    pub(crate) fn answer(self) -> Result<Option<String>> {
        let output = self.output()?;
        Ok(output.status.success().then(|| text(&output.stdout)))
    }

    fn unstarted(&self, cause: &io::Error) -> Error {
        match self.command.get_current_dir() {
            Some(dir) if !dir.is_dir() => {
                Error::input(format!("the folder {} does not exist", dir.display()))
            }
            _ if cause.kind() == io::ErrorKind::NotFound => {
                Error::input("the `git` program was not found")
                    .hint("install git, or put it on PATH")
            }
            _ => Error::machine(format!("cannot start git: {cause}")),
        }
    }
}

/// A failed call, in git's own words.
pub(crate) fn failure(verb: &str, output: &Output) -> Error {
    Error::machine(format!("git {verb} failed ({}): {}", output.status, text(&output.stderr)))
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The records of output that was asked for with `-z`.
pub(crate) fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn join_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat())
        .collect()
}

/// Splits a record at the first `separator`.
pub(crate) fn cut(record: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = record.iter().position(|&byte| byte == separator)?;
    Some((&record[..at], &record[at + 1..]))
}

/// Quotes a value for a config file or a list of object folders.
pub(crate) fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// Past the limit it closes the pipe, which ends git.
fn read_at_most(pipe: impl Read, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if pipe.take(most).read_to_end(&mut bytes).doing("read from git")? as u64 == most {
        let message = format!("the files to be read from git have over {} MiB", most >> 20);
        return Err(Error::input(message).hint("have git ignore so large a file, or use Git LFS"));
    }
    Ok(bytes)
}
