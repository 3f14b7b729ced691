//! `#include` and `#define`.

use tree_sitter::Node;

use super::tokens::tokens;
use super::{At, C};
use crate::extract::builder::line;
use crate::extract::syntax::children;
use crate::facts::{Call, Kind, List, ScopeId};

/// Words that stand before a bracket and call nothing.
const KEYWORDS: &[&str] = &["if", "for", "while", "switch", "return", "sizeof", "defined", "void"];

impl C<'_, '_, '_> {
    /// A path in angle brackets keeps its `<`, since it is not looked for next door.
    pub(super) fn include(&mut self, node: Node) -> Option<()> {
        let path = self.out.text(node.child_by_field_name("path")?).trim_matches('"');
        let header = match path.strip_prefix('<') {
            Some(path) => self.out.module(&format!("</{}", path.trim_end_matches('>'))),
            None => self.out.module(path),
        };
        self.out.wildcard(ScopeId::FILE, header, node);
        Some(())
    }

    /// A macro belongs to its file, wherever it stands. Its body is not parsed, so the calls in it
    /// are the words that a bracket follows.
    pub(super) fn define_macro(&mut self, node: Node, at: At) -> Option<()> {
        let (name, body) = (node.child_by_field_name("name")?, node.child_by_field_name("value"));
        let parameters = node.child_by_field_name("parameters").map(children);
        let top = At { scope: ScopeId::FILE, is_private: true, ..at };
        let id = self.define(Kind::Macro, name, node, body.filter(|_| parameters.is_some()), top);
        let Some(body) = body else { return Some(()) };

        // `#define old new` gives a function another name.
        let alias = tokens(self.out.text(body)).take(2).collect::<Vec<_>>();
        if let ([word], None) = (&alias[..], &parameters)
            && word.is_word()
            && !word.is_macro()
        {
            let value = self.out.name(ScopeId::FILE, word.text);
            self.out.bind(ScopeId::FILE, self.out.text(name), value, name);
        }

        let scope = self.out.body(id);
        for parameter in parameters.unwrap_or_default() {
            self.out.bind(scope, self.out.text(parameter), self.foreign, parameter);
        }
        let (text, mut line, mut counted) = (self.out.text(body), line(body), 0);
        let words = Vec::from_iter(tokens(text).filter(|token| token.text != "\\"));
        for (at, pair) in words.windows(2).enumerate() {
            let (word, next) = (pair[0], pair[1]);
            if next.text != "(" || !word.is_word() || KEYWORDS.contains(&word.text) {
                continue;
            }
            let before = text[..word.start].trim_end();
            let callee = match at.checked_sub(1).map(|before| words[before].text) {
                Some("#") => continue,
                Some("." | "::") => self.out.member(self.unknown, word.text),
                _ if before.ends_with("->") => self.out.member(self.unknown, word.text),
                _ => self.out.name(scope, word.text),
            };
            line += text[counted..word.start].matches('\n').count() as u32;
            counted = word.start;
            let (arguments, passes) = (u8::MAX, List::default());
            self.out.facts.calls.push(Call { callee, scope, line, arguments, passes });
        }
        Some(())
    }
}
