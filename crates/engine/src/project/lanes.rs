//! Lanes as a project's clients know them: by number, and by who corrected them.

use std::collections::HashMap;

use jiff::Timestamp;
use provost_core::Result;
use provost_core::event::Event;
use provost_core::id::{Digest, LaneName, TaskId};
use provost_core::question::Meaning;
use provost_core::state::RunState;
use provost_ledger::Filter;

use crate::Engine;

/// The lanes that PLMS has numbers for, and the built-in ones that do the same work.
const NUMBERS: [(&str, u32); 11] = [
    ("Code-API", 4200),
    ("Code-API-Design", 4200),
    ("Code-Test", 4201),
    ("Code-Docs", 4202),
    ("Docs", 4202),
    ("Data-Schema", 5100),
    ("Data-Ingest", 5101),
    ("Data-Loader", 5101),
    ("Data-Transform", 5102),
    ("Model-Train", 6100),
    ("Model-Eval", 6101),
];

/// A person's consent to move a task to another lane.
#[derive(Debug, Clone)]
pub struct LaneChange {
    /// The task.
    pub task: TaskId,
    /// Its lane before.
    pub from: LaneName,
    /// Its lane afterwards.
    pub to: LaneName,
    /// Who consented.
    pub by: String,
    /// When.
    pub at: Timestamp,
}

/// The number that PLMS has for `lane`, or else one of seven digits that follows from its name.
pub fn lane_number(lane: &LaneName) -> u32 {
    let known = NUMBERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(lane.as_str()));
    known.map(|(_, number)| *number).unwrap_or_else(|| {
        let digest = Digest::of(lane.as_str().to_ascii_lowercase());
        let digits = digest.as_str().chars().take(5).filter_map(|digit| digit.to_digit(16));
        1_000_000 + digits.fold(0, |number, digit| number * 16 + digit)
    })
}

impl Engine {
    /// The moves of `run`'s tasks between lanes, oldest first.
    pub fn lane_changes(&self, run: &RunState) -> Result<Vec<LaneChange>> {
        let moves = run.questions.all().filter_map(|asked| {
            match &asked.question.choice(asked.answer.as_ref()?.key)?.means {
                Meaning::Lane(to) => Some((asked.id, (asked.task.as_ref()?, to))),
                _ => None,
            }
        });
        let mut moves: HashMap<_, _> = moves.collect();
        if moves.is_empty() {
            return Ok(Vec::new());
        }
        // The state keeps neither the time of an answer nor the lane that a task began in.
        let (mut lanes, mut changes) = (HashMap::new(), Vec::new());
        self.ledger()?.read(&run.id, &Filter::default(), |entry| match entry.event {
            Event::RunStarted { spec, .. } => {
                lanes.extend(spec.plan.tasks().iter().map(|it| (it.id.clone(), it.lane.clone())));
            }
            Event::QuestionAnswered { id, answer } => {
                if let Some((task, to)) = moves.remove(&id)
                    && let Some(from) = lanes.insert(task.clone(), to.clone())
                {
                    let (task, to) = (task.clone(), to.clone());
                    changes.push(LaneChange { task, from, to, by: answer.by, at: entry.time });
                }
            }
            _ => {}
        })?;
        Ok(changes)
    }
}
