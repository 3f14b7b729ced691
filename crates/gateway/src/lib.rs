//! Internal to Provost: the door to the models.
//!
//! A [`Gateway`] holds the real keys. Each attempt gets a [`Session`], which the built-in agent
//! calls directly and other programs reach over HTTP. Either way a call is masked, priced at its
//! worst, reserved, forwarded and settled by the same code.

mod call;
mod cloud;
mod connector;
mod dialect;
mod download;
mod egress;
mod exchanges;
mod failure;
mod generation;
mod github;
#[cfg(any(test, feature = "invariants"))]
pub mod invariants;
mod limit;
mod listen;
mod outline;
mod providers;
mod quote;
mod rapl;
mod refusal;
mod route;
mod serve;
mod session;
mod sse;
mod tighten;
mod told;
mod tools;
pub mod transcript;
mod tuning;
mod upstream;
mod webhook;
mod written;

pub use connector::Outbound;
pub use dialect::Dialect;
pub use download::{download, download_showing};
pub use egress::{Network, Proxy, Registries, Setback};
pub use failure::CallError;
pub use github::{Github, INSIDERS, Issue, Proposal, read_issue};
pub use providers::Providers;
pub use serve::{BODY_LIMIT, Serving};
pub use session::{Gateway, Session};
pub use tools::ToolServer;
pub use webhook::{Receiver, Undelivered};
