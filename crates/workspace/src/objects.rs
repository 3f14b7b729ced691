//! Reads trees and blobs, many to one call of git.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use provost_core::{Error, Result};

use crate::git::{self, Git};
use crate::recent::{Recent, is_id};

/// The latest listings of trees.
pub(crate) type Listings = Recent<Arc<[Entry]>>;

/// The mode of a file that is not a program.
pub(crate) const PLAIN_FILE: u32 = 0o100644;

/// How much is read into memory at once. A few megabytes in git can stand for any amount.
const MOST_BYTES: u64 = 1 << 30;
/// The same for the files that set a run up.
const MOST_BYTES_OF_RULES: u64 = 64 << 20;

/// A repository from which only settings and the like are read.
pub(crate) struct Small<'a, T>(pub(crate) &'a T);

impl<T: Objects> Objects for Small<'_, T> {
    fn git(&self) -> Git {
        self.0.git().at_most(MOST_BYTES_OF_RULES)
    }

    fn listings(&self) -> &Listings {
        self.0.listings()
    }
}

/// A file, symbolic link or submodule in a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) mode: u32,
    pub(crate) id: String,
}

impl Entry {
    pub(crate) fn is_submodule(&self) -> bool {
        self.mode == 0o160000
    }

    pub(crate) fn is_regular(&self) -> bool {
        self.mode & 0o170000 == 0o100000
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        let above = self.path.as_os_str().as_bytes().strip_suffix(name.as_bytes());
        above.is_some_and(|above| matches!(above.last(), None | Some(b'/')))
    }

    /// The record for `update-index -z --index-info` that puts this entry in an index.
    pub(crate) fn staged(&self) -> Vec<u8> {
        self.record(self.mode)
    }

    /// The record that takes it out.
    pub(crate) fn unstaged(&self) -> Vec<u8> {
        self.record(0)
    }

    fn record(&self, mode: u32) -> Vec<u8> {
        let head = format!("{mode:o} {}\t", self.id);
        [head.as_bytes(), self.path.as_os_str().as_bytes(), b"\0"].concat()
    }
}

/// Reads the two kinds of repository, the user's and Provost's own, in the same way.
pub(crate) trait Objects {
    fn git(&self) -> Git;

    fn listings(&self) -> &Listings;

    /// Everything in a tree or commit, at any depth.
    fn entries(&self, tree: &str) -> Result<Arc<[Entry]>> {
        self.listing(&["-r", tree])
    }

    /// Those of them that are `chosen`.
    fn entries_where(&self, tree: &str, chosen: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        Ok(self.entries(tree)?.iter().filter(|entry| chosen(entry)).cloned().collect())
    }

    /// What is at `path` in a tree or commit, or directly in it if it ends in a slash.
    fn entries_at(&self, tree: &str, path: &str) -> Result<Vec<Entry>> {
        // Most that is looked for is a setting which is not there, as the top folder alone can tell.
        let first = path.trim_start_matches("./").split('/').next().unwrap_or_default();
        if is_id(tree) && !first.is_empty() && first != "." && !path.contains("..") {
            let top = self.listing(&[tree])?;
            match top.iter().find(|entry| entry.path.as_os_str() == first) {
                None => return Ok(Vec::new()),
                Some(entry) if first == path => return Ok(vec![entry.clone()]),
                Some(_) => {}
            }
        }
        self.ls_tree(&[tree, "--", path])
    }

    fn listing(&self, args: &[&str]) -> Result<Arc<[Entry]>> {
        if let Some(entries) = self.listings().get(args) {
            return Ok(entries);
        }
        let entries = self.ls_tree(args)?.into();
        self.listings().keep(args, &entries);
        Ok(entries)
    }

    fn ls_tree(&self, args: &[&str]) -> Result<Vec<Entry>> {
        let parse = |record: &[u8]| {
            let (head, path) = git::cut(record, b'\t')?;
            let mut words = str::from_utf8(head).ok()?.split(' ');
            let mode = u32::from_str_radix(words.next()?, 8).ok()?;
            Some(Entry { path: git::path(path), mode, id: words.nth(1)?.to_owned() })
        };
        let git = self.git().args(["ls-tree", "-z", "--full-tree"]);
        Ok(git::records(&git.args(args.iter().copied()).run()?).filter_map(parse).collect())
    }

    /// The contents of these objects, in order.
    fn blobs<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Vec<Vec<u8>>> {
        let request: String = ids.into_iter().flat_map(|id| [id, "\n"]).collect();
        if request.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.git().at_most(MOST_BYTES);
        let reply = git.args(["cat-file", "--batch"]).input(request).run()?;
        let mut blobs = Vec::new();
        let mut rest = reply.as_slice();
        while let Some((head, body)) = git::cut(rest, b'\n') {
            let head = git::text(head);
            let size = head.rsplit(' ').next().and_then(|size| size.parse().ok());
            let (blob, after) = size
                .and_then(|size| body.split_at_checked(size))
                .ok_or_else(|| Error::machine(format!("cannot read a git object: {head}")))?;
            blobs.push(blob.to_vec());
            rest = after.get(1..).unwrap_or_default();
        }
        Ok(blobs)
    }

    /// The regular files among `entries`, each with its contents.
    fn contents(&self, mut entries: Vec<Entry>) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        entries.retain(Entry::is_regular);
        let blobs = self.blobs(entries.iter().map(|entry| entry.id.as_str()))?;
        Ok(entries.into_iter().map(|entry| entry.path).zip(blobs).collect())
    }

    /// The regular file at `path` in a tree or commit.
    fn file(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let mut entries = self.entries_at(tree, path)?;
        entries.retain(|entry| entry.path.as_os_str() == path.trim_start_matches("./"));
        Ok(self.contents(entries)?.pop().map(|(_, content)| content))
    }

    /// Whether each of these objects is there.
    fn have<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Vec<bool>> {
        let request: String = ids.into_iter().flat_map(|id| [id, "\n"]).collect();
        if request.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.git().args(["cat-file", "--batch-check"]).input(request).line()?;
        Ok(reply.lines().map(|line| !line.ends_with(" missing")).collect())
    }
}
