//! What a tree held when it was last looked at.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::seal::{seal, unseal};
use crate::view::{Flaw, Key};

pub(super) const EXTENSION: &str = "manifest";

/// Differs once a file or folder has changed. One that changed just now has none, since it could
/// change again within the same tick of the clock.
pub(crate) type Stamp = Option<u64>;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The path of the tree's folder, or of a commit's repository.
    pub(crate) root: Vec<u8>,
    /// The commit, if it is one.
    pub(crate) commit: Option<String>,
    /// Whether the commit was asked to be kept.
    pub(crate) is_snapshot: bool,
    pub(crate) folders: Vec<Listing>,
    /// The files that git lists: all of a commit, or those that are tracked though ignored.
    pub(crate) listed: Listing,
}

/// One folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Empty for the top, and else with a slash at its end.
    pub(crate) path: String,
    pub(crate) stamp: Stamp,
    /// The fingerprint of the ignore rules by which it was listed.
    pub(crate) rules: u64,
    pub(crate) has_gitignore: bool,
    /// In the order of their names.
    pub(crate) files: Vec<Entry>,
    pub(crate) folders: Vec<String>,
    pub(crate) ignored: Vec<String>,
}

/// Anything in a folder but a folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) stamp: Stamp,
    pub(crate) bytes: u64,
    pub(crate) state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum State {
    Unread,
    /// Not for this tree's eyes.
    Hidden,
    Skipped(Flaw),
    Stored(Key),
}

impl Manifest {
    pub(super) fn load(file: &Path) -> Option<Self> {
        unseal(&std::fs::read(file).ok()?)
    }

    pub(super) fn save(&self, folder: &Path, file: &Path) -> io::Result<()> {
        let mut draft = NamedTempFile::with_prefix_in(super::DRAFT, folder)?;
        draft.write_all(&seal(self))?;
        draft.persist(file)?;
        Ok(())
    }

    /// Every entry, with the path of its folder.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        let listings = self.folders.iter().chain([&self.listed]);
        listings.flat_map(|it| it.files.iter().map(|entry| (it.path.as_str(), entry)))
    }

    pub(super) fn entries_mut(&mut self) -> impl Iterator<Item = (&str, &mut Entry)> {
        let listings = self.folders.iter_mut().chain([&mut self.listed]);
        listings.flat_map(|it| it.files.iter_mut().map(|entry| (it.path.as_str(), entry)))
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = Key> {
        self.entries().filter_map(|(_, entry)| match entry.state {
            State::Stored(key) => Some(key),
            State::Unread | State::Hidden | State::Skipped(_) => None,
        })
    }
}

impl Entry {
    pub(crate) fn new(name: String, state: State) -> Self {
        Self { name, stamp: None, bytes: 0, state }
    }
}
