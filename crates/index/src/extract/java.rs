//! Java's declarations. Generics are erased, and a method keeps the types of its parameters.

mod expressions;

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::builder::Builder;
use super::preamble;
use super::syntax::{child_of_kind, children};
use crate::facts::{DefinitionId, Expression, ExpressionId, Kind, ScopeId};

/// The annotations by which JUnit and TestNG know a test or a part of one.
const TEST_MARKS: &[&str] = &[
    "Test",
    "ParameterizedTest",
    "RepeatedTest",
    "TestFactory",
    "TestTemplate",
    "Nested",
    "Before",
    "After",
    "BeforeEach",
    "AfterEach",
    "BeforeAll",
    "AfterAll",
];

pub(super) fn walk(out: &mut Builder, root: Node) {
    let [unknown, foreign] =
        [Expression::Unknown, Expression::Foreign].map(|it| out.expression(it));
    let (scope, imported) = (ScopeId::FILE, FxHashSet::default());
    let at = At { scope, members: scope, class: unknown, superclass: foreign, is_test: false };
    Java { out, unknown, foreign, imported }.visit_children(root, at);
}

struct Java<'b, 't> {
    out: &'b mut Builder<'t>,
    unknown: ExpressionId,
    foreign: ExpressionId,
    /// The names that are imported from elsewhere than the JDK.
    imported: FxHashSet<&'t str>,
}

/// Where in the file the walk is.
#[derive(Clone, Copy)]
struct At {
    scope: ScopeId,
    /// The body of the nearest class. Methods are looked up from there, as no variable hides one.
    members: ScopeId,
    /// What `this(…)` constructs.
    class: ExpressionId,
    /// What `super(…)` constructs.
    superclass: ExpressionId,
    is_test: bool,
}

impl Java<'_, '_> {
    /// Collects the facts of a node, and returns its value.
    fn visit(&mut self, node: Node, at: At) -> ExpressionId {
        if !self.out.descend() {
            return self.unknown;
        }
        let value = self.declaration(node, at).map(|()| self.unknown);
        let value = value.or_else(|| self.expression(node, at));
        let value = value.unwrap_or_else(|| self.visit_children(node, at));
        self.out.ascend();
        value
    }

    fn visit_children(&mut self, node: Node, at: At) -> ExpressionId {
        for child in children(node) {
            self.visit(child, at);
        }
        self.unknown
    }

    fn field(&mut self, node: Node, field: &str, at: At) -> Option<ExpressionId> {
        Some(self.visit(node.child_by_field_name(field)?, at))
    }

    fn inside(&mut self, at: At) -> At {
        At { scope: self.out.block(at.scope), ..at }
    }

