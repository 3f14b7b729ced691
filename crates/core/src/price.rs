//! What models cost: the shipped table, the user's own entries, and the arithmetic.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::budget::Usage;
use crate::id::ModelName;
use crate::money::Usd;
use crate::{Error, Result};

/// The price of one model, per million tokens, as a `[prices]` entry spells it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Prompt tokens that no cache is involved in.
    pub input: Usd,
    /// Output tokens, reasoning included.
    pub output: Usd,
    /// Prompt tokens read from a cache; without it, the input price.
    pub cache_read: Option<Usd>,
    /// Prompt tokens cached for five minutes; without it, 1.25 times the input price.
    pub cache_write: Option<Usd>,
    /// Prompt tokens cached for an hour; without it, twice the input price.
    pub cache_write_1h: Option<Usd>,
    /// The prices of a call with a long prompt.
    pub long_context: Option<Tier>,
    /// The most tokens that the model takes in.
    pub context_limit: Option<u64>,
    /// The most tokens that it puts out in one call.
    pub output_limit: Option<u64>,
}

/// Prices that apply to the whole of a call whose prompt is long.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// The longest prompt, cached tokens included, that does not pay these prices.
    pub above_tokens: u64,
    /// See [`Price::input`].
    pub input: Usd,
    /// See [`Price::output`].
    pub output: Usd,
    /// See [`Price::cache_read`].
    pub cache_read: Option<Usd>,
    /// See [`Price::cache_write`].
    pub cache_write: Option<Usd>,
    /// See [`Price::cache_write_1h`].
    pub cache_write_1h: Option<Usd>,
}

/// The prices that one call pays, with no gaps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rates {
    /// For [`Usage::input`].
    pub input: Usd,
    /// For [`Usage::output`].
    pub output: Usd,
    /// For [`Usage::cache_read`].
    pub cache_read: Usd,
    /// For [`Usage::cache_write`].
    pub cache_write: Usd,
    /// For [`Usage::cache_write_1h`].
    pub cache_write_1h: Usd,
}

impl Price {
    /// The rates of a call with `prompt` tokens.
    pub fn rates(&self, prompt: u64) -> Rates {
        let (input, output, read, write, write_1h) = match &self.long_context {
            Some(tier) if prompt > tier.above_tokens => {
                (tier.input, tier.output, tier.cache_read, tier.cache_write, tier.cache_write_1h)
            }
            _ => (self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h),
        };
        Rates {
            input,
            output,
            cache_read: read.unwrap_or(input),
            cache_write: write.unwrap_or(input + Usd::from_nanos(input.nanos().div_ceil(4))),
            cache_write_1h: write_1h.unwrap_or(input + input),
        }
    }

    /// What a call with this usage costs.
    pub fn cost(&self, usage: &Usage) -> Usd {
        let rates = self.rates(usage.prompt());
        rates.input.for_tokens(usage.input)
            + rates.cache_read.for_tokens(usage.cache_read)
            + rates.cache_write.for_tokens(usage.cache_write)
            + rates.cache_write_1h.for_tokens(usage.cache_write_1h)
            + rates.output.for_tokens(usage.output)
    }

    /// The same, with `percent` more for every token.
    #[must_use]
    pub fn raised(&self, percent: u64) -> Self {
        let up = |rate: Usd| rate + Usd::from_nanos((rate.nanos() * percent).div_ceil(100));
        let tier = |tier: &Tier| Tier {
            above_tokens: tier.above_tokens,
            input: up(tier.input),
            output: up(tier.output),
            cache_read: tier.cache_read.map(up),
            cache_write: tier.cache_write.map(up),
            cache_write_1h: tier.cache_write_1h.map(up),
        };
        Self {
            input: up(self.input),
            output: up(self.output),
            cache_read: self.cache_read.map(up),
            cache_write: self.cache_write.map(up),
            cache_write_1h: self.cache_write_1h.map(up),
            long_context: self.long_context.as_ref().map(tier),
            ..*self
        }
    }

    /// Whether every call costs nothing.
    pub fn is_free(&self) -> bool {
        [0, u64::MAX].map(|prompt| self.rates(prompt)).iter().all(|rates| {
            [rates.input, rates.output, rates.cache_read, rates.cache_write, rates.cache_write_1h]
                == [Usd::ZERO; 5]
        })
    }
}

/// The prices of all known models.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prices(BTreeMap<ModelName, Listing>);

/// One entry of the table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Where it comes from.
    pub source: Origin,
    /// The day on which it was true; none for the user's own.
    pub date: Option<Date>,
    /// What the model costs.
    pub price: Price,
}

/// Where a price comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The table that comes with Provost.
    Shipped,
    /// `provost prices update`.
    Updated,
    /// A `[prices]` entry in the settings.
    Override,
}

impl Prices {
    /// The day on which the shipped table was true.
    pub const DATE: Date = Date::constant(2026, 12, 31);

