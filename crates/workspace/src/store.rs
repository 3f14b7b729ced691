//! Provost's own git directory for one run, through which it reads and writes all trees.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use provost_core::id::{CommitId, TreeId};
use provost_core::{Error, Result};
use tempfile::TempDir;

use crate::disk::{self, On};
use crate::git::{self, Git};
use crate::objects::{Entry, Listings, Objects};
use crate::recent::Recent;
use crate::repository::{State, Status};
use crate::{Repository, gitdir, ignores, lfs, secrets};

/// The message of the commit that `--include-dirty` starts from.
const UNCOMMITTED_WORK: &str = "Save uncommitted work";

/// The folders of one run: `git` lasts as evidence, and `work` is disposable.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) repository: Repository,
    /// Where its workspaces appear in a sandbox: at the path of the user's own repository.
    pub(crate) seen_at: PathBuf,
    pub(crate) git_dir: PathBuf,
    pub(crate) work_dir: PathBuf,
    pub(crate) object_dirs: Vec<PathBuf>,
    /// Whether git-lfs is installed.
    pub(crate) has_lfs: bool,
    /// Ignore rules for what is never delivered.
    pub(crate) litter: String,
    listings: Listings,
    /// What `diff-tree` printed lately.
    pub(crate) diffs: Recent<Arc<[u8]>>,
}

impl Store {
    /// Opens the store in `dir`, creating it if need be. It disturbs no run that is using it.
    pub fn open(repository: &Repository, dir: &Path) -> Result<Self> {
        disk::make_dir(dir)?;
        let dir = dir.canonicalize().on("open", dir)?;
        let git_dir = dir.join("git");
        disk::build_once(&git_dir, |draft| gitdir::create_store(draft, repository))?;
        Ok(Self {
            repository: repository.clone(),
            seen_at: repository.root().to_owned(),
            object_dirs: gitdir::object_dirs(&git_dir),
            git_dir,
            work_dir: dir.join("work"),
            has_lfs: lfs::is_installed(),
            litter: ignores::LITTER.to_owned(),
            listings: Listings::default(),
            diffs: Recent::default(),
        })
    }

    /// The user's repository, or the [mirror](Self::mirror) of it.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// Adds patterns, as in `.gitignore`, for new files that are never delivered.
    #[must_use]
    pub fn with_litter(mut self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for pattern in patterns {
            self.litter.extend([pattern.as_ref(), "\n"]);
        }
        self
    }

    /// Removes the disposable half of the store in `dir`, and returns how many bytes that freed.
    pub fn free(dir: &Path) -> Result<u64> {
        let (work, doomed) = (dir.join("work"), dir.join("freed"));
        let mut freed = 0;
        // It is moved away first, so that what a crash leaves of it never passes for a workspace.
        while Self::can_free(dir) {
            if !doomed.exists() {
                std::fs::rename(&work, &doomed).on("remove", &work)?;
            }
            let mut folders = Vec::new();
            disk::walk(&doomed, |path, metadata| {
                folders.extend(metadata.is_dir().then(|| doomed.join(path)));
                // A file that is linked from the user's own folders stays on the disk.
                if metadata.is_dir() || metadata.nlink() == 1 {
                    freed += metadata.blocks() * 512;
                }
                Ok(true)
            })?;
            disk::thin_out(folders);
            disk::remove(&doomed)?;
        }
        Ok(freed)
    }

    /// Whether [`free`](Self::free) would find anything in `dir`.
    pub fn can_free(dir: &Path) -> bool {
        dir.join("work").exists() || dir.join("freed").exists()
    }

    /// Checks that `base` can be checked out, and returns notices of what a workspace will lack.
    pub fn check_base(&self, base: &CommitId) -> Result<Vec<String>> {
        let walk = ["rev-list", "--objects", "--no-walk", "--missing=print", "--quiet"];
        if !self.git().args(walk).args([base.as_str()]).run()?.is_empty() {
            let base = base.short();
            return Err(Error::input(format!("this partial clone lacks files of commit {base}"))
                .hint(format!("fetch them: git archive {base} > /dev/null")));
        }
        let (mut entries, absent) = self.entries_with_submodules(base.as_str())?;
        let mut notices = Vec::new();
        for path in absent {
            notices.push(format!(
                "the submodule {} is not checked out at its pinned commit, so it will be empty; \
                 `git submodule update --init --recursive` gets it",
                path.display()
            ));
        }
        entries.retain(|entry| entry.is_named(".gitattributes"));
        for filter in filters_named(&self.contents(entries)?) {
            if filter != "lfs" {
                notices.push(format!(
                    "the git filter `{filter}` is not run, so its files appear as git stores them"
                ));
            } else if !self.has_lfs || !lfs::works(&self.git_dir) {
                return Err(Error::machine(
                    "this repository uses Git LFS, and `git-lfs` is missing or broken",
                )
                .hint("install git-lfs, or put it on PATH"));
            }
        }
        Ok(notices)
    }

