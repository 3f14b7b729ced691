//! Estimates work before it starts. That calls no model, and needs no key and no budget.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use provost_core::error::did_you_mean;
use provost_core::estimate::{
    Billing, Estimate, Estimator, Expected, Level, Sample, Stratum, Subject, System, Workload,
};
use provost_core::plan::Plan;
use provost_core::reuse::Taker;
use provost_core::spec::{Agent, RunSpec};
use provost_core::{Error, Result};
use provost_formats::settings::Settings;
use provost_gateway::Gateway;
use provost_workspace::Repository;

use super::agent::{BUILTIN, model_for};
use super::{Job, Request, USUAL_JOBS};
use crate::Engine;

/// What to estimate, beyond what a run would be given.
#[derive(Debug, Clone, Default)]
pub struct EstimateOptions {
    /// The chance that each interval holds the outcome.
    pub level: Level,
    /// The system of the history to go by, in place of the request's agent and model.
    pub system: Option<String>,
    /// So many tasks like past ones, in place of the request's job. This needs no repository.
    pub tasks: Option<NonZeroU32>,
}

impl Engine {
    /// What a run of `request` is likely to take. What its user should know goes to `notices`.
    pub fn estimate(
        &self,
        request: &Request,
        options: &EstimateOptions,
        notices: &mut Vec<String>,
    ) -> Result<Estimate> {
        if let Some(tasks) = options.tasks {
            let settings = self.settings_with(&request.dir, request.flags.clone(), notices)?;
            let work = Workload::alike(tasks.get(), jobs(&settings)).capped(settings.budget);
            let estimator = self.estimator_of(request, &settings, options)?;
            return Ok(estimator.estimate(&work, options.level));
        }
        self.weigh(request, options, notices, |it, work, _| it.estimate(work, options.level))
    }

