//! A plan as a model hands it in: JSON alone, or amid words and code fences.

use std::ops::Range;

use provost_core::Error;
use provost_core::plan::{Flaw, Plan, Task};
use serde_json::{Deserializer, Value};

use crate::Source;

/// What a planner handed in.
#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    /// Its plan.
    pub plan: Plan,
    /// Its PRD; empty if it wrote none.
    pub prd: String,
}

/// Finds the last plan in `reply`, and checks it as [`read_and`](super::read_and) does a file.
pub fn read(
    reply: &str,
    template: &Task,
    lanes: &[&str],
    check: impl FnOnce(Plan) -> Result<Plan, Vec<Flaw>>,
) -> Result<Draft, Vec<Error>> {
    let (start, found) = find(reply).map_err(|error| vec![error])?;
    let tasks = match &found["tasks"] {
        // Some models encode a nested argument once more.
        Value::String(encoded) => serde_json::from_str(encoded).ok(),
        other => other.as_array().cloned(),
    };
    let tasks: Vec<Value> =
        tasks.ok_or_else(|| vec![Error::input("`tasks` is not a list").hint(super::SHAPE)])?;
    // One task a line, so that the line of a fault tells its task.
    let lines: Vec<_> = tasks.iter().map(Value::to_string).collect();
    let file =
        format!("{{\"context\": {}, \"tasks\": [\n{}]}}", found["context"], lines.join(",\n"));
    let by_task = |mut error: Error| {
        let position = error.place.take().and_then(|place| place.line?.checked_sub(2));
        let task = position.and_then(|at| Some((at + 1, tasks.get(at)?)));
        if let Some((number, task)) = task.filter(|_| !error.message.contains("task")) {
            let name = task["id"].as_str().map_or(number.to_string(), |id| format!("`{id}`"));
            error.message = format!("in task {name}: {error}");
        }
        error
    };
    let source = Source::new("", file.as_bytes()).map_err(|error| vec![error])?;
    let plan = super::read_and(&source, template, lanes, check)
        .map_err(|flaws| flaws.into_iter().map(by_task).collect::<Vec<_>>())?;
    let prd = found["prd"].as_str().unwrap_or_else(|| document(&reply[..start]));
    Ok(Draft { plan, prd: prd.trim().to_owned() })
}

/// The last object in `reply` that has tasks, and where it begins.
fn find(reply: &str) -> Result<(usize, Value), Error> {
    let (span, found) = last_object(reply, &["tasks"]).map_err(|cause| match cause {
        Some(cause) => Error::input(format!("the plan is not valid JSON: {cause}")),
        None => Error::input("the reply holds no plan").hint(super::SHAPE),
    })?;
    Ok((span.start, found))
}

/// The last object in `reply` that has one of `keys`, or else what is wrong with a try at one.
pub(crate) fn last_object(
    reply: &str,
    keys: &[&str],
) -> Result<(Range<usize>, Value), Option<serde_json::Error>> {
    let (mut found, mut broken, mut from) = (None, None, 0);
    while let Some(start) = reply[from..].find('{').map(|offset| from + offset) {
        let mut values = Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        from = start + 1;
        match values.next() {
            Some(Ok(value)) if keys.iter().any(|key| value.get(key).is_some()) => {
                from = start + values.byte_offset();
                found = Some((start..from, value));
            }
            Some(Err(cause)) if reply[from..].trim_start().starts_with('"') => {
                broken.get_or_insert(cause);
            }
            _ => {}
        }
    }
    found.ok_or(broken.filter(|_| keys.iter().any(|key| reply.contains(&format!("\"{key}\"")))))
}

/// The words before a plan, from their first heading on and less the plan's own fence.
fn document(before: &str) -> &str {
    let before = before.trim_end().trim_end_matches("json").trim_end_matches('`');
    let heading = if before.starts_with('#') { Some(0) } else { before.find("\n#") };
    heading.map_or("", |start| &before[start..])
}
