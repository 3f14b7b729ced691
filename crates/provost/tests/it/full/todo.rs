//! The locked plan beyond its usual way: widenings, planners, merges, contracts and other agents.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use provost_core::evidence::DECLARATION;
use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::stage::{each, model_read, obey, owner, plan, statuses, task};
use crate::todo::{FIX, SHOP, TEST, item, list};
use crate::user::{User, shell};

const ASK: (&str, &str) = (
    ".provost/policies/todo.yaml",
    "{id: no-surprises, priority: 1, actions: [tool.execute], resources: [todo_widen]}",
);

/// A program that drafts a list for `total`, changes `tax` as well, and then prints `wish`.
fn overreach(user: &User, wish: &str, more: &[&str], code: i32) -> Value {
    let draft = list("total");
    let line = format!(
        "if [ \"$PROVOST_TODO\" = draft ]; then echo '{draft}'; \
         else {FIX}; sed -i s/0/1/ shop.py; echo Done: '{wish}'; fi"
    );
    user.json(&[&["run", "Fix", "--todo", TEST, "--command", &line], more].concat(), code)
}

fn failed(run: &Value) -> String {
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
    each(kpis.iter().filter(|kpi| kpi["critical"] == true && kpi["pass"] == false), "name")
}

fn stages(user: &User) -> String {
    each(&user.events("todo"), "stage")
}

#[test]
fn a_widening_is_verified_and_recorded() {
    let user = owner(&[SHOP]);
    let run = overreach(&user, &list("tax"), &[], 0);
    assert_eq!(stages(&user), "asked locked proposed widened compared");
    let todo = &run["evidence"]["tasks"][0]["todo"];
    assert_ne!(todo["widenings"][0]["sha256"], todo["sha256"]);
    assert_eq!(todo["items"][1]["closure"]["written"][0]["first"], 6);
    let message = user.repo.git(&["log", "-1", "--format=%B", run["branch"].as_str().unwrap()]);
    assert!(!message.contains("anchor"), "{message}");

    assert_eq!(failed(&overreach(&user, &list("taks"), &[], 1)), "todo_drift");
    assert_eq!(stages(&user), "asked locked declined compared");
}

#[test]
fn a_policy_sends_a_widening_to_a_person() {
    let user = owner(&[SHOP, ASK]);
    let answered = |key, code| {
        let question = &overreach(&user, &list("tax"), &[], 3)["question"];
        assert!(question["text"].as_str().unwrap().contains("add 2. replace at `tax`"));
        user.provost(&["answer", "last", key]).exits(0);
        user.json(&["resume", "last"], code)
    };
    let todo = &answered("A", 0)["evidence"]["tasks"][0]["todo"];
    assert!(todo["widenings"][0]["approved_by"].as_str().unwrap().starts_with("tester"));
    assert_eq!(failed(&answered("B", 1)), "todo_drift");

    let stopped = overreach(&user, &list("tax"), &["--on-violation=stop"], 1);
    assert_eq!(stopped["status"], "terminated");
    assert_eq!(
        failed(&overreach(&user, &list("tax"), &["--on-violation=refuse"], 1)),
        "todo_drift"
    );
    user.provost(&["accept", "last", "--reason", "It is fine"]).exits(0);
    assert_eq!(user.json(&["report", "last"], 0)["evidence"]["declaration"], Value::Null);
}

#[test]
fn only_a_person_drops_an_item_of_the_plan() {
    let user = owner(&[SHOP]);
    let items = [item("shop.py", "total", "replace"), item("shop.py", "tax", "delete")];
    let file = plan(&user, &[json!({"id": "a", "goal": "Fix", "todo": items})]);
    let line = format!("{FIX}; echo '{{\"drop\": [2]}}'");
    user.provost(&["run", "--plan", &file, TEST, "--command", &line]).exits(3).says("drop 2.");
    user.provost(&["answer", "last", "A"]).exits(0);
    user.provost(&["resume", "last"]).exits(0);
    user.provost(&["report", "last"]).says("dropped  2. delete at `tax`");
}

