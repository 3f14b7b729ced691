//! The agent's trace in Lux's `timeline.filtered.v1`: one JSON object a line.

use std::collections::HashMap;
use std::io::Write;
use std::net::IpAddr;
use std::path::PathBuf;

use jiff::Timestamp;
use provost_core::activity::{Activity, Exec, FileOp};
use provost_core::event::{Entry, Event};
use provost_core::id::{RunId, TaskId};
use provost_core::timeline::{Actor, Timeline, command_line, shell_line};
use provost_core::{Doing, Result};
use provost_ledger::{Filter, Ledger};
use serde::Serialize;
use serde_json::{Value, json};

/// The kernel keeps this much of a program's name.
const COMM_CHARS: usize = 15;

#[derive(Serialize)]
struct Row<'a> {
    schema_version: &'static str,
    session_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    job_id: Option<&'a str>,
    ts: &'a str,
    source: &'static str,
    event_type: &'static str,
    #[serde(flatten)]
    process: Option<&'a Process>,
    details: Value,
}

#[derive(Serialize)]
struct Process {
    pid: u32,
    ppid: u32,
    comm: String,
    exe: String,
    #[serde(skip)]
    cmd: String,
    #[serde(skip)]
    cwd: String,
}

#[derive(Default)]
struct Lux {
    root: PathBuf,
    session_id: String,
    job_id: Option<String>,
    timeline: Timeline,
    /// Pids are a sandbox's own, and a task has one sandbox at a time.
    alive: HashMap<(Option<TaskId>, u32), Process>,
}

/// What Lux would call the run that began at `started`.
pub fn job_id(run: &RunId, started: Timestamp) -> String {
    format!("job_{}_{run:.4}", started.strftime("%Y%m%d_%H%M%S"))
}

/// Writes the timeline of `run` so far.
pub fn write(ledger: &Ledger, run: &RunId, out: &mut impl Write) -> Result<()> {
    let (mut lux, mut written) = (Lux::default(), Ok(()));
    ledger.read(run, &Filter { trace: true, ..Filter::default() }, |entry| {
        if written.is_ok() {
            lux.follow(&entry);
            written = lux.row(&entry, out);
        }
    })?;
    written.doing("write the timeline")
}

impl Lux {
    fn follow(&mut self, entry: &Entry) {
        self.timeline.push(entry, None);
        match &entry.event {
            Event::RunStarted { spec, .. } => {
                let id = job_id(&entry.run_id, entry.time);
                self.root.clone_from(&spec.repository);
                (self.session_id, self.job_id) = if spec.agent.is_watched() {
                    (id.replacen("job", "session", 1), None)
                } else {
                    ("unknown".to_owned(), Some(id))
                };
            }
            Event::StepStarted { .. } | Event::TaskEnded { .. } => {
                self.alive.retain(|(task, _), _| *task != entry.task_id);
            }
            Event::Activity(Activity::Exec { exec, .. }) => {
                self.alive.insert((entry.task_id.clone(), exec.pid), Process::of(exec));
            }
            Event::Activity(Activity::Exit { pid, .. }) => {
                self.alive.remove(&(entry.task_id.clone(), *pid));
            }
            _ => {}
        }
    }

    fn row(&self, entry: &Entry, out: &mut impl Write) -> std::io::Result<()> {
        let (Event::Activity(activity), Actor::Agent) =
            (&entry.event, self.timeline.actor(&entry.task_id))
        else {
            return Ok(());
        };
        let ts = format!("{:.6}", entry.time);
        let process = |pid: Option<u32>| self.alive.get(&(entry.task_id.clone(), pid?));
        let audit = |key: &str, process: Option<&Process>| {
            let (cmd, cwd) = process.map(|it| (&it.cmd, &it.cwd)).unzip();
            json!({ "cmd": cmd, "cwd": cwd, "audit_seq": entry.seq, "audit_key": key })
        };
        let (source, event_type, process, details) = match activity {
            Activity::Exec { exec, allowed, .. } => {
                let mut details = audit("exec", process(Some(exec.pid)));
                details["exec_success"] = json!(allowed);
                details["exec_exit"] = json!(if *allowed { 0 } else { -13 });
                if !allowed {
                    details["exec_errno_name"] = json!("EACCES");
                    details["exec_attempted_path"] = json!(exec.exe);
                }
                ("audit", "exec", process(Some(exec.pid)), details)
            }
            Activity::File { op, path, pid, .. } => {
                let Some(event_type) = file_event(*op) else { return Ok(()) };
                let mut details = audit("fs_watch", process(*pid));
                details["path"] = json!(self.root.join(path).to_string_lossy());
                ("audit", event_type, process(*pid), details)
            }
            Activity::Net { host, port: None, allowed, pid } => {
                let unix = json!({ "path": host, "abstract": host.starts_with('@') });
                ("ebpf", "unix_connect", process(*pid), json!({ "unix": unix, "allowed": allowed }))
            }
            Activity::Net { host, port, allowed, pid } => {
                let ip = host.parse::<IpAddr>().ok();
                let details = json!({
                    "dst_ip": ip.map(|ip| ip.to_string()).unwrap_or_default(),
                    "dst_port": port,
                    "protocol": "tcp",
                    "dns_names": Vec::from_iter(ip.is_none().then_some(host)),
                    "connect_count": 1,
                    "send_count": 0,
                    "bytes_sent_total": 0,
                    "ts_first": ts,
                    "ts_last": ts,
                    "allowed": allowed,
                });
                ("ebpf", "net_summary", process(*pid), details)
            }
            _ => return Ok(()),
        };
        let row = Row {
            schema_version: "timeline.filtered.v1",
            session_id: &self.session_id,
            job_id: self.job_id.as_deref(),
            ts: &ts,
            source,
            event_type,
            process,
            details,
        };
        serde_json::to_writer(&mut *out, &row)?;
        writeln!(out)
    }
}

fn file_event(op: FileOp) -> Option<&'static str> {
    match op {
        FileOp::Create => Some("fs_create"),
        FileOp::Write => Some("fs_write"),
        FileOp::Rename => Some("fs_rename"),
        FileOp::Delete => Some("fs_unlink"),
        FileOp::Chmod => Some("fs_meta"),
        FileOp::Read => None,
    }
}

impl Process {
    fn of(exec: &Exec) -> Self {
        let called = exec.script.as_ref().or(exec.argv.first()).unwrap_or(&exec.exe);
        Self {
            pid: exec.pid,
            ppid: exec.ppid,
            comm: called.rsplit('/').take(1).flat_map(str::chars).take(COMM_CHARS).collect(),
            exe: exec.exe.clone(),
            cmd: shell_line(exec).unwrap_or_else(|| command_line(exec)),
            cwd: exec.cwd.clone(),
        }
    }
}
