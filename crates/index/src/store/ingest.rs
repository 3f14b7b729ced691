//! Reads the files that have changed, and stores what is new, a batch at a time.

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use provost_core::Result;
use rustc_hash::FxHashSet;

use super::manifest::{Entry, Manifest, State};
use super::seal::seal;
use super::segment::{self, Record, Row, Summary};
use super::shelf::Shelf;
use super::{Index, Observer, Progress, is_settled};
use crate::chunk::{self, Cut, Occurrence};
use crate::extract;
use crate::facts::Facts;
use crate::language::Language;
use crate::tree::{Tree, text};
use crate::view::{Flaw, Key};

/// The bytes of files that go into one segment, which bounds the memory of a build.
const BATCH_BYTES: u64 = 12 << 20;

impl Index {
    /// Settles every file of `manifest`, and returns how many had to be parsed.
    pub(super) fn ingest(
        &self,
        tree: &Tree,
        manifest: &mut Manifest,
        progress: Observer<'_>,
    ) -> Result<usize> {
        let shelf = self.explain(Shelf::open(&self.folder))?;
        let mut due: Vec<(String, &mut Entry)> = manifest
            .entries_mut()
            .filter(|(_, entry)| !is_settled(entry.state, &shelf))
            .map(|(folder, entry)| ([folder, &entry.name].concat(), entry))
            .collect();
        let (total, done) = (due.len(), AtomicUsize::new(0));
        let claimed = Mutex::new(FxHashSet::default());
        let claim = |key| claimed.lock().unwrap_or_else(PoisonError::into_inner).insert(key);
        let (mut parsed, mut room) = (0, BATCH_BYTES);
        let batches = due.split_inclusive_mut(|(_, entry)| {
            let left = room.checked_sub(entry.bytes);
            room = left.unwrap_or(BATCH_BYTES);
            left.is_none()
        });
        for batch in batches {
            let paths: Vec<&str> = batch.iter().map(|(path, _)| path.as_str()).collect();
            let outcomes = tree.read_each(&paths, |path, bytes| {
                progress(Progress { done: done.fetch_add(1, Ordering::Relaxed) + 1, total });
                let (bytes, language) = (bytes?, Language::of(path));
                text::refusal(path, language, &bytes).map_or(Ok(()), Err)?;
                let key = Key::of(language, &bytes);
                let is_new = shelf.find(key).is_none() && claim(key);
                Ok((key, is_new.then(|| record(key, language, &bytes))))
            })?;
            let mut records = Vec::new();
            for ((_, entry), outcome) in batch.iter_mut().zip(outcomes) {
                entry.state = outcome.map_or_else(State::Skipped, |(key, record)| {
                    records.extend(record);
                    State::Stored(key)
                });
                // The cause may pass with no change to the file.
                entry.stamp.take_if(|_| entry.state == State::Skipped(Flaw::Unreadable));
            }
            parsed += records.len();
            self.explain(segment::write(&self.folder, records))?;
        }
        Ok(parsed)
    }
}

/// All that a content says, and what keeps that from being whole.
pub(crate) fn analyse(language: Language, bytes: &[u8]) -> (Facts, Cut, Option<Flaw>) {
    let (text, is_guessed) = text::decode(bytes);
    // One file that trips an extractor must not cost the whole project its index.
    let facts = catch_unwind(|| extract::facts(language, &text))
        .unwrap_or_else(|_| Facts { has_errors: true, ..extract::facts(language, "") });
    // Generated code is called like any other, but nobody searches for it.
    if text::is_generated(&text) {
        return (facts, Cut::default(), Some(Flaw::Generated));
    }
    let flaw = is_guessed.then_some(Flaw::NotUtf8).or(facts.has_errors.then_some(Flaw::Unparsable));
    let cut = chunk::cut(&text, &facts);
    (facts, cut, flaw)
}

fn record(key: Key, language: Language, bytes: &[u8]) -> Record {
    let (facts, cut, flaw) = analyse(language, bytes);
    let mentions = facts.mentions().into_iter();
    let mentions =
        mentions.map(|(how, name)| Row { term: Row::mention(how, name), ..Row::default() });
    let words = cut.postings.iter().map(|&(word, Occurrence { chunk, count, named })| {
        let length = cut.chunks[chunk as usize].words.try_into().unwrap_or(u16::MAX);
        Row { term: Row::word(word), content: 0, chunk, count, named, length }
    });
    Record {
        summary: Summary { key, chunks: cut.chunks.len() as u32, words: cut.words, flaw },
        sealed_facts: seal(&facts),
        sealed_chunks: seal(&cut.chunks),
        rows: mentions.chain(words).collect(),
    }
}
