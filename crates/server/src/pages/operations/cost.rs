//! Cost over time, as stacked bars with their sums.

use std::collections::BTreeMap;
use std::sync::Arc;

use maud::{Markup, html};
use provost_core::money::Usd;
use provost_core::words::count;
use provost_engine::report::By;

use super::account::{Account, Charge, Period};
use super::{percent, tick};
use crate::pages::parts::{self, clip, empty, table};
use crate::pages::plot::{Plot, Scale};

/// How many series have a colour of their own. The cheaper ones share one more.
const COLOURS: usize = 6;

/// The cost of one lane or model.
struct Series {
    name: String,
    calls: u64,
    /// On each day of the period.
    costs: Vec<Usd>,
}

impl Series {
    fn total(&self) -> Usd {
        self.costs.iter().copied().sum()
    }
}

/// The charges of the period, each with the place of its day.
fn charges<'a>(
    accounts: &'a [Arc<Account>],
    period: &'a Period,
) -> impl Iterator<Item = (usize, &'a Charge)> {
    let all = accounts.iter().flat_map(|account| &account.charges);
    all.filter_map(|charge| Some((period.place(charge.day)?, charge)))
}

pub(super) fn figure(accounts: &[Arc<Account>], period: &Period) -> Markup {
    let cost: Usd = charges(accounts, period).map(|(_, charge)| charge.cost).sum();
    let calls: u64 = charges(accounts, period).map(|(_, charge)| charge.calls).sum();
    parts::figure("Spend", cost, count(calls, "model call"))
}

/// The dearest first.
fn series(accounts: &[Arc<Account>], period: &Period, by: By) -> Vec<Series> {
    let mut all = BTreeMap::new();
    for (day, charge) in charges(accounts, period) {
        let name = if by == By::Lane { &charge.lane } else { &charge.model };
        let costs = || vec![Usd::ZERO; period.days.len()];
        let series = all.entry(name).or_insert_with(|| Series {
            name: clip(name, 60),
            calls: 0,
            costs: costs(),
        });
        series.calls += charge.calls;
        series.costs[day] += charge.cost;
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.sort_by_cached_key(|series| std::cmp::Reverse(series.total()));
    all
}

fn colour(place: usize) -> String {
    format!("series s{}", place.min(COLOURS))
}

pub(super) fn over_time(accounts: &[Arc<Account>], period: &Period, by: By) -> Markup {
    let all = series(accounts, period, by);
    if all.is_empty() {
        return empty("No model calls", "No run has called a model in this period.");
    }
    let total: Usd = all.iter().map(Series::total).sum();
    let heading = if by == By::Lane { "Lane" } else { "Model" };
    html! {
        (bars(&all, period, by))
        (table(&[heading, ">Calls", ">Cost", ">Share"], html! {
            @for (place, series) in all.iter().enumerate() {
                tr {
                    td { span.swatch.(colour(place)) {} (series.name) }
                    td.number { (series.calls) }
                    td.number { (series.total()) }
                    td.number { (percent(series.total().into(), total.into())) }
                }
            }
        }))
        details {
            summary.faint { "Day by day" }
            (table(&["Day", heading, ">Cost"], html! {
                @for (place, day) in period.days.iter().enumerate().rev() {
                    @for series in all.iter().filter(|series| series.costs[place] > Usd::ZERO) {
                        tr { td { (day) } td { (series.name) } td.number { (series.costs[place]) } }
                    }
                }
            }))
        }
    }
}

fn bars(all: &[Series], period: &Period, by: By) -> Plot {
    let days = period.days.len();
    let of_day = |day: usize| all.iter().map(move |series| f64::from(series.costs[day]));
    let dearest = (0..days).map(|day| of_day(day).sum()).fold(0.0, f64::max);
    let description = format!("The cost of each of the last {days} days, by {}", by.word());
    let mut plot =
        Plot::new(description, Scale::new(0.0, days as f64), Scale::up_to(dearest), tick);
    for (place, day) in period.days.iter().enumerate() {
        let (left, right, mut low) = (place as f64 + 0.12, place as f64 + 0.88, 0.0);
        for (series, cost) in of_day(place).enumerate().filter(|(_, cost)| *cost > 0.0) {
            let high = low + cost;
            plot.area(&colour(series), [(left, low), (left, high), (right, high), (right, low)]);
            low = high;
        }
        if (days - 1 - place).is_multiple_of(days.div_ceil(4)) {
            plot.label(place as f64 + 0.5, day.strftime("%b %-d"));
        }
    }
    plot
}
