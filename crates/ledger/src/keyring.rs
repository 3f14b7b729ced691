//! Whose signatures count.
//!
//! A ledger's own key always does, and so do those that its user has pinned in `keys/trusted`. With
//! none pinned, a shared ledger also takes the keys of its members: the machines that have written
//! to it.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use provost_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::db::Db;
use crate::{Ledger, PrivateKey, PublicKey, Record, records};

/// A key that has written to a shared ledger. It is stored under that key, in hexadecimal.
#[derive(Serialize, Deserialize)]
struct Member {
    since: Timestamp,
}

impl Record for Member {
    const KIND: &str = "member";
}

pub(crate) struct Keyring {
    dir: PathBuf,
    own: OnceCell<PrivateKey>,
    pinned: OnceCell<Vec<PublicKey>>,
    /// Those that were found so far.
    members: RefCell<Vec<PublicKey>>,
}

impl Keyring {
    pub(crate) fn new(dir: PathBuf) -> Self {
        Self { dir, own: OnceCell::new(), pinned: OnceCell::new(), members: RefCell::default() }
    }

    pub(crate) fn with_own(self, key: PrivateKey) -> Self {
        Self { own: key.into(), ..self }
    }

    /// It is made on first use.
    pub(crate) fn own(&self) -> Result<&PrivateKey> {
        get_or_load(&self.own, || PrivateKey::open(&self.dir))
    }

    pub(crate) fn trusts(&self, db: &Db, key: &PublicKey) -> Result<bool> {
        Ok(self.knows(key)? || (self.takes_members(db)? && self.is_member(db, key)?))
    }

    /// Whether `key` counts by this machine's word, and not only by the ledger's.
    pub(crate) fn knows(&self, key: &PublicKey) -> Result<bool> {
        Ok(*key == self.own()?.public() || self.pinned()?.contains(key))
    }

    /// All keys that count.
    pub(crate) fn all(&self, db: &Db) -> Result<Vec<PublicKey>> {
        let mut all = [&[self.own()?.public()], &self.pinned()?[..]].concat();
        if self.takes_members(db)? {
            all.extend(
                records::all::<Member>(db, "")?.iter().filter_map(|it| PublicKey::parse(&it.0)),
            );
        }
        Ok(all)
    }

    /// Makes `key` a member, if the ledger is shared.
    pub(crate) fn admit(&self, db: &Db, key: &PublicKey) -> Result<()> {
        if !db.is_shared() || self.is_member(db, key)? {
            return Ok(());
        }
        records::revise(db, &key.hex(), |member| {
            member.get_or_insert(Member { since: Timestamp::now() });
            Ok(())
        })
    }

    fn takes_members(&self, db: &Db) -> Result<bool> {
        Ok(db.is_shared() && self.pinned()?.is_empty())
    }

    fn is_member(&self, db: &Db, key: &PublicKey) -> Result<bool> {
        let mut found = self.members.borrow_mut();
        if !found.contains(key) && records::one::<Member>(db, &key.hex())?.is_some() {
            found.push(key.clone());
        }
        Ok(found.contains(key))
    }

    fn pinned(&self) -> Result<&Vec<PublicKey>> {
        get_or_load(&self.pinned, || {
            let files = fs::read_dir(self.dir.join("trusted")).into_iter().flatten().flatten();
            let files = files.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
            files.map(|file| read_pinned(&file.path())).collect()
        })
    }
}

impl Ledger {
    /// The folder of the keys that count beside its own, one to a file.
    pub fn trusted_keys_dir(&self) -> PathBuf {
        self.keys.dir.join("trusted")
    }
}

fn read_pinned(file: &Path) -> Result<PublicKey> {
    fs::read_to_string(file).ok().as_deref().and_then(PublicKey::parse).ok_or_else(|| {
        Error::input("this is not an Ed25519 public key")
            .at(file, None)
            .hint("each file there holds what `provost key` prints on one machine")
    })
}

fn get_or_load<T>(cell: &OnceCell<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}
