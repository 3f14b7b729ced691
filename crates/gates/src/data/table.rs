//! Counts the rows of a loaded table.

use super::census::{Query, Table, identifier};
use super::tally::Tally;
use super::{Result, counted};

/// `place` is what findings call the database.
pub(super) fn tally(database: &dyn Query, table: &Table, place: &str) -> Result<Tally> {
    let mut tally = Tally { rows: table.rows, ..Tally::new(place) };
    // Loaders of CSV store a missing value as empty text as often as they store NULL.
    let filled = |name| format!("count(nullif(trim(CAST({} AS text)), ''))", identifier(name));
    let counts: Vec<_> = table.columns.iter().map(|column| filled(&column.name)).collect();
    let statement = format!("SELECT {} FROM {}", counts.join(", "), table.quoted);
    for (column, count) in table.columns.iter().zip(database.rows(&[statement])?.concat()) {
        let name = format!("{}.{}", table.name, column.name);
        tally.filled.push((name, count.parse().unwrap_or_default()));
    }
    for violation in database.rows(&database.violations(table))? {
        let [count, what] = violation.as_slice() else { continue };
        let count = count.parse().unwrap_or_default();
        let why = format!("{} has {} with {what}", table.name, counted(count, "row"));
        tally.reject(count, None, why);
    }
    Ok(tally)
}
