//! `provost serve`

use std::net::SocketAddr;
use std::path::PathBuf;

use provost_core::Result;
use provost_formats::serve::parse_address;
use provost_server::{Options, Server, TOKEN_VARIABLE, Voice};
use serde_json::json;

use crate::cli::{Context, Exit, block_on, interrupt};
use crate::{show, terminal};

/// Serve the HTTP API, and pages to watch and approve runs
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address or port; port 0 takes a free one [default: 127.0.0.1:6200]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// A repository that requests may name; may be repeated [default: this one]
    #[arg(long, value_name = "DIR")]
    repo: Vec<PathBuf>,
    /// Leave the runs that it starts to the machines that run `provost worker`
    #[arg(long)]
    fleet: bool,
    /// Print the OpenAPI document, and serve nothing
    #[arg(long)]
    openapi: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        if self.openapi {
            terminal::json(&provost_server::document());
            return Ok(Exit::Done);
        }
        let voice = Voice {
            warn: |text| terminal::err(show::note(text)),
            pull_request: show::markdown::of_pull_request,
        };
        let options = Options { listen: self.listen, repositories: self.repo, voice };
        block_on(async {
            let first = interrupt()?;
            let engine = match self.fleet {
                true => super::worker::for_fleet(&context.engine).await?,
                false => context.engine.clone(),
            };
            let server = Server::bind(engine, &context.dir, options).await?;
            announce(context, &server);
            let closing = async {
                first.await;
                // A second signal does not wait. It leaves what a crash does, which is taken up.
                if let Ok(second) = interrupt() {
                    tokio::spawn(async {
                        second.await;
                        std::process::exit(130)
                    });
                }
            };
            server.serve(closing).await.map(|()| Exit::Done)
        })
    }
}

fn announce(context: &Context, server: &Server) {
    let (url, address, token) = (server.url(), server.address(), server.made_token());
    if !address.ip().is_loopback() && !url.starts_with("https:") {
        terminal::err(show::note(
            "other machines can reach this server, and tokens cross the network in the clear; \
             put a proxy with TLS before it",
        ));
    }
    let names: Vec<_> = server.repositories().map(|it| it.name.as_str()).collect();
    let json = json!({ "url": url, "address": address, "token": token, "repositories": names });
    context.print(&json, || {
        let link = match token {
            Some(token) => format!("{url}/?token={token}"),
            None => format!("{url}/  (the token is in {TOKEN_VARIABLE})"),
        };
        format!("serving {}\n\n  open  {link}", terminal::inert(names.join(", ")))
    });
}
