//! The part of a file's facts that tells what it defines. It is stored first, and loads by itself.

use serde::Deserialize;

use super::{Definition, DefinitionId, Facts, Scope, ScopeId, StringId};

/// The first fields of [`Facts`], in their order.
#[derive(Deserialize)]
pub(crate) struct Outline {
    strings: String,
    string_ends: Vec<u32>,
    package: Option<StringId>,
    exports: Option<Vec<StringId>>,
    scopes: Vec<Scope>,
    definitions: Vec<Definition>,
}

impl Outline {
    /// Facts with no more than this, unless naming a definition takes an expression.
    pub(crate) fn into_facts(self) -> Option<Facts> {
        let Self { strings, string_ends, package, exports, scopes, definitions } = self;
        let is_enough = scopes.iter().all(|scope| scope.extends.is_none());
        let rest = Facts::default();
        is_enough.then_some(Facts {
            strings,
            string_ends,
            package,
            exports,
            scopes,
            definitions,
            ..rest
        })
    }
}

impl Facts {
    /// A definition.
    pub fn definition(&self, DefinitionId(id): DefinitionId) -> Option<&Definition> {
        self.definitions.get(id as usize)
    }

    /// A scope.
    pub fn scope(&self, ScopeId(id): ScopeId) -> Option<&Scope> {
        self.scopes.get(id as usize)
    }

    /// A scope and those around it, innermost first.
    pub fn outwards(&self, from: ScopeId) -> impl Iterator<Item = (ScopeId, &Scope)> {
        let with_scope = |id| Some((id, self.scope(id)?));
        std::iter::successors(with_scope(from), move |(id, scope)| {
            with_scope(scope.parent.filter(|parent| parent < id)?)
        })
    }

    /// A definition's name with those of the definitions around it, such as `QuerySet.filter`.
    pub fn qualified(&self, definition: &Definition) -> String {
        let around = self.outwards(definition.scope).filter_map(|(_, scope)| match scope.extends {
            Some(extended) => self.last_name(extended),
            None => Some(self.definition(scope.owner?)?.name),
        });
        let names = std::iter::once(definition.name).chain(around);
        let mut names: Vec<_> = names.map(|name| self.string(name)).collect();
        names.reverse();
        names.join(".")
    }

    /// The id of a text, if it is among the strings.
    pub fn find(&self, text: &str) -> Option<StringId> {
        let mut start = 0;
        let at = self.string_ends.iter().position(|&end| {
            let span = std::mem::replace(&mut start, end) as usize..end as usize;
            span.len() == text.len() && self.strings.as_bytes().get(span) == Some(text.as_bytes())
        })?;
        Some(StringId(at as u32))
    }

    /// The text of a string.
    pub fn string(&self, StringId(id): StringId) -> &str {
        let end = |id: u32| self.string_ends.get(id as usize).map_or(0, |end| *end as usize);
        self.strings.get(id.checked_sub(1).map_or(0, end)..end(id)).unwrap_or_default()
    }
}
