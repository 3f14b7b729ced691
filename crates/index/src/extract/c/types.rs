//! The types of C and C++: their definitions, their other names, and the paths that spell them.

use tree_sitter::Node;

use super::declarator::{Declarator, last_name};
use super::{At, C, Level};
use crate::extract::syntax::{child_of_kind, children};
use crate::facts::{Expression, ExpressionId, Kind, Scope, ScopeId};

/// The standard templates that hold values of their first argument.
const HOLDERS: &[&str] = &[
    "array",
    "atomic",
    "deque",
    "initializer_list",
    "list",
    "multiset",
    "optional",
    "queue",
    "set",
    "shared_ptr",
    "span",
    "stack",
    "unique_ptr",
    "unordered_set",
    "vector",
    "weak_ptr",
];

impl<'n> C<'_, '_, 'n> {
    /// Defines a class, struct, union or enum that has a body.
    pub(super) fn class(&mut self, node: Node<'n>, name: Option<Node>, at: At) -> Option<()> {
        let body = node.child_by_field_name("body")?;
        let is_enum = node.kind() == "enum_specifier";
        let mut inside = at;
        if let Some(name) = name {
            let around = self.owner(name, at);
            let id = self.define(Kind::Class, last_name(name), node, Some(body), around);
            let is_scoped = node.child(1).is_some_and(|it| matches!(it.kind(), "class" | "struct"));
            if is_scoped || !is_enum {
                inside = self.open(id, Level::Class, around);
            }
        } else if !is_enum && at.level != Level::Class {
            inside = self.inside(at);
        }
        for base in child_of_kind(node, "base_class_clause").map(children).unwrap_or_default() {
            if base.kind() != "access_specifier" && inside.scope != at.scope {
                let base = self.path(base, at.scope);
                self.out.inherit(inside.scope, base);
            }
        }
        for member in children(body) {
            match member.child_by_field_name("name").filter(|_| member.kind() == "enumerator") {
                Some(name) => drop(self.define(Kind::Value, name, member, None, inside)),
                None => drop(self.visit(member, inside)),
            }
        }
        Some(())
    }

    pub(super) fn typedef(&mut self, node: Node<'n>, at: At) -> Option<()> {
        let declared = node.child_by_field_name("type")?;
        let mut cursor = node.walk();
        let names = node.children_by_field_name("declarator", &mut cursor);
        let names = Vec::from_iter(names.filter_map(Declarator::of));
        // A struct without a tag goes by the first name that it is given.
        let has_body = declared.child_by_field_name("body").is_some();
        let tag = declared
            .child_by_field_name("name")
            .filter(|_| declared.kind().ends_with("_specifier"));
        let tag = tag.or(names.first().map(|it| it.name).filter(|_| has_body));
        self.class(declared, tag, at);
        for it in names {
            if tag.is_some_and(|tag| self.out.text(tag) == self.out.text(it.name)) {
                continue;
            }
            let aliased = match tag {
                Some(tag) => self.path(tag, at.scope),
                None => self.aliased(declared, at),
            };
            let id = self.define(Kind::Alias, it.name, node, None, at);
            self.out.definition(id).gives = Some(aliased);
        }
        Some(())
    }

    /// What an alias of the type stands for.
    pub(super) fn aliased(&mut self, node: Node<'n>, at: At) -> ExpressionId {
        let value = self.instance(node, at).unwrap_or(self.unknown);
        match self.out.facts.expression(value) {
            Expression::Instance(class) => class,
            _ => value,
        }
    }

    /// A value of the type that `node` spells, and perhaps defines. Nothing, for `auto`.
    pub(super) fn instance(&mut self, node: Node<'n>, at: At) -> Option<ExpressionId> {
        if !self.out.descend() {
            return Some(self.unknown);
        }
        let field = |name| node.child_by_field_name(name);
        let value = match node.kind() {
            "placeholder_type_specifier" | "auto" => None,
            "primitive_type" | "sized_type_specifier" => {
                Some(self.out.primitive(self.out.text(node)))
            }
            "type_descriptor" => field("type").and_then(|it| self.instance(it, at)).map(|base| {
                match field("declarator").map(|it| it.kind()) {
                    Some("abstract_pointer_declarator") => self.container(base),
                    _ => base,
                }
            }),
            kind => self.holder(node, at).or_else(|| {
                let name = if kind.ends_with("_specifier") {
                    self.class(node, field("name"), at);
                    field("name")
                } else {
                    Some(node)
                };
                let class = name.map_or(self.unknown, |name| self.path(name, at.scope));
                Some(self.out.expression(Expression::Instance(class)))
            }),
        };
        self.out.ascend();
        value
    }

