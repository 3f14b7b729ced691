//! The code index on Django, beside codegraph: what it costs, and how right its answers are.

mod codegraph;
mod indexer;
mod provost;
mod quality;
mod reference;
mod speed;
mod tokens;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use provost_core::Result;

use self::codegraph::Codegraph;
use self::indexer::Indexer;
use self::provost::Provost;
use self::reference::Reference;
use crate::measure::Cost;
use crate::rig::Rig;

#[derive(Args)]
pub(crate) struct Options {
    /// The reference answers: django-defs.tsv, django-callers.tsv and the files beside them
    data: PathBuf,
    /// A git repository of Django 5.2.7
    #[arg(long, env = "PROVOST_BENCH_DJANGO")]
    django: PathBuf,
    /// The codegraph program
    #[arg(long, env = "PROVOST_BENCH_CODEGRAPH", required_unless_present = "alone")]
    codegraph: Option<PathBuf>,
    /// Leave codegraph out, and with it the target for the first build's time
    #[arg(long)]
    alone: bool,
    /// The parts to measure [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// List each wrong or missing answer of Provost's
    #[arg(long)]
    misses: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Build,
    Definitions,
    Callers,
    Search,
    Tokens,
    Query,
    Change,
    Scale,
}

/// Provost and its peer, or a figure of each.
struct Rivals<T> {
    ours: T,
    peer: Option<T>,
}

type Indexers<'a> = Rivals<&'a dyn Indexer>;

impl<T> Rivals<T> {
    fn map<U>(&self, figure: impl Fn(&T) -> U) -> Rivals<U> {
        Rivals { ours: figure(&self.ours), peer: self.peer.as_ref().map(figure) }
    }

    fn try_map<U>(&self, figure: impl Fn(&T) -> Result<U>) -> Result<Rivals<U>> {
        Ok(Rivals { ours: figure(&self.ours)?, peer: self.peer.as_ref().map(figure).transpose()? })
    }
}

impl Rivals<f64> {
    fn cells(&self, decimals: usize) -> [String; 2] {
        let cell = |figure| format!("{figure:.decimals$}");
        [cell(self.ours), self.peer.map_or_else(|| "-".to_owned(), cell)]
    }
}

/// The heads of the columns.
const NAMES: [&str; 2] = ["provost", "codegraph"];

/// Prints a table for each part, and says whether all targets are met.
pub(crate) fn run(rig: &Rig, options: &Options) -> Result<bool> {
    let reference = Reference::read(&options.data)?;
    let parts = if options.only.is_empty() { Part::value_variants() } else { &options.only };
    let provost = Provost::new(rig, rig.clone_of(&options.django)?)?;
    let program = options.codegraph.as_deref().filter(|_| !options.alone);
    let codegraph = program.map(|it| Codegraph::new(rig, it, &options.django)).transpose()?;
    let indexers: Indexers = Rivals { ours: &provost, peer: codegraph.as_ref().map(|it| it as _) };
    let builds = indexers.try_map(|indexer| Cost::of(&mut indexer.build()))?;

    parts.iter().try_fold(true, |all_met, part| {
        let table = match part {
            Part::Build => speed::build(&builds),
            Part::Definitions => quality::definitions(&indexers, &reference, options.misses)?,
            Part::Callers => quality::callers(&indexers, &reference, options.misses)?,
            Part::Search => quality::search(&indexers, &reference, options.misses)?,
            Part::Tokens => tokens::packs(&provost, &reference)?,
            Part::Query => speed::query(&indexers, &reference)?,
            Part::Change => speed::change(&indexers)?,
            Part::Scale => speed::scale(rig, provost.repository())?,
        };
        Ok(table.all_met && all_met)
    })
}
