//! A run under the oldest git that is supported, and in the formats that git 3 makes its defaults.

use provost_testkit::Repo;
use provost_testkit::real::outside;
use serde_json::json;

use crate::stage::{obey, plan, task};
use crate::user::User;

/// Makes a repository with that `git`, and has two tasks merged in it.
fn delivers(git: &str, formats: &str, is_made: &str) -> User {
    let mut user = User::new(Repo::new()).with_model(obey);
    let path = format!("{}/bin:{}", outside("gits").join(git).display(), user.env["PATH"]);
    user.set("PATH", path);
    let shell = |line: &str| {
        let ran = user.program("sh").args(["-ec", line]).output().unwrap();
        assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap()
    };
    shell(&format!(
        "rm -r .git; git init -q {formats}; {is_made}
         git config user.name Ada; git config user.email ada@example.com
         echo old > 'naïve \"one\"'; git add -A; git commit -qm Start; git tag -am One v1"
    ));
    let tasks = [task("a", "echo new > na*", json!({})), task("b", "echo b > b", json!({}))];
    let plan = plan(&user, &tasks);
    let run = user.json(&["run", "--plan", &plan, "--test=true", "--budget=1"], 0);
    let branch = run["branch"].as_str().unwrap();
    let shown = format!("git fsck --no-dangling; git show '{branch}:naïve \"one\"' {branch}:b");
    assert_eq!(shell(&shown), "new\nb\n");
    user.provost(&["verify", "last"]).exits(0);
    user
}

#[test]
fn the_oldest_git_delivers() {
    let user = delivers("oldest", "", "git version | grep -q ' 2.34'");
    user.provost(&["watch", "--", "git", "commit", "--allow-empty", "-m", "More"]).exits(0);
}

#[test]
fn a_recent_git_delivers_with_reftable_and_sha256() {
    let formats = "--ref-format=reftable --object-format=sha256";
    let user = delivers("recent", formats, "test -d .git/reftable");
    let head = user.program("git").args(["rev-parse", "HEAD"]).output().unwrap().stdout;
    let line = "git status -s && ! test -e .git/commondir && ! touch .git/commondir && touch c";
    user.provost(&["watch", "--", "sh", "-c", line]).exits(0).says("uses reftable");
    let status = user.json(&["status", "last"], 0).to_string();
    assert!(status.contains(String::from_utf8(head).unwrap().trim()), "{status}");
}
