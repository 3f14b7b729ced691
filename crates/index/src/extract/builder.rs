//! Collects the facts of one file while an extractor walks its tree.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use crate::facts::{
    Base, Binding, Call, Definition, DefinitionId, Expression, ExpressionId, Facts, Kind, List,
    Scope, ScopeId, StringId, Wildcard,
};

/// How deep a walk may recurse. What lies deeper is left out, and the file counts as partly read.
const MAX_DEPTH: u32 = 160;
/// The most bytes of a signature or a summary.
const MAX_LINE: usize = 300;

/// The facts of a file so far. Equal strings and equal expressions are stored once.
pub(crate) struct Builder<'t> {
    /// The text of the file.
    pub(crate) source: &'t str,
    /// What is collected.
    pub(crate) facts: Facts,
    /// The last line of the branch that is being walked.
    pub(crate) branch_end: u32,
    strings: FxHashMap<Box<str>, StringId>,
    expressions: FxHashMap<Expression, ExpressionId>,
    depth: u32,
}

/// A node of a syntax tree, as a stretch of its file.
pub(crate) trait Located: Copy {
    fn bytes(self) -> Range<usize>;
    fn line(self) -> u32;
    fn last_line(self) -> u32;
}

impl Located for Node<'_> {
    fn bytes(self) -> Range<usize> {
        self.byte_range()
    }

    fn line(self) -> u32 {
        self.start_position().row as u32 + 1
    }

    fn last_line(self) -> u32 {
        let end = self.end_position();
        (end.row as u32 + u32::from(end.column > 0)).max(self.line())
    }
}

/// The line on which a node starts, counted from 1.
pub(crate) fn line(node: impl Located) -> u32 {
    node.line()
}

/// The last line that holds any of a node.
pub(crate) fn last_line(node: impl Located) -> u32 {
    node.last_line()
}

impl<'t> Builder<'t> {
    /// Starts with the file's own scope, [`ScopeId::FILE`].
    pub(crate) fn new(source: &'t str) -> Self {
        let scopes = vec![Scope { parent: None, owner: None, extends: None }];
        let facts = Facts { scopes, ..Facts::default() };
        let (strings, expressions) = Default::default();
        Self { source, facts, branch_end: u32::MAX, strings, expressions, depth: 0 }
    }

    /// The finished facts.
    pub(crate) fn finish(self) -> Facts {
        self.facts
    }

    /// Whether the walk may go one level deeper. If so, [`Self::ascend`] must follow.
    pub(crate) fn descend(&mut self) -> bool {
        let may = self.depth < MAX_DEPTH;
        self.depth += u32::from(may);
        self.facts.has_errors |= !may;
        may
    }

    /// Ends what [`Self::descend`] began.
    pub(crate) fn ascend(&mut self) {
        self.depth = self.depth.saturating_sub(1);
    }

