//! One provider as the user has set it up, and a request as it goes there.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use bytes::Bytes;
use jiff::Timestamp;
use provost_core::id::ModelName;
use provost_core::mask::{Masker, PROVIDER_KEY, mask_of};
use provost_core::provider::Api;
use provost_core::{Error, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Url, redirect};

use super::client::{client, is_loopback};
use super::key::{Key, Keys};
use super::{Provider, names};
use crate::call::Call;
use crate::cloud::{bedrock, sigv4, vertex};
use crate::written;

/// Keys for local servers are often plain words, which a reply may well contain.
pub(super) const SHORTEST_KEY: usize = 8;

/// `{model}`, as it stands in the path of a parsed URL.
const MODEL_BLANK: &str = "%7Bmodel%7D";

pub(crate) struct Endpoint {
    pub(crate) name: String,
    pub(crate) api: Api,
    /// Whether this is a vendor's own service, as opposed to a compatible server.
    pub(crate) official: bool,
    /// At Vertex AI, its path ends in the project and the region.
    pub(super) base: Url,
    /// Empty, except at a cloud.
    pub(super) region: String,
    pub(crate) keys: Keys,
    /// The header that takes the key, if not the protocol's usual one.
    pub(super) key_header: Option<HeaderName>,
    pub(super) headers: HeaderMap,
    /// The secrets among its fixed keys and headers, each with the name in its mask.
    pub(super) secrets: Vec<(String, String)>,
    pub(crate) aliases: BTreeMap<String, ModelName>,
    /// What gives it its key, for hints.
    pub(crate) key_setting: String,
    /// What gives it its address, for hints.
    pub(crate) url_setting: String,
    pub(super) client: OnceLock<Result<Client>>,
}

/// A request that lacks only its key.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) key_header: HeaderName,
}

impl Endpoint {
    /// The base URL, without credentials.
    pub(crate) fn address(&self) -> String {
        let path = self.root().replace(MODEL_BLANK, "{model}");
        format!("{}{path}", self.base.origin().ascii_serialization())
    }

    /// Whether its server is on this machine.
    pub(crate) fn is_local(&self) -> bool {
        is_loopback(&self.base)
    }

    /// The request that has `call` answered, or only counted. It takes the fields out of `call`.
    pub(crate) fn post(&self, call: &mut Call, counting: bool) -> Result<Outgoing> {
        let path = match self.api {
            Api::Bedrock => bedrock::address(call, counting)?,
            Api::Vertex => vertex::address(call, counting)?,
            _ => {
                let path = call.protocol.address(&mut call.request, counting);
                self.versioned(call, &path)
            }
        };
        let mut outgoing = self.outgoing(Method::POST, &path, call)?;
        outgoing.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        outgoing.body =
            written::body(&std::mem::take(&mut call.request), call.written.take().as_ref());
        Ok(outgoing)
    }

    /// The request for what is at `path`, which is what follows the version.
    pub(crate) fn get(&self, call: &Call, path: &str) -> Result<Outgoing> {
        if self.api.is_cloud() || self.root().contains(MODEL_BLANK) {
            return Err(Error::input(format!("{} has no list of models", self.name)));
        }
        self.outgoing(Method::GET, &self.versioned(call, path), call)
    }

    /// `outgoing` with the real key.
    pub(crate) fn request(&self, outgoing: &Outgoing, key: Option<&Key>) -> Result<RequestBuilder> {
        let mut outgoing = outgoing.clone();
        let headers = match key {
            Some(Key::Aws(key)) => sigv4::sign(&outgoing, key, &self.region, Timestamp::now()),
            Some(Key::Token(token)) => vec![token_header(outgoing.key_header.clone(), token)],
            None => Vec::new(),
        };
        for (name, text) in headers {
            outgoing.headers.insert(name, sensitive(&text, &self.key_setting)?);
        }
        // A redirect would take the key to a host that the user never named.
        let connect = || client(&self.base, redirect::Policy::none());
        let client = self.client.get_or_init(connect).as_ref().map_err(Error::clone)?;
        let Outgoing { method, url, headers, body, .. } = outgoing;
        let request = client.request(method, url).headers(headers);
        Ok(if body.is_empty() { request } else { request.body(body) })
    }

    /// `text` without the real key, which some servers quote in their errors.
    pub(crate) fn scrub(&self, mut text: String) -> String {
        let printed = self.keys.printed();
        let fixed = self.secrets.iter().map(|(name, key)| (name.as_str(), key));
        for (name, key) in fixed.chain(printed.iter().map(|key| (PROVIDER_KEY, key))) {
            if key.len() >= SHORTEST_KEY && text.contains(key) {
                text = text.replace(key, &mask_of(name));
            }
        }
        text
    }

    /// Has `masker` learn the keys that are in no variable.
    pub(crate) fn teach(&self, masker: &Masker) {
        let written = self.secrets.iter().filter(|(name, _)| name == PROVIDER_KEY);
        let printed = self.keys.printed();
        written.map(|(_, key)| key).chain(printed.iter()).for_each(|key| masker.learn(key));
    }

    fn root(&self) -> &str {
        self.base.path().trim_end_matches('/')
    }

    fn versioned(&self, call: &Call, path: &str) -> String {
        let Provider { name, version, guest_path, versioned_url, .. } = *self.vendor("");
        let version = if versioned_url { "" } else { version };
        let guest_path = if call.protocol.provider() == name { "" } else { guest_path };
        format!("{version}{guest_path}{path}")
    }

    fn outgoing(&self, method: Method, path: &str, call: &Call) -> Result<Outgoing> {
        let mut root = self.root().to_owned();
        if root.contains(MODEL_BLANK) {
            root = root.replace(MODEL_BLANK, &names::in_path(&call.model)?);
        }
        let mut url = self.base.clone();
        url.set_path(&(root + path));
        let queries: Vec<&str> =
            self.base.query().into_iter().chain(call.query.as_deref()).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());

        let mut headers = call.headers.clone();
        headers.extend(self.headers.clone());
        let vendor = self.vendor(call.model.model());
        let mut usual_header = AUTHORIZATION;
        if !self.api.is_cloud() && call.protocol.provider() == vendor.name {
            usual_header = HeaderName::from_static(vendor.keys[0].1);
            for &(name, value) in call.protocol.headers() {
                headers.entry(name).or_insert(HeaderValue::from_static(value));
            }
        }
        let key_header = self.key_header.clone().unwrap_or(usual_header);
        Ok(Outgoing { method, url, headers, body: Bytes::new(), key_header })
    }
}

/// A key as the header `name` takes it.
pub(super) fn token_header(name: HeaderName, token: &str) -> (HeaderName, String) {
    let scheme = if name == AUTHORIZATION { "Bearer " } else { "" };
    (name, format!("{scheme}{token}"))
}

/// A header's value that no log shows. `origin` is where the text came from.
pub(super) fn sensitive(text: &str, origin: &str) -> Result<HeaderValue> {
    let value = HeaderValue::try_from(text).ok().filter(|_| text.is_ascii());
    let mut value = value.ok_or_else(|| {
        Error::input(format!("{origin} holds a character that no key has"))
            .hint("copy it again, as one line of plain text")
    })?;
    value.set_sensitive(true);
    Ok(value)
}
