//! A folder of the user's that a program works in directly: what it may not touch there, and how
//! to take back what it did. In the usual case none of this starts git.

mod guards;
mod scan;
mod snapshot;
mod trusted;
mod undo;

use std::fs;
use std::path::{Path, PathBuf};

use provost_core::id::CommitId;

pub use self::guards::Guards;
pub use self::snapshot::{Difference, Snapshot};
pub use self::undo::Undone;

/// A working tree of git, or a plain folder.
#[derive(Debug, Clone)]
pub struct Folder {
    root: PathBuf,
    git: Option<GitDirs>,
}

#[derive(Debug, Clone)]
struct GitDirs {
    own: PathBuf,
    /// The one that all worktrees share.
    common: PathBuf,
}

impl Folder {
    /// The working tree that `dir` lies in, or else `dir` itself. `dir` has no link in it.
    pub fn around(dir: &Path) -> Self {
        let root = dir.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(dir);
        Self { root: root.to_owned(), git: GitDirs::of(root) }
    }

    /// Its untracked files like `.env`, relative to its top.
    pub fn secret_files(&self) -> provost_core::Result<Vec<PathBuf>> {
        let mut scan = scan::Scan::of(self, &Default::default());
        scan.add_tracked(self)?;
        Ok(scan.secrets.into_iter().collect())
    }

    /// The files under `dir` that it does not ignore, relative to `dir`.
    pub fn files_under(&self, dir: &Path) -> Vec<String> {
        let files = scan::Scan::of(self, &Default::default()).files.into_keys();
        let relative =
            |path| Some(self.root.join(path).strip_prefix(dir).ok()?.to_str()?.to_owned());
        files.filter_map(relative).collect()
    }

    /// Its top.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The commit that is checked out, if there is one.
    pub fn head(&self) -> Option<CommitId> {
        let git = self.git.as_ref()?;
        if git.common.join("reftable").is_dir() {
            // Only git reads that format.
            let ask = crate::git::Git::user(&self.root).env("GIT_DIR", &git.own);
            let id = ask.args(["rev-parse", "--verify", "--quiet", "HEAD"]).answer();
            return id.ok().flatten().map(CommitId::new);
        }
        let head = read_line(&git.own.join("HEAD"))?;
        let id = match head.strip_prefix("ref: ") {
            None => head,
            Some(name) => read_line(&git.common.join(name)).or_else(|| {
                let packed = read_line(&git.common.join("packed-refs"))?;
                let id = packed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix(' '));
                id.map(str::to_owned)
            })?,
        };
        let is_id = id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| CommitId::new(id))
    }
}

impl GitDirs {
    /// A program may have written `.git` in an earlier watch, so a directory elsewhere counts only
    /// if it points back here.
    fn of(root: &Path) -> Option<Self> {
        let entry = root.join(".git");
        if entry.symlink_metadata().ok()?.is_dir() {
            return Some(Self { own: entry.clone(), common: entry });
        }
        let own = root.join(read_line(&entry)?.strip_prefix("gitdir: ")?).canonicalize().ok()?;
        let leads_to =
            |path: &str, end: &Path| own.join(path).canonicalize().is_ok_and(|path| path == end);
        let common = if read_line(&own.join("gitdir")).is_some_and(|back| leads_to(&back, &entry)) {
            own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?.to_owned()
        } else {
            let config = read_line(&own.join("config"))?;
            let back = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
            leads_to(back, root).then(|| own.clone())?
        };
        Some(Self { own, common })
    }
}

/// The text of a regular file, without its last line feed.
fn read_line(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| fs::read(path).ok())??;
    Some(crate::git::text(&bytes))
}
