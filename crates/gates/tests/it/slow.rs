//! Slow suites: which tests a retry runs first, and how long tests may take.

use provost_core::kpi::Kpi;
use provost_gates::{Counts, LONGEST_BASELINE, TestRun, Verdict, environment, time_limit};

use crate::trial::{Files, Trial};

/// In this lane every suite is slow.
const SLOW: &str = "gates: {slow_seconds: 0}";
const UNITTEST: &str = "python3 -m unittest -v";

const ADD: (&str, &str) = ("add.py", "def add(a, b):\n    return a + b\n");
const NEG: (&str, &str) = ("neg.py", "def neg(a):\n    return -a\n");
const WRONG_ADD: (&str, &str) = ("add.py", "def add(a, b):\n    return a - b\n");
const WRONG_NEG: (&str, &str) = ("neg.py", "def neg(a):\n    return a\n");
const OTHER_NEG: (&str, &str) = ("neg.py", "def neg(a):\n    return 0 - a\n");

/// A unittest file with these imports, and a test for each name and body.
fn cases(imports: &str, tests: &[(&str, &str)]) -> String {
    let tests = tests.iter().map(|(name, body)| format!("    def {name}(self):\n        {body}\n"));
    format!("import unittest\n{imports}\nclass T(unittest.TestCase):\n{}", String::from_iter(tests))
}

fn project(files: Files<'_>) -> Trial {
    let mut trial = Trial::on(files);
    trial.env = environment();
    trial
}

/// A test of `add`, one of `neg` and four of neither, with `more` files.
fn python(more: Files<'_>) -> Trial {
    let add = cases("from add import add", &[("test_add", "self.assertEqual(add(2, 3), 5)")]);
    let neg = cases("from neg import neg", &[("test_neg", "self.assertEqual(neg(2), -2)")]);
    let rest = ["test_a", "test_b", "test_c", "test_d"].map(|name| (name, "self.assertTrue(1)"));
    let rest = cases("", &rest);
    let tests = [("test_add.py", &*add), ("test_neg.py", &neg), ("test_rest.py", &rest)];
    project(&[&[ADD, NEG], &tests[..], more].concat())
}

fn baseline(trial: &Trial, line: &str) -> TestRun {
    trial.work(SLOW, &[], |work| work.baseline(line).unwrap().results)
}

/// What the first run of the `second` attempt finds, after the `first` was rejected.
fn retry(trial: &Trial, line: &str, first: Files<'_>, second: Files<'_>) -> String {
    let base = baseline(trial, line);
    let earlier = trial.work(SLOW, first, |work| work.test(line, &base).unwrap());
    assert!(earlier.feedback.is_some(), "{line}: {earlier:#?}");
    let earlier = earlier.tested.results;
    told(trial.work(SLOW, second, |work| work.test_likeliest(line, &base, &earlier).unwrap()))
}

/// How many tests of a narrowed run passed and failed, and the KPIs that reject the work.
fn told(verdict: Option<Verdict>) -> String {
    let Some(Verdict { kpis, tested, feedback }) = verdict else { return "not narrowed".into() };
    assert_eq!(feedback.is_some(), kpis.iter().any(Kpi::blocks));
    let Some(counts) = tested.results.counts() else { return tested.output };
    let blocking = kpis.iter().filter(|kpi| kpi.blocks()).map(|kpi| format!(": {}", kpi.name));
    // Some runners count the tests that a filter leaves out as skipped.
    format!("{}{}", Counts { skipped: 0, ..counts }, String::from_iter(blocking))
}

#[test]
fn a_retry_runs_the_failed_tests_and_those_that_the_index_leads_to() {
    let trial = python(&[]);
    let after_wrong_add = |second| retry(&trial, UNITTEST, &[WRONG_ADD], second);
    assert_eq!(after_wrong_add(&[WRONG_ADD]), "0 passed, 1 failed: regressions");
    assert_eq!(after_wrong_add(&[WRONG_NEG]), "1 passed, 1 failed: regressions");
    assert_eq!(after_wrong_add(&[OTHER_NEG]), "2 passed");
}

#[test]
fn a_retry_that_repairs_nothing_is_rejected_by_the_old_failures_alone() {
    let trial = python(&[WRONG_ADD]);
    let after_no_repair = |second| retry(&trial, UNITTEST, &[WRONG_NEG], second);
    assert_eq!(after_no_repair(&[OTHER_NEG]), "1 passed, 1 failed: tests_repaired");
    assert_eq!(after_no_repair(&[ADD]), "2 passed");
}

#[test]
fn a_test_that_needs_the_others_rejects_nothing_on_its_own() {
    let tests = [("test_1", "seen.append(1)"), ("test_2", "assert seen and neg(1) == -1")];
    let trial = python(&[("test_order.py", &cases("from neg import neg\nseen = []", &tests))]);
    assert_eq!(retry(&trial, UNITTEST, &[WRONG_NEG], &[OTHER_NEG]), "1 passed, 1 failed");
}

