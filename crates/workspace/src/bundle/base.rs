//! Packs what a run starts from: its commits, as much of their history as is cheap, the tags in
//! that history, and the pinned commits of its submodules. No other branch or stash goes along.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::fleet::Contents;
use provost_core::id::CommitId;
use provost_core::{Doing, Result};

use super::freight::check_size;
use super::{Freight, Tips, lines};
use crate::mirror::Outline;
use crate::objects::Objects;
use crate::{Store, disk, git};

/// How many commits of history are tried, until they fit in [`HISTORY_BYTES`].
/// The gate `echo_cos` reads the last 110 that are no merges.
const DEPTHS: [usize; 4] = [10_000, 1000, 200, 10];

/// What history may add to a bundle.
const HISTORY_BYTES: u64 = 32 << 20;

const EVERY_OBJECT: [&str; 3] = ["--objects", "--no-object-names", "--no-walk"];

/// Commits, each with its parents.
type Graph = BTreeMap<String, Vec<String>>;

impl Store {
    /// All that a [mirror](Self::mirror) is made of, for a run on `base` that also needs `others`.
    /// If history had to be cut, it says how many commits are left.
    pub fn bundle_base(&self, base: &CommitId, others: &Tips) -> Result<(Freight, Option<usize>)> {
        let mut tips = others.clone();
        tips.commits.insert(base.clone());
        let have = self.have(tips.ids())?;
        let lost = tips.ids().zip(have).filter(|(_, is_here)| !is_here);
        // A rehearsal's work may be gone, which a run then finds out as it does at home.
        let lost: BTreeSet<_> = lost.map(|(id, _)| id.to_owned()).collect();
        tips.commits.retain(|id| id == base || !lost.contains(id.as_str()));
        tips.trees.retain(|id| !lost.contains(id.as_str()));

        let modules = self.submodules_of(&tips)?;
        let mut named: Vec<_> = tips.ids().chain(modules.iter().map(String::as_str)).collect();
        let least = self.weight(&lines(&named))?.unwrap_or_default();
        check_size(least)?;
        let mut graph = self.history(&tips, &lines(&named), least + HISTORY_BYTES)?;
        let was_shallow = git::text(&disk::read_or_empty(&self.git_dir.join("shallow")));
        let kept = Some(graph.len()).filter(|_| edge(&graph).next().is_some());
        let tags = self.tags_in(&graph)?;
        if !modules.is_empty() {
            graph.extend(self.graph(&["--no-walk"], lines(&modules))?);
        }
        let shallow = edge(&graph).chain(was_shallow.lines().filter(|id| graph.contains_key(*id)));
        let shallow = shallow.map(str::to_owned).collect();

        let checked_out = lines(&named);
        named.extend(tags.values().map(String::as_str));
        let objects = self.list(&EVERY_OBJECT, lines(graph.keys()) + &lines(&named)).line()?;
        let parents = graph.values().flatten().filter(|id| !graph.contains_key(*id));
        let parents: BTreeSet<_> = parents.map(String::as_str).collect();
        let mut freight = Freight::of(self);
        freight.add(Contents::Bundle, self.write_bundle(parents.into_iter(), &named, &objects)?)?;
        self.add_large_files(&mut freight, || self.list(&EVERY_OBJECT, checked_out).line())?;
        let file = self.spool()?;
        let outline = Outline::of(self, base, tags, shallow)?;
        serde_json::to_writer(&file, &outline).doing("outline the repository")?;
        freight.add(Contents::Outline, file)?;
        Ok((freight, kept))
    }

    /// The pinned commits that are on this machine, at any depth.
    fn submodules_of(&self, tips: &Tips) -> Result<BTreeSet<String>> {
        let mut modules = BTreeSet::new();
        for tip in tips.ids() {
            let (entries, absent) = self.entries_with_submodules(tip)?;
            let here =
                entries.into_iter().filter(|it| it.is_submodule() && !absent.contains(&it.path));
            modules.extend(here.map(|module| module.id));
        }
        Ok(modules)
    }

    /// The commits between `tips`, which a rebase needs, and as many before them as fit in `room`
    /// beside the `named` objects.
    fn history(&self, tips: &Tips, named: &str, room: u64) -> Result<Graph> {
        let commits = || tips.commits.iter().map(CommitId::as_str);
        let fork = self.git().args(["merge-base", "--octopus"]).args(commits()).answer()?;
        let mut graph = self.graph(&["--no-walk"], lines(commits().chain(fork.as_deref())))?;
        if let Some(fork) = fork.filter(|_| tips.commits.len() > 1) {
            graph.extend(self.graph(&[], lines(commits()) + &format!("^{fork}\n"))?);
        }
        for depth in DEPTHS {
            let older = self.graph(&[&format!("--max-count={depth}")], lines(commits()))?;
            if self.weight(&(lines(older.keys()) + named))?.is_some_and(|bytes| bytes <= room) {
                graph.extend(older);
                break;
            }
        }
        Ok(graph)
    }

    fn graph(&self, options: &[&str], request: String) -> Result<Graph> {
        let listing = self.list(&[&["--parents"], options].concat(), request).line()?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').map(str::to_owned);
            Some((ids.next()?, ids.collect()))
        };
        Ok(listing.lines().filter_map(commit).collect())
    }

    /// The bytes that these commits and trees take, unless a partial clone lacks files of theirs.
    fn weight(&self, request: &str) -> Result<Option<u64>> {
        let git = self.list(&["--objects", "--no-walk", "--disk-usage"], request.to_owned());
        Ok(git.answer()?.and_then(|bytes| bytes.parse().ok()))
    }

    /// Builds take their version from `git describe`.
    fn tags_in(&self, graph: &Graph) -> Result<BTreeMap<String, String>> {
        let format = "--format=%(refname) %(objectname) %(*objectname)";
        let listing = self.git().args(["for-each-ref", format, "refs/tags"]).answer()?;
        let tag = |line: &str| {
            let mut words = line.split_whitespace();
            let (name, id) = (words.next()?, words.next()?);
            graph.contains_key(words.next().unwrap_or(id)).then(|| (name.into(), id.into()))
        };
        Ok(listing.unwrap_or_default().lines().filter_map(tag).collect())
    }
}

/// The commits that have a parent outside `graph`.
fn edge(graph: &Graph) -> impl Iterator<Item = &str> {
    let is_cut = |parents: &[String]| parents.iter().any(|id| !graph.contains_key(id));
    graph.iter().filter(move |(_, parents)| is_cut(parents)).map(|(id, _)| id.as_str())
}
