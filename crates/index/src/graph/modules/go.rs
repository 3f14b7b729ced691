//! Go's packages: an import path is a module's, as its `go.mod` says, and then a folder in it.

use std::cell::OnceCell;

use super::{Module, folder, join, named, upwards};
use crate::language::Language;
use crate::view::{FileId, View};

/// The Go modules of a view.
pub(super) struct Packages<'v> {
    view: &'v View,
    /// The path and the folder of each, longest path first.
    modules: OnceCell<Vec<(String, &'v str)>>,
}

impl<'v> Packages<'v> {
    pub(super) fn new(view: &'v View) -> Self {
        Self { view, modules: OnceCell::new() }
    }

    pub(super) fn find(&self, from: FileId, spelling: &str) -> Vec<Module> {
        let here = folder(&self.view.file(from).path);
        let in_modules = self.modules().iter().filter_map(|(path, root)| {
            let rest = spelling.strip_prefix(path.as_str())?;
            (path.is_empty() || rest.is_empty() || rest.starts_with('/'))
                .then(|| join(root, rest))?
        });
        let vendored = upwards(here).filter_map(|above| join(above, &format!("vendor/{spelling}")));
        // Without a `go.mod`, the tree is some end of a path that starts with a host.
        let is_guessable = self.modules().is_empty() && spelling.contains('.');
        let ends = spelling.match_indices('/').filter(|_| is_guessable);
        let ends = ends.map(|(slash, _)| spelling[slash + 1..].to_owned());
        let packages = in_modules.chain(vendored).chain(ends);
        let is_package = |path: &String| {
            self.view.under(path).any(|id| self.view.file(id).language == Language::Go)
        };
        let found = packages.filter(is_package).take(1);
        found.map(|path| Module::Folder(Language::Go, path.into())).collect()
    }

    fn modules(&self) -> &[(String, &'v str)] {
        self.modules.get_or_init(|| {
            let modules = named(self.view, "go.mod").filter_map(|(root, text)| {
                let line = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
                let path = line.split_whitespace().next()?.trim_matches('"');
                // The packages of the standard library have no prefix.
                Some((if path == "std" { "" } else { path }.to_owned(), root))
            });
            let mut modules: Vec<_> = modules.collect();
            modules.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
            modules
        })
    }
}
