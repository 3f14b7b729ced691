//! What earlier releases stored still opens, and reads as it did. Never make these fixtures anew.
//!
//! `released/` holds the first release's ledger after `provost demo`, its bundle of that run and its
//! JSON. The folders in it are of later formats, and are made by `released/maker.rs`.

#[cfg(feature = "full-tests")]
mod maker;

use std::fs;
use std::path::{Path, PathBuf};

use provost_testkit::Repo;
use serde_json::Value;

use crate::serve::Served;
use crate::user::User;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/released").join(name)
}

/// Later releases may add keys, and nothing else.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let now = now.get(key).unwrap_or_else(|| panic!("{at}.{key} is gone"));
                assert_holds(now, then, &format!("{at}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, at));
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

fn documents(text: &str) -> Value {
    serde_json::Deserializer::from_str(text).into_iter::<Value>().map(Result::unwrap).collect()
}

/// A new user who has the ledger in `folder`, but neither its repository nor its private key.
fn heir(folder: &Path) -> User {
    let user = User::new(Repo::with(&[("README.md", "Another project\n")]));
    fs::create_dir_all(user.home()).unwrap();
    let mut restore = user.program("sqlite3");
    restore.args(["-cmd", "PRAGMA synchronous = OFF"]).arg(user.home().join("ledger.db"));
    restore.stdin(fs::File::open(folder.join("ledger.sql")).unwrap());
    assert!(restore.status().expect("install sqlite3").success());
    user
}

#[track_caller]
fn assert_verifies(user: &User, folder: &Path, what: &[&str]) {
    let key = folder.join("key.pem");
    let report = user.json(&[&["verify", "--key", key.to_str().unwrap()], what].concat(), 0);
    assert_eq!((&report["ok"], &report["pinned"]), (&true.into(), &true.into()), "{report}");
}

/// Holds this build to a folder that the maker filled.
fn assert_opens(folder: &Path) {
    let user = heir(folder);
    let said = documents(&fs::read_to_string(folder.join("said.jsonl")).unwrap());
    for then in said.as_array().unwrap() {
        let call = then["call"].as_str().unwrap();
        let args: Vec<&str> = ["--json"].into_iter().chain(call.split(' ')).collect();
        let now = documents(&user.provost(&args).exits(0).stdout);
        assert_holds(&now, &then["printed"], call);
        if let ["--json", "status", run] = args[..] {
            assert_verifies(&user, folder, &[run]);
            if now[0]["status"] == "paused" {
                user.provost(&["status", run]).says("Which colour?").says("provost answer");
            }
        }
    }
    user.provost(&["runs", "--all"]).says("paused");
    assert_verifies(&user, folder, &["--bundle", folder.join("bundle.tar").to_str().unwrap()]);

    // A server shows only the projects of the repositories that it serves.
    let here = user.repo.path().canonicalize().unwrap().display().to_string();
    let moved = format!(
        "UPDATE records SET body = json_set(body, '$.repository', '{here}') WHERE kind = 'project'"
    );
    let mut sqlite = user.program("sqlite3");
    assert!(sqlite.arg(user.home().join("ledger.db")).arg(moved).status().unwrap().success());
    assert_eq!(Served::by(&user).get("/api/projects/1").is(200).json()["name"], "ISO weeks");
}

#[test]
fn the_first_ledger_is_migrated_and_gives_the_same_json() {
    let folder = fixture(".");
    let user = heir(&folder);
    let stored = |name: &str| documents(&fs::read_to_string(folder.join(name)).unwrap());
    let run = stored("status.json")[0]["run_id"].as_str().unwrap().to_owned();
    for command in ["status", "report", "log"] {
        let now = user.provost(&["--json", command, &run]).exits(0).stdout;
        assert_holds(&documents(&now), &stored(&format!("{command}.json")), command);
    }
    assert_verifies(&user, &folder, &["--bundle", folder.join("bundle.tar").to_str().unwrap()]);
}

#[test]
fn format_5_opens_with_its_runs_history_and_server_records() {
    assert_opens(&fixture("format-5"));
}
