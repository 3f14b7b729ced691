//! An agent's program goes on in its sandbox while its worker is frozen, and must not spend.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use provost_scripted::Reply;
use rustix::process::Signal;

use super::Team;
use crate::stage::{Latch, owner};
use crate::user::{KEY, until};

/// Calls the model for as long as it lives, whatever the answer.
const GREEDY: &str = r#"
import json, os, time, urllib.request
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01",
           "content-type": "application/json"}
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
while True:
    messages = [{"role": "user", "content": str(time.time())}]
    body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": messages}
    try:
        urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=5)
    except Exception:
        pass
    time.sleep(0.5)
"#;

/// The processes that have `word` as an argument.
fn processes(word: &str) -> Vec<PathBuf> {
    let has_word = |process: &PathBuf| {
        let line = fs::read_to_string(process.join("cmdline")).unwrap_or_default();
        line.split('\0').any(|it| it == word)
    };
    fs::read_dir("/proc").unwrap().flatten().map(|it| it.path()).filter(has_word).collect()
}

#[test]
fn the_sandbox_of_a_worker_that_was_given_up_on_spends_nothing_and_ends() {
    let (latch, is_first) = (Latch::default(), AtomicBool::new(true));
    let held = latch.clone();
    let team = Team::of(owner(&[("greedy.py", GREEDY)]).with_model(move |_| {
        if is_first.swap(false, SeqCst) {
            held.pass();
        }
        Reply::text("More.")
    }));
    let (user, mark) = (&team.user, format!("greedy-{}", team.database.port()));
    let worker = |name| team.worker_behind(&[format!("ANTHROPIC_API_KEY={KEY}{name}")], name, &[]);
    let calls_of = |name| {
        let calls = user.server().requests();
        calls.iter().filter(|call| call.headers["x-api-key"].ends_with(name)).count()
    };
    let frozen = worker("frozen");
    let line = format!("exec /usr/bin/python3 greedy.py {mark}");
    user.provost(&["run", "--fleet", "--detach", "Spend", "--command", &line]).exits(0);
    latch.await_arrivals(1);
    let [first] = &processes(&mark)[..] else { panic!("one agent is to be running") };
    frozen.signal(Signal::STOP);
    latch.open();

    let killed = worker("killed");
    until("the other worker takes over", || calls_of("killed") > 0);
    assert!(first.exists());
    frozen.signal(Signal::CONT);
    until("the first sandbox ends", || !first.exists());
    assert_eq!(calls_of("frozen"), 1);
    killed.signal(Signal::KILL);
    frozen.signal(Signal::KILL);
    until("the second sandbox ends", || processes(&mark).is_empty());
}
