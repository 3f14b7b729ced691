//! An attempt by the built-in agent, which goes on with its recorded conversation.

use std::time::Duration;

use provost_agents::{
    Assignment, Cues, Ending, Interruption, Model, Outlook, Recorded, Stop, builtin,
};
use provost_core::Result;
use provost_core::activity::{Activity, PromptRole};
use provost_core::authority::Authority;
use provost_core::event::Event;
use provost_core::id::{ModelName, RunId, TaskId};
use provost_ledger::{Filter, Ledger};

use super::{Attempt, Report};
use crate::steps::{Step, brief};

impl Attempt<'_> {
    pub(super) async fn builtin(&self, model: &ModelName) -> Result<Report, Stop> {
        let Step { run, task } = self.step;
        let (id, task_id) = (run.id.clone(), task.card.id.clone());
        let mut history = run.ledger(move |ledger| history(ledger, &id, &task_id)).await?;
        if history.is_empty() {
            history.extend(self.inherit().await?.map(|earlier| (0, earlier)));
        }
        let is_brief = |recorded: &Recorded| {
            matches!(recorded.activity, Activity::Prompt { role: PromptRole::Brief, .. })
        };
        let briefs: Vec<u32> = history
            .iter()
            .filter(|(_, recorded)| is_brief(recorded))
            .map(|(attempt, _)| *attempt)
            .collect();
        let brief = if briefs.is_empty() {
            let remembers = history.iter().any(|(_, recorded)| is_earlier(&recorded.activity));
            let past = if remembers { self.step.since() } else { self.step.handover() };
            let is_begun = task.reused.is_some() || task.route.tries.len() > 1;
            let rehearsed = brief::earlier_attempt(task).filter(|_| is_begun);
            let parts = past.into_iter().chain([self.step.assignment().await?]).chain(rehearsed);
            parts.chain(task.feedback.iter().cloned()).collect::<Vec<_>>().join("\n\n")
        } else {
            self.step.todo_news().unwrap_or_else(|| brief::news(task))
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
            added: self.added.clone(),
            replayed: Cues::default(),
        };
        let model = Model::live(self.session.clone(), model)?;
        let done = builtin::run_with(assignment, outlook, model, self.sandbox, self.warden).await?;
        Ok(Report {
            summary: done.summary,
            cut_short: (done.ending != Ending::Done).then(|| done.ending.to_string()),
        })
    }

    /// Copies the conversation that a follow-up or a rebase goes on with into its own record.
    async fn inherit(&self) -> Result<Option<Recorded>, Stop> {
        let run = &self.step.run;
        let Some(earlier) = run.spec.sequel().and_then(|it| it.conversation.clone()) else {
            return Ok(None);
        };
        let masker = run.masker.clone();
        let read = move |ledger: &Ledger| {
            let spec = ledger.spec(&earlier)?;
            let Some(task) = spec.as_ref().and_then(|spec| spec.plan.tasks().first()) else {
                return Ok(None);
            };
            let history = history(ledger, &earlier, &task.id)?;
            builtin::bequeath(history.into_iter().map(|(_, it)| it).collect(), &masker)
        };
        let Some(blob) = run.ledger(read).await? else { return Ok(None) };
        let activity = Activity::Prompt { role: PromptRole::Earlier, text: blob.digest().clone() };
        let body = Some(blob.bytes().to_vec());
        self.warden.record(activity.clone(), vec![blob]).await?;
        Ok(Some(Recorded { activity, body }))
    }
}

fn is_earlier(activity: &Activity) -> bool {
    matches!(activity, Activity::Prompt { role: PromptRole::Earlier, .. })
}

/// What the built-in agent has recorded for a task, each with the number of its attempt. The
/// conversation of earlier runs comes before the first, as attempt 0.
pub(crate) fn history(ledger: &Ledger, run: &RunId, task: &TaskId) -> Result<Vec<(u32, Recorded)>> {
    let (mut activities, mut is_own, mut shipped) = (Vec::new(), true, 0);
    ledger.read(
        run,
        &Filter { task: Some(task.clone()), ..Filter::default() },
        |entry| match entry.event {
            Event::Activity(Activity::Output { .. } | Activity::CallRefused { .. }) => {}
            Event::Checkpoint { .. } | Event::StepFinished { .. } => shipped = activities.len(),
            // The files that a lost worker had not shipped are gone, and so is all talk of them.
            Event::Fleet(provost_core::fleet::Stage::Taken { .. }) => activities.truncate(shipped),
            Event::Routed(choice) => is_own = choice.arm.is_builtin(),
            Event::Activity(activity) if is_own => {
                let attempt = entry.attempt.filter(|_| !is_earlier(&activity));
                activities.push((attempt.unwrap_or_default(), activity));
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
