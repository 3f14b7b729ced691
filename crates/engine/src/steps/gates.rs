//! Measures a task's work against its base.

use provost_core::Result;
use provost_core::bounds;
use provost_core::change::Change;
use provost_core::event::Event;
use provost_core::id::TreeId;
use provost_core::kpi::{Kpi, Operator};
use provost_core::spec::Revision;
use provost_core::state::Conflict;
use provost_core::workflow::outcome;
use provost_gates::Verdict;
use provost_workspace::Store;

use super::site::GateSite;
use super::tests::Extent;
use super::{Cut, Findings, Step};
use crate::leaks;

impl Step {
    pub(super) async fn gates(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        if let Some(conflict) = self.task.conflict.clone() {
            let tree = self.task.tree.clone();
            let left = self.run.git(move |store| unresolved(store, &conflict, &tree)).await?;
            if !left.is_empty() {
                let text = super::brief::conflict(&self.run.spec, &left);
                findings.events.push(Event::Feedback { text });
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
        let (own, may_be_empty) = self.own_changes(tree, &changes, merged).await?;
        let (mut kpis, mut protected) = bounds::measure(
            &self.task,
            self.lane(),
            &own,
            may_be_empty || self.task.job.is_refresh,
        );
        kpis.extend(self.class_kpis(&base.tree, tree, &changes).await?);
        if !secrets.is_empty() {
            kpis.push(Kpi::none_of("secrets_added", secrets.len(), leaks::describe(&secrets)));
        }
        kpis.extend(self.judge_paths(&own, findings).await?);
        kpis.extend(self.judge_approvals((&base.tree, tree), &own, &mut protected).await?);
        kpis.extend(self.todo_kpis(base, tree, findings).await?);
        let can_run = !changes.is_empty();
        let mut line = None;
        if can_run || self.task.job.is_refresh {
            self.await_baseline(&base.tree).await?;
            kpis.extend(self.dependency_kpis(base, tree, findings).await?);
            let choice = self.choose(base, tree, &changes).await?;
            line = choice.line;
            let (tree, changes) = (tree.clone(), changes.clone());
            let measure = move |site: &GateSite| {
                let work = site.work(&tree, &changes);
                let docs = provost_gates::docs::measure(&work, &site.step.run.spec.contracts)?;
                Ok([work.measure()?, docs].concat())
            };
            kpis.extend(self.on_site(base, measure).await?);
            kpis.extend(choice.kpis);
            provost_gates::hold_to(self.lane(), &mut kpis);
        }

        // After the lane's demands, which cannot soften a rule.
        kpis.extend(self.rule_kpi(&base.tree, tree, &changes).await?);
        kpis.extend(self.writing_kpis(&base.tree, tree).await?);
        kpis.extend(self.module_kpis((base, tree), (&changes, &own), findings).await?);

        let mut feedback = bounds::feedback(&kpis);
        let (mut tested, mut results) = (false, None);
        if can_run && let Some(verdict) = self.test(base, (tree, &changes), line, findings).await? {
            feedback.extend(verdict.feedback);
            tested = verdict.kpis.iter().any(|kpi| kpi.name == "test_pass_rate");
            kpis.splice(0..0, verdict.kpis);
            results = Some(verdict.tested.results);
        } else if self.run.spec.test.is_none()
            && self.task.card.tests.iter().chain(self.task.todo.tests()).next().is_some()
        {
            let why = "the task names tests, and no command runs them; give one with --test";
            kpis.push(Kpi::not_measured("named_tests_failing", (Operator::AtMost, 0.0), why));
        }

        let asked = self.asked_kpis(base, (tree, &changes), results.as_ref()).await?;
        feedback += &bounds::feedback(&asked);
        kpis.extend(asked);
        feedback +=
            &bounds::feedback(&self.run.spec.conditions.hold(&self.task.card.lane, &mut kpis));

        let passed = !kpis.iter().any(Kpi::blocks);
        findings.events.push(Event::Gated { tree: tree.clone(), kpis, changes, protected, tested });
        if !passed {
            let opening = super::brief::merged(&self.run.spec);
            let text = if merged { format!("{opening}\n\n{feedback}") } else { feedback };
            findings.events.push(Event::Feedback { text });
        }
        Ok(passed)
    }

    /// The test gate, if there is a `line` or a first test to run. Each run of it is noted.
    async fn test(
        &self,
        base: &Revision,
        (tree, changes): (&TreeId, &[Change]),
        line: Option<String>,
        findings: &mut Findings,
    ) -> Result<Option<Verdict>, Cut> {
        let (own, changes) = (tree.clone(), changes.to_vec());
        let (likeliest, whole) = match line {
            None if self.run.spec.test.is_some() => (None, None),
            None => {
                let test = move |site: &GateSite| site.work(&own, &changes).first_tests();
                (None, self.on_site(base, test).await?)
            }
            Some(line) => {
                let earlier = self.rejected_tests().await?;
                let before = self.tests_with(base, &line).await?;
                let test = move |site: &GateSite| {
                    let work = site.work(&own, &changes);
                    let first =
                        earlier.map(|earlier| work.test_likeliest(&line, &before, &earlier));
                    let first = first.transpose()?.flatten();
                    let is_rejected = first.as_ref().is_some_and(|it| it.feedback.is_some());
                    Ok((first, (!is_rejected).then(|| work.test(&line, &before)).transpose()?))
                };
                self.on_site(base, test).await?
            }
        };
        for (verdict, extent) in [(&likeliest, Extent::Likeliest), (&whole, Extent::Whole)] {
            if let Some(verdict) = verdict {
                self.note_tests(tree, &verdict.tested, extent, findings)?;
            }
        }
        Ok(whole.or(likeliest))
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
