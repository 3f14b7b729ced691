//! Settles who does a run's work, and checks that they can.

use std::fs;
use std::path::{Path, PathBuf};

use provost_agents::profile::{Kit, locate};
use provost_core::error::did_you_mean;
use provost_core::id::ModelName;
use provost_core::profile::Profile;
use provost_core::spec::{Agent, ThirdParty};
use provost_core::{Error, Result};
use provost_formats::profile;
use provost_formats::settings::Settings;
use provost_gateway::{Gateway, Providers};

use super::Request;
use super::source::read_source;
use crate::Engine;

pub(super) const BUILTIN: &str = "builtin";

impl Engine {
    /// The profile called `name`: the user's own, or else one that comes with Provost.
    pub fn profile(&self, name: &str) -> Result<Option<Profile>> {
        match self.own_profiles().into_iter().find(|(own, _)| own == name) {
            Some((_, path)) => profile::parse(&read_source(Path::new(""), &path)?).map(Some),
            None => profile::shipped(name),
        }
    }

    /// The names of the profiles that come with Provost, and then of the user's others.
    pub(crate) fn profile_names(&self) -> Vec<String> {
        let shipped = || profile::shipped_names().map(str::to_owned);
        let mut own: Vec<_> = self.own_profiles().into_iter().map(|(name, _)| name).collect();
        own.retain(|name| !shipped().any(|known| known == *name));
        own.sort();
        shipped().chain(own).collect()
    }

    fn own_profiles(&self) -> Vec<(String, PathBuf)> {
        let files = fs::read_dir(self.home.profiles_dir()).into_iter().flatten().flatten();
        let named = files.filter_map(|file| {
            Some((file.file_name().to_str()?.strip_suffix(".toml")?.to_owned(), file.path()))
        });
        named.collect()
    }

    pub(super) fn agent(
        &self,
        request: &Request,
        settings: &Settings,
        gateway: &Gateway,
    ) -> Result<Agent> {
        let providers = gateway.providers();
        let has_extras = !request.agent_flags.is_empty() || request.flags.mcp.is_some();
        let name = settings.agent.as_deref().unwrap_or(BUILTIN);
        match request.command.as_deref().map(str::trim) {
            Some(_) if request.flags.agent.is_some() => {
                Err(Error::input("both --agent and --command name the agent").hint("drop one"))
            }
            None if name != BUILTIN => self.third_party(name, request, settings, providers),
            _ if settings.own_login => Err(Error::input("--own-login is for a third-party agent")
                .hint("name one, as in --agent claude")),
            _ if has_extras => {
                Err(Error::input("--mcp and flags after `--` are for a third-party agent")
                    .hint("name one, as in --agent claude"))
            }
            Some("") => Err(Error::input("the agent's command is empty")
                .hint("give a shell line, such as --command './agent.sh'")),
            Some(line) => Ok(Agent::Command { line: line.to_owned() }),
            None => {
                let model = settings.model.clone().map_or_else(|| providers.default_model(), Ok)?;
                providers.check(&model)?;
                Ok(Agent::Builtin { model })
            }
        }
    }

    fn third_party(
        &self,
        name: &str,
        request: &Request,
        settings: &Settings,
        providers: &Providers,
    ) -> Result<Agent> {
        let profile = self.profile(name)?.ok_or_else(|| {
            let names = self.profile_names();
            let known = [BUILTIN].into_iter().chain(names.iter().map(String::as_str));
            Error::input(format!("there is no agent `{name}`")).hint(did_you_mean(name, known))
        })?;
        locate(&profile, &self.env)?;
        let (own_login, named) = (self.terms(name, settings)?, settings.model.as_ref());
        let model = match own_login {
            Some(_) => fitting_model(name, &profile, named, providers),
            None => model_for(name, &profile, named, providers)
                .map_err(|error| or_own_login(error, &profile, providers)),
        };
        Ok(Agent::Profile(Box::new(ThirdParty {
            name: name.to_owned(),
            model: model?,
            flags: request.agent_flags.clone(),
            mcp: settings.mcp.clone().unwrap_or_default(),
            own_login,
            profile,
        })))
    }

    /// Fails unless a third-party agent can be set up, and says what it would have to do without.
    pub(super) fn check_installed(&self, agent: &Agent) -> Result<Option<String>> {
        let Agent::Profile(agent) = agent else { return Ok(None) };
        let masker = self.masker_with(Path::new(""), &[], "");
        let kit = Kit::gather(&agent.profile, &self.env, &agent.mcp, &masker)?;
        agent
            .own_login
            .iter()
            .try_for_each(|it| self.check_logged_in(&it.agent, &agent.profile))?;
        Ok(kit.notice())
    }
}

/// Tells a user with no key at all of the other way to pay.
fn or_own_login(error: Error, profile: &Profile, providers: &Providers) -> Error {
    match error.hint.clone().filter(|_| profile.login.is_some() && providers.is_empty()) {
        Some(hint) => error.hint(format!("{hint}; or use your subscription, with --own-login")),
        None => error,
    }
}

/// The model that the user named, or else the profile's first whose provider is set up.
pub(super) fn model_for(
    name: &str,
    profile: &Profile,
    named: Option<&ModelName>,
    providers: &Providers,
) -> Result<ModelName> {
    let model = fitting_model(name, profile, named, providers)?;
    providers.check(&model)?;
    Ok(model)
}

/// The same, whether or not the gateway can call it.
fn fitting_model(
    name: &str,
    profile: &Profile,
    named: Option<&ModelName>,
    providers: &Providers,
) -> Result<ModelName> {
    let usual = &profile.models;
    providers.chosen().filter(|it| named == Some(it)).map(|it| providers.check(it)).transpose()?;
    let model = named
        .or_else(|| usual.iter().find(|model| providers.check(model).is_ok()))
        .or(usual.first())
        .filter(|model| {
            usual.iter().any(|usual| usual.provider() == providers.plain(model).provider())
        })
        .ok_or_else(|| {
            let examples: Vec<_> = usual.iter().map(ModelName::as_str).collect();
            let named = named.map_or("any model", ModelName::as_str);
            Error::input(format!("the agent `{name}` cannot use {named}"))
                .hint(format!("give --model one like {}", examples.join(" or ")))
        })?;
    Ok(model.clone())
}
