//! Anthropic Messages.

use serde_json::{Value, json};

use crate::reply::Part;
use crate::request::{items, string};
use crate::wire::{
    Dialect, OpenCalls, fragments, named_event, require, require_tool_name, signature,
};
use crate::{Reply, Request};

pub(crate) struct Messages;

impl Dialect for Messages {
    fn validate(&self, request: &Request) -> Result<(), String> {
        let body = &request.body;
        let version = request.headers.get("anthropic-version");
        let samples = version.ok_or("anthropic-version is missing")?.as_str() < "2026-10-21";
        for name in ["temperature", "top_p", "top_k"] {
            require(samples || body[name].is_null(), format!("this version has no {name}"))?;
        }
        let limit = body["max_tokens"].as_u64().filter(|limit| *limit > 0);
        let limit = limit.ok_or("max_tokens must be a number above 0")?;
        if body["thinking"]["type"] == "enabled" {
            let budget = body["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
            let valid = (1024..limit).contains(&budget);
            require(valid, "budget_tokens must be at least 1024, and below max_tokens")?;
        }
        for tool in items(&body["tools"]) {
            require_tool_name(string(&tool["name"]))?;
            let has_schema = tool["type"].is_string() || tool["input_schema"]["type"] == "object";
            require(has_schema, "a tool's input_schema must be of the type object")?;
        }

        let content = request.messages().iter().flat_map(|message| items(&message["content"]));
        let blocks = items(&body["tools"]).iter().chain(items(&body["system"])).chain(content);
        let mut markers = usize::from(body["cache_control"].is_object());
        for block in blocks.flat_map(|block| [block].into_iter().chain(items(&block["content"]))) {
            validate_block(block)?;
            markers += usize::from(block["cache_control"].is_object());
        }
        require(markers <= 4, format!("at most 4 blocks may have cache_control, not {markers}"))?;
        validate_order(request.messages())
    }

    fn plain(&self, request: &Request, reply: &Reply) -> Value {
        let turn = request.turn();
        let mut ids = (0..).map(|index| format!("toolu_{turn}_{index}"));
        let content = reply.parts.iter().map(|part| match part {
            Part::Thinking(text) => {
                json!({"type": "thinking", "thinking": text, "signature": signature(text)})
            }
            Part::Text(text) => json!({"type": "text", "text": text}),
            Part::Tool(name, input) => {
                json!({"type": "tool_use", "id": ids.next(), "name": name, "input": input})
            }
            Part::Custom(name, text) => {
                json!({"type": "tool_use", "id": ids.next(), "name": name, "input": {"input": text}})
            }
        });
        let stop_reason = match (reply.cut_short, reply.calls_tools()) {
            (true, _) => "max_tokens",
            (false, true) => "tool_use",
            (false, false) => "end_turn",
        };
        let mut message = json!({
            "id": format!("msg_{turn}"), "type": "message", "role": "assistant",
            "model": request.model(), "content": content.collect::<Value>(),
            "stop_reason": stop_reason, "stop_sequence": null,
        });
        if let Some(usage) = reply.usage_for(request) {
            message["usage"] = json!({
                "input_tokens": usage.input,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write + usage.cache_write_1h,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": usage.cache_write,
                    "ephemeral_1h_input_tokens": usage.cache_write_1h,
                },
                "output_tokens": usage.output,
            });
        }
        message
    }

    fn events(&self, _request: &Request, whole: &Value) -> Vec<String> {
        let mut opening = whole.clone();
        opening["content"] = json!([]);
        opening["stop_reason"] = Value::Null;
        let stop = json!({"stop_reason": whole["stop_reason"], "stop_sequence": null});
        let mut closing = json!({"type": "message_delta", "delta": stop});
        if let Some(usage) = opening.get_mut("usage") {
            closing["usage"] = json!({"output_tokens": usage["output_tokens"]});
            usage["output_tokens"] = json!(1);
        }

        let mut events =
            vec![json!({"type": "message_start", "message": opening}), json!({"type": "ping"})];
        for (index, block) in items(&whole["content"]).iter().enumerate() {
            let (start, deltas) = split_block(block.clone());
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": start}),
            );
            for delta in deltas {
                events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        events.extend([closing, json!({"type": "message_stop"})]);
        events.iter().map(named_event).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }
}

/// A block as it opens in a stream, and the deltas that fill it.
fn split_block(mut block: Value) -> (Value, Vec<Value>) {
    let mut deltas = Vec::new();
    for name in ["text", "thinking"] {
        if let Some(Value::String(text)) = block.get_mut(name) {
            let pieces = fragments(&std::mem::take(text)).into_iter();
            deltas
                .extend(pieces.map(|piece| json!({"type": format!("{name}_delta"), name: piece})));
        }
    }
    if let Some(Value::String(signature)) = block.get_mut("signature") {
        deltas.push(json!({"type": "signature_delta", "signature": std::mem::take(signature)}));
    }
    if let Some(input) = block.get_mut("input") {
        for piece in fragments(&std::mem::replace(input, json!({})).to_string()) {
            deltas.push(json!({"type": "input_json_delta", "partial_json": piece}));
        }
    }
    (block, deltas)
}

fn validate_block(block: &Value) -> Result<(), String> {
    match string(&block["type"]) {
        "text" => require(!string(&block["text"]).trim().is_empty(), "a text block is empty"),
        "thinking" => {
            require(block["cache_control"].is_null(), "a thinking block has cache_control")?;
            let signed = block["signature"] == signature(string(&block["thinking"]));
            require(signed, "a thinking block does not match its signature")
        }
        "tool_use" => require(block["input"].is_object(), "the input of a tool_use is no object"),
        "tool_result" if block["is_error"] == true => {
            require(!is_empty(&block["content"]), "a tool_result with is_error is empty")
        }
        _ => Ok(()),
    }
}

fn validate_order(messages: &[Value]) -> Result<(), String> {
    let mut open = OpenCalls::default();
    for message in messages {
        let role = string(&message["role"]);
        require(matches!(role, "user" | "assistant" | "system"), format!("unknown role `{role}`"))?;
        require(!is_empty(&message["content"]), "a message has no content")?;
        if message["content"].is_string() || role != "user" {
            open.require_none()?;
        }
        for block in items(&message["content"]) {
            match (role, string(&block["type"])) {
                ("assistant", "tool_use") => open.0.push(string(&block["id"])),
                ("assistant", _) => {}
                (_, "tool_result") => open.answer(string(&block["tool_use_id"]))?,
                _ => open.require_none()?,
            }
        }
    }
    open.require_none()
}

fn is_empty(content: &Value) -> bool {
    string(content).is_empty() && items(content).is_empty()
}
