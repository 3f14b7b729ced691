//! The one way to change a run: decide on its current state, and append, in one transaction.
//!
//! The transaction first folds in what other processes have appended, so a decision never rests
//! on a stale state. That is all that the cap, and steering from another terminal, rely on.

use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use provost_core::event::Event;
use provost_core::id::{RunId, TaskId};
use provost_core::mask::{Blob, Masker};
use provost_core::state::RunState;
use provost_core::{Doing, Error, Result};
use provost_ledger::{Append, Ledger};
use tokio::sync::{mpsc, oneshot, watch};

use crate::fleet::Fence;
use crate::follow::Fold;

/// How many requests may wait, which is also how many share one sync of the disk.
const QUEUE: usize = 2048;

/// How long events that nobody waits for may wait for a commit to share. A model call's decision
/// and its reservation then cost one signature and one sync.
const LINGER: Duration = Duration::from_millis(5);

/// An open transaction on a run, with its state.
pub(crate) struct Scribe<'a> {
    append: Append<'a>,
    fold: &'a mut Fold,
    masker: &'a Masker,
    changed: bool,
}

impl<'a> Scribe<'a> {
    pub(crate) fn begin(
        ledger: &'a mut Ledger,
        fold: &'a mut Fold,
        masker: &'a Masker,
    ) -> Result<Self> {
        Self::within(ledger.append(&fold.state.id)?, fold, masker)
    }

    fn within(append: Append<'a>, fold: &'a mut Fold, masker: &'a Masker) -> Result<Self> {
        let changed = append.last_seq() > fold.seq;
        if changed {
            append.read(&fold.rest(), |entry| fold.apply(&entry))?;
            fold.seq = append.last_seq();
        }
        Ok(Self { append, fold, masker, changed })
    }

    pub(crate) fn state(&self) -> &RunState {
        &self.fold.state
    }

    /// The number of the last event in that state.
    pub(crate) fn seq(&self) -> u64 {
        self.fold.seq
    }

    /// The transaction, for what the ledger knows beyond this run.
    pub(crate) fn ledger(&self) -> &Append<'a> {
        &self.append
    }

    /// Appends `event`, attributed to `task` and its latest attempt.
    pub(crate) fn push(&mut self, task: Option<&TaskId>, event: Event) -> Result<()> {
        let attempt = match (&event, task.and_then(|id| self.state().task(id.as_str()))) {
            (Event::AttemptStarted { number, .. }, _) => Some(*number),
            // The programs of a gate are not the agent's.
            (event, Some(task)) if event.is_trace() => task.workspace.map(|_| task.attempts),
            (_, task) => task.map(|task| task.attempts).filter(|attempts| *attempts > 0),
        };
        self.push_as(task, attempt, event)
    }

    /// Appends `event`, attributed to `task` and `attempt`.
    pub(crate) fn push_as(
        &mut self,
        task: Option<&TaskId>,
        attempt: Option<u32>,
        mut event: Event,
    ) -> Result<()> {
        if let (Event::Receipt(receipt), Some(task)) = (&mut event, task) {
            receipt.worker = self.state().fleet.workers_of(task).last().cloned();
        }
        self.changed |= !event.is_trace();
        self.fold.apply(&self.append.push(task.cloned(), attempt, event, self.masker)?);
        Ok(())
    }

    /// Appends `events` with the `blobs` that they name.
    pub(crate) fn write(
        &mut self,
        task: Option<&TaskId>,
        events: impl IntoIterator<Item = Event>,
        blobs: &[Blob],
    ) -> Result<()> {
        blobs.iter().try_for_each(|blob| self.append.put(blob))?;
        events.into_iter().try_for_each(|event| self.push(task, event))
    }

    /// Makes it all durable, and says whether the state has moved.
    pub(crate) fn commit(self) -> Result<bool> {
        self.append.commit().map(|()| self.changed)
    }
}

/// Works on the transaction, and returns what to do once that is durable.
type Work = Box<dyn FnOnce(&mut Scribe<'_>) -> Result<Box<dyn FnOnce() + Send>> + Send>;

struct Request {
    work: Work,
    awaits: Awaits,
}

/// What the sender of a request waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Awaits {
    Nothing,
    /// The commit, which outlives this process.
    Commit,
    /// The disk too, so that it outlives a power cut.
    Sync,
}

/// A handle on the thread that writes one run. Requests that come together share a commit.
///
/// After a failed write it refuses everything, because its state then holds what the disk lacks.
#[derive(Clone)]
pub(crate) struct Journal {
    requests: mpsc::Sender<Request>,
    writer: Thread,
    changes: watch::Receiver<()>,
    failure: Arc<OnceLock<Error>>,
    /// On a worker, what this handle's requests are checked against.
    fence: Option<Fence>,
}

impl Journal {
    pub(crate) fn open(ledger: Ledger, run: &RunId, masker: Arc<Masker>) -> Result<Self> {
        Self::after(Fold::load(&ledger, run)?, ledger, masker)
    }

