//! What `check` finds in a folder's README contracts.

use std::path::{Path, PathBuf};

use provost_core::Error;
use provost_formats::contract::Found;
use provost_workspace::Repository;
use provost_workspace::in_place::Folder;

use super::Findings;
use crate::start::contracts;

impl Findings {
    /// Adds the contracts under `root`. The meta file `named` need not be where a run looks.
    pub(super) fn add_contracts(&mut self, root: &Path, named: Option<&Path>) {
        let mut found = match named.map(|path| path.strip_prefix(root).map_err(|_| path)) {
            None => contracts::on_disk(root),
            Some(Ok(path)) => with(root, path),
            Some(Err(path)) => elsewhere(path),
        };
        self.warnings.extend(uncommitted(root, &found).into_iter().flatten());
        let files = found.files.into_iter().map(PathBuf::from);
        self.files.extend(files.filter(|it| !self.files.contains(it)).collect::<Vec<_>>());
        self.problems.append(&mut found.problems);
        self.warnings.append(&mut found.warnings);
    }
}

fn with(root: &Path, meta: &Path) -> Found {
    contracts::among(root, &Folder::around(root).files_under(root), meta.to_str())
}

/// A meta file of another tree, with its faults at its whole path.
fn elsewhere(path: &Path) -> Found {
    let folder = path.parent().unwrap_or(path);
    let own = match Repository::root_around(folder) {
        Ok(root) => path.strip_prefix(&root).ok().map(|meta| (with(&root, meta), meta)),
        Err(_) => None,
    };
    let name = Path::new(path.file_name().unwrap_or_default());
    let (mut found, meta) =
        own.unwrap_or_else(|| (contracts::among(folder, &[], name.to_str()), name));
    for faults in [&mut found.problems, &mut found.warnings] {
        faults.retain(|fault| fault.place.as_ref().is_some_and(|at| at.path == meta));
        faults.iter_mut().filter_map(|it| it.place.as_mut()).for_each(|at| at.path = path.into());
    }
    Found { files: vec![path.display().to_string()], ..found }
}

/// A warning for each contract that differs from the last commit's.
fn uncommitted(root: &Path, found: &Found) -> Option<Vec<Error>> {
    let repository = Repository::discover(root).ok()?;
    let committed = contracts::at_commit(&repository, &repository.resolve("HEAD").ok()?).ok()?;
    let (now, then) = (&found.contracts, &committed.contracts);
    let changed = now.iter().filter(|it| !then.iter().any(|old| old == *it));
    let removed = then.iter().filter(|old| !now.iter().any(|it| it.file() == old.file()));
    let warning = |words: &str, file: &str| Error::input(words).at(file, None);
    let changed = changed
        .map(|it| warning("a run goes by this contract only as far as it is committed", it.file()));
    let removed = removed
        .map(|it| warning("a run goes by this contract until its removal is committed", it.file()));
    Some(changed.chain(removed).collect())
}
