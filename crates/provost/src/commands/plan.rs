//! `provost plan`, and the planning that comes before `estimate --file` and `rehearse --file`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use provost_core::id::RunId;
use provost_core::money::Usd;
use provost_core::planning::Files;
use provost_core::status::RunStatus;
use provost_core::summary::Summary;
use provost_core::{Doing, Result};
use provost_engine::{AfterPlanning, Engine, EstimateOptions, Initiative, Job, Request, Words};
use provost_formats::plan;
use serde::Serialize;
use serde_json::json;

use super::job;
use crate::cli::{Context, Exit, block_on};
use crate::show::screen::Length;
use crate::{live, show, terminal};

/// Turn a sentence or a PRD into a plan file. It asks you where an answer would change the work
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the plan to this file, and its PRD beside it [default: in the run's folder]
    #[arg(long, short, value_name = "FILE", conflicts_with = "plan")]
    output: Option<PathBuf>,
    /// Replace those files if they exist
    #[arg(long, requires = "output")]
    force: bool,
    /// Taken so that one command line serves `run` too. A plan alone needs no approval
    #[arg(long, short, hide = true)]
    yes: bool,
    #[command(flatten)]
    job: job::Args,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (engine, mut request) = (self.job.engine(context)?, self.job.request(context)?);
        let words = match &request.job {
            Job::Task(sentence) => Words::Sentence(sentence.clone()),
            Job::Initiative(initiative) => initiative.words.clone(),
            Job::Plan(path) => return check(context, &engine, &request, path),
            Job::Given(_) | Job::Cards(_) | Job::Docs(_) | Job::Modules(_) => {
                return Err(provost_core::Error::input("this work has its plan already"));
            }
        };
        let then = AfterPlanning::End { output: self.output, may_replace: self.force };
        request.job = Job::Initiative(Initiative { words, then });
        let run = block_on(async { live::drive(context, engine.start(request).await?).await })?;
        let made = run.planning.as_ref().and_then(|it| Some((it, it.plan.as_ref()?)));
        let Some((planning, made)) = made.filter(|_| context.json) else {
            return Ok(live::conclude(context, &run));
        };
        // With the plan's tasks in place of the planner's own, the document is a plan file too.
        let mut document = serde_json::to_value(&run).doing("encode the run")?;
        let additions =
            [plan::write(made), json!({"prd": planning.prd, "estimate": planning.estimate})];
        for (key, value) in additions.iter().filter_map(|it| it.as_object()).flatten() {
            document[key] = value.clone();
        }
        terminal::json(&document);
        Ok(Exit::from(&run))
    }
}

/// A command's `--json`, with the run that planned for it, whose spend is on no other bill.
#[derive(Serialize)]
pub(super) struct WithPlanning<'a, T> {
    #[serde(flatten)]
    pub(super) document: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) planning_run: Option<PlanningRun>,
}

/// The run that made the plan which a command goes on with.
#[derive(Serialize)]
pub(super) struct PlanningRun {
    run_id: RunId,
    spend_usd: Usd,
    files: Files,
}

/// Gives a request for a PRD its plan, in a run of its own, and what that leaves of the budget.
/// Any other request goes on as it is.
pub(super) async fn planned(
    context: &Context,
    engine: &Engine,
    mut request: Request,
) -> Result<ControlFlow<Exit, (Request, Option<PlanningRun>)>> {
    let Job::Initiative(initiative) = &mut request.job else {
        return Ok(ControlFlow::Continue((request, None)));
    };
    initiative.then = AfterPlanning::End { output: None, may_replace: false };
    let run = live::drive(context, engine.start(request.clone()).await?).await?;
    let Summary { run_id, status, planning, cap_usd, .. } = &run;
    let made = planning.as_ref().and_then(|it| Some((it.spend_usd, it.files.as_ref()?)));
    let Some((spent, files)) = made.filter(|_| *status == RunStatus::Completed) else {
        return Ok(ControlFlow::Break(live::conclude(context, &run)));
    };
    let again = show::plan::command("run", files);
    terminal::err(show::note(format!("planning took {spent}; to use this very plan: {again}")));
    request.job = Job::Plan(files.plan.clone());
    request.flags.budget = cap_usd.map(|cap| cap - spent);
    let planning = PlanningRun { run_id: run_id.clone(), spend_usd: spent, files: files.clone() };
    Ok(ControlFlow::Continue((request, Some(planning))))
}

/// Checks and shows a plan file. That calls no model.
fn check(context: &Context, engine: &Engine, request: &Request, path: &Path) -> Result<Exit> {
    let (made, mut notices) = (engine.checked_plan(request, path)?, Vec::new());
    let estimate = engine.estimate(request, &EstimateOptions::default(), &mut notices)?;
    notices.into_iter().map(show::note).for_each(terminal::err);
    let mut document = plan::write(&made);
    document["estimate"] = json!(estimate);
    context.print(&document, || show::plan::of(&made, &estimate, Length::Whole));
    Ok(Exit::Done)
}
