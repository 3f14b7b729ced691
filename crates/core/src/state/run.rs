//! The part of the fold that is about the whole run.

use std::sync::Arc;

use super::{Asked, Halt, Phase, Published, RunState};
use crate::cap::{Cap, Raise};
use crate::event::{Entry, Event};
use crate::id::{LaneName, TaskId};
use crate::lane::Lane;
use crate::question::{Kind, Meaning};
use crate::review::Override;
use crate::spec::Revision;

impl RunState {
    pub(super) fn apply_to_run(&mut self, entry: &Entry) {
        match &entry.event {
            Event::RunResumed { .. } => {
                self.phase = Phase::Working;
                self.questions.withdraw(is_about_a_day);
                self.halt.take_if(|halt| !matches!(halt, Halt::Stop(_)));
                for position in self.schedule.active() {
                    self.tasks[position].interrupt();
                }
            }
            Event::Share(stage) => self.sharing.apply(stage),
            Event::Notice { text } => self.notices.push(text.clone()),
            Event::PauseRequested { .. } if matches!(self.halt, None | Some(Halt::Limit(_))) => {
                self.halt = Some(Halt::Pause);
            }
            Event::LimitReached(limit) if self.halt.is_none() => {
                self.halt = Some(Halt::Limit(limit.clone()));
            }
            Event::StopRequested { reason, .. } => self.stop(reason),
            Event::Faulted { error } if !self.is_stopping() => {
                self.halt = Some(Halt::Fault(error.clone()));
            }
            Event::CapChanged { cap_usd, of, .. } => {
                self.change_cap(Raise { of: of.clone(), cap_usd: *cap_usd });
            }
            Event::Remedied { remedy, .. } => self.take_remedy(remedy),
            Event::Granted { granted, .. } => {
                let lanes = Arc::make_mut(&mut self.spec).lanes.values_mut();
                lanes.for_each(|lane| granted.add_to(lane));
            }
            Event::NeedsSet { needs, .. } => Arc::make_mut(&mut self.spec).needs.clone_from(needs),
            Event::CapsSet { caps } => {
                self.spend.set_caps(caps);
                self.questions
                    .withdraw(|asked| matches!(asked.question.kind, Kind::Budget | Kind::Runway));
            }
            Event::ModelCall { .. } => {
                self.questions
                    .withdraw(|asked| asked.task == entry.task_id && is_about_a_day(asked));
            }
            Event::Told { text, ticket, .. } => {
                self.told.push((entry.task_id.clone(), text.clone()));
                self.told_by.extend(ticket.clone());
            }
            Event::Rehearsed { estimate } => self.rehearsed = Some(Arc::clone(estimate)),
            Event::ReuseOffered { offer, expected } => {
                self.offer = Some(Arc::clone(offer));
                Arc::make_mut(&mut self.spec).expected.clone_from(expected);
            }
            Event::RunPaused { reason } => self.phase = Phase::Paused(*reason),
            Event::RunEnding { .. } => self.phase = Phase::Ending,
            Event::Publishing { result, diff, changes, unmerged } => {
                let (diff, changes, unmerged) = (diff.clone(), changes.clone(), unmerged.clone());
                self.result = Some(Published { revision: result.clone(), diff, changes, unmerged });
            }
            Event::Diverted(diversion) => self.diverted = Some(diversion.clone()),
            Event::Changed { tree, diff, changes } => {
                let revision = Revision { tree: tree.clone(), ..self.spec.base.clone() };
                let (diff, changes) = (diff.clone(), changes.clone());
                self.result = Some(Published { revision, diff, changes, unmerged: Vec::new() });
            }
            Event::RunEnded { status } => {
                self.phase = Phase::Ended(*status);
                self.questions.withdraw(|_| true);
            }
            Event::Overridden { by, reason, overruled } => {
                let (by, reason, tasks) = (by.clone(), reason.clone(), overruled.clone());
                self.overridden = Some(Override { by, reason, time: entry.time, tasks });
            }
            Event::Tested { tree, report, partial: true, .. } => {
                drop(self.partial_reports.insert(tree.clone(), report.clone()));
            }
            Event::Tested { tree, report, .. } => {
                drop(self.reports.insert(tree.clone(), report.clone()));
            }
            Event::Delivered { result } => self.tip = result.clone(),
            Event::TaskEnded { .. } => self.questions.withdraw(|asked| asked.task == entry.task_id),
            Event::AttemptEnded { .. } => {
                // What a finished attempt left unanswered holds nothing up any more.
                self.questions.withdraw(|asked| {
                    asked.task == entry.task_id
                        && matches!(asked.question.kind, Kind::Command | Kind::Host | Kind::Policy)
                });
            }
            Event::QuestionOpened { id, question } => {
                self.questions.open(*id, entry.task_id.clone(), question);
            }
            Event::QuestionAnswered { id, answer } => {
                let Some((task, meaning)) = self.questions.answer(*id, answer) else { return };
                if let Some(text) = answer.text.clone().filter(|_| meaning != Meaning::Reply) {
                    self.told.push((task.clone(), text));
                }
                match meaning {
                    Meaning::Cap(cap) => self.change_cap(cap),
                    Meaning::Remedy(remedy) => self.take_remedy(&remedy),
                    Meaning::Lane(lane) => self.move_task(task, lane),
                    Meaning::Stop => self.stop(&format!("{} chose to stop", answer.by)),
                    _ => {}
                }
            }
            Event::AnswerUsed { id } => self.questions.use_up(*id),
            _ => {}
        }
    }

    fn take_remedy(&mut self, remedy: &crate::runway::Remedy) {
        self.remedy(remedy);
        self.pin_route(remedy);
    }

    fn move_task(&mut self, task: Option<TaskId>, lane: LaneName) {
        let is_known = |lane: &Lane| self.spec.workflows.contains_key(&lane.workflow);
        if let Some(&position) = task.and_then(|id| self.positions.get(&id))
            && self.spec.lanes.get(&lane).is_some_and(is_known)
        {
            self.tasks[position].card.lane = lane;
            self.tasks[position].gated = None;
            self.reroute(position);
        }
    }

    fn stop(&mut self, reason: &str) {
        if !self.is_stopping() {
            self.halt = Some(Halt::Stop(reason.to_owned()));
        }
    }

    pub(super) fn change_cap(&mut self, raise: Raise) {
        self.questions.withdraw(|asked| asked.question.cap() == Some(&raise.of));
        self.spend.raise(raise);
    }
}

/// Such a question can become moot with no answer: another day comes.
fn is_about_a_day(asked: &Asked) -> bool {
    matches!(asked.question.cap(), Some(Cap::Day(_)))
}
