//! Keeps a lane's forbidden paths from an agent.
//!
//! Where the repository has none, an agent gets the usual workspace. Otherwise it gets a stand-in:
//! one commit without those paths and without parents, whose objects are all that it can read.
//! What it changes is carried back to the whole tree.

use std::fs;
use std::path::{Path, PathBuf};

use provost_core::Result;
use provost_core::id::{CommitId, TreeId};
use provost_core::lane::Forbidden;

use crate::disk::{self, On};
use crate::objects::{Entry, Objects};
use crate::snapshot::Snapshot;
use crate::{Store, Workspace, git};

/// What a workspace shows in place of the real thing.
pub(crate) struct Veil<'a> {
    forbidden: &'a Forbidden,
    /// The snapshot's files, less the forbidden ones.
    lower: PathBuf,
    /// The whole tree, if the checkout is a stand-in for it.
    whole: Option<TreeId>,
    /// The stand-in's commits and trees.
    shown: Vec<String>,
}

impl Workspace {
    /// As [`reset`](Self::reset), for an agent that must not read what is `forbidden`.
    /// Changes that `tree` makes to such paths are taken back, since the agent could not do that.
    pub fn reset_hiding(
        &self,
        head: &CommitId,
        tree: &TreeId,
        branch: &str,
        forbidden: &Forbidden,
    ) -> Result<()> {
        if forbidden.is_empty() {
            return self.reset(head, tree, branch);
        }
        let store = &self.store;
        let tree = store.take_back(&store.tree_of(head)?, tree, |path| forbidden.covers(path))?;
        let lower = Snapshot::without(store, forbidden)?.files();
        let mut veil = Veil { forbidden, lower, whole: None, shown: Vec::new() };
        if !store.holds_any(head, forbidden)? {
            return self.lay_out(head, &tree, branch, Some(&veil));
        }
        let head = CommitId::new(veil.stand_in(store, head.as_str(), Path::new(""))?);
        let shown = veil.without_forbidden(store, tree.as_str(), Path::new(""))?;
        veil.shown.push(shown.to_string());
        veil.whole = Some(tree);
        self.lay_out(&head, &shown, branch, Some(&veil))
    }

    /// Whether its last reset hid just what is `forbidden`.
    pub fn hides(&self, forbidden: &Forbidden) -> bool {
        let wanted = (!forbidden.is_empty()).then(|| forbidden.digest().to_string());
        fs::read_to_string(self.veil_file("globs")).ok() == wanted
    }

    /// The snapshot to lay under the checkout, if that is not the whole one.
    pub(crate) fn veiled_lower(&self) -> Option<PathBuf> {
        fs::read_link(self.veil_file("lower")).ok()
    }

    /// The only objects that the agent may read, if the checkout is a stand-in.
    pub(crate) fn veiled_objects(&self) -> Option<PathBuf> {
        Some(self.veil_file("objects")).filter(|objects| objects.exists())
    }

    /// The whole tree, with the changes that lead from the checkout's `shown` to `captured`.
    pub(crate) fn unveil(&self, shown: &TreeId, captured: TreeId) -> Result<TreeId> {
        if self.veiled_objects().is_none() {
            return Ok(captured);
        }
        let file = self.veil_file("whole");
        let whole = fs::read_to_string(&file).on("read", &file)?;
        self.store.edited(&whole, self.store.edits(shown, &captured, |_| true)?)
    }

    /// Replaces what is kept of the last veil.
    pub(crate) fn hang(&self, veil: Option<&Veil<'_>>) -> Result<()> {
        disk::remove(&self.dir.join("veil"))?;
        let Some(veil) = veil else { return Ok(()) };
        disk::write(&self.veil_file("globs"), veil.forbidden.digest().as_str())?;
        let link = self.veil_file("lower");
        std::os::unix::fs::symlink(&veil.lower, &link).on("write", &link)?;
        let Some(whole) = &veil.whole else { return Ok(()) };
        disk::write(&self.veil_file("whole"), whole.as_str())?;
        let packs = self.veil_file("objects/pack");
        disk::make_dir(&packs)?;
        // The search for deltas is left out: the pack lasts for one attempt.
        let git = self.store.git().set("pack.compression=1");
        let git = git.args(["pack-objects", "--revs", "--quiet", "--window=0"]);
        git.path(&packs.join("pack")).input(veil.shown.join("\n") + "\n").run().map(drop)
    }

    fn veil_file(&self, name: &str) -> PathBuf {
        self.dir.join("veil").join(name)
    }
}

