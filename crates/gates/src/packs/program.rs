//! A pack compiled for one grammar. All its queries become one, so that a file is walked once.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::error::did_you_mean;
use provost_core::pack::Pack;
use tree_sitter::{CaptureQuantifier, Language, Query, QueryError, QueryErrorKind};

use super::form::{self, Flaw};
use super::predicate::Predicate;

/// The hint for a name that is like none of the grammar's.
pub(super) const NO_GUESS: &str = "the grammar's node-types.json lists them";

/// Terms are worked out by recursion.
const LONGEST_CHAIN: usize = 32;

/// One of a pack's queries, by its place among the terms and then the rules.
pub(super) type Part = usize;

type Flaws = BTreeMap<Part, Flaw>;

pub(super) struct Program {
    pub(super) grammar: Language,
    /// `None` if no part is sound.
    pub(super) query: Option<Query>,
    pub(super) patterns: Vec<Pattern>,
    /// The parts that this grammar cannot run. They find nothing.
    pub(super) flaws: Flaws,
    pub(super) parts: usize,
}

pub(super) struct Pattern {
    pub(super) part: Part,
    /// The capture `@match`.
    pub(super) mark: u32,
    /// The cheap ones come first.
    pub(super) predicates: Vec<Predicate>,
}

/// The sound parts as one text, with the row at which each begins.
struct Joined {
    text: String,
    rows: Vec<(usize, Part)>,
}

impl Program {
    pub(super) fn compile(pack: &Pack, grammar: Language) -> Self {
        let queries = pack.terms.values().chain(pack.rules.iter().map(|rule| &rule.query));
        let texts = Vec::from_iter(queries.map(|query| query.text.as_str()));
        let terms = Vec::from_iter(pack.terms.keys().map(String::as_str));
        let malformed = |(part, text): (Part, &&str)| Some((part, form::check(text).err()?));
        let mut flaws = BTreeMap::from_iter(texts.iter().enumerate().filter_map(malformed));
        let (query, patterns) = loop {
            let joined = Joined::of(&texts, &flaws);
            if joined.rows.is_empty() {
                break (None, Vec::new());
            }
            match joined.compile(&grammar, &terms) {
                Ok((query, patterns)) => break (Some(query), patterns),
                Err(found) => flaws.extend(found),
            }
        };
        Self { grammar, query, patterns, flaws, parts: texts.len() }
    }
}

impl Joined {
    fn of(texts: &[&str], flaws: &Flaws) -> Self {
        let (mut joined, mut row) = (Self { text: String::new(), rows: Vec::new() }, 0);
        for (part, text) in texts.iter().enumerate().filter(|(part, _)| !flaws.contains_key(part)) {
            joined.rows.push((row, part));
            joined.text.extend([*text, "\n"]);
            row += text.matches('\n').count() + 1;
        }
        joined
    }

    /// The part that has this row, and the row within it.
    fn place(&self, row: usize) -> (Part, usize) {
        let found = self.rows.iter().rfind(|(first, _)| *first <= row);
        found.map_or((0, 0), |(first, part)| (*part, row - first))
    }

    /// It fails with at least one flaw, each of a part that it has.
    fn compile(&self, grammar: &Language, terms: &[&str]) -> Result<(Query, Vec<Pattern>), Flaws> {
        let query = Query::new(grammar, &self.text).map_err(|error| {
            let (part, row) = self.place(error.row);
            Flaws::from([(part, Flaw { row, ..explain(&error, grammar) })])
        })?;
        let (mut patterns, mut flaws) = (Vec::new(), Vec::new());
        for index in 0..query.pattern_count() {
            let before = self.text.bytes().take(query.start_byte_for_pattern(index));
            let (part, row) = self.place(before.filter(|byte| *byte == b'\n').count());
            match Pattern::read(&query, index, part, terms) {
                Ok(pattern) => patterns.push(pattern),
                Err(flaw) => flaws.push((part, Flaw { row, ..flaw })),
            }
        }
        flaws.extend(circular(&patterns, terms.len()).map(|part| {
            let what = "it is defined by itself, or by a chain of more than 32 terms";
            (part, Flaw::new(0, what, "define it by simpler terms"))
        }));
        if flaws.is_empty() { Ok((query, patterns)) } else { Err(Flaws::from_iter(flaws)) }
    }
}

