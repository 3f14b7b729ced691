//! A run that builds modules: what it is given, its own steps, and what they record.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::package::Tally;
use super::{Extraction, ModuleSpec};
use crate::id::{Digest, LaneName, TaskId, TreeId};
use crate::kpi::Kpi;
use crate::plan::{Size, Task};
use crate::proof::Proof;
use crate::scope::Scope;
use crate::spec::RunSpec;
use crate::state::RunState;
use crate::workflow::{NodeKind, Step, Workflow};

/// The name of the workflow that builds a module.
pub const WORKFLOW: &str = "module";

/// One module that a run is to build.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// The task that builds it. That of a follow-up answers for all the modules of its branch.
    pub task: TaskId,
    /// What it is to be.
    pub spec: ModuleSpec,
    /// Its contracts, as they were found before the run.
    pub extraction: Extraction,
    /// The text of its context files that are outside the repository, and so out of an agent's reach.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context: String,
}

/// The steps that only a module needs. For any other task they do nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Binds the module to the contracts of the tree that its task starts from.
    Extract,
    /// Puts the work and the gates' findings together, and attests them.
    Package,
}

/// What the steps of a module's task record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Stage {
    /// Nothing blocks the module, and these contracts bind it.
    Extracted { module: String, extraction: Box<Extraction> },
    /// Its own gates have measured a tree.
    Measured { module: String, measured: Box<Measured> },
    /// This blob is its package.
    Packaged { module: String, package: Digest, ticks: Tally },
}

/// What a module's own gates found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// The tree that they were given.
    pub tree: TreeId,
    /// Their verdicts.
    pub kpis: Vec<Kpi>,
    /// The rest.
    pub proof: Proof,
}

/// How far each module of one task has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Builds(BTreeMap<String, Build>);

/// The latest of each [`Stage`] of one module.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// Its contracts.
    pub extraction: Option<Extraction>,
    /// What its gates found.
    pub measured: Option<Measured>,
    /// Its package.
    pub package: Option<(Digest, Tally)>,
}

/// A module that has its package, as `--json` shows it.
#[derive(Debug, Clone, Serialize)]
pub struct Packaged {
    /// The module's id.
    pub id: String,
    /// Its task.
    pub task_id: TaskId,
    /// The blob that is its package.
    pub package: Digest,
    /// How its attestation came out.
    pub ticks: Tally,
}

impl Order {
    /// An order for a task that is named after the module.
    pub fn new(spec: ModuleSpec, extraction: Extraction) -> Self {
        Self { task: TaskId::new(&spec.id), spec, extraction, context: String::new() }
    }

    /// The only files that the module may add or change.
    pub fn manifest(&self) -> impl Iterator<Item = &str> {
        self.spec.new_files().chain(self.spec.modified_files())
    }

    /// Its task, which waits for those of `others` whose files it has to import.
    pub fn card(&self, lane: &LaneName, others: &[Self]) -> crate::Result<Task> {
        let ModuleSpec { id, name, purpose, acceptance, .. } = &self.spec;
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let goal = format!("Add the module {name} ({id})\n\nPurpose: {}", purpose.trim());
        let scope = Scope::try_from(self.manifest().map(globset::escape).collect::<Vec<_>>())?;
        let needed = others.iter().filter(|other| other.task != self.task && self.needs(other));
        Ok(Task {
            deps: needed.map(|other| other.task.clone()).collect(),
            size: Size::Large,
            acceptance: acceptance.iter().map(|criterion| criterion.text.clone()).collect(),
            creates: self.spec.new_files().map(str::to_owned).collect(),
            ..Task::new(self.task.clone(), goal, lane.clone(), scope)
        })
    }

    fn needs(&self, other: &Self) -> bool {
        let is_imported = |path: &str| {
            let inside = path.strip_prefix(&self.spec.root).unwrap_or(path).trim_start_matches('/');
            let Some(stem) = inside.strip_suffix(".py") else { return false };
            let prefix = stem.replace('/', ".") + ".";
            self.spec.must_import.iter().any(|it| format!("{}.", it.text).starts_with(&prefix))
        };
        let is_changed = |path: &str| self.spec.modified_files().any(|own| own == path);
        other.spec.new_files().any(|path| is_imported(path) || is_changed(path))
    }
}

impl RunSpec {
    /// The modules that `task` answers for.
    pub fn modules_of<'a>(&'a self, task: &'a TaskId) -> impl Iterator<Item = &'a Order> {
        self.modules.iter().filter(move |order| order.task == *task)
    }
}

impl Workflow {
    /// Gives a team's own workflow the phases that it lacks: at its entry, and at each of its ends.
    pub fn add_module_phases(&mut self) {
        let (extract, package) = (Step::Module(Phase::Extract), Step::Module(Phase::Package));
        let has_extract = self.nodes.iter().any(|node| node.steps.contains(&extract));
        for node in &mut self.nodes {
            if node.id == self.entry_point && !has_extract {
                node.steps.insert(0, extract.clone());
            }
            let is_last =
                node.kind == NodeKind::End || !self.edges.iter().any(|edge| edge.from == node.id);
            if is_last && !node.steps.contains(&package) {
                node.steps.push(package.clone());
            }
        }
    }
}

impl Phase {
    /// Its name as an action in a workflow file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Extract => "extract_contracts",
            Self::Package => "package",
        }
    }
}

impl Builds {
    /// How far the module `id` has come.
    pub fn of(&self, id: &str) -> Option<&Build> {
        self.0.get(id)
    }

    pub(crate) fn apply(&mut self, stage: &Stage) {
        let (Stage::Extracted { module, .. }
        | Stage::Measured { module, .. }
        | Stage::Packaged { module, .. }) = stage;
        let build = self.0.entry(module.clone()).or_default();
        match stage {
            Stage::Extracted { extraction, .. } => build.extraction = Some(*extraction.clone()),
            Stage::Measured { measured, .. } => build.measured = Some(*measured.clone()),
            Stage::Packaged { package, ticks, .. } => {
                build.package = Some((package.clone(), *ticks));
            }
        }
    }
}

impl Packaged {
    /// Those of a run, in the order of their specs.
    pub fn all_of(state: &RunState) -> Vec<Self> {
        let packaged = |Order { task, spec, .. }: &Order| {
            let build = state.task(task.as_str())?.modules.of(&spec.id)?;
            let (package, ticks) = build.package.clone()?;
            Some(Self { id: spec.id.clone(), task_id: task.clone(), package, ticks })
        };
        state.spec.modules.iter().filter_map(packaged).collect()
    }
}

impl Stage {
    /// The blob that it names.
    pub fn blob(&self) -> Option<&Digest> {
        match self {
            Self::Packaged { package, .. } => Some(package),
            Self::Extracted { .. } | Self::Measured { .. } => None,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Extracted { module, extraction } => {
                let names = extraction.models.iter().map(|model| model.name.as_str()).collect();
                match crate::bounds::named(names).as_str() {
                    "" => write!(f, "{module} builds on no model of the repository"),
                    names => write!(f, "{module} builds on {names}"),
                }
            }
            Self::Measured { module, .. } => write!(f, "measured {module} against its spec"),
            Self::Packaged { module, ticks, .. } => write!(f, "packaged {module}: {ticks}"),
        }
    }
}
