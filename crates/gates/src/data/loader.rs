//! Data-Loader: `load_errors` and `null_rate`, from the tables or files that were loaded.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::ErrorKind;

use provost_core::kpi::{Evidence, Kpi, Operator};
use provost_core::scope::Scope;

use super::census::{Census, Table};
use super::database::{Database, Engine, Step};
use super::expected::{Expected, Rows};
use super::tally::{self, Tally};
use super::{Halt, Result, SETTINGS, complaint, counted, files, sqlite, table};
use crate::site::{Ran, Shell};
use crate::work::Work;

const LOAD_ERRORS: &str = "load_errors";
const NULL_RATE: &str = "null_rate";
const MOST_NULLS: f64 = 0.01;

pub(crate) fn measure(work: &Work<'_>) -> provost_core::Result<Vec<Kpi>> {
    if !work.calls_for(&[LOAD_ERRORS, NULL_RATE]) {
        return Ok(Vec::new());
    }
    let mut kpis = match load(work) {
        Ok(tallies) => vec![load_errors(&tallies), null_rate(&tallies)],
        // A load that ends early is one error. Without a null rate, no threshold passes it.
        Err(ref halt @ Halt::Fault(ref place)) => vec![
            Kpi::none_of(LOAD_ERRORS, 1, place.to_string()).with([place.clone()]),
            Kpi { evidence: Vec::new(), ..halt.kpi(NULL_RATE, MOST_NULLS)? },
        ],
        Err(halt) => vec![halt.kpi(LOAD_ERRORS, 0.0)?, halt.kpi(NULL_RATE, MOST_NULLS)?],
    };
    kpis.retain(|kpi| work.calls_for(&[&kpi.name]));
    Ok(kpis)
}

/// Runs the lane's loader, if it has one, and counts what is loaded.
fn load(work: &Work<'_>) -> Result<Vec<Tally>> {
    let gates = &work.lane.gates;
    let line = gates.load.as_deref().filter(|line| !line.trim().is_empty());
    let old = work.store.files(&work.base.tree)?;
    let wants_tables = gates.table.is_some() || gates.loaded.is_none();
    let mut engine = if wants_tables { Engine::find(work, &old)? } else { None };
    let is_changed = |path: &str| work.changes.iter().any(|change| change.path == path);
    if line.is_none() && gates.table.is_none() && gates.database.is_none() {
        engine.take_if(|engine| !engine.file().is_some_and(is_changed));
    }
    let mut written: Vec<_> = work.changes.iter().map(|change| change.path.clone()).collect();
    written.retain(|path| tally::is_data(path) && !files::is_sample(path));
    if line.is_none() && engine.is_none() && gates.loaded.is_none() && written.is_empty() {
        return Err(nothing_to_count());
    }

    let shell = work.site.open(work.tree)?;
    let shell = &*shell;
    let database = engine.as_ref().map(|engine| engine.start(shell)).transpose()?;
    let mut tallies = Vec::new();
    if let Some(line) = line {
        if let Some(database) = &database {
            prepare(
                work,
                database,
                engine.as_ref().and_then(Engine::file).filter(|it| is_changed(it)),
            )?;
        }
        let is_told = gates.loaded.is_some() || gates.table.is_some() && database.is_some();
        let before = (!is_told).then(|| files::list(shell.files()));
        let ran = match &database {
            Some(database) => database.run(line)?,
            None => shell.run(line, &[])?,
        };
        tallies.push(own_account(&ran)?);
        if let Some(before) = before {
            let after = files::list(shell.files()).into_iter();
            written =
                after.filter(|(path, at)| before.get(path) != Some(at)).map(|it| it.0).collect();
        }
    }

    let made =
        written.iter().find(|path| sqlite::has_its_ending(path)).cloned().map(Engine::Sqlite);
    let mut loaded = match (engine.as_ref().zip(database), &made) {
        (Some((engine, database)), _) => tables(work, &old, &database, engine.place())?,
        (None, Some(made)) => tables(work, &old, &made.start(shell)?, made.place())?,
        (None, None) if gates.table.is_some() => return Err(nothing_to_count()),
        (None, None) => Vec::new(),
    };
    if let Some(scope) = &gates.loaded {
        loaded.extend(in_scope(shell, scope)?.iter().map(|path| file(shell, path)));
    } else if gates.table.is_none() {
        written.retain(|path| tally::is_data(path) && shell.files().exists(path));
        loaded.extend(written.iter().map(|path| file(shell, path)));
    }
    match loaded.first() {
        None => return Err(nothing_to_count()),
        Some(first) if loaded.iter().all(|it| it.rows + it.errors == 0) => {
            return Err(Halt::fault(&first.path, "no row was loaded"));
        }
        Some(_) => tallies.extend(loaded),
    }
    for (column, _) in tallies.iter_mut().flat_map(|tally| &mut tally.filled) {
        *column = shell.mask(column);
    }
    Ok(tallies)
}

fn nothing_to_count() -> Halt {
    let why = "no loaded data was found; set `load` in [gates], with `loaded` for files, or \
               `database` and `table`";
    Halt::Missing(why.to_owned())
}

/// Readies `database` for the loader. If the change has `changed` its file, that is undone, since
/// it holds the rows of the agent's own run.
fn prepare(work: &Work<'_>, database: &Database<'_>, changed: Option<&str>) -> Result<()> {
    if let Some(path) = changed {
        database.restore(&work.store.read(&work.base.tree, path)?.unwrap_or_default())?;
    }
    let gates = &work.lane.gates;
    let steps =
        [Step::of("migrate", gates.migrate.as_ref()), Step::of("seed", gates.seed.as_ref())];
    database.take(&Vec::from_iter(steps.into_iter().flatten()))
}

