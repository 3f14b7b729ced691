//! The one engine that decides tool calls, commands, paths, hosts and models.
//!
//! A lane and the [`Policy`] rules of L9 files compile into a [`Rulebook`], whose first matching
//! rule decides. Its last rule denies everything. README contracts then narrow what it lets be written.

mod command;
mod condition;
mod decision;
mod query;
mod request;
mod rule;
mod rulebook;
pub mod thread;

pub use self::condition::{Condition, Expression, Test};
pub use self::decision::{Decision, Judgement, Outcome};
pub use self::request::{Access, Action, Request};
pub use self::rule::{Effect, Ground, Origin, Policy};
pub use self::rulebook::{Exempt, Party, Rulebook};
