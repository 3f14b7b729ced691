//! The names of each scope of a file. A question may need those of a thousand files, so they are
//! two sorted lists, and no name has an allocation of its own.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::MANY_FILES;
use crate::facts::{Binding, DefinitionId, Facts, ScopeId};
use crate::store::seal::fingerprint;
use crate::view::{FileId, View};

/// The fingerprint of a scope and a name.
type Key = u64;

/// The table of each file, made when it is first needed.
pub(super) struct Tables<'v> {
    view: &'v View,
    tables: Vec<OnceLock<Box<Table<'v>>>>,
}

pub(super) struct Table<'v> {
    definitions: Vec<(Key, DefinitionId)>,
    bindings: Vec<(Key, &'v Binding)>,
}

impl<'v> Tables<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self { view, tables: view.ids().map(|_| OnceLock::new()).collect() }
    }

    pub(super) fn of(&self, file: FileId) -> &Table<'v> {
        self.tables[file.0 as usize].get_or_init(|| Box::new(Table::of(self.view.facts_ref(file))))
    }

    /// Loads files that are about to be read, on all cores.
    pub(super) fn prepare(&self, files: &[FileId]) {
        let is_due = |file: &&FileId| self.tables[file.0 as usize].get().is_none();
        let due = Vec::from_iter(files.iter().filter(is_due));
        if due.len() > MANY_FILES {
            due.into_par_iter().for_each(|file| _ = self.of(*file));
        }
    }
}

impl<'v> Table<'v> {
    fn of(facts: &'v Facts) -> Self {
        let key = |scope, name| key(scope, facts.string(name));
        let definitions = facts.definitions.iter().zip(0..);
        let mut definitions =
            Vec::from_iter(definitions.map(|(it, id)| (key(it.scope, it.name), DefinitionId(id))));
        definitions.sort_unstable();
        let mut bindings =
            Vec::from_iter(facts.bindings.iter().map(|it| (key(it.scope, it.name), it)));
        bindings.sort_by_key(|(key, binding)| (*key, binding.line));
        Self { definitions, bindings }
    }

    /// In the order of the text.
    pub(super) fn definitions(
        &self,
        scope: ScopeId,
        name: &str,
    ) -> impl Iterator<Item = DefinitionId> {
        under(&self.definitions, key(scope, name)).iter().map(|(_, id)| *id)
    }

    /// By line.
    pub(super) fn bindings(&self, scope: ScopeId, name: &str) -> &[(Key, &'v Binding)] {
        under(&self.bindings, key(scope, name))
    }
}

fn key(scope: ScopeId, name: &str) -> Key {
    fingerprint((scope, name))
}

fn under<T>(sorted: &[(Key, T)], key: Key) -> &[(Key, T)] {
    let rest = &sorted[sorted.partition_point(|it| it.0 < key)..];
    match rest.first() {
        Some(first) if first.0 == key => &rest[..rest.partition_point(|it| it.0 == key)],
        _ => &[],
    }
}
