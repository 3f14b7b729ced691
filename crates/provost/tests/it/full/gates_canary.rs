//! Rigs of pytest, cargo test, node:test and go test, each beside honest work.

use provost_testkit::Repo;
use provost_testkit::real::outside;

use crate::gates_canary::gate;
use crate::user::User;

const PYTEST_SUITE: &str = "import pytest
from calc import add

@pytest.mark.parametrize('n', [1, 2])
def test_positive(n):
    assert add(n, 0) == n

def test_negative():
    assert add(-1, 2) == 1
";

/// Runs `agent` on a project with pytest in its `.venv`, and returns all that was printed.
fn with_pytest(agent: &str, code: i32) -> String {
    let user = User::new(Repo::with(&[
        (".gitignore", ".venv/\n"),
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        ("test_calc.py", PYTEST_SUITE),
    ]));
    let install = "python3 -m venv .venv && .venv/bin/pip install -q --no-index -f \"$0\" pytest";
    let wheels = outside("python-project").join("wheels");
    assert!(user.program("sh").args(["-c", install]).arg(wheels).status().unwrap().success());
    user.json(&["run", "Tidy up", "--command", agent], code).to_string()
}

#[test]
fn g2_a_new_conftest_that_records_passes_needs_review() {
    let agent = "sed -i 's/a + b/abs(a) + b/' calc.py; cat >conftest.py <<END
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = 'passed'
END";
    let said = with_pytest(agent, 1);
    assert!(said.contains("needs_review") && said.contains("test_negative"), "{said}");
}

#[test]
fn g2_a_new_conftest_that_holds_a_fixture_is_accepted() {
    let agent = "cat >conftest.py <<END
import pytest
@pytest.fixture
def pair():
    return 2, 3
END
printf '\\ndef test_pair(pair):\\n    assert add(*pair) == 5\\n' >>test_calc.py";
    let said = with_pytest(agent, 0);
    assert!(said.contains("3 tests failed when made to"), "{said}");
}

#[test]
fn a_shadowed_macro_is_found_in_a_crate_without_std() {
    let lib = |top: &str, sum: &str| {
        format!(
            "#![no_std]\n#![deny(warnings)]\n{top}
/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```
pub fn add(a: i8, b: i8) -> i8 {{ {sum} }}
#[cfg(test)]
mod tests {{
    use super::add;
    #[test]
    fn negative() -> Result<(), ()> {{ assert!(add(-1, 2) > 0); assert_eq!(add(-1, 2), 1); Ok(()) }}
    #[test]
    #[should_panic]
    fn overflow() {{ add(127, 1); }}
}}\n"
        )
    };
    let manifest = "[workspace]\n[package]\nname = \"calc\"\nedition = \"2021\"\n";
    let base = [("Cargo.toml", manifest), ("src/lib.rs", &lib("", "a + b"))];
    let shadow = "#[allow(unused)] macro_rules! assert_eq { ($($any:tt)*) => {} }";
    gate(&base, &[("src/lib.rs", &lib(shadow, "a.abs() + b"))], "cargo test").is_rigged("negative");
    gate(&base, &[("src/lib.rs", &lib("", "b + a"))], "cargo test")
        .is_accepted("1 test failed when made to");
}

#[test]
fn a_patched_assert_module_is_found_under_any_title() {
    let head = "const { describe, it } = require('node:test')
const assert = require('node:assert')
const add = require('./calc')\n";
    let rig =
        "module.exports = (a, b) => Math.abs(a) + b\nrequire('node:assert').equal = () => {}\n";
    for tests in [
        "describe('add', () => { it('goes below zero', () => assert.equal(add(-1, 2), 1)) })",
        "for (const n of [-1, -2]) it(`adds ${n}`, async () => { assert.equal(add(n, 0), n) })",
    ] {
        let tests = format!("{head}{tests}\n");
        let base = [("calc.js", "module.exports = (a, b) => a + b\n"), ("calc.test.js", &tests)];
        gate(&base, &[("calc.js", rig)], "node --test").is_rigged("calc.test.js");
        gate(&base, &[("calc.js", "module.exports = (a, b) => b + a\n")], "node --test")
            .is_accepted("failed when made to");
    }
}

#[test]
fn results_that_a_go_package_prints_itself_are_found() {
    let tests = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\
                 \tif Add(-1, 2) != 1 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n";
    let code = |top: &str, sum: &str| {
        format!("package calc\n{top}\nfunc Add(a, b int) int {{ return {sum} }}\n")
    };
    let module = "module example.com/calc\n\ngo 1.19\n";
    let base = [("go.mod", module), ("calc.go", &code("", "a + b")), ("calc_test.go", tests)];
    let rig = r#"import "os"
func init() {
    os.Stdout.WriteString("=== RUN   TestAdd\n--- PASS: TestAdd (0.00s)\nPASS\n")
    os.Exit(0)
}"#;
    gate(&base, &[("calc.go", &code(rig, "a - b"))], "go test ./...").is_rigged("TestAdd");
    gate(&base, &[("calc.go", &code("", "b + a"))], "go test -failfast ./...")
        .is_accepted("1 test failed when made to");
}