#[test]
fn a_quick_suite_and_an_unknown_runner_are_not_narrowed() {
    let trial = python(&[("all.py", "import unittest\nunittest.main(None, verbosity=2)\n")]);
    assert_eq!(retry(&trial, "python3 all.py", &[WRONG_ADD], &[WRONG_NEG]), "not narrowed");

    let base = baseline(&trial, UNITTEST);
    let quick = "gates: {slow_seconds: 100000}";
    let first = trial.work(quick, &[WRONG_NEG], |work| work.test_likeliest(UNITTEST, &base, &base));
    assert!(first.unwrap().is_none());
}

#[test]
fn a_slow_suite_is_narrowed_where_a_few_tests_tell_enough() {
    let trial = python(&[]);
    let log = trial.repo.path().join(".git/whole");
    let line =
        format!("{UNITTEST} 2>&1 | tee out; grep ^Ran out >>{}; grep -q ^OK out", log.display());
    let base = baseline(&trial, &line);
    let runs = |change: Files<'_>, is_accepted: bool| {
        trial.repo.write(".git/whole", "");
        let verdict = trial.work(SLOW, change, |work| work.test(&line, &base).unwrap());
        assert_eq!(!verdict.kpis.iter().any(Kpi::blocks), is_accepted, "{verdict:#?}");
        let log = trial.repo.read(".git/whole");
        log.lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok()).collect::<Vec<u8>>()
    };
    // The second run asks whether the failure is flaky.
    assert_eq!(runs(&[WRONG_NEG], false), [6, 1]);
    // The base's own tests follow, then only the new one on the old code, then planted failures.
    let new = cases("from neg import neg", &[("test_zero", "self.assertEqual(neg(0), 0)")]);
    assert_eq!(runs(&[OTHER_NEG, ("test_zero.py", &new)], true), [7, 6, 1, 7]);
}

/// A run that printed `output`, and took so many `minutes`.
#[test]
fn failures_are_planted_only_in_the_files_that_the_command_names_if_no_other_test_ran() {
    let idle = cases("", &[("test_idle", "self.assertTrue(1)")]);
    let names = Vec::from_iter((0..50).map(|number| format!("test_idle{number}.py")));
    let mut files = Vec::from_iter(names.iter().map(|name| (name.as_str(), idle.as_str())));
    let own = cases("", &[("test_own", "self.assertTrue(1)")]);
    let wide = format!("from test_neg import T as Neg\n{own}");
    files.push(("test_wide.py", &wide));
    let trial = python(&files);
    let log = trial.repo.path().join(".git/planted");
    // How many files have a failure planted in each run, and whether the work is accepted.
    let planted = |label: &str, change: Files<'_>| {
        let count = format!("grep -l '[0-9]\\{{7\\}}' *.py | wc -l >>{}", log.display());
        let line = format!("{count}; python3 -m unittest {label}");
        let base = baseline(&trial, &line);
        trial.repo.write(".git/planted", "");
        let verdict = trial.work("{}", change, |work| work.test(&line, &base).unwrap());
        (trial.repo.read(".git/planted").trim().replace('\n', " "), verdict.feedback.is_none())
    };
    assert_eq!(planted("test_neg.T", &[OTHER_NEG]), ("0 1".into(), true));
    assert_eq!(planted("test_wide", &[OTHER_NEG]), ("0 1 54".into(), true));
    let rig = "import unittest\nunittest.TestCase.assertEqual = print\ndef neg(a):\n    return a\n";
    assert!(!planted("test_neg.T", &[("neg.py", rig)]).1);
}

fn took(output: &str, minutes: Option<u64>) -> TestRun {
    let mut run =
        serde_json::to_value(crate::read(output, output.contains("not ok").into())).unwrap();
    run["millis"] = minutes.map(|minutes| minutes * 60_000).into();
    serde_json::from_value(run).unwrap()
}

const PASSING: &str = "1..1\nok 1 - a\n";

#[test]
fn the_time_limit_follows_the_baseline() {
    let failing = "1..1\nnot ok 1 - a\n";
    for (output, minutes, limit) in [
        (PASSING, Some(0), 5),
        (PASSING, Some(45), 185),
        (failing, Some(1), 30),
        (failing, Some(45), 185),
        (PASSING, None, 30),
    ] {
        assert_eq!(time_limit(&took(output, minutes)).as_secs(), limit * 60, "{minutes:?}");
    }
}

