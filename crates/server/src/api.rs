//! The routes that programs use.

pub(crate) mod lux;
pub(crate) mod pas;
pub(crate) mod plms;
pub(crate) mod runs;
