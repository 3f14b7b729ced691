//! The workspace, tested through git and the file system.
#![allow(clippy::unwrap_used)]

mod bundle;
mod capture;
mod checkout;
mod fixture;
mod invariants;
mod merge;
mod overlay;
mod patch;
mod rebase;
mod repository;
mod store;
