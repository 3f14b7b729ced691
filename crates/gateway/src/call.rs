//! The way of one call: mask, quote, reserve, forward, settle.
//!
//! It runs as a task of its own, so a caller that goes away cannot leave a reservation open.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use provost_core::Error;
use provost_core::activity::Activity;
use provost_core::authority::{Halted, Verdict};
use provost_core::budget::{Quote, Reservation, Settlement};
use provost_core::id::ModelName;
use provost_core::mask::Blob;
use provost_core::money::Usd;
use provost_core::policy::Request;
use provost_core::price::Origin;
use provost_core::provider::UsageLimit;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::dialect::{Fields, Protocol};
use crate::failure::Failure;
use crate::generation::is_by_openai;
use crate::outline::Outline;
use crate::providers::Endpoint;
use crate::session::Session;
use crate::transcript::Said;
use crate::upstream::{Answer, Exchange};
use crate::written::Written;
use crate::{exchanges, tuning};

/// How long a closing session waits for a reservation that it has asked for.
const RESERVE_GRACE: Duration = Duration::from_secs(2);

/// A request on its way to a model.
pub(crate) struct Call {
    pub(crate) protocol: &'static dyn Protocol,
    pub(crate) model: ModelName,
    pub(crate) request: Fields,
    /// Its conversation, once that has left `request`.
    pub(crate) written: Option<Written>,
    /// The client's headers that go on to the provider.
    pub(crate) headers: HeaderMap,
    pub(crate) query: Option<String>,
}

/// Whoever waits for a call. It has no bound, so that a slow reader cannot delay a settlement.
pub(crate) type Caller = mpsc::UnboundedSender<Piece>;

/// What a caller gets of a streamed reply before it is settled.
pub(crate) enum Piece {
    Head(HeaderMap),
    Event(String),
}

/// A reply that has been paid for.
pub(crate) struct Settled {
    pub(crate) answer: Answer,
    /// The reply as the ledger has it.
    pub(crate) blob: Blob,
    /// The output limit, if the gateway chose it and it cut the reply short.
    pub(crate) cut_at: Option<u64>,
}

impl Call {
    pub(crate) fn is_streamed(&self) -> bool {
        self.request.get("stream").is_some_and(|stream| stream == true)
    }
}

