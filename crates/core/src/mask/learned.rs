//! Keys that become known only while a run goes on, because a command prints them.

use std::sync::{Arc, PoisonError, RwLock};

use super::{Found, Masker, SHORTEST_SECRET};

/// The name in their masks.
pub const PROVIDER_KEY: &str = "PROVIDER_KEY";

/// A masker of those keys alone, shared by all clones.
#[derive(Clone, Default)]
pub(super) struct Learned(Arc<RwLock<Option<Masker>>>);

impl Masker {
    /// Masks `key` from now on, here and in every clone.
    pub fn learn(&self, key: &str) {
        let mut learned = self.learned.0.write().unwrap_or_else(PoisonError::into_inner);
        let earlier = learned.iter().flat_map(|masker| &masker.known);
        let is_known = self.known.iter().chain(earlier.clone()).any(|(_, known)| known == key);
        if !is_known && key.len() >= SHORTEST_SECRET {
            let new = (PROVIDER_KEY.to_owned(), key.to_owned());
            *learned = Some(Self::new(earlier.cloned().chain([new])));
        }
    }
}

impl Learned {
    /// How many there are. None is ever forgotten.
    pub(super) fn count(&self) -> usize {
        let learned = self.0.read().unwrap_or_else(PoisonError::into_inner);
        learned.as_ref().map_or(0, |masker| masker.known.len())
    }

    pub(super) fn find(&self, text: &[u8]) -> Vec<Found<'static>> {
        let learned = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let found = learned.iter().flat_map(|masker| masker.find(text));
        let keys = found.filter(|found| found.name == PROVIDER_KEY);
        keys.map(|found| Found { name: PROVIDER_KEY, range: found.range }).collect()
    }
}
