//! Plans: their checks, the order of their tasks, and how the tasks' work comes together.

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::stage::{Latch, each, model_read, obey, order, owner, plan, statuses, task};
use crate::user::{User, shell};

#[test]
fn a_flawed_plan_is_refused_at_its_line_and_starts_nothing() {
    let user = owner(&[]).with_model(obey);
    let check = |second: &str, words: &str, line: &str| {
        let first = r#"{"id": "a", "goal": "g", "deps": ["b"]}"#;
        let file = user.file("plan.json", format!("{{\"tasks\": [\n{first},\n{second}\n]}}"));
        user.provost(&["run", "--plan", &file]).exits(2).says(words).says(line);
    };
    check(r#"{"id": "b", "goal": "g", "deps": ["a"]}"#, "cycle: a → b → a", "plan.json:2");
    check(r#"{"id": "b", "goal": "g", "deps": ["b"]}"#, "cycle: b → b", "plan.json:3");
    check(r#"{"id": "b", "goal": "g"}, {"id": "b", "goal": "g"}"#, "the id `b`", "plan.json:3");
    check(r#"{"id": "b", "goal": "g", "deps": ["z"]}"#, "unknown task `z`", "plan.json:3");
    check(r#"{"id": "b", "goal": "g", "lane": "Poetry"}"#, "unknown lane `Poetry`", "plan.json:3");
    check(r#"{"id": "b", "goal": "g", "dep": ["a"]}"#, "`dep`", "plan.json:3");
    assert!(user.server().requests().is_empty());
    user.provost(&["status", "last"]).exits(2);
}

#[test]
fn a_diamond_runs_its_sides_at_once_and_leaves_one_commit_per_task() {
    let sides = Latch::default();
    let user = owner(&[]).with_model(move |request| {
        if request.turn() == 0 && order(request).starts_with("cp") {
            sides.meet(2);
        }
        obey(request)
    });
    let tasks = [
        task("join", "cat left right > join", json!({"deps": ["left", "right"]})),
        task("left", "cp root left", json!({"deps": ["root"]})),
        task("right", "cp root right", json!({"deps": ["root"]})),
        task("root", "echo seed > root", json!({})),
    ];
    let ran = user.provost(&["run", "--json", "--plan", &plan(&user, &tasks)]).exits(0);
    assert!(!ran.stderr.contains(['\x1b', '\r']), "not fit for a log:\n{}", ran.stderr);
    let run = ran.json();
    assert_eq!(user.delivered(&run, "join"), "seed\nseed");
    let range = format!("HEAD..{}", run["branch"].as_str().unwrap());
    assert_eq!(user.repo.git(&["rev-list", "--count", &range]), "4");
    for task in run["tasks"].as_array().unwrap() {
        let commit = task["commit"].as_str().unwrap();
        assert_eq!(user.repo.git(&["show", "--name-only", "--format=", commit]), task["task_id"]);
    }
}

#[test]
fn priority_goes_first_and_then_the_longest_chain() {
    let user = owner(&[]).with_model(obey);
    let tasks = [
        task("leaf", "touch leaf", json!({})),
        task("head", "touch head", json!({})),
        task("tail", "touch tail", json!({"deps": ["head"]})),
        task("urgent", "touch urgent", json!({"priority": 0.9})),
    ];
    user.json(&["run", "--plan", &plan(&user, &tasks), "--jobs", "1"], 0);
    assert_eq!(each(&user.events("task_started"), "task_id"), "urgent head leaf tail");
}

#[test]
fn tasks_whose_scopes_overlap_take_turns() {
    let user = owner(&[("src/log", "")]).with_model(obey);
    let tasks = [
        task("a", "echo a >> src/log", json!({"scope": ["src/**"]})),
        task("b", "echo b >> src/log", json!({"scope": ["src/log"]})),
        task("c", "mkdir docs; touch docs/c", json!({"scope": ["docs/**"]})),
    ];
    let run = user.json(&["run", "--plan", &plan(&user, &tasks)], 0);
    assert_eq!(user.delivered(&run, "src/log"), "a\nb");
    assert_eq!(each(&user.events("task_started"), "task_id"), "a c b");
}

#[test]
fn a_failed_task_blocks_only_what_depends_on_it() {
    let user = owner(&[]).with_model(obey);
    let tasks = [
        task("bad", "touch broken", json!({})),
        task("child", "touch child", json!({"deps": ["bad"]})),
        task("grandchild", "touch grandchild", json!({"deps": ["child", "other"]})),
        task("other", "echo fine > other", json!({})),
    ];
    let file = plan(&user, &tasks);
    let run =
        user.json(&["run", "--plan", &file, "--test", "test ! -e broken", "--attempts", "1"], 1);
    assert_eq!(statuses(&run), "needs_review blocked blocked completed");
    assert_eq!(user.delivered(&run, "other"), "fine");
    assert!(!model_read(&user, "touch child"));
}

#[test]
fn work_that_passes_alone_and_fails_together_is_caught() {
    let check = |repair: bool, code| {
        let user = owner(&[]).with_model(move |request| {
            let told = request.last_text().contains("does not pass as a whole");
            if told && repair { shell("touch glue") } else { obey(request) }
        });
        let file = plan(&user, &[task("a", "touch a", json!({})), task("b", "touch b", json!({}))]);
        let test = "test ! -e a || test ! -e b || test -e glue";
        user.json(&["run", "--plan", &file, "--test", test, "--attempts", "2"], code)
    };
    let caught = statuses(&check(false, 1));
    assert!(caught.contains("completed") && caught.contains("needs_review"), "{caught}");
    check(true, 0);
}

/// Two tasks that write the same line. The agent resolves that once it has read `cue`.
fn clash(cue: &'static str, code: i32) -> (User, Value) {
    let user = owner(&[]).with_model(move |request| {
        let told = request.last_text().contains(cue);
        if told { shell("echo both > shared.txt") } else { obey(request) }
    });
    let tasks = ["a", "b"].map(|id| task(id, &format!("echo {id} > shared.txt"), json!({})));
    let run = user.json(&["run", "--plan", &plan(&user, &tasks)], code);
    (user, run)
}

#[test]
fn a_conflict_goes_back_to_the_agent() {
    let (user, run) = clash("conflicts in: shared.txt", 0);
    assert_eq!(user.delivered(&run, "shared.txt"), "both");
    user.json(&["replay", "last"], 0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_conflict_that_the_agent_leaves_goes_to_a_person() {
    let check = |answer: &[&str], code| {
        let (user, paused) = clash("write both", 3);
        assert_eq!(paused["question"]["kind"], "conflict");
        user.provost(&[&["answer", "last"], answer].concat()).exits(0);
        let run = user.json(&["resume", "last"], code);
        let asker = paused["question"]["task_id"].as_str().unwrap().to_owned();
        (user.delivered(&run, "shared.txt"), asker)
    };
    assert_eq!(check(&["A", "write both"], 0).0, "both");
    let (text, asker) = check(&["B"], 0);
    assert_eq!(text, asker);
    let (text, _) = check(&["C"], 1);
    assert!(!text.contains("<<<<<<<"), "markers on the branch:\n{text}");
}

#[test]
fn a_task_whose_model_refuses_it_fails_alone() {
    let user = owner(&[]).with_model(|request| match order(request).as_str() {
        "touch a" => Reply::error(400, "this request is not valid"),
        _ => obey(request),
    });
    let file = plan(&user, &[task("a", "touch a", json!({})), task("b", "touch b", json!({}))]);
    assert_eq!(statuses(&user.json(&["run", "--plan", &file], 1)), "failed completed");
}
