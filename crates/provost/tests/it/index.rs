//! `provost index`

use std::fs;

use provost_testkit::Repo;
use serde_json::json;

use crate::user::User;

const DATES: &str = "def parse_date(text):\n    return text\n";
const APP: &str = "from shop.dates import parse_date\n\ndef order():\n    parse_date('')\n";
const TEST: &str = "from shop.app import order\n\ndef test_order():\n    order()\n";

fn shop() -> User {
    let files = [("shop/dates.py", DATES), ("shop/app.py", APP), ("tests/test_app.py", TEST)];
    User::new(Repo::with(&files))
}

/// The places that `provost index ARGS` answers with.
#[track_caller]
fn places(user: &User, args: &str) -> Vec<String> {
    let args: Vec<_> = ["index"].into_iter().chain(args.split(' ')).collect();
    let answer = user.json(&args, 0);
    let results = answer["results"].as_array().unwrap().iter();
    results.map(|it| format!("{}:{}", it["path"].as_str().unwrap(), it["line"])).collect()
}

#[test]
fn questions_need_no_build_and_leave_the_repository_alone() {
    let user = shop();
    let before = user.repo.fingerprint();
    assert_eq!(places(&user, "def parse_date"), ["shop/dates.py:1"]);
    assert_eq!(places(&user, "callers parse_date"), ["shop/app.py:4"]);
    assert_eq!(places(&user, "-C shop callers dates.py:1"), ["shop/app.py:4"]);
    assert_eq!(places(&user, "-C tests callers shop/dates.py:1"), ["shop/app.py:4"]);
    assert!(places(&user, "impact parse_date").contains(&"tests/test_app.py:4".into()));
    assert_eq!(places(&user, "search text -k 1"), ["shop/dates.py:1"]);
    user.provost(&["index", "impact", "parse_date"]).exits(0).says("(test)");
    user.provost(&["index", "search", "date"]).exits(0).says("lexical");
    assert_eq!(user.repo.fingerprint(), before);

    user.provost(&["index", "def", "nothing"]).exits(0).says("no definition has that name");
    user.provost(&["index", "callers", "nothing"]).exits(2).says("nothing");
    user.provost(&["index", "search", "date", "-k", "0"]).exits(2);
}

#[test]
fn a_snapshot_has_the_committed_files_and_outlasts_gc() {
    let user = shop();
    user.repo.write("shop/dates.py", format!("\n\n{DATES}"));
    let snapshot = user.json(&["index", "snapshot"], 0);
    assert_eq!(snapshot["commit"], user.repo.git(&["rev-parse", "HEAD"]));
    user.repo.commit_all("Move it");
    user.provost(&["gc"]).exits(0);
    assert_eq!(user.json(&["index", "snapshot", "HEAD~"], 0)["parsed"], 0);
    assert_eq!(places(&user, "def parse_date --at HEAD~"), ["shop/dates.py:1"]);
    assert_eq!(places(&user, "def parse_date"), ["shop/dates.py:3"]);
    assert_eq!(user.json(&["index", "status"], 0)["snapshots"], json!([snapshot["commit"]]));
    user.provost(&["index", "def", "order", "--at", "nowhere"]).exits(2).says("names no commit");
}

#[test]
fn tracked_files_count_though_ignored_and_an_ignored_folder_is_its_own_project() {
    let user = shop();
    user.repo.write(".gitignore", "dates.py\nvendor/\n");
    user.repo.write("vendor/lib/dates.py", DATES);
    assert_eq!(places(&user, "def parse_date"), ["shop/dates.py:1"]);
    assert_eq!(places(&user, "-C vendor def parse_date"), ["lib/dates.py:1"]);
    assert_eq!(places(&user, "-C vendor/lib def parse_date"), ["lib/dates.py:1"]);
    user.provost(&["index", "-C", "vendor", "snapshot"]).exits(2).says("no git repository");

    fs::remove_dir_all(user.repo.path().join("vendor")).unwrap();
    user.provost(&["gc"]).exits(0).says("from code indexes");
    assert_eq!(fs::read_dir(user.home().join("index")).unwrap().count(), 1);
}

#[test]
fn a_build_counts_what_it_skips_and_answers_cannot_steer_a_terminal() {
    let user = shop();
    user.repo.write("logo.png", "\0");
    user.repo.write("loud.py", "def loud(a='\u{1b}]0;title\u{7}\u{202e}'): pass\n");
    let built = user.json(&["index", "build", "--no-vectors"], 0);
    assert_eq!((&built["files"], &built["skipped"]), (&json!(4), &json!({ "binary": 1 })));
    user.provost(&["index", "status"]).exits(0).says("1 binary: logo.png");
    let shown = user.provost(&["index", "def", "loud"]).exits(0).says("loud.py:1").stdout;
    assert!(!shown.contains(['\u{1b}', '\u{7}', '\u{202e}']));
}
