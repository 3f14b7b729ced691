//! An estimate: its intervals, its chance under the cap, and what it rests on.

use maud::{Markup, html};
use provost_core::estimate::{Estimate, Interval};
use provost_core::words::count;
use provost_core::words::estimate::{assumed, basis, chance, dollars, energy, minutes, tokens};

use super::parts::{table, text};

pub(super) fn estimate(estimate: &Estimate) -> Markup {
    let Estimate { total, level, system, lanes, .. } = estimate;
    let path = estimate.critical_path.as_ref().filter(|path| path.tasks.len() > 1);
    let rows = html! {
        @if let Some(cost) = total.cost_usd { (row("Cost", cost, dollars)) }
        @for part in lanes.iter().filter(|_| lanes.len() > 1) {
            @if let Some(cost) = part.figures.cost_usd { (row(&format!("of it {}", part.lane), cost, dollars)) }
        }
        (row("Time", total.minutes, minutes))
        (row("Tokens", total.tokens, tokens))
        (row("Energy", total.energy_kwh, energy))
    };
    html! {
        p.faint { (count(total.tasks, "task")) " by " (text(system)) ", as " (level) " intervals" }
        (table(&["Quantity", ">Low", ">Median", ">High"], rows))
        dl.facts {
            @if total.cost_usd.is_none() { dt { "Cost" } dd { "unknown: an agent's own login is not metered" } }
            @if let Some((cap, within)) = estimate.cap_usd.zip(estimate.chance_within_cap) {
                dt { "Cap" } dd { (cap) ", with " strong { (chance(within)) } " chance to finish within it" }
            }
            @if let Some(path) = path {
                dt { "Critical path" }
                dd { (text(Vec::from_iter(path.tasks.iter().map(|it| it.as_str())).join(" → "))) }
            }
            dt { "Basis" } dd { (basis(estimate)) }
            @if let Some(assumed) = assumed(estimate) { dt { "Assumed" } dd { (assumed) } }
        }
    }
}

fn row(name: &str, Interval { low, median, high }: Interval, unit: fn(f64) -> String) -> Markup {
    html! {
        tr {
            td { (text(name)) }
            td.number.faint { (unit(low)) }
            td.number { strong { (unit(median)) } }
            td.number.faint { (unit(high)) }
        }
    }
}
