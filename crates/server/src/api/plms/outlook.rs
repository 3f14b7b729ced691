//! What a dashboard asks of a project: its runway, its risks, and the lanes that were corrected.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use jiff::Timestamp;
use provost_core::estimate::Figures;
use provost_core::id::LaneName;
use provost_core::money::Usd;
use provost_engine::project::{Headroom, LaneChange, Misses, Risk, Showing, lane_number};
use serde::Serialize;
use utoipa::ToSchema;

use super::ProjectId;
use super::course::Course;
use super::fields::{dollars, rounded};
use super::project::Role;
use crate::problem::Reply;

const LEGEND: [(&str, &str); 4] = [
    ("low", "error under 0.15 and width under 0.30; trouble in under 15% of tasks"),
    ("medium", "error up to 0.30 and width up to 0.50; trouble in up to 30% of tasks"),
    ("high", "more than that"),
    ("unknown", "nothing has been measured yet"),
];

/// How a project's budget is holding out.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsBudgetRunway)]
pub(super) struct BudgetRunway {
    project_id: u64,
    budget: Budget,
    runway: Runway,
    #[schema(value_type = String, pattern = "^(ok|warning|critical)$")]
    status: Headroom,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsBudget)]
struct Budget {
    /// Null until the project or one of its runs has been given one.
    usd_max: Option<f64>,
    usd_spent: f64,
    /// The recent rate of the run that is under way.
    burn_per_min: f64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsRunway)]
struct Runway {
    /// Null while nothing is being spent.
    minutes_to_depletion: Option<f64>,
    projected_overrun_usd: f64,
}

/// The risks of each lane of a project's plan.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsHeatmap)]
pub(super) struct Heatmap {
    project_id: u64,
    lanes: Vec<LaneRisks>,
    /// What each grade stands for.
    legend: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsLaneRisks)]
struct LaneRisks {
    lane_id: u32,
    name: String,
    /// By `signals`.
    #[schema(value_type = String)]
    estimation_risk: Risk,
    /// By the share of tasks that failed or took another attempt.
    #[schema(value_type = String)]
    execution_risk: Risk,
    /// By the share of tasks that failed a critical KPI or met no test.
    #[schema(value_type = String)]
    validation_risk: Risk,
    signals: Signals,
}

/// Shares are from 0 up: 0.15 is 15%.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsSignals)]
struct Signals {
    /// The mean absolute error of a task's tokens, as a share of their estimate.
    mae_pct: Option<f64>,
    /// The width of the interval of the lane's tokens, as a share of its median.
    ci_width_pct: Option<f64>,
    tasks_ended: usize,
}

/// A task that a person let move to another lane.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsLaneOverride)]
pub(super) struct LaneOverride {
    run_id: String,
    task_id: String,
    task_description: String,
    predicted_lane: u32,
    predicted_lane_name: String,
    corrected_lane: u32,
    corrected_lane_name: String,
    corrected_by: String,
    #[schema(value_type = String, format = DateTime)]
    corrected_at: Timestamp,
}

/// Show how a project's budget is holding out
#[utoipa::path(get, path = "/api/projects/{id}/budget-runway", tag = "plms", params(ProjectId),
    responses((status = OK, description = "Its budget and runway", body = BudgetRunway)))]
pub(super) async fn budget_runway(course: Course) -> Reply<Json<BudgetRunway>> {
    let (budget, spent) = (course.budget(), course.spent());
    let open = course.charged().find(|run| !run.look.has_ended()).map(|run| &run.look);
    let rate = open.and_then(|look| look.state().course.dollars_a_minute(look.state().worked));
    let minutes = open.and_then(|look| look.summary().runway.t_minus_depletion_min);
    let projection = open.and_then(|look| Some((look, look.summary().runway.projection.as_ref()?)));
    let to_come = match projection {
        _ if course.latest(Role::is_work).is_none() => course.to_come().await?,
        Some((look, outlook)) => outlook.total_usd - look.state().spend.settled,
        None => Usd::ZERO,
    };
    // What is set aside for a call in flight is part of what is to come.
    let reserved = open.map_or(Usd::ZERO, |look| look.state().spend.reserved());
    let overrun = budget.map_or(Usd::ZERO, |budget| spent - reserved + to_come - budget);
    let share = budget.map_or(0.0, |budget| overrun.nanos() as f64 / budget.nanos().max(1) as f64);
    Ok(Json(BudgetRunway {
        project_id: course.id,
        budget: Budget {
            usd_max: budget.map(f64::from),
            usd_spent: spent.into(),
            burn_per_min: dollars(rate.unwrap_or_default()),
        },
        runway: Runway { minutes_to_depletion: minutes, projected_overrun_usd: overrun.into() },
        status: Headroom::of(minutes, share),
    }))
}

