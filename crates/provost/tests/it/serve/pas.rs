//! The PAS routes, as their clients and outside executors use them.

use provost_scripted::Reply;
use provost_testkit::Repo;
use reqwest::Method;
use serde_json::{Value, json};

use super::Served;
use crate::user::{User, shell, until};

/// Their model writes the file that a goal names as `Write NAME`.
fn user() -> User {
    User::new(Repo::with(&[("a.txt", "a\n")])).with_model(|request| {
        let text = request.first_user_text();
        let name = text.split("Write ").nth(1).and_then(|rest| rest.split_whitespace().next());
        match (request.turn(), name) {
            (0, Some(name)) => shell(&format!("ls > {name}")),
            _ => Reply::text("Done."),
        }
    })
}

/// The body of a start, with a passport and these `terms`.
fn start(user: &User, name: &str, terms: Value) -> Value {
    let passport = json!({
        "run_id": name,
        "provider_matrix_json": {"code": {"provider": "anthropic"}},
        "env_snapshot": {"PYTHON_VERSION": "3.11.9"},
        "prd_sha256": "ab".repeat(32),
        "git_commit": user.repo.git(&["rev-parse", "HEAD"]).trim(),
        "allowlist_policy_version": "2025-11-07-001",
    });
    with(json!({"project_id": 1, "run_id": name, "passport": passport}), terms)
}

fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

fn card(run: &str, goal: &str, more: Value) -> Value {
    with(json!({"run_id": run, "lane": "Code-Impl", "payload": {"goal": goal}}), more)
}

impl Served {
    #[track_caller]
    fn pas(&self, route: &str, body: &Value) -> Value {
        self.post(&format!("/pas/v1/{route}"), body).is(200).json()
    }

    #[track_caller]
    fn pas_status(&self, run: &str) -> Value {
        self.get(&format!("/pas/v1/runs/status?run_id={run}")).is(200).json()
    }

    /// Closes a run to further cards, and waits for its end.
    #[track_caller]
    fn pas_end(&self, run: &str) -> Value {
        self.pas("runs/close", &json!({"run_id": run}));
        until("the run ends", || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.pas_status(run)["status"] != "executing"
        });
        self.pas_status(run)
    }
}

#[test]
fn cards_from_before_and_after_the_start_are_really_done() {
    let user = user();
    let served = Served::by(&user);
    let first = card("r-1", "Write one.txt", json!({}));
    let post = || served.send(served.keyed("/pas/v1/jobcards", "test-001", &first)).is(200).json();
    let (posted, again) = (post(), post());
    assert_eq!(again, with(posted.clone(), json!({"idempotent_replay": true})));
    served.post("/pas/v1/jobcards", &card("r-1", "x", json!({"lane": "Nope"}))).is(422);
    let elsewhere = json!({"payload": {"goal": "x", "repo": "/srv/other"}});
    served.post("/pas/v1/jobcards", &card("r-1", "x", elsewhere)).is(403);

    let projected = served.pas("runs/simulate", &json!({"run_id": "r-1"}));
    assert_eq!(projected["strata_coverage"], 1.0);
    assert!(projected["rehearsal_tokens"].as_u64() > Some(0), "{projected}");
    assert_eq!(projected["projected_tokens"], projected["rehearsal_tokens"]);

    let body = start(&user, "r-1", json!({"linger_seconds": 600}));
    for (field, value) in [("git_commit", json!("0".repeat(40))), ("env_snapshot", Value::Null)] {
        let mut flawed = body.clone();
        flawed["passport"][field] = value;
        served.post("/pas/v1/runs/start", &flawed).is(400);
    }
    served.post("/pas/v1/runs/start", &json!({"project_id": 1, "run_id": "r-1"})).is(400);
    assert_eq!(served.pas("runs/start", &body)["status"], "executing");
    served.post("/pas/v1/runs/start", &body).is(409);
    let second = served.pas("jobcards", &card("r-1", "Write two.txt", json!({"deps": ["task-1"]})));
    assert_eq!(second["deps"], json!([posted["task_id"]]));

    let run = served.pas_end("r-1");
    assert_eq!(
        (&run["status"], &run["tasks_completed"]),
        (&json!("completed"), &json!(2)),
        "{run}"
    );
    assert_eq!(user.delivered(&run, "two.txt"), "a.txt\none.txt\ntwo.txt");
    assert_eq!(run["budget_usd"], 2.0, "the cards' own budgets");
    let seen = user.json(&["status", "r-1"], 0);
    assert_eq!(seen["spend_usd"], run["spend_usd"]);
    assert_eq!(seen["tasks"][0]["reused_from"], projected["sample_run_id"]);
    user.provost(&["verify", "r-1"]).exits(0);

    served.post("/pas/v1/jobcards", &card("r-1", "Write late.txt", json!({}))).is(409);
    assert_eq!(served.pas("runs/pause", &json!({"run_id": "r-1"}))["status"], "completed");
    let passport = served.get("/pas/v1/runs/passport?run_id=r-1").is(200).json();
    let replay = served.keyed("/pas/v1/runs/start", "replay-r-1", &passport);
    assert_eq!(served.send(replay.header("Idempotent-Replay", "true")).json()["cached"], true);
    let health = served.send(served.bare(Method::GET, "/health")).json();
    assert_eq!((&health["total_tasks"], &health["total_receipts"]), (&json!(3), &json!(4)));
}

