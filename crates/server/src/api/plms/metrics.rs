//! Holds a project's estimate against what its run has taken.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use provost_core::estimate::{Amounts, Figures, Interval};
use provost_core::id::LaneName;
use provost_engine::project::{Itemized, Misses};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::ProjectId;
use super::course::{Course, Status};
use super::fields::{Lane, Usage, bounds, dollars, milliseconds, rounded, switch};
use super::project::Role;
use crate::extract::Query;
use crate::problem::Reply;

/// Over how many of a project's latest runs its errors are taken. Each is read whole.
const MOST_RUNS: usize = 10;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Detail {
    /// `1` adds the intervals, and the errors of each lane.
    #[serde(default, deserialize_with = "switch")]
    #[param(value_type = Option<String>,
        pattern = "^\\s*(|0|1|[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[Oo][Nn]|[Oo][Ff][Ff])\\s*$")]
    with_ci: bool,
}

/// A project's estimate beside its latest run of the whole plan.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsMetrics)]
pub(super) struct Metrics {
    project_id: u64,
    status: Status,
    /// Null before its start.
    run_id: Option<String>,
    /// As it was when that run started, or else today's. Null while there is no plan.
    estimated: Option<Estimated>,
    /// So far, with the rehearsed work that the run took over.
    actual: Usage,
    accuracy: Accuracy,
    calibration: Calibration,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = PlmsEstimated)]
enum Estimated {
    WithIntervals { tokens: Spread, duration_ms: Spread, cost_usd: Option<Spread> },
    Plain { tokens: u64, duration_minutes: f64, cost_usd: Option<f64> },
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsSpread)]
struct Spread {
    mean: f64,
    median: f64,
    /// The low and the high end. They are not symmetric around the mean.
    ci_90: [f64; 2],
}

/// By how many percent the run passed each mean. All are null until it has ended.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = PlmsAccuracy)]
struct Accuracy {
    token_error_pct: Option<f64>,
    time_error_pct: Option<f64>,
    cost_error_pct: Option<f64>,
    #[serde(flatten)]
    #[schema(value_type = Hits)]
    hits: Option<Hits>,
}

/// With `with_ci`: whether each interval held the outcome.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = PlmsHits)]
struct Hits {
    tokens_in_ci: Option<bool>,
    duration_ms_in_ci: Option<bool>,
    cost_usd_in_ci: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsCalibration)]
struct Calibration {
    /// With `with_ci`: over the accepted tasks of the project's rehearsals and runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    lane_specific_errors: Option<Vec<LaneError>>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsLaneError)]
struct LaneError {
    #[serde(flatten)]
    lane: Lane,
    /// The mean absolute error of a task's tokens.
    mae_tokens: u64,
    /// That as a share of the estimate: 0.15 is 15%.
    mae_pct: Option<f64>,
    samples: usize,
}

/// Hold a project's estimate against what its run has taken
#[utoipa::path(get, path = "/api/projects/{id}/metrics", tag = "plms", params(ProjectId, Detail),
    responses((status = OK, description = "Estimated and actual figures", body = Metrics)))]
pub(super) async fn project_metrics(
    course: Course,
    Query(Detail { with_ci }): Query<Detail>,
) -> Reply<Json<Metrics>> {
    let (estimate, work) = (course.estimate().await?, course.latest(Role::is_work));
    let actual = match work.map(|run| Arc::clone(&run.look)) {
        Some(look) => course.app.blocking(move |app| app.engine.actual(look.state())).await?,
        None => Amounts { cost_usd: Some(0.0), tokens: 0.0, minutes: 0.0 },
    };
    let has_ended = work.is_some_and(|run| run.look.has_ended());
    let judged = estimate.as_ref().filter(|_| has_ended);
    let hits = judged.map(|it| Hits::of(&it.estimate.total, &actual)).unwrap_or_default();
    let errors = judged.map(|it| Accuracy::of(&it.averages.total, &actual)).unwrap_or_default();
    let lane_specific_errors = match with_ci {
        true => Some(course.misses().await?.iter().map(LaneError::of).collect()),
        false => None,
    };
    Ok(Json(Metrics {
        project_id: course.id,
        status: course.status(),
        run_id: work.map(|run| run.link.run.to_string()),
        estimated: estimate.as_ref().map(|it| Estimated::of(it, with_ci)),
        actual: Usage::of(actual, work.map(|run| run.look.summary())),
        accuracy: Accuracy { hits: with_ci.then_some(hits), ..errors },
        calibration: Calibration { lane_specific_errors },
    }))
}

