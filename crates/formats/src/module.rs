//! Module specs, in any dialect, from YAML or Markdown.

mod find;
mod idempotency;
mod mentions;
mod paths;
mod sections;
mod sheet;

use provost_core::module::ModuleSpec;
use provost_core::{Error, Result};

pub use self::paths::Workspace;
use self::sheet::Sheet;
use crate::Source;

/// The size of the largest file of specs.
pub const MOST_BYTES: usize = 1 << 20;
/// How many modules one file may define.
const MOST_MODULES: usize = 100;

/// One module of a file, as far as it could be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Read {
    /// What it says. The id is empty if it has none that can be used.
    pub spec: ModuleSpec,
    /// What keeps it from being built.
    pub blockers: Vec<Error>,
    /// What its author may want to know.
    pub warnings: Vec<Error>,
}

/// The modules that a file defines. A file of some other kind has none.
pub fn read(source: &Source, workspace: &Workspace<'_>) -> Result<Vec<Read>> {
    if source.text().len() > MOST_BYTES {
        return Err(too_large().at(source.path(), Some(1)));
    }
    let found = find::modules(source)?;
    if let Some(extra) = found.get(MOST_MODULES) {
        let error = Error::input(format!("the file defines more than {MOST_MODULES} modules"));
        return Err(source.locate(error.hint("split it into several files"), extra.document.line));
    }
    Ok(found.iter().map(|found| Sheet::new(source, found).read(workspace)).collect())
}

/// The error for a file that is over [`MOST_BYTES`].
pub fn too_large() -> Error {
    Error::input("the file is larger than 1 MiB, the limit for module specs")
        .hint("check that it is the right file, or split it")
}

/// Whether a text was meant to hold a spec, though it may not be readable.
pub fn is_meant(text: &str) -> bool {
    text.lines().any(|line| {
        let key = find::key_of(line.trim_start_matches([' ', '\t', '-'])).unwrap_or_default();
        matches!(key.as_str(), "moduleid" | "allowednewfiles" | "moduleblock")
            || key == "module" && line.trim_end().eq_ignore_ascii_case("module:")
    })
}
