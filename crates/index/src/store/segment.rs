//! A segment: one file, written once, with all that is known of some contents.
//!
//! It holds their facts and chunks, then their postings in buckets by term, then a table of where
//! all those are, then the table's length. Each part is sealed and read by itself.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::bucket;
use super::seal::{fingerprint, intact, seal, unseal};
use crate::facts::Mention;
use crate::view::{Flaw, Key};
use crate::words::Word;

pub(super) const EXTENSION: &str = "segment";

/// About a page of the disk.
const ROWS_PER_BUCKET: usize = 1000;

/// What is known of one content without reading further.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) key: Key,
    pub(crate) chunks: u32,
    pub(crate) words: u32,
    pub(crate) flaw: Option<Flaw>,
}

/// One content, ready to be stored.
pub(super) struct Record {
    pub(super) summary: Summary,
    pub(super) sealed_facts: Vec<u8>,
    pub(super) sealed_chunks: Vec<u8>,
    pub(super) rows: Vec<Row>,
}

/// A term's place in a content. A mention has no chunk, and leaves the rest at zero.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Row {
    /// The fingerprint of a word or a mention.
    pub(crate) term: u64,
    /// The content's position in its segment.
    pub(crate) content: u32,
    pub(crate) chunk: u32,
    pub(crate) count: u8,
    pub(crate) named: bool,
    pub(crate) length: u16,
}

/// A content in a segment's table.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) summary: Summary,
    pub(crate) facts: Span,
    pub(crate) chunks: Span,
}

/// Where a sealed part is.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Span {
    start: u64,
    length: usize,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Table {
    contents: Vec<Content>,
    buckets: Vec<Span>,
}

/// An open segment. It stays readable when its file is merged away or removed.
#[derive(Debug)]
pub(crate) struct Segment {
    pub(super) path: PathBuf,
    pub(super) bytes: u64,
    file: File,
    table: Table,
    damaged: AtomicBool,
}

impl Row {
    pub(crate) fn word(word: Word) -> u64 {
        fingerprint(word.0)
    }

    pub(crate) fn mention(how: Mention, name: &str) -> u64 {
        fingerprint((how as u8, name))
    }
}

impl Segment {
    /// Opens a segment, or gives `None` if its table is damaged.
    pub(super) fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        let bytes = file.metadata()?.len();
        let table = || {
            let end = bytes.checked_sub(4)?;
            let length = read(&file, Span { start: end, length: 4 })?;
            let length = u32::from_le_bytes(length.try_into().ok()?);
            let start = end.checked_sub(length.into())?;
            unseal(&read(&file, Span { start, length: length as usize })?)
        };
        let (table, path, damaged) = (table(), path.to_owned(), AtomicBool::new(false));
        Ok(table.map(|table| Self { path, bytes, file, table, damaged }))
    }

    pub(crate) fn contents(&self) -> &[Content] {
        &self.table.contents
    }

    /// Whether a read has met damage.
    pub(crate) fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    pub(crate) fn load<T: DeserializeOwned>(&self, span: Span) -> Option<T> {
        self.expect(read(&self.file, span).and_then(|sealed| unseal(&sealed)))
    }

    /// The rows of one term.
    pub(crate) fn rows(&self, term: u64) -> Vec<Row> {
        let span = self.table.buckets.get(bucket_of(term, self.table.buckets.len()));
        span.and_then(|span| self.bucket(*span, Some(term))).unwrap_or_default()
    }

    /// All that it holds, unless some of it is damaged.
    pub(super) fn records(&self) -> Option<Vec<Record>> {
        let sealed = |span| self.expect(read(&self.file, span).filter(|it| intact(it).is_some()));
        let mut records = Vec::new();
        for content in self.contents() {
            records.push(Record {
                summary: content.summary,
                sealed_facts: sealed(content.facts)?,
                sealed_chunks: sealed(content.chunks)?,
                rows: Vec::new(),
            });
        }
        for span in &self.table.buckets {
            for row in self.bucket(*span, None)? {
                records.get_mut(row.content as usize)?.rows.push(row);
            }
        }
        Some(records)
    }

    fn bucket(&self, span: Span, only: Option<u64>) -> Option<Vec<Row>> {
        self.expect(read(&self.file, span).and_then(|sealed| bucket::rows(&sealed, only)))
    }

    fn expect<T>(&self, part: Option<T>) -> Option<T> {
        self.damaged.fetch_or(part.is_none(), Ordering::Relaxed);
        part
    }
}

/// Adds a segment of `records` to `folder`. It appears whole or not at all.
pub(super) fn write(folder: &Path, records: Vec<Record>) -> io::Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut draft = NamedTempFile::with_prefix_in(super::DRAFT, folder)?;
    let (mut out, mut end) = (BufWriter::with_capacity(1 << 16, draft.as_file_mut()), 0);
    let mut append = |bytes: &[u8]| {
        let span = Span { start: end, length: bytes.len() };
        end += bytes.len() as u64;
        out.write_all(bytes).map(|()| span)
    };
    let mut table = Table::default();
    let count: usize = records.iter().map(|record| record.rows.len()).sum();
    let mut buckets = vec![Vec::new(); count.div_ceil(ROWS_PER_BUCKET)];
    for (content, record) in (0..).zip(records) {
        let (facts, chunks) = (append(&record.sealed_facts)?, append(&record.sealed_chunks)?);
        table.contents.push(Content { summary: record.summary, facts, chunks });
        for row in record.rows {
            let bucket = bucket_of(row.term, buckets.len());
            buckets[bucket].push(Row { content, ..row });
        }
    }
    for rows in buckets {
        table.buckets.push(append(&bucket::sealed(rows).map_err(io::Error::other)?)?);
    }
    let table = append(&seal(&table))?;
    append(&u32::try_from(table.length).map_err(io::Error::other)?.to_le_bytes())?;
    out.into_inner()?;
    let name = draft.path().file_name().unwrap_or_default().to_string_lossy();
    let name = format!("{}.{EXTENSION}", name.trim_start_matches(super::DRAFT));
    draft.persist(folder.join(name))?;
    Ok(())
}

fn bucket_of(term: u64, buckets: usize) -> usize {
    ((u128::from(term) * buckets as u128) >> 64) as usize
}

fn read(file: &File, span: Span) -> Option<Vec<u8>> {
    let mut bytes = vec![0; span.length];
    file.read_exact_at(&mut bytes, span.start).ok().map(|()| bytes)
}
