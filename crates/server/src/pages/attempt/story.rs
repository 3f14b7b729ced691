//! An attempt's events, folded into rows as far as anyone has read.
//!
//! A command's row sums up all that it started, and a claim is held against all that came before
//! it. So the fold cannot begin in the middle. It is kept instead, and reads each event once.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use provost_core::Result;
use provost_core::activity::Activity;
use provost_core::event::Event;
use provost_core::id::{RunId, TaskId};
use provost_core::spec::Agent;
use provost_core::timeline::{Actor, Moment, Timeline, What};
use provost_engine::narrate;
use provost_ledger::Ledger;
use tokio::sync::OwnedMutexGuard;

use super::Subject;
use super::leaf::{Cursor, Source};
use super::row::Row;

/// How many stories are kept. The one that was read longest ago makes room.
const MOST_KEPT: usize = 16;

/// How many events are read at once.
const STRETCH: u64 = 500;

/// How many events a page folds on its way to its rows, unless its reader asks for more.
const FOLDED_UNASKED: u64 = 50_000;

/// Tells an attempt's moments, a stretch at a time.
#[derive(Default)]
pub(super) struct Teller {
    timeline: Timeline,
    /// The last event that it has read.
    read: u64,
    /// Whether it has told of the commands that had no end by then.
    has_finished: bool,
}

#[derive(Default)]
struct Story {
    teller: Teller,
    rows: Vec<Row>,
    /// Whether the last row is a command of the built-in agent's, whose tool has yet to return.
    is_in_command: bool,
}

type Kept = ((RunId, TaskId, u32, Timestamp), Arc<tokio::sync::Mutex<Story>>);

/// The stories that were read last, the latest first.
#[derive(Default)]
pub(super) struct Stories(Mutex<VecDeque<Kept>>);

/// A story that one request has to itself.
pub(super) struct Reading {
    story: OwnedMutexGuard<Story>,
    subject: Subject,
}

impl Teller {
    /// The next moments, or `None` at the end of what is on record.
    pub(super) fn next(&mut self, ledger: &Ledger, of: &Subject) -> Result<Option<Vec<Moment>>> {
        let (run, (first, last)) = (of.run(), of.events().into_inner());
        if self.read == 0 {
            self.timeline.push(&ledger.entry(run, 1)?, None);
            self.read = of.attempt.origin.saturating_sub(1).max(1);
        }
        if self.read >= last {
            let finishes = !of.is_live() && !self.has_finished && self.read == last;
            self.has_finished |= finishes;
            return Ok(finishes.then(|| self.timeline.finish()));
        }
        let (until, mut moments) = (last.min(self.read + STRETCH), Vec::new());
        for entry in ledger.page(run, Some(&of.task), self.read + 1..=until)? {
            let told = narrate(&mut self.timeline, ledger, &entry);
            moments.extend(told.into_iter().filter(|_| entry.seq >= first));
        }
        (self.read, self.has_finished) = (until, false);
        Ok(Some(moments))
    }
}

impl Story {
    fn add(&mut self, moment: Moment, is_builtin: bool) {
        if let What::Event(event) = &moment.what
            && let Event::Activity(activity) = &**event
            && let Some(command) = self.rows.last_mut().filter(|_| self.is_in_command)
        {
            match activity {
                Activity::Output { text, bytes } => {
                    return command.output = (*bytes > 0).then(|| (moment.at.seq, text.clone()));
                }
                // The command's row says how it ended.
                Activity::ToolResult { .. } => return self.is_in_command = false,
                _ => {}
            }
        }
        // Any other agent's output is that of all its commands.
        let is_own = is_builtin && moment.actor == Actor::Agent;
        let is_in_command = is_own && matches!(moment.what, What::Command(_));
        if let Some(row) = Row::of_moment(moment) {
            self.rows.push(row);
            self.is_in_command = is_in_command;
        }
    }
}

impl Stories {
    /// Waits for any other reader of the same story.
    pub(super) async fn open(&self, subject: &Subject) -> Reading {
        Reading { story: self.kept(subject).lock_owned().await, subject: subject.clone() }
    }

    fn kept(&self, subject: &Subject) -> Arc<tokio::sync::Mutex<Story>> {
        let Subject { task, attempt, .. } = subject;
        let key = (subject.run().clone(), task.clone(), attempt.number, attempt.began);
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.iter().position(|(known, _)| *known == key).and_then(|at| all.remove(at));
        let story = known.map(|(_, story)| story).unwrap_or_default();
        all.push_front((key, Arc::clone(&story)));
        all.truncate(MOST_KEPT);
        story
    }
}

impl Reading {
    /// Whether `cursor` is at an end of the attempt that lies far beyond what has been folded.
    pub(super) fn is_far(&self, cursor: Cursor) -> bool {
        let (first, last) = self.subject.events().into_inner();
        let goal = match cursor {
            Cursor::From(0) => first,
            Cursor::Before(u64::MAX) => last,
            Cursor::From(_) | Cursor::Before(_) => return false,
        };
        goal.saturating_sub(self.story.teller.read.max(self.subject.attempt.origin))
            > FOLDED_UNASKED
    }
}

/// Its rows, counted from 0.
impl Source for Reading {
    fn places(&mut self, ledger: &Ledger, wanted: u64) -> Result<Range<u64>> {
        let Self { story, subject } = self;
        let is_builtin = match &subject.attempt.arm {
            Some(arm) => arm.is_builtin(),
            None => matches!(subject.look.state().spec.agent, Agent::Builtin { .. }),
        };
        // One more than is wanted, since the last row may yet gain its output.
        while story.rows.len() as u64 <= wanted
            && let Some(moments) = story.teller.next(ledger, subject)?
        {
            moments.into_iter().for_each(|moment| story.add(moment, is_builtin));
        }
        Ok(0..story.rows.len() as u64)
    }

    fn rows(&mut self, _: &Ledger, places: Range<u64>) -> Result<Vec<(u64, Row)>> {
        let rows = self.story.rows.iter().skip(places.start as usize).cloned();
        Ok(places.zip(rows).collect())
    }
}
