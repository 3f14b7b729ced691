//! `provost gate`: which commits, by which rules, and what it writes.

use serde_json::{Value, json};

use crate::stage::owner;
use crate::user::{Running, User};

/// One test in TAP, which passes while `shared.txt` does not say `broken`.
pub(crate) const TEST: &str = "echo 1..1; if grep -q broken shared.txt; then echo not ok 1 - whole; exit 1; fi; echo ok 1 - whole";

/// On the branch `work`, one commit of `changes` ahead of `main`.
pub(crate) fn contributor(base: &[(&str, &str)], changes: &[(&str, &str)]) -> User {
    let user = owner(base);
    user.repo.git(&["switch", "-c", "work"]);
    changes.iter().for_each(|(path, content)| user.repo.write(path, content));
    user.repo.commit_all("Work");
    user
}

/// The names of the critical KPIs that a run's first task failed.
pub(crate) fn failed(run: &Value) -> Vec<&str> {
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
    let failed = kpis.filter(|kpi| kpi["critical"] == true && kpi["pass"] == false);
    failed.map(|kpi| kpi["name"].as_str().unwrap()).collect()
}

fn paths(run: &Value) -> String {
    crate::stage::each(run["changes"].as_array().unwrap(), "path")
}

/// The cases of a JUnit file, as another parser reads them: name, child element and its text.
fn cases(user: &User, file: &str) -> Vec<(String, String, String)> {
    let read = "import json, sys, xml.etree.ElementTree as tree
suite = tree.parse(sys.argv[1]).find('testsuite')
assert int(suite.get('tests')) == len(suite)
assert int(suite.get('failures')) == len(suite.findall('*/failure'))
print(json.dumps([[case.get('name'), case[0].tag, case[0].text] for case in suite]))";
    let ran = Running::of(user.program("python3").args(["-c", read, file])).wait();
    serde_json::from_value(ran.exits(0).json()).unwrap()
}

#[test]
fn good_commits_pass_in_a_run_that_verifies_and_leaves_the_repository_alone() {
    let mut user = contributor(&[], &[("shared.txt", "new\n")]);
    user.set("ANTHROPIC_API_KEY", crate::user::KEY);
    user.env.remove("PROVOST_BUDGET");
    user.repo.write("shared.txt", "broken, and not committed\n");
    let refs = || user.repo.git(&["for-each-ref"]);
    let before = (user.repo.fingerprint(), refs());

    let gate = user.provost(&["gate", "--json", "--test", TEST]).exits(0);
    let run = gate.says("uncommitted work is not gated: shared.txt").json();
    let head = user.repo.git(&["rev-parse", "HEAD"]);
    let found = ["status", "branch", "commit", "spend_usd", "question"].map(|key| &run[key]);
    assert_eq!(json!(found), json!(["completed", "work", head, 0.0, null]));
    assert_eq!(run["tasks"][0]["kpis"][0]["name"], "test_pass_rate");
    assert_eq!(run["history"], json!({"eligible": false, "reason": "no_task"}));
    assert_eq!((user.repo.fingerprint(), refs()), before);

    assert_eq!(user.json(&["verify", "last"], 0)["commit"], head);
    user.provost(&["diff", "last"]).exits(0).says("+new");
    let bundle = user.file("bundle.tar", "");
    user.provost(&["export", "last", "-o", &bundle]).exits(0);
    assert_eq!(user.json(&["verify", "--bundle", &bundle], 0)["verdict"], "completed");
}

#[test]
fn the_rules_are_those_of_the_base_even_where_it_has_moved_on() {
    let lenient = [("provost.toml", "test = 'true'\n")];
    let user = contributor(&lenient, &[("shared.txt", "broken\n")]);
    user.repo.git(&["switch", "main"]);
    user.repo.write("provost.toml", format!("test = '{TEST}'\n"));
    user.repo.commit_all("Test for real");
    let run = user.json(&["gate", "--base", "main", "--head", "work"], 1);
    assert!(failed(&run).contains(&"regressions"), "{run:#}");
    assert_eq!(paths(&run), "shared.txt");
}

