//! The files that docs are held against, and what each is to a reader.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::suite::is_in;
use provost_formats::Source;
use provost_index::language::{self, Language};
use provost_index::tree::MOST_BYTES;
use provost_workspace::Store;

use super::{Symbol, Variable, api, variables};

/// Every path of a tree, and the text of the files that people wrote.
#[derive(Debug, Default)]
pub struct Project {
    paths: BTreeSet<String>,
    texts: BTreeMap<String, String>,
}

impl Project {
    /// The size of the largest file that is read.
    pub const MOST_BYTES: u64 = MOST_BYTES;

    /// A project of `paths`, of which some have `texts`.
    pub fn new(paths: impl IntoIterator<Item = String>, texts: BTreeMap<String, String>) -> Self {
        Self { paths: paths.into_iter().chain(texts.keys().cloned()).collect(), texts }
    }

    /// A project of `paths`, where `read` gives the bytes of a regular file. It is not asked for
    /// secrets, or for what is surely no text.
    pub fn read(paths: Vec<String>, mut read: impl FnMut(&str) -> Option<Vec<u8>>) -> Self {
        let wanted = paths.iter().filter(|path| is_worth_reading(path));
        let texts = wanted.filter_map(|path| Some((path.clone(), decoded(path, &read(path)?)?)));
        let texts = texts.collect();
        Self::new(paths, texts)
    }

    /// The project that `tree` holds.
    pub fn at(store: &Store, tree: &TreeId) -> Result<Self> {
        let paths = store.files(tree)?;
        let wanted = paths.iter().map(String::as_str).filter(|path| is_worth_reading(path));
        let mut contents = store.read_all(tree, wanted)?;
        Ok(Self::read(paths, |path| contents.remove(path)))
    }

    /// Its files, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// The text of a file, with LF for line ends.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.texts.get(path).map(String::as_str)
    }

    /// What the code in `folder`, at any depth, offers to other code.
    pub fn api(&self, folder: &str) -> Vec<Symbol> {
        self.product(folder).flat_map(|(path, text)| api::public(path, text)).collect()
    }

    /// The environment variables and feature flags that the code in `folder` reads, by name.
    pub fn variables(&self, folder: &str) -> Vec<Variable> {
        variables::read_by(self.product(folder), &[])
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The files in `folder` that are the project itself.
    pub(super) fn product(&self, folder: &str) -> impl Iterator<Item = (&str, &str)> {
        self.texts().filter(move |(path, _)| is_in(folder, path) && is_product(path))
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub(super) fn has_folder(&self, path: &str) -> bool {
        let start = format!("{path}/");
        path.is_empty() || self.paths.range(start..).next().is_some_and(|it| is_in(path, it))
    }

    /// Whether `path` is there, or lies behind a link or in a submodule, where nothing can be told.
    pub(super) fn has(&self, path: &str) -> bool {
        let is_opaque = |folder| self.has_file(folder) && self.text(folder).is_none();
        self.has_file(path)
            || self.has_folder(path)
            || path.match_indices('/').any(|(at, _)| is_opaque(&path[..at]))
    }
}

/// `None` for a file that is too large, or no text.
pub(super) fn decoded(path: &str, bytes: &[u8]) -> Option<String> {
    let source = (bytes.len() as u64 <= MOST_BYTES).then(|| Source::new(path, bytes).ok())??;
    (!source.text().contains('\0')).then(|| source.text().to_owned())
}

fn is_worth_reading(path: &str) -> bool {
    let opaque = pattern!(
        r"(?ix) \.( png|jpe?g|gif|webp|ico|svg|pdf|zip|gz|zst|xz|whl|jar|woff2?|ttf|mp[34]|so|bin
                  | lock|map|min\.js|pem|key )$
          | -lock\.(json|yaml)$ | (^|/)node_modules/"
    );
    !opaque.is_match(path) && (!is_dotenv(path) || is_dotenv_example(path))
}

fn is_dotenv(path: &str) -> bool {
    let name = name_of(path);
    name.starts_with(".env") || name.ends_with(".env") || name.starts_with("env.example")
}

/// Whether it is a file such as `.env.example`.
pub(super) fn is_dotenv_example(path: &str) -> bool {
    is_dotenv(path) && ["example", "sample", "template"].iter().any(|it| name_of(path).contains(it))
}

/// Whether it is written for people to read.
pub(super) fn is_prose(path: &str) -> bool {
    Language::of(path) == Language::Markdown
        || [".rst", ".adoc", ".meta.yaml"].iter().any(|ending| path.ends_with(ending))
}

pub(super) fn is_readme(path: &str) -> bool {
    ["readme.md", "readme.markdown"].iter().any(|it| name_of(path).eq_ignore_ascii_case(it))
}

/// Whether it is other people's, put away, or the input of a test.
pub(super) fn is_set_aside(path: &str) -> bool {
    let folders = pattern!(
        r"(?ix) (^|/)( _?vendor(ed)? | third[-_]party | node_modules | _?archived?
                     | _*fixtures_* | testdata )/"
    );
    folders.is_match(path)
}

/// Whether it is neither a test, an example nor a tool's own.
pub(super) fn is_product(path: &str) -> bool {
    let beside = pattern!(r"(?i)(^|/)(examples?|samples?|bench|benches|benchmarks?)/|^docs?/|^\.");
    !(language::is_test(path) || is_set_aside(path) || beside.is_match(path))
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
