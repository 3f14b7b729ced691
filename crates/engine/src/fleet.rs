//! A run across machines: what a submitter, a follower and a worker each do with the ledger.
//!
//! Nothing here queues, times out or tries again. A dispatcher outside asks what is due, with
//! [`Dispatcher::turn`], and has some worker [`take`](Dispatcher::take) each errand until one
//! succeeds. It may do either twice: the fence lets only the latest taker write.

mod bench;
pub(crate) mod cargo;
mod claim;
pub(crate) mod customs;
mod errand;
mod fence;
pub(crate) mod land;
pub(crate) mod mirror;
mod post;
pub(crate) mod presence;
pub(crate) mod stranger;
mod submit;
mod tidings;
mod turn;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use provost_core::event::Event;
use provost_core::fleet::Stage;
use provost_core::id::RunId;
use provost_core::{Error, Result};
use tokio::sync::Mutex;

pub(crate) use self::fence::Fence;
use self::post::Post;
pub(crate) use self::submit::check_fit;
use crate::run::blocking;
use crate::{Engine, RunLock, home};

/// How often a worker looks for runs that it is done with.
const SWEEP: Duration = Duration::from_secs(5);

const LONGEST_NAME: usize = 100;

/// One worker's way into the runs of a fleet.
#[derive(Clone)]
pub struct Dispatcher(Arc<Shared>);

struct Shared {
    worker: Arc<Worker>,
    /// The runs that it has open.
    posts: Mutex<HashMap<RunId, Arc<Post>>>,
}

/// This process, as a worker.
struct Worker {
    engine: Engine,
    name: String,
    /// Its public key, in hexadecimal.
    key: String,
    /// The command in its own settings. A submitter's is never run here.
    notify: Option<String>,
    /// Its folder, which it shares with no other worker or run of this machine.
    dir: PathBuf,
    _lock: RunLock,
}

impl Engine {
    /// Makes this process a worker called `name`, once its ledger and its sandbox are seen to work.
    pub async fn dispatcher(&self, name: String) -> Result<Dispatcher> {
        let engine = self.clone();
        let worker = blocking(move || Worker::new(engine, name)).await?;
        home::try_sandbox(&worker.dir).await?;
        let shared = Arc::new(Shared { worker: Arc::new(worker), posts: Mutex::default() });
        tokio::spawn(sweep(Arc::downgrade(&shared)));
        Ok(Dispatcher(shared))
    }

    /// Whether `error` is the shared ledger's, and so says nothing of a run or of a worker.
    pub(crate) fn blames_ledger(&self, error: &Error) -> bool {
        let place = error.place.as_ref().map(|place| place.path.as_path());
        self.database().is_some_and(|database| place == Some(database.place()))
    }
}

impl Worker {
    fn new(engine: Engine, name: String) -> Result<Self> {
        let length = name.trim().chars().count();
        if !(1..=LONGEST_NAME).contains(&length) || name.contains(char::is_control) {
            return Err(Error::input(format!("{name:?} is no name for a worker"))
                .hint(format!("give one line of at most {LONGEST_NAME} characters")));
        }
        let key = engine.ledger()?.public_key()?.hex();
        let notify = engine.check_as_worker()?.notify;
        let (dir, lock) = free_folder(&engine)?;
        Ok(Self { engine, name: name.trim().to_owned(), key, notify, dir, _lock: lock })
    }

    /// The event in which it takes a duty, perhaps `from` another.
    fn taking(&self, from: Option<String>) -> Event {
        Event::Fleet(Stage::Taken { worker: self.name.clone(), key: self.key.clone(), from })
    }

    /// `error`, for a reader on another machine.
    fn own(&self, error: Error) -> Error {
        Error { message: format!("on worker {}: {}", self.name, error.message), ..error }
    }
}

/// Locks the first folder that no worker has, and clears what a dead one has left in it.
fn free_folder(engine: &Engine) -> Result<(PathBuf, RunLock)> {
    let workers = engine.home.data()?.join("workers");
    let mut number = 0_u32;
    loop {
        let dir = workers.join(number.to_string());
        if let Some(lock) = home::lock_folder(&dir)? {
            home::clear_folders(&dir, "clear the folder of an earlier worker")?;
            return Ok((dir, lock));
        }
        number += 1;
    }
}

impl Dispatcher {
    /// The open run, unless it was forgotten or never submitted.
    async fn post(&self, run: &RunId) -> Result<Option<Arc<Post>>> {
        let mut stale = None;
        loop {
            let mut posts = self.0.posts.lock().await;
            let known = posts.get(run).filter(|it| !stale.iter().any(|old| Arc::ptr_eq(old, it)));
            let Some(post) = known.cloned() else {
                let (worker, id) = (Arc::clone(&self.0.worker), run.clone());
                let post = blocking(move || Post::open(worker, &id)).await?.map(Arc::new);
                posts.remove(run);
                posts.extend(post.clone().map(|post| (run.clone(), post)));
                return Ok(post);
            };
            drop(posts);
            if post.is_current().await? {
                return Ok(Some(post));
            }
            stale = Some(post);
        }
    }
}

/// Closes the runs that the worker is done with, which frees their folders.
async fn sweep(shared: Weak<Shared>) {
    loop {
        tokio::time::sleep(SWEEP).await;
        let Some(shared) = shared.upgrade() else { return };
        let mut posts = shared.posts.lock().await;
        posts.retain(|_, post| Arc::strong_count(post) > 1 || !post.is_spent());
    }
}
