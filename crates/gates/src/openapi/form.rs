//! Holds a document to the grammar, and every `$ref` in it to leading somewhere.

use std::collections::HashSet;

use provost_core::kpi::Evidence;

use super::files::Files;
use super::grammar::{Kind, Shape, Version, is_status};
use super::node::{Identity, Node, Value};
use super::schema_grammar::{Draft, flaw_of_pattern};

/// What is wrong with a document.
#[derive(Default)]
pub(super) struct Findings {
    /// These make it invalid.
    pub(super) faults: Vec<Evidence>,
    /// These are in places where openapi-spec-validator does not look.
    pub(super) remarks: Vec<Evidence>,
}

/// A walk over one document, which meets each object once.
pub(super) struct Walk<'a> {
    files: &'a Files,
    document: &'a Node,
    version: Version,
    seen: HashSet<(Identity, Kind)>,
    /// What `$ref`s lead to. It waits here, so that no chain of them can exhaust the stack.
    referred: Vec<(&'a Node, Kind)>,
    only_remarks: bool,
    found: Findings,
}

impl<'a> Walk<'a> {
    pub(super) fn new(files: &'a Files, document: &'a Node, version: Version) -> Self {
        let (seen, referred, found) = Default::default();
        Self { files, document, version, seen, referred, only_remarks: false, found }
    }

    /// Holds a schema to its dialect of JSON Schema.
    pub(super) fn json_schema(&mut self, schema: &'a Node) {
        let declared = schema.get("$schema").or(self.document.get("jsonSchemaDialect"));
        let draft = match (self.version, declared) {
            (Version::V30, _) => Draft::Four,
            (Version::V31, None) => Draft::OpenApi,
            (Version::V31, Some(uri)) => match uri.text().and_then(Draft::named) {
                Some(draft) => draft,
                None => {
                    return self.fault(uri, format!("{uri} is no known dialect of JSON Schema"));
                }
            },
        };
        self.object("schema", schema, Kind::JsonSchema(draft));
    }

    /// Walks the whole document, and all that it refers to.
    pub(super) fn finish(mut self) -> Findings {
        self.object("the document", self.document, Kind::Document);
        while let Some((node, kind)) = self.referred.pop() {
            self.only_remarks = node.path == self.document.path;
            match kind {
                // A file of its own is often plain JSON Schema.
                Kind::Schema if !self.only_remarks => self.json_schema(node),
                Kind::JsonSchema(_) => self.json_schema(node),
                _ => self.check("what a $ref leads to", node, Shape::OrRef(kind), kind),
            }
        }
        self.found
    }

    pub(super) fn fault(&mut self, node: &Node, text: String) {
        let Findings { faults, remarks } = &mut self.found;
        if self.only_remarks { remarks } else { faults }.push(node.shows(text));
    }

    /// `node` is the field `name` of an object of the kind `parent`, or is inside that field.
    fn check(&mut self, name: &str, node: &'a Node, shape: Shape, parent: Kind) {
        let wanted = match (shape, &node.value) {
            (Shape::Any, _)
            | (Shape::Text, Value::Text(_))
            | (Shape::Flag | Shape::OrFlag(_), Value::Flag(_))
            | (Shape::Number, Value::Number(_)) => return,
            (Shape::Positive, Value::Number(number)) if number.value > 0.0 => return,
            (Shape::Count, Value::Number(number))
                if number.value >= 0.0 && self.version.is_integer(*number) =>
            {
                return;
            }
            (Shape::Word(words), Value::Text(text)) if words.contains(&&**text) => return,
            (Shape::Pattern, Value::Text(text)) => {
                let Some(flaw) = flaw_of_pattern(text) else { return };
                return self.fault(node, format!("`{name}` is no regular expression: {flaw}"));
            }
            (Shape::List(item), Value::List(items)) => {
                return items.iter().for_each(|node| self.check(name, node, *item, parent));
            }
            (Shape::Map(item), Value::Map(_)) => {
                return node
                    .fields()
                    .for_each(|(name, node)| self.check(name, node, *item, parent));
            }
            (Shape::Filled(_), Value::List(items)) if items.is_empty() => {
                return self.fault(node, format!("`{name}` must not be empty"));
            }
            (Shape::Distinct(list), _) => {
                if let Some(again) = repeated(node.items()) {
                    self.fault(again, format!("`{name}` has {again} twice"));
                }
                return self.check(name, node, *list, parent);
            }
            (Shape::OneOr(list), _) if !node.is_list() => {
                return self.check(name, node, item_of(*list), parent);
            }
            (Shape::Filled(inner) | Shape::OneOr(inner) | Shape::OrFlag(inner), _) => {
                return self.check(name, node, *inner, parent);
            }
            (Shape::Object(kind), _) => return self.object(name, node, kind),
            (Shape::OrRef(kind), _) => return self.object_or_reference(name, node, kind),
            (Shape::Subschema, _) => return self.object_or_reference(name, node, parent),

            (Shape::Text | Shape::Pattern, Value::Number(_) | Value::Flag(_)) => "text, in quotes",
            (Shape::Text | Shape::Pattern, _) => "text",
            (Shape::Flag, _) => "true or false",
            (Shape::Number, _) => "a number",
            (Shape::Positive, _) => "a number above 0",
            (Shape::Count, _) => "a whole number from 0 up",
            (Shape::Word(words), _) => &format!("one of {}", words.join(", ")),
            (Shape::List(_), _) => "a list",
            (Shape::Map(_), _) => "an object",
        };
        self.fault(node, format!("`{name}` must be {wanted}, not {node}"));
    }

