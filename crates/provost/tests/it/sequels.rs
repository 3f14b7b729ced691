//! `run --continue`: more work on a run's branch.

mod rebase;
mod taking;

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::gate_command::{TEST, failed};
use crate::stage::{Latch, each, goal, model_read, owner, plan, task};
use crate::user::{User, shell};

/// A model that runs the line in the newest [`goal`], once.
fn obey_latest(request: &Request) -> Reply {
    match request.last_text().rsplit(['«', '»']).nth(1) {
        Some(line) => shell(line).thinking("Let me see."),
        None => Reply::text("Done."),
    }
}

/// The first run, on the branch `work`.
#[track_caller]
fn begin(user: &User, line: &str, more: &[&str]) -> Value {
    user.json(&[&["run", &goal(line), "--branch", "work", "--test", TEST], more].concat(), 0)
}

#[track_caller]
fn more(user: &User, line: &str, code: i32) -> Value {
    user.json(&["run", "--continue", "last", &goal(line)], code)
}

/// Commits a file to `branch`, and goes back to `main`.
fn commit_on(user: &User, branch: &str, path: &str, content: &str) -> String {
    user.repo.git(&["switch", branch]);
    user.repo.write(path, content);
    let commit = user.repo.commit_all(&format!("Write {path}"));
    user.repo.git(&["switch", "main"]);
    commit
}

fn subjects(user: &User) -> String {
    user.repo.git(&["log", "--reverse", "--format=%s", "main..work"])
}

fn id(run: &Value) -> &str {
    run["run_id"].as_str().unwrap()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_follow_up_keeps_the_conversation_the_users_commits_and_the_base() {
    let user = owner(&[]).with_model(obey_latest);
    let first = begin(&user, "echo one | tee a", &["--scope", "[abc]"]);
    let own = commit_on(&user, "work", "mine", "mine\n");
    commit_on(&user, "main", "later", "later\n");
    let calls = user.server().requests().len();

    let second = more(&user, "git log -1 --format=%s > b; git status --short", 0);
    assert_eq!((&second["branch"], &second["base"]), (&first["branch"], &first["base"]));
    assert_eq!(second["follows"]["run_id"], first["run_id"]);
    assert_eq!(user.repo.git(&["rev-parse", "work^"]), own);
    assert_eq!(user.delivered(&second, "b"), "Write mine");
    assert_eq!(each(second["changes"].as_array().unwrap(), "path"), "a b mine");
    let opening = &user.server().requests()[calls];
    assert!(opening.turn() == 2 && opening.tool_results()[0].text.contains("one"));
    assert!(opening.last_text().contains("Write mine"), "{}", opening.last_text());
    let shown = user.provost(&["status", "last"]).says(&format!(", was {}", &own[..10]));
    shown.says(&format!("git branch -f work {}", &own[..10]));
    user.provost(&["verify", id(&first)]).exits(0).says(id(&second));

    // The first run's name still leads to the newest work, whose record stands alone.
    let third = user.provost(&["run", "--json", "--continue", id(&first), &goal("touch c")]);
    assert_eq!(third.exits(0).says("going on from run").json()["follows"]["run_id"], id(&second));
    assert_eq!(user.server().requests().last().unwrap().turn(), 5);
    user.provost(&["gc", "--forget", id(&first), "--forget", id(&second)]).exits(0);
    user.provost(&["replay", "last"]).exits(0).says("same tree");
    user.provost(&["verify", "last"]).exits(0);
    let again = user.json(&["replay", "last", "--live"], 0);
    assert!(again["branch"] != "work" && user.delivered(&again, "mine") == "mine");
}

#[test]
fn the_gates_measure_the_whole_branch_and_the_options_carry_over() {
    let user = owner(&[]).with_model(obey_latest);
    begin(&user, "touch a", &["--attempts", "1", "--scope", "a", "--scope", "shared.txt"]);
    commit_on(&user, "work", "shared.txt", "broken\n");
    let run = more(&user, "echo 1 > a; touch b", 1);
    assert!(["regressions", "scope_drift"].iter().all(|kpi| failed(&run).contains(kpi)), "{run:#}");
    assert!(subjects(&user).lines().last().unwrap().starts_with("WIP: "));

    // What was out of scope does not become accepted by lying on the branch.
    assert_eq!(failed(&more(&user, "echo whole > shared.txt", 1)), ["scope_drift"]);
    assert!(model_read(&user, "out of scope: b"));
    more(&user, "rm b", 0);

    let tip = user.repo.git(&["rev-parse", "work"]);
    user.provost(&["run", "--continue", "last", "Think"]).exits(1).says("work stays as it was");
    assert_eq!(user.repo.git(&["rev-parse", "work"]), tip);
}

#[test]
fn an_agent_with_no_memory_is_told_what_went_before() {
    let user = owner(&[]).with_model(obey_latest);
    let tasks = [task("a", "touch a", json!({})), task("b", "touch b", json!({}))];
    user.json(&["run", "--plan", &plan(&user, &tasks), "--branch", "work"], 0);
    more(&user, "touch c", 0);
    let opening = user.server().requests().last().unwrap().first_user_text();
    assert!(["touch a", "touch b", "touch c"].iter().all(|it| opening.contains(it)), "{opening}");

    let line = r#"echo "$PROVOST_TASK $PROVOST_FEEDBACK" > told"#;
    user.json(&["run", "--continue", "last", "Fourth", "--command", line], 0);
    let run = user.json(&["run", "--continue", "last", "Fifth"], 0);
    let told = user.delivered(&run, "told");
    assert!(told.starts_with("Fifth") && told.contains("touch a") && told.contains("- Fourth"));
}

#[test]
fn a_branch_that_is_checked_out_moves_with_its_files_unless_work_is_in_hand() {
    let user = owner(&[]).with_model(obey_latest);
    begin(&user, "touch a", &["--attempts", "1"]);
    user.repo.git(&["switch", "work"]);
    user.repo.write("a", "unsaved\n");
    user.provost(&["run", "--continue", "last", "More"]).exits(2).says("uncommitted changes");
    user.repo.commit_all("Save");
    let accepted = more(&user, "echo new > b", 0);
    assert_eq!(user.repo.read("b"), "new\n");
    assert_eq!(user.repo.git(&["status", "--porcelain"]), "");

    let rejected = more(&user, "echo broken > shared.txt", 1);
    assert!(rejected["branch"] != "work" && user.repo.read("shared.txt") == "old\n");

    user.repo.write("c", "untracked\n");
    let run = user.json(&["run", "--continue", id(&accepted), &goal("echo new > c")], 0);
    assert!(run["diverted"].as_str().unwrap().contains("untracked c is in the way"), "{run:#}");
    assert_eq!((&*user.repo.read("c"), &*user.delivered(&run, "c")), ("untracked\n", "new"));
}

#[test]
fn a_commit_made_meanwhile_is_never_lost() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = owner(&[]).with_model(move |request| {
        if request.turn() == 2 {
            held.pass();
        }
        obey_latest(request)
    });
    let first = begin(&user, "touch a", &[]);
    let running = user.spawn(&["run", "--continue", "last", &goal("touch b")]);
    latch.await_arrivals(1);
    user.provost(&["run", "--continue", "last", "More"]).exits(2).says("has not ended");
    user.provost(&["run", "--continue", id(&first), "More"]).exits(2).says("still at work");
    let own = commit_on(&user, "work", "mine", "mine\n");
    latch.open();
    running
        .wait()
        .exits(0)
        .says("work was left alone: it has moved")
        .says("git branch -D provost/");
    assert_eq!(user.repo.git(&["rev-parse", "work"]), own);
    user.provost(&["verify", "last"]).exits(0);
    let run = more(&user, "touch c", 0);
    assert_eq!(each(run["changes"].as_array().unwrap(), "path"), "a b c");
}

