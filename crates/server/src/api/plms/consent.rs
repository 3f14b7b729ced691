//! The terms of an approval, as the conditions of a project's later runs.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::conditions::{Conditions, ECHO};
use provost_core::gate::Demand;
use provost_core::id::LaneName;
use provost_core::money::Usd;
use provost_engine::project::lane_number;
use provost_formats::lane::{OWN_KPIS, kpi_name, operator};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::problem::{Problem, Reply};

/// How many KPIs one lane may be given.
const MOST_KPIS: usize = 100;

/// The terms of an approval.
#[derive(Deserialize, ToSchema)]
#[schema(as = PlmsConsent)]
pub(super) struct Consent {
    /// What the project may spend from now on. Without it, its budget stays.
    #[serde(alias = "budget_usd")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    pub(super) budget_cost_usd_max: Option<Usd>,
    /// The prompt and output tokens that it may use from now on.
    #[schema(minimum = 0)]
    budget_tokens_max: Option<f64>,
    /// What a run does at either limit: `pause`, the default, or `abort`.
    breach_policy: Option<String>,
    #[serde(default, deserialize_with = "crate::extract::object")]
    quality_slo: Option<Quality>,
}

/// What the work must pass beside the gates of its lane.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = PlmsQuality)]
struct Quality {
    /// The least `echo_cos`, in a lane that has no other.
    #[schema(minimum = 0, maximum = 1)]
    min_echo_cos: Option<f64>,
    /// By a lane's name or number: its least `echo_cos`, or `min_echo_cos` and `kpis`.
    #[schema(value_type = Option<Object>)]
    lane_gates: Option<BTreeMap<String, LaneGate>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or an object with `min_echo_cos` and `kpis`")]
enum LaneGate {
    Echo(f64),
    Whole(WholeGate),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WholeGate {
    min_echo_cos: Option<f64>,
    kpis: Vec<Bound>,
}

#[derive(Deserialize)]
struct Bound {
    name: String,
    threshold: Option<Value>,
    operator: Option<String>,
}

impl Consent {
    /// What it demands of a plan that uses `lanes`, with a warning for each term that binds nothing.
    pub(super) fn conditions(
        self,
        lanes: &BTreeSet<LaneName>,
        warnings: &mut Vec<String>,
    ) -> Reply<Conditions> {
        if self.budget_tokens_max.is_some_and(|most| most < 0.0) {
            return Err(Problem::unprocessable("`budget_tokens_max` is negative"));
        }
        let policy = self.breach_policy.map(|policy| policy.trim().to_ascii_lowercase());
        let stops_at_limit = match policy.as_deref() {
            None | Some("pause") => false,
            Some("abort" | "stop" | "terminate") => true,
            Some(_) => {
                warnings.push("`breach_policy` is not `abort`, so a run pauses at a limit".into());
                false
            }
        };
        Ok(Conditions {
            // JSON numbers are exact up to there.
            most_tokens: self.budget_tokens_max.map(|most| (most as u64).min(1 << 53)),
            stops_at_limit,
            kpis: self.quality_slo.unwrap_or_default().demands(lanes, warnings)?,
        })
    }
}

impl Quality {
    fn demands(
        self,
        lanes: &BTreeSet<LaneName>,
        warnings: &mut Vec<String>,
    ) -> Reply<BTreeMap<LaneName, Vec<Demand>>> {
        warnings.extend(self.others.keys().map(|key| format!("`quality_slo.{key}` is not read")));
        let usual = self.min_echo_cos.map(least_echo).transpose()?;
        let mut demands: BTreeMap<_, _> =
            lanes.iter().map(|lane| (lane.clone(), Vec::new())).collect();
        for (key, gate) in self.lane_gates.unwrap_or_default() {
            let given = gate.demands()?;
            let is_meant = |lane: &LaneName| {
                key.eq_ignore_ascii_case(lane.as_str()) || key == lane_number(lane).to_string()
            };
            match demands.iter_mut().find(|(lane, _)| is_meant(lane)) {
                Some((_, own)) => own.extend(given),
                None => warnings.push(format!("`lane_gates` names `{key}`, which no task is in")),
            }
        }
        for own in demands.values_mut() {
            let foreign = own.iter().filter(|demand| !OWN_KPIS.contains(&demand.name.as_str()));
            warnings.extend(foreign.map(|Demand { name, .. }| {
                format!("`{name}` fails unless a gate of the repository prints it")
            }));
            if own.iter().all(|demand| demand.name != ECHO) {
                own.extend(usual.clone());
            }
        }
        demands.retain(|_, own| !own.is_empty());
        Ok(demands)
    }
}

impl LaneGate {
    fn demands(self) -> Reply<Vec<Demand>> {
        match self {
            Self::Echo(least) => Ok(vec![least_echo(least)?]),
            Self::Whole(gate) if gate.kpis.len() > MOST_KPIS => {
                Err(Problem::unprocessable(format!("a lane's gate has over {MOST_KPIS} `kpis`")))
            }
            Self::Whole(WholeGate { min_echo_cos, kpis }) => {
                let echo = min_echo_cos.map(least_echo);
                echo.into_iter().chain(kpis.into_iter().map(Bound::demand)).collect()
            }
        }
    }
}

impl Bound {
    fn demand(self) -> Reply<Demand> {
        let name = kpi_name(&self.name);
        let wrong = |why: String| Problem::unprocessable(format!("in the KPI `{name}`: {why}"));
        let number = |given: Value| given.as_f64().or(given.as_bool().map(f64::from));
        let no_number = || wrong("`threshold` is no number or truth value".into());
        let threshold = self.threshold.map(|it| number(it).ok_or_else(no_number)).transpose()?;
        let operator = self.operator.as_deref().map(operator).transpose().map_err(wrong)?;
        Ok(Demand { name, operator, threshold, critical: true })
    }
}

fn least_echo(least: f64) -> Reply<Demand> {
    if !(0.0..=1.0).contains(&least) {
        return Err(Problem::unprocessable("a least `echo_cos` is not from 0 to 1"));
    }
    Ok(Demand { name: ECHO.to_owned(), operator: None, threshold: Some(least), critical: true })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each lane's demands and then the warnings, or else the refusal.
    fn read(quality: &Value) -> String {
        let lanes = ["Code-Impl", "Data-Schema"].map(LaneName::new).into();
        let (body, mut warnings) = (json!({"quality_slo": quality}).to_string(), Vec::new());
        let consent = crate::extract::parse::<Consent>(body.as_bytes());
        let kpis = match consent.and_then(|it| it.conditions(&lanes, &mut warnings)) {
            Ok(conditions) => conditions.kpis,
            Err(problem) => return problem.detail,
        };
        let lines = kpis.iter().flat_map(|(lane, demands)| {
            demands.iter().map(move |it| format!("{lane} {} {}", it.name, it.threshold.unwrap()))
        });
        Vec::from_iter(lines.chain(warnings)).join("; ")
    }

    #[test]
    fn a_quality_is_read_in_each_of_its_shapes() {
        let kpi = |kpi: Value| json!({"lane_gates": {"code-impl": {"kpis": [kpi]}}});
        for (quality, expected) in [
            (json!({}), ""),
            (
                json!({"min_echo_cos": 0.8, "lane_gates": {"5100": 0.5}}),
                "Code-Impl echo_cos 0.8; Data-Schema echo_cos 0.5",
            ),
            (
                kpi(json!({"name": "Linter Pass", "threshold": true, "operator": "=="})),
                "Code-Impl linter_pass 1",
            ),
            (
                kpi(json!({"name": "size", "threshold": 2})),
                "Code-Impl size 2; `size` fails unless a gate of the repository prints it",
            ),
            (
                json!({"lane_gates": {"4201": 0.9}, "speed": 1}),
                "`quality_slo.speed` is not read; `lane_gates` names `4201`, which no task is in",
            ),
            (json!({"min_echo_cos": 82}), "a least `echo_cos` is not from 0 to 1"),
            (
                kpi(json!({"name": "bleu", "threshold": "high"})),
                "in the KPI `bleu`: `threshold` is no number or truth value",
            ),
        ] {
            assert_eq!(read(&quality), expected);
        }
    }
}
