//! Code that travels between the machines of a fleet, as a git bundle among the ledger's blobs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::Digest;

/// One bundle.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shipment {
    /// The blob.
    pub bundle: Digest,
    /// Its size.
    pub bytes: u64,
}

impl Shipment {
    /// The blobs that it names.
    pub fn blobs(&self) -> Vec<&Digest> {
        vec![&self.bundle]
    }
}

impl fmt::Display for Shipment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shipped {} bytes of code", self.bytes)
    }
}
