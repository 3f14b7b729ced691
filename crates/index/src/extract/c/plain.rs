//! Makes C and C++ parse without running the preprocessor, by blanking what is in the way.
//!
//! That is conditional directives, the branches that cannot stand side by side, and the macros that
//! adorn declarations. Every other byte keeps its place.

use std::ops::Range;

use super::tokens::{Token, tokens};

/// Words of a declaration that are neither its type nor its name.
const QUALIFIERS: &[&str] = &[
    "const",
    "consteval",
    "constexpr",
    "constinit",
    "explicit",
    "extern",
    "final",
    "friend",
    "inline",
    "mutable",
    "register",
    "static",
    "thread_local",
    "typedef",
    "typename",
    "virtual",
    "volatile",
];

const TAGS: &[&str] = &["class", "struct", "union", "enum", "namespace"];

/// Words of a type that another such word may stand before.
const NUMBERS: &[&str] = &["char", "short", "int", "long", "double"];

/// The other keywords that may stand in a declaration before its name.
const KEYWORDS: &[&str] = &["auto", "bool", "float", "signed", "unsigned", "using", "void"];

/// `source` as the grammar can read it.
pub(super) fn plain(source: &str) -> String {
    let mut text = Text(source.as_bytes().to_vec());
    let live = text.settle_branches(source);
    let mut rest = &live[..];
    while !rest.is_empty() {
        rest = text.declaration(rest);
    }
    String::from_utf8(text.0).unwrap_or_else(|_| source.to_owned())
}

struct Text(Vec<u8>);

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    /// How many tokens were live, and how many brackets open, where it began.
    live: usize,
    depth: i64,
    is_dropping: bool,
    is_inside_dropped: bool,
}

impl Text {
    fn blank(&mut self, range: Range<usize>) {
        let bytes = self.0.get_mut(range).unwrap_or_default();
        bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }

    fn blank_all(&mut self, tokens: &[Token]) {
        tokens.iter().for_each(|token| self.blank(token.range()));
    }

