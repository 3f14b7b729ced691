//! Rehearsals: what they run and report, and what a later run takes over from them.

use base64::prelude::{BASE64_STANDARD, Engine};
use provost_scripted::Reply;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::stage::{Latch, each, goal, model_read, obey, order, owner, plan, statuses, task};
use crate::user::{User, shell, until};

/// `a` and `big` are rehearsed, since the only large task needs `a`. `c` is left.
fn tasks() -> Vec<Value> {
    vec![
        task("c", "cat a big > c", json!({"deps": ["big"]})),
        task("big", "cp a big", json!({"deps": ["a"], "size": "large"})),
        task("a", "echo seed > a", json!({})),
    ]
}

/// A user whose every task costs $0.09, with the rehearsal of [`tasks`] and their file.
fn rehearsed() -> (User, Value, String) {
    let user = owner(&[]).with_model(|request| obey(request).usage(10_000, 1_000));
    let file = plan(&user, &tasks());
    let rehearsal = user.json(&["rehearse", "--plan", &file], 0);
    (user, rehearsal, file)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// How often an agent has begun on the task with this line.
fn times_bought(user: &User, line: &str) -> usize {
    let requests = user.server().requests();
    requests.iter().filter(|request| request.turn() == 0 && order(request) == line).count()
}

pub(crate) fn predicate(user: &User, run: &Value) -> Value {
    let export = ["export", text(&run["run_id"]), "--format", "attestation", "-o", "-"];
    let envelope = user.provost(&export).exits(0).json();
    let statement = BASE64_STANDARD.decode(text(&envelope["payload"])).unwrap();
    serde_json::from_slice::<Value>(&statement).unwrap()["predicate"].take()
}

#[test]
fn a_rehearsal_reports_its_share_its_coverage_the_narrowed_interval_and_the_risks() {
    let user = owner(&[]).with_model(|request| obey(request).usage(10_000, 1_000));
    let numbered = |n| task(&format!("t{n}"), &format!("touch t{n}"), json!({}));
    let mut tasks: Vec<_> = (0..98).map(numbered).collect();
    tasks.push(task("risky", "touch broken", json!({"size": "large"})));
    tasks.push(task("last", "touch last", json!({"deps": ["risky"]})));
    let file = plan(&user, &tasks);
    let test = "test ! -e broken";
    let line = ["rehearse", "--plan", &file, "--test", test, "--attempts", "1", "--share", "3%"];
    let ran = user.provost(&line).exits(1).says("rehearsing 3 of 100 tasks");
    let filters = vec![
        (r"\b[0-9a-f]{10,12}\b", "[ID]"),
        (r"\S+/plan.json", "[PLAN]"),
        (r"· (\d+m )?[\d.]+s", "· [TIME]"),
        (r"(?m)^  time .*", "  time [MINUTES]"),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(ran.stdout) });

    let run = user.json(&["status", "last"], 0);
    assert_eq!(user.server().requests().len(), 3 * 2);
    assert_eq!((&run["share"], &run["strata_coverage"]), (&json!(0.03), &json!(1.0)));
    let cost = |key: &str, end: &str| run[key]["cost_usd"][end].as_f64().unwrap();
    let width = |key| cost(key, "high") / cost(key, "low");
    assert!(width("estimate") < width("estimate_before"), "{run:#}");
    assert!((cost("estimate", "low")..cost("estimate", "high")).contains(&(100.0 * 0.09)));
    assert_eq!(run["risks"][0]["tasks"], json!(["risky"]));

    let again = user.json(&["estimate", "--plan", &file], 0);
    assert_eq!(again["cost_usd"], run["estimate"]["cost_usd"]);
    assert_eq!(again["basis"], "rehearsal");
    user.provost(&["rehearse", "--plan", &file, "--share", "50"]).exits(2).says("from 1 to 5");
}

