//! A vector as it is stored: a scale, and a byte for each number.

use super::bert::WIDTH;
use super::model::Embedding;

const SCALE: usize = size_of::<f32>();

pub(super) type Row = [u8; SCALE + WIDTH];

pub(super) fn pack(embedding: &Embedding) -> Row {
    let scale = step(embedding, i8::MAX.into());
    let mut row = [0; SCALE + WIDTH];
    row[..SCALE].copy_from_slice(&scale.to_le_bytes());
    row[SCALE..].copy_from_slice(&embedding.0.map(|x| ((x / scale).round() as i8).cast_unsigned()));
    row
}

/// The vector of a question, in integers, whose sums the compiler may reorder and so vectorize.
pub(super) struct Probe {
    scale: f32,
    numbers: [i16; WIDTH],
}

impl Probe {
    pub(super) fn new(embedding: &Embedding) -> Self {
        let scale = step(embedding, i16::MAX);
        Self { scale, numbers: embedding.0.map(|x| (x / scale).round() as i16) }
    }

    pub(super) fn cosine(&self, row: &Row) -> f32 {
        const { assert!(WIDTH << (15 + 7) <= i32::MAX as usize, "the sum must fit") };
        let [a, b, c, d, numbers @ ..] = row;
        let products = numbers.iter().zip(&self.numbers);
        let sum: i32 = products.map(|(x, y)| i32::from(x.cast_signed()) * i32::from(*y)).sum();
        sum as f32 * self.scale * f32::from_le_bytes([*a, *b, *c, *d])
    }
}

/// What 1 stands for, if the largest number is to become `most`.
fn step(embedding: &Embedding, most: i16) -> f32 {
    embedding.0.iter().fold(f32::EPSILON, |largest, x| largest.max(x.abs())) / f32::from(most)
}
