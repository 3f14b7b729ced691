//! Finds the tests of a file, the groups around them and the functions beside them.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::claim::{Claim, Strength};
use super::{Check, Code, DEEPEST, Effect, File, Language, Mark, Source, Test};
use super::{cases, children, code, docs, tokens};

pub(super) fn read(file: File, root: Node, is_test_file: bool) -> Source {
    let mut outline = Outline { file, tests: Vec::new(), functions: Vec::new(), taken: Vec::new() };
    let (mut roots, mut inline) = (vec![root], Vec::new());
    if file.language == Language::Rust && !is_test_file {
        roots.clear();
        for (span, item, group) in rust_test_items(file, root) {
            inline.extend(group.names.is_empty().then_some(span));
            outline.visit(item, &group, 0);
            roots.push(item);
        }
    } else {
        outline.visit(root, &Group::default(), 0);
    }
    let Outline { mut tests, functions, taken, .. } = outline;

    let top = code::read(file, &roots, &taken, false).0;
    let mut shared = BTreeSet::new();
    for &root in &roots {
        super::descend(root, |node| {
            let holds_tests = tests.iter().any(|test| overlap(&test.span, &node.byte_range()));
            if !holds_tests {
                shared.extend(tokens::values(&tokens::of(file, node)));
            }
            holds_tests
                && !tests.iter().any(|test| {
                    test.span.contains(&node.start_byte()) && node.end_byte() <= test.span.end
                })
        });
    }
    if file.language == Language::Python {
        // Of two with one name, the later replaces the earlier.
        let mut seen = HashSet::new();
        tests.reverse();
        tests.retain(|test| seen.insert(test.names.clone()));
        tests.reverse();
    }
    if let Some(line) = tests.iter().find_map(|test| test.mark(Effect::Focuses)).cloned() {
        for test in tests.iter_mut().filter(|test| test.mark(Effect::Focuses).is_none()) {
            test.marks.push(Mark { effect: Effect::Skips, line: line.clone() });
        }
    }
    tests.extend(docs::examples(file, root));
    let cases = cases::read(file, &roots);
    Source { language: file.language, tests, inline, functions, top, cases, shared }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// What a test gets from the code around it.
#[derive(Clone, Default)]
struct Group {
    names: Vec<String>,
    marks: Vec<Mark>,
    repeats: bool,
}

struct Outline<'a> {
    file: File<'a>,
    tests: Vec<Test>,
    functions: Vec<(String, Code)>,
    /// The spans of both.
    taken: Vec<Range<usize>>,
}

