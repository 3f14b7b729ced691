//! Measures a task's work against its base.

use provost_core::Result;
use provost_core::bounds;
use provost_core::event::Event;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::spec::Revision;
use provost_core::state::Conflict;
use provost_core::workflow::outcome;
use provost_workspace::Store;

use super::site::GateSite;
use super::{Cut, Findings, Step};
use crate::leaks;

impl Step {
    pub(super) async fn gates(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        if let Some(conflict) = self.task.conflict.clone() {
            let tree = self.task.tree.clone();
            let left = self.run.git(move |store| unresolved(store, &conflict, &tree)).await?;
            if !left.is_empty() {
                findings.events.push(Event::Feedback { text: super::brief::conflict(&left) });
                return Ok(outcome::CONFLICT);
            }
        }
        let passed = if self.only_reports() {
            self.measure_report(findings).await?
        } else {
            self.measure(&self.task.base, &self.task.tree, self.task.rebased, findings).await?
        };
        Ok(if passed { outcome::PASSED } else { outcome::FAILED })
    }

    /// Gates `tree` as a change to `base`, and says whether it passed.
    pub(super) async fn measure(
        &self,
        base: &Revision,
        tree: &TreeId,
        merged: bool,
        findings: &mut Findings,
    ) -> Result<bool, Cut> {
        let (from, to, masker) = (base.tree.clone(), tree.clone(), self.run.masker.clone());
        let (changes, secrets) = self
            .run
            .git(move |store| {
                Ok((store.changes(&from, &to)?, leaks::added(store, &masker, &from, &to)?))
            })
            .await?;
        let (mut kpis, protected) = bounds::measure(&self.task, self.lane(), &changes, merged);
        kpis.extend(self.class_kpis(&base.tree, tree, &changes).await?);
        if !secrets.is_empty() {
            kpis.push(Kpi::none_of("secrets_added", secrets.len(), leaks::describe(&secrets)));
        }
        kpis.extend(self.judge_paths(&changes, findings).await?);
        if !changes.is_empty() {
            let (tree, changes) = (tree.clone(), changes.clone());
            let measure = move |site: &GateSite| site.work(&tree, &changes).measure();
            kpis.extend(self.on_site(base, measure).await?);
            provost_gates::hold_to(self.lane(), &mut kpis);
        }

        let mut feedback = bounds::feedback(&kpis);
        let mut tested = false;
        if let Some(line) = self.run.spec.test.as_ref().filter(|_| !changes.is_empty())
            && let Some(before) = self.tests_of(base).await?
        {
            let mut tests = self.run_tests(line, base, tree).await?;
            if provost_gates::worth_rerun(&before, &tests.results) {
                tests.results = provost_gates::reconcile(
                    &tests.results,
                    &self.run_tests(line, base, tree).await?.results,
                );
            }
            self.note_tests(tree, &tests, findings)?;
            let of_tests = provost_gates::judge(&before, &tests.results);
            if of_tests.iter().any(Kpi::blocks) {
                feedback.push_str(&provost_gates::feedback(
                    &of_tests,
                    &tests.results,
                    &tests.output,
                ));
            }
            tested = !of_tests.is_empty();
            kpis.splice(0..0, of_tests);
        }

        let passed = !kpis.iter().any(Kpi::blocks);
        findings.events.push(Event::Gated { tree: tree.clone(), kpis, changes, protected, tested });
        if !passed {
            let text =
                if merged { format!("{}\n\n{feedback}", super::brief::MERGED) } else { feedback };
            findings.events.push(Event::Feedback { text });
        }
        Ok(passed)
    }
}

/// The files of `conflict` that still hold a marker; all of them if the agent did nothing.
fn unresolved(store: &Store, conflict: &Conflict, tree: &TreeId) -> Result<Vec<String>> {
    if *tree == conflict.marked {
        return Ok(conflict.paths.clone());
    }
    let is_marker = |line: &[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
    let mut left = Vec::new();
    for path in &conflict.paths {
        if store
            .read(tree, path)?
            .is_some_and(|bytes| bytes.split(|byte| *byte == b'\n').any(is_marker))
        {
            left.push(path.clone());
        }
    }
    Ok(left)
}
