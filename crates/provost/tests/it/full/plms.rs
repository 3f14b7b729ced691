//! Projects under strain: many clients at once, a crash, a cap, a planner that fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::serve::Served;
use crate::serve::plms::{Project, ask, is_planner, number, submit, tasks, with_planner};
use crate::stage::{Latch, each, held_at, obey, owner, task};
use crate::user::{User, until};

/// A server whose projects have their budget from the settings, unless they name one.
fn serve(user: &User) -> Served {
    user.configure("budget = 100");
    Served::by(user)
}

fn kinds(project: &Project<'_>) -> String {
    each(project.get("")["runs"].as_array().unwrap(), "run_kind")
}

#[test]
fn starts_at_once_with_keys_of_their_own_share_one_planner_and_make_one_run() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = owner(&[]).with_model(move |request| match is_planner(request) {
        true => submit(),
        false => {
            held.pass();
            obey(request)
        }
    });
    let served = serve(&user);
    let project = Project::create(&served, &json!({"name": "Greet"}));
    let start = |client| {
        let request = served.keyed(
            &format!("{}/start", project.1),
            &format!("client-{client:02}"),
            &json!({}),
        );
        served.send(request).status
    };
    let mut statuses: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..8).map(|client| scope.spawn(move || start(client))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);
    project.post("/approve", &json!({"budget_cost_usd_max": 1}), 409);
    latch.open();
    assert_eq!(project.await_end()["status"], "completed");
    assert_eq!(kinds(&project), "planning baseline");
}

#[test]
fn a_question_outlives_the_server_and_is_answered_from_the_command_line() {
    let user = with_planner(vec![ask("Which colour?"), submit()]);
    let served = serve(&user);
    let project = Project::create(&served, &json!({"name": "Greet"}));
    let asked = project.post("/clarify", &json!({}), 200);
    let path = project.1;
    drop(served);

    user.provost(&["answer", asked["run_id"].as_str().unwrap(), "B"]).exits(0);
    let served = serve(&user);
    let project = Project(&served, path);
    let prd = project.post("/generate-prd", &json!({}), 200);
    assert!(prd["prd"].as_str().unwrap().contains("Which colour? **Blue**"), "{prd}");
    let answer = |words, status| {
        project.post(
            "/clarify",
            &json!({"answers": [{"question_id": "q1", "answer": words}]}),
            status,
        )
    };
    answer("blue", 200);
    answer("red", 409);
    assert_eq!(kinds(&project), "planning");
    assert_eq!(user.server().requests().len(), 2);
}

#[test]
fn a_simulation_that_the_server_died_on_goes_on_with_its_rehearsal() {
    let (user, latch) = held_at(1);
    let served = serve(&user);
    let project = Project::create(&served, &json!({"plan": {"tasks": tasks()}}));
    let started = project.post("/start", &json!({"run_kind": "rehearsal"}), 200);
    latch.await_arrivals(1);
    let path = project.1;
    drop(served);
    latch.open();

    let served = serve(&user);
    let project = Project(&served, path);
    assert_eq!(project.post("/simulate", &json!({}), 200)["run_id"], started["run_id"]);
    // What was rehearsed on another commit says too little.
    user.repo.git(&["commit", "--allow-empty", "-m", "Move on"]);
    assert_ne!(project.post("/simulate", &json!({}), 200)["run_id"], started["run_id"]);
}

#[test]
fn no_request_but_an_answer_takes_the_planner_past_its_cap() {
    let user = with_planner(vec![submit()]);
    let served = serve(&user);
    let project = Project::create(&served, &json!({"name": "Greet", "budget_usd": 0.0001}));
    assert_eq!(project.post("/clarify", &json!({}), 200)["questions"][0]["kind"], "budget");
    for route in ["/clarify/finalize", "/generate-prd", "/estimate", "/simulate", "/start"] {
        project.post(route, &json!({}), 409);
    }
    project.post("/clarify", &json!({"answers": [{"answer": "Go on"}]}), 422);
    assert!(user.server().requests().is_empty());

    let asked = project.post("/clarify", &json!({"answers": [{"answer": "A"}]}), 200);
    assert_eq!(asked["questions_remaining"], 0);
    let shown = project.get("");
    assert!(number(&shown["budget_usd"]) > number(&shown["spend_usd"]));

    project.post("/approve", &json!({"budget_cost_usd_max": 0.001}), 200);
    let runway = project.get("/budget-runway");
    assert_eq!(runway["status"], "critical");
    assert!(number(&runway["runway"]["projected_overrun_usd"]) > 0.0);
}

#[test]
fn a_planner_that_fails_is_paid_for_and_tried_again() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = Arc::clone(&is_mended);
    let user = owner(&[]).with_model(move |_| match mended.load(SeqCst) {
        true => submit(),
        false => Reply::text("I have no plan."),
    });
    let served = serve(&user);
    let project = Project::create(&served, &json!({"name": "Greet"}));
    let refusal = project.post("/estimate", &json!({}), 409).to_string();
    assert!(refusal.contains("the plan is refused"), "{refusal}");
    let wasted = number(&project.get("")["spend_usd"]);

    is_mended.store(true, SeqCst);
    project.post("/estimate", &json!({}), 200);
    assert_eq!(kinds(&project), "planning planning");
    assert!(wasted > 0.0 && number(&user.json(&["status", "last"], 0)["cap_usd"]) < 100.0);
    assert_eq!(project.get("")["budget_usd"], 100.0);
}

