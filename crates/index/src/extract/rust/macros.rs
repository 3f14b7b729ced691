//! Rust's macros. The grammar leaves their arguments as tokens, so those are parsed again as code.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::Walker;
use crate::extract::syntax::{children, field, first};
use crate::facts::{DefinitionId, ExpressionId, Kind, ScopeId};

impl Walker<'_, '_> {
    pub(super) fn macro_rules(&mut self, node: Node, scope: ScopeId) -> Option<DefinitionId> {
        let name = field(node, "name")?;
        let id = self.out.define(scope, Kind::Macro, name, node, name.next_sibling());
        let body = self.out.body(id);
        for rule in children(node).into_iter().filter_map(|rule| field(rule, "right")) {
            self.tokens(rule, body);
        }
        Some(id)
    }

    pub(super) fn invocation(&mut self, node: Node, scope: ScopeId) -> Option<ExpressionId> {
        let name = field(node, "macro")?;
        // A variable hides no macro, and `#[macro_use]` or `#[macro_export]` needs no import.
        let callee = match name.kind() {
            "identifier" => {
                let macros = self.out.module(&format!("!{}", self.out.text(name)));
                self.out.select(Some(macros), name)
            }
            _ => self.path(name, scope)?,
        };
        self.out.call(scope, callee, name, 0);
        let value = self.tokens(*children(node).last()?, scope);
        match self.out.text(name) {
            "vec" => value,
            "format" => Some(self.out.foreign()),
            _ => None,
        }
    }

    /// Walks tokens as a tuple, an array or a block. The items in a block join `scope`.
    fn tokens(&mut self, tokens: Node, scope: ScopeId) -> Option<ExpressionId> {
        self.out.text(tokens).get(1..).filter(|inside| inside.contains(['(', '{']))?;
        let tree = self.parse_again(tokens)?;
        let root = tree.root_node();
        match first(root).and_then(first) {
            Some(block) if block.kind() == "block" && block.end_byte() == tokens.end_byte() => {
                self.block(block, scope)
            }
            _ => self.block(root, scope),
        }
    }

    fn parse_again(&mut self, tokens: Node) -> Option<Tree> {
        let mut range = tokens.range();
        let length = tokens.byte_range().len();
        self.out.facts.has_errors |= length > self.macro_budget;
        self.macro_budget = self.macro_budget.checked_sub(length)?;
        let text = self.out.source.as_bytes().get(..range.end_byte)?;
        // A `;` after the tokens makes a statement of them.
        let mut read = |from: usize, _| match from == text.len() {
            true => b";".as_slice(),
            false => text.get(from..).unwrap_or_default(),
        };
        range.end_byte += 1;
        range.end_point.column += 1;
        let parser = self.macro_parser.get_or_insert_with(Parser::new);
        parser.set_language(&tree_sitter_rust::LANGUAGE.into()).ok()?;
        parser.set_included_ranges(&[range]).ok()?;
        // Tokens that are far from Rust can keep the parser's recovery busy.
        let mut rounds = 0..=length / 8 + 8;
        let mut go_on = |_: &ParseState| {
            rounds.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
        };
        let options = ParseOptions::new().progress_callback(&mut go_on);
        parser.parse_with_options(&mut read, None, Some(options))
    }
}
