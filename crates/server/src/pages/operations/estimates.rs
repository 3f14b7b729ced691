//! What runs were expected to cost, against what they did cost.

use maud::{Markup, html};
use provost_core::estimate::Level;
use provost_core::words::count;
use provost_core::words::estimate::{dollars, range};

use super::account::{Account, Foresight};
use super::{percent, run_link, tick};
use crate::pages::parts::{self, Tone, badge, empty, table};
use crate::pages::plot::{Plot, Scale};

/// How many of the latest runs are in the plot, and in the table.
const SHOWN: (usize, usize) = (40, 5);

type Foreseen<'a> = (&'a Account, &'a Foresight);

/// Newest first.
fn foreseen<'a>(accounts: &[&'a Account]) -> Vec<Foreseen<'a>> {
    accounts.iter().filter_map(|account| Some((*account, account.foresight.as_ref()?))).collect()
}

pub(super) fn figure(accounts: &[&Account]) -> Markup {
    let all = foreseen(accounts);
    let held = all.iter().filter(|(_, foresight)| foresight.held()).count();
    let note = format!("{held} of {}; the aim is {}", all.len(), Level::default());
    parts::figure("Within their estimate", percent(held as f64, all.len() as f64), note)
}

pub(super) fn against_actual(accounts: &[&Account]) -> Markup {
    let all = foreseen(accounts);
    if all.is_empty() {
        let hint = "A run counts once it has completed, with every model call measured.";
        return empty("Nothing to compare", hint);
    }
    let expected: f64 = all.iter().map(|(_, it)| it.expected.median).sum();
    let actual: f64 = all.iter().map(|(_, it)| f64::from(it.actual)).sum();
    html! {
        (plot(&all[..all.len().min(SHOWN.0)]))
        ul.legend {
            li.busy.band { "Estimate, with its " (Level::default()) " interval" }
            li.good { "Actual, within" }
            li.wary { "Below" }
            li.bad { "Above" }
        }
        (table(&["Run", ">Estimate", ">Actual", ""], html! {
            @for (account, foresight) in all.iter().take(SHOWN.1) {
                @let (tone, word) = verdict(foresight);
                tr {
                    td.goal { (run_link(account)) }
                    td.number title=(range(&foresight.expected, dollars)) { (dollars(foresight.expected.median)) }
                    td.number { (foresight.actual) }
                    td.number { (badge(tone, word)) }
                }
            }
        }))
        p.faint {
            "Over " (count(all.len(), "completed run")) ", the estimates came to " (dollars(expected))
            " and the cost to " (dollars(actual)) "."
        }
    }
}

fn verdict(foresight: &Foresight) -> (Tone, &'static str) {
    match f64::from(foresight.actual) {
        _ if foresight.held() => (Tone::Good, "within"),
        actual if actual < foresight.expected.low => (Tone::Wary, "below"),
        _ => (Tone::Bad, "above"),
    }
}

fn plot(runs: &[Foreseen<'_>]) -> Plot {
    // A young history gives very wide intervals, whose tops would flatten all else.
    let tops = runs.iter().map(|(_, Foresight { expected, actual })| {
        expected.high.min(3.0 * expected.median).max(f64::from(*actual))
    });
    let description = format!("The estimate and the cost of the last {}", count(runs.len(), "run"));
    let places = Scale::new(0.0, runs.len().max(8) as f64);
    let mut plot = Plot::new(description, places, Scale::up_to(tops.fold(0.0, f64::max)), tick);
    for (place, (account, foresight)) in runs.iter().rev().enumerate() {
        let (Foresight { expected, actual }, middle) = (foresight, place as f64 + 0.5);
        let (left, right, low, high) = (middle - 0.3, middle + 0.3, expected.low, expected.high);
        plot.area("busy", [(left, low), (left, high), (right, high), (right, low)]);
        plot.line("busy", [(left, expected.median), (right, expected.median)]);
        let words = format!("{}: {actual}, against {}", account.goal, range(expected, dollars));
        plot.dot(verdict(foresight).0.class(), (middle, f64::from(*actual)), words);
        if place + 1 == runs.len() {
            plot.label(middle, "latest");
        }
    }
    plot
}
