//! Grades a lane's risks and a budget's headroom, by the thresholds of PLMS.

use provost_core::kpi::Kpi;
use provost_core::state::{Progress, RunState, TaskState};
use provost_core::status::TaskStatus;
use serde::Serialize;

/// Where low risk ends and high risk begins, for an error or a share of troubled tasks.
const SHARES: (f64, f64) = (0.15, 0.30);
/// The same for an interval's width, as a share of its median.
const WIDTHS: (f64, f64) = (0.30, 0.50);

/// How likely something is to go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Nothing has been measured.
    Unknown,
    /// It is unlikely.
    Low,
    /// It may.
    Medium,
    /// It is likely.
    High,
}

/// How a budget is holding out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Headroom {
    /// It lasts for over half an hour, and no overrun is projected.
    Ok,
    /// It is neither.
    Warning,
    /// It is gone within ten minutes, or will be passed by a fifth.
    Critical,
}

/// How far estimates were from some tasks' tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Misses {
    /// How many tasks those are.
    pub tasks: usize,
    missed: f64,
    expected: f64,
}

/// How some tasks have fared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Showing {
    /// How many have come to an end by themselves.
    pub ended: usize,
    /// Those that failed, or took more than one attempt.
    pub troubled: usize,
    /// Those that the gates have judged.
    pub gated: usize,
    /// Those that failed a critical KPI in the end, or met no test.
    pub doubtful: usize,
}

impl Risk {
    /// That of an estimate with this error, and with an interval of this width.
    pub fn of_estimate(error: Option<f64>, width: Option<f64>) -> Self {
        Self::between(error, SHARES).max(Self::between(width, WIDTHS))
    }

    fn between(figure: Option<f64>, (low, high): (f64, f64)) -> Self {
        match figure {
            None => Self::Unknown,
            Some(figure) if figure < low => Self::Low,
            Some(figure) if figure <= high => Self::Medium,
            Some(_) => Self::High,
        }
    }

    fn of_share(part: usize, all: usize) -> Self {
        Self::between((all > 0).then(|| part as f64 / all as f64), SHARES)
    }
}

impl Headroom {
    /// That of a budget which lasts for `minutes`, if it is being spent, and is projected to be
    /// passed by this share.
    pub fn of(minutes: Option<f64>, overrun: f64) -> Self {
        match minutes.unwrap_or(f64::INFINITY) {
            minutes if minutes < 10.0 || overrun >= 0.2 => Self::Critical,
            minutes if minutes > 30.0 && overrun <= 0.0 => Self::Ok,
            _ => Self::Warning,
        }
    }
}

impl Misses {
    /// Takes in one more task.
    pub fn add(&mut self, expected: f64, actual: f64) {
        self.tasks += 1;
        self.missed += (actual - expected).abs();
        self.expected += expected;
    }

    /// The mean absolute error.
    pub fn mean(&self) -> f64 {
        self.missed / self.tasks.max(1) as f64
    }

    /// That as a share of the mean estimate, unless nothing was expected and something was taken.
    pub fn share(&self) -> Option<f64> {
        let share = if self.missed == 0.0 { 0.0 } else { self.missed / self.expected };
        Some(share).filter(|share| share.is_finite() && self.tasks > 0)
    }
}

impl Showing {
    /// Takes in a task of `run`. One that was taken over from a rehearsal counts there.
    pub fn add(&mut self, run: &RunState, task: &TaskState) {
        use TaskStatus::{Completed, Failed, NeedsReview};
        let Progress::Ended(status @ (Completed | NeedsReview | Failed)) = task.progress else {
            return;
        };
        if task.reused.is_some() && task.attempts == 0 {
            return;
        }
        self.ended += 1;
        self.troubled += usize::from(status == Failed || task.attempts > 1);
        if let Some(gated) = &task.gated {
            self.gated += 1;
            self.doubtful +=
                usize::from(gated.kpis.iter().any(Kpi::blocks) || run.is_untested(task));
        }
    }

    /// The risk that a task does not come off at once.
    pub fn execution(&self) -> Risk {
        Risk::of_share(self.troubled, self.ended)
    }

    /// The risk that its work is not shown to be good.
    pub fn validation(&self) -> Risk {
        Risk::of_share(self.doubtful, self.gated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_is_as_risky_as_the_worse_of_its_error_and_its_width() {
        let cases = [
            (Some(0.14), Some(0.29), Risk::Low),
            (Some(0.15), Some(0.29), Risk::Medium),
            (Some(0.0), Some(0.30), Risk::Medium),
            (Some(0.30), Some(0.50), Risk::Medium),
            (Some(0.31), Some(0.0), Risk::High),
            (None, Some(0.51), Risk::High),
            (None, None, Risk::Unknown),
        ];
        for (error, width, risk) in cases {
            assert_eq!(Risk::of_estimate(error, width), risk, "{error:?} {width:?}");
        }
    }

    #[test]
    fn headroom_goes_by_the_minutes_left_and_the_overrun() {
        let cases = [
            (None, 0.0, Headroom::Ok),
            (Some(30.1), 0.0, Headroom::Ok),
            (Some(30.0), 0.0, Headroom::Warning),
            (Some(10.0), 0.19, Headroom::Warning),
            (None, 0.01, Headroom::Warning),
            (Some(9.9), 0.0, Headroom::Critical),
            (None, 0.2, Headroom::Critical),
        ];
        for (minutes, overrun, headroom) in cases {
            assert_eq!(Headroom::of(minutes, overrun), headroom, "{minutes:?} {overrun}");
        }
    }

    #[test]
    fn misses_on_both_sides_do_not_cancel() {
        let mut misses = Misses::default();
        assert_eq!(misses.share(), None);
        misses.add(100.0, 150.0);
        misses.add(100.0, 50.0);
        assert_eq!((misses.mean(), misses.share()), (50.0, Some(0.5)));
    }
}