/// The errors that the loader itself reports, in a line such as `load_errors: 3`.
fn own_account(ran: &Ran) -> Result<Tally> {
    if let Some(why) = complaint(ran) {
        return Err(Halt::fault(SETTINGS, format!("`load` failed: {why}")));
    }
    let reports = pattern!(r#"\bload_errors["']? *[:=] *(\d+)"#).captures_iter(&ran.output);
    let errors = reports.last().map_or(0, |found| found[1].parse().unwrap_or(u64::MAX));
    let mut tally = Tally::new(SETTINGS);
    tally.reject(errors, None, format!("`load` reports {}", counted(errors, "error")));
    Ok(tally)
}

/// Counts the lane's table, or else all tables. `old` are the base's files.
fn tables(
    work: &Work<'_>,
    old: &[String],
    database: &Database<'_>,
    place: &str,
) -> Result<Vec<Tally>> {
    let reader = database.reader()?;
    let census = Census::take(&*reader)?;
    let tables: Vec<&Table> = match &work.lane.gates.table {
        Some(name) => {
            let missing = || Halt::fault(place, format!("there is no table {name}"));
            vec![census.find(name).ok_or_else(missing)?]
        }
        None => census.tables.iter().filter(|table| !table.is_bookkeeping()).collect(),
    };
    let expected = Expected::<Rows>::read(work, old, work.lane.gates.expected_rows.as_deref())?;
    let count = |table: &Table| {
        let mut tally = table::tally(&*reader, table, place)?;
        if let Some(stated) = expected.tables.iter().find(|it| table.answers_to(&it.table)) {
            let (Rows(due), rows) = (stated.fact, counted(table.rows, "row"));
            let why = format!("{} has {rows}, and {} says {due}", table.name, stated.path);
            tally.reject(due.abs_diff(table.rows), None, why);
        }
        Ok(tally)
    };
    tables.into_iter().map(count).collect()
}

/// The files that `scope` names. Of a folder, those are the ones that hold rows.
fn in_scope(shell: &dyn Shell, scope: &Scope) -> Result<Vec<String>> {
    let all = files::list(shell.files());
    let folded = |text: &String| text.to_lowercase();
    let scope = Scope::try_from(scope.globs().iter().map(folded).collect::<Vec<_>>())?;
    let names: Vec<_> = all.keys().map(folded).collect();
    let (inside, _) = scope.partition(names.iter().map(String::as_str));
    let inside: HashSet<_> = inside.into_iter().collect();
    let is_named = |path: &str| {
        let ending = format!(".{}", files::ending(path));
        tally::is_data(path) || scope.globs().iter().any(|it| it == path || it.ends_with(&ending))
    };
    let found =
        all.into_keys().zip(&names).filter(|(_, it)| inside.contains(it.as_str()) && is_named(it));
    let found: Vec<_> = found.map(|(path, _)| path).collect();
    let absent = |glob: &&String| {
        !glob.contains(['*', '?', '[', '{'])
            && tally::is_data(glob)
            && !inside.contains(glob.as_str())
    };
    match scope.globs().iter().find(absent).or(scope.globs().first().filter(|_| found.is_empty())) {
        Some(glob) => {
            Err(Halt::fault(glob, "no such file was loaded; `loaded` in [gates] names it"))
        }
        None => Ok(found),
    }
}

fn file(shell: &dyn Shell, path: &str) -> Tally {
    match files::open(shell.files(), path).and_then(|file| Ok(file.ok_or(ErrorKind::NotFound)?)) {
        Ok(file) => Tally::of_file(path, file),
        Err(error) => {
            let mut tally = Tally::new(path);
            tally.unreadable(&error);
            tally
        }
    }
}

fn load_errors(tallies: &[Tally]) -> Kpi {
    let errors = tallies.iter().fold(0, |sum: u64, tally| sum.saturating_add(tally.errors));
    let places = || tallies.iter().flat_map(|tally| &tally.places);
    let rows = counted(tallies.iter().map(|tally| tally.rows).sum(), "row");
    let mut sources: Vec<_> = tallies.iter().filter(|it| it.rows > 0).map(|it| &it.path).collect();
    sources.dedup();
    let loaded = match sources.as_slice() {
        [one] => format!("{rows} in {one}"),
        all => format!("{rows} in {} files", all.len()),
    };
    let detail = match places().next() {
        Some(first) => format!("{loaded}, with {}; the first: {first}", counted(errors, "error")),
        None => loaded,
    };
    Kpi::at_most(LOAD_ERRORS, errors as f64, 0.0, detail).with(places().cloned())
}

fn null_rate(tallies: &[Tally]) -> Kpi {
    let nulls: u64 = tallies.iter().map(Tally::nulls).sum();
    let cells: u64 = tallies.iter().map(Tally::cells).sum();
    if cells == 0 {
        return Kpi::not_measured(NULL_RATE, (Operator::AtMost, MOST_NULLS), "no cell was loaded");
    }
    let mut columns = Vec::new();
    for tally in tallies {
        let gaps = tally.filled.iter().filter(|(_, filled)| *filled < tally.rows);
        columns.extend(gaps.map(|(name, filled)| (tally.rows - filled, name, tally)));
    }
    columns.sort_by_key(|(nulls, ..)| Reverse(*nulls));
    let most = columns.first().map(|(_, name, _)| format!(", most in {name}")).unwrap_or_default();
    let detail = format!("{nulls} of {} empty{most}", counted(cells, "cell"));
    let places = columns.iter().map(|(nulls, name, tally)| {
        let text = format!("{name} is empty in {nulls} of {}", counted(tally.rows, "row"));
        Evidence::new(&tally.path, None, text)
    });
    Kpi::at_most(NULL_RATE, nulls as f64 / cells as f64, MOST_NULLS, detail).with(places)
}
