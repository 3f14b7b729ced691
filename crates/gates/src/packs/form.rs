//! What must hold of a query's text before it is compiled together with a pack's others.

use std::collections::HashSet;

/// Tree-sitter's parser of queries recurses.
const DEEPEST: usize = 64;

/// What is wrong with a query, and on which of its lines, counted from 0.
#[derive(Debug, Clone)]
pub(super) struct Flaw {
    pub(super) row: usize,
    pub(super) what: String,
    pub(super) hint: String,
}

impl Flaw {
    pub(super) fn new(row: usize, what: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { row, what: what.into(), hint: hint.into() }
    }
}

/// Checks that the query ends all that it begins, and tests only captures of its own.
pub(super) fn check(text: &str) -> Result<(), Flaw> {
    let tokens = pattern!(r#""(?:\\.|[^"\\\n])*"|;.*|\(\s*#|[()\[\]"]|@[\w.-]+"#);
    let flaw = |at: usize, what: &str, hint: &str| {
        Err(Flaw::new(text[..at].matches('\n').count(), what, hint))
    };
    let (mut open, mut captures) = (Vec::<regex::Match>::new(), HashSet::new());
    for token in tokens.find_iter(text) {
        let (at, word) = (token.start(), token.as_str());
        let in_predicate = open.last().is_some_and(|last| last.as_str().ends_with('#'));
        if word == "\"" {
            return flaw(at, "a string is never closed", "end it with `\"` on the same line");
        } else if word.starts_with(['(', '[']) {
            if word.ends_with('#') && open.is_empty() {
                let hint = "put both in one pair of parentheses: ((node) @match (#eq? …))";
                return flaw(at, "a predicate stands outside its pattern", hint);
            }
            open.push(token);
            if open.len() > DEEPEST {
                return flaw(at, "it is nested more than 64 deep", "move a part into a term");
            }
        } else if word == ")" || word == "]" {
            if open.pop().is_none_or(|last| (last.as_str() == "[") != (word == "]")) {
                return flaw(at, &format!("`{word}` closes nothing"), "balance the brackets");
            }
        } else if word.starts_with('@') && !in_predicate {
            captures.insert(word);
        } else if word.starts_with('@') && !captures.contains(word) {
            return flaw(at, &format!("no node is captured as `{word}`"), "check its spelling");
        }
    }
    match open.pop() {
        Some(last) => flaw(last.start(), "a bracket is never closed", "balance the brackets"),
        None if captures.contains("@match") => Ok(()),
        None => flaw(0, "it marks no node", "write `@match` after the node that it is to find"),
    }
}
