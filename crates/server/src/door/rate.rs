//! Limits how often one client may ask.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::app::Shared;
use crate::problem::Problem;

const USUAL_RATE: u32 = 200;

/// A client may ask for this much time's requests at once.
const BURST: Duration = Duration::from_secs(5);

/// From this many clients on, those who owe nothing are forgotten.
const CROWD: usize = 4096;

/// For each client, the time at which its requests so far will be paid off.
pub(super) struct Buckets {
    cost: Duration,
    paid_off: Mutex<HashMap<String, Instant>>,
}

impl Buckets {
    pub(super) fn new(rate: Option<NonZeroU32>) -> Self {
        let cost = Duration::from_secs(1) / rate.map_or(USUAL_RATE, NonZeroU32::get);
        Self { cost, paid_off: Mutex::default() }
    }

    /// Counts a request of `client`, or returns the reply that refuses it.
    pub(super) fn refuse(&self, client: String) -> Option<Response> {
        let now = Instant::now();
        let mut clients = self.paid_off.lock().unwrap_or_else(PoisonError::into_inner);
        if clients.len() >= CROWD {
            clients.retain(|_, paid_off| *paid_off > now);
        }
        let paid_off = clients.entry(client).or_insert(now);
        let later = now.max(*paid_off) + self.cost;
        if later <= now + BURST {
            *paid_off = later;
            return None;
        }
        let problem = Problem::new(StatusCode::TOO_MANY_REQUESTS, "there are too many requests")
            .hint("wait a second, or raise `rate` under [serve] in config.toml");
        Some(([(header::RETRY_AFTER, "1")], problem).into_response())
    }
}

/// What a client with no token is known by. No token has such a name.
pub(super) fn address(request: &Request) -> String {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    peer.map(|peer| format!("from {}", peer.ip())).unwrap_or_default()
}

/// Stands before the routes that need no token.
pub(crate) async fn limit_by_address(
    State(app): State<Shared>,
    request: Request,
    next: Next,
) -> Response {
    match app.door.rate.refuse(address(&request)) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    }
}
