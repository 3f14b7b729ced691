//! Rust's macros. The grammar leaves their arguments as tokens, so those are parsed again as code.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::Walker;
use crate::extract::syntax::{children, field, first};
use crate::facts::{DefinitionId, Expression, ExpressionId, Kind, ScopeId};

/// How many `impl`s of one macro are added to the types that it is given.
const MAX_IMPLS: usize = 16;

/// What a macro makes of the types that it is given.
#[derive(Clone)]
pub(super) struct Template<'t> {
    body: ScopeId,
    /// The `$name` that its first rule has between each two commas.
    parameters: Vec<Option<&'t str>>,
    /// Each `impl $name`, with its scope and its trait.
    impls: Vec<(&'t str, ScopeId, Option<ExpressionId>)>,
}

/// The token between each two commas, where there is only one.
fn arguments(tokens: Node) -> Vec<Option<Node>> {
    let all: Vec<_> = tokens.children(&mut tokens.walk()).filter(|it| !it.is_extra()).collect();
    let inside = all.get(1..all.len().saturating_sub(1)).unwrap_or_default();
    let parts = inside.split(|token| token.kind() == ",");
    parts.map(|part| part.first().copied().filter(|_| part.len() == 1)).take(16).collect()
}

impl Walker<'_, '_> {
    pub(super) fn macro_rules(&mut self, node: Node, scope: ScopeId) -> Option<DefinitionId> {
        let name = field(node, "name")?;
        let id = self.out.define(scope, Kind::Macro, name, node, name.next_sibling());
        let body = self.out.body(id);
        let pattern = children(node).into_iter().find_map(|rule| field(rule, "left"));
        let names = pattern.into_iter().flat_map(arguments).map(|part| field(part?, "name"));
        let names: Vec<_> = names.collect();
        for name in names.iter().flatten() {
            self.known.insert((body, self.out.text(*name)));
            self.out.declare(body, *name, None);
        }
        let first_base = self.out.facts.bases.len();
        for rule in children(node).into_iter().filter_map(|rule| field(rule, "right")) {
            self.tokens(rule, body);
        }
        let parameters: Vec<_> = names.iter().map(|name| Some(self.out.text((*name)?))).collect();
        let facts = &self.out.facts;
        let scopes = facts.scopes.iter().zip((0..).map(ScopeId)).skip(body.0 as usize);
        let impls = scopes.filter_map(|(scope, id)| {
            let extended = facts.string(facts.last_name(scope.extends?)?);
            let parameter = parameters.iter().flatten().find(|name| **name == extended)?;
            let of_trait = facts.bases[first_base..].iter().find(|base| base.heir == id);
            Some((*parameter, id, of_trait.map(|link| link.base)))
        });
        let impls = impls.take(MAX_IMPLS).collect();
        self.templates.insert(self.out.text(name), Template { body, parameters, impls });
        Some(id)
    }

    /// Gives the types that a macro of this file is passed the members of its `impl`s.
    fn instantiate(&mut self, name: &str, tokens: Node, scope: ScopeId) -> Option<()> {
        let template = self.templates.get(name).filter(|it| !it.impls.is_empty())?.clone();
        for (parameter, argument) in template.parameters.into_iter().zip(arguments(tokens)) {
            let argument = argument.and_then(|argument| self.path(argument, scope));
            let (Some(parameter), Some(argument)) = (parameter, argument) else { continue };
            self.out.bind(template.body, parameter, argument, tokens);
            for (_, members, of_trait) in template.impls.iter().filter(|it| it.0 == parameter) {
                let extension = self.out.extension(scope, argument);
                let members = self.out.expression(Expression::Record(*members));
                self.out.wildcard(extension, members, tokens);
                of_trait.iter().for_each(|base| self.out.inherit(extension, *base));
            }
        }
        Some(())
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
        let tokens = *children(node).last()?;
        self.instantiate(self.out.text(name), tokens, scope);
        let value = self.tokens(tokens, scope);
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
