//! KPIs, with the evidence of those that failed.

use provost_core::kpi::Kpi;
pub(crate) use provost_core::words::kpi::{Mark, bound, value};

use super::screen::Length;
use super::{BAD, FAINT, GOOD, WARY, paint, table};
use crate::terminal::one_line;

/// Beyond this many KPIs, those that passed share a line of the screen.
const MOST_ROWS: usize = 10;

/// The lines of evidence that fit on the screen.
const MOST_EVIDENCE: usize = 8;

fn painted(mark: Mark) -> String {
    let style = match mark {
        Mark::Failed => BAD,
        Mark::Warning => WARY,
        Mark::NotMeasured => FAINT,
        Mark::Passed => GOOD,
    };
    paint(style, mark.word())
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
        let (mark, name) = (painted(Mark::of(kpi)), one_line(&kpi.name, 60));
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
        lines.push(format!("  {}  {}", painted(Mark::Passed), one_line(names.join(", "), 300)));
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
