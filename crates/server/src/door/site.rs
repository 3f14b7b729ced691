//! Keeps other sites' pages from using a visitor's browser against the server.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;

use super::header;
use crate::problem::{Problem, Reply};

/// Checks `Host` and `Origin`. `url` is where people reach the server.
pub(super) fn check(request: &Request, url: &str) -> Reply<()> {
    let host = header(request, "host").unwrap_or_default().to_ascii_lowercase();
    if !is_ours(&host, url) {
        return Err(Problem::forbidden(format!("this server is not called `{host}`"))
            .hint("if it is, set `url` under [serve] in config.toml"));
    }
    let Some(origin) = request.headers().get("origin") else { return Ok(()) };
    let origin = String::from_utf8_lossy(origin.as_bytes()).to_ascii_lowercase();
    if origin == url || origin.split_once("://").is_some_and(|(_, site)| site == host) {
        return Ok(());
    }
    Err(Problem::forbidden(format!("a page of {origin} may not use this server")))
}

/// Another site can point a name of its own at this machine, but cannot be called by an address.
fn is_ours(host: &str, url: &str) -> bool {
    let name_of = |site: &str| site.parse::<Authority>().ok().map(|it| it.host().to_owned());
    let own = url.split_once("://").and_then(|(_, site)| name_of(site));
    name_of(host).filter(|_| !host.contains('@')).is_some_and(|name| {
        name == "localhost"
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || Some(name) == own
    })
}
