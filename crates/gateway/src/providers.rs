//! The providers that the user has set up, and which of them a call goes to.

mod client;
mod endpoint;
mod key;
mod key_command;
pub(crate) mod names;
mod setup;
mod vendor;
mod withheld;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use provost_core::id::ModelName;
use provost_core::provider::{ProviderName, ProviderSettings};
use provost_core::{Error, Result};
use reqwest::Url;

pub(crate) use self::client::client;
pub(crate) use self::endpoint::{Endpoint, Outgoing};
pub(crate) use self::key::{AwsKey, Key};
pub(crate) use self::vendor::{PROVIDERS, Provider};
use crate::Dialect;
use crate::generation::{is_from_gpt_5_6_on, needs_responses};

type Env = BTreeMap<String, String>;

/// The providers that the user has set up.
#[derive(Clone, Default)]
pub struct Providers {
    /// The usual three, in order of preference.
    usual: Vec<Arc<Endpoint>>,
    /// The others. What one lacks, such as a variable, matters only to a run that calls it.
    named: BTreeMap<String, Result<Arc<Endpoint>>>,
    /// The user's model, if it is at one of those.
    chosen: Option<ModelName>,
    /// The keys that the environment and the tables hold.
    keys: Vec<String>,
}

impl Providers {
    /// Reads keys and base URLs. A provider counts once it has a key or a base URL of its own.
    pub fn from_env(env: &Env) -> Result<Self> {
        Self::new(env, &BTreeMap::new())
    }

    /// The same, with the `[providers.NAME]` tables of the settings.
    pub fn new(env: &Env, tables: &BTreeMap<ProviderName, ProviderSettings>) -> Result<Self> {
        let keys = withheld::keys(env, tables);
        let mut tables: BTreeMap<_, _> =
            tables.iter().map(|(name, table)| (name.as_str(), table)).collect();
        let mut usual = Vec::new();
        for provider in PROVIDERS {
            let table = tables.remove(provider.name).cloned().unwrap_or_default();
            usual.extend(setup::usual(provider, table, env)?.map(Arc::new));
        }
        let named = tables
            .into_iter()
            .map(|(name, table)| (name.to_owned(), setup::named(name, table, env).map(Arc::new)));
        Ok(Self { usual, named: named.collect(), chosen: None, keys })
    }

    /// Sends a program's calls to the provider of `model`, in place of the vendor whose protocol
    /// they share.
    #[must_use]
    pub fn choosing(self, model: Option<&ModelName>) -> Self {
        let is_named =
            |it: &&ModelName| !it.provider().is_empty() && Provider::named(it.provider()).is_none();
        Self { chosen: model.filter(is_named).cloned(), ..self }
    }

    /// The user's model, if it is not at one of the usual three providers.
    pub fn chosen(&self) -> Option<&ModelName> {
        self.chosen.as_ref()
    }

