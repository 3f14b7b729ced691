//! The worst that a request can cost.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use provost_core::budget::{Quote, Usage};
use provost_core::id::ModelName;
use provost_core::money::Usd;
use provost_core::price::Price;
use provost_core::{Error, Result};

use crate::call::Call;
use crate::outline::{Caching, Outline, Prefix};

/// The output limit of a request that has none, until a reply comes near it. A model's own limit
/// is up to eight times this, and reserving that would make parallel agents take turns.
const DEFAULT_OUTPUT: u64 = 16_384;

/// The context window that a `context-1m` beta header opens.
const EXTENDED_WINDOW: u64 = 1_000_000;

/// What the providers' own counts have shown, in all the sessions of a gateway.
#[derive(Default)]
pub(crate) struct Counts(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// The tokens of each prompt, by its hash.
    prompts: HashMap<u64, u64>,
    longest_replies: HashMap<ModelName, u64>,
    /// The most that a call has cost beyond its bound.
    surcharges: HashMap<ModelName, Usd>,
    /// The most percent above its list prices that a call has been billed.
    premiums: HashMap<ModelName, u64>,
}

/// The most tokens that a prompt can have, apart from its documents.
pub(crate) struct Bound {
    /// The beginning that the provider has counted.
    pub(crate) seen: Prefix,
    pub(crate) tokens: u64,
}

impl Bound {
    /// The provider's count for the part of the prompt that it has seen, plus the new bytes.
    pub(crate) fn of(call: &Call, prompt: &Outline, counts: &Counts) -> Self {
        let (seen, counted) = match counts.longest(prompt) {
            Some((seen, counted)) => (seen, counted.saturating_add(prompt.remote.image_tokens)),
            None => (Prefix::default(), call.protocol.overhead(&call.request)),
        };
        let new = prompt.whole.tokens - seen.tokens + call.protocol.loaded(&call.request);
        Self { seen, tokens: counted.saturating_add(new) }
    }
}

impl Counts {
    pub(crate) fn learn(&self, model: &ModelName, prompt: &Outline, usage: &Usage) {
        let mut seen = self.seen();
        if usage.prompt() > 0 {
            seen.prompts.insert(prompt.whole.hash, usage.prompt());
        }
        let longest = seen.longest_replies.entry(model.clone()).or_default();
        *longest = usage.output.max(*longest);
    }

    /// Makes the later quotes for `model` allow for a call that cost `excess` over its bound.
    pub(crate) fn learn_excess(&self, model: &ModelName, excess: Usd) {
        let mut seen = self.seen();
        let surcharge = seen.surcharges.entry(model.clone()).or_default();
        *surcharge = excess.max(*surcharge);
    }

    /// What a call to `model` cost that was billed `premium` percent above the `listed` price.
    /// Later calls are [expected](Self::expected) to be billed so too.
    pub(crate) fn bill(
        &self,
        model: &ModelName,
        listed: &Price,
        premium: u64,
        usage: &Usage,
    ) -> Usd {
        if premium > 0 {
            let mut seen = self.seen();
            let most = seen.premiums.entry(model.clone()).or_default();
            *most = premium.max(*most);
        }
        listed.raised(premium).cost(usage)
    }

