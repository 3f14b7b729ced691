//! Shows on stderr how far a long piece of work has come. Short work shows nothing.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use provost_index::store::{Observer, Progress};

const QUIET: Duration = Duration::from_millis(500);

/// Runs `work`, and shows the files that it reads.
pub(super) fn indexing<T>(work: impl FnOnce(Observer<'_>) -> T) -> T {
    counting("indexing", "files", |show| {
        work(&|Progress { done, total }| show(done as u64, total as u64))
    })
}

/// Runs `work`, which says how many of how many `units` it has done.
pub(super) fn counting<T>(
    title: &str,
    units: &str,
    work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T,
) -> T {
    let is_terminal = io::stderr().is_terminal();
    let pause = Duration::from_millis(if is_terminal { 100 } else { 2000 });
    let first = Instant::now() + QUIET;
    let due = Mutex::new(first);
    let result = work(&|done, total| {
        let Some(mut due) = due.try_lock().ok().filter(|due| **due <= Instant::now()) else {
            return;
        };
        *due = Instant::now() + pause;
        let end = if is_terminal { '\r' } else { '\n' };
        let _ = write!(io::stderr(), "{title}: {done} of {total} {units}{end}");
    });
    if is_terminal && due.into_inner().is_ok_and(|due| due != first) {
        let _ = console::Term::stderr().clear_line();
    }
    result
}
