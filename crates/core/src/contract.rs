//! README contracts: what a `README.meta.yaml` and a README's AI rules ask of every agent.

mod briefing;
mod loosening;
mod ruling;

use serde::{Deserialize, Serialize};

pub use self::briefing::CHECKLIST;
pub use self::ruling::{Charter, Ruling};
use crate::error::Place;
use crate::scope::Scope;

/// The name of the file that stands beside a README.
pub const META_FILE: &str = "README.meta.yaml";

/// All the contracts of a tree, each parent before its children.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contracts(Vec<Contract>);

/// One README's meta file and AI rules, taken together. Paths are from the repository's root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contract {
    /// The README, which need not exist.
    pub readme: String,
    /// The meta file, if there is one.
    pub meta: Option<String>,
    /// The folder that it governs; empty for the whole repository.
    pub folder: String,
    /// The `type` that the meta file declares.
    pub kind: Option<Kind>,
    /// The subsystem's name.
    pub name: Option<String>,
    /// Who approves changes.
    pub owner: Option<String>,
    /// What the README is for.
    pub purpose: Option<String>,
    /// `None` where the meta file has no `sections`, so that the template's hold.
    pub sections: Option<Vec<Section>>,
    /// What must stay true.
    pub invariants: Vec<Statement>,
    /// What an agent may change, and what not.
    pub clauses: Vec<Clause>,
    /// What to read before a change.
    pub pre_reading: Vec<Reading>,
    /// How a change is to be made, point by point.
    pub change_policy: Vec<Statement>,
    /// What of that a gate can hold a change to.
    pub asks: Asks,
}

/// The template that a README follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The repository's own.
    Root,
    /// That of a subsystem.
    Subsystem,
    /// That of a part of one.
    Component,
}

/// An entry of `sections`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    /// As it is written, such as `data_models` or `datamodels`. Compare it through [`plain`].
    pub key: String,
    /// The README's heading for it, where that is not the template's.
    pub heading: Option<String>,
    /// What belongs in it.
    pub description: Option<String>,
    /// Whether the README must have it.
    pub required: bool,
    /// Its line in the meta file.
    pub line: usize,
}

/// Some words of a contract, at their place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// The words, on one line.
    pub text: String,
    /// Where they stand.
    pub place: Place,
}

/// One entry of a list of scopes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clause {
    /// Which list it is in.
    pub level: Level,
    /// As it is written.
    pub said: Statement,
    /// What it covers.
    pub reach: Reach,
}

/// How free an agent is with a path, from the freest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// A change passes.
    Allowed,
    /// A change needs approval, unless a nearer contract allows it.
    Restricted,
    /// A change needs approval.
    Protected,
    /// No change is delivered.
    Forbidden,
}

/// What a clause covers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// These paths.
    Paths(Scope),
    /// Whatever its words mean, which no program can tell.
    Prose {
        /// Paths of the tree that they may mean.
        suggested: Vec<String>,
    },
}

/// An entry of the required pre-reading.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// As it is written.
    pub said: Statement,
    /// The file that it names, if the tree has it.
    pub file: Option<String>,
}

/// What a change policy asks for that can be measured, each with the point that asks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asks {
    /// A TODO list, locked before any edit.
    pub todo_list: Option<Statement>,
    /// A test of the happy path.
    pub positive_tests: Option<Statement>,
    /// A test of an error or an edge.
    pub negative_tests: Option<Statement>,
    /// Tests that show the old behaviour unchanged.
    pub regression_tests: Option<Statement>,
    /// New behaviour behind a flag.
    pub feature_flag: Option<Statement>,
    /// What the names of flags begin with, such as `L9_ENABLE_`.
    pub flag_prefix: Option<String>,
    /// A README that follows its API.
    pub readme_update: Option<Statement>,
}

