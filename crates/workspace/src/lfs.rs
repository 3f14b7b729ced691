//! Git LFS, from the files that are on this machine and never from a server.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use provost_core::Result;

use crate::Store;
use crate::disk::{self, On};
use crate::git::{self, Git};
use crate::objects::Objects;

/// The format allows no longer pointer.
const LONGEST_POINTER: usize = 1024;

pub(crate) fn is_installed() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|dir| dir.join("git-lfs").is_file())
}

/// Whether the program runs: a version manager's shim is on PATH even with nothing behind it.
pub(crate) fn works(git_dir: &Path) -> bool {
    Git::own(git_dir).args(["lfs", "version"]).run().is_ok()
}

/// Turns on the filter. It is started away from the checkout, where it would read an `.lfsconfig`
/// that the agent may have written, and so it knows no server to ask for a missing file.
pub(crate) fn filtered(git: Git) -> Git {
    git.set(concat!(
        "filter.lfs.process=",
        r#"cd "$GIT_DIR" && unset GIT_WORK_TREE GIT_INDEX_FILE && exec git-lfs filter-process"#
    ))
    .set("filter.lfs.required=true")
    .set("lfs.skipDownloadErrors=true")
}

impl Store {
    /// Gives the user's repository the LFS files that any of these objects points to.
    pub(crate) fn publish_lfs(&self, ids: &str) -> Result<()> {
        let ours = self.git_dir.join("lfs/objects");
        if !ours.is_dir() {
            return Ok(());
        }
        let storage = self.repository.setting("path", "lfs.storage")?;
        let theirs = self.repository.common_dir().join(storage.as_deref().unwrap_or("lfs"));
        for file in self.lfs_files_of(ids)? {
            let (from, to) = (ours.join(&file), theirs.join("objects").join(&file));
            if from.exists() && !to.exists() {
                let draft = to.with_extension("draft");
                to.parent().map_or(Ok(()), disk::make_dir)?;
                disk::remove(&draft)?;
                disk::link_or_copy(&from, &draft).on("write", &draft)?;
                fs::rename(&draft, &to).on("write", &to)?;
            }
        }
        Ok(())
    }

    /// Where in a folder of LFS objects the files lie that any of these objects points to.
    pub(crate) fn lfs_files_of(&self, ids: &str) -> Result<Vec<PathBuf>> {
        let sizes = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
        let sizes = self.git().args(sizes).input(format!("{ids}\n")).line()?;
        let small = sizes.lines().filter_map(|line| {
            let (id, size) = line.split_once(' ')?;
            (size.parse::<usize>().ok()? <= LONGEST_POINTER).then_some(id)
        });
        Ok(self.blobs(small)?.iter().filter_map(|blob| pointed_to(blob)).collect())
    }
}

/// Where in a folder of LFS objects the file lies that a pointer stands for.
fn pointed_to(blob: &[u8]) -> Option<PathBuf> {
    let pointer = git::text(blob.strip_prefix(b"version https://git-lfs.github.com/spec/")?);
    place_of(pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?)
}

/// The same for the file with this hash.
pub(crate) fn place_of(hash: &str) -> Option<PathBuf> {
    let is_hash = hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_hash.then(|| Path::new(&hash[..2]).join(&hash[2..4]).join(hash))
}
