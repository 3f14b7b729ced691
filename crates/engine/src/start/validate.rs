//! Validates a user's files: those of the working tree for `check`, those of the base commit for a
//! run. Both go through [`Findings::of`].

mod contracts;
mod files;
mod findings;
mod packs;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use provost_core::id::CommitId;
use provost_core::{Error, Result};
use provost_formats::peg::Folder;
use provost_workspace::Repository;

use self::files::{File, Kind, Owner};
pub use self::findings::Findings;
use crate::{Engine, Library};

impl Engine {
    /// Checks the user's own files and those of the repository or folder at `path`, as they are on
    /// the disk, and all of a PEG folder. Where `path` is a file, it reports on that one alone.
    pub fn check(&self, dir: &Path, path: Option<&Path>) -> Result<Findings> {
        let given = path.unwrap_or(Path::new(""));
        let target = dir.join(given).canonicalize().map_err(|cause| {
            Error::input(format!("cannot read it: {cause}")).at(given, None).hint("check the path")
        })?;
        let folder = if target.is_dir() { &target } else { dir };
        let repository = Repository::discover(folder).ok();
        let outside = folder.parent().filter(|_| folder.ends_with(".provost")).unwrap_or(folder);
        let root = &Repository::root_around(folder).unwrap_or_else(|_| outside.to_owned());
        let mut files = files::of_user(&self.home);
        files.extend(files::on_disk(root));
        let within = if target.is_dir() { given } else { given.parent().unwrap_or(given) };
        let peg = Library::find(dir, Some(within)).ok().filter(Library::is_peg).map(|it| it.peg());
        let is_pegs = peg.iter().flat_map(Folder::paths).any(|path| path == given);
        let named = (!target.is_dir()).then(|| match is_pegs {
            true => given.to_owned(),
            false => files::name(&mut files, root, &target),
        });

        let mut findings = Findings::of(&files);
        match &named {
            None => findings.add_contracts(root, None),
            Some(path) if is_contract(&files, path) => {
                findings.add_contracts(root, Some(&target));
            }
            Some(_) => {}
        }
        if let Some(peg) = peg {
            findings.files.extend(peg.paths().map(Path::to_owned));
            findings.problems.extend(peg.faults().cloned());
            findings.warnings.extend(peg.warnings);
        }
        let trusted = repository.as_ref().and_then(|it| self.warn(it, &files, &mut findings).ok());
        for (path, keys) in std::mem::take(&mut findings.untrusted) {
            if !trusted.as_ref().is_some_and(|trusted| trusted.contains(&path)) {
                let keys = Vec::from_iter(keys).join(" and ");
                let words = format!("it sets {keys}, which counts only after `provost trust`");
                findings.warnings.push(Error::input(words).at(path, None));
            }
        }
        if let Some(named) = named {
            findings.keep_to(&named);
        }
        let masker = self.masker_at(root);
        for fault in findings.problems.iter_mut().chain(&mut findings.warnings) {
            *fault = masker.mask_error(fault.clone());
        }
        Ok(findings)
    }

    /// Fails unless all the files that a run at `commit` would go by are valid.
    pub(super) fn validate(&self, repository: &Repository, commit: &CommitId) -> Result<()> {
        let mut files = files::of_user(&self.home);
        files.extend(files::at_commit(repository, commit)?);
        // A profile is read when it is used, and a fault in it holds up no other agent.
        let in_profile = |fault: &Error| {
            let path = fault.place.as_ref().map(|place| &place.path);
            files.iter().any(|file| file.kind == Kind::Profile && Some(&file.path) == path)
        };
        all_in_one(Findings::of(&files).problems.into_iter().filter(|it| !in_profile(it)))
    }

    /// Warns of the files that differ from the last commit, and returns those that are trusted.
    fn warn(
        &self,
        repository: &Repository,
        files: &[File],
        findings: &mut Findings,
    ) -> Result<BTreeSet<PathBuf>> {
        let head = repository.resolve("HEAD").ok();
        let committed = head.map(|head| files::at_commit(repository, &head)).transpose()?;
        let committed = committed.unwrap_or_default();
        let mut committed: BTreeMap<_, _> =
            committed.iter().map(|it| (&it.path, it.text())).collect();
        let mut same = BTreeSet::new();
        for file in files.iter().filter(|file| file.owner == Owner::Repository) {
            if committed.remove(&file.path) == Some(file.text()) {
                same.insert(file.path.clone());
            } else {
                let words = "a run goes by this file only as far as it is committed";
                findings.warnings.push(Error::input(words).at(&file.path, None));
            }
        }
        for path in committed.into_keys() {
            let words = "a run goes by this file until its removal is committed";
            findings.warnings.push(Error::input(words).at(path, None));
        }
        let trust = self.review_trust(repository.root())?;
        for grant in trust.grants.into_iter().filter(|grant| same.contains(&grant.file)) {
            findings.untrusted.entry(grant.file).or_insert_with(|| BTreeSet::from([grant.key]));
        }
        Ok(if trust.trusted { same } else { BTreeSet::new() })
    }
}

fn is_contract(files: &[File], path: &Path) -> bool {
    files.iter().any(|file| file.path == path && file.kind == Kind::Contract)
}

/// Fails with the first of `problems`, and the others in its hint.
pub(super) fn all_in_one(problems: impl IntoIterator<Item = Error>) -> Result<()> {
    let mut problems = problems.into_iter();
    let Some(mut first) = problems.next() else { return Ok(()) };
    for Error { message, place, hint, .. } in problems {
        let place = place.map(|place| format!(", at {place}")).unwrap_or_default();
        let hint = hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
        first.hint.get_or_insert_default().push_str(&format!("\nalso{place}: {message}{hint}"));
    }
    Err(first)
}
