//! A session's HTTP face, for programs that think they are talking to a provider.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use provost_core::id::Digest;
use provost_core::provider::UsageLimit;
use provost_core::{Doing, Error, Result};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::Session;
use crate::call::{Call, Piece};
use crate::dialect::Fields;
use crate::egress::{Proxy, is_proxied};
use crate::failure::Failure;
use crate::listen::listen;
use crate::providers::PROVIDERS;
use crate::refusal::error_response;
use crate::route::{self, Action, Route};
use crate::tools;
use crate::upstream::Answer;

/// The most bytes that a request may have.
pub const BODY_LIMIT: usize = 32 << 20;

/// The client's headers that go on to the provider.
const PASSED_ON: &[&str] = &["anthropic-beta", "anthropic-version", "openai-beta", "user-agent"];

/// Keeps Claude Code from sending the fields that only Anthropic's own service takes.
const NO_BETAS: &str = "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS";

/// A session that is being served. Dropping it stops that, without waiting.
pub struct Serving {
    front: Arc<Front>,
    _stop: DropGuard,
}

struct Front {
    session: Session,
    proxy: Option<Proxy>,
    address: SocketAddr,
    token: String,
    stop: CancellationToken,
    tasks: TaskTracker,
    last: Mutex<Ending>,
}

/// What was wrong with the call that ended last.
#[derive(Default)]
struct Ending {
    fault: Option<Error>,
    trouble: Option<String>,
    throttling: Option<UsageLimit>,
}

impl Session {
    /// Answers requests on `listener`, on the current Tokio runtime.
    pub fn serve(&self, listener: TcpListener) -> Result<Serving> {
        let what = "serve the model gateway";
        let address = listener.local_addr().doing(what)?;
        let stop = self.stop.child_token();
        let front = Arc::new(Front {
            session: self.clone(),
            proxy: self.proxy.clone().map(|proxy| proxy.until(stop.clone())),
            address,
            token: Result::clone(&self.token)?,
            stop: stop.clone(),
            tasks: TaskTracker::new(),
            last: Mutex::default(),
        });
        let served = front.clone();
        let server = listen(listener, stop.clone(), move |request| answer(served.clone(), request));
        front.tasks.spawn(server.doing(what)?);
        Ok(Serving { front, _stop: stop.drop_guard() })
    }
}

impl Serving {
    /// The gateway's origin, such as `http://127.0.0.1:4242`.
    pub fn url(&self) -> String {
        format!("http://{}", self.front.address)
    }

    /// What stands in for every provider's key, in this session alone.
    pub fn token(&self) -> &str {
        &self.front.token
    }

    /// The variables that point the providers' SDKs and MCP clients at this session.
    pub fn env(&self) -> Vec<(String, String)> {
        let variables = PROVIDERS.iter().flat_map(|provider| {
            let version = if provider.versioned_url { provider.version } else { "" };
            [
                (provider.key_variable().to_owned(), self.front.token.clone()),
                (provider.url_variable.to_owned(), self.url() + version),
            ]
        });
        let providers = &self.front.session.gateway.providers;
        let chosen = providers.chosen().and_then(|model| providers.endpoint(model).ok());
        let at_cloud = chosen.filter(|endpoint| endpoint.api.is_cloud());
        let variables = variables.chain(at_cloud.map(|_| (NO_BETAS.to_owned(), "1".to_owned())));
        let tools = self.front.session.tools.iter();
        variables.chain(tools.flat_map(|_| tools::env(&self.url(), self.token()))).collect()
    }

    /// What is wrong, if the last call failed for a rejected key, an account with no quota or a
    /// provider out of reach. Agents often exit as if all were well after those.
    pub fn fault(&self) -> Option<Error> {
        self.front.last().fault.clone()
    }

    /// How the last call ended, if not well: refused, broken, or cut by a limit of the gateway's.
    pub fn trouble(&self) -> Option<String> {
        let words = self.front.last().trouble.clone()?;
        Some(format!("the last model call {}", self.front.session.authority.masker().mask(&words)))
    }

