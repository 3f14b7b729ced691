//! Writes a conversation as a request. What has been sent once is always written the same way.

use provost_core::id::ModelName;
use provost_core::price::Price;
use provost_gateway::Dialect;
use serde_json::{Value, json};

use super::conversation::{Conversation, Entry};
use super::reply::{Call, Reply};
use crate::tools::{Registry, Tool};

/// Room for a large patch and the thinking before it. More would tie up more of the budget.
const OUTPUT_LIMIT: u64 = 16_384;

/// The models known to take each kind of `thinking`. Any other is left to its own default.
const THINK_ON_A_BUDGET: &[&str] = &[
    "claude-3-7-sonnet",
    "claude-haiku-4-5",
    "claude-opus-4-0",
    "claude-opus-4-1",
    "claude-opus-4-5",
    "claude-opus-4-2025",
    "claude-sonnet-4-0",
    "claude-sonnet-4-5",
    "claude-sonnet-4-2025",
];
const THINK_ADAPTIVELY: &[&str] =
    &["claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-sonnet-4-6"];
const LEAST_THINKING: u64 = 1024;

/// What Google takes in place of a signature, on a call that another model has made.
const UNSIGNED: &str = "skip_thought_signature_validator";

/// The output shares the window, so a small one must keep most of it for the prompt.
pub(super) fn output_limit(price: &Price, window: u64) -> u64 {
    price.output_limit.unwrap_or(OUTPUT_LIMIT).min(OUTPUT_LIMIT).min(window / 4).max(1)
}

pub(super) fn write(
    dialect: Dialect,
    model: &ModelName,
    limit: u64,
    conversation: &Conversation,
    tools: &Registry,
) -> Value {
    let mut request = match dialect {
        Dialect::Messages => messages(conversation, tools.tools()),
        Dialect::Chat => chat(model, conversation, tools.tools()),
        Dialect::Responses => responses(conversation, tools.tools()),
    };
    // In Chat, the gateway renames the limit for servers that know it by another name.
    let name = if dialect == Dialect::Responses { "max_output_tokens" } else { "max_tokens" };
    request[name] = json!(limit);
    request["stream"] = json!(true);
    if let Some(thinking) = thinking(model, limit).filter(|_| dialect == Dialect::Messages) {
        request["thinking"] = thinking;
    }
    request
}

fn thinking(model: &ModelName, limit: u64) -> Option<Value> {
    let among = |names: &[&str]| names.iter().any(|name| model.model().starts_with(name));
    if among(THINK_ADAPTIVELY) {
        return Some(json!({"type": "adaptive"}));
    }
    (among(THINK_ON_A_BUDGET) && limit / 4 >= LEAST_THINKING)
        .then(|| json!({"type": "enabled", "budget_tokens": limit / 4}))
}

fn messages(conversation: &Conversation, tools: &[Tool]) -> Value {
    let marker = json!({"type": "ephemeral"});
    // Each reply, and before it the blocks of the user's message that it answers.
    let mut inputs: Vec<Vec<Value>> = vec![Vec::new()];
    let mut replies = Vec::new();
    for entry in conversation.entries() {
        match entry {
            Entry::User(_, text) => inputs[replies.len()].push(text_block(text)),
            Entry::Model(reply) if reply.is_blank() => {}
            Entry::Model(reply) => {
                replies.push(said(reply, Dialect::Messages));
                let result = |(id, ok, text): (&str, bool, &str)| json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": !ok});
                inputs.push(results(reply).map(result).collect());
            }
        }
    }
    // The last marker writes the cache. The one before it reads what the last call wrote, however
    // many blocks have come since.
    for block in inputs.iter_mut().rev().take(2).filter_map(|blocks| blocks.last_mut()) {
        block["cache_control"] = marker.clone();
    }
    let mut replies = replies.into_iter();
    let messages = inputs.into_iter().flat_map(|blocks| {
        std::iter::once(json!({"role": "user", "content": blocks})).chain(replies.next())
    });
    let tool = |Tool { id, description, schema, .. }: &Tool| json!({"name": id, "description": description, "input_schema": schema});
    json!({
        "tools": Value::from_iter(tools.iter().map(tool)),
        "system": [{"type": "text", "text": conversation.system(), "cache_control": marker}],
        "messages": Value::from_iter(messages),
    })
}

