//! Task classes, and a lane's limits.

mod hidden;

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::stage::{model_read, obey, owner, plan, statuses, task};
use crate::user::{patch, shell};

const NEW_FILE: &str = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x = 1\n";

/// The names of the first task's KPIs that failed. An advisory one that was not measured did not.
fn failed(run: &Value) -> Vec<&str> {
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
    let counts = |kpi: &&Value| kpi["critical"] == true || !kpi["value"].is_null();
    let failed = kpis.filter(counts).filter(|kpi| kpi["pass"] == false);
    failed.map(|kpi| kpi["name"].as_str().unwrap()).collect()
}

fn changed(run: &Value) -> Vec<&str> {
    let changes = run["changes"].as_array().unwrap().iter();
    changes.map(|change| change["path"].as_str().unwrap()).collect()
}

fn by_command<'a>(lane: &'a str, line: &'a str) -> [&'a str; 6] {
    ["run", "Do it", "--lane", lane, "--command", line]
}

#[test]
fn an_audit_delivers_its_last_words_and_nothing_else() {
    let replies = vec![patch(NEW_FILE), shell("echo x > shared.txt"), Reply::text("One\nflaw.")];
    let user = owner(&[]).with_replies(replies);
    let before = user.repo.fingerprint();
    let run = user.json(&["run", "Look", "--lane", "audit", "--test", "false"], 0);
    assert_eq!((&run["status"], &run["branch"]), (&json!("completed"), &Value::Null));
    assert_eq!(run["tasks"][0]["report"], "One\nflaw.");
    assert_eq!(run["untested"], false);
    assert_eq!(failed(&run), ["changes_dropped"]);
    assert!(model_read(&user, "there is no tool `fs_patch`"));
    assert!(user.events("tested").is_empty());
    assert_eq!(user.repo.fingerprint(), before);
    user.provost(&["report", "last"]).exits(0).says("One\nflaw.");
}

