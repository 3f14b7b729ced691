//! `provost artifact`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use provost_core::id::{Digest, TaskId};
use provost_core::{Doing, Error, Result, bill};
use provost_ledger::Filter;
use serde::Serialize;
use serde_json::json;

use super::export::write_whole;
use crate::cli::{Context, Exit, RunArg};
use crate::show::{self, FAINT, paint};
use crate::terminal::{self, one_line};

/// List or fetch what a run produced, such as diffs and test output
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The digest of the one to fetch, or a unique prefix of it
    digest: Option<String>,
    /// Where to write it, if not to stdout
    #[arg(short, long, value_name = "FILE", requires = "digest")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct Artifact {
    digest: Digest,
    kind: &'static str,
    task_id: Option<TaskId>,
    attempt: Option<u32>,
    seq: u64,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (run, ledger) = (context.find(&self.run)?, context.engine.ledger()?);
        let mut artifacts = Vec::new();
        ledger.read(&run, &Filter::default(), |entry| {
            artifacts.extend(bill::artifacts(&entry.event).into_iter().map(|(kind, digest)| {
                let (digest, task_id) = (digest.clone(), entry.task_id.clone());
                Artifact { digest, kind, task_id, attempt: entry.attempt, seq: entry.seq }
            }));
        })?;
        let Some(prefix) = self.digest else {
            context.print(&json!({ "run_id": run, "artifacts": artifacts }), || list(&artifacts));
            return Ok(Exit::Done);
        };

        let digest = find(&artifacts, &prefix.to_ascii_lowercase()).map_err(|problem| {
            Error::input(format!("`{prefix}` fits {problem} of run {run}"))
                .hint(format!("`provost artifact {run}` lists them"))
        })?;
        let bytes = ledger.blob(digest)?;
        let mut fetched = json!({ "run_id": run, "digest": digest, "bytes": bytes.len() });
        match self.output.filter(|output| output != Path::new("-")) {
            Some(output) => {
                let path = context.dir.join(&output);
                write_whole(&path, |out| out.write_all(&bytes).doing("write the artifact"))?;
                fetched["path"] = path.to_string_lossy().into();
                context.print(&fetched, || format!("wrote {}", output.display()));
            }
            None if context.json || std::io::stdout().is_terminal() => {
                let text = String::from_utf8_lossy(&bytes);
                fetched["text"] = text.clone().into();
                context.print(&fetched, || terminal::inert(text));
            }
            None => terminal::raw(&bytes),
        }
        Ok(Exit::Done)
    }
}

fn find<'a>(artifacts: &'a [Artifact], prefix: &str) -> Result<&'a Digest, &'static str> {
    let digests = artifacts.iter().map(|artifact| &artifact.digest);
    let mut fitting = digests.filter(|digest| digest.as_str().starts_with(prefix));
    let first = fitting.next().ok_or("no artifact")?;
    if fitting.all(|other| other == first) { Ok(first) } else { Err("more than one artifact") }
}

fn list(artifacts: &[Artifact]) -> String {
    if artifacts.is_empty() {
        return "no artifacts yet".to_owned();
    }
    let heading = ["digest", "kind", "task", "attempt"].map(|word| paint(FAINT, word)).to_vec();
    let rows = artifacts.iter().map(|Artifact { digest, kind, task_id, attempt, .. }| {
        vec![
            terminal::inert(format_args!("{:.12}", digest.as_str())),
            (*kind).to_owned(),
            task_id.as_ref().map(|task| one_line(task, 30)).unwrap_or_default(),
            attempt.map(|attempt| attempt.to_string()).unwrap_or_default(),
        ]
    });
    show::table(&std::iter::once(heading).chain(rows).collect::<Vec<_>>(), "")
}
