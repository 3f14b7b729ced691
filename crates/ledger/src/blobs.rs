//! Large bodies, named by their hash.
//!
//! A body is cut by its content, and each chunk is kept once. A conversation that is sent again
//! with one more message therefore adds about one message.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use provost_core::id::Digest;
use provost_core::{Doing, Error, Result};
use zstd::bulk::Compressor;

use crate::Ledger;
use crate::cutter::{CHUNK_BYTES, Cutter};
use crate::db::{Db, Tx, values};

thread_local! {
    /// Setting one up costs more than compressing a chunk.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
}

/// Bodies on their way into the store.
pub(crate) type Bodies = BTreeMap<Digest, Arc<[u8]>>;

/// Stores those of `bodies` that are new.
///
/// A transaction does this once, and adds rows in the order of their hashes. So two that add the
/// same ones cannot each wait for the other.
pub(crate) fn put(tx: &Tx<'_>, bodies: &Bodies, cutter: &mut Cutter) -> Result<()> {
    let names = bodies.keys().map(|digest| digest.as_str().into());
    let known = tx.one_each("SELECT 1 FROM blobs WHERE digest = ?1", names, |_| ())?;
    let new = bodies.iter().zip(known).filter(|(_, known)| known.is_none());
    let new: Vec<_> = new.map(|((digest, body), _)| (digest, body, cutter.cut(body))).collect();
    let chunks = new.iter().flat_map(|(_, body, chunks)| {
        chunks.iter().map(|chunk| (&chunk.digest, &body[chunk.range.clone()]))
    });
    let numbers = put_chunks(tx, chunks.collect())?;
    for (digest, _, chunks) in &new {
        let list = chunks.iter().filter_map(|chunk| numbers.get(&chunk.digest));
        let list: Vec<u8> = list.flat_map(|number| number.to_be_bytes()).collect();
        let insert = "INSERT INTO blobs (digest, chunks) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        tx.send(insert, &values![digest.as_str(), &list[..]])?;
    }
    Ok(())
}

/// Returns the number of each.
fn put_chunks<'a>(
    tx: &Tx<'_>,
    mut chunks: BTreeMap<&'a Digest, &[u8]>,
) -> Result<BTreeMap<&'a Digest, i64>> {
    let mut numbers = BTreeMap::new();
    // The second round finds what the first has added.
    while !chunks.is_empty() {
        let names = chunks.keys().map(|digest| digest.as_str().into());
        let found =
            tx.one_each("SELECT number FROM chunks WHERE digest = ?1", names, |it| it.int(0))?;
        numbers.extend(chunks.keys().zip(found).filter_map(|(digest, it)| Some((*digest, it?))));
        chunks.retain(|digest, _| !numbers.contains_key(digest));
        for (digest, bytes) in &chunks {
            let packed = COMPRESSOR.with_borrow_mut(|it| it.compress(bytes)).doing("compress")?;
            let insert = "INSERT INTO chunks (digest, zstd) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            tx.send(insert, &values![digest.as_str(), &packed[..]])?;
        }
    }
    Ok(numbers)
}

/// The numbers in a blob's list of chunks.
pub(crate) fn numbers(list: &[u8]) -> impl Iterator<Item = i64> {
    list.as_chunks().0.iter().copied().map(i64::from_be_bytes)
}

/// The stored bytes, or `None` if any part of them is missing or unreadable.
fn get(db: &Db, digest: &Digest) -> Result<Option<Vec<u8>>> {
    let query = "SELECT chunks FROM blobs WHERE digest = ?1";
    let Some(list) = db.one(query, &values![digest.as_str()], |row| row.bytes(0).to_vec())? else {
        return Ok(None);
    };
    let query = "SELECT zstd FROM chunks WHERE number = ?1";
    let packed = db.one_each(query, numbers(&list).map(Into::into), |row| row.bytes(0).to_vec())?;
    Ok(packed.into_iter().try_fold(Vec::new(), |mut bytes, packed| {
        bytes.extend(zstd::bulk::decompress(&packed?, CHUNK_BYTES.2).ok()?);
        Some(bytes)
    }))
}

impl Ledger {
    /// The blob with this name, checked against it.
    pub fn blob(&self, digest: &Digest) -> Result<Vec<u8>> {
        self.intact_blob(digest)?.ok_or_else(|| {
            Error::machine(format!("the ledger's blob {digest} is missing or was changed"))
                .at(self.db.place(), None)
                .hint("`provost verify RUN` names the damage")
        })
    }

    /// The blob with this name, unless it is missing or its bytes have another hash.
    pub(crate) fn intact_blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>> {
        Ok(get(&self.db, digest)?.filter(|bytes| Digest::of(bytes) == *digest))
    }
}
