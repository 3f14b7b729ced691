//! Small things that belong to no run, each under a key: tokens, projects, replies to repeat.

use jiff::{SignedDuration, Timestamp};
use provost_core::{Doing, Result};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Ledger, OrFault};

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
        body::<R>(&self.db, key).or_fault(&self.path)?.as_deref().map(decode).transpose()
    }

    /// The records whose keys begin with `prefix`, oldest first.
    pub fn records<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>> {
        let query = "SELECT key, body FROM records
                     WHERE kind = ?1 AND substr(key, 1, length(?2)) = ?2 AND expires > ?3
                     ORDER BY number";
        let wanted = params![R::KIND, prefix, Timestamp::now().as_second()];
        let rows: rusqlite::Result<Vec<(String, String)>> =
            self.db.prepare_cached(query).and_then(|mut query| {
                query.query_map(wanted, |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
            });
        let rows = rows.or_fault(&self.path)?.into_iter();
        rows.map(|(key, body)| Ok((key, decode(&body)?))).collect()
    }

    /// Adds, changes or removes the record under `key`, in a transaction that no other writer can
    /// enter. Nothing is stored if `change` fails.
    pub fn revise<R: Record, T>(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut Option<R>) -> Result<T>,
    ) -> Result<T> {
        let path = &self.path;
        let tx =
            self.db.transaction_with_behavior(TransactionBehavior::Immediate).or_fault(path)?;
        let old = body::<R>(&tx, key).or_fault(path)?;
        let mut record = old.as_deref().map(decode).transpose()?;
        let answer = change(&mut record)?;
        let new = record.as_ref().map(encode).transpose()?;
        if new != old {
            store::<R>(&tx, key, new.as_deref()).or_fault(path)?;
        }
        tx.commit().or_fault(path).map(|()| answer)
    }

    /// Adds a record whose key is the next number of its kind, and returns that number.
    pub fn add_record<R: Record>(&mut self, record: &R) -> Result<u64> {
        let (body, db) = (encode(record)?, &mut self.db);
        let mut add = || {
            let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let number = next_number::<R>(&tx)?;
            store::<R>(&tx, &number.to_string(), Some(&body))?;
            tx.commit().map(|()| number.cast_unsigned())
        };
        add().or_fault(&self.path)
    }
}

fn body<R: Record>(db: &Connection, key: &str) -> rusqlite::Result<Option<String>> {
    db.prepare_cached("SELECT body FROM records WHERE kind = ? AND key = ? AND expires > ?")?
        .query_row(params![R::KIND, key, Timestamp::now().as_second()], |row| row.get(0))
        .optional()
}

fn next_number<R: Record>(db: &Connection) -> rusqlite::Result<i64> {
    db.prepare_cached("SELECT coalesce(max(number), 0) + 1 FROM records WHERE kind = ?")?
        .query_row([R::KIND], |row| row.get(0))
}

fn store<R: Record>(db: &Connection, key: &str, body: Option<&str>) -> rusqlite::Result<()> {
    let Some(body) = body else {
        return db
            .execute("DELETE FROM records WHERE kind = ? AND key = ?", [R::KIND, key])
            .map(drop);
    };
    let (now, number) = (Timestamp::now().as_second(), next_number::<R>(db)?);
    let expires = R::LIFE.map_or(i64::MAX, |life| now + life.as_secs());
    db.prepare_cached("DELETE FROM records WHERE kind = ? AND expires <= ?")?
        .execute(params![R::KIND, now])?;
    let upsert = "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5)
                  ON CONFLICT (kind, key) DO UPDATE SET expires = ?4, body = ?5";
    db.prepare_cached(upsert)?.execute(params![R::KIND, number, key, expires, body])?;
    if let Some(most) = R::MOST {
        db.prepare_cached("DELETE FROM records WHERE kind = ? AND number < ?")?
            .execute(params![R::KIND, next_number::<R>(db)? - i64::from(most)])?;
    }
    Ok(())
}

fn encode<R: Record>(record: &R) -> Result<String> {
    serde_json::to_string(record).doing(format_args!("encode a record of the kind `{}`", R::KIND))
}

fn decode<R: Record>(body: &str) -> Result<R> {
    serde_json::from_str(body).doing(format_args!("read a record of the kind `{}`", R::KIND))
}
