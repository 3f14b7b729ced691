//! The store in one file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use provost_core::{Error, Result};
use rusqlite::types::Assign;
use rusqlite::{
    CachedStatement, Connection, ErrorCode, ToSql, TransactionBehavior, params_from_iter,
};

use super::{Lock, Row, Value};
use crate::{PATIENCE, schema};

const CORRUPT: &str = "restore the file from a backup, or move it away to start a new one";

/// More than the ledger has different statements on its busiest path.
const CACHED_STATEMENTS: usize = 48;

/// Whether `error` says that the ledger's file is damaged.
pub fn is_corruption(error: &Error) -> bool {
    error.hint.as_deref() == Some(CORRUPT)
}

pub(crate) struct Sqlite {
    db: Connection,
    path: PathBuf,
}

impl Sqlite {
    /// Opens the file, creating or upgrading it if need be.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let fault = |cause| fault(path, &cause);
        let mut db = Connection::open(path).map_err(fault)?;
        db.busy_timeout(PATIENCE).map_err(fault)?;
        db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // A reservation must outlive a power cut, so commits are synced.
        db.pragma_update(None, "synchronous", "FULL").map_err(fault)?;
        if schema::is_behind(version(&db).map_err(fault)?, schema::SQLITE, path)? {
            use_wal(&db).and_then(|()| migrate(&mut db)).map_err(fault)?;
        } else {
            // A copy by `VACUUM INTO` has lost the mode. One that cannot be written needs none.
            let _ = use_wal(&db);
        }
        Ok(Self { db, path: path.to_owned() })
    }

    /// Says, between transactions, whether a commit waits for the disk. One that does not is made
    /// durable by the next that does, since they share a log.
    pub(super) fn sync_commits(&self, is_wanted: bool) -> Result<()> {
        let level = if is_wanted { "FULL" } else { "NORMAL" };
        self.db.pragma_update(None, "synchronous", level).map_err(|it| fault(&self.path, &it))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn execute(&self, sql: &str, values: &[Value<'_>]) -> Result<usize> {
        self.prepare(sql)?.execute(params_from_iter(values)).map_err(|it| fault(&self.path, &it))
    }

    pub(super) fn each(
        &self,
        sql: &str,
        values: &[Value<'_>],
        visit: &mut dyn FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let fault = |cause| fault(&self.path, &cause);
        let mut query = self.prepare(sql)?;
        let mut rows = query.query(params_from_iter(values)).map_err(fault)?;
        while let Some(row) = rows.next().map_err(fault)? {
            visit(Row::Sqlite(row))?;
        }
        Ok(())
    }

    pub(super) fn begin_writing(&self, lock: Lock<'_>) -> Result<()> {
        if matches!(lock, Lock::All) {
            // Only such a transaction removes a run, whose words must not stay in free pages.
            let erase = self.db.pragma_update(None, "secure_delete", true);
            erase.map_err(|cause| fault(&self.path, &cause))?;
        }
        self.execute("BEGIN IMMEDIATE", &[]).map(drop)
    }

    /// Empties the log, which has the old contents of pages, unless that means waiting for others.
    pub(super) fn empty_log(&self) -> Result<()> {
        let emptied = (self.db.busy_timeout(Duration::ZERO))
            .and_then(|()| self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())));
        self.db.busy_timeout(PATIENCE).and(emptied).map_err(|cause| fault(&self.path, &cause))
    }

    fn prepare(&self, sql: &str) -> Result<CachedStatement<'_>> {
        // Such a column is declared with `COLLATE NOCASE`.
        let sql = if sql.contains("nocase(") {
            sql.replace("nocase(", "(").into()
        } else {
            Cow::from(sql)
        };
        self.db.prepare_cached(&sql).map_err(|cause| fault(&self.path, &cause))
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Int(number) => number.to_sql(slot),
            Self::Flag(flag) => flag.to_sql(slot),
            Self::Text(text) => text.to_sql(slot),
            Self::Bytes(bytes) => bytes.to_sql(slot),
        }
    }
}

fn version(db: &Connection) -> rusqlite::Result<usize> {
    db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
        .map(|version| version as usize)
}

/// SQLite skips its busy handler for this switch, so two new processes must take turns here.
fn use_wal(db: &Connection) -> rusqlite::Result<()> {
    let began = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && began.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return done,
        }
    }
}

fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again under the lock: another process may have been quicker.
    for (number, migration) in (1_u32..).zip(schema::SQLITE).skip(version(&tx)?) {
        tx.execute_batch(migration)?;
        tx.pragma_update(None, "user_version", number)?;
    }
    tx.commit()
}

fn fault(ledger: &Path, cause: &rusqlite::Error) -> Error {
    let hint = match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "free some space, for instance with `provost gc`",
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => CORRUPT,
        Some(ErrorCode::DatabaseBusy) => {
            "another process has held it for a minute; continue or end any that is suspended"
        }
        Some(ErrorCode::FileLockingProtocolFailed) => {
            "set PROVOST_HOME to a folder on a local disk, where SQLite's locks work"
        }
        _ => "check that its folder is writable and has space, or set PROVOST_HOME to another",
    };
    Error::machine(format!("cannot use the ledger: {cause}")).at(ledger, None).hint(hint)
}
