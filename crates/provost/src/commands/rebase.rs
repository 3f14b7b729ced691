//! `provost rebase`

use std::num::NonZeroU32;

use provost_core::Result;
use provost_core::id::ModelName;
use provost_core::money::Usd;
use provost_core::summary::Summary;
use provost_engine::{RebaseRequest, Rebasing};
use provost_formats::settings::Settings;

use super::resume::drive;
use crate::cli::{Context, Exit, RunArg, block_on};
use crate::terminal::inert;

/// Move a run's branch onto a newer base, and gate it again. It gets a new attestation
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The new base [default: the branch that the run started from]
    #[arg(long, value_name = "REV")]
    onto: Option<String>,
    /// The branch that has the work, or a new one for the result [default: the run's own]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The most that conflicts and failed gates may cost, in US dollars [default: the run's cap]
    #[arg(long, value_name = "USD", env = "PROVOST_BUDGET", allow_negative_numbers = true)]
    budget: Option<Usd>,
    /// The model that works on them [default: the run's]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// The agent that works on them [default: the run's]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Use this program as that agent
    #[arg(long, value_name = "SHELL LINE")]
    command: Option<String>,
    /// The command that runs the tests [default: the run's]
    #[arg(long, value_name = "SHELL LINE")]
    test: Option<String>,
    /// Tries at failed gates [default: the run's]
    #[arg(long, value_name = "N")]
    attempts: Option<NonZeroU32>,
    /// Trust the new base's settings for this run, as `provost trust` would
    #[arg(long)]
    trust: bool,
    /// Run in the background; `provost attach` returns to it
    #[arg(long)]
    detach: bool,
}

/// The earlier run, where no new one is needed.
#[derive(serde::Serialize)]
struct Unchanged<'a> {
    #[serde(flatten)]
    run: Summary,
    up_to_date: bool,
    message: &'a str,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let run = context.find(&self.run)?;
        let flags = Settings {
            budget: self.budget,
            model: self.model.map(ModelName::new),
            agent: self.agent,
            test: self.test,
            attempts: self.attempts,
            ..Settings::default()
        };
        let request = RebaseRequest {
            run: run.clone(),
            onto: self.onto,
            branch: self.branch,
            flags,
            command: self.command,
            trust: self.trust,
        };
        block_on(async {
            match context.engine.rebase(request).await? {
                Rebasing::Begun(driver) => drive(context, *driver, self.detach).await,
                Rebasing::Needless(message) => {
                    let run = context.engine.follow(&run)?.summary();
                    let unchanged = Unchanged { run, up_to_date: true, message: &message };
                    context
                        .print(&unchanged, || format!("{}; nothing was changed", inert(&message)));
                    Ok(Exit::Done)
                }
            }
        })
    }
}
