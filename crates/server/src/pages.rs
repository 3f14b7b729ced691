//! The pages, which are rendered here and work without their script, but for live updates.

mod assets;
mod attempt;
mod diff;
mod estimate;
mod form;
mod frame;
mod gates;
mod operations;
mod parts;
mod plot;
mod refusal;
mod run;
mod runs;
mod start;

use axum::Router;
use axum::routing::{get, post};

pub(crate) use self::refusal::as_page;
pub use self::run::run_as_html;
use crate::app::Shared;

/// The pages, and the forms that change something.
pub(crate) fn routes() -> Router<Shared> {
    Router::new()
        .route("/", get(runs::page))
        .route("/new", get(start::blank))
        .route("/runs", get(runs::page).post(start::start))
        .route("/runs/{run}", get(run::page))
        .route("/runs/{run}/diff", get(run::diff_page))
        .route("/runs/{run}/{verb}", post(run::steer))
        .route("/assets/{name}", get(assets::get))
        .merge(attempt::routes())
        .merge(operations::routes())
}

/// The forms that change nothing, and so need no idempotency key.
pub(crate) fn previews() -> Router<Shared> {
    Router::new().route("/new", post(start::preview))
}
