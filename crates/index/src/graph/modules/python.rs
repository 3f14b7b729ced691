//! Python's modules. `sys.path` is not known, so the layout of the tree stands in for it.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::{Module, folder, join, upwards};
use crate::language::Language;
use crate::view::{FileId, View};

/// The folders from which absolute imports may start.
pub(super) struct Roots<'v> {
    view: &'v View,
    /// For each outermost package, and each module right under a `src`, the folders that hold one.
    by_name: OnceCell<FxHashMap<&'v str, Vec<&'v str>>>,
}

impl<'v> Roots<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self { view, by_name: OnceCell::new() }
    }

    pub(super) fn find(&self, from: FileId, spelling: &str) -> Vec<Module> {
        let here = folder(&self.view.file(from).path);
        let dotted = spelling.trim_start_matches('.');
        let path = dotted.replace('.', "/");
        if let Some(levels) = (spelling.len() - dotted.len()).checked_sub(1) {
            let base = upwards(here).nth(levels);
            return Vec::from_iter(base.and_then(|base| self.at(base, &path)));
        }
        // Inside a package, `import json` never means the `json.py` next door.
        let above = upwards(here).filter(|root| root.is_empty() || !self.is_package(root));
        let top = dotted.split('.').next().unwrap_or_default();
        let mut elsewhere = self.by_name().get(top).cloned().unwrap_or_default();
        let shared =
            |root: &str| root.split('/').zip(here.split('/')).take_while(|(a, b)| a == b).count();
        elsewhere.sort_by_key(|root| (std::cmp::Reverse(shared(root)), root.len()));
        let mut namespace = None;
        for root in above.chain(elsewhere) {
            match self.at(root, &path) {
                Some(file @ Module::File(_)) => return vec![file],
                folder => namespace = namespace.or(folder),
            }
        }
        Vec::from_iter(namespace)
    }

    pub(super) fn child(&self, module: &Module, name: &str) -> Vec<Module> {
        let package = match module {
            Module::File(file) => package_of(&self.view.file(*file).path),
            Module::Folder(_, path) => Some(&**path),
            Module::Package(_) => None,
        };
        Vec::from_iter(package.and_then(|package| self.at(package, name)))
    }

    /// The module at `relative`, in Python's own order of preference.
    fn at(&self, root: &str, relative: &str) -> Option<Module> {
        let path = join(root, relative)?;
        let mut files = ["/__init__.py", ".py", "/__init__.pyi", ".pyi"].iter();
        let file =
            files.find_map(|end| self.view.find(format!("{path}{end}").trim_start_matches('/')));
        file.map(Module::File).or_else(|| {
            let has_python =
                self.view.under(&path).any(|id| self.view.file(id).language == Language::Python);
            has_python.then(|| Module::Folder(Language::Python, path.as_str().into()))
        })
    }

    fn is_package(&self, path: &str) -> bool {
        self.view.find(&format!("{path}/__init__.py")).is_some()
    }

    fn by_name(&self) -> &FxHashMap<&'v str, Vec<&'v str>> {
        self.by_name.get_or_init(|| {
            let mut roots = FxHashMap::<_, Vec<_>>::default();
            for file in self.view.files().iter().filter(|file| file.language == Language::Python) {
                let package = package_of(&file.path).filter(|path| !self.is_package(folder(path)));
                let in_src = upwards(&file.path).find(|path| last(folder(path)) == "src");
                for top in package.into_iter().chain(in_src) {
                    let known = roots.entry(last(top).trim_end_matches(".py")).or_default();
                    if known.last() != Some(&folder(top)) {
                        known.push(folder(top));
                    }
                }
            }
            roots
        })
    }
}

/// The package whose `__init__` is at `path`.
fn package_of(path: &str) -> Option<&str> {
    matches!(last(path), "__init__.py" | "__init__.pyi").then(|| folder(path))
}

fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
