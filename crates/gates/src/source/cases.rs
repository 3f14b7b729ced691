//! The rows of the tables that tests go through.

use std::collections::{BTreeSet, HashMap, HashSet};

use tree_sitter::Node;

use super::{File, Line, children, descend, tokens};

/// One row.
#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) line: Line,
    /// Where it starts, in bytes.
    pub(crate) start: usize,
    /// Its literals in order, or its names if it has none.
    pub(crate) values: Vec<String>,
}

/// The rows in the test code at `roots`.
pub(super) fn read(file: File, roots: &[Node]) -> Vec<Case> {
    let (mut iterated, mut rows, mut named) = (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
    let mut visit = |node| {
        let part =
            |names: &[&str]| names.iter().find_map(|it| Node::child_by_field_name(&node, it));
        match node.kind() {
            "for_statement" | "for_in_statement" | "for_expression" | "range_clause" => {
                iterated.extend(part(&["right", "value"]));
            }
            "keyword_argument" if file.field(node, "name") == "params" => {
                iterated.extend(part(&["value"]));
            }
            "call" | "call_expression" => {
                let callee = part(&["function"]);
                let method = callee.and_then(|callee| children(callee).pop());
                let arguments = part(&["arguments"]).map(children).unwrap_or_default();
                iterated.extend(match method.map_or("", |method| file.text(method)) {
                    "parametrize" => arguments.get(1).copied(),
                    "each" | "expand" => arguments.first().copied(),
                    "forEach" | "for_each" => callee.and_then(|callee| callee.named_child(0)),
                    _ => None,
                });
            }
            "assignment"
            | "variable_declarator"
            | "let_declaration"
            | "const_item"
            | "static_item"
            | "short_var_declaration"
            | "var_spec" => {
                let name = part(&["left", "name", "pattern"]).map_or("", |name| file.text(name));
                let value = part(&["right", "value"]);
                named.entry(name).or_default().extend(value);
                // Another file may go through it.
                iterated.extend(value.filter(|_| name.to_lowercase().ends_with("cases")));
            }
            "attribute_item" if pattern!(r"^#\[(test_)?case\b").is_match(file.text(node)) => {
                rows.push(node);
            }
            // A macro beside the tests makes one.
            "macro_invocation" if is_item(node) && !file.text(node).contains("fn ") => {
                rows.push(node);
            }
            _ => {}
        }
        true
    };
    roots.iter().for_each(|&root| descend(root, &mut visit));

    let mut seen = HashSet::new();
    while let Some(table) = iterated.pop() {
        descend(table, |node| {
            if !seen.insert(node.id()) {
                return false;
            }
            match node.kind() {
                "list" | "tuple" | "dictionary" | "array" | "object" | "array_expression"
                | "literal_value" | "token_tree" => rows.extend(children(node)),
                "identifier" => iterated.extend(named.remove(file.text(node)).unwrap_or_default()),
                // What a function is given is no table, unless it only passes it on.
                "call" | "call_expression" => {
                    let passes_on =
                        pattern!(r"\b(enumerate|zip|sorted|items|entries|keys|iter|into_iter)$");
                    return passes_on.is_match(file.field(node, "function"));
                }
                _ => return true,
            }
            false
        });
    }
    rows.sort_by_key(Node::start_byte);
    rows.into_iter().map(|row| case(file, row)).collect()
}

fn is_item(node: Node) -> bool {
    let parent = node.parent();
    let holder = parent.filter(|it| it.kind() == "expression_statement").and_then(|it| it.parent());
    holder.or(parent).is_some_and(|it| matches!(it.kind(), "source_file" | "declaration_list"))
}

fn case(file: File, row: Node) -> Case {
    let words = tokens::of(file, row);
    let mut values: Vec<_> = tokens::literals(&words).collect();
    if values.is_empty() {
        let names: BTreeSet<_> = words.into_iter().filter(|word| tokens::is_name(word)).collect();
        values.extend(names);
    }
    Case { line: file.line(row), start: row.start_byte(), values }
}