#[test]
fn three_flawed_drafts_fail_the_task_and_leave_no_edit() {
    let lane = (".provost/lanes/own.yaml", "lane: Code-Impl\nkpis: [todo_open]\nworkflow: own\n");
    let workflow =
        (".provost/workflows/own.yaml", "nodes: [{id: all, action: 'attempt, gates, deliver'}]");
    let user = owner(&[SHOP, lane, workflow]);
    let run = user.json(&["run", "Fix", "--command", FIX], 1);
    assert_eq!((&run["status"], &run["branch"]), (&json!("failed"), &Value::Null));
    assert_eq!(stages(&user), "asked refused refused refused");
    user.provost(&["report", "last"]).says("lane Code-Impl asks for a TODO list, and none was");
}

#[test]
fn tasks_side_by_side_are_each_held_to_their_own_lines() {
    let user = owner(&[SHOP]).with_model(obey);
    let todo = |anchor, action| json!({"todo": [item("shop.py", anchor, action)]});
    let file = plan(
        &user,
        &[
            task("a", "sed -i '1i A = 1\\nB = 2\\nC = 3' shop.py", todo("total", "insert")),
            task("b", "sed -i s/0/9/ shop.py", todo("6", "replace")),
            task("c", "true", json!({"deps": ["a"], "todo": [item("shop.py", "D = 4", "delete")]})),
        ],
    );
    let run = user.json(&["run", "--plan", &file, TEST], 1);
    assert_eq!(statuses(&run), "completed completed failed");
    assert_eq!(
        (&run["tasks"][2]["attempts"], &run["evidence"]["verdict"]),
        (&json!(0), &json!("incomplete"))
    );
}

#[test]
fn a_planners_list_is_checked_and_its_agent_mends_one_that_went_stale() {
    let submit = |anchor| {
        let first = task("a", FIX, json!({"todo": [item("shop.py", anchor, "replace")]}));
        let stale = [item("shop.py", "return max(prices)", "replace")];
        let second = json!({"id": "b", "goal": "Second", "deps": ["a"], "todo": stale});
        Reply::tool("submit_plan", json!({"tasks": [first, second]}))
    };
    let user = owner(&[SHOP]).with_model(move |request: &Request| match request.turn() {
        turn if request.body["tools"].to_string().contains("submit_plan") => {
            submit(if turn == 0 { "totl" } else { "total" })
        }
        _ if request.first_user_text().contains('«') => obey(request),
        0 => Reply::text(list("total")),
        1 => shell("sed -i s/sum/min/ shop.py"),
        _ => Reply::text("Done."),
    });
    let prd = user.file("PRD.md", "# Totals\n\nMend them.\n");
    let run = user.json(&["run", "--file", &prd, "--yes", TEST], 0);
    assert!(model_read(&user, "task `a`, TODO 1: shop.py has no `totl`"));
    let lists = run["evidence"]["tasks"].as_array().unwrap().iter().map(|task| &task["todo"]);
    assert_eq!(each(lists, "origin"), "plan agent");
}

#[test]
fn a_follow_up_lists_only_its_own_edits() {
    let user = owner(&[SHOP]);
    overreach(&user, &list("tax"), &[], 0);
    let draft = list("tax");
    let line = format!("[ \"$PROVOST_TODO\" = draft ] && echo '{draft}' || sed -i s/1/2/ shop.py");
    let run = user.json(&["run", "--continue", "last", "More", "--command", &line], 0);
    assert_eq!(stages(&user), "asked locked compared");
    assert_eq!(run["evidence"]["declaration"], DECLARATION);

    // It does not vouch for the drift of a run that was rejected.
    overreach(&user, "", &[], 1);
    let run = user.json(&["run", "--continue", "last", "More", "--command", &line], 0);
    assert_eq!(run["evidence"]["declaration"], Value::Null);
}

