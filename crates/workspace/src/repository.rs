//! The user's repository. Everything here only reads it.

use std::fmt;
use std::path::{Path, PathBuf};

use provost_core::id::CommitId;
use provost_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::git::{self, Git};
use crate::objects::{Listings, Objects, Small};
use crate::recent::is_id;
use crate::secrets;

const OLDEST_GIT: (u32, u32) = (2, 34);

/// A git repository with a working tree and at least one commit.
#[derive(Debug, Clone)]
pub struct Repository {
    root: PathBuf,
    /// The git directory that all its worktrees share.
    common_dir: PathBuf,
    identity: Identity,
    listings: Listings,
}

/// Who commits are made as.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The person's name.
    pub name: String,
    /// Their email address.
    pub email: String,
}

/// A path that differs from HEAD, or that git does not track.
pub(crate) struct Status {
    pub(crate) path: PathBuf,
    pub(crate) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Changed,
    Untracked,
    Ignored,
}

impl Repository {
    /// Finds the repository that `dir` lies in.
    pub fn discover(dir: &Path) -> Result<Self> {
        check_version(&Git::user(dir).args(["version"]).line()?)?;
        let asked = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel"];
        let found = Git::user(dir).args(asked).output()?;
        let paths = found.stdout.strip_suffix(b"\n").and_then(|both| git::cut(both, b'\n'));
        let Some((common_dir, root)) = paths.filter(|_| found.status.success()) else {
            return Err(no_repository(dir, &git::text(&found.stderr)));
        };
        let root = git::path(root);
        let identity = Identity::of(&root)?;
        let repository = Self {
            root,
            common_dir: git::path(common_dir),
            identity,
            listings: Listings::default(),
        };
        if repository.find("HEAD")?.is_none() {
            let root = repository.root.display();
            return Err(Error::input(format!("the repository at {root} has no commit yet"))
                .hint("make the first one: git add -A && git commit -m 'Start'"));
        }
        Ok(repository)
    }

    /// The top of the working tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The user as git knows them, or else `Provost <provost@localhost>`.
    pub fn identity(&self) -> Identity {
        self.identity.clone()
    }

    /// The commit that a branch, tag or other revision names.
    pub fn resolve(&self, rev: &str) -> Result<CommitId> {
        if let Some(commit) = self.find(rev)? {
            return Ok(commit);
        }
        let hint = match self.find(&format!("refs/remotes/origin/{rev}"))? {
            Some(_) => format!("did you mean `origin/{rev}`?"),
            None => "give a branch, a tag or a commit id, as `git log` shows them".to_owned(),
        };
        Err(Error::input(format!("`{rev}` names no commit in {}", self.root.display())).hint(hint))
    }

    /// The paths with staged, unstaged or untracked work.
    pub fn dirty(&self) -> Result<Vec<String>> {
        let status = self.status(&["--untracked-files=all"])?;
        let mut paths: Vec<_> = status.iter().map(|one| one.path.display().to_string()).collect();
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Checks that a branch of this name could be created.
    pub fn check_new_branch(&self, name: &str) -> Result<()> {
        let refuse = |why: String| Err(Error::input(why).hint("choose another name with --branch"));
        let check = self.git().args(["check-ref-format", &format!("refs/heads/{name}")]);
        let is_misread = name.starts_with('-') || name.starts_with("refs/");
        if is_misread || ["HEAD", "@"].contains(&name) || check.answer()?.is_none() {
            return refuse(format!("`{name}` is not a valid name for a branch"));
        }
        let list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
        let branches = self.git().args(list).line()?;
        let nests =
            |other: &&str| Path::new(other).starts_with(name) || Path::new(name).starts_with(other);
        match branches.lines().find(nests) {
            Some(other) if other == name => refuse(format!("the branch `{name}` already exists")),
            Some(other) => refuse(format!("git cannot keep a branch `{name}` beside `{other}`")),
            None => Ok(()),
        }
    }

    /// The regular file at `path` in a commit.
    pub fn read_at(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        Small(self).file(commit.as_str(), path).map_err(|error| error.at(path, None))
    }

    /// The regular files directly in `dir` in a commit, each by its path from the root.
    pub fn read_dir_at(&self, commit: &CommitId, dir: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let entries = self.entries_at(commit.as_str(), &format!("./{dir}/"))?;
        let files = Small(self).contents(entries).map_err(|error| error.at(dir, None))?;
        Ok(files.into_iter().map(|(path, content)| (path.display().to_string(), content)).collect())
    }

    /// Every path of a commit.
    pub fn files_at(&self, commit: &CommitId) -> Result<Vec<String>> {
        let entries = self.entries(commit.as_str())?;
        Ok(entries.iter().map(|entry| entry.path.display().to_string()).collect())
    }

    /// The regular files of a commit whose paths are `chosen`, each with its contents.
    pub fn read_chosen_at(
        &self,
        commit: &CommitId,
        chosen: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let entries =
            self.entries_where(commit.as_str(), |it| it.path.to_str().is_some_and(&chosen))?;
        let files = self.contents(entries)?.into_iter();
        Ok(files.map(|(path, content)| (path.display().to_string(), content)).collect())
    }

    /// Every path of a commit, with its size if it is a regular file.
    pub fn sizes_at(&self, commit: &CommitId) -> Result<Vec<(PathBuf, Option<u64>)>> {
        let list = ["ls-tree", "-z", "-r", "--long", "--full-tree", commit.as_str()];
        let parse = |record| {
            let (head, path) = git::cut(record, b'\t')?;
            let head = str::from_utf8(head).ok().filter(|head| head.starts_with("100"));
            Some((git::path(path), head.and_then(|head| head.rsplit(' ').next()?.parse().ok())))
        };
        Ok(git::records(&self.git().args(list).run()?).filter_map(parse).collect())
    }

    /// The contents of regular files of a commit, in order. No path may hold a line break.
    pub fn read_all_at(&self, commit: &CommitId, paths: &[&str]) -> Result<Vec<Vec<u8>>> {
        let names: Vec<_> = paths.iter().map(|path| format!("{commit}:{path}")).collect();
        self.blobs(names.iter().map(String::as_str))
    }

    /// The absolute paths of untracked files like `.env`, outside of ignored folders.
    pub fn secret_files(&self) -> Result<Vec<PathBuf>> {
        let outside = self.outside_git()?.into_iter().map(|one| self.root.join(one.path));
        Ok(outside.filter(|path| secrets::is_dotenv(path) && path.is_file()).collect())
    }

    /// The top of the working tree that `dir` lies in, even before its first commit.
    pub fn root_around(dir: &Path) -> Result<PathBuf> {
        let found = Git::user(dir).args(["rev-parse", "--show-toplevel"]).output()?;
        let root = found.stdout.strip_suffix(b"\n").filter(|_| found.status.success());
        root.map(git::path).ok_or_else(|| no_repository(dir, &git::text(&found.stderr)))
    }

    /// The path of every file in the working tree at `root` that git does not ignore.
    pub fn working_files(root: &Path) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        Ok(git::records(&Git::user(root).args(list).run()?).map(git::text).collect())
    }

