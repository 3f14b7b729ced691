//! Reads the JSON that a user's gate prints, in each of the shapes that docs/kpis.md lists.

use provost_core::kpi::{Evidence, Kpi, Operator};
use provost_formats::lane::{kpi_name, operator};
use serde_json::{Deserializer, Map, Value};

const MOST_KPIS: usize = 200;
const NAME: &[&str] = &["name", "kpi", "kpi_name", "metric"];
const VALUE: &[&str] = &["value", "actual", "cos"];
const PASS: &[&str] = &["pass", "passed", "pass_bool", "ok"];
const BOUNDS: [(&str, Operator); 3] =
    [("min", Operator::AtLeast), ("max", Operator::AtMost), ("expected", Operator::Equal)];

type Object = Map<String, Value>;

/// A KPI as a gate gives it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Claim {
    pub(crate) name: String,
    pub(crate) value: Option<f64>,
    pub(crate) operator: Option<Operator>,
    pub(crate) threshold: Option<f64>,
    pub(crate) critical: Option<bool>,
    pass: Option<bool>,
    detail: Option<String>,
    evidence: Vec<Evidence>,
}

/// The claims in a gate's output, where each JSON value begins a line. Other lines are skipped.
pub(super) fn read(gate: &str, output: &str) -> Result<Vec<Claim>, String> {
    let output = output.trim_start_matches('\u{feff}');
    let (mut claims, mut from) = (Vec::new(), 0);
    while let Some(start) = pattern!(r"(?m)^[ \t]*(?:\{|\[\s*\{)").find_at(output, from) {
        let mut values = Deserializer::from_str(&output[start.start()..]).into_iter();
        let Some(value) = values.next() else { break };
        let value = value.map_err(|error| format!("what it printed is not valid JSON: {error}"))?;
        collect(gate, &value, &mut claims)?;
        from = start.start() + values.byte_offset();
        if claims.len() > MOST_KPIS {
            return Err(format!("it printed more than {MOST_KPIS} KPIs"));
        }
    }
    if claims.is_empty() {
        let example = r#"{"name": "size_kb", "value": 120, "max": 200}"#;
        return Err(format!("it printed no KPI; print JSON such as {example}"));
    }
    Ok(claims)
}

/// Adds the claims in `value`. One with no name of its own is called `name`.
fn collect(name: &str, value: &Value, claims: &mut Vec<Claim>) -> Result<(), String> {
    let plain = Claim { name: kpi_name(name), ..Claim::default() };
    let object = match value {
        Value::Object(object) => object,
        Value::Array(items) => {
            let mut objects = items.iter().filter(|item| item.is_object());
            return objects.try_for_each(|item| collect(name, item, claims));
        }
        Value::String(_) if number(value).is_none() && truth(value).is_none() => return Ok(()),
        _ => {
            claims.push(plain.valued(value)?);
            return Ok(());
        }
    };
    if let Some(kpis) = field(object, &["kpis"]) {
        // The rest of a receipt is no KPI, but for PEX's `echo` and a verdict on the whole.
        collect(name, kpis, claims)?;
        if let Some(echo) = field(object, &["echo"]).filter(|echo| echo.is_object()) {
            collect("echo_cos", echo, claims)?;
        }
        if field(object, PASS).and_then(truth) == Some(false) {
            claims.push(Claim { pass: Some(false), ..plain });
        }
    } else if is_one_kpi(object) {
        claims.push(plain.filled(object)?);
    } else {
        for (key, value) in object {
            collect(if PASS.contains(&key.as_str()) { name } else { key }, value, claims)?;
        }
    }
    Ok(())
}

fn is_one_kpi(object: &Object) -> bool {
    let has = |keys| field(object, keys).is_some();
    has(VALUE) || has(&["threshold", "min", "max"]) || has(PASS) && has(NAME)
}

/// The first of `keys` that `object` has, in any letter case.
fn field<'v>(object: &'v Object, keys: &[&str]) -> Option<&'v Value> {
    let named = |key: &&str| object.iter().find(|(own, _)| own.trim().eq_ignore_ascii_case(key));
    keys.iter().find_map(named).map(|(_, value)| value)
}

fn truth(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_lowercase).unwrap_or_else(|| value.to_string()).trim() {
        "true" | "pass" | "passed" => Some(true),
        "false" | "fail" | "failed" => Some(false),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite())
}

