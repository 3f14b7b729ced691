//! A place for one test's ledger: a file, or a database where the suite is run on PostgreSQL.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use provost_ledger::{Database, Ledger};
use provost_testkit::Postgres;
use tempfile::TempDir;

/// Holds the URL of a server, and then every test but those named `…_in_sqlite` uses that.
pub(crate) const SERVER: &str = "PROVOST_TEST_POSTGRES";

pub(crate) struct Store {
    pub(crate) dir: TempDir,
    database: Option<(String, Database)>,
}

impl Store {
    pub(crate) fn new() -> Self {
        std::env::var(SERVER).map_or_else(|_| Self::file(), |server| Self::on(&server))
    }

    pub(crate) fn file() -> Self {
        Self { dir: TempDir::new().unwrap(), database: None }
    }

    /// A new database on `server`.
    pub(crate) fn on(server: &str) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("ledger_{}", MADE.fetch_add(1, Ordering::Relaxed));
        Postgres::sql(server, &format!("CREATE DATABASE {name}"));
        Self::at(&format!("{}/{name}", server.rsplit_once('/').unwrap().0))
    }

    /// A machine of its own, with its own key and connections.
    pub(crate) fn at(url: &str) -> Self {
        Self { database: Some((url.to_owned(), Database::parse(url).unwrap())), ..Self::file() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.dir.path().join("ledger.db")
    }

    pub(crate) fn try_open(&self) -> provost_core::Result<Ledger> {
        match &self.database {
            Some((_, database)) => Ledger::connect(database, self.dir.path()),
            None => Ledger::open(&self.path()),
        }
    }

    pub(crate) fn open(&self) -> Ledger {
        self.try_open().unwrap()
    }

    /// Changes it behind the ledger's back.
    pub(crate) fn change(&self, sql: &str) {
        match &self.database {
            Some((url, _)) => drop(Postgres::sql(url, sql)),
            None => rusqlite::Connection::open(self.path()).unwrap().execute_batch(sql).unwrap(),
        }
    }

    pub(crate) fn number(&self, query: &str) -> u32 {
        match &self.database {
            Some((url, _)) => Postgres::sql(url, query).parse().unwrap(),
            None => {
                let db = rusqlite::Connection::open(self.path()).unwrap();
                db.query_row(query, [], |row| row.get(0)).unwrap()
            }
        }
    }
}
