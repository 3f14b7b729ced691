//! Folds a run's events into what a person wants to read: commands, model turns and verdicts.
//!
//! It streams. Its memory grows with the tasks and processes that are alive, and not with the run.

mod claim;
mod files;
mod process;
mod program;
mod witness;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::files::{Files, in_workspace};
pub use self::process::Command;
use self::process::Processes;
pub use self::program::{command_line, shell_line};
pub use self::witness::Contradiction;
use self::witness::Witness;
use crate::activity::{Activity, ServiceStage};
use crate::budget::Receipt;
use crate::event::{Entry, Event};
use crate::id::TaskId;
use crate::kpi::Kpi;
use crate::spec::{Agent, RunSpec};

/// One item of a timeline.
#[derive(Debug, Clone, PartialEq)]
pub struct Moment {
    /// The event with which it began.
    pub at: Stamp,
    /// Its task, unless it is about the whole run.
    pub task: Option<TaskId>,
    /// Whose programs were running.
    pub actor: Actor,
    /// What happened.
    pub what: What,
}

/// An event's place in its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Its number.
    pub seq: u64,
    /// Its time.
    pub time: Timestamp,
}

/// Whom a sandbox works for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Actor {
    /// The agent.
    #[default]
    Agent,
    /// Provost, measuring a tree.
    Gate,
    /// A service that the tests need, while it starts.
    Service,
}

/// What a moment holds.
#[derive(Debug, Clone, PartialEq)]
pub enum What {
    /// The agent's own program started, with this command line.
    Agent(String),
    /// A command ended.
    Command(Command),
    /// The agent changed files without a command.
    Files(Files),
    /// A model call was settled.
    Turn(Words, Box<Receipt>),
    /// The agent said something that the record contradicts.
    Contradiction(Contradiction),
    /// An event that stands for itself.
    Event(Box<Event>),
}

/// What a reply or an output says. The fold reads no blob, so its caller brings these along.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Words {
    /// The prose.
    pub text: String,
    /// Each tool that was called, with the gist of its arguments.
    pub tools: Vec<(String, String)>,
}

/// The fold.
#[derive(Debug, Default)]
pub struct Timeline {
    has_own_program: bool,
    test: Option<String>,
    threads: BTreeMap<Option<TaskId>, Thread>,
    /// The baselines that go on beside a task's own sandbox.
    baselines: BTreeMap<Option<TaskId>, Thread>,
}

/// The story of one task. A task has one sandbox at a time.
#[derive(Debug, Default)]
struct Thread {
    actor: Actor,
    /// Whether a service is starting in that sandbox.
    is_serving: bool,
    processes: Processes,
    witness: Witness,
    /// A reply, until its receipt comes.
    reply: Option<(Stamp, Words)>,
    /// Whether this attempt's words have been read already.
    has_spoken: bool,
}

type Told = Vec<(Stamp, What)>;

impl Timeline {
    /// The fold for a run whose start has gone by.
    pub fn of(spec: &RunSpec) -> Self {
        let has_own_program = !matches!(spec.agent, Agent::Builtin { .. });
        Self { has_own_program, test: spec.test.clone(), ..Self::default() }
    }

    /// The command that began with `entry`, which was the last to be pushed.
    pub fn begun_with(&self, entry: &Entry) -> Option<&str> {
        self.threads.get(&entry.task_id)?.processes.begun_at(entry.seq)
    }

    /// Whether [`push`](Self::push) needs the words in this entry's blob.
    pub fn wants_words(&self, entry: &Entry) -> bool {
        match entry.event {
            Event::Activity(Activity::ModelReply { .. }) => true,
            // A program that calls no model can speak only through its output.
            Event::Activity(Activity::Output { .. }) => {
                let thread = self.threads.get(&entry.task_id);
                self.has_own_program
                    && thread.is_some_and(|it| it.actor == Actor::Agent && !it.has_spoken)
            }
            _ => false,
        }
    }

    /// Whose programs run in this task at present.
    pub fn actor(&self, task: &Option<TaskId>) -> Actor {
        self.threads.get(task).map(Thread::actor).unwrap_or_default()
    }

