//! `provost rebase`: the branch follows its base, and is gated and attested again.

use provost_scripted::Reply;

use super::{begin, commit_on, id, more, obey_latest, subjects};
use crate::gate_command::failed;
use crate::stage::{model_read, owner};
use crate::user::{User, shell};

/// A user whose model runs `line` when it reads `cue`.
fn mending(cue: &'static str, line: &'static str) -> User {
    owner(&[]).with_model(move |request| match request.last_text().contains(cue) {
        true => shell(line),
        false => obey_latest(request),
    })
}

#[test]
fn a_clean_rebase_needs_no_key_and_keeps_each_commit() {
    let mut user = owner(&[]).with_model(obey_latest);
    let first = begin(&user, "touch a", &[]);
    user.repo.git(&["config", "user.name", "Grace Tester"]);
    commit_on(&user, "work", "mine", "mine\n");
    user.repo.git(&["config", "user.name", "Ada Tester"]);
    user.provost(&["rebase", "last"]).exits(0).says("work is up to date with main");
    let (main, before) = (commit_on(&user, "main", "later", "later\n"), subjects(&user));

    let keyed = user.env.clone();
    user.env.retain(|name, _| !name.starts_with("ANTHROPIC"));
    let run = user.json(&["rebase", "last"], 0);
    assert!(run["calls"] == 0 && run["tasks"][0]["attempts"] == 0 && run["base"] == *main);
    assert_eq!(subjects(&user), before);
    assert_eq!(user.repo.git(&["rev-parse", "work~2"]), main);
    assert_eq!(
        user.repo.git(&["log", "-1", "--format=%an/%cn", "work"]),
        "Grace Tester/Ada Tester"
    );
    assert_eq!(user.json(&["verify", "last"], 0)["commit"], user.repo.git(&["rev-parse", "work"]));
    assert_eq!(user.json(&["rebase", id(&first)], 0)["up_to_date"], true);

    user.env = keyed;
    assert_eq!(more(&user, "touch b", 0)["base"], main);
    assert_eq!(user.server().requests().last().unwrap().turn(), 3);

    user.repo.git(&["merge", "--squash", "work"]);
    user.repo.commit_all("Take it");
    user.provost(&["rebase", "last"]).exits(0).says("main has all the work of work");
}

#[test]
fn a_conflict_goes_to_the_agent_and_is_settled_in_the_commit_that_had_it() {
    let user =
        mending("conflicts in: shared.txt", "grep -v '^[<=>]' shared.txt > t; mv t shared.txt");
    begin(&user, "echo work > shared.txt", &["--attempts", "1"]);
    commit_on(&user, "work", "mine", "mine\n");
    commit_on(&user, "main", "shared.txt", "main\n");
    let before = subjects(&user);
    user.provost(&["rebase", "last"]).exits(0).says("rebasing run").says("git range-diff");
    assert_eq!(subjects(&user), before);
    assert_eq!(user.repo.git(&["show", "work^:shared.txt"]), "main\nwork");
    assert_eq!(user.server().requests().last().unwrap().turn(), 3);
    user.provost(&["verify", "last"]).exits(0).says("completed");
    user.provost(&["replay", "last"]).exits(0).says("same tree");
}

