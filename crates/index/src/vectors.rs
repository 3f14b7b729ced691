//! Search by meaning: a vector for each chunk, filled in behind the lexical index.
//!
//! A search uses the vectors that there are, and never waits for more.

mod behind;
mod bert;
mod fill;
mod gist;
mod model;
mod row;
mod shelf;
mod weights;
mod wordpiece;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use provost_core::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use self::behind::Behind;
pub use self::bert::WIDTH;
pub use self::fill::Filled;
use self::fill::Filler;
use self::gist::Gist;
pub use self::model::{Embedding, Model};
use self::row::Probe;
use self::shelf::Shelf;
use crate::view::{FileId, Key, View};

/// The vectors that one model gave the chunks of one index.
#[derive(Clone)]
pub struct Vectors {
    space: Arc<Space>,
    behind: Arc<Behind>,
}

/// A model, and the folder for its vectors.
struct Space {
    model: Model,
    folder: PathBuf,
}

/// A chunk that is near a text in meaning.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Near {
    /// Its file.
    pub file: FileId,
    /// Its position among the file's chunks.
    pub chunk: u32,
    /// The cosine between the two.
    pub score: f32,
}

/// What a scan found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Nearest {
    /// Nearest first.
    pub hits: Vec<Near>,
    /// How many of the view's chunks have a vector, and so were compared.
    pub embedded: u64,
    /// The files that those are of. A file has all of its vectors or none.
    pub files: FxHashSet<FileId>,
}

impl Vectors {
    /// The vectors of `model` in an index's folder. Nothing is written before a fill.
    pub fn open(index_folder: &Path, model: Model) -> Result<Self> {
        let folder = index_folder.join(format!("vectors-{:08x}", model.fingerprint()?));
        Ok(Self { space: Arc::new(Space { model, folder }), behind: Arc::default() })
    }

    /// The model, for texts that are not in the index.
    pub fn model(&self) -> &Model {
        &self.space.model
    }

    /// Embeds what `view` lacks, on every core, until all is done or `stop` is set.
    pub fn fill(
        &self,
        view: &View,
        stop: &AtomicBool,
        progress: &(dyn Fn(Filled) + Sync),
    ) -> Result<Filled> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Filler { space: &self.space, view, stop, progress, threads }.run()
    }

    /// Returns at once, and has one thread of the lowest priority embed what `view` lacks. A later
    /// view takes its place, and the thread ends with the last clone of these vectors.
    pub fn fill_behind(&self, view: &View) {
        self.behind.follow(&self.space, view);
    }

    /// The `n` chunks of `view` that are nearest to `text`, by an exact scan.
    pub fn nearest(&self, view: &View, text: &str, n: usize) -> Result<Nearest> {
        let gist = Gist::of([text]);
        let shelf = Shelf::existing(&self.space.folder).filter(|_| !gist.as_ref().is_empty());
        let Some(shelf) = shelf else { return Ok(Nearest::default()) };
        let probe = Probe::new(&self.space.model.embed(&[gist])?[0]);

        let files = files_by_key(view);
        let (mut hits, mut whole) = (Vec::new(), FxHashSet::default());
        let scanned = shelf.scan(|key, rows| {
            let copies = files.get(&key).into_iter().flatten();
            for &file in copies.filter(|id| view.file(**id).chunks as usize == rows.len()) {
                let near = |(chunk, row)| Near { file, chunk, score: probe.cosine(row) };
                hits.extend((0..).zip(rows).map(near));
                whole.insert(file);
            }
        });
        // The search then says that it is lexical, and the next fill starts over.
        if scanned.is_err() {
            return Ok(Nearest::default());
        }
        hits.retain(|near| near.score.is_finite());
        let embedded = hits.len() as u64;
        let order = |a: &Near, b: &Near| {
            b.score.total_cmp(&a.score).then((a.file.0, a.chunk).cmp(&(b.file.0, b.chunk)))
        };
        if n < hits.len() {
            hits.select_nth_unstable_by(n, order);
            hits.truncate(n);
        }
        hits.sort_unstable_by(order);
        Ok(Nearest { hits, embedded, files: whole })
    }
}

impl std::fmt::Debug for Vectors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Vectors").field(&self.space.folder).finish()
    }
}

/// The files that have chunks. Copies of a file share its key.
fn files_by_key(view: &View) -> FxHashMap<Key, Vec<FileId>> {
    let mut files = FxHashMap::<_, Vec<_>>::default();
    for id in view.ids().filter(|id| view.file(*id).chunks > 0) {
        files.entry(view.file(id).key).or_default().push(id);
    }
    files
}
