//! Shows the sums of receipts, as a table or as CSV.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use provost_core::bill::Total;
use provost_engine::report::{By, Spending};

use super::csv::{self, Cell};
use crate::show::{self, FAINT, STRONG, paint};
use crate::terminal::one_line;

/// Reads one group of `--by`.
pub(super) fn group() -> impl TypedValueParser<Value = By> {
    PossibleValuesParser::new(By::ALL.map(By::word))
        .try_map(|word| By::ALL.into_iter().find(|by| by.word() == word).ok_or("no such group"))
}

/// A table for people. It is empty if there are no calls.
pub(super) fn table(spending: &Spending, indent: &str) -> String {
    if spending.groups().is_empty() {
        return String::new();
    }
    let figures = |total: &Total| {
        let tokens = [total.tokens_in, total.tokens_cached, total.tokens_out];
        let [input, cached, output] = tokens.map(known);
        let unmeasured = (total.unmeasured_usd.nanos() > 0)
            .then(|| format!("{} of it not measured", total.unmeasured_usd));
        let (calls, cost) = (total.calls.to_string(), total.cost_usd.to_string());
        [calls, input, cached, output, energy(total), cost, unmeasured.unwrap_or_default()]
    };
    let names = spending.by().iter().map(|by| by.word());
    let heading = names.chain(["calls", "in", "cached", "out", "energy", "cost"]);
    let mut rows = vec![heading.map(|word| paint(FAINT, word)).collect::<Vec<_>>()];
    rows.extend(spending.groups().iter().map(|(names, total)| {
        names.iter().map(|name| one_line(name, 60)).chain(figures(total)).collect()
    }));
    if spending.groups().len() > 1 {
        let mut names = vec![paint(STRONG, "total")];
        names.resize(spending.by().len(), String::new());
        rows.push(names.into_iter().chain(figures(&spending.total)).collect());
    }
    show::table(&rows, indent)
}

/// The groups with no total below them, so that a column can be summed.
pub(super) fn csv(spending: &Spending) -> String {
    let figures = [
        "calls",
        "tokens_in",
        "tokens_cached",
        "tokens_out",
        "tokens_think",
        "cost_usd",
        "unmeasured_usd",
        "energy_kwh",
        "energy_source",
    ];
    let heading = spending.by().iter().map(|by| (*by).into()).chain(figures).map(Cell::Text);
    let rows = spending.groups().iter().map(|(names, total)| {
        let names = spending.by().iter().zip(names).map(|(by, name)| match by {
            By::Day => Cell::of(Some(name)),
            _ => Cell::Text(name),
        });
        csv::line(names.chain([
            Cell::of(Some(total.calls)),
            Cell::of(total.tokens_in),
            Cell::of(total.tokens_cached),
            Cell::of(total.tokens_out),
            Cell::of(total.tokens_think),
            Cell::of(Some(f64::from(total.cost_usd))),
            Cell::of(Some(f64::from(total.unmeasured_usd))),
            Cell::of(total.energy_kwh.map(|kwh| format!("{kwh:.9}"))),
            Cell::of(total.energy_source),
        ]))
    });
    std::iter::once(csv::line(heading)).chain(rows).collect()
}

pub(super) fn known(number: Option<u64>) -> String {
    number.map_or_else(|| "-".to_owned(), |number| number.to_string())
}

/// In watt-hours, with a tilde unless a meter gave all of it.
fn energy(total: &Total) -> String {
    let is_metered = total.energy_source == Some(provost_core::energy::EnergySource::Meter);
    let about = if is_metered { "" } else { "~" };
    total.energy_kwh.map_or_else(|| "-".to_owned(), |kwh| format!("{about}{:.2} Wh", kwh * 1000.0))
}
