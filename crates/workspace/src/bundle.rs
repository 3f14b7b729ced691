//! Objects as git bundles, for machines that share no disk.

use std::path::Path;

use provost_core::{Error, Result};

use crate::git::Git;
use crate::objects::Objects;
use crate::{Repository, Store, disk};

const SIGNATURE: &str = "# v2 git bundle\n";

impl Store {
    /// A bundle of all that the commits or trees `tips` hold and those that are `known` do not.
    pub fn bundle(&self, tips: &[&str], known: &[&str]) -> Result<Vec<u8>> {
        let wanted = tips.iter().map(|id| format!("{id}\n"));
        let revisions: String = wanted.chain(known.iter().map(|id| format!("^{id}\n"))).collect();
        let pack = self.git().args(["pack-objects", "--quiet", "--stdout", "--revs"]);
        let names: String = tips.iter().map(|id| format!("{id} refs/provost/{id}\n")).collect();
        Ok([format!("{SIGNATURE}{names}\n").into_bytes(), pack.input(revisions).run()?].concat())
    }

    /// Takes in the objects of a bundle.
    pub fn unbundle(&self, bundle: &[u8]) -> Result<()> {
        self.git().args(["index-pack", "--stdin"]).input(split(bundle)?.1).run().map(drop)
    }
}

impl Repository {
    /// Makes a repository in `dir`, whose `HEAD` is the first commit that `bundle` names.
    pub fn from_bundle(dir: &Path, bundle: &[u8]) -> Result<Self> {
        let (tip, pack) = split(bundle)?;
        disk::make_dir(dir)?;
        Git::user(dir).args(["init", "--quiet", "--template="]).run()?;
        Git::user(dir).args(["index-pack", "--stdin"]).input(pack).run()?;
        Git::user(dir).args(["update-ref", "HEAD", tip]).run()?;
        Self::discover(dir)
    }
}

/// The first object that a bundle names, and its pack.
fn split(bundle: &[u8]) -> Result<(&str, &[u8])> {
    let parts = || {
        let rest = bundle.strip_prefix(SIGNATURE.as_bytes())?;
        let (names, pack) = rest.split_at(rest.windows(2).position(|it| it == b"\n\n")? + 2);
        Some((str::from_utf8(names).ok()?.split(' ').next()?, pack))
    };
    parts().ok_or_else(|| Error::machine("a shipment of code is no git bundle"))
}
