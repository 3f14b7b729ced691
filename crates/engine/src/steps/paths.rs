//! Holds the paths that a task would deliver against its policies.

use provost_core::Result;
use provost_core::change::Change;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::policy::{Access, Exempt, Outcome, Request};
use provost_core::question::Question;
use provost_core::state::Ruling;

use super::{Findings, Step};
use crate::judge::Judge;

const MOST_NAMED: usize = 8;

impl Step {
    /// Failing KPIs, if one of `changes` needs an approval that nobody has given. The lane's own
    /// bounds are counted as scope drift.
    pub(super) async fn judge_paths(
        &self,
        changes: &[Change],
        findings: &mut Findings,
    ) -> Result<Vec<Kpi>> {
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
        let denied =
            (count > 0).then(|| Kpi::none_of("policy_violations", count, reasons.join("; ")));
        Ok(denied.into_iter().chain(self.unapproved(changes)).collect())
    }

    /// A run asks about protected files as it delivers. The gates alone ask nothing.
    fn unapproved(&self, changes: &[Change]) -> Option<Kpi> {
        self.run.spec.agent.commits()?;
        let (paths, _) = self.lane().protected.partition(changes.iter().map(|it| it.path.as_str()));
        let kpi = Kpi::none_of("protected_changed", paths.len(), "a person has to approve these");
        let places = paths.iter().map(|path| Evidence::new(path, None, "the lane protects it"));
        (!paths.is_empty()).then(|| kpi.with(places))
    }

    async fn is_granted(&self, question: Question) -> Result<bool> {
        let journal = &self.run.journal;
        journal
            .read(move |state| matches!(state.questions.ruling(&question), Ruling::Granted))
            .await
    }
}
