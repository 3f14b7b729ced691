//! The models that a run could move to in order to spend less.

use crate::estimate::typical_cost;
use crate::id::ModelName;
use crate::price::{Listing, Origin, Price, Prices};

/// The vendors' usual models for code. Their price lists also have retired and tiny ones.
const TIERS: &[&str] = &[
    "anthropic/claude-sonnet-4-6",
    "anthropic/claude-haiku-4-5",
    "openai/gpt-6.2-sol",
    "openai/gpt-6.1-terra",
    "google/gemini-3.1-pro-preview",
    "google/gemini-3.8-flash",
];

/// A model that saves less than this share is not worth a move.
const LEAST_SAVING: f64 = 0.1;

/// A model on which tasks cost less.
#[derive(Debug, Clone, PartialEq)]
pub struct Cheaper {
    /// The model.
    pub model: ModelName,
    /// What a task costs on it, over what it costs now.
    pub ratio: f64,
}

impl Cheaper {
    /// Those at the provider of `model`, dearest first. Code is never offered to another provider.
    pub fn than(model: &ModelName, prices: &Prices) -> Vec<Self> {
        let Some(now) = prices.get(model) else { return Vec::new() };
        let tiers = || TIERS.iter().copied().map(ModelName::new);
        let is_vendor = tiers().any(|tier| tier.provider() == model.provider());
        // A model that only its user knows is on a server that need not have the vendor's.
        let is_vendors_own =
            now.source != Origin::Override || Prices::shipped().get(model).is_some();
        let is_served = |(name, listing): &(&ModelName, &Listing)| {
            let is_tier = is_vendors_own && TIERS.contains(&name.as_str());
            name.provider() == model.provider()
                && (!is_vendor || is_tier || listing.source == Origin::Override)
        };
        let rated = |(name, listing): (&ModelName, &Listing)| {
            Some(Self { model: name.clone(), ratio: cost_ratio(&now.price, &listing.price)? })
        };
        let mut all: Vec<_> = prices.listings().filter(is_served).filter_map(rated).collect();
        all.retain(|it| it.ratio <= 1.0 - LEAST_SAVING);
        all.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
        all
    }
}

/// What a task costs at the price `to`, over what it costs at `from`, unless that is nothing.
pub fn cost_ratio(from: &Price, to: &Price) -> Option<f64> {
    Some(typical_cost(to) / typical_cost(from)).filter(|ratio| ratio.is_finite())
}
