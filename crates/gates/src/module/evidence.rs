//! The evidence table: the fields that each test really asserts on, and whose they are.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::proof::{Asserted, Spot, kpi};
use tree_sitter::Node;

use super::classes::Classes;
use super::count;
use super::python::{Python, children, first_argument, holder, last_name, line, sides, within};

/// How far an expression, or a chain of variables, is followed.
const DEEPEST: usize = 40;

pub(super) fn table(files: &[&Python], classes: &Classes) -> Vec<Asserted> {
    let mut rows = Vec::new();
    for &file in files {
        let functions = file.all(&["function_definition"]);
        let imported = file.imports().iter().filter_map(|it| it.bound.split('.').next()).collect();
        for &function in &functions {
            let Some(test) = test_name(file, function) else { continue };
            let mut reading = Reading {
                file,
                classes,
                functions: &functions,
                imported: &imported,
                test: file.text(function),
                seen: BTreeSet::new(),
                contracts: IndexSet::new(),
                fields: IndexSet::new(),
                variables: IndexSet::new(),
            };
            reading.function(function);
            let fields = if reading.fields.is_empty() { reading.variables } else { reading.fields };
            rows.push(Asserted {
                test,
                at: Spot { path: file.path.clone(), line: line(function) },
                contracts: reading.contracts.into_iter().collect(),
                fields: fields.into_iter().collect(),
            });
        }
    }
    rows
}

pub(super) fn lacking(tests: &[Asserted]) -> Kpi {
    let fault = |row: &Asserted| {
        Evidence::new(&row.at.path, row.at.line, format!("`{}` asserts on no field", row.test))
    };
    let faults = tests.iter().filter(|row| row.fields.is_empty()).map(fault).collect();
    count(kpi::EVIDENCE, faults, format!("tests that assert on fields: {}", tests.len()))
}

fn test_name(file: &Python, function: Node<'_>) -> Option<String> {
    let name = file.field(function, "name");
    let decorators = function.parent().filter(|it| it.kind() == "decorated_definition");
    let mut decorators = decorators.into_iter().flat_map(children).filter(|it| *it != function);
    if !name.starts_with("test") || decorators.any(|it| file.text(it).contains("fixture")) {
        return None;
    }
    match holder(function) {
        None => Some(name.to_owned()),
        Some(class) => (class.kind() == "class_definition")
            .then(|| format!("{}.{name}", file.field(class, "name"))),
    }
}

/// One test, as far as it has been read.
struct Reading<'a> {
    file: &'a Python,
    classes: &'a Classes,
    functions: &'a [Node<'a>],
    imported: &'a BTreeSet<&'a str>,
    test: &'a str,
    /// The functions and assignments that were followed.
    seen: BTreeSet<usize>,
    contracts: IndexSet<String>,
    fields: IndexSet<String>,
    /// Whole variables, which are listed only for a test that asserts on no field of any.
    variables: IndexSet<String>,
}

impl<'a> Reading<'a> {
    /// Reads the assertions of a test, and of the functions of its file that it calls.
    fn function(&mut self, test: Node<'a>) {
        let mut waiting = vec![test];
        while let Some(function) = waiting.pop() {
            for node in within(function, &["assert_statement", "call"]) {
                let called = self.file.callee(node);
                let own = self.functions.iter().find(|it| self.file.field(**it, "name") == called);
                match own {
                    Some(&own) => waiting.extend(self.seen.insert(own.id()).then_some(own)),
                    None => self.assertion(node, called),
                }
            }
        }
    }

    fn assertion(&mut self, node: Node<'a>, called: &str) {
        if node.kind() == "assert_statement" {
            children(node).into_iter().take(1).for_each(|claim| self.value(claim, 0));
        } else if called == "raises" || called.starts_with("assertRaises") {
            if let Some(error) = first_argument(node).map(|it| last_name(self.file.text(it))) {
                self.contracts.insert(error.to_owned());
                self.fields.insert(format!("raises {error}"));
            }
        } else if called.starts_with("assert") {
            let function = node.child_by_field_name("function");
            let mock = function.and_then(|it| it.child_by_field_name("object"));
            if let Some(mock) = mock.filter(|_| called.starts_with("assert_")) {
                let method = last_name(self.file.text(mock));
                self.note(&[method], "()");
                self.fields.extend(self.file.keywords(node).iter().map(|it| it.0.to_owned()));
            }
            self.inside(node.child_by_field_name("arguments"), 0);
        }
    }

    fn inside(&mut self, node: Option<Node<'a>>, depth: usize) {
        node.into_iter().flat_map(children).for_each(|child| self.value(child, depth + 1));
    }

    /// Notes what an asserted expression looks at.
    fn value(&mut self, node: Node<'a>, depth: usize) {
        match node.kind() {
            _ if depth > DEEPEST => {}
            "attribute" | "subscript" | "call" | "identifier" => self.chain(node, depth),
            "string" => {}
            "pair" | "keyword_argument" => {
                let key = node.child_by_field_name("key").and_then(|it| self.file.string(it));
                key.into_iter().for_each(|key| self.note(&[key], ""));
                node.child_by_field_name("value")
                    .into_iter()
                    .for_each(|it| self.value(it, depth + 1));
            }
            _ => self.inside(Some(node), depth),
        }
    }

