//! The mounts that keep a program from planting anything that the user's git would later obey.
//!
//! A mount needs something to cover, so a missing file that git would read gets a harmless
//! stand-in. And each folder on the way to a covered path is a mount too: none can be renamed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use provost_core::Result;
use provost_core::layout::{Bind, Layout};

use super::{Folder, Snapshot, read_line};
use crate::disk::{self, On};
use crate::git::{self, Git};

/// A `commondir` that says what git assumes without one, in a spelling that git never writes.
const OWN_COMMON_DIR: &str = "./.";

/// The settings that name a file or folder which git runs or reads as more settings.
const POINTERS: &str = r"^(core\.(hookspath|fsmonitor)|include(if\..*)?\.path)$";

/// The protection of one folder. Dropping the last one takes the stand-ins away.
#[derive(Debug)]
pub struct Guards {
    root: PathBuf,
    writable: Vec<PathBuf>,
    /// Paths to mount over themselves, and whether each stays writable.
    mounts: BTreeMap<PathBuf, bool>,
    secrets: Vec<PathBuf>,
    links: BTreeSet<PathBuf>,
    /// The git directories that are read-only as a whole.
    frozen: BTreeSet<PathBuf>,
    stand_ins: Vec<PathBuf>,
    /// Shared by all watches of the repository: removing a stand-in would undo another's mount.
    lock: File,
}

impl Guards {
    /// Guards `folder`, in which `snapshot` found the secrets and the inner repositories.
    /// `user_configs` are the files that may hold the user's own git settings.
    pub fn raise(folder: &Folder, snapshot: &Snapshot, user_configs: &[PathBuf]) -> Result<Self> {
        let root = &folder.root;
        let shared = folder.git.as_ref().map_or(root, |git| &git.common);
        // Not the git directory itself: a run locks that to write its note, and would wait.
        let objects = folder
            .git
            .as_ref()
            .and_then(|git| Some(git.common.join("objects")).filter(|objects| objects.is_dir()));
        let lock = File::open(objects.as_ref().unwrap_or(root)).on("open", shared)?;
        lock.lock_shared().on("lock", shared)?;
        let mut guards = Self {
            root: root.clone(),
            writable: vec![root.clone(), shared.clone()],
            mounts: BTreeMap::new(),
            secrets: snapshot.secrets().map(|path| root.join(path)).collect(),
            links: BTreeSet::new(),
            frozen: BTreeSet::new(),
            stand_ins: Vec::new(),
            lock,
        };
        if let Some(git) = &folder.git {
            guards.git_dir(&git.common, root, user_configs)?;
            if git.own != git.common {
                guards.mounts.insert(git.own.clone(), true);
                guards.mounts.insert(git.common.join("worktrees"), false);
                guards.worktree_settings(&git.own, &git.common)?;
                ["commondir", "gitdir"].iter().for_each(|name| guards.seal(&git.own.join(name)));
            }
        }
        for entry in
            snapshot.repositories().filter(|it| it.ends_with(".git")).map(|it| root.join(it))
        {
            match entry.parent() {
                Some(tree) if entry.is_dir() && !guards.mounts.contains_key(&entry) => {
                    guards.git_dir(&entry, tree, &[])?;
                }
                _ if entry.is_dir() => {}
                _ => guards.seal(&entry),
            }
        }
        Ok(guards)
    }

    /// The folder as a sandbox mounts it, with the empty file `blank` over each secret.
    pub fn layout(&self, blank: &Path) -> Layout {
        let own = self.mounts.iter().map(|(path, &writable)| (path, path.as_path(), writable));
        let binds = own.chain(self.secrets.iter().map(|path| (path, blank, false)));
        let binds = binds.map(|(target, source, writable)| Bind {
            source: source.to_owned(),
            target: target.clone(),
            writable,
        });
        Layout::in_place(self.root.clone(), binds.collect())
    }

    /// Makes a file or folder read-only, by its path from the top. A link is left as it is.
    pub fn keep(&mut self, path: &Path) {
        let path = self.root.join(path);
        if !path.is_symlink() {
            self.seal(&path);
        }
    }

    /// The files like `.env` that it hides.
    pub fn secrets(&self) -> &[PathBuf] {
        &self.secrets
    }

    /// What it cannot protect, or only by keeping the program from it.
    pub fn notices(&self) -> impl Iterator<Item = String> {
        let frozen = self.frozen.iter().map(|dir| {
            format!("{} uses reftable, so the program cannot stage or commit there", dir.display())
        });
        frozen.chain(self.links.iter().map(|link| {
            format!("git follows the link {}, which the program can replace", link.display())
        }))
    }

