//! A file's lines, each with how much a change to it means.

use std::borrow::Cow;
use std::ops::Range;

use provost_index::language::Language;

/// How much a line says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    Blank,
    /// An import, or brackets alone. Any edit may bring those along.
    Incidental,
    Substance,
}

/// The weight of each line of a file.
pub(super) struct Text(Vec<Weight>);

pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0
}

impl Text {
    pub(super) fn new(path: &str, bytes: &[u8]) -> Self {
        let import = pattern!(
            r#"(?x)^(?: import[\ (] | from\ [\w.]+\ import\  | (?:pub(?:\(\w+\))?\ )?(?:use\ |mod\ \w+;)
            | \#\ *include\b | using\ [\w.:\ ]+; | (?:const|let|var)\ [^=]+=\ *require\(['"][^'"]+['"]\);?$ )"#
        );
        let is_code = Language::of(path).is_code();
        // The brackets that an import has left open.
        let mut open = 0_usize;
        let weigh = |line: &str| {
            let line = line.trim();
            let is_import = is_code && (open > 0 || import.is_match(line));
            if is_import {
                open += line.matches(['(', '{']).count();
                open = open.saturating_sub(line.matches([')', '}']).count());
            }
            let is_brackets = || line.chars().all(|it| "()[]{},; ".contains(it));
            let goes_on = || pattern!(r";\s*[^\s/#]").is_match(line);
            match line {
                "" => Weight::Blank,
                _ if is_import && !goes_on() || is_brackets() => Weight::Incidental,
                _ => Weight::Substance,
            }
        };
        Self(decode(bytes).lines().map(weigh).collect())
    }

    /// That of a line, counted from 1. Past either end there is none.
    pub(super) fn weight(&self, line: usize) -> Option<Weight> {
        self.0.get(line.checked_sub(1)?).copied()
    }

    /// Those of `lines` that weigh at least `least`.
    pub(super) fn weighing(
        &self,
        lines: Range<usize>,
        least: Weight,
    ) -> impl DoubleEndedIterator<Item = usize> {
        lines.filter(move |line| self.weight(*line) >= Some(least))
    }

    /// `lines`, with those around them that have no substance.
    pub(super) fn with_margin(&self, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
        let is_margin = |line| self.weight(line).is_some_and(|it| it < Weight::Substance);
        while is_margin(start.saturating_sub(1)) {
            start -= 1;
        }
        while is_margin(end) {
            end += 1;
        }
        start..end
    }
}