    /// The table that comes with Provost.
    pub fn shipped() -> Self {
        let mut prices = BTreeMap::new();
        let mut provider = "";
        let lines = include_str!("prices.txt").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let Some((columns, models)) = line.split_once(':') else {
                provider = line.trim_matches(['[', ']']);
                continue;
            };
            let price = parse_row(columns).expect("the shipped table is well-formed");
            let listing = Listing { source: Origin::Shipped, date: Some(Self::DATE), price };
            for model in models.split_whitespace() {
                prices.insert(ModelName::new(format!("{provider}/{model}")), listing.clone());
            }
        }
        Self(prices)
    }

    /// Adds the entries of an update, except where the shipped table is newer.
    #[must_use]
    pub fn updated(mut self, entries: BTreeMap<ModelName, Listing>) -> Self {
        for (model, listing) in entries {
            if self.find(model.as_str()).is_none_or(|known| known.date <= listing.date) {
                self.0.insert(model, listing);
            }
        }
        self
    }

    /// Takes in a catalog that is true on `today`. Models that it lacks keep their prices.
    pub fn revise(&mut self, catalog: BTreeMap<ModelName, Price>, today: Date) {
        // A stem sorts before its dated names, and so is revised before them.
        for (model, mut price) in catalog {
            let known = self.find(model.as_str()).map(|known| known.price.clone());
            // A catalog's silence on a dearer tier is no proof that the tier is gone.
            let tier = known.as_ref().and_then(|known| known.long_context.clone());
            let tier = tier.filter(|tier| tier.input >= price.input && tier.output >= price.output);
            price.long_context = price.long_context.or(tier);
            // Without an entry of its own, a dated name also follows an override of its stem.
            let name = match stem(model.as_str()) {
                Some(stem) if known.as_ref() == Some(&price) && !self.0.contains_key(&model) => {
                    ModelName::new(stem)
                }
                _ => model,
            };
            self.0.insert(name, Listing { source: Origin::Updated, date: Some(today), price });
        }
    }

    /// Every entry, by name.
    pub fn listings(&self) -> impl Iterator<Item = (&ModelName, &Listing)> {
        self.0.iter()
    }

    /// Adds the user's entries. Each replaces all prices of its model, and any limits it states.
    #[must_use]
    pub fn with(mut self, entries: BTreeMap<ModelName, Price>) -> Self {
        for (model, mut price) in entries {
            if let Some(Listing { price: known, .. }) = self.find(model.as_str()) {
                price.context_limit = price.context_limit.or(known.context_limit);
                price.output_limit = price.output_limit.or(known.output_limit);
            }
            self.0.insert(model, Listing { source: Origin::Override, date: None, price });
        }
        self
    }

    /// The same table, with `percent` more for every token.
    #[must_use]
    pub fn raised(&self, percent: u64) -> Self {
        let raise = |(model, listing): (&ModelName, &Listing)| {
            (model.clone(), Listing { price: listing.price.raised(percent), ..listing.clone() })
        };
        Self(self.0.iter().map(raise).collect())
    }

    /// The entry for `model`, if it has one. Unlike [`listing`](Self::listing), this words no hint.
    pub fn get(&self, model: &ModelName) -> Option<&Listing> {
        self.find(model.as_str())
    }

    /// The price of `model`. A dated or `-latest` name with no entry costs what its stem does.
    pub fn of(&self, model: &ModelName) -> Result<&Price> {
        self.listing(model).map(|listing| &listing.price)
    }

    /// The entry that [`of`](Self::of) takes its price from.
    pub fn listing(&self, model: &ModelName) -> Result<&Listing> {
        self.find(model.as_str()).ok_or_else(|| {
            let mut hint = self.nearest(model).unwrap_or_default();
            hint.push_str(&format!(
                "add its price, in USD per million tokens (0 for a local model), to config.toml \
                 in Provost's folder:\n  [prices.{:?}]\n  input = 1.0\n  output = 10.0",
                model.as_str()
            ));
            Error::input(format!("no price is known for the model `{model}`")).hint(hint)
        })
    }

    fn find(&self, name: &str) -> Option<&Listing> {
        self.0.get(name).or_else(|| self.0.get(stem(name)?))
    }

    /// The opening of a hint, if `model` looks like a typo or like a known model at a reseller.
    fn nearest(&self, model: &ModelName) -> Option<String> {
        const MOST_EDITS: usize = 3;
        let bare = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let wanted = bare(model.as_str());
        let (edits, name, Listing { price, .. }) = (self.0.iter())
            .map(|(name, price)| (strsim::osa_distance(&wanted, &bare(name.as_str())), name, price))
            .min_by_key(|(edits, ..)| *edits)?;
        let resold = !model.provider().is_empty() && name.provider() != model.provider();
        (edits <= MOST_EDITS.min(wanted.len() / 4)).then(|| {
            if resold {
                let (input, output) = (f64::from(price.input), f64::from(price.output));
                format!("`{name}` is listed at {input} for input and {output} for output; ")
            } else {
                format!("did you mean `{name}`? If not, ")
            }
        })
    }
}

impl Extend<(ModelName, Listing)> for Prices {
    fn extend<T: IntoIterator<Item = (ModelName, Listing)>>(&mut self, entries: T) {
        self.0.extend(entries);
    }
}

