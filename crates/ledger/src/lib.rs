//! Internal to Provost: the store of every run's events, each hashing the one before, under a
//! signed head.
//!
//! Any process may append. No SQL leaves this crate, and it never changes an event.

mod append;
mod attestation;
mod blobs;
mod bundle;
mod canonical;
mod check;
mod first;
mod forget;
mod head;
mod history;
mod key;
mod landmark;
mod lessons;
mod memory;
mod money;
mod read;
mod records;
mod schema;
mod verify;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use provost_core::{Error, Result};
use rusqlite::Connection;

pub use self::append::Append;
pub use self::bundle::verify_bundle;
pub use self::check::{Ending, Problem, Verified};
use self::head::Head;
pub use self::head::Link;
pub use self::history::{Holding, Merged};
pub use self::key::{PrivateKey, PublicKey};
pub use self::memory::Pending;
pub use self::money::{Applicant, Ticket};
pub use self::read::{Filter, RunRow};
pub use self::records::Record;

/// How long a writer waits for another process's transaction.
const PATIENCE: Duration = Duration::from_secs(60);

const CORRUPT: &str = "restore the file from a backup, or move it away to start a new one";

/// Whether `error` says that the ledger's file is damaged.
pub fn is_corruption(error: &Error) -> bool {
    error.hint.as_deref() == Some(CORRUPT)
}

/// One connection to a ledger. Each thread opens its own.
pub struct Ledger {
    db: Connection,
    path: PathBuf,
    key: OnceCell<PrivateKey>,
    /// The head that this connection signed or checked last, and need not check again.
    known: Option<Head>,
}

impl Ledger {
    /// Opens the ledger at `path`, creating or upgrading it if need be. Its key is in the folder
    /// `keys` beside it.
    pub fn open(path: &Path) -> Result<Self> {
        let mut db = Connection::open(path).or_fault(path)?;
        db.busy_timeout(PATIENCE).or_fault(path)?;
        schema::prepare(&mut db, path)?;
        Ok(Self { db, path: path.to_owned(), key: OnceCell::new(), known: None })
    }

    /// The same ledger, signing with `key`. Its own is then neither read nor made.
    #[must_use]
    pub fn signing_with(self, key: PrivateKey) -> Self {
        Self { key: key.into(), ..self }
    }

    /// The key that checks this ledger's records. The pair is made on first use.
    pub fn public_key(&self) -> Result<PublicKey> {
        self.key().map(PrivateKey::public)
    }

    fn key(&self) -> Result<&PrivateKey> {
        load_key(&self.key, &self.path)
    }
}

fn load_key<'a>(cell: &'a OnceCell<PrivateKey>, ledger: &Path) -> Result<&'a PrivateKey> {
    if let Some(key) = cell.get() {
        return Ok(key);
    }
    let key = PrivateKey::open(&ledger.with_file_name("keys"))?;
    Ok(cell.get_or_init(|| key))
}

/// Words a failure of the database for its user.
trait OrFault<T> {
    fn or_fault(self, ledger: &Path) -> Result<T>;
}

impl<T> OrFault<T> for rusqlite::Result<T> {
    fn or_fault(self, ledger: &Path) -> Result<T> {
        use rusqlite::ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase};
        self.map_err(|cause| {
            let hint = match cause.sqlite_error_code() {
                Some(DiskFull) => "free some space, for instance with `provost gc`",
                Some(DatabaseCorrupt | NotADatabase) => CORRUPT,
                _ => "check that its folder is writable and has space, or set PROVOST_HOME to another",
            };
            Error::machine(format!("cannot use the ledger: {cause}")).at(ledger, None).hint(hint)
        })
    }
}