#[test]
fn a_commands_output_is_its_report_unless_it_is_empty_or_an_error() {
    let user = owner(&[]);
    user.provost(&by_command("Explain", "rev shared.txt")).exits(0).says("dlo\n\ncompleted");
    let run = user.json(&by_command("brainstorm", "touch idea"), 1);
    assert_eq!(failed(&run), ["report_words", "changes_dropped"]);
    assert_eq!(run["branch"], Value::Null);
    assert_eq!(failed(&user.json(&by_command("audit", "cat nothing"), 1)), ["agent_finished"]);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_spec_comes_alone_and_its_implementation_with_tests_and_docs() {
    let user = owner(&[]).with_model(obey);
    user.provost(&["run", "Build it", "--lane", "implement_spec"]).exits(2).says("needs a spec");
    assert!(user.server().requests().is_empty());

    let spec = "mkdir -p docs/specs; echo must > docs/specs/a.md";
    let run = user.json(&by_command("create_spec", &format!("{spec}; echo x > code.sh")), 1);
    assert_eq!((failed(&run), changed(&run)), (vec!["scope_drift"], vec!["docs/specs/a.md"]));

    let whole = "echo x | tee code.sh code_test.sh README.md";
    let tasks = [
        task("think", "true", json!({"lane": "brainstorm"})),
        task("spec", spec, json!({"lane": "create_spec", "deps": ["think"]})),
        task("build", whole, json!({"lane": "implement_spec", "deps": ["spec"]})),
    ];
    let run = user.json(&["run", "--plan", &plan(&user, &tasks)], 0);
    assert_eq!(statuses(&run), "completed completed completed");
    assert!(model_read(&user, "The task `think` reported:"));
    assert!(model_read(&user, "The spec is docs/specs/a.md."));

    user.repo.git(&["merge", run["branch"].as_str().unwrap()]);
    let line = "echo y | tee -a code.sh docs/specs/a.md; rm code_test.sh";
    let run = user.json(&by_command("implement_spec", line), 1);
    assert_eq!(failed(&run), ["tests_changed", "docs_changed"]);
}

#[test]
fn a_change_of_class_is_a_question() {
    for (key, lane, files) in [("A", "one_off", vec!["new.py"]), ("B", "audit", vec![])] {
        let ask = Reply::tool("change_class", json!({"class": "one_off", "reason": "A typo."}));
        let user = owner(&[]).with_replies(vec![ask, patch(NEW_FILE), Reply::text("Done.")]);
        let run = user.json(&["run", "Look", "--lane", "audit"], 3);
        assert_eq!(run["question"]["kind"], "class");
        user.provost(&["answer", "last", key]).exits(0);
        let run = user.json(&["resume", "last"], 0);
        assert_eq!((&run["tasks"][0]["lane"], changed(&run)), (&json!(lane), files));
        assert_eq!(run["tasks"][0]["attempts"], 1);
    }
}

#[test]
fn invariants_are_protected_in_every_lane_and_roots_bound_writes() {
    let user = owner(&[(".provost/lanes/own.yaml", "workspace_roots: [lib/]\n")]);
    let run = user.json(&by_command("own", "mkdir lib; touch lib/INVARIANTS.md"), 3);
    assert_eq!(run["question"]["kind"], "protected_file");
    assert_eq!(failed(&user.json(&by_command("own", "touch outside"), 1)), ["scope_drift"]);
}

#[test]
fn limits_hold_and_the_rest_is_named() {
    let lane = "limits: {max_parallel: 1, max_cpu_pct: 1, max_exec_seconds: 600}\n\
                fs_ops: {patch_only: true}\n";
    let user = owner(&[(".provost/lanes/narrow.yaml", lane)]);
    let tasks = ["a", "b"].map(|id| task(id, "", json!({"lane": "narrow"})));
    let args = ["run", "--plan", &plan(&user, &tasks), "--command", "nproc > $PROVOST_TASK_ID"];
    let run = user.json(&args, 0);
    assert_eq!(user.delivered(&run, "a"), "1");
    let seq = |kind, nth: usize| user.events(kind)[nth]["seq"].as_u64().unwrap();
    assert!(seq("task_ended", 0) < seq("task_started", 1));
    let notices = run["notices"].to_string();
    assert!(notices.contains("fs_ops.patch_only, limits.max_exec_seconds"), "{notices}");
}

#[test]
fn patch_only_leaves_the_builtin_agent_its_patches_and_listed_programs() {
    let lane = "commands: {allow: [tee, ls, [git, add, '*'], [git, commit, -m, '*']]}\n\
                fs_ops: {patch_only: true}\n";
    let user = owner(&[(".provost/lanes/strict.yaml", lane)]).with_replies(vec![
        shell("ls > by-shell"),
        shell("sh -c 'ls > by-sh'"),
        shell("tee by-tee"),
        shell("ls 'shared.txt' 2>&1"),
        patch(NEW_FILE),
        Reply::tool("git_commit", json!({"message": "Add x"})),
        Reply::text("Done."),
    ]);
    let run = user.json(&["run", "Add x", "--lane", "strict"], 0);
    assert_eq!(changed(&run), ["new.py"]);
    let results = user.events("tool_result");
    let went_through: Vec<_> = results.iter().map(|result| result["ok"] == true).collect();
    assert_eq!(went_through, [false, false, false, true, true, true]);
    assert!(!run["notices"].to_string().contains("patch_only"));
}

#[test]
fn every_builtin_lane_loads() {
    let names = "Code-Impl Code-API-Design Data-Schema Data-Loader Vector-Ops Graph-Ops Narrative \
                 brainstorm create_spec implement_spec audit explain one_off";
    let usual = provost_formats::lane::builtin(provost_core::limits::Limits::default()).unwrap();
    for name in names.split(' ') {
        let lane = provost_formats::lane::builtin_named(name, &usual).unwrap().unwrap().lane;
        assert_eq!(lane.name.as_str(), name);
        assert_eq!(lane.protected.partition(["a/INVARIANTS.md", ".provost/x", "a.md"]).1, ["a.md"]);
    }
}
