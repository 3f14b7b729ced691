//! A model in MiniLM's format with one layer of made-up weights. Equal texts get equal vectors
//! from it, and it knows nothing else.

use std::fs;
use std::path::Path;

const WIDTH: usize = 384;

/// Writes the model into `folder`. Each seed gives another.
pub fn write_embedder(folder: &Path, seed: u32) {
    let letters = ('a'..='z').chain('0'..='9').flat_map(|it| [format!("{it}"), format!("##{it}")]);
    let pieces: Vec<_> =
        ["[UNK]", "[CLS]", "[SEP]"].map(String::from).into_iter().chain(letters).collect();

    let mut tensors = Vec::new();
    for (table, rows) in [("word", pieces.len()), ("position", 512), ("token_type", 2)] {
        tensors.push((format!("embeddings.{table}_embeddings.weight"), vec![rows, WIDTH]));
    }
    let layers = [
        ("embeddings.LayerNorm", vec![WIDTH]),
        ("encoder.layer.0.attention.self.query", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.self.key", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.self.value", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.output.dense", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.output.LayerNorm", vec![WIDTH]),
        ("encoder.layer.0.intermediate.dense", vec![4 * WIDTH, WIDTH]),
        ("encoder.layer.0.output.dense", vec![WIDTH, 4 * WIDTH]),
        ("encoder.layer.0.output.LayerNorm", vec![WIDTH]),
    ];
    for (name, shape) in layers {
        tensors.push((format!("{name}.bias"), vec![shape[0]]));
        tensors.push((format!("{name}.weight"), shape));
    }

    let mut state = seed;
    let mut noise = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state as f32 / u32::MAX as f32 - 0.5) / 50.0
    };
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (name, shape) in tensors {
        let (start, mean) = (data.len(), f32::from(name.ends_with("LayerNorm.weight")));
        for _ in 0..shape.iter().product() {
            data.extend_from_slice(&(mean + noise()).to_le_bytes());
        }
        let offsets = [start, data.len()];
        entries.push(format!(
            r#""{name}":{{"dtype":"F32","shape":{shape:?},"data_offsets":{offsets:?}}}"#
        ));
    }
    let header = format!("{{{}}}", entries.join(","));
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("model.safetensors"), file).unwrap();
    fs::write(folder.join("vocab.txt"), pieces.join("\n")).unwrap();
}
