//! The workflow interpreter: moves one task along its graph.

mod peg;
mod todo;

use std::time::Duration;

use super::{Action, Effect, Work, full_lanes, is_waiting};
use crate::Error;
use crate::error::Blame;
use crate::event::{Event, Position};
use crate::id::NodeId;
use crate::planning::{self, Stage};
use crate::question::{Meaning, Question};
use crate::spec::OnViolation;
use crate::state::{Progress, Ruling, RunState, TaskState};
use crate::status::TaskStatus;
use crate::workflow::{Node, NodeKind, Step, outcome};

/// The next action of a task that has begun, unless it has to wait.
pub(super) fn advance(state: &RunState, task: &TaskState) -> Option<Action> {
    let walk = Walk { state, task };
    let Some((_, at)) = &task.step else {
        return walk.enter(&state.workflow(task).entry_point, None);
    };
    let Some(node) = state.workflow(task).node(&at.node) else {
        return Some(walk.give_up("its workflow is broken"));
    };
    match &task.progress {
        Progress::Suspended(_) if !is_waiting(state, task) => {
            walk.take(node, at.clone(), None, Duration::ZERO)
        }
        Progress::Finished(outcome) => walk.after(node, at, outcome),
        Progress::Failed(error) => walk.after_fault(node, at, error),
        _ => None,
    }
}

/// How a step is taken.
enum Taking {
    /// The engine has to do it.
    Effect(Work),
    /// It is settled by recording these events.
    Settled(Vec<Event>),
    /// Not yet.
    Wait,
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    state: &'a RunState,
    task: &'a TaskState,
}

