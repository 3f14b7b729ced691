//! Who takes each attempt: the choices that a run has, and the one that is made.

mod bandit;
mod choice;
mod terms;
mod trail;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::bandit::{Draw, Experience, Lesson, Offer};
pub use self::choice::{Cause, Choice, can_avoid, choose};
pub use self::terms::{Allowance, Terms};
pub use self::trail::{Router, Trail, Try};
use crate::estimate::System;
use crate::id::{LaneName, ModelName};
use crate::loops::Patience;
use crate::spec::Agent;

/// The choices of a run. With none, its one agent does everything.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Routing {
    /// Who may work in a lane that has no list of its own.
    pub usual: Vec<Candidate>,
    /// Those lists.
    pub lanes: BTreeMap<LaneName, Vec<Candidate>>,
    /// Who steps in, in this order, while all of a lane's providers are down.
    pub fallbacks: Vec<Candidate>,
    /// The names of the prompt macros.
    pub macros: Vec<String>,
    /// The limits of a lane that has none of its own.
    pub usual_terms: Terms,
    /// Those limits.
    pub terms: BTreeMap<LaneName, Terms>,
    /// When rounds count as a loop.
    pub patience: Patience,
    /// The name under which the history keeps tasks that any of several agents may have done.
    pub system: Option<System>,
    /// The model-broker file that the user named.
    pub broker: Option<PathBuf>,
    /// Whether such a file, and no flag, gave the models.
    pub is_brokered: bool,
    /// What all draws come from.
    pub seed: u32,
    /// What earlier runs have shown.
    pub known: Experience,
}

/// An agent on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The agent.
    pub agent: Agent,
    /// The dollars that a task usually costs at its model's price.
    pub typical_cost: f64,
}

/// One way to make an attempt, as it is known from run to run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arm {
    /// The agent's name.
    pub agent: String,
    /// Its model, if it is told which to use.
    pub model: Option<ModelName>,
    /// The prompt macro.
    #[serde(rename = "macro", default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

impl Routing {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether an arm is chosen for each attempt.
    pub fn chooses(&self) -> bool {
        !self.macros.is_empty() || self.agents().next().is_some()
    }

    /// All the agents that it may choose, some more than once.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        let lists = [&self.usual, &self.fallbacks].into_iter().chain(self.lanes.values());
        lists.flatten().map(|candidate| &candidate.agent)
    }

    /// Those that it chooses among for work in `lanes`, each once and without the fallbacks.
    pub fn choices<'l>(&self, lanes: impl Iterator<Item = &'l LaneName>) -> Vec<Arm> {
        let mut arms = Vec::new();
        for candidate in lanes.flat_map(|lane| self.lanes.get(lane).unwrap_or(&self.usual)) {
            let arm = Arm::of(&candidate.agent, None);
            if !arms.contains(&arm) {
                arms.push(arm);
            }
        }
        arms
    }

    /// The limits of a lane.
    pub fn terms_of(&self, lane: &LaneName) -> Terms {
        self.terms.get(lane).copied().unwrap_or(self.usual_terms)
    }

    /// Leaves the run's own agent as the only one, since a person has named its model.
    fn pin(&mut self) {
        (self.usual, self.lanes, self.fallbacks, self.system) = Default::default();
    }
}

impl Arm {
    /// That of an agent with a macro.
    pub fn of(agent: &Agent, prompt: Option<&String>) -> Self {
        let (name, model) = (agent.subject().to_owned(), agent.model().cloned());
        Self { agent: name, model, prompt: prompt.cloned() }
    }

    /// Whether its agent is Provost's own.
    pub fn is_builtin(&self) -> bool {
        self.agent == "builtin"
    }

    fn is_by(&self, agent: &Agent) -> bool {
        self.agent == agent.subject() && self.model.as_ref() == agent.model()
    }

    fn provider(&self) -> Option<&str> {
        self.model.as_ref().map(ModelName::provider)
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) if self.is_builtin() => write!(f, "{model}")?,
            Some(model) => write!(f, "{} on {model}", self.agent)?,
            None => write!(f, "{}", self.agent)?,
        }
        self.prompt.iter().try_for_each(|name| write!(f, " with {name}"))
    }
}