#[test]
fn a_later_run_buys_no_accepted_work_twice_and_says_whose_it_is() {
    let (user, rehearsal, file) = rehearsed();
    let id = text(&rehearsal["run_id"]);
    assert_eq!(each(rehearsal["tasks"].as_array().unwrap(), "task_id"), "big a");
    assert_eq!(rehearsal["history"]["reason"], "rehearsal");
    assert_eq!(user.json(&["estimate", "--tasks", "1"], 0)["basis"], "prior");

    let ran = user.provost(&["run", "--plan", &file]).exits(0);
    ran.says(&format!("2 tasks reused from rehearsal {id}, which paid $0.18"));
    let run = user.json(&["status", "last"], 0);
    assert_eq!(user.delivered(&run, "c"), "seed\nseed");
    assert_eq!((user.server().requests().len(), &run["spend_usd"]), (3 * 2, &json!(0.09)));
    let message = user.repo.git(&["log", "-1", "--format=%B", text(&run["tasks"][2]["commit"])]);
    assert!(message.ends_with(&format!("Provost-Rehearsal: {id}")), "{message}");
    assert_eq!(user.json(&["estimate", "--tasks", "1"], 0)["samples"], 1);

    let claim = predicate(&user, &run);
    assert_eq!(claim["reused"]["tasks"], json!(["a", "big"]));
    assert_eq!(claim["reused"]["record"], predicate(&user, &rehearsal)["head"]["hash"]);
    assert_eq!(claim["gates"][2]["reused_from"], id);
    assert_ne!(claim["gates"][2]["kpis"], json!([]));
    assert_eq!(user.json(&["verify", "last"], 0)["reused_from"], id);
    user.json(&["verify", id], 0);
    assert_eq!(user.json(&["replay", "last"], 0)["reused_from"], id);
    user.json(&["audit"], 0);

    user.provost(&["gc", "--forget", id]).exits(0);
    user.provost(&["verify", "last"]).exits(0).says(&format!("rehearsal {id} is gone"));
}

#[test]
fn a_crash_while_work_is_taken_over_buys_none_of_it_again_and_skips_no_gate() {
    let latch = Latch::default();
    let held = latch.clone();
    let user = owner(&[]).with_model(move |request| {
        if order(request).starts_with("cat") {
            held.pass();
        }
        obey(request)
    });
    let file = plan(&user, &tasks());
    user.json(&["rehearse", "--plan", &file], 0);
    // The gates of the first piece are slow, and the latch keeps the run from ever ending.
    let test = "test ! -e a || test -e big || sleep 1";
    let running = user.spawn(&["run", "--plan", &file, "--test", test]);
    until("work is taken over", || !user.events("reused").is_empty());
    running.signal(Signal::KILL);
    running.wait();
    latch.open();

    let run = user.json(&["resume", "last"], 0);
    assert_eq!(user.delivered(&run, "c"), "seed\nseed");
    assert_eq!(["echo seed > a", "cp a big"].map(|it| times_bought(&user, it)), [1, 1]);
    assert_eq!(each(&user.events("reused"), "task_id"), "a big");
    for task in run["tasks"].as_array().unwrap() {
        assert!(each(task["kpis"].as_array().unwrap(), "name").contains("test_pass_rate"));
    }
    user.json(&["verify", "last"], 0);
}

#[test]
fn a_plan_that_was_rehearsed_whole_costs_nothing_more_and_keeps_both_proofs() {
    let user = owner(&[]).with_model(obey);
    let options = [&goal("touch a"), "--branch", "feature"];
    let rehearsal = user.json(&[&["rehearse"], &options[..]].concat(), 0);
    let run = user.json(&[&["run"], &options[..]].concat(), 0);
    assert_eq!((&run["calls"], &run["branch"]), (&json!(0), &json!("feature")));
    for run in [&rehearsal, &run] {
        user.json(&["verify", text(&run["run_id"])], 0);
    }
}

