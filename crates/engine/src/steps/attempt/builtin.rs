//! An attempt by the built-in agent, which goes on with its recorded conversation.

use std::time::Duration;

use provost_agents::{
    Assignment, Cues, Ending, Interruption, Model, Outlook, Recorded, Stop, builtin,
};
use provost_core::Result;
use provost_core::activity::{Activity, PromptRole};
use provost_core::event::Event;
use provost_core::id::{ModelName, RunId, TaskId};
use provost_ledger::{Filter, Ledger};

use super::{Attempt, Report};
use crate::steps::{Step, brief};

impl Attempt<'_> {
    pub(super) async fn builtin(&self, model: &ModelName) -> Result<Report, Stop> {
        let Step { run, task } = self.step;
        let (id, task_id) = (run.id.clone(), task.card.id.clone());
        let history = run.ledger(move |ledger| history(ledger, &id, &task_id)).await?;
        let is_brief = |recorded: &Recorded| {
            matches!(recorded.activity, Activity::Prompt { role: PromptRole::Brief, .. })
        };
        let briefs: Vec<u32> = history
            .iter()
            .filter(|(_, recorded)| is_brief(recorded))
            .map(|(attempt, _)| *attempt)
            .collect();
        let brief = if briefs.is_empty() {
            let goal = self.step.assignment().await?;
            [goal].iter().chain(&task.feedback).map(String::as_str).collect::<Vec<_>>().join("\n\n")
        } else {
            brief::news(task)
        };
        let assignment = Assignment {
            model: model.clone(),
            brief,
            root: run.spec.repository.clone(),
            test_command: run.spec.test.as_deref().map(|line| run.masker.restore(line)),
            command_timeout: Duration::from_secs(self.step.lane().limits.command_seconds),
            outfit: self.step.lane().into(),
            max_steps: run.spec.max_steps,
            history: history.into_iter().map(|(_, recorded)| recorded).collect(),
            briefed: briefs.contains(&self.number),
            interruption: if task.cut_by_question {
                Interruption::Question
            } else {
                Interruption::Crash
            },
        };
        let outlook = Outlook {
            index: Some(self.index.clone()),
            goal: task.card.goal.clone(),
            window: run.spec.window,
            replayed: Cues::default(),
        };
        let model = Model::live(self.session.clone(), model)?;
        let done = builtin::run_with(assignment, outlook, model, self.sandbox, self.warden).await?;
        Ok(Report {
            summary: done.summary,
            cut_short: (done.ending != Ending::Done).then(|| done.ending.to_string()),
        })
    }
}

/// What the built-in agent has recorded for a task, each with the number of its attempt.
pub(crate) fn history(ledger: &Ledger, run: &RunId, task: &TaskId) -> Result<Vec<(u32, Recorded)>> {
    let mut activities = Vec::new();
    ledger.read(
        run,
        &Filter { task: Some(task.clone()), ..Filter::default() },
        |entry| match entry.event {
            Event::Activity(Activity::Output { .. } | Activity::CallRefused { .. }) => {}
            Event::Activity(activity) => {
                activities.push((entry.attempt.unwrap_or_default(), activity));
            }
            _ => {}
        },
    )?;
    let with_body = |(attempt, activity): (u32, Activity)| {
        let body = activity.blob().map(|digest| ledger.blob(digest)).transpose()?;
        Ok((attempt, Recorded { activity, body }))
    };
    activities.into_iter().map(with_body).collect()
}
