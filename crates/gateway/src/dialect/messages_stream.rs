//! Anthropic Messages: from a stream to a plain reply, and back.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Assembler, Event, Fields, field, items, named_event, parse_event, take_object};

/// A reply as far as it has come.
#[derive(Default)]
pub(super) struct Reply {
    message: Fields,
    usage: Fields,
    blocks: BTreeMap<u64, Block>,
    stopped: bool,
}

struct Block {
    fields: Fields,
    /// A tool's input, which is valid JSON only once all of it is there.
    input: String,
}

impl Assembler for Reply {
    fn take(&mut self, data: &str) -> Result<Event, String> {
        let mut event = parse_event(data)?;
        let index = field(&event, "index").as_u64().unwrap_or_default();
        match event.shift_remove("type").as_ref().and_then(Value::as_str) {
            Some("message_start") => {
                self.message = take_object(&mut event, "message");
                self.usage = take_object(&mut self.message, "usage");
                // The count at the start is a placeholder, and must never be billed.
                self.usage.shift_remove("output_tokens");
            }
            Some("content_block_start") => {
                let fields = take_object(&mut event, "content_block");
                self.blocks.insert(index, Block { fields, input: String::new() });
            }
            Some("content_block_delta") => {
                let block = self.blocks.get_mut(&index).ok_or("a delta came before its block")?;
                block.extend(take_object(&mut event, "delta"));
            }
            Some("message_delta") => {
                let usage = take_object(&mut event, "usage");
                self.usage.extend(usage.into_iter().filter(|(_, count)| !count.is_null()));
                self.message.extend(take_object(&mut event, "delta"));
                self.message.extend(event);
                return Ok(Event::Closing);
            }
            Some("message_stop") => {
                self.stopped = true;
                return Ok(Event::Last);
            }
            _ => {}
        }
        Ok(Event::Content)
    }

    fn has_begun(&self) -> bool {
        !(self.message.is_empty() && self.usage.is_empty() && self.blocks.is_empty())
    }

    fn finish(self: Box<Self>) -> Option<Value> {
        let Self { mut message, usage, blocks, stopped } = *self;
        message.insert("content".into(), blocks.into_values().map(Block::finish).collect());
        if !usage.is_empty() {
            message.insert("usage".into(), usage.into());
        }
        stopped.then(|| message.into())
    }
}

impl Block {
    /// Adds each field of a delta to the field of the same name, so unknown kinds work too.
    fn extend(&mut self, delta: Fields) {
        for (name, piece) in delta {
            match (name.as_str(), self.fields.get_mut(&name), piece) {
                ("type", ..) => {}
                ("partial_json", _, Value::String(piece)) => self.input.push_str(&piece),
                ("citation", _, piece) => match self.fields.get_mut("citations") {
                    Some(Value::Array(citations)) => citations.push(piece),
                    _ => drop(self.fields.insert("citations".into(), json!([piece]))),
                },
                (_, Some(Value::String(text)), Value::String(piece)) => text.push_str(&piece),
                (_, _, piece) => drop(self.fields.insert(name, piece)),
            }
        }
    }

    fn finish(mut self) -> Value {
        // An input that the output limit cut short stays empty, as in a plain reply.
        if let Ok(input) = serde_json::from_str(&self.input) {
            self.fields.insert("input".into(), input);
        }
        self.fields.into()
    }
}

/// The stream that `reply` would have been.
pub(super) fn of(reply: &Value) -> String {
    let mut message = reply.as_object().cloned().unwrap_or_default();
    message.extend([("content".into(), json!([])), ("stop_reason".into(), Value::Null)]);
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in items(&reply["content"]).iter().enumerate() {
        let mut start = block.clone();
        let mut deltas = Vec::new();
        for name in ["text", "thinking", "signature"] {
            if let Some(whole) = start.get_mut(name) {
                deltas.push(json!({"type": format!("{name}_delta"), name: whole}));
                *whole = json!("");
            }
        }
        if let Some(input) = start.get_mut("input") {
            deltas.push(json!({"type": "input_json_delta", "partial_json": input.to_string()}));
            *input = json!({});
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop =
        json!({"stop_reason": reply["stop_reason"], "stop_sequence": reply["stop_sequence"]});
    events.push(json!({"type": "message_delta", "delta": stop, "usage": reply["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(named_event).collect()
}
