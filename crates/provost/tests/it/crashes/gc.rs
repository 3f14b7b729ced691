//! `gc` frees workspaces, and never evidence or work that only a workspace holds.

use std::fs;
use std::path::PathBuf;

use provost_scripted::Reply;
use serde_json::{Value, json};

use super::{RUN, finish, in_second_call, kill, log, status, user};
use crate::user::{User, shell, until};

fn folder(user: &User, run: &Value) -> PathBuf {
    user.home().join("runs").join(run["run_id"].as_str().unwrap())
}

/// A run that waits for an answer, with work half done.
fn paused() -> (User, Value) {
    let user = user().with_replies(vec![
        shell("echo one >> count"),
        Reply::tool("ask_user", json!({ "question": "Go on?", "options": ["Yes", "No"] })),
        shell("echo two >> count"),
        Reply::text("Counted."),
    ]);
    let run = user.json(RUN, 3);
    (user, run)
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn keeps_a_workspace_that_is_in_use_or_has_no_checkpoint() {
    let (user, running) = in_second_call();
    let kept = json!([status(&user)["run_id"]]);
    assert_eq!(user.json(&["gc"], 0)["kept"], kept);
    kill(&user, running);
    assert_eq!(user.json(&["gc"], 0)["kept"], kept);
    assert_eq!(user.delivered(&finish(&user), "count"), "one\ntwo\nthree");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn frees_a_paused_run_which_still_resumes() {
    let (user, run) = paused();
    let record = log(&user);
    let freed = user.json(&["gc"], 0);
    assert_eq!(freed["runs"], json!([run["run_id"]]));
    assert!(freed["bytes"].as_u64() > Some(0));
    assert!(!folder(&user, &run).join("work").exists());
    assert_eq!(log(&user), record);
    user.provost(&["diff", "last"]).exits(0).says("+one");

    user.provost(&["answer", "last", "A"]).exits(0);
    assert_eq!(user.delivered(&finish(&user), "count"), "one\ntwo");
    assert_eq!(user.server().requests().len(), 4);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_kill_half_way_leaves_no_half_workspace_to_resume_in() {
    let (user, run) = paused();
    let slot = folder(&user, &run).join("work/slots/0");
    let litter = slot.join("checkout/.git/litter");
    fs::create_dir(&litter).unwrap();
    let files: Vec<_> = (0..5000).map(|number| litter.join(number.to_string())).collect();
    files.iter().for_each(|file| fs::write(file, "").unwrap());

    let gc = user.spawn(&["gc"]);
    until("a file is gone", || !files.iter().step_by(100).all(|file| file.exists()));
    drop(gc);
    assert!(!slot.exists(), "a part of the workspace is left in its place");
    user.provost(&["answer", "last", "A"]).exits(0);
    assert_eq!(user.delivered(&finish(&user), "count"), "one\ntwo");
    assert!(!folder(&user, &run).join("freed").exists());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn forgets_only_the_ended_run_that_is_named() {
    let (user, first) = paused();
    let id = first["run_id"].as_str().unwrap();
    user.provost(&["gc", "--forget", id]).exits(2).says("has not ended");
    let first = user.json(&["stop", id], 0);
    // It shares its prompts with the first.
    user.json(RUN, 3);

    assert_eq!(user.json(&["gc", "--forget", id], 0)["forgotten"], json!([id]));
    user.provost(&["status", id]).exits(2).says("there is no run");
    assert!(!folder(&user, &first).exists());
    assert_eq!(user.delivered(&first, "count"), "one");
    user.provost(&["verify", "last"]).exits(0);
}

#[test]
fn keeps_the_folders_of_a_ledger_that_was_moved_away() {
    let (user, run) = paused();
    for name in ["ledger.db", "ledger.db-wal", "ledger.db-shm"] {
        let _ = fs::rename(user.home().join(name), user.home().join(format!("old-{name}")));
    }
    assert_eq!(user.json(&["gc"], 0)["kept"], json!([run["run_id"]]));
    assert!(folder(&user, &run).join("git").exists());
}
