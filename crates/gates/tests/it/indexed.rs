//! Vector-Ops and Graph-Ops, from the code index and from a probe.

use serde_json::json;

use crate::trial::{Trial, places};

const GOOD: &str = "def total(rows):\n    return sum(rows)\n";
const BROKEN: &str = "x = 1\ndef total(rows:\n";

#[test]
fn the_graph_is_that_of_the_delivered_tree() {
    let trial = Trial::on(&[("a.py", GOOD), ("b.py", GOOD), ("old.py", BROKEN), ("notes.md", "(")]);
    let values = |change| {
        let kpis = trial.kpis("lane: Graph-Ops", change);
        (
            kpis.iter().map(|kpi| (kpi.value.unwrap(), kpi.pass)).collect::<Vec<_>>(),
            places(&kpis[0]),
        )
    };
    assert_eq!(values(&[("old.py", GOOD)]), (vec![(0.0, true), (1.0, true)], vec![]));
    assert_eq!(values(&[("c.rs", "fn a() {}")]), (vec![(0.0, true), (0.75, false)], vec![]));
    assert_eq!(
        values(&[("c.py", BROKEN), (".gitignore", "c.py")]),
        (vec![(1.0, false), (0.5, false)], vec!["c.py:2".to_owned()])
    );
}

#[test]
fn with_no_source_the_graph_is_not_measured() {
    let kpis = Trial::on(&[("a.md", "A")]).kpis("kpis: graph_completeness", &[("b.md", "B")]);
    assert!(kpis[0].blocks() && kpis[0].detail.contains("`gates.probe`"), "{kpis:?}");
}

#[test]
fn the_index_takes_in_the_change_and_is_searched() {
    let trial = Trial::on(&[("a.py", GOOD)]);
    trial.kpis("lane: Vector-Ops", &[("b.py", "x = 1")]);
    let kpis = trial.kpis("lane: Vector-Ops", &[("b.py", "def mean(): pass")]);
    let bounds: Vec<_> = kpis.iter().map(|kpi| (kpi.name.as_str(), kpi.threshold)).collect();
    assert_eq!(bounds, [("index_freshness_sec", 120.0), ("query_latency_p95_ms", 50.0)]);
    assert!(kpis.iter().all(|kpi| kpi.value > Some(0.0)), "{kpis:?}");
    assert!(kpis[0].detail.ends_with("all 2 files; 1 had to be parsed"), "{kpis:?}");
}

#[test]
fn a_probe_gives_the_values_and_never_the_bounds() {
    let trial = Trial::on(&[("a.py", GOOD)]);
    for (line, expected) in [
        (
            r#"echo '{"index_freshness": 30, "query_latency_p95_ms": 50}'"#,
            [(Some(30.0), true), (Some(50.0), true)],
        ),
        (
            r#"echo '{"index_freshness_sec": {"value": 121, "max": 999, "pass": true}}'"#,
            [(Some(121.0), false), (None, false)],
        ),
        (
            r#"echo '{"index_freshness_sec": 1, "query_latency_p95_ms": 1}'; false"#,
            [(None, false); 2],
        ),
    ] {
        let lane = json!({"lane": "Vector-Ops", "gates": {"probe": line}}).to_string();
        let kpis = trial.kpis(&lane, &[("b.py", GOOD)]);
        assert_eq!(
            kpis.iter().map(|kpi| (kpi.value, kpi.pass)).collect::<Vec<_>>(),
            expected,
            "{line}"
        );
    }
}