    /// The price at which to quote a call to `model`.
    pub(crate) fn expected<'p>(&self, model: &ModelName, listed: &'p Price) -> Cow<'p, Price> {
        let premium = self.seen().premiums.get(model).copied();
        premium.map_or(Cow::Borrowed(listed), |premium| Cow::Owned(listed.raised(premium)))
    }

    pub(crate) fn surcharge(&self, model: &ModelName) -> Usd {
        self.seen().surcharges.get(model).copied().unwrap_or_default()
    }

    /// The longest beginning of `prompt` that has been counted, with its count.
    fn longest(&self, prompt: &Outline) -> Option<(Prefix, u64)> {
        let counts = &self.seen().prompts;
        prompt.prefixes.iter().rev().find_map(|prefix| Some((*prefix, *counts.get(&prefix.hash)?)))
    }

    /// The output limit for a request that has none.
    fn default_output(&self, model: &ModelName, price: &Price) -> u64 {
        let longest = self.seen().longest_replies.get(model).copied().unwrap_or(0);
        // Servers reject a limit that leaves the prompt no room in the context window.
        let limits = [price.output_limit, price.context_limit.map(|window| window / 2)];
        limits.into_iter().flatten().fold(DEFAULT_OUTPUT.max(longest.saturating_mul(2)), u64::min)
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prices `call` at its worst, or says why it has no worst.
pub(crate) fn quote(
    call: &Call,
    prompt: &Outline,
    bound: &Bound,
    price: &Price,
    counts: &Counts,
) -> Result<Quote> {
    let protocol = call.protocol;
    let recording = (prompt.has_recording && !price.is_free()).then(|| "audio or video".to_owned());
    if let Some(what) = protocol.unbounded(&call.request).or(recording) {
        return Err(Error::input(format!("the cost of a request with {what} cannot be bounded"))
            .hint("send the request without it"));
    }

    let tokens = most_tokens(call, prompt, bound, price)?;
    let unasked = protocol.caches_unasked() && price.cache_write.is_some();
    let caching = prompt.caching.max(if unasked { Caching::FiveMinutes } else { Caching::None });
    // The prompt may turn out shorter than its bound, so it may fall in either tier.
    let (short, long) = (price.rates(0), price.rates(tokens));
    let [short_input, long_input] = [short, long].map(|rates| {
        let plain = rates.input.max(rates.cache_read);
        match caching {
            Caching::None => plain,
            Caching::FiveMinutes => plain.max(rates.cache_write),
            Caching::OneHour => plain.max(rates.cache_write).max(rates.cache_write_1h),
        }
    });

    let (output_wanted, output_least) = output_range(call, price, counts)?;
    Ok(Quote {
        model: call.model.clone(),
        input: short_input.max(long_input).for_tokens(tokens),
        output_price: short.output.max(long.output),
        output_wanted,
        output_least,
    })
}

/// The output limit that `call` should have, and the lowest that will do.
fn output_range(call: &Call, price: &Price, counts: &Counts) -> Result<(u64, u64)> {
    let Call { protocol, model, request, .. } = call;
    if !protocol.takes_limit() {
        let most = price.output_limit.or(price.is_free().then_some(1)).ok_or_else(|| {
            Error::input("the cost of a request that takes no output limit cannot be bounded")
                .hint(format!("add `output_limit` to [prices.{:?}]", model.as_str()))
        })?;
        return Ok((most, most));
    }
    let asked = protocol.output_limit(request);
    // To some servers, a limit of 0 means none.
    let wanted = asked.unwrap_or_else(|| counts.default_output(model, price)).max(1);
    Ok((wanted, protocol.least_output(request).min(wanted)))
}

/// The most tokens that a prompt can have, with its documents.
fn most_tokens(call: &Call, prompt: &Outline, bound: &Bound, price: &Price) -> Result<u64> {
    let Bound { seen, tokens } = *bound;
    let all_counted = prompt.whole.documents == seen.documents && !prompt.remote.has_document;
    if all_counted || price.is_free() {
        return Ok(tokens);
    }
    let window = price.context_limit.ok_or_else(|| {
        Error::input("the cost of a request with a document or stored input cannot be bounded")
            .hint(format!(
                "add `context_limit` to [prices.{:?}], or send it as text",
                call.model.as_str()
            ))
    })?;
    let extended = (call.headers.get_all("anthropic-beta").iter())
        .any(|betas| betas.to_str().is_ok_and(|betas| betas.contains("context-1m")));
    Ok(tokens.max(window).max(if extended { EXTENDED_WINDOW } else { 0 }))
}
