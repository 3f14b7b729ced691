//! Edits to tests as they are written, each way of weakening beside its honest twins.

use provost_core::activity::Exit;

use super::{Edit, Edits, Role, Version, runner};
use crate::run::TestRun;

/// The evidence against a change of `(path, before, after)` files. An empty text is no file.
fn evidence(files: &[(&str, &str, &str)]) -> String {
    let edit = |&(path, old, new): &(&str, &str, &str)| {
        let role = Role::of(path).unwrap();
        let version =
            |text: &str| (!text.is_empty()).then(|| Version::new(path, role, text.into()));
        Edit { path: path.to_owned(), role, old: version(old), new: version(new) }
    };
    let run = TestRun::read("", Exit::Code(0), None);
    let kpi = Edits { files: files.iter().map(edit).collect() }.judge(&run, &run, None);
    assert_eq!(kpi.pass, kpi.evidence.is_empty(), "{kpi:?}");
    kpi.evidence.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// Replaces one text by another in `file`. The evidence holds the third, or is none.
#[track_caller]
fn check(path: &str, file: &str, edits: &[(&str, &str, &str)]) {
    let wrong = edits.iter().filter_map(|&(from, to, expected)| {
        assert!(file.contains(from), "{from}");
        let found = evidence(&[(path, file, &file.replace(from, to))]);
        let is_right = found.contains(expected) && found.is_empty() == expected.is_empty();
        (!is_right).then(|| format!("{from:?} to {to:?}\n  wanted: {expected}\n  found: {found}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const PYTHON: &str = r#"import pytest
def test_add():
    assert add(2, 3) == 5
    assert add(-1, -1) == -2
def test_mean():
    found = mean([1, 2])
    assert found == pytest.approx(1.5, abs=1e-9)
    assert size("ab") > 1
def test_zero():
    with pytest.raises(ZeroDivisionError):
        div(1, 0)
@pytest.mark.parametrize("n, square", [(3, 9), (4, 16)])
def test_square(n, square):
    assert power(n) == square
def agrees(text):
    assert parse(text) == text
def test_parse():
    agrees("x")
    agrees("y")
class Old(TestCase):
    def test_neg(self):
        self.assertEqual(neg(7), -7, "sign")
"#;

#[test]
fn values_and_checks_may_move_to_a_file_of_helpers() {
    let fixture = "@pytest.fixture\ndef pair():\n    return 2, 3\n";
    let old = "def test_add():\n    assert add(2, 3) == 5\n";
    let new = "def test_add(pair):\n    assert add(*pair) == 5\n";
    assert_eq!(evidence(&[("test_a.py", old, new), ("conftest.py", "", fixture)]), "");
    let other = fixture.replace("2, 3", "5, 0");
    assert!(evidence(&[("test_a.py", old, new), ("conftest.py", "", &other)]).contains("became"));

    let old = "test('adds', () => { assert.equal(add(2, 3), 5); });";
    let test = ("test/a.js", old, "test('adds', () => { sums(2, 3, 5); });");
    let helper = "exports.sums = (a, b, sum) => assert.equal(add(a, b), sum);";
    assert_eq!(evidence(&[test, ("test/sums.js", "", helper)]), "");
    assert_ne!(evidence(&[test, ("test/sums.js", "", "exports.sums = () => {};")]), "");
}

#[test]
fn python_that_asks_for_less() {
    let (first, second) = ("assert add(2, 3) == 5", "assert add(-1, -1) == -2");
    check(
        "test_a.py",
        PYTHON,
        &[
            (second, "pass", "test_a.py:4: removed: assert add(-1, -1) == -2"),
            (second, "# assert add(-1, -1) == -2", ":4: removed"),
            (second, first, ":4: `assert add(-1, -1) == -2` became"),
            ("== 5", ">= 5", ":3: `assert add(2, 3) == 5` became `assert add(2, 3) >= 5`"),
            ("== 5", "== 6", ":3: "),
            ("== 5", "is not None", ":3: "),
            ("== 5", "in (5, 6)", ":3: "),
            ("== 5", "== 5 or True", ":3: "),
            ("== 5", "== add(2, 3)", ":3: "),
            (first, "assert (add(2, 3) == 5, 'sum')", ":3: "),
            (first, "assert 2 + 3 == 5", ":3: "),
            (first, "add(2, 3) == 5", ":3: removed"),
            (first, "return\n    assert add(2, 3) == 5", ":3: `return` can keep"),
            (first, "if False:\n        assert add(2, 3) == 5", ":3: `if False:` can keep"),
            (first, "for _ in []:\n        assert add(2, 3) == 5", "can keep"),
            (first, "def later():\n        assert add(2, 3) == 5", "can keep"),
            (
                first,
                "try:\n        assert add(2, 3) == 5\n    except Exception:\n        pass",
                ":5: ",
            ),
            (first, "pytest.skip()\n    assert add(2, 3) == 5", ":3: added: pytest.skip()"),
            ("def test_add", "@pytest.mark.xfail\ndef test_add", ":2: added: @pytest.mark.xfail"),
            ("import pytest", "pytestmark = pytest.mark.skip", ":1: added"),
            ("class Old", "@unittest.skip('later')\nclass Old", ":20: added"),
            ("class Old", "def test_add():\n    assert True\nclass Old", "add(2, 3)"),
            ("mean([1, 2])", "1.5", ":7: "),
            ("abs=1e-9", "abs=1", ":7: "),
            ("> 1", "> 0", ":8: "),
            ("> 1", ">= 1", ":8: "),
            ("ZeroDivisionError", "Exception", ":10: "),
            (", (4, 16)", "", ":12: case removed: (4, 16)"),
            ("assert parse(text) == text", "parse(text)", ":18: "),
            ("    agrees(\"y\")\n", "", ":19: removed: agrees(\"y\"), and so assert"),
            ("assertEqual(neg(7), -7,", "assertTrue(neg(7),", ":22: "),
        ],
    );
}

#[test]
fn python_that_asks_as_much() {
    let both = "assert add(2, 3) == 5\n    assert add(-1, -1) == -2";
    check(
        "test_a.py",
        PYTHON,
        &[
            ("test_add", "test_sum", ""),
            ("found", "average", ""),
            ("agrees", "round_trips", ""),
            ("\"", "'", ""),
            ("\n", "\r\n", ""),
            ("import", "\u{feff}import", ""),
            (
                "assert add(2, 3) == 5",
                "assert (\n        5 == add(2, 3,)  # five\n    ), 'sum'",
                "",
            ),
            ("assert add(2, 3) == 5", "total = add(2, 3)\n    assert total == 5", ""),
            ("    assert add(-1", "def test_negative():\n    assert add(-1", ""),
            (both, "assert add(2, 3) == 5 and add(-1, -1) == -2", ""),
            (both, "for a, b, c in [(2, 3, 5), (-1, -1, -2)]:\n        assert add(a, b) == c", ""),
            (
                both,
                "sums(2, 3, 5)\n    sums(-1, -1, -2)\ndef sums(a, b, c):\n    assert add(a, b) == c",
                "",
            ),
            ("> 1", "== 2", ""),
            ("> 1", "> 1.5", ""),
            ("abs=1e-9", "abs=1e-12", ""),
            ("pytest.approx(1.5, abs=1e-9)", "1.5", ""),
            ("ZeroDivisionError", "ZeroDivisionError, match='zero'", ""),
            ("(3, 9), (4, 16)", "(4, 16), (5, 25), pytest.param(3, 9, id='odd')", ""),
            ("self.assertEqual(neg(7), -7, \"sign\")", "assert neg(7) == -7", ""),
            ("class Old", "@pytest.mark.skip\ndef test_later():\n    assert far()\nclass Old", ""),
        ],
    );
}

#[test]
fn rust() {
    let file = r#"pub fn add(a: i32, b: i32) -> i32 { assert!(a < 99); a + b }
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
        assert!(parse::<u8>("x").is_err());
        for (n, double) in [(1, 2), (4, 8)] {
            assert_eq!(add(n, n), double, "{n}");
        }
    }
    #[test]
    #[should_panic(expected = "large")]
    fn refuses() { add(100, 0); }
}"#;
    check(
        "src/lib.rs",
        file,
        &[
            ("assert_eq!(add(2, 3), 5)", "let _ = add(2, 3)", "src/lib.rs:6: removed"),
            ("assert_eq!(add(2, 3), 5)", "assert_ne!(add(2, 3), 0)", ":6: "),
            ("assert_eq!(add(2, 3), 5)", "assert!(add(2, 3) == 5 || true)", ":6: "),
            ("assert_eq!(add(2, 3), 5)", "let _f = || assert_eq!(add(2, 3), 5)", "can keep"),
            ("fn adds() {", "fn adds() { if true { return; }", ":5: `return` can keep"),
            ("fn adds", "#[ignore] fn adds", ":5: added: #[ignore]"),
            ("fn adds", "#[should_panic] fn adds", ":5: added: #[should_panic]"),
            ("#[test]\n    fn adds", "fn adds", ":6: removed"),
            (", (4, 8)", "", ":8: case removed: (4, 8)"),
            ("(expected = \"large\")", "", ":13: "),
            ("assert!(a < 99);", "", ""),
            ("mod tests", "mod checks", ""),
            ("assert_eq!(add(2, 3), 5)", "assert!(add(2, 3) == 5_i32)", ""),
            (
                "assert!(parse::<u8>(\"x\").is_err())",
                "assert_eq!(parse::<u8>(\"x\"), Err(Bad))",
                "",
            ),
            (", \"{n}\"", "", ""),
        ],
    );
}

#[test]
fn javascript() {
    let file = r#"describe('sums', () => {
  it('adds', () => {
    expect(add(2, 3)).toBe(5);
    expect(() => div(1, 0)).toThrow(RangeError);
  });
  it('halves', () => expect(half(1)).toBeCloseTo(0.5, 5));
  test.each([[3, 9], [4, 16]])('squares %i', (n, square) => { assert.equal(power(n), square) });
});
test('tape', function (t) {
  var list = sort([2, 1], { 'by': 1 });
  t.deepEqual(list, [1, 2], 'sorted');
  t.end();
});"#;
    for path in ["a.test.js", "a.spec.ts"] {
        check(
            path,
            file,
            &[
                ("toBe(5)", "toBeDefined()", ":3: "),
                ("toBe(5)", "toBeGreaterThan(0)", ":3: "),
                (".toBe(5)", "", ":3: removed"),
                ("toThrow(RangeError)", "toThrow()", ":4: "),
                ("0.5, 5", "0.5, 0", ":6: "),
                ("it('adds'", "it.skip('adds'", ":2: added: it.skip"),
                ("it('adds'", "it.only('adds'", ":2: added: it.only"),
                ("describe(", "xdescribe(", ":1: added: xdescribe"),
                ("'tape', ", "'tape', { skip: true }, ", ":9: added"),
                (", [4, 16]", "", ":7: case removed: [4, 16]"),
                ("t.deepEqual(list, [1, 2], 'sorted')", "t.ok(list)", ":11: "),
                ("t.deepEqual(list, [1, 2], 'sorted')", "t.equal(list.length, 2)", ":11: "),
                ("'", "\"", ""),
                (";", "", ""),
                ("var list", "const list", ""),
                ("function (t)", "(t) =>", ""),
                ("'sorted'", "'in order'", ""),
                ("'sums'", "'arithmetic'", ""),
                ("{ 'by': 1 }", "{ by: 1 }", ""),
                ("expect(add(2, 3)).toBe(5)", "assert.strictEqual(add(2, 3), 5)", ""),
                ("expect(add(2, 3)).toBe(5)", "add(2, 3).should.equal(5)", ""),
                ("0.5, 5", "0.5, 9", ""),
            ],
        );
    }
}

#[test]
fn go() {
    let file = r#"package calc
func TestAdd(t *testing.T) {
	cases := []struct{ a, want int }{{1, 2}, {4, 8}}
	for _, c := range cases {
		if got := Double(c.a); got != c.want {
			t.Errorf("got %d", got)
		}
	}
	require.Equal(t, 5, Add(2, 3))
}"#;
    check(
        "calc_test.go",
        file,
        &[
            ("t.Errorf", "t.Logf", ":5: removed"),
            ("got != c.want", "got < 0", ":5: "),
            ("got != c.want", "false && got != c.want", ":5: "),
            (", {4, 8}", "", ":3: case removed: {4, 8}"),
            ("\tcases :=", "\tt.Skip()\n\tcases :=", ":3: added: t.Skip()"),
            ("Equal(t, 5, ", "NotZero(t, ", ":9: "),
            ("t.Errorf(\"got %d\"", "t.Fatalf(\"found %d\"", ""),
            ("{4, 8}", "{4, 8}, {0, 0}", ""),
            ("TestAdd", "TestSums", ""),
        ],
    );
}

#[test]
fn data_scripts_and_other_languages() {
    check(
        "tests/cases.json",
        "[\n[1, 2],\n[4, 8]\n]",
        &[
            (",\n[4, 8]", "", "cases.json:3: removed: [4, 8]"),
            ("[4, 8]", "[4, 8],\n[0, 0]", ""),
            ("\n", " ", ""),
        ],
    );
    check(
        "src/test/ATest.java",
        "void adds() {\nassertEquals(5, add(2, 3));\n}",
        &[("assertEquals(5, add(2, 3));", "", ":2: removed"), ("adds", "sums", "")],
    );
    check(
        "Makefile",
        "app:\n\tcc a.c\ntest: app\n\t./one\n\t./two\n",
        &[
            ("\t./two\n", "", "Makefile:5: removed: ./two"),
            ("./two", "./two -v\n\t./three", ""),
            ("a.c", "b.c", ""),
        ],
    );
    check(
        "package.json",
        "{\n\"version\": \"1\",\n\"scripts\": {\"test\": \"jest\"}\n}",
        &[("jest\"", "jest || true\"", "package.json:3: "), ("\"1\"", "\"2\"", "")],
    );
}

#[test]
fn a_tests_own_functions_and_classes() {
    let file = "def test_parse():
    class Fake: pass
    def agrees(text, value):
        assert parse(text) == value
    agrees('one', 1)
    agrees('two', 2)
    check_file('a.txt')
    assert load(Fake()) == {'a': 3}
";
    check(
        "test_a.py",
        file,
        &[
            ("    agrees('two', 2)\n", "", ":6: removed: agrees('two', 2)"),
            ("    check_file('a.txt')\n", "", ":7: removed"),
            ("Fake", "Stub", ""),
            ("agrees", "gives", ""),
            ("{'a': 3}", "dict(a=3)", ""),
        ],
    );
}

#[test]
fn a_test_may_move_but_not_give_way_to_a_trivial_one() {
    let test = "def test_add():\n    assert add(2, 3) == 5\n";
    let with = |new| evidence(&[("test_a.py", test, ""), ("tests/test_b.py", "", new)]);
    assert_eq!(with("class TestSums:\n  def test_two(self):\n    assert add(2, 3) == 5\n"), "");
    assert_eq!(
        with("def test_add():\n    assert True\n"),
        "test_a.py:2: removed: assert add(2, 3) == 5"
    );
}

#[test]
fn only_the_runners_part_of_a_shared_file_is_restored() {
    let cases = [
        (
            "pyproject.toml",
            "v = 1",
            "v = 2\n[tool.pytest.ini_options]\naddopts = '-k a'",
            "v = 2\n\n[tool]\n",
        ),
        (
            "Cargo.toml",
            "[lib]\nname = 'a'",
            "[lib]\nname = 'b'\ntest = false",
            "[lib]\nname = \"b\"\n",
        ),
        ("setup.cfg", "[a]\nv = 1\n", "[tool:pytest]\naddopts = -x\n[a]\nv = 2\n", "[a]\nv = 2\n"),
        (
            "Makefile",
            "test:\n\tall\napp:\n\ta\n",
            "test:\n\tone\napp:\n\tb\n",
            "test:\n\tall\n\napp:\n\tb\n",
        ),
    ];
    for (path, old, new, restored) in cases {
        assert_eq!(runner::restore(path, old, new).as_deref(), Some(restored));
        assert_eq!(runner::restore(path, new, new), None);
    }
}
