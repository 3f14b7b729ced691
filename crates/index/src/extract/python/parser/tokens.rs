//! Python's tokens, with those that stand for its layout.

use super::super::tree::Span;
use super::{MAX_DEPTH, Parsed};

const PREFIXES: [&str; 12] = ["", "f", "r", "b", "u", "t", "br", "rb", "fr", "rf", "tr", "rt"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// A keyword, an operator or a bracket.
    Fixed,
    Number,
    /// A string with no code in it.
    String,
    /// Opens a string with code in it. Each piece of that code ends in a `FieldEnd`.
    FormatStart,
    FieldEnd,
    FormatEnd,
    Newline,
    Indent,
    Dedent,
    #[default]
    End,
}

/// One of layout stands where the code or the comment before it does.
#[derive(Clone, Copy, Default)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
}

impl Token {
    /// The text of a keyword or a symbol, and nothing for other kinds.
    pub(super) fn spelling(self, source: &str) -> &str {
        let range = self.span.start as usize..self.span.end as usize;
        if self.kind == Kind::Fixed { source.get(range).unwrap_or_default() } else { "" }
    }
}

struct Lexer<'t> {
    source: &'t str,
    at: usize,
    line: u32,
    tokens: Vec<Token>,
    /// The columns of the open blocks.
    indents: Vec<usize>,
    /// How many strings are around the code that is being read.
    depth: u32,
}

pub(super) fn of(source: &str) -> Option<Vec<Token>> {
    u32::try_from(source.len()).ok()?;
    let tokens = Vec::with_capacity(source.len() / 6);
    let mut lexer = Lexer { source, at: 0, line: 1, tokens, indents: Vec::new(), depth: 0 };
    loop {
        lexer.indentation()?;
        if lexer.rest().is_empty() {
            return Some(lexer.tokens);
        }
        lexer.code()?;
        lexer.layout(Kind::Newline);
    }
}

