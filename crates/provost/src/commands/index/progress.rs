//! Shows on stderr how far a long piece of work has come. Short work shows nothing.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use provost_index::store::{Observer, Progress};

const QUIET: Duration = Duration::from_millis(500);

/// Erases what is left of a longer line, and goes back to the start.
const REST_OF_LINE: &str = "\x1b[K\r";

/// Runs `work`, and shows the files that it reads.
pub(super) fn indexing<T>(work: impl FnOnce(Observer<'_>) -> T) -> T {
    showing(|show| {
        work(&|progress| match progress {
            Progress::WAITING => show(&"waiting for another process that is indexing"),
            Progress { done, total } => show(&format_args!("indexing: {done} of {total} files")),
        })
    })
}

/// Runs `work`, which says how many of how many `units` it has done.
pub(super) fn counting<T>(
    title: &str,
    units: &str,
    work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T,
) -> T {
    showing(|show| work(&|done, total| show(&format_args!("{title}: {done} of {total} {units}"))))
}

/// Runs `work`, and shows a line of those that it offers now and then.
fn showing<T>(work: impl FnOnce(&(dyn Fn(&dyn Display) + Sync)) -> T) -> T {
    let is_terminal = io::stderr().is_terminal();
    let pause = Duration::from_millis(if is_terminal { 100 } else { 2000 });
    let first = Instant::now() + QUIET;
    let due = Mutex::new(first);
    let result = work(&|line| {
        let Some(mut due) = due.try_lock().ok().filter(|due| **due <= Instant::now()) else {
            return;
        };
        *due = Instant::now() + pause;
        let end = if is_terminal { REST_OF_LINE } else { "\n" };
        let _ = io::stderr().write_all(format!("{line}{end}").as_bytes());
    });
    if is_terminal && due.into_inner().is_ok_and(|due| due != first) {
        let _ = console::Term::stderr().clear_line();
    }
    result
}
