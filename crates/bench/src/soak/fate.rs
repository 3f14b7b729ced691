//! The ways in which a run of the soak ends, at the command line and through the server.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use provost_core::{Doing, Error, Result};
use serde_json::{Value, json};

use crate::server::client::{Client, Site};

/// Every agent and every test leaves a process and a temporary file behind, for Provost to remove.
const LITTER: &str = "sleep 3600 >/dev/null 2>&1 & touch /tmp/litter";

/// An interruption comes at a random moment up to this long after the start, so at any step.
const LATEST_MILLIS: u64 = 1500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Completed,
    Rejected,
    TimedOut,
    Stopped,
    /// Killed with `SIGKILL`, or else paused by the server, which has to live on.
    Resumed,
}

impl Fate {
    const ALL: [Self; 5] =
        [Self::Completed, Self::Rejected, Self::TimedOut, Self::Stopped, Self::Resumed];

    /// Takes the run with this `number` to its end, and checks that it is the expected one.
    pub(super) fn meet(number: u32, site: &Site<'_>, server: Client) -> Result<()> {
        let fate = Self::ALL[number as usize % Self::ALL.len()];
        let run = match number % 2 {
            0 => fate.at_a_prompt(number, site)?,
            _ => fate.through(number, server)?,
        };
        if run["status"] != fate.status() {
            return Err(Error::machine(format!("run {number} was to be {fate:?}, and is {run}")));
        }
        Ok(())
    }

    fn status(self) -> &'static str {
        match self {
            Self::Completed | Self::Resumed => "completed",
            Self::Rejected => "needs_review",
            Self::TimedOut | Self::Stopped => "terminated",
        }
    }

    /// The options of its run, by the names that the flags and the API share.
    fn options(self, number: u32) -> Vec<(&'static str, String)> {
        let work = match self {
            Self::Completed | Self::Resumed => "",
            Self::Rejected => "touch fault.txt",
            Self::TimedOut | Self::Stopped => "sleep 3600",
        };
        let command = ("command", format!("{LITTER}; echo {number} >new.txt; {work}"));
        let test = ("test", format!("{LITTER}; test ! -e fault.txt"));
        let timeout = (self == Self::TimedOut).then(|| ("timeout", "1s".to_owned()));
        [command, test].into_iter().chain(timeout).collect()
    }

    fn at_a_prompt(self, number: u32, site: &Site<'_>) -> Result<Value> {
        let mut command = site.provost();
        command.args(["--json", "run", "Add a file"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(self.options(number).iter().map(|(name, value)| format!("--{name}={value}")));
        let mut process = command.spawn().doing("start a run")?;
        let mut progress = process.stderr.take().map(BufReader::new).ok_or_else(mute)?;
        let mut said = String::new();
        progress.read_line(&mut said).doing("read a run's first line")?;
        let id = said.strip_prefix("run ").and_then(|rest| rest.split_once(':'));
        let id =
            id.ok_or_else(|| Error::machine(format!("a run began with: {said}")))?.0.to_owned();
        match self {
            Self::Stopped => drop(after_a_while(|| document(site.provost().args(["stop", &id])))?),
            Self::Resumed => after_a_while(|| process.kill()).doing("kill a run")?,
            _ => {}
        }
        progress.read_to_string(&mut said).doing("read a run's progress")?;
        let printed = process.wait_with_output().doing("wait for a run")?.stdout;
        match self {
            Self::Resumed => document(site.provost().args(["resume", &id])),
            _ => serde_json::from_slice(&printed).doing(format_args!("read the end of: {said}")),
        }
    }

    fn through(self, number: u32, server: Client) -> Result<Value> {
        let options = self.options(number).into_iter().chain([("task", "Add a file".to_owned())]);
        let path = server.start(&format!("start-{number}"), &Value::from_iter(options))?;
        let steer =
            |verb| server.post(&format!("{path}/{verb}"), &format!("{verb}-{number}"), &json!({}));
        if self == Self::Stopped {
            after_a_while(|| steer("stop"))?;
        }
        // A pause is refused if the run has ended by then.
        if self == Self::Resumed
            && after_a_while(|| steer("pause")).is_ok()
            && server.at_rest(&path)?["status"] == "paused"
        {
            steer("resume")?;
        }
        server.at_rest(&path)
    }
}

fn after_a_while<T>(act: impl FnOnce() -> T) -> T {
    thread::sleep(Duration::from_millis(fastrand::u64(..LATEST_MILLIS)));
    act()
}

/// What `command` prints with `--json`, whatever its exit status.
fn document(command: &mut Command) -> Result<Value> {
    let ended = command.arg("--json").output().doing("start provost")?;
    let said = String::from_utf8_lossy(&ended.stderr);
    serde_json::from_slice(&ended.stdout).doing(format_args!("read the end of: {said}"))
}

fn mute() -> Error {
    Error::machine("a run has no standard error")
}
