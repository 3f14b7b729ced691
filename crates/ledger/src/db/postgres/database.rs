//! Where the shared ledger is, and this process's connections to it.

use std::error::Error as _;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

use provost_core::{Doing, Error, Result};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::EVERYTHING;
use super::tls::Tls;
use crate::{PATIENCE, schema};

/// The variable that names the shared ledger.
pub const DATABASE_URL: &str = "PROVOST_DATABASE_URL";

/// How long the server may be silent before it counts as unreachable.
const UNHEARD: Duration = Duration::from_secs(10);

/// How long a server that was there before is waited for, as while it restarts.
const RESTART: Duration = Duration::from_secs(30);

/// How many unused connections are kept.
const SPARE: usize = 4;

/// Carries the traffic of all connections, so that any thread can wait on one, async or not.
static TRAFFIC: OnceLock<std::io::Result<Runtime>> = OnceLock::new();

/// A PostgreSQL database that holds a ledger. Its clones share their connections.
#[derive(Clone)]
pub struct Database(Arc<Inner>);

struct Inner {
    config: Config,
    tls: MakeRustlsConnect,
    /// The URL without its secrets.
    place: PathBuf,
    spare: Mutex<Vec<Arc<Client>>>,
    /// Set once it has been reached, and has today's tables.
    prepared: OnceLock<()>,
}

impl Database {
    /// Reads a URL as libpq does. It does not connect yet.
    pub fn parse(url: &str) -> Result<Self> {
        // The URL is not repeated: it may hold a password.
        let wrong = |why: &dyn fmt::Display| {
            Error::input(format!("{DATABASE_URL} is not a PostgreSQL URL: {why}"))
                .hint("write it as postgres://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full")
        };
        let url = url.trim();
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(wrong(&"it does not begin with postgres://"));
        }
        let (tls, url) = Tls::take_from(url)?;
        if has_stray_at(&url) {
            return Err(wrong(&"it has an @ in a name or a password").hint("write that as %40"));
        }
        let mut config: Config = url.parse().map_err(|cause| wrong(&in_words(&cause)))?;
        if config.get_hosts().is_empty() {
            return Err(wrong(&"it names no host"));
        }
        config
            .ssl_mode(tls.mode())
            .application_name("provost")
            .connect_timeout(UNHEARD)
            .tcp_user_timeout(UNHEARD)
            .keepalives_idle(UNHEARD / 2)
            .keepalives_interval(UNHEARD / 5);
        let (place, tls) = (place_of(&config), tls.connector()?);
        let (spare, prepared) = Default::default();
        Ok(Self(Arc::new(Inner { config, tls, place, spare, prepared })))
    }

    /// Its host, port and name.
    pub fn place(&self) -> &Path {
        &self.0.place
    }

    pub(super) fn client(&self) -> Result<Arc<Client>> {
        if let Some(client) = std::iter::from_fn(|| self.spare().pop()).find(|it| !it.is_closed()) {
            return Ok(client);
        }
        let began = Instant::now();
        let client = loop {
            match self.connect() {
                Err(_) if self.0.prepared.get().is_some() && began.elapsed() < RESTART => {
                    std::thread::sleep(Duration::from_millis(250));
                }
                connected => break connected?,
            }
        };
        if self.0.prepared.get().is_none() {
            futures::executor::block_on(self.migrate(&client))?;
            self.0.prepared.get_or_init(|| ());
        }
        Ok(client.into())
    }

    pub(super) fn give_back(&self, client: Arc<Client>) {
        let mut spare = self.spare();
        if spare.len() < SPARE {
            spare.push(client);
        }
    }

    fn spare(&self) -> MutexGuard<'_, Vec<Arc<Client>>> {
        self.0.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> Result<Client> {
        let start = || Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let traffic = TRAFFIC.get_or_init(start).as_ref().doing("start a thread")?;
        let (config, tls) = (self.0.config.clone(), self.0.tls.clone());
        // The server is to notice a machine that was cut off, too.
        let settings = format!(
            "SET lock_timeout = {}; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3;
             SET tcp_keepalives_count = 3",
            PATIENCE.as_millis()
        );
        let connect = async move {
            let (client, connection) = config.connect(tls).await?;
            tokio::spawn(connection);
            client.batch_execute(&settings).await.map(|()| client)
        };
        let (reply, answer) = mpsc::channel();
        traffic
            .spawn(async move { reply.send(tokio::time::timeout(UNHEARD, connect).await).is_ok() });
        match answer.recv() {
            Ok(Ok(connected)) => connected.map_err(|cause| self.failure(&cause)),
            _ => Err(self.fault("it does not answer")),
        }
    }

    async fn migrate(&self, client: &Client) -> Result<()> {
        let run = async |sql: &str| client.batch_execute(sql).await.map_err(|it| self.failure(&it));
        let format = async || match client.query_typed_one("SELECT number FROM format", &[]).await {
            Ok(row) => Ok(row.try_get::<_, i64>(0).unwrap_or_default() as usize),
            Err(cause) if cause.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(0),
            Err(cause) => Err(self.failure(&cause)),
        };
        if !schema::is_behind(format().await?, schema::POSTGRES, self.place())? {
            return Ok(());
        }
        run(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({EVERYTHING});
             CREATE TABLE IF NOT EXISTS format AS SELECT 0::bigint AS number"
        ))
        .await?;
        // Read again under the lock: another process may have been quicker.
        for (number, migration) in (1..).zip(schema::POSTGRES).skip(format().await?) {
            run(&format!("{migration}; UPDATE format SET number = {number}")).await?;
        }
        run("COMMIT").await
    }

    pub(super) fn failure(&self, cause: &tokio_postgres::Error) -> Error {
        let why = in_words(cause);
        let hint = match cause.code() {
            Some(&SqlState::INVALID_PASSWORD | &SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
                "check the user and the password in the URL, and the server's pg_hba.conf"
            }
            Some(&SqlState::INVALID_CATALOG_NAME) => "make it first, with `createdb`",
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => "make the user the owner of the database",
            Some(&SqlState::DUPLICATE_TABLE) => "give Provost a database of its own",
            Some(&SqlState::TOO_MANY_CONNECTIONS) => "raise the server's max_connections",
            _ if why.contains("certificate") => {
                "name the authority that signed its certificate with sslrootcert=FILE in the URL, \
                 and the host as that certificate does"
            }
            _ => return self.fault(why),
        };
        self.fault(why).hint(hint)
    }

    pub(super) fn fault(&self, why: impl fmt::Display) -> Error {
        Error::machine(format!("cannot use the ledger in PostgreSQL: {why}"))
            .at(self.place(), None)
            .hint(format!("check that the server is running, and that {DATABASE_URL} names it"))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.0.place).finish()
    }
}

/// The driver would take what follows such an `@` for the host, look that up, and show it.
fn has_stray_at(url: &str) -> bool {
    let is_in_query = |before: &str| before.split_once('?').is_some_and(|it| it.1.contains('='));
    url.split_once('@').is_some_and(|(before, after)| after.contains('@') || is_in_query(before))
}

fn place_of(config: &Config) -> PathBuf {
    let host = config.get_hosts().first().map(|host| match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    });
    let port = config.get_ports().first().unwrap_or(&5432);
    let name = config.get_dbname().or(config.get_user()).unwrap_or_default();
    format!("postgres://{}:{port}/{name}", host.unwrap_or_default()).into()
}

fn in_words(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
