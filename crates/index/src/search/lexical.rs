//! The ranking that needs no model: matching words, references, and what tests and docs point at.

use rustc_hash::FxHashSet;

use super::bm25::{Matches, scale_to_one};
use super::query::Query;
use super::references::{self, Reference};
use super::role::{Priors, Role};
use super::{Ranked, knob, spread};
use crate::chunk::Lines;
use crate::view::{FileId, View};

/// The best chunks of the best `files` files, best first.
pub(super) fn rank(view: &View, query: &Query, priors: &Priors, files: usize) -> Vec<Ranked> {
    let matches = Matches::new(view, query);
    let references = references::read(query.text);
    let named = references::files(view, &references);

    let share = knob("chunk", 0.5);
    let matching = |id| (1.0 - share) * matches.file(id) + share * matches.best_chunk(id).1;
    let mut scores: Vec<f32> = view.ids().map(matching).collect();
    let role = |id| Role::of(view.file(id));
    let witnesses = leading(&scores, 100)
        .into_iter()
        .filter(|(id, _)| matches!(role(*id), Role::Test | Role::Prose | Role::History));
    let witnesses = witnesses.take(knob("wit", 6.0) as usize);
    let lent = lent(view, &matches, witnesses);
    let mut defined = vec![0.0; scores.len()];
    for (id, votes) in references::definers(view, &references) {
        defined[id.0 as usize] = votes;
    }
    let mut spelt = vec![0.0; scores.len()];
    for (id, _, share) in &named {
        spelt[id.0 as usize] += share;
    }
    let (wl, wd, ws) = (knob("lent", 0.15), knob("def", 0.2), knob("spelt", 0.3));
    for (at, score) in scores.iter_mut().enumerate() {
        let votes = |votes: f32| votes / (votes + 1.0);
        *score += wl * votes(lent[at]) + wd * votes(defined[at]) + ws * votes(spelt[at]);
    }
    let mut best = leading(&scores, files.saturating_mul(20));
    for (id, score) in &mut best {
        // A file that a question names is wanted, whatever it is.
        let is_wanted = query.is_question && spelt[id.0 as usize] >= 1.0;
        *score *= if is_wanted { 2.0 } else { priors.of(role(*id)) };
    }
    best.sort_by(|a, b| b.1.total_cmp(&a.1));
    best.truncate(files);

    let symbols = references.iter().flat_map(Reference::symbols).copied().collect();
    let mut ranked = Vec::new();
    for (file, score) in best {
        let lines = named.iter().filter(|(id, ..)| *id == file).filter_map(|(_, it, _)| it.line);
        let symbols = (defined[file.0 as usize] > 0.0).then_some(&symbols);
        let chunks = chunks(view, file, &matches, symbols, &lines.collect::<Vec<_>>());
        // A file that matches by its path alone is shown from its start.
        let chunks = (0..).zip(chunks).filter(|&(chunk, share)| {
            share > 0.0 || chunk == 0 && matches.best_chunk(file).1 == 0.0
        });
        ranked.extend(chunks.map(|(chunk, share)| Ranked {
            file,
            chunk,
            score: score * if share > 0.0 { share } else { 1.0 },
        }));
    }
    spread(ranked)
}

/// The votes of tests and documents for the code that their best chunks speak of.
fn lent(
    view: &View,
    matches: &Matches,
    witnesses: impl Iterator<Item = (FileId, f32)>,
) -> Vec<f32> {
    let mut lent = vec![0.0; view.files().len()];
    for (witness, score) in witnesses {
        let chunk = view.chunks(witness).get(matches.best_chunk(witness).0).copied();
        let Some((chunk, text)) = chunk.zip(view.text(witness)) else { continue };
        let references =
            references::read(Lines::new(&text).text(chunk.first_line, chunk.last_line));
        for (file, votes) in references::definers(view, &references) {
            if file != witness {
                lent[file.0 as usize] += score * votes.min(1.0);
            }
        }
        let wi = knob("imports", 0.0);
        if wi > 0.0 {
            let facts = view.facts(witness);
            let names: Vec<String> = facts
                .imports()
                .map(|(_, it)| {
                    let mut w = facts.words(it);
                    if w.len() > 1 {
                        w.rotate_left(1);
                    }
                    format!("{} ", w.join("."))
                })
                .collect();
            let names = format!("\n{}", names.concat());
            let references = references::read(&names);
            let mut files = references::definers(view, &references);
            for (file, _, share) in references::files(view, &references) {
                *files.entry(file).or_default() += share;
            }
            let n = files.values().map(|v| v.min(1.0)).sum::<f32>().max(1.0).sqrt();
            for (file, votes) in files {
                lent[file.0 as usize] += wi * score * votes.min(1.0) / n;
            }
        }
    }
    lent
}

/// The score of each chunk of a file, as a share of the best. Those that define one of `symbols` or
/// hold one of `lines` are favoured.
fn chunks(
    view: &View,
    file: FileId,
    matches: &Matches,
    symbols: Option<&FxHashSet<&str>>,
    lines: &[u32],
) -> Vec<f32> {
    let mut scores = matches.chunks(file).to_vec();
    scale_to_one(&mut scores);
    let mut lines = lines.to_vec();
    if let Some(symbols) = symbols {
        let facts = view.facts(file);
        let meant = facts.definitions.iter().filter(|it| symbols.contains(facts.string(it.name)));
        lines.extend(meant.map(|it| it.line));
    }
    if !lines.is_empty() {
        lines.sort_unstable();
        for (score, chunk) in scores.iter_mut().zip(view.chunks(file).iter()) {
            let next = lines.get(lines.partition_point(|line| *line < chunk.first_line));
            if next.is_some_and(|line| *line <= chunk.last_line) {
                *score += 0.5;
            }
        }
        scale_to_one(&mut scores);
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
