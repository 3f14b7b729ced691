//! Past costs as CSV: `instance_id, repo, system, cost_usd, resolved`.

mod amount;

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord};
use provost_core::estimate::System;
use provost_core::money::Usd;
use provost_core::{Error, Result};

use self::amount::Mark;
use crate::Source;

const COLUMNS: [&str; 5] = ["instance_id", "repo", "system", "cost_usd", "resolved"];
const SHAPE: &str = "the file is CSV with the columns instance_id,repo,system,cost_usd,resolved";
const SEPARATORS: [u8; 4] = *b",;\t|";
/// How spreadsheets, databases and R write that there is none.
const NO_VALUE: [&str; 5] = ["", "NA", "N/A", "#N/A", "NULL"];
/// How far down the header may stand, below a title or notes.
const LOWEST_HEADER: usize = 20;
const LONGEST_NAME: usize = 200;
const MOST_ROWS: usize = 500_000;

/// What a file holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Costs {
    /// The rows with a cost, whether or not their task was resolved.
    pub rows: Vec<Row>,
    /// How many rows have none.
    pub without_cost: usize,
}

/// What one task cost.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// Who did it, as the file first spells that name.
    pub system: System,
    /// Tells it from the system's other rows: its repository, its id, and which mention this is.
    pub key: String,
    /// Its cost.
    pub cost: Usd,
}

struct Header {
    /// Where each of [`COLUMNS`] stands.
    places: [Option<usize>; 5],
    width: usize,
}

/// Reads a whole file, or names its first fault.
pub fn parse(source: &Source) -> Result<Costs> {
    let (header, records) = table(source)?;
    let mark = Mark::of(records.iter().map(|record| header.cells(record)[3]));
    let (mut costs, mut spellings, mut mentions) =
        (Costs::default(), HashMap::new(), HashMap::new());
    for record in &records {
        let fault = |error| source.locate(error, line_of(source, record));
        let [instance, repo, system, cost, _] = header.check(record).map_err(fault)?;
        if system.is_empty() && record.iter().any(|cell| spelling(cell) == "total") {
            continue;
        }
        if NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(cost)) {
            costs.without_cost += 1;
            continue;
        }
        let cost = amount::parse(cost, mark).map_err(fault)?;
        check_name(system).map_err(fault)?;
        let system = *spellings.entry(system.to_ascii_lowercase()).or_insert(system);
        let mention = mentions.entry((system, repo, instance)).or_insert(0_u32);
        *mention += 1;
        let key = format!("{repo}\n{instance}\n{mention}");
        costs.rows.push(Row { system: System::new(system), key, cost });
    }
    if costs.rows.is_empty() {
        return Err(
            source.locate(Error::input("the file has no row with a cost").hint(SHAPE), None)
        );
    }
    Ok(costs)
}

/// The header, and the records below it that are neither empty, nor notes, nor the header again.
fn table(source: &Source) -> Result<(Header, Vec<StringRecord>)> {
    let records = |separator| {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true);
        // Text in memory, with rows of any width, leaves the reader nothing to fail on.
        reader.from_reader(source.text().as_bytes()).into_records().flatten()
    };
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let top = records(separator).take(LOWEST_HEADER).enumerate();
        top.map(move |(above, record)| (Header::of(&record), separator, above, record))
    });
    let best = candidates
        .min_by_key(|(header, ..)| header.places.iter().filter(|it| it.is_none()).count());
    let Some((header, separator, above, names)) = best else {
        return Err(source.locate(Error::input("the file is empty").hint(SHAPE), None));
    };
    for column in ["instance_id", "system", "cost_usd"] {
        let message = match names.iter().filter(|name| spelling(name) == column).count() {
            0 => format!("there is no column `{column}`"),
            1 => continue,
            _ => format!("there are two columns `{column}`"),
        };
        return Err(source.locate(Error::input(message).hint(SHAPE), line_of(source, &names)));
    }
    let is_data = |record: &StringRecord| {
        let is_note = record.get(0).is_some_and(|first| first.starts_with('#'))
            && record.iter().skip(1).all(is_blank);
        !is_note && !record.iter().all(is_blank) && *record != names
    };
    let mut below = records(separator).skip(above + 1).filter(is_data);
    let rows: Vec<_> = below.by_ref().take(MOST_ROWS).collect();
    if let Some(extra) = below.next() {
        let error = Error::input("the file has more than 500,000 rows").hint("import it in parts");
        return Err(source.locate(error, line_of(source, &extra)));
    }
    // A quote that is never closed takes in all the rows after it.
    let is_open = |row: &&StringRecord| {
        row.iter().next_back().is_some_and(|cell| cell.trim().contains('\n'))
            && !source.text().trim_end().ends_with('"')
    };
    match rows.last().filter(is_open) {
        Some(row) => Err(source.locate(open_quote(), line_of(source, row))),
        None => Ok((header, rows)),
    }
}

impl Header {
    fn of(record: &StringRecord) -> Self {
        let places = COLUMNS.map(|column| record.iter().position(|name| spelling(name) == column));
        Self { places, width: record.len() }
    }

    fn cells<'r>(&self, record: &'r StringRecord) -> [&'r str; 5] {
        self.places.map(|at| at.and_then(|at| record.get(at)).map_or("", bare))
    }

    /// The cells of a record that has them where the header says.
    fn check<'r>(&self, record: &'r StringRecord) -> Result<[&'r str; 5]> {
        let cells = self.cells(record);
        if cells.iter().any(|cell| cell.contains('\n')) {
            return Err(open_quote());
        }
        let [instance, _, system, cost, _] = self.places;
        if Some(record.len()) <= instance.max(system).max(cost) {
            let message = format!("the row ends after {} of its fields", record.len());
            return Err(Error::input(message).hint("complete it or remove it"));
        }
        if record.iter().skip(self.width).any(|cell| !is_blank(cell)) {
            let hint = "put quotes around a value that holds the separator, or write 0.5 for 0,5";
            return Err(Error::input("the row has more fields than the header").hint(hint));
        }
        Ok(cells)
    }
}

/// A column's name, whether it is written `Cost USD`, `cost-usd` or `Cost (USD)`.
fn spelling(name: &str) -> String {
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// A cell without its padding, and without quotes that padding kept the reader from seeing.
fn bare(cell: &str) -> &str {
    let cell =
        cell.trim_matches(|it: char| it.is_whitespace() || "\u{feff}\u{200b}\u{1a}".contains(it));
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

fn is_blank(cell: &str) -> bool {
    bare(cell).is_empty()
}

fn check_name(system: &str) -> Result<()> {
    let message = match system.len() {
        0 => "the row names no system".to_owned(),
        1..=LONGEST_NAME if !system.contains(char::is_control) => return Ok(()),
        _ => format!("the system is no name of up to {LONGEST_NAME} printable characters"),
    };
    Err(Error::input(message).hint("give one such as builtin/gpt-5, or remove the row"))
}

fn open_quote() -> Error {
    Error::input("a value runs over the end of its line").hint("close its quote")
}

/// The reader places a record right after the one before, and so ahead of any empty lines.
fn line_of(source: &Source, record: &StringRecord) -> usize {
    let after = record.position().map_or(0, |position| position.byte() as usize);
    let empty = source.text().bytes().skip(after).take_while(|byte| *byte == b'\n').count();
    source.line_at(after + empty)
}