    fn object_or_reference(&mut self, name: &str, node: &'a Node, kind: Kind) {
        match (self.version, kind, node.get("$ref")) {
            (Version::V31, Kind::Schema, _) if node.is_map() => {
                let before = std::mem::replace(&mut self.only_remarks, true);
                self.json_schema(node);
                self.only_remarks = before;
            }
            (Version::V31, Kind::Schema, _) => self.json_schema(node),
            (_, _, None) | (_, Kind::JsonSchema(_), _) | (Version::V30, Kind::PathItem, _) => {
                self.object(name, node, kind);
            }
            (_, _, Some(_)) if !self.seen.insert((node.identity(), kind)) => {}
            (Version::V30, _, Some(reference)) => {
                self.check("$ref", reference, Shape::Text, kind);
                self.refer(node, kind);
            }
            (Version::V31, _, Some(_)) => {
                self.object(name, node, Kind::Reference);
                self.refer(node, kind);
            }
        }
    }

    fn object(&mut self, name: &str, node: &'a Node, kind: Kind) {
        let takes_flags = matches!(kind, Kind::JsonSchema(draft) if draft != Draft::Four);
        if !self.seen.insert((node.identity(), kind)) {
            return;
        }
        match node.value {
            Value::Map(_) => {}
            Value::Flag(_) if takes_flags => return,
            _ => return self.fault(node, format!("`{name}` must be an object, not {node}")),
        }
        for needed in kind.needs(self.version, node).iter().filter(|needed| !node.has(needed)) {
            self.fault(node, format!("`{name}` lacks `{needed}`"));
        }
        for (field, value) in node.fields() {
            match kind.field(self.version, node, field) {
                Some(shape) => self.check(field, value, shape, kind),
                None => self.fault(value, stranger(name, kind, field)),
            }
        }
        if let Some(conflict) = conflict(self.version, kind, node) {
            self.fault(node, format!("`{name}` {conflict}"));
        }
        if matches!(kind, Kind::JsonSchema(_) | Kind::PathItem) {
            self.refer(node, kind);
        }
    }

    fn refer(&mut self, node: &'a Node, kind: Kind) {
        let Some(step) = self.files.step(node) else { return };
        match self.files.resolve(node).and(step) {
            Ok(target) => self.referred.push((target, kind)),
            Err(fault) => self.found.faults.push(fault),
        }
    }
}

fn item_of(list: Shape) -> Shape {
    match list {
        Shape::Filled(inner) | Shape::Distinct(inner) => item_of(*inner),
        Shape::List(item) => *item,
        other => other,
    }
}

/// The first item that equals an earlier one.
pub(super) fn repeated(items: &[Node]) -> Option<&Node> {
    let mut texts = HashSet::new();
    let mut numbered = items.iter().enumerate();
    let again = numbered.find(|&(at, item)| match item.text() {
        Some(text) => !texts.insert(text),
        None => items[..at].contains(item),
    });
    again.map(|(_, item)| item)
}

/// Words for a field that may not be where it is.
fn stranger(name: &str, kind: Kind, field: &str) -> String {
    match kind {
        Kind::Paths => format!("the path `{field}` must start with /"),
        Kind::Responses => format!("`{field}` is no status, such as 200, 4XX or default"),
        Kind::Reference => format!("`{field}` may not stand beside a $ref"),
        _ => format!("`{field}` may not be in `{name}`; a field of your own starts with x-"),
    }
}

/// How fields that are each right do not go together.
fn conflict(version: Version, kind: Kind, node: &Node) -> Option<&'static str> {
    use Kind::*;
    let (old, new) = (version == Version::V30, version == Version::V31);
    let count = |names: &[&str]| names.iter().filter(|name| node.has(name)).count();
    let is_in_path = node.text_of("in") == Some("path") && (old || node.has("schema"));
    let is_answer = |(name, _): (&str, _)| old || name == "default" || is_status(name);
    let is_alone = |flag, bound| node.has(flag) && !node.has(bound);
    let mut components = node.fields().filter(|(name, _)| !name.starts_with("x-"));
    let is_plain = |(name, _): (&str, _)| pattern!("^[a-zA-Z0-9._-]+$").is_match(name);
    Some(match kind {
        Document if new && count(&["paths", "components", "webhooks"]) == 0 => {
            "needs `paths`, `components` or `webhooks`"
        }
        License if count(&["identifier", "url"]) == 2 => "has both `identifier` and `url`",
        Components if new && components.any(|(_, all)| !all.fields().all(is_plain)) => {
            "has a name with more than letters, digits, `.`, `-` and `_`"
        }
        Parameter | Header if count(&["schema", "content"]) != 1 => {
            "needs either `schema` or `content`"
        }
        Parameter | Header if node.has("content") && node.fields_of("content").count() != 1 => {
            "needs exactly one media type in `content`"
        }
        Parameter if is_in_path && !node.is("required") => {
            "has a path parameter without `required: true`"
        }
        Parameter | Header | MediaType if old && count(&["example", "examples"]) == 2 => {
            "has both `example` and `examples`"
        }
        Example if new && count(&["value", "externalValue"]) == 2 => {
            "has both `value` and `externalValue`"
        }
        Responses if !node.fields().any(is_answer) => "needs at least one response",
        Link if count(&["operationId", "operationRef"]) == 2 => {
            "has both `operationId` and `operationRef`"
        }
        Link if new && count(&["operationId", "operationRef"]) == 0 => {
            "needs `operationId` or `operationRef`"
        }
        JsonSchema(Draft::Four) if is_alone("exclusiveMinimum", "minimum") => {
            "has `exclusiveMinimum` without `minimum`"
        }
        JsonSchema(Draft::Four) if is_alone("exclusiveMaximum", "maximum") => {
            "has `exclusiveMaximum` without `maximum`"
        }
        _ => return None,
    })
}
