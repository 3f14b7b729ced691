//! Runs that the server drives, seen and steered from both sides.

use provost_scripted::Reply;
use provost_testkit::Repo;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::Served;
use crate::stage::{each, goal, held_at, model_read, obey, owner, statuses};
use crate::user::{User, shell, until};

impl Served {
    /// Starts a run, and returns its path.
    #[track_caller]
    pub(crate) fn start(&self, order: &Value) -> String {
        self.post("/api/runs", order).is(201).header("location").to_owned()
    }

    /// The status at `path`, once it is as wanted.
    #[track_caller]
    pub(crate) fn once_it(&self, path: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut run = Value::Null;
        until("the run gets there", || {
            run = self.get(path).is(200).json();
            assert!(is_wanted(&run) || run["status"] == "running", "{run:#}");
            is_wanted(&run)
        });
        run
    }

    /// The status at `path`, once the run no longer runs.
    #[track_caller]
    pub(crate) fn at_rest(&self, path: &str) -> Value {
        self.once_it(path, |run| run["status"] != "running")
    }

    fn steer(&self, path: &str, verb: &str, body: Value) -> super::Answer {
        self.post(&format!("{path}/{verb}"), &body)
    }
}

fn order(line: &str) -> Value {
    json!({ "task": goal(line), "budget_usd": 100 })
}

/// A model that asks twice before it obeys.
fn asker() -> User {
    owner(&[]).with_model(|request| match request.turn() {
        0 | 1 => {
            let question = format!("Colour {}?", request.turn());
            Reply::tool("ask_user", json!({"question": question, "options": ["Red", "Blue"]}))
        }
        2 => shell("echo a > a"),
        _ => obey(request),
    })
}

/// The events of a stream, each of which has its `seq` as its id.
fn events(stream: &str) -> Vec<Value> {
    let frames = stream.split("\n\n").filter_map(|frame| frame.strip_prefix("id: "));
    let event = |frame: &str| {
        let (id, data) = frame.split_once("\ndata: ").unwrap();
        let event: Value = serde_json::from_str(data).unwrap();
        assert_eq!(event["seq"].to_string(), id);
        event
    };
    frames.map(event).collect()
}

#[test]
fn a_run_is_started_followed_answered_from_either_side_and_read() {
    let user = asker();
    let served = Served::by(&user);
    let estimate = served.post("/api/runs/estimate", &json!({"task": "Fix it"})).is(200).json();
    assert_eq!(estimate["cap_usd"], 100.0, "the budget in the server's environment");
    assert!(estimate["cost_usd"]["median"].as_f64().unwrap() > 0.0);
    let path = served.start(&order(""));
    let stream = std::thread::scope(|scope| {
        let stream = scope.spawn(|| served.get(&format!("{path}/events?all=true")).is(200));
        served.once_it(&path, |run| run["question"]["id"] == 1);
        assert_eq!(served.get("/api/runs?asking=true").json()["runs"][0]["question"]["id"], 1);
        served.steer(&path, "answer", json!({"key": "Z"})).is(422);
        served.steer(&path, "answer", json!({"key": "A", "question": 2})).is(409);
        served.steer(&path, "resume", json!({})).is(409);
        served.steer(&path, "tell", json!({"text": "mind\n\nthe docs"})).is(200);
        let token = user.json(&["token", "add", "reviewer"], 0)["token"].take();
        let answer = served.bare(Method::POST, &format!("{path}/answer"));
        let answer = answer.bearer_auth(token.as_str().unwrap()).header("Idempotency-Key", "1");
        served.send(answer.json(&json!({"key": "b"}))).is(200);
        served.once_it(&path, |run| run["question"]["id"] == 2);
        user.provost(&["answer", "last", "A"]).exits(0);
        stream.join().unwrap().text
    });
    assert!(stream.ends_with("event: end\ndata: {\"status\":\"completed\"}\n\n"));
    assert!(model_read(&user, "the docs"));
    let mut run = served.get(&path).json();
    let last = run["last_seq"].as_u64().unwrap();
    let numbers: Vec<_> = events(&stream).iter().map(|it| it["seq"].as_u64().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(1..=last));

    let from = |id: u64| {
        let request = served.bare(Method::GET, &format!("{path}/events?after=1"));
        served.send(request.bearer_auth(&served.token).header("Last-Event-ID", id))
    };
    assert_eq!(each(&events(&from(last - 1).text), "kind"), "run_ended");
    assert!(events(&from(0).text).iter().all(|event| event["kind"] != "exec"));
    from(last).is(204);

    let read = |part: &str| served.get(&format!("{path}/{part}")).is(200);
    assert_eq!(read("questions").json()["questions"][0]["answer"]["by"], "reviewer");
    assert!(read("diff?raw=true").text.ends_with("@@ -0,0 +1 @@\n+a\n"));
    for part in ["diff", "report", "verify"] {
        assert_eq!(read(part).json(), user.json(&[part, "last"], 0), "{part}");
    }
    run.as_object_mut().unwrap().retain(|key, _| key != "last_seq" && key != "repository");
    assert_eq!(run, user.json(&["status", "last"], 0));
    for verb in ["pause", "resume", "stop"] {
        served.steer(&path, verb, json!({})).is(409);
    }
    served.steer(&path, "accept", json!({"reason": "Fine"})).is(409);
}

