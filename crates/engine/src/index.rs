//! Which project a folder belongs to, and where that project's code index lives.

mod model;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use provost_core::id::{CommitId, Digest};
use provost_core::{Error, Result};
use provost_index::store::Index;
use provost_index::tree::{Commit, Tree};
use provost_workspace::Repository;

pub use self::model::ModelDownload;
use crate::Engine;

/// A project's index, with the user's own files as its tree.
#[derive(Debug, Clone)]
pub struct CodeIndex {
    /// The index.
    pub index: Index,
    /// The files under `root`.
    pub tree: Tree,
    /// The top of the project, from which the paths in answers start.
    pub root: PathBuf,
}

struct Committed {
    repository: Repository,
    id: CommitId,
}

impl Engine {
    /// The index of the project that `dir` lies in: the nearest folder at or above it that is a
    /// repository or has an index, unless that one ignores `dir`; or else `dir` itself.
    ///
    /// Git is not asked, since starting it would take much of the time that a question may.
    pub fn index(&self, dir: &Path) -> Result<CodeIndex> {
        let is_top = |top: &&Path| is_repository(top) || self.has_index(top);
        let takes_in = |top: &&Path| {
            let inside = dir.strip_prefix(top).unwrap_or(dir);
            Tree::folder(top).is_ok_and(|tree| !tree.ignores(inside))
        };
        self.index_from(dir.ancestors().find(is_top).filter(takes_in).unwrap_or(dir).to_owned())
    }

    /// The index of the files under `root`, whatever lies above it.
    pub(crate) fn index_from(&self, root: PathBuf) -> Result<CodeIndex> {
        self.index_in(self.index_of(&root)?, root)
    }

    /// The same, kept in `index`, which may be that of another copy of the project.
    pub(crate) fn index_in(&self, index: Index, root: PathBuf) -> Result<CodeIndex> {
        let mut tree = Tree::folder(&root)?;
        for folder in self.home.folders() {
            tree = tree.without_folder(&folder.canonicalize().unwrap_or(folder));
        }
        if is_repository(&root) {
            let root = root.clone();
            // Where git is missing or refuses the folder, the ignore rules alone decide.
            tree = tree.tracking(move || Ok(Repository::tracked_files(&root).unwrap_or_default()));
        }
        Ok(CodeIndex { index, tree, root })
    }

    /// The index that all trees of the project at `root` share.
    pub(crate) fn index_of(&self, root: &Path) -> Result<Index> {
        self.home.data()?;
        Index::open(self.index_dir(root))
    }

    /// Frees what no tree needs in any index, and returns the bytes freed.
    pub(crate) fn collect_indexes(&self) -> Result<u64> {
        let folders = fs::read_dir(self.home.indexes_dir()).into_iter().flatten().flatten();
        let folders = folders.map(|entry| entry.path()).filter(|path| path.is_dir());
        folders.map(|folder| Index::open(folder)?.collect()).sum()
    }

    pub(crate) fn has_index(&self, root: &Path) -> bool {
        self.index_dir(root).is_dir()
    }

    fn index_dir(&self, root: &Path) -> PathBuf {
        self.home.indexes_dir().join(Digest::of(root.as_os_str().as_bytes()).to_string())
    }
}

impl CodeIndex {
    /// The files of the commit that `rev` names.
    pub fn at(&self, rev: &str) -> Result<Tree> {
        if !is_repository(&self.root) {
            return Err(Error::input(format!("{} is no git repository", self.root.display()))
                .hint("only a commit has a snapshot; questions about a plain folder need none"));
        }
        let repository = Repository::discover(&self.root)?;
        Ok(Tree::commit(&self.root, Committed { id: repository.resolve(rev)?, repository }))
    }
}

impl Commit for Committed {
    fn id(&self) -> &str {
        self.id.as_str()
    }

    fn list(&self) -> Result<Vec<(PathBuf, Option<u64>)>> {
        self.repository.sizes_at(&self.id)
    }

    fn read(&self, paths: &[&str]) -> Result<Vec<Vec<u8>>> {
        self.repository.read_all_at(&self.id, paths)
    }
}

fn is_repository(dir: &Path) -> bool {
    let git = dir.join(".git");
    git.is_file() || git.join("HEAD").exists()
}
