//! Rust's paths and `use` trees.

use tree_sitter::Node;

use super::Walker;
use crate::extract::syntax::{Walk, children, field, first};
use crate::facts::{Expression, ExpressionId, ScopeId};

impl Walker<'_, '_> {
    /// What a path names, without its generic arguments.
    pub(super) fn path(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        self.deeper(|walker| match (node.kind(), walker.out.text(node)) {
            (_, "Self") => walker.own_type,
            (_, "crate" | "$crate") => Some(walker.out.module("crate")),
            ("self", _) => Some(walker.ancestor(0)),
            (_, name) if name.starts_with('$') && node.child_count() == 0 => {
                walker.home(name, scope).map(|home| walker.out.name(home, name))
            }
            ("identifier" | "type_identifier", _) => Some(walker.out.named(scope, node)),
            (_, path) if path.split("::").all(|part| part == "super") => {
                Some(walker.ancestor(path.split("::").count()))
            }
            ("scoped_identifier" | "scoped_type_identifier", _) => {
                let name = field(node, "name")?;
                let Some(start) = field(node, "path") else {
                    return Some(walker.out.module(walker.out.text(name)));
                };
                let start = walker.path_start(start, scope);
                Some(walker.out.select(start, name))
            }
            ("generic_type" | "generic_type_with_turbofish" | "reference_type", _) => {
                walker.path(field(node, "type")?, scope)
            }
            ("dynamic_type" | "abstract_type", _) => walker.path(field(node, "trait")?, scope),
            ("higher_ranked_trait_bound", _) => walker.path(field(node, "type")?, scope),
            ("bracketed_type" | "bounded_type", _) => walker.path(first(node)?, scope),
            ("qualified_type", _) => {
                let own = walker.path(field(node, "type")?, scope);
                let of_trait = walker.path(field(node, "alias")?, scope);
                walker.out.either(own, of_trait)
            }
            ("primitive_type", _) => Some(walker.out.foreign()),
            _ => None,
        })
    }

    /// What stands before a `::`. No variable hides it. A small name that the file does not
    /// declare is a crate's, unless a glob brings it.
    fn path_start(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let name = self.out.text(node);
        if node.kind() != "identifier" || !name.starts_with(char::is_lowercase) {
            return self.path(node, scope);
        }
        if let Some(home) = self.home(name, scope) {
            return self.path(node, home);
        }
        let module = Some(self.out.module(name));
        let around = self.modules.last().map_or(ScopeId::FILE, |(_, body)| *body);
        let globbed = self.path(node, around).filter(|_| !self.out.facts.wildcards.is_empty());
        self.out.either(globbed, module)
    }

    /// The nearest scope in which `name` may start a path.
    fn home(&self, name: &str, scope: ScopeId) -> Option<ScopeId> {
        let mut around = self.out.facts.outwards(scope).map(|(id, _)| id);
        around.find(|id| self.known.contains(&(*id, name)))
    }

    /// Notes the names with which an item lets a path start, as a path may stand above it.
    pub(super) fn announce(&mut self, item: Node, scope: ScopeId) {
        let mut trees = match item.kind() {
            "use_declaration" => Vec::from_iter(field(item, "argument")),
            "extern_crate_declaration" => Vec::from_iter(field(item, "alias")),
            "mod_item" | "struct_item" | "enum_item" | "type_item" => {
                Vec::from_iter(field(item, "name"))
            }
            _ => return,
        };
        // After `use anyhow::{self, anyhow}`, a path that starts so still names the crate.
        let start = trees.first().filter(|_| item.kind() == "use_declaration");
        let start = start.and_then(|tree| self.out.text(*tree).split("::").find(|s| !s.is_empty()));
        while let Some(tree) = trees.pop() {
            match tree.kind() {
                "scoped_use_list" => {
                    let list = children(field(tree, "list"));
                    let has_self = list.iter().any(|part| part.kind() == "self");
                    trees.extend(field(tree, "path").filter(|_| has_self).into_iter().chain(list));
                }
                "use_list" => trees.extend(children(tree)),
                _ => {
                    let name = field(tree, "alias").or(field(tree, "name")).unwrap_or(tree);
                    let name = Some(self.out.text(name)).filter(|name| Some(*name) != start);
                    self.known.extend(name.map(|name| (scope, name)));
                }
            }
        }
    }

