//! The locked plan: a TODO list from its draft to the declaration.

use provost_core::evidence::DECLARATION;
use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::stage::{each, model_read, owner, plan};
use crate::user::shell;

pub(crate) const SHOP: (&str, &str) =
    ("shop.py", "def total(prices):\n    return max(prices)\n\n\ndef tax():\n    return 0\n");
pub(crate) const FIX: &str = "sed -i s/max/sum/ shop.py";
pub(crate) const TEST: &str = "--test=grep -q def shop.py";

pub(crate) fn item(file: &str, anchor: &str, action: &str) -> Value {
    json!({"file": file, "anchor": anchor, "action": action, "expect": "It adds up."})
}

pub(crate) fn list(anchor: &str) -> String {
    json!({"todo": [item("shop.py", anchor, "replace")]}).to_string()
}

#[test]
fn a_draft_is_mended_locked_and_closed_before_the_declaration() {
    let user = owner(&[SHOP]).with_replies(vec![
        shell("echo early > shared.txt"),
        Reply::text(list("totl")),
        Reply::text(format!("My plan:\n```json\n{}\n```", list("total"))),
        shell(FIX),
        Reply::text("It sums now."),
    ]);
    user.provost(&["run", "Fix the total", "--todo", "--attempts=1", TEST])
        .exits(0)
        .says("the TODO list is locked as")
        .says(&format!("APPROVED. {DECLARATION}"));
    assert!(model_read(&user, "shop.py has no `totl` (did you mean `total`?)"));
    assert_eq!(each(&user.events("todo"), "stage"), "asked refused locked compared");

    let run = user.json(&["status", "last"], 0);
    assert_eq!(user.delivered(&run, "shared.txt"), "old");
    let closure = &run["evidence"]["tasks"][0]["todo"]["items"][0]["closure"];
    assert_eq!(closure["written"], json!([{"first": 2, "last": 2}]));
    user.provost(&["report", "last"])
        .says("closed  1. replace at `total` in shop.py:1-2: It adds up.")
        .says("pass  Operational readiness");
    user.provost(&["replay", "last"]).exits(0);
}

#[test]
fn a_stated_list_is_verified_first_and_each_gap_gets_its_fixes() {
    let user = owner(&[SHOP]);
    let run = |anchor| {
        let items = [item("shop.py", anchor, "replace"), item("NEWS", "", "create")];
        let file = plan(&user, &[json!({"id": "a", "goal": "Fix", "todo": items})]);
        user.provost(&[
            "run",
            "--plan",
            &file,
            "--command",
            &format!("{FIX}; sed -i s/0/1/ shop.py"),
        ])
    };
    run("sum").exits(2).says("task `a`, TODO 1: shop.py has no `sum`").says("plan.json:1");
    run("total").exits(1).says("shop.py:6: no item's anchor").says("item 2 is open: create NEWS");

    let report = user.provost(&["report", "last"]).says("GAP   Implementation compliance");
    let report = report.says("fix: take the changes back").says("gap: tested: no test ran");
    assert!(!report.says("INCOMPLETE. 3 gaps").stdout.contains(DECLARATION));
}