    /// Keeps all branches of a conditional, unless one leaves a bracket or a statement open: then
    /// the later ones would do so again. Returns the tokens that are left, without directives.
    fn settle_branches<'t>(&mut self, source: &'t str) -> Vec<Token<'t>> {
        let (mut live, mut open, mut depth) = (Vec::<Token>::new(), Vec::<Conditional>::new(), 0);
        for token in tokens(source) {
            let is_dropping = open.last().is_some_and(|it| it.is_dropping);
            let mut words = tokens(token.text.strip_prefix('#').unwrap_or_default());
            match words.next().map(|word| word.text) {
                Some("if" | "ifdef" | "ifndef") => open.push(Conditional {
                    live: live.len(),
                    depth,
                    is_dropping: is_dropping || words.map(|word| word.text).eq(["0"]),
                    is_inside_dropped: is_dropping,
                }),
                Some("else" | "elif" | "elifdef" | "elifndef") => {
                    if let Some(it) = open.last_mut() {
                        let last = live[it.live..].last().map(|last| last.text);
                        let is_whole = matches!(last, None | Some(";" | "}" | ","));
                        it.is_dropping = it.is_inside_dropped || depth != it.depth || !is_whole;
                    }
                }
                Some("endif") => drop(open.pop()),
                _ if is_dropping => {}
                Some("include") => continue,
                Some("define") => {
                    self.blank_comments(token);
                    continue;
                }
                Some(_) => {}
                None => {
                    depth += nesting(token);
                    live.push(token);
                    continue;
                }
            }
            self.blank(token.range());
        }
        live
    }

    /// The grammar takes a comment for the end of a macro.
    fn blank_comments(&mut self, directive: Token) {
        let (start, mut end) = (directive.start + 1, 0);
        for token in tokens(&directive.text[1..]) {
            if directive.text[1 + end..=token.start].contains("/*") {
                self.blank(start + end..start + token.start);
                let gap = start + end..start + token.start;
                for at in gap.filter(|at| self.0[*at] == b'\n').collect::<Vec<_>>() {
                    if self.0[at - 1] == b' ' {
                        self.0[at - 1] = b'\\';
                    }
                }
            }
            end = token.range().end;
        }
    }

    /// Bares the declaration with which `tokens` begin, and returns those after it. After the head
    /// of a class or a namespace come its members.
    fn declaration<'a, 't>(&mut self, tokens: &'a [Token<'t>]) -> &'a [Token<'t>] {
        if let Some(rest) = self.leading_macro(tokens) {
            return rest;
        }
        let (mut words, rest) = head(tokens);
        let mut rest = self.unwrap_name(&mut words, rest);
        let end = rest.first().map_or("", |token| token.text);
        let opens_type = matches!(end, "{" | ":") && words.iter().any(|it| TAGS.contains(&it.text));
        if let [.., kind, name, last] = words[..]
            && last.is_macro()
            && !(opens_type || name.is_macro() || kind.is_macro() || TAGS.contains(&kind.text))
            && !NUMBERS.contains(&name.text)
        {
            self.blank(last.range());
            self.blank_all(&rest[..if end == "(" { group(rest) } else { 0 }]);
        } else if let Some((_, before)) = words.split_last() {
            self.bare_type(before, opens_type);
        }
        if words.is_empty() && end == "{" || end == ":" && !opens_type && words.len() <= 2 {
            return &rest[1..];
        }

        let mut takes_attributes = end == "(";
        while let Some((token, after)) = rest.split_first() {
            rest = match token.text {
                ";" | "}" => return after,
                "{" if opens_type && !words.iter().any(|it| it.text == "enum") => return after,
                "{" => return &rest[group(rest)..],
                "(" => &rest[group(rest)..],
                _ if takes_attributes && token.is_macro() => {
                    let (attribute, after) = rest.split_at(invocation(rest));
                    self.blank_all(attribute);
                    after
                }
                text => {
                    takes_attributes &= token.is_word() || text == "&";
                    after
                }
            };
        }
        rest
    }

    /// Makes `f(int)` of `(f)(int)` and of `f OF((int))`. Returns the tokens after the name.
    fn unwrap_name<'a, 't>(
        &mut self,
        words: &mut Vec<Token<'t>>,
        rest: &'a [Token<'t>],
    ) -> &'a [Token<'t>] {
        let texts = Vec::from_iter(rest.iter().take(4).map(|token| token.text));
        match (&words[..], &texts[..]) {
            ([.., kind], ["(", _, ")", "("]) if rest[1].is_word() && !kind.is_macro() => {
                self.blank_all(&[rest[0], rest[2]]);
                words.push(rest[1]);
                return &rest[3..];
            }
            ([_, .., _, wrapper], ["(", "(", ..]) if !wrapper.text.contains(char::is_lowercase) => {
                self.blank_all(&[*wrapper, rest[0], rest[group(rest) - 1]]);
                words.pop();
            }
            _ => {}
        }
        rest
    }

    /// Blanks the macros among the words before a name, but for one that must be the type.
    fn bare_type(&mut self, words: &[Token], opens_type: bool) {
        let is_tagged = |at: usize| !opens_type && at > 0 && TAGS.contains(&words[at - 1].text);
        let has_type = words.iter().any(|word| !word.is_macro());
        for (at, word) in words.iter().enumerate() {
            if word.is_macro() && !is_tagged(at) && (has_type || at + 1 < words.len()) {
                self.blank(word.range());
            }
        }
        // A declaration has one type, so in `local int f()` a word in lower case is a macro too.
        let plain = Vec::from_iter(words.iter().filter(|word| !word.is_macro()));
        if let [first, _, ..] = plain[..]
            && !first.text.starts_with(char::is_uppercase)
            && !is_keyword(*first)
        {
            self.blank(first.range());
        }
    }

    /// Blanks a macro that stands before a declaration or for one, and has no `;` of its own.
    fn leading_macro<'a, 't>(&mut self, tokens: &'a [Token<'t>]) -> Option<&'a [Token<'t>]> {
        tokens.first().filter(|first| first.is_macro())?;
        let (whole, rest) = tokens.split_at(invocation(tokens));
        match (whole, rest) {
            (
                _,
                [] | [Token { text: "}" | "template" | "public" | "private" | "using", .. }, ..],
            ) => {
                self.blank_all(whole);
            }
            // As in `FLAG(int, name, 1);`, which is neither a call nor a declaration.
            ([_, _, arguments @ .., _], [Token { text: ";", .. }, ..])
                if arguments.iter().any(|it| is_keyword(*it))
                    && arguments.windows(2).any(|it| it[0].text == "," && it[1].is_literal()) =>
            {
                self.blank_all(arguments);
            }
            // As in `PUBLIC(int) f(void)`, where it wraps the type.
            ([name, open, kind, .., close], [function, Token { text: "(", .. }, ..])
                if kind.is_word() && function.is_word() && !function.is_macro() =>
            {
                self.blank_all(&[*name, *open, *close]);
            }
            ([_, _, ..], [next, ..])
                if next.is_word() && !matches!(next.text, "const" | "noexcept") =>
            {
                self.blank_all(whole);
            }
            _ => return None,
        }
        Some(rest)
    }
}

/// The words of a declaration up to its name, one for each path, and the tokens after them.
fn head<'a, 't>(tokens: &'a [Token<'t>]) -> (Vec<Token<'t>>, &'a [Token<'t>]) {
    let (mut words, mut angles) = (Vec::new(), 0_u32);
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            ";" | "{" | "}" | "operator" => return (words, &tokens[at..]),
            "<" => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            _ if angles > 0 => {}
            "(" | "=" | ":" | "," | "[" => return (words, &tokens[at..]),
            "template" => {}
            _ if !token.is_word() || QUALIFIERS.contains(&token.text) => {}
            _ if tokens.get(at + 1).is_some_and(|next| next.text == "::") => {}
            _ => words.push(*token),
        }
    }
    (words, &[])
}

fn is_keyword(word: Token) -> bool {
    [TAGS, NUMBERS, KEYWORDS].iter().any(|words| words.contains(&word.text))
}

fn nesting(token: Token) -> i64 {
    match token.text {
        "(" | "{" => 1,
        ")" | "}" => -1,
        _ => 0,
    }
}

/// How many tokens the brackets hold with which `tokens` begin, themselves included.
fn group(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let closing = tokens.iter().position(|token| {
        depth += nesting(*token);
        depth <= 0
    });
    closing.map_or(tokens.len(), |at| at + 1)
}

/// How many tokens the macro with which `tokens` begin takes up, with its arguments if it has any.
fn invocation(tokens: &[Token]) -> usize {
    match tokens {
        [_, Token { text: "(", .. }, ..] => 1 + group(&tokens[1..]),
        _ => 1,
    }
}
