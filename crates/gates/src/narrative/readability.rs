//! The Flesch-Kincaid grade of English: sentences, words and syllables.

use std::fmt;
use std::iter::Sum;

use super::prose::Paragraph;

/// A full stop after these ends no sentence.
const ABBREVIATIONS: [&str; 12] =
    ["e.g", "i.e", "cf", "vs", "mr", "mrs", "ms", "dr", "prof", "st", "fig", "approx"];

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    sentences: usize,
    words: usize,
    pub(super) syllables: usize,
}

pub(super) struct Sentence {
    pub(super) line: usize,
    pub(super) text: String,
    pub(super) tally: Tally,
}

impl Tally {
    /// The years of school that it takes to read the text.
    pub(super) fn grade(self) -> f64 {
        let words = self.words as f64;
        0.39 * words / self.sentences as f64 + 11.8 * self.syllables as f64 / words - 15.59
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            sentences: a.sentences + b.sentences,
            words: a.words + b.words,
            syllables: a.syllables + b.syllables,
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "sentences {}, words {}, syllables {}",
            self.sentences, self.words, self.syllables
        )
    }
}

pub(super) fn sentences(paragraph: &Paragraph) -> Vec<Sentence> {
    let lines = (paragraph.line..).zip(paragraph.text.lines());
    let tokens = lines.flat_map(|(line, text)| text.split_whitespace().map(move |it| (line, it)));
    let tokens: Vec<(usize, &str)> = tokens.collect();
    let sentence = |tokens: &[(usize, &str)]| {
        let text = Vec::from_iter(tokens.iter().map(|(_, token)| *token)).join(" ");
        let words = text.split([' ', '—', '/']).filter(|it| it.contains(char::is_alphanumeric));
        let (words, syllables) = words.fold((0, 0), |sum, it| (sum.0 + 1, sum.1 + syllables(it)));
        let tally = Tally { sentences: 1, words, syllables };
        (words > 0).then(|| Sentence { line: tokens[0].0, text, tally })
    };
    tokens
        .chunk_by(|(_, token), (_, next)| !ends_sentence(token, next))
        .filter_map(sentence)
        .collect()
}

fn ends_sentence(token: &str, next: &str) -> bool {
    let token = token.trim_end_matches(['"', '\'', '”', '’', ')', ']']);
    let Some(word) = token.strip_suffix('.') else { return token.ends_with(['!', '?']) };
    let word = word.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let may_be_short = word.contains('.') || word == "etc";
    let is_short = ABBREVIATIONS.iter().any(|short| short.eq_ignore_ascii_case(word));
    !(is_short || may_be_short && next.starts_with(char::is_lowercase))
}

/// An estimate from the spelling: groups of vowels, less the silent, plus those spoken as two.
fn syllables(word: &str) -> usize {
    let vowels = pattern!("[aeiouyà-æè-ïò-öø-ü]+");
    let silent = pattern!(
        r"(?x) ([^aeiouyl]|[aeiouylr]l|[gq]u)e$ | ([^aeiouylcgsxzh]|[aeiouylr]l|[^cs]h|[gq]u)es$
        | ([^aeiouyltd]|[aeiouylr]l|[gq]u)ed$ | [aeiouy][^aeiouy]{1,2}e(ly|ments?|ful|fully|less|ness)$
        | ^(some|there|where|fore|life|time|home|frame|name|base|line|side|safe)[^aeiouyndrs]
        | ically$ | ^every[a-z] | ^busin"
    );
    let doubled = pattern!(
        r"(?x) [^cstg]i[aou] | [cstg]i(at|os?$|um) | [^gq]u[ao] | [aeiouy]ings?$ | [aeou]y[aiou] | [ao]yer
        | [^cst]i(e[nt][a-ce-z]|et$) | scie | [a-z]{2}[^aeiou]i(ers?|est)$ | (s|th)ms?$ | [^aeiou]y[ao]
        | creat[eio] | ^rea(ct|li[tsz]|ss) | ^reus | [aeiou][^aeiou]+eas?$ | [^cgp]eo | [^gq]u(en|id)
        | [^aeiou][ds]n't$ | [^aeiour]red$"
    );
    let word = word.to_lowercase().replace('’', "'");
    // An accent may be a letter of its own. Which vowel bears it makes no difference.
    let word = pattern!(r"[aeiou]\p{M}+").replace_all(&word, "é");
    let word = pattern!(r"\p{M}").replace_all(&word, "");
    let parts = word.split(|letter: char| !letter.is_alphabetic() && letter != '\'');
    let counts = parts.map(|part| part.trim_matches('\'').trim_end_matches("'s")).map(|part| {
        let [vowels, doubled, silent] =
            [vowels, doubled, silent].map(|it| it.find_iter(part).count());
        (vowels + doubled).saturating_sub(silent).max(usize::from(!part.is_empty()))
    });
    counts.sum::<usize>().max(1)
}