    /// Commits the user's working tree on top of `base`, without untracked secrets.
    /// Returns `base` itself if that changes nothing.
    pub fn commit_dirty(&self, base: &CommitId) -> Result<CommitId> {
        let root = self.repository.root();
        let own = self.own_folder()?;
        let is_work = |Status { path, state }: &Status| {
            let is_foreign = || {
                let is_nested_repository = root.join(path).join(".git").exists();
                is_nested_repository || own.as_ref().is_some_and(|own| path.starts_with(own))
            };
            *state == State::Changed
                || !(secrets::is_dotenv(path) || secrets::is_credential(path) || is_foreign())
        };
        let status = self.repository.status(&["--untracked-files=all"])?;
        let work = status.into_iter().filter(is_work).map(|one| one.path);

        // These are the user's own files, so their own filters apply. Only the output is diverted.
        let temporary = self.temporary()?;
        let mut lfs_storage = OsString::from("lfs.storage=");
        lfs_storage.push(self.git_dir.join("lfs"));
        let git = || {
            let git = self.repository.git().set(&lfs_storage).set("core.sparseCheckout=false");
            git.env("GIT_OBJECT_DIRECTORY", self.git_dir.join("objects"))
                .index(&temporary.path().join("index"))
        };
        git().args(["read-tree", "HEAD"]).run()?;
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git().args(update).paths(work).run()?;
        let tree = TreeId::new(git().args(["write-tree"]).line()?);
        if tree == self.tree_of(base)? {
            return Ok(base.clone());
        }
        self.commit(&tree, base, UNCOMMITTED_WORK)
    }

    /// A run's `base`, or its parent if the base is the user's uncommitted work.
    pub fn committed_base(&self, base: &CommitId) -> Result<CommitId> {
        let line = self.git().args(["log", "-1", "--format=%P %s", base.as_str()]).line()?;
        Ok(parent_if_uncommitted(&line).unwrap_or_else(|| base.clone()))
    }

    /// Whether `commit` has any history in common with the repository's HEAD.
    pub fn is_related(&self, commit: &CommitId) -> Result<bool> {
        let head = self.repository.resolve("HEAD")?;
        Ok(self.git().args(["merge-base", head.as_str(), commit.as_str()]).answer()?.is_some())
    }

    /// The tree of a commit.
    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        let tree = format!("{commit}^{{tree}}");
        self.git().args(["rev-parse", "--verify", &tree]).line().map(TreeId::new)
    }

    /// The regular file at `path` in a tree.
    pub fn read(&self, tree: &TreeId, path: &str) -> Result<Option<Vec<u8>>> {
        self.file(tree.as_str(), path)
    }

    /// The path of every file and symbolic link in a tree.
    pub fn files(&self, tree: &TreeId) -> Result<Vec<String>> {
        let entries = self.entries(tree.as_str())?;
        let files = entries.iter().filter(|entry| !entry.is_submodule());
        Ok(files.map(|entry| entry.path.to_string_lossy().into_owned()).collect())
    }

    /// Everything in a tree and its submodules, parents first, and the submodules that are not here.
    pub(crate) fn entries_with_submodules(&self, tree: &str) -> Result<(Vec<Entry>, Vec<PathBuf>)> {
        let mut entries = self.entries(tree)?.to_vec();
        let modules: Vec<_> = entries.iter().filter(|one| one.is_submodule()).cloned().collect();
        let present = self.have(modules.iter().map(|module| module.id.as_str()))?;
        let mut absent = Vec::new();
        for (module, is_present) in modules.into_iter().zip(present) {
            if !is_present {
                absent.push(module.path);
                continue;
            }
            let (inner, inner_absent) = self.entries_with_submodules(&module.id)?;
            let moved = |entry: Entry| Entry { path: module.path.join(&entry.path), ..entry };
            entries.extend(inner.into_iter().map(moved));
            absent.extend(inner_absent.iter().map(|path| module.path.join(path)));
        }
        Ok((entries, absent))
    }

    /// The outermost folder of the repository that holds this store and no tracked file.
    /// That is taken for Provost's home, with the ledger and the keys.
    pub(crate) fn own_folder(&self) -> Result<Option<PathBuf>> {
        let Ok(inside) = self.work_dir.strip_prefix(self.repository.root()) else {
            return Ok(None);
        };
        let tracked = self.repository.entries("HEAD")?;
        let is_untracked = |dir: &&Path| !tracked.iter().any(|entry| entry.path.starts_with(dir));
        Ok(inside.ancestors().take_while(is_untracked).last().map(Path::to_owned))
    }

    /// A folder for one operation. What a crash leaves of it is in nobody's way.
    pub(crate) fn temporary(&self) -> Result<TempDir> {
        disk::make_dir(&self.work_dir)?;
        TempDir::new_in(&self.work_dir).on("create a folder in", &self.work_dir)
    }

    pub(crate) fn blank_dir(&self) -> PathBuf {
        self.work_dir.join("blank")
    }

    /// Git between `index` and the files in `dir`, converting line ends and LFS files.
    pub(crate) fn git_on(&self, dir: &Path, index: &Path) -> Git {
        let git = self.git().work_tree(dir).index(index);
        if self.has_lfs { lfs::filtered(git) } else { git }
    }
}

impl Objects for Store {
    fn git(&self) -> Git {
        let mut attributes = OsString::from("core.attributesFile=");
        attributes.push(self.git_dir.join("info/attributes.global"));
        Git::own(&self.git_dir).set(attributes)
    }

    fn listings(&self) -> &Listings {
        &self.listings
    }
}

/// The parent of a commit that is shown as `%P %s`, if it only holds uncommitted work.
pub(crate) fn parent_if_uncommitted(line: &str) -> Option<CommitId> {
    let parent = line.strip_suffix(UNCOMMITTED_WORK)?.strip_suffix(' ')?;
    (!parent.is_empty() && !parent.contains(' ')).then(|| CommitId::new(parent))
}

/// The filters that these `.gitattributes` files ask for.
fn filters_named(files: &[(PathBuf, Vec<u8>)]) -> BTreeSet<String> {
    let lines = files.iter().flat_map(|(_, content)| content.split(|&byte| byte == b'\n'));
    let rules = lines.filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    let words = rules.flat_map(|rule| rule.split(u8::is_ascii_whitespace));
    words.filter_map(|word| word.strip_prefix(b"filter=")).map(git::text).collect()
}
