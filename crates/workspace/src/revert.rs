//! Takes the changes to some files out of a tree.

use std::collections::HashSet;

use provost_core::Result;
use provost_core::id::TreeId;

use crate::Store;
use crate::objects::{Entry, Objects};

impl Store {
    /// `tree`, with the files at `paths` as they are in `base`.
    pub fn revert(&self, tree: &TreeId, base: &TreeId, paths: &[&str]) -> Result<TreeId> {
        let paths: HashSet<&str> = paths.iter().copied().collect();
        let is_named = |entry: &Entry| paths.contains(&*entry.path.to_string_lossy());
        let named = |tree: &TreeId| self.entries_where(tree.as_str(), is_named);
        let mut records: Vec<u8> = named(tree)?.iter().flat_map(Entry::unstaged).collect();
        records.extend(named(base)?.iter().flat_map(Entry::staged));
        let temporary = self.temporary()?;
        let git = || self.git().index(&temporary.path().join("index"));
        git().args(["read-tree", tree.as_str()]).run()?;
        git().args(["update-index", "-z", "--index-info"]).input(records).run()?;
        git().args(["write-tree"]).line().map(TreeId::new)
    }
}
