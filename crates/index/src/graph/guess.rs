//! Whether a call on an unknown receiver is worth showing. A name alone is seldom enough.

use std::cell::OnceCell;

use super::values::{Site, Value};
use super::{Graph, Place};
use crate::facts::{Call, Expression};
use crate::view::FileId;

/// Methods of the languages' own types, which an unknown receiver most likely has from there.
const STOCK: &str = "add append as_ref as_str begin clear clone close collect contains copy count \
    decode default delete difference encode end endswith equals error extend filter find flush fmt \
    format from get group has index insert intersection into is_empty items iter join keys len length \
    lower map match new next open parse pop push put read remove replace reverse search send set \
    setdefault size sort split start startswith string strip sub then tostring union update upper values write";

/// Judges the unresolved calls of one definition's name.
pub(super) struct Guesser<'g, 'v> {
    graph: &'g Graph<'v>,
    target: Place,
    rivals: OnceCell<Vec<Place>>,
}

impl<'g, 'v> Guesser<'g, 'v> {
    pub(super) fn new(graph: &'g Graph<'v>, target: Place) -> Self {
        Self { graph, target, rivals: OnceCell::new() }
    }

    /// True if nothing else could be meant, or if the receiver is named after the target's type.
    pub(super) fn is_likely(&self, file: FileId, call: &Call) -> bool {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        let Expression::Member(receiver, _) = facts.expression(call.callee) else { return false };
        let takes = graph.definition(self.target).arity.filter(|_| call.arguments != u8::MAX);
        if takes.is_some_and(|(least, most)| !(least..=most).contains(&call.arguments))
            || graph.is_local(self.target) && file != self.target.file
        {
            return false;
        }
        let name = graph.name(self.target);
        let is_stock = STOCK.split(' ').any(|stock| stock.eq_ignore_ascii_case(name));
        let receivers = graph.evaluate(Site { file, line: call.line }, receiver);
        let is_suspect =
            receivers.iter().any(|it| matches!(it, Value::Foreign | Value::Container(_)));
        if self.rivals().is_empty() && !is_stock && !is_suspect {
            return true;
        }
        let hint = facts.last_name(receiver).map(|hint| facts.string(hint));
        let hint = hint.filter(|hint| !hint.ends_with("__")).map(squash);
        let Some(hint) = hint.filter(|hint| hint.len() > 2) else { return false };
        // What may well be a library's must bear the whole name: `logger` is no `QuietLogger`.
        if is_suspect && (is_stock || self.home(self.target).as_ref() != Some(&hint)) {
            return false;
        }
        // A rival that the name suits as well makes it a toss-up, unless it is only an override.
        let holder = graph.holder(self.target);
        let overrides = |rival| {
            graph
                .holder(rival)
                .zip(holder)
                .is_some_and(|(heir, base)| graph.lineage(heir).types.contains(&base))
        };
        self.suits(&hint, self.target)
            && self.rivals().iter().all(|rival| !self.suits(&hint, *rival) || overrides(*rival))
    }

    fn suits(&self, hint: &str, place: Place) -> bool {
        self.home(place).is_some_and(|home| home.ends_with(hint))
    }

    /// The squashed name of the type that holds `place`, or else of its file.
    fn home(&self, place: Place) -> Option<String> {
        let stem = || self.graph.view.file(place.file).path.rsplit(['.', '/']).nth(1);
        self.graph.qualified(place).rsplit('.').nth(1).or_else(stem).map(squash)
    }

    /// The other definitions of the name.
    fn rivals(&self) -> &[Place] {
        self.rivals.get_or_init(|| {
            let graph = self.graph;
            let own = graph.qualified(self.target);
            let mut all = graph.named(graph.name(self.target));
            all.retain(|place| {
                let is_prototype =
                    graph.definition(*place).is_declaration && graph.qualified(*place) == own;
                *place != self.target
                    && graph.can_link(place.file, self.target.file)
                    && !is_prototype
            });
            all
        })
    }
}

/// A name without case and underscores, so that `schema_editor` is `SchemaEditor`.
fn squash(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}
