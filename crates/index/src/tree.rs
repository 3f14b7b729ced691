//! The files that a view shows: those of a folder, or those of a commit.

mod check;
mod rules;
mod scan;
pub(crate) mod text;

use std::fmt;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use provost_core::{Doing, Result};
use rayon::prelude::*;
use rustix::fs::OFlags;

use crate::store::manifest::{Entry, Manifest, State};
use crate::view::Flaw;

/// The size of the largest file that is indexed.
pub const MOST_BYTES: u64 = 2 << 20;

/// A set of files to index.
#[derive(Clone)]
pub struct Tree {
    root: Arc<Path>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Folder(Folder),
    Commit(Arc<dyn Commit>),
}

#[derive(Clone)]
struct Folder {
    dir: Arc<Dir>,
    tracked: Option<Lister>,
    withheld: Vec<Filter>,
    /// Folders that are left out whatever the ignore rules say, each with a slash at its end.
    hidden: Vec<String>,
}

type Lister = Arc<dyn Fn() -> Result<Vec<String>> + Send + Sync>;
type Filter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// A commit, which the caller knows how to read.
pub trait Commit: Send + Sync {
    /// Its full id.
    fn id(&self) -> &str;
    /// Its paths, each with its size if it is a regular file.
    fn list(&self) -> Result<Vec<(PathBuf, Option<u64>)>>;
    /// The contents of some of its regular files, in order.
    fn read(&self, paths: &[&str]) -> Result<Vec<Vec<u8>>>;
}

impl Tree {
    /// The files under `path` that no `.gitignore` names. No link leads out of it, and git never
    /// runs in it.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let opening = format!("open the folder {}", path.display());
        let root = std::path::absolute(path).doing(&opening)?;
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).doing(&opening)?;
        Ok(Self::opened(dir, &root))
    }

    /// The same for an open folder. What is known of it is kept for as long as `name` is a folder.
    pub fn opened(dir: Dir, name: &Path) -> Self {
        let (withheld, hidden) = (Vec::new(), Vec::new());
        let folder = Folder { dir: Arc::new(dir), tracked: None, withheld, hidden };
        Self { root: name.into(), source: Source::Folder(folder) }
    }

    /// The files of a commit of the repository at `root`.
    pub fn commit(root: &Path, commit: impl Commit + 'static) -> Self {
        Self { root: root.into(), source: Source::Commit(Arc::new(commit)) }
    }

    /// Also takes in the ignored files that `list` names. It is asked only when that may matter.
    #[must_use]
    pub fn tracking(
        mut self,
        list: impl Fn() -> Result<Vec<String>> + Send + Sync + 'static,
    ) -> Self {
        if let Source::Folder(folder) = &mut self.source {
            folder.tracked = Some(Arc::new(list));
        }
        self
    }

    /// Leaves out the files of a folder for whose paths `is_withheld` holds. They are not read.
    #[must_use]
    pub fn without(mut self, is_withheld: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        if let Source::Folder(folder) = &mut self.source {
            folder.withheld.push(Arc::new(is_withheld));
        }
        self
    }

    /// Leaves out the folder at an absolute path, should it lie inside.
    #[must_use]
    pub fn without_folder(mut self, path: &Path) -> Self {
        let inside = path.strip_prefix(&self.root).ok().and_then(Path::to_str);
        if let (Source::Folder(folder), Some(inside)) = (&mut self.source, inside) {
            folder.hidden.push(format!("{inside}/"));
        }
        self
    }

    /// Its folder, or its commit's repository.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The id of its commit, if it is one.
    pub fn commit_id(&self) -> Option<&str> {
        match &self.source {
            Source::Folder(_) => None,
            Source::Commit(commit) => Some(commit.id()),
        }
    }

    /// Whether the ignore rules leave out the folder at a relative path.
    pub fn ignores(&self, path: &Path) -> bool {
        matches!(&self.source, Source::Folder(folder) if rules::ignores(folder, path))
    }

    /// Whether `manifest`, which is its own, surely still holds.
    pub(crate) fn is_unchanged(&self, manifest: &Manifest) -> bool {
        match &self.source {
            Source::Folder(folder) => check::is_unchanged(folder, manifest),
            Source::Commit(_) => true,
        }
    }

    /// Lists the tree. What has not changed since `before` keeps its state.
    pub(crate) fn scan(&self, before: Option<&Manifest>) -> Result<Manifest> {
        let mut manifest = match (&self.source, before) {
            (Source::Folder(folder), _) => scan::scan(folder, before)?,
            (Source::Commit(_), Some(before)) => {
                Manifest { listed: before.listed.clone(), ..Manifest::default() }
            }
            (Source::Commit(commit), None) => {
                let mut manifest = Manifest::default();
                manifest.listed.files = commit.list()?.into_iter().map(committed).collect();
                manifest
            }
        };
        manifest.root = self.root.as_os_str().as_bytes().to_vec();
        manifest.commit = self.commit_id().map(str::to_owned);
        Ok(manifest)
    }

    /// What `work` makes of each file's path and bytes, in order, on all cores.
    pub(crate) fn read_each<T: Send>(
        &self,
        paths: &[&str],
        work: impl Fn(&str, Result<Vec<u8>, Flaw>) -> T + Sync,
    ) -> Result<Vec<T>> {
        // Files differ much in cost, so each is a job of its own.
        let each = paths.par_iter().with_max_len(1);
        Ok(match &self.source {
            Source::Folder(folder) => each.map(|path| work(path, folder.read(path))).collect(),
            Source::Commit(commit) => {
                each.zip(commit.read(paths)?).map(|(path, bytes)| work(path, Ok(bytes))).collect()
            }
        })
    }

    /// A file's bytes.
    pub(crate) fn read(&self, path: &str) -> Option<Vec<u8>> {
        match &self.source {
            Source::Folder(folder) => folder.read(path).ok(),
            Source::Commit(commit) => commit.read(&[path]).ok()?.pop(),
        }
    }
}

