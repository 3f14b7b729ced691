//! Whether status and a page of the timeline cost more on a run with many events.

use std::time::Instant;

use provost_core::Result;
use provost_core::activity::{Activity, FileOp};
use provost_core::id::{RunId, TaskId};
use provost_core::mask::Masker;
use provost_ledger::Ledger;
use serde_json::json;

use super::client::{Client, Site};
use crate::measure::{Cost, in_turns};
use crate::rig::Rig;
use crate::table::Table;

const FEW: u32 = 1000;
const ROUNDS: u32 = 101;
const NEW_SERVERS: u32 = 7;

/// As many events as share one commit.
const BATCH: usize = 5000;

/// A paused run, in the middle of its first attempt.
struct Run {
    id: RunId,
    task: TaskId,
    events: u32,
}

pub(super) fn measure(rig: &Rig, many: u32) -> Result<Table> {
    let heads = [many, FEW].map(|count| format!("{count}"));
    let mut table = Table::begin("Replies, by the events of the run", [&heads[0], &heads[1]]);
    let site = Site::new(rig)?;
    let runs = [Run::with(&site, many)?, Run::with(&site, FEW)?];

    let status = |run: &Run| format!("/api/runs/{}", run.id);
    let attempt = |run: &Run| format!("/runs/{}/tasks/{}/attempts/1", run.id, run.task);
    let last_page = |run: &Run| format!("{}?before=end", attempt(run));
    let folded = |run: &Run| format!("{}&fold=true", last_page(run));

    // The first request for `path` that a new server gets, after one for `before`.
    let first = |before: &dyn Fn(&Run) -> String, path: &dyn Fn(&Run) -> String| {
        let of = |run| {
            let served = site.serve()?;
            served.get(&before(run))?;
            time(served.client, &path(run))
        };
        in_turns(NEW_SERVERS, [&|| of(&runs[0]), &|| of(&runs[1])])
    };
    // Not `/health`, which reads the newest runs.
    let nothing = |_: &Run| "/openapi.json".to_owned();
    // No driver has seen the events that were filled in, so the very first reader folds them all.
    let unprojected = |run| site.serve().and_then(|served| time(served.client, &status(run)));
    let unprojected = [unprojected(&runs[0])?, unprojected(&runs[1])?];
    table.wall("a new server's first status", first(&nothing, &status)?, 2.0);
    let command = |run: &Run| Cost::of(site.provost().args(["status", run.id.as_str()]));
    let commands = in_turns(ROUNDS, [&|| command(&runs[0]), &|| command(&runs[1])])?;
    table.wall("provost status", commands, 2.0);
    table.wall("the first request for the first page", first(&status, &attempt)?, 2.0);
    table.wall("and for the last", first(&status, &last_page)?, 2.0);

    let served = site.serve()?;
    let fold = |run| served.get(&status(run)).and_then(|_| time(served.client, &folded(run)));
    let whole_fold = [fold(&runs[0])?, fold(&runs[1])?];
    let mut compare = |name: &str, path: &dyn Fn(&Run) -> String| {
        let [large, small] = runs.each_ref().map(path);
        let of = |path| time(served.client, path);
        in_turns(ROUNDS, [&|| of(&large), &|| of(&small)]).map(|it| table.wall(name, it, 2.0))
    };
    compare("status", &status)?;
    compare("the timeline's first page", &attempt)?;
    compare("its last page, folded", &last_page)?;
    compare("100 events from its middle", &|run| {
        format!("{}?view=events&from={}", attempt(run), run.events / 2)
    })?;
    compare("the stream's last 100 events", &|run| {
        format!("/api/runs/{}/events?all=true&follow=false&after={}", run.id, run.events - 100)
    })?;
    let millis = |cost: Cost| format!("{:.1} ms", cost.wall.as_secs_f64() * 1000.0);
    table.fact("status with no projection yet", unprojected.map(millis));
    table.fact("folding all of the attempt", whole_fold.map(millis));
    Ok(table)
}

fn time(client: Client, path: &str) -> Result<Cost> {
    let began = Instant::now();
    client.get(path).map(|_| Cost { wall: began.elapsed(), ..Cost::default() })
}

impl Run {
    /// A real run, whose attempt is then filled up to `events` through the ledger's own interface.
    fn with(site: &Site<'_>, events: u32) -> Result<Self> {
        let served = site.serve()?;
        let path = served.start_idler(&events.to_string())?;
        served.post(&format!("{path}/pause"), "pause", &json!({}))?;
        let run = served.at_rest(&path)?;
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let (id, task) = (text(&run["run_id"]), text(&run["tasks"][0]["task_id"]));
        let run = Self { id: RunId::new(id), task: TaskId::new(task), events: events.max(FEW) };

        let (mut ledger, masker) = (Ledger::open(&site.home.join("ledger.db"))?, Masker::new([]));
        let numbers: Vec<_> = (ledger.last_seq(&run.id)?..run.events.into()).collect();
        for batch in numbers.chunks(BATCH) {
            let mut append = ledger.append(&run.id)?;
            for number in batch {
                append.push(Some(run.task.clone()), Some(1), activity(*number).into(), &masker)?;
            }
            append.commit()?;
        }
        Ok(run)
    }
}

/// One event in ten is a tool's call, which the run's state has to read. The others are trace.
fn activity(number: u64) -> Activity {
    let path = format!("src/{}/{number}.txt", number / 100);
    match number % 10 {
        0 => Activity::ToolCall {
            call_id: number.to_string(),
            tool_id: "fs_read".to_owned(),
            summary: path,
        },
        _ => Activity::File { op: FileOp::Write, path, from: None, pid: None },
    }
}
