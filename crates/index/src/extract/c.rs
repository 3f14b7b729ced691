//! The declarations of C and C++, whose grammars share their kinds of node.
//!
//! A pointer is a container of what it points at, so `a->b` is a member of an item of `a`.

mod declarator;
mod expressions;
mod functions;
mod macros;
mod plain;
mod tokens;
mod types;

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use self::declarator::Declarator;
use super::builder::Builder;
use super::syntax::{child_of_kind, children};
use super::{parsed, preamble};
use crate::facts::{DefinitionId, Expression, ExpressionId, Facts, Kind, ScopeId};
use crate::language::Language;

pub(super) fn facts(language: Language, text: &str) -> Facts {
    let is_cpp = language == Language::Cpp;
    let grammar = if is_cpp { tree_sitter_cpp::LANGUAGE } else { tree_sitter_c::LANGUAGE };
    parsed(grammar, &plain::plain(text), |out, root| {
        let [unknown, foreign] =
            [Expression::Unknown, Expression::Foreign].map(|it| out.expression(it));
        let at = At { scope: ScopeId::FILE, level: Level::Top, is_private: false, is_test: false };
        let locals = FxHashSet::default();
        C { out, unknown, foreign, is_cpp, locals, template: None }.visit_children(root, at);
    })
}

struct C<'b, 't, 'n> {
    out: &'b mut Builder<'t>,
    unknown: ExpressionId,
    foreign: ExpressionId,
    is_cpp: bool,
    /// The names of the local variables and parameters so far.
    locals: FxHashSet<&'t str>,
    /// The `template <…>` that belongs to the next definition.
    template: Option<Node<'n>>,
}

/// Where in the file the walk is.
#[derive(Clone, Copy)]
struct At {
    scope: ScopeId,
    level: Level,
    /// Whether it is in a namespace without a name.
    is_private: bool,
    is_test: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    Class,
    Function,
}

impl<'n> C<'_, '_, 'n> {
    /// Collects the facts of a node, and returns its value.
    fn visit(&mut self, node: Node<'n>, at: At) -> ExpressionId {
        if !self.out.descend() {
            return self.unknown;
        }
        let value = self.declaration(node, at).map(|()| self.unknown);
        let value = value.or_else(|| self.expression(node, at));
        let value = value.unwrap_or_else(|| self.visit_children(node, at));
        self.out.ascend();
        value
    }

    fn visit_children(&mut self, node: Node<'n>, at: At) -> ExpressionId {
        for child in children(node) {
            self.visit(child, at);
        }
        self.unknown
    }

    fn field(&mut self, node: Node<'n>, field: &str, at: At) -> Option<ExpressionId> {
        Some(self.visit(node.child_by_field_name(field)?, at))
    }

    fn inside(&mut self, at: At) -> At {
        At { scope: self.out.block(at.scope), level: Level::Function, ..at }
    }

