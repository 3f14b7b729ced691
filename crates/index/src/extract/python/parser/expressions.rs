//! The rules for Python's expressions.
//!
//! The walk computes nothing, so all arithmetic has one precedence.

use std::cell::OnceCell;

use super::{Field, Kind, Parsed, Parser, Start, Syntax};

impl Parser<'_> {
    /// One expression, or a tuple without brackets.
    pub(super) fn expressions(&mut self) -> Parsed {
        self.listed(|it| it.starred(Self::expression))
    }

    pub(super) fn listed(&mut self, item: impl Fn(&mut Self) -> Parsed) -> Parsed {
        let start = self.start();
        item(self)?;
        if self.text != "," {
            return Some(());
        }
        while self.eat(",") && self.is_at_value() {
            item(self)?;
        }
        self.finish(start, Syntax::Tuple)
    }

    /// Reads `rule` if a value comes next.
    pub(super) fn optional(&mut self, rule: fn(&mut Self) -> Parsed) -> Parsed {
        if self.is_at_value() { rule(self) } else { Some(()) }
    }

    fn is_at_value(&self) -> bool {
        matches!(self.next.kind, Kind::Name | Kind::Number | Kind::String | Kind::FormatStart)
            || matches!(self.text, "(" | "[" | "{" | "+" | "-" | "~" | "*" | "...")
            || matches!(self.text, "False" | "None" | "True" | "await" | "lambda" | "not")
    }

    /// Reads `rule`, which may have a star before it if it begins with a name.
    pub(super) fn starred(&mut self, rule: fn(&mut Self) -> Parsed) -> Parsed {
        if self.text != "*" {
            return rule(self);
        }
        self.led(Syntax::Splat, |it| (it.next.kind == Kind::Name).then(|| rule(it))?)
    }

    /// What stands in brackets, where any value may have a star.
    fn item(&mut self) -> Parsed {
        if self.text == "*" { self.led(Syntax::Splat, Self::expression) } else { self.expression() }
    }

    /// A `yield`, or else `rule`.
    pub(super) fn yielded(&mut self, rule: fn(&mut Self) -> Parsed) -> Parsed {
        if self.text != "yield" {
            return rule(self);
        }
        self.led(Syntax::Yield, |it| {
            if it.eat("from") { it.expression() } else { it.optional(Self::expressions) }
        })
    }

    /// An expression that may go on with `as`.
    pub(super) fn aliased(&mut self) -> Parsed {
        let start = self.start();
        self.expression()?;
        self.after("as", |it| {
            it.field(Field::Alias, |it| it.node(Syntax::Wrapper, Self::expression))?;
            it.finish(start, Syntax::As)
        })
    }

    pub(super) fn expression(&mut self) -> Parsed {
        self.deeper(|it| match it.text {
            "lambda" => it.led(Syntax::Lambda, Self::lambda),
            _ if it.is_before(":=") => it.node(Syntax::Walrus, Self::named),
            _ => it.conditional(),
        })
    }

    fn lambda(&mut self) -> Parsed {
        self.node(Syntax::Parameters, |it| it.until(":", |it| it.parameter(false)))?;
        self.tree.label(Field::Parameters);
        self.expect(":")?;
        self.expression()
    }

    /// A name, a sign and a value.
    fn named(&mut self) -> Parsed {
        self.field(Field::Name, Self::name)?;
        self.advance();
        self.field(Field::Value, Self::expression)
    }

    fn conditional(&mut self) -> Parsed {
        let start = self.start();
        self.disjunction()?;
        self.after("if", |it| {
            it.disjunction()?;
            it.expect("else")?;
            it.expression()?;
            it.finish(start, Syntax::Conditional)
        })
    }

    fn disjunction(&mut self) -> Parsed {
        self.chain(Syntax::Or, Self::conjunction, |it| it.eat("or"))
    }

    fn conjunction(&mut self) -> Parsed {
        self.chain(Syntax::And, Self::comparison, |it| it.eat("and"))
    }

    fn comparison(&mut self) -> Parsed {
        if self.text == "not" {
            return self.led(Syntax::Not, |it| it.deeper(Self::comparison));
        }
        self.chain(Syntax::Other, Self::arithmetic, |it| {
            match it.text {
                "<" | "<=" | "==" | "!=" | ">=" | ">" | "in" => it.advance(),
                "is" => _ = it.eat("is") && it.eat("not"),
                "not" if it.is_before("in") => _ = it.eat("not") && it.eat("in"),
                _ => return false,
            }
            true
        })
    }

    fn arithmetic(&mut self) -> Parsed {
        self.chain(Syntax::Binary, Self::operand, |it| {
            let is_operator = matches!(it.text, "+" | "-" | "*" | "/" | "//" | "%" | "@" | "**")
                || matches!(it.text, "&" | "|" | "^" | "<<" | ">>");
            is_operator.then(|| it.advance()).is_some()
        })
    }

    /// Operands that are joined from the left, for as long as `operator` passes one.
    fn chain(
        &mut self,
        syntax: Syntax,
        operand: impl Fn(&mut Self) -> Parsed,
        operator: impl Fn(&mut Self) -> bool,
    ) -> Parsed {
        let start = self.start();
        operand(self)?;
        while operator(self) {
            operand(self)?;
            self.finish(start, syntax)?;
        }
        Some(())
    }

    pub(super) fn operand(&mut self) -> Parsed {
        match self.text {
            "+" | "-" | "~" => return self.led(Syntax::Other, |it| it.deeper(Self::operand)),
            "await" => return self.led(Syntax::Await, |it| it.deeper(Self::operand)),
            _ => {}
        }
        let start = self.start();
        self.atom()?;
        loop {
            let syntax = match self.text {
                "." => {
                    self.tree.label(Field::Object);
                    self.advance();
                    self.field(Field::Attribute, Self::name).map(|()| Syntax::Attribute)
                }
                "(" => {
                    self.tree.label(Field::Function);
                    self.field(Field::Arguments, Self::arguments).map(|()| Syntax::Call)
                }
                "[" => {
                    self.tree.label(Field::Value);
                    self.advance();
                    self.index()?;
                    self.more("]", Self::index).map(|()| Syntax::Subscript)
                }
                _ => return Some(()),
            };
            self.finish(start, syntax?)?;
        }
    }

    fn index(&mut self) -> Parsed {
        let start = self.start();
        match self.text {
            "*" => return self.starred(Self::expression),
            ":" => {}
            _ => self.expression()?,
        }
        self.after(":", |it| {
            it.optional(Self::expression)?;
            it.after(":", |it| it.optional(Self::expression))?;
            it.finish(start, Syntax::Slice)
        })
    }

    fn atom(&mut self) -> Parsed {
        match (self.next.kind, self.text) {
            (Kind::Name, _) => self.leaf(Syntax::Identifier),
            (Kind::String | Kind::FormatStart, _) => self.strings(),
            (Kind::Number, _) | (_, "False" | "True") => self.leaf(Syntax::Literal),
            (_, "None") => self.leaf(Syntax::None),
            (_, "...") => self.leaf(Syntax::Other),
            (_, "(") => self.bracketed(")", [Syntax::Wrapper, Syntax::Tuple], |it| {
                // The items of a `with` may stand in brackets.
                if it.text == "*" { it.item() } else { it.yielded(Self::aliased) }
            }),
            (_, "[") => self.bracketed("]", [Syntax::Sequence; 2], Self::item),
            (_, "{") => {
                let has_keys = OnceCell::new();
                self.bracketed("}", [Syntax::Sequence; 2], |it| {
                    it.entry()
                        .filter(|is_keyed| has_keys.get_or_init(|| *is_keyed) == is_keyed)
                        .map(drop)
                })
            }
            _ => None,
        }
    }

    pub(super) fn arguments(&mut self) -> Parsed {
        self.bracketed(")", [Syntax::Arguments; 2], |it| match it.text {
            "**" => it.led(Syntax::Other, Self::expression),
            _ if it.is_before("=") => it.node(Syntax::Keyword, Self::named),
            _ => it.item(),
        })
    }

    /// Reads an item in braces, and returns whether it is that of a dictionary.
    fn entry(&mut self) -> Option<bool> {
        let start = self.start();
        match self.text {
            "**" => return self.led(Syntax::Other, Self::expression).map(|()| true),
            "*" => return self.item().map(|()| false),
            _ => self.expression()?,
        }
        let is_keyed = self.eat(":");
        if is_keyed {
            self.field(Field::Value, Self::expression)?;
            self.finish(start, Syntax::Pair)?;
        }
        Some(is_keyed)
    }

    /// A comprehension, or items: `single` if there is one with no comma after it.
    fn bracketed(
        &mut self,
        end: &str,
        [single, several]: [Syntax; 2],
        item: impl Fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let start = self.start();
        self.advance();
        if self.eat(end) {
            return self.finish(start, several);
        }
        let is_plain = !matches!(self.text, "*" | "**" | "yield") && !self.is_before("=");
        item(self)?;
        let syntax = match self.text {
            "async" | "for" if is_plain => return self.deeper(|it| it.comprehension(start, end)),
            "," => several,
            _ => single,
        };
        self.more(end, item)?;
        self.finish(start, syntax)
    }

    /// The items after the first, and the closing bracket.
    pub(super) fn more(&mut self, end: &str, item: impl Fn(&mut Self) -> Parsed) -> Parsed {
        self.after(",", |it| it.until(end, item))?;
        self.expect(end)
    }

    fn comprehension(&mut self, start: Start, end: &str) -> Parsed {
        self.tree.label(Field::Body);
        while !self.eat(end) {
            match self.text {
                "if" => self.led(Syntax::Other, Self::disjunction)?,
                _ => self.node(Syntax::For, |it| {
                    it.eat("async");
                    it.loop_head(Self::disjunction)
                })?,
            }
        }
        self.finish(start, Syntax::Comprehension)
    }
}
