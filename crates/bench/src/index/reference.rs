//! The answers that an index is scored against. docs/benchmarks.md gives the files' columns.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use provost_core::{Doing, Error, Result};
use serde::Deserialize;

use super::indexer::Place;

pub(super) struct Reference {
    pub(super) definitions: Vec<Definition>,
    pub(super) symbols: Vec<Symbol>,
    pub(super) issues: Vec<Issue>,
}

pub(super) struct Definition {
    pub(super) name: String,
    pub(super) qualified_name: String,
    pub(super) place: Place,
}

/// A definition whose callers are known.
pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) group: String,
    pub(super) place: Place,
    pub(super) callers: BTreeSet<Place>,
    /// Calls that may or may not be of it. They count neither way.
    pub(super) unresolved: BTreeSet<Place>,
}

#[derive(Deserialize)]
pub(super) struct Issue {
    pub(super) instance_id: String,
    pub(super) problem_statement: String,
    pub(super) gold_file: String,
}

impl Reference {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let columns = ["name", "qualified_name", "path", "line"];
        let definitions = rows(&folder.join("django-defs.tsv"), columns, |row| {
            let [name, qualified_name, path, line] = row;
            let (name, qualified_name) = (name.to_owned(), qualified_name.to_owned());
            Some(Definition { name, qualified_name, place: place(path, line)? })
        })?;

        let callers = calls(&folder.join("django-callers.tsv"))?;
        let unresolved = calls(&folder.join("django-callers-unresolved.tsv"))?;
        let columns = ["symbol", "group", "def_path", "def_line"];
        let symbols = rows(&folder.join("django-symbols.tsv"), columns, |row| {
            let [name, group, path, line] = row;
            let place = place(path, line)?;
            let [callers, unresolved] =
                [&callers, &unresolved].map(|calls| calls.get(&place).cloned().unwrap_or_default());
            let (name, group) = (name.to_owned(), group.to_owned());
            Some(Symbol { name, group, place, callers, unresolved })
        })?;

        let file = folder.join("django-issues.jsonl");
        let issues =
            parse(&file, (1..).zip(read(&file)?.lines()), |line| serde_json::from_str(line).ok())?;
        Ok(Self { definitions, symbols, issues })
    }
}

/// The calls that a file lists, by the place of what they call.
fn calls(file: &Path) -> Result<BTreeMap<Place, BTreeSet<Place>>> {
    let columns = ["def_path", "def_line", "caller_path", "caller_line"];
    let pairs = rows(file, columns, |row| place(row[0], row[1]).zip(place(row[2], row[3])))?;
    let mut calls = BTreeMap::<_, BTreeSet<_>>::new();
    for (callee, caller) in pairs {
        calls.entry(callee).or_default().insert(caller);
    }
    Ok(calls)
}

fn place(path: &str, line: &str) -> Option<Place> {
    Some(Place { path: path.to_owned(), line: line.parse().ok()? })
}

/// An item for each row of a table with tabs, made from the named columns.
fn rows<T, const N: usize>(
    file: &Path,
    columns: [&str; N],
    item: impl Fn([&str; N]) -> Option<T>,
) -> Result<Vec<T>> {
    let text = read(file)?;
    let head = text.lines().next().unwrap_or_default();
    let mut positions = [0; N];
    for (position, column) in positions.iter_mut().zip(columns) {
        let missing = || Error::input(format!("there is no column `{column}`")).at(file, Some(1));
        *position = head.split('\t').position(|name| name == column).ok_or_else(missing)?;
    }
    parse(file, (1..).zip(text.lines()).skip(1), |line| {
        let cells = positions.iter().map(|&position| line.split('\t').nth(position));
        item(cells.collect::<Option<Vec<_>>>()?.try_into().ok()?)
    })
}

fn parse<'a, T>(
    file: &Path,
    lines: impl Iterator<Item = (usize, &'a str)>,
    item: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>> {
    let wrong = |message, line| {
        Error::input(message).at(file, line).hint("docs/benchmarks.md gives the form of this file")
    };
    let items = lines
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(number, line)| item(line).ok_or_else(|| wrong("this is not a row", Some(number))))
        .collect::<Result<Vec<T>>>()?;
    if items.is_empty() { Err(wrong("there are no rows", None)) } else { Ok(items) }
}

fn read(file: &Path) -> Result<String> {
    let text = fs::read_to_string(file).doing(format_args!("read {}", file.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
