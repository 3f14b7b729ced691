//! What earlier commits changed, as text to read rather than to apply.

use provost_core::Result;
use provost_core::id::{CommitId, TreeId};

use crate::git::Git;
use crate::objects::Objects;
use crate::{Store, git};

/// A commit of more files is an import or a sweep, and slow to compare.
const MOST_FILES: usize = 50;

impl Store {
    /// The newest commits up to `tip` that have exactly one parent.
    pub fn plain_commits(&self, tip: &CommitId, most: usize) -> Result<Vec<CommitId>> {
        let most = format!("--max-count={most}");
        let list = ["rev-list", "--min-parents=1", "--no-merges", &most, tip.as_str()];
        Ok(self.git().args(list).line()?.lines().map(CommitId::new).collect())
    }

    /// The patch between two trees, without the lines of large and binary files.
    pub fn readable_diff(&self, from: &TreeId, to: &TreeId) -> Result<String> {
        self.readable().args([from.as_str(), to.as_str()]).line()
    }

    /// The same for each of `commits` that changes from 1 to 50 files.
    pub fn readable_diffs(&self, commits: &[&CommitId]) -> Result<Vec<(CommitId, String)>> {
        let names = self.git().args(["diff-tree", "-r", "--name-only"]);
        let mut listed = for_each(names, commits.iter().copied())?;
        listed.retain(|(_, names)| names.trim().lines().count() <= MOST_FILES);
        for_each(self.readable(), listed.iter().map(|(commit, _)| commit))
    }

    fn readable(&self) -> Git {
        let git = self.git().set("core.bigFileThreshold=512k").set("core.quotePath=false");
        git.args(["diff-tree", "-r", "--patch"])
    }
}

/// What `diff_tree` prints for each commit.
fn for_each<'a>(
    diff_tree: Git,
    commits: impl Iterator<Item = &'a CommitId>,
) -> Result<Vec<(CommitId, String)>> {
    let request: String = commits.flat_map(|commit| [commit.as_str(), "\n"]).collect();
    if request.is_empty() {
        return Ok(Vec::new());
    }
    let reply = diff_tree.args(["--stdin", "--format=%n%x00%H"]).input(request).run()?;
    // No line of a patch starts with a NUL.
    let reply = git::text(&reply);
    let parts = reply.split("\n\0").filter_map(|part| part.split_once('\n'));
    Ok(parts.map(|(commit, text)| (CommitId::new(commit), text.to_owned())).collect())
}
