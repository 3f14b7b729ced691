//! What a project's plan is likely to take, and a person's consent to that.

use std::sync::Arc;

use axum::Json;
use jiff::Timestamp;
use provost_core::estimate::{Amounts, Estimate};
use provost_core::money::Usd;
use provost_core::plan::{Plan, Size, Task};
use provost_engine::project::{Itemized, lane_number};
use serde::Serialize;
use utoipa::ToSchema;

use super::consent::Consent;
use super::course::{Course, Status};
use super::fields::{Funding, dollars, rounded};
use super::project::{Approval, Stage};
use super::{ProjectId, Writer};
use crate::extract::Body;
use crate::problem::Reply;

/// The length of a task's name, in characters.
const LONGEST_NAME: usize = 120;

/// A plan with today's estimate, and what its user should know.
pub(super) struct Weighed {
    pub(super) plan: Plan,
    pub(super) itemized: Itemized,
    pub(super) warnings: Vec<String>,
}

/// A plan, and what it is likely to take.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsEstimate)]
pub(super) struct Estimated {
    project_id: u64,
    status: Status,
    task_tree: Vec<Node>,
    /// Its minutes are on the clock, with tasks side by side.
    totals: Means,
    /// The intervals, as `provost estimate --json` has them.
    #[schema(value_type = Object)]
    estimate: Estimate,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsTask)]
struct Node {
    id: String,
    /// The start of its goal.
    name: String,
    goal: String,
    /// The first of its `deps`.
    parent_task_id: Option<String>,
    deps: Vec<String>,
    /// The number of its lane.
    tmd_lane: u32,
    lane_name: String,
    /// Always `git`: the work is delivered as a branch.
    store_hint: &'static str,
    /// `small`, `medium` or `large`.
    #[schema(value_type = String)]
    complexity: Size,
    #[serde(flatten)]
    means: Means,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsMeans)]
struct Means {
    estimated_tokens: u64,
    estimated_duration_minutes: f64,
    /// Null where nothing is metered.
    estimated_cost_usd: Option<f64>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsApproved)]
pub(super) struct Approved {
    project_id: u64,
    status: Status,
    approval: Approval,
    /// The cap of the next run.
    budget_cost_usd_max: Option<f64>,
    /// The chance that the plan stays within it.
    chance_within_cap: Option<f64>,
    /// Among them, each term that binds nothing.
    warnings: Vec<String>,
}

impl Course {
    /// Its plan with today's estimate, under this cap.
    pub(super) async fn weigh(&self, cap: Option<Usd>) -> Reply<Weighed> {
        let request = self.work(cap)?;
        let weigh = self.app.blocking(move |app| {
            let mut warnings = Vec::new();
            let (plan, itemized) = app.engine.itemize(&request, &mut warnings)?;
            Ok(Weighed { plan, itemized, warnings })
        });
        Ok(weigh.await?)
    }
}

/// Estimate a project's plan, which is made first if need be
#[utoipa::path(post, path = "/api/projects/{id}/estimate", tag = "plms", params(ProjectId),
    request_body = Funding,
    responses((status = OK, description = "Its tasks with their means", body = Estimated)))]
pub(super) async fn estimate_project(
    mut course: Course,
    writer: Writer,
    Body(funding): Body<Funding>,
) -> Reply<Json<Estimated>> {
    let budget = course.plan(&writer, funding.budget_usd).await?;
    let Weighed { plan, itemized, warnings } = course.weigh(budget.or(course.left())).await?;
    let Itemized { estimate, averages } = itemized;
    course.reach(Stage::Estimating).await?;
    let node = |task: &Task| Some(Node::of(task, *averages.tasks.get(&task.id)?));
    Ok(Json(Estimated {
        project_id: course.id,
        status: course.status(),
        task_tree: plan.tasks().iter().filter_map(node).collect(),
        totals: averages.total.into(),
        estimate,
        warnings,
    }))
}

/// Approve a project's plan in the token's name, and set its terms from now on
#[utoipa::path(post, path = "/api/projects/{id}/approve", tag = "plms", params(ProjectId),
    request_body = Consent,
    responses((status = OK, description = "It is approved", body = Approved)))]
pub(super) async fn approve_project(
    mut course: Course,
    writer: Writer,
    Body(consent): Body<Consent>,
) -> Reply<Json<Approved>> {
    let (app, budget) = (Arc::clone(&course.app), consent.budget_cost_usd_max);
    let _turn = app.project_turns.take(course.id).await;
    course.refresh().await?;
    let Weighed { plan, itemized, mut warnings } = course.weigh(budget.or(course.left())).await?;
    course.check_idle()?;
    let lanes = plan.tasks().iter().map(|task| task.lane.clone()).collect();
    let conditions = consent.conditions(&lanes, &mut warnings)?;
    let expected = itemized.averages.total.tokens.round() as u64;
    if conditions.most_tokens.is_some_and(|most| expected > most) {
        warnings.push(format!("the estimate of {expected} tokens is over `budget_tokens_max`"));
    }
    let approval =
        Approval { by: writer.caller.name, at: Timestamp::now(), plan_sha256: plan.digest() };
    let stored = Some(approval.clone());
    course
        .revise(move |project| {
            (project.stage, project.approval) = (Stage::Approved, stored);
            project.conditions = conditions;
            budget.into_iter().for_each(|budget| project.fund(budget));
            Ok(())
        })
        .await?;
    Ok(Json(Approved {
        project_id: course.id,
        status: course.status(),
        approval,
        budget_cost_usd_max: itemized.estimate.cap_usd.map(f64::from),
        chance_within_cap: itemized.estimate.chance_within_cap,
        warnings,
    }))
}

impl Node {
    fn of(task: &Task, average: Amounts) -> Self {
        let line = task.goal.trim().lines().next().unwrap_or_default();
        let deps: Vec<_> = task.deps.iter().map(ToString::to_string).collect();
        Self {
            id: task.id.to_string(),
            name: line.chars().take(LONGEST_NAME).collect(),
            goal: task.goal.clone(),
            parent_task_id: deps.first().cloned(),
            deps,
            tmd_lane: lane_number(&task.lane),
            lane_name: task.lane.to_string(),
            store_hint: "git",
            complexity: task.size,
            means: average.into(),
        }
    }
}

impl From<Amounts> for Means {
    fn from(Amounts { cost_usd, tokens, minutes }: Amounts) -> Self {
        Self {
            estimated_tokens: tokens.round() as u64,
            estimated_duration_minutes: rounded(minutes, 4),
            estimated_cost_usd: cost_usd.map(dollars),
        }
    }
}