impl Session {
    /// Carries out a call, unless `stop` ends it. Whatever it reserves is settled on return.
    pub(crate) async fn meter(
        &self,
        mut call: Call,
        caller: Caller,
        stop: &CancellationToken,
    ) -> Result<Settled, Failure> {
        let (protocol, model) = (call.protocol, call.model.clone());
        let endpoint = self.admit(self.gateway.providers.endpoint(&call.model)).await?;
        let listing = self.admit(self.gateway.listing(&call.model)).await?;
        let price = &*self.gateway.counts.expected(&model, &listing.price);
        stop.run_until_cancelled(self.permit(&call.model)).await.ok_or(Failure::Halted)??;
        stop.run_until_cancelled(self.fetch_key(endpoint)).await.ok_or(Failure::Halted)??;
        tuning::tune(&self.terms, endpoint, &mut call);
        let (request, history) =
            stop.run_until_cancelled(self.mask(&mut call)).await.ok_or(Failure::Halted)??;
        let own = self.tool_calls.load(Relaxed).min(provost_core::loops::Exchange::WINDOW);
        self.authority.review(&exchanges::last(&call, own)).await?;
        let prompt = Outline::of(protocol, &call.model, &call.request);
        let quoted = stop.run_until_cancelled(self.quote(endpoint, &call, &prompt, price)).await;
        let mut quote = match quoted.ok_or(Failure::Halted)? {
            Ok(quote) => quote,
            Err(error) => return Err(self.refuse(StatusCode::BAD_REQUEST, error).await),
        };
        let surcharge = self.gateway.counts.surcharge(&model);
        quote.input += surcharge;
        let asked = protocol.output_limit(&call.request);
        // Where output is free, a limit of the gateway's choosing could only do harm.
        let is_wanted = asked.is_some() || self.terms.max_tokens.is_some();
        let limited = protocol.takes_limit() && (quote.output_price > Usd::ZERO || is_wanted);
        tuning::shorten(&self.terms, &mut quote);
        // Nothing reads the conversation from here on, but for a cloud's wrapping.
        let history = history.filter(|_| !endpoint.api.is_cloud());
        call.written = history.map(|history| history.replacing(&mut call.request));

        let reservation = self.reserve(quote, request, stop).await?;
        let limit = reservation.output_limit;
        if limited {
            // A deployment's name does not say whose model it is, but its alias does.
            let official =
                endpoint.official || is_by_openai(endpoint.listed(model.model()).model());
            protocol.limit_output(&mut call.request, limit, official);
        }
        // A paid model behind a local address is a proxy's, and runs elsewhere.
        let is_local = endpoint.is_local() && price.is_free();
        let (outcome, metered) = if stop.is_cancelled() || caller.is_closed() {
            (Err(Failure::Halted), None)
        } else {
            let forwarded = tuning::in_time(&self.terms, self.forward(endpoint, call, &caller));
            let forwarded = stop.run_until_cancelled(forwarded);
            let (outcome, metered) = match is_local.then(|| self.gateway.meter()).flatten() {
                Some(meter) => meter.measure(forwarded).await,
                None => (forwarded.await, None),
            };
            (outcome.unwrap_or(Err(Failure::Aborted)), metered)
        };

        // The key may have been renewed on the way.
        endpoint.teach(self.authority.masker());
        let answer = match outcome {
            Ok(answer) => answer,
            Err(failure) => {
                self.authority.settle(reservation, failure.settlement()).await?;
                if let Some(limit) = failure.limit() {
                    self.pause_at(limit).await?;
                } else if failure.is_outage() {
                    self.authority.outage(&model, &format!("a call {}", failure.words())).await?;
                }
                return Err(failure);
            }
        };
        self.gateway.setbacks.clear();
        // Some servers report zeros in place of a count that they do not have.
        let usage =
            protocol.usage(&answer.reply).filter(|usage| usage.prompt().max(usage.output) > 0);
        if let Some(usage) = &usage {
            self.gateway.counts.learn(&model, &prompt, usage);
        }
        let said = Said::of(&answer.reply).unwrap_or_default();
        // An agent without tools has one command in a reply.
        self.tool_calls.fetch_add(said.tool_calls.len().max(1), Relaxed);
        // Some servers call a reply complete that the limit cut.
        let is_cut = || usage.is_some_and(|usage| usage.output >= limit) || said.is_cut_short();
        let cut_at = (limited && asked != Some(limit) && is_cut()).then_some(limit);
        let blob = self.authority.masker().json_blob(&answer.reply);
        // A price of the user's own is what they pay, with all premiums.
        let is_own = listing.source == Origin::Override;
        let premium = if is_own { 0 } else { protocol.premium(&answer.reply) };
        let counts = &self.gateway.counts;
        let measured = usage.map(|it| (it, counts.bill(&model, &listing.price, premium, &it)));
        if let Some(usage) = &usage {
            counts.learn_excess(&model, price.cost(usage) + surcharge - reservation.amount);
        }
        let energy = metered.or_else(|| usage.map(|usage| self.gateway.energy.of(&usage)));
        let replied = Settlement::Replied { reply: blob.clone(), measured, energy };
        self.authority.settle(reservation, replied).await?;
        Ok(Settled { answer, blob, cut_at })
    }

    /// Has the provider count the tokens of a request, which costs nothing.
    pub(crate) async fn count_tokens(&self, mut call: Call) -> Result<Answer, Failure> {
        let endpoint = self.admit(self.gateway.providers.endpoint(&call.model)).await?;
        self.permit(&call.model).await?;
        self.fetch_key(endpoint).await?;
        self.mask(&mut call).await?;
        Exchange::post(endpoint, call, true, self.gateway.idle).await?.count().await
    }

    /// Has the provider describe its models, which costs nothing.
    pub(crate) async fn list_models(&self, call: Call, path: &str) -> Result<Answer, Failure> {
        let endpoint = self.admit(self.gateway.providers.endpoint(&call.model)).await?;
        let exchange = Exchange::get(endpoint, &call, path, self.gateway.idle).await?;
        exchange.plain(|reply| reply.is_object() && reply["error"].is_null()).await
    }

