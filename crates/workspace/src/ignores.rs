//! Decides which new files are delivered. The rules that the work started with hold beside those that
//! it ended with, so that deleting a `.gitignore` delivers no build output.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};
use provost_core::Result;
use provost_core::id::CommitId;

use crate::Workspace;
use crate::objects::Objects;
use crate::snapshot::Snapshot;

/// What tools leave behind, and repositories forget to ignore.
pub(crate) const LITTER: &str = "\
__pycache__/\n*.py[co]\n*.egg-info/\n.eggs/\n.coverage\n.hypothesis/\n.mypy_cache/\n.nox/\n\
.pytest_cache/\n.ruff_cache/\n.tox/\nnode_modules\n.eslintcache\n.nyc_output/\n.DS_Store\n";

/// Files that mark their folder as a cache or a virtual environment.
const MARKS: [&str; 3] = ["CACHEDIR.TAG", ".rustc_info.json", "pyvenv.cfg"];

const LONGEST_GITIGNORE: u64 = 1 << 20;

/// The ignore rules for one capture, read when the first new file turns up.
pub(crate) struct Ignores<'a> {
    workspace: &'a Workspace,
    head: &'a CommitId,
    rules: Option<Rules>,
}

struct Rules {
    checkout: PathBuf,
    snapshot: PathBuf,
    snapshot_roots: HashSet<PathBuf>,
    litter: Gitignore,
    excludes: Gitignore,
    /// The `.gitignore` files of HEAD.
    committed: HashMap<PathBuf, Vec<u8>>,
    by_folder: HashMap<PathBuf, Folder>,
}

/// The rules of one folder's `.gitignore`.
struct Folder {
    at_start: Gitignore,
    at_end: Gitignore,
}

impl<'a> Ignores<'a> {
    pub(crate) fn new(workspace: &'a Workspace, head: &'a CommitId) -> Self {
        Self { workspace, head, rules: None }
    }

    /// Whether a new file, or what is in a new folder, belongs in the delivered tree.
    pub(crate) fn admit(&mut self, path: &Path, is_dir: bool) -> Result<bool> {
        let rules = match &mut self.rules {
            Some(rules) => rules,
            unread => unread.insert(Rules::read(self.workspace, self.head)?),
        };
        // A folder above may be ignored, and have been entered for its tracked files alone.
        Ok(!rules.is_litter(path, is_dir)
            && !rules.ignore(path, is_dir)
            && !above(path).any(|dir| dir.parent().is_some() && rules.ignore(dir, true)))
    }
}

impl Rules {
    fn read(workspace: &Workspace, head: &CommitId) -> Result<Self> {
        let store = &workspace.store;
        let snapshot = Snapshot::of(store);
        let files = store.entries_where(head.as_str(), |entry| entry.is_named(".gitignore"))?;
        Ok(Self {
            checkout: workspace.checkout.clone(),
            snapshot: fs::read_link(workspace.installed_link())
                .unwrap_or_else(|_| snapshot.files()),
            snapshot_roots: snapshot.roots(),
            litter: parse(store.litter.as_bytes()),
            excludes: parse(&store.excludes()),
            committed: store.contents(files)?.into_iter().collect(),
            by_folder: HashMap::new(),
        })
    }

    fn is_litter(&self, path: &Path, is_dir: bool) -> bool {
        let is_marked = |layer: &Path| {
            MARKS.iter().any(|mark| layer.join(path).join(mark).symlink_metadata().is_ok())
        };
        self.snapshot_roots.contains(path)
            || self.litter.matched(path, is_dir).is_ignore()
            || (is_dir && (is_marked(&self.checkout) || is_marked(&self.snapshot)))
    }

    fn ignore(&mut self, path: &Path, is_dir: bool) -> bool {
        for dir in above(path) {
            if !self.by_folder.contains_key(dir) {
                self.by_folder.insert(dir.to_owned(), self.read_folder(dir));
            }
        }
        match self.nearest_rule(path, is_dir, |folder| &folder.at_end) {
            Match::Ignore(_) => true,
            // `!src/lib/` is a decision about that very path, which `!*` is not.
            Match::Whitelist(rule) if !rule.original().contains(['*', '?', '[']) => false,
            _ => self.nearest_rule(path, is_dir, |folder| &folder.at_start).is_ignore(),
        }
    }

    fn nearest_rule(
        &self,
        path: &Path,
        is_dir: bool,
        pick: fn(&Folder) -> &Gitignore,
    ) -> Match<&Glob> {
        let in_tree = above(path).filter_map(|dir| {
            Some(pick(self.by_folder.get(dir)?).matched(path.strip_prefix(dir).ok()?, is_dir))
        });
        let mut verdicts = in_tree.chain([self.excludes.matched(path, is_dir)]);
        verdicts.find(|verdict| !verdict.is_none()).unwrap_or(Match::None)
    }

    fn read_folder(&self, dir: &Path) -> Folder {
        let file = dir.join(".gitignore");
        let read = |layer: &Path| {
            let file = layer.join(&file);
            let metadata = file.symlink_metadata().ok()?;
            (metadata.is_file() && metadata.len() <= LONGEST_GITIGNORE)
                .then(|| fs::read(file).ok())?
        };
        let at_start = self.committed.get(&file).cloned().or_else(|| read(&self.snapshot));
        Folder {
            at_start: parse(&at_start.unwrap_or_default()),
            at_end: parse(&read(&self.checkout).unwrap_or_default()),
        }
    }
}

/// The folders above `path`, from its own up to the root.
fn above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1)
}

fn parse(rules: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(rules).trim_start_matches('\u{feff}').lines() {
        // To git too, a malformed pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
