//! A sentence model in a folder: texts in, vectors out.

use std::path::Path;

use provost_core::Result;
use sha2::{Digest, Sha256};

use super::bert::{Bert, WIDTH};
use super::weights::Weights;
use super::wordpiece::Vocabulary;

/// MiniLM was trained on no more, and the cost grows with each.
const MOST_TOKENS: usize = 128;

/// Enough texts for reading the weights not to count, and few enough to stop soon when asked.
pub(super) const BATCH: usize = 8;

/// all-MiniLM-L6-v2, or another uncased BERT of its width whose tokens are averaged.
#[derive(Debug)]
pub struct Model {
    vocabulary: Vocabulary,
    bert: Bert,
}

/// What a text means, as a vector of length 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Embedding(pub [f32; WIDTH]);

impl Embedding {
    /// From -1 to 1; higher is nearer in meaning.
    pub fn cosine(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
    }
}

impl Model {
    /// Opens the `model.safetensors` and the `vocab.txt` or `tokenizer.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let weights = Weights::open(&folder.join("model.safetensors"))?;
        let vocabulary = Vocabulary::load(folder)?;
        Ok(Self { bert: Bert::new(weights, vocabulary.size())?, vocabulary })
    }

    /// The meaning of each text, as far as its first 128 tokens tell.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Embedding>> {
        let mut embeddings = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            let tokens = batch.iter().map(|it| self.vocabulary.tokens(it.as_ref(), MOST_TOKENS));
            for sum in self.bert.encode(&tokens.collect::<Vec<_>>())? {
                let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                embeddings.push(Embedding(sum.map(|x| x / length)));
            }
        }
        Ok(embeddings)
    }

    /// Differs between models, whose vectors must never be compared.
    pub(super) fn fingerprint(&self) -> Result<u32> {
        let hash = Sha256::digest(bytemuck::cast_slice::<f32, u8>(&self.bert.sample()?));
        Ok(u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
    }
}
