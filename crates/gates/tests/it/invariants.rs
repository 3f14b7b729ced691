//! What holds for any output of a test command. `scripts/fuzz test_reports` searches further.

use provost_core::activity::Exit;
use provost_gates::{TestRun, reconcile};

pub(crate) fn test_reports(input: &[u8]) {
    let output = String::from_utf8_lossy(input);
    let exit = [Exit::Code(0), Exit::Code(1), Exit::Signal(9)][input.len() % 3];
    let run = TestRun::read(&output, exit, None);

    assert!(!run.summary().is_empty());
    if run.passed() {
        assert_eq!(run.failed_names(), [""; 0], "a pass has no failure");
        assert!(exit.success(), "no output makes a pass of a command that failed");
    }
    let stored = serde_json::to_string(&run).expect("a run can be stored");
    assert_eq!(serde_json::from_str(&stored).ok().as_ref(), Some(&run), "it is stored whole");
    assert_eq!(reconcile(&run, &run).failed_names(), run.failed_names(), "twice is not flaky");
    if !output.contains(['\x1b', '\r']) {
        let at_a_terminal = output.replace('\n', "\x1b[0m\r\n");
        assert_eq!(TestRun::read(&at_a_terminal, exit, None), run, "colour and CRLF mean nothing");
    }
}

#[test]
fn hold_for_changed_reports() {
    provost_testkit::try_mutants("test_reports", 20, test_reports);
}
