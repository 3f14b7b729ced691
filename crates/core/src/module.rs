//! A module spec, whatever dialect it was written in.

pub mod build;
mod extraction;
pub mod package;
mod words;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::extraction::*;

/// A value of a spec, with its line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Said {
    /// The value.
    pub text: String,
    /// Its line in the spec's file.
    pub line: usize,
}

/// What one module is to be. The paths of its files are from the repository's root, and inside it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleSpec {
    /// The spec's file, as messages show it.
    pub path: String,
    /// The line of the module's id.
    pub line: usize,
    /// The module's part of the file as it was written, with the sections that have no field here.
    pub text: String,
    /// How it was written.
    pub dialect: Dialect,
    /// Such as `slack.webhook`.
    pub id: String,
    /// Such as "Slack Webhook Adapter".
    pub name: String,
    /// What it is for.
    pub purpose: String,
    /// `repo.root_path` as it was written.
    pub root_path: Option<Said>,
    /// The folder that `root_path` stands for, where imports start. Empty for the repository's root.
    pub root: String,
    /// The files that it creates.
    pub allowed_new_files: Vec<Said>,
    /// The files that it may change.
    pub allowed_modified_files: Vec<Said>,
    /// Modules, or names in them, that it has to use, such as `memory.substrate_service`.
    pub must_import: Vec<Said>,
    /// Classes of the repository that it says it builds on.
    pub models: Vec<Said>,
    /// Its ways in.
    pub inbound: Vec<Inbound>,
    /// What it calls, each in the spec's words.
    pub outbound: Vec<Said>,
    /// How it tells a repeated request. `None` if it does not.
    pub idempotency: Option<Idempotency>,
    /// What it does when something goes wrong.
    pub errors: Vec<ErrorCase>,
    /// What its tests have to show.
    pub acceptance: Vec<Criterion>,
    /// What it must not do, in prose.
    pub forbidden: Vec<Said>,
    /// The names of the events that it logs.
    pub log_events: Vec<Said>,
    /// The types of the packets that it writes.
    pub packets: Vec<Said>,
    /// The environment variables that it reads.
    pub environment: Vec<Variable>,
    /// The namespace that it asks for its thread ids.
    pub thread_namespace: Option<Said>,
    /// Where it speaks of `tool_name` as what tells one tool from another.
    pub tool_name_uses: Vec<Said>,
}

/// The layouts of a spec.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// Everything under `module`.
    #[default]
    #[serde(rename = "nested")]
    Nested,
    /// The id under `module`, and the sections beside it.
    #[serde(rename = "2.0-2.3")]
    Flat,
    /// The id under `metadata`.
    #[serde(rename = "2.4-2.6")]
    Metadata,
}

/// One way into a module.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inbound {
    /// Its name, or its whole signature.
    pub name: String,
    /// Its line in the spec.
    pub line: usize,
    /// Its HTTP method, in capitals.
    pub method: Option<String>,
    /// Its HTTP route.
    pub route: Option<String>,
    /// The names of the headers that a request has.
    pub headers: Vec<String>,
    /// How a request proves who sent it.
    pub auth: Auth,
}

/// How a request proves who sent it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Auth {
    /// It does not.
    #[default]
    None,
    /// By a signature of its body.
    HmacSha256,
    /// By a token in `Authorization`.
    Bearer,
    /// By a key in a header.
    ApiKey,
    /// In another way, as the spec words it.
    Other(String),
}

/// How a module tells a repeated request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Idempotency {
    /// The line of the section.
    pub line: usize,
    /// What two equal requests share, such as `event_id`.
    pub key: String,
    /// The same for a request that lacks the key.
    pub fallback: Option<String>,
    /// What a repeated request gets.
    pub on_duplicate: Option<String>,
    /// Where the keys are kept, if the spec says.
    pub mechanism: Option<Mechanism>,
    /// How long a key is kept.
    pub ttl_seconds: Option<u64>,
}

/// What a module does about one kind of failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrorCase {
    /// Such as `invalid_signature`.
    pub name: String,
    /// Its line in the spec.
    pub line: usize,
    /// The HTTP status of the answer.
    pub status: Option<u16>,
    /// Such as `reject`.
    pub action: String,
    /// The event that it logs.
    pub log: Option<String>,
}

/// One thing that a module's tests have to show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    /// In the spec's words.
    pub text: String,
    /// Its line in the spec.
    pub line: usize,
    /// The name of its test function, which starts with `test_`. A sentence gets one made of its words.
    pub test: String,
    /// Whether it is about a request that must be refused.
    pub negative: bool,
}

/// An environment variable of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Whether the module needs it to start.
    pub required: bool,
}

impl ModuleSpec {
    /// The id as a Python name, such as `slack_webhook`.
    pub fn slug(&self) -> String {
        self.id.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }

    /// The paths of the files that it creates.
    pub fn new_files(&self) -> impl Iterator<Item = &str> {
        self.allowed_new_files.iter().map(|file| file.text.as_str())
    }

    /// The paths of the files that it may change.
    pub fn modified_files(&self) -> impl Iterator<Item = &str> {
        self.allowed_modified_files.iter().map(|file| file.text.as_str())
    }

    /// Its routes that take signed requests.
    pub fn webhooks(&self) -> impl Iterator<Item = &Inbound> {
        self.inbound.iter().filter(|it| it.route.is_some() && it.auth == Auth::HmacSha256)
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nested => "nested",
            Self::Flat => "2.0-2.3",
            Self::Metadata => "2.4-2.6",
        })
    }
}
