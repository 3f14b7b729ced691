//! A policy as a file gives it, and how any rule is cited.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, Condition};
use crate::error::Place;

/// One rule of a policy file. An empty list matches everything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// Its name.
    pub id: String,
    /// What it decides.
    pub effect: Effect,
    /// Higher ones are asked first.
    pub priority: u32,
    /// Patterns for who asks.
    pub subjects: Vec<String>,
    /// Patterns for the kind of request.
    pub actions: Vec<String>,
    /// Patterns for what is asked for.
    pub resources: Vec<String>,
    /// All of these must hold.
    pub conditions: Vec<Condition>,
    /// Whose file it is in.
    pub origin: Origin,
    /// Where it is written.
    pub place: Place,
}

/// What a rule decides.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Go ahead.
    Allow,
    /// Do not.
    #[default]
    Deny,
}

/// Where a rule comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The task's lane.
    Lane,
    /// The user's own policy files.
    User,
    /// Those of a repository that the user trusts.
    Trusted,
    /// Those of any other. They open no host, and lift none of the user's denials.
    Repository,
    /// A README's contract. It only narrows what the others allow.
    Contract,
    /// Nowhere: what no rule allows is denied.
    Default,
}

/// A rule, as a decision cites it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ground {
    /// A policy's id, or the part of a lane.
    pub id: String,
    /// What it decides.
    pub effect: Effect,
    /// None for a lane's denials and for contracts, which come first, and for the default, which comes last.
    pub priority: Option<u32>,
    /// Where it comes from.
    pub origin: Origin,
    /// Where it is written, unless it is built in.
    pub place: Option<Place>,
}

impl Policy {
    /// Whether it speaks of `action`.
    pub fn covers(&self, action: Action) -> bool {
        any_fits(&self.actions, &[action.name()])
    }

    /// Whether it only says again that everything is denied by default.
    pub(super) fn is_fallback(&self) -> bool {
        let is_all = |patterns: &[String]| patterns.iter().all(|pattern| pattern == "*");
        (self.effect, self.priority) == (Effect::Deny, 0)
            && self.conditions.is_empty()
            && [&self.subjects, &self.actions, &self.resources].iter().all(|list| is_all(list))
    }

    pub(super) fn ground(&self) -> Ground {
        let Self { effect, priority, origin, .. } = *self;
        let (id, place) = (self.id.clone(), Some(self.place.clone()));
        Ground { id, effect, priority: Some(priority), origin, place }
    }
}

/// L9's patterns: `*`, `prefix*`, `*suffix` or an exact value.
pub(super) fn any_fits(patterns: &[String], names: &[impl AsRef<str>]) -> bool {
    let fits = |name: &str, pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => pattern.strip_prefix('*').map_or(name == pattern, |suffix| name.ends_with(suffix)),
    };
    names.iter().any(|name| {
        patterns.is_empty() || patterns.iter().any(|pattern| fits(name.as_ref(), pattern))
    })
}

impl fmt::Display for Ground {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Origin::Lane => write!(f, "the lane's {}", self.id)?,
            Origin::Contract => write!(f, "a contract's {} scope", self.id)?,
            Origin::Default => f.write_str("the default")?,
            _ => write!(f, "policy `{}`", self.id)?,
        }
        self.place.as_ref().map_or(Ok(()), |place| write!(f, " ({place})"))
    }
}
