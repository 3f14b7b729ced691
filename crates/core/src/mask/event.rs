//! Masks an event without changing what it means to the run.
//!
//! A password may happen to be `completed`, a task's id or the name of the repository's folder.
//! Where such a word is a name that the run goes by, it stays.

use serde::Deserialize;
use serde_json::Value;

use super::Masker;
use crate::event::Event;
use crate::{Doing, Result};

/// The fields that hold ids and rules, as paths of keys. No agent writes any of them.
const NAMES: &[&[&str]] = &[
    &["at"],
    &["base"],
    &["card"],
    &["granted"],
    &["effect"],
    &["estimate"],
    &["expected"],
    &["id"],
    &["kpis", "name"],
    &["lanes"],
    &["list"],
    &["needs"],
    &["offer", "agent"],
    &["offer", "pieces", "base"],
    &["offer", "pieces", "task"],
    &["offer", "pieces", "tree"],
    &["offer", "record"],
    &["offer", "rehearsal"],
    &["onto"],
    &["outcome"],
    &["overruled"],
    &["passport", "git_commit"],
    &["plan_sha256"],
    &["proposal", "estimate"],
    &["proposal", "expected"],
    &["proposal", "files"],
    &["proposal", "plan"],
    &["question", "options", "means", "remedy"],
    &["rehearsal"],
    &["remedy"],
    &["result"],
    &["scope"],
    &["spec", "agent"],
    &["spec", "base"],
    &["spec", "expected"],
    &["spec", "intake", "ticket"],
    &["spec", "lanes"],
    &["spec", "lineage", "sequel", "conversation"],
    &["spec", "lineage", "sequel", "head"],
    &["spec", "lineage", "sequel", "of"],
    &["spec", "lineage", "sequel", "rebase", "fork"],
    &["spec", "lineage", "sequel", "start"],
    &["spec", "modules", "task"],
    &["spec", "needs"],
    &["spec", "plan"],
    &["spec", "planning"],
    &["spec", "policies"],
    &["spec", "rehearsal"],
    &["spec", "replay_of"],
    &["spec", "repository"],
    &["spec", "workflows"],
    &["step"],
    &["tree"],
    &["unmerged"],
];

/// The keys within those fields under which people write freely.
const FREE_TEXT: &[&str] = &[
    "acceptance",
    "anchor",
    "context",
    "env",
    "expect",
    "extras",
    "flags",
    "goal",
    "line",
    "ready",
    "run",
    "settings",
];

impl Masker {
    /// `event` with its secrets masked.
    pub fn mask_event(&self, event: &Event) -> Result<Event> {
        let mut value = serde_json::to_value(event).doing("encode an event")?;
        let mut edits = Vec::new();
        self.edits(&value, &mut Vec::new(), "", &mut edits);
        let is_blob = |text: &str| event.blobs().iter().any(|blob| blob.as_str() == text);
        edits.retain(|(at, _)| !value.pointer(at).and_then(Value::as_str).is_some_and(is_blob));

        let mut all = value.clone();
        edits.iter().for_each(|(at, masked)| set(&mut all, at, masked));
        if let Ok(masked) = Event::deserialize(&all) {
            return Ok(masked);
        }
        // Some secret is one of Provost's own words, which the event cannot do without.
        for (at, masked) in &edits {
            let mut edited = value.clone();
            set(&mut edited, at, masked);
            if Event::deserialize(&edited).is_ok() {
                value = edited;
            }
        }
        Event::deserialize(&value).doing("mask a secret in an event")
    }

    /// Collects the JSON pointer and the masked text of each string that holds a secret.
    fn edits<'v>(
        &self,
        value: &'v Value,
        path: &mut Vec<&'v str>,
        pointer: &str,
        edits: &mut Vec<(String, String)>,
    ) {
        match value {
            Value::String(text) if !is_name(path) => {
                let masked = self.mask(text);
                if masked != *text {
                    edits.push((pointer.to_owned(), masked.into_owned()));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.edits(item, path, &format!("{pointer}/{index}"), edits);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let step = key.replace('~', "~0").replace('/', "~1");
                    path.push(key);
                    self.edits(field, path, &format!("{pointer}/{step}"), edits);
                    path.pop();
                }
            }
            _ => {}
        }
    }
}

fn is_name(path: &[&str]) -> bool {
    NAMES.iter().any(|name| path.starts_with(name)) && !path.iter().any(|it| FREE_TEXT.contains(it))
}

fn set(value: &mut Value, pointer: &str, text: &str) {
    if let Some(place) = value.pointer_mut(pointer) {
        *place = text.into();
    }
}
