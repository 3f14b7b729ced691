//! The calls that reach a definition, and those that it makes.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::guess::Guesser;
use super::values::{Site, Value};
use super::{Graph, Place};
use crate::answer::Symbol;
use crate::facts::{Call, Expression, Facts, Kind, Mention, ScopeId};
use crate::language::Language;
use crate::view::FileId;

/// How many other names of one definition are followed.
const MAX_NAMES: usize = 64;

/// A line that uses a definition.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) file: FileId,
    pub(super) scope: ScopeId,
    pub(super) line: u32,
    pub(super) guess: bool,
}

/// Which calls of a base's method count, as guesses, for a method that overrides it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dispatch {
    /// Those of a method of an interface, or of one that has no body.
    Abstract,
    All,
}

impl<'v> Graph<'v> {
    /// The definitions that a symbol surely calls, in the order of its text.
    pub fn callees(&self, symbol: &Symbol) -> Vec<Symbol> {
        let Some(file) = self.view.find(&symbol.path) else { return Vec::new() };
        let lines = symbol.first_line..=symbol.last_line;
        let calls = self.facts(file).calls.iter().filter(|call| lines.contains(&call.line));
        let mut seen = FxHashSet::default();
        let reached = calls.flat_map(|call| self.reached(file, call).0);
        reached.filter(|place| seen.insert(*place)).map(|place| self.symbol(place)).collect()
    }

    /// What a call reaches, and whether it is unresolved.
    pub(super) fn reached(&self, file: FileId, call: &Call) -> (Vec<Place>, bool) {
        let values = self.evaluate(Site { file, line: call.line }, call.callee);
        let mut places: Vec<_> = values.iter().filter_map(Value::place).collect();
        for value in &values {
            match *value {
                Value::Definition(class) if self.definition(class).kind == Kind::Class => {
                    places.extend(self.constructors(class));
                }
                Value::Super(heir) => places.extend(
                    self.lineage(heir)
                        .types
                        .get(1)
                        .into_iter()
                        .flat_map(|base| self.constructors(*base)),
                ),
                _ => {}
            }
        }
        self.choose_overloads(file, call, &mut places);
        self.prefer_inherent(&mut places);
        let is_open = values.is_empty() || values.contains(&Value::Unknown);
        let is_unresolved =
            is_open && places.iter().all(|place| self.definition(*place).kind == Kind::Value);
        (places, is_unresolved)
    }

    pub(super) fn callers(&self, target: Place, dispatch: Dispatch) -> Vec<Use> {
        let (mut names, mut files) = (self.names_of(target), BTreeSet::new());
        let constructed = self.constructed(target);
        // Every class has a constructor of this name; its callers are among those of the class.
        let searched = usize::from(self.is_constructor(target) && !constructed.is_empty());
        for class in &constructed {
            names.extend(self.names_of(*class));
            files.insert(class.file);
            files.extend(self.mentioning(Mention::Inherits, self.name(*class), target.file));
        }
        for name in names.iter().skip(searched) {
            files.extend(self.mentioning(Mention::Calls, name, target.file));
        }
        let (same, overridden) = (self.declarations(target), self.overridden(target, dispatch));
        let (guesser, extension) = (Guesser::new(self, target), self.extension_trait(target));

        let mut uses = Vec::new();
        for file in files {
            let facts = self.facts(file);
            for call in candidates(facts, &names, !constructed.is_empty()) {
                let name = facts.last_name(call.callee).map(|name| facts.string(name));
                let (reached, is_unresolved) = self.reached(file, call);
                let is_reached = reached.iter().any(|place| same.contains(place));
                let is_sure =
                    is_reached && !self.are_rivals(&reached) && !self.are_rival_impls(&reached);
                if is_reached
                    || reached.iter().any(|place| overridden.contains(place))
                        && self.may_dispatch(file, call, target)
                    || reached.is_empty()
                        && extension.is_some_and(|of| self.sees_trait(file, call, of))
                    || is_unresolved
                        && name == Some(self.name(target))
                        && guesser.is_likely(file, call)
                {
                    uses.push(Use { file, scope: call.scope, line: call.line, guess: !is_sure });
                }
            }
        }
        uses
    }

