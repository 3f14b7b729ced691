//! The little of GitHub's REST API that Provost needs: issues, and pull requests.

mod issues;
mod pulls;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use provost_core::connector::Method;
use provost_core::{Error, Result};
use reqwest::{StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::issues::{INSIDERS, Issue, read_issue};
pub use self::pulls::Proposal;
use crate::connector::exchange::{Exchange, Reply};

type Env = BTreeMap<String, String>;

const API_VARIABLE: &str = "GITHUB_API_URL";
const PUBLIC_API: &str = "https://api.github.com";
const PUBLIC_HOSTS: [&str; 3] = ["github.com", "www.github.com", "ssh.github.com"];
const TIMEOUT: Duration = Duration::from_secs(30);
const RETRIES: u32 = 3;

/// A list is read up to this page, of a hundred entries each.
const MOST_PAGES: usize = 50;

/// One repository on GitHub, and the means to reach it.
#[derive(Clone)]
pub struct Github {
    api: Url,
    token: Option<String>,
    owner: String,
    name: String,
}

impl Github {
    /// The repository behind the first of a remote's `urls` that names one, with leave to write.
    pub fn of_remote(urls: &[String], env: &Env) -> Result<Self> {
        let mut found = urls.iter().map(|url| {
            let (host, path) = host_and_path(url);
            let mut parts = path.trim_end_matches('/').rsplit('/');
            let name = parts.next().unwrap_or_default();
            let name = name.strip_suffix(".git").unwrap_or(name);
            Self::at(&host, parts.next().unwrap_or_default(), name, env)
        });
        let first = found.next().unwrap_or_else(|| Err(Error::input("the remote has no URL")));
        let github = first.or_else(|error| found.find_map(Result::ok).ok_or(error))?;
        if github.token.is_none() {
            return Err(Error::input("a pull request needs a token for GitHub")
                .hint("set GITHUB_PAT or GITHUB_TOKEN to one that may write pull requests"));
        }
        Ok(github)
    }

    /// The token goes to github.com, or to the server that the user has named, and to no other.
    fn at(host: &str, owner: &str, name: &str, env: &Env) -> Result<Self> {
        if !PUBLIC_HOSTS.contains(&host) && variable(env, API_VARIABLE).is_none() {
            let place = if host.is_empty() { "a folder" } else { host };
            return Err(Error::input(format!("{place} is not GitHub")).hint(format!(
                "for GitHub Enterprise or an SSH alias, set {API_VARIABLE}, such as https://HOST/api/v3"
            )));
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if [owner, name]
            .iter()
            .any(|it| it.trim_matches('.').is_empty() || !it.chars().all(is_plain))
        {
            return Err(Error::input("the URL names no repository of GitHub's")
                .hint("write it like https://github.com/OWNER/NAME"));
        }
        let token = token(env).map(str::to_owned);
        Ok(Self { api: api_url(env)?, token, owner: owner.to_owned(), name: name.to_owned() })
    }

    /// A request for `path` below the repository.
    fn exchange(&self, method: Method, path: &[&str]) -> Result<Exchange> {
        let mut url = self.api.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["repos", &self.owner, &self.name]).extend(path);
        }
        let mut exchange = Exchange::new(method, url, TIMEOUT, RETRIES);
        sign(&mut exchange, self.token.as_deref())?;
        Ok(exchange)
    }

    async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.read(&self.exchange(Method::Get, path)?.send().await?)
    }

    /// All pages of a list.
    async fn list<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>> {
        let mut exchange = self.exchange(Method::Get, path)?;
        exchange.url.query_pairs_mut().extend_pairs(query).append_pair("per_page", "100");
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let reply = exchange.send().await?;
            all.extend(self.read::<Vec<T>>(&reply)?);
            match exchange.next_page(&reply) {
                Some(next) => exchange.url = next,
                None => break,
            }
        }
        Ok(all)
    }

    fn read<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        if !reply.status.is_success() {
            return Err(self.refusal(reply));
        }
        serde_json::from_slice(&reply.body).map_err(|cause| {
            Error::machine(format!("the reply is not one of GitHub's: {cause}"))
                .hint(format!("check {API_VARIABLE}, if it is set"))
        })
    }

    fn refusal(&self, reply: &Reply) -> Error {
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let detail = |fault: &Value| match (fault.as_str(), fault["message"].as_str()) {
            (Some(words), _) | (_, Some(words)) => Some(words.to_owned()),
            _ => Some(format!("{} is {}", fault["field"].as_str()?, fault["code"].as_str()?)),
        };
        let details = body["errors"].as_array().into_iter().flatten().filter_map(detail);
        let words: Vec<_> = [format!("GitHub answered {} for {self}", reply.status.as_u16())]
            .into_iter()
            .chain(body["message"].as_str().map(str::to_owned))
            .chain(details)
            .collect();
        let hint = match reply.status {
            StatusCode::UNAUTHORIZED => "renew the token in GITHUB_PAT or GITHUB_TOKEN",
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                "check that it exists, and that GITHUB_PAT or GITHUB_TOKEN holds a token with access"
            }
            StatusCode::UNPROCESSABLE_ENTITY => {
                "check that the branch that the run began from is on GitHub, and lacks this work"
            }
            _ => "try again later",
        };
        Error::machine(words.join(": ")).hint(hint)
    }
}

impl fmt::Display for Github {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

pub(crate) fn api_url(env: &Env) -> Result<Url> {
    let url = Url::parse(variable(env, API_VARIABLE).unwrap_or(PUBLIC_API)).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::input(format!("{API_VARIABLE} is not a URL"))
            .hint("write it like https://HOST/api/v3")
    })
}

pub(crate) fn token(env: &Env) -> Option<&str> {
    variable(env, "GITHUB_PAT").or_else(|| variable(env, "GITHUB_TOKEN"))
}

/// Gives a request the headers that GitHub asks for.
pub(crate) fn sign(exchange: &mut Exchange, token: Option<&str>) -> Result<()> {
    exchange.header("accept", "application/vnd.github+json")?;
    exchange.header("x-github-api-version", "2022-11-28")?;
    token.map_or(Ok(()), |token| exchange.header("authorization", &format!("Bearer {token}")))
}

fn variable<'e>(env: &'e Env, name: &str) -> Option<&'e str> {
    env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

/// The parts of a URL, of scp's `user@host:path`, or of a folder's path, which has no host.
fn host_and_path(url: &str) -> (String, String) {
    let (host, path) = match (Url::parse(url), url.split_once(':')) {
        (Ok(parsed), _) if url.contains("://") => {
            return (parsed.host_str().unwrap_or_default().to_lowercase(), parsed.path().into());
        }
        (_, Some((login, path))) if !login.contains('/') => (login.rsplit('@').next(), path),
        _ => (None, url),
    };
    (host.unwrap_or_default().to_lowercase(), path.to_owned())
}
