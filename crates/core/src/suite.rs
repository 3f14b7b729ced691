//! The suites of a monorepo, and which of them a change reaches.

mod batch;
mod line;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::batch::{Batch, Marker, Part, Role, quote, quote_if_odd, split_label, unlabel};
pub use self::line::{all_of, describe, with_failures_planted};
use crate::scope::Scope;

/// All must fit into one shell line, which the kernel takes up to 128 KiB.
pub const MOST_SUITES: usize = 500;

/// One package, or one entry of `[[suites]]`. Without a command it only links others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suite {
    /// Its own among the repository's. One that was detected goes by its folder.
    pub name: String,
    /// Where its commands run, from the repository's root; empty for the root.
    pub dir: String,
    /// The files that it owns, if not those in `dir`.
    #[serde(skip_serializing_if = "Scope::is_empty")]
    pub paths: Scope,
    /// The suites whose code it uses, by name.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub needs: BTreeSet<String>,
    /// The shell line that runs its tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The shell line that checks its types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typecheck: Option<String>,
    /// The shell line that makes what other suites load of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// The file in `dir` by which it was detected. A tree without that file lacks the package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
}

impl Suite {
    /// The name of a suite in `dir` that was given none.
    pub fn name_for(dir: &str) -> &str {
        if dir.is_empty() { "." } else { dir }
    }

    /// Those of `paths` that are its own. The root folder is shared, and so is nobody's.
    pub fn owned<'p>(&self, paths: &[&'p str]) -> Vec<&'p str> {
        let paths = paths.iter().copied();
        if self.paths.is_empty() {
            return paths.filter(|path| !self.dir.is_empty() && is_in(&self.dir, path)).collect();
        }
        self.paths.partition(paths).0
    }

    /// Whether it is at the root and does not say which files it tests.
    fn covers_all(&self) -> bool {
        self.dir.is_empty() && self.paths.is_empty()
    }
}

/// Whether `path` lies below `dir`, which is empty for the root.
pub fn is_in(dir: &str, path: &str) -> bool {
    dir.is_empty() || path.strip_prefix(dir).is_some_and(|rest| rest.starts_with('/'))
}

/// The suites that a change reaches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach<'a> {
    /// Their names.
    pub names: BTreeSet<&'a str>,
    /// A changed file that no suite owns, and that therefore reaches all.
    pub shared: Option<&'a str>,
}

impl<'a> Reach<'a> {
    /// The owners of `paths`, and all that need one of those.
    ///
    /// A file that `is_inert` counts for its owner, which may test it, and otherwise for nobody.
    pub fn of(suites: &'a [Suite], paths: &[&'a str], is_inert: impl Fn(&str) -> bool) -> Self {
        let (mut names, mut unowned) =
            (BTreeSet::new(), BTreeSet::from_iter(paths.iter().copied()));
        let any_counts = paths.iter().any(|path| !is_inert(path));
        for suite in suites {
            let owned = suite.owned(paths);
            if !owned.is_empty() || suite.covers_all() && any_counts {
                names.insert(suite.name.as_str());
            }
            for path in owned {
                unowned.remove(path);
            }
        }
        let shared = unowned.into_iter().find(|path| !is_inert(path));
        loop {
            let is_reached = |suite: &&Suite| {
                shared.is_some() || suite.needs.iter().any(|need| names.contains(need.as_str()))
            };
            let reached = suites.iter().filter(is_reached).map(|suite| suite.name.as_str());
            let new: Vec<_> = reached.filter(|name| !names.contains(name)).collect();
            if new.is_empty() {
                return Self { names, shared };
            }
            names.extend(new);
        }
    }
}

/// All that `users` need, directly or not, each after what it needs itself.
pub fn needed_by<'a>(suites: &'a [Suite], users: &[&'a Suite]) -> Vec<&'a Suite> {
    let needs = |suite: &'a Suite| {
        let named = |name: &String| suites.iter().find(|other| other.name == *name);
        suite.needs.iter().filter_map(named).map(|needed| (needed, false))
    };
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending: Vec<_> = users.iter().copied().flat_map(needs).collect();
    while let Some((suite, is_ready)) = pending.pop() {
        if is_ready {
            order.push(suite);
        } else if seen.insert(&suite.name) {
            pending.push((suite, true));
            pending.extend(needs(suite));
        }
    }
    order
}