    /// Stops accepting, ends the calls in flight, and returns once each is settled. If the agent
    /// has given up because it was throttled, the run pauses as at a usage limit.
    pub async fn close(&self) {
        self.front.stop.cancel();
        self.front.tasks.close();
        self.front.tasks.wait().await;
        let throttling = self.front.last().throttling.take();
        if let Some(limit) = throttling {
            // The authority knows that it has halted the attempt.
            let _ = self.front.session.pause_at(limit).await;
        }
    }
}

async fn answer(front: Arc<Front>, request: Request) -> Response {
    if let Some(proxy) = front.proxy.as_ref().filter(|_| is_proxied(&request, front.address)) {
        return proxy.answer(request).await;
    }
    let (head, body) = request.into_parts();
    if let Some(server) = front.session.tools.as_ref().filter(|_| tools::is_asked(&head)) {
        return match front.check_key(&head) {
            Ok(()) => server(Request::from_parts(head, body)).await,
            Err(_) => tools::unauthorized(),
        };
    }
    let route = Route::of(&head);
    let outcome = match &route.action {
        Action::Generate => front.generate(&route, &head, body).await,
        Action::Count => front.count_tokens(&route, &head, body).await,
        Action::List(path) => front.list_models(&route, &head, path).await,
        // This status makes clients fall back at once, so there is nothing to record.
        Action::Upgrade => Err(Failure::Refused(
            StatusCode::UPGRADE_REQUIRED,
            Error::input("the gateway does not serve WebSockets").hint("use POST"),
        )),
        Action::Refuse(status, error) => match front.check_key(&head) {
            Ok(()) => Err(front.session.refuse(*status, error.clone()).await),
            Err(failure) => Err(failure),
        },
    };
    outcome.unwrap_or_else(|failure| error_response(route.protocol, failure))
}

impl Front {
    fn check_key(&self, head: &Parts) -> Result<(), Failure> {
        // Comparing hashes takes a time that tells nothing about the token.
        let token = Digest::of(&self.token);
        if route::keys(head).any(|key| Digest::of(key) == token) {
            return Ok(());
        }
        let error = Error::input("the key is not this attempt's token")
            .hint("use the key that is in the environment");
        Err(Failure::Refused(StatusCode::UNAUTHORIZED, error))
    }