fn chat(model: &ModelName, conversation: &Conversation, tools: &[Tool]) -> Value {
    let mut messages = vec![json!({"role": "system", "content": conversation.system()})];
    for entry in conversation.entries() {
        match entry {
            Entry::User(_, text) => {
                // Many chat templates reject two messages of the user's in a row.
                let earlier = messages.pop_if(|last| last["role"] == "user");
                let earlier = earlier.as_ref().and_then(|message| message["content"].as_str());
                let text =
                    earlier.map_or_else(|| text.clone(), |first| format!("{first}\n\n{text}"));
                messages.push(json!({"role": "user", "content": text}));
            }
            Entry::Model(reply) if reply.is_blank() => {}
            Entry::Model(reply) => {
                let mut message = said(reply, Dialect::Chat);
                if let Some(call) = message.pointer_mut("/tool_calls/0")
                    && model.model().starts_with("gemini-")
                    && call["extra_content"].is_null()
                {
                    call["extra_content"] = json!({"google": {"thought_signature": UNSIGNED}});
                }
                messages.push(message);
                messages.extend(results(reply).map(|(id, ok, text)| {
                    json!({"role": "tool", "tool_call_id": id, "content": marked(ok, text)})
                }));
            }
        }
    }
    let tool = |Tool { id, description, schema, .. }: &Tool| {
        let function = json!({"name": id, "description": description, "parameters": schema});
        json!({"type": "function", "function": function})
    };
    json!({"tools": Value::from_iter(tools.iter().map(tool)), "messages": messages})
}

fn responses(conversation: &Conversation, tools: &[Tool]) -> Value {
    let mut input = Vec::new();
    for entry in conversation.entries() {
        match entry {
            Entry::User(_, text) => input.push(json!({"role": "user", "content": text})),
            Entry::Model(reply) if reply.is_blank() => {}
            Entry::Model(reply) => {
                if let Value::Array(items) = said(reply, Dialect::Responses) {
                    input.extend(items);
                }
                input.extend(results(reply).map(|(id, ok, text)| {
                    json!({"type": "function_call_output", "call_id": id, "output": marked(ok, text)})
                }));
            }
        }
    }
    // Left to itself, the provider would make every optional argument a required one.
    let tool = |Tool { id, description, schema, .. }: &Tool| {
        json!({
            "type": "function", "name": id, "description": description, "parameters": schema,
            "strict": false,
        })
    };
    // The record has the whole conversation, so the reasoning travels with it and is not stored.
    json!({
        "tools": Value::from_iter(tools.iter().map(tool)),
        "instructions": conversation.system(),
        "input": input,
        "store": false,
        "include": ["reasoning.encrypted_content"],
    })
}

/// A reply as a message, or in Responses as a list of items. Only its words and calls carry over
/// to a model of another dialect.
fn said(reply: &Reply, dialect: Dialect) -> Value {
    let calls = reply.calls.iter();
    match dialect {
        _ if dialect == reply.original.0 => reply.original.1.clone(),
        Dialect::Messages => {
            let words = (!reply.text.trim().is_empty()).then(|| text_block(&reply.text));
            let block = |call: &Call| json!({"type": "tool_use", "id": call.id, "name": call.tool_id, "input": call.input()});
            let content = Value::from_iter(words.into_iter().chain(calls.map(block)));
            json!({"role": "assistant", "content": content})
        }
        Dialect::Chat => {
            let mut message = json!({"role": "assistant", "content": reply.text});
            if !reply.calls.is_empty() {
                message["tool_calls"] = Value::from_iter(calls.map(|call| {
                    let function =
                        json!({"name": call.tool_id, "arguments": call.input().to_string()});
                    json!({"id": call.id, "type": "function", "function": function})
                }));
            }
            message
        }
        Dialect::Responses => {
            let words = json!({"role": "assistant", "content": reply.text});
            let words = (!reply.text.trim().is_empty()).then_some(words);
            Value::from_iter(words.into_iter().chain(calls.map(|call| {
                json!({
                    "type": "function_call", "call_id": call.id, "name": call.tool_id,
                    "arguments": call.input().to_string(),
                })
            })))
        }
    }
}

/// A result's text, for the dialects that have no mark for an error.
fn marked(ok: bool, text: &str) -> String {
    if ok { text.to_owned() } else { format!("error: {text}") }
}

/// Each call's id, whether it worked, and its text.
fn results(reply: &Reply) -> impl Iterator<Item = (&str, bool, &str)> {
    reply.calls.iter().filter_map(|call| {
        call.result.as_ref().map(|(ok, text)| (call.id.as_str(), *ok, text.as_str()))
    })
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
