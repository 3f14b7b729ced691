//! The forward pass of a BERT encoder of MiniLM's width.
//!
//! The tokens of several texts are the rows of one matrix, so nothing is padded, and each weight
//! is read once for all of them. Only attention has to tell the texts apart.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, s};
use provost_core::{Doing, Result};

use super::weights::{Tensor, Weights};
use super::wordpiece::Token;

/// The length of a vector.
pub const WIDTH: usize = 384;
const HEAD: usize = 32;
const INNER: usize = 1536;
const POSITIONS: usize = 512;

/// One row for each token.
type States = Array2<f32>;

#[derive(Debug)]
pub(super) struct Bert {
    weights: Weights,
    words: Tensor,
    positions: Tensor,
    segments: Tensor,
    norm: Affine,
    layers: Vec<Layer>,
}

#[derive(Debug)]
struct Layer {
    query: Affine,
    key: Affine,
    value: Affine,
    attended: Affine,
    attended_norm: Affine,
    widen: Affine,
    narrow: Affine,
    norm: Affine,
}

#[derive(Debug, Clone, Copy)]
struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Bert {
    /// Finds every tensor and checks its shape, but reads none.
    pub(super) fn new(weights: Weights, words: usize) -> Result<Self> {
        let affine = |name: &str, rows, columns, biases| -> Result<_> {
            let weight = weights.tensor(&format!("{name}.weight"), rows, columns)?;
            Ok(Affine { weight, bias: weights.tensor(&format!("{name}.bias"), 1, biases)? })
        };
        let layer = |n: usize| {
            let dense = |name, to, from| affine(&format!("encoder.layer.{n}.{name}"), to, from, to);
            let norm = |name| affine(&format!("encoder.layer.{n}.{name}"), 1, WIDTH, WIDTH);
            Ok(Layer {
                query: dense("attention.self.query", WIDTH, WIDTH)?,
                key: dense("attention.self.key", WIDTH, WIDTH)?,
                value: dense("attention.self.value", WIDTH, WIDTH)?,
                attended: dense("attention.output.dense", WIDTH, WIDTH)?,
                attended_norm: norm("attention.output.LayerNorm")?,
                widen: dense("intermediate.dense", INNER, WIDTH)?,
                narrow: dense("output.dense", WIDTH, INNER)?,
                norm: norm("output.LayerNorm")?,
            })
        };
        let table = |name, rows| weights.tensor(&format!("embeddings.{name}.weight"), rows, WIDTH);
        let exists = |n: &usize| weights.has(&format!("encoder.layer.{n}.output.dense.weight"));
        Ok(Self {
            words: table("word_embeddings", words)?,
            positions: table("position_embeddings", POSITIONS)?,
            segments: table("token_type_embeddings", 2)?,
            norm: affine("embeddings.LayerNorm", 1, WIDTH, WIDTH)?,
            layers: (0..).take_while(|n| *n == 0 || exists(n)).map(layer).collect::<Result<_>>()?,
            weights,
        })
    }

    /// A few weights of each layer. Any training changes them, so they tell models apart.
    pub(super) fn sample(&self) -> Result<Vec<f32>> {
        let (mut sample, mut buffer) = (Vec::new(), Vec::new());
        for layer in &self.layers {
            sample.extend(self.weights.read(layer.query.weight.rows(0, 1), &mut buffer)?);
        }
        Ok(sample)
    }

    /// For each text, the sum of its tokens' last states.
    pub(super) fn encode(&self, texts: &[Vec<Token>]) -> Result<Vec<[f32; WIDTH]>> {
        let mut end = 0;
        let spans = texts.iter().map(|text| {
            end += text.len();
            end - text.len()..end
        });
        let spans: Vec<_> = spans.collect();
        let mut pass = Pass { weights: &self.weights, weight: Vec::new(), bias: Vec::new() };
        let mut states = self.look_up(texts)?;
        pass.normalize(self.norm, &mut states)?;
        for layer in &self.layers {
            let query = pass.dense(layer.query, &states)?;
            let key = pass.dense(layer.key, &states)?;
            let value = pass.dense(layer.value, &states)?;
            pass.add_dense(layer.attended, &attend(&query, &key, &value, &spans), &mut states)?;
            pass.normalize(layer.attended_norm, &mut states)?;
            let mut wide = pass.dense(layer.widen, &states)?;
            wide.mapv_inplace(gelu);
            pass.add_dense(layer.narrow, &wide, &mut states)?;
            pass.normalize(layer.norm, &mut states)?;
        }
        let sum = |span: Range<usize>| {
            std::array::from_fn(|column| states.slice(s![span.clone(), column]).sum())
        };
        Ok(spans.into_iter().map(sum).collect())
    }

    fn look_up(&self, texts: &[Vec<Token>]) -> Result<States> {
        let (mut states, mut buffer) = (Vec::new(), Vec::new());
        for (position, token) in texts.iter().flat_map(|text| text.iter().enumerate()) {
            let mut state = [0.0; WIDTH];
            let rows =
                [(self.words, *token as usize), (self.positions, position), (self.segments, 0)];
            for (table, row) in rows {
                add(&mut state, self.weights.read(table.rows(row, 1), &mut buffer)?);
            }
            states.extend_from_slice(&state);
        }
        States::from_shape_vec((states.len() / WIDTH, WIDTH), states).doing("embed a text")
    }
}

