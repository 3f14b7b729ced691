//! Remembers the texts that hold no secret, since an agent sends its whole conversation with
//! each call.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Found, Masker};

/// A shorter text is searched as quickly as it is looked up.
const SHORTEST: usize = 64;

/// After this many texts it begins anew. They take half a megabyte.
const MOST: usize = 28_000;

/// Their hashes, shared by all clones of a masker.
#[derive(Clone, Default)]
pub(super) struct Clean {
    /// Secret, so that nobody can make a text with a secret pass for one without.
    key: RandomState,
    hashes: Arc<Mutex<HashSet<u64>>>,
}

impl Masker {
    /// Like [`find`](Self::find), for a text that is likely to come again.
    pub(super) fn find_again(&self, text: &str) -> Vec<Found<'_>> {
        if text.len() < SHORTEST {
            return self.find(text.as_bytes());
        }
        // A text is clean only of the keys that were known before it was searched.
        let hash = self.clean.key.hash_one((self.learned.count(), text));
        if self.clean.hashes().contains(&hash) {
            return Vec::new();
        }
        let found = self.find(text.as_bytes());
        if found.is_empty() {
            let mut hashes = self.clean.hashes();
            if hashes.len() >= MOST {
                hashes.clear();
            }
            hashes.insert(hash);
        }
        found
    }
}

impl Clean {
    fn hashes(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.hashes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
