//! What a repository already has that a module must fit.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kpi::Evidence;

/// The contracts that bind one module, each with the place that it was read from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extraction {
    /// The classes that it builds on.
    pub models: Vec<Model>,
    /// Where the repository's tool models have their `tool_id`. Empty if it has none.
    pub tool_identity: Vec<Evidence>,
    /// How it is to tell a repeated request. `None` if the spec asks for nothing.
    pub idempotency: Option<Dedupe>,
    /// The repository's agent loop, for a module that runs agents.
    pub executor: Option<Executor>,
    /// The context-pack files, highest rank first.
    pub context_files: Vec<String>,
    /// The import statements to use, for the models and from the context pack.
    pub imports: Vec<String>,
    /// Where the repository differs from what the spec or the defaults assume.
    pub changes: Vec<ContractChange>,
}

/// A class of the repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Model {
    /// Such as `PacketEnvelopeIn`.
    pub name: String,
    /// What to import it from, such as `memory.substrate_models`.
    pub module: String,
    /// The file that defines it.
    pub path: String,
    /// The line of its name.
    pub line: usize,
    /// Its fields, with those that it inherits from classes of the repository.
    pub fields: Vec<Field>,
    /// The headers of its public methods, such as `async def write_packet(self, packet_in)`.
    pub methods: Vec<String>,
    /// Whether it takes fields that it does not declare.
    pub open: bool,
    /// The context-pack file that it was read from or chosen by.
    pub context_file: Option<String>,
}

/// A field of a class.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type, as written.
    pub annotation: String,
    /// Whether it has no default.
    pub required: bool,
}

/// Where the keys of requests that were seen are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    /// In the memory substrate, which is searched before a write.
    Substrate,
    /// In the process, for a time.
    Cache,
    /// In both.
    Both,
}

/// How a module is to tell a repeated request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dedupe {
    /// Where the keys are kept.
    pub mechanism: Mechanism,
    /// What two equal requests share.
    pub key: String,
    /// The lines of the spec, the context pack or the code that settle it.
    pub evidence: Vec<Evidence>,
}

/// The loop in which the repository runs an agent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Executor {
    /// The function that holds it, such as `AgentExecutor.run`.
    pub function: String,
    /// Its file.
    pub path: String,
    /// The line of the loop.
    pub line: usize,
    /// What limits its rounds, as written.
    pub bound: String,
    /// The conditions on which it ends early, as written.
    pub exits: Vec<String>,
    /// The states that it goes through, if it has any.
    pub states: Vec<String>,
    /// What the function returns, as written.
    pub returns: Option<String>,
}

/// A difference between what was assumed and what the repository has.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContractChange {
    /// What the spec or the defaults say.
    pub assumed: String,
    /// What is so.
    pub found: String,
    /// What the module does about it.
    pub adaptation: String,
}

impl Extraction {
    /// The model of this name.
    pub fn model(&self, name: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.name == name)
    }
}

impl Model {
    /// The statement that imports it.
    pub fn import(&self) -> String {
        format!("from {} import {}", self.module, self.name)
    }

    /// The names of its public methods.
    pub fn method_names(&self) -> impl Iterator<Item = &str> {
        self.methods.iter().filter_map(|header| header.split('(').next()?.rsplit(' ').next())
    }

    /// Whether it declares a field or a public method of this name.
    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
            || self.method_names().any(|it| it == name)
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Substrate => "a lookup in the substrate before each write",
            Self::Cache => "a bounded cache in memory, with a time to live",
            Self::Both => "a bounded cache in memory, and then a lookup in the substrate",
        })
    }
}
