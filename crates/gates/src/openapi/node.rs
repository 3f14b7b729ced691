//! A JSON or YAML value that knows where it was written.

use std::fmt;
use std::rc::Rc;

use indexmap::IndexMap;
use provost_core::kpi::Evidence;

/// A value in a file. Clones share what it holds.
#[derive(Debug, Clone)]
pub(super) struct Node {
    pub(super) path: Rc<str>,
    /// For the value of a field, the line of its name.
    pub(super) line: usize,
    pub(super) value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    Null,
    Flag(bool),
    Number(Number),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<IndexMap<Rc<str>, Node>>),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Number {
    pub(super) value: f64,
    /// OpenAPI 3.0 takes `1.0` for no integer.
    pub(super) is_written_whole: bool,
}

/// Tells apart nodes that are equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity(*const Node);

impl Node {
    pub(super) fn identity(&self) -> Identity {
        Identity(self)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Self> {
        if let Value::Map(fields) = &self.value { fields.get(name) } else { None }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub(super) fn number(&self) -> Option<f64> {
        if let Value::Number(number) = self.value { Some(number.value) } else { None }
    }

    /// None, unless it is a list.
    pub(super) fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// None, unless it is a map.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        let fields = if let Value::Map(fields) = &self.value { Some(&**fields) } else { None };
        fields.into_iter().flatten().map(|(name, node)| (&**name, node))
    }

    pub(super) fn text_of(&self, name: &str) -> Option<&str> {
        self.get(name)?.text()
    }

    pub(super) fn number_of(&self, name: &str) -> Option<f64> {
        self.get(name)?.number()
    }

    pub(super) fn items_of(&self, name: &str) -> &[Self] {
        self.get(name).map_or(&[], Self::items)
    }

    pub(super) fn fields_of<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Self)> + use<'a> {
        self.get(name).into_iter().flat_map(Self::fields)
    }

    /// Whether the field `name` is `true`.
    pub(super) fn is(&self, name: &str) -> bool {
        self.get(name).is_some_and(|flag| flag.value == Value::Flag(true))
    }

    /// A finding at this place.
    pub(super) fn shows(&self, text: impl AsRef<str>) -> Evidence {
        Evidence::new(&self.path, self.line, text)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Null => f.write_str("null"),
            Value::Flag(flag) => flag.fmt(f),
            Value::Number(Number { value, is_written_whole: true }) => value.fmt(f),
            Value::Number(Number { value, .. }) => write!(f, "{value:?}"),
            Value::Text(text) => write!(f, "{:?}", &text[..text.floor_char_boundary(60)]),
            Value::List(_) => f.write_str("a list"),
            Value::Map(_) => f.write_str("an object"),
        }
    }
}
