//! What the gates of a generated module found, beyond their KPIs: the data of its package.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A module as it was delivered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// The files that were added or edited.
    pub files: Vec<Delivered>,
    /// The evidence table: every test, with what it asserts.
    pub tests: Vec<Asserted>,
    /// The acceptance checklist, in the spec's order.
    pub checklist: Vec<Accepted>,
    /// The Python of the README's wiring section.
    pub wiring: String,
    /// The requests that were sent to its webhooks.
    pub probes: Vec<Probe>,
}

/// One file of a module.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivered {
    /// From the repository's root.
    pub path: String,
    /// What it is for.
    pub role: Role,
    /// How long it is.
    pub lines: usize,
    /// Whether the base lacks it.
    pub is_new: bool,
}

/// What a file is for, going by its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Anything but the other two.
    Code,
    /// Tests, and what only they use.
    Test,
    /// Markdown.
    Readme,
}

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spot {
    /// From the repository's root.
    pub path: String,
    /// Counted from 1.
    pub line: usize,
}

/// What one test asserts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asserted {
    /// The test's name, after its class if it has one.
    pub test: String,
    /// Where it is defined.
    pub at: Spot,
    /// The models, calls and responses that the asserted fields belong to.
    pub contracts: Vec<String>,
    /// Such as `metadata.schema_version`.
    pub fields: Vec<String>,
}

/// How one acceptance criterion is met.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    /// In the spec's words.
    pub criterion: String,
    /// The name of its test.
    pub test: String,
    /// Where that is defined, if it is.
    pub test_at: Option<Spot>,
    /// The line of the module that this test runs, and the fewest others do.
    pub code_at: Option<Spot>,
    /// Whether the test ran and passed.
    pub pass: bool,
}

/// One trial of a webhook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// Such as `POST /slack/events`.
    pub route: String,
    /// Such as `bad_signature`.
    pub name: String,
    /// Whether the module did what the spec asks.
    pub pass: bool,
    /// What it did.
    pub detail: String,
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// The KPIs of a module's gates. Each is a count that must be zero.
pub mod kpi {
    /// Changed files that the spec does not allow.
    pub const FILES_STRAY: &str = "module_files_stray";
    /// Files that the spec lists, and that are missing or empty.
    pub const FILES_MISSING: &str = "module_files_missing";
    /// Limits of size that are passed.
    pub const OVER_LIMITS: &str = "module_over_limits";
    /// Acceptance tests that are missing or do not pass.
    pub const ACCEPTANCE: &str = "acceptance_tests_failing";
    /// Models and modules of the repository that are left unused, or are defined again.
    pub const REAL_MODELS: &str = "real_models_unused";
    /// Fields that are given to a model or a mock, and that the real class lacks.
    pub const INVENTED_FIELDS: &str = "invented_fields";
    /// Tests that assert on no field.
    pub const EVIDENCE: &str = "tests_without_evidence";
    /// Log events of the spec that the code never logs.
    pub const LOG_EVENTS: &str = "log_events_missing";
    /// Error statuses of the spec that the code never gives.
    pub const ERROR_STATUSES: &str = "error_statuses_missing";
    /// Imports that fail.
    pub const IMPORTS: &str = "imports_unresolved";
    /// Sections and variables that the README lacks, or has wrongly.
    pub const README: &str = "readme_gaps";
    /// What goes wrong when the wiring snippet runs.
    pub const WIRING: &str = "wiring_faults";
    /// Probes that a webhook answers wrongly.
    pub const PROBES: &str = "webhook_probes_failing";
}
