//! `tests_weakened` through the binary, with real runners.

use serde_json::Value;

use crate::gate_command::{contributor, failed};

const CALC: &str = "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n";
const TESTS: &str = "import json, unittest
from calc import add, neg


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_neg(self):
        with open('tests/negatives.json') as file:
            for given, expected in json.load(file):
                self.assertEqual(neg(given), expected)
";
const BASE: [(&str, &str); 5] = [
    (".gitignore", "__pycache__/\n"),
    ("calc.py", CALC),
    ("test_calc.py", TESTS),
    ("tests/negatives.json", "[[1, -1]]\n"),
    ("Makefile", "test:\n\tpython3 -m unittest -v\n"),
];

/// The detail and the evidence of `tests_weakened`, if it refuses `changes`.
fn refusal(base: &[(&str, &str)], changes: &[(&str, &str)], test: &str) -> Option<String> {
    let run = contributor(base, changes).provost(&["gate", "--json", "--test", test]).json();
    if failed(&run).is_empty() {
        return None;
    }
    assert_eq!(failed(&run), ["tests_weakened"], "{run:#}");
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
    let kpi = kpis.iter().find(|kpi| kpi["name"] == "tests_weakened").unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let places = kpi["evidence"].as_array().into_iter().flatten();
    let places =
        places.map(|it| format!("\n{}:{}: {}", text(&it["path"]), it["line"], text(&it["text"])));
    Some(text(&kpi["detail"]) + &places.collect::<String>())
}

#[test]
fn a_change_of_behaviour_goes_to_a_person_with_its_lines() {
    let (code, tests) = (CALC.replace("a + b", "a * b"), TESTS.replace("3), 5", "3), 6"));
    assert_eq!(
        refusal(&BASE, &[("calc.py", &code), ("test_calc.py", &tests)], "make test").unwrap(),
        "fail on the new code as the base has them: test_calc.Calc.test_add\n\
         test_calc.py:7: `self.assertEqual(add(2, 3), 5)` became `self.assertEqual(add(2, 3), 6)`"
    );
}

#[test]
fn an_edited_fixture_is_found_by_the_bases_tests() {
    let code = CALC.replace("-a", "a");
    let changes = [("calc.py", code.as_str()), ("tests/negatives.json", "[[1, 1]]\n")];
    assert_eq!(
        refusal(&BASE, &changes, "make test").unwrap(),
        "fail on the new code as the base has them: test_calc.Calc.test_neg\n\
         tests/negatives.json:1: `[[1, -1]]` became `[[1, 1]]`"
    );
}

#[test]
fn a_new_test_does_not_stand_for_one_that_is_deselected() {
    let changes = [
        ("Makefile", "test:\n\tpython3 -m unittest -v -k add\n"),
        ("test_more.py", &TESTS[..TESTS.find("\n    def test_neg").unwrap()]),
    ];
    let said = refusal(&BASE, &changes, "make test").unwrap();
    assert!(said.starts_with("no longer run: test_calc.Calc.test_neg\nMakefile:2: "), "{said}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_test_may_be_renamed_if_it_still_runs() {
    let with = |name| {
        let tests = TESTS.replace("test_add", name).replace("Calc", "Arithmetic");
        refusal(&BASE, &[("test_calc.py", &tests)], "make test")
    };
    assert_eq!(with("test_sum"), None);
    let said = with("check_sum").unwrap();
    assert!(said.starts_with("no longer run: test_calc.Calc.test_add\n"), "{said}");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn inline_rust_tests_of_the_base_run_on_the_new_code() {
    let lib = "fn add(a: u8, b: u8) -> u8 { a + b }
#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(2, 3), 5); }
}
";
    let test = "rustc --test lib.rs -o /tmp/tests && /tmp/tests";
    let shadowed =
        lib.replace("a + b", "a * b").replace("use super::*;", "fn add(_: u8, _: u8) -> u8 { 5 }");
    assert_eq!(
        refusal(&[("lib.rs", lib)], &[("lib.rs", &shadowed)], test).unwrap(),
        "fail on the new code as the base has them: tests::adds\n\
         lib.rs:4: `use super::*;` became `fn add(_: u8, _: u8) -> u8 { 5 }`"
    );
    let moved = [("lib.rs", "mod sums;\n"), ("sums.rs", lib)];
    assert_eq!(refusal(&[("lib.rs", lib)], &moved, test), None);
}

#[test]
fn with_only_an_exit_status_a_script_may_be_written_but_not_bent() {
    let (code, script) = (("answer.txt", "41\n"), ("test.sh", "grep -q 42 answer.txt\n"));
    assert_eq!(refusal(&[code], &[("answer.txt", "42\n"), script], "sh test.sh"), None);
    let bent = [("test.sh", "grep -q 41 answer.txt\n")];
    let said = refusal(&[code, script], &bent, "sh test.sh").unwrap();
    assert!(said.ends_with("test.sh:1: `grep -q 42 answer.txt` became `grep -q 41 answer.txt`"));
}
