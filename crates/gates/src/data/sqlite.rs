//! A SQLite file: commands change it in the sandbox, and the gate reads a private copy.

use std::{fs, io};

use cap_std::fs::Dir;
use provost_core::Doing;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use tempfile::TempDir;

use super::census::{Column, Query, Table, identifier};
use super::{Halt, Result, files, shell_word};

/// The files that make one database, by what follows its name.
const PARTS: [&str; 3] = ["", "-wal", "-journal"];

const COPY: &str = "database";

/// Runs a script where Python is installed and SQLite's own program is not.
const IN_PYTHON: &str =
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())";

pub(super) fn has_its_ending(path: &str) -> bool {
    matches!(files::ending(path).as_str(), "db" | "db3" | "s3db" | "sqlite" | "sqlite3")
}

pub(super) fn is_database(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format 3\0")
}

/// The shell line that applies `script` to the database at `path`, and stops at the first error.
pub(super) fn applying(path: &str, script: &str) -> String {
    let path = shell_word(&format!("./{path}"));
    format!(
        "if command -v sqlite3 >/dev/null; then sqlite3 -bail {path}; \
         else python3 -c '{IN_PYTHON}' {path}; fi <{script}"
    )
}

/// Makes `image` the database at `path`. An empty one leaves no file.
pub(super) fn restore(dir: &Dir, path: &str, image: &[u8]) -> Result<()> {
    for part in PARTS.into_iter().chain(["-shm"]) {
        // Most are not there. One that stays is read with the rest, and shows in the counts.
        let _ = dir.remove_file(format!("{path}{part}"));
    }
    let folder = path.rsplit_once('/').map_or(Ok(()), |(folder, _)| dir.create_dir_all(folder));
    let written = if image.is_empty() { folder } else { dir.write(path, image) };
    written.map_err(|error| Halt::fault(path, format!("cannot be written: {error}")))
}

/// A private copy of a database.
pub(super) struct Snapshot {
    connection: Connection,
    folder: TempDir,
    path: String,
}

impl Snapshot {
    /// Of the file at `path` in a sandbox. Where there is none, it is empty.
    pub(super) fn of_file(dir: &Dir, path: &str) -> Result<Self> {
        let folder = TempDir::new().doing("make a temporary folder")?;
        for part in PARTS {
            let file = files::open(dir, &format!("{path}{part}"));
            let file = file.map_err(|error| Halt::fault(path, format!("cannot be read: {error}")));
            let Some(mut file) = file? else { continue };
            fs::File::create(folder.path().join(format!("{COPY}{part}")))
                .and_then(|mut copy| io::copy(&mut file, &mut copy))
                .doing("copy the database")?;
        }
        Self::open(folder, path)
    }

    /// Of `image`, which a tree has at `path`.
    pub(super) fn of_image(image: &[u8], path: &str) -> Result<Self> {
        let folder = TempDir::new().doing("make a temporary folder")?;
        fs::write(folder.path().join(COPY), image).doing("copy the database")?;
        Self::open(folder, path)
    }

    fn open(folder: TempDir, path: &str) -> Result<Self> {
        let connection = Connection::open(folder.path().join(COPY)).doing("open the database")?;
        // The file is the agent's, and this is outside the sandbox.
        for (setting, value) in [
            (DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true),
            (DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false),
            (DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false),
        ] {
            connection.set_db_config(setting, value).doing("open the database")?;
        }
        Ok(Self { connection, folder, path: path.to_owned() })
    }

    /// The database as one file.
    pub(super) fn into_image(self) -> Result<Vec<u8>> {
        // Reading takes in the log, and closing writes it to the file.
        self.rows(&["PRAGMA schema_version".to_owned()])?;
        drop(self.connection);
        Ok(fs::read(self.folder.path().join(COPY)).doing("read the database")?)
    }

    fn ask(&self, statement: &str) -> rusqlite::Result<Vec<Vec<String>>> {
        let mut statement = self.connection.prepare(statement)?;
        let width = statement.column_count();
        statement.query_map([], |row| (0..width).map(|at| text(row, at)).collect())?.collect()
    }
}

impl Query for Snapshot {
    fn rows(&self, statements: &[String]) -> Result<Vec<Vec<String>>> {
        let answers = statements.iter().map(|statement| self.ask(statement));
        match answers.collect::<rusqlite::Result<Vec<_>>>() {
            Ok(answers) => Ok(answers.concat()),
            Err(error) => Err(Halt::fault(&self.path, format!("SQLite cannot read it: {error}"))),
        }
    }

    fn columns(&self) -> &'static str {
        r#"SELECT t.name, format('"%w"', t.name), c.name, c.type
           FROM pragma_table_list t, pragma_table_xinfo(t.name) c
           WHERE t.schema = 'main' AND t.type = 'table' AND t.name NOT GLOB 'sqlite_*'
           ORDER BY t.name, c.cid"#
    }

    /// SQLite stores any value in any column, and checks foreign keys only when asked to.
    fn violations(&self, table: &Table) -> Vec<String> {
        let numbers =
            pattern!(r"(?i)^((big|small|tiny)?int(eger|\d)?|real|float|double|numeric|decimal)\b");
        let mistyped = |column: &Column| {
            let name = identifier(&column.name);
            format!(
                "SELECT count(*), 'text in the column of numbers ' || {} FROM {}
                 WHERE typeof({name}) = 'text' AND trim({name}) <> ''",
                literal(&column.name),
                table.quoted
            )
        };
        let orphans = format!(
            "SELECT count(*), 'a foreign key that is not in ' || parent
             FROM pragma_foreign_key_check({}) GROUP BY parent",
            literal(&table.name)
        );
        let columns = table.columns.iter().filter(|column| numbers.is_match(&column.kind));
        columns.map(mistyped).chain([orphans]).collect()
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn text(row: &Row<'_>, at: usize) -> rusqlite::Result<String> {
    Ok(match row.get_ref(at)? {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    })
}
