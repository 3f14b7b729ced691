//! `provost index`, asked as a user asks it. Without a network, its search is lexical.

use std::path::{Path, PathBuf};
use std::process::Command;

use provost_core::error::Blame;
use provost_core::{Error, Result};
use serde::Deserialize;

use super::indexer::{Found, Indexer, OFFLINE, Place, Verb, answer};
use super::tokens::Pack;
use crate::rig::Rig;

pub(super) struct Provost<'a> {
    rig: &'a Rig,
    repository: PathBuf,
    home: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Error {
        blame: Blame,
        message: String,
    },
    #[serde(untagged)]
    Found {
        results: Vec<Found>,
    },
}

impl Answer {
    /// Not to know a symbol is a wrong answer, which is scored. Any other error ends the run.
    fn results(self) -> Result<Vec<Found>> {
        match self {
            Self::Found { results } => Ok(results),
            Self::Error { blame: Blame::Input, .. } => Ok(Vec::new()),
            Self::Error { message, .. } => {
                Err(Error::machine(format!("provost failed: {message}")))
            }
        }
    }
}

impl<'a> Provost<'a> {
    pub(super) fn new(rig: &'a Rig, repository: PathBuf) -> Result<Self> {
        Ok(Self { rig, repository, home: rig.folder()? })
    }

    fn index(&self, arguments: &[&str]) -> Command {
        let mut command = self.rig.program(OFFLINE[0], &self.repository);
        command.args(&OFFLINE[1..]).arg(self.rig.binary()).arg("index").args(arguments);
        command.env("PROVOST_HOME", &self.home);
        command
    }

    pub(super) fn pack(&self, task: &str) -> Result<Pack> {
        answer(self.index(&["pack", "--json", "--", task]))
    }

    fn results(&self, verb: Verb, subject: &str) -> Result<impl Iterator<Item = Found>> {
        Ok(answer::<Answer>(self.ask(verb, subject))?.results()?.into_iter())
    }
}

impl Indexer for Provost<'_> {
    fn repository(&self) -> &Path {
        &self.repository
    }

    fn build(&self) -> Command {
        self.index(&["build", "--no-vectors"])
    }

    fn refresh(&self) -> Command {
        self.build()
    }

    fn ask(&self, verb: Verb, subject: &str) -> Command {
        self.index(&[verb.name(), "--json", "--", subject])
    }

    fn definitions(&self, name: &str) -> Result<Vec<Place>> {
        Ok(self.results(Verb::Def, name)?.map(|found| found.place).collect())
    }

    fn callers(&self, Place { path, line }: &Place) -> Result<Vec<Found>> {
        Ok(self.results(Verb::Callers, &format!("{path}:{line}"))?.collect())
    }

    fn search(&self, text: &str) -> Result<Vec<String>> {
        Ok(self.results(Verb::Search, text)?.map(|found| found.place.path).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_symbol_is_a_miss_and_a_fault_is_not() {
        let count = |json| Some(Answer::deserialize(json).ok()?.results().ok()?.len());
        let found = json!({ "results": [{ "path": "a.py", "line": 1 }], "mode": "lexical" });
        assert_eq!(count(found), Some(1));
        assert_eq!(count(json!({ "error": Error::input("no definition") })), Some(0));
        assert_eq!(count(json!({ "error": Error::machine("no room") })), None);
    }
}
