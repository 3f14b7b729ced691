//! Finds runs and reads their events, in constant memory.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use provost_core::event::Entry;
use provost_core::id::{RunId, TaskId};
use provost_core::{Error, Result};

use crate::Ledger;
use crate::db::{Db, Row, values};

/// How many events a shared ledger is asked for at once.
const BATCH: i64 = 2000;

/// Which of a run's events to read.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// Only those after this number.
    pub after: u64,
    /// Only this task's.
    pub task: Option<TaskId>,
    /// Also the system-call trace.
    pub trace: bool,
}

/// A run that the ledger has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunRow {
    /// Its id.
    pub id: RunId,
    /// The root of its repository.
    pub repository: PathBuf,
}

/// An event as the store has it.
pub(crate) struct Stored<'a>(Row<'a>);

impl Stored<'_> {
    pub(crate) fn seq(&self) -> u64 {
        self.0.count(0)
    }

    pub(crate) fn body(&self) -> &[u8] {
        self.0.bytes(1)
    }

    /// Whether the columns that find it say what `entry` does.
    pub(crate) fn is_filed_as(&self, entry: &Entry) -> bool {
        let task = entry.task_id.as_ref().map(|task| task.as_str().as_bytes());
        (self.seq(), self.0.maybe_bytes(2), self.0.flag(3))
            == (entry.seq, task, entry.event.is_trace())
    }
}

impl Ledger {
    /// The runs whose ids begin with `prefix`, newest first.
    pub fn runs(&self, prefix: &str) -> Result<Vec<RunRow>> {
        let query = "SELECT id, repository FROM runs WHERE substr(id, 1, length(?1)) = ?1 ORDER BY number DESC";
        self.db.all(query, &values![prefix], |row| RunRow {
            id: RunId::new(row.text(0)),
            repository: OsStr::from_bytes(row.bytes(1)).into(),
        })
    }

    /// All runs, newest first, each with the number of its last event.
    pub fn heads(&self) -> Result<Vec<(RunRow, u64)>> {
        let query = "SELECT id, repository, head_seq FROM runs ORDER BY number DESC";
        self.db.all(query, &[], |row| {
            let (id, repository) =
                (RunId::new(row.text(0)), OsStr::from_bytes(row.bytes(1)).into());
            (RunRow { id, repository }, row.count(2))
        })
    }

    /// The number of a run's last event, or 0 if the ledger has no such run.
    pub fn last_seq(&self, run: &RunId) -> Result<u64> {
        let query = "SELECT head_seq FROM runs WHERE id = ?1";
        Ok(self.db.one(query, &values![run], |row| row.count(0))?.unwrap_or_default())
    }

    /// Visits a run's entries in order.
    pub fn read(&self, run: &RunId, filter: &Filter, visit: impl FnMut(Entry)) -> Result<()> {
        entries(&self.db, run, filter, visit)
    }

    /// Visits a run's events in order, as their number and the very bytes that are hashed.
    pub fn read_stored(
        &self,
        run: &RunId,
        filter: &Filter,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        stored(&self.db, run, filter, |event| visit(event.seq(), event.body()))
    }

    /// The same for no more than the first `most` of them.
    pub fn read_some(
        &self,
        run: &RunId,
        filter: &Filter,
        most: u32,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        first_stored(&self.db, run, filter, most.into(), |event| visit(event.seq(), event.body()))
    }
}

pub(crate) fn entries(
    db: &Db,
    run: &RunId,
    filter: &Filter,
    mut visit: impl FnMut(Entry),
) -> Result<()> {
    stored(db, run, filter, |event| parse(db, run, event.seq(), event.body()).map(&mut visit))
}

pub(crate) fn parse(db: &Db, run: &RunId, seq: u64, body: &[u8]) -> Result<Entry> {
    serde_json::from_slice(body).map_err(|cause| {
        Error::machine(format!("cannot read event {seq} of run {run}: {cause}"))
            .at(db.place(), None)
            .hint(format!(
                "`provost verify {run}` tells whether it is damaged; if not, upgrade Provost"
            ))
    })
}

/// The bytes of one event.
pub(crate) fn body(db: &Db, run: &RunId, seq: u64) -> Result<Option<Vec<u8>>> {
    let query =
        "SELECT body FROM events WHERE run = (SELECT number FROM runs WHERE id = ?1) AND seq = ?2";
    db.one(query, &values![run, seq], |row| row.bytes(0).to_vec())
}

pub(crate) fn stored(
    db: &Db,
    run: &RunId,
    filter: &Filter,
    visit: impl FnMut(Stored<'_>) -> Result<()>,
) -> Result<()> {
    first_stored(db, run, filter, i64::MAX, visit)
}

fn first_stored(
    db: &Db,
    run: &RunId,
    filter: &Filter,
    mut left: i64,
    mut visit: impl FnMut(Stored<'_>) -> Result<()>,
) -> Result<()> {
    // Spelled out, and not left to parameters, so that SQLite can use the partial indexes.
    let of_task = if filter.task.is_some() { "task = ?3" } else { "?3 IS NULL" };
    let (index, decisive) = match (filter.trace, &filter.task) {
        (true, _) => ("", ""),
        (false, None) => ("INDEXED BY decisive_events", "AND NOT trace"),
        (false, Some(_)) => ("INDEXED BY task_events", "AND NOT trace"),
    };
    let query = format!(
        "SELECT seq, body, task, trace FROM events {index}
         WHERE run = (SELECT number FROM runs WHERE id = ?1) AND seq > ?2 AND {of_task} {decisive}
         ORDER BY seq LIMIT ?4"
    );
    let task = filter.task.as_ref().map(TaskId::as_str);
    let mut after = filter.after;
    loop {
        let (mut seen, most) = (0, if db.is_shared() { left.min(BATCH) } else { left });
        db.each(&query, &values![run, after, task, most], |row| {
            (after, seen) = (row.count(0), seen + 1);
            visit(Stored(row))
        })?;
        left -= seen;
        if seen < most || left == 0 {
            return Ok(());
        }
    }
}
