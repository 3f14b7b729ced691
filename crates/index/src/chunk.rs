//! A file cut into the pieces that search finds: by definition or heading, else by lines.

use std::iter::once;

use serde::{Deserialize, Serialize};

use crate::facts::{Definition, DefinitionId, Facts, Kind};
use crate::words::{self, Word};

/// The most lines in one chunk.
const LONGEST: u32 = 60;

/// Whole lines of a file. The chunks of a file are in order and do not overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    /// Its first line, counted from 1.
    pub first_line: u32,
    /// Its last line.
    pub last_line: u32,
    /// The innermost definition or heading that it is a part of.
    pub definition: Option<DefinitionId>,
    /// How many words it has.
    pub words: u32,
}

/// How often one word stands in one chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrence {
    /// The chunk's position in its file.
    pub chunk: u32,
    /// How often the word stands there, up to 127.
    pub count: u8,
    /// Whether it is in a name that the chunk defines.
    pub named: bool,
}

/// The chunks of a file and their words.
#[derive(Debug, Clone, Default)]
pub struct Cut {
    /// The chunks.
    pub chunks: Vec<Chunk>,
    /// Each word once for each chunk that has it, sorted by word and then by chunk.
    pub postings: Vec<(Word, Occurrence)>,
    /// How many words all the chunks have.
    pub words: u32,
}

/// Cuts a file. Lines without a word between two definitions belong to no chunk.
pub fn cut(text: &str, facts: &Facts) -> Cut {
    let lines = Lines::new(text);
    let mut names: Vec<_> = facts.definitions.iter().map(|it| (it.line, it.name)).collect();
    names.sort_unstable();
    let mut names = names.into_iter().peekable();

    let mut cut = Cut::default();
    // Word, chunk and whether it is named, packed so that one sort of integers counts them.
    let mut keys: Vec<u64> = Vec::with_capacity(text.len() / 6);
    for (first, last, definition) in regions(facts, lines.count()) {
        for (first_line, last_line) in lines.pieces(first, last) {
            let chunk = (cut.chunks.len() as u64) << 1;
            let key = |Word(word)| u64::from(word) << 32 | chunk;
            let start = keys.len();
            words::each(lines.text(first_line, last_line), |word| keys.push(key(word)));
            let words = (keys.len() - start) as u32;
            if words == 0 {
                continue;
            }
            while let Some((_, name)) = names.next_if(|(line, _)| *line <= last_line) {
                words::each(facts.string(name), |word| keys.push(key(word) | 1));
            }
            cut.words += words;
            cut.chunks.push(Chunk { first_line, last_line, definition, words });
        }
    }
    keys.sort_unstable();
    cut.postings.extend(keys.chunk_by(|a, b| a >> 1 == b >> 1).map(|run| {
        let plain = run.partition_point(|key| key & 1 == 0);
        let (count, named) = (plain.clamp(1, 127) as u8, plain < run.len());
        (Word((run[0] >> 32) as u32), Occurrence { chunk: run[0] as u32 >> 1, count, named })
    }));
    cut
}

/// Runs of lines that cover the file, each with the definition that it belongs to.
fn regions(facts: &Facts, lines: u32) -> Vec<(u32, u32, Option<DefinitionId>)> {
    let mut definitions: Vec<_> = (0..).map(DefinitionId).zip(&facts.definitions).collect();
    definitions.retain(|(_, it)| stands_alone(it));
    definitions.sort_by_key(|(_, it)| it.first_line);

    let mut regions = Vec::new();
    let mut next = 1;
    let mut extend_to = |last: u32, owner| {
        let last = last.min(lines);
        if next <= last {
            regions.push((next, last, owner));
            next = last + 1;
        }
    };
    let mut open: Vec<(DefinitionId, &Definition)> = Vec::new();
    for (id, definition) in definitions {
        while let Some((id, ended)) = open.pop_if(|(_, it)| it.last_line < definition.first_line) {
            extend_to(ended.last_line, Some(id));
        }
        // What a function defines is read as a part of it.
        if !open.last().is_some_and(|(_, outer)| is_short_function(outer)) {
            extend_to(definition.first_line.saturating_sub(1), open.last().map(|(id, _)| *id));
            open.push((id, definition));
        }
    }
    for (id, ended) in open.into_iter().rev() {
        extend_to(ended.last_line, Some(id));
    }
    extend_to(lines, None);
    regions
}

/// Whether a definition gets chunks of its own. A run of constants or prototypes shares one.
fn stands_alone(definition: &Definition) -> bool {
    let is_minor =
        definition.is_declaration || matches!(definition.kind, Kind::Value | Kind::Alias);
    !is_minor || definition.last_line.saturating_sub(definition.line) >= 5
}

fn is_short_function(definition: &Definition) -> bool {
    matches!(definition.kind, Kind::Function | Kind::Method | Kind::Property)
        && definition.last_line.saturating_sub(definition.first_line) < 2 * LONGEST
}

/// A text, by the numbers of its lines.
pub struct Lines<'a> {
    text: &'a str,
    /// Where each line starts, and then where the text ends.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    /// Finds the lines of a text.
    pub fn new(text: &'a str) -> Self {
        let ends = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        Self { text, starts: once(0).chain(ends).collect() }
    }

    /// How many there are.
    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// The line that holds a byte.
    pub fn line_of(&self, byte: usize) -> u32 {
        self.starts.partition_point(|start| *start <= byte) as u32
    }

    /// The lines from `first` to `last`, counted from 1, as far as the text has them.
    pub fn text(&self, first: u32, last: u32) -> &'a str {
        let end = |line: u32| self.starts[line.min(self.count()) as usize];
        self.text.get(end(first.saturating_sub(1))..end(last)).unwrap_or_default()
    }

    /// A run of lines in pieces of like length, which end with a paragraph where they can.
    fn pieces(&self, mut first: u32, last: u32) -> impl Iterator<Item = (u32, u32)> {
        let is_blank = |line: &u32| self.text(*line, *line).trim_start().is_empty();
        let last = (first..=last).rfind(|line| !is_blank(line)).unwrap_or(0);
        std::iter::from_fn(move || {
            let start = (first..=last).find(|line| !is_blank(line))?;
            let left = last - start + 1;
            let length = left.div_ceil(left.div_ceil(LONGEST));
            let mut end = start + length - 1;
            if end < last {
                end = (start + length / 2..=end + 1).rfind(is_blank).map_or(end, |line| line - 1);
            }
            first = end + 1;
            Some((start, end))
        })
    }
}
