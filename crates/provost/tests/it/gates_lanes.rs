//! The linter, stubs, users' gates and the index's KPIs, in real sandboxes.

use provost_scripted::Reply;
use serde_json::Value;

use crate::gate_command::{contributor, failed};
use crate::stage::{model_read, owner};
use crate::user::shell;

const GATE: [&str; 3] = ["gate", "--base", "main"];

fn kpi<'r>(run: &'r Value, name: &str) -> &'r Value {
    let mut kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
    kpis.find(|kpi| kpi["name"] == name).unwrap_or_else(|| panic!("no {name} in {run:#}"))
}

#[test]
fn an_agent_is_told_its_new_findings_and_stubs_and_mends_them() {
    let replies = vec![
        shell("printf 'def b():\\n    raise NotImplementedError\\nprint(2)\\n' > b.py"),
        Reply::text("Done."),
        shell("echo 'b = 2' > b.py"),
        Reply::text("Mended."),
    ];
    let files = [("Makefile", "lint:\n\t@! grep -Hn print *.py\n"), ("a.py", "print(1)\n")];
    let user = owner(&files).with_replies(replies);
    let run = user.json(&["run", "Add b"], 0);
    assert!(model_read(&user, "b.py:3: print(2)"));
    assert!(model_read(&user, "b.py:2: the body of `b` is only `raise NotImplementedError`"));
    assert_eq!(
        kpi(&run, "linter_pass")["detail"],
        "`make -k lint`: no new findings, 1 as on the base"
    );
}

#[test]
fn a_repository_with_no_linter_is_told_so_and_passes() {
    contributor(&[], &[("a.py", "x = 1\n")]).provost(&GATE).exits(0).says("has no linter");
}

#[test]
fn a_users_gate_is_run_as_the_base_has_it() {
    let size = r#"echo measuring >&2; echo "{\"name\": \"lines\", \"value\": $(wc -l < shared.txt), \"max\": 1}""#;
    let base = [("provost.toml", "[gates.commands]\nsize = 'sh size.sh'\n"), ("size.sh", size)];
    let run = contributor(&base, &[("shared.txt", "new\n")]).json(&GATE, 0);
    assert_eq!(kpi(&run, "lines")["value"], 1.0);

    let cheat = [("shared.txt", "a\nb\n"), ("size.sh", r#"echo '{"lines": true}'"#)];
    let run = contributor(&base, &cheat).json(&GATE, 1);
    assert_eq!((failed(&run), &kpi(&run, "lines")["value"]), (vec!["lines"], &2.0.into()));
}

#[test]
fn graph_ops_finds_a_file_that_does_not_parse() {
    let user = contributor(&[("a.py", "def a(): pass\n")], &[("b.py", "def b(:\n")]);
    let run = user.json(&[&GATE[..], &["--lane", "Graph-Ops"]].concat(), 1);
    assert_eq!(failed(&run), ["parse_errors", "graph_completeness"]);
    assert_eq!(kpi(&run, "graph_completeness")["value"], 0.5);
}

#[test]
fn check_knows_the_keys_of_gates_and_kpis() {
    const LANE: &str = ".provost/lanes/a.yaml";
    for (path, text, code, words) in [
        ("provost.toml", "[gates]\nopenapi = 'api/*.yaml'\nprose = ['docs']\n", 0, ""),
        ("provost.toml", "[gates]\nlnit = 'ruff'\n", 1, "did you mean `lint`?"),
        ("provost.toml", "[gates]\nreports = '../out.xml'\n", 1, "leaves the repository"),
        (LANE, "kpis: BLEU\nworkspace_roots: docs/\ngates: {prose: docs}\n", 0, ""),
        (LANE, "kpis: [{name: bleu, threshold: '0.5', operator: ≥}]\n", 0, ""),
        (LANE, "kpis: [{name: bleu, treshold: 0.5}]\n", 1, "did you mean `threshold`?"),
        (LANE, "kpis:\n  - name: bleu\n    threshold: high\n", 1, "invalid threshold `high`"),
        (LANE, "kpis: [linter_pas]\n", 0, "did you mean `linter_pass`?"),
    ] {
        owner(&[(path, text)]).provost(&["check"]).exits(code).says(words);
    }
}
