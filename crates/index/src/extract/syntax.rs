//! Ways to read a syntax tree that the languages with braces share.

use tree_sitter::Node;

use super::builder::{Builder, Located, last_line, line};
use crate::facts::{DefinitionId, Expression, ExpressionId, ScopeId};

/// How many declarations of one block get a scope each, so that a name may shadow itself. The
/// rest share one, which keeps a lookup short.
pub(super) const MAX_SHADOWS: usize = 64;

/// The child in a field of the grammar.
pub(super) fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

/// All the named children in a field of the grammar.
pub(super) fn fields<'n>(node: Node<'n>, name: &str) -> Vec<Node<'n>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The named children, without comments.
pub(super) fn children<'n>(node: impl Into<Option<Node<'n>>>) -> Vec<Node<'n>> {
    let Some(node) = node.into().filter(|node| node.child_count() > 0) else { return Vec::new() };
    let is_code = |child: &Node| !child.is_extra() || child.is_error();
    node.named_children(&mut node.walk()).filter(is_code).collect()
}

/// The first named child of a kind.
pub(super) fn child_of_kind<'n>(node: Node<'n>, kind: &str) -> Option<Node<'n>> {
    node.named_children(&mut node.walk()).find(|child| child.kind() == kind)
}

/// The first named child that is not a comment.
pub(super) fn first(node: Node) -> Option<Node> {
    children(node).first().copied()
}

/// The named children, each with the comments and attributes that stand right above it.
pub(super) fn statements(node: Node) -> Vec<(Node, Vec<Node>)> {
    let (mut found, mut above) = (Vec::<(Node, _)>::new(), Vec::new());
    for child in node.named_children(&mut node.walk()) {
        let is_detached = |last: &Node| last.is_extra() && last_line(*last) + 1 < line(child);
        if above.last().is_some_and(is_detached) {
            above.clear();
        }
        let is_comment = child.is_extra() && !child.is_error();
        if !is_comment && !matches!(child.kind(), "attribute_item" | "decorator") {
            found.push((child, std::mem::take(&mut above)));
        } else if !is_comment || found.last().is_none_or(|(last, _)| last_line(*last) < line(child))
        {
            above.push(child);
        }
    }
    found
}

impl Builder<'_> {
    /// Takes a definition's first line and summary from what stands above it.
    pub(super) fn preface(&mut self, id: DefinitionId, above: &[Node]) {
        let Some(top) = above.first() else { return };
        self.definition(id).first_line = line(*top);
        let comments = above.iter().filter(|node| node.is_extra());
        let comments: Vec<_> = comments.take(8).map(|node| self.text(*node).trim_end()).collect();
        self.summarise(id, &comments.join("\n"));
    }

    /// A value, or the unknown one.
    pub(super) fn or_unknown(&mut self, value: Option<ExpressionId>) -> ExpressionId {
        value.unwrap_or_else(|| self.expression(Expression::Unknown))
    }

    /// `make` applied to a value, if there is one.
    pub(super) fn wrap(
        &mut self,
        make: fn(ExpressionId) -> Expression,
        value: Option<ExpressionId>,
    ) -> Option<ExpressionId> {
        value.map(|value| self.expression(make(value)))
    }

    /// One value, or else the other.
    pub(super) fn either(
        &mut self,
        one: Option<ExpressionId>,
        other: Option<ExpressionId>,
    ) -> Option<ExpressionId> {
        match (one, other) {
            (Some(a), Some(b)) if a != b => Some(self.expression(Expression::Either(a, b))),
            _ => one.or(other),
        }
    }

    /// Opens the scope of a value without a name, and returns it with that value.
    pub(super) fn record(&mut self, parent: ScopeId) -> (ScopeId, ExpressionId) {
        let nameless = self.expression(Expression::Unknown);
        let scope = self.extension(parent, nameless);
        (scope, self.expression(Expression::Record(scope)))
    }

    /// A value whose members are called `0`, `1` and so on.
    pub(super) fn tuple(
        &mut self,
        parent: ScopeId,
        parts: Vec<Option<ExpressionId>>,
        at: impl Located,
    ) -> ExpressionId {
        let (scope, tuple) = self.record(parent);
        for (position, part) in parts.into_iter().enumerate() {
            let part = self.or_unknown(part);
            self.bind(scope, &position.to_string(), part, at);
        }
        tuple
    }

    /// A member of a [`Self::tuple`].
    pub(super) fn nth(&mut self, of: Option<ExpressionId>, n: usize) -> Option<ExpressionId> {
        of.map(|of| self.member(of, &n.to_string()))
    }

    /// Notes what the function of `body` passes to the one that is its argument at `position`.
    pub(super) fn passes(
        &mut self,
        body: ScopeId,
        position: usize,
        values: Vec<Option<ExpressionId>>,
        at: Node,
    ) {
        for (n, value) in values.into_iter().enumerate() {
            let value = self.or_unknown(value);
            self.bind(body, &format!("{position}.{n}"), value, at);
        }
    }

    /// The first `count` values that `callee` passes to its argument at `position`. The first of
    /// them may also be `usual`.
    pub(super) fn passed(
        &mut self,
        (callee, position): (Option<ExpressionId>, usize),
        count: usize,
        mut usual: Option<ExpressionId>,
    ) -> Vec<Option<ExpressionId>> {
        let nth = |n| {
            let name = self.string(&format!("{position}.{n}"));
            let passed = callee.map(|callee| self.expression(Expression::Passed(callee, name)));
            self.either(passed, usual.take())
        };
        (0..count).map(nth).collect()
    }

    /// Binds the name that a node spells.
    pub(super) fn declare(&mut self, scope: ScopeId, name: Node, value: Option<ExpressionId>) {
        let value = self.or_unknown(value);
        self.bind(scope, self.text(name), value, name);
    }

    /// The name that a node spells, looked up from `scope`.
    pub(super) fn named(&mut self, scope: ScopeId, name: Node) -> ExpressionId {
        self.name(scope, self.text(name))
    }

    /// The member that a node spells, of a value that may be unknown.
    pub(super) fn select(&mut self, of: Option<ExpressionId>, name: Node) -> ExpressionId {
        let of = self.or_unknown(of);
        self.member(of, self.text(name))
    }

    /// A value that is surely not of the project.
    pub(super) fn foreign(&mut self) -> ExpressionId {
        self.expression(Expression::Foreign)
    }
}

/// A walk that recurses no deeper than its builder allows.
pub(super) trait Walk<'t>: Sized {
    /// Where its facts go.
    fn out(&mut self) -> &mut Builder<'t>;

    /// Takes a step one level down, unless that is too deep.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if !self.out().descend() {
            return None;
        }
        let result = step(self);
        self.out().ascend();
        result
    }
}
