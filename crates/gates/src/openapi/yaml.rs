//! Reads YAML, and so JSON, into nodes.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;
use provost_core::kpi::Evidence;
use provost_formats::Source;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::node::{Node, Number, Value};

/// Both limits count what aliases stand for.
const DEEPEST: usize = 128;
const MOST_VALUES: usize = 2_000_000;

/// A node, with how much it holds.
#[derive(Clone)]
struct Measured {
    node: Node,
    values: usize,
    height: usize,
}

/// A list or map whose end is still to come.
struct Open {
    is_map: bool,
    line: usize,
    anchor: usize,
    children: Vec<Measured>,
}

pub(super) fn parse(path: &str, bytes: &[u8]) -> Result<Node, Evidence> {
    let source = Source::new(path, bytes);
    let source = source.map_err(|_| Evidence::new(path, None, "it is larger than 16 MiB"))?;
    let shared_path: Rc<str> = path.into();
    let node = |line, value| Node { path: shared_path.clone(), line, value };
    let (mut open, mut root) = (Vec::<Open>::new(), None);
    let mut anchors = HashMap::<usize, Measured>::new();
    for next in Parser::new_from_str(source.text()) {
        let (event, span) = next.map_err(|error| {
            let text = format!("this is neither YAML nor JSON: {}", error.info());
            Evidence::new(path, error.marker().line(), text)
        })?;
        let line = span.start.line();
        let fault = |text: &str| Evidence::new(path, line, text);
        let (done, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(Open { is_map, line, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { is_map, line, anchor, children }) = open.pop() else { continue };
                let values = 1 + children.iter().map(|child| child.values).sum::<usize>();
                let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
                if values > MOST_VALUES {
                    return Err(fault("it holds more than 2,000,000 values"));
                }
                let nodes = children.into_iter().map(|child| child.node);
                let value = if is_map { map_of(nodes)? } else { Value::List(nodes.collect()) };
                (Measured { node: node(line, value), values, height }, anchor)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_name = open.last().is_some_and(|it| it.is_map && it.children.len() % 2 == 0);
                let is_text = is_name
                    || !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let value = if is_text { Value::Text(value.into()) } else { unquoted(&value) };
                (Measured { node: node(line, value), values: 1, height: 1 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let meant = anchors.get(&anchor_id).cloned();
                (meant.ok_or_else(|| fault("this alias is inside what it stands for"))?, 0)
            }
            _ => continue,
        };
        if done.height + open.len() > DEEPEST {
            return Err(fault("it is nested more than 128 deep"));
        }
        if anchor != 0 {
            anchors.insert(anchor, done.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(done),
            None if root.is_none() => root = Some(done.node),
            None => return Err(done.node.shows("a second YAML document starts here; keep one")),
        }
    }
    root.ok_or_else(|| Evidence::new(path, None, "it is empty"))
}

/// Pairs names with values. Of two with one name the last counts, and `<<` only fills gaps.
fn map_of(mut nodes: impl Iterator<Item = Node>) -> Result<Value, Evidence> {
    let mut fields = IndexMap::new();
    while let (Some(key), Some(node)) = (nodes.next(), nodes.next()) {
        let Value::Text(name) = &key.value else {
            return Err(key.shows(format!("the name of a field must be text, not {key}")));
        };
        if &**name != "<<" {
            fields.insert(name.clone(), Node { line: key.line, ..node });
            continue;
        }
        for (name, merged) in node.fields().chain(node.items().iter().flat_map(Node::fields)) {
            fields.entry(name.into()).or_insert_with(|| merged.clone());
        }
    }
    Ok(Value::Map(fields.into()))
}

/// `yes` and `off` are truth values, as in YAML 1.1, which openapi-spec-validator reads.
fn unquoted(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Flag(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Value::Flag(false)
        }
        _ => number(text).map_or_else(|| Value::Text(text.into()), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    if let Some(hex) = text.strip_prefix("0x") {
        let value = u64::from_str_radix(hex, 16).ok()? as f64;
        return Some(Number { value, is_written_whole: true });
    }
    let is_written_whole = !digits.contains(['.', 'e', 'E']);
    // Such as a postal code, which is no octal number.
    if is_written_whole && digits.starts_with('0') && digits.contains(['8', '9']) {
        return None;
    }
    Some(Number { value: text.replace('_', "").parse().ok()?, is_written_whole })
}