/// `name` without the date or `-latest` at its end.
pub fn stem(name: &str) -> Option<&str> {
    ["-latest", "-########", "-####-##-##"].into_iter().find_map(|shape| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
        let ending = end.chars().map(|char| if char.is_ascii_digit() { '#' } else { char });
        ending.eq(shape.chars()).then_some(stem)
    })
}

fn parse_row(row: &str) -> Option<Price> {
    let columns: Vec<&str> = row.split_whitespace().collect();
    let usd = |at: usize| columns.get(at)?.parse::<Usd>().ok();
    let count = |at: usize| columns.get(at)?.parse::<u64>().ok();
    let long_context = match count(6) {
        Some(above_tokens) => Some(Tier {
            above_tokens,
            input: usd(7)?,
            output: usd(8)?,
            cache_read: usd(9),
            cache_write: usd(10),
            cache_write_1h: None,
        }),
        None => None,
    };
    Some(Price {
        input: usd(0)?,
        output: usd(1)?,
        cache_read: usd(2),
        cache_write: usd(3),
        cache_write_1h: None,
        long_context,
        context_limit: count(4),
        output_limit: count(5),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn price(model: &str) -> Result<Price> {
        Prices::shipped().of(&ModelName::new(model)).cloned()
    }

    #[test]
    fn each_class_of_token_pays_its_own_rate() {
        let sonnet = "anthropic/claude-sonnet-4-5";
        for (model, [input, cache_read, cache_write, cache_write_1h, output], cost) in [
            (sonnet, [1_000, 100_000, 20_000, 10_000, 2_000], "0.198"),
            (sonnet, [10_000, 240_000, 0, 0, 1_000], "0.2265"),
            (sonnet, [200_000, 0, 0, 0, 0], "0.6"),
            (sonnet, [1, 0, 0, 200_000, 0], "2.400006"),
            ("openai/gpt-5", [20_000, 80_000, 0, 0, 5_000], "0.085"),
            ("anthropic/claude-haiku-5-5", [100_001, 0, 0, 0, 0], "0.0500005"),
            ("openai/gpt-6.2-sol", [0, 0, 100_000, 100_000, 0], "0.65"),
            ("openai/gpt-6.2-sol", [0, 0, 0, 300_000, 1_000], "2.415"),
            ("openai/gpt-5-pro", [0, 1_000, 0, 0, 0], "0.015"),
        ] {
            let usage =
                Usage { input, cache_read, cache_write, cache_write_1h, output, reasoning: None };
            assert_eq!(price(model).unwrap().cost(&usage), cost.parse().unwrap(), "{usage:?}");
        }
    }

    #[test]
    fn dated_names_and_aliases_find_their_price() {
        for (model, input) in [
            ("anthropic/claude-sonnet-4-5-20250929", Some(3.0)),
            ("anthropic/claude-3-7-sonnet-latest", Some(3.0)),
            ("anthropic/claude-opus-4-0", Some(15.0)),
            ("anthropic/claude-opus-4-20250514", Some(15.0)),
            ("openai/gpt-5-2025-08-07", Some(1.25)),
            ("openai/gpt-4o-2024-08-06", Some(2.5)),
            ("openai/gpt-4o-2024-05-13", Some(5.0)),
            ("openai/gpt-6.2-sol", Some(2.0)),
            ("google/gemini-flash-latest", Some(1.5)),
            ("openai/gpt-5-ultra", None),
            ("openai/модель-модель", None),
        ] {
            assert_eq!(price(model).ok().map(|price| price.input.into()), input, "{model}");
        }
    }

    #[test]
    fn a_model_with_no_price_gets_the_lines_to_add() {
        for (model, opening) in [
            ("anthropic/claude-sonet-4-5", "did you mean `anthropic/claude-sonnet-4-5`?"),
            ("openai/deepseek/deepseek-chat", "`deepseek/deepseek-chat` is listed at 0.28"),
            ("openai/qwen3", "add its price"),
        ] {
            let hint = price(model).unwrap_err().hint.unwrap();
            assert!(hint.starts_with(opening), "{hint}");
            assert!(hint.contains(&format!("[prices.\"{model}\"]\n  input = ")), "{hint}");
        }
    }

    #[test]
    fn an_entry_of_the_users_replaces_the_prices_and_keeps_the_limits() {
        let entries = json!({"anthropic/claude-sonnet-4-5": {"input": 0, "output": 0}});
        let prices = Prices::shipped().with(serde_json::from_value(entries).unwrap());
        let price = prices.of(&ModelName::new("anthropic/claude-sonnet-4-5-20250929")).unwrap();
        assert!(price.is_free());
        assert_eq!(price.output_limit, Some(64_000));
    }

    #[test]
    fn a_faulty_entry_is_rejected() {
        for entry in [
            json!({"input": 1}),
            json!({"input": -1, "output": 1}),
            json!({"input": 1, "output": 1, "cache_raed": 1}),
            json!({"input": 1, "output": 1, "long_context": {"input": 2, "output": 2}}),
        ] {
            assert!(serde_json::from_value::<Price>(entry.clone()).is_err(), "{entry}");
        }
    }
}
