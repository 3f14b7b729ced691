//! Runs a lane's loader, and finds the tables and files that it filled.

use std::collections::HashSet;
use std::io::ErrorKind;

use provost_core::scope::Scope;

use super::census::{Census, Table};
use super::database::{Database, Engine, Step};
use super::expected::{Expected, Rows};
use super::tally::{self, Tally};
use super::{Halt, Result, SETTINGS, complaint, counted, files, sqlite, table};
use crate::site::{Ran, Shell};
use crate::work::Work;

/// What the loader did or, where the lane has none, the change.
#[derive(Default)]
struct Traces {
    /// The files that it wrote.
    written: Vec<String>,
    /// The database before it.
    before: Census,
    /// The errors that it reported.
    account: Option<Tally>,
}

/// Runs the lane's loader, if it has one, and counts what is loaded.
pub(super) fn run(work: &Work<'_>) -> Result<Vec<Tally>> {
    let gates = &work.lane.gates;
    let line = gates.load.as_deref().filter(|line| !line.trim().is_empty());
    let old = work.store.files(&work.base.tree)?;
    let wants_tables = gates.table.is_some() || gates.loaded.is_none();
    let mut engine = if wants_tables { Engine::find(work, &old)? } else { None };
    let mut written: Vec<_> = work.changes.iter().map(|change| change.path.clone()).collect();
    written.retain(|path| tally::is_data(path) && !files::is_sample(path));
    if line.is_none() && gates.table.is_none() {
        engine.take_if(|engine| changed_file(work, engine).is_none());
        if engine.is_none() && gates.loaded.is_none() && written.is_empty() {
            return Err(nothing_to_count());
        }
    }

    let shell = work.site.open(work.tree)?;
    let shell = &*shell;
    let mut database = engine.as_ref().map(|engine| engine.start(shell)).transpose()?;
    let traces = match line {
        Some(line) => {
            if let Some((engine, database)) = engine.as_ref().zip(database.as_ref()) {
                prepare(work, database, changed_file(work, engine))?;
            }
            trace(work, line, shell, database.as_ref())?
        }
        None => Traces { written, ..Traces::default() },
    };
    let made = traces.written.iter().find(|path| sqlite::has_its_ending(path));
    let made = made.filter(|_| engine.is_none()).cloned().map(Engine::Sqlite);
    if let Some(made) = &made {
        database = Some(made.start(shell)?);
    }

    let mut paths = match (&gates.loaded, &gates.table) {
        (Some(scope), _) => in_scope(shell, scope)?,
        (None, Some(_)) => Vec::new(),
        (None, None) => traces.written.iter().filter(|it| tally::is_data(it)).cloned().collect(),
    };
    paths.retain(|path| shell.files().exists(path));
    let mut tallies: Vec<_> = paths.iter().map(|path| file(shell, path)).collect();
    match engine.as_ref().or(made.as_ref()).zip(database.as_ref()) {
        Some((engine, database)) => {
            tallies.extend(tables(work, &old, database, &traces.before, engine.place())?);
        }
        None if gates.table.is_some() => return Err(nothing_to_count()),
        None => {}
    }
    let Some(first) = tallies.first() else { return Err(nothing_to_count()) };
    if tallies.iter().all(|tally| tally.rows == 0 && tally.errors == 0) {
        return Err(Halt::fault(&first.path, "no row was loaded"));
    }
    for (column, _) in tallies.iter_mut().flat_map(|tally| &mut tally.filled) {
        *column = shell.mask(column);
    }
    tallies.extend(traces.account);
    Ok(tallies)
}

/// The path of the database's file, if it is among the changes.
fn changed_file<'a>(work: &Work<'_>, engine: &'a Engine) -> Option<&'a str> {
    engine.file().filter(|path| work.changes.iter().any(|change| change.path == *path))
}

/// Runs the loader. What it fills is looked for only where the settings leave that open.
fn trace(
    work: &Work<'_>,
    line: &str,
    shell: &dyn Shell,
    database: Option<&Database<'_>>,
) -> Result<Traces> {
    let gates = &work.lane.gates;
    let is_told = gates.loaded.is_some() || gates.table.is_some() && database.is_some();
    let list = || if is_told { Default::default() } else { files::list(shell.files()) };
    let before = database.filter(|_| !is_told).map(Database::census).transpose()?;
    let listed = list();
    let ran = match database {
        Some(database) => database.run(line)?,
        None => shell.run(line, &[])?,
    };
    let written = list().into_iter().filter(|(path, time)| listed.get(path) != Some(time));
    Ok(Traces {
        written: written.map(|(path, _)| path).collect(),
        before: before.unwrap_or_default(),
        account: Some(own_account(&ran)?),
    })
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

/// Counts the lane's table, or else those whose number of rows is not as `before`, so that old
/// rows do not thin out new nulls. `old` are the base's files.
fn tables(
    work: &Work<'_>,
    old: &[String],
    database: &Database<'_>,
    before: &Census,
    place: &str,
) -> Result<Vec<Tally>> {
    let reader = database.reader()?;
    let census = Census::take(&*reader)?;
    let tables: Vec<&Table> = match &work.lane.gates.table {
        Some(name) => {
            let missing = || Halt::fault(place, format!("there is no table {name}"));
            vec![census.find(name).ok_or_else(missing)?]
        }
        None => {
            let is_as_before =
                |it: &Table| before.find(&it.name).is_some_and(|old| old.rows == it.rows);
            census.tables.iter().filter(|it| !it.is_bookkeeping() && !is_as_before(it)).collect()
        }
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
