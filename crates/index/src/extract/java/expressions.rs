//! Java's expressions and types, and the statements that open a scope.

use tree_sitter::Node;

use super::{At, Java};
use crate::extract::syntax::{child_of_kind, children};
use crate::facts::{Expression, ExpressionId, ScopeId};

/// How the names end of the JDK's types that hold values of their last type argument.
const CONTAINERS: &[&str] = &[
    "Collection",
    "Deque",
    "Iterable",
    "Iterator",
    "List",
    "Map",
    "Optional",
    "Queue",
    "Reference",
    "Set",
    "Stack",
    "Stream",
    "Supplier",
    "ThreadLocal",
    "Vector",
];

/// What the JDK puts before those, as in `ConcurrentHashMap`.
const VARIETIES: &[&str] = &[
    "",
    "Array",
    "Atomic",
    "Blocking",
    "Concurrent",
    "ConcurrentHash",
    "Enum",
    "Hash",
    "Linked",
    "LinkedHash",
    "Navigable",
    "Priority",
    "Sorted",
    "Tree",
    "Weak",
];

impl Java<'_, '_> {
    /// Nothing means that the node has no value of its own, and that its children are still to do.
    pub(super) fn expression(&mut self, node: Node, at: At) -> Option<ExpressionId> {
        let field = |name| node.child_by_field_name(name);
        Some(match node.kind() {
            "identifier" => self.out.name(at.scope, self.out.text(node)),
            "this" => self.out.this(at.scope),
            "super" => self.out.expression(Expression::Super(at.scope)),
            "string_literal" => self.out.primitive("String"),
            "class_literal" => self.out.primitive("Class"),
            "character_literal" => self.out.primitive("char"),
            "true" | "false" => self.out.primitive("boolean"),
            kind if kind.ends_with("_floating_point_literal") => self.out.primitive("double"),
            kind if kind.ends_with("_integer_literal") => {
                let is_long = self.out.text(node).ends_with(['l', 'L']);
                self.out.primitive(if is_long { "long" } else { "int" })
            }
            "unary_expression" => self.field(node, "operand", at)?,
            "binary_expression" => {
                let (operator, string) = (field("operator")?.kind(), self.out.primitive("String"));
                let (left, right) = (self.field(node, "left", at)?, self.field(node, "right", at));
                match operator {
                    "==" | "!=" | "<" | ">" | "<=" | ">=" => self.out.primitive("boolean"),
                    "+" if right == Some(string) => string,
                    _ => left,
                }
            }
            "array_creation_expression" => {
                self.visit_children(node, at);
                self.array(node, at.scope).unwrap_or(self.unknown)
            }
            "type_identifier" | "scoped_type_identifier" | "generic_type" => {
                self.path(node, at.scope)
            }
            "parenthesized_expression" => self.visit(*children(node).first()?, at),
            "field_access" => {
                let (name, object) = (field("field")?, self.field(node, "object", at)?);
                match name.kind() {
                    "this" => self.out.expression(Expression::Instance(object)),
                    _ => self.out.member(object, self.out.text(name)),
                }
            }
            "array_access" => {
                let array = self.field(node, "array", at)?;
                self.field(node, "index", at);
                self.out.expression(Expression::Item(array))
            }
            "cast_expression" => {
                let declared = field("type")?;
                self.field(node, "value", at);
                self.instance(declared, at.scope)
            }
            "ternary_expression" => {
                let values =
                    Vec::from_iter(children(node).into_iter().map(|it| self.visit(it, at)));
                let mut known = values.into_iter().skip(1).filter(|it| *it != self.unknown);
                known.next().unwrap_or(self.unknown)
            }
            "instanceof_expression" => {
                let (name, declared) = (field("name")?, field("right")?);
                let value = self.instance(declared, at.scope);
                self.out.bind(at.scope, self.out.text(name), value, name);
                return None;
            }
            "method_invocation" => {
                let name = field("name")?;
                let callee = match self.field(node, "object", at) {
                    Some(object) => self.out.member(object, self.out.text(name)),
                    None => self.out.name(at.members, self.out.text(name)),
                };
                self.call(callee, name, node, at)
            }
            "explicit_constructor_invocation" => {
                let word = field("constructor")?;
                let class = if word.kind() == "this" { at.class } else { at.superclass };
                self.call(class, word, node, at)
            }
            "object_creation_expression" => self.creation(node, at)?,
            "method_reference" => {
                let name = node.children(&mut node.walk()).last()?;
                let owner = self.visit(*children(node).first()?, at);
                let callee = match name.kind() {
                    "new" => owner,
                    _ => self.out.member(owner, self.out.text(name)),
                };
                self.out.call(at.scope, callee, name, usize::MAX);
                self.foreign
            }
            "lambda_expression" => self.lambda(node, at)?,
            "enhanced_for_statement" => {
                let inside = self.inside(at);
                self.variable(node, field("type"), inside)?;
                self.field(node, "body", inside).unwrap_or(self.unknown)
            }
            "block"
            | "for_statement"
            | "catch_clause"
            | "switch_block"
            | "switch_rule"
            | "try_with_resources_statement" => {
                let inside = self.inside(at);
                self.visit_children(node, inside)
            }
            _ => return None,
        })
    }

