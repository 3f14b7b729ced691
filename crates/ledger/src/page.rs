//! Reads a stretch of a run's events, at a cost that depends on the stretch alone.

use std::ops::RangeInclusive;

use provost_core::event::Entry;
use provost_core::id::{RunId, TaskId};
use provost_core::{Error, Result};

use crate::db::values;
use crate::{Ledger, read};

impl Ledger {
    /// The event of `run` with this number.
    pub fn entry(&self, run: &RunId, seq: u64) -> Result<Entry> {
        let body =
            read::body(&self.db, run, seq.min(i64::MAX.cast_unsigned()))?.ok_or_else(|| {
                Error::input(format!("run {run} has no event {seq}"))
                    .hint(format!("`provost log {run} --all` lists them, each with its number"))
            })?;
        read::parse(&self.db, run, seq, &body)
    }

    /// The events with these numbers that are about `task` or the whole run, the trace included.
    pub fn page(
        &self,
        run: &RunId,
        task: Option<&TaskId>,
        seqs: RangeInclusive<u64>,
    ) -> Result<Vec<Entry>> {
        let query = "SELECT seq, body FROM events
                     WHERE run = (SELECT number FROM runs WHERE id = ?1) AND seq BETWEEN ?2 AND ?3
                       AND (task = ?4 OR task IS NULL)
                     ORDER BY seq";
        let wanted = values![run, *seqs.start(), *seqs.end(), task.map(TaskId::as_str)];
        let parse =
            |row: crate::db::Row<'_>| read::parse(&self.db, run, row.count(0), row.bytes(1));
        self.db.all(query, &wanted, parse)?.into_iter().collect()
    }
}
