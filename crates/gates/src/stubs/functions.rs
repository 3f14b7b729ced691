//! Finds, in a file's syntax, the functions whose bodies were never written.

use std::collections::HashSet;

use tree_sitter::{Node, Tree};

use super::Stub;

/// What one walk over a file finds.
#[derive(Default)]
pub(super) struct Outline {
    pub(super) stubs: Vec<Stub>,
    /// The lines on which a comment begins, unless it documents or quotes code.
    pub(super) comment_lines: HashSet<usize>,
}

/// What lies around a node.
#[derive(Clone, Copy, Default)]
struct Around<'t> {
    class: Option<Node<'t>>,
    function: Option<Node<'t>>,
    /// Whether it is in code that only tests use.
    is_test: bool,
    /// Whether it stands in on some platforms only, or is what others override.
    may_refuse: bool,
}

struct File<'t> {
    text: &'t str,
}

/// Whether a text has the words without which no function counts as unwritten.
pub(super) fn may_be_in(text: &str) -> bool {
    pattern!(
        r"(?i-u)todo|fixme|not[ _]?(?:yet )?implemented|unimplemented|implement me|placeholder|stub"
    )
    .is_match(text)
}

/// The classes that those of a Python, JavaScript or TypeScript text extend.
pub(super) fn extended(text: &str) -> impl Iterator<Item = &str> {
    let heads =
        pattern!(r"\bclass\s+[A-Za-z0-9_]+(?:\[[^\]]*\])?\(([^)]*)\)|\bextends\s+([A-Za-z0-9_.]+)");
    let lists = heads.captures_iter(text).filter_map(|head| head.get(1).or(head.get(2)));
    lists.flat_map(|list| list.as_str().split(|c: char| !c.is_alphanumeric() && c != '_'))
}

impl Outline {
    pub(super) fn of(tree: &Tree, text: &str) -> Self {
        let (file, mut outline) = (File { text }, Self::default());
        let mut open = vec![(tree.root_node(), Around::default())];
        while let Some((node, mut around)) = open.pop() {
            match node.kind() {
                "comment" | "line_comment" | "block_comment" => {
                    outline.comment_lines.insert(line_of(node));
                }
                "class_definition" | "class_declaration" | "class" => around.class = Some(node),
                "abstract_class_declaration" | "trait_item" => around.may_refuse = true,
                "if_statement" | "try_statement" if around.function.is_none() => {
                    around.may_refuse = true;
                }
                "macro_invocation"
                    if !around.is_test
                        && file.field(node, "macro").rsplit("::").next() == Some("todo") =>
                {
                    let name = around.function.map_or("", |function| file.field(function, "name"));
                    let text = format!("`todo!()` in `{name}`").replace(" in ``", "");
                    outline.stubs.push(Stub { line: line_of(node), text, class: None });
                }
                "function_definition"
                | "function_item"
                | "function_declaration"
                | "method_definition"
                | "method_declaration"
                | "function_expression"
                | "arrow_function" => {
                    outline.stubs.extend(file.stub(node, around).filter(|_| !around.is_test));
                    (around.function, around.class) = (Some(node), None);
                }
                _ => {}
            }
            let mut next = around;
            for child in node.named_children(&mut node.walk()) {
                match child.kind() {
                    "attribute_item" | "decorator" => next.mark(file.of(child)),
                    "inner_attribute_item" => {
                        around.mark(file.of(child));
                        next = around;
                    }
                    _ if child.is_extra() => open.push((child, around)),
                    _ => open.push((child, std::mem::replace(&mut next, around))),
                }
            }
        }
        outline
    }
}

impl Around<'_> {
    /// Takes note of an attribute or a decorator.
    fn mark(&mut self, attribute: &str) {
        self.is_test |=
            pattern!(r"^#!?\[(?:cfg\((?:all\(|any\()?test\b|(?:\w+::)*(?:test|bench)\b)")
                .is_match(attribute);
        self.may_refuse |=
            pattern!(r"^#!?\[cfg\(|(?i:abstract)|overload|dispatch|\.setter|\.deleter|hookspec")
                .is_match(attribute);
    }
}

