//! Anthropic Messages: the tools of a request, which its messages can add to as well.

use std::collections::HashMap;

use serde_json::Value;

use super::{Fields, field, items};

/// How the types of tools that run on the client begin. Any other runs at the provider.
const ON_CLIENT: &[&str] =
    &["custom", "bash_", "text_editor_", "computer_", "browser_toolset_", "memory_", "wait_"];

/// The system prompt that tools bring.
const INSTRUCTIONS: u64 = 1024;

/// The type of the first tool that runs at the provider.
pub(super) fn hosted(request: &Fields) -> Option<&str> {
    let added = blocks(request).filter_map(|block| block.get("tool")?.get("definition"));
    let tools = items(field(request, "tools")).iter().chain(added);
    let mut kinds = tools.filter_map(|tool| tool["type"].as_str());
    kinds.find(|kind| !ON_CLIENT.iter().any(|start| kind.starts_with(start)))
}

/// The most tokens that the listed tools bring beyond their bytes.
pub(super) fn listed_tokens(request: &Fields) -> u64 {
    match items(field(request, "tools")) {
        [] => 0,
        tools => INSTRUCTIONS + tools.iter().map(predefined_tokens).sum::<u64>(),
    }
}

/// The most tokens of the tools that the messages load with a few bytes. A deferred tool is in no
/// count until then.
pub(super) fn loaded_tokens(request: &Fields) -> u64 {
    let deferred = items(field(request, "tools")).iter().filter(|it| it["defer_loading"] == true);
    let size = |tool: &Value| tool.to_string().len() as u64 + predefined_tokens(tool);
    let sizes: HashMap<_, _> =
        deferred.filter_map(|tool| Some((tool["name"].as_str()?, size(tool)))).collect();
    let loaded = |name: &Value| name.as_str().and_then(|name| sizes.get(name)).map_or(0, |it| *it);
    let tokens = blocks(request).map(|block| match (block["type"].as_str(), &block["tool"]) {
        (Some("tool_reference"), _) => loaded(&block["tool_name"]),
        (Some("tool_addition"), tool) => match tool.get("definition") {
            Some(tool) => INSTRUCTIONS + predefined_tokens(tool),
            None => loaded(&tool["name"]),
        },
        _ => 0,
    });
    tokens.sum()
}

/// The most tokens of the definition that Anthropic has for a tool of its own.
fn predefined_tokens(tool: &Value) -> u64 {
    match tool["type"].as_str() {
        None | Some("custom") => 0,
        Some(kind) if kind.contains("_toolset_") => 8192,
        Some(_) => 2048,
    }
}

/// The blocks of all messages, with those inside a tool's result or a compaction.
fn blocks(request: &Fields) -> impl Iterator<Item = &Value> {
    let outer = items(field(request, "messages")).iter().flat_map(|it| items(&it["content"]));
    outer.flat_map(|block| {
        [block].into_iter().chain(items(&block["content"])).chain(items(&block["tool_changes"]))
    })
}
