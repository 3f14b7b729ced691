//! OpenAI Chat Completions.

use serde_json::{Value, json};

use crate::reply::Part;
use crate::request::{items, string};
use crate::wire::{Dialect, OpenCalls, fragments, require, require_tool_name};
use crate::{Reply, Request};

pub(crate) struct Chat;

impl Dialect for Chat {
    fn validate(&self, request: &Request) -> Result<(), String> {
        let body = &request.body;
        let reasons = reasons(request);
        validate_temperature(request)?;
        let is_new = ["gpt-5.6", "gpt-6"].iter().any(|start| request.model().starts_with(start));
        let may_have_tools = !is_new || body["reasoning_effort"] == "none";
        let tools_fit = may_have_tools || items(&body["tools"]).is_empty();
        require(tools_fit, "function tools with reasoning need /v1/responses")?;
        require(!reasons || body["max_tokens"].is_null(), "this model takes no max_tokens")?;
        require(request.output_limit() != Some(0), "the output limit must be above 0")?;
        let options_fit = body["stream"] == true || body["stream_options"].is_null();
        require(options_fit, "stream_options needs stream")?;
        for tool in items(&body["tools"]) {
            require_tool_name(string(&tool["function"]["name"]))?;
        }

        let mut open = OpenCalls::default();
        for message in request.messages() {
            let calls = items(&message["tool_calls"]);
            let has_content = message["content"].is_string() || message["content"].is_array();
            require(has_content || !calls.is_empty(), "a message has no content")?;
            require(message["tool_calls"] != json!([]), "tool_calls is empty")?;
            match string(&message["role"]) {
                "tool" => open.answer(string(&message["tool_call_id"]))?,
                "system" | "developer" | "user" | "assistant" => open.require_none()?,
                role => return Err(format!("unknown role `{role}`")),
            }
            for call in calls {
                require(call["function"]["arguments"].is_string(), "arguments must be a string")?;
                open.0.push(string(&call["id"]));
            }
        }
        open.require_none()
    }

    fn plain(&self, request: &Request, reply: &Reply) -> Value {
        let turn = request.turn();
        let mut message = json!({"role": "assistant", "content": null});
        let mut calls = Vec::new();
        let append = |to: &mut Value, text: &str| *to = json!([string(to), text].concat());
        for part in &reply.parts {
            match part {
                Part::Thinking(text) => append(&mut message["reasoning_content"], text),
                Part::Text(text) => append(&mut message["content"], text),
                Part::Tool(name, input) => {
                    let arguments = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
                    calls.push(json!({
                        "id": format!("call_{turn}_{}", calls.len()), "type": "function",
                        "function": {"name": name, "arguments": arguments},
                    }));
                }
                Part::Custom(name, input) => calls.push(json!({
                    "id": format!("call_{turn}_{}", calls.len()), "type": "function",
                    "function": {"name": name, "arguments": json!({"input": input}).to_string()},
                })),
            }
        }
        if reply.calls_tools() {
            message["tool_calls"] = calls.into();
        }
        let finish_reason = match (reply.cut_short, reply.calls_tools()) {
            (true, _) => "length",
            (false, true) => "tool_calls",
            (false, false) => "stop",
        };
        let mut completion = json!({
            "id": format!("chatcmpl-{turn}"), "object": "chat.completion", "created": 1,
            "model": request.model(),
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        });
        if let Some(usage) = reply.usage_for(request) {
            let (prompt, written) = (usage.prompt(), usage.written());
            completion["usage"] = json!({
                "prompt_tokens": prompt,
                "completion_tokens": usage.output,
                "total_tokens": prompt + usage.output,
                "prompt_tokens_details":
                    {"cached_tokens": usage.cache_read, "cache_write_tokens": written},
                "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
            });
        }
        completion
    }

    fn events(&self, request: &Request, whole: &Value) -> Vec<String> {
        let choice = &whole["choices"][0];
        let mut deltas = vec![json!({"role": "assistant"})];
        for name in ["reasoning_content", "content"] {
            let pieces = fragments(string(&choice["message"][name]));
            deltas.extend(pieces.iter().map(|piece| json!({name: piece})));
        }
        for (index, call) in items(&choice["message"]["tool_calls"]).iter().enumerate() {
            let mut opening = call.clone();
            opening["index"] = index.into();
            opening["function"]["arguments"] = json!("");
            deltas.push(json!({"tool_calls": [opening]}));
            for piece in fragments(string(&call["function"]["arguments"])) {
                let call = json!({"index": index, "function": {"arguments": piece}});
                deltas.push(json!({"tool_calls": [call]}));
            }
        }

        let chunk = |choices: Value| {
            json!({
                "id": whole["id"], "object": "chat.completion.chunk", "created": whole["created"],
                "model": whole["model"], "choices": choices,
            })
        };
        let step = |delta: Value, reason: &Value| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": reason}]))
        };
        let mut chunks: Vec<_> = deltas.into_iter().map(|d| step(d, &Value::Null)).collect();
        chunks.push(step(json!({}), &choice["finish_reason"]));
        if request.body["stream_options"]["include_usage"] == true && whole["usage"].is_object() {
            let mut last = chunk(json!([]));
            last["usage"] = whole["usage"].clone();
            chunks.push(last);
        }
        let data = chunks.iter().map(Value::to_string).chain(["[DONE]".to_owned()]);
        data.map(|data| format!("data: {data}\n\n")).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let (kind, code) = match status {
            401 => ("invalid_request_error", Some("invalid_api_key")),
            404 => ("invalid_request_error", Some("model_not_found")),
            429 => ("rate_limit_error", Some("rate_limit_exceeded")),
            500.. => ("server_error", None),
            _ => ("invalid_request_error", None),
        };
        json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
    }
}

/// Whether the model is one of OpenAI's that reason unless they are told not to.
fn reasons(request: &Request) -> bool {
    ["gpt-5", "gpt-6"].iter().any(|start| request.model().starts_with(start))
}

pub(crate) fn validate_temperature(request: &Request) -> Result<(), String> {
    let body = &request.body;
    let is_off = body["reasoning_effort"] == "none" || body["reasoning"]["effort"] == "none";
    let is_usual = body["temperature"].as_f64().is_none_or(|it| it == 1.0);
    // The models in between reason only when they are asked to.
    let is_idle =
        ["gpt-5.1", "gpt-5.2", "gpt-5.4"].iter().any(|it| request.model().starts_with(it));
    require(!reasons(request) || is_off || is_idle || is_usual, "this model takes no temperature")
}
