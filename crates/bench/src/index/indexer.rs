//! What the benchmark asks of a code index.

use std::path::Path;
use std::process::Command;

use provost_core::{Doing, Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// What a program is started through so that it has no network. The process stays the same one.
pub(super) const OFFLINE: [&str; 4] = ["unshare", "--user", "--map-current-user", "--net"];

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) struct Place {
    pub(super) path: String,
    pub(super) line: u32,
}

/// One result of a question.
#[derive(Deserialize)]
pub(super) struct Found {
    #[serde(flatten)]
    pub(super) place: Place,
    #[serde(default)]
    pub(super) guess: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Verb {
    Def,
    Callers,
    Impact,
    Search,
}

/// An index of a checkout of its own.
pub(super) trait Indexer {
    fn repository(&self) -> &Path;

    /// The first build.
    fn build(&self) -> Command;

    /// What takes in a change.
    fn refresh(&self) -> Command;

    /// A question, whose answer is JSON.
    fn ask(&self, verb: Verb, subject: &str) -> Command;

    /// The definitions of a bare or dotted name.
    fn definitions(&self, name: &str) -> Result<Vec<Place>>;

    /// The calls of what is defined at `place`.
    fn callers(&self, place: &Place) -> Result<Vec<Found>>;

    /// The file of each result, best first.
    fn search(&self, text: &str) -> Result<Vec<String>>;
}

/// The JSON that a question prints. Its status is not judged: finding nothing is a wrong answer,
/// which is scored, and any real failure prints no answer.
pub(super) fn answer<T: DeserializeOwned>(mut question: Command) -> Result<T> {
    let output = question.output().doing("ask an index")?;
    serde_json::from_slice(&output.stdout).map_err(|error| {
        let printed = String::from_utf8_lossy(&output.stderr);
        let words = Vec::from_iter(question.get_args().map(|word| word.to_string_lossy()));
        Error::machine(format!("`{:.300}` gave no answer ({error}):\n{printed}", words.join(" ")))
    })
}

impl Verb {
    /// As `provost index` spells it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Def => "def",
            Self::Callers => "callers",
            Self::Impact => "impact",
            Self::Search => "search",
        }
    }
}
