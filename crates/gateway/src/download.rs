//! Fetches a public file, such as a price list or a model, with no key.

use std::time::Duration;

use provost_core::{Error, Result};
use reqwest::{Url, redirect};
use tokio::time::timeout;

use crate::providers::client;
use crate::upstream::cause;

/// How long a server may stay silent. A slow line may take as long as it needs.
const PATIENCE: Duration = Duration::from_secs(15);

/// The whole body at `url`, unless it is longer than `limit` bytes.
pub async fn download(url: &str, limit: usize) -> Result<Vec<u8>> {
    download_showing(url, limit, |_| ()).await
}

/// The same, while `progress` hears how many bytes have come.
pub async fn download_showing(
    url: &str,
    limit: usize,
    progress: impl Fn(usize),
) -> Result<Vec<u8>> {
    let url = Url::parse(url).map_err(|cause| {
        Error::input(format!("that is not a URL: {cause}"))
            .hint("write it like https://example.com/api.json")
    })?;
    // The rest of a URL may hold credentials.
    let address = format!("{}{}", url.origin().ascii_serialization(), url.path());
    let failed = |why: String| {
        Error::machine(format!("cannot download {address}: {why}"))
            .hint("check the address and the network, and try again")
    };
    let redirects = redirect::Policy::custom(|hop| match hop.previous() {
        [.., last] if last.scheme() == "https" && hop.url().scheme() != "https" => hop.stop(),
        previous if previous.len() > 5 => hop.stop(),
        _ => hop.follow(),
    });
    let request = client(&url, redirects)?.get(url);
    let mut response = patiently(request.send()).await.map_err(failed)?;
    if !response.status().is_success() {
        return Err(failed(format!("the server answered {}", response.status())));
    }
    let mut body = Vec::new();
    while let Some(bytes) = patiently(response.chunk()).await.map_err(failed)? {
        body.extend_from_slice(&bytes);
        if body.len() > limit {
            return Err(failed(format!("it is longer than {} MiB", limit >> 20)));
        }
        progress(body.len());
    }
    Ok(body)
}

async fn patiently<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, String> {
    let silent = |_| format!("nothing came for {} seconds", PATIENCE.as_secs());
    timeout(PATIENCE, step).await.map_err(silent)?.map_err(cause)
}
