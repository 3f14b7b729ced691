//! From the text of a source file to its facts.

pub(crate) mod builder;
mod c;
mod go;
mod java;
mod markdown;
mod preamble;
mod python;
mod rust;
mod script;
mod syntax;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use self::builder::Builder;
use crate::facts::Facts;
use crate::language::Language;

/// How long one file may take to parse. Recovery from errors can take minutes on odd input.
const PARSE_LIMIT: Duration = Duration::from_secs(10);

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// What a file defines, binds and calls. Text that does not parse gives what can be read of it.
pub fn facts(language: Language, text: &str) -> Facts {
    match language {
        Language::Python => python::facts(text),
        Language::Java => parsed(tree_sitter_java::LANGUAGE, text, java::walk),
        Language::C | Language::Cpp => c::facts(language, text),
        Language::Rust => parsed(tree_sitter_rust::LANGUAGE, text, rust::walk),
        Language::Go => parsed(tree_sitter_go::LANGUAGE, text, go::walk),
        Language::TypeScript => {
            parsed(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, text, script::walk)
        }
        Language::Tsx => parsed(tree_sitter_typescript::LANGUAGE_TSX, text, script::walk),
        Language::JavaScript => parsed(tree_sitter_javascript::LANGUAGE, text, script::walk),
        Language::Markdown => markdown::extract(text),
        _ => Builder::new(text).finish(),
    }
}

/// Parses `text` and lets `walk` collect its facts, starting at the root.
fn parsed<'t>(
    grammar: impl Into<tree_sitter::Language>,
    text: &'t str,
    walk: impl FnOnce(&mut Builder<'t>, Node),
) -> Facts {
    let tree = PARSER.with_borrow_mut(|parser| {
        // This also drops what a parse that ran out of time left behind.
        parser.set_language(&grammar.into()).ok()?;
        let start = Instant::now();
        let mut in_time = |_: &ParseState| match start.elapsed() < PARSE_LIMIT {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        let mut read = |from, _| text.as_bytes().get(from..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(options))
    });
    let mut builder = Builder::new(text);
    builder.facts.has_errors = tree.as_ref().is_none_or(|tree| tree.root_node().has_error());
    if let Some(tree) = &tree {
        walk(&mut builder, tree.root_node());
    }
    builder.finish()
}
