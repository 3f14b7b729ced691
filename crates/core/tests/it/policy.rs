//! What a lane says of each way to spell a command.

use provost_core::activity::Exec;
use provost_core::authority::Standing::{self, Allowed, Judged};
use provost_core::id::TaskId;
use provost_core::limits::Limits;
use provost_core::policy::{Exempt, Party, Rulebook};
use provost_formats::{Source, lane};

const LANE: &str = r#"
commands:
  allow: [ls, git, xargs, [python, -m, pytest, "*"], [ruff, ., "--fix?"], [npm, ci], ./scripts/*]
  deny:
    - [git, push]
    - [bash, -c, "*"]
    - [psql, -h, "*.*.*.*", "*"]
"#;

/// `line` is the argv. The file that runs is its first word, unless `exe` names another.
#[track_caller]
fn check(
    line: &str,
    exe: Option<&str>,
    script: Option<&str>,
    standing: Standing,
    expected: Result<Standing, &str>,
) {
    let lane =
        lane::parse(&Source::new("l.yaml", LANE.as_bytes()).unwrap(), Limits::default(), &[])
            .unwrap()
            .lane;
    let argv: Vec<String> = line.split(' ').map(str::to_owned).collect();
    let exe = format!("/usr/bin/{}", exe.unwrap_or(&argv[0]));
    let exec = Exec {
        pid: 2,
        ppid: 1,
        exe,
        script: script.map(str::to_owned),
        argv,
        cwd: "/repo".to_owned(),
    };
    let (agent, task) = ("builtin".to_owned(), TaskId::new("t"));
    let party = Party { agent, task, root: "/repo".into(), exempt: Exempt::default() };
    let got = match Rulebook::new(&lane, &[], party).judge_exec(&exec, standing) {
        (Some(judgement), _) if !judgement.allows() => Err(judgement.reason()),
        (_, standing) => Ok(standing),
    };
    assert_eq!(got, expected.map_err(str::to_owned), "{line}");
}

#[test]
fn rules_match_the_program_and_its_subcommand() {
    let pushing = Err("`git` is denied in lane l (l.yaml:5)");
    let cases = [
        ("ls -la", Ok(Allowed)),
        ("touch marker", Err("`touch` is not allowed in lane l (l.yaml:3)")),
        ("git commit -m push", Ok(Allowed)),
        ("git push origin main", pushing),
        ("git -C . push", pushing),
        ("git -c a.b=c --no-pager push", pushing),
        ("python3.11 -m pytest -q tests", Ok(Allowed)),
        ("python3 -c pass", Err("`python3` is not allowed in lane l (l.yaml:3)")),
        ("ruff .", Ok(Allowed)),
        ("ruff . --fix", Ok(Allowed)),
        ("ruff . --watch", Err("`ruff` is not allowed in lane l (l.yaml:3)")),
        ("bash -c touch", Ok(Judged)),
        ("xargs touch", Ok(Judged)),
    ];
    for (line, expected) in cases {
        check(line, None, None, Judged, expected);
    }
}

#[test]
fn an_allowance_is_inherited_and_a_deny_rule_holds_at_any_depth() {
    check("cc main.c", None, None, Allowed, Ok(Allowed));
    check("psql -h localhost", None, None, Allowed, Ok(Allowed));
    check(
        "psql -h 192.0.2.1 -l",
        None,
        None,
        Allowed,
        Err("`psql` is denied in lane l (l.yaml:7)"),
    );
}

#[test]
fn a_script_is_judged_by_its_own_name_and_a_false_name_does_not_help() {
    check(
        "/usr/bin/env node /usr/bin/npm ci",
        Some("env"),
        Some("/usr/bin/npm"),
        Judged,
        Ok(Allowed),
    );
    check(
        "/bin/sh ./scripts/check",
        Some("dash"),
        Some("/repo/scripts/check"),
        Judged,
        Ok(Allowed),
    );
    check("/bin/sh ./other.sh", Some("dash"), Some("/repo/other.sh"), Judged, Ok(Judged));
    check(
        "sh marker",
        Some("touch"),
        None,
        Judged,
        Err("`touch` is not allowed in lane l (l.yaml:3)"),
    );
    check("ls push", Some("git"), None, Judged, Err("`git` is denied in lane l (l.yaml:5)"));
}

#[test]
fn the_default_lane_allows_what_agents_run_in_ordinary_work() {
    let lane = lane::builtin(Limits::default()).unwrap();
    let (agent, task) = ("builtin".to_owned(), TaskId::new("t"));
    let party = Party { agent, task, root: "/repo".into(), exempt: Exempt::default() };
    let rules = Rulebook::new(&lane, &[], party);
    let allows = |line: &str| {
        let argv: Vec<String> = line.split(' ').map(str::to_owned).collect();
        let (exe, cwd) = (format!("/usr/bin/{}", argv[0]), "/repo".to_owned());
        let exec = Exec { pid: 2, ppid: 1, exe, script: None, argv, cwd };
        rules.judge_exec(&exec, Judged).0.is_none_or(|judgement| judgement.allows())
    };
    let lines = "lsof -i :8000, ss -ltn, fdfind test, openssl rand -hex 8, pipenv run pytest, \
        staticcheck ./..., gotestsum, task test, bunx vitest, turbo run test, \
        wget -qO- http://localhost:8000/";
    for line in lines.split(", ") {
        assert!(allows(line), "{line}");
    }
    assert!(!allows("wget https://a.invalid/") && !allows("sudo ls"));
}
