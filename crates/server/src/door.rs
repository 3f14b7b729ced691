//! What a request passes before a handler sees it.
//!
//! [`admit`] stands before every route. [`caller::identify`] stands before all but health and the
//! signed webhooks, and [`once::once`] before the writes among those.

pub(crate) mod caller;
pub(crate) mod once;
mod rate;
mod site;

use std::num::NonZeroU32;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use provost_core::Result;
use provost_core::id::Digest;

pub(crate) use self::rate::limit_by_address;
use crate::app::Shared;
use crate::problem::{Problem, Reply};

/// The size of the largest body.
pub(crate) const MOST_BYTES: usize = 2 << 20;

/// How long the headers of a request may take to arrive, and then its body.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// A reply has each of these unless it sets its own.
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) struct Door {
    /// The hash of the token of whoever started the server.
    own_token: Digest,
    /// Browsers share cookies between the ports of a host, so the name has the port in it.
    cookie: String,
    rate: rate::Buckets,
    process: once::Process,
}

impl Door {
    pub(crate) fn new(token: &str, port: u16, rate: Option<NonZeroU32>) -> Result<Self> {
        Ok(Self {
            own_token: Digest::of(token),
            cookie: format!("provost_{port}"),
            rate: rate::Buckets::new(rate),
            process: once::Process::this()?,
        })
    }
}

/// Refuses a request from another site, and puts the usual headers on every reply.
pub(crate) async fn admit(State(app): State<Shared>, request: Request, next: Next) -> Response {
    let mut response = match site::check(&request, &app.url) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Reads a whole body, within the limits of size and time.
pub(crate) async fn read_body(body: Body) -> Reply<Bytes> {
    let read = async {
        let (mut parts, mut whole) = (body.into_data_stream(), Vec::new());
        while let Some(part) = parts.next().await {
            whole.extend(part.map_err(|_| Problem::bad_request("the body broke off"))?);
            if whole.len() > MOST_BYTES {
                let detail = format!("the body is larger than {} MiB", MOST_BYTES >> 20);
                return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
        }
        Ok(whole.into())
    };
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    tokio::time::timeout(PATIENCE, read).await.map_err(late)?
}

/// A header's value, if it is text.
pub(crate) fn header<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.headers().get(name)?.to_str().ok()
}

/// A parameter of the query, as it is written there.
fn parameter<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.uri().query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}