impl Course {
    /// The estimate that its latest run of the whole plan started with, or before one today's.
    pub(super) async fn estimate(&self) -> Reply<Option<Itemized>> {
        match self.latest(Role::is_work).map(|run| run.link.run.clone()) {
            Some(run) => Ok(self.app.ledger(move |ledger| ledger.record(run.as_str())).await?),
            None if self.has_plan() => Ok(Some(self.weigh(self.left()).await?.itemized)),
            None => Ok(None),
        }
    }

    pub(super) async fn misses(&self) -> Reply<BTreeMap<LaneName, Misses>> {
        let runs: Vec<_> =
            self.runs.iter().rev().take(MOST_RUNS).map(|run| run.link.run.clone()).collect();
        Ok(self.app.blocking(move |app| app.engine.misses(&runs)).await?)
    }
}

impl Estimated {
    fn of(Itemized { estimate, averages }: &Itemized, with_ci: bool) -> Self {
        let (all, Amounts { cost_usd, tokens, minutes }) = (&estimate.total, averages.total);
        if !with_ci {
            let (tokens, cost_usd) = (tokens.round() as u64, cost_usd.map(dollars));
            return Self::Plain { tokens, duration_minutes: rounded(minutes, 4), cost_usd };
        }
        let spread = |mean: f64, interval: Interval, unit: fn(f64) -> f64| Spread {
            mean: unit(mean),
            median: unit(interval.median),
            ci_90: bounds(interval.map(unit)),
        };
        Self::WithIntervals {
            tokens: spread(tokens, all.tokens, f64::round),
            duration_ms: spread(minutes, all.minutes, milliseconds),
            cost_usd: cost_usd.zip(all.cost_usd).map(|(mean, cost)| spread(mean, cost, dollars)),
        }
    }
}

impl Accuracy {
    fn of(expected: &Amounts, actual: &Amounts) -> Self {
        let error = |(expected, actual): (f64, f64)| {
            let share = if actual == expected { 0.0 } else { actual / expected - 1.0 };
            share.is_finite().then(|| rounded(share * 100.0, 2) + 0.0)
        };
        Self {
            token_error_pct: error((expected.tokens, actual.tokens)),
            time_error_pct: error((expected.minutes, actual.minutes)),
            cost_error_pct: expected.cost_usd.zip(actual.cost_usd).and_then(error),
            hits: None,
        }
    }
}

impl Hits {
    /// The figures are compared as they are shown.
    fn of(expected: &Figures, actual: &Amounts) -> Self {
        let cost = expected.cost_usd.zip(actual.cost_usd);
        let time = expected.minutes.map(milliseconds);
        Self {
            tokens_in_ci: Some(expected.tokens.holds(actual.tokens)),
            duration_ms_in_ci: Some(time.holds(milliseconds(actual.minutes))),
            cost_usd_in_ci: cost.map(|(interval, cost)| interval.map(dollars).holds(dollars(cost))),
        }
    }
}

impl LaneError {
    fn of((lane, misses): (&LaneName, &Misses)) -> Self {
        Self {
            lane: lane.into(),
            mae_tokens: misses.mean().round() as u64,
            mae_pct: misses.share().map(|share| rounded(share, 4)),
            samples: misses.tasks,
        }
    }
}
