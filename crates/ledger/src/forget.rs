//! Removes a whole run, at the user's request. Nothing else ever leaves the ledger.

use std::collections::HashSet;

use provost_core::Result;
use provost_core::id::{Digest, RunId};

use crate::db::{Lock, Tx, values};
use crate::landmark::Landmark;
use crate::{Filter, Ledger, blobs};

impl Ledger {
    /// Removes the events of `run`, and the blobs that no other run names.
    pub fn forget(&mut self, run: &RunId) -> Result<()> {
        let tx = self.db.write(Lock::All)?;
        let mut only_its: HashSet<Digest> = HashSet::new();
        self.read(run, &Filter::default(), |entry| {
            only_its.extend(entry.event.blobs().into_iter().cloned());
        })?;
        for other in self.runs("")?.iter().filter(|other| other.id != *run) {
            self.read(&other.id, &Filter::default(), |entry| {
                for digest in entry.event.blobs() {
                    only_its.remove(digest);
                }
            })?;
        }
        let _ = std::fs::remove_file(Landmark::path(&self.landmarks, run));
        remove(&tx, run, &only_its)?;
        tx.commit()?;
        self.db.drop_traces()
    }
}

fn remove(tx: &Tx<'_>, run: &RunId, blobs: &HashSet<Digest>) -> Result<()> {
    for delete in [
        "DELETE FROM events WHERE run = (SELECT number FROM runs WHERE id = ?1)",
        "DELETE FROM runs WHERE id = ?1",
        "DELETE FROM notes WHERE run = ?1",
        "DELETE FROM proposals WHERE run = ?1",
    ] {
        tx.send(delete, &values![run])?;
    }
    for digest in blobs {
        tx.send("DELETE FROM blobs WHERE digest = ?1", &values![digest.as_str()])?;
    }
    let mut unused =
        HashSet::<_>::from_iter(tx.all("SELECT number FROM chunks", &[], |it| it.int(0))?);
    tx.each("SELECT chunks FROM blobs", &[], |row| {
        for number in blobs::numbers(row.bytes(0)) {
            unused.remove(&number);
        }
        Ok(())
    })?;
    unused
        .into_iter()
        .try_for_each(|it| tx.send("DELETE FROM chunks WHERE number = ?1", &values![it]))
}
