//! A search for many strings at once.
//!
//! Every command builds one as it starts, so it is a bit table and not an automaton.

use std::ops::Range;

/// How many bytes of a needle the table knows. No needle is shorter.
const LEAD: usize = 3;

/// Strings to look for, each with what it stands for.
#[derive(Clone)]
pub(super) struct Needles<T> {
    sorted: Vec<(Vec<u8>, T)>,
    /// One bit for each hash of a lead.
    leads: Box<[u64; 1024]>,
}

impl<T> Needles<T> {
    pub(super) fn new(mut needles: Vec<(Vec<u8>, T)>) -> Self {
        needles.retain(|(needle, _)| needle.len() >= LEAD);
        needles.sort_by(|(one, _), (other, _)| one.cmp(other));
        let mut leads = Box::new([0; 1024]);
        for (needle, _) in &needles {
            let hash = hash(needle[0], needle[1], needle[2]);
            leads[hash / 64] |= 1 << (hash % 64);
        }
        Self { sorted: needles, leads }
    }

    pub(super) fn all(&self) -> &[(Vec<u8>, T)] {
        &self.sorted
    }

    /// Visits every place where a needle stands in `text`, overlapping ones too.
    pub(super) fn find(&self, text: &[u8], mut visit: impl FnMut(Range<usize>, &T)) {
        let mut rest = text;
        while let [first, second, third, ..] = *rest {
            let hash = hash(first, second, third);
            if self.leads[hash / 64] & (1 << (hash % 64)) != 0 {
                let (at, lead) = (text.len() - rest.len(), &rest[..LEAD]);
                let from = self.sorted.partition_point(|(needle, _)| &needle[..LEAD] < lead);
                let alike = self.sorted[from..].iter().take_while(|it| it.0.starts_with(lead));
                for (needle, meaning) in alike.filter(|(needle, _)| rest.starts_with(needle)) {
                    visit(at..at + needle.len(), meaning);
                }
            }
            rest = &rest[1..];
        }
    }
}

/// Sixteen bits.
fn hash(first: u8, second: u8, third: u8) -> usize {
    let lead = first as u32 | (second as u32) << 8 | (third as u32) << 16;
    (lead.wrapping_mul(0x9E37_79B1) >> 16) as usize
}