impl Outline<'_> {
    fn visit(&mut self, node: Node, outer: &Group, depth: usize) {
        let file = self.file;
        let (name, body) = (file.field(node, "name"), node.child_by_field_name("body"));
        let mut group = outer.clone();
        match node.kind() {
            _ if depth > DEEPEST => return,
            "class_definition" | "mod_item" => group = self.within(outer, name, &decorators(node)),
            "function_definition"
            | "function_item"
            | "function_declaration"
            | "method_declaration" => {
                let decorators = decorators(node);
                let is_test = match file.language {
                    Language::Python => {
                        let is_fixture = |it: &Node| file.text(*it).contains("fixture");
                        name.starts_with("test") && !decorators.iter().any(is_fixture)
                    }
                    Language::Rust => decorators.iter().any(|it| is_test_attribute(file.text(*it))),
                    Language::Go => pattern!(r"^(Test|Fuzz)").is_match(name) && name != "TestMain",
                    _ => false,
                };
                let start = decorators.first().unwrap_or(&node).start_byte();
                match body {
                    Some(body) if is_test => {
                        let group = self.within(outer, name, &decorators);
                        return self.test(node, start..node.end_byte(), body, group);
                    }
                    Some(body) if !self.holds_script_tests(body) => {
                        return self.function(node, name, body);
                    }
                    _ => {}
                }
            }
            "macro_definition" => return self.function(node, name, node),
            "variable_declarator" => {
                let value = node.child_by_field_name("value").filter(|it| is_function(*it));
                if let Some(value) = value.filter(|value| !self.holds_script_tests(*value)) {
                    return self.function(node, name, value);
                }
            }
            "assignment_expression" => {
                let exported = file.field(node, "left").split_once("exports.");
                let value = node.child_by_field_name("right").filter(|it| is_function(*it));
                let value = value.filter(|value| !self.holds_script_tests(*value));
                if let Some(((_, name), value)) = exported.zip(value) {
                    return self.function(node, name, value);
                }
            }
            "call_expression" if file.language.is_script() => match self.script_call(node, outer) {
                Some((inner, Some(body))) => {
                    return self.test(node, node.byte_range(), body, inner);
                }
                Some((inner, None)) => group = inner,
                None => group.repeats |= file.field(node, "function").ends_with("forEach"),
            },
            "for_statement" | "for_in_statement" => group.repeats = true,
            _ => {}
        }
        for child in children(node) {
            if file.text(child).starts_with("pytestmark") {
                group.marks.extend(effect(file.text(child)).map(|it| self.mark(it, child)));
            }
            self.visit(child, &group, depth + 1);
        }
    }

    fn within(&self, outer: &Group, name: &str, decorators: &[Node]) -> Group {
        let mut group = outer.clone();
        group.names.push(name.to_owned());
        for &decorator in decorators {
            let text = self.file.text(decorator);
            group.marks.extend(effect(text).map(|effect| self.mark(effect, decorator)));
            group.repeats |= pattern!(r"parametrize|parameterized|^#\[(test_)?case").is_match(text);
        }
        group
    }

    fn mark(&self, effect: Effect, node: Node) -> Mark {
        Mark { effect, line: self.file.line(node) }
    }

    /// `describe(…)` as a group, or `it(…)` as one with the body of a test.
    fn script_call<'t>(&self, call: Node<'t>, outer: &Group) -> Option<(Group, Option<Node<'t>>)> {
        let (file, callee) = (self.file, call.child_by_field_name("function")?);
        let written = pattern!(
            r"^(?:(?:t|tap|Deno)\.)?([xf]?)(it|test|tape|specify|describe|suite|context)((?:\.\w+)*)(?:[(`]|$)"
        );
        let (_, [prefix, kind, modifiers]) = written.captures(file.text(callee))?.extract();
        let arguments = children(call.child_by_field_name("arguments")?);
        let function = arguments.iter().rfind(|it| is_function(**it))?;
        if pattern!(r"before|after|extend|onFinish").is_match(modifiers) {
            return None;
        }
        let title = arguments.first().filter(|it| it.kind().ends_with("string"));
        let mut group = outer.clone();
        group.names.push(title.map(|it| tokens::contents(file.text(*it))).unwrap_or_default());
        group.repeats |= modifiers.contains("each");

        let options = arguments.iter().find(|it| it.kind() == "object");
        let options = options.map_or("", |options| file.text(*options));
        let effect = match (prefix, modifiers) {
            _ if pattern!(r"skipIf|runIf").is_match(modifiers) => Some(Effect::MaySkip),
            ("x", _) => Some(Effect::Skips),
            _ if pattern!(r"skip|todo|fail").is_match(modifiers) => Some(Effect::Skips),
            _ if pattern!(r#"(skip|todo): *(true|['"])"#).is_match(options) => Some(Effect::Skips),
            _ if options.contains("skip") => Some(Effect::MaySkip),
            _ => (prefix == "f" || modifiers.contains("only")).then_some(Effect::Focuses),
        };
        let marked = if options.is_empty() { callee } else { call };
        group.marks.extend(effect.map(|effect| Mark { effect, line: file.first_line(marked) }));
        let is_group =
            matches!(kind, "describe" | "suite" | "context") || modifiers.contains("describe");
        Some((group, function.child_by_field_name("body").filter(|_| !is_group)))
    }

    fn holds_script_tests(&self, node: Node) -> bool {
        self.file.language.is_script()
            && pattern!(r"(?m)^\s*(it|test)\(").is_match(self.file.text(node))
    }

    fn test(&mut self, node: Node, span: Range<usize>, body: Node, group: Group) {
        let Group { names, mut marks, repeats } = group;
        // An arrow's expression is a statement only as a part of its function.
        let code_at = body.parent().filter(|it| it.kind() == "arrow_function").unwrap_or(body);
        let (mut code, skips) = code::read(self.file, &[code_at], &[], repeats);
        marks.extend(skips);
        if let Some(mark) = marks.iter().find(|mark| mark.effect == Effect::Inverts) {
            let mut claim = Claim::new(Strength::Runs, &[&tokens::of(self.file, body)]);
            claim.strength =
                if mark.line.text.contains('"') { Strength::Partial } else { Strength::Exists };
            code.checks.push(Check { line: mark.line.clone(), claim, guards: Vec::new(), repeats });
            code.fingerprint ^= mark.line.text.contains('"') as u64 + 1;
        }
        self.taken.push(span.clone());
        let (line, body) = (node.start_position().row + 1, body.byte_range());
        self.tests.push(Test { names, line, span, body, is_doc: false, marks, code });
    }

    fn function(&mut self, node: Node, name: &str, body: Node) {
        self.taken.push(node.byte_range());
        let parts = if body == node { children(node) } else { vec![body] };
        self.functions.push((name.to_owned(), code::read(self.file, &parts, &[], false).0));
    }
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

/// Python's decorators or Rust's attributes on `item`, in order.
fn decorators(item: Node) -> Vec<Node> {
    let mut found: Vec<_> =
        std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling)
            .filter(|node| !node.kind().ends_with("comment"))
            .take_while(|node| matches!(node.kind(), "decorator" | "attribute_item"))
            .collect();
    found.reverse();
    found
}