    /// The path of every file that git tracks in the working tree at `root`.
    pub fn tracked_files(root: &Path) -> Result<Vec<String>> {
        Ok(git::records(&Git::user(root).args(["ls-files", "-z"]).run()?).map(git::text).collect())
    }

    /// The same, with commits made as `identity`.
    pub(crate) fn used_by(self, identity: Identity) -> Self {
        Self { identity, ..self }
    }

    pub(crate) fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub(crate) fn find(&self, rev: &str) -> Result<Option<CommitId>> {
        let verify = |rev: &str| {
            self.git().args(["rev-parse", "--verify", "--quiet", "--end-of-options", rev]).answer()
        };
        if rev == "HEAD" || is_id(rev) {
            return Ok(verify(&format!("{rev}^{{commit}}"))?.map(CommitId::new));
        }
        // Peeled in a second step, as a suffix would become part of a search such as `:/fix`.
        let Some(id) = verify(rev)?.filter(|id| !id.starts_with('^')) else { return Ok(None) };
        Ok(verify(&format!("{id}^{{commit}}"))?.map(CommitId::new))
    }

    pub(crate) fn setting(&self, kind: &str, key: &str) -> Result<Option<String>> {
        self.git().args(["config", "--type", kind, "--get", key]).answer()
    }

    /// The untracked files, and the files and whole folders that an ignore rule names.
    pub(crate) fn outside_git(&self) -> Result<Vec<Status>> {
        let options = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"];
        let mut status = self.status(&options)?;
        status.retain(|one| one.state != State::Changed);
        Ok(status)
    }

    pub(crate) fn status(&self, options: &[&str]) -> Result<Vec<Status>> {
        let git = self.git().args(["status", "--porcelain", "-z", "--no-renames"]);
        let listing = git.args(options.iter().copied()).run()?;
        let parse = |record: &[u8]| {
            let (code, path) = record.split_at_checked(3)?;
            let state = match code {
                b"?? " => State::Untracked,
                b"!! " => State::Ignored,
                _ => State::Changed,
            };
            Some(Status { path: git::path(path.strip_suffix(b"/").unwrap_or(path)), state })
        };
        Ok(git::records(&listing).filter_map(parse).collect())
    }
}

impl Objects for Repository {
    fn git(&self) -> Git {
        Git::user(&self.root)
    }

    fn listings(&self) -> &Listings {
        &self.listings
    }
}

impl Identity {
    /// Whether git knows no user, so that commits are made in Provost's name.
    pub fn is_fallback(&self) -> bool {
        *self == Self::fallback()
    }

    fn fallback() -> Self {
        Self { name: "Provost".into(), email: "provost@localhost".into() }
    }

    fn of(root: &Path) -> Result<Self> {
        let git = Git::user(root).set("user.useConfigOnly=true");
        let known = git.args(["var", "GIT_AUTHOR_IDENT"]).answer()?.and_then(|line| {
            let (name, rest) = line.split_once(" <")?;
            Some(Self { name: name.into(), email: rest.split_once('>')?.0.into() })
        });
        Ok(known.unwrap_or_else(Self::fallback))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

pub(crate) fn check_version(banner: &str) -> Result<()> {
    let mut numbers = banner.split([' ', '.']).filter_map(|word| word.parse().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|version| version < OLDEST_GIT) {
        let (major, minor) = OLDEST_GIT;
        return Err(Error::machine(format!("{banner} is too old"))
            .hint(format!("install git {major}.{minor} or later")));
    }
    Ok(())
}

fn no_repository(dir: &Path, complaint: &str) -> Error {
    let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.to_owned());
    let dir = dir.display();
    if complaint.contains("not a git repository") {
        Error::input(format!("{dir} is not in a git repository"))
            .hint("go to your project or name it with -C; `git init` starts a new one")
    } else if complaint.contains("must be run in a work tree") {
        Error::input(format!("{dir} is a bare repository or a git directory, with no working tree"))
            .hint("run Provost in a checkout, such as one made by `git clone`")
    } else {
        Error::input(format!("git cannot open the repository at {dir}: {complaint}"))
    }
}