impl Folder {
    fn withholds(&self, path: &str) -> bool {
        self.withheld.iter().any(|is_withheld| is_withheld(path))
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Flaw> {
        // The file may have become a link or a pipe since it was listed.
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        let file = self.dir.open_with(path, OpenOptions::new().read(true).custom_flags(flags));
        let file = file.map_err(|_| Flaw::Unreadable)?;
        let found = file.metadata().ok().filter(|it| it.is_file()).ok_or(Flaw::Special)?;
        let mut bytes = Vec::with_capacity(found.len().min(MOST_BYTES) as usize + 1);
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|_| Flaw::Unreadable)?;
        if bytes.len() as u64 > MOST_BYTES { Err(Flaw::Huge) } else { Ok(bytes) }
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tree").field(&self.root).field(&self.commit_id()).finish()
    }
}

fn committed((path, size): (PathBuf, Option<u64>)) -> Entry {
    let (name, state) = match (plain_name(path.as_os_str().as_bytes()), size) {
        (Err(shown), _) => (shown, State::Skipped(Flaw::OddName)),
        (Ok(name), None) => (name, State::Skipped(Flaw::Link)),
        (Ok(name), Some(bytes)) => (name, unread(bytes)),
    };
    Entry { bytes: size.unwrap_or(0), ..Entry::new(name, state) }
}

/// The state of a regular file that is new or has changed.
fn unread(bytes: u64) -> State {
    if bytes > MOST_BYTES { State::Skipped(Flaw::Huge) } else { State::Unread }
}

/// A name that an answer can hold as it is, or else how to show it.
fn plain_name(name: &[u8]) -> Result<String, String> {
    match str::from_utf8(name) {
        Ok(name) if !name.contains(char::is_control) => Ok(name.to_owned()),
        _ => Err(name.escape_ascii().to_string()),
    }
}
