//! What outside executors say of their work. None of it is measured, and none is added to what is.

use serde::{Deserialize, Serialize};

use crate::kpi::Kpi;
use crate::money::Usd;

/// The figures of one receipt. What it leaves out is `None`, never zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Figures {
    /// Who served the calls.
    pub provider: Option<String>,
    /// The time.
    pub time_ms: Option<u64>,
    /// Prompt tokens.
    pub tokens_in: Option<u64>,
    /// Output tokens.
    pub tokens_out: Option<u64>,
    /// Reasoning tokens.
    pub tokens_think: Option<u64>,
    /// The cost.
    pub cost_usd: Option<Usd>,
    /// The energy.
    pub energy_kwh: Option<f64>,
    /// Where that figure comes from.
    pub energy_source: Option<String>,
    /// How close the work is to its task.
    pub echo_cos: Option<f64>,
    /// What the work made. Provost never opens these.
    pub artifacts: Vec<String>,
}

/// A KPI that somebody else has measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReportedKpi {
    /// As far as numbers can say it.
    #[serde(flatten)]
    pub kpi: Kpi,
    /// Its value, as JSON text.
    pub actual: String,
    /// Its threshold, likewise.
    pub bound: String,
}

/// All that was reported of one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    /// The outside executor that holds it, or that has finished it.
    pub executor: Option<String>,
    /// How many receipts came.
    pub receipts: u64,
    /// Their cost.
    pub cost_usd: Usd,
    /// Their energy.
    pub energy_kwh: f64,
    /// Their prompt tokens.
    pub tokens_in: u64,
    /// Their output tokens.
    pub tokens_out: u64,
    /// The latest word on each KPI.
    pub kpis: Vec<ReportedKpi>,
}

impl Reported {
    pub(super) fn add(&mut self, figures: &Figures) {
        self.receipts += 1;
        self.cost_usd += figures.cost_usd.unwrap_or_default();
        self.energy_kwh += figures.energy_kwh.unwrap_or_default();
        self.tokens_in = self.tokens_in.saturating_add(figures.tokens_in.unwrap_or_default());
        self.tokens_out = self.tokens_out.saturating_add(figures.tokens_out.unwrap_or_default());
    }

    pub(super) fn rate(&mut self, latest: &ReportedKpi) {
        self.kpis.retain(|earlier| earlier.kpi.name != latest.kpi.name);
        self.kpis.push(latest.clone());
    }

    /// The critical KPIs that failed. A report can reject work, and never outweighs a gate.
    pub fn violations(&self) -> impl Iterator<Item = &Kpi> {
        self.kpis.iter().map(|reported| &reported.kpi).filter(|kpi| kpi.blocks())
    }

    /// Whether nobody has said anything.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
