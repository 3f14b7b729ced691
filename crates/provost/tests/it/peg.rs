//! `workflow run` on the PEG folder in `examples`, down each of its edges.

mod check;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::service::{Answer, Service};
use crate::stage::{Latch, each, model_read, owner};
use crate::user::User;

const RUN: [&str; 3] = ["workflow", "run", "desk"];
const GRAPH: &str = "WorkflowGraph.json";

/// Copies the example to `to`.
fn copy_example(to: &Path) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/peg");
    for folder in ["", "schemas"] {
        fs::create_dir_all(to.join(folder)).unwrap();
        let files = fs::read_dir(from.join(folder)).unwrap().map(Result::unwrap);
        for file in files.filter(|file| file.path().is_file()) {
            fs::copy(file.path(), to.join(folder).join(file.file_name())).unwrap();
        }
    }
}

/// Someone who has committed the example as `desk`.
fn desk() -> User {
    let user = owner(&[]);
    copy_example(&user.repo.path().join("desk"));
    user.repo.commit_all("Add the desk");
    user
}

#[track_caller]
fn edit(user: &User, file: &str, old: &str, new: &str) {
    let path = format!("desk/{file}");
    let text = user.repo.read(&path);
    assert!(text.contains(old), "no `{old}` in {file}");
    user.repo.write(path, text.replacen(old, new, 1));
}

/// A model that writes `drafts` in turn. As a judge it finds relevant whatever says "fine".
fn writing(drafts: &'static [&str]) -> impl Fn(&Request) -> Reply + Send + Sync + use<> {
    let written = AtomicUsize::new(0);
    move |request| match request.text() {
        text if text.contains("You are a judge") => {
            let score = if text.contains("\"text\": \"fine") { 1.0 } else { 0.25 };
            Reply::text(json!({"score": score, "pass": true, "reason": "It is vague."}).to_string())
        }
        text if text.contains("You act as") => {
            Reply::text(drafts[written.fetch_add(1, SeqCst).min(drafts.len() - 1)])
        }
        _ => Reply::text("Gladly."),
    }
}

fn run(user: &User, more: &[&str], code: i32) -> Value {
    user.json(&[&RUN, more].concat(), code)
}

/// The nodes that the last run came to.
fn nodes(user: &User) -> String {
    let steps = user.events("step_started");
    let mut places = Vec::from_iter(steps.iter().map(|step| &step["at"]));
    places.dedup_by_key(|at| at["node"].clone());
    each(places, "node")
}

fn stages(user: &User, stage: &str) -> Vec<Value> {
    user.events("peg").into_iter().filter(|event| event["stage"] == stage).collect()
}

#[test]
fn a_draft_that_passes_is_exported_on_a_branch() {
    let user = desk().with_model(writing(&["fine words"]));
    let before = user.repo.fingerprint();
    let done = run(&user, &[], 0);
    assert_eq!(nodes(&user), "open gather write grade close");
    assert_eq!((&done["report"], &done["calls"]), (&json!("fine words"), &json!(4)));
    assert_eq!(done["tasks"][0]["kpis"][0]["value"], 1.0);
    for words in ["You act as ENGINEER", "questions on refunds", "within 30 days", "Never say"] {
        assert!(user.server().requests()[0].text().contains(words), "{words}");
    }

    let export = format!("desk/exports/{}.md", done["run_id"].as_str().unwrap());
    assert_eq!(user.delivered(&done, &export), "fine words");
    assert!(user.delivered(&done, "desk/Logbook.json").contains("attempt 1 passed"));
    let tasks: Value = serde_json::from_str(&user.delivered(&done, "desk/Tasks.json")).unwrap();
    assert_eq!(each(tasks["tasks"].as_array().unwrap(), "status"), "done active done");
    let mut after = user.repo.fingerprint();
    after.retain(|path, _| !path.contains("notes"));
    assert_eq!(before, after);
    user.provost(&["verify", "last"]).exits(0);
    user.provost(&["audit"]).exits(0);
    user.provost(&["replay", "last"]).exits(2).says("PEG folder");
}