    /// Notes a call with the `arguments` of `node`, and returns what it gives.
    pub(super) fn call(
        &mut self,
        callee: ExpressionId,
        name: Node,
        node: Node,
        at: At,
    ) -> ExpressionId {
        let arguments = node.child_by_field_name("arguments").map(children).unwrap_or_default();
        let values = Vec::from_iter(arguments.into_iter().map(|it| self.visit(it, at)));
        self.out.call_with(at.scope, callee, name, &values)
    }

    fn creation(&mut self, node: Node, at: At) -> Option<ExpressionId> {
        let declared = node.child_by_field_name("type")?;
        let class = match node.child(0).filter(Node::is_named) {
            Some(outer) => {
                let outer = self.visit(outer, at);
                self.out.member(outer, self.out.text(bare(declared)))
            }
            None => self.path(declared, at.scope),
        };
        self.call(class, declared, node, at);
        if let Some(body) = child_of_kind(node, "class_body") {
            self.anonymous(class, bare(declared), node, body, at);
        }
        let container = self.container(declared, at.scope);
        let instance = self.out.expression(Expression::Instance(class));
        self.out.either(container, Some(instance))
    }

    fn lambda(&mut self, node: Node, at: At) -> Option<ExpressionId> {
        let (list, inside) = (node.child_by_field_name("parameters")?, self.inside(at));
        for parameter in if list.kind() == "identifier" { vec![list] } else { children(list) } {
            if parameter.kind() == "identifier" {
                self.out.bind(inside.scope, self.out.text(parameter), self.unknown, parameter);
            } else {
                self.visit(parameter, inside);
            }
        }
        self.field(node, "body", inside);
        Some(self.foreign)
    }

    /// A value of the type that `node` spells.
    pub(super) fn instance(&mut self, node: Node, scope: ScopeId) -> ExpressionId {
        if !self.out.descend() {
            return self.unknown;
        }
        let value = match node.kind() {
            "void_type" | "integral_type" | "floating_point_type" | "boolean_type" => {
                self.out.primitive(self.out.text(node))
            }
            "wildcard" | "annotated_type" | "catch_type" => {
                children(node).pop().map_or(self.unknown, |inner| self.instance(inner, scope))
            }
            "array_type" => self.array(node, scope).unwrap_or(self.unknown),
            _ => {
                let (container, class) = (self.container(node, scope), self.path(node, scope));
                let instance = self.out.expression(Expression::Instance(class));
                self.out.either(container, Some(instance)).unwrap_or(instance)
            }
        };
        self.out.ascend();
        value
    }

    /// The array that a type or a `new` spells.
    fn array(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let item = node.child_by_field_name("element").or(node.child_by_field_name("type"))?;
        let (item, mut cursor) = (self.instance(item, scope), node.walk());
        let depth =
            node.children_by_field_name("dimensions", &mut cursor).map(|it| match it.kind() {
                "dimensions" => self.out.text(it).matches('[').count(),
                _ => 1,
            });
        let depth = 0..depth.sum::<usize>();
        Some(depth.fold(item, |item, _| self.out.expression(Expression::Container(item))))
    }

    /// What a value of one of the JDK's collections holds.
    pub(super) fn container(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let (arguments, name) = (child_of_kind(node, "type_arguments")?, self.out.text(bare(node)));
        let mut varieties = CONTAINERS.iter().filter_map(|end| name.strip_suffix(end));
        let is_the_jdks = varieties.any(|it| VARIETIES.contains(&it));
        let item =
            children(arguments).pop().filter(|_| is_the_jdks && !self.imported.contains(name));
        let item = self.instance(item?, scope);
        Some(self.out.expression(Expression::Container(item)))
    }

    /// The type that `node` spells, without its type arguments.
    pub(super) fn path(&mut self, mut node: Node, scope: ScopeId) -> ExpressionId {
        let mut members = Vec::new();
        while node.kind() != "type_identifier" {
            node = match (node.kind(), &children(node)[..]) {
                ("generic_type", [inner, ..]) | ("annotated_type", [.., inner]) => *inner,
                ("scoped_type_identifier", [outer, .., name]) => {
                    members.push(self.out.text(*name));
                    *outer
                }
                _ => return self.unknown,
            };
        }
        let first = self.out.name(scope, self.out.text(node));
        members.iter().rfold(first, |of, name| self.out.member(of, name))
    }
}

/// The last name of a type, as `Entry` is of `Map.Entry<K, V>`.
fn bare(node: Node) -> Node {
    let node = node.named_child(0).filter(|_| node.kind() == "generic_type").unwrap_or(node);
    children(node).pop().unwrap_or(node)
}
