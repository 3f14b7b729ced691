//! The facts of a TypeScript or JavaScript file: here its declarations, the rest in the submodules.

mod classes;
mod comments;
mod expressions;
mod imports;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use self::classes::Unset;
use super::builder::{Builder, last_line, line};
use super::syntax::{Walk, children, field, first, statements};
use crate::facts::{DefinitionId, Expression, ExpressionId, Kind, ScopeId};

struct Walker<'b, 't> {
    out: &'b mut Builder<'t>,
    this: This,
    /// What the function around the walk is first seen to return.
    returned: Option<ExpressionId>,
    /// The body of that function.
    function: ScopeId,
    /// The names that stand before `.prototype`, which makes a function a class.
    constructors: FxHashSet<&'t str>,
    /// The file's own definitions, to which an assignment may add members.
    top: FxHashMap<&'t str, DefinitionId>,
    /// The members that assignments have added to them.
    added: FxHashMap<DefinitionId, This>,
    /// The variables that wait for their first value.
    unset: FxHashMap<(ScopeId, &'t str), Unset>,
    /// The JSDoc comment that the next function takes its types from.
    comment: &'t str,
    in_test: bool,
}

/// What `this` stands for, and the scope that an assignment to one of its members adds to.
#[derive(Clone, Copy, Default)]
struct This {
    value: Option<ExpressionId>,
    members: Option<ScopeId>,
}

impl<'t> Walk<'t> for Walker<'_, 't> {
    fn out(&mut self) -> &mut Builder<'t> {
        self.out
    }
}

