//! OpenAI Responses: from a stream to a plain reply, and back.

use serde_json::{Value, json};

use super::{Assembler, Event, field, items, named_event, parse_event};

/// A reply as far as it has come.
#[derive(Default)]
pub(super) struct Reply {
    output: Vec<Value>,
    response: Option<Value>,
    has_begun: bool,
    has_failed: bool,
}

impl Assembler for Reply {
    fn take(&mut self, data: &str) -> Result<Event, String> {
        let mut event = parse_event(data)?;
        let why = |message: &Value| message.as_str().unwrap_or("the model failed").to_owned();
        let kind = event.shift_remove("type");
        self.has_begun |= event.contains_key("output_index")
            || field(&event, "response")["usage"]["total_tokens"].as_u64() > Some(0);
        match kind.as_ref().and_then(Value::as_str) {
            Some("response.output_item.done") => self.output.extend(event.shift_remove("item")),
            Some("response.completed" | "response.incomplete") => {
                self.response = event.shift_remove("response").filter(Value::is_object);
                return Ok(Event::Last);
            }
            Some("response.failed") => {
                self.has_failed = true;
                return Err(why(&field(&event, "response")["error"]["message"]));
            }
            Some("error") => return Err(why(field(&event, "message"))),
            _ => {}
        }
        Ok(Event::Content)
    }

    fn has_begun(&self) -> bool {
        self.has_begun || !self.output.is_empty()
    }

    /// Codex reads why a call failed from the `response.failed` that follows an `error`.
    fn outlasts_error(&self) -> bool {
        !self.has_failed
    }

    fn finish(self: Box<Self>) -> Option<Value> {
        let mut response = self.response?;
        // Some servers do not repeat the items in the last event.
        if items(&response["output"]).is_empty() {
            response["output"] = self.output.into();
        }
        Some(response)
    }
}

/// The stream that `reply` would have been.
pub(super) fn of(reply: &Value) -> String {
    let mut opening = reply.as_object().cloned().unwrap_or_default();
    opening.extend([("status".into(), json!("in_progress")), ("output".into(), json!([]))]);
    let mut events = vec![json!({"type": "response.created", "response": opening})];
    for (index, item) in items(&reply["output"]).iter().enumerate() {
        let stage = |stage: &str| {
            let kind = format!("response.output_item.{stage}");
            json!({"type": kind, "output_index": index, "item": item})
        };
        events.push(stage("added"));
        for (at, part) in items(&item["content"]).iter().enumerate() {
            if part["type"] == "output_text" {
                events.push(json!({
                    "type": "response.output_text.delta", "item_id": item["id"],
                    "output_index": index, "content_index": at, "delta": part["text"],
                }));
            }
        }
        events.push(stage("done"));
    }
    let whole = reply["status"] != "incomplete";
    let closing = if whole { "response.completed" } else { "response.incomplete" };
    events.push(json!({"type": closing, "response": reply}));
    let numbered = events.into_iter().enumerate().map(|(number, mut event)| {
        event["sequence_number"] = number.into();
        named_event(&event)
    });
    numbered.collect()
}
