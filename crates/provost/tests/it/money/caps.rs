//! The caps of lanes and days.

use provost_scripted::Reply;
use rustix::process::Signal;
use serde_json::json;

use super::{PRICES, RUN, budget_question, calls, user};
use crate::stage::{Latch, plan, statuses, task};
use crate::user::{Running, User};

const THIRTY_CENTS: &str = "ask(model='flat', max_tokens=30000)";

fn spender(script: &str, settings: &str) -> User {
    let user = user(script, |_| Reply::text("Hm.").usage(10, 30_000));
    user.configure(&format!("{settings}\n{PRICES}"));
    user
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_lane_at_its_cap_waits_while_others_work() {
    let script = format!("if '«a' in os.environ['PROVOST_TASK']: {THIRTY_CENTS}\n{THIRTY_CENTS}");
    let user = spender(&script, "lane_budgets = { cheap = 0.30, Chaep = 1 }");
    user.repo.write(".provost/lanes/cheap.yaml", "lane: Cheap\n");
    user.repo.commit_all("Add a lane");
    let a = task("a", "a", json!({"lane": "Cheap", "scope": ["done-a"]}));
    let plan = plan(&user, &[a, task("b", "b", json!({"scope": ["done-b"]}))]);
    let run = user.json(&["run", "--plan", &plan, RUN[2], RUN[3], "--jobs=1"], 3);
    assert_eq!(statuses(&run), "paused completed");
    assert!(budget_question(&run).contains("budget of lane Cheap is used up: $0.30 of $0.30"));
    assert!(run["notices"].to_string().contains("`Chaep`"), "{run:#}");

    user.provost(&["resume", "last", "--budget=0.2"]).exits(2).says("the whole lane");
    let run = user.json(&["resume", "last", "--budget=0.9"], 0);
    assert_eq!((&run["cap_usd"], &run["spend_usd"]), (&json!(100.0), &json!(1.2)));
    assert_eq!(user.delivered(&run, "done-a"), "ran\nran");
}

/// A time zone in which it has just been this many minutes past midnight.
fn zone_at(minutes: i64) -> String {
    let west = (jiff::Timestamp::now().as_second() - minutes * 60).rem_euclid(86_400);
    format!("AAA{}:{:02}:{:02}", west / 3600, west / 60 % 60, west % 60)
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_daily_cap_spans_runs_and_watches_until_an_answer_or_the_next_day() {
    let mut user = spender(&format!("print({THIRTY_CENTS})"), "daily_budget = 0.60");
    user.set("TZ", zone_at(12 * 60));
    user.repo.write("provost.toml", "daily_budget = 50\n");
    user.repo.commit_all("Try to raise the daily cap");
    let first = user.json(&RUN, 0);
    let watch = ["watch", "--", "python3", "agent.py"];
    user.provost(&watch).exits(0).says("200");
    user.provost(&["gc", "--forget", first["run_id"].as_str().unwrap()]).exits(0);

    user.provost(&watch).exits(0).says("402");
    let run = user.json(&RUN, 3);
    assert!(budget_question(&run).contains("daily budget of all runs is used up: $0.60 of $0.60"));
    user.provost(&["answer", "last", "A"]).exits(0);
    user.json(&["resume", "last"], 0);

    assert!(budget_question(&user.json(&RUN, 3)).contains("$0.90 of $0.60"));
    user.json(&["resume", "last"], 3);
    user.configure(&format!("daily_budget = 0.70\n{PRICES}"));
    assert!(budget_question(&user.json(&["resume", "last"], 3)).contains("$0.90 of $0.70"));
    // Charges are kept by the second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    user.set("TZ", zone_at(0));
    user.json(&["resume", "last"], 0);
    assert_eq!(calls(&user).len(), 4);
}

#[test]
fn a_call_waits_for_another_process_and_not_for_a_dead_one() {
    let latch = Latch::default();
    let held = latch.clone();
    let mut user = user(THIRTY_CENTS, move |request| {
        if request.output_limit() == Some(30_000) {
            held.pass();
        }
        Reply::text("Hm.").usage(10, 30_000)
    });
    user.set("TZ", zone_at(12 * 60));
    user.configure(PRICES);
    user.repo.write("provost.toml", "daily_budget = 0.50\n");
    user.repo.commit_all("Lower the daily cap");
    let first = user.spawn(&RUN);
    latch.await_arrivals(1);
    let mut second = user.spawn(&[&["--json"], &RUN[..]].concat());
    let waiting = "import sqlite3, sys, time
while not sqlite3.connect(sys.argv[1]).execute('SELECT * FROM waiting').fetchall(): time.sleep(0.05)";
    let mut python = user.program("python3");
    Running::of(python.args(["-c", waiting]).arg(user.home().join("ledger.db"))).wait().exits(0);
    assert!(!second.has_ended() && calls(&user).len() == 1);

    first.signal(Signal::KILL);
    assert_eq!(second.wait().exits(0).json()["spend_usd"], 0.2);
    latch.open();
}
