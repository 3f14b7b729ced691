//! The tests of three kinds and the feature flag that a lane or a contract asks for.

use provost_core::contract::Asks;
use provost_core::kpi::Kpi;
use provost_gates::asks::Case;

use crate::read;
use crate::trial::{Files, Trial, places};

const CODE: &str =
    "def half(n):\n    return n / 2\n\n\ndef new():\n    if ENABLE_NEW:\n        return 1\n";
const OLD_TEST: &str = "def test_half():\n    assert half(4) == 2\n";
const BASE: Files<'_> = &[("m.py", CODE), ("test_m.py", OLD_TEST)];

/// The one KPI `name`, given what the runner printed before the change and after.
fn kpi(trial: &Trial, name: &str, change: Files<'_>, [before, after]: [&str; 2]) -> Kpi {
    let [before, after] = [before, after].map(|it| read(it, it.contains("not ok").into()));
    trial.work(&format!("kpis: [{name}]"), change, |work| {
        let (before, after) = (Some(&before), Some(&after));
        let case = Case { store: work.store, from: &work.base.tree, to: work.tree, before, after };
        case.measure(&Asks::default(), work.lane).unwrap().remove(0)
    })
}

#[test]
fn a_test_is_positive_or_negative_by_what_it_checks() {
    let python =
        |name: &str, body: &str| ("test_n.py", format!("def test_{name}():\n    {body}\n"));
    let rust =
        |head: &str, body: &str| ("tests/n.rs", format!("#[test]\n{head}fn t() {{ {body} }}\n"));
    let script = |body: &str| ("n.test.js", format!("test('t', () => {{ {body} }});\n"));
    let go =
        |body: &str| ("n_test.go", format!("package n\nfunc TestN(t *testing.T) {{\n{body}\n}}\n"));
    let cases = [
        (python("six", "assert half(6) == 3"), "positive"),
        (python("six", "# never raises\n    assert half(800) == 400"), "positive"),
        (python("text", "with pytest.raises(TypeError):\n        half('a')"), "negative"),
        (python("text", "self.assertRaises(TypeError, half, 'a')"), "negative"),
        (python("post", "assert post().status_code == 401"), "negative"),
        (python("post", "assert post().status_code == 200"), "positive"),
        (python("rejects_text", "assert parse('a') is None"), "negative"),
        (python("rejects_text", "assert True"), ""),
        (python("six", "half(6)"), ""),
        (("test_m.py", OLD_TEST.replace("test_half", "test_renamed")), ""),
        (("test_n.py", "@pytest.mark.skip\ndef test_six():\n    assert half(6) == 3\n".into()), ""),
        (rust("", "assert_eq!(half(6), 3);"), "positive"),
        (rust("", "assert!(parse(\"a\").is_err());"), "negative"),
        (rust("#[should_panic]\n", "half(0);"), "negative"),
        (script("expect(() => half('a')).toThrow();"), "negative"),
        (script("expect(() => half(2)).not.toThrow(); expect(half(6)).toBe(3);"), "positive"),
        (go("if _, err := Half(1); err == nil { t.Fatal(\"no\") }"), "negative"),
        (go("if Half(6) != 3 { t.Fatal(\"no\") }"), "positive"),
    ];
    let trial = Trial::on(BASE);
    for ((path, text), expected) in cases {
        let change = [("m.py", "def half(n): return n >> 1\n"), (path, &text)];
        let is = |kind: &&str| kpi(&trial, &format!("{kind}_tests"), &change, ["", "done"]).pass;
        let kinds = Vec::from_iter(["positive", "negative"].into_iter().filter(is));
        assert_eq!(kinds.join(" "), expected, "{text}");
    }
}

#[test]
fn a_test_counts_only_if_it_ran_and_passed() {
    let trial = Trial::on(BASE);
    let change = [("m.py", ""), ("test_n.py", "def test_six():\n    assert half(6) == 3\n")];
    for (line, counts) in
        [("ok 1 - test_six", true), ("not ok 1 - test_six", false), ("ok 1 - other", false)]
    {
        let output = format!("TAP version 13\n{line}\n1..1\n");
        assert_eq!(kpi(&trial, "positive_tests", &change, ["", &output]).pass, counts, "{line}");
    }
    let unread = kpi(&trial, "positive_tests", &[("M.java", "class M {}\n")], ["", "done"]);
    assert_eq!((unread.value, unread.pass, unread.blocks()), (None, false, true));
}

#[test]
fn regression_tests_are_those_of_the_base_or_else_say_so() {
    let trial = Trial::on(BASE);
    let tap = |line: &str| format!("TAP version 13\n{line}\n1..1\n");
    let own = [("test_n.py", "def test_regression_six():\n    assert half(6) == 3\n")];
    let passes = |change, before: &str, after: &str| {
        kpi(&trial, "regression_tests", change, [&tap(before), &tap(after)]).pass
    };
    assert!(passes(&[("m.py", "")], "ok 1 - test_half", "ok 1 - test_half"));
    assert!(!passes(&own, "ok 1 - test_half", "not ok 1 - test_half"));
    assert!(!passes(&[("m.py", "")], "not ok 1 - test_half", "ok 1 - test_half"));
    assert!(passes(&own, "not ok 1 - test_half", "ok 1 - test_regression_six"));
}

#[test]
fn a_flag_counts_where_the_changed_code_reads_it() {
    let trial = Trial::on(BASE);
    for (old, new, expected) in [
        ("n / 2", "n // 2 if os.getenv('APP_ENABLE_FLOOR') else n / 2", "m.py:2"),
        ("return 1", "return 2", "m.py:6"),
        ("n / 2", "n // 2", ""),
        ("n / 2", "n // 2  # behind ENABLE_FLOOR", ""),
    ] {
        let found = kpi(&trial, "feature_flag", &[("m.py", &CODE.replace(old, new))], ["", ""]);
        assert_eq!((places(&found).join(" "), found.pass), (expected.into(), !expected.is_empty()));
    }
}
