//! Works out what a run that writes docs would write. It records nothing.

use std::path::{Component, Path, PathBuf};

use provost_core::plan::Task;
use provost_core::state::RunState;
use provost_core::writing::Writing;
use provost_core::{Error, Result};
use provost_workspace::Repository;

use super::target::Target;
use super::{Job, Request, inherit};
use crate::Engine;
use crate::docs::write::{Commission, DocsOrder};

impl Engine {
    /// What `order` comes to at the base of `request`, whose job is not looked at.
    ///
    /// The folders of `order` are taken as seen from where the user stands.
    pub fn commission_docs(&self, request: &Request, mut order: DocsOrder) -> Result<Commission> {
        let repository = Repository::discover(&request.dir)?;
        let start = Target::named(&repository, request.base.as_deref().unwrap_or("HEAD"))?.commit;
        self.validate(&repository, &start)?;
        for folder in &mut order.folders {
            *folder = from_top(repository.root(), &request.dir, folder)?;
        }
        let mut draft = self.draft(repository)?;
        let rules =
            self.rules(&draft.repository, &start, request.flags.clone(), &mut draft.notices)?;
        let base = draft.base(start, request.include_dirty, request.base.is_none())?;
        Commission::new(&draft.store, &base.tree, &rules.lane()?, &order)
    }
}

/// `folder` without dots, from the top of the repository. The base need not be what is on the disk.
fn from_top(root: &Path, dir: &Path, folder: &str) -> Result<String> {
    let mut whole = PathBuf::new();
    for part in dir.canonicalize().unwrap_or_else(|_| dir.to_owned()).join(folder).components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    let inside = whole.strip_prefix(root).map_err(|_| {
        Error::input(format!("`{folder}` is outside the repository"))
            .hint("name one of its folders, or `.` for the README at its top")
    })?;
    Ok(inside.to_string_lossy().into_owned())
}

impl Job {
    pub(super) fn writing(&self) -> Option<Box<Writing>> {
        let Self::Docs(docs) = self else { return None };
        Some(Box::new(docs.writing.clone()))
    }
}

/// The docs that are on the branch of `run`.
pub(super) fn standing(run: &RunState) -> Option<Box<Writing>> {
    let mut writing = run.spec.writing.clone()?;
    writing.pages.retain(|id, _| inherit::standing_tasks(run).any(|task| task.card.id == *id));
    Some(writing)
}

/// `writing`, with all its pages as those of `task`.
pub(super) fn handed(mut writing: Box<Writing>, task: &Task) -> Box<Writing> {
    let pages = std::mem::take(&mut writing.pages).into_values().flatten().collect();
    writing.pages.insert(task.id.clone(), pages);
    writing
}
