//! `/api/projects`: the routes of PLMS, from an initiative to the figures of its run.
//!
//! A project is a record that names some ordinary runs: its planner's, its rehearsals and its
//! work. All else is read from those.

mod clarify;
mod consent;
mod course;
mod estimate;
mod fields;
mod metrics;
mod outlook;
mod planner;
mod project;
mod register;
mod simulate;
mod start;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use self::course::Course;
pub(crate) use self::course::Turns;
use crate::app::Shared;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::Path;
use crate::problem::{Problem, Reply};
use crate::routes::Routes;

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(register::list_projects, register::add_project))
        .routes(routes!(register::create_project))
        .routes(routes!(register::show_project))
        .routes(routes!(clarify::clarify))
        .routes(routes!(clarify::start_clarifying))
        .routes(routes!(clarify::answer_clarifying))
        .routes(routes!(clarify::finalize_clarifying))
        .routes(routes!(clarify::generate_prd))
        .routes(routes!(estimate::estimate_project))
        .routes(routes!(estimate::approve_project))
        .routes(routes!(simulate::simulate_project))
        .routes(routes!(start::start_project))
        .routes(routes!(start::project_passport))
        .routes(routes!(metrics::project_metrics))
        .routes(routes!(outlook::budget_runway))
        .routes(routes!(outlook::risk_heatmap))
        .routes(routes!(outlook::lane_overrides))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct ProjectId {
    /// The project's number.
    #[param(minimum = 1)]
    id: u64,
}

impl FromRequestParts<Shared> for Course {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Reply<Self> {
        let Path(ProjectId { id }) = Path::from_request_parts(parts, app).await?;
        Self::load(app, id).await
    }
}

/// Who sent a write, and what names the runs that it starts.
struct Writer {
    caller: Caller,
    ticket: Ticket,
}

impl FromRequestParts<Shared> for Writer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Reply<Self> {
        let found = parts.extensions.get().cloned().zip(parts.extensions.get().cloned());
        let (caller, ticket) = found.ok_or_else(|| Problem::unauthorized("a token is needed"))?;
        Ok(Self { caller, ticket })
    }
}
