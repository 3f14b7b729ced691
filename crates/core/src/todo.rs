//! A task's TODO list: the edits that it is to make, locked before it makes any.

mod course;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::course::{Stage, TodoState, Widening, asked_by};
use crate::id::{Digest, TreeId};

/// The KPI that counts the items which no change closes. A lane that names it asks for a list.
pub const OPEN: &str = "todo_open";

/// The KPI that counts the changes which no item covers.
pub const DRIFT: &str = "todo_drift";

/// What policies call a change to a locked list, as if it were a tool.
pub const WIDEN: &str = "todo_widen";

/// The anchor that stands for all of a file.
pub const WHOLE_FILE: &str = "*";

/// How many drafts in a row may fail their check.
pub const MOST_DRAFTS: u32 = 3;

/// One edit, as it is written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// Its file, from the repository's root.
    pub file: String,
    /// A definition's name, a piece of the file's text, or lines; `None` for the whole file.
    pub anchor: Option<String>,
    /// What is done there.
    pub action: Action,
    /// How the code behaves afterwards.
    pub expect: String,
    /// The test that shows it, which then has to pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
}

/// What is done at an anchor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Its lines change.
    Replace,
    /// Lines are added in it or next to it.
    Insert,
    /// It goes.
    Delete,
    /// Code is put around it.
    Wrap,
    /// The file is new.
    Create,
}

/// Lines of a file, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    /// The first.
    pub first: usize,
    /// The last.
    pub last: usize,
}

/// An item whose anchor was found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pinned {
    /// What it goes by, however its list changes.
    pub number: usize,
    /// The item.
    #[serde(flatten)]
    pub item: Item,
    /// Where its anchor is; `None` for the whole file.
    pub lines: Option<Lines>,
}

/// A list that has passed its check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    /// Who wrote it.
    pub origin: Origin,
    /// The tree that its lines are those of.
    pub tree: TreeId,
    /// Its items.
    pub items: Vec<Pinned>,
}

/// Who wrote a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// It came with the task.
    Plan,
    /// The task's own agent drafted it.
    Agent,
}

/// A change to a locked list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    /// The items that it gains.
    pub add: Vec<Pinned>,
    /// The items that it loses.
    pub drop: Vec<Pinned>,
}

/// How the work answers one item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closure {
    /// The item's number.
    pub number: usize,
    /// Whether it is done.
    pub is_closed: bool,
    /// The lines that the work wrote for it.
    pub written: Vec<Lines>,
    /// The lines of the base that the work took out for it.
    pub removed: Vec<Lines>,
}

impl List {
    /// The hash that locks it.
    pub fn digest(&self) -> Digest {
        Digest::of(serde_json::to_vec(self).unwrap_or_default())
    }

    /// The same, after `amendment`.
    #[must_use]
    pub fn amended(mut self, amendment: &Amendment) -> Self {
        self.items.retain(|kept| amendment.drop.iter().all(|it| it.number != kept.number));
        self.items.extend(amendment.add.iter().cloned());
        self
    }
}

impl Item {
    /// What it does where, without what is expected of that.
    pub fn edit(&self) -> String {
        let Self { file, anchor, action, .. } = self;
        match anchor.as_deref().and_then(|anchor| anchor.lines().next()) {
            Some(anchor) => format!("{action} at `{anchor}` in {file}"),
            None => format!("{action} {file}"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { first, last } if first == last => write!(f, "{first}"),
            Self { first, last } => write!(f, "{first}-{last}"),
        }
    }
}

impl fmt::Display for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.number, self.item.edit())?;
        self.lines.map_or(Ok(()), |lines| write!(f, ":{lines}"))?;
        write!(f, ": {}", self.item.expect)?;
        self.item.test.iter().try_for_each(|test| write!(f, " (test: {test})"))
    }
}

impl fmt::Display for Amendment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let added = self.add.iter().map(|item| format!("add {item}"));
        let dropped = self.drop.iter().map(|item| format!("drop {item}"));
        f.write_str(&Vec::from_iter(added.chain(dropped)).join("\n"))
    }
}
