//! Internal to Provost: git and patches.
//!
//! A [`Repository`] is the user's, and is only read. A [`Store`] is one run's own git directory. A
//! [`Workspace`] is a checkout that an agent may do anything to, so git never runs with a directory,
//! hook, filter or setting from inside one.

mod ancestry;
mod branch;
mod bundle;
mod capture;
mod commit;
mod compare;
mod disk;
mod edit;
mod git;
mod gitdir;
mod history;
mod hooks;
mod hunks;
mod ignores;
pub mod in_place;
mod installed;
mod lfs;
mod manifest;
mod merge;
mod mirror;
mod note;
mod objects;
pub mod patch;
mod programs;
mod publish;
mod push;
mod range;
mod rebase;
mod recent;
mod repository;
mod revert;
mod secrets;
mod snapshot;
mod stand_in;
mod store;
mod veil;
mod workspace;

pub use branch::Moved;
pub use bundle::{Freight, ReadBlob, Tips};
pub use hooks::Hook;
pub use hunks::Hunk;
pub use merge::{Conflicts, Merged};
pub use programs::{git_version, lfs_version};
pub use push::Remote;
pub use rebase::Transplant;
pub use repository::{Identity, Repository};
pub use store::Store;
pub use workspace::Workspace;
