//! The metrics that there are, and Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;

/// The upper bounds of a histogram's buckets, in seconds.
const BOUNDS: [f64; 7] = [0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Metric {
    Build,
    Runs,
    Damaged,
    Tasks,
    Questions,
    FailedKpis,
    Spend,
    Reserved,
    Calls,
    Tokens,
    AuditFaults,
    AuditTime,
    Requests,
    RequestSeconds,
    Deliveries,
    Messages,
}

/// Numbers, by their metric and the values of its labels.
#[derive(Default)]
pub(super) struct Samples(BTreeMap<(Metric, Vec<String>, Part), f64>);

/// Which of a series' numbers one is. Only a histogram has several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Whole,
    Bucket(usize),
    Sum,
    Count,
}

impl Metric {
    /// Its name, type, labels and meaning. Sums over runs are gauges, as a run can be forgotten.
    #[rustfmt::skip]
    fn described(self) -> (&'static str, &'static str, &'static [&'static str], &'static str) {
        const IN: &str = "repository";
        match self {
            Self::Build => ("build_info", "gauge", &["version"], "The server's version"),
            Self::Runs => ("runs", "gauge", &[IN, "status"], "Runs in the ledger"),
            Self::Damaged => ("damaged_runs", "gauge", &[IN], "Runs that cannot be read"),
            Self::Tasks => ("tasks", "gauge", &[IN, "lane", "status"], "The tasks of all runs"),
            Self::Questions => ("open_questions", "gauge", &[IN], "Questions that await a person"),
            Self::FailedKpis => ("failed_kpis", "gauge", &[IN, "kpi"], "Tasks that fail a critical KPI"),
            Self::Spend => ("spend_usd", "gauge", &[IN, "lane"], "The receipts of all runs"),
            Self::Reserved => ("reserved_usd", "gauge", &[IN], "Money set aside for calls in flight"),
            Self::Calls => ("model_calls", "gauge", &[IN], "The model calls of all runs"),
            Self::Tokens => ("tokens", "gauge", &[IN, "direction"], "The tokens of those calls"),
            Self::AuditFaults => ("audit_faults", "gauge", &[IN], "What the latest audit found"),
            Self::AuditTime => ("audit_timestamp_seconds", "gauge", &[IN], "When it began"),
            Self::Requests => ("http_requests_total", "counter", &["method", "route", "status"], "Requests"),
            Self::RequestSeconds => ("http_request_duration_seconds", "histogram", &["route"], "Time to a reply's head"),
            Self::Deliveries => ("webhook_deliveries_total", "counter", &["webhook", "outcome"], "Inbound deliveries"),
            Self::Messages => ("webhook_messages_total", "counter", &["webhook", "outcome"], "Tries of outbound messages"),
        }
    }
}

impl Samples {
    pub(super) fn add<const N: usize>(
        &mut self,
        metric: Metric,
        labels: [impl Into<String>; N],
        value: f64,
    ) {
        *self.0.entry((metric, labels.map(Into::into).into(), Part::Whole)).or_default() += value;
    }

    /// Adds one value to a histogram that has one label.
    pub(super) fn observe(&mut self, metric: Metric, label: &str, value: f64) {
        let buckets = BOUNDS.iter().enumerate();
        let buckets = buckets.map(|(at, bound)| (Part::Bucket(at), f64::from(value <= *bound)));
        for (part, more) in buckets.chain([(Part::Sum, value), (Part::Count, 1.0)]) {
            *self.0.entry((metric, vec![label.to_owned()], part)).or_default() += more;
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (series, value) in &other.0 {
            *self.0.entry(series.clone()).or_default() += value;
        }
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut headed = None;
        for ((metric, values, part), number) in &self.0 {
            let (name, kind, labels, help) = metric.described();
            if headed.replace(metric) != Some(metric) {
                writeln!(f, "# HELP provost_{name} {help}.\n# TYPE provost_{name} {kind}")?;
            }
            let pair = |(label, value): (&&str, &String)| {
                let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
                format!("{label}=\"{value}\"")
            };
            let labels = labels.iter().zip(values).map(pair).collect::<Vec<_>>().join(",");
            let (suffix, bound) = match *part {
                Part::Whole => ("", String::new()),
                Part::Bucket(at) if BOUNDS[at].is_infinite() => ("_bucket", ",le=\"+Inf\"".into()),
                Part::Bucket(at) => ("_bucket", format!(",le=\"{}\"", BOUNDS[at])),
                Part::Sum => ("_sum", String::new()),
                Part::Count => ("_count", String::new()),
            };
            writeln!(f, "provost_{name}{suffix}{{{labels}{bound}}} {number}")?;
        }
        Ok(())
    }
}

#[test]
fn labels_stay_text_and_buckets_add_up() {
    let mut samples = Samples::default();
    samples.add(Metric::Calls, ["a\"} 1\n\\"], 2.0);
    [0.01, 60.0].into_iter().for_each(|it| samples.observe(Metric::RequestSeconds, "/", it));
    let text = samples.to_string();
    for line in [
        r#"provost_model_calls{repository="a\"} 1\n\\"} 2"#,
        r#"provost_http_request_duration_seconds_bucket{route="/",le="0.005"} 0"#,
        r#"provost_http_request_duration_seconds_bucket{route="/",le="10"} 1"#,
        r#"provost_http_request_duration_seconds_bucket{route="/",le="+Inf"} 2"#,
        r#"provost_http_request_duration_seconds_sum{route="/"} 60.01"#,
    ] {
        assert!(text.lines().any(|it| it == line), "{text}");
    }
}