#[test]
fn commits_cannot_loosen_their_own_rules_and_nobody_is_asked() {
    let strict = format!("test = '{TEST}'\n");
    let changes = [("shared.txt", "broken\n"), ("provost.toml", "test = 'true'\n")];
    let user = contributor(&[("provost.toml", &strict)], &changes);
    let run = user.json(&["gate", "--scope", "provost.toml"], 1);
    for name in ["regressions", "scope_drift", "protected_changed"] {
        assert!(failed(&run).contains(&name), "{name} in {run:#}");
    }
    assert_eq!((&run["status"], &run["question"]), (&json!("needs_review"), &Value::Null));
}

#[test]
fn the_base_is_the_target_in_ci_or_the_main_branch_or_the_commit_before() {
    let mut user = contributor(&[], &[("a", "a\n")]);
    user.repo.git(&["update-ref", "refs/remotes/origin/release", "HEAD"]);
    for name in ["b", "c"] {
        user.repo.write(name, "more\n");
        user.repo.commit_all("More");
    }
    assert_eq!(paths(&user.json(&["gate"], 0)), "a b c");
    user.set("GITHUB_BASE_REF", "release");
    assert_eq!(paths(&user.json(&["gate"], 0)), "b c");
    user.set("GITHUB_BASE_REF", "unfetched");
    user.provost(&["gate"]).exits(2).says("fetch-depth: 0");
    user.set("GITHUB_BASE_REF", "");
    user.repo.git(&["branch", "-f", "main", "HEAD"]);
    user.repo.git(&["switch", "--detach"]);
    let run = user.json(&["gate"], 0);
    assert_eq!((paths(&run).as_str(), &run["branch"]), ("c", &Value::Null));
}

#[test]
fn a_wrong_call_starts_nothing() {
    let user = contributor(&[], &[("a", "a\n")]);
    let orphan = user.repo.git(&["commit-tree", "-m", "Apart", "HEAD^{tree}"]);
    for (args, words) in [
        (["--base", "HEAD"], "no commit since `HEAD`"),
        (["--base", "nonsense"], "names no commit"),
        (["--base", &orphan], "no commit in common"),
        (["--head", "main"], "no commit before"),
        (["--lane", "Code-Imp"], "Code-Impl"),
        (["--lane", "explain"], "hands in a report"),
        (["--junit", ".git"], "cannot write"),
        (["--markdown", "a/b.md"], "cannot write"),
    ] {
        user.provost(&[&["gate"], &args[..]].concat()).exits(2).says(words);
    }
    assert_eq!(user.json(&["runs"], 0)["runs"], json!([]));
}

#[test]
fn gating_the_branch_of_a_run_keeps_its_attestation() {
    let user = owner(&[]);
    let run = user.provost(crate::proof::RUN).exits(0).json();
    user.provost(&["gate", "--head", run["branch"].as_str().unwrap()]).exits(0);
    user.provost(&["verify", run["run_id"].as_str().unwrap()]).exits(0);
}

#[test]
fn outside_text_stays_text_in_junit_and_markdown() {
    let name = ".provost/a|b ``` ]]><img src=x> &\" @all \u{1}\u{ffff}";
    let user = contributor(&[], &[(name, "odd\n")]);
    let files = ["--junit", "out/gates.xml", "--markdown", "out/gates.md"];
    let gate = user.provost(&[&["gate", "--test", TEST], &files[..]].concat()).exits(1);
    gate.says("the lane protects it").says("provost accept");

    let found = cases(&user, "out/gates.xml");
    let case = |name| found.iter().find(|case| case.0 == name).unwrap();
    assert_eq!(case("test_pass_rate").1, "system-out");
    assert_eq!(case("protected_changed").1, "failure");
    assert!(case("protected_changed").2.contains("]]><img src=x> &\" @all"));

    let markdown = user.repo.read("out/gates.md");
    assert!(markdown.starts_with("## Provost: needs_review\n"), "{markdown}");
    let prose: String = markdown.split("````").step_by(2).collect();
    assert!(markdown.contains("<img") && !prose.contains("<img") && !prose.contains("@all"));
    let mut rows = markdown.lines().filter(|line| line.starts_with('|'));
    assert!(rows.all(|row| row.matches('|').count() == 6), "{markdown}");
}

