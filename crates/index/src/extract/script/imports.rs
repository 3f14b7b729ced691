//! Imports and exports, in ES modules and in CommonJS. A module's `default` is a name like others.

use tree_sitter::Node;

use super::{Walker, bare, is_function};
use crate::extract::syntax::{children, field, fields, first};
use crate::facts::{Expression, ExpressionId, ScopeId};

impl<'t> Walker<'_, 't> {
    fn unquoted(&self, node: Node) -> &'t str {
        self.out.text(node).trim_matches(['"', '\''])
    }

    pub(super) fn import(&mut self, node: Node, scope: ScopeId) -> Option<()> {
        let clause = first(node)?;
        let source = field(node, "source").or_else(|| field(clause, "source"))?;
        let module = self.out.module(self.unquoted(source));
        if clause == source {
            // Nothing is bound, but the file still depends on the module.
            self.out.bind(scope, "", module, node);
        }
        for part in children(clause) {
            match part.kind() {
                "identifier" if clause.kind() == "import_clause" => {
                    let default = self.out.member(module, "default");
                    self.out.declare(scope, part, Some(default));
                }
                "identifier" => self.bind_module(part, module, scope),
                "namespace_import" => self.out.declare(scope, first(part)?, Some(module)),
                "named_imports" => self.specifiers(part, Some(module), scope),
                _ => {}
            }
        }
        Some(())
    }

    /// Binds each `a as b` of a list to a member of `module`, or to a name of this file.
    fn specifiers(&mut self, list: Node, module: Option<ExpressionId>, scope: ScopeId) {
        for specifier in children(list) {
            let Some(name) = field(specifier, "name").map(|n| self.unquoted(n)) else { continue };
            let alias = field(specifier, "alias").map_or(name, |alias| self.unquoted(alias));
            let value = match module {
                Some(module) => self.out.member(module, name),
                None if alias == name => continue,
                None => self.out.name(scope, name),
            };
            self.out.bind(scope, alias, value, specifier);
        }
    }

    pub(super) fn export(&mut self, node: Node, scope: ScopeId) -> Option<()> {
        let module = field(node, "source").map(|source| self.out.module(self.unquoted(source)));
        let has = |word| node.children(&mut node.walk()).any(|child| child.kind() == word);
        for decorator in fields(node, "decorator") {
            self.value(decorator, scope);
        }
        if let Some(declaration) = field(node, "declaration") {
            self.value(declaration, scope);
            let name = field(declaration, "name").filter(|_| has("default"))?;
            let value = self.out.named(scope, name);
            self.out.bind(scope, "default", value, node);
        } else if let Some(value) = field(node, "value") {
            let keyword = node.children(&mut node.walk()).find(|word| word.kind() == "default")?;
            self.export_default(keyword, node, bare(value), scope);
        } else if has("=") {
            self.export_whole(node, first(node)?, scope);
        } else {
            let part = first(node)?;
            match part.kind() {
                "export_clause" => self.specifiers(part, module, scope),
                "namespace_export" => self.out.declare(scope, first(part)?, module),
                _ => self.out.wildcard(scope, module?, node),
            }
        }
        Some(())
    }

    /// Makes `value` the default export. A function without a name is called as `word` spells.
    fn export_default(
        &mut self,
        word: Node,
        whole: Node,
        value: Node,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        let is_definition = is_function(value) || value.kind() == "class";
        let name = field(value, "name").unwrap_or(word);
        let found = if is_definition {
            self.assign_definition((name, whole), value, None, scope);
            self.out.named(scope, name)
        } else {
            self.value(value, scope)?
        };
        if !is_definition || self.out.text(name) != "default" {
            self.out.bind(ScopeId::FILE, "default", found, whole);
        }
        Some(found)
    }

    /// `module.exports = value`.
    pub(super) fn export_whole(
        &mut self,
        whole: Node,
        value: Node,
        scope: ScopeId,
    ) -> Option<ExpressionId> {
        if value.kind() == "object" {
            let own = self.out.expression(Expression::Record(ScopeId::FILE));
            self.object(value, ScopeId::FILE, own, scope);
            self.out.bind(ScopeId::FILE, "default", own, whole);
            return Some(own);
        }
        let word = field(whole, "left").and_then(|left| field(left, "property"));
        let found = self.export_default(word.or(whole.child(0))?, whole, value, scope)?;
        if let Expression::Module(_) = self.out.facts.expression(found) {
            self.out.wildcard(ScopeId::FILE, found, whole);
            let default = self.out.member(found, "default");
            self.out.bind(ScopeId::FILE, "default", default, whole);
        }
        Some(found)
    }

    /// The module that `require("x")` or `import("x")` gives.
    pub(super) fn loaded(&mut self, call: Node) -> Option<ExpressionId> {
        field(call, "function").filter(|f| matches!(self.out.text(*f), "require" | "import"))?;
        let source = first(field(call, "arguments")?).filter(|node| node.kind() == "string")?;
        Some(self.out.module(self.unquoted(source)))
    }

    /// Binds a variable or a pattern if its value is `require("x")` or a member of that.
    pub(super) fn required(&mut self, name: Node, value: Node, scope: ScopeId) -> Option<()> {
        let module = self.loaded(field(value, "object").unwrap_or(value))?;
        match field(value, "property") {
            Some(member) => {
                let member = self.out.select(Some(module), member);
                self.pattern(name, Some(member), scope);
            }
            None if name.kind() == "identifier" => self.bind_module(name, module, scope),
            None => self.pattern(name, Some(module), scope),
        }
        Some(())
    }

    /// What `require` gives is the module, or the one value that the module exports.
    fn bind_module(&mut self, name: Node, module: ExpressionId, scope: ScopeId) {
        let default = self.out.member(module, "default");
        self.out.declare(scope, name, Some(module));
        self.out.declare(scope, name, Some(default));
    }
}
