//! A real Temporal server on loopback, which keeps its state in a file.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::real::outside;

/// A guard against a hang, not a measure of speed.
const PATIENCE: Duration = Duration::from_secs(300);

/// Dropping it ends it.
#[derive(Debug)]
pub struct Temporal {
    dir: TempDir,
    port: u16,
    server: Option<Child>,
}

impl Temporal {
    /// Starts one on a free port.
    pub fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut temporal = Self { dir: TempDir::new().unwrap(), port, server: None };
        temporal.go_on();
        temporal
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The value of `TEMPORAL_ADDRESS`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Kills it.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = server.kill();
            let _ = server.wait();
        }
    }

    /// Starts it again, and waits until it answers.
    pub fn go_on(&mut self) {
        let log = self.dir.path().join("log");
        let mut command = self.command();
        command.args(["server", "start-dev", "--headless", "--ip=127.0.0.1", "--db-filename=db"]);
        command.arg(format!("--port={}", self.port)).stdout(Stdio::null());
        self.server = Some(command.stderr(File::create(&log).unwrap()).spawn().unwrap());
        let began = Instant::now();
        while !self.try_ask(&["task-queue", "describe", "--task-queue=any"]).status.success() {
            let has_ended = self.server.as_mut().unwrap().try_wait().unwrap().is_some();
            assert!(
                !has_ended && began.elapsed() < PATIENCE,
                "{}",
                fs::read_to_string(&log).unwrap()
            );
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// What `temporal` prints for these arguments.
    #[track_caller]
    pub fn ask(&self, args: &[&str]) -> String {
        let output = self.try_ask(args);
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn try_ask(&self, args: &[&str]) -> Output {
        self.command().args(args).env("TEMPORAL_ADDRESS", self.address()).output().unwrap()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(outside("temporal").join("bin/temporal"));
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("HOME", self.dir.path())
            .stdin(Stdio::null());
        command
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        self.crash();
    }
}
