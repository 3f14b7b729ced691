//! The statements by which Python gives a name a value, or tells more of its type.

use super::syntax::{Field, Syntax};
use super::tree::{Node, children, field, syntax};
use super::{Context, Walk};
use crate::extract::builder::{Located, last_line};
use crate::facts::{Expression, ExpressionId, Kind, ScopeId};

impl<'t> Walk<'_, 't> {
    pub(super) fn assignment(&mut self, node: Node, at: Context<'t>) {
        let Some(target) = field(node, Field::Left) else { return };
        self.exports(node, at);
        let (written, right) = (field(node, Field::Type), field(node, Field::Right));
        let written = match written.and_then(|it| self.out.text(it).rsplit('.').next()) {
            Some("Any" | "ClassVar" | "Final") if right.is_some() => None,
            Some("TypeAlias") => right,
            _ => written,
        };
        let value = match (written, right) {
            (Some(written), _) => self.annotation(written, at.scope),
            (None, Some(right))
                if (syntax(target), syntax(right)) == (Syntax::Pattern, Syntax::Tuple)
                    && children(target).len() == children(right).len() =>
            {
                for (target, right) in children(target).zip(children(right)) {
                    let value = self.value(right, at.scope);
                    self.assign(target, value, node, at);
                }
                return;
            }
            (None, Some(right)) => self.value(right, at.scope),
            (None, None) => return,
        };
        self.assign(target, value, node, at);
    }

    /// The names that `:=`, `for`, `with` and `except` bind.
    pub(super) fn capture(&mut self, node: Node, parent: Node, at: Context<'t>) {
        let (target, source) = match syntax(node) {
            Syntax::For => (field(node, Field::Left), field(node, Field::Right)),
            Syntax::As => (field(node, Field::Alias), node.child(0)),
            _ => (field(node, Field::Name), field(node, Field::Value)),
        };
        let (Some(target), Some(source)) = (target, source) else { return };
        let value = self.value(source, at.scope);
        let value = match (syntax(node), syntax(parent)) {
            (Syntax::For, _) => self.out.expression(Expression::Item(value)),
            (Syntax::As, Syntax::Except) => self.out.expression(Expression::Instance(value)),
            (Syntax::As, _) => {
                let enters = ["__enter__", "__aenter__"].map(|name| {
                    let enter = self.out.member(value, name);
                    self.out.expression(Expression::Result(enter))
                });
                self.either(enters[0], enters[1])
            }
            _ => value,
        };
        self.assign(target, value, source, Context { within: Kind::Function, ..at });
    }

    fn assign(&mut self, target: Node, value: ExpressionId, statement: Node, at: Context<'t>) {
        match syntax(target) {
            Syntax::Identifier if at.within != Kind::Function => {
                let is_long = statement.bytes().len() > 120;
                let cut = field(statement, Field::Right).filter(|_| is_long);
                let id = self.out.define(at.scope, Kind::Value, target, statement, cut);
                self.out.definition(id).gives = Some(value);
                return;
            }
            Syntax::Subscript => _ = self.put(field(target, Field::Value), value, statement, at),
            kind @ (Syntax::Pattern | Syntax::Sequence | Syntax::Tuple | Syntax::Wrapper)
                if self.out.descend() =>
            {
                let mut whole = Some(value);
                for (place, part) in children(target).enumerate() {
                    // From a star on, the places are not known.
                    whole = whole.filter(|_| !self.out.text(part).starts_with('*'));
                    let value =
                        if kind == Syntax::Wrapper { whole } else { self.out.nth(whole, place) };
                    let value = self.out.or_unknown(value);
                    self.assign(part, value, statement, at);
                }
                return self.out.ascend();
            }
            _ => {}
        }
        let Some((scope, name)) = self.variable(target, at) else { return };
        if matches!(self.out.facts.expression(value), Expression::Container(_)) {
            self.containers.insert((scope, name));
        }
        self.out.bind(scope, name, value, statement);
        // Until its statement ends, the name has its old value.
        if let Some(binding) = self.out.facts.bindings.last_mut() {
            binding.line = last_line(statement);
        }
    }

    /// The scope and the name of `x` or `self.x`.
    fn variable(&self, target: Node, at: Context) -> Option<(ScopeId, &'t str)> {
        match syntax(target) {
            Syntax::Identifier => Some((at.scope, self.out.text(target))),
            Syntax::Attribute => {
                let ((receiver, class), name) = (at.receiver?, field(target, Field::Attribute)?);
                let is_own = self.out.text(field(target, Field::Object)?) == receiver;
                is_own.then(|| (class, self.out.text(name)))
            }
            _ => None,
        }
    }

    /// What `append` and `add` put into a container.
    pub(super) fn appended(&mut self, call: Node, at: Context) -> Option<()> {
        let method = field(call, Field::Function)?;
        if !matches!(self.out.text(method).rsplit_once('.')?.1, "add" | "append") {
            return None;
        }
        let item = self.value(field(call, Field::Arguments)?.child(0)?, at.scope);
        self.put(field(method, Field::Object), item, call, at)
    }

    fn put(
        &mut self,
        into: Option<Node>,
        item: ExpressionId,
        statement: Node,
        at: Context,
    ) -> Option<()> {
        let (scope, name) = self.variable(into?, at).filter(|it| self.containers.contains(it))?;
        let value = self.out.expression(Expression::Container(item));
        self.out.bind(scope, name, value, statement);
        // As if in a branch of its own, so that what was put in earlier still counts.
        self.out.facts.bindings.last_mut()?.branch_end = 0;
        Some(())
    }

    /// What an `isinstance` in an `if` or an `assert` tells of a name, for as long as it holds.
    pub(super) fn narrow(&mut self, statement: Node, at: Context) -> Option<()> {
        let mut test = statement.child(0).filter(|_| at.within == Kind::Function)?;
        while syntax(test) == Syntax::And {
            test = test.child(0)?;
        }
        let is_denied = syntax(test) == Syntax::Not;
        let call = if is_denied { test.child(0)? } else { test };
        if syntax(call) != Syntax::Call || !self.out.text(call).starts_with("isinstance(") {
            return None;
        }
        let mut arguments = children(field(call, Field::Arguments)?);
        let name = arguments.next().filter(|name| syntax(*name) == Syntax::Identifier)?;
        let (from, to) = match (field(statement, Field::Consequence), is_denied) {
            (Some(branch), false) => (last_line(call), last_line(branch)),
            (None, false) => (last_line(statement), self.out.branch_end),
            (Some(branch), true) if Self::leaves(branch) => {
                (last_line(branch), self.out.branch_end)
            }
            _ => return None,
        };
        let (before, types) =
            (self.value(name, at.scope), self.annotation(arguments.next()?, at.scope));
        let value = self.out.expression(Expression::Narrowed(before, types));
        self.out.bind(at.scope, self.out.text(name), value, name);
        let binding = self.out.facts.bindings.last_mut()?;
        (binding.line, binding.branch_end) = (from, to);
        Some(())
    }

    /// Whether what follows a branch is never reached from it.
    fn leaves(branch: Node) -> bool {
        children(branch)
            .last()
            .is_some_and(|it| matches!(syntax(it), Syntax::Jump | Syntax::Return))
    }

    /// `type Name = …`.
    pub(super) fn alias(&mut self, node: Node, scope: ScopeId) {
        let name = std::iter::successors(field(node, Field::Left), |part| part.child(0)).last();
        if let (Some(name), Some(meaning)) = (name, field(node, Field::Right)) {
            let id = self.out.define(scope, Kind::Alias, name, node, None);
            self.out.definition(id).gives = Some(self.annotation(meaning, scope));
        }
    }

    /// Keeps `__all__` if it is one plain list. One that is computed may hold any name.
    pub(super) fn exports(&mut self, node: Node, at: Context) {
        if at.scope != ScopeId::FILE || !self.out.text(node).starts_with("__all__") {
            return;
        }
        let is_plain = |list: &Node| {
            syntax(node) == Syntax::Assignment
                && matches!(syntax(*list), Syntax::Sequence | Syntax::Tuple)
        };
        let list = field(node, Field::Right).filter(is_plain);
        self.out.facts.exports = list.and_then(|list| {
            children(list)
                .map(|item| self.literal(item).map(|name| self.out.string(name)))
                .collect()
        });
    }
}
