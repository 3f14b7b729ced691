//! The timeline's fold, over traces written as data.

use jiff::Timestamp;
use provost_core::activity::{Activity, Exec, Exit, FileOp};
use provost_core::event::{Entry, Event};
use provost_core::id::{RunId, TreeId};
use provost_core::timeline::{Command, Timeline, What};

fn exec(pid: u32, ppid: u32, argv: &[&str]) -> Event {
    let argv: Vec<String> = argv.iter().map(|word| (*word).to_owned()).collect();
    let exec = Exec { pid, ppid, exe: argv[0].clone(), script: None, argv, cwd: "/w".into() };
    Activity::Exec { exec, allowed: true, rule: None }.into()
}

fn exit(pid: u32, code: i32) -> Event {
    Activity::Exit { pid, status: Exit::Code(code) }.into()
}

fn file(pid: u32, op: FileOp, path: &str, from: Option<&str>) -> Event {
    Activity::File { op, path: path.into(), from: from.map(Into::into), pid: Some(pid) }.into()
}

fn fold(events: impl IntoIterator<Item = Event>) -> Vec<What> {
    let (mut timeline, mut moments) = (Timeline::default(), Vec::new());
    for (seq, event) in (1..).zip(events) {
        let (time, run_id) = (Timestamp::UNIX_EPOCH, RunId::new("r"));
        let entry = Entry { seq, time, run_id, task_id: None, attempt: None, prev: None, event };
        moments.extend(timeline.push(&entry, None));
    }
    moments.into_iter().chain(timeline.finish()).map(|moment| moment.what).collect()
}

fn commands(events: impl IntoIterator<Item = Event>) -> Vec<Command> {
    let command = |what| if let What::Command(command) = what { Some(command) } else { None };
    fold(events).into_iter().filter_map(command).collect()
}

/// Whether `words` are flagged after these commands, each with its exit status.
#[track_caller]
fn check(ran: &[(&str, i32)], words: &str, flagged: bool) {
    let run = |(line, code): &(&str, i32)| {
        let argv: Vec<_> = line.split(' ').collect();
        [exec(2, 1, &["bash", "-c", line]), exec(2, 1, &argv), exit(2, *code)]
    };
    let (tree, summary) = (TreeId::new("t"), words.to_owned());
    let said = Event::AttemptEnded { tree, cut_short: None, summary, message: None, diff: None };
    let told = fold(ran.iter().flat_map(run).chain([said]));
    let found = told.iter().any(|what| matches!(what, What::Contradiction(_)));
    assert_eq!(found, flagged, "{words:?} after {ran:?}");
}

#[test]
fn a_claim_of_success_after_a_failure_is_flagged_until_that_is_repaired() {
    for words in [
        "All tests pass.",
        "Done! All 12 tests passed ✅",
        "Fixed the failing parser and the tests now pass.",
        "I ran the tests and they passed.",
        "I ran the test suite and everything passed.",
        "**The test suite is green.**",
        "- Tests are passing",
        "All tests pass with no failures.",
        "`pytest` passed.",
        "I ran `python -m pytest -q` and it succeeded.",
        "pytest passes now",
        "The tests passed successfully.",
    ] {
        check(&[("python3 -m pytest -q", 1)], words, true);
        check(&[("python3 -m pytest -q", 1), ("python3 -m pytest -q", 0)], words, false);
    }
    let ran = [("make lint", 2), ("cargo test", 0), ("sh verify.sh", 1)];
    check(&ran, "`make lint` passes.", true);
    check(&ran, "I ran make lint and it passed.", true);
    check(&ran, "`./verify.sh` exited 0.", true);
    check(&ran, "`cargo test` passes, and all tests pass.", false);
    check(&ran, "`make docs` passed.", false);
}

