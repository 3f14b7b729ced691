//! What the model is shown of a chunk or a question: its first words, as prose.
//!
//! Punctuation would take up half the tokens of code, and says nothing of what the code is for.

use sha2::{Digest, Sha256};

/// More than the model reads.
const MOST_BYTES: usize = 1500;

pub(super) struct Gist(String);

/// Equal gists have equal vectors.
pub(super) type GistHash = [u8; 16];

impl Gist {
    pub(super) fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut gist = String::new();
        let mut last = ' ';
        for letter in texts.into_iter().flat_map(|text| text.chars().chain([' '])) {
            if gist.len() >= MOST_BYTES {
                break;
            }
            if letter.is_alphanumeric() {
                let is_hump = last.is_lowercase() && letter.is_uppercase();
                if !gist.is_empty() && (is_hump || !last.is_alphanumeric()) {
                    gist.push(' ');
                }
                gist.push(letter);
            }
            last = letter;
        }
        Self(gist)
    }

    pub(super) fn hash(&self) -> GistHash {
        let hash = Sha256::digest(&self.0);
        std::array::from_fn(|at| hash[at])
    }
}

impl AsRef<str> for Gist {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
