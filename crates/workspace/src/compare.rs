//! What differs between two trees. No attribute in either tree can hide a change.

use provost_core::Result;
use provost_core::change::Change;
use provost_core::id::TreeId;

use crate::objects::Objects;
use crate::{Store, git};

/// Several gates ask for the same difference. A longer one is worked out again for each.
const LONGEST_KEPT: usize = 1 << 20;

impl Store {
    /// The files that differ, by path.
    pub fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let listing = self.diff_tree(from, to, &["--numstat", "-z", "--no-renames"])?;
        Ok(changes_in(&listing).collect())
    }

    /// A patch that `git apply` takes.
    pub fn diff(&self, from: &TreeId, to: &TreeId) -> Result<Vec<u8>> {
        self.diff_tree(from, to, &["--patch", "--binary", "--find-renames"])
    }

    /// For each file that gained lines, binary or not, its path and those lines.
    pub fn added_lines(&self, from: &TreeId, to: &TreeId) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = self.by_file(from, to, |added: &mut Vec<u8>, line| {
            added.extend(line.strip_prefix(b"+").unwrap_or_default());
        })?;
        files.retain(|(_, lines)| !lines.is_empty());
        Ok(files)
    }

    /// For each file that differs, what `take` makes of its patch, from its first hunk on.
    pub(crate) fn by_file<T: Default>(
        &self,
        from: &TreeId,
        to: &TreeId,
        take: impl Fn(&mut T, &[u8]),
    ) -> Result<Vec<(String, T)>> {
        let options = ["--numstat", "-z", "--patch", "--unified=0", "--text", "--no-renames"];
        let both = self.diff_tree(from, to, &options)?;
        // An empty record ends the listing.
        let Some(end) = both.windows(2).position(|pair| pair == b"\0\0") else {
            return Ok(Vec::new());
        };
        let (listing, patch) = (&both[..end], &both[end + 2..]);
        let mut files = Vec::new();
        let (mut header, mut in_hunk) = (None, false);
        for line in patch.split_inclusive(|&byte| byte == b'\n') {
            if line.starts_with(b"diff --git ") {
                // A file that became a link, or the reverse, has the same header twice.
                if header.replace(line) != Some(line) {
                    files.push(T::default());
                }
                in_hunk = false;
            }
            in_hunk |= line.starts_with(b"@@");
            if let Some(file) = files.last_mut().filter(|_| in_hunk) {
                take(file, line);
            }
        }
        let paths = changes_in(listing).map(|change| change.path);
        Ok(paths.zip(files).collect())
    }

    fn diff_tree(&self, from: &TreeId, to: &TreeId, options: &[&str]) -> Result<Vec<u8>> {
        let args = [options, &[from.as_str(), to.as_str()]].concat();
        if let Some(printed) = self.diffs.get(&args) {
            return Ok(printed.to_vec());
        }
        let printed = self.git().args(["diff-tree", "-r"]).args(args.iter().copied()).run()?;
        if printed.len() <= LONGEST_KEPT {
            self.diffs.keep(&args, &printed.as_slice().into());
        }
        Ok(printed)
    }
}

/// Reads the output of `--numstat -z`.
fn changes_in(listing: &[u8]) -> impl Iterator<Item = Change> {
    git::records(listing).filter_map(|record| {
        let record = String::from_utf8_lossy(record);
        let mut fields = record.splitn(3, '\t');
        let (added, removed) = (fields.next()?.parse().ok(), fields.next()?.parse().ok());
        Some(Change { path: fields.next()?.to_owned(), added, removed })
    })
}