impl Course {
    /// What its plan is expected to cost, before it starts. Rehearsed work is paid for.
    async fn to_come(&self) -> Reply<Usd> {
        let cost = self.estimate().await?.and_then(|it| it.averages.unpaid_usd);
        Ok(cost.map_or(Usd::ZERO, |cost| cost.try_into().unwrap_or(Usd::MAX)))
    }
}

/// Grade the risks of each lane of a project's plan
#[utoipa::path(get, path = "/api/projects/{id}/risk-heatmap", tag = "plms", params(ProjectId),
    responses((status = OK, description = "No lanes while there is no plan", body = Heatmap)))]
pub(super) async fn risk_heatmap(course: Course) -> Reply<Json<Heatmap>> {
    let (estimate, misses) = (course.estimate().await?, course.misses().await?);
    let mut lanes = BTreeMap::<&LaneName, (Option<&Figures>, Showing)>::new();
    for part in estimate.iter().flat_map(|it| &it.estimate.lanes) {
        lanes.entry(&part.lane).or_default().0 = Some(&part.figures);
    }
    for run in course.runs.iter().filter(|run| run.link.role != Role::Planning) {
        let run = run.look.state();
        run.tasks.iter().for_each(|it| lanes.entry(&it.card.lane).or_default().1.add(run, it));
    }
    let grade = |(lane, (figures, showing)): (&LaneName, (Option<&Figures>, Showing))| {
        let error = misses.get(lane).and_then(Misses::share);
        let width = figures.map(|it| (it.tokens.high - it.tokens.low) / it.tokens.median.max(1.0));
        LaneRisks {
            lane_id: lane_number(lane),
            name: lane.to_string(),
            estimation_risk: Risk::of_estimate(error, width),
            execution_risk: showing.execution(),
            validation_risk: showing.validation(),
            signals: Signals {
                mae_pct: error.map(|share| rounded(share, 4)),
                ci_width_pct: width.map(|share| rounded(share, 4)),
                tasks_ended: showing.ended,
            },
        }
    };
    Ok(Json(Heatmap {
        project_id: course.id,
        lanes: lanes.into_iter().map(grade).collect(),
        legend: LEGEND.map(|(grade, words)| (grade.to_owned(), words.to_owned())).into(),
    }))
}

/// List the tasks of a project that a person let move to another lane
#[utoipa::path(get, path = "/api/projects/{id}/lane-overrides", tag = "plms", params(ProjectId),
    responses((status = OK, description = "Oldest first", body = Vec<LaneOverride>)))]
pub(super) async fn lane_overrides(course: Course) -> Reply<Json<Vec<LaneOverride>>> {
    let looks: Vec<_> = course.runs.iter().map(|run| Arc::clone(&run.look)).collect();
    let read = course.app.blocking(move |app| {
        let mut all = Vec::new();
        for run in looks.iter().map(|look| look.state()) {
            for LaneChange { task, from, to, by, at } in app.engine.lane_changes(run)? {
                let goal = run.task(task.as_str()).map(|task| task.card.goal.clone());
                all.push(LaneOverride {
                    run_id: run.id.to_string(),
                    task_id: task.to_string(),
                    task_description: goal.unwrap_or_default(),
                    predicted_lane: lane_number(&from),
                    predicted_lane_name: from.to_string(),
                    corrected_lane: lane_number(&to),
                    corrected_lane_name: to.to_string(),
                    corrected_by: by,
                    corrected_at: at,
                });
            }
        }
        Ok(all)
    });
    Ok(Json(read.await?))
}