impl Claim {
    /// With `value`, which must be true if it is a truth value and no other bound is given.
    fn valued(mut self, value: &Value) -> Result<Self, String> {
        if truth(value).is_some() {
            self.threshold = Some(1.0);
        }
        self.value = if value.is_null() { None } else { Some(self.amount("value", value)?) };
        self.pass = value.is_null().then_some(false);
        Ok(self)
    }

    fn filled(mut self, object: &Object) -> Result<Self, String> {
        let given = |keys: &[&str]| field(object, keys).filter(|value| !value.is_null());
        let text = |keys: &[&str]| given(keys).and_then(Value::as_str);
        self.name = text(NAME).map_or(self.name, kpi_name);
        if let Some(value) = field(object, VALUE) {
            self = self.valued(value)?;
        }
        let threshold = given(&["threshold", "expected"]);
        let bounds = threshold.and_then(Value::as_object).unwrap_or(object);
        let mut kept = Vec::new();
        for (key, operator) in BOUNDS {
            if let Some(bound) = field(bounds, &[key]).filter(|bound| !bound.is_null()) {
                kept.push((Some(operator), self.amount(key, bound)?));
            }
        }
        if let Some(threshold) =
            threshold.filter(|_| kept.is_empty() || std::ptr::eq(bounds, object))
        {
            let operator = truth(threshold).map(|_| Operator::Equal);
            kept.push((operator, self.amount("threshold", threshold)?));
        }
        // Of `min` and `max`, the one that is broken stands for both.
        let is_broken = |(operator, bound): &&(Option<Operator>, f64)| {
            operator.zip(self.value).is_some_and(|(operator, value)| !operator.holds(value, *bound))
        };
        if let Some(&(operator, threshold)) = kept.iter().find(is_broken).or(kept.first()) {
            (self.operator, self.threshold) = (operator, Some(threshold));
        }
        if let Some(written) = given(&["operator", "op"]) {
            self.operator = Some(operator(written.as_str().unwrap_or_default())?);
        }
        if let Some(pass) = given(PASS) {
            self.pass = self.pass.or(Some(self.amount("pass", pass)? != 0.0));
        }
        self.critical = given(&["critical"]).and_then(truth);
        self.detail = text(&["detail", "message"]).map(|detail| format!("{detail:.400}"));
        let places = given(&["evidence"]).and_then(Value::as_array).into_iter().flatten();
        self.evidence = places.filter_map(place).collect();
        Ok(self)
    }

    fn amount(&self, key: &str, value: &Value) -> Result<f64, String> {
        let wrong =
            || format!("the {key} of {:.60} is no number: {:.60}", self.name, value.to_string());
        number(value).or_else(|| truth(value).map(f64::from)).ok_or_else(wrong)
    }

    /// The verdict, which is a pass only if the value keeps its bound and the gate agrees.
    pub(crate) fn judge(self, source: &str) -> Kpi {
        let Self { name, value, operator, threshold, critical, pass, detail, evidence } = self;
        let name = format!("{name:.80}");
        let mut detail = detail.unwrap_or_else(|| source.to_owned());
        let bound = (operator.unwrap_or(Operator::AtLeast), threshold.unwrap_or(1.0));
        let kpi = match (value, threshold, pass) {
            (None, None, Some(pass)) => Kpi::holds(&name, pass, detail),
            (None, ..) => Kpi::not_measured(&name, bound, format!("no value {source}")),
            (Some(value), None, Some(true)) => Kpi::at_least(&name, value, value, detail),
            (Some(value), None, None) => {
                Kpi::at_least(&name, value, value, format!("{detail}; it has no threshold"))
                    .advisory()
            }
            (Some(value), _, Some(false))
                if threshold.is_none() || bound.0.holds(value, bound.1) =>
            {
                // With no value, a lane's threshold cannot turn this into a pass.
                let detail = format!("{detail}; the gate says that {value} fails");
                Kpi { value: None, pass: false, ..Kpi::new(&name, value, bound, detail) }
            }
            (Some(value), ..) => {
                if pass == Some(true) && !bound.0.holds(value, bound.1) {
                    detail += "; the gate claims a pass, against its threshold";
                }
                Kpi::new(&name, value, bound, detail)
            }
        };
        Kpi { critical: critical.unwrap_or(kpi.critical), ..kpi }.with(evidence)
    }
}

fn place(written: &Value) -> Option<Evidence> {
    let line = written["line"].as_u64().and_then(|line| usize::try_from(line).ok());
    let path = format!("{:.400}", written["path"].as_str()?);
    Some(Evidence::new(&path, line, written["text"].as_str().unwrap_or_default()))
}
