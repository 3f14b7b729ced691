//! What a client may ask of a new run.
//!
//! It is the options of `provost run` that widen nothing: no host, trust, file or login. Its shell
//! lines run in the sandbox.

use std::num::NonZeroU32;
use std::sync::Arc;

use provost_core::estimate::Estimate;
use provost_core::id::{LaneName, ModelName};
use provost_core::money::Usd;
use provost_core::spec::OnViolation;
use provost_core::{Error, Result};
use provost_engine::{AfterPlanning, EstimateOptions, Initiative, Job, Request, Words};
use provost_formats::Source;
use provost_formats::settings::{Settings, parse_duration};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::app::App;
use crate::problem::{Problem, Reply};

/// The length of the longest name, glob or revision, and of the longest shell line.
const LONGEST: (usize, usize) = (1000, 100_000);

/// A run to start. It has exactly one of `task`, `prd` and `plan`. The repository's settings fill
/// in the rest.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Order {
    /// The name of a served repository; by default the first.
    pub(crate) repository: Option<String>,
    /// What to do, in words.
    pub(crate) task: Option<String>,
    /// The text of a PRD, of which a model first makes a plan.
    pub(crate) prd: Option<String>,
    /// What a plan file holds.
    #[schema(value_type = Option<Object>)]
    pub(crate) plan: Option<Value>,
    /// The most that the run may spend, in US dollars.
    #[serde(alias = "budget")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    pub(crate) budget_usd: Option<Usd>,
    /// Such as `anthropic/claude-sonnet-4-6`.
    pub(crate) model: Option<String>,
    /// `builtin`, or the name of a profile.
    pub(crate) agent: Option<String>,
    /// The shell line of a program to use as the agent.
    pub(crate) command: Option<String>,
    /// The shell line that runs the tests.
    pub(crate) test: Option<String>,
    /// The lane of tasks that name none.
    pub(crate) lane: Option<String>,
    /// Globs of the only paths that may change.
    pub(crate) scope: Vec<String>,
    /// The revision to start from.
    pub(crate) base: Option<String>,
    /// The branch to create.
    pub(crate) branch: Option<String>,
    /// Tries per task.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub(crate) attempts: Option<NonZeroU32>,
    /// Tasks side by side.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub(crate) jobs: Option<NonZeroU32>,
    /// A duration such as `45m`.
    pub(crate) timeout: Option<String>,
    /// What a blocked command, a secret or a protected file leads to.
    #[schema(value_type = Option<String>, pattern = "^(ask|refuse|stop)$")]
    pub(crate) on_violation: Option<OnViolation>,
    /// Whether a PRD's plan starts without a question for its approval.
    pub(crate) yes: bool,
}

/// The options of an order that say how its work is done, for bodies that have only those.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub(crate) struct Manner {
    /// Such as `anthropic/claude-sonnet-4-6`.
    model: Option<String>,
    /// `builtin`, or the name of a profile.
    agent: Option<String>,
    /// The shell line of a program to use as the agent.
    command: Option<String>,
    /// The shell line that runs the tests.
    test: Option<String>,
    /// Tries per task.
    #[schema(value_type = Option<u32>, minimum = 1)]
    attempts: Option<NonZeroU32>,
    /// Tasks side by side.
    #[schema(value_type = Option<u32>, minimum = 1)]
    jobs: Option<NonZeroU32>,
    /// A duration such as `45m`.
    timeout: Option<String>,
    /// What a blocked command, a secret or a protected file leads to.
    #[schema(value_type = Option<String>, pattern = "^(ask|refuse|stop)$")]
    on_violation: Option<OnViolation>,
}

impl From<Manner> for Order {
    fn from(manner: Manner) -> Self {
        let Manner { model, agent, command, test, attempts, jobs, timeout, on_violation } = manner;
        let usual = Self::default();
        Self { model, agent, command, test, attempts, jobs, timeout, on_violation, ..usual }
    }
}

