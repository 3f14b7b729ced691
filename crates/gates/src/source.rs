//! The tests of a file as they are written: where each is, and what it checks.

mod cases;
mod claim;
mod code;
mod docs;
mod names;
mod outline;
mod tokens;

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

pub(crate) use self::cases::Case;
pub(crate) use self::claim::{Claim, Strength};
pub(crate) use self::code::{Check, Code};

/// A larger file is generated, and is compared by its lines.
const LARGEST_FILE: usize = 1 << 20;
/// Syntax that is nested deeper is not looked into.
const DEEPEST: usize = 150;

/// A language whose tests can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    Rust,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
}

/// One file.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) language: Language,
    pub(crate) tests: Vec<Test>,
    /// The items at the top of a Rust file that are compiled only for tests.
    pub(crate) inline: Vec<Range<usize>>,
    /// The other functions of the test code, by name.
    pub(crate) functions: Vec<(String, Code)>,
    /// Test code outside any function, such as a script of plain assertions.
    pub(crate) top: Code,
    /// The rows of the tables that tests go through.
    pub(crate) cases: Vec<Case>,
    /// The literals and calls that tests may share: all those outside them.
    pub(crate) shared: BTreeSet<String>,
}

/// One test. A table may make it many to a runner.
#[derive(Debug)]
pub(crate) struct Test {
    /// Its classes, modules or groups, and then its own.
    pub(crate) names: Vec<String>,
    pub(crate) line: usize,
    /// In bytes, with its decorators.
    pub(crate) span: Range<usize>,
    /// In Python from the first statement; elsewhere a block with its braces, or an expression.
    pub(crate) body: Range<usize>,
    /// Whether it is an example in documentation.
    pub(crate) is_doc: bool,
    pub(crate) marks: Vec<Mark>,
    pub(crate) code: Code,
}

/// A place in a file, with what is written there on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) number: usize,
    pub(crate) text: String,
}

/// Something that changes how a runner treats a test.
#[derive(Debug, Clone)]
pub(crate) struct Mark {
    pub(crate) effect: Effect,
    pub(crate) line: Line,
}

/// What a mark does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The test does not run, or its failure does not count.
    Skips,
    /// The same, on some machines.
    MaySkip,
    /// It passes by panicking.
    Inverts,
    /// The others of its file do not run.
    Focuses,
}

/// Whether a file holds tests, or what only tests use, going by its path.
pub(crate) fn is_test_file(path: &str) -> bool {
    let folder = pattern!(r"(?i)(^|/)(tests?|testdata|test[-_]data|__(tests|snapshots|mocks)__)/");
    let name = pattern!(
        r"(?x)(^|/)( test_[^/]*\.py | [^/]*_tests?\.(py|go|rs) | tests?\.(py|rs|[cm]?[jt]s) | conftest\.py
        | [^/]*[._-](test|spec)\.[cm]?[jt]sx? | test-[^/]*\.[cm]?js | [^/]*\.(snap|golden|bats)
        | test-?(util|helper)s?\.(py|[cm]?[jt]s) | expected([._-][^/]*)?\.(txt|out) | [^/]*\.expected
        | specs?/.*\.([cm]?[jt]sx?|rb) )$"
    );
    folder.is_match(path) || name.is_match(path)
}

impl Language {
    pub(crate) fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "rs" => Self::Rust,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            _ => return None,
        })
    }

    fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    pub(crate) fn parse(self, text: &str) -> Option<Tree> {
        let grammar = match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).ok()?;
        parser.parse(text, None)
    }
}

impl Source {
    /// Reads a file, unless it is in another language or too large.
    pub(crate) fn parse(path: &str, text: &str) -> Option<Self> {
        Self::parse_as(path, text, is_test_file(path))
    }

    /// The same, where more than its path tells whether the whole file is for tests.
    pub(crate) fn parse_as(path: &str, text: &str, is_test_file: bool) -> Option<Self> {
        let language = Language::of(path).filter(|_| text.len() <= LARGEST_FILE)?;
        let tree = language.parse(text)?;
        Some(outline::read(File { language, text }, tree.root_node(), is_test_file))
    }
}

impl Test {
    pub(crate) fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    pub(crate) fn mark(&self, effect: Effect) -> Option<&Line> {
        self.marks.iter().find(|mark| mark.effect == effect).map(|mark| &mark.line)
    }
}

/// The text that nodes point into.
#[derive(Clone, Copy)]
struct File<'a> {
    language: Language,
    text: &'a str,
}

impl<'a> File<'a> {
    fn text(self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn first_line(self, node: Node) -> Line {
        let text = self.text(node).lines().next().unwrap_or_default().to_owned();
        Line { number: node.start_position().row + 1, text }
    }

    fn line(self, node: Node) -> Line {
        const MOST_WORDS: usize = 40;
        let words: Vec<_> = self.text(node).split_whitespace().take(MOST_WORDS).collect();
        Line { number: node.start_position().row + 1, text: words.join(" ") }
    }
}

/// The named children of `node`, without comments.
fn children(node: Node) -> Vec<Node> {
    let is_code = |child: &Node| !child.kind().ends_with("comment");
    node.named_children(&mut node.walk()).filter(is_code).collect()
}

/// Shows `visit` each node from `root` down, in order. It says whether to look inside.
fn descend<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if visit(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}
