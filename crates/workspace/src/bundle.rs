//! Packs a store's objects as git bundles, for other machines, and takes in theirs.
//!
//! A bundle is made with no search for deltas, and names the base of each by its id. The same
//! objects then give the same bytes wherever they lie in it, and a ledger keeps those once.

mod base;
mod freight;
mod large;
mod receive;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;

use provost_core::fleet::Contents;
use provost_core::id::{CommitId, TreeId};
use provost_core::{Doing, Result};

pub use self::freight::Freight;
pub(crate) use self::receive::Dock;
pub use self::receive::ReadBlob;
use crate::Store;
use crate::disk::On;
use crate::git::Git;
use crate::objects::Objects;

/// The length of a SHA-1 in hexadecimal.
const SHA1_DIGITS: usize = 40;

/// Some commits and trees, with all that they hold.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tips {
    /// The commits.
    pub commits: BTreeSet<CommitId>,
    /// The trees.
    pub trees: BTreeSet<TreeId>,
}

impl Tips {
    fn ids(&self) -> impl Iterator<Item = &str> {
        self.commits.iter().map(CommitId::as_str).chain(self.trees.iter().map(TreeId::as_str))
    }
}

impl Store {
    /// All of `wanted` that is not among what others are `known` to have. Some of that may not
    /// have come here yet.
    pub fn bundle(&self, wanted: &Tips, known: &Tips) -> Result<Freight> {
        let mut freight = Freight::of(self);
        let tips: Vec<_> = wanted.ids().filter(|id| !known.ids().any(|it| it == *id)).collect();
        if tips.is_empty() {
            return Ok(freight);
        }
        // Git leaves out a commit's files only if it is the parent of one that it takes.
        let files = known.commits.iter().map(|commit| format!("^{commit}^{{tree}}"));
        let others = known.ids().map(|id| format!("^{id}")).chain(files);
        let request = lines(tips.iter().copied()) + &lines(others);
        let objects = self.list(&["--objects", "--no-object-names", "--ignore-missing"], request);
        let objects = objects.line()?;
        if !objects.is_empty() {
            let needed = known.commits.iter().map(CommitId::as_str);
            freight.add(Contents::Bundle, self.write_bundle(needed, &tips, &objects)?)?;
            self.add_large_files(&mut freight, || Ok(objects))?;
        }
        Ok(freight)
    }

    /// `git rev-list` of the revisions in `request`.
    fn list(&self, options: &[&str], request: String) -> Git {
        let git = self.git().args(["rev-list"]).args(options.iter().copied());
        git.args(["--stdin"]).input(request)
    }

    /// A bundle of `objects`, which lead to `tips` from the commits that are `needed`.
    /// `git bundle create` would want refs in the store, and takes no bare tree.
    fn write_bundle<'a>(
        &self,
        needed: impl Iterator<Item = &'a str>,
        tips: &[&str],
        objects: &str,
    ) -> Result<File> {
        let mut header =
            String::from(match tips.first().is_some_and(|id| id.len() > SHA1_DIGITS) {
                true => "# v3 git bundle\n@object-format=sha256\n",
                false => "# v2 git bundle\n",
            });
        header += &lines(needed.map(|id| format!("-{id} ")));
        header += &lines(tips.iter().map(|id| format!("{id} refs/provost/{id}")));
        let mut file = self.spool()?;
        writeln!(file, "{header}").doing("write a git bundle")?;
        let git = self.git().args(["pack-objects", "--quiet", "--stdout", "--window=0"]);
        let output = file.try_clone().doing("write a git bundle")?;
        git.input(format!("{objects}\n")).writing(output).run().map(|_| file)
    }

    /// A file without a name, of which a crash leaves nothing.
    fn spool(&self) -> Result<File> {
        tempfile::tempfile_in(&self.git_dir).on("create a file in", &self.git_dir)
    }
}

fn lines(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().fold(String::new(), |all, item| all + item.as_ref() + "\n")
}
