//! `expected_schema.json` and `expected_row_count.json`.

use std::collections::BTreeMap;

use provost_core::kpi::Evidence;
use provost_formats::Source;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Halt, Result, files};
use crate::work::Work;

/// What a file says of each table.
pub(super) trait Fact: DeserializeOwned {
    /// The file's usual name.
    const FILE: &str;
    /// The setting that names another.
    const KEY: &str;
    const EXAMPLE: &str;
}

/// The type of each column.
#[derive(Deserialize)]
pub(super) struct Columns(pub(super) BTreeMap<String, String>);

impl Fact for Columns {
    const FILE: &str = "expected_schema.json";
    const KEY: &str = "expected_schema";
    const EXAMPLE: &str = r#"{"table_fq": "users", "schema": {"id": "integer"}}"#;
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub(super) struct Rows(pub(super) u64);

impl Fact for Rows {
    const FILE: &str = "expected_row_count.json";
    const KEY: &str = "expected_rows";
    const EXAMPLE: &str = r#"{"table_fq": "users", "row_count": 100}"#;
}

impl TryFrom<serde_json::Value> for Rows {
    type Error = std::num::ParseIntError;

    /// Takes `100`, `100.0` and `"100"`.
    fn try_from(written: serde_json::Value) -> std::result::Result<Self, Self::Error> {
        written.to_string().trim_matches('"').trim().trim_end_matches(".0").parse().map(Self)
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Written<T> {
    Many(Vec<Entry<T>>),
    One(Entry<T>),
    Listed { tables: Box<Self> },
    ByName(BTreeMap<String, T>),
}

#[derive(Deserialize)]
struct Entry<T> {
    #[serde(alias = "table")]
    table_fq: String,
    #[serde(rename = "schema", alias = "columns", alias = "row_count")]
    fact: T,
}

impl<T> Written<T> {
    fn tables(self) -> Vec<(String, T)> {
        match self {
            Self::Many(entries) => entries.into_iter().map(|it| (it.table_fq, it.fact)).collect(),
            Self::One(entry) => vec![(entry.table_fq, entry.fact)],
            Self::Listed { tables } => tables.tables(),
            Self::ByName(tables) => tables.into_iter().collect(),
        }
    }
}

/// What is expected of one table.
pub(super) struct Expectation<T> {
    pub(super) table: String,
    pub(super) fact: T,
    /// The file that says so.
    pub(super) path: String,
}

pub(super) struct Expected<T> {
    pub(super) tables: Vec<Expectation<T>>,
    /// Whether the change brought the file, so that it only agrees with itself.
    pub(super) is_the_changes: bool,
}

impl<T: Fact> Expected<T> {
    /// Reads the file that `setting` names, or all that have the usual name: the base's among its
    /// `files` or, where it has none, the change's.
    pub(super) fn read(work: &Work<'_>, files: &[String], setting: Option<&str>) -> Result<Self> {
        let setting = setting.map(|path| path.trim().trim_start_matches("./"));
        let old: Vec<_> = files.iter().map(String::as_str).collect();
        let changed = work.changes.iter().map(|change| change.path.as_str()).collect();
        for (tree, mut paths) in [(&work.base.tree, old), (work.tree, changed)] {
            let is_usual = |path| files::name(path).eq_ignore_ascii_case(T::FILE);
            paths.retain(|path| setting.map_or_else(|| is_usual(path), |named| named == *path));
            if !paths.iter().all(|path| files::is_sample(path)) {
                paths.retain(|path| !files::is_sample(path));
            }
            let mut tables = Vec::new();
            for (path, bytes) in work.store.read_all(tree, paths)? {
                let read = parse(&path, &bytes)?.into_iter();
                tables.extend(read.map(|(table, fact)| Expectation {
                    table,
                    fact,
                    path: path.clone(),
                }));
            }
            if !tables.is_empty() {
                return Ok(Self { tables, is_the_changes: tree == work.tree });
            }
        }
        match setting {
            Some(path) => {
                Err(Halt::Missing(format!("{path}, the `{}` of [gates], is not committed", T::KEY)))
            }
            None => Ok(Self { tables: Vec::new(), is_the_changes: false }),
        }
    }
}

fn parse<T: Fact>(path: &str, bytes: &[u8]) -> Result<Vec<(String, T)>> {
    let source = Source::new(path, bytes).map_err(|error| Halt::fault(path, error.message))?;
    match serde_json::from_str(source.text()).map(Written::tables) {
        Ok(tables) if !tables.is_empty() => Ok(tables),
        Err(error) if !error.is_data() => {
            Err(Halt::Fault(Evidence::new(path, error.line().max(1), format!("not JSON: {error}"))))
        }
        _ => Err(Halt::fault(path, format!("write {}, or a list of those", T::EXAMPLE))),
    }
}
