//! Data-Schema: `schema_diff` and `row_count_delta`, from a real database after the migration.

use provost_core::kpi::{Evidence, Kpi};

use super::census::{Census, Table};
use super::expected::{Columns, Expectation, Expected, Fact, Rows};
use super::migration::{self, Migrated};
use super::{Halt, Result, counted, types};
use crate::work::Work;

const SCHEMA_DIFF: &str = "schema_diff";
const ROW_COUNT_DELTA: &str = "row_count_delta";
const MOST_DELTA: f64 = 0.05;

pub(crate) fn measure(work: &Work<'_>) -> provost_core::Result<Vec<Kpi>> {
    if !work.calls_for(&[SCHEMA_DIFF, ROW_COUNT_DELTA]) {
        return Ok(Vec::new());
    }
    let (old, new) = (work.store.files(&work.base.tree)?, work.store.files(work.tree)?);
    let mut kpis = match migration::run(work, &old, &new) {
        Ok(migrated) => vec![
            schema_diff(work, &old, &migrated).or_else(|halt| halt.kpi(SCHEMA_DIFF, 0.0))?,
            row_count_delta(work, &old, &migrated)
                .or_else(|halt| halt.kpi(ROW_COUNT_DELTA, MOST_DELTA))?,
        ],
        Err(halt) => vec![halt.kpi(SCHEMA_DIFF, 0.0)?, halt.kpi(ROW_COUNT_DELTA, MOST_DELTA)?],
    };
    kpis.retain(|kpi| work.calls_for(&[&kpi.name]));
    Ok(kpis)
}

fn schema_diff(work: &Work<'_>, files: &[String], migrated: &Migrated) -> Result<Kpi> {
    let setting = work.lane.gates.expected_schema.as_deref();
    let expected = Expected::<Columns>::read(work, files, setting)?;
    let Some(first) = expected.tables.first() else {
        let (file, key) = (Columns::FILE, Columns::KEY);
        return Err(Halt::Missing(format!("commit an {file}, or set `{key}` in [gates]")));
    };
    let differences: Vec<_> =
        expected.tables.iter().flat_map(|table| differences(table, &migrated.after)).collect();
    let whose = if expected.is_the_changes {
        ", which the change itself brings"
    } else if work.changes.iter().any(|change| change.path == first.path) {
        " as the base has it"
    } else {
        ""
    };
    let found = match differences.as_slice() {
        [] => format!("{} as in", counted(expected.tables.len() as u64, "table")),
        [one] => format!("{}, against", one.text),
        [one, more @ ..] => format!("{} and {} more, against", one.text, more.len()),
    };
    let detail = format!("{found} {}{whose}; {}", first.path, migrated.method);
    Ok(Kpi::none_of(SCHEMA_DIFF, differences.len(), detail).with(differences))
}

/// One finding for each column that is missing, extra or of another type.
fn differences(expected: &Expectation<Columns>, after: &Census) -> Vec<Evidence> {
    let (name, Columns(columns)) = (&expected.table, &expected.fact);
    let mut found = Vec::new();
    let table = after.find(name);
    for (column, kind) in columns {
        match table.map(|table| table.column(column)) {
            None => found.push(format!("{name}.{column} is missing, with its whole table")),
            Some(None) => found.push(format!("{name}.{column} is missing")),
            Some(Some(own)) if !types::fits(&own.kind, kind) => {
                found.push(format!("{name}.{column} is `{}` and not `{kind}`", own.kind));
            }
            Some(Some(_)) => {}
        }
    }
    for own in table.iter().flat_map(|table| &table.columns) {
        if !columns.keys().any(|column| own.answers_to(column)) {
            found.push(format!("{name}.{} is extra", own.name));
        }
    }
    found.into_iter().map(|text| Evidence::new(&expected.path, None, text)).collect()
}

/// The rows that a table should have, and those that it has unless it is gone.
struct Count<'a> {
    table: &'a str,
    due: u64,
    found: Option<u64>,
    /// The file that says what is due; `None` for the rows before.
    stated_in: Option<&'a str>,
}

