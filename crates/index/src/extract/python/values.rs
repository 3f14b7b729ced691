//! Python's expressions and annotations, and the statements that give them names.

use tree_sitter::Node;

use super::syntax::{Field, Syntax, children, field, syntax};
use super::{Context, Walk};
use crate::extract::builder::last_line;
use crate::facts::{Expression, ExpressionId, Kind, ScopeId};

/// How many items of a literal list stand for all of it.
const SAMPLE: usize = 4;

impl<'t> Walk<'_, 't> {
    pub(super) fn assignment(&mut self, node: Node, at: Context<'t>) {
        let Some(target) = field(node, Field::Left) else { return };
        self.exports(node, at);
        let written = field(node, Field::Type).filter(|written| {
            !matches!(self.out.text(*written).rsplit('.').next(), Some("Final" | "TypeAlias"))
        });
        let value = match (written, field(node, Field::Right)) {
            (Some(written), _) => self.annotation(written, at.scope),
            (None, Some(right))
                if (syntax(target), syntax(right)) == (Syntax::Pattern, Syntax::Sequence) =>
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
            Syntax::As => (field(node, Field::Alias), node.named_child(0)),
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
        let (scope, name) = match syntax(target) {
            Syntax::Identifier if at.within != Kind::Function => {
                let is_long = statement.byte_range().len() > 120;
                let cut = field(statement, Field::Right).filter(|_| is_long);
                let id = self.out.define(at.scope, Kind::Value, target, statement, cut);
                self.out.definition(id).gives = Some(value);
                return;
            }
            Syntax::Identifier => (at.scope, target),
            Syntax::Attribute => {
                let object = field(target, Field::Object).map(|object| self.out.text(object));
                match (at.receiver, field(target, Field::Attribute)) {
                    (Some((receiver, class)), Some(name)) if object == Some(receiver) => {
                        (class, name)
                    }
                    _ => return,
                }
            }
            kind @ (Syntax::Pattern | Syntax::Sequence | Syntax::Wrapper) if self.out.descend() => {
                let unknown = self.out.expression(Expression::Unknown);
                let value = if kind == Syntax::Wrapper { value } else { unknown };
                children(target).for_each(|part| self.assign(part, value, statement, at));
                return self.out.ascend();
            }
            _ => return,
        };
        self.out.bind(scope, self.out.text(name), value, statement);
        // Until its statement ends, the name has its old value.
        if let Some(binding) = self.out.facts.bindings.last_mut() {
            binding.line = last_line(statement);
        }
    }

    /// `type Name = …`.
    pub(super) fn alias(&mut self, node: Node, scope: ScopeId) {
        let name =
            std::iter::successors(field(node, Field::Left), |part| part.named_child(0)).last();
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
        let is_plain =
            |list: &Node| (syntax(node), syntax(*list)) == (Syntax::Assignment, Syntax::Sequence);
        let list = field(node, Field::Right).filter(is_plain);
        self.out.facts.exports = list.and_then(|list| {
            children(list)
                .map(|item| self.literal(item).map(|name| self.out.string(name)))
                .collect()
        });
    }

    /// The text inside a string.
    pub(super) fn literal(&self, node: Node) -> Option<&'t str> {
        let content = (syntax(node) == Syntax::String && node.named_child_count() == 3)
            .then(|| node.named_child(1));
        Some(self.out.text(content??))
    }

    pub(super) fn either(&mut self, one: ExpressionId, other: ExpressionId) -> ExpressionId {
        if one == other { one } else { self.out.expression(Expression::Either(one, other)) }
    }

    /// What an expression refers to.
    pub(super) fn value(&mut self, node: Node, scope: ScopeId) -> ExpressionId {
        self.guarded(|walk| walk.try_value(node, scope))
    }

    /// A value of the type that an annotation names.
    pub(super) fn annotation(&mut self, node: Node, scope: ScopeId) -> ExpressionId {
        self.guarded(|walk| walk.try_annotation(node, scope))
    }

    fn guarded(&mut self, read: impl FnOnce(&mut Self) -> Option<ExpressionId>) -> ExpressionId {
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
            Syntax::Call => {
                let function = field(node, Field::Function)?;
                let first = || field(node, Field::Arguments)?.named_child(0);
                match self.out.text(function) {
                    "super" => Expression::Super(scope),
                    "type" => {
                        let object = self.value(first()?, scope);
                        return self.class_of(object);
                    }
                    "cast" | "typing.cast" => return Some(self.annotation(first()?, scope)),
                    "copy.copy" | "copy.deepcopy" | "deepcopy" => {
                        return Some(self.value(first()?, scope));
                    }
                    "list" | "reversed" | "set" | "sorted" | "tuple" if first().is_some() => {
                        let all = self.value(first()?, scope);
                        Expression::Container(self.out.expression(Expression::Item(all)))
                    }
                    _ => Expression::Result(self.value(function, scope)),
                }
            }
            Syntax::Subscript => Expression::Item(self.value(field(node, Field::Value)?, scope)),
            Syntax::Wrapper | Syntax::Splat => {
                return Some(self.value(children(node).next()?, scope));
            }
            Syntax::Assignment => return Some(self.value(field(node, Field::Right)?, scope)),
            Syntax::Walrus => return Some(self.value(field(node, Field::Value)?, scope)),
            Syntax::Boolean | Syntax::Conditional => {
                let (one, other) = (children(node).next()?, children(node).last()?);
                Expression::Either(self.value(one, scope), self.value(other, scope))
            }
            Syntax::Sequence => {
                let items: Vec<_> =
                    children(node).take(SAMPLE).map(|item| self.value(item, scope)).collect();
                let item = items.into_iter().reduce(|one, other| self.either(one, other));
                item.map_or(Expression::Foreign, Expression::Container)
            }
            Syntax::String | Syntax::Literal | Syntax::Comprehension => Expression::Foreign,
            _ => return None,
        };
        Some(self.out.expression(expression))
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

    fn try_annotation(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let path = match syntax(node) {
            Syntax::Wrapper => return Some(self.annotation(children(node).next()?, scope)),
            Syntax::Binary | Syntax::Union => return self.any_of(children(node), scope),
            Syntax::Generic | Syntax::Subscript => return self.generic(node, scope),
            Syntax::String => self.literal(node)?.trim_start_matches("Optional["),
            Syntax::None => return None,
            _ => self.out.text(node),
        };
        let path = path.split(['[', ']', '|']).next()?.trim();
        match path.rsplit('.').next()? {
            "Any" | "object" => None,
            "Self" => Some(self.out.this(scope)),
            _ => {
                let mut names = path.split('.');
                let first = self.out.name(scope, names.next()?);
                let class = names.fold(first, |of, name| self.out.member(of, name));
                Some(self.out.expression(Expression::Instance(class)))
            }
        }
    }

    fn any_of<'n>(
        &mut self,
        types: impl Iterator<Item = Node<'n>>,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let values: Vec<_> = types.map(|written| self.annotation(written, scope)).collect();
        values.into_iter().reduce(|one, other| self.either(one, other))
    }

    fn generic(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let head = node.named_child(0)?;
        let arguments: Vec<_> = match syntax(node) {
            Syntax::Generic => children(node.named_child(1)?).collect(),
            _ => children(node).skip(1).collect(),
        };
        let (first, last) = (*arguments.first()?, *arguments.last()?);
        let item = match self.out.text(head).rsplit('.').next()?.to_ascii_lowercase().as_str() {
            "optional" | "union" => return self.any_of(arguments.into_iter(), scope),
            "annotated" | "awaitable" | "classvar" | "final" => {
                return Some(self.annotation(first, scope));
            }
            "type" => {
                let instance = self.annotation(first, scope);
                return match self.out.facts.expression(instance) {
                    Expression::Instance(class) => Some(class),
                    _ => None,
                };
            }
            "defaultdict" | "dict" | "mapping" | "mutablemapping" => last,
            "asyncgenerator" | "asynciterator" | "collection" | "deque" | "frozenset"
            | "generator" | "iterable" | "iterator" | "list" | "sequence" | "set" | "tuple" => {
                first
            }
            _ => return Some(self.annotation(head, scope)),
        };
        let item = self.annotation(item, scope);
        Some(self.out.expression(Expression::Container(item)))
    }
}
