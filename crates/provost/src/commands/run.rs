//! `provost run`

use provost_core::Result;
use provost_core::share::Share;
use provost_engine::{AfterPlanning, Job};

use super::job;
use super::resume::drive;
use super::worker::for_fleet;
use crate::cli::{Context, Exit, block_on};

/// Have an agent do a task, a PRD or a plan, and get a tested branch
#[derive(clap::Args)]
#[command(mut_arg("task", |task| task.required_unless_present("issue")))]
pub(crate) struct Args {
    #[command(flatten)]
    job: job::Args,
    /// Ask for more on the branch of this run, with its conversation and, by default, its options
    #[arg(long = "continue", value_name = "RUN", conflicts_with_all = ["file", "plan", "base", "include_dirty"])]
    earlier: Option<String>,
    /// Take the task from this GitHub issue; any words of yours are added to it
    #[arg(long, value_name = "URL", conflicts_with_all = ["file", "plan"])]
    issue: Option<String>,
    /// Push the branch if the work is accepted, never by force
    #[arg(long)]
    push: bool,
    /// Push it, and open a pull request whose body is the report
    #[arg(long)]
    pr: bool,
    /// Run in the background; `provost attach` returns to it
    #[arg(long)]
    detach: bool,
    /// Leave the work to the machines that run `provost worker`
    #[arg(long)]
    fleet: bool,
    /// Start a PRD's plan without asking for approval. A task or a plan file never needs any
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (engine, job) = (&context.engine, self.job);
        let earlier = self.earlier.map(|name| engine.find(&name, &context.dir)).transpose()?;
        let share = self.pr.then_some(Share::PullRequest).or(self.push.then_some(Share::Push));
        share.iter().try_for_each(|share| engine.check_share(&context.dir, *share))?;
        block_on(async {
            let issue = match &self.issue {
                Some(url) => Some(engine.issue(url).await?),
                None => None,
            };
            let trust = job.terms.trust;
            let starter = if earlier.is_some() { engine.clone() } else { job.engine(context)? };
            let starter = if self.fleet { for_fleet(&starter).await? } else { starter };
            let mut request = job.request(context)?;
            match (&mut request.job, &issue) {
                (Job::Initiative(initiative), _) if self.yes => {
                    initiative.then = AfterPlanning::Start;
                }
                (Job::Task(words), Some(issue)) => *words = issue.task_with(words),
                _ => {}
            }
            let driver = match &earlier {
                Some(run) => starter.follow_up(run, request, trust).await?,
                None => starter.start(request).await?,
            };
            issue.into_iter().try_for_each(|issue| engine.note_issue(driver.id(), issue))?;
            share.iter().try_for_each(|share| engine.request_share(driver.id(), *share))?;
            drive(context, driver, self.detach).await
        })
    }
}
