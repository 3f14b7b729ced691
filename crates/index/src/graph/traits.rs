//! Rust's traits and Go's interfaces, which give a type methods that its definition does not name.

use super::values::{Site, Value};
use super::{Graph, Place};
use crate::facts::{Call, Expression, Kind, Mention, ScopeId};
use crate::language::Language;
use crate::view::FileId;

/// How many of the types that embed one are checked against an interface.
const MAX_EMBEDDERS: usize = 64;

impl Graph<'_> {
    /// A Rust type's own method hides those of its traits.
    pub(super) fn prefer_inherent(&self, places: &mut Vec<Place>) {
        let is_inherent = |place: &Place| self.is_member(*place) && !self.implements(*place);
        if places.len() > 1 && places.iter().any(is_inherent) {
            places.retain(|place| !self.implements(*place));
        }
    }

    /// Whether a call may be of one of several Rust `impl`s, such as `From<A>` and `From<B>`.
    pub(super) fn are_rival_impls(&self, places: &[Place]) -> bool {
        let mut impls = places.iter().filter_map(|place| self.impl_of(*place));
        impls.next().is_some_and(|first| impls.any(|other| other != first))
    }

    /// The Rust `impl` in which a definition stands.
    fn impl_of(&self, place: Place) -> Option<(FileId, ScopeId)> {
        let scope = self.definition(place).scope;
        self.facts(place.file).scope(scope)?.extends?;
        (self.language(place.file) == Language::Rust).then_some((place.file, scope))
    }

    /// Whether a definition stands in a Rust `impl Trait for`.
    fn implements(&self, place: Place) -> bool {
        self.impl_of(place).is_some_and(|(file, scope)| {
            self.facts(file).bases.iter().any(|base| base.heir == scope)
        })
    }

    /// The Rust trait of a method, if it is implemented for types that the project does not define.
    pub(super) fn extension_trait(&self, method: Place) -> Option<Place> {
        if self.language(method.file) != Language::Rust {
            return None;
        }
        let (facts, scope) = (self.facts(method.file), self.definition(method).scope);
        let of = match facts.bases.iter().find(|base| base.heir == scope) {
            Some(link) if self.implements(method) && self.is_for_others(method.file, scope) => {
                self.evaluate(Site::end(method.file), link.base).iter().find_map(Value::place)
            }
            _ => self.holder(method),
        };
        let of = of.filter(|of| self.definition(*of).kind == Kind::Interface)?;
        let extends = |file| {
            let facts = self.facts(file);
            facts.bases.iter().any(|link| {
                facts.last_name(link.base).is_some_and(|name| facts.string(name) == self.name(of))
                    && self.is_for_others(file, link.heir)
            })
        };
        self.mentioning(Mention::Inherits, self.name(of), of.file)
            .into_iter()
            .any(extends)
            .then_some(of)
    }

    /// Whether a scope is an `impl` for a type parameter or for another project's type.
    fn is_for_others(&self, file: FileId, scope: ScopeId) -> bool {
        let is_own = |of: Place| self.definition(of).kind == Kind::Class;
        self.facts(file).scope(scope).is_some_and(|scope| scope.extends.is_some())
            && !self.own_type(file, scope).iter().filter_map(Value::place).any(is_own)
    }

    /// Whether a call is of a method, in a place where the trait `of` is in scope.
    pub(super) fn sees_trait(&self, file: FileId, call: &Call, of: Place) -> bool {
        let is_it =
            |name| self.look_up(Site::end(file), call.scope, name).contains(&Value::Definition(of));
        matches!(self.facts(file).expression(call.callee), Expression::Member(..))
            && (is_it(self.name(of)) || is_it("_"))
    }

    /// The methods of the Go interfaces that `holder`, or a type that embeds it, has all names of.
    pub(super) fn satisfied(&self, holder: Place, method: Place) -> Vec<Place> {
        let mut types = vec![holder];
        let mut next = 0;
        while let Some(of) = types.get(next).copied().filter(|_| types.len() < MAX_EMBEDDERS) {
            let new = Vec::from_iter(self.heirs(of).into_iter().filter(|it| !types.contains(it)));
            types.extend(new);
            next += 1;
        }
        let is_satisfied = |interface: Place| {
            let bodies = self.lineage(interface).types.into_iter().flat_map(|of| {
                let body = self.definition(of).body;
                self.places(of.file).filter(move |it| Some(self.definition(*it).scope) == body)
            });
            let names = Vec::from_iter(bodies.map(|it| self.name(it)));
            let has = |of: Place, name| self.inherited(of, 0, name) != [Value::Unknown];
            types.iter().any(|of| names.iter().all(|name| has(*of, name)))
        };
        let mut named = self.named(self.name(method));
        named.retain(|place| {
            let of = self.can_link(place.file, method.file).then(|| self.holder(*place)).flatten();
            of.is_some_and(|of| self.definition(of).kind == Kind::Interface && is_satisfied(of))
        });
        named
    }
}
