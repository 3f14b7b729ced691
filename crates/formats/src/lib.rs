//! Internal to Provost: turns the files that users write into `core` types.
//!
//! It is handed bytes and opens no file, and every error that it gives has a file and a line.

pub mod broker;
pub mod catalog;
pub mod connectors;
pub mod contract;
pub mod dependencies;
pub mod dotenv;
pub mod history;
pub mod hosts;
pub mod json;
pub mod knowledge;
pub mod lane;
pub mod module;
pub mod needs;
pub mod pack;
pub mod peg;
pub mod plan;
mod plugins;
pub mod policy;
pub mod prd;
pub mod profile;
pub mod providers;
pub mod registries;
pub mod score;
pub mod serve;
pub mod settings;
mod source;
pub mod starter;
pub mod suites;
pub mod templates;
pub mod todo;
mod tree;
pub mod workflow;

pub use self::source::Source;
