//! Lane files, `.provost/lanes/*.yaml`, in the format of PEX allowlists.

mod builtin;
mod kpis;

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use provost_core::extras::Extras;
use provost_core::gate::GateSettings;
use provost_core::id::LaneName;
use provost_core::lane::{ALWAYS_PROTECTED, Delivery, Lane, Rule};
use provost_core::limits::Limits;
use provost_core::policy::Rulebook;
use provost_core::scope::{Globs, Scope};
use provost_core::share::Share;
use provost_core::{Error, Result};
use serde::Deserialize;
use serde_saphyr::Spanned;

pub use self::builtin::{builtin, builtin_named, builtin_names};
use self::kpis::WrittenKpis;
pub use self::kpis::{OWN_KPIS, kpi_name, operator};
use crate::hosts::Network;
use crate::source::line_of;
use crate::{Source, workflow};

const SHAPE: &str =
    "a lane has `lane: NAME`, and lists such as `commands: {allow: [[cargo, test, \"*\"]]}`";

/// A lane as it was read.
#[derive(Debug, Clone)]
pub struct LaneFile {
    /// The lane.
    pub lane: Lane,
    /// The line that names its workflow.
    pub workflow_line: Option<usize>,
    /// The KPIs that its kind of work calls for, by name.
    pub kpis: Vec<String>,
    /// The keys in its file that bind only the built-in agent.
    pub for_builtin_only: Vec<&'static str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    lane: Option<String>,
    description: Option<String>,
    delivers: Option<Delivery>,
    kpis: Option<WrittenKpis>,
    gates: Option<GateSettings>,
    workflow: Option<Spanned<String>>,
    workspace_roots: Option<Spanned<Globs>>,
    file_globs: Option<Files>,
    commands: Option<Commands>,
    network: Option<Network>,
    setup: Option<String>,
    limits: Option<WrittenLimits>,
    fs_ops: Option<FsOps>,
    tools: Option<BTreeSet<Share>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Files {
    allow: Option<Spanned<Globs>>,
    deny: Option<Spanned<Globs>>,
    protect: Option<Spanned<Globs>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Commands {
    allow: Option<Spanned<Vec<Spanned<Command>>>>,
    deny: Option<Vec<Spanned<Command>>>,
}

/// `[git, push]`, or the same as one string.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, such as [git, push]")]
enum Command {
    Line(String),
    Words(Vec<Word>),
    /// The programs `true` and `false`.
    Bare(bool),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Word {
    Text(String),
    Bool(bool),
    Number(serde_json::Number),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenLimits {
    max_exec_seconds: Option<NonZeroU32>,
    max_mem_mb: Option<NonZeroU32>,
    max_cpu_pct: Option<NonZeroU32>,
    max_parallel: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FsOps {
    patch_only: bool,
    require_unified_diff: bool,
    /// Always met: the user's files are never written.
    #[serde(rename = "backups")]
    _backups: bool,
}

/// Reads a lane. What it leaves out is taken from `limits` and `usual_commands`.
///
/// One that replaces a built-in lane stays that kind of work, unless it says otherwise.
pub fn parse(source: &Source, limits: Limits, usual_commands: &[Rule]) -> Result<LaneFile> {
    let mut written: Written = source.yaml(SHAPE)?;
    let stem = source.path().file_stem().unwrap_or_default().to_string_lossy();
    let name = written.lane.get_or_insert(stem.into_owned()).trim();
    if let Some(kind) = builtin::source(name).transpose()? {
        let kind: Written = kind.yaml(SHAPE)?;
        written.lane = kind.lane;
        written.delivers = written.delivers.or(kind.delivers);
        written.kpis = written.kpis.or(kind.kpis);
        if written.delivers == Some(Delivery::Spec) {
            let files = written.file_globs.get_or_insert_default();
            files.allow = files.allow.take().or(kind.file_globs.and_then(|files| files.allow));
        }
    }
    read(source, written, limits, usual_commands)
}

fn read(
    source: &Source,
    written: Written,
    limits: Limits,
    usual_commands: &[Rule],
) -> Result<LaneFile> {
    let (files, commands) =
        (written.file_globs.unwrap_or_default(), written.commands.unwrap_or_default());
    let (own_limits, fs_ops) =
        (written.limits.unwrap_or_default(), written.fs_ops.unwrap_or_default());
    let scope = |globs: Option<Spanned<Globs>>| {
        globs.map_or(Ok(Scope::default()), |globs| {
            let line = line_of(&globs);
            Scope::try_from(globs.value).map_err(|error| source.locate(error, line))
        })
    };
    let rules = |commands: Vec<Spanned<Command>>| {
        commands.into_iter().map(|command| rule(source, command)).collect::<Result<Vec<_>>>()
    };
    let roots = Some(scope(written.workspace_roots)?);
    let protected = scope(files.protect)?;
    let protected = protected.globs().iter().cloned().chain(ALWAYS_PROTECTED.map(str::to_owned));
    let lane = Lane {
        name: LaneName::new(written.lane.unwrap_or_default().trim()),
        file: Some(source.path().to_owned()),
        allow_line: commands.allow.as_ref().map(line_of),
        allow: commands
            .allow
            .map_or_else(|| Ok(usual_commands.to_vec()), |allow| rules(allow.value))?,
        deny: rules(commands.deny.unwrap_or_default())?,
        writable: scope(files.allow)?,
        forbidden: scope(files.deny)?,
        protected: protected.collect::<Vec<_>>().try_into()?,
        roots: roots
            .filter(|roots| roots.globs().iter().all(|root| root != "**"))
            .unwrap_or_default(),
        description: written.description.unwrap_or_default(),
        delivers: written.delivers.unwrap_or_default(),
        max_parallel: own_limits.max_parallel.map(NonZeroU32::get),
        patch_only: fs_ops.patch_only || fs_ops.require_unified_diff,
        hosts: written.network.unwrap_or_default().patterns(),
        registries: Vec::new(),
        setup: written.setup,
        limits: Limits {
            memory_mb: own_limits
                .max_mem_mb
                .map_or(limits.memory_mb, |megabytes| megabytes.get().into()),
            cpu_pct: own_limits.max_cpu_pct.map(NonZeroU32::get),
            ..limits.choosing(own_limits.max_exec_seconds.map(|seconds| seconds.get().into()))
        },
        kpis: written.kpis.map(Vec::from).unwrap_or_default(),
        gates: written.gates.unwrap_or_default(),
        packs: Vec::new(),
        extras: Extras { shares: written.tools.unwrap_or_default(), ..Extras::default() },
        workflow: written
            .workflow
            .as_ref()
            .map_or(workflow::DEFAULT, |name| name.value.trim())
            .to_owned(),
    };
    let for_builtin_only = [
        ("fs_ops.patch_only", lane.patch_only),
        ("limits.max_exec_seconds", own_limits.max_exec_seconds.is_some()),
        ("the rule against `sh -c`", !Rulebook::has_raw_shell(&lane)),
    ];
    Ok(LaneFile {
        kpis: lane.kpis.iter().map(|demand| demand.name.clone()).collect(),
        lane,
        for_builtin_only: for_builtin_only.iter().filter(|key| key.1).map(|key| key.0).collect(),
        workflow_line: written.workflow.as_ref().map(line_of),
    })
}

fn rule(source: &Source, command: Spanned<Command>) -> Result<Rule> {
    let line = line_of(&command);
    let text = |word| match word {
        Word::Text(text) => text,
        Word::Bool(value) => value.to_string(),
        Word::Number(number) => number.to_string(),
    };
    let argv: Vec<String> = match command.value {
        Command::Line(line) => line.split_whitespace().map(str::to_owned).collect(),
        Command::Words(words) => words.into_iter().map(text).collect(),
        Command::Bare(value) => vec![value.to_string()],
    };
    if argv.is_empty() {
        return Err(source.locate(
            Error::input("a command rule is empty").hint("name a program, such as [git, push]"),
            line,
        ));
    }
    Ok(Rule { argv, line: Some(line) })
}
