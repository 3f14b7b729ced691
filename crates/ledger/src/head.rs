//! The signed end of a run's chain, which vouches for every event before it.

use provost_core::id::{Digest, RunId};
use provost_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::db::{Db, Tx, values};
use crate::key::{PrivateKey, PublicKey};

/// An event's place in a chain.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// Its number; 0 before the first.
    pub seq: u64,
    /// The hash of its bytes.
    pub hash: Option<Digest>,
}

/// A run's last link, with a signature. Nothing in it is to be believed before [`Self::signer`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) run_id: RunId,
    #[serde(flatten)]
    pub(crate) link: Link,
    public_key: String,
    signature: String,
}

impl Head {
    pub(crate) fn sign(run_id: RunId, link: Link, key: &PrivateKey) -> Self {
        let signature = key.sign(message(&run_id, &link).as_bytes());
        Self { run_id, link, public_key: key.public().hex(), signature }
    }

    /// The key that it names, if that key did sign it.
    pub(crate) fn signer(&self) -> Option<PublicKey> {
        let message = message(&self.run_id, &self.link);
        PublicKey::parse(&self.public_key)
            .filter(|key| key.signed(message.as_bytes(), &self.signature))
    }

    /// The number of the run's row, and its head.
    pub(crate) fn load(db: &Db, run: &RunId) -> Result<(i64, Self)> {
        let none = || Error::machine(format!("the ledger has no run {run}")).at(db.place(), None);
        Self::find(db, run)?.ok_or_else(none)
    }

    pub(crate) fn find(db: &Db, run: &RunId) -> Result<Option<(i64, Self)>> {
        let query =
            "SELECT number, head_seq, head_hash, public_key, signature FROM runs WHERE id = ?1";
        db.one(query, &values![run], |row| {
            let hash = row.maybe_bytes(2).map(|_| Digest::new(row.text(2)));
            let (link, run_id) = (Link { seq: row.count(1), hash }, run.clone());
            (row.int(0), Self { run_id, link, public_key: row.text(3), signature: row.text(4) })
        })
    }

    pub(crate) fn store(&self, tx: &Tx<'_>) -> Result<()> {
        let update =
            "UPDATE runs SET head_seq = ?1, head_hash = ?2, public_key = ?3, signature = ?4
                      WHERE id = ?5";
        let Self { run_id, link, public_key, signature } = self;
        let hash = link.hash.as_ref().map(Digest::as_str);
        tx.send(update, &values![link.seq, hash, public_key, signature, run_id])
    }
}

/// Its first line keeps a head's signature from passing for that of anything else.
fn message(run: &RunId, link: &Link) -> String {
    let hash = link.hash.as_ref().map_or("", Digest::as_str);
    format!("provost-head-v1\n{run}\n{}\n{hash}\n", link.seq)
}
