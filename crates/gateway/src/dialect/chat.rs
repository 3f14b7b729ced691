//! OpenAI Chat Completions: its requests and plain replies.

use provost_core::budget::Usage;
use provost_core::id::ModelName;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{Assembler, Attachment, Fields, Protocol, chat_stream, costly_option, field, items};
use crate::generation::{image_tokens, is_by_openai, priority_premium};

const LIMITS: [&str; 2] = ["max_completion_tokens", "max_tokens"];

const COSTLY_OPTIONS: &[(&str, &[&str])] = &[
    ("n", &["1"]),
    ("best_of", &["1"]),
    ("service_tier", &["auto", "default", "flex"]),
    ("web_search_options", &[]),
    ("search_parameters", &[]),
    ("prediction", &[]),
    ("audio", &[]),
    ("modalities", &[r#"["text"]"#]),
    // OpenRouter's paid extras, and its fallback to other models.
    ("plugins", &[]),
    ("models", &[]),
];

pub(crate) struct Chat;

impl Protocol for Chat {
    fn provider(&self) -> &'static str {
        "openai"
    }

    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn counter(&self) -> Option<&'static dyn Protocol> {
        Some(&super::Responses::Create)
    }

    fn unbounded(&self, request: &Fields) -> Option<String> {
        // These search unasked, and each search has a fee.
        let model = field(request, "model").as_str().unwrap_or_default();
        if ["-search-", ":online"].iter().any(|mark| model.contains(mark)) {
            return Some("a model that searches the web".to_owned());
        }
        let kinds = items(field(request, "tools")).iter().filter_map(|tool| tool["type"].as_str());
        let mut server_tools = kinds.filter(|kind| !matches!(*kind, "function" | "custom"));
        (server_tools.next().map(|kind| format!("the server-side `{kind}`")))
            .or_else(|| costly_option(request, COSTLY_OPTIONS))
    }

    fn overhead(&self, request: &Fields) -> u64 {
        // A chat template may add a system prompt of its own, and instructions for tools.
        if items(field(request, "tools")).is_empty() { 128 } else { 1024 }
    }

    fn attachment(&self, model: &ModelName, part: &Value) -> Option<Attachment> {
        match part["type"].as_str()? {
            "image_url" => Some(Attachment::Image(image_tokens(model.model()))),
            "file" => Some(Attachment::Document),
            "input_audio" | "audio_url" | "video_url" => Some(Attachment::Recording),
            _ => None,
        }
    }

    fn caches_unasked(&self) -> bool {
        true
    }

    fn output_limit(&self, request: &Fields) -> Option<u64> {
        LIMITS.iter().find_map(|name| field(request, name).as_u64())
    }

    /// OpenAI's reasoning models reject `max_tokens`, while some other servers silently ignore
    /// its successor. So the request carries the one that will be obeyed.
    fn limit_output(&self, request: &mut Fields, limit: u64, official: bool) {
        let model = field(request, "model").as_str().unwrap_or_default();
        let [new, old] = LIMITS;
        let (obeyed, other) = if is_by_openai(model) || (official && !model.starts_with("gem")) {
            (new, old)
        } else {
            (old, new)
        };
        request.shift_remove(other);
        request.insert(obeyed.into(), limit.into());
    }

    fn ask_for_usage(&self, request: &mut Fields) {
        let mut options = field(request, "stream_options").as_object().cloned().unwrap_or_default();
        options.insert("include_usage".into(), true.into());
        request.insert("stream_options".into(), options.into());
    }

    fn assembler(&self, request: &Fields) -> Box<dyn Assembler> {
        Box::new(chat_stream::Reply::new(wants_usage(request)))
    }

    fn as_stream(&self, request: &Fields, reply: &Value) -> String {
        chat_stream::of(reply, wants_usage(request))
    }

    fn is_reply(&self, body: &Value) -> bool {
        body["choices"].is_array()
    }

    fn usage(&self, reply: &Value) -> Option<Usage> {
        usage(&reply["usage"], "prompt", "completion")
    }

    fn premium(&self, reply: &Value) -> u64 {
        match reply["service_tier"].as_str() {
            Some("priority" | "fast") => {
                priority_premium(reply["model"].as_str().unwrap_or_default())
            }
            Some("ultrafast") => 500,
            _ => 0,
        }
    }

    fn error(&self, status: StatusCode, message: &str) -> Value {
        let kind = if status.is_server_error() { "server_error" } else { "invalid_request_error" };
        json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
    }
}

/// Reads OpenAI's counts, whose names begin with each protocol's words for `input` and `output`.
pub(super) fn usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let prompt = usage[format!("{input}_tokens")].as_u64()?;
    let details = &usage[format!("{input}_tokens_details")];
    let cache_read = details["cached_tokens"].as_u64().unwrap_or(0).min(prompt);
    let uncached = prompt - cache_read;
    let written = details["cache_write_tokens"].as_u64().unwrap_or(0).min(uncached);
    // OpenAI's twelve hours cost what Anthropic's one hour does: twice the input price.
    let kept_long = details["cache_write_tokens_details"]["ttl_12h_tokens"].as_u64();
    let cache_write_1h = kept_long.unwrap_or(0).min(written);
    // Some compatible servers, Google's among them, count reasoning in the total alone.
    let beyond_prompt = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(prompt);
    Some(Usage {
        input: uncached - written,
        cache_read,
        cache_write: written - cache_write_1h,
        cache_write_1h,
        output: usage[format!("{output}_tokens")].as_u64()?.max(beyond_prompt),
        reasoning: usage[format!("{output}_tokens_details")]["reasoning_tokens"].as_u64(),
    })
}

fn wants_usage(request: &Fields) -> bool {
    field(request, "stream_options")["include_usage"] == true
}
