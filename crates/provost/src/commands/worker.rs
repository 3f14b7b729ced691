//! `provost worker`

use std::num::NonZeroUsize;
use std::sync::Arc;

use provost_core::Result;
use provost_core::id::LaneName;
use provost_engine::Engine;
use provost_fleet::{Fleet, News, Offer};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::cli::{Context, Exit, block_on, interrupt};
use crate::{show, terminal};

/// Join a fleet, and take the steps of its runs. On SIGTERM it takes no more, and then ends
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Work only in this lane; may be repeated [default: any that no other worker names]
    #[arg(long, visible_alias = "lanes", value_name = "NAME", value_delimiter = ',')]
    lane: Vec<String>,
    /// Steps side by side [default: one for each core]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// What the record calls this worker [default: the host's name and the process id]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let host = provost_engine::host_name();
        let name = self.name.unwrap_or_else(|| format!("{host}-{}", std::process::id()));
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let slots = self.slots.unwrap_or(cores);
        let lanes: Vec<_> = self.lane.iter().map(|lane| LaneName::new(lane.trim())).collect();
        let joined = json!({ "worker": name, "lanes": lanes, "slots": slots });
        let lanes_named =
            if lanes.is_empty() { "any lane".to_owned() } else { self.lane.join(", ") };
        let hello = format!(
            "worker {name} is ready: {} for {lanes_named}",
            show::count(slots.get(), "slot")
        );
        let is_json = context.json;
        let tell = Arc::new(move |news: News<'_>| match news {
            News::Joined if is_json => terminal::json(&joined),
            News::Joined => terminal::out(terminal::inert(&hello)),
            News::Taking(errand) => {
                terminal::err(format_args!(
                    "run {}: taking the step of event {}",
                    errand.run, errand.number
                ));
            }
            News::Failed(run, error) => {
                terminal::err(format_args!("run {run}: {}", show::error(error)));
            }
        });
        block_on(async {
            let fleet = Fleet::connect(&context.engine).await?;
            let drain = CancellationToken::new();
            tokio::spawn(drain_on(interrupt()?, drain.clone()));
            fleet.work(Offer { name, lanes, slots, tell }, drain).await.map(|()| Exit::Done)
        })
    }
}

/// The same engine, whose new runs go to the fleet. It fails unless both services answer.
pub(super) async fn for_fleet(engine: &Engine) -> Result<Engine> {
    reach(engine).await.map(|_| engine.for_fleet())
}

/// Connects to both services, and says so if a run would only wait there.
pub(super) async fn reach(engine: &Engine) -> Result<Fleet> {
    let fleet = Fleet::connect(engine).await?;
    if !fleet.has_workers().await? {
        terminal::err(show::note("the fleet has no worker yet; a run waits for `provost worker`"));
    }
    Ok(fleet)
}

/// A second signal does not wait. It leaves what a crash does, which the other workers take up.
async fn drain_on(signal: impl Future<Output = ()>, drain: CancellationToken) -> Result<()> {
    signal.await;
    terminal::err("draining: each step stops at its next clean place, and goes on elsewhere");
    drain.cancel();
    interrupt()?.await;
    std::process::exit(130)
}
