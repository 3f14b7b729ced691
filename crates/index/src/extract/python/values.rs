//! What Python's expressions refer to.

use super::Walk;
use super::syntax::{Field, Syntax};
use super::tree::{Node, children, field, syntax};
use crate::facts::{Expression, ExpressionId, ScopeId};

/// How many items of a literal list stand for all of it.
const SAMPLE: usize = 4;
/// Up to this length, the places of a tuple are told apart.
const MAX_PLACES: usize = 8;

impl<'t> Walk<'_, 't> {
    /// The text inside a string.
    pub(super) fn literal(&self, node: Node) -> Option<&'t str> {
        let content = node.child(0).filter(|first| syntax(*first) == Syntax::Content)?;
        (children(node).len() == 1).then(|| self.out.text(content))
    }

    pub(super) fn either(&mut self, one: ExpressionId, other: ExpressionId) -> ExpressionId {
        if one == other { one } else { self.out.expression(Expression::Either(one, other)) }
    }

    /// What an expression refers to.
    pub(super) fn value(&mut self, node: Node, scope: ScopeId) -> ExpressionId {
        self.guarded(|walk| walk.try_value(node, scope))
    }

    pub(super) fn guarded(
        &mut self,
        read: impl FnOnce(&mut Self) -> Option<ExpressionId>,
    ) -> ExpressionId {
        let mut found = None;
        if self.out.descend() {
            found = read(self);
            self.out.ascend();
        }
        found.unwrap_or_else(|| self.out.expression(Expression::Unknown))
    }

    fn try_value(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let expression = match syntax(node) {
            Syntax::Identifier => return Some(self.out.name(scope, self.out.text(node))),
            Syntax::Attribute => {
                let object = self.value(field(node, Field::Object)?, scope);
                match self.out.text(field(node, Field::Attribute)?) {
                    "__class__" => return self.class_of(object),
                    name => return Some(self.out.member(object, name)),
                }
            }
            Syntax::Call => return self.result(node, scope),
            Syntax::Subscript => {
                let (all, index) = (field(node, Field::Value)?, node.child(1)?);
                let head = self.out.text(all).rsplit('.').next();
                if matches!(head, Some("Annotated" | "Optional" | "Union")) {
                    return Some(self.annotation(node, scope));
                }
                let all = self.value(all, scope);
                match (syntax(index), self.out.text(index).parse()) {
                    (Syntax::Slice, _) => return Some(all),
                    (_, Ok(place @ ..MAX_PLACES)) => return self.out.nth(Some(all), place),
                    _ => Expression::Item(all),
                }
            }
            Syntax::Await | Syntax::Wrapper | Syntax::Splat => {
                return Some(self.value(children(node).next()?, scope));
            }
            Syntax::Assignment => return Some(self.value(field(node, Field::Right)?, scope)),
            Syntax::Walrus | Syntax::Pair => {
                return Some(self.value(field(node, Field::Value)?, scope));
            }
            Syntax::And | Syntax::Or | Syntax::Conditional => {
                let (one, other) = (children(node).next()?, children(node).last()?);
                Expression::Either(self.value(one, scope), self.value(other, scope))
            }
            Syntax::Tuple if children(node).len() <= MAX_PLACES => {
                let parts = children(node).map(|part| self.value(part, scope)).collect();
                return Some(self.tuple(parts, node, scope));
            }
            Syntax::Sequence | Syntax::Tuple => {
                let items: Vec<_> =
                    children(node).take(SAMPLE).map(|item| self.value(item, scope)).collect();
                let item = items.into_iter().reduce(|one, other| self.either(one, other));
                Expression::Container(self.out.or_unknown(item))
            }
            Syntax::Comprehension => {
                let inside = self.closure(node, scope);
                Expression::Container(self.value(field(node, Field::Body)?, inside))
            }
            Syntax::String | Syntax::Literal => Expression::Foreign,
            _ => return None,
        };
        Some(self.out.expression(expression))
    }

    /// What a call gives. Some of the standard library only passes on what it is given.
    fn result(&mut self, call: Node, scope: ScopeId) -> Option<ExpressionId> {
        let (function, list) = (field(call, Field::Function)?, field(call, Field::Arguments)?);
        // A generator that is the only argument stands in place of the list.
        let first = || match syntax(list) {
            Syntax::Comprehension => Some(list),
            _ => children(list).next(),
        };
        let written = self.out.text(function);
        let expression = match written.strip_prefix("typing.").unwrap_or(written) {
            "super" => Expression::Super(scope),
            "type" => {
                let object = self.value(first()?, scope);
                return self.class_of(object);
            }
            "cast" | "t.cast" => return Some(self.annotation(first()?, scope)),
            "TypeVar" | "t.TypeVar" => {
                let bound = children(list).find(|it| self.out.text(*it).starts_with("bound"))?;
                return Some(self.annotation(field(bound, Field::Value)?, scope));
            }
            "copy.copy" | "copy.deepcopy" | "dataclasses.replace" | "deepcopy" => {
                return Some(self.value(first()?, scope));
            }
            "next" => return Some(self.item(first()?, scope)),
            "iter" | "list" | "reversed" | "set" | "sorted" | "tuple" if first().is_some() => {
                Expression::Container(self.item(first()?, scope))
            }
            "OrderedDict"
            | "defaultdict"
            | "deque"
            | "dict"
            | "list"
            | "set"
            | "collections.OrderedDict"
            | "collections.defaultdict"
            | "collections.deque" => {
                Expression::Container(self.out.expression(Expression::Unknown))
            }
            "filter" | "getattr" | "map" | "max" | "min" | "vars" => return None,
            "enumerate" => {
                let pair = vec![self.out.foreign(), self.item(first()?, scope)];
                Expression::Container(self.tuple(pair, call, scope))
            }
            "zip" => {
                let items = children(list).take(MAX_PLACES).map(|all| self.item(all, scope));
                let items = items.collect();
                Expression::Container(self.tuple(items, call, scope))
            }
            _ if written.ends_with(".items") => {
                let value = self.item(field(function, Field::Object)?, scope);
                let pair = vec![self.out.expression(Expression::Unknown), value];
                Expression::Container(self.tuple(pair, call, scope))
            }
            _ => Expression::Result(self.value(function, scope)),
        };
        Some(self.out.expression(expression))
    }

    fn item(&mut self, all: Node, scope: ScopeId) -> ExpressionId {
        let all = self.value(all, scope);
        self.out.expression(Expression::Item(all))
    }

    /// A tuple. Most hold only literals, and need no places.
    pub(super) fn tuple(
        &mut self,
        parts: Vec<ExpressionId>,
        at: Node,
        scope: ScopeId,
    ) -> ExpressionId {
        let foreign = self.out.foreign();
        if parts.iter().all(|part| *part == foreign) {
            return self.out.expression(Expression::Container(foreign));
        }
        self.out.tuple(scope, parts.into_iter().map(Some).collect(), at)
    }

    /// The class of `self`. That of anything else is not followed.
    fn class_of(&mut self, object: ExpressionId) -> Option<ExpressionId> {
        match self.out.facts.expression(object) {
            Expression::Name(scope, name) if self.out.facts.string(name) == "self" => {
                Some(self.out.expression(Expression::OwnType(scope)))
            }
            _ => None,
        }
    }
}
