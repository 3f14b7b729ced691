//! A safetensors file, read a piece at a time.
//!
//! Loading all of it would take longer than a query may. Copying one matrix after another from the
//! page cache into one buffer takes a few milliseconds, and holds next to no memory.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use provost_core::{Error, Result};
use serde::Deserialize;

const LONGEST_HEADER: u64 = 1 << 20;
const FLOAT: usize = size_of::<f32>();

#[derive(Debug)]
pub(super) struct Weights {
    path: PathBuf,
    file: File,
    length: u64,
    data_start: u64,
    entries: HashMap<String, Entry>,
}

/// The defaults let the header's entry of free-form notes pass.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// Where a tensor of floats is, all of which lies within the file.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tensor {
    offset: u64,
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl Tensor {
    /// Some of its rows.
    pub(super) fn rows(self, first: usize, rows: usize) -> Self {
        Self { offset: self.offset + (first * self.columns * FLOAT) as u64, rows, ..self }
    }
}

impl Weights {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let length = file.metadata().map_err(|cause| unreadable(path, cause))?.len();
        let foreign = || unreadable(path, "it is not a safetensors file");
        let mut size = [0; 8];
        file.read_exact_at(&mut size, 0).map_err(|_| foreign())?;
        let size = u64::from_le_bytes(size);
        if size > LONGEST_HEADER {
            return Err(foreign());
        }
        let mut header = vec![0; size as usize];
        file.read_exact_at(&mut header, 8).map_err(|_| foreign())?;
        let entries = serde_json::from_slice(&header).map_err(|_| foreign())?;
        Ok(Self { path: path.into(), file, length, data_start: 8 + size, entries })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// The tensor of that name, which must have that shape. A vector is one row.
    pub(super) fn tensor(&self, name: &str, rows: usize, columns: usize) -> Result<Tensor> {
        let bad = |why: &str| unreadable(&self.path, format_args!("`{name}` {why}"));
        let entry = self.entries.get(name).ok_or_else(|| bad("is missing"))?;
        let fits = entry.shape == [rows, columns] || (rows == 1 && entry.shape == [columns]);
        if entry.dtype != "F32" || !fits {
            return Err(bad(&format!("is not {rows} by {columns} 32-bit floats")));
        }
        let offset = self.data_start.saturating_add(entry.data_offsets[0]);
        if offset.saturating_add((rows * columns * FLOAT) as u64) > self.length {
            return Err(bad("is cut off"));
        }
        Ok(Tensor { offset, rows, columns })
    }

    /// The tensor's floats, in `buffer`.
    pub(super) fn read<'a>(&self, tensor: Tensor, buffer: &'a mut Vec<f32>) -> Result<&'a [f32]> {
        const { assert!(cfg!(target_endian = "little"), "safetensors are little-endian") };
        let count = tensor.rows * tensor.columns;
        if buffer.len() < count {
            *buffer = vec![0.0; count];
        }
        let floats = &mut buffer[..count];
        let read = self.file.read_exact_at(bytemuck::cast_slice_mut(floats), tensor.offset);
        read.map_err(|cause| unreadable(&self.path, cause))?;
        Ok(floats)
    }
}

fn unreadable(path: &Path, why: impl Display) -> Error {
    Error::input(format!("cannot read the model's weights: {why}")).at(path, None)
}
