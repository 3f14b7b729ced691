//! What a query asks for: its words, each with a weight.

use rustc_hash::FxHashMap;

use crate::words::{self, Word};

/// The most words that one search looks up. A long query keeps those that it stresses most.
const MOST_WORDS: usize = 128;

/// How many times a word of the title counts.
pub(super) const TITLE: f32 = 2.0;

/// The count at which a word has half the weight that repeating it can give.
const SATURATION: f32 = 4.0;

/// The most words in a question.
const QUESTION_WORDS: usize = 24;

/// Words that say nothing of a topic. They count only in a query that has no others.
const FILLER: &str = "a about after all also am an and any are as at be because been before being \
    but by can could did do does for from had has have he here how i if in into is it its just \
    like may me might my no not of on one only or our please s she should since so some such t \
    than thanks that the their them then there these they this those to too us very was we were \
    what when where which while who why will with would you your";

/// A query, read.
pub(super) struct Query<'a> {
    pub(super) text: &'a str,
    /// Its words and their weights, heaviest first.
    pub(super) words: Vec<(Word, f32)>,
    /// Its first line, which is all of a question and the title of a report.
    title: &'a str,
    /// Whether it is short. A longer query is a report, such as the text of an issue.
    pub(super) is_question: bool,
}

impl<'a> Query<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let title = text.lines().next().unwrap_or_default();
        let mut counts: Vec<(Word, f32)> = Vec::new();
        let mut positions = FxHashMap::default();
        for (part, weight) in [(title, TITLE), (&text[title.len()..], 1.0)] {
            words::each(part, |word| {
                let position = *positions.entry(word).or_insert_with(|| {
                    counts.push((word, 0.0));
                    counts.len() - 1
                });
                counts[position].1 += weight;
            });
        }
        let filler = listed(FILLER);
        if counts.iter().any(|(word, _)| !filler.contains(word)) {
            counts.retain(|(word, _)| !filler.contains(word));
        }
        counts.sort_by(|a, b| b.1.total_cmp(&a.1));
        counts.truncate(MOST_WORDS);
        let titled = listed(title);
        for (word, count) in &mut counts {
            *count /= *count + SATURATION;
            if titled.contains(word) {
                *count *= TITLE;
            }
        }
        let is_question = text.split_whitespace().nth(QUESTION_WORDS).is_none();
        Self { text, words: counts, title, is_question }
    }

    /// Whether its title has any of some words.
    pub(super) fn speaks_of(&self, any: &str) -> bool {
        let any = listed(any);
        listed(self.title).iter().any(|word| any.contains(word))
    }
}

/// The words of a text.
pub(super) fn listed(text: &str) -> Vec<Word> {
    let mut list = Vec::new();
    words::each(text, |word| list.push(word));
    list
}
