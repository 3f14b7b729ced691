//! Rust's modules: the files of `mod` trees, and crates by their names in `Cargo.toml`.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use toml::{Table, Value};

use super::{Module, folder, join, named, upwards};
use crate::facts::{Kind, Mention};
use crate::language::Language;
use crate::view::{FileId, View};

/// The files that hold the module of their folder.
const HEADS: [&str; 3] = ["mod.rs", "lib.rs", "main.rs"];

/// The crates of a view.
pub(super) struct Crates<'v> {
    view: &'v View,
    manifests: OnceCell<Manifests>,
}

#[derive(Default)]
struct Manifests {
    /// The root of each library, by the names that code may use for it.
    libraries: FxHashMap<String, FileId>,
    /// The roots that manifests give by path.
    roots: Vec<FileId>,
}

impl<'v> Crates<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self { view, manifests: OnceCell::new() }
    }

    /// A spelling is `./file` for `#[path]`, `!name` for the home of a macro, or a path.
    pub(super) fn find(&self, from: FileId, spelling: &str) -> Vec<Module> {
        if let Some(name) = spelling.strip_prefix('!') {
            return self.macro_homes(from, name).into_iter().map(Module::File).collect();
        }
        let found = match spelling.strip_prefix("./") {
            Some(path) => self.file(folder(self.path(from)), path),
            None => self.follow(from, spelling),
        };
        found.map(Module::File).into_iter().collect()
    }

    fn follow(&self, from: FileId, path: &str) -> Option<FileId> {
        let mut names = path.split("::");
        let start = match names.next()? {
            "self" => from,
            "crate" => self.root(from),
            "super" => self.parent(from)?,
            // In the edition of 2015, an import starts at the crate's root.
            name => match self.manifests().libraries.get(name) {
                Some(library) => *library,
                None => self.submodule(self.root(from), name)?,
            },
        };
        match names.collect::<Vec<_>>()[..] {
            [] => Some(start),
            ref names @ ["super", ..] => names.iter().try_fold(start, |file, _| self.parent(file)),
            ref names => self.submodule(start, &names.join("/")),
        }
    }

    fn submodule(&self, of: FileId, name: &str) -> Option<FileId> {
        let path = self.path(of);
        let own = path.strip_suffix(".rs").filter(|_| !is_head(path));
        let beside = (own.is_none() || self.parent(of).is_none()).then(|| folder(path));
        own.into_iter().chain(beside).find_map(|inside| {
            let file = self.file(inside, &format!("{name}.rs"));
            file.or_else(|| self.file(inside, &format!("{name}/mod.rs")))
        })
    }

    /// The file that declares the module of `file`. The root of a crate has none.
    fn parent(&self, file: FileId) -> Option<FileId> {
        let path = self.path(file);
        let (mut inside, mut name) = path.rsplit_once('/').unwrap_or(("", path));
        if name == "mod.rs" {
            (inside, name) = inside.rsplit_once('/').unwrap_or(("", inside));
        } else if is_head(path) && self.view.find(&format!("{inside}.rs")).is_none() {
            return None;
        }
        let name = name.trim_end_matches(".rs");
        let declares = |candidate: &FileId| {
            let facts = self.view.facts_ref(*candidate);
            let modules = facts.imports().map(|(_, module)| Vec::from_iter(facts.words(module)));
            *candidate != file
                && modules.into_iter().any(|words| match words[..] {
                    ["self", .., last] | [.., last, "rs"] => last == name,
                    _ => false,
                })
        };
        let usual = upwards(inside).take(2).flat_map(|above| {
            let heads = HEADS.into_iter().filter_map(move |head| self.file(above, head));
            self.view.find(&format!("{above}.rs")).into_iter().chain(heads)
        });
        // A test, an example or a binary may be a root under any name.
        let others = std::iter::once_with(|| self.view.mentioning(Mention::Imports, name));
        let others = others.flatten().filter(|other| {
            let is_near = upwards(inside).any(|above| above == folder(self.path(*other)));
            is_near && self.view.file(*other).language == Language::Rust
        });
        usual.chain(others).find(declares)
    }

    fn root(&self, file: FileId) -> FileId {
        let above = std::iter::successors(Some(file), |file| self.parent(*file));
        let top = above.take(32).last().unwrap_or(file);
        let inside = folder(self.path(top));
        let is_source = inside.split('/').any(|name| name == "src") && !inside.ends_with("bin");
        if is_head(self.path(top)) && !self.path(top).ends_with("mod.rs")
            || !is_source
            || self.manifests().roots.contains(&top)
        {
            return top;
        }
        // A macro may declare the module in a way that cannot be read.
        let heads = |above| self.file(above, "lib.rs").or_else(|| self.file(above, "main.rs"));
        upwards(inside).find_map(heads).unwrap_or(top)
    }

    /// The files that define a macro: this one, or else those of this crate, or else any.
    fn macro_homes(&self, from: FileId, name: &str) -> Vec<FileId> {
        let mut homes = self.view.mentioning(Mention::Defines, name);
        homes.retain(|home| {
            let facts = self.view.facts_ref(*home);
            let mut macros = facts.definitions.iter().filter(|d| d.kind == Kind::Macro);
            self.view.file(*home).language == Language::Rust
                && macros.any(|definition| facts.string(definition.name) == name)
        });
        if homes.contains(&from) {
            return vec![from];
        }
        let near = homes.iter().copied().filter(|home| self.root(*home) == self.root(from));
        Some(near.collect::<Vec<_>>()).filter(|near| !near.is_empty()).unwrap_or(homes)
    }

    fn path(&self, file: FileId) -> &'v str {
        &self.view.file(file).path
    }

    fn file(&self, folder: &str, relative: &str) -> Option<FileId> {
        self.view.find(&join(folder, relative)?)
    }

    fn manifests(&self) -> &Manifests {
        self.manifests.get_or_init(|| {
            let (mut found, mut renamed) = (Manifests::default(), Vec::new());
            for (root, text) in named(self.view, "Cargo.toml") {
                let Ok(manifest) = text.parse::<Table>() else { continue };
                let text = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
                let library = self.file(root, text("lib", "path").unwrap_or("src/lib.rs"));
                for name in [text("package", "name"), text("lib", "name")].into_iter().flatten() {
                    found.libraries.extend(library.map(|file| (name.replace('-', "_"), file)));
                }
                let binaries = manifest.get("bin").and_then(Value::as_array).into_iter().flatten();
                let binaries = binaries.filter_map(|b| self.file(root, b.get("path")?.as_str()?));
                found.roots.extend(binaries.chain(library));
                let shared = manifest.get("workspace").and_then(|table| table.get("dependencies"));
                let lists =
                    [shared, manifest.get("dependencies"), manifest.get("dev-dependencies")];
                for (alias, entry) in
                    lists.into_iter().filter_map(|list| list?.as_table()).flatten()
                {
                    let package = entry.get("package").and_then(Value::as_str);
                    renamed.extend(package.map(|p| (alias.replace('-', "_"), p.replace('-', "_"))));
                }
            }
            for (alias, package) in renamed {
                let library = found.libraries.get(&package).copied();
                found.libraries.extend(library.map(|file| (alias, file)));
            }
            found
        })
    }
}

fn is_head(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| HEADS.contains(&name))
}
