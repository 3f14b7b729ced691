//! An ended run leaves its record and its branch, and nothing else. `scripts/bench soak` asks the
//! same of 1,000 runs.

use std::path::PathBuf;

use provost_testkit::{Holdings, Leftovers};
use serde_json::json;

use super::{Nap, kill, user};
use crate::serve::Served;
use crate::user::{User, until};

/// A user with a `TMPDIR` of their own.
fn tidy_user() -> User {
    let mut user = user();
    let folder = PathBuf::from(user.file("temporary/file", ""));
    std::fs::remove_file(&folder).unwrap();
    user.set("TMPDIR", folder.parent().unwrap().display().to_string());
    user
}

fn left(user: &User) -> Leftovers {
    Leftovers::of(user.home(), user.env["TMPDIR"].as_ref(), user.repo.path())
}

#[test]
fn a_run_that_is_killed_and_resumed_leaves_nothing() {
    let (user, nap) = (tidy_user(), Nap::new());
    let stray = "sleep 600 >/dev/null 2>&1 &";
    let agent = format!("{stray} test -e begun || {{ touch begun; sleep {}; }}", nap.0);
    let mut running = user.spawn(&["run", "Begin", "--command", &agent, "--test", stray]);
    until("the agent waits", || nap.sleepers() == 1 || running.has_ended());
    let held = left(&user);
    assert!(held.processes.iter().any(|(_, line)| line.contains(&nap.0)), "{held:?}");
    assert!(!held.mounts.is_empty() && !held.files.is_empty(), "{held:?}");

    kill(&user, running);
    until("the sandbox has gone too", || left(&user).processes.is_empty());
    user.provost(&["resume", "last"]).exits(0);
    assert_eq!(left(&user).files, Vec::<PathBuf>::new());
    until("nothing is left", || left(&user) == Leftovers::default());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_server_holds_nothing_of_a_run_that_has_ended() {
    let user = tidy_user();
    let served = Served::by(&user);
    let server = left(&user).processes[0].0;
    // Connections to the ledger are pooled, so their number says nothing of any one run.
    let held = || {
        let Holdings { mut descriptors, children } = Holdings::of(server);
        descriptors.retain(|path| !path.to_string_lossy().contains("ledger.db"));
        (descriptors.len(), children)
    };
    let run = |command: &str| {
        let order = json!({ "task": "Add a file", "command": command, "test": "test ! -e fault" });
        let path = served.post("/api/runs", &order).header("location").to_owned();
        until("the run ends", || served.get(&path).json()["status"] != "running");
        until("only the server is left", || left(&user).processes.len() == 1);
    };
    run("touch new");
    let (idle, _) = held();
    run("sleep 600 >/dev/null 2>&1 & touch new");
    run("touch fault");
    until("the server is idle", || matches!(held(), (descriptors, 0) if descriptors <= idle));
    assert_eq!(left(&user).files, Vec::<PathBuf>::new());
}
