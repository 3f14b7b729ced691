//! Statements and expressions: their calls, and what can be told of their values.

use tree_sitter::Node;

use super::{This, Walker, is_function, parameters};
use crate::extract::syntax::{Walk, children, field, first};
use crate::facts::{Expression, ExpressionId, Kind, ScopeId};

impl Walker<'_, '_> {
    /// Notes the facts of a statement or an expression, and returns its value.
    pub(super) fn value(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        self.deeper(|walker| walker.evaluate(node, scope))
    }

    /// The value in a field of `node`.
    pub(super) fn part(&mut self, node: Node, name: &str, scope: ScopeId) -> Option<ExpressionId> {
        self.value(field(node, name)?, scope)
    }

    fn evaluate(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        match node.kind() {
            "identifier" if self.out.text(node) == "exports" => {
                Some(self.out.expression(Expression::Record(ScopeId::FILE)))
            }
            "identifier" => Some(self.out.named(scope, node)),
            "this" => self.this.value,
            "super" => Some(self.out.expression(Expression::Super(scope))),
            "string" | "number" | "regex" | "true" | "false" => Some(self.out.foreign()),
            "member_expression" if self.out.text(node) == "module.exports" => {
                Some(self.out.expression(Expression::Record(ScopeId::FILE)))
            }
            "member_expression" => {
                let (of, name) = (self.part(node, "object", scope), field(node, "property")?);
                match self.out.text(name) {
                    "prototype" => self.out.wrap(Expression::Instance, of),
                    _ => Some(self.out.select(of, name)),
                }
            }
            "call_expression" => self.loaded(node).or_else(|| self.call(node, scope)),
            "new_expression" => {
                let class = self.invoke(field(node, "constructor")?, 0, scope);
                self.arguments(children(field(node, "arguments")), class, None, scope);
                self.out.wrap(Expression::Instance, class)
            }
            "assignment_expression" => self.assignment(node, scope),
            "object" => {
                let (members, record) = self.out.record(scope);
                self.object(node, members, record, scope);
                Some(record)
            }
            "as_expression" => {
                let parts = children(node);
                let value = self.value(*parts.first()?, scope);
                self.type_of(parts.get(1).copied(), scope).or(value)
            }
            "class" => self.class(field(node, "name"), node, scope).and(None),
            "type_annotation" | "type_arguments" => None,
            _ if is_function(node) => self.callback(node, &[], scope).and(None),
            _ if self.statement(node, scope) => None,
            _ => self.compound(node, scope),
        }
    }

    /// Walks a node if it declares names or opens a scope, and says whether it does.
    fn statement(&mut self, node: Node, scope: ScopeId) -> bool {
        match (node.kind(), field(node, "name")) {
            ("import_statement", _) => _ = self.import(node, scope),
            ("export_statement", _) => _ = self.export(node, scope),
            ("type_alias_declaration", _) => _ = self.alias(node, scope),
            ("variable_declarator", _) => _ = self.variable(node, scope),
            ("statement_block", _) => {
                // A `var` outlives its block.
                let has_var = children(node).iter().any(|s| s.kind() == "variable_declaration");
                let inner = if has_var { scope } else { self.out.block(scope) };
                self.block(node, inner);
            }
            ("for_in_statement" | "catch_clause", _) => {
                let all = self.part(node, "right", scope);
                let (item, inner) = (self.out.wrap(Expression::Item, all), self.out.block(scope));
                if let Some(pattern) = field(node, "left").or(field(node, "parameter")) {
                    self.pattern(pattern, item, inner);
                }
                self.part(node, "body", inner);
            }
            ("function_declaration" | "generator_function_declaration", Some(name)) => {
                self.named_function((name, node), node, None, scope);
            }
            ("function_signature", Some(name)) => {
                let id = self.named_function((name, node), node, None, scope);
                self.out.definition(id).is_declaration = true;
            }
            (
                "class_declaration" | "abstract_class_declaration" | "interface_declaration",
                name,
            ) => {
                self.class(name, node, scope);
            }
            ("enum_declaration", Some(name)) => {
                let id = self.define(scope, Kind::Class, name, node, field(node, "body"));
                let members = self.out.body(id);
                for member in children(field(node, "body")) {
                    let name = field(member, "name").unwrap_or(member);
                    self.define(members, Kind::Value, name, member, None);
                }
            }
            ("internal_module" | "module", Some(name)) => {
                let id = self.define(scope, Kind::Module, name, node, field(node, "body"));
                let members = self.out.body(id);
                field(node, "body").into_iter().for_each(|body| self.block(body, members));
            }
            _ => return false,
        }
        true
    }

