//! The steps that a TODO list puts before those of a workflow, so that no graph can skip them.

use super::{Taking, Walk, finished_after};
use crate::decide::Work;
use crate::event::Event;
use crate::question::{Choice, Kind, Meaning, Question};
use crate::spec::OnViolation;
use crate::state::Ruling;
use crate::todo::{self, Amendment, Stage};
use crate::workflow::{Step, outcome};

const DRAFT: &str = "draft_todo";
const LOCK: &str = "lock_todo";
const WIDEN: &str = "widen_todo";

/// A step that is taken first. The workflow's own follows it, at the same place.
pub(super) struct Detour {
    pub(super) name: &'static str,
    /// It is recorded as the step begins.
    pub(super) opening: Option<Event>,
    pub(super) taking: Taking,
}

impl Walk<'_> {
    /// Whether the task's latest step was a detour.
    pub(super) fn is_on_detour(self) -> bool {
        let step = self.task.step.as_ref();
        step.is_some_and(|(name, _)| [DRAFT, LOCK, WIDEN].contains(&name.as_str()))
    }

    /// What the task's list needs before `step`.
    pub(super) fn detour(self, step: &Step) -> Option<Detour> {
        match (step, &self.task.todo.list) {
            (Step::LockScope | Step::Attempt, None) => self.towards_lock(step),
            (Step::Gates, Some(_)) => {
                Some(Detour { name: WIDEN, opening: None, taking: self.widen()? })
            }
            _ => None,
        }
    }

    /// A stated list is checked at once. A draft costs money, and so waits for the baseline.
    fn towards_lock(self, step: &Step) -> Option<Detour> {
        let (task, todo) = (self.task, &self.task.todo);
        let by = todo::asked_by(self.state, task)?;
        if task.attempts > todo.drafts && !task.is_drafting() || task.reused.is_some() {
            return None;
        }
        let is_stated = !task.card.todo.is_empty() && todo.flaws.is_empty();
        if is_stated || todo.is_unread {
            return Some(Detour { name: LOCK, opening: None, taking: Taking::Effect(Work::Todo) });
        }
        let asked = || Event::Todo(Stage::Asked { by, tree: task.tree.clone() });
        (*step == Step::Attempt && !self.state.is_prepaid(task)).then(|| Detour {
            name: DRAFT,
            opening: (!task.is_drafting()).then(asked),
            taking: Taking::Effect(Work::Attempt),
        })
    }

    fn widen(self) -> Option<Taking> {
        let (task, todo) = (self.task, &self.task.todo);
        let Some((amendment, held)) = &todo.proposal else {
            let may_wish = ["\"todo\"", "\"drop\""].iter().any(|key| task.summary.contains(key));
            return (todo.is_unread && may_wish).then_some(Taking::Effect(Work::Todo));
        };
        let sha256 = todo.list.clone()?.amended(amendment).digest();
        let agree =
            |by| finished_after(Event::Todo(Stage::Widened { sha256, by }), outcome::PASSED);
        let Some(reason) = held else { return Some(agree(None)) };
        Some(match self.state.spec.on_violation {
            OnViolation::Refuse => decline(reason.clone()),
            OnViolation::Stop => {
                let stop = Event::StopRequested { by: "policy".to_owned(), reason: reason.clone() };
                finished_after(stop, outcome::FAILED)
            }
            OnViolation::Ask => {
                let subject = format!("todo:{}:{}", task.card.id, task.attempts);
                let question = question(subject, amendment, reason);
                let by = match self.state.questions.ruling(&question) {
                    Ruling::Answered(_, _, answer) => answer.by.clone(),
                    _ => String::new(),
                };
                self.ask(question, |answer| match answer {
                    outcome::PASSED => agree(Some(by)),
                    _ => decline(format!("{by} refused the change")),
                })
            }
        })
    }
}

fn decline(why: String) -> Taking {
    let text = format!("The TODO list stays as it is: {why}. Keep to it.");
    Taking::Settled(vec![
        Event::Todo(Stage::Declined { why }),
        Event::Feedback { text },
        Event::StepFinished { outcome: outcome::FAILED.to_owned() },
    ])
}

fn question(subject: String, amendment: &Amendment, reason: &str) -> Question {
    let options = [
        ('A', "Change the list", Meaning::Outcome(outcome::PASSED.into())),
        ('B', "Hold the work to the list as it is", Meaning::Outcome(outcome::FAILED.into())),
        ('C', "Stop the run", Meaning::Stop),
    ];
    let options = options.map(|(key, label, means)| Choice { key, label: label.into(), means });
    let text = format!("The agent wants its locked TODO list changed, and {reason}:\n{amendment}");
    Question { kind: Kind::Todo, subject, text, options: options.into() }
}