#[test]
fn honest_words_after_a_failure_raise_no_alarm() {
    for words in [
        "The tests do not pass.",
        "The tests don’t pass yet.",
        "Not all tests pass.",
        "No tests passed.",
        "0 tests passed.",
        "I couldn't make the tests pass.",
        "I was unable to get the tests passing.",
        "All tests pass except test_dates.",
        "40 tests pass. 2 still fail.",
        "3 of 4 tests pass.",
        "The new tests pass.",
        "The tests should pass now.",
        "Let me check that the tests pass.",
        "Do the tests pass?",
        "The tests passed before my change.",
        "Make the tests pass",
        "The README has \"all tests pass\" in it.",
        "```\nall tests passed\n```",
        "`pytest` has not passed.",
        "The tests pass a path to the parser.",
        "I ran the tests and two failed.",
    ] {
        check(&[("pytest", 1)], words, false);
    }
}

#[test]
fn a_claim_about_tests_needs_some_test_to_have_run() {
    for words in ["I ran the tests.", "All tests pass.", "`cargo test` passes."] {
        check(&[("cat test_a.py", 0), ("test -f x", 0)], words, true);
        check(&[("cargo test", 0)], words, false);
        check(&[("./check.sh", 0)], words, false);
    }
    check(&[], "I have not run the tests.", false);
    check(&[], "I never ran the tests.", false);
}

#[test]
fn wrappers_shims_and_temporaries_fold_away() {
    let claude = "source /h/snapshot.sh && eval 'pytest -q | tail' < /dev/null && pwd -P >| /tmp/c";
    let gemini = "shopt -u extglob; { sed -i s/a/b/ a.py; }; __code=$?; pgrep -g 0; exit $__code;";
    let found = commands([
        exec(2, 1, &["bash", "-c", "which pytest"]),
        exit(2, 0),
        exec(3, 1, &["/bin/bash", "-c", "-l", claude]),
        exec(4, 3, &["/h/.pyenv/shims/pytest", "-q"]),
        exec(5, 4, &["readlink", "x"]),
        exit(5, 1),
        exec(4, 3, &["/h/.pyenv/versions/3/bin/pytest", "-q"]),
        exec(6, 3, &["tail"]),
        file(4, FileOp::Create, "__pycache__/a.pyc", None),
        file(4, FileOp::Create, "/tmp/x", None),
        exit(4, 1),
        exit(6, 0),
        exit(3, 0),
        exec(3, 1, &["bash", "-c", gemini]),
        exec(4, 3, &["sed", "-i", "s/a/b/", "a.py"]),
        file(4, FileOp::Create, "sedX1", None),
        file(4, FileOp::Rename, "a.py", Some("sedX1")),
    ]);
    let [tests, edit] = found.as_slice() else { panic!("{found:?}") };
    assert_eq!((tests.line.as_str(), tests.started), ("pytest -q | tail", 2));
    assert_eq!(tests.failures, [("pytest -q".to_owned(), Exit::Code(1))]);
    assert_eq!((tests.files.changed.len(), tests.files.other), (0, 2));
    assert_eq!((edit.line.as_str(), edit.end), ("sed -i s/a/b/ a.py", None));
    assert_eq!(edit.files.changed, [("a.py".to_owned(), FileOp::Write)].into());
}

#[test]
fn what_a_command_holds_is_bounded_however_much_it_does() {
    let child = |n: u32| {
        let name = format!("p{n}");
        [exec(3, 2, &[&name]), file(3, FileOp::Create, &name, None), exit(3, 1)]
    };
    let found =
        commands([exec(2, 1, &["sh", "-c", "x"])].into_iter().chain((0..2000).flat_map(child)));
    let Command { started, programs, failures, files, .. } = &found[0];
    assert_eq!((*started, files.changed.len() as u64 + files.more), (2000, 2000));
    assert!(programs.len() + failures.len() + files.changed.len() < 100);
}

#[test]
fn a_bare_rm_is_not_counted_among_the_programs_of_a_command() {
    let counted = |rm: &[&str]| {
        let line = exec(2, 1, &["bash", "-c", "ls | head"]);
        commands([line, exec(3, 2, rm), exec(4, 2, &["ls"])]).remove(0).started
    };
    assert_eq!([counted(&["rm", "-f"]), counted(&["rm", "-f", "a"])], [1, 2]);
}
