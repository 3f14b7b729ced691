//! Counts the rows of CSV, whichever separator it was saved with.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::counted;
use super::tally::{LONGEST_ROW, MOST_COLUMNS, Tally};

/// Of two that fit as well, the later is taken: a comma is the likeliest to stand in a value.
const SEPARATORS: [u8; 4] = *b"|,;\t";
const SAMPLE_BYTES: u64 = 64 << 10;
const SAMPLE_ROWS: usize = 20;

/// How databases, spreadsheets, R and pandas write that there is no value.
const NULLS: [&[u8]; 10] =
    [b"", b"\\N", b"NULL", b"null", b"NA", b"N/A", b"n/a", b"#N/A", b"NaN", b"nan"];

pub(super) fn read(mut text: impl Read, tally: &mut Tally) -> io::Result<()> {
    let mut sample = Vec::new();
    text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    if sample.iter().take_while(|byte| !b"\r\n".contains(byte)).any(|byte| *byte == 0) {
        return Err(io::Error::other("it is not text; save it as CSV in UTF-8"));
    }
    let Dialect { separator, preamble, .. } = Dialect::of(&sample);
    let mut rows = Rows::new(BufReader::new(sample.as_slice().chain(text)), separator);
    for _ in 0..preamble {
        rows.next()?;
    }
    let mut blanks = 0;
    while let Some(row) = rows.next()? {
        let (line, width) = (Some(row.line), tally.filled.len());
        if let Some(flaw) = row.flaw {
            tally.reject(1, line, flaw);
        } else if width == 0 {
            let name = |cell| (String::from_utf8_lossy(cell).into_owned(), 0);
            tally.filled = row.cells().map(name).collect();
        } else if row.cells().all(<[u8]>::is_empty) {
            // Spreadsheets leave such rows at the end. Among others, they are rows of nulls.
            blanks += u64::from(row.ends.len() == width);
        } else if row.ends.len() != width {
            let fields = counted(row.ends.len() as u64, "field");
            tally.reject(1, line, format!("{fields}, where the header has {width}"));
        } else {
            tally.rows += 1 + std::mem::take(&mut blanks);
            for ((_, filled), cell) in tally.filled.iter_mut().zip(row.cells()) {
                *filled += u64::from(!NULLS.contains(&cell));
            }
        }
    }
    // A separator at the end of each line makes no column.
    tally.filled.retain(|(name, filled)| !name.is_empty() || *filled > 0);
    Ok(())
}

struct Dialect {
    separator: u8,
    /// The rows above the header: a title, or Excel's `sep=;`.
    preamble: usize,
    /// How many rows of the sample are as wide as the header, and how wide that is.
    fit: (usize, usize),
}

impl Dialect {
    fn of(sample: &[u8]) -> Self {
        let tried = SEPARATORS.into_iter().filter_map(|separator| Self::with(separator, sample));
        let one_column = Self { separator: b',', preamble: 0, fit: (0, 1) };
        tried.max_by_key(|dialect| dialect.fit).unwrap_or(one_column)
    }

    /// `None` if `separator` gives no header with several columns.
    fn with(separator: u8, sample: &[u8]) -> Option<Self> {
        let mut rows = Rows::new(sample, separator);
        let (mut header, mut above, mut widths) = (None, 0, BTreeMap::new());
        for _ in 0..SAMPLE_ROWS {
            let Ok(Some(row)) = rows.next() else { break };
            let is_hint = row.cells().next().is_some_and(|cell| cell.starts_with(b"sep="));
            if header.is_none() && (is_hint || row.cells().skip(1).all(<[u8]>::is_empty)) {
                above += 1;
            } else {
                header.get_or_insert(row.ends.len());
                *widths.entry(row.ends.len()).or_insert(0) += 1;
            }
        }
        let width = header?;
        let (alike, all) = (widths[&width], above + widths.values().sum::<usize>());
        // Else the rows above are those of one column, in which a value has this separator.
        let is_table = above == 0 || alike > 1 && alike * 2 >= all - above.min(3);
        is_table.then_some(Self { separator, preamble: above, fit: (alike, width) })
    }
}

struct Row<'a> {
    /// Where it starts.
    line: usize,
    bytes: &'a [u8],
    ends: &'a [usize],
    flaw: Option<&'static str>,
}

impl<'a> Row<'a> {
    fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        let (bytes, starts) = (self.bytes, [0].iter().chain(self.ends));
        starts.zip(self.ends).map(move |(start, end)| bytes[*start..*end].trim_ascii())
    }
}

/// The rows of a text, each with its line.
struct Rows<R> {
    text: R,
    parser: csv_core::Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    line: Line,
    is_over: bool,
}

/// Counts lines, whether they end in LF, CRLF or CR.
struct Line {
    number: usize,
    last: u8,
}

impl Line {
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.number += usize::from(byte == b'\r' || byte == b'\n' && self.last != b'\r');
            self.last = byte;
        }
    }
}

impl<R: BufRead> Rows<R> {
    fn new(text: R, separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        let (bytes, ends) = (vec![0; 1 << 10], vec![0; MOST_COLUMNS]);
        Self { text, parser, bytes, ends, line: Line { number: 1, last: 0 }, is_over: false }
    }

    /// Goes to the start of a row, and says whether there is one.
    fn skip_line_ends(&mut self) -> io::Result<bool> {
        while let Some(&byte) = self.text.fill_buf()?.first() {
            if !matches!(byte, b'\r' | b'\n') {
                return Ok(true);
            }
            self.line.pass(&[byte]);
            self.text.consume(1);
        }
        Ok(false)
    }

    fn next(&mut self) -> io::Result<Option<Row<'_>>> {
        if self.is_over || !self.skip_line_ends()? {
            return Ok(None);
        }
        let (line, mut length, mut width) = (self.line.number, 0, 0);
        let flaw = loop {
            let rest = self.text.fill_buf()?;
            // At the end, a line feed closes the row unless a quote is open.
            let (input, is_end) = if rest.is_empty() { (&b"\n"[..], true) } else { (rest, false) };
            let (result, read, written, ended) =
                self.parser.read_record(input, &mut self.bytes[length..], &mut self.ends[width..]);
            (length, width) = (length + written, width + ended);
            if !is_end {
                self.line.pass(&input[..read]);
                self.text.consume(read);
            }
            match result {
                ReadRecordResult::Record | ReadRecordResult::End => break None,
                ReadRecordResult::InputEmpty if is_end => break Some("a quote is never closed"),
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull if length < LONGEST_ROW => {
                    self.bytes.resize(length * 2, 0);
                }
                ReadRecordResult::OutputFull => {
                    break Some("over 16 MiB in one row; is a quote open?");
                }
                ReadRecordResult::OutputEndsFull => break Some("over 20,000 fields in one row"),
            }
        };
        self.is_over = flaw.is_some();
        Ok(Some(Row { line, bytes: &self.bytes, ends: &self.ends[..width], flaw }))
    }
}
