//! The index as one tree sees it, at one moment. It shows nothing of any other tree.

mod census;
mod parts;

use std::fmt;
use std::sync::{Arc, OnceLock};

use provost_core::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::census::{Census, Flaw};
use crate::chunk::Chunk;
use crate::facts::{Facts, Mention};
use crate::language::{self, Language};
use crate::store::manifest::{Manifest, State};
use crate::store::segment::Row;
use crate::store::shelf::{Place, Shelf};
use crate::store::{Index, Observer};
use crate::tree::Tree;
use crate::words::Word;

/// A position in [`View::files`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// Names a content: some bytes, read as some language.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub [u8; 16]);

/// A file of a view.
#[derive(Debug, Clone)]
pub struct File {
    /// Its path from the top of the tree.
    pub path: String,
    /// Its content.
    pub key: Key,
    /// How it is read.
    pub language: Language,
    /// Whether its path is that of a test.
    pub is_test: bool,
    /// How many chunks it has.
    pub chunks: u32,
    /// How many words they have.
    pub words: u32,
    place: Place,
}

/// A word in a chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Posting {
    /// The chunk's file.
    pub file: FileId,
    /// Its position there.
    pub chunk: u32,
    /// How often it has the word.
    pub count: u32,
    /// How many words it has.
    pub length: u32,
    /// Whether the word is in a name that it defines.
    pub named: bool,
}

/// The size of a view.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    /// Its files.
    pub files: u64,
    /// Their chunks.
    pub chunks: u64,
    /// Their words.
    pub words: u64,
}

/// The index of one tree. It is cheap to clone, and loads each part when first asked for it.
#[derive(Clone)]
pub struct View(Arc<Shared>);

struct Shared {
    index: Index,
    tree: Tree,
    shelf: Shelf,
    files: Vec<File>,
    /// For each segment and each of its contents, the first file that has it.
    holders: Vec<Vec<Option<FileId>>>,
    /// For each file, the next one with the same content.
    twins: Vec<Option<FileId>>,
    facts: Vec<OnceLock<Arc<Facts>>>,
    outlines: Vec<OnceLock<Option<Arc<Facts>>>>,
    chunks: Vec<OnceLock<Arc<[Chunk]>>>,
    totals: Totals,
    census: Census,
    parsed: usize,
}

impl Key {
    /// The key of a file's bytes.
    pub fn of(language: Language, bytes: &[u8]) -> Self {
        let hash = Sha256::new().chain_update([language as u8]).chain_update(bytes).finalize();
        Self(std::array::from_fn(|at| hash[at]))
    }
}

