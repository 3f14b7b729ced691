//! What `provost docs write` adds to a task's steps: drafts to start from, and their gates.

use provost_core::Result;
use provost_core::event::Event;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::workflow::outcome;
use provost_gates::kept;
use provost_workspace::Store;

use super::{Cut, Findings, Step};
use crate::docs::write::Drafts;

impl Step {
    /// Whether the task has drafts, and its work does not hold them yet.
    pub(super) fn awaits_drafts(&self) -> bool {
        self.pages().is_some() && self.task.tree == self.task.base.tree
    }

    /// An attempt that starts from the drafts. Where only facts have changed, they are the work.
    pub(super) async fn attempt_on_drafts(
        &self,
        findings: &mut Findings,
    ) -> Result<&'static str, Cut> {
        let mut step = self.clone();
        if let Some(drafts) = self.with_drafts(&self.task.base.tree, |_, it| Ok(it)).await? {
            if !drafts.need_prose() && self.task.gated.is_none() {
                findings.events.push(Event::Checkpoint { tree: drafts.tree });
                return Ok(outcome::SUCCESS);
            }
            crate::fleet::cargo::send_tree(&self.run, &self.task, &drafts.tree).await?;
            step.task.tree = drafts.tree;
        }
        step.resume_baseline().await?;
        step.attempt(findings).await
    }

    /// What has become of the drafts on `base` in `tree`.
    pub(super) async fn writing_kpis(&self, base: &TreeId, tree: &TreeId) -> Result<Vec<Kpi>> {
        let (from, to) = (base.clone(), tree.clone());
        let is_guarded = self.lane().kpis.iter().any(|it| it.name == kept::TEXT_KEPT);
        let measure = move |store: &Store, drafts: Drafts| {
            let kept = (!is_guarded).then(|| kept::text_kept(store, &from, &to)).transpose()?;
            Ok([Vec::from_iter(kept), drafts.measure(store, &to)?].concat())
        };
        let mut kpis = self.with_drafts(base, measure).await?.unwrap_or_default();
        // The branch of a follow-up may hold the user's own edits.
        kpis.retain(|kpi| kpi.name != kept::FACTS_CHANGED || self.run.spec.sequel().is_none());
        Ok(kpis)
    }

    fn pages(&self) -> Option<&Vec<String>> {
        self.run.spec.writing.as_ref()?.pages.get(&self.task.card.id)
    }

    async fn with_drafts<T: Send + 'static>(
        &self,
        base: &TreeId,
        work: impl FnOnce(&Store, Drafts) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some((writing, pages)) = self.run.spec.writing.clone().zip(self.pages().cloned())
        else {
            return Ok(None);
        };
        let (base, hidden) = (base.clone(), self.forbidden());
        let drafted = move |store: &Store| Drafts::new(store, &base, (&writing, &pages), &hidden);
        self.run.git(move |store| work(store, drafted(store)?)).await.map(Some)
    }
}
