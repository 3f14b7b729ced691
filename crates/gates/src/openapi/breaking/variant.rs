//! A schema as plain alternatives, with no `$ref`, `allOf`, `anyOf` or `oneOf` left to follow.

use std::collections::BTreeSet;
use std::slice;

use indexmap::IndexMap;

use crate::openapi::api::Api;
use crate::openapi::grammar::Version;
use crate::openapi::node::{Node, Value};

pub(super) const TYPES: [&str; 7] =
    ["null", "boolean", "integer", "number", "string", "array", "object"];
const MOST_VARIANTS: usize = 1024;

/// Schemas that a value must all fit. Only their own keywords count.
#[derive(Clone, Default)]
pub(super) struct Variant<'a> {
    pub(super) parts: Vec<&'a Node>,
    /// The choice of an `anyOf` or `oneOf` that led to it, as written.
    pub(super) choice: Option<&'a Node>,
}

/// The ways to fit all of `schemas`, unless there are too many.
pub(super) fn of<'a>(api: Api<'a>, schemas: &[&'a Node]) -> Option<Vec<Variant<'a>>> {
    let has_siblings = api.version() == Version::V31;
    let mut done = Vec::new();
    // Each is a variant in the making, the schemas still to add, and the choices still to make.
    let mut open = vec![(Variant::default(), schemas.to_vec(), Vec::<&[Node]>::new())];
    while let Some((mut variant, mut next, mut choices)) = open.pop() {
        let mut followed = Vec::new();
        while let Some(schema) = next.pop() {
            let met = variant.parts.iter().chain(&followed);
            if met.into_iter().any(|part| part.identity() == schema.identity()) {
                continue;
            }
            if let Some(Ok(target)) = api.files.step(schema) {
                next.push(target);
                if !has_siblings || schema.fields().count() == 1 {
                    followed.push(schema);
                    continue;
                }
            }
            variant.parts.push(schema);
            next.extend(schema.items_of("allOf"));
            let lists = ["anyOf", "oneOf"].map(|name| schema.items_of(name));
            choices.extend(lists.into_iter().filter(|list| !list.is_empty()));
        }
        let Some(list) = choices.pop() else {
            done.push(variant);
            continue;
        };
        for choice in list.iter().rev() {
            let chosen = Variant { parts: variant.parts.clone(), choice: Some(choice) };
            open.push((chosen, vec![choice], choices.clone()));
        }
        if done.len() + open.len() > MOST_VARIANTS {
            return None;
        }
    }
    Some(done)
}

/// Whether `schema` allows lists or objects.
pub(super) fn is_compound<'a>(api: Api<'a>, schema: &'a Node) -> bool {
    let mut types = of(api, &[schema]).into_iter().flatten().flat_map(|it| it.types());
    types.any(|name| matches!(name, "array" | "object"))
}

impl<'a> Variant<'a> {
    /// The values of a keyword.
    pub(super) fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Node> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub(super) fn is(&self, keyword: &str) -> bool {
        self.parts.iter().any(|part| part.is(keyword))
    }

    /// The types that it allows. With no `type`, its other keywords say what was meant.
    pub(super) fn types(&self) -> BTreeSet<&'static str> {
        let has = |keyword| self.all(keyword).next().is_some();
        let allows = |types: &Node, name: &str| {
            let mut written = types.items().iter().chain([types]).filter_map(Node::text);
            written.any(|it| it == name || (it, name) == ("number", "integer"))
        };
        let is_allowed = |name: &&str| match *name {
            _ if self.parts.iter().any(|part| part.value == Value::Flag(false)) => false,
            "null" if self.is("nullable") => true,
            _ if has("type") => self.all("type").all(|types| allows(types, name)),
            _ if has("properties") => *name == "object",
            _ if has("items") => *name == "array",
            _ => true,
        };
        let values = self.values();
        let is_met = |name: &&str| {
            *name == "null" && self.is("nullable")
                || values.as_ref().is_none_or(|all| all.iter().any(|it| type_of(it) == *name))
        };
        TYPES.into_iter().filter(is_allowed).filter(is_met).collect()
    }

    /// The only values that it allows, if it lists them.
    pub(super) fn values(&self) -> Option<Vec<&'a Node>> {
        let constants = self.all("const").map(slice::from_ref);
        let lists: Vec<&[Node]> = self.all("enum").map(Node::items).chain(constants).collect();
        let (first, others) = lists.split_first()?;
        Some(first.iter().filter(|value| others.iter().all(|list| list.contains(value))).collect())
    }

    /// Each property, with the schemas that it must fit. One that is only required has none.
    pub(super) fn properties(&self) -> IndexMap<&'a str, Property<'a>> {
        let mut properties = IndexMap::<_, Property<'a>>::new();
        for (name, schema) in self.all("properties").flat_map(Node::fields) {
            properties.entry(name).or_default().schemas.push(schema);
        }
        for name in self.all("required").flat_map(Node::items).filter_map(Node::text) {
            properties.entry(name).or_default().is_required = true;
        }
        properties
    }
}

#[derive(Default)]
pub(super) struct Property<'a> {
    pub(super) schemas: Vec<&'a Node>,
    pub(super) is_required: bool,
}

pub(super) fn type_of(value: &Node) -> &'static str {
    match value.value {
        Value::Null => "null",
        Value::Flag(_) => "boolean",
        Value::Number(number) if number.value.fract() == 0.0 => "integer",
        Value::Number(_) => "number",
        Value::Text(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
    }
}
