//! Cuts bodies into chunks where their content says, and not at fixed offsets.
//!
//! A conversation comes again with each call, so the latest ones are remembered: comparing a
//! chunk is far quicker than finding its end and hashing it.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use fastcdc::v2020::FastCDC;
use provost_core::id::Digest;

/// The least, the usual and the most bytes of a chunk.
pub(crate) const CHUNK_BYTES: (usize, usize, usize) = (1024, 4096, 32_768);

/// How many bodies are remembered, and how many bytes in all.
const REMEMBERED: (usize, usize) = (8, 8 << 20);

/// A shorter body is not worth the place of a conversation.
const SHORTEST: usize = 16 << 10;

/// A part of a body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Chunk {
    pub(crate) digest: Digest,
    pub(crate) range: Range<usize>,
}

/// The bodies that were cut last, oldest first.
#[derive(Default)]
pub(crate) struct Cutter(VecDeque<Cut>);

#[derive(Default)]
struct Cut {
    body: Arc<[u8]>,
    chunks: Arc<[Chunk]>,
}

impl Cutter {
    /// The chunks of `body`, in order.
    pub(crate) fn cut(&mut self, body: &Arc<[u8]>) -> Arc<[Chunk]> {
        let (most, most_bytes) = REMEMBERED;
        if !(SHORTEST..=most_bytes).contains(&body.len()) {
            return Cut::default().cut_alike(body);
        }
        let likest = self.0.iter().max_by_key(|earlier| earlier.chunks_in_common(body));
        let chunks = likest.unwrap_or(&Cut::default()).cut_alike(body);
        // A conversation that has grown takes the place of its last turn.
        self.0.retain(|earlier| earlier.chunks_in_common(body) * 2 < earlier.chunks.len());
        self.0.push_back(Cut { body: Arc::clone(body), chunks: Arc::clone(&chunks) });
        let bytes = |all: &VecDeque<Cut>| all.iter().map(|it| it.body.len()).sum::<usize>();
        while self.0.len() > most || bytes(&self.0) > most_bytes {
            self.0.pop_front();
        }
        chunks
    }
}

impl Cut {
    /// With how many of its chunks `body` begins.
    fn chunks_in_common(&self, body: &[u8]) -> usize {
        let is_common = |it: &&Chunk| body.get(it.range.clone()) == self.body.get(it.range.clone());
        self.chunks.iter().take_while(is_common).count()
    }

    /// Cuts `body`, and takes over each chunk of its own that comes again in the same order.
    fn cut_alike(&self, body: &[u8]) -> Arc<[Chunk]> {
        let (least, usual, most) = CHUNK_BYTES;
        let finder = FastCDC::new(body, least, usual, most);
        let places: HashMap<_, _> = self.chunks.iter().map(|it| &it.digest).zip(0..).collect();
        let (mut chunks, mut start, mut expected) = (Vec::new(), 0, 0);
        while start < body.len() {
            let (digest, end) = match self.repeated(expected, &body[start..]) {
                Some(chunk) => (chunk.digest.clone(), start + chunk.range.len()),
                None => {
                    let (_, end) = finder.cut(start, body.len() - start);
                    (Digest::of(&body[start..end]), end)
                }
            };
            expected = places.get(&digest).map_or(expected, |place| place + 1);
            chunks.push(Chunk { digest, range: start..end });
            start = end;
        }
        chunks.into()
    }

    /// Its chunk at `place`, if `rest` would be cut there too. The bytes that follow a cut have a
    /// say in it, and the last chunk ends only because its body does.
    fn repeated(&self, place: usize, rest: &[u8]) -> Option<&Chunk> {
        let chunk = self.chunks.get(place)?;
        let deciding = self.body.get(chunk.range.start..chunk.range.end + 2)?;
        rest.starts_with(deciding).then_some(chunk)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(seed: usize, lines: usize) -> Vec<u8> {
        let lines = (0..lines).map(|line| format!("{}\n", Digest::of(format!("{seed} {line}"))));
        lines.collect::<String>().into_bytes()
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(16))]

        #[test]
        fn what_is_remembered_changes_no_cut(
            edits in prop::collection::vec((0..60_000_usize, 0..3000_usize, 0..60_usize), 1..6),
        ) {
            let (mut cutter, mut body) = (Cutter::default(), text(0, 700));
            let (least, usual, most) = CHUNK_BYTES;
            for (at, removed, lines) in edits {
                cutter.cut(&body[..].into());
                body.splice(at.min(body.len())..(at + removed).min(body.len()), text(at, lines));
                let plain = FastCDC::new(&body, least, usual, most).map(|it| {
                    let range = it.offset..it.offset + it.length;
                    Chunk { digest: Digest::of(&body[range.clone()]), range }
                });
                prop_assert_eq!(cutter.cut(&body[..].into()).to_vec(), plain.collect::<Vec<_>>());
            }
        }
    }
}
