//! A plan from its approval to its review. The README's picture is taken here.

use std::time::Duration;

use provost_scripted::{Reply, Request};
use serde_json::{Value, json};

use super::driver::Browser;
use crate::serve::Served;
use crate::stage::owner;
use crate::user::shell;

/// Each task's id, its goal, and those that it needs.
const TASKS: [(&str, &str, &[&str]); 6] = [
    ("calendar", "Count the days of each month, leap years included", &[]),
    ("offsets", "Parse time zone offsets such as +05:30", &[]),
    ("weekday", "Name the weekday of a date", &["calendar"]),
    ("weeks", "Number the weeks of a year", &["calendar"]),
    ("convert", "Convert a timestamp to UTC", &["calendar", "offsets"]),
    ("describe", "Describe a timestamp in one line", &["weekday", "weeks", "convert"]),
];

/// It fails once the last task has done its work.
const TEST: &str = "echo 1..1; if [ -e describe.sh ]; then echo 'not ok 1 - describes_utc'; exit 1; fi\n\
                    echo 'ok 1 - describes_utc'\n";

fn model(request: &Request) -> Reply {
    let brief = request.first_user_text();
    let Some((id, goal, _)) = TASKS.iter().find(|(_, goal, _)| brief.contains(goal)) else {
        let task = |&(id, goal, deps): &(&str, &str, &[&str])| {
            let file = format!("{id}.sh");
            json!({"id": id, "goal": goal, "deps": deps, "scope": [file], "creates": [file]})
        };
        let tasks: Vec<Value> = TASKS.iter().map(task).collect();
        return Reply::tool(
            "submit_plan",
            json!({"prd": "# Dates\n\nRead ISO 8601.", "tasks": tasks}),
        );
    };
    let question = "Does a week begin on Monday, as ISO 8601 has it, or on Sunday?";
    let reply = match request.turn() {
        0 => Reply::tool("fs_read", json!({"path": "test.sh"})),
        1 if *id == "weeks" => Reply::tool(
            "ask_user",
            json!({"question": question, "options": ["On Monday", "On Sunday"]}),
        ),
        1 => Reply::tool("fs_search", json!({"query": id})),
        2 => shell(&format!(
            "printf '# {goal}\\n{id}() {{\\n    date -u -d \"$1\"\\n}}\\n' > {id}.sh"
        )),
        _ => Reply::text("It has its own file."),
    };
    reply.usage(2000, 1500 + 70 * goal.len() as u64).delay(Duration::from_millis(200))
}

#[test]
fn a_plan_is_approved_watched_and_accepted() {
    let user = owner(&[("test.sh", TEST)]).with_model(model);
    let served = Served::by(&user);
    let browser = Browser::signed_in(&served);
    let order = json!({
        "prd": "Read ISO 8601 dates, with weeks and time zones",
        "budget_usd": 3, "test": "sh test.sh", "attempts": 1,
    });
    assert!(served.post("/api/runs", &order).status < 300);
    browser.press("Runs");
    browser.press("Waiting for you");
    browser.sees("#runs", "needs an answer");
    browser.press("Read ISO 8601");
    browser.sees("#proposal", "Name the weekday of a date");
    browser.inspect("proposal");
    browser.press("Start the work");

    browser.sees(".question", "Does a week begin");
    browser.sees("#figures", "4 of 6");
    assert_eq!(browser.eval("document.querySelectorAll('.graph a.good').length"), 4);
    assert_eq!(browser.eval("document.querySelectorAll('.graph [marker-end]').length"), 7);
    browser.sees("#spend", "90% band");
    browser.sees("#figures", "Runway");
    browser.inspect("plan");
    browser.press("On Monday");

    browser.sees("#standing", "needs review");
    browser.sees("#about-task-6", "describes_utc");
    browser.inspect("review");
    browser.press("Accept anyway");
    browser.type_in("#accept-menu textarea", "The test is wrong");
    browser.press("Accept the work");
    browser.sees("#standing", "completed by override");
    assert_eq!(user.json(&["status", "last"], 0)["override"]["reason"], "The test is wrong");
    browser.press("Runs");
    browser.inspect("runs");
}
