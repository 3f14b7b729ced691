//! The names by which a file is found: what it defines, calls, imports and renames.

use serde::{Deserialize, Serialize};

use super::{Expression, ExpressionId, Facts, Kind, StringId};

/// The ways in which a file is found by a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Mention {
    /// It has a definition of that name.
    Defines,
    /// It calls something by that name.
    Calls,
    /// It gives another name to something of that name.
    Renames,
    /// It imports that name, or a module that has that word in its path.
    Imports,
    /// One of its types inherits from a type of that name.
    Inherits,
    /// It adds members to a type of that name.
    Extends,
    /// It declares that package.
    Package,
    /// It uses something by that name, without a call.
    Reads,
}

/// An import or an assignment that gives something another name.
#[derive(Debug, Clone, Copy)]
pub struct Renaming {
    /// The name that it gains.
    pub new: StringId,
    /// The name that it had.
    pub old: StringId,
    /// What is named.
    pub value: ExpressionId,
    /// The line on which that happens.
    pub line: u32,
}

impl Facts {
    /// The names by which this file is found, each once.
    pub fn mentions(&self) -> Vec<(Mention, &str)> {
        let mut found = Vec::new();
        let mut add = |mention, name: Option<StringId>| found.extend(name.map(|id| (mention, id)));
        add(Mention::Package, self.package);
        for definition in &self.definitions {
            add(Mention::Defines, Some(definition.name));
        }
        for call in &self.calls {
            add(Mention::Calls, self.last_name(call.callee));
        }
        for read in &self.reads {
            add(Mention::Reads, self.last_name(read.callee));
        }
        for renaming in self.renamings() {
            add(Mention::Renames, Some(renaming.old));
        }
        for base in &self.bases {
            add(Mention::Inherits, self.last_name(base.base));
        }
        for extended in self.scopes.iter().filter_map(|scope| scope.extends) {
            add(Mention::Extends, self.last_name(extended));
        }
        found.sort_unstable();
        found.dedup();
        let mut found: Vec<_> = found.into_iter().map(|(how, id)| (how, self.string(id))).collect();
        for (_, imported) in self.imports() {
            found.extend(self.words(imported).map(|word| (Mention::Imports, word)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The line and the subject of each import.
    pub fn imports(&self) -> impl Iterator<Item = (u32, ExpressionId)> {
        let bound = self.bindings.iter().map(|binding| (binding.line, binding.value));
        let wild = self.wildcards.iter().map(|wildcard| (wildcard.line, wildcard.from));
        bound.filter(move |(_, value)| self.is_import(*value)).chain(wild)
    }

    /// Whether an expression is a module, or a path into one.
    pub fn is_import(&self, id: ExpressionId) -> bool {
        self.chain(id).any(|part| matches!(part, Expression::Module(_)))
    }

    /// The words that spell an imported path, such as `a`, `b` and `c` for `from a.b import c`.
    pub fn words(&self, path: ExpressionId) -> impl Iterator<Item = &str> {
        let names = self.chain(path).filter_map(|part| match part {
            Expression::Name(_, id) | Expression::Member(_, id) | Expression::Module(id) => {
                Some(id)
            }
            _ => None,
        });
        let words = names.flat_map(|id| self.string(id).split(['.', '/', ':', '\\']));
        words.filter(|word| !word.is_empty())
    }

    /// Each new name for something that has one already.
    pub fn renamings(&self) -> impl Iterator<Item = Renaming> {
        let bound = self.bindings.iter().map(|binding| (binding.name, binding.value, binding.line));
        let defined = self.definitions.iter().filter_map(|definition| {
            let is_name = matches!(definition.kind, Kind::Alias | Kind::Value);
            Some((definition.name, definition.gives.filter(|_| is_name)?, definition.line))
        });
        // The places of tuples are numbers, which nearly every file has.
        let is_name = |id| !self.string(id).starts_with(|first: char| first.is_ascii_digit());
        bound.chain(defined).filter_map(move |(new, value, line)| match self.expression(value) {
            Expression::Name(_, old) | Expression::Member(_, old)
                if old != new && is_name(old) && is_name(new) =>
            {
                Some(Renaming { new, old, value, line })
            }
            _ => None,
        })
    }

    /// The name in which an expression ends, such as `c` for `a.b().c`.
    pub fn last_name(&self, id: ExpressionId) -> Option<StringId> {
        match self.expression(id) {
            Expression::Name(_, name)
            | Expression::Member(_, name)
            | Expression::Fixture(_, name) => Some(name),
            Expression::Instance(of) | Expression::Item(of) => match self.expression(of) {
                Expression::Name(_, name) | Expression::Member(_, name) => Some(name),
                _ => None,
            },
            _ => None,
        }
    }

    /// An expression, and what it is a member of, and so on to the start of the path.
    fn chain(&self, id: ExpressionId) -> impl Iterator<Item = Expression> {
        let path = std::iter::successors(Some(self.expression(id)), |part| match part {
            Expression::Member(of, _) => Some(self.expression(*of)),
            _ => None,
        });
        path.take(64)
    }
}
