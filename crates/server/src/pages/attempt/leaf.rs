//! Finds one page of rows, from any place and in either direction, with a bounded effort.

use std::ops::Range;

use provost_core::Result;
use provost_core::words::inert;
use provost_ledger::Ledger;

use super::Subject;
use super::row::{Kind, Row};

/// The rows of a page.
const ROWS: usize = 100;

/// How many places one request looks at. A search then offers to go on from there.
const EFFORT: u64 = 100_000;

/// How many places the reading of one output counts for.
const OUTPUT_EFFORT: u64 = 50;

/// How many places are read at once.
const STRETCH: u64 = 128;

/// The lines of an output that stand under its row.
const EXCERPT: usize = 6;

/// Rows at numbered places, not all of which need have one.
pub(super) trait Source {
    /// Its places. It need not know of any from `wanted` on.
    fn places(&mut self, ledger: &Ledger, wanted: u64) -> Result<Range<u64>>;

    /// The rows at some of them, in order.
    fn rows(&mut self, ledger: &Ledger, places: Range<u64>) -> Result<Vec<(u64, Row)>>;
}

/// Where a page lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cursor {
    From(u64),
    Before(u64),
}

/// Which rows are wanted.
#[derive(Debug, Clone, Default)]
pub(super) struct Sieve {
    pub(super) kind: Option<Kind>,
    /// In lower case.
    needle: String,
}

/// One page.
#[derive(Debug, Default)]
pub(super) struct Leaf {
    pub(super) rows: Vec<(Row, Excerpt)>,
    pub(super) earlier: Option<Cursor>,
    pub(super) later: Option<Cursor>,
    /// Whether the effort ran out before the page was full.
    pub(super) is_tired: bool,
}

/// The lines of an output that a search found, or else its last.
#[derive(Debug, Default)]
pub(super) struct Excerpt {
    pub(super) lines: Vec<String>,
    /// How many the output has.
    pub(super) of: usize,
}

/// Every event of an attempt, at its number.
impl Source for Subject {
    fn places(&mut self, _: &Ledger, _: u64) -> Result<Range<u64>> {
        Ok(*self.events().start()..self.events().end() + 1)
    }

    fn rows(&mut self, ledger: &Ledger, places: Range<u64>) -> Result<Vec<(u64, Row)>> {
        let entries = ledger.page(self.run(), Some(&self.task), places.start..=places.end - 1)?;
        Ok(entries.iter().map(|entry| (entry.seq, Row::of_entry(entry))).collect())
    }
}

impl Leaf {
    pub(super) fn at(
        cursor: Cursor,
        source: &mut impl Source,
        ledger: &Ledger,
        sieve: &Sieve,
    ) -> Result<Self> {
        let (Cursor::From(wanted) | Cursor::Before(wanted)) = cursor;
        let (is_forward, known) = (cursor == Cursor::From(wanted), source.places(ledger, wanted)?);
        let origin = wanted.clamp(known.start, known.end.max(known.start));
        // `edge` lies between two places, and moves away from `origin`.
        let (mut leaf, mut edge, mut effort) = (Self::default(), origin, 0);
        let has_more = 'search: loop {
            let stretch = match is_forward {
                true => edge..source.places(ledger, edge + STRETCH)?.end.min(edge + STRETCH),
                false => edge.saturating_sub(STRETCH).max(known.start)..edge,
            };
            leaf.is_tired = !stretch.is_empty() && effort >= EFFORT;
            if stretch.is_empty() || leaf.is_tired {
                break leaf.is_tired;
            }
            let mut rows = source.rows(ledger, stretch.clone())?;
            if !is_forward {
                rows.reverse();
            }
            for (place, row) in rows {
                let Some(excerpt) = sieve.sift(ledger, &row, &mut effort) else { continue };
                if leaf.rows.len() == ROWS {
                    edge = place + u64::from(!is_forward);
                    break 'search true;
                }
                leaf.rows.push((row, excerpt));
            }
            effort += STRETCH;
            edge = if is_forward { stretch.end } else { stretch.start };
        };
        if is_forward {
            leaf.earlier = (origin > known.start).then_some(Cursor::Before(origin));
            leaf.later = has_more.then_some(Cursor::From(edge));
        } else {
            leaf.rows.reverse();
            leaf.earlier = has_more.then_some(Cursor::Before(edge));
            let end = source.places(ledger, origin + 1)?.end;
            leaf.later = (origin < end).then_some(Cursor::From(origin));
        }
        Ok(leaf)
    }
}

impl Sieve {
    pub(super) fn new(kind: Option<Kind>, words: &str) -> Self {
        Self { kind, needle: lowered(words.trim()) }
    }

    /// Whether it holds any row back.
    pub(super) fn narrows(&self) -> bool {
        self.kind.is_some() || !self.needle.is_empty()
    }

    /// Where in `text` its words are.
    pub(super) fn finds(&self, text: &str) -> Vec<Range<usize>> {
        if self.needle.is_empty() {
            return Vec::new();
        }
        lowered(text).match_indices(&self.needle).map(|(at, it)| at..at + it.len()).collect()
    }

    fn is_in(&self, text: &str) -> bool {
        self.needle.is_empty() || lowered(text).contains(&self.needle)
    }

    /// The excerpt of a row that is wanted.
    fn sift(&self, ledger: &Ledger, row: &Row, effort: &mut u64) -> Option<Excerpt> {
        if self.kind.is_some_and(|kind| !row.kinds.contains(&kind)) {
            return None;
        }
        let says_it = [&row.head, &row.note].into_iter().chain(&row.lines).any(|it| self.is_in(it));
        let Some((_, blob)) = &row.output else { return says_it.then(Excerpt::default) };
        *effort += OUTPUT_EFFORT;
        let output = match ledger.blob(blob) {
            Ok(output) => super::film::plain(&output),
            Err(error) => error.message,
        };
        let all: Vec<_> = output.trim_end().lines().collect();
        let found = all.iter().copied().filter(|line| !self.needle.is_empty() && self.is_in(line));
        let mut lines: Vec<_> = found.take(EXCERPT).collect();
        if lines.is_empty() {
            lines.extend(says_it.then(|| &all[all.len().saturating_sub(EXCERPT)..])?);
        }
        Some(Excerpt { lines: lines.into_iter().map(inert).collect(), of: all.len() })
    }
}

/// `text` in lower case, as far as that leaves each character at its offset.
fn lowered(text: &str) -> String {
    let lower = |c: char| c.to_lowercase().next().filter(|it| it.len_utf8() == c.len_utf8());
    text.chars().map(|c| lower(c).unwrap_or(c)).collect()
}

#[cfg(test)]
mod tests {
    use super::Sieve;

    #[test]
    fn words_are_found_in_any_case_at_their_own_offsets() {
        let text = "İstanbul ÉTÉ, Ⱥ été";
        let found = Sieve::new(None, " Été ").finds(text);
        assert_eq!(found.into_iter().map(|it| &text[it]).collect::<Vec<_>>(), ["ÉTÉ", "été"]);
    }
}
