//! The PLMS routes, from an initiative to the figures of its run.

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use super::Served;
use crate::stage::{model_read, obey, owner, task};
use crate::user::{User, until};

pub(crate) fn is_planner(request: &Request) -> bool {
    request.body["tools"].to_string().contains("submit_plan")
}

pub(crate) fn ask(question: &str) -> Reply {
    Reply::tool("ask_user", json!({"question": question, "options": ["Red", "Blue", "Pink"]}))
}

/// Two tasks of one lane and size, of which a rehearsal takes the first.
pub(crate) fn tasks() -> Value {
    let second = json!({"deps": ["greet"], "scope": ["seen.txt"], "creates": ["seen.txt"]});
    json!([
        task("greet", "echo hello > shared.txt", json!({"scope": ["shared.txt"]})),
        task("note", "cp shared.txt seen.txt", second),
    ])
}

pub(crate) fn submit() -> Reply {
    Reply::tool("submit_plan", json!({"prd": "# Greeting", "context": "", "tasks": tasks()}))
}

/// A user whose planner gives these replies, the last one for ever.
pub(crate) fn with_planner(replies: Vec<Reply>) -> User {
    owner(&[]).with_model(move |request| match is_planner(request) {
        true => replies[request.turn().min(replies.len() - 1)].clone(),
        false => obey(request),
    })
}

/// The routes of one project.
pub(crate) struct Project<'s>(pub(crate) &'s Served, pub(crate) String);

impl<'s> Project<'s> {
    pub(crate) fn create(served: &'s Served, body: &Value) -> Self {
        let made = served.post("/api/projects/create", body).is(200).json();
        assert_eq!(made["status"], "ideation");
        Self(served, format!("/api/projects/{}", made["project_id"].as_u64().unwrap()))
    }

    #[track_caller]
    pub(crate) fn get(&self, route: &str) -> Value {
        self.0.get(&format!("{}{route}", self.1)).is(200).json()
    }

    #[track_caller]
    pub(crate) fn post(&self, route: &str, body: &Value, status: u16) -> Value {
        self.0.post(&format!("{}{route}", self.1), body).is(status).json()
    }

    pub(crate) fn await_end(&self) -> Value {
        until("the project's run ends", || self.get("")["status"] != "executing");
        self.get("")
    }
}

#[track_caller]
pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
pub(crate) fn assert_near(one: f64, other: f64) {
    assert!((one - other).abs() < 1e-6, "{one} is not {other}");
}

