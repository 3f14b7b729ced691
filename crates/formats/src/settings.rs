//! `provost.toml` and the user's `config.toml`, which have the same keys.

use std::collections::BTreeMap;
use std::mem::take;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use provost_core::Result;
use provost_core::activity::{Recorder, Recording};
use provost_core::cap::Caps;
use provost_core::energy::EnergyModel;
use provost_core::gate::GateSettings;
use provost_core::id::{LaneName, ModelName};
use provost_core::limits::Limits;
use provost_core::money::Usd;
use provost_core::price::Price;
use provost_core::spec::OnViolation;
use provost_core::window::{Share, Window};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::Source;
use crate::hosts::HostGrant;
use crate::providers::{self, ProviderName, ProviderSettings};

/// Settings from one place. What is `None` is left to the next place.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The cap of a run.
    #[serde(deserialize_with = "amount")]
    pub budget: Option<Usd>,
    /// The cap of a day, over all runs. The lowest that any place gives holds.
    #[serde(deserialize_with = "amount")]
    pub daily_budget: Option<Usd>,
    /// The caps of lanes, within a run.
    pub lane_budgets: BTreeMap<LaneName, Usd>,
    /// `builtin`, or the name of a profile.
    pub agent: Option<String>,
    /// The MCP servers, by their names in a third-party agent's settings, that it may start.
    pub mcp: Option<Vec<String>>,
    /// Whether that agent works on its own login. It waives promises, so only a flag sets it.
    #[serde(skip)]
    pub own_login: bool,
    /// The agent's model.
    pub model: Option<ModelName>,
    /// The agents that the router chooses among. `agent` is then the first.
    pub agents: Vec<String>,
    /// The models that it chooses among. `model` is then the first.
    pub models: Vec<ModelName>,
    /// The model-broker file that a flag names.
    #[serde(skip)]
    pub broker_file: Option<PathBuf>,
    /// What that file says, or else the repository's own.
    #[serde(skip)]
    pub broker: Option<crate::broker::Broker>,
    /// Whether the broker also chooses the models, since no flag does.
    #[serde(skip)]
    pub is_brokered: bool,
    /// The shell line that runs the tests.
    pub test: Option<String>,
    /// The suites of a monorepo, for want of `test`.
    pub suites: crate::suites::Listed,
    /// What the tests need of a sandbox. Those of all places add up.
    #[serde(deserialize_with = "crate::needs::read")]
    pub needs: provost_core::needs::Needs,
    /// Where the gates find their inputs.
    pub gates: GateSettings,
    /// The lane of tasks that name none.
    pub lane: Option<LaneName>,
    /// Tries per task.
    pub attempts: Option<NonZeroU32>,
    /// Tasks side by side.
    pub jobs: Option<NonZeroU32>,
    /// Model calls per attempt of the built-in agent.
    pub max_steps: Option<NonZeroU32>,
    /// The tokens of its model's window.
    pub context_window: Option<NonZeroU64>,
    /// The most of that window that is packed from the index.
    pub pack: Option<Share>,
    /// How long a run may work.
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    /// What a blocked command, a secret or a protected file leads to.
    pub on_violation: Option<OnViolation>,
    /// Whether each task is held to a TODO list.
    pub todo: Option<bool>,
    /// Who shares what runs remember.
    pub memory: Option<Memory>,
    /// For how many days they remember.
    pub memory_days: Option<NonZeroU32>,
    /// Which uses of files are recorded.
    pub record: Option<Record>,
    /// How the agent is recorded.
    pub recorder: Option<Recorder>,
    /// A shell line that runs, outside any sandbox, when a question opens or a run ends.
    pub notify: Option<String>,
    /// A folder with the model for search by meaning. It counts only in the user's own file.
    pub embedding_model: Option<PathBuf>,
    /// The hosts that every lane may reach. Those of all places add up.
    pub hosts: Vec<HostGrant>,
    /// The registries that every lane may read, and where their tokens are.
    pub registries: crate::registries::Registries,
    /// The shell line that installs dependencies, for lanes that name none. Empty for none.
    pub setup: Option<String>,
    /// Where providers are, and how they get their keys.
    #[serde(deserialize_with = "providers::tables")]
    pub providers: BTreeMap<ProviderName, ProviderSettings>,
    /// The services that agents may call.
    #[serde(deserialize_with = "crate::connectors::tables")]
    pub connectors: provost_core::connector::Connectors,
    /// The programs that add tools, gates or nodes.
    #[serde(deserialize_with = "crate::plugins::tables")]
    pub plugins: BTreeMap<String, provost_core::plugin::Plugin>,
    /// What a sandbox may use.
    pub limits: LimitSettings,
    /// Prices that add to or replace the shipped ones.
    pub prices: BTreeMap<ModelName, Price>,
    /// How the energy of a model call is known.
    pub energy: Option<EnergyModel>,
    /// The server's. They count only in the user's own file.
    pub serve: crate::serve::ServeSettings,
}

