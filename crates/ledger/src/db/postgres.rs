//! The store that machines share.
//!
//! Statements are pipelined: one whose answer nobody needs yet costs no round trip. Writers take
//! advisory locks by name, so that two runs never wait for each other.

mod database;
mod tls;

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::Arc;

use futures::executor::block_on;
use futures::future::{self, BoxFuture};
use futures::{FutureExt, TryStreamExt};
use provost_core::Result;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

pub use self::database::{DATABASE_URL, Database};
use super::{Lock, Value, values};

/// Every writer shares this lock, but for one that keeps all others out. Its number spells `provost`.
const EVERYTHING: i64 = 0x70_726f_766f_7374;

/// How long a writer may fall silent before the server ends it, so that a machine which is frozen
/// or cut off cannot hold up the others.
const SILENCE: &str = "SET LOCAL idle_in_transaction_session_timeout = '15s'";

/// How many statements may be under way at once.
const DEPTH: usize = 256;

type Pending = BoxFuture<'static, Result<Reply, tokio_postgres::Error>>;

pub(super) struct Reply {
    pub(super) rows: Vec<tokio_postgres::Row>,
    pub(super) changed: usize,
}

/// One connection, which is made anew if it breaks between transactions.
pub(crate) struct Session {
    database: Database,
    client: RefCell<Arc<Client>>,
    unanswered: RefCell<Vec<Pending>>,
    in_transaction: Cell<bool>,
    /// A statement of the open transaction has failed, so it cannot commit.
    is_spoiled: Cell<bool>,
}

impl Session {
    pub(super) fn open(database: &Database) -> Result<Self> {
        Ok(Self {
            client: database.client()?.into(),
            database: database.clone(),
            unanswered: RefCell::default(),
            in_transaction: false.into(),
            is_spoiled: false.into(),
        })
    }

    pub(super) fn place(&self) -> &Path {
        self.database.place()
    }

    pub(super) fn send(&self, sql: &str, values: &[Value<'_>]) -> Result<()> {
        if self.unanswered.borrow().len() >= DEPTH {
            self.settle()?;
        }
        self.unanswered.borrow_mut().push(self.start(sql, values)?);
        Ok(())
    }

    pub(super) fn ask(&self, sql: &str, values: &[Value<'_>]) -> Result<Reply> {
        let once = || {
            let pending = self.start(sql, values)?;
            self.settle()?;
            self.wait(pending)
        };
        once().or_else(|error| {
            // A read may simply be done again on a new connection, as after a restart.
            let is_read = !self.in_transaction.get() && sql.trim_start().starts_with("SELECT");
            let is_broken = || block_on(self.client.borrow().check_connection()).is_err();
            if is_read && is_broken() { once() } else { Err(error) }
        })
    }

    pub(super) fn ask_each<'v>(
        &self,
        sql: &str,
        keys: impl Iterator<Item = Value<'v>>,
    ) -> Result<Vec<Reply>> {
        let pending = keys.map(|key| self.start(sql, &[key])).collect::<Result<Vec<_>>>()?;
        self.settle()?;
        pending.into_iter().map(|pending| self.wait(pending)).collect()
    }

    pub(super) fn begin_writing(&self, lock: Lock<'_>) -> Result<()> {
        // Each statement then sees all that was committed before the lock was granted.
        self.begin("BEGIN ISOLATION LEVEL READ COMMITTED")?;
        match lock {
            Lock::All => self.send("SELECT pg_advisory_xact_lock(?1)", &values![EVERYTHING]),
            Lock::On(name) => {
                self.send(SILENCE, &[])?;
                self.send("SELECT pg_advisory_xact_lock_shared(?1)", &values![EVERYTHING])?;
                self.lock(name)
            }
        }
    }

    pub(super) fn begin_reading(&self) -> Result<()> {
        self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    pub(super) fn lock(&self, name: &str) -> Result<()> {
        self.send("SELECT pg_advisory_xact_lock(hashtextextended(?1, 0))", &values![name])
    }

    pub(super) fn end(&self, how: &str) -> Result<()> {
        if !self.in_transaction.get() {
            return Ok(());
        }
        let was_spoiled = self.is_spoiled.get();
        let ended = self.ask(how, &[]);
        self.in_transaction.set(false);
        // PostgreSQL answers the commit of such a transaction as if all were well.
        match ended {
            Ok(_) if was_spoiled => Err(self.database.fault("a transaction was rolled back")),
            ended => ended.map(drop),
        }
    }

    fn begin(&self, sql: &str) -> Result<()> {
        self.send(sql, &[])?;
        self.in_transaction.set(true);
        self.is_spoiled.set(false);
        Ok(())
    }

    /// Puts a statement on its way, behind all earlier ones.
    fn start(&self, sql: &str, values: &[Value<'_>]) -> Result<Pending> {
        if !self.in_transaction.get() && self.client.borrow().is_closed() {
            self.client.replace(self.database.client()?);
        }
        let (client, sql) = (Arc::clone(&self.client.borrow()), dialect(sql));
        let values: Vec<_> = values.iter().map(typed).collect();
        let mut pending = Box::pin(async move {
            let mut stream = Box::pin(client.query_typed_raw(&sql, values).await?);
            let rows = stream.as_mut().try_collect().await?;
            Ok(Reply { rows, changed: stream.rows_affected().unwrap_or_default() as usize })
        });
        // The first poll sends it.
        Ok(match pending.as_mut().now_or_never() {
            Some(reply) => future::ready(reply).boxed(),
            None => pending,
        })
    }

    fn settle(&self) -> Result<()> {
        self.unanswered.take().into_iter().try_for_each(|pending| self.wait(pending).map(drop))
    }

    fn wait(&self, pending: Pending) -> Result<Reply> {
        block_on(pending).map_err(|cause| {
            self.is_spoiled.set(true);
            self.database.failure(&cause)
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.database.give_back(Arc::clone(self.client.get_mut()));
    }
}

fn typed(value: &Value<'_>) -> (Box<dyn ToSql + Send + Sync>, Type) {
    match *value {
        Value::Int(number) => (Box::new(number), Type::INT8),
        Value::Flag(flag) => (Box::new(flag), Type::BOOL),
        // Its text cannot hold a NUL. JSON escapes one, so no hashed byte is touched.
        Value::Text(text) => (Box::new(text.map(|it| it.replace('\0', "\u{fffd}"))), Type::TEXT),
        Value::Bytes(bytes) => (Box::new(bytes.to_vec()), Type::BYTEA),
    }
}

fn dialect(sql: &str) -> String {
    let sql = sql.replace('?', "$").replace("nocase(", "lower(");
    let mut parts = sql.split("INDEXED BY ");
    let first = parts.next();
    let without_name =
        parts.map(|it| it.trim_start_matches(|it: char| it.is_alphabetic() || it == '_'));
    first.into_iter().chain(without_name).collect()
}
