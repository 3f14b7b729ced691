//! `provost docs check`, and the gate that keeps a README up with its API.

use serde_json::{Value, json};

use crate::gate_command::{contributor, failed};
use crate::stage::owner;

const META: &str = "type: subsystem_readme
sections:
  api_surface: {required: true}
ai_collaboration:
  change_policy: Update this README if APIs or invariants change.
";
const README: &str = "# Shop\n\n## API Surface (Public)\n\n`total(items)`\n";
const CODE: &str = "def total(items):\n    return sum(items)\n";
const SHOP: [(&str, &str); 3] =
    [("shop/README.meta.yaml", META), ("shop/README.md", README), ("shop/cart.py", CODE)];

#[test]
fn this_repository_passes() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let report = owner(&[]).json(&["-C", root, "docs", "check"], 0);
    assert_eq!((&report["problems"], &report["warnings"]), (&json!([]), &json!([])));
    for file in ["README.md", "README.meta.yaml", "docs/docs-check.md"] {
        assert!(report["files"].as_array().unwrap().contains(&json!(file)), "{file}");
    }
}

#[test]
fn drift_in_the_working_tree_is_told_with_its_place_and_the_code_that_it_contradicts() {
    let user = owner(&SHOP);
    user.provost(&["docs", "check", "shop"]).exits(0).says("2 files checked, no problems");
    user.repo.write("shop/cart.py", "def total(items, tax):\n    return os.getenv('SHOP_TAX')\n");
    let report = user.json(&["docs", "check", "shop"], 1);
    let signature = "the signature of `total` differs from the code's, which also takes `tax`; \
                     shop/cart.py:1 has `def total(items, tax)`";
    let variable = "the code reads the variable `SHOP_TAX`, which no page names; \
                    describe it in shop/README.md";
    let problems = json!([
        {"path": "shop/README.md", "line": 5, "message": signature},
        {"path": "shop/cart.py", "line": 2, "message": variable},
    ]);
    assert_eq!((&report["ok"], &report["problems"]), (&json!(false), &problems));
    user.provost(&["docs", "check", "nowhere"]).exits(2).says("the project has no nowhere");
}

#[test]
fn a_change_to_a_public_api_needs_a_change_to_its_readme() {
    let drift = |run: &Value| {
        let mut kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
        kpis.find(|kpi| kpi["name"] == "readme_drift").cloned()
    };
    let gate = ["gate", "--base", "main", "--test", "true"];
    let inside = "def _sum(items):\n    return sum(items)\n\n\ndef total(\n    items,\n):\n    return _sum(items)\n";
    let user = contributor(&SHOP, &[("shop/cart.py", inside)]);
    assert_eq!(drift(&user.json(&gate, 0)), None);

    user.repo.write("shop/cart.py", CODE.replace("total(items", "total(items, tax=0"));
    user.repo.write("shop/README.md", format!("{README}\n"));
    user.repo.commit_all("Add a tax");
    let run = user.json(&gate, 1);
    assert_eq!(failed(&run), ["readme_drift"]);
    let text = "`total` has another signature, and shop/README.md is as it was";
    assert_eq!(
        drift(&run).unwrap()["evidence"],
        json!([{"path": "shop/cart.py", "line": 1, "text": text}])
    );

    user.repo.write("shop/README.md", README.replace("items", "items, tax=0"));
    user.repo.commit_all("Tell of the tax");
    assert_eq!(drift(&user.json(&gate, 0)).unwrap()["pass"], true);
}

#[test]
fn a_lane_can_reject_new_false_claims_and_bears_with_old_ones() {
    let lane = (".provost/lanes/strict.yaml", "lane: Strict\nkpis: [docs_problems]\n");
    let old = "# Guide\n\nSee [this](gone.md).\n";
    let new = format!("{old}\nSee [that](lost.md).\n");
    let user = contributor(&[lane, ("docs/guide.md", old)], &[("docs/guide.md", &new)]);
    let run = user.json(&["gate", "--base", "main", "--test", "true", "--lane", "Strict"], 1);
    assert_eq!(failed(&run), ["docs_problems"]);
    let mut kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
    let evidence = &kpis.find(|kpi| kpi["name"] == "docs_problems").unwrap()["evidence"];
    assert_eq!((&evidence[0]["line"], &evidence[1]), (&json!(5), &Value::Null));
}
