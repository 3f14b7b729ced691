//! The pages, which are rendered here and work without their script, but for live updates.

mod assets;
mod diff;
mod frame;
mod gates;
mod parts;
mod plot;
mod refusal;

use axum::Router;
use axum::routing::get;

pub(crate) use self::refusal::as_page;
use crate::app::Shared;

/// The pages, and the forms that change something.
pub(crate) fn routes() -> Router<Shared> {
    Router::new().route("/assets/{name}", get(assets::get))
}

/// The forms that change nothing, and so need no idempotency key.
pub(crate) fn previews() -> Router<Shared> {
    Router::new()
}
