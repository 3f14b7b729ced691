//! Internal to Provost: drives runs, by carrying out what `core` decides.
//!
//! It makes no decision about a run's course, records each intent before its effect, and never
//! prints: whoever wants to show a run reads the ledger, through a [`Follower`].

mod accept;
mod adoption;
mod audit;
mod baselines;
mod cards;
mod connectors;
mod docs;
mod drive;
mod egress;
mod fleet;
mod follow;
mod fresh;
mod gc;
mod history;
mod home;
mod index;
mod journal;
mod judge;
mod knowledge;
mod leaks;
mod limit;
mod lineage;
mod login;
mod mcp;
mod memory;
pub mod module;
pub mod narrate;
mod needs;
mod notify;
mod package;
mod peg;
pub mod project;
mod projection;
mod proof;
mod purse;
mod registries;
mod rehearsal;
mod replay;
pub mod report;
mod run;
mod runway;
mod score;
mod setup;
mod share;
mod shared;
mod signing;
mod slots;
mod start;
mod steer;
mod steps;
mod turn;
mod warden;
mod watch;
mod wind_down;

use std::collections::BTreeMap;

use provost_core::Result;
use provost_core::conditions::Conditions;
use provost_core::id::{Digest, RunId};
use provost_ledger::{Database, Ledger};

pub use self::adoption::{Adoption, Candidate, History, Version};
pub use self::audit::{Audit, FailedKpi, Finding, Invariant};
pub use self::docs::write::{Commission, DocsJob, DocsOrder, Drafted, Hierarchy};
pub use self::drive::Driver;
pub use self::fleet::Dispatcher;
pub use self::follow::{Fold, Follower};
pub use self::gc::Freed;
pub use self::history::{Backtested, Imported};
pub use self::home::{Home, RunLock};
pub use self::index::{CodeIndex, ModelDownload};
pub use self::knowledge::{Edit, Library};
pub use self::login::{Account, LoggedOut, LoggingIn};
pub use self::mcp::{MCP_CALL, McpRequest, Menu};
pub use self::narrate::{moments, narrate};
pub use self::replay::Replayed;
pub use self::score::{Judging, ScoreRequest, Scored};
pub use self::shared::host_name;
use self::signing::GivenKey;
pub use self::signing::SIGNING_KEY;
pub use self::start::{AfterPlanning, CardsJob, Changes, Initiative, PegRequest, Words};
pub use self::start::{
    Check, Findings, Grant, Health, Initialized, Job, PriceChange, PriceUpdate, Request, Trust,
    WatchRequest,
};
pub use self::start::{
    EstimateOptions, Explanation, GateRequest, Inquiry, RebaseRequest, Rebasing,
};
pub use self::steps::{Blocked, Shell, Trial, Unmet};
pub use self::watch::{Tab, Tally, Transcript, Undo, Watch, Watched};

/// Provost on this machine, for this user.
#[derive(Debug, Clone)]
pub struct Engine {
    home: Home,
    key: GivenKey,
    database: Option<Database>,
    /// The hash of what `--trust` grants.
    granted: Option<Digest>,
    /// Who it acts for, if not for the user who started it.
    author: Option<String>,
    /// The id of the run that it starts, if not a random one.
    named: Option<RunId>,
    /// Whether the runs that it starts are to be submitted to a fleet.
    is_for_fleet: bool,
    /// What those runs are held to.
    conditions: Conditions,
    env: BTreeMap<String, String>,
}

impl Engine {
    /// An engine that finds its folders, keys and tools in `env`.
    pub fn new(mut env: BTreeMap<String, String>) -> Result<Self> {
        let (home, key) = (Home::find(&env)?, GivenKey::take(&mut env));
        Ok(Self {
            home,
            key,
            database: shared::take(&mut env)?,
            granted: None,
            author: None,
            named: None,
            is_for_fleet: false,
            conditions: Conditions::default(),
            env,
        })
    }

    /// The same, naming `author` in the ledger as the one who answers, pauses or stops.
    #[must_use]
    pub fn acting_for(&self, author: impl Into<String>) -> Self {
        Self { author: Some(author.into()), ..self.clone() }
    }

    /// The same, holding the runs that it starts to `conditions`.
    #[must_use]
    pub fn holding_to(self, conditions: Conditions) -> Self {
        Self { conditions, ..self }
    }

    /// The same, with more in its environment.
    #[must_use]
    pub fn with_variables(mut self, variables: BTreeMap<String, String>) -> Self {
        self.env.extend(variables);
        self
    }

    /// The environment that it was given.
    pub fn env(&self) -> &BTreeMap<String, String> {
        &self.env
    }

    /// A new connection to its ledger.
    pub fn ledger(&self) -> Result<Ledger> {
        self.key.sign(match self.database() {
            Some(database) => Ledger::connect(database, self.home.data()?)?,
            None => self.home.open_ledger()?,
        })
    }

    /// Who the ledger says that this user is.
    pub fn user(&self) -> String {
        if let Some(author) = &self.author {
            return author.clone();
        }
        let name = ["USER", "LOGNAME"].iter().find_map(|name| self.env.get(*name));
        let uid = rustix::process::getuid().as_raw();
        name.map_or_else(|| format!("uid {uid}"), |name| format!("{name} (uid {uid})"))
    }
}
