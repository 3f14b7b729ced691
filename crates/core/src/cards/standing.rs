//! How one card stands, and a run's cards together.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Outcome, Reported, Stage};
use crate::money::Usd;
use crate::state::{Phase, RunState};

/// What a task has for being a card. For any other it stays empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CardState {
    /// The most that its model calls may cost.
    pub budget: Option<Usd>,
    /// Whether it waits for an outside executor.
    pub is_outside: bool,
    /// Whether it only has the index brought up to date.
    pub is_refresh: bool,
    /// The outside executor that is at work on it.
    pub holder: Option<Holder>,
    /// How often one has gone silent.
    pub lapses: u32,
    /// How the work of one has ended.
    pub outcome: Option<Outcome>,
    /// What was said of it.
    pub reported: Reported,
}

/// An outside executor at work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// Its name.
    pub executor: String,
    /// When it was last heard from.
    pub heard: Timestamp,
    /// How far it says that it is, from 0 to 1.
    pub progress: Option<f64>,
    /// How long it says that the rest takes.
    pub remaining_ms: Option<u64>,
}

/// A run that takes cards, as `--json` shows it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CardsSummary {
    /// What its client calls it.
    pub name: Option<String>,
    /// And its project.
    pub project: Option<String>,
    /// Whether it would take another card.
    pub open: bool,
    /// What outside executors say that they have spent. The run's spend does not hold it.
    pub reported_usd: Usd,
}

impl CardState {
    pub(crate) fn apply(&mut self, stage: &Stage, time: Timestamp) {
        match stage {
            Stage::Posted { card, .. } => {
                (self.budget, self.is_outside) = (Some(card.budget_usd), card.is_outside);
                self.is_refresh = card.is_refresh;
            }
            Stage::Taken { executor, .. } => {
                self.reported.executor = Some(executor.clone());
                let executor = executor.clone();
                self.holder =
                    Some(Holder { executor, heard: time, progress: None, remaining_ms: None });
            }
            Stage::Beat { progress, remaining_ms } => {
                if let Some(holder) = &mut self.holder {
                    holder.heard = time;
                    (holder.progress, holder.remaining_ms) = (*progress, *remaining_ms);
                }
            }
            Stage::Lapsed { .. } => {
                (self.holder, self.reported.executor) = (None, None);
                self.lapses += 1;
            }
            Stage::Billed { figures, .. } => self.reported.add(figures),
            Stage::Rated { kpi, .. } => self.reported.rate(kpi),
            Stage::HandedIn(outcome) => (self.holder, self.outcome) = (None, Some(outcome.clone())),
            Stage::Closed { .. } => {}
        }
    }

    /// Whether an outside executor has it, or has done it.
    pub fn is_taken(&self) -> bool {
        self.holder.is_some() || self.outcome.is_some()
    }

    /// Whether all that Provost does with it is to gate it.
    pub fn is_only_gated(&self) -> bool {
        self.is_refresh || self.is_taken()
    }

    /// Whether the run's own agent may do it.
    pub fn is_for_the_agent(&self) -> bool {
        !self.is_outside && !self.is_only_gated()
    }
}

impl CardsSummary {
    /// That of `run`, if it takes cards.
    pub fn of(run: &RunState) -> Option<Self> {
        let intake = run.spec.intake.as_ref()?;
        Some(Self {
            name: intake.name.clone(),
            project: intake.project.clone(),
            open: run.is_open_to_cards()
                && !run.is_stopping()
                && matches!(run.phase, Phase::Working | Phase::Paused(_)),
            reported_usd: run.reported_usd(),
        })
    }
}
