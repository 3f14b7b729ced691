//! Quotes a call, and has the provider count its new text where the cap is near.
//!
//! A token per byte is about four times too much, and would leave the end of a budget unused.

use std::time::Duration;

use provost_core::Result;
use provost_core::budget::Quote;
use provost_core::money::Usd;
use provost_core::price::Price;
use serde_json::json;

use crate::call::Call;
use crate::dialect::Fields;
use crate::outline::Outline;
use crate::providers::Endpoint;
use crate::quote::{Bound, quote};
use crate::session::Session;
use crate::upstream::Exchange;

/// With fewer new bytes than this, a count saves too little for its round trip.
const WORTH_COUNTING: usize = 16 << 10;

/// The cap is near once it has no room for this many such calls.
const NEAR: u64 = 4;

const PATIENCE: Duration = Duration::from_secs(10);

impl Session {
    /// Prices `call` at its worst, or says why it has no worst.
    pub(crate) async fn quote(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        prompt: &Outline,
        price: &Price,
    ) -> Result<Quote> {
        let counts = &self.gateway.counts;
        let mut bound = Bound::of(call, prompt, counts);
        let loose = quote(call, prompt, &bound, price, counts)?;
        let new = prompt.whole.prose - bound.seen.prose;
        let room = Usd::from_nanos(loose.worst(loose.output_wanted).nanos() * NEAR);
        if new < WORTH_COUNTING || loose.input == Usd::ZERO || self.authority.has_room(room).await {
            return Ok(loose);
        }
        let prose = Outline::prose(call.protocol, &call.model, &call.request);
        let counting = self.count(endpoint, call, &prose[bound.seen.prose..]);
        let Ok(Some(counted)) = tokio::time::timeout(PATIENCE, counting).await else {
            return Ok(loose);
        };
        // Providers call their counts estimates, and the texts were counted out of their places.
        bound.tokens -= (new as u64).saturating_sub(counted.saturating_add(counted / 10));
        quote(call, prompt, &bound, price, counts)
    }

    /// The tokens of `text`, if the provider of `call` will count them. That costs nothing.
    async fn count(&self, endpoint: &Endpoint, call: &Call, text: &str) -> Option<u64> {
        let protocol = call.protocol.counter().unwrap_or(call.protocol);
        let request = Fields::from_iter([
            ("model".to_owned(), call.request.get("model")?.clone()),
            (protocol.history().to_owned(), json!([protocol.user_message(text)])),
        ]);
        let (model, headers) = (call.model.clone(), call.headers.clone());
        let call = Call { protocol, model, request, written: None, headers, query: None };
        let exchange = Exchange::post(endpoint, call, true, PATIENCE).await.ok()?;
        let reply = exchange.count().await.ok()?.reply;
        // Some servers report zero in place of a count that they do not have.
        reply["input_tokens"].as_u64().or(reply["totalTokens"].as_u64()).filter(|count| *count > 0)
    }
}
