//! The examples in documentation that runners try: Rust's doc tests and Python's doctests.

use std::hash::{DefaultHasher, Hash, Hasher};

use tree_sitter::Node;

use super::claim::{Claim, Strength};
use super::{Check, Code, Effect, File, Language, Line, Mark, Test, code, descend};

pub(super) fn examples(file: File, root: Node) -> Vec<Test> {
    match file.language {
        Language::Rust if file.text.contains("```") => rust(file),
        Language::Python if file.text.contains(">>>") => python(file, root),
        _ => Vec::new(),
    }
}

fn rust(file: File) -> Vec<Test> {
    let (mut tests, mut unnamed) = (Vec::<Test>::new(), 0);
    let mut open: Option<(Line, String)> = None;
    for (index, line) in file.text.lines().map(str::trim).enumerate() {
        let Some(doc) = line.strip_prefix("///").or(line.strip_prefix("//!")).map(str::trim) else {
            let item = pattern!(r"\b(?:fn|struct|enum|trait|mod|type|static|macro_rules!) +(\w+)");
            if !line.starts_with('#') {
                let name = item.captures(line).map_or("", |found| found.extract::<1>().1[0]);
                tests[unnamed..].iter_mut().for_each(|test| test.names = vec![name.to_owned()]);
                unnamed = tests.len();
            }
            continue;
        };
        match (open.take(), doc.starts_with("```")) {
            (None, true) => {
                open = Some((Line { number: index + 1, text: doc.to_owned() }, String::new()));
            }
            (Some((fence, text)), true) => tests.extend(rust_example(fence, &text)),
            (Some((fence, text)), false) => {
                open = Some((fence, text + doc.strip_prefix("# ").unwrap_or(doc) + "\n"));
            }
            (None, false) => {}
        }
        // An inner comment is about its module, and not about the next item.
        if line.starts_with("//!") {
            unnamed = tests.len();
        }
    }
    tests
}

fn rust_example(fence: Line, example: &str) -> Option<Test> {
    let is_known = pattern!(r"^(|rust|ignore.*|no_run|should_panic|compile_fail|edition\d+|E\d+)$");
    let flags: Vec<_> = fence.text.trim_start_matches('`').split([',', ' ']).collect();
    flags.iter().all(|flag| is_known.is_match(flag)).then_some(())?;
    let is_skipped = flags.iter().any(|flag| matches!(*flag, "ignore" | "no_run"));

    let text = format!("fn example() {{\n{}}}", example.replace("fn main()", ""));
    let tree = Language::Rust.parse(&text)?;
    let body = tree.root_node().named_child(0)?.child_by_field_name("body")?;
    let mut code =
        code::read(File { language: Language::Rust, text: &text }, &[body], &[], false).0;
    let calls = code.calls.iter_mut().map(|call| &mut call.check);
    for check in code.checks.iter_mut().chain(calls) {
        for line in check.guards.iter_mut().chain([&mut check.line]) {
            line.number += fence.number - 1;
        }
    }
    let number = fence.number;
    let marks = Vec::from_iter(is_skipped.then_some(Mark { effect: Effect::Skips, line: fence }));
    Some(example_test("", number, marks, code))
}

fn python(file: File, root: Node) -> Vec<Test> {
    let mut tests = Vec::new();
    descend(root, |node| {
        if node.kind() != "string" {
            return true;
        }
        let mut checks = Vec::<Check>::new();
        let mut is_open = false;
        for (index, text) in file.text(node).lines().enumerate() {
            let text = text.trim().trim_end_matches("\"\"\"").trim_end_matches("'''");
            is_open = !text.is_empty() && (is_open || text.starts_with(">>>"));
            if text.starts_with(">>>") {
                let line =
                    Line { number: node.start_position().row + 1 + index, text: text.to_owned() };
                let claim = Claim { strength: Strength::Exact, ..Claim::new(Strength::Runs, &[]) };
                checks.push(Check { line, claim, guards: Vec::new(), repeats: false });
            } else if let Some(check) = checks.last_mut().filter(|_| is_open) {
                check.line.text += &format!(" {text}");
            }
        }
        let mut hasher = DefaultHasher::new();
        for check in &mut checks {
            check.claim.expected.insert(check.line.text.replace(' ', "").replace('"', "'"));
            check.claim.expected.hash(&mut hasher);
        }
        if let Some(number) = checks.first().map(|check| check.line.number) {
            let owner = std::iter::successors(node.parent(), Node::parent).nth(2);
            let name = owner.map_or("", |owner| file.field(owner, "name"));
            let code = Code { checks, fingerprint: hasher.finish(), ..Code::default() };
            tests.push(example_test(name, number, Vec::new(), code));
        }
        false
    });
    tests
}

fn example_test(name: &str, line: usize, marks: Vec<Mark>, code: Code) -> Test {
    Test { names: vec![name.to_owned()], line, span: 0..0, body: 0..0, is_doc: true, marks, code }
}