impl View {
    /// Gives `None` if the shelf lacks some of the manifest's content.
    pub(crate) fn new(
        (index, tree): (&Index, &Tree),
        manifest: &Manifest,
        shelf: Shelf,
        parsed: usize,
    ) -> Option<Self> {
        let mut files = Vec::with_capacity(manifest.entries().count());
        let (mut totals, mut census) = (Totals::default(), Census::default());
        for (folder, entry) in manifest.entries() {
            let path = [folder, &entry.name].concat();
            match entry.state {
                State::Unread => return None,
                State::Hidden => {}
                State::Skipped(flaw) => census.skipped.entry(flaw).or_default().push(path),
                State::Stored(key) => {
                    let place = shelf.find(key)?;
                    let summary = shelf.content(place).summary;
                    if let Some(flaw) = summary.flaw {
                        census.partial.entry(flaw).or_default().push(path.clone());
                    }
                    let (language, is_test) = (Language::of(&path), language::is_test(&path));
                    let (chunks, words) = (summary.chunks, summary.words);
                    totals.files += 1;
                    totals.chunks += u64::from(chunks);
                    totals.words += u64::from(words);
                    files.push(File { path, key, language, is_test, chunks, words, place });
                }
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        let mut holders: Vec<_> =
            shelf.segments.iter().map(|segment| vec![None; segment.contents().len()]).collect();
        let mut twins = vec![None; files.len()];
        for (id, File { place, .. }) in files.iter().enumerate().rev() {
            twins[id] = holders[place.segment][place.content].replace(FileId(id as u32));
        }
        Some(Self(Arc::new(Shared {
            index: index.clone(),
            tree: tree.clone(),
            shelf,
            facts: vec![OnceLock::new(); files.len()],
            outlines: vec![OnceLock::new(); files.len()],
            chunks: vec![OnceLock::new(); files.len()],
            files,
            holders,
            twins,
            totals,
            census,
            parsed,
        })))
    }

    /// Asks a question. If that meets damage in the index, the damaged part is built anew, and the
    /// question is put again to a fresh view.
    pub fn ask<T>(&self, question: impl FnMut(&Self) -> T) -> Result<T> {
        self.ask_showing(&|_| (), question)
    }

    pub(crate) fn ask_showing<T>(
        &self,
        progress: Observer<'_>,
        mut question: impl FnMut(&Self) -> T,
    ) -> Result<T> {
        let mut view = self.clone();
        // Each round is rid of one segment at least.
        for _ in 0..self.0.shelf.segments.len() + 2 {
            let answer = question(&view);
            if !view.drop_damaged() {
                return Ok(answer);
            }
            view = self.0.index.refresh(&self.0.tree, progress)?;
        }
        Err(self.0.index.unmendable())
    }

    /// Removes the segments in which a read met damage, and says whether there were any.
    pub(crate) fn drop_damaged(&self) -> bool {
        self.0.shelf.drop_damaged()
    }

    /// Its files, in the order of their paths.
    pub fn files(&self) -> &[File] {
        &self.0.files
    }

    /// The ids of its files.
    pub fn ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.0.files.len() as u32).map(FileId)
    }

    /// One of its files.
    pub fn file(&self, id: FileId) -> &File {
        &self.0.files[id.0 as usize]
    }

    /// The file at a path.
    pub fn find(&self, path: &str) -> Option<FileId> {
        let at = self.0.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
        Some(FileId(at as u32))
    }

    /// The files in a folder, at any depth. The top is the empty path.
    pub fn under(&self, folder: &str) -> impl Iterator<Item = FileId> + use<> {
        let folder = folder.trim_end_matches('/');
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let first = self.0.files.partition_point(|file| file.path < prefix);
        let count = self.0.files[first..].partition_point(|file| file.path.starts_with(&prefix));
        (first as u32..(first + count) as u32).map(FileId)
    }

    /// The files that mention a name in some way, in order.
    pub fn mentioning(&self, how: Mention, name: &str) -> Vec<FileId> {
        let mut files = Vec::new();
        self.each_holder(Row::mention(how, name), |file, _| files.push(file));
        files.sort_unstable();
        files
    }

    /// The chunks that have a word. Those of one file are together and in order.
    pub fn postings(&self, word: Word) -> Vec<Posting> {
        let mut postings = Vec::new();
        self.each_holder(Row::word(word), |file, rows| {
            postings.extend(rows.iter().map(|&Row { chunk, count, length, named, .. }| Posting {
                file,
                chunk,
                count: count.into(),
                length: length.into(),
                named,
            }));
        });
        postings
    }

    /// Its size.
    pub fn totals(&self) -> Totals {
        self.0.totals
    }

    /// What it lacks.
    pub fn census(&self) -> &Census {
        &self.0.census
    }

    /// How many files had to be parsed to make it.
    pub fn parsed(&self) -> usize {
        self.0.parsed
    }

    fn each_holder(&self, term: u64, mut visit: impl FnMut(FileId, &[Row])) {
        for (segment, holders) in self.0.shelf.segments.iter().zip(&self.0.holders) {
            for rows in segment.rows(term).chunk_by(|one, other| one.content == other.content) {
                let first = holders.get(rows[0].content as usize).copied().flatten();
                for file in std::iter::successors(first, |file| self.0.twins[file.0 as usize]) {
                    visit(file, rows);
                }
            }
        }
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("View").field(&self.0.tree).field(&self.0.totals).finish()
    }
}
