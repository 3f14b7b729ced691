//! The tables, and the migrations that bring any older ledger up to them.

use std::path::Path;
use std::time::{Duration, Instant};

use provost_core::{Error, Result};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::{OrFault, PATIENCE};

/// A ledger's `user_version` is the number of these that it has had. Only ever add to the list.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE runs (
        number     INTEGER PRIMARY KEY,
        id         TEXT NOT NULL UNIQUE,
        repository BLOB NOT NULL,
        head_seq   INTEGER NOT NULL,
        head_hash  TEXT,
        public_key TEXT NOT NULL DEFAULT '',
        signature  TEXT NOT NULL DEFAULT ''
    ) STRICT;

    -- `body` is the canonical JSON that is hashed. `task` and `trace` only help to find it.
    CREATE TABLE events (
        run   INTEGER NOT NULL REFERENCES runs,
        seq   INTEGER NOT NULL,
        task  TEXT,
        trace INTEGER NOT NULL,
        body  TEXT NOT NULL,
        UNIQUE (run, seq)
    ) STRICT;
    CREATE INDEX decisive_events ON events (run, seq) WHERE NOT trace;
    CREATE INDEX task_events ON events (run, task, seq) WHERE NOT trace;

    -- What each call is charged, as its events say. It outlives a forgotten run.
    CREATE TABLE charges (
        run    TEXT NOT NULL,
        call   INTEGER NOT NULL,
        second INTEGER NOT NULL,
        nanos  INTEGER NOT NULL,
        open   INTEGER NOT NULL,
        PRIMARY KEY (run, call)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX charges_by_time ON charges (second);

    -- The calls that wait for money, in the order in which they came.
    CREATE TABLE waiting (
        ticket INTEGER PRIMARY KEY AUTOINCREMENT,
        run    TEXT NOT NULL,
        lane   TEXT NOT NULL,
        nanos  INTEGER NOT NULL
    ) STRICT;

    -- A blob is a list of chunks, as big-endian numbers.
    CREATE TABLE blobs (digest TEXT PRIMARY KEY, chunks BLOB NOT NULL) STRICT;
    CREATE TABLE chunks (number INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, zstd BLOB NOT NULL) STRICT;
", "
    -- What finished tasks took, as JSON. `run` is empty for an import. They outlive a forgotten run.
    CREATE TABLE samples (
        number INTEGER PRIMARY KEY,
        system TEXT NOT NULL COLLATE NOCASE,
        run    TEXT NOT NULL,
        key    TEXT NOT NULL,
        body   TEXT NOT NULL,
        UNIQUE (system, run, key)
    ) STRICT;

    -- The ended runs whose samples have been taken, if they had any.
    CREATE TABLE learned (run TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
", "
    -- What runs remember for later ones. Times are in microseconds.
    CREATE TABLE notes (
        repository BLOB NOT NULL,
        namespace  TEXT NOT NULL,
        is_long    INTEGER NOT NULL,
        run        TEXT NOT NULL,
        seq        INTEGER NOT NULL,
        micros     INTEGER NOT NULL,
        expires    INTEGER NOT NULL,
        text       TEXT NOT NULL,
        UNIQUE (repository, namespace, is_long, run, seq)
    ) STRICT;

    -- The facts that agents proposed. One that was decided stays, so that it is not asked again.
    CREATE TABLE proposals (
        repository BLOB NOT NULL,
        id         TEXT NOT NULL,
        run        TEXT NOT NULL,
        topic      TEXT NOT NULL,
        content    TEXT NOT NULL,
        is_open    INTEGER NOT NULL,
        UNIQUE (repository, id)
    ) STRICT;
", "
    -- How each attempt that the router chose an arm for went, as JSON. They outlive a forgotten run.
    CREATE TABLE lessons (
        number INTEGER PRIMARY KEY,
        run    TEXT NOT NULL,
        place  INTEGER NOT NULL,
        lane   TEXT NOT NULL,
        body   TEXT NOT NULL,
        UNIQUE (run, place)
    ) STRICT;
    CREATE INDEX lessons_by_lane ON lessons (lane, number);
", "
    -- What belongs to no run, as JSON. `number` orders those of a kind, and `expires` is in seconds.
    CREATE TABLE records (
        kind    TEXT NOT NULL,
        number  INTEGER NOT NULL,
        key     TEXT NOT NULL,
        expires INTEGER NOT NULL,
        body    TEXT NOT NULL,
        UNIQUE (kind, number),
        UNIQUE (kind, key)
    ) STRICT;
    CREATE INDEX records_by_expiry ON records (kind, expires);
"];

pub(crate) fn prepare(db: &mut Connection, path: &Path) -> Result<()> {
    // A reservation must outlive a power cut, so every commit is synced.
    db.pragma_update(None, "synchronous", "FULL").or_fault(path)?;
    let found = version(db).or_fault(path)?;
    if found > MIGRATIONS.len() {
        let message = format!(
            "the ledger has format {found}, and this Provost reads up to {}",
            MIGRATIONS.len()
        );
        return Err(Error::machine(message).at(path, None).hint("upgrade Provost"));
    }
    if found < MIGRATIONS.len() {
        use_wal(db).and_then(|()| migrate(db)).or_fault(path)?;
    }
    Ok(())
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
    for (number, migration) in (1_u32..).zip(MIGRATIONS).skip(version(&tx)?) {
        tx.execute_batch(migration)?;
        tx.pragma_update(None, "user_version", number)?;
    }
    tx.commit()
}
