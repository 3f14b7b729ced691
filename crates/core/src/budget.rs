//! What a model call may cost, and what it did cost.

use serde::{Deserialize, Serialize};

use crate::energy::{Energy, EnergySource};
use crate::id::{CallId, ModelName};
use crate::mask::Blob;
use crate::money::Usd;

/// The tokens of one call, in classes that do not overlap, whatever the provider's habit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Prompt tokens that were neither read from nor written to a cache.
    pub input: u64,
    /// Prompt tokens read from a cache.
    pub cache_read: u64,
    /// Prompt tokens written to a cache for five minutes.
    pub cache_write: u64,
    /// Prompt tokens written to a cache for an hour.
    pub cache_write_1h: u64,
    /// All output tokens, reasoning included.
    pub output: u64,
    /// The part of `output` that was reasoning, where the provider says.
    pub reasoning: Option<u64>,
}

impl Usage {
    /// All prompt tokens, cached or not.
    pub fn prompt(&self) -> u64 {
        [self.cache_read, self.cache_write, self.cache_write_1h]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }
}

/// The worst that a request can cost, before it is sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quote {
    /// The model asked for.
    pub model: ModelName,
    /// The most that the prompt can cost.
    pub input: Usd,
    /// The dearest price per million output tokens that can apply.
    pub output_price: Usd,
    /// The output limit that the request asks for.
    pub output_wanted: u64,
    /// The lowest output limit at which the request is still valid and worth sending.
    pub output_least: u64,
}

/// Money set aside for one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reservation {
    /// The call that it is for.
    pub call: CallId,
    /// The output limit that the request must carry.
    pub output_limit: u64,
    /// What is charged unless the provider's usage says otherwise.
    pub amount: Usd,
}

/// How a call ended.
#[derive(Debug, Clone, PartialEq)]
pub enum Settlement {
    /// The reply came whole.
    Replied {
        /// The reply, in the shape of a plain (not streamed) one.
        reply: Blob,
        /// The provider's count and its cost. Without them, the reservation stands.
        measured: Option<(Usage, Usd)>,
        /// What it used, if that is known.
        energy: Option<Energy>,
    },
    /// The provider refused the call or never got it, so it costs nothing.
    Refused(String),
    /// The provider may have done the work, so the reservation stands.
    Broken(String),
}

impl Quote {
    /// The worst cost under an output limit.
    pub fn worst(&self, output_limit: u64) -> Usd {
        self.input + self.output_price.for_tokens(output_limit)
    }
}

/// The version of the telemetry contract that receipts follow.
pub const CONTRACT_VERSION: &str = "2025-11-07-001";

/// Time, tokens, cost and energy of one model call. What is unknown is `None`, never zero.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The call that it settles.
    pub call: CallId,
    /// The lane of the call's task.
    pub lane: crate::id::LaneName,
    /// The worker of a fleet that made the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// Who served the call.
    pub provider: String,
    /// The model, with its provider.
    pub model: ModelName,
    /// From the reservation to the end of the reply.
    pub time_ms: Option<u64>,
    /// All prompt tokens, cached or not.
    pub tokens_in: Option<u64>,
    /// All output tokens.
    pub tokens_out: Option<u64>,
    /// The output tokens that were reasoning.
    pub tokens_think: Option<u64>,
    /// The tokens by price class.
    pub usage: Option<Usage>,
    /// What is charged against the cap.
    pub cost_usd: Usd,
    /// False when the cost is the reservation, because the provider's count never came.
    pub measured: bool,
    /// Energy used.
    pub energy_kwh: Option<f64>,
    /// Where the energy figure comes from.
    pub energy_source: Option<EnergySource>,
    /// How close the work is to its task.
    pub echo_cos: Option<f64>,
    /// The blobs that the call produced.
    pub artifacts: Vec<crate::id::Digest>,
    /// Why the call brought no whole reply.
    pub error: Option<String>,
    /// See [`CONTRACT_VERSION`].
    pub contract_version: String,
}
