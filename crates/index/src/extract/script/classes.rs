//! Classes, interfaces, object literals, and the members that assignments add to them.

use tree_sitter::Node;

use super::{This, Walker, bare, is_function};
use crate::extract::syntax::{children, field, fields, first, statements};
use crate::facts::{DefinitionId, Expression, ExpressionId, Kind, ScopeId};

impl Walker<'_, '_> {
    /// Defines a class or an interface. One without a name is called by its keyword.
    pub(super) fn class(
        &mut self,
        name: Option<Node>,
        node: Node,
        scope: ScopeId,
    ) -> Option<DefinitionId> {
        let (name, body) = (name.or(node.child(0))?, field(node, "body")?);
        let is_interface = node.kind() == "interface_declaration";
        let kind = if is_interface { Kind::Interface } else { Kind::Class };
        let id = self.define(scope, kind, name, node, Some(body));
        let members = self.out.body(id);
        for part in children(node) {
            match part.kind() {
                "class_heritage" | "extends_type_clause" => self.heritage(part, members, scope),
                "decorator" => _ = self.value(part, scope),
                _ => {}
            }
        }
        let this = This { value: Some(self.out.this(members)), members: Some(members) };
        // Methods look names up through `members`, and fields through `generic`.
        let generic = self.out.block(scope);
        self.type_parameters(node, members);
        self.type_parameters(node, generic);
        self.members(body, this, members, generic);
        Some(id)
    }

    fn heritage(&mut self, node: Node, members: ScopeId, scope: ScopeId) {
        let bases = children(node).into_iter().flat_map(|clause| match clause.kind() {
            "extends_clause" => fields(clause, "value"),
            "implements_clause" => children(clause),
            _ => vec![clause],
        });
        for node in bases {
            if let Some(base) = self.type_name(node, scope).or_else(|| self.value(node, scope)) {
                self.out.inherit(members, base);
            }
        }
    }

    /// Walks the body of a class, an interface or an object type.
    pub(super) fn members(&mut self, body: Node, this: This, members: ScopeId, scope: ScopeId) {
        let around = std::mem::replace(&mut self.this, this);
        for (member, above) in statements(body) {
            for decorator in above.iter().filter(|node| !node.is_extra()) {
                self.value(*decorator, scope);
            }
            let next = self.out.facts.definitions.len();
            self.note_comment(&above);
            self.member(member, members, scope);
            self.preface(next, member, &above);
        }
        self.this = around;
    }

    fn member(&mut self, node: Node, members: ScopeId, scope: ScopeId) -> Option<()> {
        let Some(name) = field(node, "name").or_else(|| field(node, "property")) else {
            return self.value(node, scope).map(drop);
        };
        let this = Some(self.this);
        if node.kind().contains("method") {
            self.named_function((name, node), node, this, members);
            return Some(());
        }
        let written = field(node, "type").and_then(first);
        let value = field(node, "value").map(bare);
        if let Some(function) = value.filter(|value| is_function(*value)) {
            self.named_function((name, node), function, this, members);
        } else {
            let found = value.and_then(|value| self.value(value, scope));
            let value = self.type_of(written, scope).or(found);
            self.out.declare(members, name, value);
        }
        Some(())
    }

    /// Adds the members of an object literal, whose value is `own`, to `members`.
    pub(super) fn object(
        &mut self,
        node: Node,
        members: ScopeId,
        own: ExpressionId,
        scope: ScopeId,
    ) {
        let this = This { value: Some(own), members: Some(members) };
        let this = (members != ScopeId::FILE).then_some(this);
        for (part, above) in statements(node) {
            let next = self.out.facts.definitions.len();
            self.note_comment(&above);
            match (part.kind(), field(part, "name").or(field(part, "key")), field(part, "value")) {
                ("method_definition", Some(name), _) => {
                    self.named_function((name, part), part, this, members);
                }
                ("pair", Some(key), Some(value)) => {
                    self.assign((key, part), value, this, members, scope);
                }
                ("shorthand_property_identifier", ..) if members != scope => {
                    let value = self.out.named(scope, part);
                    self.out.declare(members, part, Some(value));
                }
                ("spread_element", ..) => {
                    if let Some(spread) = first(part).and_then(|inner| self.value(inner, scope)) {
                        self.out.wildcard(members, spread, part);
                    }
                }
                _ => _ = self.value(part, scope),
            }
            self.preface(next, part, &above);
        }
    }

