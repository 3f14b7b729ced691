//! The exchange with a provider: one request out, and its reply read to the end.

use std::time::Duration;

use bytes::Bytes;
use provost_core::Error;
use provost_core::id::ModelName;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::call::{Call, Caller, Piece};
use crate::cloud::bedrock::{self, Payload};
use crate::cloud::event_stream::Frames;
use crate::dialect::{Assembler, Event, Messages, Protocol, named_event, refusal};
use crate::failure::{Failure, Rejection};
use crate::providers::{Endpoint, Key, Outgoing};
use crate::sse;

/// Far above the longest stream that an output limit allows; it stops a server that runs wild.
const REPLY_LIMIT: usize = 256 << 20;

/// A plain reply is silent until all of it is written, so it gets this many times as long.
const PLAIN_PATIENCE: u32 = 6;

/// How the names of the provider's headers that mean something to a client begin.
const PASSED_BACK: &[&str] = &[
    "request-id",
    "x-request-id",
    "retry-after",
    "x-should-retry",
    "anthropic-ratelimit-",
    "x-ratelimit-",
];

/// A whole reply.
pub(crate) struct Answer {
    pub(crate) headers: HeaderMap,
    /// In plain shape.
    pub(crate) reply: Value,
    /// If it was streamed, the closing events, which the caller has not seen yet.
    pub(crate) closing: Option<String>,
}

/// A provider's response with a status of success, before its body is read.
pub(crate) struct Exchange<'a> {
    endpoint: &'a Endpoint,
    model: ModelName,
    response: Response,
    idle: Duration,
    received: usize,
}

impl<'a> Exchange<'a> {
    /// Sends `call` to be answered or only counted, and waits for the head of the response.
    pub(crate) async fn post(
        endpoint: &'a Endpoint,
        mut call: Call,
        counting: bool,
        idle: Duration,
    ) -> Result<Self, Failure> {
        let idle = if call.is_streamed() { idle } else { idle.saturating_mul(PLAIN_PATIENCE) };
        let outgoing = endpoint.post(&mut call, counting);
        let outgoing =
            outgoing.map_err(|error| Failure::Refused(StatusCode::BAD_REQUEST, error))?;
        Self::start(endpoint, &outgoing, &call.model, idle).await
    }

    /// Asks for what is at `path`, with the headers and the query of `call`.
    pub(crate) async fn get(
        endpoint: &'a Endpoint,
        call: &Call,
        path: &str,
        idle: Duration,
    ) -> Result<Self, Failure> {
        let outgoing = endpoint.get(call, path);
        let outgoing = outgoing.map_err(|error| Failure::Refused(StatusCode::NOT_FOUND, error))?;
        Self::start(endpoint, &outgoing, &call.model, idle).await
    }

    /// Sends a request, and once more if its key is rejected and a command has a newer one.
    async fn start(
        endpoint: &'a Endpoint,
        outgoing: &Outgoing,
        model: &ModelName,
        idle: Duration,
    ) -> Result<Self, Failure> {
        let key = endpoint.keys.current().await.map_err(Failure::Keyless)?;
        let outcome = Self::send(endpoint, outgoing, key.as_deref(), model, idle).await;
        let is_rejected = matches!(&outcome, Err(Failure::Rejected(it)) if it.bad_key);
        let Some(rejected) = key.filter(|_| is_rejected) else { return outcome };
        match endpoint.keys.renewed(&rejected).await.map_err(Failure::Keyless)? {
            Some(key) => Self::send(endpoint, outgoing, Some(&key), model, idle).await,
            None => outcome,
        }
    }

    async fn send(
        endpoint: &'a Endpoint,
        outgoing: &Outgoing,
        key: Option<&Key>,
        model: &ModelName,
        idle: Duration,
    ) -> Result<Self, Failure> {
        let request = endpoint.request(outgoing, key).map_err(Failure::Unreachable)?;
        let sent = timeout(idle, request.send()).await;
        let response = sent.map_err(|_| broken(endpoint, &silence(idle)))?.map_err(|error| {
            if !error.is_connect() && !error.is_builder() {
                return broken(endpoint, &cause(error));
            }
            let (address, setting) = (endpoint.address(), &endpoint.url_setting);
            let error = Error::machine(format!("cannot reach {address}: {}", cause(error)));
            Failure::Unreachable(
                error.hint(format!("check the network, and {setting} if it is set")),
            )
        })?;

        let status = response.status();
        let mut exchange = Self { endpoint, model: model.clone(), response, idle, received: 0 };
        if status.is_success() {
            return Ok(exchange);
        }
        let text = exchange.text().await.unwrap_or_default();
        Err(exchange.rejected(status, &text))
    }

    /// Whether the server streams, which need not be what it was asked to do.
    pub(crate) fn is_stream(&self) -> bool {
        self.has_type("text/event-stream") || self.has_type(bedrock::STREAM)
    }

    /// Reads a plain body, which `is_valid` must accept.
    pub(crate) async fn plain(
        mut self,
        is_valid: impl Fn(&Value) -> bool,
    ) -> Result<Answer, Failure> {
        let reply: Value = serde_json::from_str(&self.text().await?).unwrap_or_default();
        if is_valid(&reply) {
            return Ok(Answer { headers: self.headers(), reply, closing: None });
        }
        if let Some(message) = reply["error"]["message"].as_str() {
            return Err(broken(self.endpoint, message));
        }
        let address = self.endpoint.address();
        Err(Failure::Garbled(
            Error::machine(format!("the answer from {address} is not a model's reply"))
                .hint(format!("check {}", self.endpoint.url_setting)),
        ))
    }

