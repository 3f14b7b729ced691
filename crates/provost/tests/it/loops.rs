//! The loop guard: agents that go in circles are stopped, and those that get somewhere are not.

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use crate::stage::{model_read, owner};
use crate::user::{User, shell};

/// Somebody else's agent, which speaks the protocol that it is told and knows one tool.
const AGENT: &str = r#"
import json, os, sys, urllib.request
env, way = os.environ, sys.argv[1]
def post(url, key, body):
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), key)))
said = [{"role": "user", "parts": [{"text": "Go"}]} if way == "gemini" else {"role": "user", "content": "Go"}]
while True:
    if way == "gemini":
        url = env["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-2.5-flash:generateContent"
        said.append(post(url, {"x-goog-api-key": env["GEMINI_API_KEY"]}, {"contents": said})["candidates"][0]["content"])
        said.append({"role": "user", "parts": [{"functionResponse": {"name": "run_command", "response": {"output": "old"}}}]})
        continue
    key = {"authorization": "Bearer " + env["OPENAI_API_KEY"]}
    if way == "responses":
        said += post(env["OPENAI_BASE_URL"] + "/responses", key, {"model": "gpt-5", "input": said})["output"]
        call = [item for item in said if item.get("type") == "function_call"][-1]
        said.append({"type": "function_call_output", "call_id": call["call_id"], "output": f"Wall time: 0.{len(said)} seconds\nold"})
        continue
    said.append(post(env["OPENAI_BASE_URL"] + "/chat/completions", key, {"model": "gpt-5", "messages": said})["choices"][0]["message"])
    calls = said[-1].get("tool_calls")
    said.append({"role": "tool", "tool_call_id": calls[0]["id"], "content": "old"} if calls else {"role": "user", "content": "old"})
"#;

fn alternate(request: &Request) -> Reply {
    let turn = request.turn();
    shell(["cat shared.txt", "ls"][turn % 2]).and_text(format!("Thought number {turn}."))
}

/// Runs until the guard has ended all three attempts, and returns what it said of the last.
#[track_caller]
fn stopped(user: &User, more: &[&str]) -> String {
    let run = user.json(&[&["run", "Work", "--attempts=3"], more].concat(), 1);
    assert!(run["calls"].as_u64().unwrap() <= 20 && run["tasks"][0]["attempts"] == 3, "{run:#}");
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
    let finished = kpis.iter().find(|kpi| kpi["name"] == "agent_finished").unwrap();
    finished["detail"].as_str().unwrap().to_owned()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn two_calls_in_turn_are_stopped_within_twenty_calls_and_named() {
    let user = owner(&[]).with_model(alternate);
    let why = stopped(&user, &[]);
    assert!(why.contains(r#"cat shared.txt"}` then `run_command {"command":"ls"#), "{why}");
    assert!(model_read(&user, "stopped in a loop"));
    user.provost(&["replay", "last"]).exits(0);
}

#[test]
fn polling_a_finished_command_is_stopped() {
    let user = owner(&[("build.log", "finished\n")]).with_model(|_| shell("cat build.log"));
    assert!(stopped(&user, &[]).contains("cat build.log"));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_third_partys_loop_is_stopped_in_each_protocol() {
    for way in ["chat", "responses", "gemini", "text"] {
        let mut user = owner(&[("agent.py", AGENT)]).with_model(move |request| match way {
            "text" => Reply::text(format!("Try {}:\n```\ncat shared.txt\n```", request.turn())),
            _ => alternate(request),
        });
        let url = user.server().url();
        user.set("OPENAI_BASE_URL", format!("{url}/v1"));
        user.set("GOOGLE_GEMINI_BASE_URL", url);
        let why = stopped(&user, &["--command", &format!("python3 agent.py {way}")]);
        assert!(why.contains("in a loop") && why.contains("cat shared.txt"), "{way}: {why}");
    }
}

#[test]
fn polling_a_build_whose_output_grows_slowly_goes_on() {
    // The build's clock is the polls: it prints a line for every third.
    let poll = "echo >> polls; seq $(($(wc -l < polls) / 3)) | sed 's/^/compiling /'";
    let user = owner(&[]).with_model(move |request| match request.turn() {
        ..12 => shell(poll),
        _ => Reply::text("Built."),
    });
    undisturbed(&user, 13);
}

#[test]
fn the_same_tests_after_each_of_eight_edits_go_on() {
    let user = owner(&[]).with_model(|request| match request.turn() {
        16.. => Reply::text("Done."),
        turn if turn % 2 == 0 => shell(&format!("echo {turn} >> shared.txt")),
        _ => shell("grep -c never shared.txt"),
    });
    undisturbed(&user, 17);
}

#[track_caller]
fn undisturbed(user: &User, calls: u64) {
    let run = user.json(&["run", "Work"], 0);
    assert_eq!((&run["calls"], &run["tasks"][0]["attempts"]), (&json!(calls), &json!(1)));
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn three_rounds_without_progress_change_the_approach_and_three_more_ask() {
    let user = owner(&[]).with_model(|request| match request.turn() {
        turn if turn % 2 == 1 => Reply::text("Done."),
        _ if request.text().contains("It is 42") => shell("echo right > answer"),
        turn => shell(&format!("echo {turn} > answer")),
    });
    let attempts = |run: &Value| run["tasks"][0]["attempts"].as_u64().unwrap();
    let run = user.json(&["run", "Answer", "--test=grep -q right answer", "--attempts=9"], 3);
    assert_eq!((attempts(&run), &run["question"]["kind"]), (6, &json!("loop")));
    let requests = user.server().requests();
    let advised = requests.iter().position(|it| it.last_text().contains("try a different one"));
    assert_eq!(advised, Some(6));

    user.provost(&["answer", "last", "A", "It is 42"]).exits(0);
    assert_eq!(attempts(&user.json(&["resume", "last"], 0)), 7);
}
