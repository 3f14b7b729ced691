//! `provost demo`: one task and then a PRD, on a small repository, with a scripted model.

mod script;

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::Command;

use provost_core::id::ModelName;
use provost_core::money::Usd;
use provost_core::scope::Scope;
use provost_core::status::RunStatus;
use provost_core::summary::Summary;
use provost_core::{Doing, Error, Result};
use provost_engine::{AfterPlanning, Engine, Initiative, Job, Request, Words};
use provost_formats::settings::Settings;
use provost_scripted::Server;
use serde::Serialize;

use crate::cli::{Context, Exit, block_on};
use crate::{live, show, terminal};

const TASK: &str = "Fix the date parser: it rejects 2024-02-29";
const PRD: &str = "PRD.md";
const PLAN_BUDGET: u32 = 5;

/// The sample needs only a shell, so the demo runs on any machine.
const FILES: [(&str, &str); 4] = [
    ("isodate.sh", include_str!("../../demo/isodate.sh")),
    ("test.sh", include_str!("../../demo/test.sh")),
    (PRD, include_str!("../../demo/PRD.md")),
    ("provost.toml", "test = \"sh test.sh\"\nbudget = 2\n"),
];

/// See Provost work on a sample repository. The model is scripted, so no key is needed
#[derive(clap::Args)]
pub(crate) struct Args {}

/// The run of the one task, and that of the PRD.
#[derive(Serialize)]
struct Runs {
    #[serde(flatten)]
    first: Summary,
    plan_run: Summary,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let dir = sample_repository()?;
        let model = Server::start(script::reply).doing("start the scripted model")?;
        // The user's own keys stay out of it, and the scripted server stands in for a provider.
        let mut env = context.engine.env().clone();
        env.retain(|name, _| !name.starts_with("ANTHROPIC_") && !name.starts_with("OPENAI_"));
        env.extend([
            ("ANTHROPIC_BASE_URL".to_owned(), model.url()),
            ("ANTHROPIC_API_KEY".to_owned(), "demo".to_owned()),
        ]);
        let context = Context { engine: Engine::new(env)?, dir, json: context.json };

        terminal::err(show::note(
            "in this demo the model is scripted, so nothing is really spent. The sandbox, the tests, the metering and the record are real.",
        ));
        block_on(play(&context))
    }
}

async fn play(context: &Context) -> Result<Exit> {
    let dir = &context.dir;
    terminal::err(format_args!("\n$ cd {}\n$ provost run \"{TASK}\" --budget 2\n", dir.display()));
    let first = drive(context, request(dir, Job::Task(TASK.to_owned()))).await?;
    let Some(branch) = first.branch.clone().filter(|_| first.status == RunStatus::Completed) else {
        return Ok(live::conclude(context, &first));
    };
    if !context.json {
        live::conclude(context, &first);
    }

    terminal::err(format_args!(
        "\n$ provost run --file {PRD} --base {branch} --budget {PLAN_BUDGET} --yes\n"
    ));
    let initiative = Initiative { words: Words::Prd(PRD.into()), then: AfterPlanning::Start };
    let mut request = Request { base: Some(branch), ..request(dir, Job::Initiative(initiative)) };
    request.flags.budget = Usd::try_from(f64::from(PLAN_BUDGET)).ok();
    let plan_run = drive(context, request).await?;
    if !context.json {
        return Ok(live::conclude(context, &plan_run));
    }
    let exit = Exit::from(&plan_run);
    terminal::json(&Runs { first, plan_run });
    Ok(exit)
}

async fn drive(context: &Context, request: Request) -> Result<Summary> {
    live::drive(context, context.engine.start_demo(request).await?).await
}

/// What the script relies on is set here, whatever the user's own settings say.
fn request(dir: &Path, job: Job) -> Request {
    Request {
        dir: dir.to_owned(),
        job,
        flags: Settings {
            agent: Some("builtin".to_owned()),
            model: Some(ModelName::new("anthropic/claude-sonnet-4-6")),
            attempts: NonZeroU32::new(3),
            jobs: NonZeroU32::new(4),
            ..Settings::default()
        },
        command: None,
        agent_flags: Vec::new(),
        scope: Scope::default(),
        base: None,
        include_dirty: false,
        branch: None,
    }
}

/// A new repository that is left in place, so that the user can look around afterwards.
fn sample_repository() -> Result<PathBuf> {
    let dir = tempfile::Builder::new()
        .prefix("provost-demo-")
        .tempdir()
        .doing("create the sample repository")?
        .keep();
    for (name, text) in FILES {
        fs::write(dir.join(name), text).doing("write the sample repository")?;
    }
    git(&dir, &["init", "--quiet", "--initial-branch=main", "--template="])?;
    git(&dir, &["config", "user.name", "Provost demo"])?;
    git(&dir, &["config", "user.email", "demo@provost.invalid"])?;
    git(&dir, &["add", "."])?;
    git(&dir, &["commit", "--quiet", "--message=Add a parser for ISO dates"])?;
    dir.canonicalize().doing("find the sample repository")
}

/// Runs git without the user's configuration, whose hooks and signing have no place here.
fn git(dir: &Path, args: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    git.args(args)
        .current_dir(dir)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.output().doing("run git").map_err(|error| error.hint("install git"))?;
    let failed = || {
        Error::machine(format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim()))
    };
    output.status.success().then_some(()).ok_or_else(failed)
}
