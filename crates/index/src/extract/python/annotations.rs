//! Python's annotations, as values of the types that they name.

use super::Walk;
use super::syntax::Syntax;
use super::tree::{Node, children, syntax};
use crate::facts::{Expression, ExpressionId, ScopeId};

impl Walk<'_, '_> {
    /// A value of the type that an annotation names.
    pub(super) fn annotation(&mut self, node: Node, scope: ScopeId) -> ExpressionId {
        self.guarded(|walk| walk.try_annotation(node, scope))
    }

    fn try_annotation(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let path = match syntax(node) {
            Syntax::Wrapper => return Some(self.annotation(children(node).next()?, scope)),
            Syntax::Binary | Syntax::Tuple | Syntax::Union => {
                return self.any_of(children(node), scope);
            }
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
        let head = node.child(0)?;
        let arguments: Vec<_> = match syntax(node) {
            Syntax::Generic => children(node.child(1)?).collect(),
            _ => children(node).skip(1).collect(),
        };
        let (first, last) = (*arguments.first()?, *arguments.last()?);
        let item = match self.out.text(head).rsplit('.').next()?.to_ascii_lowercase().as_str() {
            "optional" | "union" => return self.any_of(arguments.into_iter(), scope),
            "annotated" | "awaitable" | "classvar" | "final" => {
                return Some(self.annotation(first, scope));
            }
            "tuple" if arguments.len() > 1 && self.out.text(last) != "..." => {
                let parts = arguments.iter().map(|part| self.annotation(*part, scope)).collect();
                return Some(self.tuple(parts, node, scope));
            }
            "coroutine" => return Some(self.annotation(last, scope)),
            "type" => {
                let instance = self.annotation(first, scope);
                return match self.out.facts.expression(instance) {
                    Expression::Instance(class) => Some(class),
                    _ => None,
                };
            }
            "defaultdict" | "dict" | "mapping" | "mutablemapping" | "ordereddict" => last,
            "abstractcontextmanager"
            | "contextvar"
            | "queue"
            | "asyncgenerator"
            | "asynciterable"
            | "asynciterator"
            | "contextmanager"
            | "mutablesequence"
            | "collection"
            | "deque"
            | "frozenset"
            | "generator"
            | "iterable"
            | "iterator"
            | "list"
            | "sequence"
            | "set"
            | "tuple" => first,
            _ => return Some(self.annotation(head, scope)),
        };
        let item = self.annotation(item, scope);
        Some(self.out.expression(Expression::Container(item)))
    }
}