    /// The text of a node.
    pub(crate) fn text(&self, node: impl Located) -> &'t str {
        self.source.get(node.bytes()).unwrap_or_default()
    }

    /// The id of a string.
    pub(crate) fn string(&mut self, text: &str) -> StringId {
        if let Some(id) = self.strings.get(text) {
            return *id;
        }
        let id = StringId(self.facts.string_ends.len() as u32);
        self.facts.strings.push_str(text);
        self.facts.string_ends.push(self.facts.strings.len() as u32);
        self.strings.insert(text.into(), id);
        id
    }

    /// The id of an expression.
    pub(crate) fn expression(&mut self, expression: Expression) -> ExpressionId {
        *self.expressions.entry(expression).or_insert_with(|| {
            self.facts.expressions.push(expression);
            ExpressionId(self.facts.expressions.len() as u32 - 1)
        })
    }

    /// A name that is looked up from `scope`.
    pub(crate) fn name(&mut self, scope: ScopeId, name: &str) -> ExpressionId {
        let name = self.string(name);
        self.expression(Expression::Name(scope, name))
    }

    /// `of.name`.
    pub(crate) fn member(&mut self, of: ExpressionId, name: &str) -> ExpressionId {
        let name = self.string(name);
        self.expression(Expression::Member(of, name))
    }

    /// A module, as an import spells it.
    pub(crate) fn module(&mut self, spelling: &str) -> ExpressionId {
        let spelling = self.string(spelling);
        self.expression(Expression::Module(spelling))
    }

    /// `self` or `this`, as seen from `scope`.
    pub(crate) fn this(&mut self, scope: ScopeId) -> ExpressionId {
        let own = self.expression(Expression::OwnType(scope));
        self.expression(Expression::Instance(own))
    }

    /// Opens the scope of a block or a closure.
    pub(crate) fn block(&mut self, parent: ScopeId) -> ScopeId {
        self.open(Scope { parent: Some(parent), owner: None, extends: None })
    }

    /// Opens a scope whose definitions become members of the type `extends`.
    pub(crate) fn extension(&mut self, parent: ScopeId, extends: ExpressionId) -> ScopeId {
        self.open(Scope { parent: Some(parent), owner: None, extends: Some(extends) })
    }

    /// Opens the body of a definition.
    pub(crate) fn body(&mut self, owner: DefinitionId) -> ScopeId {
        let parent = Some(self.definition(owner).scope);
        let body = self.open(Scope { parent, owner: Some(owner), extends: None });
        self.definition(owner).body = Some(body);
        body
    }

    fn open(&mut self, scope: Scope) -> ScopeId {
        self.facts.scopes.push(scope);
        ScopeId(self.facts.scopes.len() as u32 - 1)
    }

    /// Adds the definition `whole`, whose signature ends where `body` starts. The rest is set
    /// through [`Self::definition`].
    pub(crate) fn define<N: Located>(
        &mut self,
        scope: ScopeId,
        kind: Kind,
        name: N,
        whole: N,
        body: Option<N>,
    ) -> DefinitionId {
        let end = body.map_or(whole.bytes().end, |body| body.bytes().start);
        let header = self.source.get(whole.bytes().start..end).unwrap_or_default();
        let definition = Definition {
            name: self.string(self.text(name)),
            kind,
            scope,
            body: None,
            line: line(name),
            first_line: line(whole),
            last_line: last_line(whole),
            signature: self.one_line(header),
            summary: None,
            gives: None,
            arity: None,
            takes: List::default(),
            is_test: false,
            is_declaration: false,
            is_private: false,
        };
        self.facts.definitions.push(definition);
        DefinitionId(self.facts.definitions.len() as u32 - 1)
    }

    /// A definition that this builder has added.
    pub(crate) fn definition(&mut self, DefinitionId(id): DefinitionId) -> &mut Definition {
        &mut self.facts.definitions[id as usize]
    }

    /// Takes a definition's summary from its documentation, which may still have comment marks.
    pub(crate) fn summarise(&mut self, id: DefinitionId, documentation: &str) {
        let lines = documentation.lines().map(|line| {
            let line = line.trim().trim_end_matches("*/");
            line.trim_start_matches(['/', '*', '!', '#']).trim()
        });
        let paragraph = lines.skip_while(|line| line.is_empty());
        let paragraph: Vec<_> = paragraph.take_while(|line| !line.is_empty()).take(6).collect();
        let paragraph = paragraph.join(" ");
        let sentence = paragraph.find(". ").map_or(&*paragraph, |stop| &paragraph[..=stop]);
        if !sentence.is_empty() {
            self.definition(id).summary = Some(self.one_line(sentence));
        }
    }

    /// The id of a text that is put on one line and cut to length.
    pub(crate) fn one_line(&mut self, text: &str) -> StringId {
        let text = &text[..text.floor_char_boundary(4 * MAX_LINE)];
        let mut joined = String::with_capacity(text.len());
        for word in text.split_whitespace() {
            if word.starts_with(')') && joined.ends_with(',') {
                joined.pop();
            } else if !(joined.is_empty() || joined.ends_with('(') || word.starts_with(')')) {
                joined.push(' ');
            }
            joined.push_str(word);
        }
        if joined.len() > MAX_LINE {
            joined.truncate(joined.floor_char_boundary(MAX_LINE));
            joined.push('…');
        }
        self.string(joined.trim_end_matches([':', ';', '=', ' ']))
    }

    /// Gives `name` a value in `scope`, on the line of `at`.
    pub(crate) fn bind(
        &mut self,
        scope: ScopeId,
        name: &str,
        value: ExpressionId,
        at: impl Located,
    ) {
        let name = self.string(name);
        let branch_end = self.branch_end;
        self.facts.bindings.push(Binding { scope, name, value, line: line(at), branch_end });
    }

    /// Brings all the names of `from` into `scope`.
    pub(crate) fn wildcard(&mut self, scope: ScopeId, from: ExpressionId, at: impl Located) {
        self.facts.wildcards.push(Wildcard { scope, from, line: line(at) });
    }

    /// Notes that the type whose body or extension is `heir` inherits from `base`.
    pub(crate) fn inherit(&mut self, heir: ScopeId, base: ExpressionId) {
        self.facts.bases.push(Base { heir, base });
    }

    /// Notes a call whose name stands at `at`, and returns what it gives.
    pub(crate) fn call(
        &mut self,
        scope: ScopeId,
        callee: ExpressionId,
        at: impl Located,
        arguments: usize,
    ) -> ExpressionId {
        let arguments = u8::try_from(arguments).unwrap_or(u8::MAX);
        let passes = List::default();
        self.facts.calls.push(Call { callee, scope, line: line(at), arguments, passes });
        self.expression(Expression::Result(callee))
    }

    /// The same, with the values of its arguments, by which an overload is chosen.
    pub(crate) fn call_with(
        &mut self,
        scope: ScopeId,
        callee: ExpressionId,
        at: impl Located,
        values: &[ExpressionId],
    ) -> ExpressionId {
        let passes = self.list(values);
        self.facts.calls.push(Call { callee, scope, line: line(at), arguments: passes.1, passes });
        self.expression(Expression::Outcome(self.facts.calls.len() as u32 - 1))
    }

    /// Stores the first 255 of `items`.
    pub(crate) fn list(&mut self, items: &[ExpressionId]) -> List {
        let list = List(self.facts.lists.len() as u32, items.len().try_into().unwrap_or(u8::MAX));
        self.facts.lists.extend(items.iter().take(list.1.into()));
        list
    }

    /// A value of a type of the language's own, such as `int`.
    pub(crate) fn primitive(&mut self, name: &str) -> ExpressionId {
        let language = self.expression(Expression::Foreign);
        let primitive = self.member(language, name);
        self.expression(Expression::Instance(primitive))
    }
}
