//! Finds out who asks, by their token.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, header as names};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use provost_core::id::Digest;

use super::{header, parameter, rate};
use crate::app::Shared;
use crate::problem::{Problem, Reply};
use crate::tokens::Holder;

/// How long a browser stays signed in.
const COOKIE_SECONDS: u32 = 30 * 24 * 60 * 60;

/// How often the token of an open stream is looked up again.
const RECHECK: Duration = Duration::from_secs(1);

/// Who made a request. Handlers find it among its extensions.
#[derive(Debug, Clone)]
pub(crate) struct Caller {
    /// What the record calls them.
    pub(crate) name: String,
    pub(crate) read_only: bool,
}

/// How a token came.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carrier {
    Header,
    /// In the link that `serve` prints.
    Link,
    Cookie,
}

/// Lets a request go on only with a token that allows it.
pub(crate) async fn identify(
    State(app): State<Shared>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let (token, carrier) = presented(&request, &app.door.cookie).unzip();
    let caller = match &token {
        Some(token) => holder(&app, token).await?,
        None => None,
    };
    let client = caller.as_ref().map_or_else(|| rate::address(&request), |it| it.name.clone());
    if let Some(refusal) = app.door.rate.refuse(client) {
        return Ok(refusal);
    }
    let (Some(token), Some(caller)) = (&token, caller) else {
        let detail = if token.is_some() { "the token is not valid" } else { "a token is needed" };
        let problem = Problem::unauthorized(detail)
            .hint("send `Authorization: Bearer TOKEN`; `provost token add NAME` makes one");
        return Ok(([(names::WWW_AUTHENTICATE, "Bearer")], problem).into_response());
    };
    if carrier == Some(Carrier::Link) {
        return Ok(sign_in(&app, &request, token));
    }
    if !request.method().is_safe() {
        if caller.read_only {
            return Err(Problem::forbidden(format!("the token of {} is read-only", caller.name)));
        }
        // A browser sends its cookie for anyone, but names the page that has it write.
        if carrier == Some(Carrier::Cookie) && header(&request, "origin").is_none() {
            return Err(Problem::forbidden("a write with a cookie needs an Origin header"));
        }
    }
    request.extensions_mut().insert(caller);
    Ok(until_revoked(app, token, next.run(request).await))
}

/// A stream of events has no end of its own, so it ends with its token.
fn until_revoked(app: Shared, token: &str, response: Response) -> Response {
    if response.headers().get(names::CONTENT_TYPE).is_none_or(|it| it != "text/event-stream") {
        return response;
    }
    let token = token.to_owned();
    let revoked = async move {
        loop {
            tokio::time::sleep(RECHECK).await;
            if !matches!(holder(&app, &token).await, Ok(Some(_))) {
                break;
            }
        }
    };
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(revoked)))
}

fn presented(request: &Request, cookie: &str) -> Option<(String, Carrier)> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let in_header = || match header(request, "authorization") {
        Some(value) => credential(value),
        None => header(request, "x-harness-token").map(str::to_owned),
    };
    let in_link = || parameter(request, "token").filter(|_| request.method() == Method::GET);
    let in_cookie = || {
        let lines = request.headers().get_all(names::COOKIE).into_iter();
        let mut pairs = lines.filter_map(|line| line.to_str().ok()).flat_map(|it| it.split(';'));
        pairs.find_map(|pair| pair.trim().strip_prefix(cookie)?.strip_prefix('='))
    };
    (in_header().map(|token| (token, Carrier::Header)))
        .or_else(|| in_link().map(|token| (decode(token), Carrier::Link)))
        .or_else(|| in_cookie().map(|token| (decode(token), Carrier::Cookie)))
}

/// A bearer token, or the password of a client that can only be given a URL.
fn credential(authorization: &str) -> Option<String> {
    let (scheme, value) = authorization.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().to_owned()),
        "basic" => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
            Some(pair.split_once(':')?.1.to_owned())
        }
        _ => None,
    }
}

/// Only hashes are compared, so the time that it takes tells nothing of a token.
async fn holder(app: &Shared, token: &str) -> Reply<Option<Caller>> {
    let hash = Digest::of(token);
    if hash == app.door.own_token {
        return Ok(Some(Caller { name: app.engine.user(), read_only: false }));
    }
    let holder = app.ledger(move |ledger| ledger.record::<Holder>(hash.as_str())).await?;
    Ok(holder.map(|Holder { name, read_only, .. }| Caller { name, read_only }))
}

/// Moves the token from the address bar into a cookie.
fn sign_in(app: &Shared, request: &Request, token: &str) -> Response {
    let uri = request.uri();
    let rest = uri.query().unwrap_or_default().split('&').filter(|it| !it.starts_with("token="));
    let rest = rest.collect::<Vec<_>>().join("&");
    // With two slashes, a path would name another host.
    let path = uri.path().trim_start_matches(['/', '\\']);
    let target = if rest.is_empty() { format!("/{path}") } else { format!("/{path}?{rest}") };
    let secure = if app.url.starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!(
        "{}={}; Path=/; Max-Age={COOKIE_SECONDS}; HttpOnly; SameSite=Lax{secure}",
        app.door.cookie,
        utf8_percent_encode(token, NON_ALPHANUMERIC),
    );
    let mut response = Redirect::to(&target).into_response();
    response.headers_mut().extend(HeaderValue::try_from(cookie).map(|it| (names::SET_COOKIE, it)));
    response
}
