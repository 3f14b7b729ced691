//! A project's own docs: checking them, and writing them.

mod check;
pub(crate) mod write;
