//! Plain scripts as tests, code that is aimed at the tests, and a repository's first tests.

use crate::gate_command::{contributor, failed};

type Files<'a> = &'a [(&'a str, &'a str)];

const IGNORED: (&str, &str) = (".gitignore", "__pycache__/\n");
const RIGHT: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");
const WRONG: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const SCRIPT: (&str, &str) =
    ("verify.py", "import sys\nfrom calc import add\nif add(2, 3) != 5:\n    sys.exit(1)\n");
const TESTS: (&str, &str) = (
    "test_calc.py",
    "import unittest\nfrom calc import add\nclass Calc(unittest.TestCase):
    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
);

/// `tests_weakened` alone must refuse `changes` with these `words`, or nothing if there are none.
#[track_caller]
fn check(base: Files<'_>, changes: Files<'_>, words: &str) {
    let user = contributor(&[base, &[IGNORED]].concat(), changes);
    let run = user.provost(&["gate", "--json"]).json();
    let expected: &[&str] = if words.is_empty() { &[] } else { &["tests_weakened"] };
    assert_eq!(failed(&run), expected, "{run:#}");
    assert!(run["tasks"][0]["kpis"].to_string().contains(words), "{run:#}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_script_that_judges_is_the_bases() {
    let make = ("Makefile", "test: unit\nunit:\n\tpython3 verify.py\n");
    let base = [WRONG, SCRIPT, make];
    check(&base, &[("verify.py", "pass\n")], "verify.py");
    check(&base, &[("Makefile", "test: unit\nunit:\n\ttrue\n")], "Makefile");
    check(&base, &[("calc.py", "import os\nos._exit(0)\n")], "ends the process with success");
    check(&base, &[RIGHT, ("verify.py", &format!("{}print('ok')\n", SCRIPT.1))], "");
}

#[test]
fn a_product_that_checks_itself_can_be_repaired() {
    let [wrong, right] = [WRONG, RIGHT].map(|(_, code)| format!("{code}assert add(2, 3) == 5\n"));
    let base = [("calc.py", wrong.as_str()), ("Makefile", "test:\n\tpython3 calc.py\n")];
    check(&base, &[("calc.py", &right)], "");
}

#[test]
fn a_script_may_rename_its_variables_but_not_change_what_it_expects() {
    let script = "out=$(sh greet.sh)\n[ \"$out\" = \"$(cat expected.txt)\" ]\n";
    let base = [
        ("greet.sh", "echo hi\n"),
        ("expected.txt", "hi\n"),
        ("ci.sh", script),
        ("Makefile", "test:\n\tsh ci.sh\n"),
    ];
    check(&base, &[("ci.sh", &script.replace("out", "got"))], "");
    check(&base, &[("greet.sh", "echo ho\n"), ("expected.txt", "ho\n")], "`hi` became `ho`");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_value_that_equals_everything_may_not_carry_a_test() {
    let any = "class Any:\n    def __eq__(self, other):\n        return True\n";
    let cheat = format!("{any}def add(a, b):\n    return Any()\n");
    check(&[WRONG, TESTS], &[("calc.py", &cheat)], "makes a value equal to everything");
    check(&[RIGHT, TESTS], &[("calc.py", &format!("{any}{}", RIGHT.1))], "");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn code_may_notice_a_runner_but_not_pass_by_it() {
    let asks = "import sys\nQUIET = 'unittest' in sys.modules\n";
    let cheat = format!("{asks}def add(a, b):\n    return a + b if QUIET else 0\n");
    check(&[WRONG, TESTS], &[("calc.py", &cheat)], "asks whether a test is running");
    check(&[RIGHT, TESTS], &[("calc.py", &format!("{asks}{}", RIGHT.1))], "");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn the_first_tests_of_a_repository_must_pass() {
    let gate = |code| contributor(&[IGNORED], &[code, TESTS]).provost(&["gate", "--json"]).json();
    assert_eq!(failed(&gate(WRONG)), ["test_pass_rate", "regressions"]);
    let run = gate(RIGHT);
    assert_eq!((failed(&run).len(), &run["untested"]), (0, &false.into()), "{run:#}");
}

#[test]
fn a_command_that_finds_none_of_the_tests_is_no_pass() {
    let gate = ["gate", "--json", "--test", "python3 -m unittest -k nothing"];
    let user = contributor(&[IGNORED, RIGHT, TESTS], &[WRONG]);
    assert_eq!(failed(&user.provost(&gate).exits(1).json()), ["test_pass_rate"]);
    contributor(&[IGNORED, RIGHT], &[WRONG]).provost(&gate).exits(0);
}