    /// What `read` makes of the work of `request`, with its estimator and its plan.
    pub(crate) fn weigh<T>(
        &self,
        request: &Request,
        options: &EstimateOptions,
        notices: &mut Vec<String>,
        read: impl FnOnce(&Estimator, &Workload<'_>, &Plan) -> T,
    ) -> Result<T> {
        super::check_goal(&request.job)?;
        if let Job::Initiative(_) = request.job {
            return Err(Error::input("an initiative has no tasks to estimate until it is planned")
                .hint("`provost plan` makes a plan file of it"));
        }
        let repository = Repository::discover(&request.dir)?;
        let start = repository.resolve(request.base.as_deref().unwrap_or("HEAD"))?;
        self.validate(&repository, &start)?;
        let rules = self.rules(&repository, &start, request.flags.clone(), notices)?;
        let is_model_given = request.flags.model.is_some();
        let rules = rules.with_broker((&repository, &start), is_model_given, notices)?;
        let plan = super::plan(request, &rules)?;
        let (lanes, _) = rules.used_by(&plan, &mut Vec::new())?;
        let settings = &rules.settings;
        let work = Workload::planned(&plan, &lanes, jobs(settings)).capped(settings.budget);
        let estimator = self.estimator_of(request, settings, options)?;
        let base = &repository.tree_of(&start)?;
        let taker = Taker { plan: &plan, lanes: &lanes, policies: &rules.policies, base };
        let rehearsed = match options.system {
            Some(_) => BTreeMap::new(),
            None => {
                let system = self.likely_subject(request, settings)?.system;
                self.salvage(&repository, taker)?.for_estimate(&system, notices)
            }
        };
        Ok(read(&estimator, &work.after(&rehearsed), &plan))
    }

    /// The estimator for the agent of a run, with today's history and prices.
    pub fn estimator(&self, spec: &RunSpec) -> Result<Estimator> {
        let flags = Settings {
            model: spec.agent.model().cloned(),
            own_login: spec.agent.own_login().is_some(),
            ..Settings::default()
        };
        let settings = self.settings_with(&spec.repository, flags, &mut Vec::new())?;
        self.estimator_for(subject(spec, &self.pricing(&settings)?), &settings)
    }

    /// What the tasks of a run that is about to start are expected to cost.
    pub(super) fn expected(
        &self,
        spec: &RunSpec,
        settings: &Settings,
        gateway: &Gateway,
    ) -> Result<Option<Expected>> {
        let estimator = self.estimator_for(subject(spec, gateway), settings)?;
        Ok(estimator.expected(&Workload::of(spec)))
    }

    fn estimator_for(&self, subject: Subject, settings: &Settings) -> Result<Estimator> {
        let history = self.past_around(&subject)?;
        self.with_rates(Estimator::new(subject, history), settings)
    }

    fn estimator_of(
        &self,
        request: &Request,
        settings: &Settings,
        options: &EstimateOptions,
    ) -> Result<Estimator> {
        let (subject, mut history) = match &options.system {
            Some(name) => {
                self.past_of(name).map(|(system, past)| (Subject::named(system), past))?
            }
            None => {
                let subject = self.likely_subject(request, settings)?;
                self.past_around(&subject).map(|past| (subject, past))?
            }
        };
        if options.tasks.is_some() {
            // Tasks like past ones come in the lanes and sizes that those did.
            let unsorted = |sample| Sample { stratum: Stratum::default(), ..sample };
            history = history.into_iter().map(unsorted).collect();
        }
        self.with_rates(Estimator::new(subject, history), settings)
    }

    fn with_rates(&self, estimator: Estimator, settings: &Settings) -> Result<Estimator> {
        let prices = self.listed_prices()?.with(settings.prices.clone());
        Ok(estimator.with_rates(&prices, &settings.energy.clone().unwrap_or_default()))
    }

    /// Who a run would have as its agent, whether or not that is installed and has its key.
    fn likely_subject(&self, request: &Request, settings: &Settings) -> Result<Subject> {
        if let Some(line) = request.command.clone() {
            return Ok(Subject::of(&Agent::Command { line }, None));
        }
        let gateway = self.pricing(settings)?;
        let name = settings.agent.as_deref().unwrap_or(BUILTIN);
        let usual = match name {
            BUILTIN => gateway.providers().default_model().ok(),
            _ => {
                let profile = self.profile(name)?.ok_or_else(|| self.no_such_agent(name))?;
                let usable = model_for(name, &profile, None, gateway.providers()).ok();
                usable.or(profile.models.first().cloned())
            }
        };
        let model = settings.model.clone().or(usual);
        let billing = match &model {
            _ if settings.own_login && name != BUILTIN => Billing::Unmetered,
            Some(model) => Billing::Priced(gateway.price(model)?.clone()),
            None => Billing::Unknown,
        };
        let system = super::routing::system(settings);
        Ok(Subject { system: system.unwrap_or(System::with(name, model.as_ref())), model, billing })
    }

    fn no_such_agent(&self, name: &str) -> Error {
        let names = self.profile_names();
        let known = [BUILTIN].into_iter().chain(names.iter().map(String::as_str));
        Error::input(format!("there is no agent `{name}`")).hint(did_you_mean(name, known))
    }

    /// A gateway that is only asked for prices, and so can do without providers that lack a key.
    fn pricing(&self, settings: &Settings) -> Result<Gateway> {
        let prices_only = || Settings { prices: settings.prices.clone(), ..Settings::default() };
        self.gateway(settings).or_else(|_| self.gateway(&prices_only()))
    }

    /// The settings at `dir`, which need not be in a repository.
    fn settings_with(
        &self,
        dir: &Path,
        flags: Settings,
        notices: &mut Vec<String>,
    ) -> Result<Settings> {
        match Repository::discover(dir).and_then(|it| Ok((it.resolve("HEAD")?, it))) {
            Ok((head, repository)) => self.settings(&repository, &head, flags, notices),
            Err(_) => crate::login::over(flags, self.users_settings()?, notices),
        }
    }
}

fn jobs(settings: &Settings) -> u32 {
    settings.jobs.map_or(USUAL_JOBS, NonZeroU32::get)
}

fn subject(spec: &RunSpec, gateway: &Gateway) -> Subject {
    let price = spec.agent.model().and_then(|model| gateway.price(model).ok());
    Subject { system: System::of_run(spec), ..Subject::of(&spec.agent, price) }
}