    /// Such as `response.json()["thread"].id`, of which the fields are `thread.id`.
    fn chain(&mut self, whole: Node<'a>, depth: usize) {
        let (mut path, mut node, mut method) = (Vec::new(), whole, None);
        loop {
            let inner = match node.kind() {
                "attribute" => {
                    path.push(self.file.field(node, "attribute"));
                    node.child_by_field_name("object")
                }
                "subscript" => {
                    let key = node.child_by_field_name("subscript");
                    path.extend(key.and_then(|key| self.file.string(key)));
                    node.child_by_field_name("value")
                }
                "call" => {
                    let (name, function) =
                        (self.file.callee(node), node.child_by_field_name("function"));
                    let key = first_argument(node).and_then(|it| self.file.string(it));
                    path.extend(key.filter(|_| name == "get"));
                    if let Some(class) = self.classes.get(name) {
                        self.contracts.insert(class.name.clone());
                        self.fields
                            .extend(self.file.keywords(node).iter().map(|it| it.0.to_owned()));
                    } else if self.classes.knows(name) {
                        method = method.or(Some(name));
                    } else if path.is_empty() {
                        self.inside(node.child_by_field_name("arguments"), depth);
                    }
                    function.and_then(|it| it.child_by_field_name("object"))
                }
                "await" | "parenthesized_expression" => node.named_child(0),
                _ => None,
            };
            let Some(inner) = inner else { break };
            node = inner;
        }
        let root = if node.kind() == "identifier" { self.file.text(node) } else { "" };
        let plumbing =
            pattern!(r"^((call|await)_(args|args_list|count)|args|kwargs|called|value)$");
        let is_counted = path.first().is_some_and(|it| pattern!("^call|^await_").is_match(it));
        // What follows `call_args` belongs to an argument, and not to the mock.
        if let Some(at) = path.iter().position(|it| it.contains("_args"))
            && path[..at].iter().any(|part| !plumbing.is_match(part))
            && plumbing.is_match(path[at])
        {
            path.truncate(at);
        }
        path.retain(|part| !plumbing.is_match(part));
        path.reverse();
        if let Some(class) = self.classes.get(self.file.original(root)) {
            self.contracts.insert(class.name.clone());
        } else if self.imported.contains(root) && method.is_none() {
            // A constant or a library's function gives the expected value, not the one under test.
        } else if !path.is_empty() {
            self.note(&path, if is_counted { "()" } else { "" });
        } else if let Some(method) = method {
            self.note(&[method], "()");
        } else if !root.is_empty() {
            self.variable(node, depth);
        }
    }

    /// A variable stands for what was last assigned to it, or else for itself.
    fn variable(&mut self, node: Node<'a>, depth: usize) {
        let name = self.file.text(node);
        if pattern!(r"^([A-Z].*|str|int|bool|float|dict|list|tuple|set|bytes|self)$").is_match(name)
        {
            return;
        }
        let earlier = within(holder(node).unwrap_or(node), &["assignment"]).into_iter();
        let assigned = earlier.filter_map(sides).rfind(|&(left, right)| {
            let mut names = within(left, &["identifier"]).into_iter();
            right.end_byte() < node.start_byte()
                && !matches!(left.kind(), "attribute" | "subscript")
                && names.any(|it| self.file.text(it) == name)
        });
        if let Some((_, value)) = assigned {
            if !self.seen.insert(value.id()) {
                return;
            }
            let before = self.fields.len();
            self.value(value, depth + 1);
            let is_constant = !matches!(value.kind(), "list" | "dictionary")
                && within(value, &["identifier"]).is_empty();
            if is_constant || self.fields.len() > before {
                return;
            }
        }
        self.variables.insert(name.to_owned());
    }

    /// Notes a field, and the class that has it. Of several, the test or its file must single one out.
    fn note(&mut self, path: &[&str], suffix: &str) {
        self.fields.insert(path.join(".") + suffix);
        if matches!(path, ["status_code" | "headers", ..]) {
            self.contracts.insert("HTTP response".to_owned());
            return;
        }
        let Some(first) = path.first() else { return };
        let owners = self.classes.iter().filter(|class| self.classes.declares(class, first));
        let owners = BTreeSet::from_iter(owners.map(|class| class.name.as_str()));
        let rank = |name: &str| {
            (self.contracts.contains(name), self.test.contains(name), self.imported.contains(name))
        };
        let best = owners.iter().map(|name| rank(name)).max();
        let owners = Vec::from_iter(owners.into_iter().filter(|name| Some(rank(name)) == best));
        self.contracts.extend(match owners[..] {
            [owner] => Some(owner.to_owned()),
            _ => (!suffix.is_empty()).then(|| format!("{first}()")),
        });
    }
}
