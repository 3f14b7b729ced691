//! The text behind one event: a command's output, a prompt, a reply or the tests' output.

use provost_core::Result;
use provost_core::activity::Activity;
use provost_core::event::{Entry, Event};
use provost_core::id::Digest;
use provost_gateway::transcript;
use provost_ledger::Ledger;

use super::describe;

/// How many events are read at once, in the search for a command's output.
const STRETCH: u64 = 500;

/// The blob that `entry` names or, for a command or a tool's call, what that printed.
pub fn body(ledger: &Ledger, entry: &Entry) -> Result<Option<Vec<u8>>> {
    let digest = match entry.event {
        Event::Activity(Activity::Exec { allowed: true, .. } | Activity::ToolCall { .. }) => {
            output_after(ledger, entry)?
        }
        _ => entry.event.evidence().pop().cloned(),
    };
    digest.map(|digest| ledger.blob(&digest)).transpose()
}

/// `event` with its [`body`] as a person reads it, not yet made inert.
pub fn readable(event: &Event, body: Option<&[u8]>) -> String {
    let plain = body.map(String::from_utf8_lossy);
    let text = match (event, body) {
        (Event::ModelCall { .. }, Some(blob)) => request(blob),
        (Event::Activity(Activity::ModelReply { .. }), Some(blob)) => reply(blob),
        (Event::Activity(Activity::Exec { .. }), _) => {
            Some(format!("{}\n{}", describe(event).1, plain.as_deref().unwrap_or("")))
        }
        _ => None,
    };
    text.or(plain.map(Into::into)).unwrap_or_else(|| describe(event).1)
}

/// Output is recorded for the whole of what Provost started, once that has ended.
fn output_after(ledger: &Ledger, entry: &Entry) -> Result<Option<Digest>> {
    let (run, task) = (&entry.run_id, entry.task_id.as_ref());
    for first in (entry.seq + 1..=ledger.last_seq(run)?).step_by(STRETCH as usize) {
        let stretch = ledger.page(run, task, first..=first + STRETCH - 1)?;
        for later in stretch.into_iter().filter(|later| later.task_id == entry.task_id) {
            match later.event {
                Event::Activity(
                    Activity::Output { text, .. } | Activity::ToolResult { text, .. },
                )
                | Event::Tested { output: text, .. } => return Ok(Some(text)),
                Event::StepStarted { .. } | Event::AttemptStarted { .. } => return Ok(None),
                _ => {}
            }
        }
    }
    Ok(None)
}

fn request(blob: &[u8]) -> Option<String> {
    let messages = transcript::request(blob)?.into_iter();
    Some(messages.map(|message| format!("[{}]\n{}\n\n", message.role, message.text)).collect())
}

fn reply(blob: &[u8]) -> Option<String> {
    let said = transcript::reply(blob)?;
    let calls = said.tool_calls.iter().map(|call| format!("[{}] {}", call.name, call.arguments));
    let parts = [said.text].into_iter().chain(calls).filter(|part| !part.is_empty());
    Some(parts.collect::<Vec<_>>().join("\n"))
}
