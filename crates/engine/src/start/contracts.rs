//! Finds the README contracts of a commit or of a folder.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use provost_core::Result;
use provost_core::contract::{Contracts, Level};
use provost_core::id::CommitId;
use provost_formats::Source;
use provost_formats::contract::{self, Found};
use provost_workspace::Repository;
use provost_workspace::in_place::Folder;

/// The contracts that `commit` has.
pub(crate) fn at_commit(repository: &Repository, commit: &CommitId) -> Result<Found> {
    let files = repository.files_at(commit)?;
    Ok(contract::read(&files, repository.read_chosen_at(commit, contract::is_source)?))
}

/// The contracts of the files under `root` that git would not ignore.
pub(crate) fn on_disk(root: &Path) -> Found {
    among(root, &Folder::around(root).files_under(root), None)
}

/// The contracts among `files`, which lie under `root`. `named` is a meta file, whatever its name.
pub(crate) fn among(root: &Path, files: &[String], named: Option<&str>) -> Found {
    let read = |path: &str| {
        // A link may lead to a secret, and a pipe would never end.
        root.join(path).symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
        let (file, mut bytes) = (File::open(root.join(path)).ok()?, Vec::new());
        file.take(Source::MOST_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
        Some((path.to_owned(), bytes))
    };
    let sources = files.iter().map(String::as_str).filter(|path| contract::is_source(path));
    contract::read(files, sources.chain(named).filter_map(read).collect())
}

/// The contracts that a run goes by, unless a fault may hide a ban. What counts for less is named.
pub(super) fn in_force(found: Found, notices: &mut Vec<String>) -> Result<Contracts> {
    super::validate::all_in_one(found.obstacles)?;
    let faults = found.problems.iter().filter_map(|it| Some(it.place.as_ref()?.to_string()));
    let faults = Vec::from_iter(faults);
    if !faults.is_empty() {
        notices.push(format!(
            "what is faulty in a meta file is passed over: {} (`provost check` says why)",
            super::few_of(&faults)
        ));
    }
    let prose = found.contracts.iter().flat_map(|contract| contract.prose());
    let places = prose.filter(|it| it.level > Level::Allowed).map(|it| it.said.place.to_string());
    let places: Vec<_> = places.collect();
    if !places.is_empty() {
        notices.push(format!(
            "scopes in prose are not enforceable: {} (`provost check` suggests paths)",
            super::few_of(&places)
        ));
    }
    Ok(found.contracts)
}
