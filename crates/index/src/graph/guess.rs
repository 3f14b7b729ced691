//! Whether a call on an unknown receiver is worth showing. A name alone is seldom enough.

use std::cell::OnceCell;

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
        if self.rivals().is_empty() && !is_stock {
            return true;
        }
        let hint = facts.last_name(receiver).map(|hint| squash(facts.string(hint)));
        let Some(hint) = hint.filter(|hint| hint.len() > 2) else { return false };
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

    /// Whether the type that holds `place`, or else its file, has a name that ends in `hint`.
    fn suits(&self, hint: &str, place: Place) -> bool {
        let qualified = self.graph.qualified(place);
        let stem = || self.graph.view.file(place.file).path.rsplit(['.', '/']).nth(1);
        qualified
            .rsplit('.')
            .nth(1)
            .or_else(stem)
            .is_some_and(|holder| squash(holder).ends_with(hint))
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
