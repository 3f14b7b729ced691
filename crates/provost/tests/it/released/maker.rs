//! Makes a folder of fixtures with this build. Add one whenever the ledger's format changes:
//! `KEEP_FIXTURES=format-N scripts/test --full released::`, and list it in `released.rs`.

use std::fs;
use std::path::Path;

use provost_scripted::Reply;
use serde_json::{Value, json};

use super::{assert_opens, documents, fixture};
use crate::serve::Served;
use crate::stage::{goal, obey, order, owner, plan, task};
use crate::user::{Running, User, shell};

const UNCLEAR: &str = "ask";

fn user() -> User {
    let mut user = owner(&[("test.sh", "test -s shared.txt\n")]).with_model(|request| {
        let question = json!({"question": "Which colour?", "options": ["Red", "Blue"]});
        match (order(request).as_str(), request.turn()) {
            (UNCLEAR, 0) => Reply::tool("ask_user", question),
            (UNCLEAR, 1) => shell("echo blue >colour.txt"),
            _ => obey(request),
        }
    });
    // So that the record names no folder and no toolchain of whoever makes it.
    user.env.retain(|name, _| !name.starts_with("CARGO") && !name.starts_with("RUSTUP"));
    user.set("PATH", "/usr/bin:/bin");
    user.set("HOME", user.file("home/.profile", "").trim_end_matches("/.profile"));
    user.set("PROVOST_TOKEN", "made-up-token-of-the-fixtures");
    user
}

fn make(folder: &Path) {
    let user = user();
    let id = |run: Value| run["run_id"].as_str().unwrap().to_owned();
    let costs =
        "instance_id,repo,system,cost_usd,resolved\n1,dates,old,0.25,1\n2,dates,old,1.5,0\n";
    user.json(&["history", "import", &user.file("costs.csv", costs)], 0);

    let tasks = [
        task("ask", UNCLEAR, json!({})),
        task("copy", "cp colour.txt shared.txt", json!({"deps": ["ask"], "scope": ["*.txt"]})),
    ];
    let whole = id(user.json(&["run", "--plan", &plan(&user, &tasks), "--test", "sh test.sh"], 3));
    user.json(&["answer", &whole, "B"], 0);
    user.json(&["resume", &whole], 0);
    let line = ["run", "Empty it", "--command", ": >shared.txt", "--test", "sh test.sh"];
    let overridden = id(user.json(&line, 1));
    user.json(&["accept", &overridden, "--reason", "It is meant to be empty"], 0);
    let paused = id(user.json(&["run", &goal(UNCLEAR)], 3));

    user.json(&["token", "add", "dashboard", "--read-only"], 0);
    let project = json!({"name": "ISO weeks", "description": "Parse 2025-W07", "budget_usd": 5});
    assert!(Served::by(&user).post("/api/projects", &project).status < 300);

    let calls = [
        format!("status {whole}"),
        format!("report {whole}"),
        format!("log {whole}"),
        format!("status {overridden}"),
        format!("status {paused}"),
        "runs --all".to_owned(),
        "history".to_owned(),
        "token list".to_owned(),
    ];
    let said = calls.map(|call| {
        let args: Vec<&str> = ["--json"].into_iter().chain(call.split(' ')).collect();
        let printed = documents(&user.provost(&args).exits(0).stdout);
        json!({"call": call, "printed": printed}).to_string() + "\n"
    });
    let mut dump = user.program("sqlite3");
    dump.arg(user.home().join("ledger.db"));
    dump.arg("UPDATE records SET body = json_replace(body, '$.by.host', 'localhost')");
    dump.args([
        ".dump",
        "SELECT printf('PRAGMA user_version = %d;', user_version) FROM pragma_user_version",
    ]);

    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("said.jsonl"), said.concat()).unwrap();
    fs::write(folder.join("ledger.sql"), Running::of(&mut dump).wait().exits(0).stdout).unwrap();
    fs::write(folder.join("key.pem"), user.provost(&["key"]).exits(0).stdout).unwrap();
    user.json(&["export", &whole, "-o", folder.join("bundle.tar").to_str().unwrap()], 0);
}

#[test]
fn what_this_build_stores_would_pass_as_fixtures() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var("KEEP_FIXTURES").map_or(scratch.path().into(), |it| fixture(&it));
    make(&folder);
    assert_opens(&folder);
}