    /// Reads a count of tokens, in the words of the protocol in which it was asked for.
    pub(crate) async fn count(self) -> Result<Answer, Failure> {
        let mut answer = self.plain(|reply| reply.is_object() && reply["error"].is_null()).await?;
        if let Some(bedrocks) = answer.reply.get("inputTokens") {
            answer.reply = json!({"input_tokens": bedrocks});
        }
        Ok(answer)
    }

    /// Reads a stream, and passes all but its closing events on to `caller` as they arrive.
    pub(crate) async fn stream(
        mut self,
        mut assembler: Box<dyn Assembler>,
        caller: Option<&Caller>,
    ) -> Result<Answer, Failure> {
        // A caller that has hung up misses the rest, but the usage at the end is still wanted.
        let pass = |piece| drop(caller.map(|caller| caller.send(piece)));
        let mut frames = self.has_type(bedrock::STREAM).then(Frames::default);
        let mut splitter = sse::Splitter::default();
        // Bedrock may refuse a call in the first frame of a stream, which then costs nothing.
        if let Some(frames) = &mut frames {
            match self.payload(frames).await? {
                Some(Payload::Exception(status, text)) => return Err(self.rejected(status, &text)),
                Some(Payload::Event(event)) => splitter.push(event.as_bytes()),
                None => {}
            }
        }
        pass(Piece::Head(self.headers()));
        let mut closing = String::new();
        let (mut ended, mut failed) = (false, None);
        while !ended {
            match self.events(frames.as_mut()).await? {
                Some(bytes) => splitter.push(&bytes),
                None => {
                    splitter.end();
                    ended = true;
                }
            }
            while let Some(event) = splitter.next_event() {
                let event = self.endpoint.scrub(event);
                match sse::data(&event).map_or(Ok(Event::Content), |data| assembler.take(&data)) {
                    Ok(Event::Content) if closing.is_empty() => pass(Piece::Event(event)),
                    Ok(Event::Content | Event::Closing) => closing += &event,
                    Ok(Event::Hidden) => {}
                    Ok(Event::Last) => {
                        closing += &event;
                        ended = true;
                        break;
                    }
                    Err(message) => {
                        failed.get_or_insert((message, sse::data(&event)));
                        pass(Piece::Event(event));
                        if !assembler.outlasts_error() {
                            ended = true;
                            break;
                        }
                    }
                }
            }
        }
        if let Some((message, data)) = failed {
            // A request that is turned away before the model begins costs nothing.
            let refusal = data.filter(|_| !assembler.has_begun()).and_then(|data| refusal(&data));
            let rejected = refusal.map(|(status, text)| self.rejected(status, &text));
            return Err(rejected.unwrap_or_else(|| broken(self.endpoint, &message)));
        }
        let reply = assembler.finish().ok_or_else(|| broken(self.endpoint, "it ended early"))?;
        Ok(Answer { headers: self.headers(), reply, closing: Some(closing) })
    }

    /// The next bytes of a stream, as server-sent events whether or not it comes in `frames`.
    async fn events(&mut self, frames: Option<&mut Frames>) -> Result<Option<Bytes>, Failure> {
        let Some(frames) = frames else { return self.chunk().await };
        Ok(self.payload(frames).await?.map(|payload| match payload {
            Payload::Event(event) => event.into(),
            Payload::Exception(status, text) => named_event(&Messages.error(status, &text)).into(),
        }))
    }

    async fn payload(&mut self, frames: &mut Frames) -> Result<Option<Payload>, Failure> {
        let endpoint = self.endpoint;
        let damaged = || broken(endpoint, "a frame of it is damaged");
        loop {
            if let Some(frame) = frames.next_frame().map_err(|_| damaged())? {
                return bedrock::payload(&frame).map(Some).ok_or_else(damaged);
            }
            let Some(bytes) = self.chunk().await? else { return Ok(None) };
            frames.push(&bytes);
        }
    }

    fn rejected(&self, status: StatusCode, text: &str) -> Failure {
        let (text, headers) = (self.endpoint.scrub(text.to_owned()), self.response.headers());
        Failure::Rejected(Rejection::new(self.endpoint, &self.model, status, headers, &text).into())
    }

    fn has_type(&self, wanted: &str) -> bool {
        let kind = self.response.headers().get(CONTENT_TYPE);
        kind.is_some_and(|kind| kind.as_bytes().starts_with(wanted.as_bytes()))
    }

    fn headers(&self) -> HeaderMap {
        passed_back(self.response.headers())
    }

    async fn text(&mut self) -> Result<String, Failure> {
        let mut body = Vec::new();
        while let Some(bytes) = self.chunk().await? {
            body.extend_from_slice(&bytes);
        }
        if provost_core::json::is_crowded(&body) {
            return Err(broken(self.endpoint, &format!("it {}", provost_core::json::CROWDED)));
        }
        Ok(self.endpoint.scrub(String::from_utf8_lossy(&body).into_owned()))
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let chunk = (timeout(self.idle, self.response.chunk()).await)
            .map_err(|_| broken(self.endpoint, &silence(self.idle)))?
            .map_err(|error| broken(self.endpoint, &cause(error)))?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        if self.received > REPLY_LIMIT {
            return Err(broken(self.endpoint, "it has no end"));
        }
        Ok(chunk)
    }
}

/// The provider's headers that mean something to a client.
pub(crate) fn passed_back(headers: &HeaderMap) -> HeaderMap {
    (headers.iter())
        .filter(|(name, _)| PASSED_BACK.iter().any(|start| name.as_str().starts_with(start)))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn broken(endpoint: &Endpoint, why: &str) -> Failure {
    Failure::Broken(format!("the reply from {} broke off: {why}", endpoint.address()))
}

fn silence(idle: Duration) -> String {
    format!("nothing came for {} seconds", idle.as_secs())
}

/// The innermost cause, which is the one that says something. The URL may hold credentials.
pub(crate) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
