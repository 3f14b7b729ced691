//! What runs remember for later ones, and the facts that their agents propose.

use std::path::Path;

use jiff::Timestamp;
use provost_core::Result;
use provost_core::id::{Digest, RunId};
use provost_core::knowledge::Proposed;
use provost_core::memory::{Note, Term};
use serde::Serialize;

use crate::Ledger;
use crate::db::{Lock, values};

/// A proposed fact that nobody has decided on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pending {
    /// The start of its hash, so what was rejected once does not come back.
    pub id: String,
    /// The run whose agent proposed it.
    pub run_id: RunId,
    /// The fact.
    #[serde(flatten)]
    pub fact: Proposed,
}

impl Ledger {
    /// Keeps the notes that it lacks. Then drops all that are due, or that have no room.
    pub fn remember(&mut self, repository: &Path, notes: &[Note], now: Timestamp) -> Result<()> {
        let insert =
            "INSERT INTO notes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING";
        let trim = "
            DELETE FROM notes WHERE rowid IN (
                SELECT rowid FROM notes WHERE repository = ?1 AND namespace = ?2 AND is_long = ?3
                ORDER BY micros DESC, seq DESC LIMIT ?4 OFFSET ?5
            )";
        let tx = self.db.write(Lock::On("notes"))?;
        for Note { namespace, term, run, seq, time, expires, text } in notes {
            let (is_long, time, expires) =
                (*term == Term::Long, time.as_microsecond(), expires.as_microsecond());
            tx.send(
                insert,
                &values![repository, namespace, is_long, run, *seq, time, expires, text],
            )?;
            tx.send(trim, &values![repository, namespace, is_long, u32::MAX, term.room()])?;
        }
        tx.commit()?;
        self.expire_notes(now)
    }

    /// Drops the notes that are due at `now`.
    pub fn expire_notes(&self, now: Timestamp) -> Result<()> {
        let delete = "DELETE FROM notes WHERE expires <= ?1";
        self.db.execute(delete, &values![now.as_microsecond()]).map(drop)
    }

    /// The notes of one namespace, or of all, that hold at `now`. The latest comes first.
    pub fn notes(
        &self,
        repository: &Path,
        namespace: Option<&str>,
        now: Timestamp,
    ) -> Result<Vec<Note>> {
        let query = "
            SELECT namespace, is_long, run, seq, micros, expires, text FROM notes
            WHERE repository = ?1 AND (?2 IS NULL OR namespace = ?2) AND expires > ?3
            ORDER BY micros DESC, seq DESC";
        let time = |micros| Timestamp::from_microsecond(micros).unwrap_or(now);
        self.db.all(query, &values![repository, namespace, now.as_microsecond()], |row| Note {
            namespace: row.text(0),
            term: if row.flag(1) { Term::Long } else { Term::Short },
            run: RunId::new(row.text(2)),
            seq: row.count(3),
            time: time(row.int(4)),
            expires: time(row.int(5)),
            text: row.text(6),
        })
    }

    /// Removes the notes of a namespace, and says how many there were.
    pub fn forget_notes(&self, repository: &Path, namespace: &str) -> Result<usize> {
        let delete = "DELETE FROM notes WHERE repository = ?1 AND namespace = ?2";
        self.db.execute(delete, &values![repository, namespace])
    }

    /// Keeps `fact` for a person to decide on, and says whether it is new.
    pub fn propose(&self, repository: &Path, run: &RunId, fact: &Proposed) -> Result<bool> {
        let Proposed { topic, content } = fact;
        let hash = Digest::of(format!("{topic}\n{content}"));
        let row = values![repository, &hash.as_str()[..8], run, topic, content];
        let insert =
            "INSERT INTO proposals VALUES (?1, ?2, ?3, ?4, ?5, TRUE) ON CONFLICT DO NOTHING";
        self.db.execute(insert, &row).map(|added| added > 0)
    }

    /// The facts that wait for a decision, oldest first.
    pub fn pending(&self, repository: &Path) -> Result<Vec<Pending>> {
        let query = "SELECT id, run, topic, content FROM proposals
                     WHERE repository = ?1 AND is_open ORDER BY rowid";
        self.db.all(query, &values![repository], |row| Pending {
            id: row.text(0),
            run_id: RunId::new(row.text(1)),
            fact: Proposed { topic: row.text(2), content: row.text(3) },
        })
    }

    /// Notes that a person has decided on the fact `id`.
    pub fn close_proposal(&self, repository: &Path, id: &str) -> Result<()> {
        let update = "UPDATE proposals SET is_open = FALSE WHERE repository = ?1 AND id = ?2";
        self.db.execute(update, &values![repository, id]).map(drop)
    }
}
