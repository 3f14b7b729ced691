//! The templates of `provost docs write`, which are data files.

use std::collections::BTreeMap;

use provost_core::Result;
use provost_core::scope::Scope;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Source;

/// What the agent is told, with `{files}` to fill in.
pub const BRIEF: &str = include_str!("../data/docs/brief.md");

/// A new meta file, with `{identity}`, `{sections}`, `{request}` and `{reading}` on lines of their own.
pub const META: &str = include_str!("../data/docs/meta.txt");

/// All of them.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    /// The parts of the repository's own README.
    pub root: Vec<Part>,
    /// Those of any other.
    pub subsystem: Vec<Part>,
    /// The hierarchy under `docs/`.
    #[serde(skip)]
    pub pages: Vec<Topic>,
    /// The facts that are lists of files, by name.
    #[serde(skip)]
    pub lists: BTreeMap<String, List>,
}

/// A heading, and what goes under it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    /// Its words.
    pub heading: String,
    /// What the agent is asked to write.
    pub ask: String,
    /// The names of the facts that follow.
    #[serde(default)]
    pub facts: Vec<String>,
}

/// A page of the hierarchy.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Topic {
    /// Where it is written.
    pub path: String,
    /// Where else a project may have it.
    #[serde(default)]
    pub also: Vec<String>,
    /// Its first heading.
    pub title: String,
    /// The facts of which a project needs one for the page to fit; `None` if it fits any.
    pub when: Option<Vec<String>>,
    /// Its other headings.
    pub parts: Vec<Part>,
}

/// A fact that is a list of files.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// The words before the list.
    pub lead: String,
    /// Which files are in it.
    pub files: Scope,
}

impl Templates {
    /// Those that Provost ships.
    pub fn builtin() -> Result<Self> {
        Ok(Self {
            pages: read("pages.yaml", include_bytes!("../data/docs/pages.yaml"))?,
            lists: read("lists.yaml", include_bytes!("../data/docs/lists.yaml"))?,
            ..read("readmes.yaml", include_bytes!("../data/docs/readmes.yaml"))?
        })
    }
}

fn read<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    Source::new(name, bytes)?.yaml("this is a fault in Provost; please report it")
}
