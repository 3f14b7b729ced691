//! The gate of Code-API-Design: OpenAPI documents are valid, and break no client of the base's.

mod api;
mod breaking;
mod files;
mod fit;
mod form;
mod grammar;
mod node;
mod schema_grammar;
mod search;
mod valid;
mod yaml;

use provost_core::Result;
use provost_core::kpi::{Evidence, Kpi, Operator};

use self::api::Api;
pub use self::files::Contents;
use self::search::Documents;
use crate::Work;

const VALID: &str = "openapi_valid";
const BREAKING: &str = "breaking_changes";
const NO_DOCUMENT: &str = "no OpenAPI document was found; name it with `openapi` under [gates]";

pub(crate) fn measure(work: &Work<'_>) -> Result<Vec<Kpi>> {
    if !work.calls_for(&[VALID, BREAKING]) {
        return Ok(Vec::new());
    }
    let mut old = Documents::of(work, &work.base.tree, &[])?;
    let mut new = Documents::of(work, work.tree, &old.paths)?;
    if work.lane.gates.openapi.is_none() {
        search::narrow(&mut old, &mut new, work.changes);
    }
    let kpis = [validity(&new), breakage(&old, &new)];
    Ok(kpis.into_iter().filter(|kpi| work.calls_for(&[&kpi.name])).collect())
}

/// `openapi_valid` of the document at `path` among `files`.
pub fn validate(path: &str, files: &Contents) -> Result<Kpi> {
    Ok(validity(&Documents::one(path, files)?))
}

/// `breaking_changes` of the document at `path`, between two sets of files.
pub fn compare(path: &str, old: &Contents, new: &Contents) -> Result<Kpi> {
    Ok(breakage(&Documents::one(path, old)?, &Documents::one(path, new)?))
}

fn validity(documents: &Documents) -> Kpi {
    if documents.paths.is_empty() {
        return Kpi::not_measured(VALID, (Operator::AtLeast, 1.0), NO_DOCUMENT);
    }
    let (mut faults, mut remarks) = (Vec::new(), Vec::new());
    for root in documents.paths.iter().filter_map(|path| documents.files.root(path)) {
        match root.map(|root| valid::check(&documents.files, root)) {
            Ok(found) => {
                faults.extend(found.faults);
                remarks.extend(found.remarks);
            }
            Err(fault) => faults.push(fault.clone()),
        }
    }
    let names = documents.names();
    let detail = match (faults.len(), remarks.len()) {
        (0, 0) => format!("{names}: valid"),
        (0, remarks) => format!("{names}: valid, with {}", counted(remarks, "remark")),
        (faults, _) => format!("{names}: {}", counted(faults, "fault")),
    };
    let remarks =
        remarks.into_iter().map(|it| Evidence { text: format!("remark: {}", it.text), ..it });
    Kpi::holds(VALID, faults.is_empty(), detail).with(faults).with(remarks)
}

fn breakage(old: &Documents, new: &Documents) -> Kpi {
    let not_measured = |why: &str| Kpi::not_measured(BREAKING, (Operator::AtMost, 0.0), why);
    if old.paths.is_empty() && new.paths.is_empty() {
        return not_measured(NO_DOCUMENT);
    }
    let (mut found, mut compared) = (Vec::new(), 0);
    for path in &old.paths {
        let Some(Ok(document)) = old.files.root(path) else { continue };
        let before = Api { files: &old.files, document };
        compared += 1;
        let heirs: Vec<_> = match new.paths.contains(path) {
            true => vec![path],
            false => new.paths.iter().filter(|path| !old.paths.contains(path)).collect(),
        };
        let mut outcomes = Vec::new();
        for root in heirs.into_iter().filter_map(|path| new.files.root(path)) {
            match root {
                Ok(document) => {
                    outcomes.push(breaking::between(before, Api { files: &new.files, document }));
                }
                Err(fault) => {
                    return not_measured(&format!("{} cannot be read", fault.path));
                }
            }
        }
        // A document that moved is the new one that keeps most of it.
        let removed = || vec![Evidence::new(path, None, "the document was removed")];
        found.extend(outcomes.into_iter().min_by_key(Vec::len).unwrap_or_else(removed));
    }
    let detail = match (compared, found.len()) {
        (0, _) => "the base has no readable document to break".to_owned(),
        (_, 0) => format!("nothing breaks a client of the base's {}", old.names()),
        (_, count) => {
            format!("{} to the base's {}", counted(count, "breaking change"), old.names())
        }
    };
    Kpi::none_of(BREAKING, found.len(), detail).with(found)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
