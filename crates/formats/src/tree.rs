//! YAML as a tree with a line on every value, for files whose layout varies from author to author.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use provost_core::{Error, Result};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::Source;

const DEEPEST: usize = 64;
/// The limits on one file, which count what its aliases stand for.
const MOST: Size = Size { values: 100_000, bytes: 4 << 20, height: DEEPEST };

/// A value. That of a key has the key's line.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(crate) line: usize,
    value: Value,
}

#[derive(Debug, Clone)]
enum Value {
    Null,
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Rc<str>, Node)]>),
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    height: usize,
}

/// A list or map whose end is still to come.
struct Open {
    is_map: bool,
    line: usize,
    anchor: usize,
    children: Vec<Node>,
    size: Size,
}

/// Reads the stretches of one file that are YAML, within one limit for them all.
pub(crate) struct Reader<'a> {
    source: &'a Source,
    read: Size,
}

/// A key as it is compared: in lower case, and without what separates its words.
pub(crate) fn plain(key: &str) -> String {
    key.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

impl<'a> Reader<'a> {
    pub(crate) fn new(source: &'a Source) -> Self {
        Self { source, read: Size::default() }
    }

    /// The documents of `text`, which has `above` lines of the file above it.
    pub(crate) fn documents(&mut self, text: &str, above: usize) -> Result<Vec<Node>> {
        let fault = |message: &str, hint: &str, line: usize| {
            self.source.locate(Error::input(message).hint(hint), line)
        };
        let text = crate::source::yaml_text(text);
        let (mut open, mut documents) = (Vec::<Open>::new(), Vec::new());
        let mut anchors = HashMap::<usize, (Node, Size)>::new();
        for next in Parser::new_from_str(&text) {
            let (event, span) = next.map_err(|error| {
                let message = format!("this is not valid YAML: {}", error.info());
                let hint = "check the indentation and the quotes, here and just above";
                fault(&message, hint, above + error.marker().line())
            })?;
            let line = above + span.start.line();
            let too_deep = || fault("it is nested more than 64 deep", "flatten it", line);
            let (node, size, anchor) = match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. }
                    if open.len() > DEEPEST =>
                {
                    return Err(too_deep());
                }
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    let is_map = matches!(event, Event::MappingStart { .. });
                    let (children, size) = Default::default();
                    open.push(Open { is_map, line, anchor: anchor_id, children, size });
                    self.read.values += 1;
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(Open { is_map, line, anchor, children, size }) = open.pop() else {
                        continue;
                    };
                    let value =
                        if is_map { map_of(children) } else { Value::List(children.into()) };
                    let size = Size { values: size.values + 1, height: size.height + 1, ..size };
                    (Node { line, value }, size, anchor)
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_null = matches!(style, ScalarStyle::Plain { .. })
                        && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                    let size = Size { values: 1, bytes: value.len(), height: 1 };
                    self.read.add(size);
                    let value = if is_null { Value::Null } else { Value::Text(value.into()) };
                    (Node { line, value }, size, anchor_id)
                }
                Event::Alias { anchor_id, .. } => {
                    let (node, size) = anchors.get(&anchor_id).cloned().ok_or_else(|| {
                        fault("this alias is inside what it stands for", "write it out", line)
                    })?;
                    self.read.add(size);
                    (Node { line, ..node }, size, 0)
                }
                _ => continue,
            };
            if size.height + open.len() > MOST.height {
                return Err(too_deep());
            }
            if self.read.values > MOST.values || self.read.bytes > MOST.bytes {
                let message = "with its aliases written out, the file holds more than 100,000 \
                               values or 4 MiB";
                return Err(fault(message, "remove aliases of aliases, or split the file", line));
            }
            if anchor != 0 {
                anchors.insert(anchor, (node.clone(), size));
            }
            match open.last_mut() {
                Some(parent) => {
                    parent.children.push(node);
                    parent.size.add(size);
                }
                None => documents.push(node),
            }
        }
        Ok(documents)
    }
}

impl Size {
    fn add(&mut self, other: Self) {
        self.values += other.values;
        self.bytes += other.bytes;
        self.height = self.height.max(other.height);
    }
}

/// Pairs keys with values, where `<<` only fills gaps.
fn map_of(children: Vec<Node>) -> Value {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(node)) = (children.next(), children.next()) {
        match &key.value {
            Value::Text(name) if &**name == "<<" => merged.push(node),
            Value::Text(name) => entries.push((name.clone(), Node { line: key.line, ..node })),
            // A template's `{{name}}` without quotes is, to YAML, a map whose key is a map.
            Value::Map(_) => {
                let name = key.entries().next().map_or("", |(name, _)| name);
                return Value::Text(format!("{{{{{name}}}}}").into());
            }
            Value::Null | Value::List(_) => {}
        }
    }
    if !merged.is_empty() {
        let mut known: HashSet<_> = entries.iter().map(|(name, _)| plain(name)).collect();
        let offered = merged.iter().flat_map(Node::items).flat_map(Node::entries);
        let gaps = offered.filter(|(name, _)| known.insert(plain(name)));
        entries.extend(gaps.map(|(name, node)| (name.into(), node.clone())));
    }
    Value::Map(entries.into())
}

impl Node {
    /// A map of these entries, at the line of the first.
    pub(crate) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, &'a Self)>) -> Self {
        let entries: Rc<[(Rc<str>, Self)]> =
            entries.into_iter().map(|(name, node)| (name.into(), node.clone())).collect();
        Self { line: entries.first().map_or(1, |(_, node)| node.line), value: Value::Map(entries) }
    }

    /// The value of a key, however the key is spelt. Of two the last counts, and a null is none.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let key = plain(key);
        let (_, node) = self.entries().rfind(|(name, _)| plain(name) == key)?;
        (!matches!(node.value, Value::Null)).then_some(node)
    }

    /// The value of the first of these keys that it has.
    pub(crate) fn any(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().find_map(|key| self.get(key))
    }

    /// The keys and values of a map.
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let entries = if let Value::Map(entries) = &self.value { &**entries } else { &[] };
        entries.iter().map(|(name, node)| (&**name, node))
    }

    /// The items of a list. Any other value stands for a list of itself alone.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            Value::Text(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// A scalar that is not blank, without the space around it.
    pub(crate) fn text(&self) -> Option<&str> {
        let Value::Text(text) = &self.value else { return None };
        Some(text.trim()).filter(|text| !text.is_empty())
    }

    /// A truth value, in quotes or not.
    pub(crate) fn flag(&self) -> Option<bool> {
        match self.text()?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// Shows `visit` this value and all within it, each with the keys that lead to it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&[&'a str], &'a Self)) {
        self.walk_from(&mut Vec::new(), visit);
    }

    fn walk_from<'a>(
        &'a self,
        keys: &mut Vec<&'a str>,
        visit: &mut impl FnMut(&[&'a str], &'a Self),
    ) {
        visit(keys, self);
        if let Value::List(items) = &self.value {
            items.iter().for_each(|item| item.walk_from(keys, visit));
        }
        for (key, node) in self.entries() {
            keys.push(key);
            node.walk_from(keys, visit);
            keys.pop();
        }
    }
}