    /// Opens the run that has come as far as `fold`, or further.
    pub(crate) fn after(mut fold: Fold, mut ledger: Ledger, masker: Arc<Masker>) -> Result<Self> {
        let (requests, mut queue) = mpsc::channel::<Request>(QUEUE);
        let (announce, changes) = watch::channel(());
        let failure = Arc::new(OnceLock::new());
        let failed = Arc::clone(&failure);
        let write = move || {
            let mut batch = Vec::new();
            while queue.blocking_recv_many(&mut batch, QUEUE) > 0 {
                linger(&mut queue, &mut batch);
                let append = match awaited(&batch) {
                    Awaits::Commit => ledger.append_unsynced(&fold.state.id),
                    Awaits::Nothing | Awaits::Sync => ledger.append(&fold.state.id),
                };
                let written = append.and_then(|append| {
                    let mut scribe = Scribe::within(append, &mut fold, &masker)?;
                    let work = batch.drain(..).map(|request| (request.work)(&mut scribe));
                    let replies: Vec<_> = work.collect::<Result<_>>()?;
                    Ok((scribe.commit()?, replies))
                });
                let (changed, replies) =
                    written.inspect_err(|error| drop(failed.set(error.clone()))).ok()?;
                if changed {
                    announce.send_replace(());
                }
                replies.into_iter().for_each(|reply| reply());
            }
            Some(())
        };
        let writer = thread::Builder::new().name("journal".to_owned()).spawn(write);
        let writer = writer.doing("start a thread")?.thread().clone();
        Ok(Self { requests, writer, changes, failure, fence: None })
    }

    /// A handle that refuses every request once `fence` no longer holds.
    pub(crate) fn behind(&self, fence: Fence) -> Self {
        Self { fence: Some(fence), ..self.clone() }
    }

    /// A handle behind no fence, for giving back what a step held.
    pub(crate) fn unfenced(&self) -> Self {
        Self { fence: None, ..self.clone() }
    }

    pub(crate) fn is_fenced(&self) -> bool {
        self.fence.is_some()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.requests.is_closed()
    }

    /// Runs `decide` in a transaction, and returns its answer once what it wrote is durable.
    pub(crate) async fn update<T: Send + 'static>(
        &self,
        decide: impl FnOnce(&mut Scribe<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask(Awaits::Sync, decide).await
    }

    /// The same for what a power cut may take back, until the next commit, with no harm done.
    pub(crate) async fn update_unsynced(
        &self,
        write: impl FnOnce(&mut Scribe<'_>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.ask(Awaits::Commit, write).await
    }

    async fn ask<T: Send + 'static>(
        &self,
        awaits: Awaits,
        decide: impl FnOnce(&mut Scribe<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let fence = self.fence.clone();
        let work: Work = Box::new(move |scribe| {
            let answer = admits(fence.as_ref(), scribe).then(|| decide(scribe)).transpose()?;
            Ok(Box::new(move || drop(reply.send(answer))))
        });
        self.send(Request { work, awaits }).await?;
        self.writer.unpark();
        match answer.await {
            Ok(answer) => answer.ok_or_else(Fence::refusal),
            Err(_) => Err(self.failure().await),
        }
    }

    /// Looks at the current state.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&RunState) -> T + Send + 'static,
    ) -> Result<T> {
        self.update(|scribe| Ok(look(scribe.state()))).await
    }

    /// Appends events, and returns once they are durable.
    pub(crate) async fn record(
        &self,
        task: Option<TaskId>,
        events: Vec<Event>,
        blobs: Vec<Blob>,
    ) -> Result<()> {
        self.update(move |scribe| scribe.write(task.as_ref(), events, &blobs)).await
    }

    /// Appends an event, waiting only for room in the queue.
    pub(crate) async fn enqueue(&self, task: TaskId, event: Event, blobs: Vec<Blob>) -> Result<()> {
        self.post(move |scribe| scribe.write(Some(&task), [event], &blobs)).await
    }

    /// The same for a gate's trace, which is of no attempt even while one is under way.
    pub(crate) async fn enqueue_apart(&self, task: TaskId, event: Event) -> Result<()> {
        self.post(move |scribe| scribe.push_as(Some(&task), None, event)).await
    }

    async fn post(
        &self,
        write: impl FnOnce(&mut Scribe<'_>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let fence = self.fence.clone();
        let work: Work = Box::new(move |scribe| {
            admits(fence.as_ref(), scribe).then(|| write(scribe)).transpose()?;
            Ok(Box::new(|| ()))
        });
        self.send(Request { work, awaits: Awaits::Nothing }).await
    }

    /// Signals each change of the state from now on.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        let mut changes = self.changes.clone();
        changes.mark_unchanged();
        changes
    }

    async fn send(&self, request: Request) -> Result<()> {
        match self.requests.send(request).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.failure().await),
        }
    }

    async fn failure(&self) -> Error {
        self.requests.closed().await;
        self.failure
            .get()
            .cloned()
            .unwrap_or_else(|| Error::machine("the ledger's writer has stopped"))
    }
}

/// A refusal fails only its own request, and not the others that share its transaction.
fn admits(fence: Option<&Fence>, scribe: &Scribe<'_>) -> bool {
    fence.is_none_or(|fence| fence.holds(scribe.state()))
}

fn awaited(batch: &[Request]) -> Awaits {
    batch.iter().map(|request| request.awaits).max().unwrap_or(Awaits::Nothing)
}

/// Adds to `batch` until somebody waits for it, it is full, or [`LINGER`] is over.
fn linger(queue: &mut mpsc::Receiver<Request>, batch: &mut Vec<Request>) {
    let until = Instant::now() + LINGER;
    while batch.len() < QUEUE && awaited(batch) == Awaits::Nothing {
        let Some(left) = until.checked_duration_since(Instant::now()) else { return };
        thread::park_timeout(left);
        batch.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(QUEUE - batch.len()));
    }
}
