//! What links the files of a view: who defines, calls, imports and inherits what.
//!
//! No edge is stored. A question finds the files that mention a name, and works out what the name
//! means in each.

mod callers;
mod dependents;
mod guess;
mod linkage;
mod lookup;
mod members;
mod modules;
mod names;
mod overloads;
mod python;
mod readers;
mod table;
mod traits;
mod values;

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::dependents::{IMPACT_DEPTH, Impact};
use self::modules::{Module, Modules};
use self::table::Tables;
use self::values::{Site, Value};
use crate::answer::Symbol;
use crate::facts::{Definition, DefinitionId, ExpressionId, Facts, Mention, ScopeId};
use crate::language::Language;
use crate::view::{FileId, View};

/// How many steps of resolution may wait on each other.
const MAX_DEPTH: u32 = 96;
/// More files than this are loaded on all cores.
const MANY_FILES: usize = 3;

/// The graph of one view. It remembers what it has worked out, so use one for related questions.
pub struct Graph<'v> {
    view: &'v View,
    modules: Modules<'v>,
    depth: Cell<u32>,
    /// The class that `self` is of, while a method that it inherits is read on its behalf.
    heir: Cell<Option<Place>>,
    tables: Tables<'v>,
    values: Memo<(Site, ExpressionId, Option<Place>), Vec<Value>>,
    wildcards: Memo<(FileId, ScopeId, &'v str), Vec<Value>>,
    packages: Memo<Module, Vec<FileId>>,
    aliases: Memo<Place, Vec<&'v str>>,
    bodies: Memo<Place, Vec<(FileId, ScopeId)>>,
    lineages: Memo<Place, members::Lineage>,
}

type Memo<K, V> = RefCell<FxHashMap<K, V>>;

/// A definition of the view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Place {
    file: FileId,
    id: DefinitionId,
}

impl<'v> Graph<'v> {
    /// A graph of which nothing is worked out yet.
    pub fn new(view: &'v View) -> Self {
        Self {
            view,
            modules: Modules::new(view),
            depth: Cell::new(0),
            heir: Cell::new(None),
            tables: Tables::new(view),
            values: Memo::default(),
            wildcards: Memo::default(),
            packages: Memo::default(),
            aliases: Memo::default(),
            bodies: Memo::default(),
            lineages: Memo::default(),
        }
    }

    /// The definitions of a file that are not inside a function, in the order of the text.
    pub fn outline(&self, path: &str) -> Vec<Symbol> {
        let places = self.view.find(path).into_iter().flat_map(|file| self.places(file));
        places.filter(|place| !self.is_local(*place)).map(|place| self.symbol(place)).collect()
    }

    /// Works something out once. Asked again from within, or too deep down, it is empty.
    fn remember<K: Hash + Eq + Clone, V: Clone + Default>(
        &self,
        memo: &Memo<K, V>,
        key: K,
        work: impl FnOnce() -> V,
    ) -> V {
        if let Some(known) = memo.borrow().get(&key) {
            return known.clone();
        }
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            return V::default();
        }
        memo.borrow_mut().insert(key.clone(), V::default());
        self.depth.set(depth + 1);
        let value = work();
        self.depth.set(depth);
        memo.borrow_mut().insert(key, value.clone());
        value
    }

    fn facts(&self, file: FileId) -> &'v Facts {
        self.view.facts_ref(file)
    }

    fn language(&self, file: FileId) -> Language {
        self.view.file(file).language
    }

    /// A place is only ever made from a definition that exists.
    fn definition(&self, place: Place) -> &'v Definition {
        &self.view.outline(place.file).definitions[place.id.0 as usize]
    }

    fn place(&self, file: FileId, id: DefinitionId) -> Option<Place> {
        self.view.outline(file).definition(id).map(|_| Place { file, id })
    }

    fn places(&self, file: FileId) -> impl Iterator<Item = Place> + use<> {
        (0..self.view.outline(file).definitions.len() as u32)
            .map(move |id| Place { file, id: DefinitionId(id) })
    }

    fn name(&self, place: Place) -> &'v str {
        self.view.outline(place.file).string(self.definition(place).name)
    }

    fn qualified(&self, place: Place) -> String {
        self.view.outline(place.file).qualified(self.definition(place))
    }

    /// Every definition of a bare name.
    fn named(&self, name: &str) -> Vec<Place> {
        let view = self.view;
        let in_file = |&file: &FileId| {
            let facts = view.outline(file);
            let name = facts.find(name);
            let named = facts.definitions.iter().zip(0..).filter(move |it| Some(it.0.name) == name);
            named.map(move |(_, id)| Place { file, id: DefinitionId(id) })
        };
        match view.mentioning(Mention::Defines, name) {
            files if files.len() > MANY_FILES => files.par_iter().flat_map_iter(in_file).collect(),
            files => files.iter().flat_map(in_file).collect(),
        }
    }

    /// The files that mention `name`, among those whose code can refer to that of `near`.
    fn mentioning(&self, how: Mention, name: &str, near: FileId) -> Vec<FileId> {
        let mut files = self.view.mentioning(how, name);
        files.retain(|file| self.can_link(*file, near));
        self.tables.prepare(&files);
        files
    }

    fn can_link(&self, one: FileId, other: FileId) -> bool {
        let family = |file| match self.language(file) {
            Language::Tsx | Language::JavaScript => Language::TypeScript,
            Language::C => Language::Cpp,
            language => language,
        };
        family(one) == family(other)
    }

    /// The definitions around a scope, innermost first.
    fn owners(&self, file: FileId, scope: ScopeId) -> impl Iterator<Item = Place> {
        let around = self.view.outline(file).outwards(scope);
        around.filter_map(move |(_, scope)| self.place(file, scope.owner?))
    }

    fn is_local(&self, place: Place) -> bool {
        self.owners(place.file, self.definition(place).scope)
            .any(|owner| self.definition(owner).kind.is_function())
    }

    fn is_test(&self, place: Place) -> bool {
        let mut around = self.owners(place.file, self.definition(place).scope).chain([place]);
        self.view.file(place.file).is_test || around.any(|owner| self.definition(owner).is_test)
    }

    fn symbol(&self, place: Place) -> Symbol {
        let (facts, definition) = (self.view.outline(place.file), self.definition(place));
        Symbol {
            path: self.view.file(place.file).path.clone(),
            line: definition.line,
            first_line: definition.first_line,
            last_line: definition.last_line,
            name: self.qualified(place),
            kind: definition.kind,
            signature: facts.string(definition.signature).to_owned(),
            summary: definition.summary.map(|summary| facts.string(summary).to_owned()),
            test: self.is_test(place),
        }
    }
}
