//! `provost module build`

use std::path::PathBuf;

use provost_core::error::did_you_mean;
use provost_core::module::build::Order;
use provost_core::module::package::Package;
use provost_core::summary::Summary;
use provost_core::{Error, Result};
use provost_engine::Job;
use provost_engine::module::Checked;
use serde::Serialize;

use crate::cli::{Context, Exit, block_on};
use crate::commands::{job, resume};
use crate::{live, show, terminal};

/// Have an agent build the modules of some specs, and get a branch with each one's package
#[derive(clap::Args)]
#[command(mut_arg("scope", |scope| scope.hide(true)))]
pub(crate) struct Args {
    /// Files of module specs, in YAML or Markdown, or folders of them
    #[arg(index = 1, required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Build only the module with this id; may be repeated
    #[arg(long, value_name = "ID")]
    module: Vec<String>,
    #[command(flatten)]
    terms: job::Terms,
    /// Run in the background; `provost attach` returns to it
    #[arg(long)]
    detach: bool,
    /// As for `run`, which a spec never needs
    #[arg(long = "yes", short = 'y', hide = true)]
    _yes: bool,
}

#[derive(Serialize)]
struct Built<'a> {
    #[serde(flatten)]
    run: &'a Summary,
    packages: &'a [Package],
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let engine = self.terms.engine(context)?;
        let mut request = self.terms.request(context, Job::Modules(Vec::new()))?;
        let base = (!request.include_dirty).then(|| request.base.as_deref().unwrap_or("HEAD"));
        let checked = engine.check_modules(&context.dir, &self.specs, base)?;
        let Some(orders) = orders(&checked, &self.module)? else {
            return Ok(super::check::show(&checked, context.json));
        };
        checked.warnings.iter().for_each(|warning| terminal::err(show::warning(warning)));
        request.job = Job::Modules(orders);

        block_on(async {
            let driver = engine.start(request).await?;
            if self.detach {
                return resume::drive(context, driver, true).await;
            }
            let run = live::drive(context, driver).await?;
            let packages = engine.follow(&run.run_id)?.packages()?;
            if !context.json && !packages.is_empty() {
                terminal::out(format_args!("\n{}", show::package::of_all(&packages)));
            }
            Ok(live::conclude_as(context, &run, &Built { run: &run, packages: &packages }))
        })
    }
}

/// The modules that are `wanted`, or all of them; `None` if one of those is blocked.
fn orders(checked: &Checked, wanted: &[String]) -> Result<Option<Vec<Order>>> {
    let ids = || checked.modules.iter().map(|module| module.spec.id.as_str());
    let is = |id: &str, name: &str| id.eq_ignore_ascii_case(name.trim());
    let unknown = wanted.iter().find(|name| !ids().any(|id| is(id, name)));
    // A module that is not found may be in a file that could not be read.
    if !checked.ok() && (wanted.is_empty() || unknown.is_some()) {
        return Ok(None);
    }
    if let Some(name) = unknown {
        let error = Error::input(format!("these specs have no module `{name}`"));
        return Err(error.hint(did_you_mean(name, ids())));
    }
    let is_wanted = |id: &str| wanted.is_empty() || wanted.iter().any(|name| is(id, name));
    let chosen = checked.modules.iter().filter(|module| is_wanted(&module.spec.id));
    Ok(chosen
        .map(|it| (!it.blocked).then(|| Order::new(it.spec.clone(), it.extraction.clone())))
        .collect())
}
