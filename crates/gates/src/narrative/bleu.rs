//! BLEU as sacreBLEU computes it by default, for one text and one reference, from 0 to 1.

use std::collections::HashMap;
use std::fmt;

const LONGEST_RUN: usize = 4;

pub(super) struct Bleu {
    /// For runs of 1 to 4 tokens: how many of the text's are in the reference, and of how many.
    matches: [(usize, usize); LONGEST_RUN],
    tokens: usize,
    reference_tokens: usize,
}

impl Bleu {
    pub(super) fn of(text: &str, reference: &str) -> Self {
        let spaced = [text, reference].map(spaced);
        let [text, reference] = spaced
            .each_ref()
            .map(|text| text.split(is_space).filter(|token| !token.is_empty()).collect::<Vec<_>>());
        let matches = std::array::from_fn(|index| {
            let mut unmatched = HashMap::<_, usize>::new();
            reference.windows(index + 1).for_each(|run| *unmatched.entry(run).or_default() += 1);
            let runs = text.windows(index + 1);
            let matched = runs.clone().filter(|run| {
                unmatched.get_mut(run).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
            });
            (matched.count(), runs.len())
        });
        Self { matches, tokens: text.len(), reference_tokens: reference.len() }
    }

    pub(super) fn score(&self) -> f64 {
        if self.tokens < LONGEST_RUN || self.matches[0].0 == 0 {
            return 0.0;
        }
        // Each length with no match counts as half of the one before: the `exp` smoothing.
        let mut smoothed = 1.0;
        let logs = self.matches.iter().map(|&(matched, all)| {
            if matched > 0 {
                return (matched as f64 / all as f64).ln();
            }
            smoothed /= 2.0;
            (smoothed / all as f64).ln()
        });
        let brevity = (1.0 - self.reference_tokens as f64 / self.tokens as f64).min(0.0);
        (logs.sum::<f64>() / LONGEST_RUN as f64 + brevity).exp()
    }
}

impl fmt::Display for Bleu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { matches: [(matched, _), ..], tokens, reference_tokens } = self;
        write!(f, "{matched} of {tokens} tokens are among its {reference_tokens}")
    }
}

/// Puts spaces between tokens, by the rules of `mteval-v13a`.
fn spaced(text: &str) -> String {
    const REPLACED: [(&str, &str); 7] = [
        ("<skipped>", ""),
        ("-\n", ""),
        ("\n", " "),
        ("&quot;", "\""),
        ("&amp;", "&"),
        ("&lt;", "<"),
        ("&gt;", ">"),
    ];
    let text = format!(" {} ", text.trim_end_matches(is_space));
    let text = REPLACED.iter().fold(text, |text, (from, to)| text.replace(from, to));
    let rules = [
        (pattern!(r"[{-~\[-`!-&(-+:-@/]"), " $0 "),
        (pattern!("([^0-9])([.,])"), "$1 $2 "),
        (pattern!("([.,])([^0-9])"), " $1 $2"),
        (pattern!("([0-9])-"), "$1 - "),
    ];
    rules.iter().fold(text, |text, (rule, spaced)| rule.replace_all(&text, *spaced).into_owned())
}

/// White space as Python has it.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}
