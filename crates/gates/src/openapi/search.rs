//! Finds the OpenAPI documents of a tree.

use provost_core::Result;
use provost_core::change::Change;
use provost_core::id::TreeId;
use provost_formats::Source;

use super::files::{Contents, Files};
use crate::Work;

pub(super) struct Documents {
    pub(super) paths: Vec<String>,
    /// Those, and all that they refer to.
    pub(super) files: Files,
}

impl Documents {
    /// The documents in `tree`. The paths in `known` count whatever they now hold.
    pub(super) fn of(work: &Work<'_>, tree: &TreeId, known: &[String]) -> Result<Self> {
        let listing = work.store.files(tree)?;
        let all = listing.iter().map(String::as_str);
        let setting = work.lane.gates.openapi.as_ref();
        let candidates = match setting {
            Some(scope) => scope.partition(all).0,
            None => all.filter(|path| is_data(path) && !is_foreign(path)).collect(),
        };
        let is_named = |path: &String| {
            known.contains(path)
                || setting.is_some_and(|scope| scope.globs().contains(path))
                || pattern!(r"(?i)(^|/)openapi\.(json|ya?ml)$").is_match(path)
                    && !path.starts_with('.')
        };
        let mut contents = work.store.read_all(tree, candidates)?;
        contents.retain(|path, bytes| is_named(path) || declares_a_version(path, bytes));
        let mut paths: Vec<String> = contents.keys().cloned().collect();
        let files = Files::load(contents, |paths| work.store.read_all(tree, paths))?;
        paths.retain(|path| match files.root(path) {
            Some(Ok(root)) => is_named(path) || root.has("openapi") || root.has("swagger"),
            _ => true,
        });
        Ok(Self { paths, files })
    }

    pub(super) fn one(path: &str, among: &Contents) -> Result<Self> {
        let read = |paths: Vec<&str>| {
            let found = paths.into_iter().filter_map(|path| among.get_key_value(path));
            Ok(found.map(|(path, bytes)| (path.clone(), bytes.clone())).collect::<Contents>())
        };
        let contents = read(vec![path])?;
        Ok(Self { paths: contents.keys().cloned().collect(), files: Files::load(contents, read)? })
    }

    /// Their paths, for a line of detail.
    pub(super) fn names(&self) -> String {
        match self.paths.len() {
            0..=3 => self.paths.join(", "),
            count => format!("{count} documents"),
        }
    }
}

/// Keeps the documents that `changes` touch, if there are any: the others are not this work's.
pub(super) fn narrow(old: &mut Documents, new: &mut Documents, changes: &[Change]) {
    let touched = [&*old, &*new].into_iter().flat_map(|side| {
        side.paths.iter().filter(|path| {
            let reach = side.files.reach(path);
            changes.iter().any(|change| reach.contains(change.path.as_str()))
        })
    });
    let touched: Vec<String> = touched.cloned().collect();
    if !touched.is_empty() {
        old.paths.retain(|path| touched.contains(path));
        new.paths.retain(|path| touched.contains(path));
    }
}

fn is_data(path: &str) -> bool {
    pattern!(r"(?i)\.(json|ya?ml)$").is_match(path)
}

/// Whether it is another project's, or input for a test, which may be wrong on purpose.
fn is_foreign(path: &str) -> bool {
    pattern!("(^|/)(node_modules|vendor|third_party|fixtures|__fixtures__|testdata)/")
        .is_match(path)
}

/// Far quicker than parsing, and true also of a document that no longer parses.
fn declares_a_version(path: &str, bytes: &[u8]) -> bool {
    let version = pattern!(r#"(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?[23]"#);
    Source::new(path, bytes).is_ok_and(|source| version.is_match(source.text()))
}