#[test]
fn a_third_party_agent_drafts_in_its_last_reply() {
    const AGENT: &str = r#"#!/usr/bin/env python3
import http.client, json, os, subprocess, sys
body = {"model": sys.argv[1], "max_tokens": 99, "messages": [{"role": "user", "content": sys.argv[2]}]}
gateway = http.client.HTTPConnection(os.environ["MINE_URL"].removeprefix("http://"))
gateway.request("POST", "/v1/messages", json.dumps(body), {"x-api-key": os.environ["MINE_KEY"]})
subprocess.run(json.load(gateway.getresponse())["content"][0]["text"].split("\n")[0], shell=True)
"#;
    let user = owner(&[SHOP]).with_model(|request| match request.first_user_text() {
        text if text.contains("This TODO list is locked") => Reply::text(FIX),
        _ => Reply::text(format!("true\n{}", list("total"))),
    });
    let program = user.file("apps/mine", AGENT);
    fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    let profile = format!(
        "program = {program:?}\nmodels = ['anthropic/claude-sonnet-4-6']\n\
         headless = ['{{model}}', '{{task}}']\nenv = {{MINE_URL = '{{url}}', MINE_KEY = '{{token}}'}}\n"
    );
    user.file("provost/agents/mine.toml", profile);
    let run = user.json(&["run", "Fix", "--agent=mine", "--todo", TEST], 0);
    assert_eq!(run["evidence"]["declaration"], DECLARATION);
}

#[test]
fn a_contract_asks_for_three_kinds_of_test_and_a_flag() {
    const META: &str = "ai_collaboration:
  requires: [positive_tests, negative_tests, regression_tests, feature_flag]
  flag_prefix: SHOP_ENABLE_
";
    const OLD: &str = "import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):
    def test_tax(self):\n        self.assertEqual(shop.tax(), 0)\n";
    const NEW: &str = "
    def test_sum(self):\n        self.assertEqual(shop.total([1, 2], SHOP_ENABLE_SUM=True), 3)\n
    def test_none(self):\n        self.assertRaises(TypeError, shop.total, None)\n";
    let user = owner(&[SHOP, ("README.meta.yaml", META), ("test_shop.py", OLD), ("new.txt", NEW)]);
    let run = |line: &str, code| {
        user.json(&["run", "Fix", "--test=python3 -B -m unittest -v", "--command", line], code)
    };
    assert_eq!(failed(&run(FIX, 1)), "positive_tests negative_tests feature_flag");
    user.provost(&["report", "last"]).says("README.meta.yaml:2 asks").says("SHOP_ENABLE_NAME");
    run("echo new > shared.txt", 0);
    let flagged =
        "s/(prices):/(prices, SHOP_ENABLE_SUM=False):/; s/max/(sum if SHOP_ENABLE_SUM else max)/";
    run(&format!("sed -i '{flagged}' shop.py; cat new.txt >> test_shop.py"), 0);
    user.provost(&["report", "last"]).says(DECLARATION);
}

#[test]
fn a_one_line_task_takes_no_further_step_or_call() {
    let user = owner(&[SHOP]).with_replies(vec![shell(FIX), Reply::text("Done.")]);
    assert!(!user.provost(&["run", "Fix", TEST]).exits(0).stdout.contains("APPROVED"));
    assert_eq!(user.server().requests().len(), 2);
    assert!(!model_read(&user, "TODO list"));
    let steps = each(&user.events("step_started"), "step");
    assert_eq!(steps, "lock_scope baseline attempt gates deliver done");
    user.provost(&["report", "last"]).says("the scope is that of lane Code-Impl").says(DECLARATION);
}

#[test]
fn the_test_that_an_item_names_has_to_pass() {
    let suite = "echo 1..1; echo 'ok 1 - adds_up'\n";
    let user = owner(&[SHOP, ("suite.sh", suite)]);
    let run = |test: &str, more: &[&str]| {
        let mut item = item("shop.py", "total", "replace");
        item["test"] = test.into();
        let file = plan(&user, &[json!({"id": "a", "goal": "Fix", "todo": [item]})]);
        user.provost(&[&["run", "--plan", &file, "--command", FIX], more].concat())
    };
    run("adds_up", &["--test=sh suite.sh"]).exits(0);
    user.provost(&["report", "last"]).says("It adds up. (test: adds_up)");
    run("carries", &["--test=sh suite.sh"]).exits(1).says("carries did not run");
    run("adds_up", &[]).exits(1).says("no command runs them");
}
