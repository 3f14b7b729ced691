//! Leads the checker through a run in the store.

use provost_core::event::Entry;
use provost_core::id::{RunId, TaskId};
use provost_core::{Error, Result};

use crate::check::{Checker, Verified};
use crate::db::values;
use crate::head::Head;
use crate::landmark::Landmark;
use crate::{Filter, Ledger, PublicKey, read};

impl Ledger {
    /// Checks the record of `run` against the `trusted` key, or else those that this ledger trusts.
    pub fn verify(&self, run: &RunId, trusted: Option<&PublicKey>) -> Result<Verified> {
        let landmark = Landmark::read(&self.landmarks, run);
        let _snapshot = self.db.snapshot()?;
        let mut found = self.check(run, trusted, |checker, entry| {
            for digest in entry.event.blobs() {
                if self.intact_blob(digest)?.is_none() {
                    checker.bad_blob(digest);
                }
            }
            Ok(())
        })?;
        // In a shared ledger, damage that has been named also moves the landmark's event.
        if let Some(mark) = landmark.filter(|_| found.problems.is_empty() || !self.db.is_shared()) {
            found.problems.extend(mark.lost(&self.db, &Head::load(&self.db, run)?.1)?);
        }
        if let (Some(signer), None, true) = (&found.signer, trusted, found.problems.is_empty())
            && !self.keys.knows(signer)?
        {
            found.warnings.push(format!(
                "only the ledger vouches for the key {} that signed last; pin your team's keys in {}",
                signer.id(),
                self.trusted_keys_dir().display()
            ));
        }
        Ok(found)
    }

    /// Checks all but the blobs, and visits the events up to any damage.
    pub(crate) fn check(
        &self,
        run: &RunId,
        trusted: Option<&PublicKey>,
        mut visit: impl FnMut(&mut Checker, &Entry) -> Result<()>,
    ) -> Result<Verified> {
        let keys = trusted.map_or_else(|| self.keys.all(&self.db), |key| Ok(vec![key.clone()]))?;
        let (number, head) = Head::load(&self.db, run)?;
        let expected = head.signer().filter(|key| keys.contains(key)).or(keys.first().cloned());
        let mut checker = Checker::new(head);
        read::stored(&self.db, run, &Filter { trace: true, ..Filter::default() }, |stored| {
            let Some(entry) = checker.event(stored.body()) else { return Ok(()) };
            // No hash covers the columns and indexes that find an event, yet they decide what a
            // run's state sees.
            if !stored.is_filed_as(&entry) || !self.is_indexed(number, &entry)? {
                checker.misfiled();
            }
            visit(&mut checker, &entry)
        })?;
        Ok(Verified { trusted: keys, ..checker.finish(expected.as_ref()) })
    }

    /// Whoever can write a file can edit its indexes. PostgreSQL lets no client do that.
    fn is_indexed(&self, run: i64, entry: &Entry) -> Result<bool> {
        if entry.event.is_trace() || self.db.is_shared() {
            return Ok(true);
        }
        let query = "
            SELECT 1 FROM events AS a INDEXED BY decisive_events, events AS b INDEXED BY task_events
            WHERE a.run = ?1 AND a.seq = ?2 AND a.task IS ?3 AND NOT a.trace
              AND b.run = ?1 AND b.seq = ?2 AND b.task IS ?3 AND NOT b.trace AND a.rowid = b.rowid";
        let task = entry.task_id.as_ref().map(TaskId::as_str);
        Ok(self.db.one(query, &values![run, entry.seq, task], |_| ())?.is_some())
    }
}

impl Verified {
    /// Fails on any damage, which the key must never vouch for.
    pub(crate) fn whole(self) -> Result<Self> {
        let Some(problem) = self.problems.first() else { return Ok(self) };
        let run = &self.run_id;
        Err(Error::work(format!("the record of run {run} is damaged: {}", problem.message))
            .hint("restore the ledger and its key from a backup, or set PROVOST_SIGNING_KEY as it was for the run"))
    }
}
