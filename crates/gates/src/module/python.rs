//! A Python file's syntax tree, and the few questions that all of a module's gates ask of it.

use provost_core::kpi::Evidence;
use tree_sitter::{Node, Tree};

use crate::source::Language;

/// A larger file is far over any limit, and is not parsed.
const LARGEST_FILE: usize = 1 << 20;

type Span = std::ops::Range<usize>;

/// One file.
pub(super) struct Python {
    pub(super) path: String,
    pub(super) text: String,
    tree: Tree,
    /// Where each import has its module, its name and what it binds.
    imports: Vec<(Span, Option<Span>, Span)>,
}

/// One name that a file imports.
pub(super) struct Import<'a> {
    /// As written, with the dots of a relative import.
    pub(super) module: &'a str,
    /// What is taken from it, or `None` for the module itself.
    pub(super) name: Option<&'a str>,
    /// What the file calls it.
    pub(super) bound: &'a str,
}

impl Python {
    pub(super) fn parse(path: &str, text: &str) -> Option<Self> {
        let is_python = path.ends_with(".py") && text.len() <= LARGEST_FILE;
        let tree = is_python.then(|| Language::Python.parse(text))??;
        let imports = imports(tree.root_node());
        Some(Self { path: path.to_owned(), text: text.to_owned(), tree, imports })
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// Every node of one of the `kinds`, in order.
    pub(super) fn all(&self, kinds: &[&str]) -> Vec<Node<'_>> {
        within(self.root(), kinds)
    }

    pub(super) fn text(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field(&self, node: Node<'_>, name: &str) -> &str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// The last name of what a call calls: `Mock` for `mock.Mock()`.
    pub(super) fn callee(&self, call: Node<'_>) -> &str {
        last_name(self.field(call, "function"))
    }

    /// What is between the quotes, if `node` is a string.
    pub(super) fn string(&self, node: Node<'_>) -> Option<&str> {
        let parts = children(node);
        let (start, end) = (parts.first()?, parts.last().filter(|_| node.kind() == "string")?);
        self.text.get(start.end_byte()..end.start_byte())
    }

    /// A call's named arguments, with those of a dictionary that is spread in it.
    pub(super) fn keywords<'t>(&self, call: Node<'t>) -> Vec<(&str, Node<'t>)> {
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        let spread = arguments.iter().filter(|it| it.kind() == "dictionary_splat");
        let pairs = spread.flat_map(|it| children(*it)).flat_map(children);
        let keyword = |node: Node<'t>| {
            let name = match node.kind() {
                "keyword_argument" => self.field(node, "name"),
                "pair" => self.string(node.child_by_field_name("key")?)?,
                _ => return None,
            };
            Some((name, node.child_by_field_name("value")?))
        };
        arguments.iter().copied().chain(pairs).filter_map(keyword).collect()
    }

    pub(super) fn imports(&self) -> Vec<Import<'_>> {
        let text = |span: &Span| self.text.get(span.clone()).unwrap_or_default();
        Vec::from_iter(self.imports.iter().map(|(module, name, bound)| Import {
            module: text(module),
            name: name.as_ref().map(text),
            bound: text(bound),
        }))
    }

    /// The name that `bound` had before this file imported it as that.
    pub(super) fn original<'a>(&'a self, bound: &'a str) -> &'a str {
        let import = self.imports().into_iter().find(|it| it.bound == bound);
        import.and_then(|it| it.name).unwrap_or(bound)
    }

    /// Whether code other than an import mentions `name`, as it is called here.
    pub(super) fn uses(&self, name: &str) -> bool {
        let is_import = |node: Node<'_>| {
            node.parent().is_some_and(|it| matches!(it.kind(), "dotted_name" | "aliased_import"))
        };
        let aliases = self.imports().into_iter().filter(|it| it.name == Some(name));
        let names = Vec::from_iter(aliases.map(|it| it.bound).chain([name]));
        self.all(&["identifier"])
            .into_iter()
            .any(|it| names.contains(&self.text(it)) && !is_import(it))
    }

    pub(super) fn fault(&self, node: Node<'_>, text: impl AsRef<str>) -> Evidence {
        Evidence::new(&self.path, line(node), text)
    }
}

fn imports(root: Node<'_>) -> Vec<(Span, Option<Span>, Span)> {
    let mut imports = Vec::new();
    for statement in within(root, &["import_statement", "import_from_statement"]) {
        let from = statement.child_by_field_name("module_name");
        for item in statement.children_by_field_name("name", &mut statement.walk()) {
            let [name, bound] =
                ["name", "alias"].map(|it| item.child_by_field_name(it).unwrap_or(item));
            let module = from.unwrap_or(name).byte_range();
            imports.push((module, from.map(|_| name.byte_range()), bound.byte_range()));
        }
    }
    imports
}

pub(super) fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

pub(super) fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or(dotted)
}

/// The named children of `node`, without comments.
pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|it| it.kind() != "comment").collect()
}

/// A call's first argument, if that has no name.
pub(super) fn first_argument(call: Node<'_>) -> Option<Node<'_>> {
    let first = children(call.child_by_field_name("arguments")?).into_iter().next();
    first.filter(|it| it.kind() != "keyword_argument")
}

/// The nodes of one of the `kinds` from `root` down, in order.
pub(super) fn within<'t>(root: Node<'t>, kinds: &[&str]) -> Vec<Node<'t>> {
    let (mut found, mut waiting) = (Vec::new(), vec![root]);
    while let Some(node) = waiting.pop() {
        found.extend(kinds.contains(&node.kind()).then_some(node));
        waiting.extend(children(node).into_iter().rev());
    }
    found
}

/// The nearest definition of a function or a class that holds `node`.
pub(super) fn holder(node: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
        .find(|it| matches!(it.kind(), "function_definition" | "class_definition"))
}

/// The two sides of an assignment.
pub(super) fn sides(assignment: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    assignment.child_by_field_name("left").zip(assignment.child_by_field_name("right"))
}
