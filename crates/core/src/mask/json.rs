//! Masks what goes to a model and what comes back, except for the parts that a provider sealed.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Blob, Found, Masker, mask_of, replace};

/// A request without its secrets.
pub struct Masked {
    /// As the ledger gets it.
    pub blob: Blob,
    /// The names of those secrets.
    pub secrets: BTreeSet<String>,
    /// Where in the blob the value of the field that was asked for stands.
    pub field: Option<Range<usize>>,
}

impl Masker {
    /// Masks a request or a reply. Returns it for the ledger, and the names of its secrets.
    ///
    /// Signed and encrypted parts stay as they are: a provider rejects them if one byte changes.
    pub fn mask_json(&self, value: &mut Value) -> (Blob, BTreeSet<String>) {
        let mut names = BTreeSet::new();
        self.walk(value, &mut Vec::new(), &mut names);
        let mut json = Vec::new();
        write(&mut json, value);
        (Blob::new(&json), names)
    }

    /// The same for a request, with the place of its `field` in the blob.
    pub fn mask_request(&self, request: &mut Map<String, Value>, field: &str) -> Masked {
        let (mut secrets, mut place) = (BTreeSet::new(), None);
        self.walk_fields(request, &mut Vec::new(), &mut secrets);
        let mut json = vec![b'{'];
        for (index, (name, value)) in request.iter().enumerate() {
            json.extend((index > 0).then_some(b','));
            write(&mut json, name);
            json.push(b':');
            let start = json.len();
            write(&mut json, value);
            place = place.or((name == field).then_some(start..json.len()));
        }
        json.push(b'}');
        Masked { blob: Blob::new(&json), secrets, field: place }
    }

    /// Masks a copy of a request or a reply for the ledger.
    pub fn json_blob(&self, value: &Value) -> Blob {
        self.mask_json(&mut value.clone()).0
    }

    /// `path` holds the keys that lead to `value`.
    fn walk<'v>(
        &self,
        value: &'v mut Value,
        path: &mut Vec<&'v str>,
        names: &mut BTreeSet<String>,
    ) {
        match value {
            Value::String(text) => self.mask_string(text, names),
            Value::Array(items) => {
                let is_text = |item: &Value| item.get("text").is_some_and(Value::is_string);
                for parts in items.chunk_by_mut(|one, next| is_text(one) && is_text(next)) {
                    if parts.len() > 1 && path.last() != Some(&"reasoning_details") {
                        self.mask_across(parts, names);
                    }
                }
                items.iter_mut().for_each(|item| self.walk(item, path, names));
            }
            Value::Object(fields) => self.walk_fields(fields, path, names),
            _ => {}
        }
    }

    fn walk_fields<'v>(
        &self,
        fields: &'v mut Map<String, Value>,
        path: &mut Vec<&'v str>,
        names: &mut BTreeSet<String>,
    ) {
        if fields.keys().any(|key| !self.find_again(key).is_empty()) {
            for (mut key, value) in std::mem::take(fields) {
                self.mask_string(&mut key, names);
                fields.insert(key, value);
            }
        }
        let sealed = sealed(path, fields);
        for (key, value) in fields {
            if !(value.is_string() && sealed.contains(&key.as_str())) {
                path.push(key);
                self.walk(value, path, names);
                path.pop();
            }
        }
    }

    fn mask_string(&self, text: &mut String, names: &mut BTreeSet<String>) {
        let found = self.find_again(text);
        if !found.is_empty() {
            names.extend(found.iter().map(|secret| secret.name.to_owned()));
            *text = String::from_utf8_lossy(&replace(text.as_bytes(), &found)).into_owned();
        }
    }

    /// Masks the secrets that reach from one text part into the next: a model reads them as one.
    fn mask_across(&self, parts: &mut [Value], names: &mut BTreeSet<String>) {
        let joined: String = parts.iter().filter_map(|part| part["text"].as_str()).collect();
        let found = self.find_again(&joined);
        let mut end = 0;
        for part in parts {
            let Some(Value::String(text)) = part.get_mut("text") else { continue };
            let start = end;
            end += text.len();
            // Each part gets a mask, since providers refuse an empty one.
            for Found { name, range } in found.iter().rev() {
                let inside = range.start.max(start)..range.end.min(end);
                if !inside.is_empty() && inside != *range {
                    let inside = inside.start - start..inside.end - start;
                    if text.get(inside.clone()).is_some() {
                        text.replace_range(inside, &mask_of(name));
                        names.insert((*name).to_owned());
                    }
                }
            }
        }
    }
}

fn write(json: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(json, value).expect("JSON can be written to memory");
}

/// The fields of the object at `path` that its protocol signs or encrypts.
fn sealed(path: &[&str], fields: &Map<String, Value>) -> &'static [&'static str] {
    let text = |key: &str| fields.get(key).and_then(Value::as_str).unwrap_or_default();
    let within_message = match path {
        ["input" | "output"] if matches!(text("type"), "reasoning" | "compaction") => {
            return &["encrypted_content"];
        }
        ["contents", "parts"] | ["candidates", "content", "parts"] => {
            return &["thoughtSignature", "thought_signature"];
        }
        ["messages", rest @ ..] | ["choices", "message", rest @ ..] | rest => rest,
    };
    let is_signed = !text("signature").is_empty();
    match (within_message, text("type")) {
        (["content" | "thinking_blocks"], "thinking") if is_signed => &["thinking", "signature"],
        (["content" | "thinking_blocks"], "redacted_thinking")
        | (["reasoning_details"], "reasoning.encrypted") => &["data"],
        (["reasoning_details"], "reasoning.text") if is_signed => &["text", "signature"],
        (["content", "content"], "web_search_result") => &["encrypted_content"],
        (["tool_calls", "extra_content", "google"], _) => &["thought_signature"],
        _ => &[],
    }
}
