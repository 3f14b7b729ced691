//! One module being read: where each dialect keeps its sections, and what is missing.

use std::collections::HashMap;

use provost_core::Error;
use provost_core::error::did_you_mean;
use provost_core::module::{Dialect, ModuleSpec, Said};

use super::find::Found;
use super::{Read, Workspace};
use crate::Source;
use crate::tree::{Node, plain};

/// More faults of one module than this help nobody.
const MOST_REMARKS: usize = 50;
const LONGEST_ID: usize = 100;

pub(super) struct Sheet<'a> {
    pub(super) source: &'a Source,
    pub(super) found: &'a Found,
    /// The map with the id.
    head: &'a Node,
    /// The maps in which a section may be, nearest first.
    scopes: Vec<&'a Node>,
    dialect: Dialect,
    blockers: Vec<Error>,
    warnings: Vec<Error>,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(source: &'a Source, found: &'a Found) -> Self {
        let document = &found.document;
        let map = |key| document.get(key).filter(|node| node.is_map());
        let metadata = map("metadata").filter(|it| {
            it.get("module_id").is_some() || document.any(&["module", "id"]).is_none()
        });
        let (head, dialect) = match (map("module"), metadata) {
            (Some(module), None) if module.any(&["repo", "interfaces", "policies"]).is_some() => {
                (module, Dialect::Nested)
            }
            (Some(module), None) => (module, Dialect::Flat),
            (_, Some(metadata)) => (metadata, Dialect::Metadata),
            (None, None) if found.shared.is_some() => (document, Dialect::Nested),
            (None, None) => (document, Dialect::Flat),
        };
        let scopes = [map("module"), Some(document), found.shared.as_ref()].into_iter().flatten();
        let scopes = scopes.flat_map(|scope| [Some(scope), scope.get("policies")]).flatten();
        let (blockers, warnings) = Default::default();
        Self { source, found, head, scopes: scopes.collect(), dialect, blockers, warnings }
    }

    pub(super) fn read(mut self, workspace: &Workspace<'_>) -> Read {
        let lines = self.source.text().split_inclusive('\n');
        let mut spec = ModuleSpec {
            path: self.source.path().display().to_string(),
            line: self.head.line,
            text: lines.take(self.found.lines.end).skip(self.found.lines.start).collect(),
            dialect: self.dialect,
            ..ModuleSpec::default()
        };
        if self.is_filled_in() {
            self.identity(&mut spec);
            self.files(&mut spec, workspace);
            self.sections(&mut spec);
            spec.idempotency = self.idempotency(&spec);
            self.mentions(&mut spec);
            self.keys_given_twice();
        }
        let (mut blockers, warnings) = (self.blockers, self.warnings);
        blockers.sort_by_key(|blocker| blocker.place.as_ref().map(|place| place.line));
        Read { spec, blockers, warnings }
    }

    /// An outline or a blank template gets one blocker, and not one for every line.
    fn is_filled_in(&mut self) -> bool {
        let id = self.head.any(&["id", "module_id"]);
        if let Some(outline) = self.found.document.get("module_block").filter(|_| id.is_none()) {
            self.block(
                outline.line,
                "`module_block` is an outline, not a module spec: it is missing \
                 `repo.allowed_new_files`, `interfaces.inbound`, `error_policy` and `acceptance`",
                "write the full spec, with the id under `module.id` or `metadata.module_id`",
            );
        } else if let Some(id) = id.filter(|id| id.text().is_some_and(has_blank)) {
            let message = "this is a blank template: its id is still a `{{...}}` placeholder";
            self.block(id.line, message, "fill in every placeholder");
        }
        self.blockers.is_empty()
    }

    fn identity(&mut self, spec: &mut ModuleSpec) {
        let (under, id_key, purpose_key) = match self.dialect {
            Dialect::Metadata => ("metadata", "module_id", "description"),
            Dialect::Nested | Dialect::Flat => ("module", "id", "purpose"),
        };
        let head = self.head;
        let purpose = head.any(&["purpose", "description"]).or_else(|| self.section("purpose"));
        let mut required = |node: Option<&Node>, key: &str, example: &str| {
            let said = node.and_then(|node| self.prose(node));
            if said.is_none() {
                self.missing(Some(head), &format!("{under}.{key}"), example);
            }
            said.unwrap_or_default()
        };
        let id = required(head.any(&["id", "module_id"]), id_key, "slack.webhook");
        spec.name = required(head.get("name"), "name", "Slack Webhook Adapter").text;
        spec.purpose = required(purpose, purpose_key, "a sentence on what it is for").text;
        let is_plain = id.text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if is_plain && id.text.starts_with(char::is_alphanumeric) && id.text.len() <= LONGEST_ID {
            (spec.id, spec.line) = (id.text, id.line);
        } else if !id.text.is_empty() {
            let hint = "use up to 100 letters, digits, dots, dashes and underscores";
            self.block(id.line, format!("`{}` cannot be a module's id", brief(&id.text)), hint);
        }
    }

    fn keys_given_twice(&mut self) {
        self.found.document.walk(&mut |_, node| {
            let mut seen = HashMap::new();
            for (key, value) in node.entries() {
                if let Some(first) = seen.insert(plain(key), value.line) {
                    let message =
                        format!("`{}` is given again, so line {first} is ignored", brief(key));
                    self.warn(value.line, message, "keep one of the two");
                }
            }
        });
    }

    /// A section, wherever the dialect keeps it.
    pub(super) fn section(&self, key: &str) -> Option<&'a Node> {
        self.scopes.iter().find_map(|scope| scope.get(key))
    }

    /// A key of a section. A list of modules may share some keys of a section, and not others.
    pub(super) fn within(&self, section: &str, key: &str) -> Option<&'a Node> {
        self.scopes.iter().find_map(|scope| scope.get(section)?.get(key))
    }

    /// The items of a list in a section.
    pub(super) fn list(&self, section: &str, key: &str) -> &'a [Node] {
        self.within(section, key).map_or(&[], Node::items)
    }

    /// A sentence, on one line. It may speak of placeholders, but not be one.
    pub(super) fn prose(&mut self, node: &Node) -> Option<Said> {
        let text = Vec::from_iter(node.text()?.split_whitespace()).join(" ");
        if text.starts_with("{{") && text.ends_with("}}") {
            self.unfilled(node.line, &text);
        }
        Some(Said { text, line: node.line })
    }

    /// A name, a path or the like: the value itself, or that of one of `keys` in it.
    pub(super) fn name(&mut self, node: &Node, keys: &[&str]) -> Option<Said> {
        let node = node.any(keys).unwrap_or(node);
        let text = node.text()?;
        if has_blank(text) {
            self.unfilled(node.line, text);
        }
        Some(Said { text: text.to_owned(), line: node.line })
    }

    /// The names in a list of a section.
    pub(super) fn names(&mut self, section: &str, key: &str, keys: &[&str]) -> Vec<Said> {
        self.list(section, key).iter().filter_map(|item| self.name(item, keys)).collect()
    }

    fn unfilled(&mut self, line: usize, text: &str) {
        self.block(line, format!("`{}` still has a placeholder", brief(text)), "fill it in");
    }

    /// Reports that the key at `path` is missing or empty, in `parent` if that is there.
    pub(super) fn missing(&mut self, parent: Option<&Node>, path: &str, example: &str) {
        let under = match (self.dialect, path) {
            (Dialect::Nested, "idempotency" | "error_policy") => "module.policies.",
            (Dialect::Nested, _) if !path.starts_with("module.") => "module.",
            _ => "",
        };
        let (first, last) = (path.split('.').next(), path.rsplit('.').next());
        let (key, near) = match parent {
            Some(parent) => (last.unwrap_or(path), vec![parent]),
            None => (first.unwrap_or(path), self.scopes.clone()),
        };
        let mut siblings = near.iter().flat_map(|node| node.entries());
        let (line, hint) = match siblings.find(|(name, _)| is_like(&plain(name), &plain(key))) {
            Some((name, node)) if plain(name) != plain(key) => {
                (node.line, format!("`{name}` is here; did you mean `{key}`?"))
            }
            Some((_, node)) => (node.line, format!("give it a value, such as {example}")),
            None => (parent.unwrap_or(self.head).line, format!("add it, such as {example}")),
        };
        self.block(line, format!("missing key `{under}{path}`"), hint);
    }

    pub(super) fn block(&mut self, line: usize, what: impl Into<String>, hint: impl Into<String>) {
        note(&mut self.blockers, self.source.locate(Error::input(what).hint(hint), line));
    }

    pub(super) fn warn(&mut self, line: usize, what: impl Into<String>, hint: impl Into<String>) {
        note(&mut self.warnings, self.source.locate(Error::input(what).hint(hint), line));
    }
}

/// Whether `name` may be `key` misspelt. `outbound` is near `inbound`, and is a key of its own.
fn is_like(name: &str, key: &str) -> bool {
    name.len().abs_diff(key.len()) <= 2
        && name.chars().next() == key.chars().next()
        && did_you_mean(name, [key]).starts_with("did you mean")
}

fn note(remarks: &mut Vec<Error>, remark: Error) {
    if remarks.len() < MOST_REMARKS && !remarks.contains(&remark) {
        remarks.push(remark);
    }
}

/// Whether a text has a template's `{{...}}`.
pub(super) fn has_blank(text: &str) -> bool {
    text.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"))
}

/// Whether a value says that there is no such thing.
pub(super) fn is_nothing(text: &str) -> bool {
    matches!(plain(text).as_str(), "none" | "n/a" | "na" | "notapplicable" | "disabled" | "false")
}

/// The words of a text in lower case, with identifiers taken apart.
pub(super) fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// As much of a value as a message has room for.
pub(super) fn brief(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
