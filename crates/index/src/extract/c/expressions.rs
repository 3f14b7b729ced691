//! The expressions of C and C++, and the statements that open a scope.

use tree_sitter::Node;

use super::declarator::{Declarator, last_name};
use super::{At, C};
use crate::extract::syntax::children;
use crate::facts::{Expression, ExpressionId};

impl<'n> C<'_, '_, 'n> {
    /// Nothing means that the node has no value of its own, and that its children are still to do.
    pub(super) fn expression(&mut self, node: Node<'n>, at: At) -> Option<ExpressionId> {
        let field = |name| node.child_by_field_name(name);
        Some(match node.kind() {
            "identifier" => self.out.name(at.scope, self.out.text(node)),
            "qualified_identifier" | "template_function" => self.path(node, at.scope),
            "this" => {
                let this = self.out.this(at.scope);
                self.container(this)
            }
            "string_literal" | "raw_string_literal" | "concatenated_string" => {
                let letter = self.out.primitive("char");
                self.container(letter)
            }
            "char_literal" => self.out.primitive("char"),
            "true" | "false" => self.out.primitive("bool"),
            "number_literal" if self.out.text(node).contains('.') => self.out.primitive("double"),
            "number_literal" => self.out.primitive("int"),
            "parenthesized_expression" => self.visit(*children(node).first()?, at),
            "field_expression" => {
                let (name, operator) = (field("field")?, field("operator")?);
                let mut object = self.field(node, "argument", at)?;
                if operator.kind() == "->" {
                    object = self.out.expression(Expression::Item(object));
                }
                match name.kind() {
                    "qualified_identifier" => self.path(name, at.scope),
                    _ => self.out.member(object, self.out.text(last_name(name))),
                }
            }
            "pointer_expression" => {
                let (operator, operand) = (field("operator")?, self.field(node, "argument", at)?);
                match operator.kind() {
                    "&" => self.container(operand),
                    _ => self.out.expression(Expression::Item(operand)),
                }
            }
            "subscript_expression" => {
                let array = self.field(node, "argument", at)?;
                self.field(node, if self.is_cpp { "indices" } else { "index" }, at);
                self.out.expression(Expression::Item(array))
            }
            "cast_expression" => {
                let declared = field("type")?;
                self.field(node, "value", at);
                self.instance(declared, at).unwrap_or(self.unknown)
            }
            "conditional_expression" => {
                let values =
                    Vec::from_iter(children(node).into_iter().map(|it| self.visit(it, at)));
                let mut known = values.into_iter().skip(1).filter(|it| *it != self.unknown);
                known.next().unwrap_or(self.unknown)
            }
            "call_expression" => self.call(field("function")?, field("arguments"), at),
            "compound_literal_expression" if self.is_cpp => {
                self.construct(field("type")?, field("value"), at)
            }
            "new_expression" => {
                let value = self.construct(field("type")?, field("arguments"), at);
                self.field(node, "declarator", at);
                self.field(node, "placement", at);
                self.container(value)
            }
            "lambda_expression" => {
                let inside = self.inside(at);
                self.visit_children(node, inside);
                self.foreign
            }
            "for_range_loop" => self.range_loop(node, at)?,
            "compound_statement" | "for_statement" | "catch_clause" => {
                let inside = self.inside(at);
                self.visit_children(node, inside)
            }
            _ => return None,
        })
    }

    fn call(&mut self, function: Node<'n>, list: Option<Node<'n>>, at: At) -> ExpressionId {
        if let Some((name, types)) = self.standard_template(function)
            && let Some(&declared) = types.first()
        {
            if matches!(name, "make_unique" | "make_shared") {
                let class = declared.child_by_field_name("type").unwrap_or(declared);
                let value = self.construct(class, list, at);
                return self.container(value);
            }
            if matches!(name, "static_cast" | "dynamic_cast" | "const_cast" | "reinterpret_cast") {
                self.arguments(list, at);
                return self.instance(declared, at).unwrap_or(self.unknown);
            }
        }
        let callee = self.visit(function, at);
        let values = self.arguments(list, at);
        if let ([moved], "std::move") = (&values[..], self.out.text(function)) {
            return *moved;
        }
        let name = last_name(function.child_by_field_name("field").unwrap_or(function));
        self.note_call(callee, name, &values, at)
    }

    fn construct(&mut self, declared: Node<'n>, list: Option<Node<'n>>, at: At) -> ExpressionId {
        let (class, values) = (self.path(declared, at.scope), self.arguments(list, at));
        self.note_call(class, last_name(declared), &values, at);
        self.instance(declared, at).unwrap_or(self.unknown)
    }

    /// C has no overloads, so the values of its arguments are not kept.
    pub(super) fn note_call(
        &mut self,
        callee: ExpressionId,
        name: Node,
        values: &[ExpressionId],
        at: At,
    ) -> ExpressionId {
        if self.is_cpp {
            self.out.call_with(at.scope, callee, name, values)
        } else {
            self.out.call(at.scope, callee, name, values.len())
        }
    }

    pub(super) fn arguments(&mut self, list: Option<Node<'n>>, at: At) -> Vec<ExpressionId> {
        list.map(children).unwrap_or_default().into_iter().map(|it| self.visit(it, at)).collect()
    }

    fn range_loop(&mut self, node: Node<'n>, at: At) -> Option<ExpressionId> {
        let it = Declarator::of(node.child_by_field_name("declarator")?)?;
        let (declared, inside) = (node.child_by_field_name("type")?, self.inside(at));
        let range = self.field(node, "right", at)?;
        let value = match self.instance(declared, at) {
            Some(base) => self.pointer(base, it),
            None => self.out.expression(Expression::Item(range)),
        };
        self.variable(node, it, value, inside);
        Some(self.field(node, "body", inside).unwrap_or(self.unknown))
    }
}
