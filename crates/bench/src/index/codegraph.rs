//! codegraph, with no network, no telemetry and no daemon.
//!
//! Its definitions and callers are read from its database. Its command line shows one call for
//! each calling function, and scoring that would understate what it knows.

use std::path::{Path, PathBuf};
use std::process::Command;

use provost_core::{Doing, Error, Result};
use rusqlite::{Connection, OpenFlags, Params};
use serde::Deserialize;

use super::indexer::{Found, Indexer, OFFLINE, Place, Verb, answer};
use crate::rig::Rig;

const QUIET: [(&str, &str); 4] = [
    ("CODEGRAPH_TELEMETRY", "0"),
    ("DO_NOT_TRACK", "1"),
    ("CODEGRAPH_NO_UPDATE_CHECK", "1"),
    ("CODEGRAPH_NO_DAEMON", "1"),
];

const DEFINITIONS: &str = "
    SELECT file_path, start_line FROM nodes
    WHERE name = ?1 AND kind != 'import' AND '::' || qualified_name GLOB '*::' || ?2";

const CALLERS: &str = "
    SELECT caller.file_path, edges.line FROM nodes AS callee
    JOIN edges ON edges.target = callee.id JOIN nodes AS caller ON caller.id = edges.source
    WHERE callee.file_path = ?1 AND callee.start_line = ?2
      AND edges.kind IN ('calls', 'instantiates') AND edges.line IS NOT NULL";

pub(super) struct Codegraph<'a> {
    rig: &'a Rig,
    program: PathBuf,
    repository: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    entry_points: Vec<Node>,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    file_path: String,
}

impl<'a> Codegraph<'a> {
    pub(super) fn new(rig: &'a Rig, program: &Path, source: &Path) -> Result<Self> {
        let program = program.canonicalize().doing(format_args!("find {}", program.display()))?;
        Ok(Self { rig, program, repository: rig.clone_of(source)? })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.rig.program(OFFLINE[0], &self.repository);
        command.args(&OFFLINE[1..]).arg(&self.program).args(arguments).envs(QUIET);
        command
    }

    fn places(&self, query: &str, parameters: impl Params) -> Result<Vec<Place>> {
        let file = self.repository.join(".codegraph/codegraph.db");
        let places = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(
            |database| -> rusqlite::Result<Vec<Place>> {
                let mut query = database.prepare(query)?;
                query
                    .query_map(parameters, |row| {
                        Ok(Place { path: row.get(0)?, line: row.get(1)? })
                    })?
                    .collect()
            },
        );
        places.map_err(|error| Error::machine(format!("cannot read codegraph's index: {error}")))
    }
}

impl Indexer for Codegraph<'_> {
    fn repository(&self) -> &Path {
        &self.repository
    }

    fn build(&self) -> Command {
        self.command(&["init", "--yes"])
    }

    fn refresh(&self) -> Command {
        self.command(&["sync", "--quiet"])
    }

    fn ask(&self, verb: Verb, subject: &str) -> Command {
        match verb {
            Verb::Def => self.command(&["query", "--json", "--", subject]),
            Verb::Callers | Verb::Impact => self.command(&[verb.name(), "--json", "--", subject]),
            Verb::Search => self.command(&["context", "--format=json", "--no-code", "--", subject]),
        }
    }

    fn definitions(&self, name: &str) -> Result<Vec<Place>> {
        let bare = name.rsplit('.').next().unwrap_or(name);
        self.places(DEFINITIONS, (bare, name.replace('.', "::")))
    }

    fn callers(&self, place: &Place) -> Result<Vec<Found>> {
        let places = self.places(CALLERS, (&place.path, place.line))?;
        Ok(places.into_iter().map(|place| Found { place, guess: false }).collect())
    }

    fn search(&self, text: &str) -> Result<Vec<String>> {
        let Context { entry_points, nodes } = answer(self.ask(Verb::Search, text))?;
        Ok(entry_points.into_iter().chain(nodes).map(|node| node.file_path).collect())
    }
}
