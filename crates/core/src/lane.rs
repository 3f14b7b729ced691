//! A lane: what one kind of work may run and touch, and the workflow that carries it.

mod briefing;
mod class;
mod forbidden;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::class::{CLASSES, Delivery, spec_for};
pub use self::forbidden::Forbidden;
use crate::dependency::Registry;
use crate::extras::Extras;
use crate::gate::{Demand, GateSettings};
use crate::id::LaneName;
use crate::limits::Limits;
use crate::pack::Pack;
use crate::scope::Scope;

/// The lane of a task that names none.
pub const DEFAULT_LANE: &str = "Code-Impl";

/// What every lane protects: the project's invariants, and the rules that judge the work.
pub const ALWAYS_PROTECTED: [&str; 3] = ["**/INVARIANTS.md", "**/provost.toml", "**/.provost"];

/// The rules for one kind of work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// Its name.
    pub name: LaneName,
    /// The file in the repository that defines it; `None` for the built-in lane.
    pub file: Option<PathBuf>,
    /// The commands that an agent may start.
    pub allow: Vec<Rule>,
    /// The commands that may not run at any depth.
    pub deny: Vec<Rule>,
    /// The line at which the allowlist begins.
    pub allow_line: Option<usize>,
    /// The paths that may change; empty for all.
    pub writable: Scope,
    /// The folders that all changes must lie in; empty for the whole repository.
    #[serde(default)]
    pub roots: Scope,
    /// The paths that an agent does not see, and whose changes are never delivered.
    pub forbidden: Scope,
    /// The paths whose changes need a person's approval.
    pub protected: Scope,
    /// The hosts that may be reached: globs with an optional port, such as `*.example.org:443`.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// The registries among them that the gateway fronts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<Registry>,
    /// The shell line that installs dependencies. Empty for none; `None` to go by the lock files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// What its sandboxes may use.
    pub limits: Limits,
    /// What it is for, in words for the agent.
    #[serde(default)]
    pub description: String,
    /// What its tasks hand in.
    #[serde(default)]
    pub delivers: Delivery,
    /// How many of its tasks work at once.
    #[serde(default)]
    pub max_parallel: Option<u32>,
    /// Whether the built-in agent must edit by patches.
    #[serde(default)]
    pub patch_only: bool,
    /// The KPIs that its kind of work calls for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kpis: Vec<Demand>,
    /// Where its gates find their inputs.
    #[serde(default, skip_serializing_if = "GateSettings::is_empty")]
    pub gates: GateSettings,
    /// The rule packs that its changes are held to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packs: Vec<Pack>,
    /// Its connectors, its plugins, and what its agents may have pushed.
    #[serde(default, skip_serializing_if = "Extras::is_empty")]
    pub extras: Extras,
    /// The name of its workflow.
    pub workflow: String,
}

impl Lane {
    /// Those of `paths` whose changes reach no branch, not even as work in progress.
    pub fn withheld<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Vec<&'p str> {
        let forbidden = Forbidden::new(&self.forbidden);
        let (mut withheld, rest): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| forbidden.covers(path.as_ref()));
        match self.delivers {
            Delivery::Report => withheld.extend(rest),
            Delivery::Spec if !self.writable.is_empty() => {
                withheld.extend(self.writable.partition(rest).1);
            }
            _ => {}
        }
        withheld
    }
}

/// A pattern for a command line, one glob per argument.
///
/// A last `*` stands for any further arguments, and an element that ends in `?` is optional.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// The program, by name or (with a `/`) by path, then its arguments.
    pub argv: Vec<String>,
    /// Its line in the lane's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}
