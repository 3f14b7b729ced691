//! A tree's live Python, found through the index and parsed only where a question leads.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use provost_index::facts::Mention;
use provost_index::view::{FileId, Flaw, View};
use provost_index::words;

use super::python::Python;

pub(super) struct Code<'a> {
    pub(super) view: &'a View,
    parsed: RefCell<HashMap<FileId, Option<Rc<Python>>>>,
}

impl<'a> Code<'a> {
    pub(super) fn new(view: &'a View) -> Self {
        Self { view, parsed: RefCell::default() }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = FileId> {
        self.view.ids().filter(|id| self.is_live(*id))
    }

    pub(super) fn path(&self, id: FileId) -> &'a str {
        &self.view.file(id).path
    }

    /// Tests have their stand-ins, and what is put aside or borrowed binds nobody.
    fn is_live(&self, id: FileId) -> bool {
        let aside = pattern!(
            r"(?ix)(^|/)( _*(archived?|archives|deprecated|backups?) | docs? | examples? | fixtures
            | _?vendor(ed)? | third[-_]party | node_modules | site-packages | \.?venv )/"
        );
        let file = self.view.file(id);
        file.path.ends_with(".py") && !file.is_test && !aside.is_match(&file.path)
    }

    pub(super) fn parse(&self, id: FileId) -> Option<Rc<Python>> {
        let parse = || Python::parse(self.path(id), &self.view.text(id)?).map(Rc::new);
        self.parsed.borrow_mut().entry(id).or_insert_with(parse).clone()
    }

    /// The files that define a name.
    pub(super) fn defining(&self, name: &str) -> Vec<Rc<Python>> {
        self.parse_live(self.view.mentioning(Mention::Defines, name))
    }

    /// The files that have one of these words, alone or in an identifier.
    pub(super) fn having(&self, any_of: &[&str]) -> Vec<Rc<Python>> {
        let mut files = BTreeSet::new();
        for text in any_of {
            let mut postings = Vec::new();
            words::each(text, |word| postings.push(self.view.postings(word)));
            let rarest = postings.into_iter().min_by_key(Vec::len).unwrap_or_default();
            files.extend(rarest.iter().map(|posting| posting.file));
        }
        self.parse_live(files)
    }

    fn parse_live(&self, ids: impl IntoIterator<Item = FileId>) -> Vec<Rc<Python>> {
        ids.into_iter().filter(|id| self.is_live(*id)).filter_map(|id| self.parse(id)).collect()
    }

    /// Whether there is a file at `path`, indexed or not.
    pub(super) fn has(&self, path: &str) -> bool {
        let mut skipped = self.view.census().skipped.values().flatten();
        self.view.find(path).is_some() || skipped.any(|it| it == path)
    }

    /// The symbolic link or submodule that `path` is, or goes through.
    pub(super) fn link_on(&self, path: &str) -> Option<&'a str> {
        let links = self.view.census().skipped.get(&Flaw::Link)?.iter().map(String::as_str);
        let is_on = |link: &&str| {
            path.strip_prefix(*link).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        links.into_iter().find(is_on)
    }

    /// Whether a dotted name is a module or a package, seen from the folder `root`.
    pub(super) fn has_module(&self, root: &str, module: &str) -> bool {
        let path = module.replace('.', "/");
        tops(root).any(|top| {
            self.has(&format!("{top}{path}.py"))
                || self.view.under(&format!("{top}{path}")).next().is_some()
        })
    }
}

/// The folders from which imports may start, each with its slash.
fn tops(root: &str) -> impl Iterator<Item = String> {
    let root = if root.is_empty() { String::new() } else { format!("{root}/") };
    [format!("{root}src/"), root, "src/".to_owned(), String::new()].into_iter()
}

/// What the file at `path` is imported as, from the folder `root`.
pub(super) fn module_of(root: &str, path: &str) -> String {
    let inside = tops(root).find_map(|top| path.strip_prefix(&top)).unwrap_or(path);
    inside.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

/// Whether the file at `path` is the dotted `module`, from whichever folder imports start.
pub(super) fn is_module(path: &str, module: &str) -> bool {
    let own = module_of("", path);
    !module.is_empty() && format!(".{own}").ends_with(&format!(".{module}"))
}
