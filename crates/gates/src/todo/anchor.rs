//! Finds the one place in a file that an anchor stands for.

use provost_core::error::did_you_mean;
use provost_core::todo::Lines;
use provost_core::{Error, Result};
use provost_index::extract;
use provost_index::facts::{Definition, Facts};
use provost_index::language::Language;

use crate::judge::list;

/// A larger file is generated, and is not parsed.
const LARGEST_FILE: usize = 1 << 20;

/// The lines of `anchor` in `text`: as numbers, as a definition's name, or as a quotation.
pub(super) fn find(file: &str, text: &str, anchor: &str) -> Result<Lines> {
    if let Some(lines) = numbers(anchor) {
        let length = text.lines().count();
        if 1 <= lines.first && lines.first <= lines.last && lines.last <= length {
            return Ok(lines);
        }
        return Err(Error::input(format!("{file} has no lines {anchor}: it ends at {length}"))
            .hint("name a definition, or quote a line"));
    }
    let facts = match text.len() <= LARGEST_FILE {
        true => extract::facts(Language::of(file), text),
        false => Facts::default(),
    };
    let mut places = defined(&facts, anchor);
    if places.is_empty() {
        places = Vec::from_iter(quoted(text, anchor).into_iter().map(|it| whole(&facts, it)));
    }
    match places.as_slice() {
        [only] => Ok(*only),
        [] => {
            let names = Vec::from_iter(facts.definitions.iter().map(|it| facts.string(it.name)));
            let hint = match names.is_empty() {
                true => "quote a line of the file, or give its number".to_owned(),
                false => did_you_mean(anchor, names),
            };
            Err(Error::input(format!("{file} has no `{anchor}`")).hint(hint))
        }
        several => {
            let lines = Vec::from_iter(several.iter().map(|lines| lines.first.to_string()));
            Err(Error::input(format!("`{anchor}` fits lines {} of {file}", list(&lines)))
                .hint("put its class in front, quote more, or give the lines"))
        }
    }
}

/// `12`, `12-20`, `L12-L20` or `lines 12 to 20`.
fn numbers(anchor: &str) -> Option<Lines> {
    let form = pattern!(r"(?i)^(?:lines? ?|L)?([0-9]+)(?: ?(?:-|–|\.\.|:|to) ?L?([0-9]+))?$");
    let found = form.captures(anchor)?;
    let first = found[1].parse().ok()?;
    let last = found.get(2).map_or(Ok(first), |last| last.as_str().parse()).ok()?;
    Some(Lines { first, last })
}

/// The definitions whose whole name is `anchor`, or else those whose name ends so.
fn defined(facts: &Facts, anchor: &str) -> Vec<Lines> {
    let name = anchor.trim_end_matches("()").replace("::", ".");
    let ending = format!(".{name}");
    let named = |fits: &dyn Fn(&str) -> bool| {
        let bodies = facts.definitions.iter().filter(|it| !it.is_declaration);
        Vec::from_iter(bodies.filter(|it| fits(&facts.qualified(it))).map(lines_of))
    };
    let exact = named(&|qualified| qualified == name);
    if exact.is_empty() { named(&|qualified| qualified.ends_with(&ending)) } else { exact }
}

/// Where `anchor` stands, whatever its lines are indented by. Whole lines count before parts.
fn quoted(text: &str, anchor: &str) -> Vec<Lines> {
    let wanted = Vec::from_iter(anchor.lines().map(str::trim));
    let lines = Vec::from_iter(text.lines().map(str::trim));
    let at = |fits: fn(&str, &str) -> bool| {
        let windows = (1..).zip(lines.windows(wanted.len().max(1)));
        let found = windows.filter(|(_, it)| it.iter().zip(&wanted).all(|(a, b)| fits(a, b)));
        Vec::from_iter(found.map(|(first, it)| Lines { first, last: first + it.len() - 1 }))
    };
    let exact = at(|line, quote| line == quote);
    if exact.is_empty() { at(|line, quote| line.contains(quote)) } else { exact }
}

/// A definition's first line stands for all of it.
fn whole(facts: &Facts, lines: Lines) -> Lines {
    let headed = facts.definitions.iter().find(|it| it.line as usize == lines.first).map(lines_of);
    headed.map_or(lines, |all| Lines { first: all.first, last: all.last.max(lines.last) })
}

fn lines_of(definition: &Definition) -> Lines {
    Lines { first: definition.first_line as usize, last: definition.last_line as usize }
}
