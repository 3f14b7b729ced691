//! One ranking from the lexical one and that of the vectors.
//!
//! Vectors fill in over minutes. Plain rank fusion would meanwhile count the embedded chunks twice
//! and the others once, so here the embedded ones only trade places with each other.

use rustc_hash::FxHashMap;

use super::query::Query;
use super::role::{Priors, Role};
use super::{Ranked, sort, spread};
use crate::vectors::Nearest;
use crate::view::View;

/// How little the first ranks stand out in reciprocal rank fusion.
const FLATNESS: f32 = 5.0;

/// The vectors' say beside the words' 1. The model reads only the start of a report.
const SAY_IN_QUESTIONS: f32 = 0.8;
const SAY_IN_REPORTS: f32 = 0.3;

/// Fuses `lexical` with `nearest`.
pub(super) fn fuse(
    view: &View,
    query: &Query,
    priors: &Priors,
    lexical: Vec<Ranked>,
    nearest: &Nearest,
) -> Vec<Ranked> {
    if nearest.hits.is_empty() {
        return lexical;
    }
    let semantic = nearest.hits.iter().filter(|near| near.score > 0.0).map(|near| {
        let prior = priors.of(Role::of(view.file(near.file)));
        Ranked { file: near.file, chunk: near.chunk, score: near.score * prior }
    });
    let say = if query.is_question { SAY_IN_QUESTIONS } else { SAY_IN_REPORTS };
    trade(&lexical, &spread(semantic.collect()), say, |it| nearest.files.contains(&it.file))
}

/// Refills the places of the embedded chunks in `lexical`, and those after it, in fused order.
fn trade(
    lexical: &[Ranked],
    semantic: &[Ranked],
    say: f32,
    is_embedded: impl Fn(&Ranked) -> bool,
) -> Vec<Ranked> {
    let reciprocal = |rank: usize| FLATNESS / (FLATNESS + rank as f32);
    let by_words = lexical.iter().filter(|it| is_embedded(it)).enumerate().map(|it| (it, 1.0));
    let mut votes = FxHashMap::default();
    for ((rank, it), say) in by_words.chain(semantic.iter().enumerate().map(|it| (it, say))) {
        *votes.entry((it.file, it.chunk)).or_insert(0.0) += say * reciprocal(rank);
    }
    let mut fused: Vec<_> =
        votes.into_iter().map(|((file, chunk), score)| Ranked { file, chunk, score }).collect();
    sort(&mut fused);

    let mut fused = fused.into_iter();
    let places =
        lexical.iter().filter_map(|it| if is_embedded(it) { fused.next() } else { Some(*it) });
    let places: Vec<_> = places.collect();
    let ranked = places.into_iter().chain(fused).enumerate();
    ranked.map(|(rank, it)| Ranked { score: reciprocal(rank), ..it }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::FileId;

    /// Each letter is a chunk, and the capitals are embedded.
    #[track_caller]
    fn check(lexical: &str, semantic: &str, expected: &str) {
        let ranking = |letters: &str| -> Vec<_> {
            letters
                .bytes()
                .map(|it| Ranked { file: FileId(it.into()), chunk: 0, score: 0.0 })
                .collect()
        };
        let letter = |it: &Ranked| it.file.0 as u8 as char;
        let is_embedded = |it: &Ranked| letter(it).is_uppercase();
        let fused = trade(&ranking(lexical), &ranking(semantic), SAY_IN_QUESTIONS, is_embedded);
        assert_eq!(fused.iter().map(letter).collect::<String>(), expected);
    }

    #[test]
    fn a_chunk_without_a_vector_keeps_its_place() {
        check("abC", "CD", "abCD");
        check("aBcD", "DEFB", "aDcBEF");
    }

    #[test]
    fn vectors_find_what_shares_no_word() {
        check("", "BA", "BA");
        check("ABCD", "XA", "ABXCD");
    }
}
