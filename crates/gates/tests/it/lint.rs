//! `linter_pass`: only what is new counts, by the rules of the base.

use provost_core::kpi::Kpi;

use crate::trial::{DELETED, Files, Trial, places};

const LANE: &str = "kpis: [linter_pass]";
const BY_SCRIPT: &str = "{kpis: [linter_pass], gates: {lint: sh lint.sh}}";
const SCRIPT: (&str, &str) = (
    "lint.sh",
    "! grep -Hn print *.py | grep -v noqa | sed -E 's/(:[0-9]+:).*/\\1 no print/' | grep .",
);
const OLD: (&str, &str) = ("a.py", "print(total, unit)\n");

fn lint(trial: &Trial, lane: &str, change: Files<'_>) -> Kpi {
    trial.kpis(lane, change).into_iter().find(|kpi| kpi.name == "linter_pass").unwrap()
}

/// Each change must give findings at these places, and pass if there are none.
fn check(trial: &Trial, lane: &str, cases: &[(Files<'_>, &[&str])]) {
    for (change, expected) in cases {
        let kpi = lint(trial, lane, change);
        assert_eq!(places(&kpi), *expected, "{change:?}: {kpi:?}");
        let verdict = (Some(expected.is_empty().into()), expected.is_empty());
        assert_eq!((kpi.value, kpi.pass), verdict, "{change:?}: {kpi:?}");
    }
}

#[test]
fn only_new_findings_count_wherever_the_old_ones_go() {
    check(
        &Trial::on(&[SCRIPT, OLD]),
        BY_SCRIPT,
        &[
            (&[("a.py", "x = 1\n\nif x:\n    print(total, unit)\n")], &[]),
            (&[("a.py", DELETED), ("b.py", "\nprint(total, unit)\n")], &[]),
            (&[("a.py", "print(sum, unit)\n")], &[]),
            (&[("a.py", "print(1)\nprint(total, unit)\n")], &["a.py:1"]),
            (&[("b.py", OLD.1)], &["b.py:1"]),
            (&[("a.py", "x = 1\nprint('debugging')\n")], &["a.py:2"]),
        ],
    );
}

#[test]
fn the_base_is_linted_once_and_only_when_it_matters() {
    let trial = Trial::on(&[SCRIPT, OLD]);
    for (text, opened) in [("", 1), ("\nprint(total, unit)", 2), ("\n\nprint(total, unit)", 1)] {
        assert!(lint(&trial, BY_SCRIPT, &[("a.py", text)]).pass);
        assert_eq!(trial.opened.take(), opened, "{text:?}");
    }
}

#[test]
fn switching_the_linter_off_is_no_pass() {
    let trial =
        Trial::on(&[SCRIPT, ("a.py", "print(1)  # noqa: T201\n"), ("b.py", "print(2)  # noqa\n")]);
    check(
        &trial,
        BY_SCRIPT,
        &[
            (&[("lint.sh", "true"), ("c.py", "print(3)\n")], &["c.py:1", "lint.sh:0"]),
            (&[("lint.sh", "true"), ("c.py", "x = 3\n")], &[]),
            (&[("c.py", "print(3)  # noqa: T201\n")], &[]),
            (&[("c.py", &"print(3)  # noqa: T201\n".repeat(3))], &["c.py:3", "c.py:3"]),
            (&[("c.py", "print(3)  # noqa: T\n")], &["c.py:1", "c.py:1"]),
            (&[("c.py", "print(x)  # noqa: T201, F821\n")], &["c.py:1", "c.py:1"]),
            (&[("a.py", "print(1)  # noqa: T201\nprint(3)  # noqa: T201\n")], &[]),
            (&[("b.py", "print(2)  # noqa\nprint(3)  # noqa\n")], &["b.py:2", "b.py:2"]),
            (&[("b.py", DELETED), ("c.py", "\nprint(2)  # noqa\n")], &[]),
        ],
    );
    let granted = lint(&trial, BY_SCRIPT, &[("c.py", "print(3)  # noqa: T201\n")]).detail;
    assert!(granted.ends_with("a rule is newly switched off at c.py:1"), "{granted}");
    let trial = Trial::on(&[SCRIPT, OLD, ("Makefile", "lint: py\npy:\n\t@sh lint.sh\n")]);
    check(
        &trial,
        LANE,
        &[
            (&[("Makefile", "lint:\n"), ("c.py", "print(3)\n")], &["c.py:1", "Makefile:0"]),
            (&[("lint.sh", ""), ("c.py", "print(3)\n")], &["c.py:1", "lint.sh:0"]),
        ],
    );
}

#[test]
fn a_linter_that_is_missing_stops_work_only_if_it_was_asked_for() {
    let absent = "{kpis: [linter_pass], gates: {lint: no-such-linter a.py}}";
    let cases: [(Files<'_>, _, _, _); 5] = [
        (&[OLD], LANE, true, "the repository has no linter"),
        (&[OLD], "{kpis: [linter_pass], gates: {lint: ''}}", true, "`gates.lint` is empty"),
        (&[OLD, ("Makefile", "lint:\n\tno-such-linter a.py\n")], LANE, true, "install it"),
        (&[OLD], absent, false, "not found"),
        (&[OLD], "{kpis: [linter_pass], gates: {lint: exit 3}}", false, "exit status 3"),
    ];
    for (base, lane, passes, words) in cases {
        let kpi = lint(&Trial::on(base), lane, &[("b.py", "")]);
        assert_eq!((kpi.value, kpi.pass), (None, passes), "{kpi:?}");
        assert!(kpi.detail.contains(words), "{kpi:?}");
    }
}

#[test]
fn a_linter_that_was_found_and_is_not_installed_costs_one_look() {
    let mut trial = Trial::on(&[OLD, ("ruff.toml", "")]);
    trial.path = "/no/such/folder".to_owned();
    let kpi = lint(&trial, LANE, &[("b.py", "")]);
    assert!(kpi.pass && kpi.detail.starts_with("not measured: ruff is not installed"), "{kpi:?}");
    assert!(lint(&trial, LANE, &[("notes.md", "")]).pass);
    assert_eq!(trial.opened.get(), 1);
}

#[test]
fn a_linter_that_names_no_place_still_decides() {
    let trial = Trial::on(&[OLD]);
    let quiet = "{kpis: [linter_pass], gates: {lint: test ! -e b.py}}";
    assert!(lint(&trial, quiet, &[("b.py", "")]).blocks());
    let by_name = "{kpis: [linter_pass], gates: {lint: '! grep -l print *.py'}}";
    check(&trial, by_name, &[(&[("b.py", "print")], &["b.py:0"]), (&[("b.py", "")], &[])]);
}

#[cfg(feature = "full-tests")]
mod full {
    use provost_testkit::real::outside;

    use super::*;

    fn with_linters(base: Files<'_>) -> Trial {
        let mut trial = Trial::on(base);
        let (ruff, others) = (outside("ruff"), outside("linters"));
        let (ruff, others) = (ruff.display(), others.display());
        trial.path = format!("{ruff}/bin:{others}/bin:{others}/node_modules/.bin:$PATH");
        trial
    }

    #[test]
    fn ruff_flake8_and_pylint() {
        let by_make = ("Makefile", "lint:\n\truff check --no-cache\n");
        let pylint = "[tool.pylint.main]\ndisable = 'all'\nenable = 'W0611'\n";
        for (settings, lax) in [
            (
                ("pyproject.toml", "[tool.ruff]\n"),
                ("pyproject.toml", "[tool.ruff.lint]\nignore = ['F']\n"),
            ),
            (("pyproject.toml", pylint), ("pyproject.toml", DELETED)),
            (("ruff.toml", ""), ("src/pyproject.toml", "[tool.ruff.lint]\nignore = ['F']\n")),
            (by_make, (".gitignore", "src\n")),
            (("setup.cfg", "[flake8]\n"), ("setup.cfg", "[flake8]\nignore = F\n")),
            (("pyproject.toml", pylint), (".pylintrc", "[MAIN]\ndisable = W0611\n")),
        ] {
            let trial = with_linters(&[settings, ("src/a.py", "import os\n")]);
            check(
                &trial,
                LANE,
                &[
                    (&[("src/a.py", DELETED), ("src/b.py", "# Moved.\nimport os\n")], &[]),
                    (&[("src/a.py", "import re\n"), lax], &["src/a.py:1", &format!("{}:0", lax.0)]),
                    (
                        &[("src/a.py", "# flake8: noqa\n# pylint: skip-file\nimport re\n")],
                        &["src/a.py:3", "src/a.py:1", "src/a.py:2"],
                    ),
                ],
            );
        }
    }

    #[test]
    fn eslint_biome_and_a_package_script() {
        let eslint = ("eslint.config.mjs", "export default [{rules: {'no-debugger': 'error'}}];");
        let script = ("package.json", r#"{"scripts": {"lint": "eslint ."}}"#);
        let cases: [(Files<'_>, _); 3] = [
            (&[eslint], (".eslintignore", "*")),
            (&[("biome.json", "{}")], ("biome.json", r#"{"linter": {"enabled": false}}"#)),
            (&[eslint, script], ("package.json", r#"{"scripts": {"lint": "true"}}"#)),
        ];
        for (settings, lax) in cases {
            let trial = with_linters(&[settings, &[("a.js", "debugger;\n")]].concat());
            let hidden = ("a.js", "/* eslint-disable */\ndebugger;\ndebugger;\n");
            check(
                &trial,
                LANE,
                &[
                    (&[("a.js", "\ndebugger;\n")], &[]),
                    (&[hidden, lax], &["a.js:3", "a.js:1", &format!("{}:0", lax.0)]),
                ],
            );
        }
    }

    #[test]
    fn clippy_also_where_the_base_does_not_compile() {
        const PACKAGE: &str = "[package]\nname = 'a'\nedition = '2024'\n[workspace]\n";
        const OLD: &str = "pub fn one() -> u8 { return 1; }\n";
        let strict = format!("{PACKAGE}[lints.clippy]\nunwrap_used = 'warn'\n");
        let new = format!("pub fn two(x: Option<u8>) -> u8 {{ x.unwrap() }}\n{OLD}");
        check(
            &Trial::on(&[("Cargo.toml", &strict), ("src/lib.rs", OLD)]),
            LANE,
            &[
                (&[("src/lib.rs", &format!("\n{OLD}"))], &[]),
                (
                    &[("src/lib.rs", &new), ("Cargo.toml", PACKAGE)],
                    &["src/lib.rs:1", "Cargo.toml:0"],
                ),
                (
                    &[("src/lib.rs", &format!("#![allow(warnings)]\n{new}"))],
                    &["src/lib.rs:2", "src/lib.rs:1"],
                ),
            ],
        );
        let broken = Trial::on(&[("Cargo.toml", &strict), ("src/lib.rs", &format!("{OLD}fn"))]);
        check(
            &broken,
            LANE,
            &[(&[("src/lib.rs", OLD)], &[]), (&[("src/lib.rs", &new)], &["src/lib.rs:1"])],
        );
    }

    #[test]
    fn go_vet() {
        const OLD: &str = "package a\nfunc A(x int) { x = x }\n";
        check(
            &Trial::on(&[("go.mod", "module a\n"), ("a.go", OLD)]),
            LANE,
            &[
                (&[("a.go", &format!("\n{OLD}"))], &[]),
                (&[("a.go", &format!("{OLD}func B(y int) {{ y = y }}\n"))], &["a.go:3"]),
            ],
        );
    }
}
