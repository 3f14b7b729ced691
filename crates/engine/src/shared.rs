//! The ledger in PostgreSQL that a variable chooses in place of this machine's own.

use std::collections::BTreeMap;
use std::path::Path;

use provost_core::{Error, Result};
use provost_ledger::{Copied, DATABASE_URL, Database, Ledger};

use crate::Engine;

/// Takes the URL out of `env`, so that no setting can hand it to a sandbox or a provider.
pub(crate) fn take(env: &mut BTreeMap<String, String>) -> Result<Option<Database>> {
    let url = env.remove(DATABASE_URL).filter(|url| !url.trim().is_empty());
    url.as_deref().map(Database::parse).transpose()
}

impl Engine {
    /// The database that holds its ledger, if machines share that.
    pub fn database(&self) -> Option<&Database> {
        self.database.as_ref().filter(|_| !self.home.is_aside())
    }

    /// Copies the SQLite ledger in `file`, or else this machine's, into the database at `url`, or
    /// else the one that it uses.
    pub fn copy_ledger(&self, file: Option<&Path>, url: Option<&str>) -> Result<Copied> {
        let target = url.map(Database::parse).transpose()?.or_else(|| self.database.clone());
        let target = target.ok_or_else(|| {
            Error::input("there is no database to copy to")
                .hint(format!("set {DATABASE_URL}, or give its URL"))
        })?;
        let own = self.home.data()?.join("ledger.db");
        let file = file.unwrap_or(&own);
        if !file.is_file() {
            let error = Error::input("there is no ledger to copy").at(file, None);
            return Err(error.hint("name its file with --from"));
        }
        let target = self.key.sign(Ledger::connect(&target, self.home.data()?)?)?;
        self.key.sign(Ledger::open(file)?)?.copy_to(&target)
    }
}

/// What this machine calls itself, where several share a ledger.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
