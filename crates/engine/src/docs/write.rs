//! `provost docs write`: drafts pages from templates and the code, and measures what an agent makes of them.
//!
//! A draft is a function of a tree and the run's [`Writing`], so none is stored.

mod commission;
mod draft;
mod facts;
mod markup;
mod meta;
mod owners;
mod subsystems;
mod survey;

use std::collections::BTreeMap;

use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::lane::Forbidden;
use provost_core::writing::Writing;
use provost_core::{Error, Result};
use provost_gates::docs::Project;
use provost_gates::kept::{self, Page, Role};
use provost_workspace::Store;

pub use self::commission::{Commission, DocsJob, DocsOrder, Drafted, Hierarchy};
use self::survey::Survey;

/// The files of one task as its agent first finds them.
pub(crate) struct Drafts {
    /// The task's base, with them in it.
    pub(crate) tree: TreeId,
    texts: BTreeMap<String, String>,
}

impl Drafts {
    /// Those of `pages` on `base`.
    pub(crate) fn new(
        store: &Store,
        base: &TreeId,
        (writing, pages): (&Writing, &[String]),
        hidden: &Forbidden,
    ) -> Result<Self> {
        let survey = Survey::of(store, base, hidden)?.expecting(pages, writing.clone());
        let saved = store.read_all(base, pages.iter().map(String::as_str))?;
        let mut files = BTreeMap::new();
        for page in pages {
            let drafts = survey.draft(page, saved.get(page).map_or(&[], Vec::as_slice))?;
            files.extend(drafts.into_iter().map(|(path, text)| (path, text.into_bytes())));
        }
        Ok(Self { tree: store.with_files(base, &files)?, texts: kept::texts(files)? })
    }

    /// Whether they ask an agent for anything.
    pub(crate) fn need_prose(&self) -> bool {
        self.texts.values().any(|text| Page::new(text).positions(Role::Request).next().is_some())
    }

    /// What has become of them in `tree`.
    ///
    /// A fault that the drafts have too is in a person's text, which the agent may not change.
    pub(crate) fn measure(&self, store: &Store, tree: &TreeId) -> Result<Vec<Kpi>> {
        let files = kept::texts(store.read_all(tree, self.texts.keys().map(String::as_str))?)?;
        let mut kpis = Vec::from(kept::finished(&self.texts, &files));
        let found = self.problems(store, tree)?;
        let mut earlier =
            if found.is_empty() { Vec::new() } else { self.problems(store, &self.tree)? };
        let (old, new): (Vec<_>, Vec<_>) = found.into_iter().partition(|problem| {
            let is_same = |it: &Evidence| it.path == problem.path && it.text == problem.text;
            earlier.iter().position(is_same).map(|at| earlier.swap_remove(at)).is_some()
        });
        let detail = match new.len() {
            0 => "what was written passes `docs check`".to_owned(),
            count => format!("faults that `docs check` finds in what was written: {count}"),
        };
        kpis.push(Kpi::none_of("docs_problems", new.len(), detail).with(new));
        // In an unfinished draft, each open request is such a fault.
        if !old.is_empty() && !kpis.iter().any(Kpi::blocks) {
            let detail = "`docs check` finds faults in the text that was kept";
            kpis.push(Kpi::none_of("docs_problems_kept", old.len(), detail).with(old).advisory());
        }
        Ok(kpis)
    }

    /// What `docs check` finds in these files of `tree`.
    fn problems(&self, store: &Store, tree: &TreeId) -> Result<Vec<Evidence>> {
        let (project, contracts) = (Project::at(store, tree)?, survey::contracts(store, tree)?);
        let own = |problem: Error| {
            let place = problem.place?;
            let path = place.path.to_str().filter(|path| self.texts.contains_key(*path))?;
            Some(Evidence::new(path, place.line, problem.message))
        };
        Ok(provost_gates::docs::check(&project, &contracts)
            .problems
            .into_iter()
            .filter_map(own)
            .collect())
    }
}