    async fn read(&self, route: &Route, head: &Parts, body: Body) -> Result<Call, Failure> {
        let refuse = |status, message: String| self.session.refuse(status, Error::input(message));
        let Ok(body) = to_bytes(body, BODY_LIMIT).await else {
            let message = format!("the request is cut off or over {} MiB", BODY_LIMIT >> 20);
            return Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, message).await);
        };
        if provost_core::json::is_crowded(&body) {
            let message = format!("the request {}", provost_core::json::CROWDED);
            return Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, message).await);
        }
        let mut request: Fields = match serde_json::from_slice(&body) {
            Ok(request) => request,
            Err(error) => {
                let message = format!("the request is not a JSON object: {error}");
                return Err(refuse(StatusCode::BAD_REQUEST, message).await);
            }
        };
        route.protocol.normalize(&mut request);
        request.extend(route.fields.clone());
        let history = route.protocol.history();
        // A request for a count may be wrapped in another.
        let complete = request.get(history).is_some_and(Value::is_array)
            || matches!(route.action, Action::Count);
        let Some(model) = request.get("model").and_then(Value::as_str).filter(|_| complete) else {
            let message = format!("the request needs `model` and `{history}`");
            return Err(refuse(StatusCode::BAD_REQUEST, message).await);
        };
        let call = self.call_to(model, route, head);
        request.insert("model".into(), call.model.model().into());
        Ok(Call { request, ..call })
    }

    async fn generate(
        self: Arc<Self>,
        route: &Route,
        head: &Parts,
        body: Body,
    ) -> Result<Response, Failure> {
        let noted = |failure: &Failure| self.note(Err(failure));
        self.check_key(head).inspect_err(noted)?;
        // The ledger's thread looks for the user's words while this one reads the request.
        let told = self.stop.run_until_cancelled(self.session.authority.told());
        let (told, call) = tokio::join!(told, self.read(route, head, body));
        let mut call = call.inspect_err(noted)?;
        self.session.places.insert(&mut call, &told.ok_or(Failure::Halted)??);
        self.relay(call).await
    }

    async fn count_tokens(
        &self,
        route: &Route,
        head: &Parts,
        body: Body,
    ) -> Result<Response, Failure> {
        self.check_key(head)?;
        let call = self.read(route, head, body).await?;
        self.pass_back(self.session.count_tokens(call)).await
    }

    async fn list_models(
        &self,
        route: &Route,
        head: &Parts,
        path: &str,
    ) -> Result<Response, Failure> {
        self.check_key(head)?;
        self.pass_back(self.session.list_models(self.call_to("*", route, head), path)).await
    }

    async fn pass_back(
        &self,
        answer: impl Future<Output = Result<Answer, Failure>>,
    ) -> Result<Response, Failure> {
        let answer = self.stop.run_until_cancelled(answer).await;
        let Answer { headers, reply, .. } = answer.ok_or(Failure::Halted)??;
        Ok((headers, Json(reply)).into_response())
    }

    async fn relay(self: Arc<Self>, call: Call) -> Result<Response, Failure> {
        let protocol = call.protocol;
        let stream_options = call.is_streamed().then(|| {
            let options = call.request.iter().filter(|(name, _)| name.starts_with("stream"));
            options.map(|(name, value)| (name.clone(), value.clone())).collect::<Fields>()
        });

        let (caller, mut pieces) = mpsc::unbounded_channel();
        let front = self.clone();
        let task = self.tasks.spawn(self.session.calls.track_future(async move {
            let outcome = front.session.meter(call, caller, &front.stop).await;
            front.note(outcome.as_ref().map(|settled| settled.cut_at));
            outcome.map(|settled| settled.answer)
        }));
        let settled = async { task.await.unwrap_or(Err(Failure::Aborted)) };

        let Some(Piece::Head(headers)) = pieces.recv().await else {
            let Answer { headers, reply, .. } = settled.await?;
            return Ok(match stream_options {
                Some(options) => event_stream(headers, protocol.as_stream(&options, &reply).into()),
                None => (headers, Json(reply)).into_response(),
            });
        };
        let events = stream::poll_fn(move |context| pieces.poll_recv(context));
        let events = events.filter_map(async |piece| match piece {
            Piece::Event(event) => Some(Ok(event)),
            Piece::Head(_) => None,
        });
        // An error drops the connection. After a clean end, clients take half a reply for all.
        let closing = stream::once(async {
            let closing = settled.await.map(|answer| answer.closing.unwrap_or_default());
            if closing.is_err() {
                // The server sends what it has buffered only when the body makes it wait.
                tokio::task::yield_now().await;
            }
            closing.map_err(|_| io::Error::from(io::ErrorKind::ConnectionAborted))
        });
        Ok(event_stream(headers, Body::from_stream(events.chain(closing))))
    }

    /// Keeps how a call ended: in a failure, or with the limit that cut its reply, if any did.
    fn note(&self, outcome: Result<Option<u64>, &Failure>) {
        let mut last = self.last();
        match outcome {
            // A call that outlives its agent says nothing about how the agent fared.
            Err(_) if self.stop.is_cancelled() => {}
            Err(failure @ Failure::Halted) => last.trouble = Some(failure.words()),
            Err(failure) => {
                let (fault, throttling) = (failure.fault(), failure.throttling());
                *last = Ending { fault, trouble: Some(failure.words()), throttling };
            }
            Ok(cut_at) => {
                let words =
                    |limit| format!("was cut at {limit} output tokens, a limit that Provost set");
                *last = Ending { trouble: cut_at.map(words), ..Ending::default() };
            }
        }
    }

    /// A call with no request in it yet.
    fn call_to(&self, model: &str, route: &Route, head: &Parts) -> Call {
        let passed = head.headers.iter().filter(|(name, _)| PASSED_ON.contains(&name.as_str()));
        Call {
            protocol: route.protocol,
            model: self.session.gateway.providers.route(route.protocol.provider(), model),
            request: Fields::new(),
            written: None,
            headers: passed.map(|(name, value)| (name.clone(), value.clone())).collect(),
            query: route.query.clone(),
        }
    }

    fn last(&self) -> MutexGuard<'_, Ending> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn event_stream(headers: HeaderMap, body: Body) -> Response {
    (headers, [(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
