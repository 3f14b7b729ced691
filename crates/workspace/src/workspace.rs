//! A private checkout that one attempt or gate after another gets to use.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::mem::MaybeUninit;
use std::path::{Component, Path, PathBuf};

use provost_core::id::{CommitId, Digest, TreeId};
use provost_core::layout::Layout;
use provost_core::{Error, Result};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::disk::{self, Lock, On};
use crate::gitdir::{Head, sole_bind};
use crate::manifest::{self, Files, Manifest, Stamp};
use crate::objects::Entry;
use crate::snapshot::Snapshot;
use crate::veil::Veil;
use crate::{Store, git};

const LONGEST_MESSAGE: u64 = 16 * 1024;

/// The kernel's limit on the names of one file's extended attributes.
const LONGEST_ATTRIBUTE_LIST: usize = 64 * 1024;

/// A reusable slot for a checkout. Only the checkout and the scratch folder are the agent's to write.
#[derive(Debug, Clone)]
pub struct Workspace {
    pub(crate) store: Store,
    pub(crate) dir: PathBuf,
    pub(crate) checkout: PathBuf,
    scratch: PathBuf,
}

impl Store {
    /// Opens the slot `name`, leaving what is in it. The run's first call takes its snapshot.
    pub fn workspace(&self, name: &str) -> Result<Workspace> {
        check_stays_inside(name)?;
        let dir = self.work_dir.join("slots").join(name);
        let (checkout, scratch) = (dir.join("checkout"), dir.join("scratch"));
        for folder in [&checkout, &scratch, &dir.join("overlay"), &self.blank_dir()] {
            disk::make_dir(folder)?;
        }
        Snapshot::of(self).take(self, None)?;
        Ok(Workspace { store: self.clone(), dir, checkout, scratch })
    }
}

impl Workspace {
    /// Makes this a pristine checkout of `tree`, with a fresh git directory in which `branch` is at
    /// `head`. Where `tree` is not that of `head`, the difference shows as staged work.
    pub fn reset(&self, head: &CommitId, tree: &TreeId, branch: &str) -> Result<()> {
        self.lay_out(head, tree, branch, None)
    }

    pub(crate) fn lay_out(
        &self,
        head: &CommitId,
        tree: &TreeId,
        branch: &str,
        veil: Option<&Veil<'_>>,
    ) -> Result<()> {
        check_stays_inside(branch)?;
        let lock = self.lock()?;
        let last = self.manifest();
        let (entries, absent) = match last.as_ref().and_then(|last| last.listing_of(tree)) {
            Some(entries) => (entries, Vec::new()),
            None => self.store.entries_with_submodules(tree.as_str())?,
        };
        // The manifest vouches for the checkout, so it is gone for as long as that is in flux.
        disk::remove(&self.dir.join("manifest"))?;
        let last = last.filter(|last| converts_alike(last, &entries));
        let is_same_tree = last.as_ref().is_some_and(|last| last.tree == *tree);
        let kept = match last {
            Some(last) => self.sweep(last.files, &entries)?,
            None => {
                disk::empty(&self.checkout)?;
                disk::empty(&self.dir.join("indexes"))?;
                Files::new()
            }
        };
        let is_intact = is_same_tree && kept.len() == entries.len();
        disk::empty(&self.scratch)?;
        disk::empty(&self.dir.join("overlay"))?;
        disk::remove(&self.installed_link())?;
        self.hang(veil)?;
        let has_history = self.veiled_objects().is_none();

        let mut parts = vec![(
            Path::new(""),
            tree.as_str(),
            Head { commit: head.as_str(), branch: Some(branch) },
        )];
        for module in entries.iter().filter(|one| one.is_submodule() && !absent.contains(&one.path))
        {
            parts.push((&module.path, &module.id, Head { commit: &module.id, branch: None }));
        }
        for (path, tree, head) in parts {
            let (dir, index) = (self.checkout.join(path), self.index(path));
            if !is_intact {
                let git = self.store.git_on(&dir, &index).holding(lock.share()?);
                // Zero means a writer for each core, where there are many files to write.
                git.set("checkout.workers=0").args(["read-tree", "--reset", "-u", tree]).run()?;
                manifest::vouch_for(&index)?;
            }
            self.store.write_private_git(&dir.join(".git"), &head, &index, has_history)?;
        }
        Manifest::stamp(&self.checkout, head, tree, entries, kept)?.save(&self.dir.join("manifest"))
    }

    /// The mounts that show this workspace in a sandbox.
    pub fn layout(&self) -> Layout {
        Layout {
            root: self.store.seen_at.clone(),
            lower: self.lower(),
            upper: self.checkout.clone(),
            work: self.dir.join("overlay"),
            binds: self.veiled_objects().map_or_else(|| self.store.object_binds(), sole_bind),
        }
    }

