//! The migrations that bring any older ledger up to today's tables.
//!
//! A ledger's format is the number of its store's migrations that it has had. Only ever add to a list.

use std::path::Path;

use provost_core::{Error, Result};

pub(crate) const SQLITE: &[&str] = &[
    include_str!("schema/sqlite-1-runs.sql"),
    include_str!("schema/sqlite-2-history.sql"),
    include_str!("schema/sqlite-3-memory.sql"),
    include_str!("schema/sqlite-4-lessons.sql"),
    include_str!("schema/sqlite-5-records.sql"),
];

pub(crate) const POSTGRES: &[&str] = &[include_str!("schema/postgres-1.sql")];

/// Whether a ledger of the format `found` lacks any of `migrations`. A later format is refused.
pub(crate) fn is_behind(found: usize, migrations: &[&str], place: &Path) -> Result<bool> {
    let known = migrations.len();
    if found > known {
        let message =
            format!("the ledger has format {found}, and this Provost reads up to {known}");
        return Err(Error::machine(message).at(place, None).hint("upgrade Provost"));
    }
    Ok(found < known)
}
