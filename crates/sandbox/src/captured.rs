//! The start and the end of a command's output, in bounded memory.

use std::collections::VecDeque;

/// What a command printed: all of it, or as much of its start and its end as the limit keeps.
#[derive(Debug, Clone)]
pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The room in each of `head` and `tail`.
    half: usize,
    total: u64,
}

impl Captured {
    /// An empty capture that keeps at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), half: max_bytes / 2, total: 0 }
    }

    /// Appends output.
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(first);
        let rest = &rest[rest.len().saturating_sub(self.half)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(self.half));
        self.tail.extend(rest);
    }

    /// How many bytes the command printed, kept or not.
    pub fn total_bytes(&self) -> u64 {
        self.total
    }

    /// All that was kept, with a line in the middle that counts the bytes left out, if any.
    pub fn text(&self) -> String {
        self.clipped(usize::MAX)
    }

    /// Like [`text`](Self::text), with at most `max_bytes` of text besides that line.
    pub fn clipped(&self, max_bytes: usize) -> String {
        let (front, back) = self.tail.as_slices();
        let is_whole = (self.head.len() + self.tail.len()) as u64 == self.total;
        let kept = [if is_whole { &self.head[..] } else { &[] }, front, back].concat();
        let (start, end) = if is_whole {
            let whole = String::from_utf8_lossy(&kept);
            if whole.len() <= max_bytes {
                return whole.into_owned();
            }
            (&kept[..], &kept[..])
        } else {
            (&self.head[..], &kept[..])
        };
        let room = max_bytes / 2;
        // A character has up to four bytes; the margin keeps one that is cut in two out of reach.
        let reach = room.saturating_add(4);
        let start = &start[..start.len().min(reach)];
        let end = &end[end.len().saturating_sub(reach)..];
        let start = &start[..fitting(characters(start), room)];
        let end = &end[surplus(end, room)..];
        let left_out = self.total - (start.len() + end.len()) as u64;
        let gap = format!("\n[… {left_out} bytes left out …]\n");
        [String::from_utf8_lossy(start), gap.into(), String::from_utf8_lossy(end)].concat()
    }
}

/// The size of each character, in the output and as text, where an invalid byte grows to three.
fn characters(bytes: &[u8]) -> impl Iterator<Item = (u8, u8)> {
    const REPLACEMENT: u8 = char::REPLACEMENT_CHARACTER.len_utf8() as u8;
    bytes.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|c| (c.len_utf8() as u8, c.len_utf8() as u8));
        let invalid = chunk.invalid().len() as u8;
        valid.chain((invalid > 0).then_some((invalid, REPLACEMENT)))
    })
}

/// How many bytes of output make at most `room` bytes of text.
fn fitting(characters: impl Iterator<Item = (u8, u8)>, mut room: usize) -> usize {
    characters
        .map_while(|(raw, text)| {
            room = room.checked_sub(text.into())?;
            Some(usize::from(raw))
        })
        .sum()
}

/// How many of its first bytes must go for `output` to make at most `room` bytes of text.
fn surplus(output: &[u8], room: usize) -> usize {
    let mut size: usize = characters(output).map(|(_, text)| usize::from(text)).sum();
    characters(output)
        .map_while(|(raw, text)| {
            size = (size > room).then(|| size - usize::from(text))?;
            Some(usize::from(raw))
        })
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_and_counts_the_rest() {
        let cases: [(&[u8], usize, usize, &str); 6] = [
            (b"abcdef", 6, 6, "abcdef"),
            (b"abcdefghij", 4, 100, "ab\n[… 6 bytes left out …]\nij"),
            (b"abcdefghij", 100, 6, "abc\n[… 4 bytes left out …]\nhij"),
            ("ééééé".as_bytes(), 100, 6, "é\n[… 6 bytes left out …]\né"),
            (b"\xff\xff\xff\xff", 100, 6, "\u{fffd}\n[… 2 bytes left out …]\n\u{fffd}"),
            (b"abc", 0, 100, "\n[… 3 bytes left out …]\n"),
        ];
        for (output, keep, clip, expected) in cases {
            for step in [1, 3, 100] {
                let mut captured = Captured::new(keep);
                output.chunks(step).for_each(|chunk| captured.push(chunk));
                assert_eq!(captured.clipped(clip), expected);
            }
        }
    }
}