    /// Gives a member of `members` a value.
    fn assign(
        &mut self,
        (name, whole): (Node, Node),
        value: Node,
        this: Option<This>,
        members: ScopeId,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        if self.assign_definition((name, whole), bare(value), this, members).is_some() {
            return None;
        }
        let is_itself = members == scope && self.out.text(name) == self.out.text(value);
        let found = self.value(value, scope);
        if !is_itself && !matches!(self.out.text(value), "null" | "undefined" | "void 0") {
            self.out.declare(members, name, found);
        }
        found
    }

    pub(super) fn assignment(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let (left, right) = (field(node, "left")?, field(node, "right")?);
        if self.out.text(left) == "module.exports" {
            return self.export_whole(node, bare(right), scope);
        }
        let (Some(object), Some(name)) = (field(left, "object"), field(left, "property")) else {
            self.value(left, scope);
            let value = self.value(right, scope)?;
            self.reassign(left, value, scope);
            return Some(value);
        };
        let owner = self.out.text(object);
        let this = match owner {
            "exports" | "module.exports" => {
                return self.assign((name, node), right, None, ScopeId::FILE, scope);
            }
            "this" => Some(self.this).filter(|_| !is_function(right) || scope == self.function),
            _ if self.out.text(name) == "prototype" => {
                let this = self.opened(owner, object, scope);
                if let Some(This { value: Some(own), members: Some(members) }) = this {
                    self.prototype(bare(right), members, own, scope);
                    return None;
                }
                None
            }
            _ => self.opened(owner.trim_end_matches(".prototype"), object, scope),
        };
        if let Some(members) = this.and_then(|this| this.members) {
            // A function's scopes must lie in the one that it is written in, to see its names.
            if is_function(right) && scope != ScopeId::FILE {
                let id = self.named_function((name, node), right, this, members);
                let body = self.out.definition(id).body?;
                let around = self.out.expression(Expression::Record(scope));
                self.out.wildcard(body, around, node);
                return None;
            }
            return self.assign((name, node), right, this, members, scope);
        }
        let of = self.value(object, scope);
        if is_function(right) && owner != "this" {
            // The object is not this file's own, but the function still has a name.
            let of = self.out.or_unknown(of);
            let members = self.out.extension(scope, of);
            let this = This { value: Some(of), members: None };
            return self.assign((name, node), right, Some(this), members, scope);
        }
        self.value(right, scope)
    }

    fn prototype(&mut self, value: Node, members: ScopeId, own: ExpressionId, scope: ScopeId) {
        if value.kind() == "object" {
            return self.object(value, members, own, scope);
        }
        self.value(value, scope);
        let argument = field(value, "arguments").and_then(first);
        let base = field(value, "constructor").or_else(|| field(argument?, "object"));
        if let Some(base) = base.filter(|base| base.kind() == "identifier") {
            let base = self.out.named(scope, base);
            self.out.inherit(members, base);
        }
    }

    /// The members of one of the file's own classes, functions or variables, to add to.
    fn opened(&mut self, name: &str, at: Node, scope: ScopeId) -> Option<This> {
        let is_prototype = self.out.text(at).ends_with(".prototype");
        let id = *self.top.get(name).filter(|_| is_prototype || scope == ScopeId::FILE)?;
        let definition = *self.out.definition(id);
        if let (Kind::Class, Some(body)) = (definition.kind, definition.body) {
            return Some(This { value: Some(self.out.this(body)), members: Some(body) });
        }
        let added = self.added.get(&id).copied().unwrap_or_else(|| {
            let variable = self.out.name(ScopeId::FILE, name);
            let members = self.out.extension(ScopeId::FILE, variable);
            let record = self.out.expression(Expression::Record(members));
            self.out.bind(ScopeId::FILE, name, record, at);
            This { value: Some(variable), members: Some(members) }
        });
        self.added.insert(id, added);
        Some(added)
    }

    /// Gives its first value to a variable that was declared without one.
    fn reassign(&mut self, name: Node, value: ExpressionId, scope: ScopeId) -> Option<()> {
        let name = self.out.text(name);
        let mut around = self.out.facts.outwards(scope).map(|(id, _)| id);
        let home = around.find(|home| self.unset.contains_key(&(*home, name)))?;
        drop(around);
        match self.unset.remove(&(home, name))? {
            Unset::Definition(id) => self.out.definition(id).gives = Some(value),
            Unset::Binding(position) => self.out.facts.bindings.get_mut(position)?.value = value,
        }
        Some(())
    }
}

/// Where a variable without a type or a value is kept.
#[derive(Clone, Copy)]
pub(super) enum Unset {
    Definition(DefinitionId),
    Binding(usize),
}
