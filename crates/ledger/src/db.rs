//! One way to talk to SQLite and to PostgreSQL, so that each query is written once.
//!
//! Queries are in the SQL that both know, with parameters as `?1`. Beyond that, they may name an
//! index with `INDEXED BY`, which only SQLite needs, and compare with `nocase(…)`.

pub(crate) mod postgres;
mod sqlite;

use std::ops::Deref;
use std::path::Path;

use provost_core::Result;

use self::postgres::{Database, Session};
use self::sqlite::Sqlite;
pub use self::sqlite::is_corruption;

/// Makes the parameters of a query.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::db::Value::from($value)),*] };
}
pub(crate) use values;

/// One connection.
pub(crate) enum Db {
    Sqlite(Sqlite),
    Postgres(Session),
}

/// A parameter. PostgreSQL needs the type even of a null.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Value<'a> {
    Int(i64),
    Flag(bool),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

/// A row of a result. Both stores enforce the types of columns, so reading one cannot fail.
pub(crate) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

/// Which other writers a transaction keeps out. On SQLite, it is always all of them.
#[derive(Clone, Copy)]
pub(crate) enum Lock<'a> {
    /// Those that give the same name.
    On(&'a str),
    All,
}

/// An open transaction. Dropping it without [`commit`](Self::commit) stores nothing.
pub(crate) struct Tx<'a> {
    db: &'a Db,
    is_open: bool,
    is_synced: bool,
}

impl Db {
    pub(crate) fn sqlite(path: &Path) -> Result<Self> {
        Sqlite::open(path).map(Self::Sqlite)
    }

    pub(crate) fn postgres(database: &Database) -> Result<Self> {
        Session::open(database).map(Self::Postgres)
    }

    /// Whether other machines may use it.
    pub(crate) fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// Drops the copies of removed rows that the store keeps beside its tables, as far as it can.
    pub(crate) fn drop_traces(&self) -> Result<()> {
        match self {
            Self::Sqlite(db) => db.empty_log(),
            Self::Postgres(_) => Ok(()),
        }
    }

    /// What an error calls it.
    pub(crate) fn place(&self) -> &Path {
        match self {
            Self::Sqlite(db) => db.path(),
            Self::Postgres(db) => db.place(),
        }
    }

