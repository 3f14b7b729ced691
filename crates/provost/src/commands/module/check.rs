//! `provost module check`

use std::fmt::Write as _;
use std::path::PathBuf;

use provost_core::module::{Dialect, Extraction};
use provost_core::{Error, Result};
use provost_engine::module::{Checked, Module};
use serde::Serialize;

use crate::cli::{Context, Exit};
use crate::commands::check::Remark;
use crate::show::{self, BAD, FAINT, GOOD, STRONG, count, paint};
use crate::terminal::{self, inert};

/// Read module specs and list what blocks them, with no call to a model
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files of module specs, in YAML or Markdown, or folders of them
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Hold them against this commit [default: the files on the disk]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

#[derive(Serialize)]
struct Verdict<'a> {
    ok: bool,
    problems: Vec<Remark<'a>>,
    warnings: Vec<Remark<'a>>,
    modules: Vec<Listed<'a>>,
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    name: &'a str,
    path: &'a str,
    line: usize,
    dialect: Dialect,
    blocked: bool,
    root: &'a str,
    allowed_new_files: Vec<&'a str>,
    allowed_modified_files: Vec<&'a str>,
    acceptance_tests: Vec<&'a str>,
    contracts: &'a Extraction,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let checked =
            context.engine.check_modules(&context.dir, &self.specs, self.base.as_deref())?;
        Ok(show(&checked, context.json))
    }
}

/// Prints what a check found.
pub(super) fn show(checked: &Checked, json: bool) -> Exit {
    if json {
        terminal::json(&Verdict {
            ok: checked.ok(),
            problems: checked.problems.iter().map(Remark::of).collect(),
            warnings: checked.warnings.iter().map(Remark::of).collect(),
            modules: checked.modules.iter().map(Listed::of).collect(),
        });
    } else {
        terminal::out(describe(checked));
    }
    Exit::of_check(checked.ok())
}

impl<'a> Listed<'a> {
    fn of(Module { spec, extraction, blocked }: &'a Module) -> Self {
        Self {
            id: &spec.id,
            name: &spec.name,
            path: &spec.path,
            line: spec.line,
            dialect: spec.dialect,
            blocked: *blocked,
            root: &spec.root,
            allowed_new_files: spec.new_files().collect(),
            allowed_modified_files: spec.modified_files().collect(),
            acceptance_tests: spec.acceptance.iter().map(|it| it.test.as_str()).collect(),
            contracts: extraction,
        }
    }
}

fn describe(Checked { modules, problems, warnings }: &Checked) -> String {
    let mut parts: Vec<_> = warnings.iter().map(show::warning).collect();
    if !problems.is_empty() {
        parts.push(paint(BAD, "SPEC_BLOCKERS"));
    }
    // Blockers in a row that have one fix get it once, after the last.
    for alike in problems.chunk_by(|one, next| one.hint == next.hint) {
        let bare = |problem: &Error| Error { hint: None, ..problem.clone() };
        let Some((last, others)) = alike.split_last() else { continue };
        let shown =
            others.iter().map(|problem| show::error(&bare(problem))).chain([show::error(last)]);
        parts.push(Vec::from_iter(shown).join("\n"));
    }
    parts.extend(modules.iter().map(summary));
    let blockers = if problems.is_empty() {
        "no blockers".to_owned()
    } else {
        count(problems.len(), "blocker")
    };
    parts.push(format!("{} checked, {blockers}", count(modules.len(), "module")));
    parts.join("\n\n")
}

fn summary(Module { spec, extraction, blocked }: &Module) -> String {
    let state = if *blocked { paint(BAD, "blocked") } else { paint(GOOD, "ready") };
    let place = paint(FAINT, inert(format_args!("{}:{}", spec.path, spec.line)));
    let mut text = format!("{} {state}  {place}", paint(STRONG, inert(&spec.id)));
    if *blocked {
        return text;
    }
    let models = extraction.models.iter().map(|model| format!("{}.{}", model.module, model.name));
    let dedupe =
        extraction.idempotency.iter().map(|it| format!("by {}, with {}", it.key, it.mechanism));
    let executor =
        extraction.executor.iter().map(|it| format!("{} at {}:{}", it.function, it.path, it.line));
    let rows: [(_, Vec<String>); 7] = [
        ("creates", spec.new_files().map(str::to_owned).collect()),
        ("changes", spec.modified_files().map(str::to_owned).collect()),
        ("tests", spec.acceptance.iter().map(|it| it.test.clone()).collect()),
        ("models", models.collect()),
        ("dedupes", dedupe.collect()),
        ("loop", executor.collect()),
        ("context", extraction.context_files.clone()),
    ];
    for (label, values) in rows {
        for (at, value) in values.iter().enumerate() {
            let _ = write!(text, "\n  {:<8} {}", if at == 0 { label } else { "" }, inert(value));
        }
    }
    text
}