    /// The module that lies so many levels above the walk.
    fn ancestor(&mut self, levels: usize) -> ExpressionId {
        match self.modules.len().checked_sub(levels) {
            Some(0) => self.out.module("self"),
            Some(depth) => self.out.expression(Expression::Record(self.modules[depth - 1].1)),
            None => self.out.module(&vec!["super"; levels - self.modules.len()].join("::")),
        }
    }

    /// The file that `mod name;` stands for. One that `#[path]` names is spelled `./path`.
    pub(super) fn module_file(&mut self, name: &str, above: &[Node]) -> ExpressionId {
        let mut attributes = above.iter().map(|node| self.out.text(*node));
        let written = attributes.find_map(|text| text.strip_prefix("#[path")?.split('"').nth(1));
        let around: String = self.modules.iter().map(|(name, _)| format!("{name}::")).collect();
        let name = name.trim_start_matches("r#");
        self.out.module(&match written {
            Some(path) => format!("./{path}"),
            None => format!("self::{around}{name}"),
        })
    }

    pub(super) fn extern_crate(&mut self, node: Node, scope: ScopeId) -> Option<()> {
        let (name, alias) = (self.out.text(field(node, "name")?), field(node, "alias")?);
        let module = self.out.module(if name == "self" { "crate" } else { name });
        self.out.declare(scope, alias, Some(module));
        Some(())
    }

    /// Binds the names of a `use` tree. `prefix` is the path before its braces, with its last name.
    pub(super) fn import(
        &mut self,
        node: Option<Node>,
        prefix: Option<(ExpressionId, Node)>,
        scope: ScopeId,
    ) -> Option<()> {
        let node = node?;
        self.deeper(|walker| {
            match node.kind() {
                "use_list" => {
                    for tree in children(node) {
                        walker.import(Some(tree), prefix, scope);
                    }
                }
                "scoped_use_list" => {
                    let path = field(node, "path").and_then(|p| walker.imported(p, prefix, scope));
                    walker.import(field(node, "list"), path, scope);
                }
                "use_wildcard" => {
                    let path = first(node).map_or(prefix, |p| walker.imported(p, prefix, scope));
                    walker.out.wildcard(scope, path?.0, node);
                }
                _ => {
                    let alias = field(node, "alias");
                    let path = alias.and(field(node, "path")).unwrap_or(node);
                    let (value, last) = walker.imported(path, prefix, scope)?;
                    let name = walker.out.text(alias.unwrap_or(last));
                    walker.out.bind(scope, name, value, node);
                }
            }
            Some(())
        })
    }

    fn imported<'n>(
        &mut self,
        node: Node<'n>,
        prefix: Option<(ExpressionId, Node<'n>)>,
        scope: ScopeId,
    ) -> Option<(ExpressionId, Node<'n>)> {
        let name = field(node, "name").unwrap_or(node);
        let text = self.out.text(name);
        let value = match (field(node, "path"), prefix) {
            (Some(start), _) if text != "super" => {
                let (start, _) = self.deeper(|walker| walker.imported(start, prefix, scope))?;
                self.out.member(start, text)
            }
            (_, Some(_)) if text == "self" => return prefix,
            (_, Some((start, _))) => self.out.member(start, text),
            _ if node.kind() == "identifier"
                && text.starts_with(char::is_lowercase)
                && self.home(text, scope).is_none() =>
            {
                self.out.module(text)
            }
            _ => self.path(node, scope)?,
        };
        Some((value, name))
    }
}
