//! The lanes that need no file. Each is parsed only when it is asked for.

use provost_core::Result;
use provost_core::lane::Lane;
use provost_core::limits::Limits;

use super::{LaneFile, SHAPE, read};
use crate::Source;

/// The default lane comes first.
const FILES: [(&str, &[u8]); 14] = [
    ("Code-Impl", include_bytes!("../../data/lanes/code-impl.yaml")),
    ("Code-API-Design", include_bytes!("../../data/lanes/code-api-design.yaml")),
    ("Data-Schema", include_bytes!("../../data/lanes/data-schema.yaml")),
    ("Data-Loader", include_bytes!("../../data/lanes/data-loader.yaml")),
    ("Vector-Ops", include_bytes!("../../data/lanes/vector-ops.yaml")),
    ("Graph-Ops", include_bytes!("../../data/lanes/graph-ops.yaml")),
    ("Narrative", include_bytes!("../../data/lanes/narrative.yaml")),
    ("Docs", include_bytes!("../../data/lanes/docs.yaml")),
    ("brainstorm", include_bytes!("../../data/lanes/brainstorm.yaml")),
    ("create_spec", include_bytes!("../../data/lanes/create_spec.yaml")),
    ("implement_spec", include_bytes!("../../data/lanes/implement_spec.yaml")),
    ("audit", include_bytes!("../../data/lanes/audit.yaml")),
    ("explain", include_bytes!("../../data/lanes/explain.yaml")),
    ("one_off", include_bytes!("../../data/lanes/one_off.yaml")),
];

/// The name of each built-in lane.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name)
}

/// The lane for tasks that name none: the usual toolchains and file utilities.
pub fn builtin(limits: Limits) -> Result<Lane> {
    let (name, bytes) = FILES[0];
    Ok(load(&Source::new(name, bytes)?, limits)?.lane)
}

/// The built-in lane `name`, which has the limits and commands of `usual` beside its own.
pub fn builtin_named(name: &str, usual: &Lane) -> Result<Option<LaneFile>> {
    let Some(source) = source(name).transpose()? else { return Ok(None) };
    let mut file = load(&source, usual.limits)?;
    if file.lane.name != usual.name {
        file.lane.allow.extend_from_slice(&usual.allow);
    }
    Ok(Some(file))
}

pub(super) fn source(name: &str) -> Option<Result<Source>> {
    let (name, bytes) = FILES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
    Some(Source::new(*name, bytes))
}

fn load(source: &Source, limits: Limits) -> Result<LaneFile> {
    let mut file = read(source, source.yaml(SHAPE)?, limits, &[])?;
    (file.lane.file, file.lane.allow_line) = (None, None);
    for rule in &mut file.lane.allow {
        rule.line = None;
    }
    Ok(file)
}
