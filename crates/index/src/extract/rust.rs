//! The facts of a Rust file: here its items, and the rest in the submodules.

mod expressions;
mod macros;
mod paths;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::{Node, Parser};

use self::macros::Template;
use super::builder::Builder;
use super::syntax::{MAX_SHADOWS, Walk, children, field, statements};
use crate::facts::{DefinitionId, Expression, ExpressionId, Kind, ScopeId};

struct Walker<'b, 't> {
    out: &'b mut Builder<'t>,
    /// The inline modules around the walk, outermost first, with their bodies.
    modules: Vec<(&'t str, ScopeId)>,
    /// The modules and imports of each scope. A path that starts otherwise names a crate.
    known: FxHashSet<(ScopeId, &'t str)>,
    /// What `Self` stands for.
    own_type: Option<ExpressionId>,
    /// The `impl` without a trait that is around the walk, and the names of its items.
    inherent: Option<(ScopeId, FxHashSet<&'t str>)>,
    /// The scope of each struct's type parameters, to which an `impl` may add bounds.
    generic: FxHashMap<&'t str, ScopeId>,
    /// The file's macros so far.
    templates: FxHashMap<&'t str, Template<'t>>,
    in_test: bool,
    /// Reads the arguments of macros, for as many more bytes as `macro_budget` says.
    macro_parser: Option<Parser>,
    macro_budget: usize,
}

impl<'t> Walk<'t> for Walker<'_, 't> {
    fn out(&mut self) -> &mut Builder<'t> {
        self.out
    }
}

/// Collects the facts of a file.
pub(super) fn walk(out: &mut Builder, root: Node) {
    // No binding replaces another: each `let` has its scope, and `cfg` may choose any import.
    out.branch_end = 0;
    let mut walker = Walker {
        macro_budget: 4 * out.source.len(),
        out,
        modules: Vec::new(),
        known: FxHashSet::default(),
        own_type: None,
        inherent: None,
        generic: FxHashMap::default(),
        templates: FxHashMap::default(),
        in_test: false,
        macro_parser: None,
    };
    walker.block(root, ScopeId::FILE);
}

/// Fields have names of their own, apart from those of methods.
fn field_name(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_digit()) { name.into() } else { format!(".{name}") }
}

/// Whether an attribute is `#[test]`, `#[tokio::test]`, `#[cfg(test)]` or the like.
fn marks_test(attribute: &str) -> bool {
    let attribute = attribute.trim_start_matches(['#', '!', '[']).trim_end_matches(']');
    let (path, arguments) = attribute.split_once('(').unwrap_or((attribute, ""));
    match path.rsplit("::").next().unwrap_or(path).trim() {
        "cfg" => arguments.starts_with("test)") || arguments.starts_with("all(test,"),
        name => name.ends_with("test") || matches!(name, "bench" | "test_case"),
    }
}

impl Walker<'_, '_> {
    /// Walks items and statements, and returns the value of the last.
    fn block(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let statements = statements(node);
        for (item, _) in &statements {
            self.announce(*item, scope);
        }
        let (mut inner, mut shadows, mut last) = (scope, 0, None);
        let was_in_test = self.in_test;
        for (node, above) in statements {
            let around = self.in_test;
            self.in_test |= above.iter().any(|a| !a.is_extra() && marks_test(self.out.text(*a)));
            last = None;
            match node.kind() {
                "inner_attribute_item" => {
                    self.in_test |= marks_test(self.out.text(node));
                    continue;
                }
                "let_declaration" => {
                    let value = self.part(node, "value", inner);
                    let value = self.type_of(field(node, "type"), inner).or(value);
                    self.part(node, "alternative", inner);
                    shadows += 1;
                    inner = if shadows <= MAX_SHADOWS { self.out.block(inner) } else { inner };
                    self.pattern(field(node, "pattern"), value, inner);
                }
                "use_declaration" => _ = self.import(field(node, "argument"), None, scope),
                "extern_crate_declaration" => _ = self.extern_crate(node, scope),
                kind if kind.ends_with("_item")
                    || matches!(kind, "macro_definition" | "associated_type" | "enum_variant") =>
                {
                    if let Some(id) = self.deeper(|walker| walker.item(node, &above, scope)) {
                        self.out.preface(id, &above);
                        self.out.definition(id).is_test = self.in_test;
                    }
                }
                _ => last = self.value(node, inner),
            }
            self.in_test = around;
        }
        self.in_test = was_in_test;
        last
    }

    fn item(&mut self, node: Node, above: &[Node], scope: ScopeId) -> Option<DefinitionId> {
        let body = field(node, "body");
        let kind = match node.kind() {
            "impl_item" => return self.implementation(node, scope).and(None),
            "foreign_mod_item" => return self.block(body?, scope).and(None),
            "function_item" | "function_signature_item" => return self.function(node, scope),
            "mod_item" => return self.module(node, above, scope),
            "macro_definition" => return self.macro_rules(node, scope),
            "struct_item" | "union_item" | "enum_item" => Kind::Class,
            "trait_item" => Kind::Interface,
            "type_item" | "associated_type" => Kind::Alias,
            _ => Kind::Value,
        };
        let id = self.out.define(scope, kind, field(node, "name")?, node, body);
        match (kind, node.kind()) {
            (_, "enum_variant") => self.variant(node, id, scope),
            (Kind::Value, _) => {
                self.part(node, "value", scope);
                self.out.definition(id).gives = self.type_of(field(node, "type"), scope);
            }
            (Kind::Alias, _) => self.out.definition(id).gives = self.aliased(node, scope),
            _ => self.type_body(node, id, scope),
        }
        Some(id)
    }

