//! The built-in agent at work: its tools, its mistakes and its limits.

use provost_scripted::Reply;
use provost_testkit::Repo;
use serde_json::json;

use super::{FIXED, RUN, calculator, done, kpi, operator, run_with, told};
use crate::user::{User, shell};

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn it_explores_recovers_from_a_bad_call_tests_and_commits() {
    let user = User::new(calculator()).with_replies(vec![
        Reply::tool("fs_search", json!({ "query": "def add" }))
            .and_tool("fs_read", json!({ "path": "calc.py" }))
            .and_tool("fs_read", json!({ "file": "calc.py" }))
            .thinking("Look first."),
        operator("-", "+").and_tool("run_test", json!({})),
        Reply::tool("git_commit", json!({ "message": "Make add add\n\nIt subtracted." })),
        done(),
    ]);
    let run = user.json(RUN, 0);
    let told = told(&user);
    for (call, words) in [(0, "calc.py:1:"), (1, "return a - b"), (2, "path"), (4, "test_two")] {
        assert!(told[call].contains(words), "{told:#?}");
    }
    assert_eq!(user.delivered(&run, "calc.py"), FIXED);
    let range = format!("main..{}", run["branch"].as_str().unwrap());
    assert_eq!(user.repo.git(&["log", "--format=%an: %s", &range]), "Ada Tester: Make add add");
}

#[test]
fn one_that_never_ends_is_stopped_and_not_accepted() {
    let user = User::new(Repo::with(&[("README", "Nothing.\n")]))
        .with_model(|request| shell(&format!("echo {} >count", request.turn())));
    user.configure("max_steps = 3\n");
    let run = user.json(&run_with(&["--attempts", "1"]), 1);
    assert_eq!(user.server().requests().len(), 3);
    assert_eq!(user.delivered(&run, "count"), "2");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn long_output_is_clipped_at_its_middle() {
    let replies = vec![shell("seq 300000"), operator("-", "+"), done()];
    let user = User::new(calculator()).with_replies(replies);
    let run = user.json(RUN, 0);
    let seen = &told(&user)[0];
    assert!(seen.len() < 100_000 && seen.contains("1\n2\n3\n") && seen.contains("300000"));
    assert_eq!(kpi(&run, "tests_repaired")["pass"], true);
}
