//! Three-way merges. `merge-recursive` does them in an empty folder, to which it writes only the
//! files that change; `merge-tree` could do without the folder, but not before git 2.38.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use provost_core::Result;
use provost_core::id::{CommitId, TreeId};

use crate::git::{self, Git};
use crate::objects::{Entry, Objects};
use crate::{Store, disk};

/// What to do where both sides changed the same thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    /// Leave conflict markers. Where a file cannot hold any, keep a side that did not delete it.
    Mark,
    /// Take their side.
    PreferTheirs,
}

/// The outcome of a merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    /// The merged files.
    pub tree: TreeId,
    /// The paths that are left to resolve; none after [`Conflicts::PreferTheirs`].
    pub conflicts: Vec<String>,
}

/// An index entry's stage: 0 is merged, 1 the base, 2 our side and 3 theirs.
type Stages = BTreeMap<u8, Entry>;

impl Store {
    /// Carries the changes from `base` to `theirs` over to `ours`, following renames.
    pub fn merge(
        &self,
        base: &CommitId,
        ours: &CommitId,
        theirs: &TreeId,
        conflicts: Conflicts,
    ) -> Result<Merged> {
        if base == ours {
            return Ok(Merged { tree: theirs.clone(), conflicts: Vec::new() });
        }
        let temporary = self.temporary()?;
        let (dir, index) = (temporary.path().join("tree"), temporary.path().join("index"));
        disk::make_dir(&dir)?;
        let git = || self.git().work_tree(&dir).index(&index);
        // Where neither side removes a file or touches one of the other's, the index is enough.
        git()
            .args(["read-tree", "-i", "-m", base.as_str(), ours.as_str(), theirs.as_str()])
            .run()?;
        if let Some(tree) = git().args(["write-tree", "--missing-ok"]).answer()? {
            return Ok(Merged { tree: TreeId::new(tree), conflicts: Vec::new() });
        }
        git().args(["read-tree", ours.as_str()]).run()?;
        let outcome = git()
            .set("merge.directoryRenames=false")
            .env(&format!("GITHEAD_{ours}"), "ours")
            .env(&format!("GITHEAD_{theirs}"), "theirs")
            .args(["merge-recursive"])
            .args((conflicts == Conflicts::PreferTheirs).then_some("--theirs"))
            .args([base.as_str(), "--", ours.as_str(), theirs.as_str()])
            .output()?;
        let conflicts = match outcome.status.code() {
            Some(0) => Vec::new(),
            Some(1) => settle(git, &dir, conflicts)?,
            _ => return Err(git::failure("merge-recursive", &outcome)),
        };
        let tree = git().args(["write-tree", "--missing-ok"]).line()?;
        Ok(Merged { tree: TreeId::new(tree), conflicts })
    }
}

/// Leaves one entry or none for each unmerged path, and returns those that still need a decision.
fn settle(git: impl Fn() -> Git, dir: &Path, conflicts: Conflicts) -> Result<Vec<String>> {
    let index = stages(&git().args(["ls-files", "--stage", "-z"]).run()?);
    let is_folder =
        |path: &Path| index.keys().any(|other| other != path && other.starts_with(path));
    let unmerged: Vec<_> = index.iter().filter(|(_, stages)| !stages.contains_key(&0)).collect();
    let (mut records, mut marked) = (Vec::new(), Vec::new());
    for &(path, stages) in &unmerged {
        records.extend(stages.values().take(1).flat_map(Entry::unstaged));
        let kept = match conflicts {
            Conflicts::PreferTheirs => stages.get(&3),
            Conflicts::Mark if is_folder(path) => None,
            Conflicts::Mark => stages.get(&2).or(stages.get(&3)),
        };
        records.extend(kept.into_iter().flat_map(Entry::staged));
        if kept.is_some() && dir.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir()) {
            marked.push(path.clone());
        }
    }
    git().args(["update-index", "-z", "--index-info"]).input(records).run()?;
    if conflicts == Conflicts::PreferTheirs {
        return Ok(Vec::new());
    }
    // A file that a folder displaced lies beside it, as `name~side`.
    marked.extend(git::records(&git().args(["ls-files", "--others", "-z"]).run()?).map(git::path));
    git().args(["update-index", "--add", "-z", "--stdin"]).paths(marked).run()?;
    Ok(unmerged.iter().map(|(path, _)| path.display().to_string()).collect())
}

fn stages(listing: &[u8]) -> BTreeMap<PathBuf, Stages> {
    let parse = |record| {
        let (head, path) = git::cut(record, b'\t')?;
        let mut words = str::from_utf8(head).ok()?.split(' ');
        let mode = u32::from_str_radix(words.next()?, 8).ok()?;
        let entry = Entry { path: git::path(path), mode, id: words.next()?.to_owned() };
        Some((words.next()?.parse().ok()?, entry))
    };
    let mut index = BTreeMap::<_, Stages>::new();
    for (stage, entry) in git::records(listing).filter_map(parse) {
        index.entry(entry.path.clone()).or_default().insert(stage, entry);
    }
    index
}
