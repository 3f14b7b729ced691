//! Kills the server while clients write, and looks for every write that it had acknowledged.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use provost_core::{Error, Result};
use serde_json::{Value, json};

use super::client::{Client, Site};
use crate::rig::Rig;
use crate::table::{Table, Target};

/// One of them starts runs, and the others leave words for a run that is at work.
const WRITERS: usize = 8;

/// A server is killed once it has acknowledged about this many writes.
const WRITES_A_LIFE: Range<u32> = 30..90;

/// One request, whose key is also what it writes.
struct Write {
    path: String,
    key: String,
    body: Value,
    is_acknowledged: bool,
}

const RUNS: &str = "/api/runs";

pub(super) fn measure(rig: &Rig, kills: u32) -> Result<Table> {
    let title = format!("kill -9 under {WRITERS} writers, {kills} times");
    let mut table = Table::of_figures(&title, ["found", "among"]);
    let site = Site::new(rig)?;
    let mut served = site.serve()?;
    let (idler, mut writes) = (served.start_idler("idler")?, Vec::new());
    for kill in 0..kills {
        let (client, idler) = (served.client, &idler);
        let (done, enough) = (&AtomicU32::new(0), fastrand::u32(WRITES_A_LIFE));
        let was_refused = thread::scope(|scope| {
            let write = |writer| scope.spawn(move || write_on(client, idler, (kill, writer), done));
            let writers: Vec<_> = (0..WRITERS).map(write).collect();
            let has_failed = || writers.iter().any(|writer| writer.is_finished());
            while done.load(Relaxed) < enough && !has_failed() {
                thread::sleep(Duration::from_millis(5));
            }
            let was_refused = has_failed();
            drop(served);
            writes.extend(writers.into_iter().flat_map(|writer| writer.join()).flatten());
            was_refused
        });
        if was_refused {
            return Err(Error::machine("a write failed before the server was killed"));
        }
        served = site.serve()?;
        served.get("/health")?;
    }

    let client = served.client;
    let stream = client.get(&format!("{idler}/events?follow=false"))?;
    let events = stream.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok());
    let mut stored: HashSet<_> = events.map(|event: Value| event["text"].clone()).collect();
    stored.extend(runs(client)?.iter().map(|run| run["tasks"][0]["goal"].clone()));
    let (mut lost, mut forgotten) = (0, 0);
    for Write { path, key, body, is_acknowledged } in &writes {
        lost += usize::from(*is_acknowledged && !stored.contains(&json!(key)));
        let is_replay = client.post(path, key, body)?.header("idempotent-replay") == "true";
        forgotten += usize::from(*is_acknowledged && !is_replay);
    }
    client.post(&format!("{idler}/stop"), "stop", &json!({}))?;
    let (all, mut stranded, mut damaged) = (runs(client)?, 0, 0);
    for run in &all {
        let path = format!("{RUNS}/{}", run["run_id"].as_str().unwrap_or_default());
        let wanted = if path == idler { "terminated" } else { "completed" };
        stranded += usize::from(client.at_rest(&path)?["status"] != wanted);
        damaged += usize::from(client.json(&format!("{path}/verify"))?["ok"] != true);
    }
    let acknowledged = writes.iter().filter(|write| write.is_acknowledged).count();
    let starts = 1 + writes.iter().filter(|write| write.path == RUNS).count();
    for (name, found, among) in [
        ("acknowledged writes lost", lost, acknowledged),
        ("their replies forgotten", forgotten, acknowledged),
        ("repeated starts doubled", all.len().abs_diff(starts), starts),
        ("runs that did not finish", stranded, all.len()),
        ("records that do not verify", damaged, all.len()),
    ] {
        let cells = [found, among].map(|count| count.to_string());
        table.figure(name, cells, Target::AtMost(0.0), found as f64);
    }
    Ok(table)
}

/// Writes until a request fails, and counts what is `done`.
fn write_on(
    client: Client,
    idler: &str,
    (kill, writer): (u32, usize),
    done: &AtomicU32,
) -> Vec<Write> {
    let mut writes: Vec<Write> = Vec::new();
    while writes.last().is_none_or(|write| write.is_acknowledged) {
        let key = format!("write-{kill}-{writer}-{}", writes.len());
        let (path, body) = match writer {
            0 => (RUNS.to_owned(), json!({ "task": key, "command": "touch new.txt" })),
            _ => (format!("{idler}/tell"), json!({ "text": key })),
        };
        let is_acknowledged = client.post(&path, &key, &body).is_ok();
        done.fetch_add(is_acknowledged.into(), Relaxed);
        writes.push(Write { path, key, body, is_acknowledged });
    }
    writes
}

fn runs(client: Client) -> Result<Vec<Value>> {
    let (mut all, mut query) = (Vec::new(), String::new());
    loop {
        let page = client.json(&format!("{RUNS}{query}"))?;
        all.extend(page["runs"].as_array().into_iter().flatten().cloned());
        let Some(next) = page["next"].as_str() else { return Ok(all) };
        query = format!("?before={next}");
    }
}
