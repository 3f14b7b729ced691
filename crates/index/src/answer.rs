//! What the index answers. These types are also its JSON.

use serde::Serialize;

use crate::facts::Kind;

/// A definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Symbol {
    /// Its file.
    pub path: String,
    /// The line of its name.
    pub line: u32,
    /// Its first line, with its decorators and the comment above it.
    pub first_line: u32,
    /// Its last line.
    pub last_line: u32,
    /// Its name with those of the definitions around it, such as `QuerySet.filter`.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// Its header, on one line.
    pub signature: String,
    /// The first sentence of its documentation.
    pub summary: Option<String>,
    /// Whether it is a test or a part of one.
    pub test: bool,
}

/// A place that depends on a symbol or a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Dependent {
    /// Its file.
    pub path: String,
    /// The line of the call or the import.
    pub line: u32,
    /// The definition around that line.
    pub symbol: Option<String>,
    /// The way through the graph, from here to what was asked about, with both ends.
    pub via: Vec<String>,
    /// How many steps away it is; 1 for a direct caller.
    pub depth: u32,
    /// Whether a step of the way rests on a name alone.
    pub guess: bool,
    /// Whether it is a test or a part of one.
    pub test: bool,
}

/// A piece of code or prose that a search found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    /// Its file.
    pub path: String,
    /// Its first line.
    pub line: u32,
    /// Its last line.
    pub last_line: u32,
    /// The definition or heading that it belongs to.
    pub symbol: Option<String>,
    /// Comparable within one search only; higher is nearer.
    pub score: f32,
}
