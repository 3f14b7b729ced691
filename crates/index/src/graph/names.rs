//! What a bare name means: scopes, shadowing, imports and re-exports.

use super::modules::Module;
use super::values::{Site, Value, or_foreign};
use super::{Graph, Place};
use crate::facts::{Binding, Expression, Kind, Mention, ScopeId};
use crate::language::Language;
use crate::view::FileId;

/// How many assignments to one name are followed.
const MAX_BINDINGS: usize = 16;

impl<'v> Graph<'v> {
    /// What `name` means in the scope `from`.
    pub(super) fn look_up(&self, site: Site, from: ScopeId, name: &'v str) -> Vec<Value> {
        let (file, language) = (site.file, self.language(site.file));
        let mut line = Some(site.line);
        for (id, scope) in self.facts(file).outwards(from) {
            let kind = scope
                .owner
                .and_then(|owner| self.facts(file).definition(owner))
                .map(|owner| owner.kind);
            let is_type = scope.extends.is_some() || kind.is_some_and(Kind::is_type);
            let mut found = match language {
                Language::Cpp if kind == Some(Kind::Module) => {
                    let namespace = self.owners(file, id).next();
                    namespace.map(|of| self.in_namespace(file, of, name)).unwrap_or_default()
                }
                _ if !is_type => self.declared(file, id, name, line),
                Language::Java | Language::Cpp => self.implicit(file, id, name),
                Language::Python if id == from => self.declared(file, id, name, line),
                // Of all that a type holds, only its type parameters need no receiver.
                Language::Python => Vec::new(),
                _ if name.starts_with(char::is_uppercase) => self.bound(file, id, name),
                _ => Vec::new(),
            };
            if found.is_empty() && id == ScopeId::FILE {
                found.extend(
                    self.modules.around(file).iter().flat_map(|own| self.exported(own, name)),
                );
                // A Java package is not seen from the one that its name begins with.
                found.retain(|value| !matches!(value, Value::Module(Module::Package(_))));
            }
            if found.is_empty() {
                found = self.through_wildcards(file, id, name);
            }
            if !found.is_empty() {
                return found;
            }
            // A function runs later, when any assignment around it may have happened.
            line = line.filter(|_| !kind.is_some_and(Kind::is_function));
        }
        match language {
            Language::C | Language::Cpp => self.linked(file, from, name),
            _ => or_foreign(self.modules.unbound(file, name)),
        }
    }

