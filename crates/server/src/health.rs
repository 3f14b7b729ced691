//! `GET /health`

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::Shared;
use crate::problem::Reply;
use crate::routes::Routes;

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
    version: &'static str,
}

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(health))
}

/// Whether the server is up, and can read its ledger
#[utoipa::path(get, path = "/health", tag = "server", responses((status = OK, description = "It is", body = Health)))]
async fn health(State(app): State<Shared>) -> Reply<Json<Health>> {
    app.ledger(|ledger| ledger.runs("")).await?;
    Ok(Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") }))
}