impl Walk<'_> {
    fn after(self, node: &Node, at: &Position, outcome: &str) -> Option<Action> {
        if self.is_on_detour() {
            let next = Position { count: at.count + 1, tries: 1, ..at.clone() };
            return self.take(node, next, None, Duration::ZERO);
        }
        let command_failed = outcome == outcome::FAILED
            && matches!(node.steps.get(at.index), Some(Step::Run(_) | Step::Plugin(_)));
        if command_failed && at.tries < node.retry.max_attempts {
            return self.try_again(node, at);
        }
        // A PEG node takes all its actions, and the last verdict among them picks the edge.
        let is_pegs = matches!(node.steps.get(at.index), Some(Step::Peg(_)));
        if is_pegs && outcome == outcome::EXHAUSTED {
            return Some(self.give_up("its drafts got no better"));
        }
        let goes_on = is_pegs || [outcome::SUCCESS, outcome::PASSED].contains(&outcome);
        let outcome = self.task.drafts.outcome.as_deref().filter(|_| is_pegs).unwrap_or(outcome);
        if at.index + 1 < node.steps.len() && goes_on {
            let next =
                Position { index: at.index + 1, count: at.count + 1, tries: 1, ..at.clone() };
            return self.take(node, next, None, Duration::ZERO);
        }
        let workflow = self.state.workflow(self.task);
        match workflow
            .route(&node.id, outcome, &self.task.edges_taken)
            .filter(|_| node.kind != NodeKind::End)
        {
            Some(edge) => self.enter(&workflow.edges[edge].to, Some(edge)),
            None => Some(self.give_up(&self.why_not_accepted(node))),
        }
    }

    /// A fault that outlasts its tries fails the task if it is the task's own, else pauses the run.
    fn after_fault(self, node: &Node, at: &Position, error: &Error) -> Option<Action> {
        if at.tries < node.retry.max_attempts && !error.is_disk_full() {
            return self.try_again(node, at);
        }
        Some(match error.blame {
            Blame::Work => Action::end(self.task, TaskStatus::Failed, Some(error.message.clone())),
            Blame::Input | Blame::Machine => Action::about(
                self.task,
                [Event::StepSuspended { question: None }, Event::Faulted { error: error.clone() }],
            ),
        })
    }

    fn try_again(self, node: &Node, at: &Position) -> Option<Action> {
        let tries = at.tries + 1;
        self.take(node, Position { tries, ..at.clone() }, None, node.retry.wait(tries))
    }

    fn enter(self, id: &NodeId, edge: Option<usize>) -> Option<Action> {
        let workflow = self.state.workflow(self.task);
        let count = self.task.step.as_ref().map_or(0, |(_, at)| at.count) + 1;
        if count > workflow.max_steps {
            return Some(self.give_up(&format!(
                "its workflow reached the limit of {} steps",
                workflow.max_steps
            )));
        }
        let Some(node) = workflow.node(id) else {
            return Some(self.give_up("its workflow is broken"));
        };
        self.take(
            node,
            Position { node: id.clone(), index: 0, count, tries: 1 },
            edge,
            Duration::ZERO,
        )
    }

    fn take(
        self,
        node: &Node,
        at: Position,
        edge: Option<usize>,
        wait: Duration,
    ) -> Option<Action> {
        let step = node.steps.get(at.index);
        let (name, opening, taking) = match (step, step.and_then(|step| self.detour(step))) {
            (_, Some(todo::Detour { name, opening, taking })) => (name, opening, taking),
            (Some(step), None) => (step.name(), None, self.how(step, &at)),
            (None, None) => (node.id.as_str(), None, finished(outcome::SUCCESS)),
        };
        let started = Event::StepStarted { step: name.to_owned(), at, edge };
        let mut action = Action::about(self.task, [started].into_iter().chain(opening));
        match taking {
            Taking::Effect(work) if self.has_room() => {
                if work == Work::Attempt {
                    let choice = crate::routing::choose(self.state, self.task);
                    action.intent.extend(choice.map(Event::Routed));
                }
                action.effect = Some(Effect::Step(work, wait));
            }
            Taking::Settled(events) => action.intent.extend(events),
            Taking::Effect(_) | Taking::Wait => return None,
        }
        Some(action)
    }

    fn how(self, step: &Step, at: &Position) -> Taking {
        let task = self.task;
        let subject = || format!("step:{}:{}", task.card.id, at.count);
        match step {
            Step::LockScope => finished_after(
                Event::ScopeLocked { scope: task.card.scope.clone() },
                outcome::SUCCESS,
            ),
            Step::Attempt if task.job.is_only_gated() => finished(outcome::SUCCESS),
            Step::Retry if task.job.is_only_gated() => finished(outcome::EXHAUSTED),
            Step::Retry if task.route.capped.is_some() => finished(outcome::EXHAUSTED),
            Step::Retry if task.counted_attempts() < self.state.spec.attempts => {
                self.guard(subject(), outcome::AGAIN).unwrap_or_else(|| finished(outcome::AGAIN))
            }
            Step::Retry => finished(outcome::EXHAUSTED),
            Step::Baseline => Taking::Effect(Work::Baseline),
            // A delivered task is past changing: it has its one commit.
            Step::Attempt | Step::KeepOwnSide if task.commit.is_some() => {
                finished(outcome::SUCCESS)
            }
            Step::Attempt if self.state.needs_no_agent() => finished(outcome::SUCCESS),
            Step::Attempt => self.attempt(),
            Step::KeepOwnSide => Taking::Effect(Work::KeepOwnSide),
            Step::Gates => Taking::Effect(Work::Gates),
            Step::Run(line) => Taking::Effect(Work::Run(line.clone())),
            Step::Plugin(name) => Taking::Effect(Work::Plugin(name.clone())),
            Step::Deliver => self.deliver(),
            Step::AskConflict => {
                let paths = task
                    .conflict
                    .as_ref()
                    .map(|conflict| conflict.paths.as_slice())
                    .unwrap_or_default();
                self.ask(Question::conflict(subject(), paths), finished)
            }
            Step::Ask { text, options } => {
                self.ask(Question::step(subject(), text, options), finished)
            }
            Step::Planning(Stage::Check) => Taking::Effect(Work::CheckPlan),
            Step::Planning(Stage::Reread) => Taking::Effect(Work::RereadPlan),
            Step::Planning(Stage::Approve) => self.approve(subject()),
            Step::Planning(Stage::Lock) => super::planning::lock(self.state)
                .map_or_else(|| finished(outcome::FAILED), Taking::Settled),
            Step::Peg(action) => self.act(&action.act, subject()),
            Step::Module(phase) => Taking::Effect(Work::Module(*phase)),
            Step::Unknown(name) => {
                let error = Error::work(format!("Provost has no action `{name}`"));
                Taking::Settled(vec![Event::StepFailed { error }])
            }
        }
    }

    /// If the task's rounds get nowhere, changes its approach and ends the step with `go_on`.
    /// The next time, that takes a person's word.
    fn guard(self, subject: String, go_on: &str) -> Option<Taking> {
        let stall = crate::loops::verdict(self.state, self.task)?;
        let change = || finished_after(Event::Stalled(stall.clone()), go_on);
        Some(match stall.asks {
            false => change(),
            true => self.ask(stall.question(subject), |answer| match answer {
                outcome::AGAIN => change(),
                other => finished(other),
            }),
        })
    }

    fn approve(self, subject: String) -> Taking {
        let asking = self.state.planning.as_ref().filter(|it| it.terms.needs_approval);
        match asking.and_then(|it| Some((it.proposal.as_ref()?, &it.flaws))) {
            Some((plan, flaws)) => self.ask(planning::approval(subject, plan, flaws), finished),
            None => finished(outcome::SUCCESS),
        }
    }

    /// Commits that are only gated stand in for an agent's work.
    fn attempt(self) -> Taking {
        let Some(commits) = self.state.spec.agent.commits() else {
            return Taking::Effect(Work::Attempt);
        };
        finished_after(Event::Checkpoint { tree: commits.head.tree.clone() }, outcome::SUCCESS)
    }

    /// Whatever the graph says, only gated and approved work is delivered, one task at a time.
    fn deliver(self) -> Taking {
        let task = self.task;
        if task.commit.is_some() {
            return finished(outcome::DELIVERED);
        }
        let Some(gated) = task.gated.as_ref().filter(|_| task.passed_gates()) else {
            return finished(outcome::FAILED);
        };
        if let Some(commits) = self.state.spec.agent.commits() {
            // Nobody is asked about a protected file here: it has failed a KPI.
            let result = commits.head.clone();
            return finished_after(Event::Delivered { result }, outcome::DELIVERED);
        }
        let in_turn = || {
            let delivering = |other: &TaskState| {
                other.progress == Progress::Busy
                    && other.step.as_ref().is_some_and(|(name, _)| name == Step::Deliver.name())
            };
            if self.state.active().any(delivering) {
                Taking::Wait
            } else {
                Taking::Effect(Work::Deliver)
            }
        };
        if gated.protected.is_empty() {
            return in_turn();
        }
        let paths = gated.protected.join(", ");
        let refused = || {
            let text = format!(
                "These files are protected and must stay as they were: {paths}. Take back your changes to them."
            );
            finished_after(Event::Feedback { text }, outcome::FAILED)
        };
        match self.state.spec.on_violation {
            OnViolation::Refuse => refused(),
            OnViolation::Stop => {
                let reason = format!("the work changes protected files: {paths}");
                finished_after(
                    Event::StopRequested { by: "policy".to_owned(), reason },
                    outcome::FAILED,
                )
            }
            OnViolation::Ask => self.ask(
                Question::protected(
                    &task.card.id,
                    task.attempts,
                    &self.state.spec.contracts.with_owners(&gated.protected),
                ),
                |answer| match answer {
                    outcome::PASSED => in_turn(),
                    outcome::FAILED => refused(),
                    other => finished(other),
                },
            ),
        }
    }

    /// Suspends the step on `question`, or goes on from the outcome that its answer stands for.
    fn ask(self, question: Question, then: impl FnOnce(&str) -> Taking) -> Taking {
        match self.state.questions.ruling(&question) {
            Ruling::Answered(_, choice, _) => match &choice.means {
                Meaning::Outcome(outcome) => then(outcome),
                _ => then(outcome::SUCCESS),
            },
            Ruling::Granted => then(outcome::SUCCESS),
            Ruling::Open(id) => Taking::Settled(vec![Event::StepSuspended { question: Some(id) }]),
            Ruling::Unasked => {
                let id = self.state.questions.next_id();
                Taking::Settled(vec![
                    Event::QuestionOpened { id, question },
                    Event::StepSuspended { question: Some(id) },
                ])
            }
        }
    }

    fn has_room(self) -> bool {
        let working =
            |task: &&TaskState| task.progress == Progress::Busy && !is_waiting(self.state, task);
        let at_work = self.state.active().filter(working);
        at_work.clone().count() < self.state.spec.jobs as usize
            && !full_lanes(self.state, at_work).contains(&&self.task.card.lane)
    }

    fn give_up(self, reason: &str) -> Action {
        Action::end(self.task, TaskStatus::NeedsReview, Some(reason.to_owned()))
    }

    fn why_not_accepted(self, last: &Node) -> String {
        let task = self.task;
        let kpis = task.gated.iter().flat_map(|gated| &gated.kpis);
        let failed: Vec<&str> =
            kpis.filter(|kpi| kpi.blocks()).map(|kpi| kpi.name.as_str()).collect();
        match (&task.conflict, &task.gated) {
            (Some(conflict), _) => {
                format!("it conflicts with other work in {}", conflict.paths.join(", "))
            }
            _ if !failed.is_empty() => format!("it failed {}", failed.join(", ")),
            (_, Some(gated)) if !gated.protected.is_empty() => {
                format!("it changes protected files: {}", gated.protected.join(", "))
            }
            _ => format!("its workflow ended at `{}` without delivering", last.id),
        }
    }
}

fn finished(outcome: &str) -> Taking {
    Taking::Settled(vec![Event::StepFinished { outcome: outcome.to_owned() }])
}

fn finished_after(event: Event, outcome: &str) -> Taking {
    Taking::Settled(vec![event, Event::StepFinished { outcome: outcome.to_owned() }])
}
