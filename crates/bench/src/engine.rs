//! What the engine itself costs: per task, in a large plan, and with tasks side by side.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::{Args, ValueEnum};
use provost_core::{Doing, Result};
use provost_scripted::{Reply, Request, Server};
use serde_json::{Value, json};

use crate::measure::{Cost, in_turns};
use crate::rig::Rig;
use crate::table::Table;

/// An agent that adds a line to the file which its goal names.
const AGENT: &str = r#"echo "$PROVOST_TASK_ID" >> "$PROVOST_TASK""#;

/// How many files the small repository has.
const FILES: u32 = 20;

#[derive(Args)]
pub(crate) struct Options {
    /// A git repository of Django
    #[arg(env = "PROVOST_BENCH_DJANGO")]
    data: PathBuf,
    /// The targets to measure
    #[arg(long, value_delimiter = ',', default_value = "task,scale,waiting")]
    only: Vec<Target>,
    /// The plans that `scale` runs
    #[arg(long, value_delimiter = ',', default_value = "edit-chained,add-independent")]
    shapes: Vec<Shape>,
    /// How long each task of `waiting` waits on the model, in all
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    wait: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Task,
    Scale,
    Waiting,
}

/// What each task of a plan does, and whether it depends on the one before.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Shape {
    EditChained,
    EditIndependent,
    AddChained,
    AddIndependent,
}

/// Prints a table for each target, and says whether all are met.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    options.only.iter().try_fold(true, |all_met, target| {
        let table = match target {
            Target::Task => task(rig, &options.data),
            Target::Scale => scale(rig, &options.shapes),
            Target::Waiting => waiting(rig, Duration::from_secs(options.wait)),
        };
        Ok(table?.all_met && all_met)
    })
}

fn task(rig: &Rig, data: &Path) -> Result<Table> {
    const PLAN: u32 = 10;
    let mut table = Table::begin("Time per task on Django", ["provost", "git"]);
    let django = rig.clone_of(data)?;
    let by_hand = || {
        let dir = rig.folder()?;
        let added = rig.git(&django, &["worktree", "add", "--detach", &dir.to_string_lossy()])?;
        fs::write(dir.join(new_file(0)), "0\n").doing("write a file")?;
        let staged = rig.git(&dir, &["add", "--all"])?;
        Ok(added.then(staged).then(rig.git(&dir, &["commit", "--message=Add a file"])?))
    };
    let by_plan =
        |tasks| Ok(run_shell(rig, &django, Shape::AddIndependent, tasks)?.shared_by(tasks));
    let [git, alone, planned] = in_turns(3, [&by_hand, &|| by_plan(1), &|| by_plan(PLAN)])?;
    table.time("a run of one task", [alone, git], 3.0);
    table.time(&format!("each task in a plan of {PLAN}"), [planned, git], 3.0);
    Ok(table)
}

fn scale(rig: &Rig, shapes: &[Shape]) -> Result<Table> {
    let mut table = Table::begin("A large plan", ["1,000 tasks", "100 tasks"]);
    for &shape in shapes {
        let run = |tasks| run_shell(rig, &small_repository(rig)?, shape, tasks);
        // One long run averages out the noise by itself. The short ones flank it.
        let (first, large, second, third) = (run(100)?, run(1000)?, run(100)?, run(100)?);
        let costs = [large, Cost::median(&[first, second, third])];
        table.time(&format!("{}, time", shape.name()), costs, 12.0);
        table.memory(&format!("{}, memory", shape.name()), costs, 12.0);
    }
    Ok(table)
}

fn waiting(rig: &Rig, wait: Duration) -> Result<Table> {
    let mut table = Table::begin("Tasks that wait on the model", ["8 tasks", "1 task"]);
    let server = Server::start(move |request| add_file(request).delay(wait / 2))
        .doing("start the scripted model")?;
    let run = |tasks| {
        let mut run = plan_run(rig, &small_repository(rig)?, Shape::AddIndependent, tasks)?;
        run.env("ANTHROPIC_BASE_URL", server.url()).env("ANTHROPIC_API_KEY", "made-up-key");
        Cost::of(run.args(["--model=anthropic/claude-sonnet-4-6", "--budget=100", "--jobs=8"]))
    };
    table.time(&format!("each waits {wait:?}"), in_turns(3, [&|| run(8), &|| run(1)])?, 1.3);
    Ok(table)
}

/// A model that adds the file which its goal names, and in a second reply says so.
pub(crate) fn add_file(request: &Request) -> Reply {
    if request.turn() > 0 {
        return Reply::text("Added.");
    }
    let brief = request.first_user_text();
    let file = brief.split_whitespace().find(|word| word.starts_with("new-")).unwrap_or_default();
    let diff = format!("--- /dev/null\n+++ b/{file}\n@@ -0,0 +1 @@\n+{file}\n");
    Reply::tool("fs_patch", json!({ "unified_diff": diff }))
}

fn run_shell(rig: &Rig, repository: &Path, shape: Shape, tasks: u32) -> Result<Cost> {
    Cost::of(plan_run(rig, repository, shape, tasks)?.args(["--command", AGENT, "--jobs=4"]))
}

/// `provost run` on a plan, still without an agent.
pub(crate) fn plan_run(rig: &Rig, repository: &Path, shape: Shape, tasks: u32) -> Result<Command> {
    let plan = rig.folder()?.join("plan.json");
    let tasks: Vec<_> = (0..tasks).map(|number| shape.task(number)).collect();
    fs::write(&plan, json!({ "tasks": tasks }).to_string()).doing("write a plan")?;
    let mut command = rig.provost(repository)?;
    command.args(["run", "--test=true", "--plan"]).arg(plan);
    Ok(command)
}

pub(crate) fn small_repository(rig: &Rig) -> Result<PathBuf> {
    rig.repository((0..FILES).map(old_file))
}

fn old_file(number: u32) -> String {
    format!("old-{}.txt", number % FILES)
}

fn new_file(number: u32) -> String {
    format!("new-{number}.txt")
}

impl Shape {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    fn task(self, number: u32) -> Value {
        let file = match self {
            Self::EditChained | Self::EditIndependent => old_file(number),
            Self::AddChained | Self::AddIndependent => new_file(number),
        };
        let is_chained = matches!(self, Self::EditChained | Self::AddChained);
        let id = |number| format!("t{number}");
        let deps = Vec::from_iter(number.checked_sub(1).filter(|_| is_chained).map(id));
        json!({ "id": id(number), "goal": file, "scope": [file], "deps": deps })
    }
}