fn effect(decorator: &str) -> Option<Effect> {
    let name = decorator.split(['(', '=']).find(|part| !part.starts_with("pytestmark"))?;
    if pattern!(r"(?i)skip_?(if|unless)").is_match(name)
        || pattern!(r"^#\[cfg_attr.*ignore").is_match(decorator)
    {
        Some(Effect::MaySkip)
    } else if pattern!(r"\b(skip|xfail|expectedFailure|ignore)\b").is_match(name) {
        Some(Effect::Skips)
    } else {
        name.contains("should_panic").then_some(Effect::Inverts)
    }
}

fn is_test_attribute(text: &str) -> bool {
    pattern!(r"^#\[\s*(\w+::)*(test|rstest|test_case|quickcheck)\b").is_match(text)
}

/// The items of a Rust file that only tests see, each with its span and the modules around it.
fn rust_test_items<'t>(file: File, root: Node<'t>) -> Vec<(Range<usize>, Node<'t>, Group)> {
    let (mut found, mut open) = (Vec::new(), vec![(root, Group::default())]);
    while let Some((holder, group)) = open.pop() {
        for item in children(holder).into_iter().filter(|item| item.kind() != "attribute_item") {
            let attributes = decorators(item);
            let is_for_tests = |attribute: &Node| {
                let text = file.text(*attribute);
                is_test_attribute(text)
                    || pattern!(r"^#\[cfg\((all\((.*, *)?)?test\b").is_match(text)
            };
            if let Some(first) = attributes.first().filter(|_| attributes.iter().any(is_for_tests))
            {
                found.push((first.start_byte()..item.end_byte(), item, group.clone()));
            } else if let Some(body) = item.child_by_field_name("body")
                && item.kind() == "mod_item"
                && group.names.len() < DEEPEST
            {
                let mut inner = group.clone();
                inner.names.push(file.field(item, "name").to_owned());
                open.push((body, inner));
            }
        }
    }
    found
}
