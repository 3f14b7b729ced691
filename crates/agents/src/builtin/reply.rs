//! Reads a model's reply in any dialect, and keeps it in a shape that can be sent back.

use provost_core::activity::StagedFile;
use provost_core::window::tokens;
use provost_gateway::Dialect;
use serde_json::{Map, Value, json};

use super::prompt;

pub(super) struct Reply {
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) finish: Finish,
    /// The dialect that it came in, and its message with all that was signed or is unknown intact.
    pub(super) original: (Dialect, Value),
    /// About how many tokens that message is.
    pub(super) tokens: u64,
}

/// How a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Finish {
    Whole,
    Empty,
    CutShort,
    Refused,
}

/// One use of a tool, and how far it has come.
#[derive(Clone)]
pub(super) struct Call {
    /// Unique within the conversation.
    pub(super) id: String,
    pub(super) tool_id: String,
    /// An object, or what is wrong with them.
    pub(super) arguments: Result<Value, String>,
    pub(super) started: bool,
    pub(super) staged: Option<Vec<StagedFile>>,
    /// Whether it worked, and what the model is told.
    pub(super) result: Option<(bool, String)>,
}

impl Reply {
    /// `unique` turns the id that the server gave a call into the one that it goes by.
    pub(super) fn read(reply: &Value, unique: &mut dyn FnMut(&str) -> String) -> Self {
        let choice = reply.get("choices").map(|choices| &choices[0]);
        let reason = match (choice, reply.get("incomplete_details")) {
            (Some(choice), _) => &choice["finish_reason"],
            (None, Some(details)) => &details["reason"],
            (None, None) => &reply["stop_reason"],
        };
        let finish = match string(reason) {
            "length" | "max_tokens" | "model_context_window_exceeded" => Finish::CutShort,
            "refusal" | "content_filter" => Finish::Refused,
            _ if reply["status"] == "incomplete" => Finish::CutShort,
            _ => Finish::Whole,
        };
        let mut reply = match choice {
            Some(choice) => Self::chat(&choice["message"], finish, unique),
            None if reply["output"].is_array() => Self::responses(&reply["output"], finish, unique),
            None => Self::messages(&reply["content"], finish, unique),
        };
        // Half a patch or half a command can look whole.
        if let Some(last) = reply.calls.last_mut().filter(|_| finish == Finish::CutShort) {
            last.arguments = Err("this call was cut off at the output limit and did not run. \
                Send less at a time, such as a large file in several patches"
                .into());
        }
        reply.tokens = tokens(&reply.original.1.to_string());
        if reply.finish == Finish::Whole && reply.is_blank() {
            reply.finish = Finish::Empty;
        }
        reply
    }

    /// Whether it has neither words nor calls. Providers reject such a message in a request.
    pub(super) fn is_blank(&self) -> bool {
        self.calls.is_empty() && self.text.trim().is_empty()
    }

    /// Whether it is neither an answer nor has a call that can run.
    pub(super) fn is_dud(&self) -> bool {
        self.finish == Finish::Empty || self.finish == Finish::CutShort && self.calls.len() <= 1
    }