    /// The nearest variable or parameter that is called `name`.
    pub(super) fn binding(
        &self,
        file: FileId,
        from: ScopeId,
        name: &'v str,
    ) -> Option<&'v Binding> {
        let table = self.tables.of(file);
        let has_it = |id: &ScopeId| {
            !table.bindings(*id, name).is_empty() || table.definitions(*id, name).next().is_some()
        };
        let scope = self.facts(file).outwards(from).map(|(id, _)| id).find(has_it)?;
        table.bindings(scope, name).last().map(|(_, binding)| *binding)
    }

    /// A member that is named without `this`.
    fn implicit(&self, file: FileId, scope: ScopeId, name: &'v str) -> Vec<Value> {
        let is_named =
            |value: &Value| value.place().is_none_or(|place| !self.is_constructor(place));
        let types = self.own_type(file, scope);
        let mut found: Vec<_> = types
            .iter()
            .filter_map(Value::place)
            .flat_map(|own| self.own_or_inherited(own, 0, name))
            .collect();
        if found.is_empty() {
            found = self.held(file, scope, name);
        }
        found.retain(is_named);
        found
    }

    /// What the linker would find for a name that no known header declares.
    fn linked(&self, file: FileId, from: ScopeId, name: &'v str) -> Vec<Value> {
        let open: Vec<_> = self.owners(file, from).map(|owner| self.name(owner)).collect();
        let is_visible = |place: &Place| {
            let scope = self.definition(*place).scope;
            let is_open = |owner| {
                self.definition(owner).kind == Kind::Module && open.contains(&self.name(owner))
            };
            self.can_link(place.file, file)
                && !self.definition(*place).is_private
                && !self.is_member(*place)
                && self.owners(place.file, scope).all(is_open)
        };
        let found: Vec<_> = self
            .named(name)
            .into_iter()
            .filter(is_visible)
            .flat_map(|place| self.meaning(place))
            .collect();
        if found.is_empty() { vec![Value::Foreign] } else { found }
    }

    /// The member `name` of a module.
    pub(super) fn exported(&self, module: &Module, name: &'v str) -> Vec<Value> {
        let mut found = match module {
            Module::File(file) => self.top_level(*file, name),
            _ => {
                let files =
                    self.remember(&self.packages, module.clone(), || self.modules.files(module));
                let defining = self.view.mentioning(Mention::Defines, name).into_iter();
                defining
                    .filter(|file| files.contains(file))
                    .flat_map(|file| self.top_level(file, name))
                    .collect()
            }
        };
        // A package may import its own submodule under that name, which tells nothing.
        if found.iter().all(|value| *value == Value::Unknown) {
            found.extend(self.modules.child(module, name).into_iter().map(Value::Module));
        }
        found
    }

    fn top_level(&self, file: FileId, name: &'v str) -> Vec<Value> {
        match self.language(file) {
            // What these import stays within the file.
            Language::Go | Language::Java => self.defined(file, ScopeId::FILE, name),
            _ => self.offered(file, ScopeId::FILE, name),
        }
    }

    /// What a scope holds under `name`, or else gets from its wildcards.
    pub(super) fn offered(&self, file: FileId, scope: ScopeId, name: &'v str) -> Vec<Value> {
        let found = self.declared(file, scope, name, None);
        if found.is_empty() { self.through_wildcards(file, scope, name) } else { found }
    }

    fn through_wildcards(&self, file: FileId, scope: ScopeId, name: &'v str) -> Vec<Value> {
        let wildcards = &self.facts(file).wildcards;
        if !wildcards.iter().any(|wildcard| wildcard.scope == scope) {
            return Vec::new();
        }
        self.remember(&self.wildcards, (file, scope, name), || {
            let mut found = Vec::new();
            for wildcard in wildcards.iter().rev().filter(|wildcard| wildcard.scope == scope) {
                for source in self.evaluate(Site::end(file), wildcard.from) {
                    if self.lets_out(&source, name) {
                        found.extend(self.member(file, &source, name));
                    }
                }
                found.retain(|value| {
                    !matches!(
                        value,
                        Value::Foreign | Value::Unknown | Value::Module(Module::Package(_))
                    )
                });
                if !found.is_empty() {
                    break;
                }
            }
            found
        })
    }

    fn lets_out(&self, source: &Value, name: &str) -> bool {
        let Value::Module(Module::File(file)) = *source else { return true };
        let facts = self.facts(file);
        match &facts.exports {
            Some(exports) => exports.iter().any(|export| facts.string(*export) == name),
            None => self.language(file) != Language::Python || !name.starts_with('_'),
        }
    }

    /// All that a scope holds under `name`, whenever it was assigned.
    pub(super) fn held(&self, file: FileId, scope: ScopeId, name: &'v str) -> Vec<Value> {
        self.declared(file, scope, name, None)
    }

    fn declared(
        &self,
        file: FileId,
        scope: ScopeId,
        name: &'v str,
        line: Option<u32>,
    ) -> Vec<Value> {
        [self.defined(file, scope, name), self.assigned(file, scope, name, line)].concat()
    }

    fn bound(&self, file: FileId, scope: ScopeId, name: &'v str) -> Vec<Value> {
        self.assigned(file, scope, name, None)
    }

    fn defined(&self, file: FileId, scope: ScopeId, name: &'v str) -> Vec<Value> {
        let table = self.tables.of(file);
        let places = table.definitions(scope, name).map(|id| Place { file, id });
        places.take(4 * MAX_BINDINGS).flat_map(|place| self.meaning(place)).collect()
    }

    /// The values that may hold on `line`: the last one assigned, and so on back past branches.
    fn assigned(
        &self,
        file: FileId,
        scope: ScopeId,
        name: &'v str,
        line: Option<u32>,
    ) -> Vec<Value> {
        let table = self.tables.of(file);
        let bindings = table.bindings(scope, name);
        let earlier =
            line.map_or(0, |line| bindings.partition_point(|(_, binding)| binding.line < line));
        let candidates = if earlier > 0 { &bindings[..earlier] } else { bindings };
        let mut found = Vec::new();
        let holds = |binding: &&Binding| match self.facts(file).expression(binding.value) {
            Expression::Narrowed(..) => earlier > 0 && line <= Some(binding.branch_end),
            _ => true,
        };
        for binding in candidates.iter().rev().map(|it| it.1).filter(holds).take(MAX_BINDINGS) {
            found.extend(self.evaluate(Site { file, line: binding.line }, binding.value));
            if earlier > 0 && line <= Some(binding.branch_end) {
                break;
            }
        }
        found
    }

    /// A definition, and what it stands for if it is only a name.
    pub(super) fn meaning(&self, place: Place) -> Vec<Value> {
        let mut values = vec![Value::Definition(place)];
        let definition = self.definition(place);
        match definition.kind {
            Kind::Value if definition.body.is_some() && definition.gives.is_none() => {}
            Kind::Value | Kind::Alias | Kind::Property => values.extend(self.gives(place)),
            _ => {}
        }
        values
    }
}