    /// Walks the children of any other node.
    fn compound(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let nodes = children(node);
        let parts: Vec<_> = nodes.iter().map(|child| self.value(*child, scope)).collect();
        let (head, tail) = (parts.first().copied().flatten(), parts.last().copied().flatten());
        match node.kind() {
            "return_statement" => self.returned = self.returned.or(head),
            "jsx_opening_element" | "jsx_self_closing_element" | "decorator" => {
                let name = *nodes.first()?;
                let is_tag = node.kind() != "decorator"
                    && name.kind() == "identifier"
                    && self.out.text(name).starts_with(char::is_lowercase);
                if !is_tag && matches!(name.kind(), "identifier" | "member_expression") {
                    self.out.call(scope, head?, name, 1);
                }
            }
            "template_string" => return Some(self.out.foreign()),
            "await_expression" | "non_null_expression" | "satisfies_expression" => return head,
            "parenthesized_expression" | "sequence_expression" => return tail,
            "subscript_expression" => return self.out.wrap(Expression::Item, head),
            "array" => {
                let item = self.out.or_unknown(head);
                return self.out.wrap(Expression::Container, Some(item));
            }
            "ternary_expression" => return self.out.either(*parts.get(1)?, tail),
            "binary_expression" if matches!(field(node, "operator")?.kind(), "||" | "??") => {
                return self.out.either(head, tail);
            }
            _ => {}
        }
        None
    }

    /// Walks a function that is passed as a value, and returns what it gives.
    fn callback(
        &mut self,
        node: Node,
        given: &[Option<ExpressionId>],
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let inner = self.out.block(scope);
        match field(node, "name") {
            Some(name) => self.named_function((name, node), node, None, inner),
            None => return self.callable(node, This::default(), given, inner),
        };
        None
    }

    /// Notes a call of `function`, and returns what is called.
    fn invoke(&mut self, function: Node, count: usize, scope: ScopeId) -> Option<ExpressionId> {
        let callee = self.value(function, scope)?;
        self.out.call(scope, callee, field(function, "property").unwrap_or(function), count);
        Some(callee)
    }

    fn call(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let (function, list) = (field(node, "function")?, field(node, "arguments")?);
        let arguments = children(list);
        if self.test(node, function, &arguments, scope).is_some() {
            return None;
        }
        let method = field(function, "property").map_or("", |name| self.out.text(name));
        let callee = match (function.kind(), method) {
            ("super", _) => self.construct_base(function, scope),
            (_, "call" | "apply") => {
                let called = field(function, "object")?;
                let callee = self.invoke(called, arguments.len(), scope);
                // The receiver may also be an object that has a method of this name.
                let own = self.out.select(callee, field(function, "property")?);
                self.out.call(scope, own, field(function, "property")?, arguments.len());
                callee
            }
            _ => self.invoke(function, arguments.len(), scope),
        };
        let receiver = callee.and_then(|callee| match self.out.facts.expression(callee) {
            Expression::Member(of, _) => Some(of),
            _ => None,
        });
        let given = match method {
            "then" => receiver,
            "map" | "flatMap" | "forEach" | "filter" | "find" | "some" | "every" | "get" | "at"
            | "pop" | "shift" => self.out.wrap(Expression::Item, receiver),
            _ => None,
        };
        let head = self.arguments(arguments, callee, given, scope);
        let usual = match method {
            "get" | "at" | "pop" | "shift" | "find" => given,
            "bind" => return receiver,
            "filter" | "slice" | "sort" | "concat" | "reverse" | "values" => receiver,
            "map" => self.out.wrap(Expression::Container, head),
            "then" | "freeze" | "assign" => head,
            _ => None,
        };
        let result = self.out.wrap(Expression::Result, callee);
        self.out.either(result, usual)
    }

    /// Walks the arguments of `callee`, and returns the value of the first, or what that gives if
    /// it is a function. `usual` is what the language's own method of that name passes to one.
    fn arguments(
        &mut self,
        arguments: Vec<Node>,
        callee: Option<ExpressionId>,
        usual: Option<ExpressionId>,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let values = arguments.into_iter().enumerate().map(|(position, argument)| {
            if !is_function(argument) {
                return self.value(argument, scope);
            }
            let given = self.out.passed((callee, position), parameters(argument).len(), usual);
            self.deeper(|walker| walker.callback(argument, &given, scope))
        });
        values.reduce(|head, _| head)?
    }

    /// Notes `super(…)` as a call of the class that the one around it extends.
    fn construct_base(&mut self, at: Node, scope: ScopeId) -> Option<ExpressionId> {
        let members = self.this.members?;
        let bases = self.out.facts.bases.iter().rev().take(64);
        let base = bases.rev().find(|base| base.heir == members)?.base;
        self.out.call(scope, base, at, 0);
        None
    }

    /// Defines `it("title", () => …)` or the like as a test.
    fn test(
        &mut self,
        call: Node,
        function: Node,
        arguments: &[Node],
        scope: ScopeId,
    ) -> Option<()> {
        let [title, .., body] = *arguments else { return None };
        let word = self.out.text(function).split(['.', '(']).next()?;
        let is_test = matches!(word, "describe" | "it" | "test" | "suite");
        first(title)
            .filter(|_| is_test && title.kind().ends_with("string") && is_function(body))?;
        self.invoke(function, arguments.len(), scope);
        let around = std::mem::replace(&mut self.in_test, true);
        let id = self.define(scope, Kind::Function, function, call, field(body, "body"));
        // A bare title would pass for a definition of the function that is tested.
        let name = self.out.one_line(&format!("{word} {}", self.out.text(title)));
        self.out.definition(id).name = name;
        let inner = self.out.body(id);
        for argument in &arguments[..arguments.len() - 1] {
            self.value(*argument, scope);
        }
        self.callable(body, This::default(), &[], inner);
        self.in_test = around;
        Some(())
    }
}