#[test]
fn a_project_is_clarified_estimated_rehearsed_run_and_measured() {
    let user = with_planner(vec![ask("Which colour?"), ask("Which tint?"), submit()]);
    let (served, none) = (Served::by(&user), &json!({}));
    let new = json!({"name": "Greetings", "description": "Be friendlier", "tags": ["ui"],
                     "initial_context": {"team": "web"}, "budget_usd": 50});
    let project = Project::create(&served, &new);
    assert_eq!(project.get("/metrics?with_ci=1")["estimated"], Value::Null);

    let asked = project.post("/clarify/start", none, 200);
    assert_eq!(asked["questions"][0]["text"], "Which colour?");
    assert!(model_read(&user, "\"team\": \"web\""));
    project.post("/start", none, 409);
    let answers =
        json!({"answers": [{"question_id": asked["questions"][0]["id"], "answer": "Teal"}]});
    let asked = project.post("/clarify/answer", &answers, 200);
    assert_eq!(
        (&asked["status"], &asked["questions_remaining"]),
        (&json!("clarifying"), &json!(1))
    );
    assert!(model_read(&user, "In place of the options: Teal"));
    assert_eq!(project.post("/clarify", none, 200), asked);
    assert_eq!(project.post("/clarify/finalize", none, 200)["unanswered"], json!(["Which tint?"]));
    let prd = project.post("/generate-prd", none, 200);
    assert_eq!(prd["status"], "planning");
    let text = std::fs::read_to_string(prd["prd_path"].as_str().unwrap()).unwrap();
    assert!(prd["prd"] == text && text.contains("- Which colour? **Teal**\n"), "{text}");

    let estimate = project.post("/estimate", none, 200);
    let tree = estimate["task_tree"].as_array().unwrap();
    assert_eq!(
        (&estimate["status"], &tree[1]["parent_task_id"]),
        (&json!("estimating"), &json!("greet"))
    );
    let sum = tree.iter().map(|task| number(&task["estimated_cost_usd"])).sum();
    assert_near(number(&estimate["totals"]["estimated_cost_usd"]), sum);
    let planning = number(&project.get("")["spend_usd"]);
    assert!(planning > 0.0);
    assert_near(number(&estimate["estimate"]["cap_usd"]), 50.0 - planning);
    let approved =
        project.post("/approve", &json!({"budget_cost_usd_max": 20, "breach_policy": "warn"}), 200);
    assert_eq!(approved["status"], "approved");
    assert!(approved["warnings"].to_string().contains("so a run pauses at a limit"));

    let simulated = project.post("/simulate?rehearsal_pct=0.01&write_sandbox=false", none, 200);
    let sampling = json!({"n_total": 2, "n_sample": 1, "actual_pct": 0.5, "requested_pct": 0.01,
                          "strata_coverage": 1.0, "auto_bumped": true, "n_strata": 1});
    assert_eq!(simulated["sampling_metrics"], sampling);
    let rehearsed = number(&simulated["simulation_results"]["rehearsal_actual"]["cost_usd"]);
    let bounds = &simulated["simulation_results"]["extrapolated_full"]["ci_90"]["cost_usd"];
    assert!(
        0.0 < rehearsed
            && rehearsed < number(&bounds[0])
            && number(&bounds[0]) < number(&bounds[1])
    );
    assert_eq!(project.post("/simulate", none, 200)["run_id"], simulated["run_id"]);

    let before = project.get("/metrics?with_ci=1");
    let start = |key| served.send(served.keyed(&format!("{}/start", project.1), key, none));
    start("short").is(400);
    let started = start("the-only-start").is(200).json();
    assert_eq!(start("the-only-start").header("Idempotent-Replay"), "true");
    assert_near(number(&started["cap_usd"]), 20.0 - rehearsed);
    let passport = served.get(started["replay_passport_path"].as_str().unwrap()).is(200).json();
    assert_eq!(passport["git_commit"], user.repo.git(&["rev-parse", "HEAD"]).trim());
    assert_eq!(project.await_end()["status"], "completed");
    let run = user.json(&["status", started["run_id"].as_str().unwrap()], 0);
    assert_eq!(user.delivered(&run, "seen.txt"), "hello");
    assert_eq!(run["tasks"][0]["reused_from"], simulated["run_id"]);
    assert_eq!(user.server().requests().into_iter().filter(is_planner).count(), 3);

    // The run is in the history by now, and its estimate is still the one that it started with.
    let metrics = project.get("/metrics?with_ci=1");
    assert_eq!(metrics["estimated"], before["estimated"]);
    let actual = number(&metrics["actual"]["cost_usd"]);
    assert_near(actual, rehearsed + number(&run["spend_usd"]));
    let error = (actual / number(&metrics["estimated"]["cost_usd"]["mean"]) - 1.0) * 100.0;
    assert!((number(&metrics["accuracy"]["cost_error_pct"]) - error).abs() < 0.01);
    assert_eq!(metrics["accuracy"]["cost_usd_in_ci"], true);
    assert_eq!(metrics["calibration"]["lane_specific_errors"][0]["samples"], 2);
    let plain = project.get("/metrics");
    assert_eq!(plain["estimated"]["cost_usd"], metrics["estimated"]["cost_usd"]["mean"]);
    assert_eq!((&plain["calibration"], plain["accuracy"].get("tokens_in_ci")), (none, None));

    let runway = project.get("/budget-runway");
    assert_eq!((&runway["budget"]["usd_max"], &runway["status"]), (&json!(20.0), &json!("ok")));
    assert_near(number(&runway["budget"]["usd_spent"]), actual);
    let lane = &project.get("/risk-heatmap")["lanes"][0];
    // The repository has no tests.
    assert_eq!(
        (&lane["execution_risk"], &lane["validation_risk"]),
        (&json!("low"), &json!("high"))
    );
    assert_eq!(
        (&lane["lane_id"], project.get("/lane-overrides")),
        (&tree[0]["tmd_lane"], json!([]))
    );
}

