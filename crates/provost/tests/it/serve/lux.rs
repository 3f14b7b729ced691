//! Lux's job routes.

use reqwest::Method;
use serde_json::{Value, json};

use super::Served;
use crate::stage::owner;
use crate::user::until;

fn ended(server: &Served, submitted: &Value) -> Value {
    let (path, mut job) = (format!("/jobs/{}", submitted["job_id"].as_str().unwrap()), Value::Null);
    until("the job ends", || {
        job = server.get(&path).is(200).json();
        !job["exit_code"].is_null()
    });
    job
}

#[test]
fn a_job_is_a_run_and_its_variables_are_not_stored() {
    const VALUE: &str = "plain-looking-value-77";
    let user = owner(&[("sub/x", "")]);
    user.configure("[serve]\nold_clients = true");
    let server = Served::by(&user);
    let submit = |job: &Value| {
        let request = server.bare(Method::POST, "/run").header("X-Harness-Token", &server.token);
        server.send(request.json(job))
    };
    let root = user.repo.path().canonicalize().unwrap();
    server.send(server.bare(Method::POST, "/run").json(&json!({"prompt": "x"}))).is(401);
    for (key, value, words) in [
        ("prompt", json!(" "), "`prompt` is empty"),
        ("prompt", json!(7), "prompt: invalid type"),
        ("cwd", json!("sub"), "not in a served repository"),
        ("cwd", json!(root.join("..")), "not in a served repository"),
        ("capture_input", json!(false), "always has its task"),
        ("env", json!({"A B": "x"}), "not the name of a variable"),
        ("timeout_sec", json!(0), "timeout_sec: invalid value"),
    ] {
        let mut job = json!({"prompt": "x", "command": "true"});
        job[key] = value;
        let refusal = submit(&job).is(400).text;
        assert!(refusal.contains(words), "{refusal}");
    }

    let job = json!({
        "prompt": "Count", "name": "first", "cwd": root.join("sub"), "timeout_sec": 600,
        "env": {"COLOUR": VALUE, "NONE": ""}, "capture_input": true, "unknown": 1,
        "command": r#"echo "got $COLOUR"; echo "${#COLOUR} $PROVOST_TASK" > seen"#,
    });
    let submitted = submit(&job).is(202).json();
    assert_eq!((&submitted["status"], &submitted["name"]), (&json!("queued"), &json!("first")));
    let job = ended(&server, &submitted);
    assert_eq!((&job["status"], &job["exit_code"]), (&json!("complete"), &json!(0)), "{job}");
    assert!(job["ended_at"].is_string() && job["error"].is_null());
    assert_eq!(user.delivered(&job, "seen").trim(), "22 Count\n\nWork in the folder sub.");

    let read = |key: &str| server.get(job[key].as_str().unwrap()).is(200).text;
    let output = read("output_path");
    assert!(output.starts_with("got ") && !output.contains(VALUE), "{output}");
    let timeline = user.provost(&["export", "last", "--format", "lux", "-o", "-"]).stdout;
    assert_eq!(read("filtered_timeline_path"), timeline);
    assert!(timeline.contains(&format!("\"job_id\":{}", job["job_id"])));
    assert!(!user.provost(&["log", "last", "--all", "--json"]).stdout.contains(VALUE));

    let failing = submit(&json!({"prompt": "x", "command": "exit 3"})).is(202).json();
    let failed = ended(&server, &failing);
    assert!(failed["status"] == "failed" && failed["error"].is_string(), "{failed}");

    drop(server);
    let server = Served::by(&user);
    assert_eq!(ended(&server, &submitted), job);
    server.get("/jobs/job_20200101_000000_0000").is(404);
}