    /// Records that a request goes no further.
    pub(crate) async fn refuse(&self, status: StatusCode, error: Error) -> Failure {
        let reason = self.authority.masker().mask(&error.message).into_owned();
        match self.authority.record(Activity::CallRefused { reason }, Vec::new()).await {
            Ok(()) => Failure::Refused(status, error),
            Err(halted) => halted.into(),
        }
    }

    /// Has the run pause at `limit`, if it is one that pauses.
    pub(crate) async fn pause_at(&self, limit: UsageLimit) -> Result<(), Halted> {
        self.authority.limit_reached(self.gateway.setbacks.temper(limit)).await
    }

    /// Gets the key before the request is masked, so that the request cannot carry it.
    async fn fetch_key(&self, endpoint: &Endpoint) -> Result<(), Failure> {
        let fetched = endpoint.keys.current().await;
        endpoint.teach(self.authority.masker());
        let Err(error) = fetched else { return Ok(()) };
        let error = self.authority.masker().mask_error(error);
        Err(match self.refuse(StatusCode::FORBIDDEN, error).await {
            Failure::Refused(_, error) => Failure::Keyless(error),
            halted => halted,
        })
    }

    /// Refuses a call to a model that is not set up, with the status that stops clients soonest.
    async fn admit<T>(&self, found: Result<T, Error>) -> Result<T, Failure> {
        match found {
            Ok(found) => Ok(found),
            Err(error) => Err(self.refuse(StatusCode::FORBIDDEN, error).await),
        }
    }

    /// Gets leave to call `model`.
    async fn permit(&self, model: &ModelName) -> Result<(), Failure> {
        let Verdict::Deny(reason) = self.authority.permit(Request::Model(model.clone())).await?
        else {
            return Ok(());
        };
        let error = Error::input(reason).hint("choose another model, or change that policy");
        Err(self.refuse(StatusCode::FORBIDDEN, error).await)
    }

    /// Masks the request's secrets and gets leave to send it so. Returns it for the ledger, and
    /// its conversation as it stands in there.
    async fn mask(&self, call: &mut Call) -> Result<(Blob, Option<Written>), Failure> {
        let name = call.protocol.history();
        let masked = self.authority.masker().mask_request(&mut call.request, name);
        for secret in &masked.secrets {
            self.authority.release_masked(secret).await?;
        }
        let json = Bytes::from_owner(masked.blob.shared());
        Ok((masked.blob, masked.field.map(|place| Written { name, json: json.slice(place) })))
    }

    async fn reserve(
        &self,
        quote: Quote,
        request: Blob,
        stop: &CancellationToken,
    ) -> Result<Reservation, Failure> {
        let authority = self.authority.clone();
        let mut asked = Box::pin(async move { authority.reserve(quote, request).await });
        if let Some(granted) = stop.run_until_cancelled(&mut asked).await {
            return match (granted, self.authority.why_unreserved()) {
                (Err(_), Some(why)) => Err(self.refuse(StatusCode::PAYMENT_REQUIRED, why).await),
                (granted, _) => Ok(granted?),
            };
        }
        // Dropping the request could lose a reservation that is being written. Waiting for it
        // could take as long as a person does, so after a while it is left to finish alone.
        let authority = self.authority.clone();
        let refund = tokio::spawn(async move {
            authority.settle(asked.await?, Failure::Halted.settlement()).await
        });
        let _ = tokio::time::timeout(RESERVE_GRACE, refund).await;
        Err(Failure::Halted)
    }

    async fn forward(
        &self,
        endpoint: &Endpoint,
        mut call: Call,
        caller: &Caller,
    ) -> Result<Answer, Failure> {
        let protocol = call.protocol;
        let assembler = protocol.assembler(&call.request);
        let streamed = call.is_streamed();
        if streamed {
            protocol.ask_for_usage(&mut call.request);
        }
        let exchange = Exchange::post(endpoint, call, false, self.gateway.idle).await?;
        if exchange.is_stream() {
            exchange.stream(assembler, streamed.then_some(caller)).await
        } else {
            exchange.plain(|body| protocol.is_reply(body)).await
        }
    }
}
