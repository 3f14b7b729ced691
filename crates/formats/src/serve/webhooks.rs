//! The tables `[serve.inbound.NAME]` and `[serve.outbound.NAME]`.

use std::fmt;

use provost_core::money::Usd;
use provost_core::provider::Variable;
use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 64;

/// The name of a webhook, in small letters. It is part of a URL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct HookName(String);

/// Whose way of signing and wording a webhook has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    /// That of Standard Webhooks.
    #[default]
    #[serde(alias = "Standard")]
    Standard,
    /// Slack's.
    #[serde(alias = "Slack")]
    Slack,
    /// GitHub's.
    #[serde(alias = "GitHub", alias = "Github")]
    Github,
}

/// A webhook that starts runs. All about a run but its task is settled here, and not by the sender.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inbound {
    /// Who sends it.
    #[serde(default)]
    pub scheme: Scheme,
    /// What it is signed with.
    pub secret: Variable,
    /// What is accepted as well, while the secret is being changed.
    pub old_secret: Option<Variable>,
    /// The only people who may use it: Slack's member ids, or GitHub's logins.
    #[serde(default)]
    pub users: Vec<String>,
    /// The label that hands a GitHub issue over.
    pub label: Option<String>,
    /// Words that go before each task.
    pub task: Option<String>,
    /// The name of a served repository.
    pub repository: Option<String>,
    /// The cap of each run.
    #[serde(default, deserialize_with = "crate::settings::amount")]
    pub budget: Option<Usd>,
    /// As `--model`.
    pub model: Option<String>,
    /// As `--agent`.
    pub agent: Option<String>,
    /// As `--command`.
    pub command: Option<String>,
    /// As `--lane`.
    pub lane: Option<String>,
}

/// A webhook that is told of runs.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outbound {
    /// Who receives it.
    #[serde(default)]
    pub scheme: Scheme,
    /// Where it goes. `<env:NAME>` stands for that variable.
    pub url: String,
    /// What it is signed with. Only Slack does without.
    pub secret: Option<Variable>,
    /// What it is told of, if not of everything.
    pub events: Option<Vec<Topic>>,
    /// The name of the one served repository that it hears of.
    pub repository: Option<String>,
}

/// What an outbound webhook tells of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    /// A question waits for a person.
    #[serde(rename = "question.opened")]
    QuestionOpened,
    /// A fault or a usage limit has paused a run.
    #[serde(rename = "run.paused")]
    RunPaused,
    /// A run has ended, in whatever way.
    #[serde(rename = "run.ended")]
    RunEnded,
}

impl TryFrom<String> for HookName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_fit = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        match (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_fit) {
            true => Ok(Self(name.to_ascii_lowercase())),
            false => Err("a webhook's name has up to 64 letters, digits, `-` and `_`"),
        }
    }
}

impl fmt::Display for HookName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
