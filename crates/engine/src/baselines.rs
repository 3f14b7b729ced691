//! What gates found on a tree, kept for later runs on the same tools and dependencies.

use std::cmp::Reverse;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use provost_core::id::Digest;

use crate::home::{self, Home};

/// No key covers all of a machine, so what was found is believed for a while only.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// The most that a collection leaves.
pub(crate) const MOST_BYTES: u64 = 64 << 20;

/// Keeping a finding whose key begins with this, as one in 256 do, also collects the old ones.
const COLLECTING: &str = "00";

/// A folder of findings, each named by the hash of all that it depends on.
pub(crate) struct Baselines(PathBuf);

impl Baselines {
    pub(crate) fn of(home: &Home) -> Self {
        Self(home.baselines_dir())
    }

    pub(crate) fn recall(&self, key: &Digest) -> Option<Vec<u8>> {
        let file = self.0.join(key.as_str());
        file.metadata().ok().filter(is_believed).and_then(|_| fs::read(file).ok())
    }

    pub(crate) fn keep(&self, key: &Digest, found: &[u8]) {
        // What is not kept is only found again.
        if home::make_private(&self.0).is_ok() {
            let _ = home::replace(&self.0.join(key.as_str()), found);
        }
        if key.as_str().starts_with(COLLECTING) {
            self.collect(MOST_BYTES);
        }
    }

    /// Removes all but the newest that fit into `room`, and returns how many bytes that freed.
    pub(crate) fn collect(&self, mut room: u64) -> u64 {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        files.sort_by_key(|(_, file)| Reverse(file.modified().ok()));
        let mut freed = 0;
        for (path, file) in files {
            if is_believed(&file) && file.len() < room {
                room -= file.len();
            } else if fs::remove_file(path).is_ok() {
                freed += file.len();
            }
        }
        freed
    }
}

fn is_believed(file: &Metadata) -> bool {
    file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LIFETIME))
}

/// When Provost last changed, and each folder of `search_path`: installing a program changes one.
pub(crate) fn installations(search_path: &str) -> Vec<Option<SystemTime>> {
    let places = search_path.split(':').filter(|dir| dir.starts_with('/'));
    let changed = |place| Path::new(place).metadata().and_then(|file| file.modified()).ok();
    places.chain(["/proc/self/exe"]).map(changed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_lapsed_goes_without_a_gc() {
        let folder = tempfile::tempdir().unwrap();
        let (baselines, lapsed) = (Baselines(folder.path().to_owned()), folder.path().join("old"));
        fs::File::create(&lapsed).unwrap().set_modified(SystemTime::now() - LIFETIME).unwrap();
        let mut keys = (0..).map(|number| Digest::of(format!("{number}")));
        let key = keys.find(|key| key.as_str().starts_with(COLLECTING)).unwrap();
        baselines.keep(&key, b"found");
        assert!(!lapsed.exists());
        assert_eq!(baselines.recall(&key).unwrap(), b"found");
    }
}