#[test]
fn a_replay_starts_from_the_old_commit_and_a_hotfix_from_the_new() {
    let user = owner(&[]);
    let served = serve(&user);
    let new = json!({"plan": {"tasks": [{"id": "a", "goal": "Greet"}]}, "command": "echo hi > shared.txt"});
    let project = Project::create(&served, &new);
    let run = |kind| {
        let started =
            project.post("/start", &json!({"run_kind": kind, "write_sandbox": true}), 200);
        assert_eq!(project.await_end()["status"], "completed");
        let passport = served.get(started["replay_passport_path"].as_str().unwrap()).json();
        (passport["git_commit"].clone(), started["warnings"].to_string())
    };
    let (first, _) = run("baseline");
    user.repo.git(&["commit", "--allow-empty", "-m", "Move on"]);
    let (replayed, warnings) = run("replay");
    assert!(replayed == first && warnings.contains("git_commit was"), "{warnings}");
    assert_ne!(run("hotfix").0, first);
    assert_eq!(project.post("/approve", &json!({}), 200)["status"], "approved");
}

#[test]
fn a_change_of_lane_is_listed_with_its_author() {
    let wish = Reply::tool("change_class", json!({"class": "one_off", "reason": "A typo."}));
    let user = owner(&[]).with_replies(vec![wish, Reply::text("Done.")]);
    let served = serve(&user);
    let plan = json!({"tasks": [{"id": "look", "goal": "Look", "lane": "audit"}]});
    let project = Project::create(&served, &json!({"plan": plan}));
    let refusal = project.post("/simulate", &json!({}), 409);
    assert!(refusal["detail"].as_str().unwrap().starts_with("the rehearsal asks"), "{refusal}");
    assert_eq!(project.get("/lane-overrides"), json!([]));

    served.post("/api/runs/last/answer", &json!({"key": "A"})).is(200);
    until("the rehearsal ends", || project.get("")["runs"][0]["status"] != "running");
    let moved = &project.get("/lane-overrides")[0];
    let fields = ["task_id", "task_description", "predicted_lane_name", "corrected_lane_name"];
    assert_eq!(fields.map(|field| &moved[field]), ["look", "Look", "audit", "one_off"]);
    let answered = &user.events("question_answered")[0];
    assert_eq!(moved["corrected_by"], answered["answer"]["by"]);
    assert_ne!(moved["corrected_at"], Value::Null);
}

#[test]
fn the_terms_of_an_approval_bind_the_runs_after_it() {
    let user = owner(&[]).with_model(|request| obey(request).usage(1000, 100));
    let (served, none) = (serve(&user), &json!({}));
    let plan = json!({"tasks": [task("a", "touch a", json!({}))]});
    let project = Project::create(&served, &json!({"plan": plan, "attempts": 1}));
    let start = || {
        let started = project.post("/start", none, 200);
        format!("/api/runs/{}", started["run_id"].as_str().unwrap())
    };

    // One run takes 2,200 tokens, so the second has room for one call.
    let approved = project.post("/approve", &json!({"budget_tokens_max": 3000}), 200);
    assert!(approved["warnings"].to_string().contains("is over `budget_tokens_max`"));
    assert_eq!(served.at_rest(&start())["status"], "completed");
    let path = start();
    until("it asks", || !served.get(&path).json()["question"].is_null());
    let asked = served.get(&path).json();
    assert!(asked["question"]["text"].as_str().unwrap().contains("1100 of 800"), "{asked}");
    assert_eq!(user.server().requests().len(), 3);
    served.post(&format!("{path}/answer"), &json!({"key": "A"})).is(200);
    assert_eq!(project.await_end()["status"], "completed");

    for (limit, amount, reason) in [
        ("budget_tokens_max", 1000.0, "it used up its approved tokens"),
        ("budget_cost_usd_max", 0.0001, "it reached its cap"),
    ] {
        project.post("/approve", &json!({limit: amount, "breach_policy": "abort"}), 200);
        let run = served.at_rest(&start());
        assert_eq!((&run["status"], &run["stop_reason"]), (&json!("terminated"), &json!(reason)));
    }

    let kpis = json!([{"name": "files_changed", "threshold": 2}, {"name": "readability_grade"}]);
    let quality = json!({"min_echo_cos": 0.5, "lane_gates": {"Code-Impl": {"kpis": kpis}}});
    project.post("/approve", &json!({"budget_usd": 9, "quality_slo": quality}), 200);
    let run = served.at_rest(&start());
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
    let failed = kpis.filter(|kpi| kpi["critical"] == true && kpi["pass"] == false);
    assert_eq!(each(failed, "name"), "files_changed readability_grade echo_cos");
    user.provost(&["verify", "last"]).exits(0);
    user.provost(&["replay", "last"]).exits(0);
}
