//! Whether a value that is written in a document, such as a default, fits a schema.

use std::cell::Cell;
use std::net::{Ipv4Addr, Ipv6Addr};

use regex::Regex;

use super::files::Files;
use super::form::repeated;
use super::grammar::Version;
use super::node::{Node, Number, Value};

/// Schemas may refer to each other without end. Past this many, the value is taken to fit.
const MOST_SCHEMAS: u32 = 256;

pub(super) struct Fit<'a> {
    files: &'a Files,
    version: Version,
    met: Cell<u32>,
}

impl Version {
    pub(super) fn is_integer(self, number: Number) -> bool {
        number.is_written_whole || (self == Self::V31 && number.value.fract() == 0.0)
    }
}

impl<'a> Fit<'a> {
    pub(super) fn new(files: &'a Files, version: Version) -> Self {
        Self { files, version, met: Cell::new(0) }
    }

    pub(super) fn allows(&self, schema: &Node, value: &Node) -> bool {
        if self.met.replace(self.met.get() + 1) > MOST_SCHEMAS {
            return true;
        }
        if let Some(Ok(target)) = self.files.step(schema) {
            match (self.allows(target, value), self.version) {
                (true, Version::V31) => {}
                (verdict, _) => return verdict,
            }
        }
        match (&schema.value, &value.value) {
            (Value::Flag(verdict), _) => return *verdict,
            (_, Value::Null) if schema.is("nullable") => return true,
            _ => {}
        }
        let fitting =
            |name| schema.items_of(name).iter().filter(|part| self.allows(part, value)).count();
        self.has_own_fit(schema, value)
            && fitting("allOf") == schema.items_of("allOf").len()
            && (!schema.has("anyOf") || fitting("anyOf") > 0)
            && (!schema.has("oneOf") || fitting("oneOf") == 1)
    }

    /// The same, without its `$ref`, `allOf`, `anyOf` and `oneOf`.
    pub(super) fn has_own_fit(&self, schema: &Node, value: &Node) -> bool {
        schema.get("type").is_none_or(|types| self.has_type(types, value))
            && schema.get("enum").is_none_or(|all| all.items().contains(value))
            && schema.get("const").is_none_or(|only| only == value)
            && schema.get("not").is_none_or(|not| !self.allows(not, value))
            && match &value.value {
                Value::Number(number) => allows_number(schema, number.value),
                Value::Text(text) => allows_text(schema, text),
                Value::List(items) => self.allows_items(schema, items),
                Value::Map(_) => self.allows_fields(schema, value),
                Value::Null | Value::Flag(_) => true,
            }
    }

    fn has_type(&self, types: &Node, value: &Node) -> bool {
        let mut names = types.items().iter().chain([types]).filter_map(Node::text);
        names.any(|name| match value.value {
            Value::Null => name == "null",
            Value::Flag(_) => name == "boolean",
            Value::Number(it) => {
                name == "number" || name == "integer" && self.version.is_integer(it)
            }
            Value::Text(_) => name == "string",
            Value::List(_) => name == "array",
            Value::Map(_) => name == "object",
        })
    }

    fn allows_items(&self, schema: &Node, items: &[Node]) -> bool {
        let schema_at = |at| schema.items_of("prefixItems").get(at).or(schema.get("items"));
        let fits = |(at, item)| schema_at(at).is_none_or(|schema| self.allows(schema, item));
        is_within(schema, ["minItems", "maxItems"], items.len() as f64)
            && !(schema.is("uniqueItems") && repeated(items).is_some())
            && items.iter().enumerate().all(fits)
    }

    fn allows_fields(&self, schema: &Node, object: &Node) -> bool {
        let property = |name: &str| schema.get("properties")?.get(name);
        let other = schema.get("additionalProperties").filter(|_| !schema.has("patternProperties"));
        let is_one_way = |it: &Node| it.is("readOnly") || it.is("writeOnly");
        let is_excused =
            |name| self.version == Version::V30 && property(name).is_some_and(is_one_way);
        let mut required = schema.items_of("required").iter().filter_map(Node::text);
        is_within(schema, ["minProperties", "maxProperties"], object.fields().count() as f64)
            && required.all(|name| object.has(name) || is_excused(name))
            && object.fields().all(|(name, value)| {
                property(name).or(other).is_none_or(|schema| self.allows(schema, value))
            })
    }
}

fn is_within(schema: &Node, [least, most]: [&str; 2], number: f64) -> bool {
    schema.number_of(least).is_none_or(|least| number >= least)
        && schema.number_of(most).is_none_or(|most| number <= most)
}

fn allows_number(schema: &Node, number: f64) -> bool {
    // OpenAPI 3.0 has a flag where 3.1 has the bound itself.
    let open = |name, closed| schema.number_of(if schema.is(name) { closed } else { name });
    let is_multiple = |step: f64| (number / step - (number / step).round()).abs() < 1e-9;
    is_within(schema, ["minimum", "maximum"], number)
        && open("exclusiveMinimum", "minimum").is_none_or(|bound| number > bound)
        && open("exclusiveMaximum", "maximum").is_none_or(|bound| number < bound)
        && schema.number_of("multipleOf").is_none_or(is_multiple)
        && (schema.text_of("format") != Some("int32") || i32::try_from(number as i64).is_ok())
}

fn allows_text(schema: &Node, text: &str) -> bool {
    let pattern = schema.text_of("pattern").and_then(|pattern| Regex::new(pattern).ok());
    let has_format = match schema.text_of("format") {
        Some("date") => {
            text.split_at_checked(10).is_some_and(|it| is_date(it.0) && it.1.is_empty())
        }
        Some("date-time") => text.split_at_checked(10).is_some_and(|(date, time)| {
            is_date(date)
                && pattern!(r"(?i-u)^T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$").is_match(time)
        }),
        Some("uuid") => {
            pattern!("^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$").is_match(text)
        }
        Some("email") => text.contains('@'),
        Some("ipv4") => text.parse::<Ipv4Addr>().is_ok(),
        Some("ipv6") => text.parse::<Ipv6Addr>().is_ok(),
        _ => true,
    };
    has_format
        && is_within(schema, ["minLength", "maxLength"], text.chars().count() as f64)
        && pattern.is_none_or(|pattern| pattern.is_match(text))
}

fn is_date(text: &str) -> bool {
    pattern!("^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$").is_match(text)
}