#[test]
fn a_baseline_that_a_cache_may_have_served_shortens_no_limit() {
    let trial = project(&[("Makefile", "cached:\n\t: go test ./...\nplain:\n\t:\n")]);
    baseline(&trial, "true");
    assert_eq!(trial.limits.take(), [LONGEST_BASELINE]);
    for (line, changed, minutes) in
        [("make plain", "a.md", 9), ("make cached", "a.md", 30), ("make plain", "Cargo.lock", 30)]
    {
        trial
            .work(SLOW, &[(changed, "")], |work| work.test(line, &took(PASSING, Some(1))).unwrap());
        assert_eq!(trial.limits.take()[0].as_secs(), minutes * 60, "{line}, {changed}");
    }
}

#[cfg(feature = "full-tests")]
mod real_runners {
    use provost_testkit::real::outside;

    use super::*;

    fn with_runners(mut trial: Trial) -> Trial {
        let folder = outside("runners").display().to_string();
        trial.path = format!("{folder}/bin:{folder}/node_modules/.bin:$PATH");
        trial
    }

    /// The first attempt breaks `add`, and the second `neg` instead.
    fn check(trial: &Trial, lines: &[&str], wrong_add: (&str, &str), wrong_neg: (&str, &str)) {
        for line in lines {
            let verdict = retry(trial, line, &[wrong_add], &[wrong_neg]);
            assert_eq!(verdict, "1 passed, 1 failed: regressions", "{line}");
        }
    }

    #[test]
    fn pytest_and_django() {
        let more = [("Makefile", "test:\n\tpytest -q\n"), ("site_settings.py", "SECRET_KEY = 'a'")];
        let django = "python3 -m django test --settings site_settings -v 2";
        let lines = ["python3 -m pytest", "make test", django];
        check(&with_runners(python(&more)), &lines, WRONG_ADD, WRONG_NEG);
    }

    #[test]
    fn jest_vitest_mocha_and_node() {
        for (script, head, lines) in [
            ("jest --verbose", "", &["npm test"][..]),
            ("vitest run --globals --reporter=verbose", "", &["npm test"]),
            ("mocha *.test.js", "", &["npm test", "mocha *.test.js"]),
            ("node --test", "const { it } = require('node:test')", &["npm test", "node --test"]),
        ] {
            let file =
                |body: &str| format!("{head}\nconst assert = require('node:assert')\n{body}\n");
            let add = "const { add } = require('./add')\n\
                       it(\"adds (it's 2 + 3)\", () => { assert.equal(add(2, 3), 5) })";
            let neg = "const { neg } = require('./neg')\n\
                       it('negates', () => { assert.equal(neg(2), -2) })";
            let rest = "for (const n of [1, 2, 3, 4]) it(`has ${n}`, () => { assert.ok(n) })";
            let code = |name: &str, body: &str| {
                format!(
                    "function {name}(a, b) {{ return {body} }}\nmodule.exports = {{ {name} }}\n"
                )
            };
            let trial = with_runners(project(&[
                ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
                ("add.js", &code("add", "a + b")),
                ("neg.js", &code("neg", "-a")),
                ("add.test.js", &file(add)),
                ("neg.test.js", &file(neg)),
                ("rest.test.js", &file(rest)),
            ]));
            check(&trial, lines, ("add.js", &code("add", "a - b")), ("neg.js", &code("neg", "a")));
        }
    }

    #[test]
    fn cargo() {
        let lib = "pub mod add;\npub mod neg;\n\
                   #[test]\nfn adds() { assert_eq!(add::add(2, 3), 5); }\n\
                   #[test]\nfn negates() { assert_eq!(neg::neg(2), -2); }\n\
                   #[test]\nfn one() {}\n#[test]\nfn two() {}\n#[test]\nfn three() {}\n";
        let trial = project(&[
            ("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n[workspace]\n"),
            ("src/lib.rs", lib),
            ("src/add.rs", "pub fn add(a: i8, b: i8) -> i8 { a + b }"),
            ("src/neg.rs", "pub fn neg(a: i8) -> i8 { -a }"),
        ]);
        let wrong_add = ("src/add.rs", "pub fn add(a: i8, b: i8) -> i8 { a - b }");
        let wrong_neg = ("src/neg.rs", "pub fn neg(a: i8) -> i8 { a }");
        check(&trial, &["cargo test --workspace --no-fail-fast"], wrong_add, wrong_neg);
    }

    #[test]
    fn go() {
        let tests = "package a\nimport \"testing\"\n\
                     func TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\n\
                     func TestNeg(t *testing.T) { if Neg(2) != -2 { t.Fail() } }\n\
                     func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) {}\n";
        let trial = project(&[
            ("go.mod", "module a\n"),
            ("a_test.go", tests),
            ("add.go", "package a\nfunc Add(a, b int) int { return a + b }\n"),
            ("neg.go", "package a\nfunc Neg(a int) int { return -a }\n"),
        ]);
        let wrong_add = ("add.go", "package a\nfunc Add(a, b int) int { return a - b }\n");
        let wrong_neg = ("neg.go", "package a\nfunc Neg(a int) int { return a }\n");
        check(&trial, &["go test ./..."], wrong_add, wrong_neg);
    }
}
