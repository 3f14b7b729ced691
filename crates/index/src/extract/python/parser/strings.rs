//! The rules for Python's strings.

use super::tokens::quote_length;
use super::{Kind, Parsed, Parser, Span, Syntax};

impl Parser<'_> {
    /// One string, or several in a row.
    pub(super) fn strings(&mut self) -> Parsed {
        let (start, mut count) = (self.start(), 0);
        while matches!(self.next.kind, Kind::String | Kind::FormatStart) {
            let is_plain = self.next.kind == Kind::String;
            self.node(Syntax::String, if is_plain { Self::content } else { Self::fields })?;
            count += 1;
        }
        if count > 1 { self.finish(start, Syntax::Literal) } else { Some(()) }
    }

    fn content(&mut self) -> Parsed {
        let span = self.next.span;
        let whole = self.source.as_bytes().get(span.start as usize..span.end as usize)?;
        let prefix = whole.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let quote = quote_length(whole.get(prefix..)?) as u32;
        let (start, end) = (span.start + prefix as u32 + quote, span.end - quote);
        if start < end {
            self.tree.add(self.tree.mark(), Syntax::Content, Span { start, end, ..span });
        }
        self.pass(Kind::String)
    }

    fn fields(&mut self) -> Parsed {
        self.advance();
        while self.pass(Kind::FormatEnd).is_none() {
            self.yielded(Self::expressions)?;
            self.eat("=");
            self.pass(Kind::FieldEnd)?;
        }
        Some(())
    }
}
