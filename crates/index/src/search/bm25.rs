//! BM25 over whole files and over chunks, with the path and the defined names as fields.

use rustc_hash::FxHashMap;

use super::query::{Query, listed};
use crate::view::{FileId, View};

/// BM25's customary constants: how soon repeats stop counting, and how much length matters.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// How many repeats a word in a defined name is worth.
const NAME: f32 = 2.0;

/// What a word in the path adds, where the text can give 1.
const PATH: f32 = 0.5;

/// The part of a file's score that its best chunk decides.
const BEST_CHUNK: f32 = 0.35;

/// How well the words of a query match each file and each chunk. The best of each kind scores 1.
pub(super) struct Matches {
    files: Vec<f32>,
    chunks: Vec<f32>,
    /// Where the chunks of each file start, and then where the last ones end.
    starts: Vec<usize>,
}

impl Matches {
    pub(super) fn new(view: &View, query: &Query) -> Self {
        let all = view.files();
        let mut starts = vec![0];
        starts.extend(all.iter().scan(0, |end, file| {
            *end += file.chunks as usize;
            Some(*end)
        }));
        let mut files = vec![0.0; all.len()];
        let mut chunks = vec![0.0; starts[all.len()]];
        let total = view.totals().words.max(1) as f32;
        let (usual_file, usual_chunk) = (total / files.len() as f32, total / chunks.len() as f32);
        let test = listed("test");

        for (&(word, weight), in_paths) in query.words.iter().zip(paths_with(view, query)) {
            let postings = view.postings(word);
            let by_file = || postings.chunk_by(|a, b| a.file == b.file);
            let in_file = weight * rarity(by_file().count(), files.len());
            let in_chunk = weight * rarity(postings.len(), chunks.len());
            for postings in by_file() {
                let file = postings[0].file.0 as usize;
                let own = &mut chunks[starts[file]..starts[file + 1]];
                let (mut count, mut named) = (0.0, false);
                for posting in postings {
                    count += posting.count as f32;
                    named |= posting.named;
                    let length = posting.length as f32 / usual_chunk;
                    if let Some(score) = own.get_mut(posting.chunk as usize) {
                        *score += in_chunk * strength(posting.count as f32, length, posting.named);
                    }
                }
                files[file] +=
                    in_file * strength(count, all[file].words as f32 / usual_file, named);
            }
            let in_path = weight * PATH * rarity(in_paths.len(), files.len());
            // Every test has this word in its path, and a report that has it is not about them.
            let is_aside = !query.is_question && test.contains(&word);
            for file in in_paths.into_iter().filter(|it| !(is_aside && view.file(*it).is_test)) {
                files[file.0 as usize] += in_path;
            }
        }
        scale_to_one(&mut files);
        scale_to_one(&mut chunks);
        Self { files, chunks, starts }
    }

    /// The score of a file, as a whole and by its best chunk.
    pub(super) fn file(&self, file: FileId) -> f32 {
        (1.0 - BEST_CHUNK) * self.files[file.0 as usize] + BEST_CHUNK * self.best_chunk(file).1
    }

    pub(super) fn chunks(&self, FileId(file): FileId) -> &[f32] {
        &self.chunks[self.starts[file as usize]..self.starts[file as usize + 1]]
    }

    /// The position and the score of a file's best chunk.
    pub(super) fn best_chunk(&self, file: FileId) -> (usize, f32) {
        let chunks = self.chunks(file).iter().copied().enumerate();
        chunks.fold((0, 0.0), |best, chunk| if chunk.1 > best.1 { chunk } else { best })
    }
}

/// For each word of a query, the files that have it in their paths.
fn paths_with(view: &View, query: &Query) -> Vec<Vec<FileId>> {
    let positions: FxHashMap<_, _> = query.words.iter().map(|(word, _)| *word).zip(0..).collect();
    let mut found = vec![Vec::new(); query.words.len()];
    // The same few names make up most paths.
    let mut spellings = FxHashMap::default();
    let mut asked = |text, into: &mut Vec<usize>| {
        let words = spellings.entry(text).or_insert_with(|| listed(text));
        into.extend(words.iter().filter_map(|word| positions.get(word)));
    };
    // Neighbours share their folder, which is most of a path.
    let (mut last_folder, mut shared, mut own) = ("", 0, Vec::new());
    for id in view.ids() {
        let path = &*view.file(id).path;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        own.truncate(shared);
        if folder != last_folder {
            own.clear();
            folder.split('/').for_each(|name| asked(name, &mut own));
            (last_folder, shared) = (folder, own.len());
        }
        asked(name, &mut own);
        for &word in &own {
            if found[word].last() != Some(&id) {
                found[word].push(id);
            }
        }
    }
    found
}

/// From 0 to 1, how much a text is about a word, given its length as a multiple of the usual one.
fn strength(count: f32, length: f32, named: bool) -> f32 {
    let often = count / (1.0 - B + B * length) + NAME * f32::from(named);
    often / (often + K1)
}

/// The inverse document frequency of a word that `some` of `all` have. It is steeper than usual,
/// or the many common words of a long query would outvote its few rare ones.
fn rarity(some: usize, all: usize) -> f32 {
    ((all as f32 + 1.0) / (some as f32 + 0.5)).ln().powf(1.3)
}

pub(super) fn scale_to_one(scores: &mut [f32]) {
    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= best);
}
