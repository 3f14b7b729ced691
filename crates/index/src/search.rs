//! From a question or a report to the code and prose nearest to it.

mod bm25;
mod fusion;
mod lexical;
mod query;
mod references;
mod role;
mod witnesses;

use provost_core::{Error, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;

use self::query::Query;
use self::role::Priors;
use crate::answer::Hit;
use crate::vectors::Vectors;
use crate::view::{FileId, View};

/// The most bytes in a query.
pub const LONGEST_QUERY: usize = 64 * 1024;

/// The fewest files that the lexical ranking brings to a fusion.
const DEPTH: usize = 50;

/// The share of its score that a chunk keeps for each better one in its file.
const REPEAT: f32 = 0.6;

/// What a search found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Found {
    /// The nearest chunks, best first.
    pub hits: Vec<Hit>,
    /// The share of the chunks that have a vector, or none if the search was lexical.
    pub embedded: Option<f32>,
}

/// A chunk in a ranking.
#[derive(Debug, Clone, Copy)]
struct Ranked {
    file: FileId,
    chunk: u32,
    score: f32,
}

/// The `k` chunks nearest to a text. The same files and vectors always give the same order.
pub fn search(view: &View, text: &str, k: usize, vectors: Option<&Vectors>) -> Result<Found> {
    if text.len() > LONGEST_QUERY {
        let message = format!("the query has {} bytes; the limit is {LONGEST_QUERY}", text.len());
        return Err(Error::input(message).hint("keep the part that describes what to find"));
    }
    let query = Query::new(text);
    if query.words.is_empty() {
        return Err(Error::input("the query has no words")
            .hint("give a name, a question or the text of an issue; punctuation is not indexed"));
    }
    let priors = Priors::new(&query);
    let chunks = view.totals().chunks;
    let lexical = |files| lexical::rank(view, &query, &priors, files);
    let (mut ranked, embedded) = match vectors {
        None => (lexical(k), None),
        Some(vectors) => {
            let nearest = || vectors.nearest(view, query.text, 10 * DEPTH);
            let (ranked, nearest) = rayon::join(|| lexical(k.max(DEPTH)), nearest);
            let nearest = nearest?;
            let share = (nearest.embedded > 0).then(|| nearest.embedded as f32 / chunks as f32);
            (fusion::fuse(view, &query, &priors, ranked, &nearest), share)
        }
    };
    ranked.truncate(k);
    Ok(Found { hits: ranked.into_iter().filter_map(|it| hit(view, it)).collect(), embedded })
}

/// Sorts chunks so that one file does not fill the top.
fn spread(mut ranked: Vec<Ranked>) -> Vec<Ranked> {
    sort(&mut ranked);
    let mut kept = FxHashMap::default();
    for it in &mut ranked {
        let share = kept.entry(it.file).or_insert(1.0);
        it.score *= *share;
        *share *= REPEAT;
    }
    sort(&mut ranked);
    ranked
}

fn sort(ranked: &mut [Ranked]) {
    ranked.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then_with(|| (a.file, a.chunk).cmp(&(b.file, b.chunk)))
    });
}

fn hit(view: &View, Ranked { file, chunk, score }: Ranked) -> Option<Hit> {
    let chunk = *view.chunks(file).get(chunk as usize)?;
    let symbol = chunk.definition.and_then(|id| {
        let facts = view.outline(file);
        Some(facts.qualified(facts.definition(id)?))
    });
    let path = view.file(file).path.clone();
    Some(Hit { path, line: chunk.first_line, last_line: chunk.last_line, symbol, score })
}
