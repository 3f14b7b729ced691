//! Questions about the commits that the user has.

use std::collections::HashSet;

use provost_core::Result;
use provost_core::id::{CommitId, TreeId};

use crate::Repository;
use crate::objects::Objects;
use crate::store::parent_if_uncommitted;

/// How many commits are looked through for one with a given tree.
const MOST_SEARCHED: &str = "--max-count=20000";

impl Repository {
    /// Whether `older` is `newer` or in its history.
    pub fn holds(&self, newer: &CommitId, older: &CommitId) -> Result<bool> {
        let ask = ["merge-base", "--is-ancestor", older.as_str(), newer.as_str()];
        Ok(self.git().args(ask).answer()?.is_some())
    }

    /// The tree of a commit.
    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        let tree = format!("{commit}^{{tree}}");
        self.git().args(["rev-parse", "--verify", &tree]).line().map(TreeId::new)
    }

    /// The full name of the local or remote branch that a revision stands for.
    pub fn ref_named(&self, rev: &str) -> Result<Option<String>> {
        let ask = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options"];
        let name = self.git().args(ask).args([rev]).answer()?;
        Ok(name.filter(|name| name.starts_with("refs/heads/") || name.starts_with("refs/remotes/")))
    }

    /// A run's `base`, or its parent if it only holds the uncommitted work that the run began with.
    pub fn committed_base(&self, base: &CommitId) -> Result<CommitId> {
        let line = self.log("%P %s", &["--no-walk", base.as_str()])?;
        Ok(parent_if_uncommitted(&line).unwrap_or_else(|| base.clone()))
    }

    /// The short id and subject of each commit after `from` up to `to`, oldest first.
    pub fn subjects(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
        let range = ["--reverse", "--first-parent", "--ignore-missing", &format!("^{from}")];
        let listing = self.log("%h %s", &[&range[..], &[to.as_str()]].concat())?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// The commits since `base`, on any branch or tag, that have exactly this tree; oldest first.
    pub fn commits_with(&self, tree: &TreeId, base: &CommitId) -> Result<Vec<CommitId>> {
        let since = format!("^{base}");
        let all = [MOST_SEARCHED, "--ignore-missing", "--branches", "--remotes", "--tags", &since];
        let listing = self.log("%T %H", &all)?;
        let ids = listing.lines().rev().filter_map(|line| line.strip_prefix(tree.as_str()));
        Ok(ids.map(|id| CommitId::new(id.trim())).collect())
    }

    /// The newest commit after `fork` up to `head` whose very files `onto` has had since, as after
    /// a squash.
    pub fn last_squashed(
        &self,
        fork: &CommitId,
        head: &CommitId,
        onto: &CommitId,
    ) -> Result<Option<CommitId>> {
        let (since, apart) = (format!("^{fork}"), format!("^{onto}"));
        let taken = self.log("%T", &[MOST_SEARCHED, &since, onto.as_str()])?;
        let taken: HashSet<_> = taken.lines().collect();
        let own = self.log("%T %H", &["--first-parent", &since, &apart, head.as_str()])?;
        let mut own = own.lines().filter_map(|line| line.split_once(' '));
        Ok(own.find(|(tree, _)| taken.contains(tree)).map(|(_, commit)| CommitId::new(commit)))
    }

    /// One line for each commit. Unlike `git log`, this heeds no setting about how to show them.
    fn log(&self, format: &str, range: &[&str]) -> Result<String> {
        let list = ["rev-list", "--no-commit-header", &format!("--format={format}")];
        self.git().args(list).args(range.iter().copied()).args(["--"]).line()
    }
}
