//! Output that would take long to read, or much memory.

use crate::read;

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_title_that_every_name_repeats_is_no_pass_and_takes_no_more_than_the_limit() {
    let title = "t".repeat(1 << 17);
    let many = |line: &str| line.repeat(600);
    for output in [
        format!("<testsuite name='{title}'>{}</testsuite>", many("<testcase name='a'/>")),
        format!("TAP version 13\n{}ok 1 {title}\n1..1\n", many("  ok 1 a\n")),
        format!("PASS {title}.js\n{}Tests: 1 passed, 1 total\n", many("  ✓ a\n")),
        format!("  {title}\n{}  1 passing (1ms)\n", many("    ✔ a\n")),
        format!("{}ok  \t{title}\n", many("--- PASS: a (0s)\n")),
    ] {
        let run = read(&output, 0);
        let summary = run.summary();
        assert!(summary.ends_with("the names of the tests take more than 64 MiB"), "{summary:.99}");
        assert!(!run.passed() && run.tests().count() <= 512);
    }
}

/// Each line might begin a report. Looking for its end from each would take minutes.
#[test]
fn many_false_starts_are_no_report() {
    assert_eq!(read(&"PASS a.js\nok 1\n".repeat(5000), 0).counts(), None);
}

#[test]
fn xml_that_is_too_deep_is_no_pass() {
    let (open, close) = ("<testsuite>".repeat(300), "</testsuite>".repeat(300));
    assert!(!read(&format!("{open}<testcase name='a'/>{close}"), 0).passed());
}
