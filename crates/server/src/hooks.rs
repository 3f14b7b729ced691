//! Signed webhooks: those that start runs, and those that tell of them.

mod github;
mod inbound;
mod message;
mod news;
mod outbound;
mod signature;
mod slack;
mod threads;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use provost_core::connector::with_secrets;
use provost_core::error::did_you_mean;
use provost_core::provider::Variable;
use provost_core::{Error, Result};
use provost_formats::serve::{HookName, Inbound, Outbound, Scheme, ServeSettings, Topic};
use provost_gateway::Receiver;

pub(crate) use self::inbound::routes;
use self::signature::Secret;
use crate::repositories::Repositories;

type Env = BTreeMap<String, String>;

/// The webhooks of the settings, with their secrets.
pub(crate) struct Hooks {
    senders: Vec<Arc<Sender>>,
    subscribers: Vec<Arc<Subscriber>>,
}

/// The other end of an inbound webhook.
struct Sender {
    name: HookName,
    settings: Inbound,
    secrets: Vec<Secret>,
    /// Its deliveries are dealt with one at a time, so a repeat finds what became of the first.
    turn: tokio::sync::Mutex<()>,
}

/// The other end of an outbound webhook.
struct Subscriber {
    name: HookName,
    scheme: Scheme,
    secret: Option<Secret>,
    topics: Option<Vec<Topic>>,
    /// The roots of the repositories that it hears of.
    roots: Vec<PathBuf>,
    receiver: Receiver,
}

impl Hooks {
    /// Fails if one could not work, so that the server does not start without it.
    pub(crate) fn new(settings: &ServeSettings, env: &Env, served: &Repositories) -> Result<Self> {
        let within = |table: &str, name: &HookName, error: Error| Error {
            message: format!("in [serve.{table}.{name}]: {}", error.message),
            ..error
        };
        let senders = settings.inbound.iter().map(|(name, it)| {
            Sender::new(name, it, env, served).map(Arc::new).map_err(|e| within("inbound", name, e))
        });
        let subscribers = settings.outbound.iter().map(|(name, it)| {
            let subscriber = Subscriber::new(name, it, env, served);
            subscriber.map(Arc::new).map_err(|error| within("outbound", name, error))
        });
        Ok(Self {
            senders: senders.collect::<Result<_>>()?,
            subscribers: subscribers.collect::<Result<_>>()?,
        })
    }
}

impl Sender {
    fn new(name: &HookName, settings: &Inbound, env: &Env, served: &Repositories) -> Result<Self> {
        roots(settings.repository.as_deref(), served)?;
        if settings.scheme == Scheme::Standard && !settings.users.is_empty() {
            return Err(Error::input("`users` is for Slack and GitHub, which say who wrote")
                .hint("take it out, or set `scheme`"));
        }
        let variables = [&settings.secret].into_iter().chain(&settings.old_secret);
        let secrets =
            variables.map(|it| secret(settings.scheme, it, env)).collect::<Result<_>>()?;
        Ok(Self {
            name: name.clone(),
            settings: settings.clone(),
            secrets,
            turn: Default::default(),
        })
    }
}

impl Subscriber {
    fn new(name: &HookName, settings: &Outbound, env: &Env, served: &Repositories) -> Result<Self> {
        let Outbound { scheme, url, events, repository, .. } = settings;
        if settings.secret.is_none() && *scheme != Scheme::Slack {
            return Err(Error::input("there is no `secret` to sign with").hint(
                "add `secret = \"<env:NAME>\"`, or `scheme = \"slack\"` for a Slack channel",
            ));
        }
        Ok(Self {
            name: name.clone(),
            scheme: *scheme,
            secret: settings.secret.as_ref().map(|it| secret(*scheme, it, env)).transpose()?,
            topics: events.clone(),
            roots: roots(repository.as_deref(), served)?,
            receiver: Receiver::new(&with_secrets(url, env, str::to_owned)?)?,
        })
    }

    fn wants(&self, topic: Topic) -> bool {
        self.topics.as_ref().is_none_or(|topics| topics.contains(&topic))
    }
}

fn secret(scheme: Scheme, variable: &Variable, env: &Env) -> Result<Secret> {
    Secret::new(scheme, &with_secrets(&variable.to_string(), env, str::to_owned)?).ok_or_else(
        || {
            Error::input(format!("{} has no base64 after `whsec_`", variable.name()))
                .hint("make one with: echo whsec_$(openssl rand -base64 32)")
        },
    )
}

/// The root of the repository with this name, or with no name all of them.
fn roots(name: Option<&str>, served: &Repositories) -> Result<Vec<PathBuf>> {
    let Some(name) = name else { return Ok(served.iter().map(|it| it.root.clone()).collect()) };
    served.named(Some(name)).map(|it| vec![it.root.clone()]).map_err(|problem| {
        Error::input(problem.detail).hint(did_you_mean(name, served.iter().map(|it| &*it.name)))
    })
}
