//! The members of a type: its own, those that other files add, and those that it inherits.

use rustc_hash::FxHashSet;

use super::values::{Site, Value};
use super::{Graph, Place};
use crate::facts::{Kind, Mention, ScopeId};
use crate::language::Language;
use crate::view::FileId;

/// How many ancestors of a type are followed.
const MAX_ANCESTORS: usize = 128;
/// What a constructor is called where it does not bear the name of its class.
const CONSTRUCTORS: [&str; 3] = ["__init__", "__new__", "constructor"];

/// A type and its ancestors, in the order in which members are looked for.
#[derive(Clone, Default)]
pub(super) struct Lineage {
    pub(super) types: Vec<Place>,
    has_foreign: bool,
}

impl<'v> Graph<'v> {
    /// The type around a scope.
    pub(super) fn own_type(&self, file: FileId, from: ScopeId) -> Vec<Value> {
        for (_, scope) in self.facts(file).outwards(from) {
            if let Some(extended) = scope.extends {
                return self.evaluate(Site::end(file), extended);
            }
            let owner = scope.owner.and_then(|owner| self.place(file, owner));
            if let Some(owner) = owner.filter(|owner| self.definition(*owner).kind.is_type()) {
                return vec![Value::Definition(owner)];
            }
        }
        vec![Value::Unknown]
    }

    /// The type of which a definition is a member.
    pub(super) fn holder(&self, member: Place) -> Option<Place> {
        let types = self
            .is_member(member)
            .then(|| self.own_type(member.file, self.definition(member).scope))?;
        types.iter().filter_map(Value::place).find(|place| self.definition(*place).kind.is_type())
    }

    pub(super) fn is_member(&self, place: Place) -> bool {
        let facts = self.view.outline(place.file);
        facts.scope(self.definition(place).scope).is_some_and(|scope| {
            let owner = scope.owner.and_then(|owner| facts.definition(owner));
            scope.extends.is_some() || owner.is_some_and(|owner| owner.kind.is_type())
        })
    }

    pub(super) fn is_constructor(&self, place: Place) -> bool {
        let name = self.name(place);
        let bears_class_name = || {
            matches!(self.language(place.file), Language::Java | Language::Cpp)
                && self.qualified(place).rsplit('.').nth(1) == Some(name)
        };
        self.definition(place).kind.is_function()
            && (CONSTRUCTORS.contains(&name) || bears_class_name())
    }

    /// What runs when a class is called.
    pub(super) fn constructors(&self, class: Place) -> Vec<Place> {
        let names = CONSTRUCTORS.into_iter().chain([self.name(class)]);
        let members = names.flat_map(|name| self.own_or_inherited(class, 0, name));
        members
            .filter_map(|member| member.place())
            .filter(|place| self.is_constructor(*place))
            .collect()
    }

    /// The member `name` of a type, leaving out the first `skip` of its lineage.
    pub(super) fn inherited(&self, of: Place, skip: usize, name: &'v str) -> Vec<Value> {
        let found = self.own_or_inherited(of, skip, name);
        match found.is_empty() {
            true if self.lineage(of).has_foreign => vec![Value::Foreign],
            true => vec![Value::Unknown],
            false => found,
        }
    }

    pub(super) fn own_or_inherited(&self, of: Place, skip: usize, name: &'v str) -> Vec<Value> {
        let arity = |value: &Value| self.definition(value.place()?).arity;
        let is_vague = |value: &Value| match value {
            Value::Definition(place) => self.definition(*place).kind == Kind::Value,
            other => *other == Value::Unknown,
        };
        let (mut found, is_java) = (Vec::<Value>::new(), self.language(of.file) == Language::Java);
        for holder in self.lineage(of).types.into_iter().skip(skip) {
            let mut own = self.on_behalf(of, holder, || self.own(holder, name));
            own.retain(|new| match new.place().filter(|_| arity(new).is_some()) {
                Some(base) => !found.iter().any(|old| {
                    arity(old).is_some()
                        && old.place().is_some_and(|it| self.can_override(it, base))
                }),
                None => !is_java || found.iter().all(|old| arity(old).is_some()),
            });
            found.append(&mut own);
            // In Java, neither an overload nor a field hides a method of the bases.
            if !is_java && !found.iter().all(is_vague) {
                break;
            }
        }
        found
    }