impl Order {
    /// The same as the engine takes it.
    pub(crate) fn request(mut self, app: &App) -> Reply<Request> {
        self.check_texts()?;
        self.fill_from_environment(app)?;
        let dir = app.repositories.named(self.repository.as_deref())?.root.clone();
        let job = match (self.task, self.prd, self.plan) {
            (Some(task), None, None) => Job::Task(task),
            (None, Some(prd), None) => {
                let then = if self.yes { AfterPlanning::Start } else { AfterPlanning::Ask };
                Job::Initiative(Initiative { words: Words::Sentence(prd), then })
            }
            (None, None, Some(plan)) => {
                Job::Given(Source::new("plan", format!("{plan:#}").as_bytes())?)
            }
            _ => {
                return Err(Problem::unprocessable("a run needs one of `task`, `prd` and `plan`")
                    .hint(r#"such as {"task": "Fix the date parser", "budget_usd": 2}"#));
            }
        };
        let timeout = self.timeout.as_deref().map(parse_duration).transpose();
        let flags = Settings {
            budget: self.budget_usd,
            agents: Vec::from_iter(self.agent),
            models: Vec::from_iter(self.model.map(ModelName::new)),
            test: self.test,
            lane: self.lane.map(LaneName::new),
            attempts: self.attempts,
            jobs: self.jobs,
            timeout: timeout.map_err(|why| Error::input(format!("in `timeout`: {why}")))?,
            on_violation: self.on_violation,
            ..Settings::default()
        };
        Ok(Request {
            dir,
            job,
            flags: flags.with_choices(),
            command: self.command,
            agent_flags: Vec::new(),
            scope: self.scope.try_into()?,
            base: self.base,
            include_dirty: false,
            branch: self.branch,
        })
    }

    /// The server's environment stands between an order and the settings, as it does for a flag.
    fn fill_from_environment(&mut self, app: &App) -> Result<()> {
        let given = |name: &str| app.engine.env().get(name).filter(|it| !it.trim().is_empty());
        if let (None, Some(budget)) = (self.budget_usd, given("PROVOST_BUDGET")) {
            let wrong = |why| Error::input(format!("in the server's PROVOST_BUDGET: {why}"));
            self.budget_usd = Some(budget.parse::<Usd>().map_err(wrong)?);
        }
        if self.command.is_none() {
            self.model = self.model.take().or_else(|| given("PROVOST_MODEL").cloned());
            self.agent = self.agent.take().or_else(|| given("PROVOST_AGENT").cloned());
        }
        Ok(())
    }

    /// JSON can hold what no argument of a program can, and these become arguments.
    fn check_texts(&self) -> Reply<()> {
        let (name, line) = LONGEST;
        let fields = [
            ("task", &self.task, usize::MAX),
            ("prd", &self.prd, usize::MAX),
            ("model", &self.model, name),
            ("agent", &self.agent, name),
            ("lane", &self.lane, name),
            ("base", &self.base, name),
            ("branch", &self.branch, name),
            ("command", &self.command, line),
            ("test", &self.test, line),
        ];
        let given = fields.into_iter().filter_map(|it| Some((it.0, it.1.as_ref()?, it.2)));
        for (field, text, longest) in given.chain(self.scope.iter().map(|it| ("scope", it, name))) {
            let fault = match text {
                _ if text.trim().is_empty() => "is empty".to_owned(),
                _ if text.contains('\0') => "has a NUL character".to_owned(),
                _ if text.len() > longest => format!("is longer than {longest} bytes"),
                _ => continue,
            };
            return Err(Problem::unprocessable(format!("`{field}` {fault}")));
        }
        Ok(())
    }
}

impl App {
    /// What a run of `request` is likely to take, and what its user should know. It calls no model.
    pub(crate) async fn estimate(
        self: &Arc<Self>,
        request: Request,
    ) -> Result<(Estimate, Vec<String>)> {
        self.blocking(move |app| {
            let mut notices = Vec::new();
            let estimate = app.engine.estimate(&request, &EstimateOptions::default(), &mut notices);
            Ok((estimate?, notices))
        })
        .await
    }
}
