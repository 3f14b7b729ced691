//! TypeScript's types.

use tree_sitter::Node;

use super::{This, Walker, parameters};
use crate::extract::syntax::{Walk, children, field, first};
use crate::facts::{Expression, ExpressionId, Kind, ScopeId};

impl Walker<'_, '_> {
    /// The type that a node names, without its arguments.
    pub(super) fn type_name(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let node = if node.kind() == "generic_type" { field(node, "name")? } else { node };
        if !matches!(node.kind(), "type_identifier" | "nested_type_identifier") {
            return None;
        }
        let mut names = self.out.text(node).split('.').take(16);
        let start = self.out.name(scope, names.next()?);
        Some(names.fold(start, |of, name| self.out.member(of, name)))
    }

    /// A value of the type. A promise counts as what it resolves to.
    pub(super) fn type_of(&mut self, node: Option<Node>, scope: ScopeId) -> Option<ExpressionId> {
        let node = node?;
        self.deeper(|walker| match node.kind() {
            "type_annotation" | "parenthesized_type" | "readonly_type" | "constraint" => {
                walker.type_of(first(node), scope)
            }
            "union_type" | "intersection_type" => {
                let parts = children(node).into_iter();
                parts.fold(None, |all, part| {
                    let part = walker.type_of(Some(part), scope);
                    walker.out.either(all, part)
                })
            }
            "array_type" => {
                let item = walker.type_of(first(node), scope);
                walker.out.wrap(Expression::Container, item)
            }
            "object_type" => {
                let (members, record) = walker.out.record(scope);
                walker.members(node, This::default(), members, scope);
                Some(record)
            }
            "this_type" => walker.this.value,
            "type_query" => walker.value(first(node)?, scope),
            "predefined_type" => {
                let is_plain = matches!(walker.out.text(node), "string" | "number" | "boolean");
                is_plain.then(|| walker.out.foreign())
            }
            _ => walker.named_type(node, scope),
        })
    }

    fn named_type(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let arguments = children(field(node, "type_arguments"));
        let generic = field(node, "name").filter(|_| !arguments.is_empty());
        match generic.map_or("", |name| self.out.text(name)) {
            "Promise" | "PromiseLike" | "Awaited" | "Readonly" | "Partial" | "Required"
            | "Pick" | "Omit" | "NonNullable" => self.type_of(arguments.first().copied(), scope),
            "Array" | "ReadonlyArray" | "Set" | "ReadonlySet" | "Iterable" | "AsyncIterable"
            | "Map" | "ReadonlyMap" | "WeakMap" | "Record" => {
                let item = self.type_of(arguments.last().copied(), scope);
                let item = self.out.or_unknown(item);
                self.out.wrap(Expression::Container, Some(item))
            }
            "ReturnType" => {
                let function = self.type_of(arguments.first().copied(), scope);
                self.out.wrap(Expression::Result, function)
            }
            _ => {
                let name = self.type_name(node, scope);
                self.out.wrap(Expression::Instance, name)
            }
        }
    }

    /// Notes what the function of `body` passes to a parameter, if that has a function's type.
    pub(super) fn callback_type(&mut self, written: Option<Node>, position: usize, body: ScopeId) {
        let inside = |node: &Node<'_>| !matches!(node.kind(), "function_type" | "object_type");
        let mut node = written;
        while let Some(outer) = node.filter(inside) {
            node = first(outer).filter(|_| outer.kind() != "array_type");
        }
        let Some(function) = node.filter(|node| node.kind() == "function_type") else { return };
        let mut taken = parameters(function);
        taken.retain(|it| field(*it, "pattern").is_none_or(|name| name.kind() != "this"));
        let values = taken.into_iter().map(|it| self.type_of(field(it, "type"), body)).collect();
        self.out.passes(body, position, values, function);
    }

    /// Lets each type parameter of a function or a class stand for its constraint.
    pub(super) fn type_parameters(&mut self, node: Node, scope: ScopeId) {
        for parameter in children(field(node, "type_parameters")) {
            let bound = field(parameter, "constraint").and_then(first);
            let bound = bound.and_then(|bound| self.type_name(bound, scope));
            if let Some(name) = field(parameter, "name") {
                self.out.declare(scope, name, bound);
            }
        }
    }

    /// An alias with members of its own is an interface in all but syntax.
    pub(super) fn alias(&mut self, node: Node, scope: ScopeId) -> Option<()> {
        let (name, written) = (field(node, "name")?, field(node, "value")?);
        if !matches!(written.kind(), "object_type" | "intersection_type" | "union_type") {
            let id = self.define(scope, Kind::Alias, name, node, None);
            self.out.definition(id).gives = self.type_name(written, scope);
            return Some(());
        }
        let id = self.define(scope, Kind::Interface, name, node, None);
        let members = self.out.body(id);
        let mut parts = vec![written];
        while let Some(part) = parts.pop() {
            match (part.kind(), self.type_name(part, scope)) {
                (_, Some(base)) => self.out.inherit(members, base),
                ("object_type", _) => self.members(part, This::default(), members, scope),
                ("intersection_type" | "union_type", _) => {
                    parts.extend(children(part).into_iter().rev());
                }
                _ => {}
            }
        }
        Some(())
    }
}
