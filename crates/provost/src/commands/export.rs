//! `provost export`

mod asciicast;
mod otlp;
mod packets;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use provost_core::id::RunId;
use provost_core::{Doing, Error, Result};
use provost_engine::narrate::lux;
use provost_ledger::Ledger;
use serde::Serialize;

use crate::cli::{Context, Exit, RunArg};
use crate::terminal;

/// Write a run's record for other people and tools
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    run: RunArg,
    /// What to write
    #[arg(long, value_enum, default_value = "bundle")]
    format: Format,
    /// Where to write it; `-` is stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// A tar file with the whole record, for `provost verify --bundle`
    Bundle,
    /// The signed in-toto statement about the delivered commit
    Attestation,
    /// The agent's programs, files and connections, as Lux's `timeline.filtered.v1`
    Lux,
    /// A terminal recording in asciicast v2, for asciinema
    Asciicast,
    /// One OpenTelemetry trace in OTLP/JSON
    Otlp,
    /// Every event as an L9 packet envelope, in JSON Lines
    Packets,
}

impl Format {
    fn write(self, ledger: &Ledger, run: &RunId, out: &mut impl Write) -> Result<()> {
        match self {
            Self::Bundle => ledger.write_bundle(run, out),
            Self::Lux => lux::write(ledger, run, out),
            Self::Asciicast => asciicast::write(ledger, run, out),
            Self::Otlp => otlp::write(ledger, run, out),
            Self::Packets => packets::write(ledger, run, out),
            Self::Attestation => {
                let attestation = ledger.attestation(run)?.ok_or_else(|| {
                    Error::input(format!("run {run} has delivered no commit to attest"))
                        .hint("`--format bundle` holds the signed record of any run")
                })?;
                out.write_all(attestation.as_bytes()).doing("write the attestation")
            }
        }
    }
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (run, ledger) = (context.find(&self.run)?, context.engine.ledger()?);
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            self.format.write(&ledger, &run, &mut out)?;
            out.flush().doing("write the export")
        };
        if self.output == Path::new("-") {
            return write(&mut io::stdout().lock()).map(|()| Exit::Done);
        }
        let path = context.dir.join(&self.output);
        write_whole(&path, write)?;
        if context.json {
            let path = path.to_string_lossy();
            terminal::json(
                &serde_json::json!({ "run_id": run, "format": self.format, "path": path }),
            );
        } else {
            terminal::err(format_args!("wrote {}", self.output.display()));
        }
        Ok(Exit::Done)
    }
}

/// Replaces the file only once all is written. A link, pipe or device is written through.
pub(super) fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let refused = |cause: io::Error| {
        Error::input(format!("cannot write {}: {}", path.display(), cause.kind()))
            .hint("give -o a file in a folder that you can write to")
    };
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return write(&mut File::create(path).map_err(refused)?);
    }
    let dir = path.parent().unwrap_or(path);
    let mut draft = tempfile::NamedTempFile::new_in(dir).map_err(refused)?;
    write(&mut draft)?;
    draft.persist(path).map(drop).map_err(|failed| refused(failed.error))
}