    /// The member `name` of a type or an inline module, without inheritance.
    pub(super) fn own(&self, of: Place, name: &'v str) -> Vec<Value> {
        self.bodies(of)
            .into_iter()
            .flat_map(|(file, scope)| self.offered(file, scope, name))
            .collect()
    }

    /// The scopes that hold the members of a definition.
    pub(super) fn bodies(&self, of: Place) -> Vec<(FileId, ScopeId)> {
        let body = |place: Place| Some((place.file, self.definition(place).body?));
        let others = self.remember(&self.bodies, of, || {
            match (self.definition(of).kind, self.language(of.file)) {
                (_, Language::Python | Language::Java) => Vec::new(),
                (Kind::Module, Language::Cpp) => {
                    self.twins(of).into_iter().filter_map(body).collect()
                }
                (kind, _) if kind.is_type() => self.extensions(of),
                _ => Vec::new(),
            }
        });
        body(of).into_iter().chain(others).collect()
    }

    /// The other definitions of the same qualified name, as a prototype or a namespace has.
    pub(super) fn twins(&self, of: Place) -> Vec<Place> {
        let name = self.qualified(of);
        let mut twins = self.named(self.name(of));
        twins.retain(|twin| {
            *twin != of && self.can_link(twin.file, of.file) && self.qualified(*twin) == name
        });
        twins
    }

    fn extensions(&self, of: Place) -> Vec<(FileId, ScopeId)> {
        let mut found = Vec::new();
        for file in self.mentioning(Mention::Extends, self.name(of), of.file) {
            let facts = self.facts(file);
            for (scope, id) in facts.scopes.iter().zip(0..) {
                let is_it = |extended| {
                    facts
                        .last_name(extended)
                        .is_some_and(|name| facts.string(name) == self.name(of))
                        && self.evaluate(Site::end(file), extended).contains(&Value::Definition(of))
                };
                if scope.extends.is_some_and(is_it) {
                    found.push((file, ScopeId(id)));
                }
            }
        }
        found
    }

    /// Depth first, with a shared ancestor after all its heirs, which is Python's order.
    pub(super) fn lineage(&self, of: Place) -> Lineage {
        let mut lineage = self.remember(&self.lineages, of, || {
            let mut all = Lineage::default();
            for base in self.bases(of) {
                match base {
                    Value::Definition(base) | Value::Instance(base)
                        if base != of && self.definition(base).kind.is_type() =>
                    {
                        let above = self.lineage(base);
                        all.types.extend(above.types);
                        all.has_foreign |= above.has_foreign;
                    }
                    other => all.has_foreign |= other == Value::Foreign,
                }
            }
            let mut seen = FxHashSet::from_iter([of]);
            all.types.reverse();
            all.types.retain(|ancestor| seen.insert(*ancestor));
            all.types.reverse();
            all.types.truncate(MAX_ANCESTORS);
            all
        });
        lineage.types.insert(0, of);
        lineage
    }

    /// A value as the containers that it is: itself, or those that its type inherits from.
    pub(super) fn as_container(&self, value: Value) -> Vec<Value> {
        let mut found = match value {
            Value::Instance(of) => {
                self.lineage(of).types.into_iter().flat_map(|it| self.bases(it)).collect()
            }
            _ => vec![value],
        };
        found.retain(|value| matches!(value, Value::Container(_)));
        found
    }

    fn bases(&self, of: Place) -> Vec<Value> {
        let mut found = Vec::new();
        for (file, body) in self.bodies(of) {
            let site = if file == of.file {
                Site { file, line: self.definition(of).line }
            } else {
                Site::end(file)
            };
            let bases = self.facts(file).bases.iter().filter(|base| base.heir == body);
            found.extend(bases.flat_map(|base| self.evaluate(site, base.base)));
        }
        found
    }

    /// The types that name `base` among their bases.
    pub(super) fn heirs(&self, base: Place) -> Vec<Place> {
        let mut heirs = Vec::new();
        for name in self.names_of(base) {
            for file in self.mentioning(Mention::Inherits, name, base.file) {
                let facts = self.facts(file);
                let named = facts.bases.iter().filter(|link| {
                    facts.last_name(link.base).is_some_and(|last| facts.string(last) == name)
                });
                let types = named
                    .flat_map(|link| self.own_type(file, link.heir))
                    .filter_map(|heir| heir.place());
                heirs.extend(types.filter(|heir| self.lineage(*heir).types[1..].contains(&base)));
            }
        }
        heirs
    }
}
