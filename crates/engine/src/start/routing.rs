//! Settles the choices that a run's router has, and checks each as a run's only agent would be.

use std::path::Path;

use provost_core::estimate::{System, typical_cost};
use provost_core::id::{CommitId, LaneName, ModelName};
use provost_core::plan::Plan;
use provost_core::routing::{Candidate, Routing};
use provost_core::spec::{Agent, RunKind, RunSpec};
use provost_core::state::RunState;
use provost_core::{Doing, Error, Result};
use provost_formats::Source;
use provost_formats::broker::{self, Broker};
use provost_formats::settings::Settings;
use provost_gateway::Gateway;
use provost_workspace::Repository;

use super::Request;
use super::agent::BUILTIN;
use super::rules::Rules;
use super::source::read_source;
use crate::Engine;

pub(super) const BROKER_FILE: &str = ".provost/model_broker.json";

/// The most agents times models. Each takes attempts to learn about.
const MOST_ARMS: usize = 64;

/// All that the check of a candidate needs.
pub(super) struct Staffing<'a> {
    pub(super) engine: &'a Engine,
    pub(super) request: &'a Request,
    pub(super) settings: &'a Settings,
    pub(super) gateway: &'a Gateway,
    pub(super) root: &'a Path,
}

impl Rules {
    /// Takes in the model-broker file that a flag names, or else the one that `commit` has.
    /// Its models yield to `--model`, and its limits hold either way.
    pub(super) fn with_broker(
        mut self,
        (repository, commit): (&Repository, &CommitId),
        is_model_given: bool,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let source = match (&self.settings.broker_file, repository.read_at(commit, BROKER_FILE)?) {
            (Some(path), _) => read_source(Path::new(""), path)?,
            (None, Some(bytes)) => Source::new(BROKER_FILE, &bytes)?,
            (None, None) => {
                if repository.root().join(BROKER_FILE).exists() {
                    notices.push(format!(
                        "{BROKER_FILE} counts only once it is committed to the base"
                    ));
                }
                return Ok(self);
            }
        };
        let broker =
            broker::parse(&source, &self.lane_names()).map_err(provost_formats::plan::as_one)?;
        let settings = &mut self.settings;
        if settings.own_login {
            notices.push("the model broker has no say over an agent's own login".to_owned());
            return Ok(self);
        }
        settings.budget = settings.budget.into_iter().chain(broker.budget).min();
        settings.is_brokered = !is_model_given;
        if settings.is_brokered {
            (settings.model, settings.models) = (Some(broker.usual.model.clone()), Vec::new());
        }
        settings.broker = Some(broker);
        Ok(self)
    }
}

/// The name in the history for the tasks of a run that has a choice under these settings.
pub(super) fn system(settings: &Settings) -> Option<System> {
    let sorted = |mut names: Vec<&str>| {
        names.sort_unstable();
        names.dedup();
        (names.len(), names.join("+").replace('/', ":"))
    };
    let models = models(settings);
    let (model_count, models) = sorted(models.iter().map(ModelName::model).collect());
    let (agent_count, agents) = sorted(agents(settings));
    match settings.broker.as_ref().filter(|_| settings.is_brokered) {
        Some(broker) => Some(System::new(format!("routed:{agents}:{}", broker.version))),
        None => (agent_count > 1 || model_count > 1)
            .then(|| System::new(format!("routed:{agents}:{models}"))),
    }
}

fn agents(settings: &Settings) -> Vec<&str> {
    match settings.agents.as_slice() {
        [] => vec![settings.agent.as_deref().unwrap_or(BUILTIN)],
        names => names.iter().map(String::as_str).collect(),
    }
}

fn models(settings: &Settings) -> Vec<ModelName> {
    match settings.models.as_slice() {
        [] => Vec::from_iter(settings.model.clone()),
        models => models.to_vec(),
    }
}

