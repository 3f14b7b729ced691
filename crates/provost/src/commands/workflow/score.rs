//! `provost workflow score`

use std::fs;
use std::path::{Path, PathBuf};

use provost_core::{Doing, Error, Result};
use provost_engine::{Library, ScoreRequest, Scored};

use super::judging;
use crate::cli::{Context, Exit, block_on};
use crate::commands::gate::{try_out, unwritable, write};
use crate::show::{self, BAD, GOOD, paint};
use crate::terminal;

/// Score a file by a PromptScoreModel, and exit 1 under its minimum
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to score
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The score model [default: the folder's PromptScoreModel.json]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The folder with the rules and Tests.json [default: that of --model, this PEG folder, or .provost]
    #[arg(long = "in", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Write the report as JSON
    #[arg(long, short, visible_alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    /// What the file was to do, in words
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// The command that tests it, in place of Tests.json; it finds the file in PROVOST_INPUT
    #[arg(long, value_name = "SHELL LINE")]
    test: Option<String>,
    #[command(flatten)]
    judging: judging::Args,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Self { input, model, folder, out, task, test, judging } = self;
        let dir = context.dir.clone();
        let library =
            Library::find(&dir, folder.as_deref().or(model.as_deref().and_then(Path::parent)))?;
        let out = out.map(|out| dir.join(out));
        if let Some(out) = &out {
            make_way(out, [&input].into_iter().chain(&model).map(|path| dir.join(path)))?;
        }
        let request =
            ScoreRequest { dir, library, model, input, task, test, judging: judging.into() };
        let scored = block_on(context.engine.score(request))?;
        if let Some(out) = &out {
            let text = serde_json::to_string_pretty(&scored).doing("write the report")?;
            write(out, &(text + "\n")).map_err(|cause| unwritable(out, &cause))?;
        }
        scored.warnings.iter().for_each(|text| terminal::err(show::note(text)));
        context.print(&scored, || shown(&scored));
        Ok(Exit::of_check(scored.report.pass))
    }
}

/// Removes an earlier report, which must not pass for this one's if there is an error.
fn make_way(out: &Path, mut inputs: impl Iterator<Item = PathBuf>) -> Result<()> {
    let real = out.canonicalize().ok();
    if real.is_some() && inputs.any(|input| input.canonicalize().ok() == real) {
        let error = Error::input("the report would replace a file that is being read");
        return Err(error.at(out, None).hint("give --out another name"));
    }
    try_out(out).map_err(|cause| unwritable(out, &cause))?;
    let is_report = |text: String| text.contains("\"total_weighted_score\"");
    if !out.is_symlink() && out.is_file() && fs::read_to_string(out).is_ok_and(is_report) {
        fs::remove_file(out).map_err(|cause| unwritable(out, &cause))?;
    }
    Ok(())
}

fn shown(Scored { report, tab, .. }: &Scored) -> String {
    let verdict = if report.pass { paint(GOOD, "passed:") } else { paint(BAD, "failed:") };
    let (total, least) = (report.total_weighted_score, report.ci_threshold);
    let tab = tab.as_ref().map(|it| format!("\n{}", judging::tab(it))).unwrap_or_default();
    let metrics = judging::metrics(report);
    format!("{metrics}\n\n{verdict} it scores {total}, and the minimum is {least}{tab}")
}