#[test]
fn a_connectors_model_drafts_unless_the_flag_names_one() {
    let (named, flagged) = ("claude-haiku-4-5", "claude-opus-4-5");
    for (flags, drafter) in
        [(vec![], named), (vec!["--model", "anthropic/claude-opus-4-5"], flagged)]
    {
        let user = desk().with_model(writing(&["fine words"]));
        let defaults = format!(r#""defaults": {{"model": "anthropic/{named}"}}, "method""#);
        edit(&user, "API_Connectors.json", r#""method""#, &defaults);
        run(&user, &flags, 0);
        assert_eq!(user.server().requests()[0].model(), drafter);
    }
}

#[test]
fn a_draft_that_fails_is_followed_by_another_macro_that_is_told_why() {
    let user = desk().with_model(writing(&["fine, and guaranteed", "poor", "fine"]));
    run(&user, &["Write for #try_it"], 0);
    let again = "stuck switch write grade";
    assert_eq!(nodes(&user), format!("open gather write grade {again} {again} try close"));
    let drafts = stages(&user, "drafted");
    assert_ne!(drafts[0]["macro"], drafts[1]["macro"]);
    assert!(model_read(&user, "it breaks the rule Promises") && model_read(&user, "It is vague"));
    assert_eq!(user.server().requests().last().unwrap().first_user_text(), "fine");
    user.provost(&["status", "last"]).says("fine\n\nchat answered:\nGladly.");
}

#[test]
fn a_loop_is_repaired_and_a_second_one_is_put_to_a_person() {
    const DRAFTS: &[&str] = &["poor", "poor", "poor", "poor", "poor", "poor", "fine"];
    let user = desk().with_model(writing(DRAFTS));
    let more = ["--without", "selector_accuracy_at_1"];
    assert_eq!(run(&user, &more, 3)["question"]["kind"], "loop");
    let again = "switch write grade stuck";
    let way =
        format!("open gather write grade stuck {again} {again} mend grade stuck {again} {again}");
    assert_eq!(nodes(&user), way);
    assert!(model_read(&user, "You act as CHALLENGER"));
    assert_eq!(stages(&user, "judged").len(), 6);

    user.provost(&["answer", "last", "A", "Name the period"]).exits(0);
    assert_eq!(user.json(&["resume", "last"], 0)["tasks"][0]["attempts"], 7);
    assert_eq!(nodes(&user), format!("{way} mend grade close"));
    assert!(model_read(&user, "The user says: Name the period"));
}

#[test]
fn no_graph_exports_a_draft_that_failed() {
    let user = desk().with_model(writing(&["poor"]));
    let spent = run(&user, &["--attempts", "2"], 1);
    assert_eq!((&spent["tasks"][0]["attempts"], &spent["report"]), (&json!(2), &json!("poor")));

    edit(&user, GRAPH, r#""to": "close", "condition": "score_passed""#, r#""to": "close""#);
    edit(&user, GRAPH, r#""condition": "validation_failed""#, r#""condition": "score_passed""#);
    assert_eq!(run(&user, &[], 1)["status"], "needs_review");
    assert_eq!(nodes(&user), "open gather write grade close");
    assert!(stages(&user, "exported").is_empty());
}

#[test]
fn a_run_is_capped_and_outlives_a_crash_without_buying_a_draft_twice() {
    let (latch, script) = (Latch::default(), writing(&["fine"]));
    let held = latch.clone();
    let user = desk().with_model(move |request| {
        if request.text().contains("You are a judge") {
            held.pass();
        }
        script(request)
    });
    assert_eq!(run(&user, &["--budget", "0.0001"], 3)["question"]["kind"], "budget");
    assert!(user.server().requests().is_empty());
    let running = user.spawn(&["resume", "last", "--budget", "5"]);
    latch.await_arrivals(1);
    drop(running);
    latch.open();
    // The run has its own copy of the folder.
    fs::remove_dir_all(user.repo.path().join("desk")).unwrap();
    assert_eq!(user.json(&["resume", "last"], 0)["report"], "fine");
    let requests = user.server().requests();
    assert_eq!(requests.iter().filter(|it| it.text().contains("You act as")).count(), 1);
}

#[test]
fn a_folder_outside_git_runs_under_its_old_names_and_is_written_only_on_request() {
    let user = owner(&[]).with_model(writing(&["fine"]));
    let folder = Path::new(&user.file("loose/README", "")).with_file_name("");
    copy_example(&folder);
    for (new, old) in [("Prompt_Modules", "Modules"), ("API_Connectors", "PromptModules")] {
        fs::rename(folder.join(format!("{new}.json")), folder.join(format!("{old}.json"))).unwrap();
    }
    let there = folder.to_str().unwrap();
    let books = || ["Logbook.json", "Tasks.json"].map(|it| fs::read(folder.join(it)).unwrap());
    let (before, ran) = (books(), user.provost(&["-C", there, "workflow", "run", "."]).exits(0));
    let (_, kept) = ran.stderr.split_once("exported to ").unwrap();
    let kept = Path::new(kept.lines().next().unwrap());
    assert_eq!(fs::read_to_string(kept).unwrap(), "fine\n");
    assert!(kept.starts_with(user.home()) && books() == before && !folder.join("exports").exists());

    let done = user.json(&["-C", there, "workflow", "run", ".", "--in-place"], 0);
    let export = folder.join(format!("exports/{}.md", done["run_id"].as_str().unwrap()));
    assert_eq!(
        (fs::read_to_string(export).unwrap(), &done["branch"]),
        ("fine\n".into(), &Value::Null)
    );
    assert!(!folder.join(".git").exists());
    user.provost(&["check", there]).exits(0);
    user.provost(&["workflow", "run", there]).exits(2).says("no open checklist item");
}

#[test]
fn a_placeholder_is_filled_or_nothing_is_sent() {
    let user = desk().with_model(writing(&["fine, dear [NAME]"]));
    let refused = |more: &[&str]| user.provost(&[&RUN, more].concat()).exits(2);
    refused(&["--prompt", "desk prompt"]).says("Agent_Prompts.json:5").says("--set SHOP=");
    refused(&["--prompt", "Desk promt"]).says("did you mean `Desk prompt`?");
    refused(&["Greet [WHO] and [WHY]"]).says("nothing fills [WHO], [WHY]");
    edit(&user, "Prompt_Modules.json", "few words", "{{ tone }} words");
    refused(&[]).says("Prompt_Modules.json:9").says("--set TONE=");
    assert!(user.server().requests().is_empty());

    let filled = ["--prompt", "Desk prompt", "--set", "SHOP=[B] {{goal}}", "--set", "tone=warm"];
    let failed = run(&user, &[&filled[..], &["#TRY_IT"]].concat(), 1);
    assert!(model_read(&user, "help desk of [B] {{goal}}."));
    let reason = failed["tasks"][0]["reason"].as_str().unwrap();
    assert_eq!(reason, "the draft is not sent to chat, since nothing fills [NAME]");
}

#[test]
fn only_a_fault_in_a_file_that_the_run_uses_refuses_it() {
    let user = desk().with_model(writing(&["fine"]));
    edit(&user, "Agent_Prompts.json", "  }\n]", "  }\n]\n{ \"title\": \"Stray\" }");
    user.repo.write("desk/Journal.json", "");
    user.provost(&["check", "desk"]).exits(1).says("desk/Agent_Prompts.json:9");
    run(&user, &[], 0);
    let refused = |more: &[&str]| user.provost(&[&RUN, more].concat()).exits(2);
    refused(&["--prompt", "Desk prompt"]).says("desk/Agent_Prompts.json:9");
    edit(&user, "Rules.json", "enforcement", "enforcing");
    fs::remove_file(user.repo.path().join("desk/TagEnum.json")).unwrap();
    refused(&[]).says("desk/Rules.json:8").says("TagEnum.json is missing");
}

#[test]
fn a_connector_needs_trust_and_its_secret_is_never_stored() {
    const SECRET: &str = "made-up-wiki-word-31bc";
    let wiki =
        Service::start(|it| Answer::json(200, json!([it.path(), it.headers["authorization"]])));
    let mut user = desk().with_model(writing(&["fine"]));
    user.set("WIKI_WORD", SECRET);
    let entry =
        json!({"endpoint": format!("{}/{{page}}", wiki.url), "auth": "Word <env:WIKI_WORD>"});
    edit(&user, "API_Connectors.json", "{", &format!("{{\"wiki\": {entry},"));
    edit(&user, GRAPH, "load_rules", "load_rules,call_wiki");
    user.provost(&RUN).exits(2).says("<env:WIKI_WORD>").says("--trust");
    user.provost(&[&RUN[..], &["--trust"]].concat()).exits(2).says("--set page=");
    run(&user, &["--trust", "--set", "page=refunds"], 0);
    assert!(model_read(&user, r#"["/refunds","Word [REDACTED:WIKI_WORD]"]"#));
    assert!(!model_read(&user, SECRET));
    let found = user.program("grep").args(["-r", SECRET]).arg(user.home()).status().unwrap();
    assert_eq!(found.code(), Some(1));
}

#[test]
fn a_node_acts_by_its_action_or_role_whatever_its_id() {
    let user = desk().with_model(writing(&["fine"]));
    let graph = json!({
        "agent_roles": {"ENGINEER": "Writes.", "SCORER": "Scores."},
        "nodes": [
            {"id": "export", "type": "start", "agent": "engineer", "action": "stepwise"},
            {"id": "build", "agent": "SCORER"},
            {"id": "intake", "type": "end"},
        ],
        "edges": [{"from": "export", "to": "build"}, {"from": "build", "to": "intake"}],
    });
    user.repo.write(format!("desk/{GRAPH}"), graph.to_string());
    let done = run(&user, &["Greet"], 0);
    assert_eq!(each(&user.events("step_started"), "step"), "stepwise score_output accept");
    assert_eq!(
        (&done["tasks"][0]["kpis"][0]["threshold"], &done["branch"]),
        (&json!(0.85), &Value::Null)
    );
}
