//! Nodes without their tree, and sets of them that know what lies within what.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use tree_sitter::Node;

/// A node. They sort as a walk meets them, parents first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    start: usize,
    end: Reverse<usize>,
    /// Tells a node from an only child, which has the same bytes.
    size: Reverse<usize>,
    pub(super) line: usize,
}

/// The nodes of one term in one file.
pub(super) struct Spots {
    sorted: Vec<Spot>,
    /// For each, the nearest one around it.
    parents: Vec<Option<usize>>,
    by_word: OnceCell<HashMap<String, Vec<Spot>>>,
}

impl Spot {
    pub(super) fn of(node: Node<'_>) -> Self {
        Self {
            start: node.start_byte(),
            end: Reverse(node.end_byte()),
            size: Reverse(node.descendant_count()),
            line: node.start_position().row + 1,
        }
    }

    pub(super) fn text(self, file: &str) -> &str {
        file.get(self.start..self.end.0).unwrap_or_default()
    }

    fn is_around(self, other: Self) -> bool {
        self.start <= other.start && other.end.0 <= self.end.0 && other.size.0 < self.size.0
    }
}

impl FromIterator<Spot> for Spots {
    fn from_iter<I: IntoIterator<Item = Spot>>(spots: I) -> Self {
        let mut sorted = Vec::from_iter(spots);
        sorted.sort_unstable();
        sorted.dedup();
        let mut spots = Self { sorted, parents: Vec::new(), by_word: OnceCell::new() };
        for index in 0..spots.sorted.len() {
            spots.parents.push(spots.climb(index, spots.sorted[index]));
        }
        spots
    }
}

impl Spots {
    pub(super) fn all(&self) -> &[Spot] {
        &self.sorted
    }

    pub(super) fn contains(&self, spot: Spot) -> bool {
        self.sorted.binary_search(&spot).is_ok()
    }

    /// The nearest that is an ancestor of `spot`.
    pub(super) fn around(&self, spot: Spot) -> Option<Spot> {
        let before = self.sorted.partition_point(|other| *other < spot);
        self.climb(before, spot).map(|index| self.sorted[index])
    }

    /// Those that are descendants of `spot`.
    pub(super) fn within(&self, spot: Spot) -> impl Iterator<Item = Spot> {
        let after = self.sorted.partition_point(|other| *other <= spot);
        self.sorted[after..].iter().copied().take_while(move |other| spot.is_around(*other))
    }

    /// Those whose text in `file` is `word`, or has it as a word.
    pub(super) fn naming(&self, word: &str, file: &str) -> &[Spot] {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word = HashMap::<_, Vec<_>>::new();
            for spot in &self.sorted {
                let text = spot.text(file);
                let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
                for word in words.filter(|word| !word.is_empty() && *word != text).chain([text]) {
                    by_word.entry(word.to_owned()).or_default().push(*spot);
                }
            }
            by_word
        });
        by_word.get(word).map_or(&[], Vec::as_slice)
    }

    /// The nearest around `spot`, which sorts right after the first `before`.
    fn climb(&self, before: usize, spot: Spot) -> Option<usize> {
        let mut chain = std::iter::successors(before.checked_sub(1), |index| self.parents[*index]);
        chain.find(|index| self.sorted[*index].is_around(spot))
    }
}
