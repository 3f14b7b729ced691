//! Keeps segments few, and frees the content that no tree has any more.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use provost_core::Result;
use rustc_hash::FxHashSet;

use super::manifest::{self, Manifest};
use super::segment::{self, Segment};
use super::shelf::{Shelf, files_ending};
use super::{DRAFT, Index};
use crate::view::Key;

/// Merging segments below this size is quick enough to do in passing.
const SMALL_BYTES: u64 = 512 << 10;
const MOST_SMALL: usize = 8;

impl Index {
    /// Frees all that only vanished folders, older versions of files and commits without a snapshot
    /// needed, and returns the bytes freed. An index that no tree needs is removed.
    pub fn collect(&self) -> Result<u64> {
        let _turn = self.explain(self.take_turn(&|_| ()))?;
        let before = self.bytes();
        self.explain(self.sweep(None))?;
        if files_ending(&self.folder, manifest::EXTENSION).next().is_none() {
            self.explain(fs::remove_dir_all(&self.folder))?;
        }
        Ok(before.saturating_sub(self.bytes()))
    }

    /// The room that it takes on the disk.
    pub fn bytes(&self) -> u64 {
        let (mut bytes, mut folders) = (0, vec![self.folder.to_path_buf()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                match entry.metadata() {
                    Ok(found) if found.is_dir() => folders.push(entry.path()),
                    found => bytes += found.map_or(0, |found| found.len()),
                }
            }
        }
        bytes
    }

    /// Opens the shelf after a write, first merging its small segments if they have piled up.
    pub(super) fn tidy(&self, current: &Manifest) -> io::Result<Shelf> {
        let shelf = Shelf::open(&self.folder)?;
        let small: Vec<_> = shelf.segments.iter().filter(|it| it.bytes < SMALL_BYTES).collect();
        if small.len() <= MOST_SMALL {
            return Ok(shelf);
        }
        // With damage among them they stay as they are, until a question meets it.
        if self.rewrite(&small, |_| true)? && shelf.len() > 2 * current.keys().count() {
            self.sweep(Some(current))?;
        }
        Shelf::open(&self.folder)
    }

    /// Drops unused content. In passing, beside a `current` tree, it rewrites only the segments
    /// that are mostly unused.
    fn sweep(&self, current: Option<&Manifest>) -> io::Result<()> {
        let mut used: FxHashSet<Key> = current.into_iter().flat_map(Manifest::keys).collect();
        for file in files_ending(&self.folder, manifest::EXTENSION) {
            match Manifest::load(&file).filter(is_wanted) {
                Some(manifest) => used.extend(manifest.keys()),
                None => fs::remove_file(file)?,
            }
        }
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.file_name().as_bytes().starts_with(DRAFT.as_bytes()) {
                fs::remove_file(entry.path())?;
            }
        }
        for segment in &Shelf::open(&self.folder)?.segments {
            let contents = segment.contents();
            let unused = contents.iter().filter(|it| !used.contains(&it.summary.key)).count();
            let tolerated = if current.is_some() { contents.len() / 2 } else { 0 };
            if unused > tolerated
                && !self.rewrite(&[segment], |key| used.contains(&key))?
                && current.is_none()
            {
                remove(&segment.path)?;
            }
        }
        Ok(())
    }

    /// Replaces segments by one with the contents that are `wanted`, unless one of them is damaged.
    fn rewrite(&self, segments: &[&Segment], wanted: impl Fn(Key) -> bool) -> io::Result<bool> {
        let mut kept = Vec::new();
        for segment in segments {
            let Some(records) = segment.records() else { return Ok(false) };
            kept.extend(records.into_iter().filter(|record| wanted(record.summary.key)));
        }
        segment::write(&self.folder, kept)?;
        segments.iter().try_for_each(|segment| remove(&segment.path))?;
        Ok(true)
    }
}

fn is_wanted(manifest: &Manifest) -> bool {
    Path::new(OsStr::from_bytes(&manifest.root)).is_dir()
        && (manifest.commit.is_none() || manifest.is_snapshot)
}

/// A reader that met damage may have removed the segment already.
fn remove(segment: &Path) -> io::Result<()> {
    fs::remove_file(segment).or_else(|cause| if segment.exists() { Err(cause) } else { Ok(()) })
}