impl Veil<'_> {
    /// A commit with the readable files of `commit`, which is checked out at `place`.
    fn stand_in(&mut self, store: &Store, commit: &str, place: &Path) -> Result<String> {
        let tree = self.without_forbidden(store, commit, place)?;
        // With a fixed author and time, the same files give the same commit.
        let git = ["AUTHOR", "COMMITTER"].iter().fold(store.git(), |git, role| {
            git.env(&format!("GIT_{role}_NAME"), "Provost")
                .env(&format!("GIT_{role}_EMAIL"), "provost@localhost")
                .env(&format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z")
        });
        let message = "The files that this lane may read, without their history";
        let stand_in = git.args(["commit-tree", tree.as_str(), "-m", message]).line()?;
        self.shown.push(stand_in.clone());
        Ok(stand_in)
    }

    fn without_forbidden(&mut self, store: &Store, tree: &str, place: &Path) -> Result<TreeId> {
        let mut edits = Vec::new();
        for entry in store.entries(tree)?.iter() {
            let path = place.join(&entry.path);
            if self.forbidden.covers(&path) {
                edits.extend(entry.unstaged());
            } else if entry.is_submodule() && store.have([entry.id.as_str()])? == [true] {
                let id = self.stand_in(store, &entry.id, &path)?;
                edits.extend(Entry { id, ..entry.clone() }.staged());
            }
        }
        store.edited(tree, edits)
    }
}

impl Store {
    /// `tree`, with the paths that are `chosen` as they are in `base`.
    pub fn take_back(
        &self,
        base: &TreeId,
        tree: &TreeId,
        chosen: impl Fn(&Path) -> bool,
    ) -> Result<TreeId> {
        let edits = if base == tree { Vec::new() } else { self.edits(tree, base, chosen)? };
        if edits.is_empty() { Ok(tree.clone()) } else { self.edited(tree.as_str(), edits) }
    }

    /// Whether a `forbidden` path is in `head`, or anywhere else among the repository's objects.
    pub fn holds_any(&self, head: &CommitId, forbidden: &Forbidden) -> Result<bool> {
        let (entries, _) = self.entries_with_submodules(head.as_str())?;
        if entries.iter().any(|entry| forbidden.covers(&entry.path)) {
            return Ok(true);
        }
        let verdict = self.work_dir.join(format!("history-{}", forbidden.digest()));
        disk::make_dir(&self.work_dir)?;
        disk::build_once(&verdict, |draft| {
            let name = if self.ever_held(forbidden, &entries)? { "held" } else { "clean" };
            disk::write(&draft.join(name), "")
        })?;
        Ok(!verdict.join("clean").exists())
    }

    /// Looks at the user's index and at every commit, since an agent can find a dropped stash too.
    fn ever_held(&self, forbidden: &Forbidden, entries: &[Entry]) -> Result<bool> {
        // Nothing says which submodule an old commit was of, so each is tried.
        let modules = entries.iter().filter(|entry| entry.is_submodule());
        let places: Vec<_> = modules.map(|module| &*module.path).chain([Path::new("")]).collect();
        let covers = |path: &[u8]| {
            !path.is_empty()
                && places.iter().any(|place| forbidden.covers(&place.join(git::path(path))))
        };
        if git::records(&self.repository.git().args(["ls-files", "-z"]).run()?).any(covers) {
            return Ok(true);
        }
        let list =
            ["--batch-all-objects", "--unordered", "--batch-check=%(objecttype) %(objectname)"];
        let objects = self.git().args(["cat-file"]).args(list).line()?;
        let commits = objects.lines().filter_map(|line| line.strip_prefix("commit "));
        let commits: String = commits.flat_map(|id| [id, "\n"]).collect();
        let walk = ["rev-list", "--objects", "--no-walk", "--missing=allow-any", "--stdin"];
        let walked = self.git().args(walk).input(commits).output()?;
        let lines = walked.stdout.split(|&byte| byte == b'\n');
        // A history that cannot be read to its end is not known to be clean.
        Ok(!walked.status.success()
            || lines.filter_map(|line| git::cut(line, b' ')).any(|(_, path)| covers(path)))
    }

    /// The index records that turn the `chosen` paths of `from` into those of `to`.
    fn edits(&self, from: &TreeId, to: &TreeId, chosen: impl Fn(&Path) -> bool) -> Result<Vec<u8>> {
        let raw = ["diff-tree", "-r", "-z", "--no-renames", from.as_str(), to.as_str()];
        let listing = self.git().args(raw).run()?;
        let records: Vec<_> = git::records(&listing).collect();
        let entry = |pair: &[&[u8]]| {
            let mut words = str::from_utf8(pair.first()?).ok()?.split(' ');
            let mode = u32::from_str_radix(words.nth(1)?, 8).ok()?;
            Some(Entry { path: git::path(pair.get(1)?), mode, id: words.nth(1)?.to_owned() })
        };
        let entries = records.chunks(2).filter_map(entry).filter(|entry| chosen(&entry.path));
        Ok(entries.flat_map(|entry| entry.staged()).collect())
    }

    fn edited(&self, tree: &str, edits: Vec<u8>) -> Result<TreeId> {
        let temporary = self.temporary()?;
        let git = || self.git().index(&temporary.path().join("index"));
        git().args(["read-tree", tree]).run()?;
        git().args(["update-index", "-z", "--index-info"]).input(edits).run()?;
        git().args(["write-tree", "--missing-ok"]).line().map(TreeId::new)
    }
}
