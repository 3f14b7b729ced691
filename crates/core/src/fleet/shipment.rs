//! Code that travels between the machines of a fleet, among the ledger's blobs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::Digest;

/// A file on its way, or one part of a large one. Each part has an event and a transaction of its
/// own, so no writer holds the ledger for long, and no blob is left that no event names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shipment {
    /// What the file is.
    pub contents: Contents,
    /// The parts that went ahead, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<Digest>,
    /// The file, or the rest of it.
    pub blob: Digest,
    /// The size of that blob.
    pub bytes: u64,
}

/// What a shipment holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contents {
    /// Bytes that a later shipment completes.
    Part,
    /// A git bundle. It may build on any before it.
    Bundle,
    /// A tar file of Git LFS files, each named by its hash.
    LargeFiles,
    /// What it takes to make a repository of the shipments before it.
    Outline,
}

impl Shipment {
    /// The blobs that it adds to the record.
    pub fn blobs(&self) -> Vec<&Digest> {
        vec![&self.blob]
    }

    /// All the blobs of its file, in order.
    pub fn parts(&self) -> impl Iterator<Item = &Digest> {
        self.after.iter().chain([&self.blob])
    }

    /// Stands for its whole file.
    pub fn name(&self) -> Digest {
        Digest::of(self.parts().map(Digest::as_str).collect::<String>())
    }
}

impl fmt::Display for Shipment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.contents {
            Contents::Part => "a part of a large file",
            Contents::Bundle => "a git bundle",
            Contents::LargeFiles => "Git LFS files",
            Contents::Outline => "the outline of the repository",
        };
        write!(f, "shipped {what}, {} bytes", self.bytes)
    }
}
