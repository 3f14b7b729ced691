//! Where a run starts, what it may change, where it delivers and how long it may take.

use super::{FIXED, RUN, Sleep, calculator, done, operator, repair, run_with};
use crate::user::{Running, User, shell};

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_change_outside_the_scope_is_not_accepted() {
    for (line, code) in [("true", 0), ("echo more >>docs/guide.md", 1)] {
        let replies = vec![operator("-", "+"), shell(line), done()];
        let user = User::new(calculator()).with_replies(replies);
        let options = ["--scope", "*.py", "--attempts", "1", "--on-violation", "refuse"];
        let ran = user.provost(&run_with(&options)).exits(code);
        assert_eq!(ran.stdout.contains("docs/guide.md"), code == 1);
        assert!(user.server().requests()[0].text().contains("*.py"));
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_base_and_the_branch_can_be_named() {
    let user = User::new(calculator()).with_replies(repair());
    let start = user.repo.git(&["rev-parse", "HEAD"]);
    user.repo.write("later.txt", "later\n");
    user.repo.commit_all("Go on");
    let run = user.json(&run_with(&["--base", "HEAD~1", "--branch", "fix/sum"]), 0);
    assert_eq!(run["branch"], "fix/sum");
    assert_eq!(user.repo.git(&["rev-parse", "fix/sum^"]), start);
    assert_eq!(user.repo.git(&["diff", "--name-only", &start, "fix/sum"]), "calc.py");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn uncommitted_work_comes_along_on_request() {
    let user = User::new(calculator()).with_replies(repair());
    user.repo.write("docs/guide.md", "Edited.\n");
    user.repo.write("new.txt", "Untracked.\n");
    let before = user.repo.fingerprint();
    let ran = user.provost(&run_with(&["--include-dirty", "--json"]));
    let run = ran.exits(0).says("docs/guide.md, new.txt").json();
    assert_eq!(user.delivered(&run, "docs/guide.md"), "Edited.");
    assert_eq!(user.delivered(&run, "new.txt"), "Untracked.");
    assert_eq!(user.delivered(&run, "calc.py"), FIXED);
    assert_eq!(user.repo.fingerprint(), before);
}

#[test]
fn a_timeout_ends_the_run_and_its_processes() {
    let sleep = Sleep::new();
    let user = User::new(calculator()).with_replies(vec![shell(&sleep.line())]);
    let run = user.json(&run_with(&["--timeout", "3s"]), 1);
    assert_eq!(run["status"], "terminated");
    assert!(run["stop_reason"].as_str().unwrap().contains("time"), "{run:#}");
    assert_eq!(sleep.process(), None);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_run_starts_from_a_subfolder_or_from_elsewhere() {
    let user = User::new(calculator()).with_replies(repair());
    let root = user.repo.path();
    for (dir, options) in [("docs", &[][..]), ("..", &["-C", "repo"]), ("..", &["-C", "repo/docs"])]
    {
        let provost = |args: &[&str]| {
            let mut command = user.program(env!("CARGO_BIN_EXE_provost"));
            command.current_dir(root.join(dir)).args(args).args(options).arg("--json");
            Running::of(&mut command).wait().exits(0).json()
        };
        let run = provost(RUN);
        assert_eq!(user.delivered(&run, "calc.py"), FIXED);
        assert_eq!(provost(&["status", "last"])["run_id"], run["run_id"]);
    }
}
