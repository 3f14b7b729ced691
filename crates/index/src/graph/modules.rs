//! From a module, as an import spells it, to files. Each language has its own rules.

mod c;
mod go;
mod java;
mod python;
mod rust;
mod script;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::facts::Mention;
use crate::language::Language;
use crate::view::{FileId, View};

/// Something that can be imported.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Module {
    /// One file.
    File(FileId),
    /// A folder, as seen by a language: a Go package, or a Python one without `__init__.py`.
    Folder(Language, Rc<str>),
    /// The files that declare a package of this name, wherever they are.
    Package(Rc<str>),
}

/// The modules of one view.
pub(super) struct Modules<'v> {
    view: &'v View,
    found: RefCell<FxHashMap<(FileId, String), Vec<Module>>>,
    python: python::Roots<'v>,
    rust: rust::Crates<'v>,
    go: go::Packages<'v>,
    script: script::Projects<'v>,
    headers: c::Headers<'v>,
}

impl<'v> Modules<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self {
            view,
            found: RefCell::default(),
            python: python::Roots::new(view),
            rust: rust::Crates::new(view),
            go: go::Packages::new(view),
            script: script::Projects::new(view),
            headers: c::Headers::new(view),
        }
    }

    /// What `spelling` means in the file `from`. Nothing means that it is not of the project.
    pub(super) fn find(&self, from: FileId, spelling: &str) -> Vec<Module> {
        let key = (from, spelling.to_owned());
        if let Some(found) = self.found.borrow().get(&key) {
            return found.clone();
        }
        let found = match self.view.file(from).language {
            Language::Python => self.python.find(from, spelling),
            Language::Rust => self.rust.find(from, spelling),
            Language::Go => self.go.find(from, spelling),
            Language::TypeScript | Language::Tsx | Language::JavaScript => {
                self.script.find(from, spelling)
            }
            Language::Java => vec![Module::Package(spelling.into())],
            Language::C | Language::Cpp => self.headers.find(from, spelling),
            _ => Vec::new(),
        };
        self.found.borrow_mut().insert(key, found.clone());
        found
    }

    /// The module `name` inside `module`. It is asked for when `module` has no other such member.
    pub(super) fn child(&self, module: &Module, name: &str) -> Vec<Module> {
        let language = match module {
            Module::File(file) => self.view.file(*file).language,
            Module::Folder(language, _) => *language,
            Module::Package(_) => Language::Java,
        };
        match language {
            Language::Python => self.python.child(module, name),
            Language::Java => java::child(module, name),
            _ => Vec::new(),
        }
    }

    /// The module that a name means which nothing in `from` binds, such as a crate's.
    pub(super) fn unbound(&self, from: FileId, name: &str) -> Vec<Module> {
        match self.view.file(from).language {
            Language::Rust => self.find(from, name),
            Language::Java => java::package(name),
            _ => Vec::new(),
        }
    }

    /// The modules whose names `from` sees without an import: its own package.
    pub(super) fn around(&self, from: FileId) -> Option<Module> {
        let (file, facts) = (self.view.file(from), self.view.facts_ref(from));
        match file.language {
            Language::Go => Some(Module::Folder(Language::Go, folder(&file.path).into())),
            Language::Java => Some(match facts.package {
                Some(package) => Module::Package(facts.string(package).into()),
                None => Module::Folder(Language::Java, folder(&file.path).into()),
            }),
            _ => None,
        }
    }

    /// The files whose top-level names are the members of `module`.
    pub(super) fn files(&self, module: &Module) -> Vec<FileId> {
        match module {
            Module::File(file) => vec![*file],
            Module::Folder(Language::Python, _) => Vec::new(),
            Module::Folder(language, path) => {
                let is_member = |id: &FileId| {
                    let file = self.view.file(*id);
                    file.language == *language && folder(&file.path) == &**path
                };
                self.view.under(path).filter(is_member).collect()
            }
            Module::Package(name) => self.view.mentioning(Mention::Package, name),
        }
    }
}

/// The folder that holds `path`. That of the top is empty.
pub(super) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folder and the text of each file that is called `name`.
fn named<'v>(view: &'v View, name: &str) -> impl Iterator<Item = (&'v str, String)> {
    let files = view.ids().filter(move |id| view.file(*id).path.rsplit('/').next() == Some(name));
    files.filter_map(|id| Some((folder(&view.file(id).path), view.text(id)?)))
}

/// `folder` and those above it, nearest first.
pub(super) fn upwards(from: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(from), |path| (!path.is_empty()).then(|| folder(path)))
}

/// `relative` as seen from `folder`, without `.` and `..`. Nothing, if it leaves the tree.
fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
