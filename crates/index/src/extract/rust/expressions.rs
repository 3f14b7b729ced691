//! Rust's expressions: their calls, and what can be told of their values.

use tree_sitter::Node;

use super::types::Holder;
use super::{Walker, field_name};
use crate::extract::syntax::{Walk, children, field, first};
use crate::facts::{Expression, ExpressionId, ScopeId};

impl Walker<'_, '_> {
    /// Notes the calls in an expression, and returns its value.
    pub(super) fn value(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        self.deeper(|walker| walker.evaluate(node, scope))
    }

    /// The value in a field of `node`.
    pub(super) fn part(&mut self, node: Node, name: &str, scope: ScopeId) -> Option<ExpressionId> {
        self.value(field(node, name)?, scope)
    }

    fn evaluate(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        match node.kind() {
            "self" => self.out.wrap(Expression::Instance, self.own_type),
            "identifier" | "scoped_identifier" => self.path(node, scope),
            "string_literal" | "raw_string_literal" | "char_literal" | "integer_literal"
            | "float_literal" | "boolean_literal" => Some(self.out.foreign()),
            "field_expression" => {
                let of = self.part(node, "value", scope)?;
                Some(self.out.member(of, &field_name(self.out.text(field(node, "field")?))))
            }
            "call_expression" => self.call(node, scope),
            "macro_invocation" => self.invocation(node, scope),
            "struct_expression" => {
                self.part(node, "body", scope);
                let name = field(node, "name")?;
                let path = self.path(name, scope)?;
                self.out.call(scope, path, name, 0);
                self.out.wrap(Expression::Instance, Some(path))
            }
            "block" => {
                let inner = self.out.block(scope);
                self.block(node, inner)
            }
            "closure_expression" => self.closure(node, (None, 0), None, scope).and(None),
            "if_expression" | "while_expression" => {
                let inner = self.condition(field(node, "condition"), scope);
                self.part(node, "body", inner);
                let then = self.part(node, "consequence", inner);
                let otherwise = self.part(node, "alternative", scope);
                self.out.either(then, otherwise)
            }
            "for_expression" => {
                let all = self.part(node, "value", scope);
                let (item, inner) = (self.out.wrap(Expression::Item, all), self.out.block(scope));
                self.pattern(field(node, "pattern"), item, inner);
                self.part(node, "body", inner).and(None)
            }
            "match_expression" => {
                let matched = self.part(node, "value", scope);
                let arms = children(field(node, "body")).into_iter();
                arms.fold(None, |result, arm| result.or(self.arm(arm, matched, scope)))
            }
            "type_cast_expression" => {
                self.part(node, "value", scope);
                self.type_of(field(node, "type"), scope)
            }
            "function_item" | "impl_item" => self.item(node, &[], scope).and(None),
            kind => {
                let parts: Vec<_> =
                    children(node).into_iter().map(|child| self.value(child, scope)).collect();
                let (head, tail) = (*parts.first()?, *parts.last()?);
                match kind {
                    "index_expression" if node.named_child(1)?.kind() == "range_expression" => head,
                    "try_expression" | "index_expression" => self.out.wrap(Expression::Item, head),
                    "array_expression" => self.out.wrap(Expression::Container, head),
                    "tuple_expression" => Some(self.out.tuple(scope, parts, node)),
                    "reference_expression"
                    | "parenthesized_expression"
                    | "await_expression"
                    | "unary_expression"
                    | "unsafe_block"
                    | "async_block"
                    | "else_clause"
                    | "expression_statement" => tail,
                    _ => None,
                }
            }
        }
    }

    fn arm(
        &mut self,
        arm: Node,
        matched: Option<ExpressionId>,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let (head, inner) = (field(arm, "pattern")?, self.out.block(scope));
        let guard = field(head, "condition");
        self.pattern(first(head).filter(|pattern| Some(*pattern) != guard), matched, inner);
        let inner = self.condition(guard, inner);
        self.part(arm, "value", inner)
    }

    /// Walks a condition, and returns the scope that has the names of its `let`s.
    fn condition(&mut self, node: Option<Node>, mut scope: ScopeId) -> ScopeId {
        let is_chain = node.is_some_and(|node| node.kind() == "let_chain");
        for part in if is_chain { children(node) } else { Vec::from_iter(node) } {
            if part.kind() == "let_condition" {
                let value = self.part(part, "value", scope);
                scope = self.out.block(scope);
                self.pattern(field(part, "pattern"), value, scope);
            } else {
                self.value(part, scope);
            }
        }
        scope
    }

    /// Walks a closure, and returns what it gives. It is an argument of a function, at a position.
    /// `usual` is what the standard library's method of that name would pass it.
    fn closure(
        &mut self,
        node: Node,
        argument_of: (Option<ExpressionId>, usize),
        usual: Option<ExpressionId>,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let inner = self.out.block(scope);
        let list = field(node, "parameters")?;
        let is_parameter = |it: &Node| it.is_named() && !it.is_extra() || it.kind() == "_";
        let parameters: Vec<_> = list.children(&mut list.walk()).filter(is_parameter).collect();
        let usual = usual.filter(|_| parameters.len() == 1);
        let given = self.out.passed(argument_of, parameters.len(), usual);
        for (parameter, given) in parameters.into_iter().zip(given) {
            if parameter.kind() == "parameter" {
                let value = self.type_of(field(parameter, "type"), scope);
                self.pattern(field(parameter, "pattern"), value, inner);
            } else {
                self.pattern(Some(parameter), given, inner);
            }
        }
        self.part(node, "body", inner)
    }