    fn messages(content: &Value, finish: Finish, unique: &mut dyn FnMut(&str) -> String) -> Self {
        let (mut texts, mut calls, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        for block in items(content).iter().filter(|block| block.is_object()) {
            let mut kept = block.clone();
            match string(&block["type"]) {
                "text" if string(&block["text"]).trim().is_empty() => continue,
                "text" => texts.push(string(&block["text"])),
                "thinking" if finish != Finish::Whole && string(&block["signature"]).is_empty() => {
                    continue;
                }
                "tool_use" if finish == Finish::Refused => continue,
                "tool_use" => {
                    let call =
                        Call::new(unique(string(&block["id"])), &block["name"], &block["input"]);
                    (kept["id"], kept["input"]) = (json!(call.id), call.input());
                    calls.push(call);
                }
                _ => {}
            }
            blocks.push(kept);
        }
        let original = (Dialect::Messages, json!({"role": "assistant", "content": blocks}));
        Self { text: texts.join("\n\n"), calls, finish, original, tokens: 0 }
    }

    fn chat(message: &Value, finish: Finish, unique: &mut dyn FnMut(&str) -> String) -> Self {
        let refusal = string(&message["refusal"]);
        let finish = if refusal.is_empty() { finish } else { Finish::Refused };
        let parts = items(&message["content"]).iter().map(|part| string(&part["text"]));
        let text: String = parts.chain([string(&message["content"]), refusal]).collect();

        let (mut calls, mut sent) = (Vec::new(), Vec::new());
        for given in items(&message["tool_calls"]).iter().filter(|_| finish != Finish::Refused) {
            let function = &given["function"];
            let call =
                Call::new(unique(string(&given["id"])), &function["name"], &function["arguments"]);
            let arguments = call.spelled(&function["arguments"]);
            let mut kept = fields(given);
            kept["id"] = json!(call.id);
            kept["type"] = json!("function");
            kept["function"] = json!({"name": call.tool_id, "arguments": arguments});
            sent.push(kept);
            calls.push(call);
        }

        let mut kept = message.as_object().cloned().unwrap_or_default();
        kept.retain(|name, value| name != "tool_calls" && !value.is_null());
        kept.insert("role".into(), json!("assistant"));
        kept.entry("content").or_insert(json!(text));
        kept.extend((!sent.is_empty()).then(|| ("tool_calls".into(), sent.into())));
        Self { text, calls, finish, original: (Dialect::Chat, kept.into()), tokens: 0 }
    }

    fn responses(output: &Value, finish: Finish, unique: &mut dyn FnMut(&str) -> String) -> Self {
        let messages = items(output).iter().filter(|item| item["type"] == "message");
        let parts: Vec<_> = messages.flat_map(|message| items(&message["content"])).collect();
        let is_refused = parts.iter().any(|part| part["type"] == "refusal");
        let finish = if is_refused { Finish::Refused } else { finish };
        let texts = parts.iter().map(|part| string(part.get("text").unwrap_or(&part["refusal"])));
        let text = texts.collect::<Vec<_>>().join("\n\n");

        let (mut calls, mut sent) = (Vec::new(), Vec::new());
        for item in items(output).iter().filter(|item| item.is_object()) {
            let mut kept = item.clone();
            match string(&item["type"]) {
                // It would stand for an item that the provider has not stored.
                "reasoning" if item["encrypted_content"].is_null() => continue,
                "function_call" if finish == Finish::Refused => continue,
                "function_call" => {
                    let id = unique(string(&item["call_id"]));
                    let call = Call::new(id, &item["name"], &item["arguments"]);
                    kept["call_id"] = json!(call.id);
                    kept["arguments"] = json!(call.spelled(&item["arguments"]));
                    calls.push(call);
                }
                _ => {}
            }
            sent.push(kept);
        }
        // Reasoning is rejected without the item that it led to.
        while sent.pop_if(|last| last["type"] == "reasoning").is_some() {}
        Self { text, calls, finish, original: (Dialect::Responses, sent.into()), tokens: 0 }
    }
}

impl Call {
    fn new(id: String, name: &Value, arguments: &Value) -> Self {
        let parsed = match arguments {
            Value::Null => Ok(json!({})),
            Value::String(text) if text.trim().is_empty() => Ok(json!({})),
            Value::String(text) => serde_json::from_str(text),
            given => Ok(given.clone()),
        };
        let arguments = match parsed {
            Ok(object @ Value::Object(_)) => Ok(object),
            Ok(_) => Err("bad arguments: they must be a JSON object".to_owned()),
            Err(fault) => Err(format!("bad arguments: they are not valid JSON: {fault}")),
        };
        let tool_id = string(name).to_owned();
        Self { id, tool_id, arguments, started: false, staged: None, result: None }
    }

    pub(super) fn is_question(&self) -> bool {
        self.tool_id == "ask_user"
    }

    pub(super) fn is_read(&self) -> bool {
        self.tool_id == "fs_read"
    }

    /// Whether its result is worth taking out. A user's answer cannot be had again by reading.
    pub(super) fn can_be_cleared(&self) -> bool {
        let is_long = |(_, text): &(bool, String)| text.len() > 8 * prompt::ELIDED.len();
        !self.is_question() && self.result.as_ref().is_some_and(is_long)
    }

    /// Its arguments as text. Servers parse those of earlier calls, and reject broken ones.
    fn spelled(&self, given: &Value) -> String {
        match string(given) {
            text if serde_json::from_str::<Map<_, _>>(text).is_ok() => text.to_owned(),
            _ => self.input().to_string(),
        }
    }

    /// Its arguments as they go back to the provider.
    pub(super) fn input(&self) -> Value {
        self.arguments.clone().unwrap_or_else(|_| json!({}))
    }
}

/// The tokens of the prompt that `reply` answers, as its provider counted them; else 0.
pub(super) fn prompt_tokens(reply: &Value) -> u64 {
    let count = |name: &str| reply["usage"][name].as_u64();
    let parts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let sum = parts.into_iter().filter_map(count).fold(0, u64::saturating_add);
    count("prompt_tokens").unwrap_or(sum)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `value` if it is an object, or else an empty one; either takes new fields.
fn fields(value: &Value) -> Value {
    value.as_object().cloned().unwrap_or_default().into()
}