    fn git_dir(&mut self, dir: &Path, tree: &Path, user_configs: &[PathBuf]) -> Result<()> {
        self.pin(dir);
        let (hooks, config) = (dir.join("hooks"), dir.join("config"));
        self.seal_folder(&hooks)?;
        self.seal_file(&config, "")?;
        if dir.join("reftable").is_dir() {
            // With any `commondir`, git would lock the one table twice, and no commit could be
            // made, the user's included. So nothing can stand in for it.
            self.seal(dir);
            self.frozen.insert(dir.to_owned());
        } else {
            self.seal_file(&dir.join("commondir"), OWN_COMMON_DIR)?;
        }
        self.worktree_settings(dir, dir)?;
        ["info", "worktrees", "remotes", "branches"].iter().for_each(|n| self.seal(&dir.join(n)));

        let has_pointer = |file: &PathBuf| {
            let text = read_line(file).unwrap_or_default().to_lowercase();
            ["hookspath", "fsmonitor", "[include", "worktreeconfig"]
                .iter()
                .any(|w| text.contains(w))
        };
        user_configs.iter().for_each(|file| self.seal(file));
        if user_configs.iter().chain([&config]).any(has_pointer) {
            self.follow_pointers(tree)?;
        }
        self.modules(&dir.join("modules"))
    }

    /// A submodule's name may have slashes, so its git directory lies at any depth.
    fn modules(&mut self, dir: &Path) -> Result<()> {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            let dir = entry.path();
            match read_line(&dir.join("config")) {
                Some(config) => {
                    let tree = config.lines().find_map(|l| l.trim().strip_prefix("worktree = "));
                    let tree = tree.and_then(|tree| dir.join(tree).canonicalize().ok());
                    self.git_dir(&dir, tree.as_ref().unwrap_or(&dir), &[])?;
                }
                None => self.modules(&dir)?,
            }
        }
        Ok(())
    }

    fn worktree_settings(&mut self, own: &Path, common: &Path) -> Result<()> {
        let config = read_line(&common.join("config")).unwrap_or_default();
        if config.to_lowercase().contains("worktreeconfig") {
            self.seal_file(&own.join("config.worktree"), "")?;
        }
        Ok(())
    }

    fn follow_pointers(&mut self, tree: &Path) -> Result<()> {
        let asked = ["config", "-z", "--show-origin", "--type=path", "--get-regexp", POINTERS];
        let listing = Git::user(tree).args(asked).output()?.stdout;
        let records: Vec<_> = git::records(&listing).collect();
        for [origin, setting] in records.as_chunks().0 {
            let (Some(file), Some((key, value))) =
                (origin.strip_prefix(b"file:"), git::cut(setting, b'\n'))
            else {
                continue;
            };
            let path = tree.join(git::path(value));
            match key {
                b"core.hookspath" => {
                    self.seal_folder(&path)?;
                    // Husky's hooks only call the scripts in the folder above theirs.
                    path.parent().filter(|_| path.ends_with("_")).inspect(|own| self.seal(own));
                }
                b"core.fsmonitor" if path != tree => self.seal(&path),
                b"core.fsmonitor" => {}
                _ => {
                    let including = tree.join(git::path(file));
                    self.seal_file(&including.with_file_name("").join(git::path(value)), "")?;
                }
            }
        }
        Ok(())
    }

    /// Seals a folder of hooks, with the files that links in it lead to.
    fn seal_folder(&mut self, path: &Path) -> Result<()> {
        if self.could_create(path) {
            disk::make_dir(path)?;
        }
        self.seal(path);
        for hook in fs::read_dir(path).into_iter().flatten().flatten() {
            if hook.file_type().is_ok_and(|kind| kind.is_symlink())
                && let Ok(target) = hook.path().canonicalize()
            {
                self.seal(&target);
            }
        }
        Ok(())
    }

    fn seal_file(&mut self, path: &Path, stand_in: &str) -> Result<()> {
        if self.could_create(path) {
            disk::write(path, stand_in)?;
        }
        if read_line(path).is_some_and(|text| text == OWN_COMMON_DIR) {
            self.stand_ins.push(path.to_owned());
        }
        self.seal(path);
        Ok(())
    }

    fn could_create(&self, path: &Path) -> bool {
        // A `..` after a missing folder could lead anywhere once that folder is made.
        let existing = path.ancestors().find(|step| step.exists() || step.ends_with(".."));
        let existing = existing.and_then(|step| step.canonicalize().ok());
        path.symlink_metadata().is_err() && existing.is_some_and(|path| self.is_in_reach(&path))
    }

    fn is_in_reach(&self, path: &Path) -> bool {
        self.writable.iter().any(|top| path.starts_with(top))
    }

    fn seal(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        if real != path {
            let links = path.ancestors().filter(|step| self.is_in_reach(step) && step.is_symlink());
            self.links.extend(links.map(Path::to_owned).collect::<Vec<_>>());
        }
        if self.is_in_reach(&real) && real != self.root {
            real.parent().inspect(|parent| self.pin(parent));
            self.mounts.retain(|inner, _| !inner.starts_with(&real));
            if !self.is_sealed(&real) {
                self.mounts.insert(real, false);
            }
        }
    }

    fn is_sealed(&self, path: &Path) -> bool {
        path.ancestors().find_map(|step| self.mounts.get(step)) == Some(&false)
    }

    fn pin(&mut self, dir: &Path) {
        for step in dir.ancestors() {
            if self.is_in_reach(step) && step != self.root && !self.is_sealed(step) {
                self.mounts.insert(step.to_owned(), true);
            }
        }
    }
}

impl Drop for Guards {
    fn drop(&mut self) {
        if self.lock.try_lock().is_ok() {
            self.stand_ins.iter().for_each(|file| drop(fs::remove_file(file)));
        }
    }
}
