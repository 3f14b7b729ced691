//! `provost index`, asked as a user asks it. Without a network, its search is lexical.

use std::path::{Path, PathBuf};
use std::process::Command;

use provost_core::Result;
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
struct Answer {
    results: Vec<Found>,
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
        Ok(answer::<Answer>(self.ask(verb, subject))?.results.into_iter())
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
