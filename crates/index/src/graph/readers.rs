//! The lines that use a definition without a call: a property, a constant, a function handed on.

use super::callers::Use;
use super::guess::Guesser;
use super::{Graph, Place};
use crate::facts::Mention;

impl Graph<'_> {
    pub(super) fn readers(&self, target: Place) -> Vec<Use> {
        let guesser = Guesser::new(self, target);
        // Any object may have a field of a one-word name, and fields are no rivals to the guesser.
        let is_telling = self.is_member(target) && self.name(target).contains('_');
        let mut uses = Vec::new();
        for name in self.names_of(target) {
            for file in self.mentioning(Mention::Reads, name, target.file) {
                let facts = self.facts(file);
                let Some(id) = facts.find(name) else { continue };
                for read in facts.reads.iter().filter(|it| facts.last_name(it.callee) == Some(id)) {
                    let (reached, is_unresolved) = self.reached(file, read);
                    let guess = !reached.contains(&target);
                    let may_be = is_telling
                        && is_unresolved
                        && reached.is_empty()
                        && name == self.name(target);
                    if !guess || may_be && guesser.is_likely(file, read) {
                        uses.push(Use { file, scope: read.scope, line: read.line, guess });
                    }
                }
            }
        }
        uses
    }
}
