//! Appends to one run's chain, in one transaction that no other writer of it can enter.

use std::path::Path;

use jiff::Timestamp;
use provost_core::event::{Entry, Event};
use provost_core::id::{Digest, RunId, TaskId};
use provost_core::mask::{Blob, Masker};
use provost_core::{Error, Result};

use crate::Ledger;
use crate::blobs::{self, Bodies};
use crate::canonical::canonical;
use crate::cutter::Cutter;
use crate::db::{Db, Lock, Tx, values};
use crate::head::{Head, Link};
use crate::key::PrivateKey;
use crate::landmark::Landmark;
use crate::read::{self, Filter};

/// An open transaction on one run. Dropping it without [`commit`](Self::commit) stores nothing.
pub struct Append<'a> {
    pub(crate) tx: Tx<'a>,
    pub(crate) run: RunId,
    number: i64,
    head: Link,
    bodies: Bodies,
    cutter: &'a mut Cutter,
    key: &'a PrivateKey,
    landmarks: &'a Path,
    known: &'a mut Option<Head>,
    moved: bool,
}

impl Ledger {
    /// Begins the chain of a new run in `repository`.
    pub fn create(&mut self, run: &RunId, repository: &Path) -> Result<Append<'_>> {
        self.begin(run, Some(repository), Db::write)
    }

    /// Goes on with the chain of `run`, waiting for any other writer.
    pub fn append(&mut self, run: &RunId) -> Result<Append<'_>> {
        self.begin(run, None, Db::write)
    }

    /// The same for events that must outlive this process, but that a power cut may take until the
    /// ledger's next commit.
    pub fn append_unsynced(&mut self, run: &RunId) -> Result<Append<'_>> {
        self.begin(run, None, Db::write_unsynced)
    }

    fn begin(
        &mut self,
        run: &RunId,
        new_in: Option<&Path>,
        write: for<'d> fn(&'d Db, Lock<'_>) -> Result<Tx<'d>>,
    ) -> Result<Append<'_>> {
        let Self { db, keys, landmarks, known, cutter } = self;
        let key = keys.own()?;
        keys.admit(db, &key.public())?;
        let tx = write(db, Lock::On(run.as_str()))?;
        new_in.map(|repository| add_run(&tx, run, repository)).transpose()?;
        let (number, head) = Head::load(&tx, run)?;
        let (moved, is_known) = (new_in.is_some(), known.as_ref() == Some(&head));
        // New events hang on a hash that a trusted key signed, so signing again hides no damage.
        if !moved && !is_known && !head.signer().map_or(Ok(false), |it| keys.trusts(&tx, &it))? {
            let whose = if tx.is_shared() { "a key that this machine trusts" } else { "your key" };
            return Err(Error::machine(format!(
                "the record of run {run} is not signed by {whose}"
            ))
            .at(tx.place(), None)
            .hint(format!("nothing can be added to it; `provost verify {run}` tells more")));
        }
        if !is_known
            && let Some(mark) = Landmark::read(landmarks, run)
            && let Some(lost) = mark.lost(&tx, &head)?
        {
            return Err(Error::machine(format!("in run {run}, {}", lost.message))
                .at(tx.place(), None)
                .hint(format!(
                    "restore the ledger from a backup; to go on without those events and what \
                     they spent, remove {}",
                    Landmark::path(landmarks, run).display()
                )));
        }
        let (run, link, bodies) = (run.clone(), head.link.clone(), Bodies::new());
        *known = Some(head).filter(|_| !moved);
        Ok(Append { tx, run, number, head: link, bodies, cutter, key, landmarks, known, moved })
    }
}

impl Append<'_> {
    /// The number of the run's last event.
    pub fn last_seq(&self) -> u64 {
        self.head.seq
    }

    /// Visits stored entries, such as those that other processes added since the last look.
    pub fn read(&self, filter: &Filter, visit: impl FnMut(Entry)) -> Result<()> {
        read::entries(&self.tx, &self.run, filter, visit)
    }

    /// Adds an event, with any secret in it masked, and returns it as it is stored.
    pub fn push(
        &mut self,
        task_id: Option<TaskId>,
        attempt: Option<u32>,
        event: Event,
        masker: &Masker,
    ) -> Result<Entry> {
        let (seq, run_id, prev) = (self.head.seq + 1, self.run.clone(), self.head.hash.clone());
        let mut entry =
            Entry { seq, time: Timestamp::now(), run_id, task_id, attempt, prev, event };
        let mut body = canonical(&entry)?;
        if !masker.find(body.as_bytes()).is_empty() {
            entry.event = masker.mask_event(&entry.event)?;
            body = canonical(&entry)?;
        }
        add_event(&self.tx, self.number, &entry, &body)?;
        (self.head.seq, self.head.hash, self.moved) = (seq, Some(Digest::of(&body)), true);
        Ok(entry)
    }

    /// Adds a blob, unless the ledger has it.
    pub fn put(&mut self, blob: &Blob) -> Result<()> {
        self.bodies.entry(blob.digest().clone()).or_insert_with(|| blob.shared());
        Ok(())
    }

    /// Signs the new head, and makes all of it durable.
    pub fn commit(self) -> Result<()> {
        blobs::put(&self.tx, &self.bodies, self.cutter)?;
        if self.moved {
            let head = Head::sign(self.run, self.head, self.key);
            head.store(&self.tx)?;
            *self.known = Some(head);
        }
        // A landmark must never be ahead of what the disk has.
        let is_marked = self.moved && self.tx.is_synced();
        self.tx.commit()?;
        if let Some(head) = self.known.as_ref().filter(|_| is_marked) {
            Landmark::set(self.landmarks, head);
        }
        Ok(())
    }
}

pub(crate) fn add_run(tx: &Tx<'_>, run: &RunId, repository: &Path) -> Result<()> {
    let insert = "INSERT INTO runs (id, repository, head_seq) VALUES (?1, ?2, 0)";
    tx.send(insert, &values![run, repository])
}

/// Stores `entry`, whose bytes are `body`, for the run with this number.
pub(crate) fn add_event(tx: &Tx<'_>, run: i64, entry: &Entry, body: &str) -> Result<()> {
    let insert = "INSERT INTO events (run, seq, task, trace, body) VALUES (?1, ?2, ?3, ?4, ?5)";
    let task = entry.task_id.as_ref().map(TaskId::as_str);
    tx.send(insert, &values![run, entry.seq, task, entry.event.is_trace(), body])?;
    crate::money::note(tx, entry)
}
