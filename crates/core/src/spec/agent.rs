//! Who does a run's work.

use serde::{Deserialize, Serialize};

use super::Revision;
use crate::id::ModelName;
use crate::login::OwnLogin;
use crate::profile::Profile;

/// Who does the work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Agent {
    /// Provost's own agent.
    Builtin {
        /// Its model.
        model: ModelName,
    },
    /// Any program.
    Command {
        /// Its shell line.
        line: String,
    },
    /// A program that works in the user's own folder. Its run has one task and one attempt, takes
    /// no steps and delivers no branch, and its trees are named by snapshots instead of by git.
    Watched {
        /// The program and its arguments.
        argv: Vec<String>,
        /// Its terms, if it calls its vendor past the gateway.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        own_login: Option<OwnLogin>,
    },
    /// Somebody else's agent, started as its profile says.
    Profile(Box<ThirdParty>),
    /// Whoever wrote some commits, elsewhere. The run only gates them, and writes nothing to the
    /// repository.
    Commits(Commits),
}

/// Work that is done already.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commits {
    /// The last of them.
    pub head: Revision,
    /// The branch that they were named by.
    pub branch: Option<String>,
}

/// A third-party agent, as one run uses it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThirdParty {
    /// The name of its profile.
    pub name: String,
    /// Its model.
    pub model: ModelName,
    /// The user's own arguments for it.
    pub flags: Vec<String>,
    /// The MCP servers of its settings that it may start.
    pub mcp: Vec<String>,
    /// How to start it.
    pub profile: Profile,
    /// Its terms, if it calls its vendor past the gateway.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_login: Option<OwnLogin>,
}

impl Agent {
    /// The model that it is told to use through the gateway.
    pub fn model(&self) -> Option<&ModelName> {
        match self {
            Self::Builtin { model } => Some(model),
            Self::Profile(agent) if agent.own_login.is_none() => Some(&agent.model),
            _ => None,
        }
    }

    /// Gives it another model, if it is told which to use.
    pub fn move_to(&mut self, to: &ModelName) {
        match self {
            Self::Builtin { model } => model.clone_from(to),
            Self::Profile(agent) => agent.model.clone_from(to),
            _ => {}
        }
    }

    /// Its terms, if it works on its user's own login.
    pub fn own_login(&self) -> Option<&OwnLogin> {
        match self {
            Self::Profile(agent) => agent.own_login.as_ref(),
            Self::Watched { own_login, .. } => own_login.as_ref(),
            _ => None,
        }
    }

    /// What policies call it.
    pub fn subject(&self) -> &str {
        match self {
            Self::Builtin { .. } => "builtin",
            Self::Command { .. } => "command",
            Self::Watched { .. } => "watch",
            Self::Profile(agent) => &agent.name,
            Self::Commits(_) => "gate",
        }
    }

    /// Patterns for the files that it leaves in a repository and that are no part of the work.
    pub fn litter(&self) -> &[String] {
        match self {
            Self::Profile(agent) => &agent.profile.litter,
            _ => &[],
        }
    }

    /// Its work, if that was done before the run, as under `provost gate`.
    pub fn commits(&self) -> Option<&Commits> {
        match self {
            Self::Commits(commits) => Some(commits),
            _ => None,
        }
    }

    /// Whether it works in place, under `provost watch`.
    pub fn is_watched(&self) -> bool {
        matches!(self, Self::Watched { .. })
    }
}