    fn type_body(&mut self, node: Node, id: DefinitionId, scope: ScopeId) {
        let members = self.out.body(id);
        let own = self.out.expression(Expression::OwnType(members));
        let around = self.own_type.replace(own);
        for bound in children(field(node, "bounds")) {
            if let Some(base) = self.path(bound, scope) {
                self.out.inherit(members, base);
            }
        }
        match (node.kind(), field(node, "body")) {
            ("trait_item" | "enum_item", Some(body)) => _ = self.block(body, members),
            (_, body) => {
                let generic = self.generics(node, scope);
                let name = field(node, "name").filter(|_| generic != scope);
                self.generic.extend(name.map(|name| (self.out.text(name), generic)));
                self.fields(body, members, generic);
            }
        }
        self.own_type = around;
    }

    /// A variant is a value of its enum, and holds fields that a pattern can take out.
    fn variant(&mut self, node: Node, id: DefinitionId, scope: ScopeId) {
        let own = self.out.wrap(Expression::Instance, self.own_type);
        self.out.definition(id).gives = own;
        if let (Some(body), Some(name)) = (field(node, "body"), field(node, "name")) {
            let (members, payload) = self.out.record(scope);
            self.fields(Some(body), members, scope);
            self.out.bind(scope, &field_name(self.out.text(name)), payload, name);
        }
    }

    fn fields(&mut self, list: Option<Node>, members: ScopeId, scope: ScopeId) {
        let is_field = |n: &Node| !matches!(n.kind(), "attribute_item" | "visibility_modifier");
        for (position, node) in children(list).into_iter().filter(is_field).enumerate() {
            let (name, written) = match (node.kind(), field(node, "name")) {
                ("field_declaration", Some(name)) => {
                    (field_name(self.out.text(name)), field(node, "type"))
                }
                _ => (position.to_string(), Some(node)),
            };
            let value = self.type_of(written, scope);
            let value = self.out.or_unknown(value);
            self.out.bind(members, &name, value, node);
        }
    }

    fn implementation(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let generic = self.generics(node, scope);
        let own = self.path(field(node, "type")?, generic);
        let own = self.out.or_unknown(own);
        let members = self.out.extension(generic, own);
        let body = field(node, "body")?;
        let mut base = field(node, "trait").and_then(|name| self.path(name, generic));
        if let Some(target) = self.deref_target(node) {
            base = self.path(target, generic);
        }
        if let Some(base) = base {
            self.out.inherit(members, base);
        }
        self.bound_fields(node, generic);
        let names = children(body).into_iter().filter_map(|item| field(item, "name"));
        let names = names.map(|name| self.out.text(name));
        let inherent = field(node, "trait").is_none().then(|| (members, names.collect()));
        let around = (self.own_type.replace(own), std::mem::replace(&mut self.inherent, inherent));
        self.block(body, members);
        (self.own_type, self.inherent) = around;
        Some(own)
    }

    /// The type whose methods an `impl Deref` lends.
    fn deref_target<'n>(&self, node: Node<'n>) -> Option<Node<'n>> {
        field(node, "trait").filter(|name| self.out.text(*name).ends_with("Deref"))?;
        let items = children(field(node, "body"));
        field(items.into_iter().find(|item| item.kind() == "type_item")?, "type")
    }

    fn function(&mut self, node: Node, scope: ScopeId) -> Option<DefinitionId> {
        let around = self.out.facts.scope(scope)?;
        let owner = around.owner.and_then(|owner| self.out.facts.definition(owner));
        let is_member =
            around.extends.is_some() || owner.is_some_and(|o| o.kind == Kind::Interface);
        let kind = if is_member { Kind::Method } else { Kind::Function };
        let id = self.out.define(scope, kind, field(node, "name")?, node, field(node, "body"));
        let body = self.out.body(id);
        let inner = self.generics(node, body);
        self.out.definition(id).gives = self.type_of(field(node, "return_type"), inner);
        let locals = self.out.block(inner);
        let mut parameters = children(field(node, "parameters"));
        parameters.retain(|it| field(*it, "pattern").is_some_and(|name| name.kind() != "self"));
        for (position, parameter) in parameters.into_iter().enumerate() {
            if let Some(taken) = self.closure_type(node, parameter) {
                let values = children(taken).into_iter().map(|it| self.type_of(Some(it), inner));
                let values = values.collect();
                self.out.passes(body, position, values, parameter);
            }
            let value = self.type_of(field(parameter, "type"), inner);
            self.pattern(field(parameter, "pattern"), value, locals);
        }
        if let Some(block) = field(node, "body") {
            self.value(block, locals);
        }
        Some(id)
    }

    fn module(&mut self, node: Node, above: &[Node], scope: ScopeId) -> Option<DefinitionId> {
        let name = field(node, "name")?;
        let Some(body) = field(node, "body") else {
            let module = self.module_file(self.out.text(name), above);
            self.out.declare(scope, name, Some(module));
            return None;
        };
        let id = self.out.define(scope, Kind::Module, name, node, Some(body));
        let members = self.out.body(id);
        self.modules.push((self.out.text(name), members));
        self.block(body, members);
        self.modules.pop();
        Some(id)
    }
}