    /// A value of a standard container or smart pointer.
    fn holder(&mut self, node: Node<'n>, at: At) -> Option<ExpressionId> {
        let (name, arguments) = self.standard_template(node)?;
        let item = match name {
            // Indexing a map gives one thing and iterating it another.
            "map" | "unordered_map" | "pair" | "tuple" => return Some(self.unknown),
            _ if HOLDERS.contains(&name) => self.instance(*arguments.first()?, at)?,
            _ => return None,
        };
        Some(self.container(item))
    }

    pub(super) fn container(&mut self, item: ExpressionId) -> ExpressionId {
        self.out.expression(Expression::Container(item))
    }

    /// What a declarator makes of a value of the declaration's type.
    pub(super) fn pointer(&mut self, base: ExpressionId, it: Declarator) -> ExpressionId {
        (0..it.pointers).fold(base, |item, _| self.container(item))
    }

    /// What a path such as `a::B<int>::c` names, without its template arguments.
    pub(super) fn path(&mut self, node: Node, scope: ScopeId) -> ExpressionId {
        let name = last_name(node);
        if name.kind() == "nested_namespace_specifier" {
            let mut words =
                self.out.text(name).split("::").map(str::trim).filter(|it| !it.is_empty());
            let first = self.out.name(scope, words.next().unwrap_or_default());
            return words.fold(first, |of, word| self.out.member(of, word));
        }
        if !(name.kind().ends_with("identifier") || name.kind().ends_with("_name")) {
            return self.unknown;
        }
        let is_global = node.child(0).is_some_and(|first| first.kind() == "::");
        match self.qualifier(node, scope) {
            Some(of) => self.out.member(of, self.out.text(name)),
            None if is_global => self.out.name(ScopeId::FILE, self.out.text(name)),
            None if name.kind() == "type_identifier" && !self.is_cpp => {
                self.no_variable(scope, self.out.text(name))
            }
            None => self.out.name(scope, self.out.text(name)),
        }
    }

    /// A name that no variable hides, as in `struct node *node` and `log::Writer log`.
    fn no_variable(&mut self, from: ScopeId, name: &str) -> ExpressionId {
        let facts = &self.out.facts;
        let owner = |scope: &Scope| facts.definition(scope.owner?);
        let function = facts
            .outwards(from)
            .find_map(|(_, scope)| owner(scope).filter(|it| it.kind.is_function()))
            .filter(|_| self.locals.contains(name));
        self.out.name(function.map_or(from, |function| function.scope), name)
    }

    /// All of a path but its last name.
    pub(super) fn qualifier(&mut self, mut node: Node, mut scope: ScopeId) -> Option<ExpressionId> {
        let mut path = None;
        while node.kind() == "qualified_identifier" {
            let word = node.child_by_field_name("scope").map(|it| self.out.text(last_name(it)));
            match (path, word) {
                (_, None) => scope = ScopeId::FILE,
                (None, Some(word)) => path = Some(self.no_variable(scope, word)),
                (Some(of), Some(word)) => path = Some(self.out.member(of, word)),
            }
            node = node.child_by_field_name("name")?;
        }
        path
    }
}

impl<'t> C<'_, 't, '_> {
    /// The name and the arguments of `name<…>` or `std::name<…>`.
    pub(super) fn standard_template<'n>(&self, node: Node<'n>) -> Option<(&'t str, Vec<Node<'n>>)> {
        let node = match node.child_by_field_name("scope") {
            Some(scope) if self.out.text(scope) == "std" => node.child_by_field_name("name")?,
            _ => node,
        };
        let (name, list) =
            (node.child_by_field_name("name")?, node.child_by_field_name("arguments")?);
        Some((self.out.text(name), children(list)))
    }
}
