//! Words for amounts that are only estimated.

use super::{count, duration};
use crate::estimate::{Basis, Estimate, Interval, Kinship, Quantity};

/// Such as `$4.20 ($1.10 to $16.00)`.
pub fn range(interval: &Interval, unit: fn(f64) -> String) -> String {
    format!("{} ({} to {})", unit(interval.median), unit(interval.low), unit(interval.high))
}

/// An amount that is only estimated, and so has no more digits than it deserves.
pub fn dollars(amount: f64) -> String {
    match amount {
        100.0.. => format!("${amount:.0}"),
        0.1.. | 0.0 => format!("${amount:.2}"),
        0.0001.. => format!("${amount:.4}"),
        _ => "<$0.0001".to_owned(),
    }
}

/// Such as `3m 05s`.
pub fn minutes(minutes: f64) -> String {
    duration((minutes * 60_000.0) as u128)
}

/// Such as `840`, `12k` or `1.5M`.
pub fn tokens(tokens: f64) -> String {
    match tokens {
        1e9.. => format!("{:.1}G", tokens / 1e9),
        1e6.. => format!("{:.1}M", tokens / 1e6),
        1e4.. => format!("{:.0}k", tokens / 1e3),
        _ => format!("{tokens:.0}"),
    }
}

/// Such as `40 Wh` or `1.2 kWh`.
pub fn energy(kwh: f64) -> String {
    match kwh {
        1.0.. => format!("{kwh:.1} kWh"),
        0.01.. | 0.0 => format!("{:.0} Wh", kwh * 1e3),
        _ => format!("{:.2} Wh", kwh * 1e3),
    }
}

/// A percentage that never claims certainty.
pub fn chance(chance: f64) -> String {
    match (chance * 100.0).round() {
        100.0.. => "over 99%".to_owned(),
        ..1.0 => "under 1%".to_owned(),
        percent => format!("{percent}%"),
    }
}

/// What an estimate rests on.
pub fn basis(Estimate { basis, samples, kinship, .. }: &Estimate) -> String {
    let whose = match kinship {
        None | Some(Kinship::SameSystem) => "",
        Some(Kinship::SameModel) => " of other agents on this model",
        Some(Kinship::OtherModel) => " of other models",
    };
    match (basis, kinship) {
        (Basis::Prior, _) => {
            "no history yet, so a prior fitted to public SWE-bench runs".to_owned()
        }
        (Basis::History, _) => format!("{}{whose}", count(*samples, "past task")),
        (Basis::Rehearsal, None) => count(*samples, "rehearsed task"),
        (Basis::Rehearsal, Some(_)) => {
            format!("{samples} tasks: the rehearsal's, and past ones{whose}")
        }
    }
}

/// Which of its quantities are only assumed, if any.
pub fn assumed(estimate: &Estimate) -> Option<String> {
    let names = estimate.assumed.iter().filter_map(|quantity| match quantity {
        Quantity::CostUsd => None,
        Quantity::Minutes => Some("time"),
        Quantity::Tokens => Some("tokens"),
        Quantity::EnergyKwh => Some("energy"),
    });
    let names: Vec<_> = names.collect();
    (!names.is_empty()).then(|| format!("{}: no run has measured them yet", names.join(", ")))
}

/// How long money lasts, such as `40 min`.
pub fn depletion(minutes: f64) -> String {
    match minutes {
        ..1.0 => "under 1 min".to_owned(),
        ..120.0 => format!("{minutes:.0} min"),
        ..2880.0 => format!("{:.0} h", minutes / 60.0),
        _ => "days".to_owned(),
    }
}