#[test]
fn a_run_of_the_command_line_goes_on_in_the_server_and_others_stay_unseen() {
    let user = asker();
    let other = Repo::with(&[("a.txt", "a\n")]);
    let elsewhere = ["-C", other.path().to_str().unwrap(), "run", &goal("")];
    let unseen = user.json(&elsewhere, 3)["run_id"].take();
    let seen = user.json(&["run", &goal("")], 3)["run_id"].take();
    let served = Served::by(&user);
    let listed = served.get("/api/runs?status=paused").json();
    assert_eq!(each(listed["runs"].as_array().unwrap(), "run_id"), seen);
    let unseen = format!("/api/runs/{}", unseen.as_str().unwrap());
    served.get(&unseen).is(404);
    served.get(&format!("{unseen}/events")).is(404);
    served.steer(&unseen, "answer", json!({"key": "A"})).is(404);

    let path = "/api/runs/last";
    assert_eq!(served.steer(path, "answer", json!({"key": "A"})).is(200).json()["live"], true);
    served.once_it(path, |run| run["question"]["id"] == 2);
    assert_eq!(served.steer(path, "resume", json!({"budget_usd": 50})).json()["cap_usd"], 50.0);
    served.steer(path, "resume", json!({"budget_usd": 0})).is(422);
    assert_eq!(served.get(path).json()["status"], "running");
    served.steer(path, "pause", json!({})).is(200);
    assert_eq!(served.at_rest(path)["pause_reason"], "requested");
    served.steer(path, "stop", json!({"reason": "enough"})).is(200);
    let run = served.at_rest(path);
    assert_eq!((&run["status"], &run["stop_reason"]), (&json!("terminated"), &json!("enough")));
}

#[test]
fn the_command_line_takes_over_a_run_that_waits_in_the_server_to_change_it() {
    let user = asker();
    let served = Served::by(&user);
    let path = served.start(&order(""));
    served.once_it(&path, |run| run["question"]["id"] == 1);
    user.provost(&["resume", "last"]).exits(2).says("provost attach");
    let run = user.json(&["resume", "last", "--budget=50"], 3);
    assert_eq!((&run["cap_usd"], &run["question"]["id"]), (&json!(50.0), &json!(1)));
}

#[test]
fn a_server_that_comes_back_goes_on_with_its_runs_but_for_those_that_a_person_paused() {
    let (user, latch) = held_at(1);
    let served = Served::by(&user);
    let [going, paused] = ["echo a >> a", "echo b >> b"].map(|line| served.start(&order(line)));
    latch.await_arrivals(2);
    served.steer(&paused, "pause", json!({})).is(200);
    drop(served);

    let served = Served::by(&user);
    assert_eq!(served.get(&going).json()["status"], "running");
    assert_eq!(served.get(&paused).json()["status"], "paused");
    latch.open();
    assert_eq!(user.delivered(&served.at_rest(&going), "a"), "a");
    served.steer(&paused, "resume", json!({})).is(200);
    assert_eq!(user.delivered(&served.at_rest(&paused), "b"), "b");
}

#[test]
fn a_server_that_is_told_to_end_pauses_its_runs_for_the_next() {
    let user = asker();
    let served = Served::by(&user);
    let path = served.start(&order(""));
    served.once_it(&path, |run| run["question"]["id"] == 1);
    served.process.signal(Signal::TERM);
    served.process.wait().exits(0);
    assert_eq!(user.json(&["answer", "last", "A"], 0)["pause_reason"], "requested");
    let run = Served::by(&user).once_it(&path, |run| run["question"]["id"] == 2);
    assert_eq!(run["calls"], 2);
}

#[test]
fn a_plan_runs_and_work_that_needs_review_is_accepted() {
    let user = owner(&[]);
    let served = Served::by(&user);
    let plan = json!({"tasks": [{"id": "a", "goal": "One"}]});
    let path = served.start(&json!({"plan": plan, "command": "touch a", "test": "test ! -e a"}));
    assert_eq!(statuses(&served.at_rest(&path)), "needs_review");
    served.steer(&path, "accept", json!({"reason": " "})).is(422);
    let run = served.steer(&path, "accept", json!({"reason": "It is meant"})).is(200).json();
    assert_eq!(run["status"], "completed");
}

#[test]
fn a_bad_request_is_named_and_starts_nothing() {
    let mut user = asker();
    user.env.remove("PROVOST_BUDGET");
    let served = Served::by(&user);
    let cycle = json!({"tasks": [{"id": "a", "goal": "One", "deps": ["a"]}]});
    for (body, status, words) in [
        (json!({}), 422, "needs one of"),
        (json!({"task": "a", "prd": "b"}), 422, "needs one of"),
        (json!({"task": " "}), 422, "`task` is empty"),
        (json!({"task": "a"}), 422, "has no budget"),
        (json!({"task": "a", "budget_usd": -1}), 422, "budget_usd"),
        (json!({"task": "a", "timeout": "soon"}), 422, "in `timeout`"),
        (json!({"task": "a", "base": "a\0"}), 422, "`base` has a NUL"),
        (json!({"task": "a", "base": "--all"}), 422, "names no commit"),
        (json!({"task": "a", "lane": "Nowhere"}), 422, "Nowhere"),
        (json!({"task": "a", "trust": true}), 422, "unknown field `trust`"),
        (json!({"task": "a", "repository": "/etc"}), 403, "no repository"),
        (json!({"plan": cycle}), 422, "in a cycle"),
        (json!({"plan": "plan.json"}), 422, "plan"),
    ] {
        let refused = served.post("/api/runs", &body).is(status).text;
        assert!(refused.contains(words), "{body}: {refused}");
    }
    for (path, status) in [("/last", 404), ("/%00", 404), ("?limit=0", 422), ("?status=x", 422)] {
        served.get(&format!("/api/runs{path}")).is(status);
    }
    assert_eq!(served.get("/api/runs").json(), json!({"runs": [], "damaged": [], "next": null}));
}
