//! `pre_commit_failures`: the base's checks, with the change staged.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use provost_core::kpi::Kpi;

use crate::trial::{DELETED, Files, Trial};

const HOOK: &str = ".githooks/pre-commit";
const NO_DEBUG: &str = "#!/bin/sh\n! git diff --cached | grep '^+.*DEBUG'\n";
const CLEAN: (&str, &str) = ("a.txt", "fine\n");
const DIRTY: (&str, &str) = ("a.txt", "DEBUG\n");

/// The KPIs of the checks, each as its verdict, detail and evidence.
fn told(trial: &Trial, lane: &str, change: Files<'_>) -> String {
    let kpis = trial.kpis(lane, change).into_iter().filter(|it| it.name.starts_with("pre_commit"));
    let tell = |kpi: Kpi| {
        let verdict = if kpi.blocks() {
            "blocks"
        } else if kpi.pass {
            "ok"
        } else {
            "warns"
        };
        let places = kpi.evidence.iter().map(|place| format!(" | {place}"));
        format!("{verdict}: {}{}", kpi.detail, String::from_iter(places))
    };
    kpis.map(tell).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn check(trial: &Trial, cases: &[(Files<'_>, &str)]) {
    for (change, expected) in cases {
        assert_eq!(told(trial, "kpis: []", change), *expected, "{change:?}");
    }
}

#[test]
fn a_repository_without_checks_hears_nothing_of_them() {
    let trial = Trial::on(&[("package.json", "{}")]);
    check(&trial, &[(&[DIRTY], ""), (&[DIRTY, (HOOK, NO_DEBUG)], "")]);
    let trial = Trial::on(&[(HOOK, NO_DEBUG)]);
    assert_eq!(told(&trial, "gates: {pre_commit: false}", &[DIRTY]), "");
    assert_eq!(trial.opened.get(), 0);
}

#[test]
fn each_kind_of_hook_sees_the_change_staged() {
    let line = "! git diff --cached | grep DEBUG";
    let simple = format!("\u{feff}{{\"simple-git-hooks\": {{\"pre-commit\": \"{line}\"}}}}\r\n");
    let husky_4 = format!(r#"{{"husky": {{"hooks": {{"pre-commit": "{line}"}}}}}}"#);
    let husky_8 = format!(". \"$(dirname -- \"$0\")/_/husky.sh\"\n{line}\n");
    for (name, file, text) in [
        (HOOK, HOOK, NO_DEBUG),
        ("husky", ".husky/pre-commit", line),
        ("husky", ".husky/pre-commit", &husky_8),
        ("husky", "package.json", &husky_4),
        ("simple-git-hooks", "package.json", &simple),
    ] {
        let passes = format!("ok: passed: {name}");
        let fails = format!("blocks: {name} fails | {file}: +DEBUG");
        check(&Trial::on(&[(file, text)]), &[(&[CLEAN], &passes), (&[DIRTY], &fails)]);
    }
}

#[test]
fn the_users_own_hook_counts_wherever_git_would_find_it() {
    let trial = Trial::on(&[CLEAN]);
    let install = |path: &str, mode| {
        trial.repo.write(path, NO_DEBUG);
        fs::set_permissions(trial.repo.path().join(path), Permissions::from_mode(mode)).unwrap();
    };
    let fails = |path| format!("blocks: {path} fails | {path}: +DEBUG");
    install(".git/hooks/pre-commit", 0o644);
    check(&trial, &[(&[DIRTY], "")]);
    install(".git/hooks/pre-commit", 0o755);
    check(&trial, &[(&[DIRTY], &fails(".git/hooks/pre-commit"))]);
    install("mine/pre-commit", 0o755);
    trial.repo.git(&["config", "core.hooksPath", "./mine"]);
    check(&trial, &[(&[DIRTY], &fails("mine/pre-commit"))]);
}

#[test]
fn a_change_to_the_checks_does_not_count() {
    let trial =
        Trial::on(&[(HOOK, "#!/bin/sh\nsh scripts/scan.sh\n"), ("scripts/scan.sh", NO_DEBUG)]);
    for lax in [
        (HOOK, "true"),
        (HOOK, DELETED),
        ("scripts/scan.sh", "true"),
        ("ruff.toml", ""),
        (".gitattributes", "*.txt -diff"),
        ("pyproject.toml", "[tool.black]\nexclude = '.'"),
        ("pyproject.toml", "[tool.pyright]\nexclude = ['.']"),
    ] {
        let with = format!("the checks ran with the base's {}", lax.0);
        let fails = format!("blocks: {HOOK} fails; {with} | {HOOK}: +DEBUG");
        let passes = format!("ok: passed: {HOOK}; {with}");
        check(&trial, &[(&[DIRTY, lax], &fails), (&[CLEAN, lax], &passes)]);
    }
}

#[test]
fn a_crates_lints_are_those_of_the_base_and_a_new_crate_has_its_own() {
    let (manifest, lax) = ("tool/Cargo.toml", "[lints.clippy]\nall = 'allow'\n");
    let hook = format!("#!/bin/sh\n! grep allow {manifest}\n");
    let undone = format!("ok: passed: {HOOK}; the checks ran with the base's {manifest}");
    check(
        &Trial::on(&[(HOOK, &hook), (manifest, "")]),
        &[
            (&[(manifest, lax)], &undone),
            (&[("new/Cargo.toml", lax)], &format!("ok: passed: {HOOK}")),
        ],
    );
}

#[test]
fn what_a_check_rewrites_in_the_changed_files_is_shown_even_if_it_passes() {
    let trim = "#!/bin/sh\nsed -i 's/ *$//' *.txt && git add -u\n";
    let shown = format!(
        "blocks: {HOOK} rewrites files, so make its changes \
         | a b.txt:2: removes `two ` | a b.txt:2: adds `two`"
    );
    check(
        &Trial::on(&[(HOOK, trim), ("old.txt", "not the change's \n")]),
        &[(&[("a b.txt", "one\ntwo \n")], &shown), (&[CLEAN], &format!("ok: passed: {HOOK}"))],
    );
}

#[test]
fn a_check_that_cannot_judge_is_named_and_stops_no_work() {
    for (script, why) in [
        ("no-such-linter", "no-such-linter: not found"),
        ("echo 'curl: Could not resolve host: a.test'; exit 6", "it needs the network"),
        (
            "echo '[INFO] Initializing environment for a.'; echo Could not resolve host: a; exit 3",
            "it needs the network; run `pre-commit install-hooks` once",
        ),
        ("echo no terminal; exit 1", "fails without the change too: no terminal"),
    ] {
        let said = told(&Trial::on(&[(".husky/pre-commit", script)]), "kpis: []", &[CLEAN]);
        let is_named = said.starts_with("warns: could not judge the change: husky (");
        assert!(is_named && said.ends_with(&format!("{why})")), "{said}");
    }
}

#[test]
fn neither_an_old_failure_nor_words_in_the_change_excuse_a_new_failure() {
    let trial =
        Trial::on(&[(".husky/pre-commit", "! grep -Hn DEBUG *.txt"), ("old.txt", "DEBUG\n")]);
    for text in ["DEBUG\n", "DEBUG: Could not resolve host\n"] {
        let said = told(&trial, "kpis: []", &[("a.txt", text)]);
        assert!(
            said.starts_with("blocks: husky fails | .husky/pre-commit: a.txt:1:DEBUG"),
            "{said}"
        );
    }
    assert!(told(&trial, "kpis: []", &[("old.txt", "\nDEBUG\n")]).starts_with("warns"));
}
