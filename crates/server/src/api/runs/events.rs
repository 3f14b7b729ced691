//! `GET /api/runs/{run}/events`

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::RunName;
use crate::app::Shared;
use crate::extract::{Path, Query};
use crate::problem::{Problem, Reply};
use crate::watching::Watch;

/// How long a stream stays silent before it sends a comment, which keeps proxies from closing it.
const SILENCE: Duration = Duration::from_secs(15);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// Only the events after this number. The header `Last-Event-ID` wins over it.
    after: Option<u64>,
    /// Also the system-call trace, as `provost log --all` has it.
    all: Option<bool>,
    /// With `false`, the stream closes after the events that are there now.
    follow: Option<bool>,
}

/// One client's place in a run.
struct Reader {
    app: Shared,
    watch: Watch,
    after: u64,
    trace: bool,
    follows: bool,
    is_done: bool,
}

/// Follow a run's events
///
/// Each is a server-sent event whose `id` is its `seq`, and whose `data` is its JSON as the ledger
/// has it. After the run's end comes an event named `end`, and the stream closes.
#[utoipa::path(get, path = "/api/runs/{run}/events", tag = "runs", operation_id = "run_events",
    params(RunName, Wanted),
    responses(
        (status = OK, description = "The stream", body = String, content_type = "text/event-stream"),
        (status = NO_CONTENT, description = "The run has ended, and `Last-Event-ID` is its last"),
    ))]
pub(super) async fn events(
    State(app): State<Shared>,
    Path(RunName { run }): Path<RunName>,
    Query(wanted): Query<Wanted>,
    headers: HeaderMap,
) -> Reply<Response> {
    let (watch, last_seen) = (app.watch(&app.find(&run).await?).await?, last_event_id(&headers)?);
    let (after, trace) = (last_seen.or(wanted.after).unwrap_or(0), wanted.all == Some(true));
    let now = watch.now();
    // Only this keeps a browser from connecting again for ever.
    if last_seen.is_some()
        && now.has_ended()
        && (after >= now.last_seq() || watch.events(&app, after, trace).await?.text.is_empty())
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let follows = wanted.follow != Some(false);
    let reader = Reader { app, watch, after, trace, follows, is_done: false };
    let stream = futures::stream::unfold(reader, async |mut reader| {
        Some((Ok::<_, Infallible>(reader.next().await?), reader))
    });
    let unbuffered = [("x-accel-buffering", "no")];
    let media_type = [(header::CONTENT_TYPE, "text/event-stream")];
    Ok((media_type, unbuffered, Body::from_stream(stream)).into_response())
}

fn last_event_id(headers: &HeaderMap) -> Reply<Option<u64>> {
    let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) else {
        return Ok(None);
    };
    let number = id.to_str().ok().and_then(|id| id.trim().parse().ok());
    number.map(Some).ok_or_else(|| {
        Problem::bad_request("Last-Event-ID is no number").hint("send the `id` of the last event")
    })
}

impl Reader {
    /// What to send next. A stream that closes with no `end` is one to take up again.
    async fn next(&mut self) -> Option<Bytes> {
        while !self.is_done && !self.app.closing.is_cancelled() {
            let now = self.watch.now();
            if self.after < now.last_seq() {
                let piece = self.watch.events(&self.app, self.after, self.trace).await.ok()?;
                self.after = piece.reached;
                if !piece.text.is_empty() {
                    return Some(piece.text);
                }
            } else if now.has_ended() {
                self.is_done = true;
                let end = json!({ "status": now.summary().status });
                return Some(format!("event: end\ndata: {end}\n\n").into());
            } else if !self.follows {
                return None;
            } else {
                match tokio::time::timeout(SILENCE, self.watch.grown()).await {
                    Ok(look) => drop(look?),
                    Err(_) => return Some(Bytes::from_static(b":\n\n")),
                }
            }
        }
        None
    }
}
