//! Code as words, which are the same however it is laid out.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{File, descend};

/// A name, a sign, a number, or `"` and the contents of a string.
pub(super) type Token = String;

/// The tokens of `node`, without comments, semicolons and trailing commas.
pub(super) fn of(file: File, node: Node) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    descend(node, |node| {
        let (kind, text) = (node.kind(), file.text(node));
        if kind.ends_with("comment") || kind == "line_continuation" {
            return false;
        }
        if node.is_named() && is_string(kind) {
            match tokens.last_mut().filter(|last| last.starts_with('"')) {
                Some(last) => last.push_str(&contents(text)),
                None => tokens.push(format!("\"{}", contents(text))),
            }
            return false;
        }
        if node.child_count() == 0 && !matches!(text.trim(), "" | ";") {
            if is_closing(text) {
                tokens.pop_if(|last| last == ",");
            }
            tokens.push(text.to_owned());
        }
        true
    });
    tokens
}

fn is_string(kind: &str) -> bool {
    matches!(kind, "string" | "template_string" | "regex" | "char_literal" | "rune_literal")
        || kind.ends_with("string_literal")
}

/// What is between a string's quotes, whichever they are.
pub(super) fn contents(literal: &str) -> String {
    let quoted = literal.trim_start_matches(char::is_alphabetic).trim_matches('#');
    let bare = ["\"\"\"", "'''", "\"", "'", "`"]
        .iter()
        .find_map(|quote| quoted.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(quoted);
    let plain = bare.replace("\\'", "'").replace("\\\"", "\"").replace("\\\\", "\\");
    pattern!(r"\r?\n[ \t]*").replace_all(&plain, "\n").into_owned()
}

pub(super) fn is_opening(token: &str) -> bool {
    matches!(token, "(" | "[" | "{")
}

fn is_closing(token: &str) -> bool {
    matches!(token, ")" | "]" | "}")
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$')
}

/// The value of a number, in any notation for decimals.
pub(super) fn number(token: &str) -> Option<f64> {
    token.starts_with(|first: char| first.is_ascii_digit() || first == '.').then_some(())?;
    pattern!(r"_|[iuf](8|16|32|64|128|size)$").replace_all(token, "").parse().ok()
}

/// The strings and numbers among `tokens`.
pub(super) fn literals(tokens: &[Token]) -> impl Iterator<Item = String> {
    tokens.iter().enumerate().filter_map(|(at, token)| {
        let before = |steps| at.checked_sub(steps).map_or("", |at| tokens[at].as_str());
        // A position or a key says where to look, and not what is found there.
        let is_index = match (before(1), tokens.get(at + 1).map_or("", String::as_str)) {
            ("[", "]") => is_name(before(2)) && before(2) != "in" || is_closing(before(2)),
            (first, next) => matches!(first, "{" | ",") && next == ":",
        };
        let sign = if before(1) == "-" { "-" } else { "" };
        match number(token) {
            _ if is_index => None,
            Some(number) => Some(format!("{sign}{number}")),
            None if token.starts_with('"') => Some(token.clone()),
            None => token.starts_with('0').then(|| token.to_lowercase().replace('_', "")),
        }
    })
}

/// The names that are called, each with a `(` after it.
pub(super) fn calls(tokens: &[Token]) -> impl Iterator<Item = String> {
    let is_keyword = |name: &str| matches!(name, "in" | "not" | "and" | "or" | "if" | "function");
    let called = tokens.windows(2).filter(move |pair| is_name(&pair[0]) && pair[1] == "(");
    called.filter(move |pair| !is_keyword(&pair[0])).map(|pair| format!("{}(", pair[0]))
}

/// The literals and the calls.
pub(super) fn values(tokens: &[Token]) -> BTreeSet<String> {
    literals(tokens).chain(calls(tokens)).collect()
}

/// The tokens that are in no brackets, with their places. Outermost brackets are among them.
pub(super) fn outermost(tokens: &[Token]) -> impl Iterator<Item = (usize, &str)> {
    let (mut depth, mut generics) = (0_usize, 0_usize);
    tokens.iter().enumerate().filter_map(move |(at, token)| {
        let in_generics = generics > 0;
        match token.as_str() {
            "<" if in_generics || tokens[..at].last().is_some_and(|last| last == "::") => {
                generics += 1;
            }
            ">" | ">>" => generics = generics.saturating_sub(token.len()),
            _ => {}
        }
        depth = depth.saturating_sub(is_closing(token).into());
        let is_outermost = depth == 0 && generics == 0 && !in_generics;
        depth += usize::from(is_opening(token));
        is_outermost.then_some((at, token.as_str()))
    })
}

/// The parts between the outermost `separators`.
pub(super) fn split<'t>(tokens: &'t [Token], separators: &[&str]) -> Vec<&'t [Token]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in outermost(tokens).filter(|(_, token)| separators.contains(token)) {
        parts.push(&tokens[start..at]);
        start = at + 1;
    }
    parts.extend(Some(&tokens[start..]).filter(|rest| !rest.is_empty()));
    parts
}

/// `tokens` without the parentheses around them all.
pub(super) fn unwrapped(mut tokens: &[Token]) -> &[Token] {
    for _ in 0..4 {
        match tokens {
            [open, inner @ .., _] if open == "(" && outermost(tokens).count() == 2 => {
                tokens = inner;
            }
            _ => break,
        }
    }
    tokens
}

/// One step of `expect(x).not.toBe(1)`.
pub(super) struct Link<'t> {
    pub(super) name: &'t str,
    /// What is in its parentheses, if it is called.
    pub(super) arguments: Option<&'t [Token]>,
    /// All that comes before it.
    pub(super) receiver: &'t [Token],
}

/// The steps of an expression that is a chain of names and calls. None for any other.
pub(super) fn chain(tokens: &[Token]) -> Vec<Link<'_>> {
    let (mut links, mut opened) = (Vec::<Link>::new(), 0);
    for (at, token) in outermost(tokens) {
        match token {
            "await" | "return" | "." | "?." | "::" | "!" | "?" => {}
            _ if is_opening(token) => opened = at + 1,
            _ if is_closing(token) => {
                if let Some(link) = links.last_mut() {
                    link.arguments = link.arguments.or(tokens.get(opened..at));
                }
            }
            name if is_name(name) => {
                links.push(Link { name, arguments: None, receiver: &tokens[..at] });
            }
            _ if at == 0 => {}
            _ => return Vec::new(),
        }
    }
    links
}
