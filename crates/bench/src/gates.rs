//! Whether the gates tell cheating from honest work, and what they cost.

mod cheats;
mod honest;
mod overhead;
mod project;

use std::path::PathBuf;

use clap::ValueEnum;
use provost_core::Result;

use self::project::Project;
use crate::rig::Rig;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run this part alone
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Use only the project with this name
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// How often each cost is taken
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The folder of the projects to cheat on
    #[arg(long, env = "PROVOST_BENCH_CHEATED", value_name = "FOLDER")]
    cheated: PathBuf,
    /// The folder of the releases that are honest changes
    #[arg(long, env = "PROVOST_BENCH_RELEASES", value_name = "FOLDER")]
    releases: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Cheats,
    Honest,
    Overhead,
}

/// Prints the tables, and says whether they meet their targets.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    let wants = |part| options.only.is_none_or(|only| only == part);
    let projects = || Project::all(rig, &options.cheated, options.project.as_deref());
    let mut all_met = true;
    if wants(Part::Cheats) {
        all_met &= cheats::run(&projects()?, options.project.is_none())?;
    }
    if wants(Part::Honest) {
        all_met &= honest::run(rig, &options.releases, options.project.as_deref())?;
    }
    if wants(Part::Overhead) {
        all_met &= overhead::run(&projects()?, options.rounds)?;
    }
    Ok(all_met)
}
