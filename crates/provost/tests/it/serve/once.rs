//! `Idempotency-Key`: a start is done once, however it is repeated.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use provost_ledger::{Ledger, Record};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Answer, Served};
use crate::stage::{goal, held_at, owner};
use crate::user::{User, until};

fn order() -> Value {
    json!({"task": "Add a file", "command": "touch a"})
}

fn start(served: &Served, key: &str) -> Answer {
    served.send(served.keyed("/api/runs", key, &order()))
}

fn runs(user: &User) -> usize {
    user.json(&["runs"], 0)["runs"].as_array().unwrap().len()
}

#[test]
fn fifty_starts_with_one_key_make_one_run_and_its_reply_outlives_the_server() {
    let user = owner(&[]);
    let served = Served::by(&user);
    let replies = std::thread::scope(|scope| {
        [(); 50].map(|()| scope.spawn(|| start(&served, "one"))).map(|it| it.join().unwrap())
    });
    let (made, refused): (Vec<_>, Vec<_>) = replies.into_iter().partition(|it| it.status == 201);
    assert!(refused.iter().all(|reply| reply.status == 409), "{refused:?}");
    assert!(made.iter().all(|reply| reply.text == made[0].text));
    assert_eq!(made.iter().filter(|it| it.header("idempotent-replay") == "false").count(), 1);
    drop(served);

    let served = Served::by(&user);
    let again = start(&served, "one").is(201);
    assert_eq!((again.header("idempotent-replay"), &again.text), ("true", &made[0].text));
    served.send(served.keyed("/api/runs", "one", &json!({"task": "Another"}))).is(422);
    let unkeyed = served.bare(Method::POST, "/api/runs").bearer_auth(&served.token);
    served.send(unkeyed.json(&order())).is(400);
    start(&served, &"k".repeat(256)).is(400);
    assert_eq!(served.at_rest(again.header("location"))["status"], "completed");
    assert_eq!(runs(&user), 1);

    // A request that fails gives its key back.
    served.send(served.keyed("/api/runs", "two", &json!({}))).is(422);
    let second = start(&served, "two").is(201).json()["run_id"].take();
    assert_eq!(served.get("/api/runs?limit=1").json()["next"], second);
    let older = served.get(&format!("/api/runs?before={}", second.as_str().unwrap())).json();
    assert_eq!(older["runs"][0]["run_id"], again.json()["run_id"]);
}

/// A key as the server stores it.
#[derive(Serialize, Deserialize)]
struct Claim(Value);

impl Record for Claim {
    const KIND: &str = "idempotency";
}

/// Leaves what a crash does between a write's event and its stored reply.
fn lose_the_reply(user: &User) {
    let mut ledger = Ledger::open(&user.home().join("ledger.db")).unwrap();
    let (key, mut claim) = ledger.records::<Claim>("").unwrap().remove(0);
    claim.0["reply"].take();
    ledger.revise(&key, |slot| Ok(slot.replace(claim))).unwrap();
}

#[test]
fn a_start_that_the_server_died_on_is_never_doubled() {
    // A git that waits, once the run has its folder, for as long as a file is there.
    let mut user = owner(&[]);
    let (hold, path) = (user.file("hold", ""), user.env["PATH"].clone());
    let script = format!(
        "#!/bin/sh\nif [ -d \"{}/runs\" ]; then\n  \
         while [ -e '{hold}' ]; do : > '{hold}.met'; sleep 0.05; done\nfi\n\
         PATH='{path}' exec git \"$@\"\n",
        user.home().display()
    );
    let git = user.file("bin/git", script);
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
    user.set("PATH", format!("{}:{path}", git.trim_end_matches("/git")));
    let served = Served::by(&user);
    std::thread::scope(|scope| {
        let first = served.keyed("/api/runs", "one", &order());
        let first = scope.spawn(|| served.runtime.block_on(async { first.send().await }));
        until("the start is under way", || fs::exists(format!("{hold}.met")).unwrap());
        assert_eq!(start(&served, "one").is(409).header("retry-after"), "1");
        served.process.signal(rustix::process::Signal::KILL);
        first.join().unwrap().unwrap_err();
    });
    drop(served);
    fs::remove_file(hold).unwrap();
    user.set("PATH", path);

    let served = Served::by(&user);
    let path = start(&served, "one").is(201).header("location").to_owned();
    drop(served);

    lose_the_reply(&user);
    let served = Served::by(&user);
    let again = start(&served, "one").is(201);
    assert_eq!((again.header("location"), again.header("idempotent-replay")), (&*path, "false"));
    assert_eq!(served.at_rest(&path)["status"], "completed");
    assert_eq!(runs(&user), 1);
    assert_eq!(fs::read_dir(user.home().join("runs")).unwrap().count(), 1);
}

#[test]
fn words_that_the_server_died_on_are_told_once() {
    let (user, latch) = held_at(0);
    let running = user.spawn(&["run", &goal("touch a")]);
    latch.await_arrivals(1);
    let served = Served::by(&user);
    let tell = |served: &Served, key| {
        served.send(served.keyed("/api/runs/last/tell", key, &json!({"text": "Hurry"}))).is(200);
    };
    tell(&served, "one");
    drop(served);
    lose_the_reply(&user);

    let served = Served::by(&user);
    tell(&served, "one");
    assert_eq!(user.events("told").len(), 1);
    tell(&served, "two");
    assert_eq!(user.events("told").len(), 2);
    latch.open();
    running.wait().exits(0);
}
