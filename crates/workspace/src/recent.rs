//! Remembers git's latest answers about trees. Each gate asks for the same few, and none changes.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MOST_KEPT: usize = 8;

/// The arguments of a call, and its answer.
type Answer<T> = (Vec<String>, T);

/// A memory that its clones share. What was asked for longest ago is forgotten first.
pub(crate) struct Recent<T>(Arc<Mutex<VecDeque<Answer<T>>>>);

impl<T: Clone> Recent<T> {
    pub(crate) fn get(&self, args: &[&str]) -> Option<T> {
        let mut kept = self.kept();
        let at = kept.iter().position(|(asked, _)| asked == args)?;
        let found = kept.remove(at)?;
        let answer = found.1.clone();
        kept.push_front(found);
        Some(answer)
    }

    /// Keeps an answer, unless one of the `args` is a name that can move, such as `HEAD`.
    pub(crate) fn keep(&self, args: &[&str], answer: &T) {
        if args.iter().all(|arg| arg.starts_with('-') || is_id(arg)) {
            let mut kept = self.kept();
            kept.push_front((args.iter().map(|&arg| arg.to_owned()).collect(), answer.clone()));
            kept.truncate(MOST_KEPT);
        }
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Answer<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Recent<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> fmt::Debug for Recent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recent").finish_non_exhaustive()
    }
}

/// Whether `name` is the whole id of an object.
pub(crate) fn is_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
