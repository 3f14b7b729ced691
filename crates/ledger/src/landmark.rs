//! A copy of each head that this machine signed, outside the database.
//!
//! SQLite takes damage in the middle of its log for a write that a crash tore, and silently drops
//! every later commit. A shared ledger may be set back to a backup, or rewritten by whoever can
//! write to it. The copy is written after the commit and never synced, so it may lag behind the
//! database, but it differs only if events were lost.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use provost_core::Result;
use provost_core::id::{Digest, RunId};

use crate::db::Db;
use crate::head::Head;
use crate::{Problem, read};

/// Each copy overwrites all of the last. Truncating instead would make some file systems flush.
const WIDTH: usize = 512;

pub(crate) struct Landmark(Head);

impl Landmark {
    pub(crate) fn path(dir: &Path, run: &RunId) -> PathBuf {
        dir.join(run.as_str())
    }

    /// A copy that cannot be written only lags, so no failure matters.
    pub(crate) fn set(dir: &Path, head: &Head) {
        let path = Self::path(dir, &head.run_id);
        let open = || File::options().write(true).create(true).truncate(false).open(&path);
        let file = open().or_else(|_| fs::create_dir(dir).and(open()));
        if let (Ok(file), Ok(text)) = (file, serde_json::to_string(head)) {
            let _ = file.write_all_at(format!("{text:WIDTH$}").as_bytes(), 0);
        }
    }

    /// Read it before the database, which a live run may otherwise move on in between.
    pub(crate) fn read(dir: &Path, run: &RunId) -> Option<Self> {
        let head: Head = serde_json::from_slice(&fs::read(Self::path(dir, run)).ok()?).ok()?;
        (head.run_id == *run).then_some(Self(head))
    }

    /// The events that are known to have been signed, and that the chain up to `head` lacks.
    pub(crate) fn lost(&self, db: &Db, head: &Head) -> Result<Option<Problem>> {
        let (kept, signed) = (head.link.seq, self.0.link.seq);
        let is_intact = match kept < signed {
            true => false,
            false if !db.is_shared() || head.link == self.0.link => true,
            false => read::body(db, &head.run_id, signed)?.map(Digest::of) == self.0.link.hash,
        };
        let counts = |key| db.is_shared() || Some(key) == head.signer();
        if is_intact || !self.0.signer().is_some_and(counts) {
            return Ok(None);
        }
        Ok(Some(match kept < signed {
            true => {
                let what = "and all after it were lost: the record had reached event";
                Problem::at(kept + 1, &format!("{what} {signed}"))
            }
            false => Problem::at(signed, "is not the one that this machine signed"),
        }))
    }
}
