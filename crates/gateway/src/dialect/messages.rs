//! Anthropic Messages: its requests and plain replies.

use provost_core::budget::Usage;
use provost_core::id::ModelName;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{
    Assembler, Attachment, Fields, Protocol, SHORTEST_ANSWER, costly_option, field, items,
    messages_stream, messages_tools,
};

const LEAST_THINKING: u64 = 1024;

/// Room for the instructions that a request for a compaction gets from the provider.
const SUMMARY_PROMPT: u64 = 4096;

/// How many percent more a call costs that is kept to the United States.
const US_PREMIUM: u64 = 10;

const COSTLY_OPTIONS: &[(&str, &[&str])] = &[
    ("mcp_servers", &[]),
    ("container", &[]),
    ("fallbacks", &[]),
    ("speed", &["standard"]),
    ("inference_geo", &["global"]),
];

pub(crate) struct Messages;

impl Protocol for Messages {
    fn provider(&self) -> &'static str {
        "anthropic"
    }

    fn path(&self) -> &'static str {
        "/messages"
    }

    fn address(&self, _request: &mut Fields, counting: bool) -> String {
        if counting { "/messages/count_tokens" } else { self.path() }.to_owned()
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn unbounded(&self, request: &Fields) -> Option<String> {
        let edits = items(&field(request, "context_management")["edits"]).iter();
        let mut edits = edits.filter_map(|edit| edit["type"].as_str());
        let compaction = edits.find(|kind| kind.starts_with("compact"));
        let hosted = messages_tools::hosted(request).or(compaction);
        (hosted.map(|kind| format!("the server-side `{kind}`")))
            .or_else(|| costly_option(request, COSTLY_OPTIONS))
    }

    fn continues_stored(&self, request: &Fields) -> bool {
        field(request, "thread")["type"] == "continue"
            || !field(request, "resumption")["token"].is_null()
    }

    fn overhead(&self, request: &Fields) -> u64 {
        let summary = if field(request, "compaction").is_null() { 0 } else { SUMMARY_PROMPT };
        messages_tools::listed_tokens(request).max(64) + summary
    }

    fn loaded(&self, request: &Fields) -> u64 {
        messages_tools::loaded_tokens(request)
    }

    fn attachment(&self, _model: &ModelName, part: &Value) -> Option<Attachment> {
        match part["type"].as_str()? {
            "image" => Some(Attachment::Image(8_000)),
            "document" if part["source"]["type"] != "text" => Some(Attachment::Document),
            _ => None,
        }
    }

    fn caches_unasked(&self) -> bool {
        false
    }

    fn output_limit(&self, request: &Fields) -> Option<u64> {
        field(request, "max_tokens").as_u64()
    }

    fn least_output(&self, request: &Fields) -> u64 {
        let thinks = field(request, "thinking")["budget_tokens"].is_u64();
        SHORTEST_ANSWER + if thinks { LEAST_THINKING } else { 0 }
    }

    fn limit_output(&self, request: &mut Fields, limit: u64, _official: bool) {
        // Interleaved thinking may have a budget above the limit, so the client's pair stays.
        if request.insert("max_tokens".into(), limit.into()) == Some(limit.into()) {
            return;
        }
        if let Some(budget) = request.get_mut("thinking").and_then(|t| t.get_mut("budget_tokens"))
            && budget.as_u64().is_some_and(|budget| budget > limit.saturating_sub(SHORTEST_ANSWER))
        {
            *budget = (limit / 2).max(LEAST_THINKING).into();
        }
    }

    fn assembler(&self, _request: &Fields) -> Box<dyn Assembler> {
        Box::<messages_stream::Reply>::default()
    }

    fn as_stream(&self, _request: &Fields, reply: &Value) -> String {
        messages_stream::of(reply)
    }

    fn is_reply(&self, body: &Value) -> bool {
        body["content"].is_array()
    }

    fn usage(&self, reply: &Value) -> Option<Usage> {
        let usage = &reply["usage"];
        // The totals leave out what a compaction took.
        let compactions =
            items(&usage["iterations"]).iter().filter(|it| it["type"] == "compaction");
        compactions.map(counts).try_fold(counts(usage)?, |sum, more| {
            let more = more?;
            Some(Usage {
                input: sum.input.saturating_add(more.input),
                cache_read: sum.cache_read.saturating_add(more.cache_read),
                cache_write: sum.cache_write.saturating_add(more.cache_write),
                cache_write_1h: sum.cache_write_1h.saturating_add(more.cache_write_1h),
                output: sum.output.saturating_add(more.output),
                ..sum
            })
        })
    }

    fn premium(&self, reply: &Value) -> u64 {
        if reply["usage"]["inference_geo"] == "us" { US_PREMIUM } else { 0 }
    }

    fn error(&self, status: StatusCode, message: &str) -> Value {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }
}

fn counts(usage: &Value) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cache_write_1h = count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]);
    let written = count(&usage["cache_creation_input_tokens"]);
    Some(Usage {
        input: usage["input_tokens"].as_u64()?,
        cache_read: count(&usage["cache_read_input_tokens"]),
        cache_write: (written.saturating_sub(cache_write_1h))
            .max(count(&usage["cache_creation"]["ephemeral_5m_input_tokens"])),
        cache_write_1h,
        output: usage["output_tokens"].as_u64()?,
        reasoning: usage["output_tokens_details"]["thinking_tokens"].as_u64(),
    })
}
