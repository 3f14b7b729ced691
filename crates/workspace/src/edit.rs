//! Reads many files of a tree at once, and makes a tree that differs from it in a few.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use provost_core::Result;
use provost_core::id::TreeId;

use crate::Store;
use crate::disk::On;
use crate::objects::{Entry, Objects, PLAIN_FILE};

impl Store {
    /// Those of `paths` that are regular files in `tree`, each with its contents.
    pub fn read_all<'p>(
        &self,
        tree: &TreeId,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> Result<BTreeMap<String, Vec<u8>>> {
        let wanted: HashSet<&Path> = paths.into_iter().map(Path::new).collect();
        if wanted.is_empty() {
            return Ok(BTreeMap::new());
        }
        let entries = self.entries_where(tree.as_str(), |it| wanted.contains(it.path.as_path()))?;
        let files = self.contents(entries)?.into_iter();
        Ok(files.map(|(path, bytes)| (path.display().to_string(), bytes)).collect())
    }

    /// `tree` with `files` written into it. One that it has keeps its mode.
    pub fn with_files(&self, tree: &TreeId, files: &BTreeMap<String, Vec<u8>>) -> Result<TreeId> {
        let folder = self.temporary()?;
        let mut list = String::new();
        for (number, bytes) in files.values().enumerate() {
            let file = folder.path().join(number.to_string());
            fs::write(&file, bytes).on("write", &file)?;
            list += &format!("{}\n", file.display());
        }
        let hash = self.git().args(["hash-object", "-w", "--no-filters", "--stdin-paths"]);
        let ids = hash.input(list).line()?;
        let is_replaced = |it: &Entry| {
            it.is_regular() && it.path.to_str().is_some_and(|it| files.contains_key(it))
        };
        let replaced = self.entries_where(tree.as_str(), is_replaced)?.into_iter();
        let modes: BTreeMap<_, _> = replaced.map(|entry| (entry.path, entry.mode)).collect();
        let records = files.keys().zip(ids.lines()).flat_map(|(path, id)| {
            let mode = modes.get(Path::new(path)).copied().unwrap_or(PLAIN_FILE);
            Entry { path: path.into(), mode, id: id.to_owned() }.staged()
        });
        self.restage(tree, records.collect())
    }

    /// `tree` with `paths` as `other` has them: those that `other` lacks are removed.
    pub fn with_paths_of<'p>(
        &self,
        tree: &TreeId,
        other: &TreeId,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> Result<TreeId> {
        let wanted: HashSet<&Path> = paths.into_iter().map(Path::new).collect();
        let among = |tree: &TreeId| {
            self.entries_where(tree.as_str(), |it| wanted.contains(it.path.as_path()))
        };
        let (removed, added) = (among(tree)?, among(other)?);
        let removed = removed.iter().flat_map(Entry::unstaged);
        self.restage(tree, removed.chain(added.iter().flat_map(Entry::staged)).collect())
    }

    fn restage(&self, tree: &TreeId, records: Vec<u8>) -> Result<TreeId> {
        let folder = self.temporary()?;
        let index = folder.path().join("index");
        let git = || self.git().work_tree(folder.path()).index(&index);
        git().args(["read-tree", tree.as_str()]).run()?;
        git().args(["update-index", "--replace", "-z", "--index-info"]).input(records).run()?;
        git().args(["write-tree"]).line().map(TreeId::new)
    }
}
