//! The fields that several routes have.

use provost_core::estimate::{Amounts, Interval};
use provost_core::id::LaneName;
use provost_core::money::Usd;
use provost_core::summary::{OpenQuestion, Summary};
use provost_engine::project::lane_number;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// The body of a step that may start a run.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = PlmsFunding)]
pub(super) struct Funding {
    /// If this request starts a run: what the project may spend from now on, in US dollars.
    #[serde(default, alias = "budget")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    pub(super) budget_usd: Option<Usd>,
}

/// A decision that the planner waits for.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsQuestion)]
pub(super) struct Question {
    id: u64,
    text: String,
    /// `clarify` takes any words as its answer. Others, such as `budget`, take only an option.
    #[schema(value_type = String)]
    kind: provost_core::question::Kind,
    /// The first is the one that the planner recommends.
    options: Vec<Choice>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsChoice)]
struct Choice {
    key: String,
    label: String,
}

/// What some work takes.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsUsage)]
pub(super) struct Usage {
    tokens: u64,
    duration_ms: u64,
    /// Null where nothing is metered.
    cost_usd: Option<f64>,
    /// Over the tasks whose gates measured `echo_cos`; null if none did.
    echo_cos_mean: Option<f64>,
}

/// A lane, by its number and its name.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsLane)]
pub(super) struct Lane {
    lane_id: u32,
    lane_name: String,
}

impl From<&OpenQuestion> for Question {
    fn from(OpenQuestion { id, kind, text, options, .. }: &OpenQuestion) -> Self {
        let options =
            options.iter().map(|it| Choice { key: it.key.into(), label: it.label.clone() });
        Self { id: id.0, text: text.clone(), kind: *kind, options: options.collect() }
    }
}

impl From<Amounts> for Usage {
    fn from(Amounts { cost_usd, tokens, minutes }: Amounts) -> Self {
        Self {
            tokens: tokens.round() as u64,
            duration_ms: milliseconds(minutes) as u64,
            cost_usd: cost_usd.map(dollars),
            echo_cos_mean: None,
        }
    }
}

impl Usage {
    /// What `run` took.
    pub(super) fn of(amounts: Amounts, run: Option<&Summary>) -> Self {
        let kpis = run.into_iter().flat_map(|run| &run.tasks).flat_map(|task| &task.kpis);
        let echoes: Vec<_> =
            kpis.filter(|it| it.name == "echo_cos").filter_map(|it| it.value).collect();
        let mean = || rounded(echoes.iter().sum::<f64>() / echoes.len() as f64, 4);
        Self { echo_cos_mean: (!echoes.is_empty()).then(mean), ..amounts.into() }
    }
}

impl From<&LaneName> for Lane {
    fn from(lane: &LaneName) -> Self {
        Self { lane_id: lane_number(lane), lane_name: lane.to_string() }
    }
}

pub(super) fn milliseconds(minutes: f64) -> f64 {
    (minutes * 60_000.0).round()
}

/// To the nano-dollar, as all money is.
pub(super) fn dollars(amount: f64) -> f64 {
    rounded(amount, 9)
}

pub(super) fn rounded(figure: f64, places: i32) -> f64 {
    (figure * 10_f64.powi(places)).round() / 10_f64.powi(places)
}

pub(super) fn bounds(interval: Interval) -> [f64; 2] {
    [interval.low, interval.high]
}

/// Reads a switch in a query, however its client spells that.
pub(super) fn switch<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    match String::deserialize(value)?.trim().to_ascii_lowercase().as_str() {
        "" | "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(D::Error::custom("expected 1 or 0")),
    }
}
