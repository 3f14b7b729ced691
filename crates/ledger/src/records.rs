//! Small things that belong to no run, each under a key: tokens, projects, replies to repeat.

use jiff::{SignedDuration, Timestamp};
use provost_core::{Doing, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Ledger;
use crate::db::{Db, Lock, Tx, values};

/// A kind of record. It is a stored format: a field may be added with a default.
pub trait Record: Serialize + DeserializeOwned {
    /// The name that its records are stored under.
    const KIND: &str;
    /// How long one is kept after it was last changed.
    const LIFE: Option<SignedDuration> = None;
    /// How many are kept. The oldest makes room.
    const MOST: Option<u32> = None;
}

impl Ledger {
    /// The record under `key`.
    pub fn record<R: Record>(&self, key: &str) -> Result<Option<R>> {
        one(&self.db, key)
    }

    /// The records whose keys begin with `prefix`, oldest first.
    pub fn records<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>> {
        all(&self.db, prefix)
    }

    /// Adds, changes or removes the record under `key`, in a transaction that no other writer can
    /// enter. Nothing is stored if `change` fails.
    pub fn revise<R: Record, T>(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut Option<R>) -> Result<T>,
    ) -> Result<T> {
        revise(&self.db, key, change)
    }
}

impl crate::Append<'_> {
    /// The record under `key`, as this transaction sees it.
    pub fn record<R: Record>(&self, key: &str) -> Result<Option<R>> {
        one(&self.tx, key)
    }
}

pub(crate) fn one<R: Record>(db: &Db, key: &str) -> Result<Option<R>> {
    body::<R>(db, key)?.as_deref().map(decode).transpose()
}

pub(crate) fn all<R: Record>(db: &Db, prefix: &str) -> Result<Vec<(String, R)>> {
    let query = "SELECT key, body FROM records
                 WHERE kind = ?1 AND substr(key, 1, length(?2)) = ?2 AND expires > ?3
                 ORDER BY number";
    let wanted = values![R::KIND, prefix, Timestamp::now().as_second()];
    db.all(query, &wanted, |row| Ok((row.text(0), decode(&row.text(1))?)))?.into_iter().collect()
}

pub(crate) fn revise<R: Record, T>(
    db: &Db,
    key: &str,
    change: impl FnOnce(&mut Option<R>) -> Result<T>,
) -> Result<T> {
    let tx = db.write(Lock::On(R::KIND))?;
    let old = body::<R>(&tx, key)?;
    let mut record = old.as_deref().map(decode).transpose()?;
    let answer = change(&mut record)?;
    let new = record.as_ref().map(encode).transpose()?;
    if new != old {
        store::<R>(&tx, key, new.as_deref())?;
    }
    tx.commit().map(|()| answer)
}

fn body<R: Record>(db: &Db, key: &str) -> Result<Option<String>> {
    let query = "SELECT body FROM records WHERE kind = ?1 AND key = ?2 AND expires > ?3";
    db.one(query, &values![R::KIND, key, Timestamp::now().as_second()], |row| row.text(0))
}

fn next_number<R: Record>(db: &Db) -> Result<i64> {
    let query = "SELECT coalesce(max(number), 0) FROM records WHERE kind = ?1";
    Ok(db.one(query, &values![R::KIND], |row| row.int(0))?.unwrap_or_default() + 1)
}

fn store<R: Record>(tx: &Tx<'_>, key: &str, body: Option<&str>) -> Result<()> {
    let Some(body) = body else {
        return tx.send("DELETE FROM records WHERE kind = ?1 AND key = ?2", &values![R::KIND, key]);
    };
    let (now, number) = (Timestamp::now().as_second(), next_number::<R>(tx)?);
    let expires = R::LIFE.map_or(i64::MAX, |life| now + life.as_secs());
    tx.send("DELETE FROM records WHERE kind = ?1 AND expires <= ?2", &values![R::KIND, now])?;
    let upsert = "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5)
                  ON CONFLICT (kind, key) DO UPDATE SET expires = ?4, body = ?5";
    tx.send(upsert, &values![R::KIND, number, key, expires, body])?;
    if let Some(most) = R::MOST {
        let first = next_number::<R>(tx)? - i64::from(most);
        tx.send("DELETE FROM records WHERE kind = ?1 AND number < ?2", &values![R::KIND, first])?;
    }
    Ok(())
}

fn encode<R: Record>(record: &R) -> Result<String> {
    serde_json::to_string(record).doing(format_args!("encode a record of the kind `{}`", R::KIND))
}

fn decode<R: Record>(body: &str) -> Result<R> {
    serde_json::from_str(body).doing(format_args!("read a record of the kind `{}`", R::KIND))
}
