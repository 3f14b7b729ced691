//! Internal to Provost: fixtures for its tests.

#![allow(clippy::unwrap_used, reason = "a fixture that cannot be built fails its test")]

mod clerk;
mod embedder;
mod leftovers;
mod mutants;
mod postgres;
pub mod real;
mod repo;
mod temporal;

pub use clerk::Clerk;
pub use embedder::write_embedder;
pub use leftovers::{Holdings, Leftovers};
pub use mutants::try_mutants;
pub use postgres::Postgres;
pub use repo::Repo;
pub use temporal::Temporal;
