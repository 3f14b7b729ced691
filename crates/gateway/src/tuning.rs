//! Holds a call to the terms of its lane, whichever agent makes it.

use std::time::Duration;

use provost_core::budget::Quote;
use provost_core::routing::Terms;
use serde_json::Value;

use crate::call::Call;
use crate::failure::Failure;
use crate::generation::takes_temperature;
use crate::providers::Endpoint;

/// The first version of Anthropic's API that has no `temperature`.
const NO_SAMPLING: &str = "2026-10-21";

/// Sets the temperature, and takes out the requests for a cache.
pub(crate) fn tune(terms: &Terms, endpoint: &Endpoint, call: &mut Call) {
    let temperature = terms.temperature.filter(|_| !refuses_temperature(endpoint, call));
    let request = &mut call.request;
    if let Some(temperature) = temperature {
        let fields = match request.contains_key("contents") {
            true => {
                let config = request.entry("generationConfig");
                config.or_insert_with(|| Value::Object(Default::default())).as_object_mut()
            }
            false => Some(&mut *request),
        };
        fields.map(|fields| fields.insert("temperature".to_owned(), temperature.into()));
    }
    if terms.is_uncached {
        request.shift_remove("cache_control");
        request.values_mut().for_each(uncache);
    }
}

/// Whether the provider would answer `call` with an error if it had a temperature.
fn refuses_temperature(endpoint: &Endpoint, call: &Call) -> bool {
    let Call { protocol, model, request, headers, .. } = call;
    let thinks = request.get("thinking").is_some_and(|it| it["type"] != "disabled");
    let has_top_p = protocol.provider() == "anthropic" && request.contains_key("top_p");
    let is_removed = headers.get("anthropic-version").is_some_and(|it| it >= NO_SAMPLING);
    thinks || has_top_p || is_removed || !takes_temperature(endpoint.listed(model.model()).model())
}

/// Lowers the output limit, as far as the request stays valid.
pub(crate) fn shorten(terms: &Terms, quote: &mut Quote) {
    if let Some(most) = terms.max_tokens {
        quote.output_wanted = quote.output_wanted.min(most.into()).max(quote.output_least);
    }
}

/// Gives up on a reply that takes too long.
pub(crate) async fn in_time<T>(
    terms: &Terms,
    reply: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let Some(seconds) = terms.timeout_seconds else { return reply.await };
    let late = format!("the reply took more than the model broker's {seconds} s");
    let reply = tokio::time::timeout(Duration::from_secs(seconds.into()), reply).await;
    reply.unwrap_or(Err(Failure::Broken(late)))
}

/// A marker stands on a tool, a message or a block of content, and never inside a tool's input.
fn uncache(list: &mut Value) {
    for item in list.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        item.shift_remove("cache_control");
        item.get_mut("content").into_iter().for_each(uncache);
    }
}
