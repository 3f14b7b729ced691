//! Holds a project's docs against its code: as a whole for `docs check`, and change by change as
//! a gate.

mod api;
mod check;
mod code;
mod environment;
mod gate;
mod lines;
mod links;
mod page;
mod paths;
mod project;
mod sections;
mod signature;
mod symbols;
mod template;
mod variables;

pub use self::api::Symbol;
pub use self::check::{Report, check};
pub use self::gate::measure;
pub use self::project::Project;
pub use self::template::{Section, Template, gist};
pub use self::variables::Variable;
