//! `GET /health`

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::api::pas::portfolio::Totals;
use crate::app::Shared;
use crate::problem::Reply;
use crate::routes::Routes;

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
    version: &'static str,
    #[serde(flatten)]
    totals: Totals,
}

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(health))
}

/// Whether the server is up, and can read its ledger
#[utoipa::path(get, path = "/health", tag = "server", responses((status = OK, description = "It is", body = Health)))]
async fn health(State(app): State<Shared>) -> Reply<Json<Health>> {
    let totals = app.totals().await?;
    Ok(Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION"), totals }))
}
