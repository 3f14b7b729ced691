//! `provost docs check`: the docs of the working tree, held against its code.

use std::fs;
use std::path::{Path, PathBuf};

use provost_core::{Error, Result};
use provost_gates::docs::{self, Project};
use provost_workspace::Repository;
use provost_workspace::in_place::Folder;

use crate::start::contracts;
use crate::{Engine, Findings};

impl Engine {
    /// Checks the project that `dir` lies in, and tells what it finds in `only`, or else anywhere.
    pub fn check_docs(&self, dir: &Path, only: &[PathBuf]) -> Result<Findings> {
        let folder = Folder::around(dir);
        let root = folder.root();
        let only: Vec<_> =
            only.iter().map(|path| inside(root, dir, path)).collect::<Result<_>>()?;
        let mut paths =
            Repository::working_files(root).unwrap_or_else(|_| folder.files_under(root));
        // Git also lists what was deleted since the last commit.
        paths.retain(|path| root.join(path).symlink_metadata().is_ok());

        let found = contracts::among(root, &paths, None);
        let report =
            docs::check(&Project::read(paths, |path| read(&root.join(path))), &found.contracts);

        let is_asked = |path: &Path| only.is_empty() || only.iter().any(|it| path.starts_with(it));
        let is_of_it = |fault: &Error| fault.place.as_ref().is_none_or(|at| is_asked(&at.path));
        let mut findings = Findings::default();
        findings.files.extend(report.pages.into_iter().chain(found.files).map(PathBuf::from));
        findings.files.retain(|path| is_asked(path));
        findings.files.sort();
        findings.files.dedup();
        findings
            .problems
            .extend(found.problems.into_iter().chain(report.problems).filter(is_of_it));
        findings
            .warnings
            .extend(found.warnings.into_iter().chain(report.warnings).filter(is_of_it));
        Ok(findings)
    }
}

/// `path`, as given in `dir`, from the project's `root`.
fn inside(root: &Path, dir: &Path, path: &Path) -> Result<PathBuf> {
    let real = dir.join(path).canonicalize().ok().zip(root.canonicalize().ok());
    let inside = real.and_then(|(path, root)| Some(path.strip_prefix(root).ok()?.to_owned()));
    inside.ok_or_else(|| {
        Error::input(format!("the project has no {}", path.display()))
            .hint("name a page or a folder of it, or nothing to check it all")
    })
}

/// A link may lead to a secret, and a pipe would never end.
fn read(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= Project::MOST_BYTES)?;
    fs::read(path).ok()
}
