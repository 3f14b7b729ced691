//! Go's statements and expressions: their calls, and what can be told of their values.

use tree_sitter::Node;

use super::Walker;
use crate::extract::syntax::{MAX_SHADOWS, Walk, children, field, fields, first};
use crate::facts::{Expression, ExpressionId, ScopeId};

impl Walker<'_, '_> {
    /// Notes the calls in a statement or an expression, and returns its value.
    pub(super) fn value(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        self.deeper(|walker| walker.evaluate(node, scope))
    }

    /// The value in a field of `node`.
    pub(super) fn part(&mut self, node: Node, name: &str, scope: ScopeId) -> Option<ExpressionId> {
        self.value(field(node, name)?, scope)
    }

    /// The values that a list of expressions gives to `count` names.
    pub(super) fn values(
        &mut self,
        list: Option<Node>,
        count: usize,
        scope: ScopeId,
    ) -> Vec<Option<ExpressionId>> {
        let nodes = children(list);
        let mut values: Vec<_> = nodes.iter().map(|node| self.value(*node, scope)).collect();
        if let ([node], &[results]) = (&nodes[..], &values[..])
            && count > 1
            && node.kind() == "call_expression"
        {
            values = (0..count).map(|position| self.out.nth(results, position)).collect();
        }
        values.resize(count, None);
        values
    }

    fn evaluate(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        match node.kind() {
            "identifier" => Some(self.out.named(scope, node)),
            "interpreted_string_literal" | "raw_string_literal" | "int_literal" => {
                Some(self.out.foreign())
            }
            "selector_expression" => {
                let of = self.part(node, "operand", scope);
                Some(self.out.select(of, field(node, "field")?))
            }
            "call_expression" => self.call(node, scope),
            "composite_literal" => {
                self.part(node, "body", scope);
                let written = field(node, "type")?;
                if let Some(name) = self.type_name(written, scope) {
                    self.out.call(scope, name, written, 0);
                }
                self.type_of(Some(written), scope)
            }
            "type_assertion_expression" | "type_conversion_expression" => {
                self.part(node, "operand", scope);
                let written = field(node, "type")?;
                // The grammar cannot tell `Map[T](x)` from a conversion.
                if written.kind() == "generic_type" && node.kind() == "type_conversion_expression" {
                    let callee = self.type_name(written, scope)?;
                    return Some(self.out.call(scope, callee, written, 1));
                }
                self.type_of(Some(written), scope)
            }
            "func_literal" => {
                let inner = self.out.block(scope);
                self.callable(node, inner).and(None)
            }
            "type_switch_statement" => self.type_switch(node, scope).and(None),
            "index_expression" => {
                self.part(node, "index", scope);
                let all = self.part(node, "operand", scope);
                self.item(all)
            }
            "unary_expression" => {
                let operand = self.part(node, "operand", scope);
                if self.out.text(node).starts_with("<-") { self.item(operand) } else { operand }
            }
            kind => {
                let (_, head) = self.sequence(children(node), scope);
                head.filter(|_| matches!(kind, "parenthesized_expression" | "slice_expression"))
            }
        }
    }

    /// Walks nodes of which each sees what those before it declare. Returns the scope after the
    /// last and the value of the first.
    fn sequence(
        &mut self,
        nodes: Vec<Node>,
        mut scope: ScopeId,
    ) -> (ScopeId, Option<ExpressionId>) {
        let (mut head, mut shadows) = (None, 0);
        let mut open = |walker: &mut Self, scope| {
            shadows += 1;
            if shadows <= MAX_SHADOWS { walker.out.block(scope) } else { scope }
        };
        for node in nodes {
            match node.kind() {
                "short_var_declaration" | "range_clause" | "receive_statement" => {
                    let names = children(field(node, "left"));
                    let values = self.declared(node, names.len(), scope);
                    scope = open(self, scope);
                    for (name, value) in names.into_iter().zip(values) {
                        self.out.declare(scope, name, value);
                    }
                }
                "var_declaration" | "const_declaration" | "type_declaration" => {
                    scope = open(self, scope);
                    self.declaration(node, &[], scope);
                }
                "for_clause" => {
                    let inner = self.deeper(|walker| Some(walker.sequence(children(node), scope)));
                    scope = inner.map_or(scope, |(inner, _)| inner);
                }
                _ => _ = head.get_or_insert(self.value(node, scope)),
            }
        }
        (scope, head.flatten())
    }

    /// The values on the right of a `:=`.
    fn declared(&mut self, node: Node, count: usize, scope: ScopeId) -> Vec<Option<ExpressionId>> {
        match node.kind() {
            "short_var_declaration" => self.values(field(node, "right"), count, scope),
            "receive_statement" => vec![self.part(node, "right", scope), None],
            // A lone name is a channel's item, or an index on which nothing is called.
            _ => {
                let all = self.part(node, "right", scope);
                let item = self.item(all);
                if count == 1 { vec![item] } else { vec![None, item] }
            }
        }
    }

    fn item(&mut self, all: Option<ExpressionId>) -> Option<ExpressionId> {
        let of_named = all.map(|all| self.out.member(all, "[]"));
        let plain = self.out.wrap(Expression::Item, all);
        self.out.either(plain, of_named)
    }

    fn type_switch(&mut self, node: Node, scope: ScopeId) -> Option<()> {
        let (scope, _) = self.sequence(fields(node, "initializer"), scope);
        let subject = self.part(node, "value", scope);
        let alias = field(node, "alias").and_then(first);
        for case in children(node).into_iter().filter(|child| child.kind().ends_with("_case")) {
            let value = match fields(case, "type")[..] {
                [only] => self.type_of(Some(only), scope),
                _ => subject,
            };
            let inner = self.out.block(scope);
            if let Some(alias) = alias {
                self.out.declare(inner, alias, value);
            }
            self.value(case, inner);
        }
        Some(())
    }

    fn call(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let mut function = field(node, "function")?;
        if function.kind() == "index_expression" {
            self.part(function, "index", scope);
            function = field(function, "operand")?;
        }
        let arguments = children(field(node, "arguments"));
        let (_, head) = self.sequence(arguments.clone(), scope);
        match self.out.text(function) {
            "new" | "make" => self.type_of(arguments.first().copied(), scope),
            "append" => head,
            _ => {
                let callee = self.value(function, scope)?;
                let name = field(function, "field").unwrap_or(function);
                Some(self.out.call(scope, callee, name, arguments.len()))
            }
        }
    }
}
