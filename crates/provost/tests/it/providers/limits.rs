//! A provider's usage limit, which pauses a run and costs it no attempt.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use provost_scripted::Reply;
use serde_json::Value;

use super::refusals::CALLER;
use crate::stage::{goal, owner};
use crate::user::{Running, User, shell, until};

/// A user whose call number `call` meets `limit`.
fn limited_at(call: usize, limit: Reply) -> User {
    let calls = AtomicUsize::new(0);
    owner(&[("caller.py", CALLER)]).with_model(move |request| match request.turn() {
        _ if calls.fetch_add(1, SeqCst) == call => limit.clone(),
        0 if request.text() != "Hi" => shell("echo a >> a"),
        _ => Reply::text("Done."),
    })
}

/// A run that waits for a reset, which is a day away.
fn waiting() -> (User, Running) {
    let user = limited_at(1, Reply::error(429, "Come back tomorrow").retry_after(86_400));
    let running = user.spawn(&["run", "Work", "--attempts=1"]);
    until("the run waits", || {
        let status = user.provost(&["status", "last", "--json"]).stdout;
        serde_json::from_str::<Value>(&status).is_ok_and(|it| it["pause_reason"] == "usage_limit")
    });
    (user, running)
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_run_goes_on_by_itself_at_the_reset() {
    let limit = Reply::error(429, "You have hit your usage limit").retry_after(1);
    for (call, agent, file, text) in
        [(1, "--agent=builtin", "a", "a"), (0, "--command=python3 caller.py", "reply.txt", "Done.")]
    {
        let user = limited_at(call, limit.clone());
        let run = user.json(&["run", "Work", agent, "--attempts=1"], 0);
        assert_eq!(user.delivered(&run, file), text);
        assert_eq!(run["tasks"][0]["attempts"], 1);
        assert_eq!(user.events("run_paused")[0]["reason"], "usage_limit");
        assert_eq!(user.events("receipt")[call]["cost_usd"], 0.0);
        user.provost(&["verify", "last"]).exits(0);
    }
}

#[test]
fn resume_takes_over_a_run_that_waits() {
    let (user, running) = waiting();
    let status = user.provost(&["status", "last"]);
    status.says("at the usage limit of anthropic, which resets at").says("goes on by itself");
    let run = user.json(&["resume", "last"], 0);
    assert_eq!((&*user.delivered(&run, "a"), run["tasks"][0]["attempts"].as_u64()), ("a", Some(1)));
    running.wait();
}

#[test]
fn a_run_that_waits_can_be_stopped() {
    let (user, running) = waiting();
    user.provost(&["stop", "last"]).exits(0);
    running.wait();
    assert_eq!(user.provost(&["status", "last", "--json"]).json()["status"], "terminated");
    assert_eq!(user.server().requests().len(), 2);
}

#[test]
fn an_empty_account_waits_for_the_user() {
    let user = limited_at(1, Reply::error(400, "Your credit balance is too low"));
    user.provost(&["run", &goal("echo a >> a"), "--attempts=1"]).exits(4).says("add credit");
    assert_eq!(user.delivered(&user.json(&["resume", "last"], 0), "a"), "a");
}
