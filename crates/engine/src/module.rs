//! Module specs: holds them against a repository, with no model and no run.

mod check;
mod specs;

pub use self::check::{Checked, Module};