impl Contracts {
    /// Puts `contracts` in order.
    pub fn new(mut contracts: Vec<Contract>) -> Self {
        contracts.sort_by(|a, b| (&a.folder, &a.readme).cmp(&(&b.folder, &b.readme)));
        Self(contracts)
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All of them.
    pub fn iter(&self) -> std::slice::Iter<'_, Contract> {
        self.0.iter()
    }

    /// The contract of the deepest folder around `path`.
    pub fn nearest(&self, path: &str) -> Option<&Contract> {
        self.iter().rfind(|contract| contract.governs(path))
    }

    /// Those that govern one of `paths`.
    pub fn over(&self, paths: &[impl AsRef<str>]) -> Vec<&Contract> {
        self.iter().filter(|it| paths.iter().any(|path| it.governs(path.as_ref()))).collect()
    }

    /// What they ask of a change to `paths`: all that any contract over one of them asks.
    pub fn asks(&self, paths: &[impl AsRef<str>]) -> Asks {
        let nearest_first = self.over(paths).into_iter().rev();
        nearest_first.fold(Asks::default(), |asks, contract| asks.or(contract.asks.clone()))
    }

    /// Who approves for `contract`: its own owner, or else that of the nearest parent with one.
    pub fn owner_of<'c>(&'c self, contract: &'c Contract) -> Option<&'c str> {
        let mut parents = self.iter().rev().filter(|it| it.governs(&contract.folder));
        contract.owner.as_deref().or_else(|| parents.find_map(|it| it.owner.as_deref()))
    }
}

impl Contract {
    /// The file that stands for it in a message.
    pub fn file(&self) -> &str {
        self.meta.as_deref().unwrap_or(&self.readme)
    }

    /// Whether `path` is its folder or lies in it.
    pub fn governs(&self, path: &str) -> bool {
        std::path::Path::new(path).starts_with(&self.folder)
    }

    /// The clauses that no program can enforce.
    pub fn prose(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| clause.scope().is_none())
    }
}

impl Level {
    /// Its word in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Restricted => "restricted",
            Self::Protected => "protected",
            Self::Forbidden => "forbidden",
        }
    }

    /// Whether a person decides on each change.
    pub fn needs_approval(self) -> bool {
        matches!(self, Self::Restricted | Self::Protected)
    }
}

impl Clause {
    /// Its paths, unless it is prose.
    pub fn scope(&self) -> Option<&Scope> {
        match &self.reach {
            Reach::Paths(scope) => Some(scope),
            Reach::Prose { .. } => None,
        }
    }

    /// Whether it holds back a change to some path of `scope`.
    fn binds_within(&self, scope: &Scope) -> bool {
        self.level > Level::Allowed && self.scope().is_some_and(|own| own.overlaps(scope))
    }
}

impl Asks {
    /// Whether nothing is asked.
    pub fn is_empty(&self) -> bool {
        self.points().iter().all(Option::is_none)
    }

    fn points(&self) -> [Option<&Statement>; 6] {
        let Self { todo_list, positive_tests, negative_tests, regression_tests, .. } = self;
        let Self { feature_flag, readme_update, .. } = self;
        [todo_list, positive_tests, negative_tests, regression_tests, feature_flag, readme_update]
            .map(Option::as_ref)
    }

    /// These, with `others` filling their gaps.
    #[must_use]
    pub fn or(self, others: Self) -> Self {
        Self {
            todo_list: self.todo_list.or(others.todo_list),
            positive_tests: self.positive_tests.or(others.positive_tests),
            negative_tests: self.negative_tests.or(others.negative_tests),
            regression_tests: self.regression_tests.or(others.regression_tests),
            feature_flag: self.feature_flag.or(others.feature_flag),
            flag_prefix: self.flag_prefix.or(others.flag_prefix),
            readme_update: self.readme_update.or(others.readme_update),
        }
    }
}

/// A key's one spelling: its letters and digits, in lower case.
pub fn plain(key: &str) -> String {
    key.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
