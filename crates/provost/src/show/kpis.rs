//! KPIs, with the evidence of those that failed.

use provost_core::kpi::Kpi;

use super::screen::Length;
use super::{BAD, FAINT, GOOD, WARY, paint, table};
use crate::terminal::one_line;

/// Beyond this many KPIs, those that passed share a line of the screen.
const MOST_ROWS: usize = 10;

/// The lines of evidence that fit on the screen.
const MOST_EVIDENCE: usize = 8;

/// How a KPI stands. Those that need attention come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    /// It keeps the work from being accepted.
    Failed,
    /// It missed its threshold, and is only advisory.
    Warning,
    /// Its input is missing, and it is only advisory.
    NotMeasured,
    Passed,
}

impl Mark {
    pub(crate) fn of(kpi: &Kpi) -> Self {
        match kpi.value {
            _ if kpi.blocks() => Self::Failed,
            _ if kpi.pass => Self::Passed,
            Some(_) => Self::Warning,
            None => Self::NotMeasured,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Failed => "FAIL",
            Self::Warning => "warn",
            Self::NotMeasured => "n/a",
            Self::Passed => "pass",
        }
    }

    fn painted(self) -> String {
        let style = match self {
            Self::Failed => BAD,
            Self::Warning => WARY,
            Self::NotMeasured => FAINT,
            Self::Passed => GOOD,
        };
        paint(style, self.word())
    }
}

/// Its value to three places, or to as many as it takes to tell it from the threshold.
pub(crate) fn value(kpi: &Kpi) -> String {
    let Some(value) = kpi.value else { return "-".to_owned() };
    let passes = |value| kpi.operator.holds(value, kpi.threshold);
    let rounded =
        (3..10).map(|places| 10_f64.powi(places)).map(|unit| (value * unit).round() / unit);
    let mut true_ones =
        rounded.filter(|short| short.is_finite() && passes(*short) == passes(value));
    true_ones.next().unwrap_or(value).to_string()
}

/// Such as `≥ 0.9`.
pub(crate) fn bound(kpi: &Kpi) -> String {
    format!("{} {}", kpi.operator, kpi.threshold)
}

/// Its detail and its evidence, a line each, not yet made inert.
pub(crate) fn findings(kpi: &Kpi) -> String {
    let lines = kpi.evidence.iter().map(ToString::to_string);
    std::iter::once(kpi.detail.clone()).chain(lines).collect::<Vec<_>>().join("\n")
}

/// A line for each KPI, with evidence under it.
pub(crate) fn lines(kpis: &[Kpi], length: Length) -> String {
    let is_crowded = length == Length::OneScreen && kpis.len() > MOST_ROWS;
    let (folded, shown): (Vec<_>, Vec<_>) = kpis.iter().partition(|kpi| is_crowded && kpi.pass);
    let row = |kpi: &&Kpi| {
        let (mark, name) = (Mark::of(kpi).painted(), one_line(&kpi.name, 60));
        let width = match length {
            Length::Whole => usize::MAX,
            Length::OneScreen if kpi.pass => 160,
            Length::OneScreen => 300,
        };
        vec![mark, name, value(kpi), paint(FAINT, bound(kpi)), one_line(&kpi.detail, width)]
    };
    let rows = table(&shown.iter().map(row).collect::<Vec<_>>(), "  ");
    let mut lines = Vec::new();
    for (row, kpi) in rows.lines().zip(shown) {
        lines.push(row.to_owned());
        lines.extend(evidence(kpi, kpis, length).into_iter().map(|line| format!("        {line}")));
    }
    if !folded.is_empty() {
        let names: Vec<_> = folded.iter().map(|kpi| kpi.name.as_str()).collect();
        lines.push(format!("  {}  {}", Mark::Passed.painted(), one_line(names.join(", "), 300)));
    }
    lines.join("\n")
}

/// On one screen, the worst of `all` share the room for evidence.
fn evidence(kpi: &Kpi, all: &[Kpi], length: Length) -> Vec<String> {
    let marks = || all.iter().filter(|kpi| !kpi.pass && !kpi.evidence.is_empty()).map(Mark::of);
    let (mark, found) = (Mark::of(kpi), &kpi.evidence);
    let (room, width) = match length {
        Length::Whole => (found.len(), usize::MAX),
        Length::OneScreen if marks().min() != Some(mark) => return Vec::new(),
        Length::OneScreen => {
            ((MOST_EVIDENCE / marks().filter(|other| *other == mark).count()).max(1), 160)
        }
    };
    let more =
        (found.len() > room).then(|| paint(FAINT, format!("and {} more", found.len() - room)));
    found.iter().take(room).map(|place| one_line(place, width)).chain(more).collect()
}
