//! The stored index: segments that are keyed by content, and a manifest for each tree.
//!
//! No file here is ever changed in place. Readers take no lock, and writers take turns, so that
//! what two of them need is parsed once.

mod bucket;
mod ingest;
pub(crate) mod manifest;
pub(crate) mod seal;
pub(crate) mod segment;
pub(crate) mod shelf;
mod turn;
mod upkeep;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use provost_core::{Doing, Error, Result};

pub(crate) use self::ingest::analyse;
use self::manifest::{Manifest, State};
use self::shelf::Shelf;
use crate::tree::Tree;
use crate::view::View;

/// Differs whenever the code of this crate does.
pub(crate) const VERSION: &str = env!("PROVOST_INDEX_VERSION");

/// How the name of a file starts while it is being written.
const DRAFT: &str = "draft-";

/// Tells backup programs, and the index itself, to leave the folder out.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// The index that all trees of one project share.
#[derive(Debug, Clone)]
pub struct Index {
    folder: Arc<Path>,
}

/// How far a refresh has come with the files that it has to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The files read.
    pub done: usize,
    /// The files to read.
    pub total: usize,
}

impl Progress {
    /// Another writer is at work, so the files to read are not known yet.
    pub const WAITING: Self = Self { done: 0, total: 0 };
}

/// Is told of progress, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

impl Index {
    /// The index in `folder`, which is made if need be.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let index = Self { folder: folder.as_ref().into() };
        index.explain(index.make_folder())?;
        Ok(index)
    }

    /// Where it is stored.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A view of the tree as it is now. Only changed files are read, and only new content parsed.
    pub fn refresh(&self, tree: &Tree, progress: Observer<'_>) -> Result<View> {
        self.update(tree, false, progress)
    }

    /// A view of a commit, whose index is then kept for as long as its repository is there.
    pub fn snapshot(&self, commit: &Tree, progress: Observer<'_>) -> Result<View> {
        self.update(commit, true, progress)
    }

    /// Asks a question of the tree as it is now. It may be put more than once, to an outdated view
    /// too, but only the answer of a fresh and undamaged one is given.
    pub fn ask<T>(
        &self,
        tree: &Tree,
        progress: Observer<'_>,
        mut question: impl FnMut(&View) -> T,
    ) -> Result<T> {
        match self.ask_unchanged(tree, &mut question) {
            Some(answer) => Ok(answer),
            None => self.refresh(tree, progress)?.ask_showing(progress, question),
        }
    }

    /// The ids of the commits that it keeps.
    pub fn snapshots(&self) -> Vec<String> {
        let files = shelf::files_ending(&self.folder, manifest::EXTENSION);
        let kept = files.filter_map(|file| Manifest::load(&file)).filter(|it| it.is_snapshot);
        let mut commits: Vec<_> = kept.filter_map(|manifest| manifest.commit).collect();
        commits.sort();
        commits
    }

    /// What was last stored of a tree, and the contents of all trees.
    fn load(&self, tree: &Tree) -> Result<(Option<Manifest>, Shelf)> {
        let file = self.manifest_file(tree);
        let (before, shelf) = rayon::join(|| Manifest::load(&file), || Shelf::open(&self.folder));
        Ok((before, self.explain(shelf)?))
    }

    /// Asks the tree's last view while the other cores check the tree, and gives the answer only
    /// if nothing has changed.
    fn ask_unchanged<T>(&self, tree: &Tree, question: impl FnOnce(&View) -> T) -> Option<T> {
        let (Some(manifest), shelf) = self.load(tree).ok()? else { return None };
        let mut is_unchanged = false;
        let answer = rayon::in_place_scope(|scope| {
            scope.spawn(|_| is_unchanged = tree.is_unchanged(&manifest));
            let view = View::new((self, tree), &manifest, shelf, 0)?;
            Some(question(&view)).filter(|_| !view.drop_damaged())
        });
        // The answer need not wait while every name is freed.
        rayon::spawn(move || drop(manifest));
        answer.filter(|_| is_unchanged)
    }

    fn update(&self, tree: &Tree, keep: bool, progress: Observer<'_>) -> Result<View> {
        let (file, (before, shelf)) = (self.manifest_file(tree), self.load(tree)?);
        let mut manifest = tree.scan(before.as_ref())?;
        manifest.is_snapshot = keep || before.as_ref().is_some_and(|it| it.is_snapshot);
        if before.as_ref() == Some(&manifest)
            && let Some(view) = View::new((self, tree), &manifest, shelf, 0)
        {
            return Ok(view);
        }
        let (_turn, mut parsed) = (self.explain(self.take_turn(progress))?, 0);
        // A reader may remove a damaged segment even now.
        for _ in 0..3 {
            parsed += self.ingest(tree, &mut manifest, progress)?;
            if parsed > 0 || before.as_ref() != Some(&manifest) {
                self.explain(manifest.save(&self.folder, &file))?;
            }
            let shelf = self.explain(self.tidy(&manifest))?;
            if let Some(view) = View::new((self, tree), &manifest, shelf, parsed) {
                return Ok(view);
            }
        }
        Err(self.unmendable())
    }

    pub(crate) fn unmendable(&self) -> Error {
        Error::machine("the code index is damaged again each time that it is rebuilt")
            .at(self.folder(), None)
            .hint("check that disk, or set PROVOST_HOME to a folder on another")
    }

    fn manifest_file(&self, tree: &Tree) -> PathBuf {
        let name = seal::fingerprint((tree.root(), tree.commit_id()));
        self.folder.join(format!("{name:016x}.{}", manifest::EXTENSION))
    }

    fn make_folder(&self) -> io::Result<()> {
        let tag = self.folder.join("CACHEDIR.TAG");
        if tag.exists() {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        fs::write(tag, CACHE_TAG)
    }

    fn explain<T>(&self, result: io::Result<T>) -> Result<T> {
        result.doing("update the code index").map_err(|error| {
            let hint = "check the folder's permissions and free space; it is safe to delete";
            error.at(self.folder(), None).hint(hint)
        })
    }
}

/// Whether a file in this state needs no reading.
fn is_settled(state: State, shelf: &Shelf) -> bool {
    match state {
        State::Unread => false,
        State::Hidden | State::Skipped(_) => true,
        State::Stored(key) => shelf.find(key).is_some(),
    }
}