    /// Nothing means that the node is no declaration, or is too broken to be read as one.
    fn declaration(&mut self, node: Node<'n>, at: At) -> Option<()> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "preproc_include" => self.include(node)?,
            "preproc_def" | "preproc_function_def" => self.define_macro(node, at)?,
            "namespace_definition" => self.namespace(node, at)?,
            "namespace_alias_definition" => {
                let (name, value) = (field("name")?, self.path(children(node).pop()?, at.scope));
                self.out.bind(at.scope, self.out.text(name), value, node);
            }
            "using_declaration" => {
                let value = self.path(children(node).pop()?, at.scope);
                if node.child(1).is_some_and(|word| matches!(word.kind(), "namespace" | "enum")) {
                    self.out.wildcard(at.scope, value, node);
                } else if at.level != Level::Class {
                    let name = declarator::last_name(children(node).pop()?);
                    self.out.bind(at.scope, self.out.text(name), value, node);
                }
            }
            "template_declaration" => {
                self.template = Some(node);
                self.visit(children(node).pop()?, at);
                self.template = None;
            }
            "friend_declaration" => {
                // A friend that is defined in a class is still no member of it.
                let scope = self.out.facts.scope(at.scope)?.parent?;
                if let Some(function) = child_of_kind(node, "function_definition") {
                    self.visit(function, At { scope, level: Level::Top, ..at });
                }
            }
            "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
                self.class(node, field("name"), at);
            }
            "type_definition" => self.typedef(node, at)?,
            "alias_declaration" => {
                let (name, aliased) = (field("name")?, field("type")?);
                let id = self.define(Kind::Alias, name, node, None, at);
                self.out.definition(id).gives = Some(self.aliased(aliased, at));
            }
            "function_definition" => {
                let declarator = Declarator::of(field("declarator")?)?;
                self.function(node, declarator, at)?;
            }
            "declaration"
            | "field_declaration"
            | "parameter_declaration"
            | "optional_parameter_declaration" => self.variables(node, at),
            _ => return None,
        }
        Some(())
    }

    fn define(
        &mut self,
        kind: Kind,
        name: Node,
        whole: Node,
        body: Option<Node>,
        at: At,
    ) -> DefinitionId {
        let id = self.out.define(at.scope, kind, name, whole, body);
        let template = self.template.filter(|it| it.end_byte() >= whole.end_byte());
        preamble::attach(self.out, id, template.unwrap_or(whole));
        let definition = self.out.definition(id);
        (definition.is_test, definition.is_private) = (at.is_test, at.is_private);
        id
    }

    /// Opens the body of a definition, in which its template's parameters stand for any type.
    fn open(&mut self, id: DefinitionId, level: Level, at: At) -> At {
        let scope = self.out.body(id);
        let list = self.template.take().and_then(|it| it.child_by_field_name("parameters"));
        for parameter in list.map(children).unwrap_or_default() {
            let is_type = parameter.kind().contains("type_parameter");
            if let Some(name) = child_of_kind(parameter, "type_identifier").filter(|_| is_type) {
                self.out.bind(scope, self.out.text(name), self.unknown, name);
            }
        }
        At { scope, level, ..at }
    }

    fn has_storage(&self, node: Node, class: &str) -> bool {
        let is_it =
            |it: &Node| it.kind() == "storage_class_specifier" && self.out.text(*it) == class;
        children(node).iter().any(is_it)
    }

    fn namespace(&mut self, node: Node<'n>, mut at: At) -> Option<()> {
        let (body, mut names) = (node.child_by_field_name("body")?, Vec::new());
        let mut pending = Vec::from_iter(node.child_by_field_name("name"));
        at.is_private |= pending.is_empty();
        while let Some(name) = pending.pop() {
            pending.extend(children(name).into_iter().rev());
            names.extend(Some(name).filter(|name| name.kind() == "namespace_identifier"));
        }
        // What an inline namespace holds belongs to the one around it too.
        if node.child(0).is_some_and(|word| word.kind() == "inline") {
            names.clear();
        }
        for name in names {
            let id = self.define(Kind::Module, name, node, Some(body), at);
            at = self.open(id, Level::Top, at);
        }
        self.visit_children(body, at);
        Some(())
    }

    /// The variables, fields, parameters and prototypes of one declaration.
    fn variables(&mut self, node: Node<'n>, at: At) {
        let declared = node.child_by_field_name("type");
        let base = declared.map_or(Some(self.unknown), |it| self.instance(it, at));
        let is_private =
            at.is_private || at.level == Level::Top && self.has_storage(node, "static");
        let at = At { is_private, ..at };
        let initial =
            self.field(node, "default_value", at).or_else(|| self.field(node, "value", at));
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let Some(it) = Declarator::of(declarator) else { continue };
            if it.parameters.is_some() && at.level != Level::Function {
                self.function(node, it, at);
                continue;
            }
            if it.parameters.is_some_and(|list| !self.is_cpp || functions::is_prototype(list)) {
                continue;
            }
            let initial = match self.construction(node, declarator, it, at) {
                Some(()) => None,
                None => self.field(declarator, "value", at).or(initial),
            };
            let value = base.map_or(initial.unwrap_or(self.unknown), |base| self.pointer(base, it));
            self.variable(node, it, value, at);
        }
    }

    fn variable(&mut self, node: Node, it: Declarator, value: ExpressionId, at: At) {
        if it.name.kind() == "structured_binding_declarator" {
            for name in children(it.name) {
                self.out.bind(at.scope, self.out.text(name), self.unknown, name);
            }
        } else if at.level == Level::Function {
            self.locals.insert(self.out.text(it.name));
            self.out.bind(at.scope, self.out.text(it.name), value, it.name);
        } else {
            let at = self.owner(it.name, at);
            let id = self.define(Kind::Value, declarator::last_name(it.name), node, None, at);
            let is_declaration = self.has_storage(node, "extern");
            let variable = self.out.definition(id);
            (variable.gives, variable.is_declaration) = (Some(value), is_declaration);
        }
    }
}