    /// The folder of its files, without the ignored ones that are laid under them.
    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// A folder for the sandbox's home and `/tmp`, which a reset empties.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// The commit and tree of the last reset, unless there was none or it was cut short.
    pub fn origin(&self) -> Option<(CommitId, TreeId)> {
        self.manifest().map(|manifest| (manifest.head, manifest.tree))
    }

    /// The message of the last commit that the agent made, or tried to.
    pub fn last_message(&self) -> Option<String> {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let git_dir = self.checkout.join(".git");
        let git_dir = rustix::fs::open(git_dir, flags | OFlags::DIRECTORY, Mode::empty()).ok()?;
        let file = rustix::fs::openat(git_dir, "COMMIT_EDITMSG", flags, Mode::empty()).ok()?;
        let mut bytes = Vec::new();
        File::from(file).take(LONGEST_MESSAGE).read_to_end(&mut bytes).ok()?;
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        text.retain(|letter| !letter.is_control() || matches!(letter, '\n' | '\t'));
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        Some(lines.join("\n").trim().to_owned()).filter(|message| !message.is_empty())
    }

    pub(crate) fn lock(&self) -> Result<Lock> {
        Lock::take(&self.dir.join("lock"))
    }

    pub(crate) fn manifest(&self) -> Option<Manifest> {
        Manifest::load(&self.dir.join("manifest"))
    }

    /// Provost's own index for the submodule at `path`, or for the whole at the empty path.
    pub(crate) fn index(&self, path: &Path) -> PathBuf {
        self.dir.join("indexes").join(Digest::of(path.as_os_str().as_encoded_bytes()).as_str())
    }

    /// Removes all but the untouched files that `wanted` has too. Git then finds nothing of the
    /// agent's making, and has only to fill the gaps. Returns the files that are left.
    fn sweep(&self, mut last: Files, wanted: &[Entry]) -> Result<Files> {
        let folders = manifest::folders(wanted);
        let files: HashMap<_, _> =
            wanted.iter().map(|entry| (entry.path.as_path(), entry)).collect();
        let usual = self.dir.metadata().on("read", &self.dir)?.permissions();
        restore_folder(&self.checkout, Some(&usual))?;
        let mut kept = Files::with_capacity(wanted.len());
        disk::walk(&self.checkout, |path, metadata| {
            let is_kept = if metadata.is_dir() {
                folders.contains(path)
            } else {
                let untouched = last.remove_entry(path).filter(|(_, (entry, stamp))| {
                    *stamp == Stamp::of(metadata) && files.get(path) == Some(&entry)
                });
                untouched.map(|(path, file)| kept.insert(path, file)).is_some()
            };
            if !is_kept {
                disk::remove(&self.checkout.join(path))?;
            } else if metadata.is_dir() {
                let mode = Some(&usual).filter(|usual| **usual != metadata.permissions());
                restore_folder(&self.checkout.join(path), mode)?;
            }
            Ok(is_kept)
        })?;
        Ok(kept)
    }
}

/// Whether the same blob makes the same file as last time, and the same submodules are there.
fn converts_alike(last: &Manifest, wanted: &[Entry]) -> bool {
    fn deciding<'a>(entries: impl Iterator<Item = &'a Entry>) -> HashSet<(&'a Path, &'a str)> {
        let deciding = entries.filter(|one| one.is_submodule() || one.is_named(".gitattributes"));
        deciding.map(|one| (one.path.as_path(), one.id.as_str())).collect()
    }
    deciding(last.entries()) == deciding(wanted.iter())
}

/// Gives a folder its usual mode back, and takes off access lists and the overlay's marks, of which
/// `opaque` would hide the snapshot.
fn restore_folder(dir: &Path, mode: Option<&Permissions>) -> Result<()> {
    if let Some(mode) = mode {
        fs::set_permissions(dir, mode.clone()).on("restore", dir)?;
    }
    let mut buffer = [MaybeUninit::uninit(); LONGEST_ATTRIBUTE_LIST];
    let names = match rustix::fs::llistxattr(dir, &mut buffer) {
        Err(Errno::NOTSUP) => return Ok(()),
        listed => listed.map_err(Into::into).on("restore", dir)?.0,
    };
    for name in git::records(names) {
        if name.starts_with(b"user.") || name.starts_with(b"system.posix_acl") {
            rustix::fs::lremovexattr(dir, name).map_err(Into::into).on("restore", dir)?;
        }
    }
    Ok(())
}

fn check_stays_inside(name: &str) -> Result<()> {
    let is_plain = |part| matches!(part, Component::Normal(_));
    if name.is_empty() || !Path::new(name).components().all(is_plain) {
        return Err(Error::input(format!(
            "`{name}` is not a valid name for a branch or workspace"
        )));
    }
    Ok(())
}
