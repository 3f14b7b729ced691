//! The predicates that packs have beyond tree-sitter's own. Each relates a node to terms.

use provost_core::error::did_you_mean;
use tree_sitter::{QueryPredicate, QueryPredicateArg};

use super::form::Flaw;

/// A term, by its place among the pack's.
pub(super) type Term = usize;

/// Each predicate, with its arguments.
const USAGE: [(&str, &str); 6] = [
    ("fits?", "@node TERM"),
    ("inside?", "@node TERM"),
    ("has?", "@node TERM"),
    ("named-in?", "@node TERM [SCOPE]"),
    ("named-elsewhere?", "@node TERM"),
    ("shaped-like?", "@node KEY MODEL FIELD"),
];

#[derive(Debug, Clone, Copy)]
pub(super) struct Predicate {
    pub(super) capture: u32,
    pub(super) relation: Relation,
    /// What the relation must come to.
    pub(super) wanted: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Relation {
    /// The node is one of the term's.
    Fits(Term),
    /// One of its ancestors is.
    Inside(Term),
    /// One of its descendants is.
    Has(Term),
    /// Its text is a word in one of them, which has the same nearest `scope` around it.
    NamedIn { term: Term, scope: Option<Term> },
    /// Its text is a word in one of them in another file.
    NamedElsewhere(Term),
    /// The `key`s inside it are most of the `field`s inside a `model` of any file, and no others.
    ShapedLike { key: Term, model: Term, field: Term },
}

impl Predicate {
    pub(super) fn read(written: &QueryPredicate, terms: &[&str]) -> Result<Self, Flaw> {
        let operator = &*written.operator;
        let name = operator.strip_prefix("not-").unwrap_or(operator);
        let Some((_, usage)) = USAGE.iter().find(|(own, _)| *own == name) else {
            let known = ["eq?", "match?", "any-of?"].into_iter().chain(USAGE.map(|it| it.0));
            let what = format!("there is no predicate `#{operator}`");
            return Err(Flaw::new(0, what, did_you_mean(name, known)));
        };
        let misused = || {
            let what = format!("`#{operator}` has the wrong arguments");
            Flaw::new(0, what, format!("write (#{operator} {usage})"))
        };
        let [QueryPredicateArg::Capture(capture), named @ ..] = &*written.args else {
            return Err(misused());
        };
        let term = |argument: &QueryPredicateArg| {
            let QueryPredicateArg::String(name) = argument else { return Err(misused()) };
            terms.iter().position(|own| *own == &**name).ok_or_else(|| {
                let guess = Some(did_you_mean(name, terms.iter().copied()));
                let guess = guess.filter(|hint| hint.ends_with('?'));
                let hint = guess.unwrap_or_else(|| "define it under `terms`".to_owned());
                Flaw::new(0, format!("there is no term `{name}`"), hint)
            })
        };
        let relation = match (name, &*named.iter().map(term).collect::<Result<Vec<_>, _>>()?) {
            ("fits?", &[term]) => Relation::Fits(term),
            ("inside?", &[term]) => Relation::Inside(term),
            ("has?", &[term]) => Relation::Has(term),
            ("named-in?", &[term]) => Relation::NamedIn { term, scope: None },
            ("named-in?", &[term, scope]) => Relation::NamedIn { term, scope: Some(scope) },
            ("named-elsewhere?", &[term]) => Relation::NamedElsewhere(term),
            ("shaped-like?", &[key, model, field]) => Relation::ShapedLike { key, model, field },
            _ => return Err(misused()),
        };
        Ok(Self { capture: *capture, relation, wanted: name == operator })
    }
}

impl Relation {
    pub(super) fn terms(self) -> Vec<Term> {
        match self {
            Self::Fits(term)
            | Self::Inside(term)
            | Self::Has(term)
            | Self::NamedElsewhere(term) => {
                vec![term]
            }
            Self::NamedIn { term, scope } => [term].into_iter().chain(scope).collect(),
            Self::ShapedLike { key, model, field } => vec![key, model, field],
        }
    }

    /// Whether it may have to read the rest of the repository.
    pub(super) fn looks_elsewhere(self) -> bool {
        matches!(self, Self::NamedElsewhere(_) | Self::ShapedLike { .. })
    }
}
