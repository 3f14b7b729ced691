//! Copies one ledger into another, byte for byte, so that every signature still holds.

use provost_core::id::{Digest, RunId};
use provost_core::{Doing, Error, Result};
use serde::Serialize;

use crate::append::{add_event, add_run};
use crate::blobs::{self, Bodies};
use crate::cutter::Cutter;
use crate::db::{Lock, Row, Tx, Value, values};
use crate::head::Head;
use crate::landmark::Landmark;
use crate::{Filter, Ledger, RunRow, read};

/// How many bytes of blobs are held in memory at once.
const HELD_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
enum Kind {
    Int,
    Flag,
    Text,
    Bytes,
}
use Kind::{Bytes, Flag, Int, Text};

/// What outlives a run or belongs to none: each table with its order, columns and their kinds.
const TABLES: &[(&str, &str, &str, &[Kind])] = &[
    ("charges", "run, call", "run, call, second, nanos, open", &[Text, Int, Int, Int, Flag]),
    ("samples", "number", "system, run, key, body", &[Text, Text, Text, Text]),
    ("learned", "run", "run", &[Text]),
    ("lessons", "number", "run, place, lane, body", &[Text, Int, Text, Text]),
    (
        "notes",
        "rowid",
        "repository, namespace, is_long, run, seq, micros, expires, text",
        &[Bytes, Text, Flag, Text, Int, Int, Int, Text],
    ),
    (
        "proposals",
        "rowid",
        "repository, id, run, topic, content, is_open",
        &[Bytes, Text, Text, Text, Text, Flag],
    ),
];

/// What a copy did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Copied {
    /// The runs that were new there, or have grown since.
    pub runs: Vec<RunId>,
    /// How many were there already.
    pub unchanged: usize,
    /// The runs that were left out, each with the reason.
    pub refused: Vec<(RunId, String)>,
    /// The kinds of records that were left out, since the target has its own.
    pub kept_records: Vec<String>,
}

impl Ledger {
    /// Adds all that `target` lacks. Each run is verified here first, and there afterwards.
    pub fn copy_to(&self, target: &Self) -> Result<Copied> {
        let mut copied = Copied::default();
        for run in self.runs("")?.into_iter().rev() {
            match self.copy_run(&run, target) {
                Ok(true) => copied.runs.push(run.id),
                Ok(false) => copied.unchanged += 1,
                Err(error) if error.blame == provost_core::error::Blame::Work => {
                    copied.refused.push((run.id, error.message));
                }
                Err(error) => return Err(error),
            }
        }
        let tx = target.db.write(Lock::All)?;
        for (table, order, columns, kinds) in TABLES {
            self.copy_rows(&tx, (table, columns, kinds), &format!("ORDER BY {order}"), &[])?;
        }
        // Records name each other by number, so two ledgers' cannot be mixed.
        let kinds = "SELECT DISTINCT kind FROM records ORDER BY kind";
        let theirs = tx.all(kinds, &[], |row| row.text(0))?;
        for kind in self.db.all(kinds, &[], |row| row.text(0))? {
            if theirs.contains(&kind) {
                copied.kept_records.push(kind);
                continue;
            }
            let records =
                ("records", "kind, number, key, expires, body", &[Text, Int, Text, Int, Text][..]);
            self.copy_rows(&tx, records, "WHERE kind = ?1", &values![&kind])?;
        }
        tx.commit().map(|()| copied)
    }

    /// Says whether there was anything to copy.
    fn copy_run(&self, RunRow { id: run, repository }: &RunRow, target: &Self) -> Result<bool> {
        let found = self.verify(run, None)?.whole()?;
        found.signer.iter().try_for_each(|key| target.keys.admit(&target.db, key))?;
        let (snapshot, tx) = (self.db.snapshot()?, target.db.write(Lock::On(run.as_str()))?);
        if Head::find(&tx, run)?.is_none() {
            add_run(&tx, run, repository)?;
        }
        let ((_, head), (number, theirs)) = (Head::load(&snapshot, run)?, Head::load(&tx, run)?);
        let shared = head.link.seq.min(theirs.link.seq);
        if read::body(&snapshot, run, shared)? != read::body(&tx, run, shared)? {
            return Err(Error::work(format!("both ledgers have gone on with run {run}")));
        }
        if theirs.link.seq >= head.link.seq && theirs.signer().is_some() {
            return Ok(false);
        }
        let (mut held, mut held_bytes, mut cutter) = (Bodies::new(), 0, Cutter::default());
        read::stored(
            &snapshot,
            run,
            &Filter { after: shared, trace: true, task: None },
            |event| {
                let entry = read::parse(&snapshot, run, event.seq(), event.body())?;
                add_event(
                    &tx,
                    number,
                    &entry,
                    str::from_utf8(event.body()).doing("read an event")?,
                )?;
                for digest in entry.event.blobs() {
                    held_bytes += hold(&mut held, digest, self)?;
                }
                if held_bytes > HELD_BYTES {
                    held_bytes = 0;
                    blobs::put(&tx, &std::mem::take(&mut held), &mut cutter)?;
                }
                Ok(())
            },
        )?;
        blobs::put(&tx, &held, &mut cutter)?;
        head.store(&tx)?;
        tx.commit()?;
        Landmark::set(&target.landmarks, &head);
        target.verify(run, head.signer().as_ref())?.whole().map(|_| true)
    }

    fn copy_rows(
        &self,
        tx: &Tx<'_>,
        (table, columns, kinds): (&str, &str, &[Kind]),
        which: &str,
        wanted: &[Value<'_>],
    ) -> Result<()> {
        let slots = Vec::from_iter((1..=kinds.len()).map(|number| format!("?{number}"))).join(", ");
        let insert =
            format!("INSERT INTO {table} ({columns}) VALUES ({slots}) ON CONFLICT DO NOTHING");
        self.db.each(&format!("SELECT {columns} FROM {table} {which}"), wanted, |row| {
            let cells = kinds.iter().enumerate().map(|(column, kind)| kind.of(&row, column));
            tx.send(&insert, &cells.collect::<Vec<_>>())
        })
    }
}

/// Returns how many bytes that adds.
fn hold(held: &mut Bodies, digest: &Digest, source: &Ledger) -> Result<usize> {
    if held.contains_key(digest) {
        return Ok(0);
    }
    Ok(held.entry(digest.clone()).or_insert(source.blob(digest)?.into()).len())
}

impl Kind {
    fn of<'r>(self, row: &'r Row<'_>, column: usize) -> Value<'r> {
        match self {
            Int => row.int(column).into(),
            Flag => row.flag(column).into(),
            Text => str::from_utf8(row.bytes(column)).ok().into(),
            Bytes => row.bytes(column).into(),
        }
    }
}
