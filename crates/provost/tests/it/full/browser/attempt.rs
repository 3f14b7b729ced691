//! An attempt and Operations.

use provost_core::activity::{Activity, FileOp};
use provost_core::id::{RunId, TaskId};
use provost_core::mask::Masker;
use provost_ledger::Ledger;
use serde_json::json;

use super::driver::{Browser, ENTER};
use crate::serve::Served;
use crate::serve::pages::{HOSTILE, attempt_path, paused_in_an_attempt, two_attempts};
use crate::stage::{goal, held_at, owner};

#[test]
fn a_lead_searches_an_attempt_plays_it_back_and_audits_the_runs() {
    let (user, run) = two_attempts();
    let served = Served::by(&user);
    let browser = Browser::signed_in(&served);
    browser.open(&(served.url.clone() + &attempt_path(&run, 1)));
    browser.sees("#proof", "Verified");
    browser.sees("#timeline", HOSTILE);
    browser.inspect("attempt");
    browser.key("/");
    browser.type_in(":focus", &format!("CURL{ENTER}"));
    browser.sees("mark", "curl");
    browser.press("Denials");
    browser.sees(".timeline", "blocked: curl");
    browser.inspect("attempt-search");

    browser.press("Terminal");
    browser.sees(".screen .f1:not(.bold)", HOSTILE);
    browser.inspect("terminal");
    // The Home key.
    browser.type_in("#player input", "\u{e011}");
    assert!(!browser.text(".screen").contains("130"));
    browser.press("Play");
    browser.sees(".screen", "130");
    assert_eq!(browser.eval("window.hit"), json!(null));
    browser.press("Record");
    browser.sees("#what-was-checked", run["commit"].as_str().unwrap());
    browser.inspect("record");

    user.json(&["run", "Miss", "--command=echo 1 > a", "--test=false", "--attempts=1"], 1);
    browser.press("Operations");
    browser.press("Audit now");
    browser.sees("#nightly-audit", "2 runs");
    browser.inspect("operations");
}

#[test]
fn an_attempt_is_followed_live() {
    let (user, latch) = held_at(1);
    let served = Served::by(&user);
    let browser = Browser::signed_in(&served);
    browser.press("Operations");
    browser.sees("main", "No model calls");
    browser.inspect("operations-empty");

    let running = user.spawn(&["run", &goal("echo new > shared.txt")]);
    latch.await_arrivals(1);
    let run = served.get("/api/runs/last").json();
    browser.open(&(served.url.clone() + &attempt_path(&run, 1)));
    browser.sees("#changes", "The agent is at work");
    browser.inspect("attempt-live");
    latch.open();
    running.wait().exits(0);
    browser.sees("#changes", "+new");
    browser.sees("#timeline", "gates passed");
}

#[test]
fn a_watched_program_is_played_as_it_printed() {
    let user = owner(&[]);
    let line = r"echo new > shared.txt; printf 'soon gone\r\033[K\033[32mdone\033[0m\n'";
    user.provost(&["watch", "--", "sh", "-c", line]).exits(0);
    let served = Served::by(&user);
    let browser = Browser::signed_in(&served);
    browser.open(&(served.url.clone() + &attempt_path(&served.get("/api/runs/last").json(), 1)));
    browser.sees("#changes", "+new");
    browser.press("Terminal");
    browser.sees(".screen .f2", "done");
    assert!(!browser.text(".screen").contains("gone"));
}

#[test]
fn the_far_end_of_an_attempt_is_folded_only_on_request() {
    let user = owner(&[]);
    let served = Served::by(&user);
    let run = paused_in_an_attempt(&served);
    let mut ledger = Ledger::open(&user.home().join("ledger.db")).unwrap();
    let mut append = ledger.append(&RunId::new(run["run_id"].as_str().unwrap())).unwrap();
    let (task, masker) = (run["tasks"][0]["task_id"].as_str().unwrap(), Masker::new([]));
    for task in std::iter::repeat_n("other", 50_000).chain([task]) {
        let path = "the very last".to_owned();
        let last = Activity::File { op: FileOp::Write, path, from: None, pid: None };
        append.push(Some(TaskId::new(task)), Some(1), last.into(), &masker).unwrap();
    }
    append.commit().unwrap();

    let (browser, end) = (Browser::signed_in(&served), attempt_path(&run, 1) + "?before=end");
    browser.open(&format!("{}{end}", served.url));
    browser.sees("#timeline", "the very last");
    browser.inspect("unfolded");
    browser.press("Fold them");
    browser.sees("[aria-label=Detail] [aria-current]", "Folded");
    browser.sees("#timeline", "the very last");
    assert!(!served.get(&end).is(200).text.contains("Fold them"));
}
