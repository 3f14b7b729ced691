//! A bucket of a segment: the rows of some terms.
//!
//! A search looks up hundreds of terms, so each is found by bisection, with no other decoded.

use super::seal::{intact, seal};
use super::segment::Row;

/// A term, and then where its packed rows start.
type Slot = [u8; 12];

/// The bytes of a bucket. The rows of each term must be in the order of their contents.
pub(super) fn sealed(mut rows: Vec<Row>) -> postcard::Result<Vec<u8>> {
    rows.sort_by_key(|row| row.term);
    let (mut slots, mut packed) = (Vec::new(), Vec::with_capacity(5 * rows.len()));
    for rows in rows.chunk_by(|one, other| one.term == other.term) {
        slots.extend(rows[0].term.to_le_bytes());
        slots.extend((packed.len() as u32).to_le_bytes());
        let mut last = 0;
        for row in rows {
            let step = row.content - std::mem::replace(&mut last, row.content);
            let both = row.count << 1 | u8::from(row.named);
            packed = postcard::to_extend(&(step, row.chunk, both, row.length), packed)?;
        }
    }
    Ok(seal(&(slots, packed)))
}

/// The rows of one term or of all, unless the bucket is damaged.
pub(super) fn rows(sealed: &[u8], only: Option<u64>) -> Option<Vec<Row>> {
    let (slots, packed): (&[u8], &[u8]) = postcard::from_bytes(intact(sealed)?).ok()?;
    let slots: &[Slot] = slots.as_chunks().0;
    let wanted = match only.map(|only| slots.binary_search_by_key(&only, term)) {
        None => 0..slots.len(),
        Some(Ok(at)) => at..at + 1,
        Some(Err(_)) => 0..0,
    };
    let mut rows = Vec::new();
    for at in wanted {
        let end = slots.get(at + 1).map_or(packed.len(), start);
        let (mut rest, mut content) = (packed.get(start(&slots[at])..end)?, 0);
        // A row has four bytes at least.
        rows.reserve(rest.len() / 4);
        while !rest.is_empty() {
            let (step, chunk, both, length): (u32, _, u8, _);
            ((step, chunk, both, length), rest) = postcard::take_from_bytes(rest).ok()?;
            content += step;
            let (count, named) = (both >> 1, both & 1 == 1);
            rows.push(Row { term: term(&slots[at]), content, chunk, count, named, length });
        }
    }
    Some(rows)
}

fn term(&[term @ .., _, _, _, _]: &Slot) -> u64 {
    u64::from_le_bytes(term)
}

fn start(&[.., a, b, c, d]: &Slot) -> usize {
    u32::from_le_bytes([a, b, c, d]) as usize
}
