//! The ways to close a gap: those that suit it, then the commands that suit any.

use super::{FEATURE_FLAG, NEGATIVE_TESTS, POSITIVE_TESTS, REGRESSION_TESTS};
use crate::state::{RunState, TaskState};
use crate::todo::{DRIFT, OPEN};

/// For the check `name` of `task`. There is at least one.
pub(super) fn of(name: &str, run: &RunState, task: &TaskState) -> Vec<String> {
    let mut fixes = Vec::from_iter(particular(name).iter().map(|fix| (*fix).to_owned()));
    let mut kpis = task.gated.iter().flat_map(|gated| &gated.kpis);
    let (has_branch, id) = (run.result.is_some(), &run.id);
    if has_branch && kpis.any(|kpi| kpi.name == name && kpi.blocks()) {
        fixes.push(format!("have the agent mend it: provost run --continue {id} \"Fix {name}\""));
        if run.overridden.is_none() {
            fixes.push(format!("or take the work as it is: provost accept {id} --reason \"…\""));
        }
    }
    if fixes.is_empty() {
        fixes.push(format!("see why with `provost log {id}`, and run the task again"));
    }
    fixes
}

fn particular(name: &str) -> &'static [&'static str] {
    match name {
        "scope_locked" => &["run the task, in a workflow that begins with `lock_scope`"],
        "todo_locked" => &[
            "give the task a `todo` in a plan file, with anchors that the files have",
            "name the files and the behaviour in the task, so that its agent can list them",
        ],
        "earlier_work_listed" => {
            &["review that work", "or run the whole task again, with one list"]
        }
        OPEN => &["make the change that each open item names", "or take the item off the list"],
        DRIFT => &["take the changes back", "or give the list an item for each"],
        "scope_drift" => &["take the changes back", "or widen --scope, or the lane's file_globs"],
        "policy_violations" => &["take the changes back", "or allow them in a policy"],
        "protected_approved" => &["run it again, and answer the question about these files"],
        "files_changed" => &["say in the task what is to change, and where"],
        "agent_finished" => &["raise the limit that stopped the agent", "or split the task"],
        "tested" => &["add a test, and name its command with --test if Provost does not find it"],
        POSITIVE_TESTS => &["add a test that checks the result for valid input"],
        NEGATIVE_TESTS => &["add a test that expects an error for invalid input"],
        REGRESSION_TESTS => &["add a test of the old behaviour, with `regression` in its name"],
        FEATURE_FLAG => &["have the changed code read a flag, and keep the old way without it"],
        "test_pass_rate" | "regressions" | "named_tests_failing" | "tests_repaired" => {
            &["repair the code until the failing tests pass"]
        }
        "tests_weakened" => &["put the tests back as they were"],
        "stubs_added" => &["write the code that the stubs stand for"],
        "secrets_added" => &["take the secret out, read it from the environment, and rotate it"],
        "linter_pass" | "typecheck_pass" | "pre_commit_failures" => &["mend what the tool reports"],
        _ => &[],
    }
}
