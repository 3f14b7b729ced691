//! The rules for Python's statements.

use super::{Field, Kind, Parsed, Parser, Syntax};

impl Parser<'_> {
    pub(super) fn statements(&mut self, end: Kind) -> Parsed {
        while self.next.kind != end {
            self.statement()?;
        }
        Some(())
    }

    fn statement(&mut self) -> Parsed {
        let start = self.start();
        let is_async = self.eat("async");
        let syntax = match self.text {
            "def" => self.function().map(|()| Syntax::Function),
            "for" => self.for_loop().map(|()| Syntax::For),
            "with" => self.with().map(|()| Syntax::Other),
            _ if is_async => None,
            "@" => self.decorated().map(|()| Syntax::Decorated),
            "class" => self.class().map(|()| Syntax::Class),
            "if" => self.branches().map(|()| Syntax::Check),
            "try" => self.attempt().map(|()| Syntax::Other),
            "while" => self.while_loop().map(|()| Syntax::Other),
            _ => return self.line(),
        };
        self.finish(start, syntax?)
    }

    /// A colon, and the block after it.
    fn suite(&mut self) -> Parsed {
        self.expect(":")?;
        self.block()
    }

    fn block(&mut self) -> Parsed {
        if self.pass(Kind::Newline).is_none() {
            return self.node(Syntax::Block, Self::line);
        }
        self.pass(Kind::Indent)?;
        self.node(Syntax::Block, |it| {
            it.deeper(|it| it.statements(Kind::Dedent))?;
            it.pass(Kind::Dedent)
        })
    }

    fn decorated(&mut self) -> Parsed {
        while self.text == "@" {
            self.led(Syntax::Other, Self::expression)?;
            self.pass(Kind::Newline)?;
        }
        matches!(self.text, "async" | "class" | "def").then(|| self.statement())?
    }

    fn function(&mut self) -> Parsed {
        self.advance();
        self.field(Field::Name, Self::name)?;
        self.node(Syntax::Parameters, |it| {
            it.expect("(")?;
            it.until(")", |it| it.parameter(true))?;
            it.expect(")")
        })?;
        self.tree.label(Field::Parameters);
        self.after("->", |it| it.field(Field::ReturnType, Self::annotation))?;
        self.body()
    }

    fn class(&mut self) -> Parsed {
        self.advance();
        self.field(Field::Name, Self::name)?;
        if self.text == "(" {
            self.field(Field::Superclasses, Self::arguments)?;
        }
        self.body()
    }

    fn body(&mut self) -> Parsed {
        self.node(Syntax::Colon, |it| it.expect(":"))?;
        self.field(Field::Body, Self::block)
    }

    /// One of a function, or one of a lambda, which may have no type.
    pub(super) fn parameter(&mut self, may_have_type: bool) -> Parsed {
        let (start, may_have_default) = (self.start(), self.next.kind == Kind::Name);
        match self.text {
            "/" => return self.leaf(Syntax::Other),
            "*" => {
                self.advance();
                if self.next.kind != Kind::Name {
                    return self.finish(start, Syntax::Other);
                }
                self.name()?;
                self.finish(start, Syntax::Pattern)?;
            }
            "**" => self.led(Syntax::Parameters, Self::name)?,
            _ => self.field(Field::Name, Self::name)?,
        }
        let is_typed = may_have_type && self.eat(":");
        if is_typed {
            self.field(Field::Type, Self::annotation)?;
        }
        if may_have_default && self.eat("=") {
            self.field(Field::Value, Self::expression)?;
            return self.finish(start, Syntax::Keyword);
        }
        if is_typed { self.finish(start, Syntax::Parameters) } else { Some(()) }
    }

    fn annotation(&mut self) -> Parsed {
        self.node(Syntax::Wrapper, |it| it.starred(Self::expression))
    }

    fn branches(&mut self) -> Parsed {
        let branch = |it: &mut Self| {
            it.advance();
            it.expression()?;
            it.field(Field::Consequence, Self::suite)
        };
        branch(self)?;
        while self.text == "elif" {
            self.node(Syntax::Check, branch)?;
        }
        self.after("else", Self::suite)
    }

    fn for_loop(&mut self) -> Parsed {
        self.loop_head(Self::expressions)?;
        self.suite()?;
        self.after("else", Self::suite)
    }

    /// `for targets in source`.
    pub(super) fn loop_head(&mut self, source: fn(&mut Self) -> Parsed) -> Parsed {
        self.expect("for")?;
        self.listed(|it| it.starred(Self::operand))?;
        self.tree.turn_into_target()?;
        self.tree.label(Field::Left);
        self.expect("in")?;
        self.field(Field::Right, source)
    }

    fn while_loop(&mut self) -> Parsed {
        self.advance();
        self.expression()?;
        self.suite()?;
        self.after("else", Self::suite)
    }

    fn attempt(&mut self) -> Parsed {
        self.advance();
        self.suite()?;
        while self.text == "except" {
            self.led(Syntax::Except, |it| {
                it.eat("*");
                if it.text != ":" {
                    it.separated(Self::aliased)?;
                }
                it.suite()
            })?;
        }
        self.after("else", Self::suite)?;
        self.after("finally", Self::suite)
    }

    fn with(&mut self) -> Parsed {
        self.advance();
        self.separated(Self::aliased)?;
        self.suite()
    }

    /// The simple statements of one line.
    fn line(&mut self) -> Parsed {
        self.simple()?;
        while self.eat(";") && self.next.kind != Kind::Newline {
            self.simple()?;
        }
        self.pass(Kind::Newline)
    }

    fn simple(&mut self) -> Parsed {
        match self.text {
            "assert" => self.led(Syntax::Check, |it| it.separated(Self::expression)),
            "break" | "continue" => self.leaf(Syntax::Jump),
            "del" => self.led(Syntax::Other, Self::expressions),
            "from" => self.import_from(),
            "global" | "nonlocal" => self.led(Syntax::Other, |it| it.separated(Self::name)),
            "import" => self.led(Syntax::Import, |it| it.separated(Self::imported)),
            "pass" => self.leaf(Syntax::Other),
            "raise" => self.led(Syntax::Jump, |it| {
                it.optional(Self::expression)?;
                it.after("from", Self::expression)
            }),
            "return" => self.led(Syntax::Return, |it| it.optional(Self::expressions)),
            _ => self.node(Syntax::Statement, Self::assignment),
        }
    }

    /// An assignment of any kind, or else a plain value.
    fn assignment(&mut self) -> Parsed {
        let start = self.start();
        self.yielded(Self::expressions)?;
        let syntax = match self.text {
            "=" | ":" => Syntax::Assignment,
            "+=" | "-=" | "*=" | "/=" | "//=" | "%=" | "@=" | "**=" | "&=" | "|=" | "^="
            | "<<=" | ">>=" => Syntax::Extension,
            _ => return Some(()),
        };
        self.tree.turn_into_target()?;
        self.tree.label(Field::Left);
        self.after(":", |it| it.field(Field::Type, Self::annotation))?;
        if self.text == "=" || syntax == Syntax::Extension {
            self.advance();
            self.field(Field::Right, |it| it.deeper(Self::assignment))?;
        }
        self.finish(start, syntax)
    }

    fn import_from(&mut self) -> Parsed {
        let start = self.start();
        self.advance();
        let first = self.next.span.start as usize;
        self.node(Syntax::Other, |it| {
            let mut is_relative = false;
            while it.eat(".") || it.eat("...") {
                is_relative = true;
            }
            if is_relative && it.text == "import" { Some(()) } else { it.dotted() }
        })?;
        self.tree.label(Field::ModuleName);
        let is_future = self.source.get(first..self.passed.end as usize) == Some("__future__");
        self.expect("import")?;
        if self.text == "*" {
            self.leaf(Syntax::Other)?;
        } else if self.eat("(") {
            self.imported()?;
            self.more(")", Self::imported)?;
        } else {
            self.separated(Self::imported)?;
        }
        self.finish(start, if is_future { Syntax::Future } else { Syntax::ImportFrom })
    }

    fn imported(&mut self) -> Parsed {
        self.node(Syntax::Other, |it| {
            it.field(Field::Name, |it| it.node(Syntax::Other, Self::dotted))?;
            it.after("as", |it| it.field(Field::Alias, Self::name))
        })
    }

    fn dotted(&mut self) -> Parsed {
        self.pass(Kind::Name)?;
        while self.eat(".") {
            self.pass(Kind::Name)?;
        }
        Some(())
    }
}
