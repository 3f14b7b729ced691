//! OpenAI Responses.

use serde_json::{Value, json};

use crate::chat::{Chat, validate_temperature};
use crate::reply::Part;
use crate::request::{items, string};
use crate::wire::{Dialect, OpenCalls, fragments, is_sealed, named_event, require, seal};
use crate::{Reply, Request};

pub(crate) struct Responses;

impl Dialect for Responses {
    fn validate(&self, request: &Request) -> Result<(), String> {
        let body = &request.body;
        require(body["max_tokens"].is_null(), "unknown parameter max_tokens")?;
        validate_temperature(request)?;
        let limit = request.output_limit();
        require(limit.is_none_or(|limit| limit >= 16), "max_output_tokens must be at least 16")?;
        require(!compacts(request) || limit.is_none(), "unknown parameter max_output_tokens")?;

        let mut open = OpenCalls::default();
        for item in items(&body["input"]) {
            match string(&item["type"]) {
                "function_call" | "custom_tool_call" => open.0.push(string(&item["call_id"])),
                "function_call_output" | "custom_tool_call_output" => {
                    open.answer(string(&item["call_id"]))?;
                }
                "reasoning" if item["encrypted_content"].is_string() => {
                    let intact = is_sealed(string(&item["encrypted_content"]));
                    require(intact, "the encrypted content could not be verified")?;
                }
                "reasoning" => require(body["store"] != false, "the reasoning was not stored")?,
                _ => {}
            }
        }
        open.require_none()
    }

    fn plain(&self, request: &Request, reply: &Reply) -> Value {
        let turn = request.turn();
        let output = reply.parts.iter().enumerate().map(|(index, part)| {
            let id = |prefix: &str| format!("{prefix}_{turn}_{index}");
            match part {
                Part::Thinking(text) => json!({
                    "type": "reasoning", "id": id("rs"), "encrypted_content": seal(text),
                    "summary": [{"type": "summary_text", "text": "Thinking."}],
                }),
                Part::Text(text) => json!({
                    "type": "message", "id": id("msg"), "role": "assistant", "status": "completed",
                    "content": [{"type": "output_text", "text": text, "annotations": []}],
                }),
                Part::Tool(name, input) => json!({
                    "type": "function_call", "id": id("fc"), "call_id": id("call"), "name": name,
                    "arguments": input.as_str().map_or_else(|| input.to_string(), str::to_owned),
                    "status": "completed",
                }),
                Part::Custom(name, input) => json!({
                    "type": "custom_tool_call", "id": id("ctc"), "call_id": id("call"),
                    "name": name, "input": input, "status": "completed",
                }),
            }
        });
        let mut response = json!({
            "id": format!("resp_{turn}"), "object": "response", "created_at": 1,
            "model": request.model(), "status": "completed", "error": null,
            "incomplete_details": null, "output": output.collect::<Value>(),
        });
        if reply.cut_short {
            response["status"] = json!("incomplete");
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        if compacts(request) {
            response["object"] = json!("response.compaction");
            response["output"] = json!([{"type": "compaction", "encrypted_content": seal("")}]);
        }
        if let Some(usage) = reply.usage_for(request) {
            response["usage"] = json!({
                "input_tokens": usage.prompt(),
                "input_tokens_details":
                    {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.written()},
                "output_tokens": usage.output,
                "output_tokens_details": {"reasoning_tokens": usage.reasoning},
                "total_tokens": usage.prompt() + usage.output,
            });
        }
        response
    }

    fn events(&self, _request: &Request, whole: &Value) -> Vec<String> {
        let mut opening = whole.clone();
        opening["status"] = json!("in_progress");
        opening["output"] = json!([]);
        opening["usage"] = Value::Null;
        let mut events = vec![json!({"type": "response.created", "response": opening})];
        for (index, item) in items(&whole["output"]).iter().enumerate() {
            events.extend(item_events(item).into_iter().map(|mut event| {
                event["output_index"] = index.into();
                event
            }));
        }
        let closing = format!("response.{}", string(&whole["status"]));
        events.push(json!({"type": closing, "response": whole}));
        let numbered = events.into_iter().enumerate().map(|(number, mut event)| {
            event["sequence_number"] = number.into();
            named_event(&event)
        });
        numbered.collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        Chat.error(status, message)
    }
}

/// The input of a request as messages, with all that the model said in one turn as one.
pub(crate) fn conversation(body: &Value) -> Vec<Value> {
    if body["input"].is_string() {
        return vec![json!({"role": "user", "content": body["input"]})];
    }
    let messages = items(&body["input"]).iter().map(|item| match string(&item["type"]) {
        "reasoning" | "function_call" | "custom_tool_call" => json!({"role": "assistant"}),
        "function_call_output" | "custom_tool_call_output" => {
            json!({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        }
        _ => item.clone(),
    });
    let mut messages: Vec<Value> = messages.collect();
    messages.dedup_by(|next, last| next["role"] == "assistant" && last["role"] == "assistant");
    messages
}

fn compacts(request: &Request) -> bool {
    request.path.ends_with("/compact")
}

fn item_events(item: &Value) -> Vec<Value> {
    let mut start = item.clone();
    let mut middle = Vec::new();
    let delta = |kind: &str, text: &Value| {
        let event = |piece| {
            json!({
                "type": format!("response.{kind}.delta"), "item_id": item["id"],
                "content_index": 0, "delta": piece,
            })
        };
        fragments(string(text)).into_iter().map(event).collect::<Vec<_>>()
    };
    match string(&item["type"]) {
        "message" => {
            start["content"] = json!([]);
            middle.push(json!({
                "type": "response.content_part.added", "item_id": item["id"], "content_index": 0,
                "part": {"type": "output_text", "text": "", "annotations": []},
            }));
            middle.extend(delta("output_text", &item["content"][0]["text"]));
        }
        "function_call" => {
            start["arguments"] = json!("");
            middle = delta("function_call_arguments", &item["arguments"]);
        }
        "custom_tool_call" => {
            start["input"] = json!("");
            middle = delta("custom_tool_call_input", &item["input"]);
        }
        _ => {}
    }
    let added = json!({"type": "response.output_item.added", "item": start});
    let done = json!({"type": "response.output_item.done", "item": item});
    [vec![added], middle, vec![done]].concat()
}
