//! `Idempotency-Key`: a write is done once, and a repeat gets the same reply.
//!
//! A key is claimed in the ledger before its handler runs, and the reply is durable before it is
//! sent. A request that fails gives its key back, so that it can be corrected and sent again.

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header as names};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jiff::{SignedDuration, Timestamp};
use provost_core::id::Digest;
use provost_core::{Doing, Result};
use provost_ledger::Record;
use rustix::process::{Pid, getpid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::{header, parameter, read_body};
use crate::app::Shared;
use crate::problem::{Problem, Reply};

pub(crate) const KEY: &str = "Idempotency-Key";
pub(crate) const REPLAY: &str = "Idempotent-Replay";
pub(crate) const LONGEST_KEY: usize = 255;

/// When a request that another machine's server has claimed counts as lost.
const GIVEN_UP: SignedDuration = SignedDuration::from_hours(1);

/// What a write's handler finds among the extensions, to name what it makes by.
///
/// It is the same for a request that is sent again after the server died on it.
#[derive(Debug, Clone)]
pub(crate) struct Ticket(pub(crate) Digest);

/// What is stored under a key.
#[derive(Clone, Serialize, Deserialize)]
struct Claim {
    request: Digest,
    ticket: Digest,
    by: Process,
    since: Timestamp,
    reply: Option<Stored>,
}

impl Record for Claim {
    const KIND: &str = "idempotency";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(24));
    const MOST: Option<u32> = Some(100_000);
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    status: u16,
    media_type: Option<String>,
    location: Option<String>,
    body: String,
}

/// One life of a server.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Process {
    host: String,
    pid: i32,
    nonce: u32,
}

impl Process {
    pub(super) fn this() -> Result<Self> {
        let host = provost_engine::host_name();
        let nonce = getrandom::u32().doing("get random bytes")?;
        Ok(Self { host, pid: getpid().as_raw_nonzero().get(), nonce })
    }

    /// Whether whoever made `claim` may still be at work on it.
    fn awaits(&self, claim: &Claim) -> bool {
        let is_gone = |pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
        let Self { host, pid, .. } = &claim.by;
        let has_died =
            *host == self.host && (*pid == self.pid || Pid::from_raw(*pid).is_none_or(is_gone));
        claim.by == *self || !(has_died || claim.since.duration_until(Timestamp::now()) > GIVEN_UP)
    }
}

enum Turn {
    First(Ticket),
    Repeat(Stored),
    InFlight,
    OtherRequest,
}

/// Stands before every write that needs a token.
pub(crate) async fn once(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let given = given_key(&request);
    let (parts, body) = request.into_parts();
    let body = read_body(body).await?;
    let json = crate::extract::json(&body).ok();
    let in_body = || Some(json.as_ref()?.get("idempotency_key")?.as_str()?.to_owned());
    let key = match given? {
        None if app.settings.old_clients => in_body(),
        None => return Err(no_key()),
        key => key,
    };
    let key = key.map(|key| Digest::of(format!("{}\n{}\n{key}", caller.name, parts.uri.path())));
    // The order of a body's keys, and its spacing, make no other request of it.
    let content = json.and_then(|json| serde_json_canonicalizer::to_vec(&json).ok());
    let query = parts.uri.query().unwrap_or_default().as_bytes();
    let asked = Digest::of([query, b"\n", content.as_deref().unwrap_or(&body)].concat());
    let request = Request::from_parts(parts, body.into());
    // A client that hangs up must not cut a write short.
    tokio::spawn(write(app, key, asked, request, next)).await.doing("finish a request")?
}

/// A page's form cannot set a header, and has the key in its address.
fn given_key(request: &Request) -> Reply<Option<String>> {
    let key = match request.headers().contains_key(KEY) {
        true => Some(header(request, KEY).unwrap_or_default().trim().trim_matches('"')),
        false => parameter(request, "form"),
    };
    match key.map(str::len) {
        Some(0) => Err(no_key()),
        Some(length) if length > LONGEST_KEY => Err(no_key()),
        _ => Ok(key.map(str::to_owned)),
    }
}

