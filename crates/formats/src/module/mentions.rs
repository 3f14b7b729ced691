//! What a spec implies anywhere in its text: the models that it builds on, and how it tells tools apart.

use provost_core::module::{ModuleSpec, Said};

use super::sheet::{Sheet, brief, words};
use crate::tree::{Node, plain};

const PACKET_MODELS: [&str; 3] = ["PacketEnvelopeIn", "PacketMetadata", "PacketProvenance"];
/// The classes that mean the repository's own wherever a spec names them.
const CANONICAL: [&str; 11] = [
    "PacketEnvelopeIn",
    "PacketMetadata",
    "PacketProvenance",
    "MemorySubstrateService",
    "ToolBinding",
    "ToolCallRequest",
    "ToolCallResult",
    "AgentTask",
    "ExecutorResult",
    "AIOSResult",
    "RuntimeContext",
];
/// How the keys begin under which a spec says what is not to be, or only shows an example.
const ASIDES: [&str; 6] = ["forbid", "prohibit", "nongoal", "mustnot", "example", "display"];
const DENIALS: [&str; 12] = [
    "never",
    "not",
    "no",
    "instead",
    "display",
    "wrong",
    "forbidden",
    "deprecated",
    "rename",
    "renamed",
    "label",
    "rather",
];
/// How the words begin that speak of telling one tool from another.
const IDENTIFYING: [&str; 13] = [
    "identi", "look", "dispatch", "authori", "bind", "bound", "key", "resolv", "match", "index",
    "regist", "rout", "primary",
];
const MOST_USES: usize = 50;

impl Sheet<'_> {
    pub(super) fn mentions(&mut self, spec: &mut ModuleSpec) {
        let listed = self.section("models").filter(|models| !models.is_map());
        let listed = listed.map_or(&[][..], Node::items).iter().chain(self.list("repo", "models"));
        let mut models: Vec<_> = listed.filter_map(|it| self.name(it, &["name"])).collect();
        let storage = spec.errors.iter().find(|case| case.name == "storage_failure");
        let mut packets = spec.packets.first().map(|it| it.line).or(storage.map(|it| it.line));
        let lines: Vec<_> = self.source.text().lines().collect();
        self.found.document.walk(&mut |keys, node| {
            let Some(text) = node.text() else { return };
            if keys.iter().any(|key| ASIDES.iter().any(|aside| plain(key).starts_with(aside))) {
                return;
            }
            let is_under = |name: &str| keys.iter().any(|key| plain(key).starts_with(name));
            // A template's standing notes speak of packets whether the module has any or not.
            if !is_under("notes") && !is_under("standards") {
                let named = CANONICAL.into_iter().filter(|name| has_word(text, name));
                models.extend(named.map(|name| Said { text: name.to_owned(), line: node.line }));
                let in_flow = ["orchestration", "interfaces", "purpose", "acceptance"];
                let writes = in_flow.into_iter().any(is_under) && is_about_packets(text);
                packets = packets.or(writes.then_some(node.line));
            }
            if spec.tool_name_uses.len() < MOST_USES && is_identity(keys, text) {
                // A long value starts below its key.
                let mut below = lines.iter().skip(node.line.saturating_sub(1)).take(100);
                let line = node.line + below.position(|it| has_word(it, "tool_name")).unwrap_or(0);
                let text = brief(&Vec::from_iter(text.split_whitespace()).join(" "));
                spec.tool_name_uses.push(Said { text, line });
            }
        });
        if let Some(line) = packets {
            models.extend(PACKET_MODELS.map(|name| Said { text: name.to_owned(), line }));
        }
        let mut seen = std::collections::HashSet::new();
        models.retain(|model| seen.insert(model.text.clone()));
        spec.models = models;
    }
}

fn is_about_packets(text: &str) -> bool {
    let words = words(text);
    let has = |stems: &[&str]| words.iter().any(|it| stems.iter().any(|stem| it.starts_with(stem)));
    has(&["packet"]) && has(&["writ", "stor", "emit", "persist"]) && !is_denial(&words)
}

fn is_denial(words: &[String]) -> bool {
    words.iter().any(|word| DENIALS.contains(&word.as_str()))
}

/// Whether a value, under these keys, makes `tool_name` that which tells one tool from another.
fn is_identity(keys: &[&str], text: &str) -> bool {
    let is_under = |name: &str| keys.iter().any(|key| plain(key) == name);
    // Such as `arguments: {tool_name: str}`.
    if keys.last() == Some(&"tool_name") {
        return is_under("inbound") && !is_denial(&words(text));
    }
    let is_identifying = |words: &[String]| {
        words.iter().any(|word| IDENTIFYING.iter().any(|stem| word.starts_with(stem)))
    };
    let sentences = text.split(['\n', ';']).flat_map(|line| line.split(". "));
    sentences.filter(|sentence| has_word(sentence, "tool_name")).any(|sentence| {
        let said = words(sentence);
        if is_denial(&said) {
            return false;
        }
        if is_under("idempotency") || sentence.contains("tool_id or tool_name") {
            return true;
        }
        // Beside an id, a name is only shown.
        !has_word(sentence, "tool_id")
            && !is_under("observability")
            && (is_under("interfaces")
                || is_identifying(&said)
                || keys.last().is_some_and(|key| is_identifying(&words(key))))
    })
}

fn has_word(text: &str, word: &str) -> bool {
    text.contains(word)
        && text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == word)
}