/// Collects the facts of a file.
pub(super) fn walk(out: &mut Builder, root: Node) {
    // No binding replaces another: a `require` gives one name two values.
    out.branch_end = 0;
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let before =
        out.source.split_inclusive(".prototype").filter_map(|s| s.strip_suffix(".prototype"));
    let constructors = before.filter_map(|text| text.rsplit(|c| !is_word(c)).next()).collect();
    let (this, returned, top, added, unset, comment, in_test) = Default::default();
    let function = ScopeId::FILE;
    let mut walker =
        Walker { out, this, returned, function, constructors, top, added, unset, comment, in_test };
    walker.typedefs(root);
    walker.block(root, function);
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

fn parameters(function: Node) -> Vec<Node> {
    let listed = children(field(function, "parameters")).into_iter();
    listed.chain(field(function, "parameter")).collect()
}

/// An expression without the brackets and checks around it that leave its value as it is.
fn bare(mut node: Node) -> Node {
    while matches!(node.kind(), "parenthesized_expression" | "satisfies_expression")
        && let Some(inner) = first(node)
    {
        node = inner;
    }
    node
}

impl Walker<'_, '_> {
    fn block(&mut self, node: Node, scope: ScopeId) {
        for (statement, above) in statements(node) {
            let next = self.out.facts.definitions.len();
            self.note_comment(&above);
            self.value(statement, scope);
            self.preface(next, statement, &above);
        }
    }

    /// Gives what stands above a statement to the definition at `position`, if that starts it.
    fn preface(&mut self, position: usize, statement: Node, above: &[Node]) {
        let starts = line(statement);
        if self.out.facts.definitions.get(position).is_some_and(|d| d.first_line == starts) {
            self.out.preface(DefinitionId(position as u32), above);
        }
    }

    fn define(
        &mut self,
        scope: ScopeId,
        kind: Kind,
        name: Node,
        whole: Node,
        body: Option<Node>,
    ) -> DefinitionId {
        let name = if name.kind() == "string" { first(name).unwrap_or(name) } else { name };
        let id = self.out.define(scope, kind, name, whole, body);
        self.out.definition(id).is_test = self.in_test;
        if scope == ScopeId::FILE {
            self.top.insert(self.out.text(name), id);
        }
        id
    }

    /// Defines `name` as a function. `whole` is the function itself or what assigns it.
    fn named_function(
        &mut self,
        (name, whole): (Node, Node),
        function: Node,
        this: Option<This>,
        scope: ScopeId,
    ) -> DefinitionId {
        let is_class = this.is_none() && self.constructors.contains(self.out.text(name));
        let is_getter =
            name.prev_sibling().filter(|_| this.is_some()).is_some_and(|word| word.kind() == "get");
        let kind = match this {
            _ if is_class => Kind::Class,
            _ if is_getter => Kind::Property,
            Some(_) => Kind::Method,
            None => Kind::Function,
        };
        let id = self.define(scope, kind, name, whole, field(function, "body"));
        let body = self.out.body(id);
        if is_class {
            let this = This { value: Some(self.out.this(body)), members: Some(body) };
            let locals = self.out.block(body);
            self.callable(function, this, &[], locals);
        } else {
            let gives = self.callable(function, this.unwrap_or_default(), &[], body);
            self.out.definition(id).gives = gives;
        }
        id
    }

    /// Walks a function whose parameters are passed `given`, and returns what it gives.
    fn callable(
        &mut self,
        node: Node,
        this: This,
        given: &[Option<ExpressionId>],
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let around = (self.this, self.returned.take(), self.function);
        self.function = scope;
        if node.kind() != "arrow_function" {
            self.this = this;
        }
        self.type_parameters(node, scope);
        let comment = std::mem::take(&mut self.comment);
        for (position, parameter) in parameters(node).into_iter().enumerate() {
            let name = self.out.text(field(parameter, "left").unwrap_or(parameter));
            let documented = self.documented(comment, Some(name), scope);
            self.parameter(parameter, documented.or(given.get(position).copied().flatten()), scope);
            self.callback_type(field(parameter, "type"), position, scope);
        }
        match field(node, "body") {
            Some(body) if body.kind() == "statement_block" => self.block(body, scope),
            Some(body) => self.returned = self.value(body, scope),
            None => {}
        }
        let documented = self.documented(comment, None, scope);
        let found = self.out.either(self.returned, documented);
        let gives = self.type_of(field(node, "return_type"), scope).or(found);
        (self.this, self.returned, self.function) = around;
        gives
    }

    fn parameter(&mut self, node: Node, given: Option<ExpressionId>, scope: ScopeId) {
        let pattern = field(node, "pattern").unwrap_or(node);
        let default = self.part(node, "value", scope);
        let value = self.type_of(field(node, "type"), scope).or(given).or(default);
        if pattern.kind() == "this" {
            self.this = This { value, members: None };
        }
        self.pattern(pattern, value, scope);
        let is_field = |word: Node| matches!(word.kind(), "accessibility_modifier" | "readonly");
        if let Some(members) = self.this.members
            && node.children(&mut node.walk()).any(is_field)
        {
            self.pattern(pattern, value, members);
        }
    }

    fn variable(&mut self, node: Node, scope: ScopeId) -> Option<()> {
        let (name, value) = (field(node, "name")?, field(node, "value").map(bare));
        let is_name = name.kind() == "identifier";
        if let Some(value) = value {
            if is_name && self.assign_definition((name, node), value, None, scope).is_some() {
                return Some(());
            }
            if self.required(name, value, scope).is_some() {
                return Some(());
            }
        }
        let owner = self.out.facts.scope(scope)?.owner.and_then(|id| self.out.facts.definition(id));
        let is_top = scope == ScopeId::FILE || owner.is_some_and(|o| o.kind == Kind::Module);
        let id = (is_name && is_top).then(|| self.define(scope, Kind::Value, name, node, None));
        let found = match value {
            Some(object) if object.kind() == "object" && id.is_some() => {
                let (members, record) = self.record_of(name, scope);
                self.object(object, members, record, scope);
                Some(record)
            }
            Some(value) => self.value(value, scope),
            None => None,
        };
        let written = self.type_of(field(node, "type"), scope);
        if is_name && written.or(found).is_none() {
            let binding = Unset::Binding(self.out.facts.bindings.len());
            self.unset.insert((scope, self.out.text(name)), id.map_or(binding, Unset::Definition));
        }
        match (id, self.out.either(written, found)) {
            (Some(id), value) => self.out.definition(id).gives = value,
            (None, value) => self.pattern(name, value, scope),
        }
        Some(())
    }

    /// Defines `name` if `value` is a function or a class.
    fn assign_definition(
        &mut self,
        (name, whole): (Node, Node),
        value: Node,
        this: Option<This>,
        scope: ScopeId,
    ) -> Option<DefinitionId> {
        let id = match value.kind() {
            "class" => self.class(Some(name), value, scope)?,
            _ if is_function(value) => self.named_function((name, whole), value, this, scope),
            _ => return None,
        };
        self.out.definition(id).last_line = last_line(whole);
        Some(id)
    }

    /// Opens a scope for members of the variable `name`, and returns it with its value.
    fn record_of(&mut self, name: Node, scope: ScopeId) -> (ScopeId, ExpressionId) {
        let variable = self.out.named(scope, name);
        let members = self.out.extension(scope, variable);
        (members, self.out.expression(Expression::Record(members)))
    }

    /// Binds the names of a pattern to the parts of a value.
    fn pattern(&mut self, node: Node, value: Option<ExpressionId>, to: ScopeId) {
        self.deeper(|walker| {
            match node.kind() {
                "identifier" | "shorthand_property_identifier_pattern" => {
                    walker.out.declare(to, node, value);
                }
                "assignment_pattern" | "object_assignment_pattern" => {
                    let default = walker.part(node, "right", to);
                    let value = walker.out.either(value, default);
                    walker.pattern(field(node, "left")?, value, to);
                }
                "object_pattern" => {
                    for part in children(node) {
                        let key = field(part, "key").or(field(part, "left")).unwrap_or(part);
                        let member = value.map(|value| walker.out.select(Some(value), key));
                        walker.pattern(field(part, "value").unwrap_or(part), member, to);
                    }
                }
                "array_pattern" => {
                    let item = walker.out.wrap(Expression::Item, value);
                    children(node).into_iter().for_each(|part| walker.pattern(part, item, to));
                }
                "rest_pattern" => walker.pattern(first(node)?, value, to),
                _ => {}
            }
            Some(())
        });
    }
}
