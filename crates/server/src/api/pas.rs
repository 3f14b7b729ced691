//! The PAS routes: runs that take job cards, and the outside executors that may do them.
//!
//! The shapes are those that existing clients send and read. Unknown fields are ignored.

mod cards;
mod executors;
mod figures;
mod label;
pub(super) mod passport;
mod payload;
pub(crate) mod portfolio;
mod simulate;
mod start;
mod status;
mod steer;
mod waiting;

use std::path::Path;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use provost_core::cards::run_id;
use provost_core::id::RunId;
use provost_core::{Doing, Result};
use serde_json::Value;
use utoipa_axum::routes;

use self::label::Label;
use crate::app::App;
use crate::door::once::REPLAY;
use crate::problem::{Problem, Reply};
use crate::routes::Routes;
use crate::watching::Look;

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(start::pas_start))
        .routes(routes!(passport::pas_passport))
        .routes(routes!(status::pas_status))
        .routes(routes!(simulate::pas_simulate))
        .routes(routes!(steer::pas_pause))
        .routes(routes!(steer::pas_resume))
        .routes(routes!(steer::pas_terminate))
        .routes(routes!(steer::pas_close))
        .routes(routes!(cards::pas_post_card))
        .routes(routes!(executors::pas_take_card))
        .routes(routes!(executors::pas_heartbeat))
        .routes(routes!(figures::pas_receipt))
        .routes(routes!(figures::pas_kpi))
        .routes(routes!(portfolio::pas_portfolio))
}

/// Stands before the stored replies. Clients tell a repeated card by a flag in the body.
pub(crate) async fn flag_replay(request: Request, next: Next) -> Reply<Response> {
    let is_card = request.uri().path() == "/pas/v1/jobcards";
    let response = next.run(request).await;
    if !is_card || response.headers().get(REPLAY).is_none_or(|value| value != "true") {
        return Ok(response);
    }
    let (mut parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.doing("read a reply")?;
    let mut reply: serde_json::Map<_, _> = serde_json::from_slice(&body).doing("read a reply")?;
    reply.insert("idempotent_replay".to_owned(), true.into());
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.remove(header::CONTENT_TYPE);
    Ok((parts, axum::Json(Value::Object(reply))).into_response())
}

impl App {
    /// The run that a client calls `name`, or whose whole id that is. A client makes names up, so
    /// one that only begins an id stands for no run.
    async fn run_called(self: &Arc<Self>, name: &Label) -> Result<Option<Arc<Look>>> {
        for id in [run_id(name.as_str()), RunId::new(name.as_str())] {
            let wanted = id.clone();
            let rows = self.ledger(move |ledger| ledger.runs(wanted.as_str())).await?;
            let is_served = |root: &Path| self.repositories.iter().any(|it| it.root == root);
            if rows.iter().any(|row| row.id == id && is_served(&row.repository)) {
                return self.look(&id).await.map(Some);
            }
        }
        Ok(None)
    }

    /// The same, where there has to be one.
    async fn started_run(self: &Arc<Self>, name: &Label) -> Reply<Arc<Look>> {
        self.run_called(name).await?.ok_or_else(|| unknown_run(name))
    }
}

fn unknown_run(name: &Label) -> Problem {
    Problem::not_found(format!("there is no run `{name}`")).hint("/pas/v1/runs/start starts one")
}

/// What the client of a run calls it.
fn name_of(look: &Look) -> String {
    let state = look.state();
    let name = state.spec.intake.as_ref().and_then(|intake| intake.name.clone());
    name.unwrap_or_else(|| state.id.to_string())
}

/// A string as it is, and any other value as JSON.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
