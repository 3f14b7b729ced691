//! The notes under `refs/notes/provost`.
//!
//! `git notes add` overwrites the ref whatever it holds by then, so of two writers one can lose
//! its note. Here the ref only ever moves from the commit that the new one was built on.

use std::fs::{self, File};
use std::path::Path;

use provost_core::id::CommitId;
use provost_core::{Doing, Result};

use crate::git::Git;
use crate::objects::{Entry, Objects, PLAIN_FILE};
use crate::{Repository, Store, disk};

const NOTES: &str = "refs/notes/provost";
const MESSAGE: &str = "Add an attestation by Provost";
const TRIES: u32 = 5;
const MOST_IN_A_FOLDER: usize = 16;
const FOLDER: u32 = 0o40000;

impl Repository {
    /// Provost's note on `commit`.
    pub fn note(&self, commit: &CommitId) -> Result<Option<Vec<u8>>> {
        let blob = self.git().args(["notes", "--ref", NOTES, "list", commit.as_str()]).answer()?;
        blob.map(|blob| self.git().args(["cat-file", "blob", &blob]).run()).transpose()
    }

    /// The commit of a branch, if there is such a branch.
    pub fn branch(&self, name: &str) -> Result<Option<CommitId>> {
        self.find(&format!("refs/heads/{name}"))
    }

    /// A commit of notes: those of `parent`, and `blob` as the one on `commit`.
    fn with_note(&self, parent: Option<&str>, commit: &CommitId, blob: &str) -> Result<String> {
        let tree = self.tree_with(parent, commit.as_str(), blob)?;
        let user = self.identity();
        let as_user = |git: Git, role| {
            git.env(&format!("GIT_{role}_NAME"), &user.name)
                .env(&format!("GIT_{role}_EMAIL"), &user.email)
        };
        ["AUTHOR", "COMMITTER"]
            .into_iter()
            .fold(self.git(), as_user)
            .args(["commit-tree", "--no-gpg-sign", "-m", MESSAGE, &tree])
            .args(parent.into_iter().flat_map(|parent| ["-p", parent]))
            .line()
    }

    /// The notes in `tree`, and `blob` under `name`. Once it is full, a note goes into the folder
    /// that its name begins with, as git's own do. So no note writes a tree of all the others.
    fn tree_with(&self, tree: Option<&str>, name: &str, blob: &str) -> Result<String> {
        let mut entries = tree.map(|tree| self.ls_tree(&[tree])).transpose()?.unwrap_or_default();
        entries.retain(|entry| entry.path != Path::new(name));
        let (folder, rest) = name.split_at_checked(2).unwrap_or_default();
        let old = entries.iter().position(|entry| entry.path == Path::new(folder));
        let old = old.map(|at| entries.swap_remove(at).id);
        let is_full = entries.iter().filter(|entry| entry.is_regular()).count() >= MOST_IN_A_FOLDER;
        entries.push(if old.is_some() || is_full {
            let id = self.tree_with(old.as_deref(), rest, blob)?;
            Entry { path: folder.into(), mode: FOLDER, id }
        } else {
            Entry { path: name.into(), mode: PLAIN_FILE, id: blob.to_owned() }
        });
        let record = |Entry { path, mode, id }: &Entry| {
            let kind = if *mode == FOLDER { "tree" } else { "blob" };
            format!("{mode:o} {kind} {id}\t{}\0", path.display())
        };
        let records: String = entries.iter().map(record).collect();
        self.git().args(["mktree", "-z", "--missing"]).input(records).line()
    }

    /// Removes git's lock on the notes, if a git that Provost started died holding it.
    fn clear_dead_lock(&self) -> Result<()> {
        let lock = self.common_dir().join(format!("{NOTES}.lock"));
        let Ok(held) = fs::read_to_string(&lock) else { return Ok(()) };
        let commit = self.git().args(["cat-file", "commit", "--end-of-options", held.trim()]);
        if held.is_empty() || commit.answer()?.is_some_and(|commit| commit.ends_with(MESSAGE)) {
            disk::remove(&lock)?;
        }
        Ok(())
    }
}

impl Store {
    /// Makes `text` Provost's note on `commit` in the user's repository, unless it is already.
    pub fn publish_note(&self, commit: &CommitId, text: &str) -> Result<()> {
        let repository = &self.repository;
        // Provost's writers take turns, so none takes the lock of a live one for a dead one's.
        let turn = File::open(repository.common_dir()).doing("open the git directory")?;
        let has_turn = turn.lock().is_ok();
        if repository.note(commit)?.as_deref() == Some(text.as_bytes()) {
            return Ok(());
        }
        let blob = repository.git().args(["hash-object", "-w", "--stdin"]).input(text).line()?;
        let mut tries = 1..TRIES;
        loop {
            let old = repository.git().args(["rev-parse", "-q", "--verify", NOTES]).answer()?;
            let new = repository.with_note(old.as_deref(), commit, &blob)?;
            let git = repository.git().set("core.filesRefLockTimeout=1000");
            let moved = git
                .set("core.logAllRefUpdates=false")
                .args(["update-ref", NOTES, &new, old.as_deref().unwrap_or_default()])
                .holding(turn.try_clone().doing("share a lock with git")?)
                .run();
            if moved.is_ok() || tries.next().is_none() {
                return moved.map(drop);
            }
            if has_turn {
                repository.clear_dead_lock()?;
            }
        }
    }
}
