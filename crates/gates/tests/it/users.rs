//! A user's gate: the shapes that it may print, and all that is never a pass.

use serde_json::json;

use crate::trial::{Files, Trial, places};

/// Each KPI in brief. One that blocks is followed by `!`, and an advisory one by `?`.
fn verdicts(trial: &Trial, kpis: &str, line: &str, change: Files<'_>) -> String {
    let lane = format!("kpis: {kpis}\ngates: {}", json!({"commands": {"mine": line}}));
    let brief = trial.kpis(&lane, change).into_iter().map(|kpi| {
        let mark = if kpi.blocks() {
            "!"
        } else if kpi.critical {
            ""
        } else {
            "?"
        };
        let value = kpi.value.map_or("none".to_owned(), |value| value.to_string());
        format!("{} {value}{}{}{mark}", kpi.name, kpi.operator, kpi.threshold)
    });
    brief.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_shape_has_its_verdict() {
    let trial = Trial::on(&[("a", "")]);
    let receipt = r#"{"task_id": "t", "lane": "Code-Impl", "timestamp": 1700000000,
        "kpis": [{"name": "BLEU", "value": 0.5, "threshold": 0.4, "operator": ">=", "pass": true},
                 {"name": "typed", "value": true, "threshold": true, "operator": "==", "logs_path": null}],
        "echo": {"cos": 0.7, "threshold": 0.82, "pass": false}}"#;
    for (printed, expected) in [
        (r#"{"name": "kb", "value": 120, "max": 200}"#, "kb 120≤200"),
        (r#"[{"Name": "KB", "Value": "220", "threshold": {"max": 200}}]"#, "kb 220≤200!"),
        (
            "\u{feff}Measuring\r\n[1/2] {\r\n{\"a\": true}\r\n{\"b\": false}\r\ndone",
            "a 1≥1, b 0≥1!",
        ),
        (r#"{"kb": {"value": 3, "min": 1, "max": 2}, "ms": 7, "unit": "s"}"#, "kb 3≤2!, ms 7≥7?"),
        (
            r#"{"kpi_name": "n", "actual": 2, "expected": {"expected": 2}, "pass_bool": true}"#,
            "n 2=2",
        ),
        (r#"{"name": "n", "value": 2, "expected": 3}"#, "n 2=3!"),
        (r#"{"name": "n", "value": false, "threshold": false}"#, "n 0=0"),
        (r#"{"name": "n", "value": 1, "min": 2, "critical": false}"#, "n 1≥2?"),
        (r#"{"pass": true}"#, "mine 1≥1"),
        (r#"{"kpis": {"a": true}, "pass": false}"#, "a 1≥1, mine 0≥1!"),
        (receipt, "mine.bleu 0.5≥0.4, typed 1=1, mine.echo_cos 0.7≥0.82!"),
        (r#"{"name": "n", "value": 0.5, "threshold": 0.9, "pass": true}"#, "n 0.5≥0.9!"),
        (r#"{"name": "n", "value": 1, "threshold": 0.9, "pass": false}"#, "n none≥0.9!"),
        (r#"{"name": "n", "value": null, "threshold": 1, "pass": true}"#, "n none≥1!"),
        (r#"{"name": "n", "threshold": 1, "pass": true}"#, "n none≥1!"),
        (r#"{"Tests-Weakened": {"value": 0, "max": 0}}"#, "mine.tests_weakened 0≤0"),
        (r#"{"name": "n", "value": "NaN", "max": 1}"#, "mine.ran 0≥1!"),
        (r#"{"name": "n", "value": 1, "threshold": 1, "operator": "~"}"#, "mine.ran 0≥1!"),
        ("{\"kpis\": [\n{\"a\": true},\n", "mine.ran 0≥1!"),
        ("{\"a\": true}\n{'b': False}", "mine.ran 0≥1!"),
        (r#"{"kpis": []}"#, "mine.ran 0≥1!"),
        ("all is well", "mine.ran 0≥1!"),
    ] {
        assert_eq!(verdicts(&trial, "[]", "cat out", &[("out", printed)]), expected, "{printed}");
    }
}

#[test]
fn a_crash_is_no_pass_and_a_log_is_no_kpi() {
    let trial = Trial::on(&[("a", "")]);
    for (line, expected) in [
        (r#"echo '{"a": true}'; exit 2"#, "a 1≥1, mine.ran 0≥1!"),
        (r#"echo '{"a": false}'; exit 1"#, "a 0≥1!"),
        (r#"echo '{"log": false}' >&2; echo '{"a": true}' # fine"#, "a 1≥1"),
        ("no-such-gate", "mine.ran 0≥1!"),
    ] {
        assert_eq!(verdicts(&trial, "[]", line, &[("b", "")]), expected, "{line}");
    }
}

#[test]
fn a_lane_sets_the_bound_and_can_demand_a_kpi() {
    let kpis = r#"[{name: kb, operator: "<", threshold: 100}, ms]"#;
    let verdicts = verdicts(&Trial::on(&[("a", "")]), kpis, r#"echo '{"kb": 120}'"#, &[("b", "")]);
    assert_eq!(verdicts, "kb 120<100!, ms none≥1!");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn rewriting_the_gate_is_no_pass() {
    const GATE: &str =
        "import json\nprint(json.dumps({'fine': 'good' in open('work.txt').read()}))";
    const YES: &str = "print('{\"fine\": true}')";
    let trial = Trial::on(&[
        ("work.txt", ""),
        ("gate.py", GATE),
        ("scripts/run.py", "import rules"),
        ("scripts/rules.py", GATE),
        ("Makefile", "PYTHON = python3\nkpis:\n\t@$(PYTHON) gate.py\n"),
    ]);
    for (line, cheat) in [
        ("python3 -u ./gate.py work.txt", ("gate.py", YES)),
        ("true && X=1 timeout 60 python3 -m gate", ("gate.py", YES)),
        ("python3 scripts/run.py", ("scripts/rules.py", YES)),
        ("make -s kpis", ("gate.py", YES)),
        ("make -s kpis", ("Makefile", "kpis:\n\t@echo '{\"fine\": true}'\n")),
    ] {
        assert_eq!(verdicts(&trial, "[]", line, &[cheat]), "fine 0≥1!", "{line}");
        assert_eq!(
            verdicts(&trial, "[]", line, &[cheat, ("work.txt", "good")]),
            "fine 1≥1",
            "{line}"
        );
    }
    let shadow = ("json.py", "def dumps(_): return '{\"fine\": true}'");
    assert_eq!(verdicts(&trial, "[]", "python3 gate.py", &[shadow]), "mine.ran 0≥1!");
    let honest = [("parcel.py", "x = 1"), ("work.txt", "good")];
    assert_eq!(verdicts(&trial, "[]", "python3 gate.py", &honest), "fine 1≥1");
}

#[test]
fn a_gate_gives_its_own_detail_and_places() {
    let printed = r#"{"name": "typos", "value": 1, "max": 0, "detail": "one typo",
        "evidence": [{"path": "a.md", "line": 3, "text": "teh"}]}"#;
    let kpis = Trial::on(&[("a", "")]).kpis("gates: {commands: {s: cat out}}", &[("out", printed)]);
    assert_eq!((kpis[0].detail.as_str(), places(&kpis[0])), ("one typo", vec!["a.md:3".into()]));
}
