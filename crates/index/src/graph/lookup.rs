//! From a symbol, as a person writes it, to its definitions.

use provost_core::{Error, Result};

use super::values::Value;
use super::{Graph, Place};
use crate::answer::Symbol;
use crate::facts::Kind;
use crate::language::is_vendored;
use crate::view::FileId;

impl Graph<'_> {
    /// The definitions of a name, a dotted suffix or `PATH:LINE`, best first.
    pub fn where_defined(&self, symbol: &str) -> Vec<Symbol> {
        self.find(symbol).into_iter().map(|place| self.symbol(place)).collect()
    }

    /// The definitions that a question is about. That there is none is an error.
    pub(super) fn subjects(&self, symbol: &str) -> Result<Vec<Place>> {
        let found = self.find(symbol);
        if found.is_empty() && self.file_at(symbol).is_some() {
            let message = format!("`{}` is a file, not a symbol", symbol.escape_debug());
            return Err(Error::input(message).hint("ask for its impact, or add :LINE"));
        }
        if found.is_empty() {
            let hint = "give a name, a dotted suffix such as `Class.method`, or PATH:LINE";
            return Err(Error::input(format!(
                "no definition of `{}` is indexed",
                symbol.escape_debug()
            ))
            .hint(hint));
        }
        Ok(found)
    }

    pub(super) fn file_at(&self, path: &str) -> Option<FileId> {
        self.view.find(path.trim().replace('\\', "/").trim_start_matches("./"))
    }

    pub(super) fn find(&self, symbol: &str) -> Vec<Place> {
        let symbol = symbol.trim().trim_end_matches("()");
        if let Some((path, line)) = symbol.rsplit_once(':')
            && let (Some(file), Ok(line)) = (self.file_at(path), line.parse())
        {
            return Vec::from_iter(self.at_line(file, line));
        }
        let parts: Vec<_> = symbol
            .split(['.', ':', '/', '#'])
            .filter(|part| !matches!(*part, "" | "crate"))
            .collect();
        let Some((name, outer)) = parts.split_last() else { return Vec::new() };
        let mut found = self.named(name);
        found.retain(|place| outer.is_empty() || self.is_under(*place, outer));
        if found.is_empty() {
            found = self.named(symbol);
        }
        if let (true, [.., holder]) = (found.is_empty(), outer) {
            found = self.inherited_as(holder, name);
        }
        let dotted = parts.join(".");
        found.sort_by_cached_key(|place| {
            let definition = self.definition(*place);
            let is_minor = matches!(definition.kind, Kind::Value | Kind::Heading);
            let is_inexact = self.qualified(*place) != dotted;
            (
                definition.kind == Kind::Heading,
                self.is_test(*place) || is_vendored(&self.view.file(place.file).path),
                is_minor,
                is_inexact,
                definition.is_declaration,
                *place,
            )
        });
        found
    }

    /// The definition whose name is on a line, or else the innermost one around it.
    fn at_line(&self, file: FileId, line: u32) -> Option<Place> {
        let spans = |place: &Place| {
            (self.definition(*place).first_line..=self.definition(*place).last_line).contains(&line)
        };
        let on_line = self.places(file).filter(|place| self.definition(*place).line == line);
        let named = on_line.min_by_key(|place| !self.definition(*place).kind.is_function());
        named.or_else(|| self.places(file).filter(spans).last())
    }

    /// Whether `outer` ends the way to a definition: folders, file, and the definitions around it.
    fn is_under(&self, place: Place, outer: &[&str]) -> bool {
        let qualified = self.qualified(place);
        let around: Vec<_> = qualified.split('.').collect();
        let around = &around[..around.len() - 1];
        let Some(module) = outer.strip_suffix(around).filter(|module| !module.is_empty()) else {
            return around.ends_with(outer);
        };
        let path = self.view.file(place.file).path.replace('-', "_");
        let mut path: Vec<_> = path.split(['/', '.']).filter(|part| *part != "src").collect();
        // With its extension, without it, and without the file, whose package may re-export it.
        (0..3).any(|_| {
            let matches = path.ends_with(module);
            path.pop();
            matches
        })
    }

    /// What types called `holder` inherit under `name`.
    fn inherited_as(&self, holder: &str, name: &str) -> Vec<Place> {
        let Some(name) = self.named(name).first().map(|place| self.name(*place)) else {
            return Vec::new();
        };
        let types =
            self.named(holder).into_iter().filter(|place| self.definition(*place).kind.is_type());
        let members: Vec<_> = types.flat_map(|of| self.own_or_inherited(of, 0, name)).collect();
        let mut found: Vec<_> = members.iter().filter_map(Value::place).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
