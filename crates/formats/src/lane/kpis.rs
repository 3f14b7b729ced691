//! A lane's `kpis`: each a name, or a name with its own bound.

use std::fmt;

use provost_core::gate::Demand;
use provost_core::kpi::Operator;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The KPIs that Provost computes. No gate of a user's can give one of them.
pub const OWN_KPIS: &[&str] = &[
    "acceptance_tests_failing",
    "agent_finished",
    "bleu",
    "breaking_changes",
    "changes_dropped",
    "contract_checklist",
    "contracts_invalid",
    "dependencies_installed",
    "docs_changed",
    "docs_problems",
    "echo_cos",
    "error_statuses_missing",
    "feature_flag",
    "files_changed",
    "graph_completeness",
    "imports_unresolved",
    "index_freshness_sec",
    "invented_fields",
    "linter_pass",
    "load_errors",
    "log_events_missing",
    "module_files_missing",
    "module_files_stray",
    "module_over_limits",
    "named_tests_failing",
    "negative_tests",
    "new_tests_fail_on_base",
    "null_rate",
    "openapi_valid",
    "pack_violations",
    "pack_warnings",
    "parse_errors",
    "policy_violations",
    "positive_tests",
    "pre_commit_failures",
    "pre_commit_not_run",
    "protected_changed",
    "query_latency_p95_ms",
    "readability_grade",
    "readme_drift",
    "readme_gaps",
    "real_models_unused",
    "regression_tests",
    "regressions",
    "report_words",
    "row_count_delta",
    "schema_diff",
    "scope_drift",
    "secrets_added",
    "specs_changed",
    "stubs_added",
    "suites_run",
    "test_pass_rate",
    "tests_changed",
    "tests_repaired",
    "tests_weakened",
    "tests_without_evidence",
    "text_kept",
    "todo_drift",
    "todo_open",
    "typecheck_pass",
    "webhook_probes_failing",
    "wiring_faults",
];

/// Other spellings of KPIs, each with the one that Provost uses.
const SPELLINGS: [(&str, &str); 3] = [
    ("bleu_score", "bleu"),
    ("readability", "readability_grade"),
    ("index_freshness", "index_freshness_sec"),
];

/// A KPI's name as Provost spells it.
pub fn kpi_name(written: &str) -> String {
    let name = written.trim().to_lowercase().replace([' ', '-'], "_");
    let usual = SPELLINGS.iter().find(|(other, _)| *other == name);
    usual.map_or(name, |(_, usual)| (*usual).to_owned())
}

/// Reads an operator, in signs or in letters.
pub fn operator(written: &str) -> Result<Operator, String> {
    Ok(match written.trim().to_lowercase().as_str() {
        ">=" | "≥" | "ge" | "gte" | "min" => Operator::AtLeast,
        "<=" | "≤" | "le" | "lte" | "max" => Operator::AtMost,
        ">" | "gt" => Operator::Above,
        "<" | "lt" => Operator::Below,
        "==" | "=" | "eq" => Operator::Equal,
        "!=" | "≠" | "ne" => Operator::Unequal,
        _ => return Err(format!("invalid operator `{written}`, expected >=, <=, >, <, == or !=")),
    })
}

/// A list of KPIs, or one alone.
pub(super) struct WrittenKpis(Vec<Demand>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bounded {
    name: String,
    #[serde(default, deserialize_with = "written_operator")]
    operator: Option<Operator>,
    #[serde(default, deserialize_with = "threshold")]
    threshold: Option<f64>,
    critical: Option<bool>,
}

impl From<WrittenKpis> for Vec<Demand> {
    fn from(written: WrittenKpis) -> Self {
        written.0
    }
}

impl<'de> Deserialize<'de> for WrittenKpis {
    fn deserialize<D: Deserializer<'de>>(written: D) -> Result<Self, D::Error> {
        written.deserialize_any(Demands).map(Self)
    }
}

struct Demands;

impl<'de> Visitor<'de> for Demands {
    type Value = Vec<Demand>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a KPI's name, or {name: bleu, threshold: 0.5}")
    }

    fn visit_str<E>(self, names: &str) -> Result<Self::Value, E> {
        let plain =
            |name| Demand { name: kpi_name(name), operator: None, threshold: None, critical: true };
        Ok(names.split([',', ';']).filter(|name| !name.trim().is_empty()).map(plain).collect())
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Self::Value, A::Error> {
        let Bounded { name, operator, threshold, critical } =
            Bounded::deserialize(MapAccessDeserializer::new(keys))?;
        let (name, critical) = (kpi_name(&name), critical.unwrap_or(true));
        Ok(vec![Demand { name, operator, threshold, critical }])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut demands = Vec::new();
        while let Some(WrittenKpis(more)) = list.next_element()? {
            demands.extend(more);
        }
        Ok(demands)
    }
}

fn written_operator<'de, D: Deserializer<'de>>(written: D) -> Result<Option<Operator>, D::Error> {
    operator(&String::deserialize(written)?).map(Some).map_err(D::Error::custom)
}

fn threshold<'de, D: Deserializer<'de>>(written: D) -> Result<Option<f64>, D::Error> {
    let text = match Value::deserialize(written)? {
        Value::String(text) => text.trim().to_lowercase(),
        other => other.to_string(),
    };
    let number = text.parse::<bool>().map(f64::from).or_else(|_| text.parse()).ok();
    let invalid = || format!("invalid threshold `{text}`, expected a number such as 0.95");
    number.filter(|number| number.is_finite()).map(Some).ok_or_else(|| D::Error::custom(invalid()))
}
