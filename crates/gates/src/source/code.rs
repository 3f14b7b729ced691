//! The checks in a stretch of test code, and what may keep each from being reached.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tree_sitter::Node;

use super::claim::{Claim, Strength};
use super::tokens::{self, Token};
use super::{DEEPEST, Effect, File, Line, Mark, children};

/// The body of a test or of a function that tests use.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub(crate) checks: Vec<Check>,
    /// The calls whose results are not used, which may be to functions that check.
    pub(crate) calls: Vec<Call>,
    /// Whether it raises, throws or panics by itself.
    pub(crate) fails: bool,
    /// The same for code that differs only in layout and comments.
    pub(crate) fingerprint: u64,
}

/// One claim, at its place.
#[derive(Debug, Clone)]
pub(crate) struct Check {
    pub(crate) line: Line,
    pub(crate) claim: Claim,
    /// The conditions, early exits and handlers that can keep it from failing.
    pub(crate) guards: Vec<Line>,
    /// Whether it is made for each row of a table.
    pub(crate) repeats: bool,
}

/// A call as a statement. Its check is only that it ends.
#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) check: Check,
}

/// Reads the code at `nodes`, but for the parts in `left_out`, and the skips that it makes.
pub(super) fn read(
    file: File,
    nodes: &[Node],
    left_out: &[Range<usize>],
    repeats: bool,
) -> (Code, Vec<Mark>) {
    let mut reader = Reader {
        file,
        left_out,
        words: Vec::new(),
        locals: HashMap::new(),
        defined: HashMap::new(),
        guards: Vec::new(),
        loops: repeats.into(),
        code: Code::default(),
        marks: Vec::new(),
    };
    reader.words = nodes.iter().flat_map(|&node| tokens::of(file, node)).collect();
    reader.statements(nodes, 0);
    let mut hasher = DefaultHasher::new();
    reader.words.hash(&mut hasher);
    // In Python the same words at another indentation are other code.
    reader.code.checks.iter().for_each(|check| check.guards.len().hash(&mut hasher));
    let fails =
        reader.words.iter().any(|word| matches!(word.as_str(), "raise" | "throw" | "panic"));
    (Code { fails, fingerprint: hasher.finish(), ..reader.code }, reader.marks)
}

struct Reader<'a> {
    file: File<'a>,
    left_out: &'a [Range<usize>],
    words: Vec<Token>,
    /// The literals and calls that each variable was last made from.
    locals: HashMap<String, BTreeSet<String>>,
    /// The functions and classes inside the code, and whether each makes a check.
    defined: HashMap<String, bool>,
    guards: Vec<Line>,
    loops: usize,
    code: Code,
    marks: Vec<Mark>,
}

