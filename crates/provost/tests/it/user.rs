//! A user at a shell: a repository, a home of their own, and perhaps a model server.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use provost_scripted::{Reply, Request, Server};
use provost_testkit::Repo;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The made-up key that the scripted model is called with.
pub(crate) const KEY: &str = "made-up-key-5f2c9d41";

/// All that is passed on from the environment of the tests: enough to find the toolchains.
const INHERITED: &[&str] =
    &["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT", "TMPDIR"];

/// A guard against a hang, not a measure of speed.
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct User {
    pub(crate) repo: Repo,
    pub(crate) env: BTreeMap<String, String>,
    server: Option<Server>,
    dir: TempDir,
}

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A command in the background. Dropping it kills it.
pub(crate) struct Running {
    child: Child,
    output: TempDir,
}

impl User {
    pub(crate) fn new(repo: Repo) -> Self {
        let dir = TempDir::new().unwrap();
        let mut env: BTreeMap<_, _> =
            std::env::vars().filter(|(name, _)| INHERITED.contains(&name.as_str())).collect();
        let home = dir.path().join("provost").display().to_string();
        let own = [
            ("PROVOST_HOME", &*home),
            ("USER", "tester"),
            ("TZ", "UTC"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        env.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self { repo, env, server: None, dir }
    }

    /// Gives them an Anthropic key, with `script` as the model.
    pub(crate) fn with_model(
        mut self,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let server = Server::start(script).unwrap();
        self.set("ANTHROPIC_BASE_URL", server.url());
        self.set("ANTHROPIC_API_KEY", KEY);
        self.server = Some(server);
        self
    }

    /// The same, with one reply for each turn of a conversation. The last one repeats.
    pub(crate) fn with_replies(self, replies: Vec<Reply>) -> Self {
        self.with_model(move |request| replies[request.turn().min(replies.len() - 1)].clone())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.to_owned(), value.into());
    }

    pub(crate) fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    /// `PROVOST_HOME`.
    pub(crate) fn home(&self) -> &Path {
        Path::new(&self.env["PROVOST_HOME"])
    }

    /// Writes a file outside the repository, and returns its path.
    pub(crate) fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path: PathBuf = self.dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Writes their own `config.toml`.
    pub(crate) fn configure(&self, toml: &str) {
        fs::create_dir_all(self.home()).unwrap();
        fs::write(self.home().join("config.toml"), toml).unwrap();
    }

    /// Any program, in their repository and environment.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.repo.path()).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Running {
        Running::of(self.program(env!("CARGO_BIN_EXE_provost")).args(args))
    }

    pub(crate) fn provost(&self, args: &[&str]) -> Ran {
        self.spawn(args).wait()
    }

    /// Runs a command with `--json`, expects this exit status, and returns its document.
    #[track_caller]
    pub(crate) fn json(&self, args: &[&str], code: i32) -> Value {
        self.provost(&[&["--json"], args].concat()).exits(code).json()
    }

    /// The events of the last run that have this kind.
    #[track_caller]
    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        let log = self.provost(&["log", "last", "--all", "--json"]).exits(0).stdout;
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["kind"] == kind)
            .collect()
    }

    /// A file as it stands on the branch of `run`, without its last line feed.
    #[track_caller]
    pub(crate) fn delivered(&self, run: &Value, path: &str) -> String {
        self.repo.git(&["show", &format!("{}:{path}", run["branch"].as_str().unwrap())])
    }
}

impl Running {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = TempDir::new().unwrap();
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(output.path().join(name)).unwrap());
        Self { child: command.stdout(stdout).stderr(stderr).spawn().unwrap(), output }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// What it has printed so far.
    pub(crate) fn stdout(&self) -> String {
        fs::read_to_string(self.output.path().join("stdout")).unwrap()
    }

    #[cfg(feature = "full-tests")]
    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(self.output.path().join("stderr")).unwrap()
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Ran {
        until("the command ends", || self.has_ended());
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| {
            String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).into_owned()
        });
        Ran { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Expects these words on stdout or stderr.
    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Waits for something that is bound to happen.
#[track_caller]
pub(crate) fn until(what: &str, mut happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A reply that runs a shell line.
pub(crate) fn shell(line: &str) -> Reply {
    Reply::tool("run_command", json!({ "command": line }))
}

/// A reply that applies a diff.
pub(crate) fn patch(diff: &str) -> Reply {
    Reply::tool("fs_patch", json!({ "unified_diff": diff }))
}
