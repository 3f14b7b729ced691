//! Holds the paths that a task would deliver against its policies and contracts.

use provost_core::Result;
use provost_core::change::Change;
use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::policy::{Access, Exempt, Outcome, Request};
use provost_core::question::Question;
use provost_core::state::Ruling;

use super::contracts::Terms;
use super::{Findings, Step};
use crate::judge::Judge;

const MOST_NAMED: usize = 8;

impl Step {
    /// A failing KPI, if a policy or a contract denies one of `changes`. The lane's own bounds
    /// are counted as scope drift.
    pub(super) async fn judge_paths(
        &self,
        changes: &[Change],
        findings: &mut Findings,
    ) -> Result<Option<Kpi>> {
        let (run, task) = (&self.run, &self.task.card.id);
        let attempt = (task, self.task.attempts);
        let judge = Judge::new(&run.id, &run.spec, self.lane(), attempt, Exempt::default());
        let mut reasons = Vec::new();
        for Change { path, .. } in changes {
            let request = Request::Path { op: Access::Write, path: path.clone() };
            let judgement = judge.rules.judge(&request);
            let outcome = if judgement.allows() {
                Outcome::Allowed
            } else if judgement.is_final() {
                reasons.extend(judgement.contract.is_some().then(|| judgement.reason()));
                Outcome::Refused
            } else if self.is_granted(Question::blocked(task, &judgement)).await? {
                Outcome::Excused
            } else {
                reasons.push(judgement.reason());
                Outcome::Refused
            };
            findings.events.push(judge.event(&judgement, outcome));
        }
        let count = reasons.len();
        reasons.truncate(MOST_NAMED);
        Ok((count > 0).then(|| Kpi::none_of("policy_violations", count, reasons.join("; "))))
    }

    /// The KPIs of the contracts, which add the files that they hold back to `protected`.
    ///
    /// A run asks about those as it delivers. The gates alone ask nothing, and fail instead.
    pub(super) async fn judge_approvals(
        &self,
        trees: (&TreeId, &TreeId),
        changes: &[Change],
        protected: &mut Vec<String>,
    ) -> Result<Vec<Kpi>> {
        let Terms { mut held, mut kpis } = self.terms(trees, changes).await?;
        held.extend(protected.iter().map(|path| Evidence::new(path, None, "the lane protects it")));
        held.sort_by(|a, b| a.path.cmp(&b.path));
        held.dedup_by(|a, b| a.path == b.path);
        *protected = held.iter().map(|it| it.path.clone()).collect();
        if self.run.spec.agent.commits().is_some() && !held.is_empty() {
            let why = "a person has to approve these";
            kpis.insert(0, Kpi::none_of("protected_changed", held.len(), why).with(held));
        }
        Ok(kpis)
    }

    async fn is_granted(&self, question: Question) -> Result<bool> {
        let journal = &self.run.journal;
        journal
            .read(move |state| matches!(state.questions.ruling(&question), Ruling::Granted))
            .await
    }
}
