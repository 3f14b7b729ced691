//! Lends out a run's workspaces by number, so that checkouts are reused.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The numbers of the workspaces that are in use.
#[derive(Debug, Clone, Default)]
pub(crate) struct Slots {
    used: Arc<Mutex<BTreeSet<u32>>>,
    first: u32,
}

/// The use of one workspace, which ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) number: u32,
    /// `None` while an unfinished attempt lives in the workspace.
    slots: Option<Slots>,
}

impl Slots {
    /// Slots of which unfinished attempts hold `held`.
    pub(crate) fn holding(held: impl IntoIterator<Item = u32>) -> Self {
        Self { used: Arc::new(Mutex::new(held.into_iter().collect())), first: 0 }
    }

    /// Slots that leave the numbers below `first` to others.
    pub(crate) fn starting_at(first: u32) -> Self {
        Self { first, ..Self::default() }
    }

    /// The workspace that the caller's attempt holds, or else the first free one.
    pub(crate) fn lease(&self, held: Option<u32>) -> Lease {
        let mut used = self.used();
        let number = held
            .or_else(|| (self.first..).find(|number| !used.contains(number)))
            .unwrap_or_default();
        used.insert(number);
        Lease { number, slots: held.is_none().then(|| self.clone()) }
    }

    fn used(&self) -> MutexGuard<'_, BTreeSet<u32>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lease {
    /// Keeps the workspace out of use after this lease, for an attempt that may be resumed.
    pub(crate) fn hold(&mut self) {
        self.slots = None;
    }

    /// Undoes [`hold`](Self::hold).
    pub(crate) fn let_go(&mut self, slots: &Slots) {
        self.slots = Some(slots.clone());
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(slots) = &self.slots {
            slots.used().remove(&self.number);
        }
    }
}
