//! How the runs of the served repositories stand, at a cost that does not grow with a run.
//!
//! Each run is folded once, and a later look reads only what is new. However many wait for a run
//! to change, one task polls it.

mod tail;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use provost_core::id::RunId;
use provost_core::state::{Phase, RunState};
use provost_core::summary::Summary;
use provost_core::{Result, cards};
use provost_engine::{Engine, Fold};
use provost_ledger::{Ledger, RunRow};
use tokio::sync::watch;

use self::tail::Tail;
use crate::app::App;
use crate::problem::{Problem, Reply};

/// How soon those who wait hear of a change. All that comes within it reaches them in one piece.
const GLANCE: Duration = Duration::from_millis(250);

/// How many runs stay folded. The one that was looked at longest ago makes room.
const MOST_KEPT: usize = 1024;

/// A run at one moment.
pub(crate) struct Look {
    fold: Arc<Fold>,
    live: bool,
    last_seq: u64,
    taken: Instant,
    summary: OnceLock<Summary>,
}

/// A wait for the changes of one run.
pub(crate) struct Watch {
    looks: watch::Receiver<Arc<Look>>,
    seen: Arc<Look>,
    tail: Arc<Tail>,
}

/// The runs that have been looked at, each with the time of the last look.
#[derive(Default)]
pub(crate) struct Watching(Mutex<HashMap<RunId, (Arc<Kept>, Instant)>>);

#[derive(Default)]
struct Kept {
    latest: tokio::sync::Mutex<Option<Arc<Look>>>,
    /// Set while a task polls the run.
    poller: Mutex<Option<Poller>>,
}

/// What all who wait for one run share.
struct Poller {
    looks: watch::Sender<Arc<Look>>,
    tail: Arc<Tail>,
}

impl App {
    /// The runs of the served repositories, newest first.
    pub(crate) async fn runs(self: &Arc<Self>) -> Result<Vec<RunRow>> {
        self.runs_from(String::new()).await
    }

    async fn runs_from(self: &Arc<Self>, prefix: String) -> Result<Vec<RunRow>> {
        let mut runs = self.ledger(move |ledger| ledger.runs(&prefix)).await?;
        runs.retain(|run| self.repositories.iter().any(|served| served.root == run.repository));
        Ok(runs)
    }

    /// The run that `name` stands for: an id, a unique prefix of one, `last`, or what a PAS client
    /// calls it.
    ///
    /// A run of a repository that is not served is as unknown as one that never was.
    pub(crate) async fn find(self: &Arc<Self>, name: &str) -> Reply<RunId> {
        let mut runs = match name {
            "last" => self.runs().await?.into_iter().take(1).collect(),
            _ if name.is_empty() || name.contains(char::is_control) => Vec::new(),
            _ => match self.runs_from(name.to_ascii_lowercase()).await? {
                whole if whole.iter().any(|run| run.id.as_str() == name) => whole,
                // A client's name may look like the beginning of another run's id.
                prefixed => match self.runs_from(cards::run_id(name).to_string()).await? {
                    named if named.is_empty() => prefixed,
                    named => named,
                },
            },
        };
        match (runs.pop(), runs.pop()) {
            (Some(run), None) => Ok(run.id),
            (Some(one), Some(other)) => {
                Err(Problem::not_found(format!("`{name}` fits more than one run"))
                    .hint(format!("give more of the id, such as {} or {}", one.id, other.id)))
            }
            (None, _) => Err(Problem::not_found(format!("there is no run `{name}`"))
                .hint("/api/runs lists them")),
        }
    }

    /// How the run that `name` stands for stands now.
    pub(crate) async fn look_up(self: &Arc<Self>, name: &str) -> Reply<Arc<Look>> {
        Ok(self.look(&self.find(name).await?).await?)
    }

    /// How `run` stands now. It holds every write that was acknowledged before the call.
    pub(crate) async fn look(self: &Arc<Self>, run: &RunId) -> Result<Arc<Look>> {
        let kept = self.watching.kept(run);
        let mut latest = kept.latest.lock().await;
        let (app, run, old) = (Arc::clone(self), run.clone(), latest.clone());
        // The lock comes first: once it is free, all that its holder wrote is there to read.
        let look = move |ledger: &mut Ledger| {
            let live = app.engine.is_driven(&run);
            let look = Look::after(old.clone(), live, &app.engine, ledger, &run)?;
            let is_new = !old.is_some_and(|old| Arc::ptr_eq(&old, &look));
            match is_new && app.engine.land_if_due(ledger, look.state()) {
                true => Look::after(Some(look), live, &app.engine, ledger, &run),
                false => Ok(look),
            }
        };
        Ok(Arc::clone(latest.insert(self.ledger(look).await?)))
    }

