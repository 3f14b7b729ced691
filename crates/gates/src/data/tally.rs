//! What was loaded, in numbers: rows, errors and empty cells.

use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use provost_core::kpi::Evidence;

use super::{csv, files, json_lines};

/// The longest row that is read, so that a file of any size needs little memory.
pub(super) const LONGEST_ROW: usize = 16 << 20;
pub(super) const MOST_COLUMNS: usize = 20_000;
const MOST_PLACES: usize = 50;

/// The count of one file or table.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tally {
    /// The file, or the database.
    pub path: String,
    /// The rows that could be read.
    pub rows: u64,
    /// Each column, with the number of rows that have a value in it.
    pub filled: Vec<(String, u64)>,
    /// The rows that could not be read, or that break a rule of their table.
    pub errors: u64,
    /// The first of those.
    pub places: Vec<Evidence>,
}

impl Tally {
    /// Reads CSV or JSON Lines to its end, a row at a time. The ending of `path` says which.
    pub fn of_file(path: &str, file: impl Read) -> Self {
        let mut tally = Self::new(path);
        let mut decoder = DecodeReaderBytesBuilder::new();
        let text = decoder.utf8_passthru(true).strip_bom(true).build(file);
        let read = match files::ending(path).as_str() {
            "jsonl" | "ndjson" | "json" => json_lines::read(BufReader::new(text), &mut tally),
            _ => csv::read(text, &mut tally),
        };
        if let Err(error) = read {
            tally.unreadable(&error);
        }
        tally
    }

    /// The cells that hold no value.
    pub fn nulls(&self) -> u64 {
        self.filled.iter().map(|(_, filled)| self.rows.saturating_sub(*filled)).sum()
    }

    /// All cells.
    pub fn cells(&self) -> u64 {
        self.rows * self.filled.len() as u64
    }

    pub(super) fn new(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    /// Counts errors that have one cause.
    pub(super) fn reject(&mut self, errors: u64, line: Option<usize>, why: impl AsRef<str>) {
        self.errors = self.errors.saturating_add(errors);
        if errors > 0 && self.places.len() < MOST_PLACES {
            self.places.push(Evidence::new(&self.path, line, why));
        }
    }

    pub(super) fn unreadable(&mut self, error: &io::Error) {
        self.reject(1, None, format!("cannot be read: {error}"));
    }
}

/// Whether a file of this name holds rows.
pub(super) fn is_data(path: &str) -> bool {
    matches!(files::ending(path).as_str(), "csv" | "tsv" | "jsonl" | "ndjson")
}