impl Reader<'_> {
    fn statements(&mut self, nodes: &[Node], depth: usize) {
        let outer = self.guards.len();
        for &node in nodes {
            let is_left_out = self.left_out.iter().any(|span| span.contains(&node.start_byte()));
            if depth < DEEPEST && !is_left_out {
                self.visit(node, depth + 1);
                self.guards.extend(self.exit(node, 0));
            }
        }
        self.guards.truncate(outer);
    }

    fn visit(&mut self, node: Node, depth: usize) {
        let (file, outer) = (self.file, (self.guards.len(), self.loops));
        let part = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let words =
            |node: Option<Node>| node.map(|node| tokens::of(file, node)).unwrap_or_default();
        let inside = children(node);
        match node.kind() {
            "assert_statement" => {
                return self
                    .check(node, Claim::of_condition(&words(inside.first().copied()), true));
            }
            "expression_statement"
            | "return_statement"
            | "macro_invocation"
            | "raise_statement" => {
                let is_check = self.call(node, &words(Some(node)));
                if is_check {
                    return;
                }
            }
            "arrow_function" => {
                let body = part(&["body"]).filter(|body| body.kind() != "statement_block");
                if body.is_some_and(|body| self.call(body, &words(Some(body)))) {
                    return;
                }
            }
            "token_tree" => self.macros_in(&inside),
            "with_item" => self.with(node),
            "with_statement" if pattern!(r"^with [\w.]*suppress\(").is_match(file.text(node)) => {
                self.guards.push(file.first_line(node));
            }
            "if_statement" | "if_expression" => {
                let condition = words(part(&["condition"]));
                if part(&["consequence"]).is_some_and(|then| self.fails(then)) {
                    self.statements(part(&["initializer"]).as_slice(), depth);
                    self.check(node, Claim::of_condition(&condition, false));
                    return self.statements(part(&["alternative"]).as_slice(), depth);
                }
                self.guards.push(file.first_line(node));
            }
            "try_statement" => {
                let swallows = |clause: &Node| {
                    let text = file.text(*clause);
                    pattern!(r"^(catch|except\s*:|except.*\b(Assertion|Base)?E(rror|xception)\b)")
                        .is_match(text)
                        && !pattern!(r"\b(raise|throw|fail)\b").is_match(text)
                };
                self.guards.extend(inside.iter().copied().find(swallows).map(|it| file.line(it)));
            }
            "for_statement" | "for_in_statement" | "for_expression" | "while_statement" => {
                self.loops += 1;
                let over = words(part(&["right", "value", "condition"])).concat();
                let is_cut = pattern!(
                    r"^(\[\]|\(\)|\(?[fF]alse\)?|range\(0\)|0\.\.0)$|\[\d*:-?\d*\]|\.(take|skip|slice|filter)\("
                );
                self.guards.extend(is_cut.is_match(&over).then(|| file.first_line(node)));
            }
            "call_expression" if file.field(node, "function").ends_with("forEach") => {
                self.loops += 1;
            }
            "function_definition"
            | "function_declaration"
            | "function_item"
            | "class_definition" => {
                return self.define(node, file.field(node, "name"), depth);
            }
            "assignment"
            | "assignment_expression"
            | "variable_declarator"
            | "let_declaration"
            | "short_var_declaration"
            | "assignment_statement" => {
                let (target, value) =
                    (part(&["left", "name", "pattern"]), part(&["right", "value"]));
                if value.is_some_and(|it| pattern!("function|closure").is_match(it.kind())) {
                    return self.define(node, target.map_or("", |target| file.text(target)), depth);
                }
                self.assign(&words(target), &words(value));
            }
            _ => {}
        }
        self.statements(&inside, depth);
        self.guards.truncate(outer.0);
        self.loops = outer.1;
    }

    /// Takes note of a statement that is a call, and says whether it was an assertion.
    fn call(&mut self, node: Node, words: &[Token]) -> bool {
        let links = tokens::chain(words);
        let Some(last) = links.last() else { return false };
        let is_skip = pattern!(r"^(skip|skipTest|SkipTest|xfail|importorskip|Skip(f|Now)?|todo)$");
        if is_skip.is_match(last.name) && links.len() <= 3 && links[0].arguments.is_none() {
            let is_sure = self.guards.is_empty() && last.name != "importorskip";
            let effect = if is_sure { Effect::Skips } else { Effect::MaySkip };
            self.marks.push(Mark { effect, line: self.file.line(node) });
        }
        let is_own_check = links.len() == 1 && self.defined.get(last.name) == Some(&true);
        let claims = match last.arguments.filter(|_| is_own_check) {
            Some(arguments) => Some(vec![Claim {
                strength: Strength::Exact,
                ..Claim::new(Strength::Runs, &[arguments])
            }]),
            None => Claim::of_call(&links, self.file.language.is_script()),
        };
        if let Some(arguments) = last.arguments.filter(|_| claims.is_none() || links.len() <= 2) {
            let mut claim = Claim::new(Strength::Runs, &[arguments]);
            claim.calls.insert(format!("{}(", last.name));
            let check = self.placed(node, claim);
            self.code.calls.push(Call { name: last.name.to_owned(), check });
        }
        claims.map(|claims| self.check(node, claims)).is_some()
    }

    /// The body of a Rust macro has no syntax but its brackets.
    fn macros_in(&mut self, parts: &[Node]) {
        for pair in parts.windows(2) {
            let name = self.file.text(pair[0]);
            if name.starts_with("assert") && pair[1].kind() == "token_tree" {
                let words = [vec![name.to_owned()], tokens::of(self.file, pair[1])].concat();
                self.call(pair[0].parent().unwrap_or(pair[0]), &words);
            }
        }
    }

    /// `with raises(…):` claims something of the statements under it.
    fn with(&mut self, item: Node) {
        let words = tokens::of(self.file, item);
        let opened = tokens::split(&words, &["as"]).first().copied().unwrap_or_default();
        let Some(mut claims) = Claim::of_call(&tokens::chain(opened), false) else { return };
        let Some(statement) = item.parent().and_then(|clause| clause.parent()) else { return };
        let body = statement.child_by_field_name("body").map(|body| tokens::of(self.file, body));
        let body = body.unwrap_or_default();
        for claim in &mut claims {
            claim.inputs.extend(tokens::literals(&body));
            claim.calls.extend(tokens::calls(&body));
        }
        self.check(statement, claims);
    }

    fn assign(&mut self, target: &[Token], value: &[Token]) {
        const MOST_VALUES: usize = 200;
        let inherited = value.iter().filter_map(|name| self.locals.get(name)).flatten().cloned();
        let values: BTreeSet<_> =
            tokens::values(value).into_iter().chain(inherited).take(MOST_VALUES).collect();
        if !target.iter().any(|token| matches!(token.as_str(), "." | "[")) {
            for name in target.iter().filter(|token| tokens::is_name(token) && *token != "mut") {
                self.locals.insert(name.clone(), values.clone());
            }
        }
    }

    fn check(&mut self, node: Node, claims: Vec<Claim>) {
        for claim in claims {
            let check = self.placed(node, claim);
            self.code.checks.push(check);
        }
    }

    fn placed(&self, node: Node, mut claim: Claim) -> Check {
        for values in claim.names.iter().filter_map(|name| self.locals.get(name)) {
            let (calls, literals): (Vec<_>, Vec<_>) =
                values.iter().cloned().partition(|it| !it.starts_with('"') && it.ends_with('('));
            let side = if calls.is_empty() { &mut claim.expected } else { &mut claim.inputs };
            side.extend(literals);
            claim.calls.extend(calls);
        }
        claim.calls.retain(|call| !self.defined.contains_key(call.trim_end_matches('(')));
        let (line, guards) = (self.file.line(node), self.guards.clone());
        Check { line, claim, guards, repeats: self.loops > 0 }
    }

    /// A function inside the code. Its checks count only if something names it.
    fn define(&mut self, node: Node, name: &str, depth: usize) {
        let (guards, checks) = (self.guards.len(), self.code.checks.len());
        let is_used_unnamed = node.parent().is_some_and(|parent| {
            parent.kind() == "decorated_definition"
                || parent.parent().is_some_and(|it| it.kind() == "class_definition")
        });
        if !is_used_unnamed && self.words.iter().filter(|word| *word == name).count() == 1 {
            self.guards.push(self.file.first_line(node));
        }
        self.statements(&children(node), depth);
        self.guards.truncate(guards);
        self.defined.insert(name.to_owned(), self.code.checks.len() > checks);
    }

    /// Whether `block` fails the test, as in Go's `if got != want { t.Errorf(…) }`.
    fn fails(&self, block: Node) -> bool {
        let failure = pattern!(
            r"(?m)^[\s{]*(\w+\.((Error|Fatal)f?|Fail(Now)?|fail)\(|raise AssertionError|panic!|throw |(sys|process)\.exit\(1)"
        );
        let text = self.file.text(block);
        failure.is_match(text) && text.lines().count() <= 8
    }

    /// The statement by which `node` may end its function or its turn of a loop.
    fn exit(&self, node: Node, depth: usize) -> Option<Line> {
        let kind = node.kind();
        let word = kind.split('_').next().unwrap_or(kind);
        if matches!(word, "return" | "break" | "continue") {
            return Some(self.file.line(node));
        }
        let is_open =
            matches!(word, "if" | "else" | "block" | "statement") || kind == "expression_statement";
        let is_check = || node.child_by_field_name("consequence").is_some_and(|it| self.fails(it));
        let inside = if is_open && depth < 6 && !is_check() { children(node) } else { Vec::new() };
        inside.into_iter().find_map(|child| self.exit(child, depth + 1))
    }
}
