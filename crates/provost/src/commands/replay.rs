//! `provost replay`

use provost_core::Result;
use provost_core::money::Usd;

use crate::cli::{Context, Exit, RunArg, block_on};
use crate::live;
use crate::show::{BAD, GOOD, count, paint};
use crate::terminal::{self, inert};

/// Reproduce a run from its recorded replies. That needs no key and spends nothing
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Start a new, paid run from its passport instead, and list what has drifted
    #[arg(long)]
    live: bool,
    /// The cap of that new run [default: the old cap]
    #[arg(long, value_name = "USD", requires = "live")]
    budget: Option<Usd>,
}

#[derive(serde::Serialize)]
struct Repeated<'a> {
    #[serde(flatten)]
    run: &'a provost_core::summary::Summary,
    drift: Vec<provost_core::spec::Drift>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let id = context.find(&self.run)?;
        if self.live {
            return block_on(async {
                let (driver, drift) = context.engine.repeat(&id, self.budget).await?;
                let run = live::drive(context, driver).await?;
                if !context.json {
                    return Ok(live::conclude(context, &run));
                }
                terminal::json(&Repeated { run: &run, drift });
                Ok(Exit::from(&run))
            });
        }
        let replayed = block_on(context.engine.replay(&id))?;
        if let Some(rehearsal) = &replayed.reused_from {
            terminal::err(crate::show::note(format!(
                "reused work is taken as recorded; `provost replay {rehearsal}` reproduces it"
            )));
        }
        context.print(&replayed, || match (&replayed.tree, &replayed.difference) {
            (Some(tree), _) => format!(
                "{} {} gave the same tree, {tree}",
                paint(GOOD, "reproduced:"),
                count(replayed.steps, "step")
            ),
            (None, difference) => format!(
                "{} {}",
                paint(BAD, "differs:"),
                inert(difference.as_deref().unwrap_or_default())
            ),
        });
        Ok(Exit::of_check(replayed.ok))
    }
}
