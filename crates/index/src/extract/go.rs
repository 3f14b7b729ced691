//! The facts of a Go file: here its declarations and types, and its code in the submodule.

mod code;

use tree_sitter::Node;

use super::builder::Builder;
use super::syntax::{Walk, children, field, fields, first, statements};
use crate::facts::{DefinitionId, Expression, ExpressionId, Kind, ScopeId};

struct Walker<'b, 't> {
    out: &'b mut Builder<'t>,
}

impl<'t> Walk<'t> for Walker<'_, 't> {
    fn out(&mut self) -> &mut Builder<'t> {
        self.out
    }
}

/// Collects the facts of a file.
pub(super) fn walk(out: &mut Builder, root: Node) {
    let mut walker = Walker { out };
    for (node, above) in statements(root) {
        walker.declaration(node, &above, ScopeId::FILE);
    }
}

/// The name that a package has by convention: `yaml` for `gopkg.in/yaml.v3` or `x/go-yaml/v3`.
fn package_name(path: &str) -> &str {
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok_and(|n| n > 1));
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    let last = last.trim_start_matches("go-").trim_start_matches("go.");
    last.split(['.', '-']).next().unwrap_or(last)
}

impl Walker<'_, '_> {
    fn declaration(&mut self, node: Node, above: &[Node], scope: ScopeId) -> Option<()> {
        let id = match node.kind() {
            "package_clause" => {
                self.out.facts.package = Some(self.out.string(self.out.text(first(node)?)));
                return None;
            }
            "import_spec" => return self.import(node),
            "var_spec" | "const_spec" => return self.variables(node, above, scope),
            "function_declaration" => self.function(node, Kind::Function, scope)?,
            "method_declaration" => {
                let receiver = field(first(field(node, "receiver")?)?, "type")?;
                let own = self.type_name(receiver, scope)?;
                let members = self.out.extension(scope, own);
                self.function(node, Kind::Method, members)?
            }
            "type_spec" | "type_alias" => self.named_type(node, scope)?,
            "import_declaration" | "import_spec_list" | "type_declaration" | "var_declaration"
            | "var_spec_list" | "const_declaration" | "ERROR" => {
                let specs = statements(node);
                for (spec, own) in &specs {
                    let above = if specs.len() == 1 && own.is_empty() { above } else { own };
                    self.deeper(|walker| walker.declaration(*spec, above, scope));
                }
                return None;
            }
            _ => return self.value(node, scope).map(drop),
        };
        self.out.preface(id, above);
        Some(())
    }

    fn import(&mut self, node: Node) -> Option<()> {
        let path = self.out.text(field(node, "path")?).trim_matches(['"', '`']);
        let module = self.out.module(path);
        match field(node, "name").map_or(package_name(path), |name| self.out.text(name)) {
            "." => self.out.wildcard(ScopeId::FILE, module, node),
            name => self.out.bind(ScopeId::FILE, name, module, node),
        }
        Some(())
    }

    fn variables(&mut self, node: Node, above: &[Node], scope: ScopeId) -> Option<()> {
        let names = fields(node, "name");
        let values = self.values(field(node, "value"), names.len(), scope);
        let written = self.type_of(field(node, "type"), scope);
        for (name, value) in names.into_iter().zip(values) {
            if scope != ScopeId::FILE {
                self.out.declare(scope, name, written.or(value));
            } else if self.out.text(name) != "_" {
                let id = self.out.define(scope, Kind::Value, name, node, None);
                self.out.definition(id).gives = written.or(value);
                self.out.preface(id, above);
            }
        }
        Some(())
    }

    fn function(&mut self, node: Node, kind: Kind, scope: ScopeId) -> Option<DefinitionId> {
        let id = self.out.define(scope, kind, field(node, "name")?, node, field(node, "body"));
        let body = self.out.body(id);
        self.out.definition(id).gives = self.callable(node, body);
        Some(id)
    }

    /// Walks a function's parameters and body, and returns what it gives.
    fn callable(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        for parameter in children(field(node, "type_parameters")) {
            let bound = field(parameter, "type").and_then(|bound| self.type_name(bound, scope));
            fields(parameter, "name").into_iter().for_each(|n| self.out.declare(scope, n, bound));
        }
        // A parameter often has the name of the package that its type comes from.
        let locals = self.out.block(scope);
        self.parameters(field(node, "receiver"), scope, locals);
        self.parameters(field(node, "parameters"), scope, locals);
        let results = match field(node, "result") {
            Some(list) if list.kind() == "parameter_list" => {
                self.parameters(Some(list), scope, locals)
            }
            result => vec![self.type_of(result, scope)],
        };
        self.part(node, "body", locals);
        if let [only] = results[..] { only } else { Some(self.out.tuple(scope, results, node)) }
    }

