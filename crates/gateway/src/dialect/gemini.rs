//! Gemini's generateContent: its requests and plain replies.
//!
//! On the wire the model and the wish for a stream are in the path. In the gateway and the ledger
//! they are the fields `model` and `stream`, as in the other protocols.

use provost_core::budget::Usage;
use provost_core::id::ModelName;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{
    Assembler, Attachment, Fields, Protocol, SHORTEST_ANSWER, costly_option, field, gemini_stream,
    items,
};

/// The lowest thinking budget that every thinking model accepts.
const LEAST_THINKING: u64 = 512;

/// How many percent more the priority tier costs.
const PRIORITY_PREMIUM: u64 = 80;

/// The kinds of tools that run on the client. Any other runs at the provider.
const CLIENT_TOOLS: &[&str] = &["functionDeclarations", "computerUse"];

/// Fields that hold the client's own data, whose names are not the protocol's.
const FREE_FORM: &[&str] = &[
    "args",
    "response",
    "functionDeclarations",
    "responseSchema",
    "responseJsonSchema",
    "responseFormat",
    "partMetadata",
    "labels",
];

const COSTLY_OPTIONS: &[(&str, &[&str])] = &[
    // A stored prompt may hold recordings, and tools that run at the provider.
    ("cachedContent", &[]),
    ("serviceTier", &["unspecified", "standard", "flex", "STANDARD", "FLEX"]),
];

const COSTLY_GENERATION: &[(&str, &[&str])] = &[
    ("candidateCount", &["1"]),
    ("responseModalities", &[r#"["TEXT"]"#]),
    ("speechConfig", &[]),
    ("imageConfig", &[]),
];

pub(crate) struct Gemini;

impl Protocol for Gemini {
    fn provider(&self) -> &'static str {
        "google"
    }

    fn path(&self) -> &'static str {
        "/models"
    }

    fn address(&self, request: &mut Fields, counting: bool) -> String {
        let model = request.shift_remove("model").unwrap_or_default();
        let streamed = request.shift_remove("stream").is_some_and(|stream| stream == true);
        let method = match (counting, streamed) {
            (true, _) => "countTokens",
            (false, true) => "streamGenerateContent",
            (false, false) => "generateContent",
        };
        format!("{}/{}:{method}", self.path(), model.as_str().unwrap_or_default())
    }

    fn history(&self) -> &'static str {
        "contents"
    }

    fn normalize(&self, request: &mut Fields) {
        respell(request);
    }

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "parts": [{"text": text}]})
    }

    fn is_input(&self, entry: &Value) -> bool {
        entry["role"] != "model"
    }

    fn unbounded(&self, request: &Fields) -> Option<String> {
        let tools = items(field(request, "tools")).iter().filter_map(Value::as_object);
        let hosted = tools.flat_map(Fields::keys).find(|k| !CLIENT_TOOLS.contains(&k.as_str()));
        (hosted.map(|kind| format!("the server-side `{kind}`")))
            .or_else(|| costly_option(request, COSTLY_OPTIONS))
            .or_else(|| costly_option(generation(request).as_object()?, COSTLY_GENERATION))
    }

    fn continues_stored(&self, request: &Fields) -> bool {
        !field(request, "continuationToken").is_null()
    }

    fn overhead(&self, request: &Fields) -> u64 {
        let tools = items(field(request, "tools"));
        let predefined = tools.iter().filter(|tool| tool.get("computerUse").is_some()).count();
        if tools.is_empty() { 64 } else { 1024 + 4096 * predefined as u64 }
    }

    fn attachment(&self, _model: &ModelName, part: &Value) -> Option<Attachment> {
        let data = part.get("inlineData").or(part.get("fileData"))?;
        match data["mimeType"].as_str().and_then(|kind| kind.split('/').next()) {
            Some("image") => Some(Attachment::Image(8_000)),
            Some("text") if data["data"].is_string() => None,
            Some("text" | "application") => Some(Attachment::Document),
            // A file of no stated type may be a video.
            _ => Some(Attachment::Recording),
        }
    }

    fn caches_unasked(&self) -> bool {
        false
    }

    fn output_limit(&self, request: &Fields) -> Option<u64> {
        generation(request)["maxOutputTokens"].as_u64()
    }

    fn least_output(&self, request: &Fields) -> u64 {
        let is_off = generation(request)["thinkingConfig"]["thinkingBudget"] == 0;
        SHORTEST_ANSWER + if is_off { 0 } else { LEAST_THINKING }
    }

    /// The limit covers thoughts too, so a budget that would leave no room for an answer is halved.
    fn limit_output(&self, request: &mut Fields, limit: u64, _official: bool) {
        if self.output_limit(request) == Some(limit) {
            return;
        }
        let mut config = generation(request).as_object().cloned().unwrap_or_default();
        config.insert("maxOutputTokens".into(), limit.into());
        let thinking = config.get_mut("thinkingConfig");
        if let Some(budget) = thinking.and_then(|thinking| thinking.get_mut("thinkingBudget"))
            && budget.as_u64().is_some_and(|budget| budget > limit.saturating_sub(SHORTEST_ANSWER))
        {
            *budget = (limit / 2).max(LEAST_THINKING).into();
        }
        request.insert("generationConfig".into(), config.into());
    }

    fn assembler(&self, _request: &Fields) -> Box<dyn Assembler> {
        Box::<gemini_stream::Reply>::default()
    }

    fn as_stream(&self, _request: &Fields, reply: &Value) -> String {
        format!("data: {reply}\n\n")
    }

    fn is_reply(&self, body: &Value) -> bool {
        body["candidates"].is_array() || body["promptFeedback"].is_object()
    }

    fn usage(&self, reply: &Value) -> Option<Usage> {
        let usage = &reply["usageMetadata"];
        // A count of zero is left out.
        let count = |name: &str| usage[name].as_u64().unwrap_or(0);
        let prompt =
            usage["promptTokenCount"].as_u64()?.saturating_add(count("toolUsePromptTokenCount"));
        let cache_read = count("cachedContentTokenCount").min(prompt);
        let output = count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount"));
        Some(Usage {
            input: prompt - cache_read,
            cache_read,
            output: output.max(count("totalTokenCount").saturating_sub(prompt)),
            reasoning: usage["thoughtsTokenCount"].as_u64(),
            ..Usage::default()
        })
    }

    fn premium(&self, reply: &Value) -> u64 {
        let tiers =
            ["serviceTier", "trafficType"].map(|name| reply["usageMetadata"][name].as_str());
        let is_priority = |tier: &str| tier.to_ascii_lowercase().ends_with("priority");
        if tiers.into_iter().flatten().any(is_priority) { PRIORITY_PREMIUM } else { 0 }
    }

    fn error(&self, status: StatusCode, message: &str) -> Value {
        let kind = match status.as_u16() {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            500.. => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": status.as_u16(), "message": message, "status": kind}})
    }
}

fn generation(request: &Fields) -> &Value {
    field(request, "generationConfig")
}

/// Google also reads `snake_case` names, and a lone item as a list. No option may hide in those.
fn respell(fields: &mut Fields) {
    for (name, mut value) in std::mem::take(fields) {
        let name = camel_case(&name);
        if matches!(name.as_str(), "contents" | "parts" | "tools") && value.is_object() {
            value = Value::Array(vec![value]);
        }
        match &mut value {
            _ if FREE_FORM.contains(&name.as_str()) => {}
            Value::Object(inner) => respell(inner),
            Value::Array(list) => {
                list.iter_mut().filter_map(Value::as_object_mut).for_each(respell);
            }
            _ => {}
        }
        fields.insert(name, value);
    }
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}