impl Pattern {
    fn read(query: &Query, index: usize, part: Part, terms: &[&str]) -> Result<Self, Flaw> {
        let has = |capture: u32| {
            let count = query.capture_quantifiers(index).get(capture as usize);
            count.is_some_and(|count| *count != CaptureQuantifier::Zero)
        };
        let Some(mark) = query.capture_index_for_name("match").filter(|mark| has(*mark)) else {
            let hint = "write `@match` after the node that it is to find";
            return Err(Flaw::new(0, "a pattern marks no node", hint));
        };
        if !query.property_predicates(index).is_empty() {
            return Err(Flaw::new(0, "`#is?` and `#is-not?` have no meaning here", "use `#fits?`"));
        }
        let predicates = query.general_predicates(index).iter();
        let predicates = predicates.map(|written| Predicate::read(written, terms));
        let mut predicates = predicates.collect::<Result<Vec<_>, _>>()?;
        if !predicates.iter().all(|predicate| has(predicate.capture)) {
            let what = "a predicate tests a capture of another pattern";
            return Err(Flaw::new(0, what, "capture the node in this pattern too"));
        }
        predicates.sort_by_key(|predicate| predicate.relation.looks_elsewhere());
        Ok(Self { part, mark, predicates })
    }
}

/// One of the terms that cannot be worked out, if there is any.
fn circular(patterns: &[Pattern], terms: usize) -> Option<Part> {
    let mut needs = vec![BTreeSet::new(); terms];
    for pattern in patterns {
        if let Some(needs) = needs.get_mut(pattern.part) {
            needs.extend(pattern.predicates.iter().flat_map(|it| it.relation.terms()));
        }
    }
    let mut open = BTreeSet::from_iter(0..terms);
    for _ in 0..LONGEST_CHAIN {
        open = open.iter().copied().filter(|term| !needs[*term].is_disjoint(&open)).collect();
    }
    // Going on from any of them ends in the circle itself, and not at a term that only uses it.
    let next = |term: Part| needs[term].intersection(&open).next().copied().unwrap_or(term);
    open.first().map(|first| (0..terms).fold(*first, |term, _| next(term)))
}

fn explain(error: &QueryError, grammar: &Language) -> Flaw {
    let name = error.message.trim_matches('"');
    let unknown = |what: &str, known: Vec<&str>| {
        let guess = Some(did_you_mean(name, known)).filter(|hint| hint.ends_with('?'));
        let hint = guess.unwrap_or_else(|| NO_GUESS.to_owned());
        Flaw::new(0, format!("the grammar has no {what} `{name}`"), hint)
    };
    let column = error.column + 1;
    match error.kind {
        QueryErrorKind::NodeType => {
            let ids = (0..=u16::MAX).take(grammar.node_kind_count());
            let named = ids.filter(|id| grammar.node_kind_is_named(*id));
            unknown("node", named.filter_map(|id| grammar.node_kind_for_id(id)).collect())
        }
        QueryErrorKind::Field => {
            let ids = (1..=u16::MAX).take(grammar.field_count());
            unknown("field", ids.filter_map(|id| grammar.field_name_for_id(id)).collect())
        }
        QueryErrorKind::Structure => Flaw::new(
            0,
            format!("no tree can have the node at column {column} in that place"),
            "check its parent, its field and the order of the children",
        ),
        QueryErrorKind::Syntax => Flaw::new(
            0,
            format!("invalid syntax at column {column}"),
            "a pattern looks like (call function: (identifier) @match)",
        ),
        QueryErrorKind::Capture | QueryErrorKind::Predicate | QueryErrorKind::Language => {
            Flaw::new(0, name, "a predicate looks like (#match? @name \"^get_\")")
        }
    }
}