    /// Walks the arguments of `callee`. The value of a closure is what it gives.
    fn arguments(
        &mut self,
        arguments: &[Node],
        callee: Option<ExpressionId>,
        usual: Option<ExpressionId>,
        scope: ScopeId,
    ) -> Vec<Option<ExpressionId>> {
        let values = arguments.iter().enumerate().map(|(position, node)| match node.kind() {
            "closure_expression" => {
                self.deeper(|walker| walker.closure(*node, (callee, position), usual, scope))
            }
            _ => self.value(*node, scope),
        });
        values.collect()
    }

    /// `self.name` or `Self::name` as an item of the `impl` around it, which others may have too.
    fn sibling(&mut self, receiver: Option<Node>, name: Node) -> Option<ExpressionId> {
        let (members, names) = self.inherent.as_ref()?;
        let is_own = matches!(self.out.text(receiver?), "self" | "Self");
        let members = (is_own && names.contains(self.out.text(name))).then_some(*members)?;
        let members = self.out.expression(Expression::Record(members));
        Some(self.out.select(Some(members), name))
    }

    fn call(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let mut function = field(node, "function")?;
        if function.kind() == "generic_function" {
            function = field(function, "function")?;
        }
        let arguments = children(field(node, "arguments"));
        if let Some(name) = field(function, "field") {
            let receiver = self.part(function, "value", scope);
            let callee = self.sibling(field(function, "value"), name);
            let callee = callee.unwrap_or_else(|| self.out.select(receiver, name));
            return self.method_call(receiver, (callee, name), &arguments, scope);
        }
        let (owner, name) = (field(function, "path"), field(function, "name").unwrap_or(function));
        let callee = self.sibling(owner, name).or_else(|| self.value(function, scope));
        let argument = self.arguments(&arguments, callee, None, scope).first().copied().flatten();
        let result = Some(self.out.call(scope, callee?, name, arguments.len()));
        let holder = owner.and_then(|owner| Holder::named(self.out.text(owner)));
        let usual = match (holder, self.out.text(name)) {
            (Some(Holder::Pointer), "new" | "clone" | "pin" | "from") => argument,
            (Some(Holder::Container), "new") | (None, "Some" | "Ok") => {
                self.out.wrap(Expression::Container, argument)
            }
            // These are often derived, or are variants: neither has a written result.
            (None, name)
                if matches!(name, "default" | "from") || name.starts_with(char::is_uppercase) =>
            {
                let owner = owner.and_then(|owner| self.path(owner, scope));
                self.out.wrap(Expression::Instance, owner)
            }
            _ => None,
        };
        self.out.either(result, usual)
    }

    /// A method of the project gives what it says. Any other is taken for the standard library's.
    fn method_call(
        &mut self,
        receiver: Option<ExpressionId>,
        (callee, name): (ExpressionId, Node),
        arguments: &[Node],
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let method = self.out.text(name);
        let item = self.out.wrap(Expression::Item, receiver);
        let given = item.filter(|_| !matches!(method, "map_err" | "or_else" | "unwrap_or_else"));
        let last = self.arguments(arguments, Some(callee), given, scope).pop().flatten();
        let mapped = match arguments.last() {
            Some(closure) if closure.kind() == "closure_expression" => last,
            _ => self.out.wrap(Expression::Result, last),
        };
        let result = self.out.call(scope, callee, name, arguments.len());
        let usual = match method {
            "unwrap" | "expect" | "unwrap_or" | "unwrap_or_else" | "unwrap_or_default"
            | "borrow" | "borrow_mut" | "get_or_init" | "get_or_insert_with" | "or_default"
            | "or_insert" | "or_insert_with" => item,
            "clone" | "to_owned" | "to_vec" | "as_ref" | "as_mut" | "as_deref" | "as_deref_mut"
            | "as_slice" | "iter" | "iter_mut" | "into_iter" | "values" | "values_mut"
            | "drain" | "filter" | "find" | "rev" | "skip" | "take" | "chain" | "cloned"
            | "copied" | "peekable" | "peek" | "next" | "first" | "last" | "last_mut" | "get"
            | "get_mut" | "pop" | "entry" | "collect" | "ok" | "ok_or" | "ok_or_else" | "or"
            | "or_else" | "map_err" | "context" | "with_context" => receiver,
            // Some locks give their guard, and others a `Result` of it.
            "lock" | "read" | "write" => self.out.either(item, receiver),
            "map" => self.out.wrap(Expression::Container, mapped),
            "and_then" | "filter_map" | "flat_map" | "find_map" => mapped,
            "enumerate" => {
                let pair = self.out.tuple(scope, vec![None, item], name);
                self.out.wrap(Expression::Container, Some(pair))
            }
            "to_string" | "len" => Some(self.out.foreign()),
            _ => None,
        };
        self.out.either(Some(result), usual)
    }
}
