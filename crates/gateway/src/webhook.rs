//! Posts to a URL that the user gave, and follows no redirect.

use std::time::Duration;

use provost_core::{Error, Result};
use reqwest::{Client, StatusCode, Url, header, redirect};

use crate::limit::retry_after;
use crate::providers::client;
use crate::upstream::cause;

/// Whoever takes a webhook's messages. Its URL may be a secret, and is in no error.
pub struct Receiver {
    url: Url,
    client: Client,
}

/// Why a message did not arrive.
#[derive(Debug)]
pub struct Undelivered {
    /// In words.
    pub why: String,
    /// The receiver wants no more messages.
    pub is_gone: bool,
    /// How long it wants to be left alone.
    pub retry_after: Option<Duration>,
}

impl Receiver {
    /// How long it has to answer.
    pub const PATIENCE: Duration = Duration::from_secs(15);

    /// The one at `url`.
    pub fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::input("`url` is not a URL").hint("write it like https://example.com/hook")
        })?;
        Ok(Self { client: client(&url, redirect::Policy::none())?, url })
    }

    /// Sends it one JSON document.
    pub async fn post(&self, headers: &[(&str, String)], json: String) -> Result<(), Undelivered> {
        let request = self.client.post(self.url.clone()).timeout(Self::PATIENCE);
        let request = request.header(header::CONTENT_TYPE, "application/json").body(json);
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, value));
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(Undelivered {
                why: format!("it answered {}", response.status()),
                is_gone: response.status() == StatusCode::GONE,
                retry_after: retry_after(response.headers()),
            }),
            Err(error) => Err(Undelivered { why: cause(error), is_gone: false, retry_after: None }),
        }
    }
}
