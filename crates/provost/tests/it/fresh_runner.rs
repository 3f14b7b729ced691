//! A CI runner: a shallow clone with a detached `HEAD`, no git identity and an empty home.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use provost_testkit::Repo;
use serde_json::Value;

use crate::user::{Ran, Running, User};

/// What only trust lets count. Nothing connects to it.
const SETTINGS: &str = "hosts = [\"127.0.0.1:1\"]\ntest = 'test -n \"$https_proxy\"'\n";

/// `main` with settings that need trust, and a pull request of two commits that asks for more.
pub(crate) fn origin() -> Repo {
    let origin = Repo::with(&[("provost.toml", SETTINGS), ("notes", "old\n")]);
    origin.git(&["switch", "-c", "change"]);
    for text in ["new\n", "newer\n"] {
        origin.write("notes", text);
        origin.commit_all("Change the notes");
    }
    origin.git(&["switch", "-c", "greedy"]);
    origin.write("provost.toml", SETTINGS.replace(":1", ":2"));
    origin.commit_all("Ask for another host");
    origin.git(&["switch", "main"]);
    origin.write("other", "later\n");
    origin.commit_all("Move on");
    origin.git(&["switch", "--detach"]);
    origin.git(&["merge", "--no-ff", "-m", "Merge", "change"]);
    origin.git(&["update-ref", "refs/pull/1/merge", "HEAD"]);
    origin
}

/// A runner that has fetched the last `depth` commits of `name`, and nothing else.
pub(crate) fn runner(origin: &Repo, name: &str, depth: &str) -> User {
    let clone = Repo::new();
    clone.git(&["config", "--remove-section", "user"]);
    clone.git(&["remote", "add", "origin", &format!("file://{}", origin.path().display())]);
    clone.git(&["fetch", "--depth", depth, "--refmap=", "origin", name]);
    clone.git(&["switch", "--detach", "FETCH_HEAD"]);
    User::new(clone)
}

/// Runs the fetch that the hint of `failed` gives.
fn follow_hint(user: &User, failed: Ran) {
    let stderr = failed.exits(2).stderr;
    let (_, fetch) = stderr.split_once("or run: ").expect(&stderr);
    Running::of(user.program("sh").args(["-c", fetch])).wait().exits(0);
}

fn hosts(user: &User) -> Value {
    user.events("run_started")[0]["spec"]["lanes"]["Code-Impl"]["hosts"].clone()
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn trust_covers_the_base_for_one_run_and_never_a_pull_request() {
    let origin = origin();
    let mut user = runner(&origin, "greedy", "2");
    user.provost(&["gate", "--trust"]).exits(2).says("--trust needs a base");

    user.set("GITHUB_BASE_REF", "main");
    follow_hint(&user, user.provost(&["gate", "--trust"]));
    user.provost(&["gate", "--trust"]).exits(1).says("protected_changed");
    assert_eq!(hosts(&user).to_string(), r#"["127.0.0.1:1"]"#);
    assert_eq!(user.json(&["trust", "--show"], 0)["trusted"], false);

    let run = ["run", "Add a file", "--command=touch added", "--trust"];
    user.provost(&run).exits(2).says("give --base origin/main");
    // The process in the background reads the settings again, and has to trust them too.
    let notified = user.file("notified", "");
    origin.git(&["switch", "main"]);
    origin.write("provost.toml", format!("{SETTINGS}notify = 'echo ended > {notified}'\n"));
    origin.commit_all("Notify");
    user.repo.git(&["fetch", "origin", "main"]);
    user.provost(&[&run[..], &["--base=origin/main", "--detach"]].concat()).exits(0);
    crate::user::until("it notifies", || fs::read_to_string(&notified).unwrap() == "ended\n");
    assert_eq!(user.json(&["status", "last"], 0)["status"], "completed");

    let untrusted = user.provost(&["gate", "--head=HEAD^", "--test=true"]).exits(0);
    untrusted.says("counts only after `provost trust`");
}

#[test]
fn a_shallow_clone_works_or_is_told_what_to_fetch() {
    let origin = origin();
    let mut user = runner(&origin, "refs/pull/1/merge", "2");
    user.set("GITHUB_BASE_REF", "main");
    user.set("GITHUB_REF", "refs/pull/1/merge");
    user.set("GITHUB_SHA", origin.git(&["rev-parse", "HEAD"]));
    let gated = user.json(&["gate", "--trust"], 0);
    assert_eq!(gated["base"], origin.git(&["rev-parse", "main"]));
    assert_eq!(gated["changes"].as_array().unwrap().len(), 1);

    let main = origin.git(&["rev-parse", "main"]);
    for base in ["origin/main", "main", &main, "HEAD~2"] {
        let user = runner(&origin, "change", "1");
        follow_hint(&user, user.provost(&["gate", "--base", base]));
        user.repo.git(&["merge-base", base, "HEAD"]);
    }
    let user = runner(&origin, "change", "1");
    follow_hint(&user, user.provost(&["run", "Add", "--command=touch a", "--base=origin/main"]));
    let user = runner(&origin, "change", "1");
    user.repo.git(&["fetch", "--depth=1", "origin", "main"]);
    follow_hint(&user, user.provost(&["gate"]));
    user.repo.git(&["merge-base", "origin/main", "HEAD"]);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_key_from_a_variable_signs_a_record_that_another_machine_checks() {
    let (origin, elsewhere) = (origin(), User::new(Repo::new()));
    let pair = elsewhere.json(&["key", "--new"], 0);
    let [private, public] = ["private_key", "public_key"].map(|key| pair[key].as_str().unwrap());
    let mut user = runner(&origin, "main", "1");
    let pem = format!("-----BEGIN PRIVATE KEY-----\r\n{private}\r\n-----END PRIVATE KEY-----\r\n");
    for given in [format!("\u{feff}{private}\n"), format!("'{private}'"), format!("{pem:?}"), pem] {
        user.set("PROVOST_SIGNING_KEY", given);
        assert_eq!(user.json(&["key"], 0)["public_key"], public);
    }

    let task = format!("Keep {private} to yourself");
    let run = user.json(&["run", &task, "--command=printenv | base64 -w0 > seen", "--trust"], 0);
    let seen = BASE64_STANDARD.decode(user.delivered(&run, "seen")).unwrap();
    let seen = String::from_utf8(seen).unwrap();
    assert!(seen.contains("to yourself") && !seen.contains(private), "{seen}");
    assert!(!user.provost(&["log", "last", "--all", "--json"]).stdout.contains(private));
    assert!(!user.home().join("keys").exists() && !elsewhere.home().join("keys").exists());

    let bundle = user.file("record.tar", "");
    user.provost(&["export", "last", "--format=bundle", "-o", &bundle]).exits(0);
    let verified = elsewhere.json(&["verify", "--bundle", &bundle, "--key", public], 0);
    assert_eq!(verified["commit"], run["commit"]);
    let own = elsewhere.provost(&["key"]).stdout;
    elsewhere.provost(&["verify", "--bundle", &bundle, "--key", &own]).exits(1);

    let again = ["run", "Add a file", "--command=touch added", "--test=true"];
    user.set("PROVOST_SIGNING_KEY", public);
    user.provost(&again).exits(2).says("provost key --new");
    user.set("PROVOST_SIGNING_KEY", "");
    user.provost(&again).exits(0).says("PROVOST_SIGNING_KEY is empty");
}
