//! Internal to Provost: the HTTP API and the pages.
//!
//! It keeps nothing that the ledger lacks, so a run that it started is seen and steered from the
//! command line, and the other way round.

mod api;
mod app;
mod audited;
mod connections;
mod door;
mod driving;
mod extract;
mod health;
mod hooks;
mod metrics;
mod nightly;
mod openapi;
mod pages;
mod problem;
mod repositories;
mod routes;
mod tokens;
mod watching;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use provost_core::summary::Summary;
use provost_core::{Doing, Error, Result};
use provost_engine::Engine;
use tokio::net::TcpListener;

use self::app::{App, Shared};
use self::door::Door;
pub use self::pages::run_as_html;
use self::repositories::Repositories;
pub use self::repositories::Served;
pub use self::routes::document;
pub use self::tokens::{Holder, TOKEN_VARIABLE};

const USUAL_PORT: u16 = 6200;

/// How long a server that is closing waits for clients that take no more of their replies.
const LINGER: Duration = Duration::from_secs(10);

/// What the command line says. It wins over `[serve]`.
#[derive(Debug, Clone)]
pub struct Options {
    /// The address to listen on.
    pub listen: Option<SocketAddr>,
    /// Folders of the repositories to serve.
    pub repositories: Vec<PathBuf>,
    /// How it speaks outside of a reply.
    pub voice: Voice,
}

/// What the command line lends the server, so that both speak alike.
#[derive(Debug, Clone, Copy)]
pub struct Voice {
    /// Tells whoever runs the server of something that no request waits to hear.
    pub warn: fn(&str),
    /// Words the body of a run's pull request.
    pub pull_request: fn(&Summary) -> String,
}

/// A server that has its port, and has yet to answer.
pub struct Server {
    app: Shared,
    listener: TcpListener,
    address: SocketAddr,
    made_token: Option<String>,
}

impl Server {
    /// Takes the port. With no repository named anywhere, it serves the one around `dir`.
    pub async fn bind(engine: Engine, dir: &Path, options: Options) -> Result<Self> {
        let settings = engine.users_settings()?.serve;
        let folders = match (options.repositories, &settings.repositories[..]) {
            (named, _) if !named.is_empty() => named.iter().map(|it| dir.join(it)).collect(),
            (_, []) => vec![dir.to_owned()],
            (_, listed) => listed.iter().map(|it| in_home(&engine, it)).collect(),
        };
        let repositories = Repositories::around(&folders)?;

        let wanted = options.listen.or(settings.listen);
        let wanted = wanted.unwrap_or((Ipv4Addr::LOCALHOST, USUAL_PORT).into());
        let listener = TcpListener::bind(wanted).await.map_err(|cause| {
            Error::machine(format!("cannot listen on {wanted}: {cause}"))
                .hint("give another address with --listen; port 0 takes a free one")
        })?;
        let address = listener.local_addr().doing("find the server's port")?;
        let url = settings.url.clone().unwrap_or_else(|| match address.ip().is_unspecified() {
            true => format!("http://localhost:{}", address.port()),
            false => format!("http://{address}"),
        });

        let given =
            engine.env().get(TOKEN_VARIABLE).map(|it| it.trim()).filter(|it| !it.is_empty());
        let token = given.map_or_else(tokens::generate, |token| Ok(token.to_owned()))?;
        let door = Door::new(&token, address.port(), settings.rate)?;
        let made_token = given.is_none().then_some(token);
        let app = Arc::new(App::new(engine, settings, repositories, url, door, options.voice)?);
        Ok(Self { app, listener, address, made_token })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where people reach it.
    pub fn url(&self) -> &str {
        &self.app.url
    }

    /// The token that it made, for want of one in the environment.
    pub fn made_token(&self) -> Option<&str> {
        self.made_token.as_deref()
    }

    /// What it serves.
    pub fn repositories(&self) -> impl Iterator<Item = &Served> {
        self.app.repositories.iter()
    }

    /// Takes up the runs that an earlier server left, and answers until `interrupt`. Then it
    /// finishes the requests under way, and pauses its runs.
    pub async fn serve(self, interrupt: impl Future<Output = ()> + Send + 'static) -> Result<()> {
        let Self { app, listener, .. } = self;
        let router = routes::router(&app);
        let closing = app.closing.clone();
        tokio::spawn(async move {
            interrupt.await;
            closing.cancel();
        });
        driving::make_room();
        app.tell_subscribers().await?;
        app.audit_nightly();
        app.take_up_runs().await?;
        tokio::select! {
            () = connections::answer(listener, router, door::PATIENCE, &app.closing) => {}
            () = async { app.closing.cancelled().await; tokio::time::sleep(LINGER).await } => {}
        }
        app.drivers.close();
        app.drivers.wait().await;
        Ok(())
    }
}

/// A path from `config.toml`, which may begin with `~`.
fn in_home(engine: &Engine, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), engine.env().get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => path.to_owned(),
    }
}