/// Which uses of files are recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// Those that change a file.
    Changes,
    /// Reads as well.
    Reads,
}

/// Who shares what runs remember.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    /// The tasks that have one id.
    Task,
    /// The tasks of one agent.
    Agent,
    /// Runs remember nothing.
    Off,
}

/// The `[limits]` table; see [`Limits`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    command_seconds: Option<NonZeroU64>,
    attempt_seconds: Option<NonZeroU64>,
    memory_mb: Option<NonZeroU64>,
    processes: Option<NonZeroU64>,
    file_mb: Option<NonZeroU64>,
    output_mb: Option<NonZeroU64>,
}

impl Settings {
    /// Reads a settings file.
    pub fn parse(source: &Source) -> Result<Self> {
        let settings: Self =
            source.toml("settings are TOML, such as `budget = 2` or `test = \"make check\"`")?;
        settings.suites.check(source, settings.test.is_some())?;
        Ok(settings.with_choices())
    }

    /// The same, with a single agent or model at the head of its list, if that has any.
    #[must_use]
    pub fn with_choices(mut self) -> Self {
        fn lead<T: Clone + PartialEq>(one: &mut Option<T>, all: &mut Vec<T>) {
            if let Some(one) = one.clone().filter(|_| !all.is_empty()) {
                all.retain(|other| *other != one);
                all.insert(0, one);
            }
            *one = one.take().or(all.first().cloned());
        }
        lead(&mut self.agent, &mut self.agents);
        lead(&mut self.model, &mut self.models);
        self
    }

    /// These settings, with `weaker` ones filling their gaps.
    #[must_use]
    pub fn or(self, weaker: Self) -> Self {
        Self {
            budget: self.budget.or(weaker.budget),
            daily_budget: self.daily_budget.into_iter().chain(weaker.daily_budget).min(),
            lane_budgets: weaker.lane_budgets.into_iter().chain(self.lane_budgets).collect(),
            agents: if self.agent.is_some() { self.agents } else { weaker.agents },
            models: if self.model.is_some() { self.models } else { weaker.models },
            broker_file: self.broker_file.or(weaker.broker_file),
            broker: self.broker.or(weaker.broker),
            is_brokered: self.is_brokered,
            agent: self.agent.or(weaker.agent),
            mcp: self.mcp.or(weaker.mcp),
            own_login: self.own_login,
            model: self.model.or(weaker.model),
            test: self.test.or(weaker.test.filter(|_| self.suites.is_empty())),
            suites: if self.suites.is_empty() { weaker.suites } else { self.suites },
            needs: self.needs.or(weaker.needs),
            gates: self.gates.or(weaker.gates),
            lane: self.lane.or(weaker.lane),
            attempts: self.attempts.or(weaker.attempts),
            jobs: self.jobs.or(weaker.jobs),
            max_steps: self.max_steps.or(weaker.max_steps),
            context_window: self.context_window.or(weaker.context_window),
            pack: self.pack.or(weaker.pack),
            timeout: self.timeout.or(weaker.timeout),
            on_violation: self.on_violation.or(weaker.on_violation),
            todo: self.todo.or(weaker.todo),
            memory: self.memory.or(weaker.memory),
            memory_days: self.memory_days.or(weaker.memory_days),
            record: self.record.or(weaker.record),
            recorder: self.recorder.or(weaker.recorder),
            notify: self.notify.or(weaker.notify),
            embedding_model: self.embedding_model.or(weaker.embedding_model),
            hosts: [self.hosts, weaker.hosts].concat(),
            registries: self.registries.or(weaker.registries),
            setup: self.setup.or(weaker.setup),
            providers: weaker.providers.into_iter().chain(self.providers).collect(),
            connectors: weaker.connectors.into_iter().chain(self.connectors).collect(),
            plugins: weaker.plugins.into_iter().chain(self.plugins).collect(),
            limits: LimitSettings {
                command_seconds: self.limits.command_seconds.or(weaker.limits.command_seconds),
                attempt_seconds: self.limits.attempt_seconds.or(weaker.limits.attempt_seconds),
                memory_mb: self.limits.memory_mb.or(weaker.limits.memory_mb),
                processes: self.limits.processes.or(weaker.limits.processes),
                file_mb: self.limits.file_mb.or(weaker.limits.file_mb),
                output_mb: self.limits.output_mb.or(weaker.limits.output_mb),
            },
            energy: self.energy.or(weaker.energy),
            serve: weaker.serve,
            prices: weaker.prices.into_iter().chain(self.prices).collect(),
        }
    }

