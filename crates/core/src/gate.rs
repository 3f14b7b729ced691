//! What a lane demands of its gates, and where they find their inputs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::kpi::{Kpi, Operator};
use crate::scope::Scope;
use crate::texts::Texts;

/// A KPI that a lane calls for. What it leaves open, the KPI's gate decides.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    /// The KPI's name.
    pub name: String,
    /// Which side of the threshold passes.
    pub operator: Option<Operator>,
    /// The bound.
    pub threshold: Option<f64>,
    /// Whether a failure keeps the work from being accepted.
    pub critical: bool,
}

impl Demand {
    /// Holds `kpi` to this demand. One without a value keeps its verdict.
    pub fn apply(&self, kpi: &mut Kpi) {
        kpi.critical = self.critical;
        if self.operator.is_none() && self.threshold.is_none() {
            return;
        }
        kpi.operator = self.operator.unwrap_or(kpi.operator);
        kpi.threshold = self.threshold.unwrap_or(kpi.threshold);
        kpi.pass = kpi.value.map_or(kpi.pass, |value| kpi.operator.holds(value, kpi.threshold));
    }
}

/// `[gates]` in the settings, and `gates:` in a lane. What is left out is looked for in the tree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateSettings {
    /// The JUnit XML or TAP files that the test command writes.
    pub reports: Option<Scope>,
    /// From how many seconds on the tests count as slow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_seconds: Option<u32>,
    /// Whether the base's pre-commit checks run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre_commit: Option<bool>,
    /// The shell line of the linter; empty for none.
    pub lint: Option<String>,
    /// The shell line that checks types; empty for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typecheck: Option<String>,
    /// The names of the rule packs that changes are held to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packs: Option<Texts>,
    /// The OpenAPI documents.
    pub openapi: Option<Scope>,
    /// The path of a SQLite database, or `postgres` for a fresh server.
    pub database: Option<String>,
    /// The shell line that puts rows into the base's database.
    pub seed: Option<String>,
    /// The shell line that migrates the database.
    pub migrate: Option<String>,
    /// The file with the schema that the migration must give.
    pub expected_schema: Option<String>,
    /// The file with the rows that it must leave, where those are not the rows before.
    pub expected_rows: Option<String>,
    /// The shell line that loads data.
    pub load: Option<String>,
    /// The table that it fills.
    pub table: Option<String>,
    /// The CSV or JSON Lines files that it writes.
    pub loaded: Option<Scope>,
    /// The shell line that prints the KPIs of a vector store or a graph.
    pub probe: Option<String>,
    /// The prose to measure.
    pub prose: Option<Scope>,
    /// The text that the prose is held against.
    pub reference: Option<String>,
    /// The user's own gates, by name: shell lines that print KPIs as JSON.
    pub commands: BTreeMap<String, String>,
}

impl GateSettings {
    /// Whether nothing is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// How long tests have to take to count as slow.
    pub fn slow(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.slow_seconds.unwrap_or(30).into())
    }

    /// The names of the rule packs, each once and in lower case.
    pub fn pack_names(&self) -> BTreeSet<String> {
        let names = self.packs.iter().flat_map(|it| &it.0).flat_map(|it| it.split([',', ';']));
        names.map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()).collect()
    }

    /// These settings, with `weaker` ones filling their gaps.
    #[must_use]
    pub fn or(self, weaker: Self) -> Self {
        Self {
            reports: self.reports.or(weaker.reports),
            slow_seconds: self.slow_seconds.or(weaker.slow_seconds),
            pre_commit: self.pre_commit.or(weaker.pre_commit),
            lint: self.lint.or(weaker.lint),
            typecheck: self.typecheck.or(weaker.typecheck),
            packs: self.packs.or(weaker.packs),
            openapi: self.openapi.or(weaker.openapi),
            database: self.database.or(weaker.database),
            seed: self.seed.or(weaker.seed),
            migrate: self.migrate.or(weaker.migrate),
            expected_schema: self.expected_schema.or(weaker.expected_schema),
            expected_rows: self.expected_rows.or(weaker.expected_rows),
            load: self.load.or(weaker.load),
            table: self.table.or(weaker.table),
            loaded: self.loaded.or(weaker.loaded),
            probe: self.probe.or(weaker.probe),
            prose: self.prose.or(weaker.prose),
            reference: self.reference.or(weaker.reference),
            commands: weaker.commands.into_iter().chain(self.commands).collect(),
        }
    }
}
