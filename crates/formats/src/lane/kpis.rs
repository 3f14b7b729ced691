//! A lane's `kpis`: each a name, or a name with its own bound.

use provost_core::gate::Demand;
use provost_core::kpi::Operator;
use serde::Deserialize;

/// Other spellings of KPIs, each with the one that Provost uses.
const SPELLINGS: [(&str, &str); 3] = [
    ("bleu_score", "bleu"),
    ("readability", "readability_grade"),
    ("index_freshness", "index_freshness_sec"),
];

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a KPI's name, or {name: bleu, threshold: 0.5, operator: \">=\", critical: true}"
)]
pub(super) enum WrittenKpi {
    Name(String),
    Bounded(Bounded),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Bounded {
    name: String,
    operator: Option<Operator>,
    threshold: Option<Threshold>,
    critical: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Threshold {
    Truth(bool),
    Number(f64),
}

impl From<WrittenKpi> for Demand {
    fn from(written: WrittenKpi) -> Self {
        let Bounded { name, operator, threshold, critical } = match written {
            WrittenKpi::Name(name) => {
                Bounded { name, operator: None, threshold: None, critical: None }
            }
            WrittenKpi::Bounded(bounded) => bounded,
        };
        let name = name.trim().to_ascii_lowercase();
        let usual = SPELLINGS.iter().find(|(other, _)| *other == name);
        Self {
            name: usual.map_or(name, |(_, usual)| (*usual).to_owned()),
            operator,
            threshold: threshold.map(|threshold| match threshold {
                Threshold::Truth(truth) => truth.into(),
                Threshold::Number(number) => number,
            }),
            critical: critical.unwrap_or(true),
        }
    }
}