fn no_key() -> Problem {
    Problem::bad_request(format!("a write needs an {KEY} of 1 to {LONGEST_KEY} ASCII characters"))
        .hint("send a new UUID with each request, and the same one when you repeat it")
}

async fn write(
    app: Shared,
    key: Option<Digest>,
    asked: Digest,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let fresh = Ticket(Digest::of(crate::tokens::generate()?));
    let turn = match key.clone() {
        Some(key) => claim(&app, key, asked, fresh).await?,
        None => Turn::First(fresh),
    };
    let ticket = match turn {
        Turn::First(ticket) => ticket,
        Turn::Repeat(stored) => return Ok(stored.reply(true)),
        Turn::InFlight => {
            let problem = Problem::conflict(format!("a request with this {KEY} is under way"))
                .hint("send it again in a moment, to get its reply");
            return Ok(([(names::RETRY_AFTER, "1")], problem).into_response());
        }
        Turn::OtherRequest => {
            return Err(Problem::unprocessable(format!("this {KEY} was used for another request"))
                .hint("send a new key with a new request"));
        }
    };
    request.extensions_mut().insert(ticket);
    let outcome = match tokio::spawn(next.run(request)).await.doing("finish a request") {
        Ok(response) if response.status().as_u16() < 400 => Stored::of(response).await,
        Ok(failure) => Err(failure),
        Err(error) => Err(Problem::from(error).into_response()),
    };
    if let Some(key) = key {
        let reply = outcome.as_ref().ok().cloned();
        let settle = |slot: &mut Option<Claim>| {
            *slot = slot.take().filter(|_| reply.is_some()).map(|claim| Claim { reply, ..claim });
            Ok(())
        };
        app.ledger(move |ledger| ledger.revise(key.as_str(), settle)).await?;
    }
    Ok(outcome.map_or_else(|failure| failure, |stored| stored.reply(false)))
}

async fn claim(app: &Shared, key: Digest, request: Digest, fresh: Ticket) -> Result<Turn> {
    let by = app.door.process.clone();
    let claim = move |slot: &mut Option<Claim>| {
        let ticket = match &*slot {
            Some(old) if old.request != request => return Ok(Turn::OtherRequest),
            Some(Claim { reply: Some(stored), .. }) => return Ok(Turn::Repeat(stored.clone())),
            Some(old) if by.awaits(old) => return Ok(Turn::InFlight),
            Some(lost) => lost.ticket.clone(),
            None => fresh.0,
        };
        let since = Timestamp::now();
        *slot = Some(Claim { request, ticket: ticket.clone(), by, since, reply: None });
        Ok(Turn::First(Ticket(ticket)))
    };
    app.ledger(move |ledger| ledger.revise(key.as_str(), claim)).await
}

impl Stored {
    async fn of(response: Response) -> Result<Self, Response> {
        let (parts, body) = response.into_parts();
        let text = |name| Some(parts.headers.get(name)?.to_str().ok()?.to_owned());
        let body = axum::body::to_bytes(body, usize::MAX).await.doing("read a reply");
        let body = body.map_err(|error| Problem::from(error).into_response())?;
        Ok(Self {
            status: parts.status.as_u16(),
            media_type: text(names::CONTENT_TYPE),
            location: text(names::LOCATION),
            body: String::from_utf8_lossy(&body).into_owned(),
        })
    }

    fn reply(self, is_replay: bool) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let replay = [(REPLAY, if is_replay { "true" } else { "false" })];
        let mut response = (status, replay, Body::from(self.body)).into_response();
        for (name, value) in
            [(names::CONTENT_TYPE, self.media_type), (names::LOCATION, self.location)]
        {
            let value = value.and_then(|value| HeaderValue::try_from(value).ok());
            response.headers_mut().extend(value.map(|value| (name, value)));
        }
        response
    }
}