    /// Takes the next entry, and returns the moments that are complete with it.
    pub fn push(&mut self, entry: &Entry, words: Option<Words>) -> Vec<Moment> {
        let mut moments = match &entry.event {
            Event::RunStarted { spec, .. } => {
                *self = Self::of(spec);
                Vec::new()
            }
            Event::RunPaused { .. } | Event::RunResumed { .. } | Event::RunEnded { .. } => {
                self.finish()
            }
            _ => Vec::new(),
        };
        let mut thread = self.threads.entry(entry.task_id.clone()).or_default();
        let is_tested = matches!(entry.event, Event::Tested { .. });
        let is_baselines = entry.attempt.is_none() && (is_tested || entry.event.is_trace());
        if matches!(entry.event, Event::BaselineDeferred { .. }) {
            let processes = std::mem::take(&mut thread.processes);
            let baseline = Thread { actor: Actor::Gate, processes, ..Thread::default() };
            self.baselines.insert(entry.task_id.clone(), baseline);
        } else if is_baselines && let Some(baseline) = self.baselines.get_mut(&entry.task_id) {
            thread = baseline;
        }
        let (actor, mut told) = (thread.actor(), Told::new());
        let setting = process::Setting {
            has_own_program: self.has_own_program && actor == Actor::Agent,
            test: self.test.as_deref(),
        };
        thread.push(entry, words, setting, &mut told);
        moments.extend(label(told, &entry.task_id, actor));
        if matches!(entry.event, Event::TaskEnded { .. }) {
            self.threads.remove(&entry.task_id);
        } else if is_baselines && is_tested {
            self.baselines.remove(&entry.task_id);
        }
        moments
    }

    /// Returns what is still open, such as commands whose end is not on record.
    pub fn finish(&mut self) -> Vec<Moment> {
        let mut moments = Vec::new();
        let mut baselines = std::mem::take(&mut self.baselines);
        for (task, thread) in baselines.iter_mut().chain(&mut self.threads) {
            let mut told = Told::new();
            thread.processes.close(&mut told);
            told.extend(thread.witness.settle(false));
            moments.extend(label(told, task, thread.actor));
        }
        moments
    }
}

fn label(told: Told, task: &Option<TaskId>, actor: Actor) -> impl Iterator<Item = Moment> {
    told.into_iter().map(move |(at, what)| Moment { at, task: task.clone(), actor, what })
}

impl Thread {
    fn actor(&self) -> Actor {
        if self.is_serving { Actor::Service } else { self.actor }
    }

    fn push(
        &mut self,
        entry: &Entry,
        words: Option<Words>,
        setting: process::Setting<'_>,
        told: &mut Told,
    ) {
        let at = Stamp { seq: entry.seq, time: entry.time };
        let mut doubt = None;
        match &entry.event {
            Event::Activity(Activity::ModelReply { .. }) => {
                self.reply = Some((at, words.unwrap_or_default()));
                return;
            }
            Event::Receipt(receipt) => {
                let (at, words) = self.reply.take().unwrap_or((at, Words::default()));
                let doubt = self.hear(at, &words.text);
                self.processes.flush_files(told);
                told.push((at, What::Turn(words, Box::new(receipt.clone()))));
                return told.extend(doubt);
            }
            Event::Decision(decision) if !decision.is_news() => return,
            Event::Activity(Activity::Recording { .. }) => {
                self.is_serving = false;
                return self.processes.close(told);
            }
            Event::Activity(Activity::Service { stage, .. }) => {
                self.is_serving = *stage == ServiceStage::Starting;
            }
            event if self.is_serving && event.is_trace() => return,
            Event::Activity(Activity::Output { .. }) => {
                doubt = words.and_then(|words| self.hear(at, last_lines(&words.text)));
            }
            Event::Activity(activity) => {
                let witness = (self.actor == Actor::Agent).then_some(&mut self.witness);
                if self.processes.absorb(at, activity, setting, witness, told) {
                    return;
                }
            }
            Event::ModelCall { .. } if setting.has_own_program => self.processes.find_caller(told),
            Event::StepStarted { .. } => {
                self.processes.close(told);
                self.actor = Actor::Gate;
            }
            Event::AttemptStarted { .. } => {
                self.processes.close(told);
                (self.actor, self.has_spoken) = (Actor::Agent, false);
            }
            Event::AttemptEnded { summary, .. } => {
                self.processes.close(told);
                if !self.has_spoken {
                    doubt = self.hear(at, summary);
                }
            }
            Event::Gated { kpis, tested, .. } => {
                doubt = self.witness.settle(*tested && !kpis.iter().any(Kpi::blocks));
            }
            Event::TaskEnded { .. } => {
                self.processes.close(told);
                told.extend(self.witness.settle(false));
            }
            _ => {}
        }
        self.processes.flush_files(told);
        told.push((at, What::Event(Box::new(entry.event.clone()))));
        told.extend(doubt);
    }

    fn hear(&mut self, at: Stamp, text: &str) -> Option<(Stamp, What)> {
        self.has_spoken |= !text.is_empty();
        self.witness.hear(at, text)
    }
}

/// A program's last words. What comes before them is mostly the output of its commands.
fn last_lines(output: &str) -> &str {
    let output = output.trim_end();
    output.rmatch_indices('\n').nth(2).map_or(output, |(at, _)| &output[at..])
}
