//! Puts a task's work on the run's line of commits. Only one task does so at a time.

use provost_core::event::Event;
use provost_core::workflow::outcome;
use provost_workspace::{Conflicts, Merged};

use super::{Cut, Findings, Step, brief, sequel};

impl Step {
    pub(super) async fn deliver(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        let tip = self.run.journal.read(|state| state.tip.clone()).await?;
        if self.only_reports() || self.task.job.is_refresh {
            findings.events.push(Event::Delivered { result: tip });
            return Ok(outcome::DELIVERED);
        }
        let mut tree = self.task.tree.clone();
        if tip != self.task.base {
            let (base, ours) = (self.task.base.commit.clone(), tip.commit.clone());
            let Merged { tree: merged, conflicts } = self
                .run
                .git(move |store| store.merge(&base, &ours, &tree, Conflicts::Mark))
                .await?;
            let rebased = Event::Rebased {
                onto: tip.clone(),
                tree: merged.clone(),
                conflicts: conflicts.clone(),
            };
            if !conflicts.is_empty() {
                let text = brief::conflict(&self.run.spec, &conflicts);
                findings.events.extend([rebased, Event::Feedback { text }]);
                return Ok(outcome::CONFLICT);
            }
            // The merge counts only with its verdict, so a pause in between records neither.
            let passed = self.measure(&tip, &merged, true, findings).await?;
            findings.events.insert(0, rebased);
            if !passed {
                return Ok(outcome::FAILED);
            }
            tree = merged;
        }
        let Self { run, task } = self.clone();
        let result = self.run.git(move |_| sequel::commit(&run, &task, &tip, tree, true)).await?;
        self.run.index.merged(&result.commit);
        findings.events.push(Event::Delivered { result });
        Ok(outcome::DELIVERED)
    }

    pub(super) async fn keep_own_side(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        if let Some(conflict) = self.task.conflict.clone() {
            let ours = self.task.base.commit.clone();
            let merge = self.run.git(move |store| {
                store.merge(&conflict.old_base, &ours, &conflict.old_tree, Conflicts::PreferTheirs)
            });
            findings.events.push(Event::OwnSideKept { tree: merge.await?.tree });
        }
        Ok(outcome::SUCCESS)
    }
}
