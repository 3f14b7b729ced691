//! A parser for ordinary, well-formed Python, many times as quick as tree-sitter.
//!
//! It gives up at the first thing that it does not know: an error, Python 2, `match`, `type`, type
//! parameters, or deep nesting. Tree-sitter then reads the file, and gives a tree of the same form.

mod expressions;
mod statements;
mod strings;
mod tokens;

use self::tokens::{Kind, Token};
use super::syntax::{Field, Syntax};
use super::tree::{Mark, Span, Tree};

/// How deep blocks and expressions may nest.
const MAX_DEPTH: u32 = 48;

/// Whether a rule has matched.
type Parsed = Option<()>;

struct Parser<'t> {
    source: &'t str,
    /// The token that comes next, its text, and those after it.
    next: Token,
    text: &'t str,
    rest: std::vec::IntoIter<Token>,
    /// Where the token before it stands.
    passed: Span,
    tree: Tree,
    depth: u32,
}

/// Where a node begins, among the nodes and in the text.
#[derive(Clone, Copy)]
struct Start(Mark, Span);

pub(super) fn parse(source: &str) -> Option<Tree> {
    let (rest, tree) = (tokens::of(source)?.into_iter(), Tree::default());
    let (next, passed) = Default::default();
    let mut parser = Parser { source, next, text: "", rest, passed, tree, depth: 0 };
    parser.advance();
    parser.node(Syntax::Other, |parser| parser.statements(Kind::End))?;
    Some(parser.tree)
}

impl Parser<'_> {
    fn advance(&mut self) {
        self.passed = self.next.span;
        self.next = self.rest.next().unwrap_or_default();
        self.text = self.next.spelling(self.source);
    }

    /// Whether `text` follows the next token.
    fn is_before(&self, text: &str) -> bool {
        self.rest.as_slice().first().is_some_and(|it| it.spelling(self.source) == text)
    }

    /// Passes a keyword or a symbol, if it comes next.
    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        self.expect(text).is_some()
    }

    #[inline]
    fn expect(&mut self, text: &str) -> Parsed {
        (self.text == text).then(|| self.advance())
    }

    fn pass(&mut self, kind: Kind) -> Parsed {
        (self.next.kind == kind).then(|| self.advance())
    }

    fn start(&self) -> Start {
        Start(self.tree.mark(), self.next.span)
    }

    /// Makes one node of all that was read since a start.
    fn finish(&mut self, Start(mark, first): Start, syntax: Syntax) -> Parsed {
        self.tree.add(mark, syntax, Span { start: first.start, line: first.line, ..self.passed });
        Some(())
    }

    /// Makes one node of all that `rule` reads.
    fn node(&mut self, syntax: Syntax, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let start = self.start();
        rule(self)?;
        self.finish(start, syntax)
    }

    /// Makes a node of the next token, and of all that `rule` reads after it.
    fn led(&mut self, syntax: Syntax, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let start = self.start();
        self.advance();
        rule(self)?;
        self.finish(start, syntax)
    }

    fn leaf(&mut self, syntax: Syntax) -> Parsed {
        self.led(syntax, |_| Some(()))
    }

    fn name(&mut self) -> Parsed {
        self.node(Syntax::Identifier, |parser| parser.pass(Kind::Name))
    }

    fn field(&mut self, field: Field, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        rule(self).map(|()| self.tree.label(field))
    }

    /// Reads `rule` if `text` comes before it.
    fn after(&mut self, text: &str, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.eat(text) { rule(self) } else { Some(()) }
    }

    /// One or more of `item`, with commas between them.
    fn separated(&mut self, item: impl Fn(&mut Self) -> Parsed) -> Parsed {
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        Some(())
    }

    /// Any number of `item` up to `end`, which is not passed. A comma may follow the last.
    fn until(&mut self, end: &str, item: impl Fn(&mut Self) -> Parsed) -> Parsed {
        while self.text != end {
            item(self)?;
            if !self.eat(",") {
                break;
            }
        }
        Some(())
    }

    /// Every rule that can lead back to itself goes through here.
    fn deeper(&mut self, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        (self.depth < MAX_DEPTH).then(|| self.depth += 1)?;
        rule(self).map(|()| self.depth -= 1)
    }
}