#[test]
fn gates_that_give_no_verdict_leave_no_green_report() {
    let user = contributor(&[], &[("a", "a\n")]);
    for (args, code) in [(["--base", "nonsense"], 2), (["--test", "no-such-runner"], 4)] {
        let files = ["gate", "--junit", "gates.xml", "--markdown", "gates.md"];
        user.repo.write("gates.xml", "<testsuites/>");
        user.provost(&[&files[..], &args].concat()).exits(code);
        let [(_, child, text)] = &cases(&user, "gates.xml")[..] else { panic!("not one case") };
        assert!(child == "error" && text.contains(args[1]), "{child}: {text}");
        assert!(user.repo.read("gates.md").contains(args[1]));
    }
}

#[test]
fn the_screen_shows_some_evidence_and_the_report_all() {
    let names: Vec<_> = (10..40).map(|number| format!(".provost/{number}.txt")).collect();
    let user = contributor(&[], &names.iter().map(|name| (&**name, "x\n")).collect::<Vec<_>>());
    let screen = user.provost(&["gate", "--test", TEST]).exits(1).says("and 22 more").stdout;
    assert!(screen.lines().count() <= 36 && screen.contains("provost report"), "{screen}");
    user.provost(&["report", "last"]).exits(0).says(".provost/39.txt: the lane protects it");
}

#[test]
fn a_report_is_not_written_through_a_link_that_the_commits_hold() {
    let user = contributor(&[], &[("a", "a\n")]);
    let precious = user.file("precious", "kept");
    std::os::unix::fs::symlink(&precious, user.repo.path().join("gates.md")).unwrap();
    user.repo.commit_all("Link");
    let gate = user.provost(&["gate", "--markdown", "gates.md", "--junit", "/dev/stdout"]).exits(0);
    gate.says("no model call").says("</testsuites>");
    assert_eq!(std::fs::read_to_string(precious).unwrap(), "kept");
    assert!(user.repo.read("gates.md").starts_with("## Provost: completed (untested)"));
}

#[test]
fn each_kind_of_kpi_is_told_apart_and_a_crowd_of_passes_shares_a_line() {
    let mut kpis = vec![
        json!({"name": "close", "value": 0.89996, "min": 0.9}),
        json!({"name": "slow", "value": 3, "max": 2, "critical": false}),
        json!({"name": "unknown", "value": null, "max": 2, "critical": false}),
    ];
    kpis.extend((0..10).map(|number| json!({"name": format!("good{number}"), "value": true})));
    let (kpis, settings) = (json!(kpis).to_string(), "[gates.commands]\nown = 'cat kpis.json'\n");
    let user = contributor(&[("kpis.json", &kpis), ("provost.toml", settings)], &[("a", "a\n")]);
    let screen = user.provost(&["gate", "--junit", "gates.xml"]).exits(1).stdout;
    let screen = screen.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    for row in ["FAIL close 0.89996 ≥ 0.9", "warn slow 3 ≤ 2", "n/a unknown - ≤ 2", "good0, good1"]
    {
        assert!(screen.contains(row), "no `{row}` in {screen}");
    }
    let found = cases(&user, "gates.xml");
    let child = |name| &found.iter().find(|case| case.0 == name).unwrap().1;
    let children = ["close", "slow", "unknown", "good0"].map(child);
    assert_eq!(children, ["failure", "skipped", "skipped", "system-out"]);
}
