//! The routes that programs use.

pub(crate) mod runs;
