//! The arguments that say what work is to be done, by whom and under which limits.
//!
//! `run` and the steps before a run share them, so one command line serves for all.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use provost_core::Result;
use provost_core::id::{LaneName, ModelName};
use provost_core::money::Usd;
use provost_core::spec::OnViolation;
use provost_engine::{AfterPlanning, Engine, Initiative, Job, Request, Words};
use provost_formats::hosts::HostGrant;
use provost_formats::settings::{Settings, parse_duration};

use super::recording::SANDBOX;
use crate::cli::Context;

// Headings in `--help`.
const LIMITS: &str = "Limits";
const AGENT: &str = "Agent and model";
const GATES: &str = "Gates";
const BRANCH: &str = "Branch";

/// The arguments that name the work.
pub(super) const INPUTS: [&str; 3] = ["task", "file", "plan"];

#[derive(clap::Args)]
#[group(id = "job")]
pub(super) struct Args {
    /// What to do, in words, in quotes
    #[arg(index = 1, required_unless_present_any = ["file", "plan"], conflicts_with_all = ["file", "plan"])]
    task: Option<String>,
    /// A PRD, in Markdown or plain text, of which a model first makes a plan
    #[arg(long, value_name = "PRD", conflicts_with = "plan")]
    file: Option<PathBuf>,
    /// A JSON file of tasks and their dependencies
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    pub(super) terms: Terms,
}

// Who works, and under which limits. A doc comment here would become a command's help.
#[derive(clap::Args)]
pub(super) struct Terms {
    /// The most that the run may spend, in US dollars
    #[arg(long, value_name = "USD", env = "PROVOST_BUDGET", allow_negative_numbers = true, help_heading = LIMITS)]
    budget: Option<Usd>,
    /// Stop after this long, such as 45m, and keep the work so far
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = LIMITS)]
    timeout: Option<Duration>,
    /// Tries per task [default: 3, or 1 with --command]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    attempts: Option<NonZeroU32>,
    /// Tasks side by side [default: 4]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    jobs: Option<NonZeroU32>,

    /// The model, such as anthropic/claude-sonnet-4-6; repeat it to give the router a choice [default: picked by the key that is set]
    #[arg(long, value_name = "PROVIDER/MODEL", env = "PROVOST_MODEL", help_heading = AGENT)]
    model: Vec<String>,
    /// builtin, claude, codex, opencode, gemini, aider, mini, or a profile of yours; may be repeated [default: builtin]
    #[arg(long, value_name = "NAME", env = "PROVOST_AGENT", help_heading = AGENT)]
    agent: Vec<String>,
    /// Use this program as the agent; it finds the task in PROVOST_TASK
    #[arg(long, value_name = "SHELL LINE", help_heading = AGENT)]
    command: Option<String>,
    /// Have the agent use its own login (`provost login`): no dollar cap, no masking, no record of prompts
    #[arg(long, help_heading = AGENT)]
    own_login: bool,
    /// Let the agent start this MCP server of its settings; may be repeated
    #[arg(long, value_name = "NAME", help_heading = AGENT)]
    mcp: Option<Vec<String>>,
    /// A PEX model-broker file, with each lane's model and limits [default: .provost/model_broker.json]
    #[arg(long, value_name = "FILE", help_heading = AGENT)]
    broker: Option<PathBuf>,

    /// The command that runs the tests [default: detected]
    #[arg(long, value_name = "SHELL LINE", help_heading = GATES)]
    test: Option<String>,
    /// The kind of work, which sets its rules and gates, for tasks that name none [default: Code-Impl]
    #[arg(long, value_name = "NAME", help_heading = GATES)]
    lane: Option<String>,
    /// Accept changes to these paths only; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = GATES)]
    scope: Vec<String>,
    /// Have the agent list its edits first, and hold the work to that list
    #[arg(long, help_heading = GATES)]
    todo: bool,

    /// Start from this revision [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "include_dirty", help_heading = BRANCH)]
    base: Option<String>,
    /// Start from the working tree, uncommitted work included
    #[arg(long, help_heading = BRANCH)]
    include_dirty: bool,
    /// The branch to create [default: provost/<run id>, or with --continue that run's own]
    #[arg(long, value_name = "NAME", help_heading = BRANCH)]
    branch: Option<String>,

    /// Open the network to this host, glob, address range or registry (pypi, npm, crates, go); may be repeated
    #[arg(long, value_name = "HOST", help_heading = SANDBOX)]
    allow_host: Vec<HostGrant>,
    /// On a blocked command, a secret or a protected file: hold it and ask, refuse it and go on, or end the run [default: ask]
    #[arg(long, value_name = "WHAT", value_parser = on_violation(), help_heading = SANDBOX)]
    on_violation: Option<OnViolation>,
    /// Trust the base's settings for this run, as `provost trust` would; never a pull request's own
    #[arg(long, help_heading = SANDBOX)]
    pub(super) trust: bool,
    #[command(flatten)]
    recording: super::recording::Args,
    /// Flags for the agent's own program
    #[arg(index = 2, last = true, value_name = "AGENT FLAGS")]
    agent_flags: Vec<String>,
}

impl Args {
    /// The engine, trusting what `--trust` grants.
    pub(super) fn engine(&self, context: &Context) -> Result<Engine> {
        self.terms.engine(context)
    }

    pub(super) fn request(self, context: &Context) -> Result<Request> {
        let job = match (self.file, self.plan) {
            (Some(prd), _) => {
                Job::Initiative(Initiative { words: Words::Prd(prd), then: AfterPlanning::Ask })
            }
            (None, Some(plan)) => Job::Plan(plan),
            (None, None) => Job::Task(self.task.unwrap_or_default()),
        };
        self.terms.request(context, job)
    }
}

impl Terms {
    pub(super) fn engine(&self, context: &Context) -> Result<Engine> {
        match self.trust {
            true => context.engine.trusting(&context.dir, self.base.as_deref()),
            false => Ok(context.engine.clone()),
        }
    }

    pub(super) fn request(self, context: &Context, job: Job) -> Result<Request> {
        Ok(Request {
            dir: context.dir.clone(),
            job,
            flags: Settings {
                budget: self.budget,
                agents: self.agent,
                broker_file: self.broker.map(|file| context.dir.join(file)),
                mcp: self.mcp,
                own_login: self.own_login,
                models: self.model.into_iter().map(ModelName::new).collect(),
                test: self.test,
                lane: self.lane.map(LaneName::new),
                attempts: self.attempts,
                jobs: self.jobs,
                timeout: self.timeout,
                on_violation: self.on_violation,
                todo: self.todo.then_some(true),
                hosts: self.allow_host,
                ..self.recording.settings()
            }
            .with_choices(),
            command: self.command,
            agent_flags: self.agent_flags,
            scope: self.scope.try_into()?,
            base: self.base,
            include_dirty: self.include_dirty,
            branch: self.branch,
        })
    }
}

fn on_violation() -> impl TypedValueParser<Value = OnViolation> {
    PossibleValuesParser::new(["ask", "refuse", "stop"])
        .try_map(|word| serde_json::from_value(word.into()))
}
