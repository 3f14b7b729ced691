//! Many pieces of work, several at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use provost_core::{Error, Result};

/// Does `work` for each number of a range on so many `threads`, and stops at the first failure.
pub(crate) fn in_parallel(
    Range { start, end }: Range<u32>,
    threads: u32,
    work: impl Fn(u32) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicU32::new(start);
    let take_turns = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let done = numbers.take_while(|number| *number < end).try_for_each(&work);
        done.inspect_err(|_| next.store(end, Relaxed))
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(take_turns)));
        let crashed = |_| Err(Error::machine("a thread of the benchmark crashed"));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(crashed))
    })
}
