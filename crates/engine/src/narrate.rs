//! Tells a record: feeds a timeline, and reads for it the blobs whose words it needs.

mod body;
mod event;
pub mod lux;
mod playback;

use provost_core::Result;
use provost_core::activity::Activity;
use provost_core::event::{Entry, Event};
use provost_core::id::RunId;
use provost_core::timeline::{Moment, Timeline, Words};
use provost_gateway::transcript::{self, ToolUse};
use provost_ledger::{Filter, Ledger};
use serde_json::Value;

pub use self::body::{body, readable};
pub use self::event::{Weight, at_limit, describe, few};
pub use self::playback::{Cue, Playback};

/// The arguments that say most about a tool call, in the spellings of the agents that Provost knows.
const TELLING_ARGUMENTS: &[&str] =
    &["command", "cmd", "pattern", "query", "file_path", "filePath", "path", "url", "message"];

/// How the patch formats name a file.
const PATCH_HEADINGS: &[&str] =
    &["+++ ", "*** Update File: ", "*** Add File: ", "*** Delete File: "];

/// Gives `entry` to `timeline`, and returns the moments that are complete with it.
pub fn narrate(timeline: &mut Timeline, ledger: &Ledger, entry: &Entry) -> Vec<Moment> {
    let words = timeline.wants_words(entry).then(|| words(ledger, &entry.event)).flatten();
    timeline.push(entry, words)
}

/// Visits the moments of all of `run` so far.
pub fn moments(ledger: &Ledger, run: &RunId, mut visit: impl FnMut(Moment)) -> Result<()> {
    let mut timeline = Timeline::default();
    ledger.read(run, &Filter { trace: true, ..Filter::default() }, |entry| {
        narrate(&mut timeline, ledger, &entry).into_iter().for_each(&mut visit);
    })?;
    timeline.finish().into_iter().for_each(visit);
    Ok(())
}

fn words(ledger: &Ledger, event: &Event) -> Option<Words> {
    // A damaged record is when a person most wants to read the rest of it.
    let Ok(blob) = ledger.blob(event.evidence().first()?) else {
        return Some(Words {
            text: "[missing or changed in the ledger]".into(),
            tools: Vec::new(),
        });
    };
    if !matches!(event, Event::Activity(Activity::ModelReply { .. })) {
        return Some(Words {
            text: String::from_utf8_lossy(&blob).into_owned(),
            tools: Vec::new(),
        });
    }
    let said = transcript::reply(&blob)?;
    let tools = said.tool_calls.iter().map(|call| (call.name.clone(), gist(call))).collect();
    Some(Words { text: said.text, tools })
}

fn gist(call: &ToolUse) -> String {
    let arguments = match serde_json::from_str(&call.arguments) {
        Ok(Value::Object(arguments)) => arguments,
        _ => return patched_files(&call.arguments).unwrap_or_else(|| call.arguments.clone()),
    };
    let telling = TELLING_ARGUMENTS.iter().find_map(|name| arguments.get(*name)?.as_str());
    let patched = || arguments.values().find_map(|value| patched_files(value.as_str()?));
    let whole = || if arguments.is_empty() { String::new() } else { call.arguments.clone() };
    telling.map(str::to_owned).or_else(patched).unwrap_or_else(whole)
}

fn patched_files(patch: &str) -> Option<String> {
    let named = patch
        .lines()
        .filter_map(|line| PATCH_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)));
    let files: Vec<_> = named.map(|path| path.strip_prefix("b/").unwrap_or(path)).collect();
    (!files.is_empty()).then(|| files.join(", "))
}
