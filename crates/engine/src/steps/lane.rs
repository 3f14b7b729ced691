//! What a task's lane adds to its steps: words for the agent, a narrower checkout, and KPIs.

use provost_core::Result;
use provost_core::bounds;
use provost_core::change::Change;
use provost_core::event::Event;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::lane::{Delivery, Forbidden, spec_for};
use provost_core::state::RunState;
use provost_workspace::Workspace;

use super::{Findings, Step, brief};
use crate::slots::Lease;

impl Step {
    pub(super) fn only_reports(&self) -> bool {
        self.lane().delivers == Delivery::Report
    }

    /// The task, its lane's rules, and the reports of the tasks that it follows.
    pub(super) async fn assignment(&self) -> Result<String> {
        if self.lane().plans() {
            let brief = vec![self.planners_brief().await?];
            let parts = [brief, self.contracted().await?, self.known().await?];
            return Ok(parts.concat().join("\n\n"));
        }
        let task = &self.task;
        let (before, pending) = self.tests_before().await?;
        let mut parts = vec![brief::task(&self.run.spec.plan, task, before.as_ref())];
        parts.extend(pending);
        parts.extend(self.module_briefs());
        parts.extend(self.lane().briefing());
        parts.extend(self.contracted().await?);
        parts.extend(self.known().await?.into_iter().chain(self.how_to_propose()));
        parts.extend(crate::needs::briefing(&self.run.spec.needs));
        if self.lane().delivers == Delivery::Implementation {
            let tree = task.base.tree.clone();
            let files = self.run.git(move |store| store.files(&tree)).await?;
            parts.extend(
                spec_for(&task.card.goal, &files).map(|spec| format!("The spec is {spec}.")),
            );
        }
        let deps = task.card.deps.clone();
        let reports = move |state: &RunState| {
            let report = |id| Some((id, state.report(state.task(id)?)?));
            let reports = deps.iter().filter_map(|id| report(id.as_str()));
            reports
                .map(|(id, text)| format!("The task `{id}` reported:\n{text}"))
                .collect::<Vec<_>>()
        };
        parts.extend(self.run.journal.read(reports).await?);
        parts.extend(self.todo_briefing());
        Ok(parts.join("\n\n"))
    }

    /// Makes the leased workspace a checkout of the task's work, less what its lane hides.
    pub(super) async fn check_out_for_agent(&self, lease: &Lease) -> Result<Workspace> {
        let (name, branch) = (lease.number.to_string(), self.run.spec.branch.clone());
        let (head, tree) = (self.task.head().commit.clone(), self.task.tree.clone());
        let forbidden = self.forbidden();
        self.run
            .git(move |store| {
                let workspace = store.workspace(&name)?;
                workspace.reset_hiding(&head, &tree, &branch, &forbidden)?;
                Ok(workspace)
            })
            .await
    }

    pub(super) fn forbidden(&self) -> Forbidden {
        Forbidden::new(&self.lane().forbidden)
    }

    /// What the task's class demands of the `changes` that lead from `from` to `to`.
    pub(super) async fn class_kpis(
        &self,
        from: &TreeId,
        to: &TreeId,
        changes: &[Change],
    ) -> Result<Vec<Kpi>> {
        let delivers = self.lane().delivers;
        if delivers == Delivery::Changes {
            return Ok(Vec::new());
        }
        let (from, to) = (from.clone(), to.clone());
        Ok(delivers.kpis(changes, &self.run.git(move |store| store.added_lines(&from, &to)).await?))
    }

    /// Gates the agent's last words, and says whether they passed.
    pub(super) async fn measure_report(&self, findings: &mut Findings) -> Result<bool> {
        let (from, tree) = (self.task.head().tree.clone(), self.task.tree.clone());
        let to = tree.clone();
        let dropped = self.run.git(move |store| store.changes(&from, &to)).await?;
        let kpis = bounds::measure_report(&self.task, &dropped);
        let text = bounds::feedback(&kpis);
        let passed = !kpis.iter().any(Kpi::blocks);
        let (changes, protected) = (Vec::new(), Vec::new());
        findings.events.push(Event::Gated { tree, kpis, changes, protected, tested: false });
        findings.events.extend((!passed).then_some(Event::Feedback { text }));
        Ok(passed)
    }
}
