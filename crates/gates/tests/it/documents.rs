//! Which files the gates for OpenAPI and prose measure, and from which tree.

use crate::trial::{DELETED, Files, Trial};

const API: &str = "openapi: 3.1.0\ninfo: {title: T, version: '1'}\npaths: {/a: {$ref: a.yaml}}\n";
const GET: &str = "get: {summary: Read}\n";
const TEXT: &str = "The cat sat on the mat.\n";
const OTHER: &str = "Dogs run and dogs bark\n";

/// The values of two KPIs for each change to `base`.
#[track_caller]
fn check(names: [&str; 2], gates: &str, base: Files<'_>, cases: &[(Files<'_>, [Option<f64>; 2])]) {
    let trial = Trial::on(base);
    let lane = format!("lane: T\nkpis: [{}]\ngates: {{{gates}}}", names.join(", "));
    for (change, values) in cases {
        let kpis = trial.kpis(&lane, change);
        let found = names.map(|name| kpis.iter().find(|kpi| kpi.name == name).unwrap().value);
        assert_eq!(found.map(|it| it.map(f64::round)), *values, "{change:?}: {kpis:#?}");
    }
    assert_eq!(trial.opened.get(), 0);
}

#[test]
fn openapi_documents_are_found_by_what_they_hold() {
    const NAMES: [&str; 2] = ["openapi_valid", "breaking_changes"];
    let [fine, breaking] = [[Some(1.0), Some(0.0)], [Some(1.0), Some(1.0)]];
    let package = ("package.json", r#"{"dependencies": {"openapi": "3.0.0"}}"#);
    let wrong = "openapi: 3.0.0\n";
    let base = [("v1.yml", API), ("a.yaml", GET), ("fixtures/bad.yaml", wrong), package];
    let cases: &[(Files<'_>, _)] = &[
        (&[("code.py", "pass")], fine),
        (&[("a.yaml", "put: {summary: Write}")], breaking),
        (&[("a.yaml", DELETED)], [Some(0.0), Some(1.0)]),
        (&[("v1.yml", DELETED), ("v2.yml", API)], fine),
        (&[("v1.yml", DELETED)], [None, Some(1.0)]),
        (&[("v1.yml", "hidden: true")], [Some(0.0), Some(1.0)]),
        (&[("v1.yml", "{")], [Some(0.0), None]),
        (&[("v2.yml", wrong)], [Some(0.0), Some(0.0)]),
    ];
    check(NAMES, "", &base, cases);

    let base = [("v1.yml", API), ("a.yaml", GET), ("draft.yml", wrong)];
    check(NAMES, "", &base, &[(&[("a.yaml", "get: {}")], fine)]);
    check(NAMES, "openapi: [v1.yml]", &base, &[(&[("draft.yml", DELETED)], fine)]);
    check(NAMES, "", &[package], &[(&[("code.py", "pass")], [None, None])]);
}

#[test]
fn prose_is_held_against_the_reference_of_the_base() {
    const NAMES: [&str; 2] = ["bleu", "readability_grade"];
    let [same, other] = [[Some(1.0), Some(-1.0)], [Some(0.0), Some(-2.0)]];
    let cases: &[(Files<'_>, _)] = &[
        (&[("a.md", TEXT), ("requirements.txt", OTHER)], same),
        (&[("a.md", OTHER), ("reference.txt", OTHER)], other),
        (&[("reference.txt", "The cat sat on the mat!")], [None, None]),
    ];
    check(NAMES, "", &[("reference.txt", TEXT)], cases);

    let (gates, base) = ("prose: [docs], reference: gold", [("gold", TEXT), ("docs/a.md", TEXT)]);
    check(NAMES, gates, &base, &[(&[("notes.md", OTHER)], same), (&[("docs/b.md", OTHER)], other)]);
    check(NAMES, gates, &base[1..], &[(&[("gold", TEXT)], [None, same[1]])]);
}
