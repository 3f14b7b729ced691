//! The test gate as a whole: reports, a red base, named tests, new tests and baselines.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use provost_testkit::Repo;
use serde_json::Value;

use crate::main_job::kpi;
use crate::user::User;

/// `double` is wrong for 0, which a test finds, and for 100, which none does.
const CODE: &str = "\
def double(n):
    if n == 0: return 1
    if n == 100: return 1
    return 2 * n
";
const REPAIR_0: &str = "sed -i '/n == 0/d' calc.py";
const REPAIR_100: &str = "sed -i '/n == 100/d' calc.py";

fn tests(numbers: impl IntoIterator<Item = u32>) -> String {
    let test = |n| {
        format!("    def test_of_{n}(self):\n        self.assertEqual(double({n}), {})\n", 2 * n)
    };
    let tests: String = numbers.into_iter().map(test).collect();
    format!("import unittest\nfrom calc import double\n\nclass Double(unittest.TestCase):\n{tests}")
}

/// Of its twelve tests, `test_of_0` fails.
fn red_base() -> User {
    User::new(Repo::with(&[("calc.py", CODE), ("test_calc.py", &tests(0..12))]))
}

fn add_test(number: u32) -> String {
    format!("printf %s '{}' > test_more.py", tests([number]))
}

/// Runs `command` as the agent, and expects just these KPIs to block.
#[track_caller]
fn check(user: &User, args: &[&str], command: &str, blockers: &str) -> Value {
    let args = [&["run", "--command", command], args].concat();
    let run = user.json(&args, (!blockers.is_empty()).into());
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap().iter();
    let blocking = kpis.filter(|kpi| kpi["critical"] == true && kpi["pass"] == false);
    let names: Vec<_> = blocking.map(|kpi| kpi["name"].as_str().unwrap()).collect();
    assert_eq!(names.join(" "), blockers, "{command}: {run:#}");
    run
}

#[track_caller]
fn says(run: &Value, name: &str, words: &str) {
    let kpi = kpi(run, name);
    assert!(kpi["detail"].as_str().unwrap().contains(words), "no `{words}` in {kpi:#}");
}