    /// Begins to wait for the changes of `run`.
    pub(crate) async fn watch(self: &Arc<Self>, run: &RunId) -> Result<Watch> {
        let (seen, kept) = (self.look(run).await?, self.watching.kept(run));
        let mut poller = kept.poller.lock().unwrap_or_else(PoisonError::into_inner);
        let Poller { looks, tail } = poller.get_or_insert_with(|| {
            tokio::spawn(Arc::clone(self).poll(run.clone(), Arc::clone(&kept)));
            Poller { looks: watch::Sender::new(Arc::clone(&seen)), tail: Arc::default() }
        });
        let mut looks = looks.subscribe();
        // The poller may have passed `seen` meanwhile.
        if looks.borrow().taken > seen.taken {
            looks.mark_changed();
        }
        Ok(Watch { looks, seen, tail: Arc::clone(tail) })
    }

    /// Tells of each change until nobody listens, the run cannot be read, or the server closes.
    async fn poll(self: Arc<Self>, run: RunId, kept: Arc<Kept>) {
        loop {
            let look = match self.closing.run_until_cancelled(tokio::time::sleep(GLANCE)).await {
                Some(()) => self.look(&run).await.ok(),
                None => None,
            };
            let mut poller = kept.poller.lock().unwrap_or_else(PoisonError::into_inner);
            let sender = poller.as_ref().map(|it| &it.looks).filter(|it| !it.is_closed());
            let Some((sender, look)) = sender.zip(look) else {
                *poller = None;
                return;
            };
            if !Arc::ptr_eq(&sender.borrow(), &look) {
                sender.send_replace(look);
            }
        }
    }
}

impl Watching {
    fn kept(&self, run: &RunId) -> Arc<Kept> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= MOST_KEPT && !all.contains_key(run) {
            let unused = all.iter().filter(|(_, (kept, _))| Arc::strong_count(kept) == 1);
            if let Some(oldest) = unused.min_by_key(|(_, (_, at))| *at).map(|it| it.0.clone()) {
                all.remove(&oldest);
            }
        }
        let (kept, at) = all.entry(run.clone()).or_insert_with(|| (Arc::default(), Instant::now()));
        *at = Instant::now();
        Arc::clone(kept)
    }
}

impl Look {
    /// The look that follows `old`, which is that very one if nothing has happened.
    fn after(
        old: Option<Arc<Self>>,
        live: bool,
        engine: &Engine,
        ledger: &Ledger,
        run: &RunId,
    ) -> Result<Arc<Self>> {
        let last_seq = ledger.last_seq(run)?;
        let fold = match old {
            Some(old) if (old.live, old.last_seq) == (live, last_seq) => return Ok(old),
            Some(old) if old.last_seq <= last_seq => Arc::clone(&old.fold).caught_up(ledger)?,
            _ => Arc::new(engine.recall(ledger, run)?),
        };
        let last_seq = last_seq.max(fold.seq);
        Ok(Arc::new(Self { fold, live, last_seq, taken: Instant::now(), summary: OnceLock::new() }))
    }

    pub(crate) fn state(&self) -> &RunState {
        &self.fold.state
    }

    /// The run as `status --json` shows it.
    pub(crate) fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(self.state(), self.live))
    }

    /// Whether it goes on by itself: a process is driving it, or a fleet has it.
    pub(crate) fn is_live(&self) -> bool {
        self.state().is_live(self.live)
    }

    /// The number of its last event, the trace included.
    pub(crate) fn last_seq(&self) -> u64 {
        self.last_seq
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state().phase, Phase::Ended(_))
    }
}

impl Watch {
    /// The latest look that it has given.
    pub(crate) fn now(&self) -> Arc<Look> {
        Arc::clone(&self.seen)
    }

    /// Waits for any new event, or for a driver to come or go. `None` says that no more will come.
    pub(crate) async fn grown(&mut self) -> Option<Arc<Look>> {
        loop {
            self.looks.changed().await.ok()?;
            let look = Arc::clone(&self.looks.borrow_and_update());
            if look.taken > self.seen.taken {
                self.seen = look;
                return Some(self.now());
            }
        }
    }

    /// The same, but an event of the system-call trace is no change.
    pub(crate) async fn changed(&mut self) -> Option<Arc<Look>> {
        let before = (self.seen.fold.seq, self.seen.live);
        loop {
            let look = self.grown().await?;
            if (look.fold.seq, look.live) != before {
                return Some(look);
            }
        }
    }
}
