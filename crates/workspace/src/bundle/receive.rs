//! Takes shipments into a git directory, each once.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use provost_core::fleet::{Contents, Shipment};
use provost_core::id::Digest;
use provost_core::{Doing, Result};

use super::large;
use crate::Store;
use crate::disk::{self, Lock, On};
use crate::git::Git;

/// A smaller bundle becomes loose objects, since every pack slows git down a little.
const SMALLEST_KEPT_PACK: u64 = 128 << 10;

/// Gives the blob of a name.
pub type ReadBlob<'a> = &'a dyn Fn(&Digest) -> Result<Vec<u8>>;

/// A git directory of Provost's own, and its list of the shipments that it has.
#[derive(Debug)]
pub(crate) struct Dock(pub(crate) PathBuf);

impl Store {
    /// Takes in those of `shipments` that it lacks. Several may do so at once.
    pub fn receive(&self, shipments: &[Shipment], read: ReadBlob<'_>) -> Result<()> {
        self.dock().receive(shipments, read)
    }

    pub(crate) fn dock(&self) -> Dock {
        Dock(self.git_dir.clone())
    }
}

impl Dock {
    pub(crate) fn receive(&self, shipments: &[Shipment], read: ReadBlob<'_>) -> Result<()> {
        let holds_code =
            |it: &&Shipment| !matches!(it.contents, Contents::Part | Contents::Outline);
        let is_lacking = |it: &&Shipment| !self.tick(it).exists();
        let lacking: Vec<_> = shipments.iter().filter(holds_code).filter(is_lacking).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let _lock = Lock::take(&self.0.join("shipments.lock"))?;
        for shipment in lacking.into_iter().filter(is_lacking) {
            let mut file = tempfile::tempfile_in(&self.0).on("create a file in", &self.0)?;
            for part in shipment.parts() {
                file.write_all(&read(part)?).on("write a file in", &self.0)?;
            }
            let bytes = file.stream_position().and_then(|end| file.rewind().map(|()| end));
            let bytes = bytes.on("read a file in", &self.0)?;
            match shipment.contents {
                Contents::LargeFiles => large::unpack(file, &self.0)?,
                _ => self.unbundle(file, bytes)?,
            }
            self.tick_off(shipment)?;
        }
        Ok(())
    }

    /// Notes that all of `shipment` is here.
    pub(crate) fn tick_off(&self, shipment: &Shipment) -> Result<()> {
        disk::write(&self.tick(shipment), "")
    }

    fn tick(&self, shipment: &Shipment) -> PathBuf {
        self.0.join("shipments").join(shipment.name().as_str())
    }

    /// `git bundle unbundle` would walk all history each time, and refuse one that is cut short.
    fn unbundle(&self, mut file: File, bytes: u64) -> Result<()> {
        const READING: &str = "read a git bundle";
        let mut start = 0;
        for line in BufReader::new(&file).split(b'\n') {
            let length = line.doing(READING)?.len() as u64;
            start += length + 1;
            if length == 0 {
                break;
            }
        }
        file.seek(SeekFrom::Start(start)).doing(READING)?;
        let take = match bytes < SMALLEST_KEPT_PACK {
            true => ["unpack-objects", "-q"],
            false => ["index-pack", "--stdin"],
        };
        Git::own(&self.0).args(take).reading(file).run().map(drop)
    }
}
