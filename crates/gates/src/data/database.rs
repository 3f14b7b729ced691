//! Which database a lane means, and that database in a sandbox.

use provost_core::kpi::Evidence;
use provost_formats::Source;

use super::census::{Census, Query};
use super::postgres::Server;
use super::sqlite::{self, Snapshot};
use super::{Halt, Result, SETTINGS, complaint, files, scripts};
use crate::site::{Ran, Shell};
use crate::work::Work;

/// For a project that has migrations, and names no database.
const SCRATCH: &str = ".git/provost.sqlite";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Engine {
    /// With the path of its file.
    Sqlite(String),
    Postgres,
}

impl Engine {
    /// That of the settings, else the one SQLite file that their commands name, or that is among
    /// the base's `files`, or among the changes.
    pub(super) fn find(work: &Work<'_>, files: &[String]) -> Result<Option<Self>> {
        let gates = &work.lane.gates;
        if let Some(written) = &gates.database {
            return Self::parse(written.trim()).map(Some);
        }
        let lines = [&gates.migrate, &gates.load, &gates.seed].into_iter().flatten();
        let mut words = lines.filter_map(|line| shlex::split(line)).flatten();
        if let Some(word) = words.find(|word| sqlite::has_its_ending(word) && !word.contains('=')) {
            return Self::parse(&word).map(Some);
        }
        let committed: Vec<_> = files.iter().map(String::as_str).collect();
        let changed = work.changes.iter().map(|change| change.path.as_str()).collect();
        for (tree, mut paths) in [(&work.base.tree, committed), (work.tree, changed)] {
            paths.retain(|path| sqlite::has_its_ending(path) && !files::is_sample(path));
            let mut found = work.store.read_all(tree, paths)?;
            found.retain(|_, bytes| sqlite::is_database(bytes));
            match Vec::from_iter(found.into_keys()).as_slice() {
                [] => {}
                [path] => return Ok(Some(Self::Sqlite(path.clone()))),
                [one, other, ..] => {
                    let why = format!("set `database` in [gates] to one of {one}, {other}, …");
                    return Err(Halt::Missing(why));
                }
            }
        }
        Ok(None)
    }

    pub(super) fn scratch() -> Self {
        Self::Sqlite(SCRATCH.to_owned())
    }

    fn parse(written: &str) -> Result<Self> {
        if matches!(written.to_lowercase().as_str(), "postgres" | "postgresql") {
            return Ok(Self::Postgres);
        }
        if written.eq_ignore_ascii_case("sqlite") {
            return Ok(Self::scratch());
        }
        let path = written.trim_start_matches("sqlite:///").trim_start_matches("./");
        if path.contains(':') || path.split('/').any(|part| matches!(part, "" | "..")) {
            return Err(Halt::Missing(
                "gates work on a copy, never on a live database; set `database` in [gates] to \
                 \"postgres\", or to a SQLite file's path from the repository's root"
                    .to_owned(),
            ));
        }
        Ok(Self::Sqlite(path.to_owned()))
    }

    /// The path of its file, where the user knows one.
    pub(super) fn file(&self) -> Option<&str> {
        match self {
            Self::Sqlite(path) if path != SCRATCH => Some(path),
            _ => None,
        }
    }

    /// Where a finding about its contents points.
    pub(super) fn place(&self) -> &str {
        match self {
            Self::Sqlite(_) => self.file().unwrap_or("SQLite"),
            Self::Postgres => "PostgreSQL",
        }
    }

    pub(super) fn start<'a>(&'a self, shell: &'a dyn Shell) -> Result<Database<'a>> {
        Ok(match self {
            Self::Sqlite(path) => Database::Sqlite { shell, path },
            Self::Postgres => Database::Postgres { shell, server: Server::start(shell)? },
        })
    }
}

/// One thing that is done to a database.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Step<'a> {
    /// The shell line of the setting with this key.
    Command { key: &'static str, line: &'a str },
    /// A file of SQL in the tree.
    Script(&'a str),
}

impl<'a> Step<'a> {
    /// The command of a setting, if that is set.
    pub(super) fn of(key: &'static str, line: Option<&'a String>) -> Option<Self> {
        line.filter(|line| !line.trim().is_empty()).map(|line| Self::Command { key, line })
    }
}

/// A database in a sandbox.
pub(super) enum Database<'a> {
    Sqlite { shell: &'a dyn Shell, path: &'a str },
    Postgres { shell: &'a dyn Shell, server: Server<'a> },
}

impl Database<'_> {
    /// Runs a shell line that is told where the database is.
    pub(super) fn run(&self, line: &str) -> Result<Ran> {
        match self {
            Self::Sqlite { shell, path } => {
                Ok(shell.run(line, &[("DATABASE_URL".to_owned(), format!("sqlite:///{path}"))])?)
            }
            Self::Postgres { server, .. } => server.run(line),
        }
    }

    /// Takes `steps` in turn, up to the first that fails.
    pub(super) fn take(&self, steps: &[Step<'_>]) -> Result<()> {
        steps.iter().try_for_each(|step| match step {
            Step::Script(path) => self.apply(path),
            Step::Command { key, line } => complaint(&self.run(line)?)
                .map_or(Ok(()), |why| Err(Halt::fault(SETTINGS, format!("`{key}` failed: {why}")))),
        })
    }

    fn apply(&self, path: &str) -> Result<()> {
        let (Self::Sqlite { shell, .. } | Self::Postgres { shell, .. }) = self;
        let bytes = files::read(shell.files(), path, Source::MOST_BYTES + 1);
        let bytes = bytes.map_err(|error| Halt::fault(path, format!("cannot be read: {error}")))?;
        let source = Source::new(path, &bytes).map_err(|error| {
            Halt::fault(path, format!("{error}; apply it with `migrate` or `seed` in [gates]"))
        })?;
        let script = files::put(shell.files(), "script.sql", scripts::upward(source.text()))?;
        let ran = self.run(&match self {
            Self::Sqlite { path, .. } => sqlite::applying(path, &script),
            Self::Postgres { server, .. } => server.applying(&script),
        })?;
        let Some(why) = complaint(&ran) else { return Ok(()) };
        let place = pattern!(r"^(?:psql:\S+:|.* near line )(\d+): *");
        let line = place.captures(&why).and_then(|found| found[1].parse().ok());
        let text = format!("it failed: {}", place.replace(&why, ""));
        Err(Halt::Fault(Evidence::new(path, line, text)))
    }

    /// The database as it is now, for questions.
    pub(super) fn reader(&self) -> Result<Box<dyn Query + '_>> {
        Ok(match self {
            Self::Sqlite { shell, path } => Box::new(Snapshot::of_file(shell.files(), path)?),
            Self::Postgres { server, .. } => Box::new(server.clone()),
        })
    }

    pub(super) fn census(&self) -> Result<Census> {
        Census::take(&*self.reader()?)
    }

    /// All that it holds, for [`restore`](Self::restore).
    pub(super) fn image(&self) -> Result<Vec<u8>> {
        match self {
            Self::Sqlite { shell, path } => Snapshot::of_file(shell.files(), path)?.into_image(),
            Self::Postgres { server, .. } => server.image(),
        }
    }

    /// Makes a database that has just started hold `image`, and nothing else.
    pub(super) fn restore(&self, image: &[u8]) -> Result<()> {
        match self {
            Self::Sqlite { shell, path } => sqlite::restore(shell.files(), path, image),
            Self::Postgres { .. } if image.is_empty() => Ok(()),
            Self::Postgres { server, .. } => server.restore(image),
        }
    }
}
