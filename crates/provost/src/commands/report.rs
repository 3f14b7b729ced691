//! `provost report`

mod csv;
mod one_run;
mod spending;

use jiff::civil::Date;
use provost_core::{Error, Result};
use provost_engine::report::{By, Spending};
use serde_json::json;

use crate::cli::{Context, Exit};
use crate::{show, terminal};

/// Show a run's whole result and bill, or what many runs have cost
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's id, a unique prefix of one, or `last`; without it, this repository's runs
    run: Option<String>,
    /// The runs of every repository
    #[arg(long, conflicts_with = "run")]
    all: bool,
    /// Only the calls from this day on
    #[arg(long, value_name = "YYYY-MM-DD", conflicts_with = "run")]
    since: Option<Date>,
    /// Only the calls up to and including this day
    #[arg(long, value_name = "YYYY-MM-DD", conflicts_with = "run")]
    until: Option<Date>,
    /// Show only the cost, in these groups [default: day; for one run, task,lane,model]
    #[arg(long, value_name = "GROUPS", value_delimiter = ',', value_parser = spending::group())]
    by: Vec<By>,
    /// Print the cost as CSV
    #[arg(long)]
    csv: bool,
    /// Show only the packages of the modules that the run built
    #[arg(long, requires = "run", conflicts_with_all = ["by", "csv"])]
    package: bool,
    /// Print the run's page, as one HTML file that works offline
    #[arg(long, requires = "run", conflicts_with_all = ["by", "csv", "package"])]
    html: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Context { engine, dir, .. } = context;
        let days = self.since.unwrap_or(Date::MIN)..=self.until.unwrap_or(Date::MAX);
        if days.is_empty() {
            return Err(Error::input("--since is after --until").hint("swap them"));
        }
        if (self.csv || self.html) && context.json {
            let other = if self.csv { "--csv" } else { "--html" };
            return Err(
                Error::input(format!("both {other} and --json name the format")).hint("drop one")
            );
        }
        let ledger = engine.ledger()?;
        let (runs, usual) = match &self.run {
            Some(name) if self.html => {
                let follower = engine.follow(&engine.find(name, dir)?)?;
                terminal::raw(provost_server::run_as_html(&follower).as_bytes());
                return Ok(Exit::Done);
            }
            Some(name) if self.package => return one_run::packages(context, name),
            Some(name) => {
                let run = ledger.runs(engine.find(name, dir)?.as_str())?;
                if let ([run], [], false) = (&run[..], &self.by[..], self.csv) {
                    return one_run::show(context, run);
                }
                (run, vec![By::Task, By::Lane, By::Model])
            }
            None => (engine.runs((!self.all).then_some(dir))?, vec![By::Day]),
        };

        let mut spending = Spending::new(if self.by.is_empty() { usual } else { self.by }, days);
        let mut damaged = Vec::new();
        for run in &runs {
            // One damaged run must not hide the others, nor pass for a free one.
            if let Err(error) = spending.read(&ledger, run) {
                terminal::err(show::note(format_args!("the sums are incomplete: {error}")));
                damaged.push(&run.id);
            }
        }
        if !spending.unmetered.is_empty() {
            let runs = show::count(spending.unmetered.len(), "run");
            terminal::err(show::note(format_args!(
                "not metered, and so left out: {runs} on your own login"
            )));
        }
        if self.csv {
            terminal::raw(spending::csv(&spending).as_bytes());
        } else {
            let report = json!({
                "rows": spending.rows(),
                "total": spending.total,
                "damaged": damaged,
                "not_metered": spending.unmetered,
            });
            context.print(&report, || match spending.total.calls {
                0 if spending.unmetered.is_empty() => "no model calls".to_owned(),
                0 => "no metered calls".to_owned(),
                _ => spending::table(&spending, ""),
            });
        }
        Ok(Exit::of_check(damaged.is_empty()))
    }
}
