//! Remembers the latest listings of trees. Each gate asks for the same few, and none ever changes.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use provost_core::Result;

use crate::objects::Entry;

const MOST_KEPT: usize = 8;

/// The arguments of `ls-tree`, and what it listed.
type Listing = (Vec<String>, Vec<Entry>);

/// A memory that its clones share.
#[derive(Clone, Default)]
pub(crate) struct Listings(Arc<Mutex<VecDeque<Listing>>>);

impl Listings {
    /// What `list` gives for `args`, which begin with a tree. A name that can move is not kept.
    pub(crate) fn of(
        &self,
        args: &[&str],
        list: impl FnOnce() -> Result<Vec<Entry>>,
    ) -> Result<Vec<Entry>> {
        if !args.iter().find(|arg| !arg.starts_with('-')).is_some_and(|tree| is_id(tree)) {
            return list();
        }
        if let Some((_, entries)) = self.kept().iter().find(|(asked, _)| asked == args) {
            return Ok(entries.clone());
        }
        let entries = list()?;
        let mut kept = self.kept();
        kept.push_front((args.iter().map(|&arg| arg.to_owned()).collect(), entries.clone()));
        kept.truncate(MOST_KEPT);
        Ok(entries)
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Listing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Listings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listings").finish_non_exhaustive()
    }
}

fn is_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
