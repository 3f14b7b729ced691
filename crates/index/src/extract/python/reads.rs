//! The names and attributes that Python code uses without calling them.

use rustc_hash::FxHashSet;

use super::Walk;
use super::syntax::{Field, Syntax};
use super::tree::{Node, field, syntax};
use crate::extract::builder::line;
use crate::facts::{Call, ScopeId};

impl Walk<'_, '_> {
    /// Notes an identifier, unless it is being defined, assigned or called.
    pub(super) fn read_name(&mut self, name: Node, parent: Node, scope: ScopeId) {
        let is_first = name.start() == parent.start();
        let is_read = match syntax(parent) {
            Syntax::Call
            | Syntax::Class
            | Syntax::Function
            | Syntax::Parameters
            | Syntax::Pattern => false,
            Syntax::Assignment | Syntax::Keyword => !is_first,
            Syntax::Attribute => is_first,
            _ => true,
        };
        if is_read {
            self.names.push((scope, self.out.text(name), line(name)));
        }
    }

    pub(super) fn read_attribute(&mut self, node: Node, parent: Node, scope: ScopeId) {
        if syntax(parent) != Syntax::Call
            && let Some(name) = field(node, Field::Attribute)
        {
            let callee = self.value(node, scope);
            self.out.facts.reads.push(Call::bare(callee, scope, line(name)));
        }
    }

    /// Keeps the first read of each thing in each scope. Of bare names, it keeps those that the
    /// file defines or imports, which are far fewer than its variables.
    pub(super) fn settle_reads(&mut self) {
        let facts = &self.out.facts;
        let defined = facts.definitions.iter().map(|definition| definition.name);
        let imported = facts.bindings.iter().filter(|binding| facts.is_import(binding.value));
        let known: FxHashSet<_> = defined
            .chain(imported.map(|binding| binding.name))
            .map(|name| facts.string(name))
            .collect();
        self.names.retain(|(_, name, _)| known.contains(name));
        for (scope, name, line) in self.names.drain(..) {
            let callee = self.out.name(scope, name);
            self.out.facts.reads.push(Call::bare(callee, scope, line));
        }
        let mut seen = FxHashSet::default();
        self.out.facts.reads.retain(|read| seen.insert((read.scope, read.callee)));
    }
}