    /// Whether the receiver of a call may, at run time, be of the type that holds `method`.
    fn may_dispatch(&self, file: FileId, call: &Call, method: Place) -> bool {
        let Expression::Member(receiver, _) = self.facts(file).expression(call.callee) else {
            return true;
        };
        let ancestors =
            self.holder(method).map(|holder| self.lineage(holder).types).unwrap_or_default();
        self.evaluate(Site { file, line: call.line }, receiver).iter().any(|value| match value {
            Value::Instance(of) => ancestors.contains(of) || self.language(file) == Language::Go,
            Value::Definition(of) => ancestors.contains(of),
            other => matches!(other, Value::Container(_)),
        })
    }

    /// The classes whose construction calls `target`.
    fn constructed(&self, target: Place) -> Vec<Place> {
        if self.definition(target).kind == Kind::Class {
            return vec![target];
        }
        let mut classes =
            Vec::from_iter(self.is_constructor(target).then(|| self.holder(target)).flatten());
        let mut seen = FxHashSet::from_iter(classes.clone());
        let mut next = 0;
        while let Some(class) = classes.get(next).copied() {
            let heirs = self.heirs(class).into_iter();
            classes.extend(
                heirs.filter(|heir| {
                    seen.insert(*heir) && self.constructors(*heir).contains(&target)
                }),
            );
            next += 1;
        }
        classes
    }

    /// `target`, with its prototypes if it is a C or C++ definition, or the reverse.
    fn declarations(&self, target: Place) -> Vec<Place> {
        let mut same = vec![target];
        if matches!(self.language(target.file), Language::C | Language::Cpp) {
            let own = self.definition(target);
            let is_same = |twin: &Place| {
                let twin = self.definition(*twin);
                let agrees = twin.arity.zip(own.arity).is_none_or(|(one, other)| one.1 == other.1);
                twin.is_declaration != own.is_declaration && agrees
            };
            let mut twins = Vec::from_iter(self.counterparts(target).into_iter().filter(is_same));
            if twins.len() > 1 && twins.iter().any(|twin| self.take_the_same(target, *twin)) {
                twins.retain(|twin| self.take_the_same(target, *twin));
            }
            same.extend(twins);
        }
        same
    }

    fn overridden(&self, method: Place, dispatch: Dispatch) -> Vec<Place> {
        let Some(holder) = self.holder(method).filter(|_| !self.is_constructor(method)) else {
            return Vec::new();
        };
        let in_interface = |place| {
            self.holder(place).is_some_and(|of| self.definition(of).kind == Kind::Interface)
        };
        if self.language(method.file) == Language::Go {
            // A Go type does not name the interfaces that it satisfies.
            return self.satisfied(holder, method);
        }
        let bases = self.lineage(holder).types.into_iter().skip(1);
        let methods = bases
            .flat_map(|base| self.own(base, self.name(method)))
            .filter_map(|value| value.place());
        methods
            .filter(|base| self.can_override(method, *base))
            .filter(|base| {
                dispatch == Dispatch::All
                    || in_interface(*base)
                    || self.definition(*base).is_declaration
            })
            .collect()
    }

    /// The name of a definition, and then those that imports and assignments give it.
    pub(super) fn names_of(&self, target: Place) -> Vec<&'v str> {
        self.remember(&self.aliases, target, || self.follow_renamings(target))
    }

    fn follow_renamings(&self, target: Place) -> Vec<&'v str> {
        let (mut names, same) = (vec![self.name(target)], self.declarations(target));
        let is_it = |value: &Value| value.place().is_some_and(|place| same.contains(&place));
        let mut next = 0;
        while let Some(old) = names.get(next).copied().filter(|_| next < MAX_NAMES) {
            for file in self.mentioning(Mention::Renames, old, target.file) {
                let facts = self.facts(file);
                for renaming in
                    facts.renamings().filter(|renaming| facts.string(renaming.old) == old)
                {
                    let (new, site) =
                        (facts.string(renaming.new), Site { file, line: renaming.line });
                    if !names.contains(&new)
                        && self.evaluate(site, renaming.value).iter().any(is_it)
                    {
                        names.push(new);
                    }
                }
            }
            next += 1;
        }
        names
    }
}

/// The calls by one of `names`, and for what `constructs` those of a class by its own code.
fn candidates<'f>(
    facts: &'f Facts,
    names: &[&str],
    constructs: bool,
) -> impl Iterator<Item = &'f Call> + use<'f> {
    let names = names.iter().copied().chain(constructs.then_some("cls"));
    let names = Vec::from_iter(names.filter_map(|name| facts.find(name)));
    facts.calls.iter().filter(move |call| match facts.expression(call.callee) {
        Expression::OwnType(_) | Expression::Super(_) => constructs,
        _ => facts.last_name(call.callee).is_some_and(|name| names.contains(&name)),
    })
}