#[test]
fn a_program_resolves_conflicts_and_its_other_changes_are_held_to_the_scope() {
    let user = owner(&[]).with_model(obey_latest);
    let first = begin(&user, "touch a", &["--scope", "a"]);
    commit_on(&user, "work", "shared.txt", "mine\n");
    commit_on(&user, "main", "shared.txt", "main\n");
    let rebase = |line, branch, code| {
        user.json(&["rebase", id(&first), "--command", line, "--branch", branch], code)
    };
    assert_eq!(failed(&rebase("echo both | tee shared.txt stray", "trial", 1)), ["scope_drift"]);
    let run = rebase(r#"echo "$PROVOST_TASK" > shared.txt"#, "work", 0);
    let task = "Rebase onto main: resolve the conflicts in shared.txt";
    assert_eq!(user.delivered(&run, "shared.txt"), task);
}

#[test]
fn an_unresolved_conflict_is_asked_about_and_never_reaches_the_branch() {
    let user = owner(&[]).with_model(obey_latest);
    let first = begin(&user, "echo work > shared.txt", &[]);
    let user = user.with_replies(vec![Reply::text("I cannot.")]);
    commit_on(&user, "main", "shared.txt", "main\n");
    for (answer, code, words) in [("C", 1, "work stays as it was"), ("B", 0, "completed")] {
        assert_eq!(user.json(&["rebase", "last"], 3)["question"]["kind"], "conflict");
        assert_eq!(user.repo.git(&["rev-parse", "work"]), first["commit"]);
        user.provost(&["answer", "last", answer]).exits(0);
        user.provost(&["resume", "last"]).exits(code).says(words);
    }
    assert_eq!(user.repo.git(&["show", "work:shared.txt"]), "work");
    assert_eq!(user.repo.git(&["rev-list", "work..main"]), "");
}

#[test]
fn work_that_merges_cleanly_and_fails_on_the_new_base_is_mended_on_top() {
    let test = "echo 1..1; if [ -e new ] && grep -q old call; then echo not ok 1 - call; exit 1; fi; echo ok 1 - call";
    let mut user = mending("It does not pass as a whole", "echo new > call");
    user.json(
        &["run", "Call it", "--command", "echo old > call", "--branch", "work", "--test", test],
        0,
    );
    commit_on(&user, "main", "new", "");
    let tip = user.repo.git(&["rev-parse", "work"]);

    // Its own agent cannot mend it, so the verdict is a failed one.
    assert!(failed(&user.json(&["rebase", "last"], 1)).contains(&"regressions"));
    user.provost(&["verify", "last"]).exits(0).says("needs_review");
    user.repo.git(&["branch", "-f", "work", &tip]);

    user.set("PROVOST_BUDGET", "5");
    let run = user.json(&["rebase", "last", "--agent", "builtin"], 0);
    assert_eq!(subjects(&user), "Call it\nAdapt the work to main");
    assert!(user.delivered(&run, "call") == "new" && model_read(&user, "- Call it"));
}

#[test]
fn a_branch_that_was_rebased_by_hand_is_only_gated_again() {
    let user = owner(&[]).with_model(obey_latest);
    commit_on(&user, "main", "second", "");
    begin(&user, "touch a", &["--base", "main~0"]);
    user.provost(&["rebase", "last"]).exits(2).says("--onto main");
    user.provost(&["rebase", "last", "--onto", "work"]).exits(2).says("its own base");
    user.provost(&["rebase", "last", "--onto", "nowhere"]).exits(2).says("names no commit");

    user.repo.git(&["commit", "--amend", "--message", "Reworded"]);
    user.repo.git(&["rebase", "--onto", "main", "work^", "work"]);
    let tip = user.repo.git(&["rev-parse", "work"]);
    user.provost(&["run", "--continue", "last", "More"]).exits(2).says("provost rebase");
    assert_eq!(user.json(&["rebase", "last", "--onto", "main"], 0)["commit"], tip);
    assert_eq!(user.json(&["verify", "last"], 0)["commit"], tip);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn what_was_taken_as_a_squash_stays_behind() {
    let user = owner(&[]).with_model(obey_latest);
    begin(&user, "echo one >>shared.txt", &[]);
    more(&user, "echo two >>shared.txt", 0);
    user.repo.git(&["merge", "--squash", "work"]);
    user.repo.commit_all("Take it");
    commit_on(&user, "main", "later", "");
    user.provost(&["rebase", "last"]).exits(0).says("main has all the work of work");

    more(&user, "echo three >>shared.txt", 0);
    let run = user.json(&["rebase", "last"], 0);
    assert!(run["calls"] == 0 && run["notices"].to_string().contains("as a squash"), "{run:#}");
    assert_eq!(subjects(&user).lines().count(), 1);
    assert_eq!(user.delivered(&run, "shared.txt"), "old\none\ntwo\nthree");
    user.provost(&["replay", "last", "--live"]).exits(0);
}
