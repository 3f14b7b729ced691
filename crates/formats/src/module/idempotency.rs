//! How a spec says that a repeated request is told, in each dialect's words.

use provost_core::module::{Idempotency, Mechanism, ModuleSpec, Said};

use super::sheet::{Sheet, brief, has_blank, is_nothing, words};
use crate::tree::{Node, plain};

/// The keys that may say where seen requests are kept, the most telling first.
const STORES: [&str; 5] = ["check_method", "mechanism", "store", "storage", "durability"];

impl Sheet<'_> {
    /// Only a webhook must have the section, since its sender delivers an event again and again.
    pub(super) fn idempotency(&mut self, spec: &ModuleSpec) -> Option<Idempotency> {
        let Some(section) = self.section("idempotency") else {
            let says_so = self.within("external_surface", "exposes_webhook").and_then(Node::flag);
            if says_so == Some(true) || spec.webhooks().next().is_some() {
                self.missing(None, "idempotency", "`{pattern: event_id, durability: in_memory}`");
            }
            return None;
        };
        let enabled = section.get("enabled").unwrap_or(section).flag();
        let dedupe_key = section.get("dedupe_key");
        let named = dedupe_key.map(|key| key.get("primary").unwrap_or(key));
        let named = named.or_else(|| section.any(&["primary_key", "key", "idempotency_key"]));
        let named = named.and_then(|key| self.key(key));
        let pattern = self.key(section.any(&["pattern", "strategy"]).unwrap_or(section));
        let pattern = pattern.filter(|_| section.flag().is_none());
        let is_off = named.is_none() && pattern.as_ref().is_some_and(|it| is_nothing(&it.text));
        if enabled == Some(false) || enabled.is_none() && is_off {
            return None;
        }
        let by_pattern = pattern.as_ref().and_then(|it| mechanism_of(&it.text));
        let source = section.get("source").and_then(|it| self.key(it));
        let key = named.or(pattern.filter(|_| by_pattern.is_none())).or(source);
        let key = key.filter(|key| !is_nothing(&key.text) && !is_undecided(&key.text));
        if key.is_none() {
            self.block(
                section.line,
                "the idempotency mechanism is unclear: no key says which requests are the same",
                "name one, such as `primary_key: event_id`, or set `enabled: false`",
            );
        }
        let ttl_seconds = section.any(&["cache_ttl_seconds", "ttl_seconds"]);
        let ttl_seconds = ttl_seconds.and_then(|ttl| ttl.text()?.replace('_', "").parse().ok());
        let mechanism = match self.store(section).or(by_pattern) {
            Some(Mechanism::Substrate) if section.get("cache_ttl_seconds").is_some() => {
                Some(Mechanism::Both)
            }
            mechanism => mechanism,
        };
        let fallback = dedupe_key.and_then(|it| it.get("fallback")).or(section.get("fallback_key"));
        let on_duplicate = section.any(&["on_duplicate", "dedupe_behavior"]);
        Some(Idempotency {
            line: section.line,
            key: key?.text,
            fallback: fallback.and_then(|it| Some(self.key(it)?.text)),
            on_duplicate: on_duplicate.and_then(|it| Some(self.prose(it)?.text)),
            mechanism,
            ttl_seconds,
        })
    }

    /// One field, or a list of those that count together.
    fn key(&mut self, node: &Node) -> Option<Said> {
        let parts = node.items().iter().filter_map(|part| Some(self.name(part, &[])?.text));
        let text = parts.collect::<Vec<_>>().join(" + ");
        (!text.is_empty()).then_some(Said { text, line: node.line })
    }

    fn store(&mut self, section: &Node) -> Option<Mechanism> {
        let stated: Vec<_> =
            STORES.iter().filter_map(|it| self.name(section.get(it)?, &[])).collect();
        if let Some(mechanism) = stated.iter().find_map(|it| mechanism_of(&it.text)) {
            return Some(mechanism);
        }
        if let Some(odd) = stated.iter().find(|it| !is_nothing(&it.text) && !has_blank(&it.text)) {
            let message = format!(
                "the idempotency mechanism is unclear: `{}` does not say where keys are kept",
                brief(&odd.text)
            );
            self.block(odd.line, message, "use one of: in_memory, substrate, both");
        }
        // Keys that need not outlive the process are kept in it.
        section.get("durability")?.text().is_some_and(is_nothing).then_some(Mechanism::Cache)
    }
}

fn mechanism_of(text: &str) -> Option<Mechanism> {
    let words = words(text);
    let has = |known: &[&str]| words.iter().any(|word| known.contains(&word.as_str()));
    let lasts = has(&["substrate", "database", "db", "postgres", "redis", "durable", "persistent"]);
    let is_cached = has(&["cache", "ttl", "lru", "ephemeral", "process"])
        || plain(text).contains("inmemory")
        || has(&["memory"]) && !lasts;
    match (lasts, is_cached) {
        _ if is_undecided(text) => None,
        _ if has(&["both"]) => Some(Mechanism::Both),
        (true, true) => (!has(&["or"])).then_some(Mechanism::Both),
        (true, false) => Some(Mechanism::Substrate),
        (false, true) => Some(Mechanism::Cache),
        (false, false) => None,
    }
}

fn is_undecided(text: &str) -> bool {
    let open = ["tbd", "todo", "unknown", "unclear", "undecided", "maybe", "somehow"];
    text.contains('?') || words(text).iter().any(|word| open.contains(&word.as_str()))
}
