//! Code-API-Design, Narrative and `echo_cos`, as a user meets them.

use serde_json::{Value, json};

use crate::gate_command::{contributor, failed};
use crate::stage::owner;
use crate::user::User;

const API: &str = "openapi: 3.0.3
info: {title: Pets, version: '1'}
paths:
  /pets:
    get:
      parameters: [{name: limit, in: query, schema: {type: integer}}]
      responses: {200: {description: Pets}}
";

#[track_caller]
fn gate(user: &User, args: &[&str], code: i32) -> Value {
    user.json(&[&["gate", "--base", "main"], args].concat(), code)
}

fn kpi<'a>(run: &'a Value, name: &str) -> &'a Value {
    run["tasks"][0]["kpis"].as_array().unwrap().iter().find(|kpi| kpi["name"] == name).unwrap()
}

#[test]
fn a_breaking_change_is_refused_with_its_place() {
    let run = |from, to, code| {
        let user = contributor(&[("api.yaml", API)], &[("api.yaml", &API.replace(from, to))]);
        gate(&user, &["--lane", "Code-API-Design"], code)
    };
    assert_eq!(kpi(&run("integer", "number", 0), "openapi_valid")["value"], 1.0);
    assert_eq!(failed(&run("title", "name", 1)), ["openapi_valid"]);
    let text = "GET /pets: the query parameter `limit` is now required";
    assert_eq!(
        kpi(&run("in: query", "in: query, required: true", 1), "breaking_changes")["evidence"],
        json!([{"path": "api.yaml", "line": 6, "text": text}])
    );
}

#[test]
fn prose_must_be_near_the_reference_and_easy_to_read() {
    let run = |text, code| {
        let base = [("reference.md", "Put the key in the lock and turn it to the left.")];
        gate(&contributor(&base, &[("guide.md", text)]), &["--lane", "Narrative"], code)
    };
    let near = run("Put the key in the lock and turn it left.", 0);
    assert!(kpi(&near, "bleu")["value"].as_f64().unwrap() > 0.6);
    let hard = run("Counterclockwise rotation necessitates preliminary insertion.", 1);
    assert_eq!(failed(&hard), ["bleu", "readability_grade"]);
}

#[test]
fn a_run_that_lacks_a_reference_says_so_as_it_starts() {
    let write = ["run", "Explain", "--lane=Narrative", "--command=echo Turn the key. > guide.md"];
    let warning = "work in lane Narrative will need your review";
    crate::stage::owner(&[]).provost(&write).exits(1).says(warning);
    let ran = crate::stage::owner(&[("reference.md", "Turn the key.")]).provost(&write).exits(0);
    assert!(!ran.stderr.contains(warning), "{}", ran.stderr);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn echo_cos_ranks_a_change_among_earlier_ones_and_binds_only_a_lane_that_lists_it() {
    let user = owner(&[(".provost/lanes/strict.yaml", "lane: Strict\nkpis: [echo_cos]\n")]);
    for number in 0..25 {
        user.repo.write(format!("invoice{number}.py"), format!("invoice_total = {number}\n"));
        user.repo.commit_all("Add an invoice");
    }
    user.repo.git(&["switch", "-c", "work"]);
    user.repo.write("dates.py", "def is_leap_year(year):\n    return year % 4 == 0\n");
    user.repo.commit_all("Work");
    let echo = |args, code| {
        let run = gate(&user, args, code);
        ["value", "pass", "critical"].map(|field| kpi(&run, "echo_cos")[field].clone())
    };
    let is = |value: Option<f64>, pass: bool, critical: bool| {
        [json!(value), json!(pass), json!(critical)]
    };
    assert_eq!(echo(&["Handle leap years", "--lane", "Strict"], 0), is(Some(1.0), true, true));
    assert_eq!(echo(&["Round invoice totals", "--lane", "Strict"], 1), is(Some(0.0), false, true));
    assert_eq!(echo(&["Round invoice totals"], 0), is(Some(0.0), false, false));
    assert_eq!(echo(&["--lane", "Strict"], 1), is(None, false, true));

    let young = gate(&contributor(&[], &[("dates.py", "leap = 4\n")]), &["Handle leap years"], 0);
    assert!(kpi(&young, "echo_cos")["detail"].as_str().unwrap().contains("history of 20 commits"));
}
