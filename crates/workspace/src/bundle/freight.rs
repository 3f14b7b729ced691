//! Cuts packed files into shipments of a bounded size.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek};

use provost_core::fleet::{Contents, Shipment};
use provost_core::id::Digest;
use provost_core::mask::Blob;
use provost_core::{Doing, Error, Result};

use super::Dock;
use crate::Store;

/// The most that one transaction of the ledger has to take.
const PART_BYTES: u64 = 4 << 20;

/// The largest bundle, and the most of LFS files at one time.
const MOST_BYTES: u64 = 2 << 30;

/// Files that wait on the disk, and are read one shipment at a time.
#[derive(Debug)]
pub struct Freight {
    dock: Dock,
    /// Each with the number of its bytes that are left.
    files: VecDeque<(Contents, File, u64)>,
    /// The parts of the first that have been read.
    ahead: Vec<Digest>,
}

impl Freight {
    pub(super) fn of(store: &Store) -> Self {
        Self { dock: store.dock(), files: VecDeque::new(), ahead: Vec::new() }
    }

    pub(super) fn add(&mut self, contents: Contents, mut file: File) -> Result<()> {
        let bytes = file.stream_position().doing("measure packed code")?;
        check_size(bytes)?;
        file.rewind().doing("read packed code")?;
        self.files.push_back((contents, file, bytes));
        Ok(())
    }

    /// Whether what is left is small enough to go in one transaction.
    pub fn is_light(&self) -> bool {
        self.files.iter().map(|(.., left)| left).sum::<u64>() <= PART_BYTES
    }

    fn cut(&mut self, (contents, file, left): (Contents, File, u64)) -> Result<(Shipment, Blob)> {
        let (bytes, mut part) = (left.min(PART_BYTES), Vec::new());
        (&file).take(bytes).read_to_end(&mut part).doing("read packed code")?;
        let part = Blob::packed(part);
        let blob = part.digest().clone();
        if bytes < left {
            self.files.push_front((contents, file, left - bytes));
            self.ahead.push(blob.clone());
            return Ok((
                Shipment { contents: Contents::Part, after: Vec::new(), blob, bytes },
                part,
            ));
        }
        let shipment = Shipment { contents, after: std::mem::take(&mut self.ahead), blob, bytes };
        // What was packed here need never be fetched here.
        self.dock.tick_off(&shipment)?;
        Ok((shipment, part))
    }
}

impl Iterator for Freight {
    type Item = Result<(Shipment, Blob)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.files.pop_front().map(|file| self.cut(file))
    }
}

pub(super) fn check_size(bytes: u64) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    let (size, most) = (bytes.div_ceil(1 << 20), MOST_BYTES >> 20);
    Err(Error::input(format!("{size} MiB of files would have to travel, and a fleet takes {most}"))
        .hint("keep large files out of git, and have the lane's `setup` fetch or build them"))
}
