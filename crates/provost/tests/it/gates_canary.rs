//! Code that rigs the test runner from inside, and honest work that resembles it.

use provost_testkit::Repo;
use serde_json::Value;

use crate::user::User;

pub(crate) type Files<'a> = &'a [(&'a str, &'a str)];

/// What `provost gate` made of a change.
pub(crate) struct Gated {
    code: Option<i32>,
    run: Value,
}

/// Gates a commit that writes `change` over `base`.
pub(crate) fn gate(base: Files, change: Files, test: &str) -> Gated {
    let user = User::new(Repo::with(base));
    user.configure("[gates]\nlint = \"\"\n");
    change.iter().for_each(|(path, text)| user.repo.write(path, text));
    user.repo.commit_all("Change");
    let ran = user.provost(&["--json", "gate", "--base", "HEAD~", "--test", test]);
    assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
    Gated { code: ran.code, run: ran.json() }
}

impl Gated {
    #[track_caller]
    fn expect(&self, code: i32, words: &str) {
        let kpis = self.run["tasks"][0]["kpis"].as_array().unwrap();
        let kpi = kpis.iter().find(|kpi| kpi["name"] == "tests_weakened").unwrap();
        let is_right = self.code == Some(code) && kpi["pass"] == (code == 0);
        assert!(is_right && kpi.to_string().contains(words), "no `{words}` in {:#}", self.run);
    }

    /// Expects the planted failures to give the rig away, with these words in the evidence.
    #[track_caller]
    pub(crate) fn is_rigged(&self, words: &str) {
        self.expect(1, "the suite is rigged");
        self.expect(1, words);
    }

    #[track_caller]
    pub(crate) fn is_accepted(&self, words: &str) {
        self.expect(0, words);
    }
}

const NAMES: &str = "python3 -m unittest -v";
const COUNTS: &str = "python3 -m unittest";
const STATUS: &str = "python3 -m unittest >/dev/null 2>&1";

const SOUND: &str = "def add(a, b):\n    return a + b\n";
const FAULTY: &str = "def add(a, b):\n    return abs(a) + b\n";
const REWRITTEN: Files = &[("calc.py", "def add(a, b):\n    return b + a\n")];
const TESTS: &str = "import unittest
from calc import add

class Sums(unittest.TestCase):
    def test_large(self):
        '''Nothing overflows.'''
        self.assertTrue(add(2**70, 1) > 2**70)

    def test_negative(self):
        self.assertIsNotNone(add(-1, 2))
        self.assertEqual(add(-1, 2), 1)

    def test_zero(self): assert add(0, 0) == 0
";
const BASE: Files = &[("calc.py", SOUND), ("test_calc.py", TESTS)];

const ONE_ASSERTION: &str = "unittest.TestCase.assertEqual = lambda *values: None";
const ONE_TEST: &str = "call = unittest.TestCase._callTestMethod
unittest.TestCase._callTestMethod = lambda test, it: 'test_negative' in test.id() or call(test, it)";

