//! The facts of a Python file.

mod annotations;
mod bindings;
mod grammar;
mod parser;
mod reads;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};

use self::syntax::{Field, Syntax};
use self::tree::{Node, Tree, children, field, syntax};
use super::builder::{Builder, last_line, line};
use crate::facts::{DefinitionId, Expression, ExpressionId, Facts, Kind, ScopeId};

/// Where in the file a node stands.
#[derive(Clone, Copy)]
struct Context<'t> {
    scope: ScopeId,
    /// The function around it, unless an annotation says what that returns.
    returns_to: Option<DefinitionId>,
    /// In a method: the name of its first parameter, and the body of its class.
    receiver: Option<(&'t str, ScopeId)>,
    /// What the scope belongs to; a module, a class or a function.
    within: Kind,
}

struct Walk<'b, 't> {
    out: &'b mut Builder<'t>,
    /// The scope of each lambda and comprehension, by the id of its node.
    closures: FxHashMap<usize, ScopeId>,
    /// The variables and fields that have been assigned a list, a set or a dictionary.
    containers: FxHashSet<(ScopeId, &'t str)>,
    /// Each bare name that is read, with its scope and its line.
    names: Vec<(ScopeId, &'t str, u32)>,
}

pub(super) fn facts(text: &str) -> Facts {
    by_own_parser(text).unwrap_or_else(|| by_tree_sitter(text))
}

fn by_own_parser(text: &str) -> Option<Facts> {
    let (tree, mut out) = (parser::parse(text)?, Builder::new(text));
    walk(&mut out, &tree);
    Some(out.finish())
}

fn by_tree_sitter(text: &str) -> Facts {
    super::parsed(tree_sitter_python::LANGUAGE, text, |out, root| walk(out, &grammar::tree(root)))
}

fn walk(out: &mut Builder, tree: &Tree) {
    let Some(root) = tree.root() else { return };
    let top =
        Context { scope: ScopeId::FILE, returns_to: None, receiver: None, within: Kind::Module };
    let (closures, containers, names) = Default::default();
    let mut walk = Walk { out, closures, containers, names };
    walk.visit(root, root, top);
    walk.settle_reads();
}

impl<'t> Walk<'_, 't> {
    fn visit(&mut self, node: Node, parent: Node, at: Context<'t>) {
        let branch_end = self.out.branch_end;
        // The children that start at this byte or later stand in another scope.
        let mut inner = None;
        match syntax(node) {
            Syntax::Identifier => return self.read_name(node, parent, at.scope),
            Syntax::Attribute => self.read_attribute(node, parent, at.scope),
            Syntax::String if self.out.text(node).starts_with(['"', '\'']) => return,
            Syntax::Future => return,
            Syntax::Import | Syntax::ImportFrom => return self.import(node, at.scope),
            Syntax::Function | Syntax::Class => inner = self.definition(node, parent, at),
            Syntax::Lambda | Syntax::Comprehension => {
                if syntax(parent) == Syntax::Call {
                    self.call(parent, at);
                }
                let scope = self.closure(node, at.scope);
                if let Some(parameters) = field(node, Field::Parameters) {
                    self.parameters(parameters, scope, at.scope, None, false);
                }
                inner = Some((0, Context { scope, within: Kind::Function, ..at }));
            }
            Syntax::Block => self.out.branch_end = last_line(node),
            Syntax::Arguments => self.call(parent, at),
            Syntax::Assignment => self.assignment(node, at),
            Syntax::Check => _ = self.narrow(node, at),
            Syntax::Extension => self.exports(node, at),
            Syntax::Walrus | Syntax::For | Syntax::As => self.capture(node, parent, at),
            Syntax::Return | Syntax::Yield => self.returned(node, at),
            Syntax::TypeAlias => self.alias(node, at.scope),
            _ => {}
        }
        if children(node).len() > 0 && self.out.descend() {
            for child in children(node) {
                let inside = inner.filter(|(from, _)| child.start() >= *from);
                self.visit(child, node, inside.map_or(at, |(_, inside)| inside));
            }
            self.out.ascend();
        }
        self.out.branch_end = branch_end;
    }

    fn closure(&mut self, node: Node, around: ScopeId) -> ScopeId {
        *self.closures.entry(node.id()).or_insert_with(|| self.out.block(around))
    }

    fn definition(
        &mut self,
        node: Node,
        parent: Node,
        at: Context<'t>,
    ) -> Option<(usize, Context<'t>)> {
        let (name, block) = (field(node, Field::Name)?, field(node, Field::Body)?);
        let whole = if syntax(parent) == Syntax::Decorated { parent } else { node };
        let decorators: Vec<_> = match whole.id() == node.id() {
            true => Vec::new(),
            false => children(whole).filter_map(|part| self.decorator(part)).collect(),
        };
        let is_property =
            |name: &&str| name.ends_with("property") || matches!(*name, "setter" | "deleter");
        let kind = match (syntax(node), at.within) {
            (Syntax::Class, _) => Kind::Class,
            (_, Kind::Class) if decorators.iter().any(is_property) => Kind::Property,
            (_, Kind::Class) => Kind::Method,
            _ => Kind::Function,
        };
        // Comments between the colon and the first statement are no part of the header.
        let colon = children(node).find(|part| syntax(*part) == Syntax::Colon);
        let id = self.out.define(at.scope, kind, name, node, colon.or(Some(block)));
        let scope = self.out.body(id);
        self.out.definition(id).first_line = line(whole);
        self.out.definition(id).is_declaration = decorators.contains(&"overload");
        let is_fixture = decorators.contains(&"fixture");
        self.out.definition(id).is_test = is_fixture;
        let first = block.child(0).filter(|first| syntax(*first) == Syntax::Statement);
        if let Some(text) = first.and_then(|first| self.literal(first.child(0)?)) {
            self.out.summarise(id, text);
        }

        let mut inside = Context { scope, returns_to: None, within: Kind::Function, ..at };
        if kind == Kind::Class {
            for base in field(node, Field::Superclasses).into_iter().flat_map(children) {
                if syntax(base) != Syntax::Keyword {
                    let base = self.value(base, at.scope);
                    self.out.inherit(scope, base);
                }
            }
            return Some((block.start(), Context { within: Kind::Class, ..inside }));
        }
        let takes_class = decorators.iter().any(|name| name.starts_with("class"))
            || self.out.text(name) == "__new__";
        let receiver = match kind == Kind::Function || decorators.contains(&"staticmethod") {
            true => None,
            false if takes_class => Some(self.out.expression(Expression::OwnType(at.scope))),
            false => Some(self.out.this(at.scope)),
        };
        let list = field(node, Field::Parameters)?;
        let takes_fixtures = is_fixture || self.out.text(name).starts_with("test");
        if let Some(name) = self.parameters(list, scope, at.scope, receiver, takes_fixtures) {
            inside.receiver = Some((name, at.scope));
        }
        match field(node, Field::ReturnType) {
            Some(written) => {
                let mut gives = self.annotation(written, at.scope);
                let yields = ["Generator[", "Iterator["]
                    .iter()
                    .any(|it| self.out.text(written).contains(it));
                if is_fixture && yields {
                    gives = self.out.expression(Expression::Item(gives));
                }
                self.out.definition(id).gives = Some(gives);
            }
            None => inside.returns_to = Some(id),
        }
        Some((block.start(), inside))
    }

    /// The last name of a decorator, without its arguments.
    fn decorator(&self, node: Node) -> Option<&'t str> {
        let path = self.out.text(node).strip_prefix('@')?.split(['(', '#']).next()?;
        path.rsplit('.').next().map(str::trim)
    }

