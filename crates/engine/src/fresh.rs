//! Keeps the code index up with the files that agents work on.
//!
//! Nothing is indexed until an agent asks. From then on each question, write and merge queues a
//! refresh, and [`provost_core::freshness`] says how long a question waits for it.

mod refresher;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use async_trait::async_trait;
use provost_agents::tools::{CodeIndex, Seen};
use provost_core::activity::{Activity, FileOp};
use provost_core::authority::Authority;
use provost_core::freshness::{Criticality, STALE_AFTER};
use provost_core::id::CommitId;
use provost_core::policy::{Access, Request};
use provost_core::spec::Revision;
use provost_core::{Error, Result};
use provost_index::tree::Tree;
use provost_index::vectors::Vectors;
use provost_index::view::View;
use provost_workspace::{Store, Workspace};

use self::refresher::Refresher;
use crate::Engine;
use crate::run::blocking;

/// The variable that moves the point at which the index is stale.
const STALE_VARIABLE: &str = "PROVOST_INDEX_STALE_SECONDS";

/// The index that all attempts of a run share.
#[derive(Clone)]
pub(crate) struct SharedIndex {
    lazy: Arc<Lazy>,
    tip: Arc<Mutex<Option<CommitId>>>,
    of_tip: Arc<Refresher>,
}

struct Lazy {
    engine: Engine,
    root: PathBuf,
    /// Where its repository is on this machine.
    here: PathBuf,
    stale_after: Duration,
    opened: OnceLock<Opened>,
}

struct Opened {
    project: crate::index::CodeIndex,
    vectors: Option<Vectors>,
}

/// Whose files an agent works on.
pub(crate) enum Place {
    /// The user's own, but for the `secrets` that the agent is not shown. Their paths are absolute.
    Folder { secrets: Vec<PathBuf> },
    /// A private checkout of work that started from `base`.
    Checkout { path: PathBuf, store: Box<Store>, base: Revision },
}

/// The shared index as one agent sees it.
struct Own {
    lazy: Arc<Lazy>,
    refresher: Arc<Refresher>,
    criticality: Criticality,
    base: Option<CommitId>,
}

/// Tells an agent's index of the writes that its authority hears of.
#[derive(Default)]
pub(crate) struct Bell(OnceLock<Weak<Refresher>>);

impl Engine {
    /// How far behind the index may be.
    pub(crate) fn stale_after(&self) -> Result<Duration> {
        let Some(text) = self.env.get(STALE_VARIABLE).filter(|text| !text.is_empty()) else {
            return Ok(STALE_AFTER);
        };
        text.trim().parse().map(Duration::from_secs).map_err(|_| {
            Error::input(format!("{STALE_VARIABLE} is `{text}`"))
                .hint("give a whole number of seconds, such as 120")
        })
    }
}

impl SharedIndex {
    /// The index of the project at `root`. Nothing is opened yet.
    pub(crate) fn new(engine: &Engine, root: &Path) -> Result<Self> {
        Self::mirrored(engine, root, root)
    }

    /// The same, on a machine that has the project's repository, or a mirror of it, `here`.
    pub(crate) fn mirrored(engine: &Engine, root: &Path, here: &Path) -> Result<Self> {
        let lazy = Arc::new(Lazy {
            engine: engine.clone(),
            here: here.to_owned(),
            root: root.to_owned(),
            stale_after: engine.stale_after()?,
            opened: OnceLock::new(),
        });
        let tip = Arc::<Mutex<Option<CommitId>>>::default();
        let (shared, latest) = (Arc::clone(&lazy), Arc::clone(&tip));
        let of_tip = Refresher::new(move || {
            let commit = latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
            shared.refresh(&shared.commit(commit.as_ref())?)
        });
        Ok(Self { lazy, tip, of_tip })
    }

    /// Indexes the run's new tip in the background, if the index is in use.
    pub(crate) fn merged(&self, commit: &CommitId) {
        if self.lazy.opened.get().is_some() {
            *self.tip.lock().unwrap_or_else(PoisonError::into_inner) = Some(commit.clone());
            self.of_tip.touch();
        }
    }

