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
mod copy;
mod cutter;
mod db;
mod first;
mod forget;
mod head;
mod history;
mod key;
mod keyring;
mod landmark;
mod lessons;
mod memory;
mod money;
mod page;
mod read;
mod records;
mod schema;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Duration;

use provost_core::Result;

pub use self::append::Append;
pub use self::bundle::verify_bundle;
pub use self::check::{Ending, Problem, Verified};
pub use self::copy::Copied;
use self::cutter::Cutter;
use self::db::Db;
pub use self::db::is_corruption;
pub use self::db::postgres::{DATABASE_URL, Database};
use self::head::Head;
pub use self::head::Link;
pub use self::history::{Holding, Merged};
pub use self::key::{PrivateKey, PublicKey};
use self::keyring::Keyring;
pub use self::memory::Pending;
pub use self::money::{Applicant, Ticket};
pub use self::read::{Filter, RunRow};
pub use self::records::Record;

/// How long a writer waits for another process's transaction.
const PATIENCE: Duration = Duration::from_secs(60);

/// One connection to a ledger. Each thread opens its own.
pub struct Ledger {
    db: Db,
    keys: Keyring,
    /// The folder of the heads that this machine signed.
    landmarks: PathBuf,
    /// The head that this connection signed or checked last, and need not check again.
    known: Option<Head>,
    cutter: Cutter,
}

impl Ledger {
    /// Opens the ledger at `path`, creating or upgrading it if need be. Its key is in the folder
    /// `keys` beside it.
    pub fn open(path: &Path) -> Result<Self> {
        let (keys, landmarks) = (path.with_file_name("keys"), path.with_file_name("heads"));
        Ok(Self::on(Db::sqlite(path)?, keys, landmarks))
    }

    /// The same for a ledger that machines share. This machine's key is in `keys` in `dir`.
    pub fn connect(database: &Database, dir: &Path) -> Result<Self> {
        let (keys, landmarks) = (dir.join("keys"), dir.join("shared-heads"));
        Ok(Self::on(Db::postgres(database)?, keys, landmarks))
    }

    fn on(db: Db, keys: PathBuf, landmarks: PathBuf) -> Self {
        Self { db, keys: Keyring::new(keys), landmarks, known: None, cutter: Cutter::default() }
    }

    /// Whether other machines may use it.
    pub fn is_shared(&self) -> bool {
        self.db.is_shared()
    }

    /// The same ledger, signing with `key`. Its own is then neither read nor made.
    #[must_use]
    pub fn signing_with(self, key: PrivateKey) -> Self {
        Self { keys: self.keys.with_own(key), ..self }
    }

    /// The key that checks what this machine signs. The pair is made on first use.
    pub fn public_key(&self) -> Result<PublicKey> {
        self.keys.own().map(PrivateKey::public)
    }
}
