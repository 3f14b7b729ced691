//! The ranking that needs no model: matching words, references, and what tests and docs point at.
//!
//! Files are ranked first, since the evidence for one is spread over its chunks.

use super::bm25::{Matches, scale_to_one};
use super::query::Query;
use super::role::{Priors, Role};
use super::{Ranked, references, spread, witnesses};
use crate::view::{FileId, View};

/// The most that a file gains, where the best match of words scores 1, if the query spells its
/// path, if it defines a symbol of the query, and if matching tests and documents point at it.
const SPELT: f32 = 0.3;
const DEFINED: f32 = 0.15;
const LENT: f32 = 0.1;

/// What a chunk gains, where the best of its file scores 1, if the query refers to it among other
/// things, and if it says nothing else.
const MENTIONED: f32 = 0.5;
const MEANT: f32 = 1.0;

/// How many files are weighed by their roles.
const CANDIDATES: usize = 1000;

/// The chunks of the best `files` files, best first.
pub(super) fn rank(view: &View, query: &Query, priors: &Priors, files: usize) -> Vec<Ranked> {
    let references = references::read(query.text);
    // A report mentions well-known symbols in passing. A question asks for them.
    let definers = || references::definers(view, &references, !query.is_question);
    let (matches, (paths, defined)) = rayon::join(
        || Matches::new(view, query),
        || (references::files(view, &references), definers()),
    );
    let mut spelt = vec![0.0; view.files().len()];
    for (FileId(file), _, share) in &paths {
        spelt[*file as usize] += share;
    }
    let emphasis = if query.is_question { 3.0 } else { 1.0 };

    let mut scores: Vec<f32> = view.ids().map(|file| matches.file(file)).collect();
    let lent = witnesses::votes(view, &matches, &leading(&scores, 100));
    let evidence = (lent.into_iter().map(|it| (it, LENT)))
        .chain(defined.iter().map(|(file, votes)| ((*file, *votes), emphasis * DEFINED)))
        .chain(view.ids().zip(spelt.iter().copied()).map(|it| (it, SPELT)));
    for ((FileId(file), votes), most) in evidence {
        scores[file as usize] += most * votes / (votes + 1.0);
    }
    let mut best = leading(&scores, files.max(CANDIDATES));
    for (file, score) in &mut best {
        // A file that a question spells is wanted, whatever its role.
        let is_wanted = query.is_question && spelt[file.0 as usize] >= 1.0;
        *score *= if is_wanted { 2.0 } else { priors.of(Role::of(view.file(*file))) };
    }
    best.sort_by(|a, b| b.1.total_cmp(&a.1));
    best.truncate(files);

    let gain = if query.text.contains(char::is_whitespace) { MENTIONED } else { MEANT };
    let mut ranked = Vec::new();
    for (file, score) in best {
        let own = paths.iter().filter(|(id, ..)| *id == file);
        let mut lines: Vec<_> = own.filter_map(|(_, reference, _)| reference.line).collect();
        if defined.contains_key(&file) {
            lines.extend(references::lines(view.outline(file), &references));
        }
        let shares = (0..).zip(shares(view, file, &matches, lines, gain)).filter(|it| it.1 > 0.0);
        ranked.extend(shares.map(|(chunk, share)| Ranked { file, chunk, score: score * share }));
    }
    spread(ranked)
}

/// The score of each chunk of a file as a share of the best. Those that hold `lines` have a gain.
fn shares(
    view: &View,
    file: FileId,
    matches: &Matches,
    mut lines: Vec<u32>,
    gain: f32,
) -> Vec<f32> {
    let mut scores = matches.chunks(file).to_vec();
    scale_to_one(&mut scores);
    if !lines.is_empty() {
        lines.sort_unstable();
        for (score, chunk) in scores.iter_mut().zip(view.chunks(file).iter()) {
            let next = lines.get(lines.partition_point(|line| *line < chunk.first_line));
            if next.is_some_and(|line| *line <= chunk.last_line) {
                *score += gain;
            }
        }
        scale_to_one(&mut scores);
    }
    // A file that was found by no word of its text is shown from its start.
    if !scores.is_empty() && scores.iter().all(|score| *score == 0.0) {
        scores[0] = 1.0;
    }
    scores
}

/// The `most` files with the best scores, best first.
fn leading(scores: &[f32], most: usize) -> Vec<(FileId, f32)> {
    let mut files: Vec<_> = (0..).map(FileId).zip(scores.iter().copied()).collect();
    files.retain(|(_, score)| *score > 0.0);
    files.sort_by(|a, b| b.1.total_cmp(&a.1));
    files.truncate(most);
    files
}
