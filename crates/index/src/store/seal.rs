//! Stored bytes carry a checksum, which also covers the code that wrote them.
//!
//! So a torn write, a flipped bit and another release's format all look alike, and nothing has to
//! be synced to the disk.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::VERSION;

/// A quick hash that is the same in every process.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// A value's bytes, with their checksum.
pub(crate) fn seal(value: &impl Serialize) -> Vec<u8> {
    // Only a sequence of unknown length can fail, and then the value would not unseal.
    let mut bytes = postcard::to_stdvec(value).unwrap_or_default();
    bytes.extend(checksum(&bytes));
    bytes
}

/// The bytes that were sealed, unless they are damaged.
pub(crate) fn intact(sealed: &[u8]) -> Option<&[u8]> {
    let (bytes, sum) = sealed.split_last_chunk()?;
    (checksum(bytes) == *sum).then_some(bytes)
}

/// The value that was sealed, unless it is damaged.
pub(crate) fn unseal<T: DeserializeOwned>(sealed: &[u8]) -> Option<T> {
    postcard::from_bytes(intact(sealed)?).ok()
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    fingerprint((VERSION, bytes)).to_le_bytes()
}