impl Count<'_> {
    fn delta(&self) -> f64 {
        match self.found {
            None if self.stated_in.is_some() && self.due == 0 => 0.0,
            None => 1.0,
            Some(found) => found.abs_diff(self.due) as f64 / self.due.max(1) as f64,
        }
    }

    fn describe(&self) -> String {
        let Self { table, due, .. } = self;
        match (self.found.map(|found| counted(found, "row")), self.stated_in) {
            (None, None) => format!("{table} was dropped, with {}", counted(*due, "row")),
            (None, Some(_)) => {
                format!("{table} is missing, and should have {}", counted(*due, "row"))
            }
            (Some(found), None) => format!("{table} has {found}, and had {due}"),
            (Some(found), Some(_)) => format!("{table} has {found}, and should have {due}"),
        }
    }
}

/// That of the table that is furthest off, so that a large table hides no small one.
fn row_count_delta(work: &Work<'_>, files: &[String], migrated: &Migrated) -> Result<Kpi> {
    let Migrated { before, after, delivered, engine, method } = migrated;
    let mut expected =
        Expected::<Rows>::read(work, files, work.lane.gates.expected_rows.as_deref())?;
    if expected.is_the_changes {
        // A change cannot permit itself to lose rows.
        let loses = |it: &Expectation<Rows>| {
            before.find(&it.table).is_some_and(|old| it.fact.0 < old.rows.max(1))
        };
        expected.tables.retain(|stated| !loses(stated));
    }
    let mut counts = counts(before, after, &expected.tables);
    if let Some(delivered) = delivered {
        // The migration need not have been applied to it, but it must not have lost rows.
        let lost = |count: &Count<'_>| {
            let old = before.find(count.table);
            old.is_some_and(|old| count.found.is_none_or(|found| found < old.rows))
        };
        let is_new = |count: &Count<'_>| {
            !counts.iter().any(|it| (it.table, it.found) == (count.table, count.found))
        };
        let more = self::counts(before, delivered, &expected.tables).into_iter();
        let more: Vec<_> = more.filter(|count| lost(count) && is_new(count)).collect();
        counts.extend(more);
    }
    let rows = counted(counts.iter().filter_map(|count| count.found).sum(), "row");
    let kept = format!("{rows} in {}, as expected", counted(counts.len() as u64, "table"));
    counts.retain(|count| count.delta() > 0.0);
    counts.sort_by(|one, other| other.delta().total_cmp(&one.delta()));
    let (delta, found) = counts.first().map_or((0.0, kept), |it| (it.delta(), it.describe()));
    let place =
        |it: &Count<'_>| Evidence::new(it.stated_in.unwrap_or(engine.place()), None, it.describe());
    let kpi = Kpi::at_most(ROW_COUNT_DELTA, delta, MOST_DELTA, format!("{found}; {method}"));
    Ok(kpi.with(counts.iter().map(place)))
}

/// The tables of `stated`, then all others that were there before.
fn counts<'a>(
    before: &'a Census,
    after: &Census,
    stated: &'a [Expectation<Rows>],
) -> Vec<Count<'a>> {
    let of_stated = stated.iter().map(|it| Count {
        table: &it.table,
        due: it.fact.0,
        found: after.find(&it.table).map(|table| table.rows),
        stated_in: Some(&it.path),
    });
    let mut added: Vec<_> =
        after.tables.iter().filter(|it| before.find(&it.name).is_none()).collect();
    let others =
        before.tables.iter().filter(|old| !stated.iter().any(|it| old.answers_to(&it.table)));
    let of_others = others.filter_map(|old| {
        let renamed = || Some(added.remove(added.iter().position(|new| carries_on(old, new))?));
        let found = after.find(&old.name).or_else(renamed).map(|table| table.rows);
        let is_routine = old.is_bookkeeping() && found >= Some(old.rows);
        (!is_routine).then_some(Count { table: &old.name, due: old.rows, found, stated_in: None })
    });
    of_stated.chain(of_others).collect()
}

/// Whether `new` is `old` by another name: it has all its columns, and as many rows.
fn carries_on(old: &Table, new: &Table) -> bool {
    new.rows == old.rows && old.columns.iter().all(|column| new.column(&column.name).is_some())
}
