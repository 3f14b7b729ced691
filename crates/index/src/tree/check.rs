//! Whether a folder is just as its manifest says. Most questions find it so, and this is all that
//! they pay: one `stat` for each file and folder, in any order, and nothing is copied.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Folder;
use super::rules::Rules;
use super::scan::{Scan, ignored};
use crate::store::manifest::{Entry, Listing, Manifest, Stamp, State};
use crate::store::seal::fingerprint;
use crate::view::Flaw;

/// Few enough for a core that comes late to find some work left.
const FOLDERS_PER_JOB: usize = 32;

/// True only if a scan would find `manifest` again.
pub(super) fn is_unchanged(tree: &Folder, manifest: &Manifest) -> bool {
    let scan = Scan::new(tree, &[]);
    let holds = |listing: &Listing| {
        let own = listing.path.strip_suffix('/').unwrap_or(".");
        scan.is_stamped(own, listing.stamp) && scan.has_same_files(listing)
    };
    has_same_rules(tree, &manifest.folders)
        && scan.tracks_the_same(manifest)
        && manifest.folders.par_iter().with_max_len(FOLDERS_PER_JOB).all(holds)
}

/// A folder is listed after those above it.
fn has_same_rules(tree: &Folder, folders: &[Listing]) -> bool {
    let (outermost, mut entered) = (Rules::outermost(tree), FxHashMap::default());
    folders.iter().filter(|it| it.has_gitignore || it.path.is_empty()).all(|listing| {
        let path = listing.path.as_str();
        let mut above = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
        let mut rules = above.find_map(|path| entered.get(path)).unwrap_or(&outermost).clone();
        if listing.has_gitignore {
            rules = rules.enter(tree, path);
        }
        let is_same = rules.fingerprint == listing.rules;
        entered.insert(path, rules);
        is_same
    })
}

impl Scan<'_> {
    fn tracks_the_same(&self, Manifest { folders, listed, .. }: &Manifest) -> bool {
        let ignored = ignored(folders);
        if self.tree.tracked.is_none() || ignored.is_empty() {
            return *listed == Listing::default();
        }
        listed.rules == fingerprint(&ignored)
            && self.is_stamped(&self.git_index(), listed.stamp)
            && self.has_same_files(listed)
    }

    fn has_same_files(&self, listing: &Listing) -> bool {
        let mut path = String::with_capacity(listing.path.len() + 64);
        let holds = |entry: &Entry| {
            path.clear();
            path.extend([&*listing.path, &entry.name]);
            match entry.state {
                State::Skipped(Flaw::OddName) => true,
                state if self.tree.withholds(&path) => state == State::Hidden,
                _ => self.is_stamped(&path, entry.stamp),
            }
        };
        listing.files.iter().all(holds)
    }

    fn is_stamped(&self, path: &str, stamp: Stamp) -> bool {
        stamp.is_some() && self.stamp_of(path) == stamp
    }
}
