//! Which grammar reads a file for a pack.

use provost_core::pack::{Language, Pack};
use provost_index::language::Language as Kind;

/// The kinds of file that a pack judges, each with its grammar.
pub(super) fn all(pack: &Pack) -> Vec<(Kind, tree_sitter::Language)> {
    let of = |language: &Language| match language {
        Language::Python => vec![(Kind::Python, tree_sitter_python::LANGUAGE)],
        Language::Rust => vec![(Kind::Rust, tree_sitter_rust::LANGUAGE)],
        Language::Go => vec![(Kind::Go, tree_sitter_go::LANGUAGE)],
        Language::Java => vec![(Kind::Java, tree_sitter_java::LANGUAGE)],
        Language::JavaScript => vec![(Kind::JavaScript, tree_sitter_javascript::LANGUAGE)],
        Language::TypeScript => vec![
            (Kind::TypeScript, tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
            (Kind::Tsx, tree_sitter_typescript::LANGUAGE_TSX),
        ],
        Language::C => vec![(Kind::C, tree_sitter_c::LANGUAGE)],
        Language::Cpp => vec![(Kind::Cpp, tree_sitter_cpp::LANGUAGE)],
    };
    pack.languages.iter().flat_map(of).map(|(kind, grammar)| (kind, grammar.into())).collect()
}

/// The kind of the file at `path`, if the pack judges it. A `.h` is C unless the pack has C++.
pub(super) fn kind(pack: &Pack, path: &str) -> Option<Kind> {
    let is_c_header = path.ends_with(".h") && !pack.languages.contains(&Language::Cpp);
    let kind = if is_c_header { Kind::C } else { Kind::of(path) };
    let language = match kind {
        Kind::Python => Language::Python,
        Kind::Rust => Language::Rust,
        Kind::Go => Language::Go,
        Kind::Java => Language::Java,
        Kind::JavaScript => Language::JavaScript,
        Kind::TypeScript | Kind::Tsx => Language::TypeScript,
        Kind::C => Language::C,
        Kind::Cpp => Language::Cpp,
        Kind::Markdown | Kind::Text => return None,
    };
    pack.languages.contains(&language).then_some(kind)
}

pub(super) fn is_for(pack: &Pack, path: &str) -> bool {
    kind(pack, path).is_some()
}