impl<'t> File<'t> {
    fn of(&self, node: Node<'_>) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node<'_>, name: &str) -> &'t str {
        node.child_by_field_name(name).map_or("", |child| self.of(child))
    }

    /// The stub that `function` is, if it is one.
    fn stub(&self, function: Node<'_>, around: Around<'_>) -> Option<Stub> {
        let body = function.child_by_field_name("body")?;
        let mut parts = children(function);
        parts.retain(Node::is_extra);
        for part in children(body) {
            parts.extend(if part.kind() == "statement_list" { children(part) } else { vec![part] });
        }
        let is_remark = |part: &Node<'_>| {
            part.is_extra()
                || part.kind() == "expression_statement"
                    && part.child(0).is_some_and(|it| it.kind() == "string")
        };
        let (remarks, statements): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_remark);
        let statement = match statements[..] {
            [] => "",
            [only] => self.of(only),
            _ => return None,
        };
        let name = match self.field(function, "name") {
            "" => self.field(function.parent()?, "name"),
            name => name,
        };
        if around.may_refuse
            || name.is_empty()
            || around.class.is_some_and(|it| self.is_abstract(it))
        {
            return None;
        }
        let line = line_of(statements.first().copied().unwrap_or(function));
        let says =
            |words: &regex::Regex| remarks.iter().any(|remark| words.is_match(self.of(*remark)));
        let is_owed = says(pattern!(
            r"(?i)^\W*(?:(?:todo|fixme)\W+(?:actually )?(?:implement(?: (?:me|this|it|later|properly|the \w+|this \w+))*|fill (?:this )?in)|implement me|not (?:yet implemented|implemented yet)|placeholder(?: implementation)?|stub implementation)\W*$"
        ));
        let does_nothing = pattern!(
            r#"^(?:pass|\.\.\.|(?:return ?)?(?:None|null|nil|undefined|[Tt]rue|[Ff]alse|0|""|''|\[\]|\{\}|Ok\(\(\)\))?);?$"#
        );
        if is_owed && does_nothing.is_match(statement) {
            return Some(Stub { line, text: format!("`{name}` is a placeholder"), class: None });
        }
        let is_meant = pattern!(
            r"(?i)subclass|overrid|abstract|derived|child class|support|\bcannot\b|\bnever\b|\bmust\b"
        );
        // A method may refuse in its own words what its class inherits. A function has no such need.
        let is_stub = gives_up(statement)
            || around.class.is_none() && statement.starts_with("raise NotImplementedError");
        if !is_stub || says(is_meant) || is_meant.is_match(statement) {
            return None;
        }
        let class = around.class.map(|class| self.field(class, "name").to_owned());
        let first = statement.lines().next()?.trim_end_matches(';');
        Some(Stub { line, text: format!("the body of `{name}` is only `{first}`"), class })
    }

    /// Whether a class is for others to extend, going by its head and its docstring.
    fn is_abstract(&self, class: Node<'_>) -> bool {
        let named =
            pattern!(r"^_*(?:Abstract|Base|I[A-Z][a-z])|(?:Base|ABC|Interface|Mixin|Protocol)$");
        let docstring = class.child_by_field_name("body").and_then(|body| body.named_child(0));
        let docstring = docstring.filter(|it| it.kind() == "expression_statement");
        named.is_match(self.field(class, "name"))
            || pattern!(r"\b(?:ABC|ABCMeta|Protocol|Interface)\b")
                .is_match(self.field(class, "superclasses"))
            || docstring.is_some_and(|it| {
                pattern!(r"(?i)abstract|base class|subclass|interface|overrid")
                    .is_match(self.of(it))
            })
    }
}

/// Whether a statement only says that there is no code. One that gives another reason is meant.
fn gives_up(statement: &str) -> bool {
    let bare = pattern!(
        r"^(?:raise NotImplemented(?:Error)?|(?:\w+::)?unimplemented!|throw new NotImplemented\w*)(?:\(\s*\))?;?$"
    );
    let with_words = pattern!(
        r#"(?is)^(?:raise |throw |panic!?\(|unimplemented!)[^"'`]*["'`](?:todo\b|implement me|(?:[\w.()]+:? ){0,2}(?:is )?(?:not (?:yet )?implemented|unimplemented)(?: yet)?[.!]?["'`])"#
    );
    bare.is_match(statement) || with_words.is_match(statement)
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn line_of(node: Node<'_>) -> usize {
    node.start_position().row + 1
}
