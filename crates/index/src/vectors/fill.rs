//! Embeds the chunks of a view that have no vector yet, the most useful files first.
//!
//! Each batch is committed by itself, so a fill that is killed loses a second of work at most.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use provost_core::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::gist::{Gist, GistHash};
use super::model::BATCH;
use super::shelf::Shelf;
use super::{Space, files_by_key, row};
use crate::chunk::{Chunk, Lines};
use crate::language::Language;
use crate::view::{File, FileId, View};

/// How many files of other views a scan may have to pass over, beyond as many as its own.
const SPARE_FILES: usize = 500;

/// How far a fill has come, in chunks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Filled {
    /// Those that a search now compares.
    pub done: u64,
    /// All of the view's.
    pub total: u64,
    /// Those that this fill had the model read.
    pub computed: u64,
}

pub(super) struct Filler<'a> {
    pub(super) space: &'a Space,
    pub(super) view: &'a View,
    pub(super) stop: &'a AtomicBool,
    pub(super) progress: &'a (dyn Fn(Filled) + Sync),
    pub(super) threads: usize,
}

/// What the threads of a fill share.
struct Backlog {
    jobs: VecDeque<Job>,
    filled: Filled,
}

struct Job {
    /// Files with the same content.
    copies: Vec<FileId>,
    /// A job that another had claimed is put off once, and then done whatever the other does.
    was_put_off: bool,
}

impl Filler<'_> {
    pub(super) fn run(&self) -> Result<Filled> {
        match self.attempt() {
            Err(_) if Shelf::is_gone(&self.space.folder) => self.attempt(),
            result => result,
        }
    }

    fn attempt(&self) -> Result<Filled> {
        let backlog = self.backlog()?;
        (self.progress)(backlog.filled);
        let threads = self.threads.min(backlog.jobs.len());
        let backlog = Mutex::new(backlog);
        let work = || self.work(&backlog).inspect_err(|_| lock(&backlog).jobs.clear());
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            work()?;
            others.into_iter().try_for_each(|other| {
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        Ok(lock(&backlog).filled)
    }

    fn backlog(&self) -> Result<Backlog> {
        let shelf = Shelf::create(&self.space.folder)?;
        let mut missing = files_by_key(self.view);
        let total = missing.values().map(|copies| self.chunks_in(copies)).sum();
        let (mut done, mut foreign) = (0, Vec::new());
        shelf.scan(|key, rows| match missing.get(&key) {
            Some(copies) if self.view.file(copies[0]).chunks as usize == rows.len() => {
                done += self.chunks_in(copies);
                missing.remove(&key);
            }
            _ => foreign.push(key),
        })?;
        if foreign.len() > self.view.files().len() + SPARE_FILES {
            shelf.forget(&foreign)?;
        }
        let jobs = missing.into_values().map(|copies| Job { copies, was_put_off: false });
        let mut jobs: Vec<_> = jobs.collect();
        jobs.sort_by_cached_key(|job| job.copies.iter().map(|id| rank(self.view.file(*id))).min());
        Ok(Backlog { jobs: jobs.into(), filled: Filled { done, total, computed: 0 } })
    }

    fn work(&self, backlog: &Mutex<Backlog>) -> Result<()> {
        let shelf = Shelf::create(&self.space.folder)?;
        let next = || lock(backlog).jobs.pop_front().filter(|_| !self.is_stopped());
        let advance = |done, computed| {
            let filled = &mut lock(backlog).filled;
            filled.done += done;
            filled.computed += computed;
            (self.progress)(*filled);
        };
        while let Some(job) = next() {
            let claim = shelf.claim(self.view.file(job.copies[0]).key)?;
            if claim.is_none() && !job.was_put_off {
                lock(backlog).jobs.push_back(Job { was_put_off: true, ..job });
            } else if self.embed(&shelf, &job.copies, |computed| advance(0, computed))? {
                advance(self.chunks_in(&job.copies), 0);
            }
        }
        Ok(())
    }

    /// Whether the file is now whole on the shelf. It is not if it has changed since the view.
    fn embed(&self, shelf: &Shelf, copies: &[FileId], computed: impl Fn(u64)) -> Result<bool> {
        let Some(gists) = copies.iter().find_map(|id| self.gists(*id)) else { return Ok(false) };
        let hashes: Vec<GistHash> = gists.iter().map(Gist::hash).collect();
        let mut distinct: Vec<_> = hashes.iter().copied().zip(&gists).collect();
        distinct.sort_unstable_by_key(|(hash, _)| *hash);
        distinct.dedup_by_key(|(hash, _)| *hash);

        let mut rows = FxHashMap::default();
        for batch in distinct.chunks(BATCH) {
            if self.is_stopped() {
                return Ok(false);
            }
            let mut new = Vec::new();
            for (hash, gist) in batch {
                match shelf.gist(hash)? {
                    Some(row) => rows.extend([(*hash, row)]),
                    None => new.push((*hash, *gist)),
                }
            }
            let (hashes, gists): (Vec<_>, Vec<_>) = new.into_iter().unzip();
            let embeddings = self.space.model.embed(&gists)?;
            let new: Vec<_> = hashes.into_iter().zip(embeddings.iter().map(row::pack)).collect();
            shelf.put_gists(&new)?;
            computed(new.len() as u64);
            rows.extend(new);
        }
        let rows: Vec<_> = hashes.iter().map(|hash| rows[hash]).collect();
        shelf.put_file(self.view.file(copies[0]).key, &rows)?;
        Ok(true)
    }

    /// Each chunk after the name of its definition, which the later pieces of a long one lack.
    fn gists(&self, file: FileId) -> Option<Vec<Gist>> {
        let (text, chunks) = (self.view.text(file)?, self.view.chunks(file));
        let (lines, facts) = (Lines::new(&text), self.view.facts(file));
        let gist = |chunk: &Chunk| {
            let definition = chunk.definition.and_then(|id| facts.definitions.get(id.0 as usize));
            let name = definition.map_or("", |it| facts.string(it.name));
            Gist::of([name, lines.text(chunk.first_line, chunk.last_line)])
        };
        let is_whole = chunks.len() == self.view.file(file).chunks as usize;
        is_whole.then(|| chunks.iter().map(gist).collect())
    }

    fn chunks_in(&self, files: &[FileId]) -> u64 {
        files.iter().map(|id| u64::from(self.view.file(*id).chunks)).sum()
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// Code, then its manual, then its tests, then the rest; within each, what is nearer the root.
fn rank(file: &File) -> (u8, usize, &str) {
    let kind = match (file.language, file.is_test) {
        (Language::Text, _) => 3,
        (_, true) => 2,
        (Language::Markdown, false) => 1,
        (_, false) => 0,
    };
    (kind, file.path.matches('/').count(), &file.path)
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
