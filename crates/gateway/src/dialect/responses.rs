//! OpenAI Responses: its requests and plain replies.

use provost_core::budget::Usage;
use provost_core::id::ModelName;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::chat::{self, Chat};
use super::{
    Assembler, Attachment, Fields, Protocol, costly_option, field, items, responses_stream,
};
use crate::generation::image_tokens;

/// The types of tools that run on the client wherever they are declared.
const CLIENT_TOOLS: &[&str] =
    &["function", "custom", "local_shell", "apply_patch", "computer", "computer_use_preview"];

const COSTLY_OPTIONS: &[(&str, &[&str])] = &[
    // Its usage comes after the call has ended.
    ("background", &["false"]),
    // What these stand for can change, and may hold tools that run at the provider.
    ("conversation", &[]),
    ("prompt", &[]),
    ("context_management", &[]),
    ("service_tier", &["auto", "default", "flex"]),
    // OpenRouter's paid extras, and its fallback to other models.
    ("plugins", &[]),
    ("models", &[]),
];

pub(crate) enum Responses {
    /// The model answers.
    Create,
    /// The model condenses the conversation.
    Compact,
}

impl Protocol for Responses {
    fn provider(&self) -> &'static str {
        "openai"
    }

    fn path(&self) -> &'static str {
        match self {
            Self::Create => "/responses",
            Self::Compact => "/responses/compact",
        }
    }

    fn address(&self, _request: &mut Fields, counting: bool) -> String {
        if counting { "/responses/input_tokens" } else { self.path() }.to_owned()
    }

    fn history(&self) -> &'static str {
        "input"
    }

    fn normalize(&self, request: &mut Fields) {
        let input = request.entry("input").or_insert(json!([]));
        if let Some(text) = input.as_str() {
            *input = json!([self.user_message(text)]);
        }
    }

    fn is_input(&self, entry: &Value) -> bool {
        let is_result = entry["type"].as_str().is_some_and(|kind| kind.ends_with("_output"));
        // Words that went into a compaction would come back, and be added once more.
        matches!(self, Self::Create) && (is_result || entry["role"] == "user")
    }

    fn unbounded(&self, request: &Fields) -> Option<String> {
        let added = items(field(request, "input")).iter().map(|item| &item["tools"]);
        let hosted = [field(request, "tools")].into_iter().chain(added).find_map(hosted_tool);
        (hosted.map(|kind| format!("the server-side `{kind}`")))
            .or_else(|| costly_option(request, COSTLY_OPTIONS))
            .or_else(|| many_passes(request).map(str::to_owned))
    }

    fn continues_stored(&self, request: &Fields) -> bool {
        !field(request, "previous_response_id").is_null()
    }

    fn overhead(&self, _request: &Fields) -> u64 {
        1024
    }

    fn attachment(&self, model: &ModelName, part: &Value) -> Option<Attachment> {
        match part["type"].as_str() {
            Some("input_image" | "computer_screenshot") => {
                Some(Attachment::Image(image_tokens(model.model())))
            }
            Some("input_file" | "item_reference") => Some(Attachment::Document),
            Some("input_audio" | "input_video" | "input_video_reference") => {
                Some(Attachment::Recording)
            }
            // An id with nothing to read stands for an item that the provider has stored.
            Some("reasoning") | None => {
                let is_bare = part["content"].is_null() && part["encrypted_content"].is_null();
                (is_bare && part["id"].is_string()).then_some(Attachment::Document)
            }
            _ => None,
        }
    }

    fn caches_unasked(&self) -> bool {
        true
    }

    fn takes_limit(&self) -> bool {
        matches!(self, Self::Create)
    }

    fn output_limit(&self, request: &Fields) -> Option<u64> {
        field(request, "max_output_tokens").as_u64()
    }

    fn limit_output(&self, request: &mut Fields, limit: u64, _official: bool) {
        request.insert("max_output_tokens".into(), limit.into());
    }

    fn assembler(&self, _request: &Fields) -> Box<dyn Assembler> {
        Box::<responses_stream::Reply>::default()
    }

    fn as_stream(&self, _request: &Fields, reply: &Value) -> String {
        responses_stream::of(reply)
    }

    fn is_reply(&self, body: &Value) -> bool {
        body["output"].is_array() && body["error"].is_null()
    }

    fn usage(&self, reply: &Value) -> Option<Usage> {
        chat::usage(&reply["usage"], "input", "output")
    }

    fn premium(&self, reply: &Value) -> u64 {
        Chat.premium(reply)
    }

    fn error(&self, status: StatusCode, message: &str) -> Value {
        Chat.error(status, message)
    }
}

/// The type of the first tool in a list that runs at the provider.
fn hosted_tool(tools: &Value) -> Option<&str> {
    items(tools).iter().find_map(|tool| match tool["type"].as_str()? {
        "namespace" => hosted_tool(&tool["tools"]),
        "shell" if tool["environment"]["type"] == "local" => None,
        "tool_search" if tool["execution"] == "client" => None,
        kind => (!CLIENT_TOOLS.contains(&kind)).then_some(kind),
    })
}

/// An option with which the model is run several times for one reply.
fn many_passes(request: &Fields) -> Option<&'static str> {
    let (agents, mode) = (field(request, "multi_agent"), &field(request, "reasoning")["mode"]);
    if !agents.is_null() && agents["enabled"] != false {
        return Some("`multi_agent`");
    }
    (!mode.is_null() && mode != "standard").then_some("`reasoning.mode`")
}