#[test]
fn reused_work_meets_the_gates_of_the_new_run_and_an_agent_mends_it() {
    let user = owner(&[]).with_model(|request| match request.turn() {
        0 if request.text().contains("an earlier attempt") => shell("touch glue"),
        _ => obey(request),
    });
    user.json(&["rehearse", &goal("touch a")], 0);
    let run = user.json(&["run", &goal("touch a"), "--test", "test ! -e a || test -e glue"], 0);
    assert_eq!(each(run["changes"].as_array().unwrap(), "path"), "a glue");
    assert_eq!(run["tasks"][0]["attempts"], 1);
    assert_eq!(user.json(&["estimate", "--tasks", "1"], 0)["basis"], "prior");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn what_cannot_be_reused_is_named_and_done_anew() {
    let (user, rehearsal, file) = rehearsed();
    let mut bought = [1, 1];
    let mut check = |options: &[&str], words: &str, anew: [usize; 2]| {
        user.provost(&[&["run", "--plan", &file], options].concat()).exits(0).says(words);
        bought = [bought[0] + anew[0], bought[1] + anew[1]];
        assert_eq!(["echo seed > a", "cp a big"].map(|it| times_bought(&user, it)), bought);
    };
    check(&["--allow-host", "localhost:9"], "the policies have changed: a, big", [1, 1]);

    let mut edited = tasks();
    edited[2]["acceptance"] = json!(["It is there"]);
    plan(&user, &edited);
    check(&[], "builds on work that is done anew: big", [1, 1]);
    plan(&user, &tasks());

    // The base moves, and takes the place of one piece.
    user.repo.write("big", "taken\n");
    let moved = user.repo.commit_all("Take the name");
    check(&[], "it now conflicts in big: big", [0, 1]);
    assert_eq!(user.json(&["status", "last"], 0)["base"], moved);
    user.repo.git(&["rm", "big"]);
    user.repo.write("a", "taken\n");
    user.repo.commit_all("Take the other name");
    check(&[], "builds on work that is done anew: big", [1, 1]);

    user.repo.git(&["branch", "-D", text(&rehearsal["branch"])]);
    check(&["--base", "HEAD~2"], "is not reused: its branch provost/", [1, 1]);
}

#[test]
fn rejected_work_is_not_reused_and_a_report_is() {
    let user = owner(&[]).with_model(|request| match order(request).as_str() {
        "look" => Reply::text("The file is old."),
        _ => obey(request),
    });
    let tasks = [
        task("look", "look", json!({"lane": "audit"})),
        task("bad", "touch broken", json!({"deps": ["look"]})),
    ];
    let options = ["--plan", &plan(&user, &tasks), "--attempts", "1"];
    user.json(&[&["rehearse", "--test", "test ! -e broken"], &options[..]].concat(), 1);
    let run = user.json(&[&["run"], &options[..]].concat(), 0);
    assert_eq!(statuses(&run), "completed completed");
    assert_eq!((times_bought(&user, "look"), times_bought(&user, "touch broken")), (1, 2));
    assert_eq!(run["tasks"][0]["report"], "The file is old.");
    assert!(user.server().requests().pop().unwrap().text().contains("The file is old."));
    assert!(run["notices"].to_string().contains("did not accept the work: bad"), "{run:#}");
}

#[test]
fn a_rehearsal_that_pauses_reports_once_it_is_resumed() {
    let ask = json!({"question": "Which name?", "options": ["a", "b"]});
    let user = owner(&[]).with_replies(vec![
        Reply::tool("ask_user", ask),
        shell("touch a"),
        Reply::text("Done."),
    ]);
    let paused = user.json(&["rehearse", "Add a file"], 3);
    assert_eq!((&paused["strata_coverage"], &paused["estimate"]), (&json!(0.0), &Value::Null));
    user.provost(&["estimate", "Add a file"]).exits(0).says("it has not ended");
    user.provost(&["answer", "last", "A"]).exits(0);
    let ended = user.json(&["resume", "last"], 0);
    assert_eq!(each(ended["risks"].as_array().unwrap(), "kind"), "question untested");
    assert_eq!(ended["remaining_usd"]["high"], 0.0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_prd_is_planned_for_its_rehearsal_and_its_run_reuses_that() {
    let user = owner(&[]).with_model(|request| match request.body.to_string() {
        body if body.contains("submit_plan") => {
            Reply::tool("submit_plan", json!({ "tasks": tasks() }))
        }
        _ => obey(request),
    });
    let prd = user.file("PRD.md", "# Three files\n\nAdd them.\n");
    let rehearsal = user.json(&["rehearse", "--file", &prd], 0);
    assert_eq!(rehearsal["tasks_run"], 2);
    let caps = [&rehearsal["planning_run"]["spend_usd"], &rehearsal["cap_usd"]];
    let [planning, left] = caps.map(|it| it.as_f64().unwrap());
    assert!(planning > 0.0 && (planning + left - 100.0).abs() < 1e-9, "{caps:?}");
    assert!(!model_read(&user, "cat a big") && model_read(&user, "the rest.\n<prd>\n# Three"));
    assert_eq!(user.json(&["history"], 0)["systems"], json!([]));
    let run = user.json(&["run", "--file", &prd, "--yes"], 0);
    assert_eq!(run["reused"]["tasks"], json!(["a", "big"]));
    assert_eq!(user.delivered(&run, "c"), "seed\nseed");

    user.json(&["run", "--file", &prd], 3);
    user.provost(&["answer", "last", "A", "Write in French"]).exits(0);
    user.provost(&["resume", "last"]).exits(0).says("has been told more since: a");
}
