//! Reads only the beginning of a run, for a look across many.

use std::path::Path;
use std::sync::Arc;

use provost_core::Result;
use provost_core::event::{Entry, Event};
use provost_core::id::RunId;
use provost_core::spec::RunSpec;

use crate::db::values;
use crate::{Ledger, read};

impl Ledger {
    /// The rehearsals among the `latest` runs of a repository, newest first.
    pub fn rehearsals(&self, repository: &Path, latest: u32) -> Result<Vec<RunId>> {
        // Every start of a run asks, so the canonical text is searched and not parsed.
        let query = r#"
            SELECT id FROM (
                SELECT number, id FROM runs WHERE repository = ?1 ORDER BY number DESC LIMIT ?2
            ) AS latest JOIN events ON run = number AND seq = 1
            WHERE body LIKE '%"kind":"rehearsal"%' ORDER BY number DESC"#;
        self.db.all(query, &values![repository, latest], |row| RunId::new(row.text(0)))
    }

    /// What `run` was given, unless its record is gone or does not begin as it must.
    pub fn spec(&self, run: &RunId) -> Result<Option<Arc<RunSpec>>> {
        let first = read::body(&self.db, run, 1)?;
        Ok(match first.and_then(|body| serde_json::from_slice(&body).ok()) {
            Some(Entry { event: Event::RunStarted { spec, .. }, .. }) => Some(spec),
            _ => None,
        })
    }
}