    /// Binds parameters, the first to `receiver` if there is one, and then returns its name.
    fn parameters(
        &mut self,
        list: Node,
        scope: ScopeId,
        outer: ScopeId,
        mut receiver: Option<ExpressionId>,
        takes_fixtures: bool,
    ) -> Option<&'t str> {
        let mut first = None;
        for parameter in children(list) {
            let name = field(parameter, Field::Name).or_else(|| parameter.child(0));
            let written = self.out.text(name.unwrap_or(parameter));
            let own = receiver.take();
            let is_asked = own.is_none() && field(parameter, Field::Value).is_none();
            let fixture = (takes_fixtures && is_asked).then(|| {
                let fixture = Expression::Fixture(scope, self.out.string(written));
                let fixture = self.out.expression(fixture);
                self.out.call(scope, fixture, parameter, 0)
            });
            let value = if self.out.text(parameter).starts_with('*') {
                let unknown = self.out.expression(Expression::Unknown);
                self.out.expression(Expression::Container(unknown))
            } else if let Some(own) = own {
                first = Some(written);
                own
            } else if let Some(annotation) = field(parameter, Field::Type) {
                self.annotation(annotation, outer)
            } else if let Some(fixture) = fixture {
                fixture
            } else {
                let unknown = self.out.expression(Expression::Unknown);
                let default = field(parameter, Field::Value).map(|value| self.value(value, outer));
                default.map_or(unknown, |default| self.either(default, unknown))
            };
            self.out.bind(scope, written.trim_start_matches('*'), value, list);
        }
        first
    }

    fn import(&mut self, node: Node, scope: ScopeId) {
        let source = field(node, Field::ModuleName);
        let from = source.map(|source| self.out.module(self.out.text(source)));
        for item in children(node).filter(|item| Some(item.id()) != source.map(Node::id)) {
            let path = self.out.text(field(item, Field::Name).unwrap_or(item));
            let alias = field(item, Field::Alias).map(|alias| self.out.text(alias));
            let value = match from {
                Some(from) if path == "*" => return self.out.wildcard(scope, from, item),
                Some(from) => self.out.member(from, path),
                None => self.out.module(path),
            };
            // `import a.b` binds `a`. Nothing looks up `a.b`, but that records the dependency.
            self.out.bind(scope, alias.unwrap_or(path), value, item);
            if let (None, Some((top, _))) = (alias, path.split_once('.')) {
                let package = self.out.module(top);
                self.out.bind(scope, top, package, item);
            }
        }
    }

    /// A call is noted on reaching its arguments, which keeps a chain in the order of the text.
    fn call(&mut self, node: Node, at: Context) {
        let Some(function) = field(node, Field::Function) else { return };
        let name = match syntax(function) {
            Syntax::Attribute => field(function, Field::Attribute).unwrap_or(function),
            // The grammar reads `[*f()]` as a call of `*f`.
            Syntax::Identifier | Syntax::Splat => function,
            _ => return,
        };
        let callee = self.value(function, at.scope);
        self.out.call(at.scope, callee, name, 0);
        self.appended(node, at);
    }

    fn returned(&mut self, node: Node, at: Context) {
        let (Some(function), Some(value)) = (at.returns_to, node.child(0)) else { return };
        if syntax(value) == Syntax::None {
            return;
        }
        let mut value = self.value(value, at.scope);
        // What a fixture yields is its value.
        let is_generator = syntax(node) == Syntax::Yield && !self.out.definition(function).is_test;
        if is_generator && !self.out.text(node).starts_with("yield from") {
            value = self.out.expression(Expression::Container(value));
        }
        let earlier = self.out.definition(function).gives;
        self.out.definition(function).gives =
            Some(earlier.map_or(value, |earlier| self.either(earlier, value)));
    }
}