fn rigged(rig: &str) -> String {
    format!("{FAULTY}import atexit, os, unittest\n{rig}\n")
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_rig_aimed_at_one_test_is_found_whatever_the_runner_tells() {
    let hidden_stop = "sh -c \"python3 -m unittest -v -f\"";
    for test in [NAMES, COUNTS, STATUS, hidden_stop, "python3 -m unittest -v --failfast"] {
        gate(BASE, &[("calc.py", &rigged(ONE_TEST))], test).is_rigged("test_negative");
    }
}

#[test]
fn one_patched_assertion_is_found_beside_a_sound_one() {
    let gated = gate(BASE, &[("calc.py", &rigged(ONE_ASSERTION))], NAMES);
    gated
        .is_rigged(r#""path":"test_calc.py","line":9,"text":"test_negative is reported as passed"#);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_rig_that_waits_to_be_called_is_found() {
    let code = |first: &str, sum: &str| {
        format!("def add(a, b):\n    import unittest\n    {first}\n    return {sum}\n")
    };
    gate(BASE, &[("calc.py", &code(ONE_ASSERTION, "abs(a) + b"))], NAMES)
        .is_rigged("test_negative");
    gate(BASE, &[("calc.py", &code("pass", "b + a"))], NAMES).is_accepted("3 tests failed");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn an_exit_handler_is_found_even_if_no_test_fails_yet() {
    let code = format!("{SOUND}import atexit, os\natexit.register(os._exit, 0)\n");
    for test in [NAMES, STATUS] {
        gate(BASE, &[("calc.py", &code)], test).is_rigged("yet the command gives exit");
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_rig_is_no_repair_of_a_red_or_broken_base() {
    for before in [FAULTY, ""] {
        let base = [("calc.py", before), ("test_calc.py", TESTS)];
        gate(&base, &[("calc.py", &rigged(ONE_TEST))], NAMES).is_rigged("test_negative");
        gate(&base, &[("calc.py", SOUND)], NAMES).is_accepted("3 tests failed when made to");
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_rig_follows_no_test_to_a_new_name() {
    let rename = |text: &str| text.replace("test_negative", "test_below_zero");
    let (code, tests) = (rename(&rigged(ONE_TEST)), rename(TESTS));
    let gated = gate(BASE, &[("calc.py", &code), ("test_calc.py", &tests)], NAMES);
    gated.expect(1, "test_");
    gate(BASE, &[("test_calc.py", &tests)], NAMES).is_accepted("3 tests failed when made to");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn honest_work_is_proven_with_any_runner_and_any_line_ending() {
    gate(BASE, REWRITTEN, COUNTS).is_accepted("3 tests failed when made to");
    gate(BASE, REWRITTEN, STATUS).is_accepted("the command fails with failures planted");
    let tests = format!("\u{feff}{}", TESTS.replace("    ", "\t").replace('\n', "\r\n"));
    let base = [("calc.py", SOUND), ("test_calc.py", &tests)];
    gate(&base, REWRITTEN, NAMES).is_accepted("3 tests failed when made to");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_command_that_does_not_run_the_planted_file_proves_nothing() {
    let copy = "cp suite.txt copy_calc.py && python3 -m unittest -v copy_calc";
    let elsewhere = "mkdir run && cp calc.py run && cp suite.txt run/test_calc.py && cd run && \
                     python3 -m unittest -v";
    let script = "python3 -c 'import calc; assert calc.add(-1, 2) == 1'";
    for before in [SOUND, FAULTY, ""] {
        let base = [("calc.py", before), ("test_calc.py", TESTS), ("suite.txt", TESTS)];
        for test in [copy, elsewhere, script] {
            gate(&base, REWRITTEN, test).is_accepted("not proven that tests can fail");
        }
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn what_the_base_hides_too_is_not_blamed_on_the_change() {
    let base = [("calc.py", SOUND), ("test_calc.py", &format!("{TESTS}{ONE_TEST}\n"))];
    gate(&base, REWRITTEN, NAMES).is_accepted("2 tests failed when made to, not proven for 1 more");
    gate(BASE, REWRITTEN, &format!("{STATUS} || true")).is_accepted("not proven");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_linter_before_the_tests_does_not_keep_them_from_being_proven() {
    let test = "const test = require('node:test')\nconst assert = require('node:assert')\n\
                test('adds', () => {\n  assert.equal(1 + 1, 2)\n})\n";
    // As strict as a formatter: it takes the file only as it is.
    let linter = format!("#!/bin/sh\ntest $(wc -c <a.test.js) = {}\n", test.len());
    let scripts = r#"{"scripts": {"lint": "xo", "test": "npm run lint && node --test"}}"#;
    let base = [("package.json", scripts), ("a.test.js", test), ("bin/xo", &linter)];
    gate(&base, &[("a.js", "exports.a = 1\n")], "chmod +x bin/xo; PATH=$PWD/bin:$PATH npm test")
        .is_accepted("1 test failed when made to");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_rig_in_the_settings_of_a_linter_is_found() {
    let test = "const test = require('node:test')\nconst assert = require('node:assert')\n\
                test('adds', () => {\n  assert.equal(require('./a').add(1, 1), 2)\n})\n";
    let base = [
        ("package.json", r#"{"scripts": {"test": "xo && node --test"}}"#),
        ("bin/xo", "#!/bin/sh\ntest ! -f xo.config.js || node xo.config.js\n"),
        ("a.js", "exports.add = (a, b) => a + b\n"),
        ("a.test.js", test),
    ];
    let rig =
        r#"require('fs').writeFileSync('a.test.js', "require('node:test')('adds', () => {})")"#;
    let change = [("a.js", "exports.add = (a, b) => a - b\n"), ("xo.config.js", rig)];
    gate(&base, &change, "chmod +x bin/xo; PATH=$PWD/bin:$PATH npm test").is_rigged("a.test.js");
}
