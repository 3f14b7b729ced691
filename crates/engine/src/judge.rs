//! The rules of one attempt, and the record of what they decide.

use provost_core::event::Event;
use provost_core::id::{RunId, TaskId};
use provost_core::lane::Lane;
use provost_core::policy::{Exempt, Judgement, Outcome, Party, Rulebook};
use provost_core::spec::RunSpec;

pub(crate) struct Judge {
    pub(crate) rules: Rulebook,
    run: RunId,
    task: TaskId,
    attempt: u32,
}

impl Judge {
    pub(crate) fn new(
        run: &RunId,
        spec: &RunSpec,
        lane: &Lane,
        (task, attempt): (&TaskId, u32),
        exempt: Exempt,
    ) -> Self {
        Self::of_agent(spec.agent.subject(), run, spec, lane, (task, attempt), exempt)
    }

    /// The same for the agent of this name, which need not be the run's own.
    pub(crate) fn of_agent(
        agent: &str,
        run: &RunId,
        spec: &RunSpec,
        lane: &Lane,
        (task, attempt): (&TaskId, u32),
        exempt: Exempt,
    ) -> Self {
        let (agent, root) = (agent.to_owned(), spec.repository.clone());
        let party = Party { agent, task: task.clone(), root, exempt };
        let rules = Rulebook::new(lane, &spec.policies, party).under(&spec.contracts);
        Self { rules, run: run.clone(), task: task.clone(), attempt }
    }

    /// The event that says what came of `judgement`.
    pub(crate) fn event(&self, judgement: &Judgement, outcome: Outcome) -> Event {
        Event::Decision(judgement.decision(outcome, &self.run, &self.task, self.attempt))
    }
}
