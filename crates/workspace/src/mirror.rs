//! A repository made from shipments, which stands in for the user's on another machine.
//!
//! It has no files checked out, so no ignored ones either. Its settings are written from typed
//! fields: a git config from the ledger could name a program to run outside any sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use provost_core::fleet::{Contents, Shipment};
use provost_core::id::CommitId;
use provost_core::{Doing, Error, Result};
use serde::{Deserialize, Serialize};

use crate::bundle::{Dock, ReadBlob};
use crate::objects::Objects;
use crate::{Identity, Repository, Store, disk, git};

/// The files of a store that hold the user's rules from outside the tree.
const RULES: [&str; 4] =
    ["info/exclude", "info/exclude.global", "info/attributes", "info/attributes.global"];

/// All of a repository, beside its objects, that decides what a run does. A stored format.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Outline {
    /// Where it is on the user's machine, and so inside every sandbox.
    root: PathBuf,
    head: CommitId,
    identity: Identity,
    object_format: String,
    autocrlf: Option<String>,
    eol: Option<String>,
    /// The texts of [`RULES`].
    rules: [String; 4],
    /// Object ids, by the full names of their refs.
    tags: BTreeMap<String, String>,
    /// The commits whose parents did not come along.
    shallow: BTreeSet<String>,
}

impl Outline {
    pub(crate) fn of(
        store: &Store,
        head: &CommitId,
        tags: BTreeMap<String, String>,
        shallow: BTreeSet<String>,
    ) -> Result<Self> {
        let setting = |key| store.git().args(["config", "--get", key]).answer();
        let text = |file| disk::read_or_empty(&store.git_dir.join(file));
        Ok(Self {
            root: store.seen_at.clone(),
            head: head.clone(),
            identity: store.repository.identity(),
            object_format: store.git().args(["rev-parse", "--show-object-format"]).line()?,
            autocrlf: setting("core.autocrlf")?,
            eol: setting("core.eol")?,
            rules: RULES.map(|file| String::from_utf8_lossy(&text(file)).into_owned()),
            tags,
            shallow,
        })
    }

    /// Lays out a git directory that has yet to get its objects.
    fn write(&self, git_dir: &Path) -> Result<()> {
        disk::make_dir(&git_dir.join("objects/pack"))?;
        disk::write(&git_dir.join("refs/heads/main"), format!("{}\n", self.head))?;
        disk::write(&git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
        for (file, text) in RULES.iter().zip(&self.rules) {
            disk::write(&git_dir.join(file), text)?;
        }
        disk::write(&git_dir.join("config"), self.config())
    }

    /// Adds what git would stumble over while the objects are not there.
    fn finish(&self, git_dir: &Path) -> Result<()> {
        let tags = self.tags.iter().map(|(name, id)| format!("{id} {name}\n"));
        disk::write(&git_dir.join("packed-refs"), tags.collect::<String>())?;
        let shallow: String = self.shallow.iter().flat_map(|id| [id, "\n"]).collect();
        if shallow.is_empty() { Ok(()) } else { disk::write(&git_dir.join("shallow"), shallow) }
    }

    /// It sets all that a store takes over, so that this machine's own git settings decide nothing.
    fn config(&self) -> String {
        let [autocrlf, eol] = [(&self.autocrlf, "false"), (&self.eol, "native")]
            .map(|(value, usual)| git::quoted(value.as_deref().unwrap_or(usual)));
        let format = match self.object_format.as_str() {
            "sha1" => "0".to_owned(),
            other => format!("1\n[extensions]\nobjectformat = {}", git::quoted(other)),
        };
        format!(
            "[commit]\ngpgsign = false\n[gc]\nauto = 0\n[core]\nbare = false\n\
             autocrlf = {autocrlf}\neol = {eol}\nexcludesFile = .git/info/exclude.global\n\
             attributesFile = .git/info/attributes.global\nrepositoryformatversion = {format}\n"
        )
    }
}

impl Store {
    /// Opens a store in `dir` with all the code of `shipments`, and with no need of the repository
    /// that they came from. Its workspaces still appear at that repository's path.
    pub fn mirror(dir: &Path, shipments: &[Shipment], read: ReadBlob<'_>) -> Result<Self> {
        let end = shipments.iter().rposition(|it| it.contents == Contents::Outline);
        let Some((last, base)) = end.and_then(|end| shipments[..=end].split_last()) else {
            return Err(Error::machine("the run's code has not been shipped"));
        };
        let mut json = Vec::new();
        for part in last.parts() {
            json.extend(read(part)?);
        }
        let outline: Outline =
            serde_json::from_slice(&json).doing("read a repository's outline")?;
        // Drafts of docs call a project by the name of its folder.
        let name = outline.root.file_name().unwrap_or("root".as_ref());
        disk::make_dir(dir)?;
        disk::build_once(&dir.join("mirror"), |draft| {
            let git_dir = draft.join(name).join(".git");
            outline.write(&git_dir)?;
            Dock(git_dir.clone()).receive(base, read)?;
            outline.finish(&git_dir)
        })?;
        let repository = Repository::discover(&dir.join("mirror").join(name))?;
        let mut store = Self::open(&repository.used_by(outline.identity), dir)?;
        store.seen_at = outline.root;
        base.iter().try_for_each(|shipment| store.dock().tick_off(shipment))?;
        store.receive(shipments, read).map(|()| store)
    }
}
