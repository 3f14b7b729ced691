//! The `[serve]` table, which counts only in the user's own `config.toml`.

mod webhooks;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::civil::Time;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

pub use self::webhooks::{HookName, Inbound, Outbound, Scheme, Topic};

/// How `provost serve` is reached, and what it serves.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServeSettings {
    /// The address to listen on.
    #[serde(deserialize_with = "address")]
    pub listen: Option<SocketAddr>,
    /// Where people reach it, such as `https://provost.example.com` behind a proxy.
    #[serde(deserialize_with = "origin")]
    pub url: Option<String>,
    /// The repositories that requests may name.
    pub repositories: Vec<PathBuf>,
    /// Whether a write may come without an idempotency key, and a start without a passport.
    pub old_clients: bool,
    /// How many requests a second one token may make, on average.
    pub rate: Option<NonZeroU32>,
    /// When it audits the repositories.
    pub audit_at: AuditAt,
    /// The webhooks that start runs.
    pub inbound: BTreeMap<HookName, Inbound>,
    /// The webhooks that tell of runs.
    pub outbound: BTreeMap<HookName, Outbound>,
}

/// When the server makes its audit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AuditAt {
    /// At this time of the machine's own clock.
    Daily(Time),
    /// Only when somebody asks for one.
    Never,
}

impl Default for AuditAt {
    fn default() -> Self {
        Self::Daily(jiff::civil::time(3, 0, 0, 0))
    }
}

impl<'de> Deserialize<'de> for AuditAt {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        let text = crate::settings::as_text(value)?.trim().to_ascii_lowercase();
        if ["false", "off", "never"].contains(&text.as_str()) {
            return Ok(Self::Never);
        }
        let time = text.parse().or_else(|_| format!("0{text}").parse());
        let flaw = |_| D::Error::custom("expected a time of day such as \"03:00\", or \"never\"");
        time.map(Self::Daily).map_err(flaw)
    }
}

/// Reads an address such as `0.0.0.0:8080` or `localhost:8080`. A bare port is on loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    port.map(|port| ([127, 0, 0, 1], port).into())
        .or_else(|_| text.parse())
        .map_err(|_| "expected a port, or an address such as 127.0.0.1:8080 or [::1]:8080")
}

fn address<'de, D: Deserializer<'de>>(value: D) -> Result<Option<SocketAddr>, D::Error> {
    parse_address(&crate::settings::as_text(value)?).map(Some).map_err(D::Error::custom)
}

fn origin<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    let url = String::deserialize(value)?.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_of_host = |it: char| it.is_ascii_alphanumeric() || ".-_:[]".contains(it);
    match url.split_once("://") {
        Some(("http" | "https", host)) if !host.is_empty() && host.chars().all(is_of_host) => {
            Ok(Some(url))
        }
        _ => Err(D::Error::custom("expected a URL with no path, such as https://example.com")),
    }
}
