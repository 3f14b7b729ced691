//! The segments of an index as they are at one moment, and where each content is among them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxHashMap;

use super::segment::{self, Segment};
use crate::view::Key;

/// Where a content is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) segment: usize,
    pub(crate) content: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Shelf {
    pub(crate) segments: Vec<Segment>,
    places: FxHashMap<Key, Place>,
}

impl Shelf {
    /// Opens the segments in `folder`, and removes those that are plainly damaged.
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let mut shelf = Self::default();
        for path in files_ending(folder, segment::EXTENSION) {
            match Segment::open(&path) {
                Ok(Some(segment)) => shelf.segments.push(segment),
                Ok(None) => drop(fs::remove_file(path)),
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                    fs::remove_file(path)?;
                }
                // Another process has just merged it.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(cause),
            }
        }
        shelf.places.reserve(shelf.segments.iter().map(|it| it.contents().len()).sum());
        for (segment, open) in shelf.segments.iter().enumerate() {
            for (content, stored) in open.contents().iter().enumerate() {
                shelf.places.insert(stored.summary.key, Place { segment, content });
            }
        }
        Ok(shelf)
    }

    pub(crate) fn find(&self, key: Key) -> Option<Place> {
        self.places.get(&key).copied()
    }

    pub(crate) fn content(&self, place: Place) -> &segment::Content {
        &self.segments[place.segment].contents()[place.content]
    }

    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    /// Removes the segments in which a read met damage, and says whether there were any.
    pub(crate) fn drop_damaged(&self) -> bool {
        let damaged: Vec<_> = self.segments.iter().filter(|it| it.is_damaged()).collect();
        for segment in &damaged {
            let _ = fs::remove_file(&segment.path);
        }
        !damaged.is_empty()
    }
}

pub(super) fn files_ending(folder: &Path, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|own| own == extension))
}
