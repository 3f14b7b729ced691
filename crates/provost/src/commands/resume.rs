//! `provost resume`, and the hand-over of a run to a process in the background.

use std::fs::File;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use provost_core::id::{LaneName, ModelName, TaskId};
use provost_core::money::Usd;
use provost_core::state::Phase;
use provost_core::{Doing, Result};
use provost_engine::{Changes, Driver, RunLock};
use provost_fleet::Fleet;

use crate::cli::{Context, Exit, RunArg, block_on};
use crate::live;

/// Go on with a run that is paused, or whose process died
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// A new amount, in US dollars, for the cap that it paused at, or else for the whole run
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    budget: Option<Usd>,
    /// Another model for the rest of the run, also for the tasks that were cut off
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// A new cap for one lane, in US dollars; may be repeated
    #[arg(long, value_name = "LANE=USD", value_parser = lane_budget)]
    lane_budget: Vec<(LaneName, Usd)>,
    /// Tasks to leave out, with all that depend on them; they must not have begun
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    drop: Vec<String>,
    /// Run in the background; `provost attach` returns to it
    #[arg(long)]
    detach: bool,
    /// Be that background process. The run's lock comes as standard input.
    #[arg(long, hide = true)]
    adopt: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let mut follower = context.follow(&self.run)?;
        let id = follower.state().id.clone();
        context.engine.check_resumable(&id)?;
        let is_on_fleet = follower.state().is_on_fleet();
        if self.adopt && is_on_fleet {
            leave_terminal().doing("move to the background")?;
            return Ok(live::conclude(context, &block_on(live::attach(context, follower))?));
        }
        if self.adopt {
            let driver =
                context.engine.adopt(&id, leave_terminal().doing("move to the background")?)?;
            return block_on(drive(context, driver, false));
        }
        let changes = Changes {
            cap: self.budget,
            model: self.model.map(ModelName::new),
            lane_caps: self.lane_budget,
            drop: self.drop.iter().map(|task| TaskId::new(task.trim())).collect(),
        };
        // A process that waits for a limit to reset hands over, since this one may have another key.
        // So does one that holds a question open, as a server does, if the run is to be changed.
        let is_asking = follower.state().questions.unanswered().next().is_some();
        if follower.is_live()
            && (follower.state().usage_limit().is_some() || (is_asking && !changes.is_empty()))
        {
            context.engine.pause(&id)?;
            follower.poll(false, |_, _| ())?;
        }
        // A fleet's run would count as running once resumed, so Temporal has to answer first.
        if is_on_fleet && !matches!(follower.state().phase, Phase::Ended(_)) {
            block_on(async {
                let fleet = super::worker::reach(&context.engine).await?;
                if follower.is_live() { fleet.wake(&id).await } else { Ok(()) }
            })?;
        }
        // A run that is on its way to a pause is worth waiting for.
        while follower.is_live()
            && (follower.state().halt.is_some() || follower.state().phase != Phase::Working)
        {
            std::thread::sleep(Duration::from_millis(50));
            follower.poll(false, |_, _| ())?;
        }
        if matches!(follower.state().phase, Phase::Ended(_)) {
            let run = block_on(super::push::settle(&context.engine, follower.summary()))?;
            return Ok(live::conclude(context, &run));
        }

        block_on(drive(context, context.engine.resume_with(&id, &changes)?, self.detach))
    }
}

fn lane_budget(text: &str) -> Result<(LaneName, Usd), String> {
    let (lane, cap) = text.rsplit_once('=').ok_or("expected LANE=USD, such as Code-Impl=2.50")?;
    Ok((LaneName::new(lane.trim()), cap.parse::<Usd>().map_err(|why| why.to_string())?))
}

/// Drives a run in front of the user, or leaves it to a new process.
pub(super) async fn drive(context: &Context, driver: Driver, detach: bool) -> Result<Exit> {
    if !detach {
        return Ok(live::conclude(context, &live::drive(context, driver).await?));
    }
    let id = driver.id().clone();
    let follower = context.engine.follow(&id)?;
    let (summary, has_plan) = (follower.summary(), follower.state().spec.planning.is_none());
    // A plan is made on this machine, so the new process submits a run that has none yet.
    let lock = match has_plan && driver.is_for_fleet() {
        // The new process only follows it, to write its branch and to notify.
        true => {
            Fleet::connect(&context.engine).await?.submit(driver).await.map(|()| Stdio::null())?
        }
        // The lock passes from process to process, so the run never looks dead in between.
        false => driver.into_lock().0.into(),
    };
    Command::new(std::env::current_exe().doing("find the provost program")?)
        .args(["resume", id.as_str(), "--adopt"])
        .stdin(lock)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .doing("start a process in the background")?;
    live::introduce(&summary);
    context.print(&summary, || {
        format!("running in the background; follow it with: provost attach {id}")
    });
    Ok(Exit::Done)
}

/// Starts a session of its own, and moves the lock out of standard input, which children inherit.
fn leave_terminal() -> std::io::Result<RunLock> {
    rustix::process::setsid()?;
    let lock = std::io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(RunLock(lock.into()))
}
