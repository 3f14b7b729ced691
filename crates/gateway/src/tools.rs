//! The route to an attempt's tools. The gateway checks the token, and knows nothing else of MCP.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures::future::BoxFuture;

const PATH: &str = "/mcp";

/// Answers the requests for `/mcp` and the paths below it.
pub type ToolServer = dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync;

pub(crate) fn is_asked(head: &Parts) -> bool {
    head.uri.path().strip_prefix(PATH).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn env(origin: &str, token: &str) -> [(String, String); 2] {
    [
        ("PROVOST_MCP_URL".to_owned(), format!("{origin}{PATH}")),
        ("PROVOST_MCP_TOKEN".to_owned(), token.to_owned()),
    ]
}

pub(crate) fn unauthorized() -> Response {
    let words = "Provost: send `Authorization: Bearer` with the value of PROVOST_MCP_TOKEN";
    (StatusCode::UNAUTHORIZED, words).into_response()
}
