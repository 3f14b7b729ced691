//! A run of a PEG folder: a model drafts a text by macros until its score passes.

pub mod blanks;
mod drafts;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::drafts::{Draft, Drafts, Stage, Verdict};
use crate::connector::{Arguments, Connector, Connectors, Kind, Shape};
use crate::id::{ModelName, NodeId};
use crate::score::{Case, ScoreModel};
use crate::workflow::outcome::SUCCESS;

/// The name of such a run's lane, and of its workflow.
pub const LANE: &str = "PEG";

/// The outcomes of its steps, as PEG's graphs name them.
pub mod outcome {
    /// The draft reached the minimum score.
    pub const SCORE_PASSED: &str = "score_passed";
    /// It fell short of that, or broke a rule.
    pub const VALIDATION_FAILED: &str = "validation_failed";
    /// The drafts have stopped getting better.
    pub const LOOP_DETECTED: &str = "loop_detected";
    /// They have not.
    pub const LOOP_NOT_DETECTED: &str = "loop_not_detected";
}

/// All that a run takes from its folder, but for the graph, the facts and the rules.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Peg {
    /// Where it writes its files.
    pub outlet: Outlet,
    /// The entry of `Tasks.json` that its goal is.
    pub checklist_id: Option<String>,
    /// What the model is told of its role at each node.
    pub roles: BTreeMap<NodeId, String>,
    /// The macros that it may use.
    pub macros: BTreeMap<String, Macro>,
    /// The connectors that it calls. A secret stands in them as `<env:NAME>`.
    pub connectors: Connectors,
    /// What fills each placeholder and slot, by its name in upper case.
    pub values: BTreeMap<String, String>,
    /// The files that the model is shown, by name.
    pub context: BTreeMap<String, String>,
    /// Whether it is told the rules, and the facts and memories that bear on the goal.
    pub injects_constraints: bool,
    /// How a draft is scored, if any node does that.
    pub yardstick: Option<Yardstick>,
}

/// Where a run writes its files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlet {
    /// On its branch, in this folder of the repository.
    Branch(PathBuf),
    /// Straight into this folder, which git does not hold.
    InPlace(PathBuf),
}

/// A template for one call to a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Macro {
    /// The connector that it is sent by.
    pub uses: String,
    /// The messages, with `{{slots}}` and `[PLACEHOLDERS]`.
    pub template: Vec<Turn>,
    /// The least score of a draft that it made.
    pub required_score: Option<f64>,
}

/// One message of a chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// `system`, `user` or `assistant`.
    pub role: String,
    /// Its words.
    pub content: String,
}

/// What a draft is scored by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Yardstick {
    /// The metrics, and the least total.
    pub model: ScoreModel,
    /// Those of `Tests.json`.
    pub tests: Vec<Case>,
    /// The model that grades what no program can.
    pub judge: ModelName,
    /// The metrics that are left out.
    pub waived: Vec<String>,
}

/// One action of a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// As the graph names it.
    pub name: String,
    /// What it does.
    pub act: Act,
}

/// What an action does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// Nothing at its turn. It says what the run is given at its start, or what every run does.
    Given,
    /// Has the router pick the macro of the next draft.
    Choose,
    /// Has a draft written by this macro, or else by the router's choice.
    Build(Option<String>),
    /// Has the latest draft mended, by no macro.
    Repair,
    /// Holds it to the rules that can be checked.
    Validate,
    /// Does that, and scores it.
    Score,
    /// Says whether the drafts have stopped getting better.
    Guard,
    /// Calls this connector.
    Call(String),
    /// Adds the run's events so far to the Logbook.
    Log,
    /// Writes a draft that passed to a file.
    Export,
    /// Completes the task if its draft passed. Every end node does so, and no graph can name it.
    Accept,
}

impl Act {
    /// The outcomes that it can have.
    pub fn outcomes(&self) -> Vec<&'static str> {
        match self {
            Self::Validate => vec![SUCCESS, outcome::VALIDATION_FAILED],
            Self::Score => vec![outcome::SCORE_PASSED, outcome::VALIDATION_FAILED],
            Self::Guard => vec![outcome::LOOP_DETECTED, outcome::LOOP_NOT_DETECTED],
            _ => vec![SUCCESS],
        }
    }
}

impl Peg {
    /// Whether the work in `drafts` may leave the run: it has passed all that the graph measures.
    pub fn accepts(&self, drafts: &Drafts) -> bool {
        drafts.latest().is_none_or(|draft| match &draft.verdict {
            Some(verdict) => verdict.has_passed(),
            None => self.yardstick.is_none(),
        })
    }

    /// The chat that a repair is sent by: one that writes the drafts, or else the first.
    pub fn repairer(&self) -> Option<(&String, &Connector)> {
        let drafts = |name: &String| self.macros.values().any(|it| it.uses == *name);
        let chats = self.connectors.iter().filter(|(_, connector)| connector.kind == Kind::Chat);
        chats.min_by_key(|(name, _)| !drafts(name))
    }

    /// Has the run's own model write the drafts, whichever their connectors name.
    pub fn leave_model_to_the_run(&mut self) {
        let drafters = self.macros.values().map(|it| it.uses.clone());
        for name in Vec::from_iter(drafters.chain(self.repairer().map(|(name, _)| name.clone()))) {
            if let Some(connector) = self.connectors.get_mut(&name) {
                connector.defaults.remove("model");
            }
        }
    }

    /// What a connector that is no chat is called with. Its argument `text` takes the draft.
    pub fn arguments(&self, connector: &Connector, draft: &str) -> Arguments {
        let argument = |(name, shape): (&String, &Shape)| {
            let given = self.values.get(&name.to_ascii_uppercase()).map(String::as_str);
            let text = given.or((name == "text").then_some(draft))?;
            let read = serde_json::from_str(text).ok().filter(|_| *shape != Shape::String);
            Some((name.clone(), read.unwrap_or_else(|| Value::from(text))))
        };
        connector.schema.iter().filter_map(argument).collect()
    }
}

impl Turn {
    /// A message in this role.
    pub fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.to_owned(), content: content.into() }
    }
}
