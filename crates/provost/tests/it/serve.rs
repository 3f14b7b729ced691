//! `provost serve`, and a client for it.

mod door;
mod forms;
pub(crate) mod hooks;
mod lux;
mod metrics;
mod once;
pub(crate) mod pages;
mod pas;
pub(crate) mod plms;
mod runs;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::user::{Running, User, until};

/// A server on a free port. Dropping it kills it.
pub(crate) struct Served {
    pub(crate) process: Running,
    pub(crate) url: String,
    pub(crate) token: String,
    client: reqwest::Client,
    runtime: Runtime,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Served {
    pub(crate) fn by(user: &User) -> Self {
        Self::with(user, &[])
    }

    pub(crate) fn with(user: &User, args: &[&str]) -> Self {
        let mut process = user.spawn(&[&["--json", "serve", "--listen", "0"], args].concat());
        let announced = |process: &Running| serde_json::from_str::<Value>(&process.stdout()).ok();
        until("the server listens", || announced(&process).is_some() || process.has_ended());
        let Some(said) = announced(&process) else { panic!("{:?}", process.wait()) };
        let token = said["token"].as_str().or(user.env.get("PROVOST_TOKEN").map(String::as_str));
        #[allow(deprecated, reason = "the client needs a provider, though it speaks no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Nothing runs between requests that would notice the end of an idle connection.
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        Self {
            process,
            url: format!("http://{}", said["address"].as_str().unwrap()),
            token: token.unwrap().to_owned(),
            client: client.redirect(reqwest::redirect::Policy::none()).build().unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    /// A request with no token and no key.
    pub(crate) fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    /// A write with the token and this key.
    pub(crate) fn keyed(&self, path: &str, key: &str, body: &Value) -> RequestBuilder {
        let request = self.bare(Method::POST, path).bearer_auth(&self.token);
        request.header("Idempotency-Key", key).json(body)
    }

    pub(crate) fn send(&self, request: RequestBuilder) -> Answer {
        self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Answer { status, headers, text: response.text().await.unwrap() }
        })
    }

    pub(crate) fn get(&self, path: &str) -> Answer {
        self.send(self.bare(Method::GET, path).bearer_auth(&self.token))
    }

    /// A write with a new key.
    pub(crate) fn post(&self, path: &str, body: &Value) -> Answer {
        self.send(self.keyed(
            path,
            &format!("key-{}", jiff::Timestamp::now().as_nanosecond()),
            body,
        ))
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}