    /// Nothing means that the node is no declaration, or is too broken to be read as one.
    fn declaration(&mut self, node: Node, at: At) -> Option<()> {
        match node.kind() {
            "package_declaration" => {
                let name = self.out.text(children(node).pop()?);
                self.out.facts.package = Some(self.out.string(name));
            }
            "import_declaration" => self.import(node)?,
            "class_declaration" | "enum_declaration" | "record_declaration" => {
                self.class(node, Kind::Class, at)?;
            }
            "interface_declaration" | "annotation_type_declaration" => {
                self.class(node, Kind::Interface, at)?;
            }
            "method_declaration"
            | "constructor_declaration"
            | "compact_constructor_declaration"
            | "annotation_type_element_declaration" => self.method(node, at)?,
            "enum_constant" => self.enum_constant(node, at)?,
            "field_declaration" | "constant_declaration" => self.fields(node, at),
            "local_variable_declaration" => {
                for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                    self.variable(declarator, node.child_by_field_name("type"), at);
                }
            }
            "formal_parameter" | "resource" => {
                self.variable(node, node.child_by_field_name("type"), at)?;
            }
            "catch_formal_parameter" => {
                self.variable(node, child_of_kind(node, "catch_type"), at)?;
            }
            "spread_parameter" | "type_pattern" | "record_pattern_component" => {
                let [.., declared, name] = children(node)[..] else { return None };
                let mut value = self.instance(declared, at.scope);
                if node.kind() == "spread_parameter" {
                    value = self.out.expression(Expression::Container(value));
                }
                self.out.bind(at.scope, self.out.text(name), value, name);
            }
            "type_parameter" => {
                let name = child_of_kind(node, "type_identifier")?;
                let bounds = child_of_kind(node, "type_bound").map(children).unwrap_or_default();
                let bound = bounds.first().map_or(self.unknown, |it| self.path(*it, at.scope));
                self.out.bind(at.scope, self.out.text(name), bound, name);
            }
            _ => return None,
        }
        Some(())
    }

    fn import(&mut self, node: Node) -> Option<()> {
        let path = self.out.text(*children(node).first()?);
        let is_wild = child_of_kind(node, "asterisk").is_some();
        let words = Vec::from_iter(path.split('.').map(str::trim));
        // Only custom tells where the package ends and the class begins.
        let class = words.iter().position(|word| word.starts_with(char::is_uppercase));
        let (package, members) =
            words.split_at(class.unwrap_or(words.len() - usize::from(!is_wild)));
        let package = self.out.module(&package.join("."));
        let value = members.iter().fold(package, |of, name| self.out.member(of, name));
        if is_wild {
            self.out.wildcard(ScopeId::FILE, value, node);
        } else {
            let name = words.last()?;
            self.imported.extend((!path.starts_with("java.")).then_some(name));
            self.out.bind(ScopeId::FILE, name, value, node);
        }
        Some(())
    }

    /// Defines a type or a method, with its comment and its annotations.
    fn define(&mut self, node: Node, kind: Kind, at: At) -> Option<(DefinitionId, At)> {
        let (name, body) = (node.child_by_field_name("name")?, node.child_by_field_name("body"));
        let id = self.out.define(at.scope, kind, name, node, body);
        preamble::attach(self.out, id, node);
        let mut is_test = at.is_test;
        let annotations = child_of_kind(node, "modifiers").map(children).unwrap_or_default();
        for name in annotations.iter().filter_map(|it| it.child_by_field_name("name")) {
            is_test |= TEST_MARKS.contains(&self.out.text(name).rsplit('.').next()?);
        }
        self.out.definition(id).is_test = is_test;
        let inside = At { scope: self.out.body(id), is_test, ..at };
        self.field(node, "type_parameters", inside);
        Some((id, inside))
    }

    fn class(&mut self, node: Node, kind: Kind, at: At) -> Option<()> {
        let (id, inside) = self.define(node, kind, at)?;
        let name = self.out.definition(id).name;
        let class = self.out.expression(Expression::Name(at.scope, name));
        let mut inside = At { members: inside.scope, class, superclass: self.foreign, ..inside };
        for clause in children(node) {
            let bases = match clause.kind() {
                "superclass" => children(clause),
                "super_interfaces" | "extends_interfaces" => {
                    child_of_kind(clause, "type_list").map(children).unwrap_or_default()
                }
                _ => continue,
            };
            for base in bases {
                if let Some(container) = self.container(base, inside.scope) {
                    self.out.inherit(inside.scope, container);
                }
                let base = self.path(base, at.scope);
                self.out.inherit(inside.scope, base);
                if clause.kind() == "superclass" {
                    inside.superclass = base;
                }
            }
        }
        for component in node.child_by_field_name("parameters").map(children).unwrap_or_default() {
            self.component(component, inside);
        }
        self.field(node, "body", inside);
        Some(())
    }

    /// A record's component is a field, and the method that reads it.
    fn component(&mut self, node: Node, at: At) -> Option<()> {
        let (name, declared) =
            (node.child_by_field_name("name")?, node.child_by_field_name("type")?);
        let id = self.out.define(at.scope, Kind::Method, name, node, None);
        let value = self.instance(declared, at.scope);
        let accessor = self.out.definition(id);
        (accessor.gives, accessor.arity) = (Some(value), Some((0, 0)));
        self.out.bind(at.scope, self.out.text(name), value, name);
        Some(())
    }

    /// The class that `body` makes of `base`. No code can spell its name, so it hides nothing.
    fn anonymous(&mut self, base: ExpressionId, name: Node, whole: Node, body: Node, at: At) {
        let id = self.out.define(at.scope, Kind::Class, name, whole, Some(body));
        let name = self.out.one_line(&format!("new {}", self.out.text(name)));
        let class = self.out.definition(id);
        (class.name, class.is_test) = (name, at.is_test);
        let scope = self.out.body(id);
        self.out.inherit(scope, base);
        self.visit(body, At { scope, members: scope, superclass: base, ..at });
    }

    fn enum_constant(&mut self, node: Node, at: At) -> Option<()> {
        let (name, body) = (node.child_by_field_name("name")?, node.child_by_field_name("body"));
        let id = self.out.define(at.scope, Kind::Value, name, node, body);
        preamble::attach(self.out, id, node);
        self.out.definition(id).gives = Some(self.out.expression(Expression::Instance(at.class)));
        self.call(at.class, name, node, at);
        if let Some(body) = body {
            self.anonymous(at.class, name, node, body, at);
        }
        Some(())
    }

    fn method(&mut self, node: Node, at: At) -> Option<()> {
        let (id, inside) = self.define(node, Kind::Method, at)?;
        let gives = match node.child_by_field_name("type") {
            Some(declared) => self.instance(declared, inside.scope),
            None => self.out.this(at.scope),
        };
        let arity = node.child_by_field_name("parameters").map(|list| {
            let fixed = children(list).iter().filter(|it| it.kind() == "formal_parameter").count();
            let fixed = u8::try_from(fixed).unwrap_or(u8::MAX);
            (fixed, child_of_kind(list, "spread_parameter").map_or(fixed, |_| u8::MAX))
        });
        let first = self.out.facts.bindings.len();
        self.field(node, "parameters", inside);
        let takes = Vec::from_iter(self.out.facts.bindings[first..].iter().map(|it| it.value));
        let takes = self.out.list(&takes);
        let method = self.out.definition(id);
        (method.gives, method.arity, method.takes) = (Some(gives), arity, takes);
        if let Some(body) = node.child_by_field_name("body") {
            self.visit_children(body, inside);
        }
        Some(())
    }

    fn fields(&mut self, node: Node, at: At) {
        let gives = node.child_by_field_name("type").map(|it| self.instance(it, at.scope));
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let Some(name) = declarator.child_by_field_name("name") else { continue };
            let id = self.out.define(at.scope, Kind::Value, name, node, None);
            preamble::attach(self.out, id, node);
            let field = self.out.definition(id);
            (field.gives, field.is_test) = (gives, at.is_test);
            self.field(declarator, "value", at);
        }
    }

    /// Binds the `name` of a node to its declared type or, for `var`, to its `value`.
    fn variable(&mut self, node: Node, declared: Option<Node>, at: At) -> Option<()> {
        let name = node.child_by_field_name("name")?;
        let mut value = self.field(node, "value", at).unwrap_or(self.unknown);
        if node.kind() == "enhanced_for_statement" {
            value = self.out.expression(Expression::Item(value));
        }
        if let Some(declared) = declared.filter(|declared| self.out.text(*declared) != "var") {
            value = self.instance(declared, at.scope);
        }
        if node.child_by_field_name("dimensions").is_some() {
            value = self.out.expression(Expression::Container(value));
        }
        self.out.bind(at.scope, self.out.text(name), value, name);
        Some(())
    }
}
