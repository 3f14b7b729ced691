//! Words for what gates measure.

use crate::kpi::Kpi;

/// How a KPI stands. Those that need attention come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// It keeps the work from being accepted.
    Failed,
    /// It missed its threshold, and is only advisory.
    Warning,
    /// Its input is missing, and it is only advisory.
    NotMeasured,
    /// It kept its threshold.
    Passed,
}

impl Mark {
    /// That of `kpi`.
    pub fn of(kpi: &Kpi) -> Self {
        match kpi.value {
            _ if kpi.blocks() => Self::Failed,
            _ if kpi.pass => Self::Passed,
            Some(_) => Self::Warning,
            None => Self::NotMeasured,
        }
    }

    /// In at most four letters.
    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "FAIL",
            Self::Warning => "warn",
            Self::NotMeasured => "n/a",
            Self::Passed => "pass",
        }
    }
}

/// Its value to three places, or to as many as it takes to tell it from the threshold.
pub fn value(kpi: &Kpi) -> String {
    let Some(value) = kpi.value else { return "-".to_owned() };
    let passes = |value| kpi.operator.holds(value, kpi.threshold);
    let rounded =
        (3..10).map(|places| 10_f64.powi(places)).map(|unit| (value * unit).round() / unit);
    let mut true_ones =
        rounded.filter(|short| short.is_finite() && passes(*short) == passes(value));
    true_ones.next().unwrap_or(value).to_string()
}

/// Such as `≥ 0.9`.
pub fn bound(kpi: &Kpi) -> String {
    format!("{} {}", kpi.operator, kpi.threshold)
}
