//! A model's context window: how large it is, how much of it is packed, and what text takes of it.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// What the settings say about the window of the built-in agent's model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    /// Its tokens, where the user knows better than the price table or wants fewer used.
    pub tokens: Option<NonZeroU64>,
    /// The most of it that is filled from the index before the first call.
    pub pack: Share,
}

/// A fraction of a window, from none to half of it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(f64);

impl Window {
    /// The tokens of a model about which nothing is known.
    const USUAL: u64 = 128_000;

    /// Its tokens, for a model that the price table gives `listed`.
    pub fn size(self, listed: Option<u64>) -> u64 {
        self.tokens.map(NonZeroU64::get).or(listed).unwrap_or(Self::USUAL)
    }

    /// The most tokens of a pack.
    pub fn room_for_pack(self, listed: Option<u64>) -> u64 {
        (self.size(listed) as f64 * self.pack.0) as u64
    }
}

impl Default for Share {
    fn default() -> Self {
        Self(0.05)
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(fraction: f64) -> Result<Self, Self::Error> {
        match (0.0..=0.5).contains(&fraction) {
            true => Ok(Self(fraction)),
            false => Err("expected a fraction of the model's window from 0 (off) to 0.5"),
        }
    }
}

/// About how many tokens `text` is: one for four bytes. Each provider has its own tokenizer.
pub fn tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}