    /// Runs a statement, and says how many rows it changed.
    pub(crate) fn execute(&self, sql: &str, values: &[Value<'_>]) -> Result<usize> {
        match self {
            Self::Sqlite(db) => db.execute(sql, values),
            Self::Postgres(db) => db.ask(sql, values).map(|reply| reply.changed),
        }
    }

    /// Visits the rows of a query. PostgreSQL sends them all at once.
    pub(crate) fn each(
        &self,
        sql: &str,
        values: &[Value<'_>],
        mut visit: impl FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Sqlite(db) => db.each(sql, values, &mut visit),
            Self::Postgres(db) => {
                db.ask(sql, values)?.rows.iter().try_for_each(|row| visit(Row::Postgres(row)))
            }
        }
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        values: &[Value<'_>],
        mut read: impl FnMut(Row<'_>) -> T,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, values, |row| {
            all.push(read(row));
            Ok(())
        })?;
        Ok(all)
    }

    /// The row of a query that has at most one.
    pub(crate) fn one<T>(
        &self,
        sql: &str,
        values: &[Value<'_>],
        read: impl FnMut(Row<'_>) -> T,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    /// The same for each of `keys`, in one round trip.
    pub(crate) fn one_each<'v, T>(
        &self,
        sql: &str,
        keys: impl Iterator<Item = Value<'v>>,
        read: impl Fn(Row<'_>) -> T,
    ) -> Result<Vec<Option<T>>> {
        match self {
            Self::Sqlite(_) => keys.map(|key| self.one(sql, &[key], &read)).collect(),
            Self::Postgres(db) => {
                let replies = db.ask_each(sql, keys)?.into_iter();
                Ok(replies.map(|it| it.rows.first().map(|row| read(Row::Postgres(row)))).collect())
            }
        }
    }

    /// Begins to write, after waiting for the writers that `lock` keeps out.
    pub(crate) fn write(&self, lock: Lock<'_>) -> Result<Tx<'_>> {
        match self {
            Self::Sqlite(db) => db.begin_writing(lock)?,
            Self::Postgres(db) => db.begin_writing(lock)?,
        }
        Ok(Tx { db: self, is_open: true, is_synced: true })
    }

    /// The same, but on SQLite its commit does not wait for the disk.
    pub(crate) fn write_unsynced(&self, lock: Lock<'_>) -> Result<Tx<'_>> {
        let Self::Sqlite(db) = self else { return self.write(lock) };
        let mut tx = Tx { db: self, is_open: false, is_synced: false };
        db.sync_commits(false)?;
        db.begin_writing(lock)?;
        tx.is_open = true;
        Ok(tx)
    }

    /// Holds the store still for this connection.
    pub(crate) fn snapshot(&self) -> Result<Tx<'_>> {
        match self {
            Self::Sqlite(db) => db.execute("BEGIN", &[]).map(drop)?,
            Self::Postgres(db) => db.begin_reading()?,
        }
        Ok(Tx { db: self, is_open: true, is_synced: true })
    }

    fn end(&self, how: &str) -> Result<()> {
        match self {
            Self::Sqlite(db) => db.execute(how, &[]).map(drop),
            Self::Postgres(db) => db.end(how),
        }
    }
}

impl Tx<'_> {
    /// Runs a statement without waiting for it. Its failure may only show at a later one.
    pub(crate) fn send(&self, sql: &str, values: &[Value<'_>]) -> Result<()> {
        match self.db {
            Db::Sqlite(db) => db.execute(sql, values).map(drop),
            Db::Postgres(db) => db.send(sql, values),
        }
    }

    /// From here on, also keeps out the writers that give this name.
    pub(crate) fn lock(&self, name: &str) -> Result<()> {
        match self.db {
            Db::Sqlite(_) => Ok(()),
            Db::Postgres(db) => db.lock(name),
        }
    }

    /// Whether its commit waits for the disk.
    pub(crate) fn is_synced(&self) -> bool {
        self.is_synced
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        self.db.end("COMMIT")?;
        self.is_open = false;
        Ok(())
    }
}

impl Deref for Tx<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db
    }
}

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        if self.is_open {
            // It fails only where the store has ended the transaction itself.
            let _ = self.db.end("ROLLBACK");
        }
        if let (Db::Sqlite(db), false) = (self.db, self.is_synced) {
            // It fails only inside a transaction, and then no other can begin.
            let _ = db.sync_commits(true);
        }
    }
}

impl Row<'_> {
    pub(crate) fn int(&self, column: usize) -> i64 {
        match self {
            Self::Sqlite(row) => row.get(column).unwrap_or_default(),
            Self::Postgres(row) => row.try_get(column).unwrap_or_default(),
        }
    }

    pub(crate) fn count(&self, column: usize) -> u64 {
        self.int(column).cast_unsigned()
    }

    pub(crate) fn flag(&self, column: usize) -> bool {
        match self {
            Self::Sqlite(row) => row.get(column).unwrap_or_default(),
            Self::Postgres(row) => row.try_get(column).unwrap_or_default(),
        }
    }

    /// A column of bytes or of text, unless it is null.
    pub(crate) fn maybe_bytes(&self, column: usize) -> Option<&[u8]> {
        match self {
            Self::Sqlite(row) => row.get_ref(column).ok()?.as_bytes().ok(),
            Self::Postgres(row) => {
                row.try_get(column).map(str::as_bytes).or_else(|_| row.try_get(column)).ok()
            }
        }
    }

    pub(crate) fn bytes(&self, column: usize) -> &[u8] {
        self.maybe_bytes(column).unwrap_or_default()
    }

    pub(crate) fn text(&self, column: usize) -> String {
        String::from_utf8_lossy(self.bytes(column)).into_owned()
    }

    /// A column of JSON, unless it is damaged.
    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self, column: usize) -> Option<T> {
        serde_json::from_slice(self.bytes(column)).ok()
    }
}

macro_rules! into_values {
    ($($it:ident: $kind:ty => $value:expr;)*) => {$(
        impl<'a> From<$kind> for Value<'a> {
            fn from($it: $kind) -> Self {
                $value
            }
        }
    )*};
}

into_values! {
    it: i64 => Self::Int(it);
    it: u64 => Self::Int(it.cast_signed());
    it: u32 => Self::Int(it.into());
    it: bool => Self::Flag(it);
    it: &'a str => Self::Text(Some(it));
    it: &'a String => Self::Text(Some(it));
    it: Option<&'a str> => Self::Text(it);
    it: &'a provost_core::id::RunId => Self::Text(Some(it.as_str()));
    it: &'a [u8] => Self::Bytes(it);
    it: &'a Path => Self::Bytes(it.as_os_str().as_encoded_bytes());
}