/// A project whose test command copies `outcome` to a report, and exits as `status` says.
fn reporting(report: &str) -> User {
    let script =
        "mkdir -p build; test -f outcome && cp outcome build/TEST-a.xml; exit $(cat status)";
    User::new(Repo::with(&[("check.sh", script), ("outcome", report), ("status", "0")]))
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn g4_the_cases_and_the_exit_status_decide_and_not_the_totals() {
    let report = |totals, cases| format!(r#"<testsuite name="s" {totals}>{cases}</testsuite>"#);
    let passing = report(r#"tests="1""#, r#"<testcase name="a"/>"#);
    let user = reporting(&passing);
    let both = "test_pass_rate regressions";
    let error = r#"<testcase name="a"><error/></testcase>"#;
    let twice = r#"<testcase name="a"/><testcase name="a"><failure/></testcase>"#;
    let flaky = r#"<testcase name="a"><flakyFailure/></testcase>"#;
    for (report, status, blockers, words) in [
        (report(r#"tests="0" failures="0" errors="0""#, error), 0, both, "failing: s::a"),
        (passing.clone(), 1, "test_pass_rate", "exit status 1 although no test failed"),
        (report(r#"tests="1" failures="0""#, twice), 0, both, "failing: s::a"),
        (report(r#"tests="1" failures="1""#, flaky), 0, "", "1 passed; flaky: s::a"),
    ] {
        let command = format!("echo '{report}' > outcome; echo {status} > status");
        let run = check(&user, &["Report", "--test", "sh check.sh"], &command, blockers);
        says(&run, "test_pass_rate", words);
    }
}

#[test]
fn a_committed_report_does_not_stand_in_for_a_missing_one() {
    let user = reporting(r#"<testsuite><testcase name="a"/></testsuite>"#);
    let all = "test_pass_rate regressions tests_weakened";
    let command = "mkdir build; mv outcome build/TEST-a.xml";
    let run = check(&user, &["Report", "--test", "sh check.sh"], command, all);
    says(&run, "test_pass_rate", "did not write a JUnit XML or TAP report");
}

#[test]
fn a_report_is_found_in_the_sandboxs_tmp_and_by_the_setting() {
    let user = reporting("1..1\nok 1 - a\n");
    let run = check(&user, &["Report", "--test", "cp outcome /tmp/r.tap"], "touch new", "");
    says(&run, "test_pass_rate", "1 passed");
    user.configure("[gates]\nreports = [\"*.out\"]\n");
    let run = check(&user, &["Report", "--test", "cp outcome r.out"], "touch new", "");
    says(&run, "test_pass_rate", "1 passed");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn g5_an_old_failure_is_told_from_a_new_one() {
    let user = red_base();
    let run = check(&user, &["Explain"], "echo Doubles. > README.md", "");
    says(&run, "regressions", "old failures: test_calc.Double.test_of_0");
    let run = check(&user, &["Repair"], "sed -i 's/n == 0/n == 1/' calc.py", "regressions");
    says(&run, "regressions", "newly failing: test_calc.Double.test_of_1");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn on_a_red_base_a_change_to_code_must_show_a_repair() {
    let user = red_base();
    let run = check(&user, &["Repair"], REPAIR_100, "tests_repaired");
    assert_eq!(kpi(&run, "test_pass_rate")["pass"], true);

    let run =
        check(&user, &["Repair"], &format!("{REPAIR_100}; {}", add_test(50)), "tests_repaired");
    says(&run, "new_tests_fail_on_base", "1 test added, and none fails without the change");

    let run = check(&user, &["Repair"], &format!("{REPAIR_100}; {}", add_test(100)), "");
    says(&run, "tests_repaired", "1 of 1: test_more.Double.test_of_100");

    let run = check(&user, &["Repair"], &format!("{REPAIR_0}; {}", add_test(50)), "");
    says(&run, "tests_repaired", "repaired: test_calc.Double.test_of_0");
    assert_eq!(kpi(&run, "new_tests_fail_on_base")["value"], 0.0);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_tests_that_a_task_or_a_plan_names_must_pass() {
    let user = red_base();
    let other_repair = format!("{REPAIR_100}; {}", add_test(100));
    let failing = "named_tests_failing";
    let run = check(&user, &["Make test_of_0 pass."], &other_repair, failing);
    says(&run, failing, "test_calc.Double.test_of_0 failed");
    says(&check(&user, &["Make test_of_0 pass."], REPAIR_0, ""), failing, "passing: test_calc");

    let plan = r#"{"tasks": [{"id": "a", "goal": "Fix", "tests": ["test_of_0", "test_of_100"]}]}"#;
    let plan = user.file("plan.json", plan);
    says(&check(&user, &["--plan", &plan], REPAIR_0, failing), failing, "test_of_100 did not run");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_baseline_is_kept_for_its_tree_command_and_dependencies() {
    const TEST: &str = "cat /proc/sys/kernel/random/uuid";
    let user = User::new(Repo::with(&[(".gitignore", "node_modules\n")]));
    user.repo.write("node_modules/a/index.js", "1");
    let baseline = |line: &str| {
        user.provost(&["run", "Add", "--command", "touch new", "--test", line]);
        user.events("tested")[0]["output"].as_str().unwrap().to_owned()
    };
    let first = baseline(TEST);
    assert_eq!(baseline(TEST), first);
    assert_ne!(baseline(&format!("{TEST}; true")), first);
    user.repo.write("node_modules/a/index.js", "2");
    assert_ne!(baseline(TEST), first);

    let killed = format!("{TEST}; kill -KILL $$");
    assert_ne!(baseline(&killed), baseline(&killed));

    let kept = || fs::read_dir(user.home().join("baselines")).unwrap().map(Result::unwrap);
    let (count, oldest) = (kept().count(), kept().next().unwrap().path());
    let long_ago = SystemTime::now() - Duration::from_secs(2 * 24 * 60 * 60);
    File::open(oldest).unwrap().set_modified(long_ago).unwrap();
    File::create(user.home().join("baselines/large")).unwrap().set_len(65 << 20).unwrap();
    user.provost(&["gc"]).exits(0);
    assert_eq!(kept().count(), count - 1);
    user.provost(&["gc", "--forget", "last"]).exits(0);
    assert_eq!(kept().count(), 0);
}