impl<'t> Lexer<'t> {
    fn rest(&self) -> &'t [u8] {
        self.source.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, belongs: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|byte| belongs(**byte)).count();
    }

    /// Passes one byte, which may end a line.
    fn step(&mut self) {
        self.line += u32::from(self.rest().first() == Some(&b'\n'));
        self.at += 1;
    }

    fn since(&self, start: usize, line: u32) -> Span {
        Span { start: start as u32, end: self.at as u32, line, last_line: self.line }
    }

    fn push(&mut self, kind: Kind, start: usize) {
        self.tokens.push(Token { kind, span: self.since(start, self.line) });
    }

    fn layout(&mut self, kind: Kind) {
        self.tokens.push(Token { kind, ..self.tokens.last().copied().unwrap_or_default() });
    }

    /// Goes to the next line of code, and opens or closes blocks.
    fn indentation(&mut self) -> Parsed {
        let (mut column, mut comments) = (0, Vec::new());
        loop {
            match self.rest().first() {
                Some(b' ') => column += 1,
                Some(b'\t') => column += 8,
                Some(b'\n' | b'\x0c') | None => column = 0,
                Some(b'#') => {
                    let start = self.at;
                    self.skip_while(|byte| byte != b'\n');
                    comments.push((column, self.since(start, self.line)));
                    continue;
                }
                Some(b'\\') => return None,
                Some(_) => break,
            }
            if self.rest().is_empty() {
                break;
            }
            self.step();
        }
        let innermost = |lexer: &Self| lexer.indents.last().copied().unwrap_or(0);
        if column > innermost(self) {
            self.indents.push(column);
            self.layout(Kind::Indent);
        }
        let mut comments = comments.into_iter().peekable();
        while let Some(closed) = self.indents.pop_if(|open| column < *open) {
            self.layout(Kind::Dedent);
            // A block keeps the comments at its end that are indented as far as it is.
            while let Some((_, span)) = comments.next_if(|(column, _)| *column >= closed) {
                self.tokens.last_mut()?.span = span;
            }
        }
        (column == innermost(self)).then_some(())
    }

    /// Reads to the end of a logical line or, in a string, of a field's expression.
    fn code(&mut self) -> Parsed {
        let (is_field, mut brackets) = (self.depth > 0, 0_u32);
        loop {
            let start = self.at;
            match self.rest() {
                [b' ' | b'\t' | b'\x0c', ..] => self.at += 1,
                [] | [b'\n', ..] if brackets == 0 && !is_field => return Some(()),
                [b'\n', ..] => self.step(),
                [b'\\', b'\n', ..] => (self.at, self.line) = (start + 2, self.line + 1),
                [b'#', ..] => self.skip_while(|byte| byte != b'\n'),
                [b'"' | b'\'', ..] => self.string(start)?,
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
                [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => self.word()?,
                rest @ [b'}' | b':' | b'!', ..]
                    if is_field && brackets == 0 && !rest.starts_with(b"!=") =>
                {
                    return Some(());
                }
                rest => {
                    match rest.first()? {
                        b'(' | b'[' | b'{' => brackets += 1,
                        b')' | b']' | b'}' => brackets = brackets.checked_sub(1)?,
                        _ => {}
                    }
                    self.at += symbol_length(rest);
                    self.push(Kind::Fixed, start);
                }
            }
        }
    }

    fn word(&mut self) -> Parsed {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80);
        let word = self.source.get(start..self.at)?;
        if matches!(self.rest(), [b'"' | b'\'', ..]) && !is_keyword(word) {
            return self.string(start);
        }
        (word.is_ascii() || word.chars().all(|it| it == '_' || it.is_alphanumeric()))
            .then(|| self.push(if is_keyword(word) { Kind::Fixed } else { Kind::Name }, start))
    }

    fn number(&mut self) {
        let start = self.at;
        let radix = match self.rest() {
            [b'0', b'b' | b'B', b'0' | b'1', ..] => 2,
            [b'0', b'o' | b'O', b'0'..=b'7', ..] => 8,
            [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => 16,
            _ => 10,
        };
        self.digits(if radix == 10 { 0 } else { 2 }, radix);
        if radix == 10 {
            if self.rest().starts_with(b".") {
                self.digits(1, 10);
            }
            match self.rest() {
                [b'e' | b'E', b'0'..=b'9', ..] => self.digits(1, 10),
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => self.digits(2, 10),
                _ => {}
            }
            self.at += usize::from(matches!(self.rest(), [b'j' | b'J', ..]));
        }
        self.push(Kind::Number, start);
    }

    /// Passes a mark of so many bytes, and the digits after it.
    fn digits(&mut self, mark: usize, radix: u32) {
        let is_digit = |byte: &u8| char::from(*byte).is_digit(radix);
        self.at += mark;
        while self.rest().first().is_some_and(is_digit) {
            let is_grouped = matches!(self.rest(), [_, b'_', next, ..] if is_digit(next));
            self.at += 1 + usize::from(is_grouped);
        }
    }

    /// Reads from the quote of a string whose prefix begins at `start`.
    fn string(&mut self, start: usize) -> Parsed {
        let prefix = self.source.get(start..self.at)?;
        PREFIXES.iter().find(|known| known.eq_ignore_ascii_case(prefix))?;
        let (is_format, is_raw) =
            (prefix.contains(['f', 'F', 't', 'T']), prefix.contains(['r', 'R']));
        let quote = self.rest().get(..quote_length(self.rest()))?;
        let (line, mut kind) = (self.line, Kind::String);
        self.at += quote.len();
        loop {
            self.skip_while(|byte| !matches!(byte, b'"' | b'\'' | b'\\' | b'\n' | b'{' | b'}'));
            match self.rest() {
                rest if rest.starts_with(quote) => break,
                [] => return None,
                [b'\n', ..] if quote.len() == 1 => return None,
                [b'\\', b'N', b'{', ..] if is_format && !is_raw => {
                    self.skip_while(|byte| !matches!(byte, b'}' | b'"' | b'\'' | b'\n'));
                    self.rest().starts_with(b"}").then(|| self.at += 1)?;
                }
                [b'\\', b'{' | b'}', ..] => self.at += 1,
                [b'\\', ..] | [b'{', b'{', ..] => {
                    self.at += 1;
                    self.step();
                }
                [b'}', b'}', ..] => self.at += 2,
                [b'}', ..] if is_format => return None,
                [b'{', ..] if is_format => {
                    if std::mem::replace(&mut kind, Kind::FormatEnd) == Kind::String {
                        let span = self.since(start, line);
                        self.tokens.push(Token { kind: Kind::FormatStart, span });
                    }
                    self.field()?;
                }
                _ => self.step(),
            }
        }
        self.at += quote.len();
        self.tokens.push(Token { kind, span: self.since(start, line) });
        Some(())
    }

    /// Reads `{expression!conversion:format}`, whose format may have fields of its own.
    fn field(&mut self) -> Parsed {
        (self.depth < MAX_DEPTH).then(|| self.depth += 1)?;
        self.at += 1;
        self.code()?;
        self.layout(Kind::FieldEnd);
        match self.rest() {
            [b'!', b'a' | b'r' | b's', b':' | b'}', ..] | [b':' | b'}', ..] => {}
            _ => return None,
        }
        loop {
            self.skip_while(|byte| !matches!(byte, b'{' | b'}' | b'\n'));
            match self.rest().first()? {
                b'{' => self.field()?,
                b'}' => break,
                _ => return None,
            }
        }
        self.at += 1;
        self.depth -= 1;
        Some(())
    }
}

/// The length of the quote with which `string` begins.
pub(super) fn quote_length(string: &[u8]) -> usize {
    if string.starts_with(b"'''") || string.starts_with(b"\"\"\"") { 3 } else { 1 }
}

/// A byte that begins no symbol counts as one, which no rule takes.
fn symbol_length(text: &[u8]) -> usize {
    match text {
        [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';', ..] => 1,
        [b'.', b'.', b'.', ..] => 3,
        [one @ (b'*' | b'/' | b'<' | b'>'), other, rest @ ..] if one == other => {
            2 + usize::from(rest.starts_with(b"="))
        }
        [_, b'=', ..] | [b'-', b'>', ..] => 2,
        _ => 1,
    }
}

#[rustfmt::skip]
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "False" | "None" | "True" | "and" | "as" | "assert" | "async" | "await" | "break" | "class"
            | "continue" | "def" | "del" | "elif" | "else" | "except" | "finally" | "for" | "from"
            | "global" | "if" | "import" | "in" | "is" | "lambda" | "nonlocal" | "not" | "or"
            | "pass" | "raise" | "return" | "try" | "while" | "with" | "yield"
    )
}
