//! `provost gate`

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use provost_core::id::LaneName;
use provost_core::{Error, Result};
use provost_engine::GateRequest;
use provost_formats::hosts::HostGrant;
use provost_formats::settings::Settings;

use crate::cli::{Context, Exit, block_on};
use crate::live;
use crate::show::{junit, markdown};

/// Run the tests and other gates on commits, whoever wrote them
#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the commits were to do, in words
    task: Option<String>,
    /// Gate the commits since this revision, by its rules [default: the target of the pull request, or the main branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Gate the commits up to this revision [default: HEAD]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// The lane whose gates run [default: Code-Impl]
    #[arg(long, value_name = "NAME")]
    lane: Option<String>,
    /// The command that runs the tests [default: detected]
    #[arg(long, value_name = "SHELL LINE")]
    test: Option<String>,
    /// Accept changes to these paths only; may be repeated
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// Open the network to this host, glob, address range or registry (pypi, npm, crates, go); may be repeated
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<HostGrant>,
    /// Trust the base's settings for this call, as `provost trust` would; never those of the commits
    #[arg(long)]
    trust: bool,
    /// Write JUnit XML, with a case for each KPI
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a summary in Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let files = [self.junit, self.markdown].map(|file| Some(context.dir.join(file?)));
        for file in files.iter().flatten() {
            try_out(file).map_err(|cause| unwritable(file, &cause))?;
        }
        let gated = block_on(async {
            let request = GateRequest {
                dir: context.dir.clone(),
                base: self.base,
                head: self.head,
                task: self.task,
                trust: self.trust,
                scope: self.scope.try_into()?,
                flags: Settings {
                    test: self.test,
                    lane: self.lane.map(LaneName::new),
                    hosts: self.allow_host,
                    ..Settings::default()
                },
            };
            live::drive(context, context.engine.gate(request).await?).await
        });
        // An error is written too, so that the files of an earlier run never pass for this one's.
        let gated = gated.map_err(|error| context.engine.mask_error(&context.dir, error));
        let texts = match &gated {
            Ok(run) => [junit::of_run(run), markdown::of_run(run)],
            Err(error) => [junit::of_error(error), markdown::of_error(error)],
        };
        let exit = gated.map(|run| live::conclude(context, &run));
        let written = files.iter().zip(texts).try_for_each(|(file, text)| {
            let Some(file) = file else { return Ok(()) };
            write(file, &text).map_err(|cause| unwritable(file, &cause))
        });
        exit.and_then(|exit| written.map(|()| exit))
    }
}

/// Finds out before the gates run whether a new file can be made, and leaves none.
pub(super) fn try_out(file: &Path) -> io::Result<()> {
    file.parent().map(fs::create_dir_all).transpose()?;
    match File::create_new(file) {
        Ok(_) => fs::remove_file(file),
        Err(_) if file.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(cause) => Err(cause),
    }
}

/// A stream such as `/dev/stdout` is added to. Any other link is replaced and not followed, since
/// the commits under test may have put it there.
pub(super) fn write(file: &Path, text: &str) -> io::Result<()> {
    if file.is_symlink() {
        if file.starts_with("/dev") || file.starts_with("/proc") {
            return File::options().append(true).open(file)?.write_all(text.as_bytes());
        }
        fs::remove_file(file)?;
    }
    fs::write(file, text)
}

pub(super) fn unwritable(file: &Path, cause: &io::Error) -> Error {
    Error::input(format!("cannot write {}: {}", file.display(), cause.kind()))
        .hint("name a file in a folder that you can write to")
}