impl Staffing<'_> {
    /// The run's own agent, which is the first of its choices, and those choices.
    pub(super) fn settle(
        &self,
        plan: &Plan,
        notices: &mut Vec<String>,
    ) -> Result<(Agent, Routing)> {
        let usual = self.usual(notices)?;
        let agent = match usual.first() {
            Some(first) => first.agent.clone(),
            None => self.engine.agent(self.request, self.settings, self.gateway)?,
        };
        Ok((agent, self.routing(usual, plan, notices)))
    }

    fn routing(&self, usual: Vec<Candidate>, plan: &Plan, notices: &mut Vec<String>) -> Routing {
        let settings = self.settings;
        let mut routing = Routing { usual, ..Routing::default() };
        routing.system = system(settings).filter(|_| !routing.usual.is_empty());
        let Some(broker) = &settings.broker else { return routing };
        routing.broker.clone_from(&settings.broker_file);
        routing.usual_terms = broker.usual.terms;
        routing.terms = broker.lanes.iter().map(|(lane, it)| (lane.clone(), it.terms)).collect();
        if routing.usual.is_empty() || !settings.is_brokered {
            return routing;
        }
        routing.is_brokered = true;
        routing.fallbacks = self.usable(&broker.fallbacks, notices);
        let is_planned =
            matches!(self.request.job, super::Job::Initiative(_) | super::Job::Cards(_));
        let is_used =
            |lane: &LaneName| is_planned || plan.tasks().iter().any(|it| it.lane == *lane);
        for (lane, entry) in &broker.lanes {
            let mut said = Vec::new();
            let own = self.usable(std::slice::from_ref(&entry.model), &mut said);
            routing.lanes.extend((!own.is_empty()).then(|| (lane.clone(), own)));
            said.retain(|notice| is_used(lane) && !notices.contains(notice));
            notices.extend(said);
        }
        let is_local =
            |it: &&Candidate| it.agent.model().is_some_and(|it| it.provider() == broker::LOCAL);
        for local in routing.fallbacks.iter().filter(is_local).filter(|_| broker.prefers_local) {
            let lists = routing.lanes.values_mut().chain([&mut routing.usual]);
            lists
                .filter(|list| !list.contains(local))
                .for_each(|list| list.insert(0, local.clone()));
        }
        routing
    }

    /// The candidates of a lane that has none of its own. There are none in a run with no choice.
    fn usual(&self, notices: &mut Vec<String>) -> Result<Vec<Candidate>> {
        let Self { request, settings, .. } = self;
        if system(settings).is_none() || self.engine.home.is_aside() {
            return Ok(Vec::new());
        }
        if request.command.is_some() || settings.own_login {
            return match request.flags.models.len().max(request.flags.agents.len()) {
                0 | 1 => Ok(Vec::new()),
                _ => Err(Error::input("the router cannot choose for --command or --own-login")
                    .hint("give --model and --agent once at most")),
            };
        }
        if agents(settings).len() > 1 && !request.agent_flags.is_empty() {
            return Err(Error::input("the flags after `--` cannot be for several agents")
                .hint("put them into a profile for each agent"));
        }
        match settings.broker.as_ref().filter(|_| settings.is_brokered) {
            Some(broker) => self.first_usable(broker, notices),
            None => self.candidates(&models(settings)),
        }
    }

    /// Those on the broker's usual model, or else on the first fallback that is set up.
    fn first_usable(&self, broker: &Broker, notices: &mut Vec<String>) -> Result<Vec<Candidate>> {
        let on = |model| self.candidates(std::slice::from_ref(model));
        on(&broker.usual.model).or_else(|error| {
            notices.push(left_out(&broker.usual.model, &error));
            broker.fallbacks.iter().find_map(|model| on(model).ok()).ok_or(error)
        })
    }

    /// The candidates on those of a broker's `models` that are set up.
    fn usable(&self, models: &[ModelName], notices: &mut Vec<String>) -> Vec<Candidate> {
        let mut on = |model| {
            let candidates = self.candidates(std::slice::from_ref(model));
            candidates.inspect_err(|error| notices.push(left_out(model, error))).unwrap_or_default()
        };
        models.iter().flat_map(&mut on).collect()
    }

    /// Each agent on each of `models` that it can use. Every agent and every model must have a part.
    fn candidates(&self, models: &[ModelName]) -> Result<Vec<Candidate>> {
        let agents = agents(self.settings);
        if agents.len() * models.len().max(1) > MOST_ARMS {
            let message = format!("the agents and models make more than {MOST_ARMS} pairs");
            return Err(Error::input(message).hint("name fewer"));
        }
        let models: Vec<_> =
            if models.is_empty() { vec![None] } else { models.iter().map(Some).collect() };
        let pairs =
            agents.iter().flat_map(|agent| models.iter().map(move |model| (*agent, *model)));
        let tried: Vec<_> = pairs.map(|pair| (pair, self.candidate(pair))).collect();
        let mut candidates = Vec::new();
        for ((agent, model), outcome) in &tried {
            let mut sound = tried.iter().filter(|(_, it)| it.is_ok()).map(|(pair, _)| pair);
            match outcome {
                Ok(candidate) if candidates.contains(candidate) => {}
                Ok(candidate) => candidates.push(candidate.clone()),
                Err(_)
                    if sound.clone().any(|it| it.0 == *agent) && sound.any(|it| it.1 == *model) => {
                }
                Err(error) => return Err(error.clone()),
            }
        }
        Ok(candidates)
    }

    fn candidate(&self, (name, model): (&str, Option<&ModelName>)) -> Result<Candidate> {
        let (engine, gateway) = (self.engine, self.gateway.clone().choosing(model));
        let (agent, model) = (Some(name.to_owned()), model.cloned());
        let settings = Settings { agent, model, ..self.settings.clone() };
        let agent = engine.agent(self.request, &settings, &gateway)?;
        engine.check_installed(&agent)?;
        engine.check_cloud(&agent, self.root, gateway.providers())?;
        super::check_budget(&agent, &settings, &gateway)?;
        let price = agent.model().map(|model| gateway.price(model)).transpose()?;
        Ok(Candidate { typical_cost: price.map_or(0.0, typical_cost), agent })
    }
}

fn left_out(model: &ModelName, error: &Error) -> String {
    format!("the model broker's {model} is left out: {}", error.message)
}

impl Engine {
    /// Gives a run that has choices its seed, and what earlier runs have shown of its lanes.
    pub(crate) fn teach(&self, spec: &mut RunSpec) -> Result<()> {
        if !spec.routing.chooses() {
            return Ok(());
        }
        let (ledger, routing) = (self.ledger()?, &mut spec.routing);
        routing.seed = getrandom::u32().doing("get random bytes")?;
        routing.known = Default::default();
        for lane in spec.lanes.keys() {
            ledger.lessons(lane)?.iter().for_each(|lesson| routing.known.learn(lesson));
        }
        Ok(())
    }

    /// Keeps what a run has shown of its arms so far, for later runs.
    pub(crate) fn keep_lessons(&self, run: &RunState) -> Result<()> {
        if run.router.lessons.is_empty() || run.spec.kind == RunKind::Demo {
            return Ok(());
        }
        self.ledger()?.keep_lessons(&run.id, &run.router.lessons)
    }
}