#[test]
fn a_follow_up_that_dies_resumes_with_the_conversation_it_took_over() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = owner(&[]).with_model(move |request| {
        if request.turn() == 3 {
            held.pass();
        }
        obey_latest(request)
    });
    begin(&user, "touch a", &[]);
    let running = user.spawn(&["run", "--continue", "last", &goal("echo once >> b")]);
    latch.await_arrivals(1);
    drop(running);
    latch.open();
    let run = user.json(&["resume", "last"], 0);
    assert_eq!((&*user.delivered(&run, "b"), subjects(&user).lines().count()), ("once", 2));
    assert_eq!(user.server().requests().last().unwrap().turn(), 3);
}

#[test]
fn what_cannot_be_continued_is_refused_with_the_way_out() {
    let user = owner(&[]).with_model(obey_latest);
    let refuses = |more: &[&str], words| {
        user.provost(&[&["run", "--continue", "last"], more].concat()).exits(2).says(words);
    };
    refuses(&["More"], "no run here yet");
    let first = begin(&user, "touch a", &[]);
    refuses(&[" "], "the task is empty");
    refuses(&["More", "--base", "main"], "cannot be used with");
    refuses(&["More", "--branch", "main"], "lacks the work");
    user.repo.git(&["branch", "-m", "work", "renamed"]);
    refuses(&["More"], "git branch work ");
    let run = user.json(&["run", "--continue", "last", &goal("touch b"), "--branch", "renamed"], 0);
    assert_eq!(user.repo.git(&["rev-parse", "renamed^"]), first["commit"]);
    assert_eq!(run["branch"], "renamed");
    user.provost(&["watch", "true"]).exits(0);
    refuses(&["More"], "is a watch");
}