    /// Binds the names of a list in `to`, and returns the value of each position.
    fn parameters(
        &mut self,
        list: Option<Node>,
        scope: ScopeId,
        to: ScopeId,
    ) -> Vec<Option<ExpressionId>> {
        let mut values = Vec::new();
        for parameter in children(list) {
            let mut value = self.type_of(field(parameter, "type"), scope);
            if parameter.kind() == "variadic_parameter_declaration" {
                value = self.out.wrap(Expression::Container, value);
            }
            let names = fields(parameter, "name");
            values.extend(std::iter::repeat_n(value, names.len().max(1)));
            names.into_iter().for_each(|name| self.out.declare(to, name, value));
        }
        values
    }

    fn named_type(&mut self, node: Node, scope: ScopeId) -> Option<DefinitionId> {
        let (name, written) = (field(node, "name")?, field(node, "type")?);
        let (kind, body) = match (node.kind(), written.kind()) {
            (_, "interface_type") => (Kind::Interface, written.child(1)),
            (_, "struct_type") => (Kind::Class, written.child(1)),
            ("type_alias", _) => (Kind::Alias, None),
            _ => (Kind::Class, None),
        };
        let id = self.out.define(scope, kind, name, node, body);
        let signature = self.out.definition(id).signature;
        let signature = format!("type {}", self.out.facts.string(signature));
        self.out.definition(id).signature = self.out.string(&signature);
        if kind == Kind::Alias {
            self.out.definition(id).gives = self.type_name(written, scope);
        } else {
            let members = self.out.body(id);
            self.members(written, members, scope);
        }
        Some(id)
    }

    fn members(&mut self, written: Node, members: ScopeId, scope: ScopeId) -> Option<()> {
        let list = match written.kind() {
            "struct_type" => first(written)?,
            "interface_type" => written,
            _ => {
                // A named slice or map keeps its items under a name that no field can have.
                let all = self.type_of(Some(written), scope);
                let item = self.out.wrap(Expression::Item, all)?;
                self.out.bind(members, "[]", item, written);
                return None;
            }
        };
        for (member, above) in statements(list) {
            if member.kind() == "method_elem" {
                let id = self.function(member, Kind::Method, members)?;
                self.out.preface(id, &above);
                continue;
            }
            let Some(written) = field(member, "type").or_else(|| first(member)) else { continue };
            let (value, names) = (self.type_of(Some(written), scope), fields(member, "name"));
            if names.is_empty()
                && let Some(base) = self.type_name(written, scope)
            {
                self.out.inherit(members, base);
                let bare = field(written, "type").unwrap_or(written);
                self.out.declare(members, field(bare, "name").unwrap_or(bare), value);
            }
            names.into_iter().for_each(|name| self.out.declare(members, name, value));
        }
        Some(())
    }

    /// The type that a node names, behind any pointer.
    fn type_name(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        self.deeper(|walker| match node.kind() {
            "type_identifier" if walker.out.text(node) == "any" => None,
            "type_identifier" => Some(walker.out.named(scope, node)),
            "qualified_type" => {
                let package = walker.out.named(ScopeId::FILE, field(node, "package")?);
                Some(walker.out.select(Some(package), field(node, "name")?))
            }
            "pointer_type" | "parenthesized_type" | "generic_type" | "type_constraint"
            | "type_elem" => walker.type_name(first(node)?, scope),
            _ => None,
        })
    }

    /// A value of the type.
    fn type_of(&mut self, node: Option<Node>, scope: ScopeId) -> Option<ExpressionId> {
        let node = node?;
        self.deeper(|walker| match node.kind() {
            "pointer_type" => walker.type_of(first(node), scope),
            "slice_type"
            | "array_type"
            | "implicit_length_array_type"
            | "map_type"
            | "channel_type" => {
                let item = walker.type_of(field(node, "element").or(field(node, "value")), scope);
                walker.out.wrap(Expression::Container, item)
            }
            "struct_type" | "interface_type" => {
                let (members, value) = walker.out.record(scope);
                walker.members(node, members, scope);
                Some(value)
            }
            _ => {
                let name = walker.type_name(node, scope);
                walker.out.wrap(Expression::Instance, name)
            }
        })
    }
}
