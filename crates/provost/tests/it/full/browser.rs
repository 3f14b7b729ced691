//! The pages, in Chromium.

mod attempt;
pub(crate) mod driver;
mod plan;

use provost_scripted::Reply;
use serde_json::json;

use self::driver::{Browser, ENTER, TAB};
use crate::serve::Served;
use crate::stage::{goal, held_at, model_read, owner};
use crate::user::{shell, until};

const HOSTILE: &str = "<img src=x onerror=window.hit=1></pre><script>window.hit=1</script>";

#[test]
fn a_lead_starts_a_run_answers_its_question_and_reads_its_diff() {
    let question = format!("Which colour? {HOSTILE}");
    let user = owner(&[]).with_replies(vec![
        Reply::tool("ask_user", json!({"question": question, "options": ["Red", "Blue"]})),
        shell(&format!("echo 'blue {HOSTILE}' > shared.txt")),
        Reply::text(HOSTILE),
    ]);
    let (served, browser) = (Served::by(&user), Browser::start());
    browser.open(&served.url);
    browser.type_in("[name=token]", &format!("wrong{ENTER}"));
    browser.sees("main", "The token is not valid");
    browser.inspect("sign-in");
    browser.type_in("[name=token]", &format!("{}{ENTER}", served.token));
    browser.sees("main", "No runs yet");
    browser.inspect("empty");

    browser.press("Start a run");
    browser.type_in("[name=task]", "Paint the shed");
    browser.type_in("[name=budget]", "3");
    browser.sees("#estimate", "$3.00, with");
    browser.inspect("start");
    browser.press("Start the run");

    browser.sees(".question", &question);
    browser.inspect("question");
    browser.type_in(".question textarea", "Navy, if there is any");
    // By keyboard: past Red, to Blue.
    [TAB, TAB, ENTER].into_iter().for_each(|key| browser.key(key));
    browser.sees("#standing", "completed");
    assert!(model_read(&user, "Navy, if there is any"));
    let reads_the_result = || {
        assert_eq!(
            browser.text(".diff .removed").split_whitespace().collect::<Vec<_>>(),
            ["1", "-old"]
        );
        assert!(browser.text(".diff .added").ends_with(&format!("+blue {HOSTILE}")));
        assert!(browser.text("#decisions").contains("Blue — tester"));
        assert_eq!(browser.eval("[window.hit, document.images.length]"), json!([null, 0]));
    };
    reads_the_result();
    browser.inspect("completed");
    assert_eq!(user.json(&["status", "last"], 0)["cap_usd"], 3.0);

    browser.open(&format!("{}/runs/nothing", served.url));
    browser.sees("main", "There is no run nothing");
    browser.inspect("error");

    drop(served);
    let page = user.provost(&["report", "last", "--html"]).exits(0).stdout;
    browser.open(&format!("file://{}", user.file("run.html", page)));
    reads_the_result();
    assert_eq!(browser.eval("getComputedStyle(document.body).margin"), "0px");
    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
    browser.inspect("offline");
}

#[test]
fn a_page_follows_a_run_of_the_command_line_and_keeps_what_is_being_typed() {
    let (user, latch) = held_at(1);
    let served = Served::by(&user);
    let browser = Browser::signed_in(&served);
    let running = user.spawn(&["run", &goal("echo new > shared.txt")]);
    browser.sees("#runs", "running");
    latch.await_arrivals(1);
    browser.press("echo new");
    browser.press("Tell the agent");
    browser.type_in("#tell-menu textarea", "Half a thou");

    user.provost(&["tell", "last", "Mind the gap"]).exits(0);
    browser.sees("#tasks", "Mind the gap");
    assert_eq!(browser.eval("document.activeElement.value"), "Half a thou");
    browser.inspect("running");
    latch.open();
    running.wait().exits(0);
    browser.sees("#changes", "+new");

    browser.press("Runs");
    drop(served);
    browser.sees("#connection", "The server does not answer");
}

#[test]
fn a_run_is_started_and_steered_without_the_script() {
    let (user, latch) = held_at(1);
    let served = Served::by(&user);
    let browser = Browser::signed_in(&served);
    browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.press("New run");
    browser.type_in("[name=task]", &goal("echo new > shared.txt"));
    browser.type_in("[name=budget]", "7");
    browser.press("Update the estimate");
    browser.sees("#estimate", "$7.00, with");
    browser.press("Start the run");
    latch.await_arrivals(1);
    browser.sees("#standing", "running");

    browser.press("Stop…");
    browser.type_in("#stop-menu input", &format!("Not this way{ENTER}"));
    until("the stop is on record", || !user.json(&["status", "last"], 0)["stop_reason"].is_null());
    latch.open();
    until("it has ended", || user.json(&["status", "last"], 0)["status"] == "terminated");
    browser.open(&format!("{}/runs/last", served.url));
    browser.sees("#standing", "Not this way");
}

#[test]
fn a_run_is_paused_and_resumed_under_a_new_cap() {
    let user = owner(&[]).with_replies(vec![
        Reply::tool("ask_user", json!({"question": "Colour?", "options": ["Red", "Blue"]})),
        Reply::text("Done."),
    ]);
    let served = Served::by(&user);
    served.start(&json!({"task": "Paint the shed"}));
    let browser = Browser::signed_in(&served);
    browser.open(&format!("{}/runs/last", served.url));
    browser.sees(".question", "Colour?");
    browser.press("Pause");
    browser.sees("#steering", "Resume");
    let change_cap = |cap: &str| {
        browser.press("Change cap or model");
        browser.type_in("[name=budget]", &format!("{cap}{ENTER}"));
    };
    change_cap("much");
    browser.sees("main", "Error 422");
    browser.press("Back to the run");
    browser.sees("#steering", "Resume");
    change_cap("42");
    browser.sees("main", "of a $42.00 cap");
    browser.sees("#steering", "Pause");
}
