//! All routes, and what stands before each.

use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::app::Shared;
use crate::problem::Problem;
use crate::{door, openapi};

/// Routes with their descriptions.
pub(crate) type Routes = OpenApiRouter<Shared>;

/// Those that need no token.
fn open() -> Routes {
    Routes::new().merge(crate::health::routes()).merge(crate::hooks::routes())
}

/// Those that do. A `POST` among them needs an idempotency key as well.
fn guarded() -> Routes {
    Routes::new()
        .route("/openapi.json", get(async || Json(document())))
        .merge(crate::api::runs::routes())
        .merge(crate::api::plms::routes())
        .merge(crate::api::pas::routes())
        .merge(crate::api::lux::routes())
        .merge(crate::metrics::routes())
}

/// The OpenAPI document.
pub fn document() -> OpenApi {
    openapi::document(open().into_openapi(), guarded().into_openapi())
}

pub(crate) fn router(app: &Shared) -> Router {
    let open = Router::from(open())
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(app.clone(), door::limit_by_address));
    let guarded = Router::from(guarded())
        .merge(crate::pages::routes())
        .route_layer(from_fn_with_state(app.clone(), door::once::once))
        .route_layer(axum::middleware::from_fn(crate::api::pas::flag_replay))
        .merge(crate::pages::previews())
        .method_not_allowed_fallback(wrong_method)
        .fallback(unknown)
        .layer(from_fn_with_state(app.clone(), door::caller::identify));
    open.merge(guarded)
        .layer(from_fn_with_state(app.clone(), door::admit))
        .layer(axum::middleware::from_fn(crate::pages::as_page))
        .layer(from_fn_with_state(app.clone(), crate::metrics::observe))
        .with_state(app.clone())
}

async fn unknown(uri: Uri) -> Problem {
    Problem::not_found(format!("there is nothing at {}", uri.path()))
        .hint("/openapi.json lists the routes")
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} takes no {method}", uri.path()))
}