#[test]
fn an_outside_executor_is_gated_where_it_can_be_and_otherwise_only_quoted() {
    let user = User::new(Repo::with(&[("a.txt", "a\n")]));
    let served = Served::by(&user);
    let terms = json!({"executor": "outside", "linger_seconds": 600, "test": "test -f b.txt"});
    served.pas("runs/start", &start(&user, "out", terms));
    served.pas("jobcards", &card("out", "Add b.txt", json!({"task_id": "b"})));
    served.pas("jobcards", &card("out", "Tell the team", json!({"task_id": "c", "deps": ["b"]})));
    let of = |task: &str, more| with(json!({"run_id": "out", "task_id": task}), more);

    let taken = served.pas("jobcards/take", &json!({"run_id": "out", "executor": "x"}));
    assert_eq!((&taken["task_id"], &taken["goal"]), (&json!("b"), &json!("Add b.txt")));
    served.post("/pas/v1/jobcards/take", &of("b", json!({"executor": "y"}))).is(409);
    let beat = of("b", json!({"executor": "x", "progress_pct": 0.5}));
    assert_eq!(served.pas("heartbeats", &beat), json!({"status": "acknowledged", "held": true}));
    assert_eq!(served.pas("heartbeats", &json!({"run_id": []}))["held"], false);
    assert_eq!(served.pas_status("out")["tasks"][0]["progress_pct"], 0.5);
    assert_eq!(served.get("/pas/v1/portfolio/status").json()["queued_tasks"], 1);

    user.repo.write("b.txt", "b\n");
    let commit = user.repo.commit_all("Add b");
    let done = json!({"executor": "x", "status": "succeeded", "cost_usd": 0.25, "commit": commit});
    assert_eq!(served.pas("receipts", &of("b", done))["handed_in"], true);
    until("the commit is gated", || served.pas_status("out")["tasks_completed"] == 1);
    let done = json!({"status": "succeeded", "cost_usd": 0.5, "artifacts_path": "notes"});
    assert_eq!(served.pas("receipts", &of("c", done))["handed_in"], true);

    let run = served.pas_end("out");
    assert_eq!(run["status"], "completed", "{run}");
    assert_eq!(user.delivered(&run, "b.txt"), "b");
    assert_eq!([&run["tasks"][0]["source"], &run["tasks"][1]["source"]], ["measured", "reported"]);
    assert_eq!([&run["spend_reported_usd"], &run["spend_measured_usd"]], [0.75, 0.0]);
    assert!(served.get("/runs/out").text.contains("$0.25 in 1 receipt, not measured"));
    user.provost(&["status", "out"]).exits(0).says("$0.75 more reported, not measured");

    let kpi =
        json!({"kpi_name": "bleu", "value": 0.2, "pass_bool": false, "threshold": {"min": 0.4}});
    served.pas("kpis", &of("c", kpi));
    let run = served.pas_status("out");
    let violation = json!({
        "task_id": "c", "kpi_name": "bleu", "expected": {"min": 0.4}, "actual": 0.2, "pass": false,
        "source": "reported",
    });
    assert_eq!(
        (&run["status"], &run["kpi_violations"]),
        (&json!("needs_review"), &json!([violation]))
    );
    user.provost(&["accept", "out", "--reason", "The reference is outdated"]).exits(0);
    assert_eq!(served.pas_status("out")["status"], "completed");
    user.provost(&["verify", "out"]).exits(0);
}

#[test]
fn an_old_client_steers_a_run_whose_silent_executor_loses_its_card() {
    let user = user();
    user.configure("[serve]\nold_clients = true\n");
    let served = Served::by(&user);
    let unkeyed = |route: &str, body: Value| {
        let request = served.bare(Method::POST, &format!("/pas/v1/{route}"));
        served.send(request.bearer_auth(&served.token).json(&body)).is(200).json()
    };
    let started = unkeyed("runs/start", json!({"project_id": "test", "heartbeat_seconds": 0.1}));
    let name = started["run_id"].as_str().unwrap();
    let run = json!({"run_id": name});
    unkeyed("jobcards", card(name, "Look", json!({"executor": "outside"})));
    assert_eq!(unkeyed("jobcards/take", run.clone())["status"], "taken");
    until("the card is free", || served.pas_status(name)["tasks"][0]["status"] == "queued");

    user.provost(&["pause", name]).exits(0);
    assert_eq!(served.pas_status(name)["status"], "paused");
    assert_eq!(unkeyed("jobcards/take", run.clone())["status"], "none");
    unkeyed("jobcards", card(name, "Write poor.txt", json!({"budget_usd": 0})));
    assert_eq!(unkeyed("runs/resume", run.clone())["status"], "executing");
    until("the card fails", || served.pas_status(name)["tasks_failed"] == 1);
    assert!(user.server().requests().is_empty(), "its budget buys no call");
    assert_eq!(unkeyed("runs/terminate", run)["status"], "terminated");
}

#[test]
fn a_refresh_card_measures_the_index_and_calls_no_model() {
    let user = User::new(Repo::with(&[("a.py", "def a():\n    pass\n")]))
        .with_model(|_| Reply::text("No."));
    let served = Served::by(&user);
    served.pas("runs/start", &start(&user, "r-1", json!({})));
    let refresh =
        json!({"lane": "Vector-Ops", "payload": {"operation": "refresh", "scope": "repo"}});
    served.pas("jobcards", &card("r-1", "", refresh));
    let run = served.pas_end("r-1");
    assert_eq!(run["status"], "completed", "{run}");
    assert!(user.server().requests().is_empty());
    user.provost(&["report", "r-1"]).exits(0).says("index_freshness_sec");
    user.provost(&["verify", "r-1"]).exits(0);
    user.provost(&["runs"]).exits(0).says("r-1, 1 card");
}
