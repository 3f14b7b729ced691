//! What gates measure.

use std::fmt;

use serde::{Deserialize, Serialize};

const MOST_EVIDENCE: usize = 50;
const LONGEST_EVIDENCE: usize = 400;

/// One measurement of a tree, held against its threshold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Kpi {
    /// Such as `test_pass_rate`.
    pub name: String,
    /// `None` when it could not be measured.
    pub value: Option<f64>,
    /// The bound that the value must keep.
    pub threshold: f64,
    /// Which side of the bound passes.
    pub operator: Operator,
    /// Whether a failure keeps the work from being accepted.
    pub critical: bool,
    /// Whether it passed.
    pub pass: bool,
    /// One line for a person, such as `41 of 42 passed; failing: test_leap`.
    pub detail: String,
    /// The places that the value rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
}

/// One finding, at its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// The file, from the repository's root.
    pub path: String,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// What is there.
    pub text: String,
}

/// Which side of a threshold passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    /// The threshold or more.
    #[serde(rename = ">=")]
    AtLeast,
    /// The threshold or less.
    #[serde(rename = "<=")]
    AtMost,
    /// More than the threshold.
    #[serde(rename = ">")]
    Above,
    /// Less than the threshold.
    #[serde(rename = "<")]
    Below,
    /// The threshold alone.
    #[serde(rename = "==")]
    Equal,
    /// Anything but the threshold.
    #[serde(rename = "!=")]
    Unequal,
}

impl Kpi {
    /// A critical KPI whose value is held against `threshold`.
    pub fn new(
        name: &str,
        value: f64,
        (operator, threshold): (Operator, f64),
        detail: impl Into<String>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            value: Some(value),
            threshold,
            operator,
            critical: true,
            pass: operator.holds(value, threshold),
            detail: detail.into(),
            evidence: Vec::new(),
        }
    }

    /// A critical KPI that must reach `threshold`.
    pub fn at_least(name: &str, value: f64, threshold: f64, detail: impl Into<String>) -> Self {
        Self::new(name, value, (Operator::AtLeast, threshold), detail)
    }

    /// A critical KPI that must not pass `threshold`.
    pub fn at_most(name: &str, value: f64, threshold: f64, detail: impl Into<String>) -> Self {
        Self::new(name, value, (Operator::AtMost, threshold), detail)
    }

    /// A critical count that must be zero.
    pub fn none_of(name: &str, count: usize, detail: impl Into<String>) -> Self {
        Self::at_most(name, count as f64, 0.0, detail)
    }

    /// A critical claim that must be true, which is 1.
    pub fn holds(name: &str, is_true: bool, detail: impl Into<String>) -> Self {
        Self::at_least(name, is_true.into(), 1.0, detail)
    }

    /// A critical KPI whose input is missing. `why` names the setting to add.
    pub fn not_measured(name: &str, bound: (Operator, f64), why: impl fmt::Display) -> Self {
        let kpi = Self::new(name, 0.0, bound, format!("not measured: {why}"));
        Self { value: None, pass: false, ..kpi }
    }

    /// The same, as one that is reported and keeps no work from being accepted.
    #[must_use]
    pub fn advisory(self) -> Self {
        Self { critical: false, ..self }
    }

    /// The same, with the first of `evidence`.
    #[must_use]
    pub fn with(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        let room = MOST_EVIDENCE.saturating_sub(self.evidence.len());
        self.evidence.extend(evidence.into_iter().take(room));
        self
    }

    /// Whether it keeps the work from being accepted.
    pub fn blocks(&self) -> bool {
        self.critical && !self.pass
    }
}

impl Evidence {
    /// A finding. A long text is cut.
    pub fn new(path: &str, line: impl Into<Option<usize>>, text: impl AsRef<str>) -> Self {
        let text = text.as_ref().trim();
        let text = text[..text.floor_char_boundary(LONGEST_EVIDENCE)].to_owned();
        Self { path: path.to_owned(), line: line.into(), text }
    }
}

impl Operator {
    /// Whether `value` is on the passing side of `threshold`.
    pub fn holds(self, value: f64, threshold: f64) -> bool {
        match self {
            Self::AtLeast => value >= threshold,
            Self::AtMost => value <= threshold,
            Self::Above => value > threshold,
            Self::Below => value < threshold,
            Self::Equal => value == threshold,
            Self::Unequal => value != threshold,
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.text),
            None => write!(f, "{}: {}", self.path, self.text),
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::AtLeast => "≥",
            Self::AtMost => "≤",
            Self::Above => ">",
            Self::Below => "<",
            Self::Equal => "=",
            Self::Unequal => "≠",
        })
    }
}
