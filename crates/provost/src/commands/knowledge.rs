//! `provost knowledge`

mod entries;
mod learned;

use std::path::PathBuf;

use provost_core::Result;
use provost_engine::{Edit, Library};

use self::entries::{Keys, Which};
use super::workflow::judging;
use crate::cli::{Context, Exit};

/// List and edit a project's facts, rules, tasks and journal; see what its runs have learned
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    folder: Folder,
}

/// The argument that names the folder of the files.
#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The folder with the files [default: this PEG folder, or else the repository's .provost]
    #[arg(long = "in", value_name = "DIR", global = true, display_order = 90)]
    named: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the entries (the default)
    List {
        #[command(flatten)]
        which: Which,
    },
    /// Add an entry
    Add {
        /// What it says
        text: String,
        /// Its id [default: a new one]
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        keys: Keys,
        #[command(flatten)]
        judging: judging::Args,
    },
    /// Change an entry
    #[command(alias = "update")]
    Change {
        /// Its id, or the start of that
        id: String,
        /// What it says from now on
        text: Option<String>,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        keys: Keys,
        #[command(flatten)]
        judging: judging::Args,
    },
    /// Remove an entry
    #[command(alias = "delete")]
    Remove {
        /// Its id, or the start of that
        id: String,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        judging: judging::Args,
    },
    /// List the facts that agents have proposed
    Pending,
    /// Add a proposed fact to the knowledge
    Approve {
        /// As `provost knowledge pending` lists it
        id: String,
        /// What it is about [default: what the agent said]
        #[arg(long)]
        topic: Option<String>,
    },
    /// Drop a proposed fact for good
    Reject {
        /// As `provost knowledge pending` lists it
        id: String,
    },
    /// Show what runs in this repository remember
    Memory {
        /// Such as task/api or agent/codex [default: all]
        namespace: Option<String>,
        /// Remove all of that namespace
        #[arg(long, requires = "namespace")]
        forget: bool,
    },
    /// Write what runs did into Logbook.json and Journal.json, from the ledger
    Log {
        /// A run's id, a unique prefix of one, or `last` [default: all runs of this repository]
        run: Option<String>,
    },
}

impl Folder {
    pub(crate) fn find(&self, context: &Context) -> Result<Library> {
        Library::find(&context.dir, self.named.as_deref())
    }
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let library = || self.folder.find(context);
        let (which, edit, judging) = match self.action {
            None => return entries::list(context, &library()?, Which::default()),
            Some(Action::List { which }) => return entries::list(context, &library()?, which),
            Some(Action::Add { text, id, which, keys, judging }) => {
                let mut given = keys.given(which)?;
                given.extend(id.map(|id| ("id".to_owned(), id.into())));
                (which, Edit::Add { words: text, given }, judging)
            }
            Some(Action::Change { id, text, which, keys, judging }) => {
                (which, Edit::Change { id, words: text, given: keys.given(which)? }, judging)
            }
            Some(Action::Remove { id, which, judging }) => (which, Edit::Remove { id }, judging),
            Some(Action::Pending) => return learned::pending(context),
            Some(Action::Approve { id, topic }) => {
                return learned::approve(context, &library()?, &id, topic);
            }
            Some(Action::Reject { id }) => return learned::reject(context, &id),
            Some(Action::Memory { namespace, forget }) => {
                // Memory needs no folder of files, so none is an error only if it was named.
                let root = match library() {
                    Err(_) if self.folder.named.is_none() => context.dir.clone(),
                    found => context.engine.repository_of(&context.dir, &found?)?,
                };
                return learned::memory(context, &root, namespace.as_deref(), forget);
            }
            Some(Action::Log { run }) => return learned::log(context, &library()?, run.as_deref()),
        };
        entries::edit(context, &library()?, which, edit, &judging.into())
    }
}
