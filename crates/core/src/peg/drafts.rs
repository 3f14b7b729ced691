//! The events of a PEG run, and what they say of its drafts.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::score::Report;
use crate::workflow::outcome::SUCCESS;

/// Something that happens to the drafts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Stage {
    /// A draft is about to be written, by this macro or else as a repair.
    Begun {
        number: u32,
        #[serde(rename = "macro")]
        by: Option<String>,
    },
    /// The model wrote it.
    Drafted {
        #[serde(rename = "macro")]
        by: Option<String>,
        text: String,
    },
    /// It was measured.
    Judged { verdict: Verdict },
    /// A connector answered.
    Replied { connector: String, text: String },
    /// The draft is in this file.
    Exported { path: String },
}

/// What was found of a draft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It has these flaws, and so was not scored.
    Flawed(Vec<String>),
    /// It has this score.
    Scored(Report),
}

/// One text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// Its macro. A repair has none.
    pub by: Option<String>,
    /// Its words.
    pub text: String,
    /// What was found of it.
    pub verdict: Option<Verdict>,
}

/// All that a task's events say of its drafts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Drafts {
    /// Those that are written, oldest first.
    pub written: Vec<Draft>,
    /// What each connector last answered.
    pub replies: Vec<(String, String)>,
    /// The latest outcome within the task's node that was more than a plain success.
    pub outcome: Option<String>,
}

impl Drafts {
    /// Takes note of one of the task's events.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::StepStarted { at, .. } if at.index == 0 => self.outcome = None,
            Event::StepFinished { outcome } if outcome != SUCCESS => {
                self.outcome = Some(outcome.clone());
            }
            Event::Peg(Stage::Drafted { by, text }) => {
                self.written.push(Draft { by: by.clone(), text: text.clone(), verdict: None });
            }
            Event::Peg(Stage::Judged { verdict }) if let Some(draft) = self.written.last_mut() => {
                draft.verdict = Some(verdict.clone());
            }
            Event::Peg(Stage::Replied { connector, text }) => {
                self.replies.retain(|(other, _)| other != connector);
                self.replies.push((connector.clone(), text.clone()));
            }
            _ => {}
        }
    }

    /// The one that the task stands on.
    pub fn latest(&self) -> Option<&Draft> {
        self.written.last()
    }

    /// What connectors answered, in words.
    pub fn answers(&self) -> impl Iterator<Item = String> {
        self.replies.iter().map(|(name, text)| format!("{name} answered:\n{text}"))
    }

    /// What the task has to show: its latest draft, and those answers.
    pub fn shown(&self) -> String {
        let draft = self.latest().map(|draft| draft.text.clone());
        Vec::from_iter(draft.into_iter().chain(self.answers())).join("\n\n")
    }
}

impl Verdict {
    /// Whether the draft may leave the run.
    pub fn has_passed(&self) -> bool {
        matches!(self, Self::Scored(report) if report.pass)
    }

    /// From 0 to 1.
    pub fn score(&self) -> f64 {
        match self {
            Self::Flawed(_) => 0.0,
            Self::Scored(report) => report.total_weighted_score,
        }
    }

    /// What a model is told of a draft that fell short.
    pub fn feedback(&self) -> String {
        match self {
            Self::Flawed(flaws) => format!("It was refused.\n- {}", flaws.join("\n- ")),
            Self::Scored(report) => report.feedback(),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Begun { number, by: Some(name) } => write!(f, "draft {number}, by {name}"),
            Self::Begun { number, by: None } => write!(f, "draft {number}, as a repair"),
            Self::Drafted { text, .. } => write!(f, "the model wrote: {text}"),
            Self::Judged { verdict } => write!(f, "{}", verdict.feedback()),
            Self::Replied { connector, .. } => write!(f, "{connector} answered"),
            Self::Exported { path } => write!(f, "exported to {path}"),
        }
    }
}
