//! Tests and documents often have the words of a query where the code has not. Those that match
//! best vote for the code that they are about.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::bm25::Matches;
use super::references;
use super::role::Role;
use crate::chunk::Lines;
use crate::view::{File, FileId, View};

/// How many tests and documents are heard.
const MOST: usize = 6;

/// The vote for the file that a witness is named after, beside at most 1 for a symbol that it uses.
const NAMESAKE: f32 = 2.0;

/// The votes of the first tests and documents among `leading`, each scaled by its score.
pub(super) fn votes(
    view: &View,
    matches: &Matches,
    leading: &[(FileId, f32)],
) -> BTreeMap<FileId, f32> {
    let is_witness = |file| matches!(Role::of(file), Role::Test | Role::Prose | Role::History);
    let witnesses = leading.iter().filter(|(file, _)| is_witness(view.file(*file))).take(MOST);
    let code = view.ids().zip(view.files()).filter(|(_, it)| it.language.is_code() && !it.is_test);
    let code: Vec<_> = code.map(|(id, file)| (id, stem(file))).collect();

    let hear = |&(file, score): &(FileId, f32)| {
        (file, score, used(view, file, matches.best_chunk(file).0))
    };
    let heard: Vec<_> = Vec::from_iter(witnesses).into_par_iter().map(hear).collect();

    let mut votes = BTreeMap::new();
    for (witness, score, used) in heard {
        let subject = subject(stem(view.file(witness)));
        let namesakes: Vec<_> = code.iter().filter(|(_, stem)| *stem == subject).collect();
        let named = namesakes.iter().map(|(file, _)| (*file, NAMESAKE / namesakes.len() as f32));
        let used = used.unwrap_or_default();
        for (file, vote) in named.chain(used.into_iter().map(|(file, vote)| (file, vote.min(1.0))))
        {
            if file != witness {
                *votes.entry(file).or_default() += score * vote;
            }
        }
    }
    votes
}

/// The files that define the symbols of a chunk.
fn used(view: &View, file: FileId, chunk: usize) -> Option<BTreeMap<FileId, f32>> {
    let (chunk, text) = (*view.chunks(file).get(chunk)?, view.text(file)?);
    let text = Lines::new(&text).text(chunk.first_line, chunk.last_line);
    Some(references::definers(view, &references::read(text), true))
}

/// A file's name up to its first dot.
fn stem(file: &File) -> &str {
    let name = file.path.rsplit_once('/').map_or(&*file.path, |(_, name)| name);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// The name of a test without what marks it as one.
fn subject(stem: &str) -> &str {
    let endings = ["_test", "_tests", "_unittest", "Test", "Tests"];
    let unmarked = endings.iter().find_map(|ending| stem.strip_suffix(ending));
    stem.strip_prefix("test_").or(unmarked).unwrap_or(stem)
}
