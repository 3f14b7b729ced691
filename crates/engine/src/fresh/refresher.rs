//! Refreshes the index of one tree in the background, and knows how far behind it is.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use provost_core::freshness::{Course, Criticality};
use provost_core::{Error, Result};
use provost_index::view::View;
use tokio::sync::watch;

/// A write is heard of as its file is opened, and seldom comes alone.
const SETTLE: Duration = Duration::from_secs(1);

pub(super) struct Refresher {
    refresh: Box<dyn Fn() -> Result<View> + Send + Sync>,
    queue: Mutex<Queue>,
    hurry: Condvar,
    done: watch::Sender<Done>,
}

#[derive(Default)]
struct Queue {
    /// How many refreshes were asked for. One that starts serves all before it.
    tickets: u64,
    /// When the oldest was asked for that the one under way serves, and that it does not.
    serving: Option<Instant>,
    waiting: Option<Instant>,
    /// Whether a question waits.
    is_urgent: bool,
    has_thread: bool,
}

#[derive(Default)]
struct Done {
    ticket: u64,
    /// The latest that was made.
    view: Option<View>,
    /// Why the last refresh made none.
    fault: Option<Error>,
}

impl Refresher {
    pub(super) fn new(refresh: impl Fn() -> Result<View> + Send + Sync + 'static) -> Arc<Self> {
        let (queue, hurry, done) = Default::default();
        Arc::new(Self { refresh: Box::new(refresh), queue, hurry, done })
    }

    /// Whether it was ever asked for a refresh.
    pub(super) fn is_used(&self) -> bool {
        self.queue().tickets > 0
    }

    /// Queues a refresh, which nobody waits for.
    pub(super) fn touch(self: &Arc<Self>) {
        self.enqueue(false);
    }

    /// Queues a refresh and waits for it as long as the rule says. Gives the latest view, and how
    /// far behind that is if the wait was given up.
    pub(super) async fn view(
        self: &Arc<Self>,
        criticality: Criticality,
        stale_after: Duration,
    ) -> Result<(Option<View>, Option<Duration>)> {
        let mut done = self.done.subscribe();
        let before = done.borrow().view.clone();
        let (ticket, since) = self.enqueue(true);
        let patience = match criticality.course(since.elapsed(), stale_after) {
            Course::GoOn => return Ok((before, Some(since.elapsed()))),
            Course::WaitFor(time) => time,
            Course::Wait => Duration::MAX,
        };
        drop(tokio::time::timeout(patience, done.wait_for(|done| done.ticket >= ticket)).await);
        let done = done.borrow();
        match &done.fault {
            _ if done.ticket < ticket => Ok((done.view.clone(), Some(since.elapsed()))),
            Some(fault) => Err(fault.clone()),
            None => Ok((done.view.clone(), None)),
        }
    }

    /// Gives the refresh's ticket, and the time since which the index has been behind.
    fn enqueue(self: &Arc<Self>, is_urgent: bool) -> (u64, Instant) {
        let mut queue = self.queue();
        queue.tickets += 1;
        queue.is_urgent |= is_urgent;
        let waiting = *queue.waiting.get_or_insert_with(Instant::now);
        if !queue.has_thread {
            // Not a thread of the runtime, whose end would wait for a long build.
            let this = Arc::clone(self);
            match std::thread::Builder::new().name("index".into()).spawn(move || this.work()) {
                Ok(_) => queue.has_thread = true,
                Err(cause) => self.publish(queue.tickets, Err(Error::machine(cause.to_string()))),
            }
        }
        if is_urgent {
            self.hurry.notify_one();
        }
        (queue.tickets, queue.serving.unwrap_or(waiting))
    }

    fn work(self: Arc<Self>) {
        let mut queue = self.queue();
        while queue.waiting.is_some() {
            let settled = self.hurry.wait_timeout_while(queue, SETTLE, |queue| !queue.is_urgent);
            queue = settled.unwrap_or_else(PoisonError::into_inner).0;
            // Its attempt is over.
            if Arc::strong_count(&self) == 1 {
                break;
            }
            (queue.serving, queue.is_urgent) = (queue.waiting.take(), false);
            let ticket = queue.tickets;
            drop(queue);
            let view = catch_unwind(AssertUnwindSafe(&self.refresh));
            queue = self.queue();
            queue.serving = None;
            self.publish(ticket, view.unwrap_or_else(|_| Err(Error::machine("it crashed"))));
        }
        queue.has_thread = false;
    }

    fn publish(&self, ticket: u64, view: Result<View>) {
        self.done.send_modify(|done| {
            (done.ticket, done.fault) = (ticket, view.as_ref().err().cloned());
            done.view = view.ok().or(done.view.take());
        });
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