    /// Each provider that needs no settings, with the variables that may hold its key.
    pub fn key_variables() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        PROVIDERS.iter().map(|it| (it.name, it.keys.iter().map(|key| key.0).collect()))
    }

    /// Each of the others, with its address or with what it lacks.
    pub fn named(&self) -> impl Iterator<Item = (&str, Result<String>)> {
        self.named.iter().map(|(name, it)| (name.as_str(), it.clone().map(|it| it.address())))
    }

    /// The model to use when the user names none.
    pub fn default_model(&self) -> Result<ModelName> {
        // GOOGLE_API_KEY is often set for Google's other services, so it decides last.
        let endpoint = (self.usual.iter())
            .min_by_key(|it| (it.key_setting == "GOOGLE_API_KEY", it.keys.is_none()));
        let name = endpoint.and_then(|endpoint| {
            let vendor = Provider::named(&endpoint.name)?;
            Some(if endpoint.official { vendor.default_model } else { vendor.default_elsewhere })
        });
        name.map(ModelName::new).ok_or_else(|| match self.examples() {
            Some(examples) => Error::input("no model is named")
                .hint(format!("give --model {examples}, or set `model` in the settings")),
            None => Error::input("no API key is set, so there is no model to call").hint(
                "set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or OPENAI_BASE_URL for a \
                 local server; `provost demo` needs none",
            ),
        })
    }

    /// Fails unless `model` names a provider that is set up.
    pub fn check(&self, model: &ModelName) -> Result<()> {
        self.endpoint(model).map(drop)
    }

    /// The dialect in which `model` is called, if its provider is set up.
    pub fn dialect(&self, model: &ModelName) -> Result<Dialect> {
        Ok(self.endpoint(model)?.vendor(model.model()).dialect)
    }

    /// The dialect in which `model` can use tools, if its provider is set up.
    pub fn tool_dialect(&self, model: &ModelName) -> Result<Dialect> {
        let listed = self.endpoint(model)?.listed(model.model());
        // A proxy may serve the older models in Chat Completions alone, and users rely on that.
        let is_proxy = self.own_host(model.provider()).is_some();
        let needs = if is_proxy { is_from_gpt_5_6_on } else { needs_responses };
        Ok(match self.dialect(model)? {
            Dialect::Chat if needs(listed.model()) => Dialect::Responses,
            usual => usual,
        })
    }

    /// The name by which agents know `model`: that of the vendor whose protocol it is called in.
    pub fn plain(&self, model: &ModelName) -> ModelName {
        match self.named.get(model.provider()) {
            Some(Ok(endpoint)) => endpoint.plain(model.model()),
            _ => model.clone(),
        }
    }

    /// Whether no provider is set up.
    pub fn is_empty(&self) -> bool {
        self.endpoints().next().is_none()
    }

    /// The host that serves `vendor`'s models, unless that is the vendor's own.
    pub fn own_host(&self, vendor: &str) -> Option<&str> {
        self.usual.iter().find(|it| it.name == vendor && !it.official)?.base.host_str()
    }

    /// Each provider's base URL, without credentials, and the [chosen](Self::chosen) `model`.
    pub fn matrix(&self) -> BTreeMap<String, String> {
        let chosen = self.chosen.iter().map(|model| ("model".to_owned(), model.to_string()));
        self.endpoints().map(|it| (it.name.clone(), it.address())).chain(chosen).collect()
    }

    /// Writes a provider's address and key into `env`, for [`from_env`](Self::from_env). A base URL
    /// that is there already wins, and then a key that was meant for another server is left out.
    pub fn configure(env: &mut Env, name: &str, base_url: Option<&str>, key: Option<&str>) {
        let Some(provider) = Provider::named(name) else { return };
        if let Some(url) = base_url {
            if env.get(provider.url_variable).is_some_and(|url| !url.trim().is_empty()) {
                return;
            }
            env.insert(provider.url_variable.to_owned(), url.to_owned());
        }
        if base_url.or(key).is_some() {
            env.retain(|name, _| provider.keys.iter().all(|key| key.0 != name));
            env.extend(key.map(|key| (provider.key_variable().to_owned(), key.to_owned())));
        }
    }

    /// The models that the settings name: the chosen one, and those with an alias.
    pub(crate) fn models(&self) -> impl Iterator<Item = ModelName> {
        let aliased = self.endpoints().flat_map(|endpoint| {
            endpoint.aliases.keys().map(|id| ModelName::new(format!("{}/{id}", endpoint.name)))
        });
        aliased.chain(self.chosen.clone())
    }

    /// The vendors' own services, and the servers that the user has set up.
    pub(crate) fn urls(&self) -> impl Iterator<Item = Url> {
        let official = PROVIDERS.iter().filter_map(|it| Url::parse(it.default_url).ok());
        official.chain(self.endpoints().map(|endpoint| endpoint.base.clone()))
    }

    /// The model that a program means when it asks for `name` in the protocol of `vendor`.
    pub(crate) fn route(&self, vendor: &str, name: &str) -> ModelName {
        let asked = ModelName::new(format!("{vendor}/{name}"));
        if let Some(chosen) = &self.chosen {
            // The call is then refused for what that provider lacks.
            let Ok(endpoint) = self.endpoint(chosen) else { return chosen.clone() };
            match endpoint.plain(chosen.model()) {
                plain if plain == asked => return chosen.clone(),
                plain if plain.provider() == vendor => {
                    return endpoint.own_name(&asked, chosen.model());
                }
                _ => {}
            }
        }
        let mut able = self.endpoints().filter(|it| it.vendor(name).name == vendor);
        match (able.next(), able.next()) {
            (Some(only), None) if only.name != vendor => only.own_name(&asked, ""),
            _ => asked,
        }
    }

    pub(crate) fn endpoint(&self, model: &ModelName) -> Result<&Endpoint> {
        let name = Some(model.provider()).filter(|_| !model.model().is_empty());
        if let Some(named) = name.and_then(|name| self.named.get(name)) {
            return named.as_deref().map_err(Error::clone);
        }
        let or_named = || self.examples().map(|it| format!("; or give --model {it}"));
        let provider = name.and_then(Provider::named).ok_or_else(|| {
            let family = |name: &str| name.split('-').next().map(str::to_owned);
            let guess = PROVIDERS.iter().find_map(|it| {
                let (_, usual) = it.default_model.split_once('/')?;
                (family(usual) == family(model.as_str()))
                    .then(|| format!("did you mean `{}/{model}`?\n  ", it.name))
            });
            let guess = guess.unwrap_or_default();
            Error::input(format!("`{model}` does not name a known provider and a model")).hint(
                format!(
                    "{guess}write anthropic/MODEL, openai/MODEL or google/MODEL{}\n  \
                     for any other server that speaks OpenAI's protocol, set OPENAI_BASE_URL and \
                     write openai/MODEL\n  \
                     a cloud or a company's gateway needs a [providers.NAME] table in config.toml, \
                     or in a provost.toml that you have trusted",
                    or_named().unwrap_or_default()
                ),
            )
        })?;
        let endpoint = self.usual.iter().find(|endpoint| endpoint.name == provider.name);
        endpoint.map(Arc::as_ref).ok_or_else(|| {
            Error::input(format!("no API key is set for `{model}`")).hint(format!(
                "set {}, or {} for a server that needs no key{}",
                provider.key_variable(),
                provider.url_variable,
                or_named().unwrap_or_default()
            ))
        })
    }

    fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.usual.iter().chain(self.named.values().flatten()).map(Arc::as_ref)
    }

    /// How the models of the named providers are written, if there are any.
    fn examples(&self) -> Option<String> {
        let examples: Vec<_> = self.named.keys().map(|name| format!("{name}/MODEL")).collect();
        (!examples.is_empty()).then(|| examples.join(" or "))
    }
}

impl fmt::Debug for Providers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.matrix().fmt(f)
    }
}