    /// The index of `place`, less what `authority` does not let its agent read.
    pub(crate) fn at(
        &self,
        place: Place,
        criticality: Criticality,
        authority: Arc<dyn Authority>,
        bell: &Bell,
    ) -> Arc<dyn CodeIndex> {
        let base = match &place {
            Place::Folder { .. } => None,
            Place::Checkout { base, .. } => Some(base.commit.clone()),
        };
        let lazy = Arc::clone(&self.lazy);
        let refresher = Refresher::new(move || {
            let authority = Arc::clone(&authority);
            lazy.refresh(&place.tree(&lazy)?.without(move |path| {
                !authority.allows(&Request::Path { op: Access::Read, path: path.to_owned() })
            }))
        });
        bell.0.get_or_init(|| Arc::downgrade(&refresher));
        Arc::new(Own { lazy: Arc::clone(&self.lazy), refresher, criticality, base })
    }
}

impl Lazy {
    fn open(&self) -> Result<&Opened> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let project = self.engine.index_in(self.engine.index_of(&self.root)?, self.here.clone())?;
        // A search without vectors says that it is lexical.
        let vectors = self.engine.vectors(&project.index).ok().flatten();
        Ok(self.opened.get_or_init(|| Opened { project, vectors }))
    }

    fn refresh(&self, tree: &Tree) -> Result<View> {
        self.open()?.project.index.refresh(tree, &|_| ())
    }

    /// The files of `commit`, or else of the user's HEAD.
    fn commit(&self, commit: Option<&CommitId>) -> Result<Tree> {
        self.open()?.project.at(commit.map_or("HEAD", CommitId::as_str))
    }
}

impl Place {
    pub(crate) fn checkout(store: &Store, workspace: &Workspace, base: &Revision) -> Self {
        let path = workspace.checkout().to_owned();
        Self::Checkout { path, store: Box::new(store.clone()), base: base.clone() }
    }

    fn tree(&self, lazy: &Lazy) -> Result<Tree> {
        Ok(match self {
            Self::Folder { secrets } => {
                let inside = secrets.iter().filter_map(|path| path.strip_prefix(&lazy.root).ok());
                let secrets: Vec<PathBuf> = inside.map(Path::to_owned).collect();
                let is_secret = move |path: &str| secrets.iter().any(|it| it == Path::new(path));
                lazy.open()?.project.tree.clone().without(is_secret)
            }
            Self::Checkout { path, store, base } => {
                let (store, tree) = (store.clone(), base.tree.clone());
                Tree::folder(path)?.tracking(move || store.files(&tree))
            }
        })
    }
}

#[async_trait]
impl CodeIndex for Own {
    async fn sight(&self) -> Result<Seen> {
        let (view, stale) = self.refresher.view(self.criticality, self.lazy.stale_after).await?;
        let vectors = self.lazy.opened.get().and_then(|opened| opened.vectors.clone());
        if let (Some(vectors), Some(view)) = (&vectors, &view) {
            vectors.fill_behind(view);
        }
        Ok(Seen { view, vectors, stale })
    }

    async fn snapshot(&self) -> Result<String> {
        let (lazy, base) = (Arc::clone(&self.lazy), self.base.clone());
        blocking(move || {
            let tree = lazy.commit(base.as_ref())?;
            lazy.open()?.project.index.snapshot(&tree, &|_| ())?;
            Ok(format!("The index is kept under commit {}.", tree.commit_id().unwrap_or_default()))
        })
        .await
    }
}

impl Bell {
    pub(crate) fn hear(&self, activity: &Activity) {
        if let Activity::File { op, path, .. } = activity
            && *op != FileOp::Read
            && !path.starts_with('/')
            && let Some(refresher) = self.0.get().and_then(Weak::upgrade)
            && refresher.is_used()
        {
            refresher.touch();
        }
    }
}
