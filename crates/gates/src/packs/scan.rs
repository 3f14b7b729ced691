//! Runs a program over one file, and works out its terms and rules as they are asked for.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{
    ParseOptions, ParseState, Parser, QueryCursor, QueryCursorOptions, QueryCursorState,
    StreamingIterator,
};

use super::predicate::{Relation, Term};
use super::program::{Part, Pattern, Program};
use super::spots::{Spot, Spots};

const LARGEST_FILE: usize = 1 << 20;
const MOST_MATCHES: usize = 2_000_000;
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// A file, which is parsed when it is first asked about.
pub(super) struct Scan<'p> {
    pub(super) path: String,
    pub(super) text: String,
    program: &'p Program,
    matches: OnceCell<Option<Vec<Vec<Match<'p>>>>>,
    parts: Vec<OnceCell<Spots>>,
}

/// What tree-sitter has matched, before the pack's own predicates have their say.
struct Match<'p> {
    pattern: &'p Pattern,
    captures: Vec<(u32, Spot)>,
}

/// Gives all the files of the repository that the pack can read.
pub(super) type Tree<'t, 'p> = &'t dyn Fn() -> &'t [Scan<'p>];

impl<'p> Scan<'p> {
    pub(super) fn new(program: &'p Program, path: &str, bytes: &[u8]) -> Self {
        Self {
            path: path.to_owned(),
            text: encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n"),
            program,
            matches: OnceCell::new(),
            parts: (0..program.parts).map(|_| OnceCell::new()).collect(),
        }
    }

    /// Whether it is within the limits of size and time. If not, nothing is found in it.
    pub(super) fn is_readable(&self) -> bool {
        self.matches.get_or_init(|| self.run()).is_some()
    }

    /// The nodes that a term or a rule marks.
    pub(super) fn spots(&self, part: Part, tree: Tree<'_, 'p>) -> &Spots {
        self.parts[part].get_or_init(|| {
            let all = self.matches.get_or_init(|| self.run());
            let holds = |found: &&Match<'_>| {
                found.pattern.predicates.iter().all(|it| {
                    let mut spots = found.captured(it.capture);
                    spots.all(|spot| self.relates(spot, it.relation, tree) == it.wanted)
                })
            };
            let sound = all.iter().flat_map(|all| &all[part]).filter(holds);
            sound.flat_map(|found| found.captured(found.pattern.mark)).collect()
        })
    }

    fn relates(&self, spot: Spot, relation: Relation, tree: Tree<'_, 'p>) -> bool {
        let (of, name) = (|term| self.spots(term, tree), spot.text(&self.text));
        let others = || tree().iter().filter(|other| other.path != self.path);
        match relation {
            Relation::Fits(term) => of(term).contains(spot),
            Relation::Inside(term) => of(term).around(spot).is_some(),
            Relation::Has(term) => of(term).within(spot).next().is_some(),
            Relation::NamedIn { term, scope } => {
                let home = |spot| scope.and_then(|scope| of(scope).around(spot));
                of(term).naming(name, &self.text).iter().any(|other| home(*other) == home(spot))
            }
            Relation::NamedElsewhere(term) => others()
                .filter(|other| other.text.contains(name))
                .any(|other| !other.spots(term, tree).naming(name, &other.text).is_empty()),
            Relation::ShapedLike { key, model, field } => {
                let keys = self.names_within(spot, key, tree);
                let has_model = |file: &Self| {
                    keys.iter().all(|key| file.text.contains(key))
                        && file.spots(model, tree).all().iter().any(|model| {
                            let fields = file.names_within(*model, field, tree);
                            keys.is_subset(&fields) && 2 * keys.len() > fields.len()
                        })
                };
                keys.len() > 1 && (has_model(self) || others().any(has_model))
            }
        }
    }

    fn names_within(&self, spot: Spot, term: Term, tree: Tree<'_, 'p>) -> BTreeSet<&str> {
        self.spots(term, tree).within(spot).map(|spot| spot.text(&self.text)).collect()
    }

    /// The matches of each part; `None` past a limit.
    fn run(&self) -> Option<Vec<Vec<Match<'p>>>> {
        let (program, bytes) = (self.program, self.text.as_bytes());
        let mut all = Vec::from_iter((0..program.parts).map(|_| Vec::new()));
        let Some(query) = &program.query else { return Some(all) };
        if bytes.len() > LARGEST_FILE {
            return None;
        }
        let start = Instant::now();
        let in_time = || match start.elapsed() < TIME_LIMIT {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        let mut parser = Parser::new();
        parser.set_language(&program.grammar).ok()?;
        let mut parsing = |_: &ParseState| in_time();
        let options = ParseOptions::new().progress_callback(&mut parsing);
        let mut read = |from, _| bytes.get(from..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;

        let (mut cursor, mut count) = (QueryCursor::new(), 0);
        let mut matching = |_: &QueryCursorState| in_time();
        let options = QueryCursorOptions::new().progress_callback(&mut matching);
        let mut matches = cursor.matches_with_options(query, tree.root_node(), bytes, options);
        while let Some(found) = matches.next() {
            let pattern = program.patterns.get(found.pattern_index)?;
            let captures = found.captures().iter().map(|it| (it.index, Spot::of(it.node)));
            all[pattern.part].push(Match { pattern, captures: captures.collect() });
            count += 1;
            if count > MOST_MATCHES {
                return None;
            }
        }
        in_time().is_continue().then_some(all)
    }
}

impl Match<'_> {
    fn captured(&self, capture: u32) -> impl Iterator<Item = Spot> {
        self.captures.iter().filter(move |(own, _)| *own == capture).map(|(_, spot)| *spot)
    }
}
