//! `provost check`

use std::path::{Path, PathBuf};

use provost_core::{Error, Result};
use provost_engine::Findings;
use serde::Serialize;

use crate::cli::{Context, Exit};
use crate::show;

/// Validate your settings and Provost's other files. Those are lanes, policies, workflows, agent profiles and PEG folders
#[derive(clap::Args)]
pub(crate) struct Args {
    /// One file, a PEG folder, or a repository's folder [default: this repository's files, and your own]
    path: Option<PathBuf>,
}

#[derive(Serialize)]
struct Verdict<'a> {
    ok: bool,
    files: &'a [PathBuf],
    problems: Vec<Remark<'a>>,
    warnings: Vec<Remark<'a>>,
}

#[derive(Serialize)]
pub(super) struct Remark<'a> {
    path: Option<&'a Path>,
    line: Option<usize>,
    /// With the hint, for readers that show one text.
    message: String,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (engine, path) = (&context.engine, self.path.as_deref());
        let specs = path.and_then(|path| engine.check_spec_file(&context.dir, path));
        Ok(report(context, &specs.map_or_else(|| engine.check(&context.dir, path), Ok)?))
    }
}

/// Prints what a check found.
pub(super) fn report(context: &Context, findings: &Findings) -> Exit {
    let verdict = Verdict {
        ok: findings.problems.is_empty(),
        files: &findings.files,
        problems: findings.problems.iter().map(Remark::of).collect(),
        warnings: findings.warnings.iter().map(Remark::of).collect(),
    };
    context.print(&verdict, || describe(findings));
    Exit::of_check(verdict.ok)
}

impl<'a> Remark<'a> {
    pub(super) fn of(Error { message, place, hint, .. }: &'a Error) -> Self {
        Self {
            path: place.as_ref().map(|place| place.path.as_path()),
            line: place.as_ref().and_then(|place| place.line),
            message: hint.as_ref().map_or(message.clone(), |hint| format!("{message}; {hint}")),
        }
    }
}

fn describe(Findings { files, problems, warnings, .. }: &Findings) -> String {
    let count = |n: usize, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
    let total = match (files.len(), problems.len()) {
        (0, 0) => "there is no file to check, and none is needed".to_owned(),
        (0, n) => count(n, "problem"),
        (files, 0) => format!("{} checked, no problems", count(files, "file")),
        (files, n) => format!("{} checked, {}", count(files, "file"), count(n, "problem")),
    };
    let remarks = problems.iter().map(show::error).chain(warnings.iter().map(show::warning));
    remarks.chain([total]).collect::<Vec<_>>().join("\n\n")
}
