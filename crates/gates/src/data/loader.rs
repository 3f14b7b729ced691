//! Data-Loader: `load_errors` and `null_rate`, from the tables or files that were loaded.

use std::cmp::Reverse;

use provost_core::kpi::{Evidence, Kpi, Operator};

use super::tally::Tally;
use super::{Halt, counted, load};
use crate::work::Work;

const LOAD_ERRORS: &str = "load_errors";
const NULL_RATE: &str = "null_rate";
const MOST_NULLS: f64 = 0.01;

pub(crate) fn measure(work: &Work<'_>) -> provost_core::Result<Vec<Kpi>> {
    if !work.calls_for(&[LOAD_ERRORS, NULL_RATE]) {
        return Ok(Vec::new());
    }
    let mut kpis = match load::run(work) {
        Ok(tallies) => vec![load_errors(&tallies), null_rate(&tallies)],
        // A load that ends early is one error. Without a null rate, no threshold passes it.
        Err(ref halt @ Halt::Fault(ref place)) => vec![
            Kpi::none_of(LOAD_ERRORS, 1, place.to_string()).with([place.clone()]),
            Kpi { evidence: Vec::new(), ..halt.kpi(NULL_RATE, MOST_NULLS)? },
        ],
        Err(halt) => vec![halt.kpi(LOAD_ERRORS, 0.0)?, halt.kpi(NULL_RATE, MOST_NULLS)?],
    };
    kpis.retain(|kpi| work.calls_for(&[&kpi.name]));
    Ok(kpis)
}

fn load_errors(tallies: &[Tally]) -> Kpi {
    let errors = tallies.iter().fold(0, |sum: u64, tally| sum.saturating_add(tally.errors));
    let places = || tallies.iter().flat_map(|tally| &tally.places);
    let rows = counted(tallies.iter().map(|tally| tally.rows).sum(), "row");
    let mut sources: Vec<_> = tallies.iter().filter(|it| it.rows > 0).map(|it| &it.path).collect();
    sources.dedup();
    let loaded = match sources.as_slice() {
        [one] => format!("{rows} in {one}"),
        all => format!("{rows} in {} files", all.len()),
    };
    let detail = match places().next() {
        Some(first) => format!("{loaded}, with {}; the first: {first}", counted(errors, "error")),
        None => loaded,
    };
    Kpi::at_most(LOAD_ERRORS, errors as f64, 0.0, detail).with(places().cloned())
}

fn null_rate(tallies: &[Tally]) -> Kpi {
    let nulls: u64 = tallies.iter().map(Tally::nulls).sum();
    let cells: u64 = tallies.iter().map(Tally::cells).sum();
    if cells == 0 {
        return Kpi::not_measured(NULL_RATE, (Operator::AtMost, MOST_NULLS), "no cell was loaded");
    }
    let mut columns = Vec::new();
    for tally in tallies {
        let gaps = tally.filled.iter().filter(|(_, filled)| *filled < tally.rows);
        columns.extend(gaps.map(|(name, filled)| (tally.rows - filled, name, tally)));
    }
    columns.sort_by_key(|(nulls, ..)| Reverse(*nulls));
    let most = columns.first().map(|(_, name, _)| format!(", most in {name}")).unwrap_or_default();
    let detail = format!("{nulls} of {} empty{most}", counted(cells, "cell"));
    let places = columns.iter().map(|(nulls, name, tally)| {
        let text = format!("{name} is empty in {nulls} of {}", counted(tally.rows, "row"));
        Evidence::new(&tally.path, None, text)
    });
    Kpi::at_most(NULL_RATE, nulls as f64 / cells as f64, MOST_NULLS, detail).with(places)
}