/// The steps that need weights, with the buffers that those are read into.
struct Pass<'a> {
    weights: &'a Weights,
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Pass<'_> {
    fn dense(&mut self, affine: Affine, input: &States) -> Result<States> {
        let mut output = States::zeros((input.nrows(), affine.weight.rows));
        self.add_dense(affine, input, &mut output)?;
        Ok(output)
    }

    fn add_dense(&mut self, affine: Affine, input: &States, output: &mut States) -> Result<()> {
        let shape = (affine.weight.rows, affine.weight.columns);
        let weight = self.weights.read(affine.weight, &mut self.weight)?;
        let weight = ArrayView2::from_shape(shape, weight).doing("embed a text")?;
        general_mat_mul(1.0, input, &weight.t(), 1.0, output);
        let bias = self.weights.read(affine.bias, &mut self.bias)?;
        rows(output).for_each(|row| add(row, bias));
        Ok(())
    }

    fn normalize(&mut self, affine: Affine, states: &mut States) -> Result<()> {
        let weight = self.weights.read(affine.weight, &mut self.weight)?;
        let bias = self.weights.read(affine.bias, &mut self.bias)?;
        for row in rows(states) {
            let mean = row.iter().sum::<f32>() / WIDTH as f32;
            let variance = row.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / WIDTH as f32;
            let scale = (variance + 1e-12).sqrt().recip();
            for ((x, weight), bias) in row.iter_mut().zip(weight).zip(bias) {
                *x = (*x - mean) * scale * weight + bias;
            }
        }
        Ok(())
    }
}

fn attend(query: &States, key: &States, value: &States, spans: &[Range<usize>]) -> States {
    let mut mixed = States::zeros(query.dim());
    for span in spans {
        let mut shares = Array2::zeros((span.len(), span.len()));
        for head in (0..WIDTH).step_by(HEAD) {
            let part = s![span.clone(), head..head + HEAD];
            let scale = (HEAD as f32).sqrt().recip();
            general_mat_mul(scale, &query.slice(part), &key.slice(part).t(), 0.0, &mut shares);
            rows(&mut shares).for_each(softmax);
            general_mat_mul(1.0, &shares, &value.slice(part), 0.0, &mut mixed.slice_mut(part));
        }
    }
    mixed
}

/// Every matrix here is laid out row by row, so each row is a slice.
fn rows(matrix: &mut Array2<f32>) -> impl Iterator<Item = &mut [f32]> {
    matrix.rows_mut().into_iter().filter_map(|row| row.into_slice())
}

fn add(sum: &mut [f32], other: &[f32]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}

fn softmax(row: &mut [f32]) {
    let most = row.iter().copied().fold(f32::MIN, f32::max);
    row.iter_mut().for_each(|x| *x = (*x - most).exp());
    let scale = row.iter().sum::<f32>().recip();
    row.iter_mut().for_each(|x| *x *= scale);
}

/// By formula 7.1.28 of Abramowitz and Stegun for the error function, which is as exact as a float
/// and, with no branch and no exponential, compiles to vector instructions.
fn gelu(x: f32) -> f32 {
    let size = x.abs();
    let z = size * std::f32::consts::FRAC_1_SQRT_2;
    let high = 1.520_143e-4 + z * (2.765_672e-4 + z * 4.306_38e-5);
    let base = 1.0 + z * (0.070_523_08 + z * (0.042_282_01 + z * (0.009_270_527 + z * high)));
    0.5 * (x + size * (1.0 - base.recip().powi(16)))
}