#[test]
fn a_faulty_request_creates_and_spends_nothing() {
    let mut user = with_planner(vec![submit()]);
    user.env.remove("PROVOST_BUDGET");
    user.set("DEPLOY_TOKEN", "s3cr3t-0f-the-d3pl0y");
    let served = Served::by(&user);
    let faults = [
        (json!({}), 422, "needs a `name`"),
        (json!({"name": "x".repeat(201)}), 422, "longer than 200"),
        (json!({"description": "x".repeat(100_001)}), 422, "over 100000 bytes"),
        (json!({"name": "a\0"}), 422, "NUL"),
        (json!({"name": "a", "tags": "ui"}), 422, "tags"),
        (json!({"name": "a", "budget_usd": -1}), 422, "US dollars"),
        (json!({"name": "a", "timeout": "soon"}), 422, "timeout"),
        (json!({"name": "a", "lane": "Code-Imp"}), 422, "Code-Impl"),
        (json!({"name": "a", "repository": "elsewhere"}), 403, "no repository"),
        (json!({"name": "a", "test": "t s3cr3t-0f-the-d3pl0y"}), 422, "holds a secret"),
        (
            json!({"plan": {"tasks": [{"id": "a", "goal": "b", "deps": ["c"]}]}}),
            422,
            "unknown task",
        ),
    ];
    for (body, status, words) in faults {
        let refusal = served.post("/api/projects/create", &body).is(status).text;
        assert!(refusal.contains(words), "{refusal}");
    }
    for path in ["1", "0", "-1", "one", "99999999999999999999/metrics"] {
        served.get(&format!("/api/projects/{path}")).is(404);
    }

    let new = json!({"description": "# Log in\nwith s3cr3t-0f-the-d3pl0y", "tags": ["Auth"]});
    let project = Project::create(&served, &new);
    assert_eq!(project.get("")["description"], "# Log in\nwith [REDACTED:DEPLOY_TOKEN]");
    let faults = [
        ("/clarify", json!({}), 422, "budget_usd"),
        ("/clarify", json!({"budget_usd": 0}), 422, "buys no call"),
        ("/clarify/answer", json!({"answers": [{"answer": "A"}]}), 409, "asked nothing"),
        ("/clarify/answer", json!({"answers": [{"question_id": 1}]}), 422, "answer"),
        ("/approve", json!({}), 409, "no plan yet"),
        ("/simulate?rehearsal_pct=0.3", json!({}), 422, "0.001 to 0.2"),
        ("/simulate?rehearsal_pct=0.01", json!({"rehearsal_pct": 2}), 422, "0.001 to 0.2"),
        ("/start", json!({"rehearsal_pct": -1}), 422, "0.001 to 0.2"),
        ("/simulate?rehearsal_pct=NaN", json!({}), 422, "0.001 to 0.2"),
        ("/start", json!({"run_kind": "party"}), 400, "hotfix"),
        ("/start", json!({"passport": {"git_commit": "abc123"}}), 400, "passport is not valid"),
        ("/start", json!({"run_kind": "replay"}), 409, "no run to replay"),
    ];
    for (route, body, status, words) in faults {
        let refusal = project.post(route, &body, status).to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    let shown = project.get("");
    assert_eq!((&shown["status"], &shown["budget_usd"]), (&json!("ideation"), &Value::Null));
    assert!(user.server().requests().is_empty());

    served.post("/api/projects", &json!({"name": "Second"})).is(200);
    let list = |query: &str| served.get(&format!("/api/projects{query}")).is(200).json();
    let first = list("?limit=1");
    assert_eq!((&first["projects"][0]["name"], &first["next"]), (&json!("Second"), &json!(2)));
    let rest = json!({"projects": [shown], "damaged": [], "next": null});
    assert_eq!((list("?before=2"), list("?tag=auth")), (rest.clone(), rest));
}
