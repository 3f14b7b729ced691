//! Holds a spec against a repository: the contracts that bind the module, and what blocks it.
//!
//! The code is the truth. Where it leaves a choice, the spec decides, then the context pack, and
//! the defaults come last.

mod class;
mod code;
mod dedupe;
mod executor;
mod files;
mod identity;
mod models;
mod pack;

use provost_core::Error;
use provost_core::module::{ContractChange, Extraction, ModuleSpec};
use provost_index::view::View;

use self::code::Code;
pub use self::identity::NORMALISATION;
use self::pack::ContextPack;
pub use self::pack::{ContextFile, is_context_file};
use super::python;

/// A tree, as all the modules for it see it.
pub struct Ground<'a> {
    code: Code<'a>,
    pack: ContextPack<'a>,
    /// Where its code tells tools apart by name, which blocks every module.
    misuses: Vec<Error>,
}

/// What holding one spec against a tree gives.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bound {
    /// The contracts, as far as they are clear.
    pub extraction: Extraction,
    /// What keeps the module from being built.
    pub blockers: Vec<Error>,
    /// What its author may want to know.
    pub warnings: Vec<Error>,
}

impl<'a> Ground<'a> {
    /// The tree of `view`, with the files of its context pack.
    pub fn new(view: &'a View, context: &'a [ContextFile]) -> Self {
        let code = Code::new(view);
        Self { misuses: identity::in_code(&code), code, pack: ContextPack::new(context) }
    }

    /// Whether it has any Python to hold a spec against.
    pub fn has_code(&self) -> bool {
        self.code.files().next().is_some()
    }

    /// Extracts the contracts of one module.
    pub fn bind(&self, spec: &ModuleSpec) -> Bound {
        let mut bound = unbound(spec);
        bound.extraction.context_files = self.pack.paths().map(str::to_owned).collect();
        files::check(self, spec, &mut bound);
        models::extract(self, spec, &mut bound);
        dedupe::extract(self, spec, &mut bound);
        executor::extract(self, spec, &mut bound);
        bound.blockers.extend_from_slice(&self.misuses);
        bound
    }
}

/// What can be said of a spec with no repository at hand.
pub fn unbound(spec: &ModuleSpec) -> Bound {
    Bound { blockers: identity::in_spec(spec), ..Bound::default() }
}

impl Bound {
    /// Notes that the repository is not as assumed, as a warning at a line of the spec too.
    fn differs(&mut self, (spec, line): (&ModuleSpec, usize), change: [&str; 3]) {
        let [assumed, found, adaptation] = change.map(str::to_owned);
        self.warnings.push(at(spec, line, &found).hint(&adaptation));
        self.extraction.changes.push(ContractChange { assumed, found, adaptation });
    }
}

/// A remark at a line of the spec.
fn at(spec: &ModuleSpec, line: usize, message: impl Into<String>) -> Error {
    Error::input(message).at(&spec.path, Some(line))
}

/// A piece of code on one line, cut to what a message has room for.
fn brief(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    text.char_indices().nth(100).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}