    /// The caps that they put on lanes and days.
    pub fn caps(&self) -> Caps {
        Caps { daily_usd: self.daily_budget, lanes_usd: self.lane_budgets.clone() }
    }

    /// How a run remembers. Unless they say, only one that `has_knowledge` does.
    pub fn keeping(&self, has_knowledge: bool) -> Option<provost_core::memory::Keeping> {
        use provost_core::memory::{Keeping, Sharing, USUAL_DAYS};
        let by = match self.memory.or(has_knowledge.then_some(Memory::Task))? {
            Memory::Task => Sharing::Task,
            Memory::Agent => Sharing::Agent,
            Memory::Off => return None,
        };
        Some(Keeping { by, days: self.memory_days.map_or(USUAL_DAYS, NonZeroU32::get) })
    }

    /// What they say about the window of the built-in agent's model.
    pub fn window(&self) -> Window {
        Window { tokens: self.context_window, pack: self.pack.unwrap_or_default() }
    }

    /// How an agent is recorded under these settings.
    pub fn recording(&self) -> Recording {
        Recording {
            recorder: self.recorder.unwrap_or_default(),
            reads: self.record == Some(Record::Reads),
            programs_only: false,
        }
    }

    /// Takes out what a repository may only set once it is trusted: each key, and its value in a
    /// form that is safe to print.
    pub fn distrust(&mut self) -> Vec<(String, String)> {
        let hosts = HostGrant::patterns(&take(&mut self.hosts));
        let plain = [
            ("notify", self.notify.take().map(|line| format!("{line:?}"))),
            ("mcp", self.mcp.take().map(|servers| format!("{servers:?}"))),
            ("recorder", self.recorder.take().map(|it| serde_json::json!(it).to_string())),
            ("hosts", (!hosts.is_empty()).then(|| hosts.join(", "))),
        ];
        let providers = (take(&mut self.providers).into_iter())
            .flat_map(|(name, table)| providers::grants(&name, &table))
            .map(|(key, value)| (key, Some(value)));
        let prices = take(&mut self.prices).into_iter().map(|(model, price)| {
            let mut price = serde_json::json!(price);
            price.as_object_mut().into_iter().for_each(|it| it.retain(|_, rate| !rate.is_null()));
            (format!("prices.{:?}", model.as_str()), Some(price.to_string()))
        });
        let connectors = (self.connectors.extract_if(.., |_, it| it.needs_trust()))
            .map(|(name, it)| (format!("connectors.{name}"), it.described()));
        let plugins = (take(&mut self.plugins).into_iter())
            .map(|(name, it)| (format!("plugins.{name}"), it.described()));
        let all = plain.map(|(key, value)| (key.to_owned(), value)).into_iter();
        all.chain(providers)
            .chain(prices)
            .filter_map(|(key, value)| Some((key, value?)))
            .chain(take(&mut self.registries).described())
            .chain(connectors)
            .chain(plugins)
            .chain(crate::needs::distrust(&mut self.needs))
            .collect()
    }
}

impl From<LimitSettings> for Limits {
    fn from(set: LimitSettings) -> Self {
        let usual = Self::default();
        let or = |value: Option<NonZeroU64>, usual| {
            value.map_or(usual, |value| value.get().min(u32::MAX.into()))
        };
        Self {
            attempt_seconds: or(set.attempt_seconds, usual.attempt_seconds),
            memory_mb: or(set.memory_mb, usual.memory_mb),
            processes: or(set.processes, usual.processes),
            file_mb: or(set.file_mb, usual.file_mb),
            output_mb: or(set.output_mb, usual.output_mb),
            ..usual.choosing(set.command_seconds.map(|seconds| or(Some(seconds), 0)))
        }
    }
}

/// Reads a duration such as `90s`, `45m` or `1h 30m`. A bare number counts seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().map(Duration::from_secs).ok();
    seconds
        .or_else(|| humantime::parse_duration(text.trim()).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a duration such as 90s, 45m or 2h")
}

/// A value that people write as a number or as a string.
pub(crate) fn as_text<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(value)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    })
}

pub(crate) fn amount<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Usd>, D::Error> {
    as_text(value)?.parse().map(Some).map_err(D::Error::custom)
}

fn duration<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&as_text(value)?).map(Some).map_err(D::Error::custom)
}
