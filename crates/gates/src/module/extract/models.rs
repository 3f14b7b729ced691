//! The classes that a module builds on: each must be in the repository, and be one thing there.

use provost_core::Error;
use provost_core::kpi::Evidence;
use provost_core::module::{ContractChange, Model, ModuleSpec, Said};

use super::class::{self, difference};
use super::code::is_module;
use super::pack::the_one;
use super::python::last_name;
use super::{Bound, Ground, at, executor};

const ENVELOPE: &str = "PacketEnvelopeIn";
const SERVICE: &str = "MemorySubstrateService";
/// Where the defaults import a class from.
const HOMES: [(&str, &str); 4] = [
    (ENVELOPE, "memory.substrate_models"),
    ("PacketMetadata", "memory.substrate_models"),
    ("PacketProvenance", "memory.substrate_models"),
    (SERVICE, "memory.substrate_service"),
];
const TOOL_MODELS: [&str; 3] = ["ToolBinding", "ToolCallRequest", "ToolCallResult"];
/// Other names under which a repository may have a class.
const EQUIVALENTS: [(&str, &str); 2] =
    [("AgentTask", "Task"), ("ExecutorResult", "ExecutionResult")];
/// A pack may show a great many imports, and all models go into the agent's prompt.
const MOST_FROM_PACK: usize = 20;

/// How much a module depends on a class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// It cannot be built without.
    Must,
    /// It can, but the class is expected.
    Should,
    /// It uses the class if there is one.
    May,
}

struct Wanted<'a> {
    name: &'a str,
    /// The line of the spec that calls for it.
    line: usize,
    need: Need,
}

pub(super) fn extract(ground: &Ground<'_>, spec: &ModuleSpec, bound: &mut Bound) {
    let mut wanted = wanted(spec);
    for import in &spec.must_import {
        imported(ground, spec, import, &mut wanted, bound);
    }
    let from_pack = from_pack(ground, spec, bound);
    wanted.extend(from_pack.iter().map(|name| Wanted { name, line: spec.line, need: Need::May }));
    wanted.sort_by_key(|it| it.need);
    let mut seen = std::collections::HashSet::new();
    for wanted in wanted.iter().filter(|it| seen.insert(it.name)) {
        let mut found = class::definitions(&ground.code, &spec.root, wanted.name);
        if found.is_empty()
            && let Some(name) = stand_in(wanted.name, &from_pack)
        {
            found = class::definitions(&ground.code, &spec.root, name);
        }
        let model = match found.is_empty() {
            true => None,
            false => settle(ground, spec, wanted, found.clone(), bound),
        };
        match model {
            Some(model) => keep(ground, wanted, model, bound),
            // The parts of the usual envelope are not missed where the pack names another.
            None if found.is_empty() && !is_replaced(wanted.name, &from_pack) => {
                lacks(ground, spec, wanted, bound);
            }
            None => {}
        }
    }
}

fn wanted(spec: &ModuleSpec) -> Vec<Wanted<'_>> {
    let named = spec.models.iter().map(|it| (last_name(&it.text), it.line));
    let mut wanted: Vec<_> =
        named.map(|(name, line)| Wanted { name, line, need: Need::Must }).collect();
    let has_packets = wanted.iter().any(|it| it.name == ENVELOPE);
    let mut add = |names: &[&'static str], need| {
        wanted.extend(names.iter().map(|name| Wanted { name, line: spec.line, need }));
    };
    add(&[SERVICE], if has_packets { Need::Should } else { Need::May });
    add(&[ENVELOPE, "PacketMetadata", "PacketProvenance"], Need::May);
    if executor::runs_agents(spec) {
        add(&["AgentTask", "ExecutorResult"], Need::Must);
        add(&TOOL_MODELS, Need::Must);
        add(&["AIOSResult", "RuntimeContext"], Need::Should);
    }
    add(&TOOL_MODELS, Need::May);
    // The types in its signatures are its own to define, unless the repository has them.
    let inbound = spec.inbound.iter().map(|it| (&it.name, it.line));
    for (text, line) in inbound.chain(spec.outbound.iter().map(|it| (&it.text, it.line))) {
        let types =
            pattern!(r"\b([A-Z][a-z0-9]+){2,}\b").find_iter(text).filter(|_| text.contains('('));
        wanted.extend(types.map(|name| Wanted { name: name.as_str(), line, need: Need::May }));
    }
    wanted
}

/// The module and the names in an item of `must_import_and_use`, be it dotted or a statement.
fn parts_of(import: &str) -> (&str, Vec<&str>) {
    if let Some((module, names)) =
        import.strip_prefix("from ").and_then(|it| it.split_once(" import "))
    {
        return (
            module.trim(),
            names.split(',').filter_map(|it| it.split_whitespace().next()).collect(),
        );
    }
    let dotted = import.trim_start_matches("import ").split_whitespace().next().unwrap_or_default();
    match dotted.rsplit_once(['.', ':']).unwrap_or(("", dotted)) {
        (module, name) if name.starts_with(char::is_uppercase) => (module, vec![name]),
        _ => (dotted, Vec::new()),
    }
}

fn imported<'a>(
    ground: &Ground<'_>,
    spec: &ModuleSpec,
    Said { text, line }: &'a Said,
    wanted: &mut Vec<Wanted<'a>>,
    bound: &mut Bound,
) {
    let ((module, names), code) = (parts_of(text), &ground.code);
    let as_path = module.strip_suffix(".py").unwrap_or(module).replace('/', ".");
    let (above, last) = as_path.rsplit_once('.').unwrap_or(("", &as_path));
    let is_here = module.is_empty()
        || code.has_module(&spec.root, &as_path)
        || code.defining(last).iter().any(|file| is_module(&file.path, above));
    if is_here {
        let classes = names.into_iter().filter(|name| name.contains(char::is_lowercase));
        let classes = classes.filter(|name| name.starts_with(char::is_uppercase));
        wanted.extend(classes.map(|name| Wanted { name, line: *line, need: Need::Must }));
    } else if !above.is_empty() && !is_library(&as_path) {
        let alike = code.files().map(|id| code.path(id)).find(|path| is_module(path, last));
        let hint = match alike {
            Some(path) => format!("did you mean `{}`?", super::code::module_of(&spec.root, path)),
            None => "add it to the repository first, or take it out of the spec".to_owned(),
        };
        let message = format!("the module must use `{text}`, which the repository lacks");
        bound.blockers.push(at(spec, *line, message).hint(hint));
    }
}

/// A name with no dot is taken for a library too. The gate on imports has the last word on those.
fn is_library(module: &str) -> bool {
    let known =
        "fastapi starlette pydantic httpx structlog typing collections uuid os asyncio datetime";
    known.split(' ').any(|top| module.split('.').next() == Some(top))
}

/// The classes of the repository that the pack says to import.
fn from_pack<'a>(ground: &Ground<'a>, spec: &ModuleSpec, bound: &mut Bound) -> Vec<&'a str> {
    let mut names = Vec::new();
    for import in &ground.pack.imports {
        let is_class = import.name.starts_with(char::is_uppercase);
        if names.len() == MOST_FROM_PACK || !is_class || names.contains(&import.name) {
            continue;
        }
        let homes = ground.code.defining(import.name);
        if ground.code.has_module(&spec.root, import.module) {
            names.extend((!homes.is_empty()).then_some(import.name));
        } else if let Some(home) = homes.first() {
            let (name, module) = (import.name, import.module);
            let message = format!("`{name}` is not in `{module}` but in {}", home.path);
            let warning = Error::input(message).hint("the code counts; bring this file up to date");
            bound.warnings.push(warning.at(import.file, Some(import.line)));
        }
    }
    names
}

/// The class that takes the place of one that the repository lacks.
fn stand_in<'a>(name: &str, from_pack: &[&'a str]) -> Option<&'a str> {
    let like = match name {
        ENVELOPE => pattern!(r"^\w*(Envelope|Packet)(In|Input|V\d+)?$"),
        SERVICE => pattern!(r"^\w*(Memory|Substrate|Packet)\w*(Service|Store|Client)$"),
        _ => return EQUIVALENTS.iter().find(|(usual, _)| *usual == name).map(|(_, other)| *other),
    };
    from_pack.iter().copied().find(|other| *other != name && like.is_match(other))
}

fn is_replaced(name: &str, from_pack: &[&str]) -> bool {
    matches!(name, "PacketMetadata" | "PacketProvenance")
        && !from_pack.contains(&ENVELOPE)
        && stand_in(ENVELOPE, from_pack).is_some()
}

fn home_of(name: &str) -> Option<&'static str> {
    HOMES.iter().find(|(usual, _)| *usual == name).map(|(_, home)| *home)
}

/// The one of `found` that counts. The defaults never choose between classes that differ.
fn settle(
    ground: &Ground<'_>,
    spec: &ModuleSpec,
    wanted: &Wanted<'_>,
    mut found: Vec<Model>,
    bound: &mut Bound,
) -> Option<Model> {
    let home = home_of(wanted.name).unwrap_or_default();
    found.sort_by_key(|model| (!is_module(&model.path, home), !model.path.starts_with(&spec.root)));
    let by_spec = the_one(&found, |model| {
        let mut named = spec.must_import.iter().chain(&spec.models).map(|it| parts_of(&it.text));
        named.any(|(module, names)| {
            is_module(&model.path, module) && (names.is_empty() || names.contains(&&*model.name))
        })
    });
    if let Some(at) = by_spec {
        return Some(found.swap_remove(at));
    }
    if let Some((at, file)) = ground.pack.choose(&found) {
        return Some(Model { context_file: Some(file), ..found.swap_remove(at) });
    }
    let (first, others) = found.split_first()?;
    let (name, line) = (&first.name, first.line);
    let conflicts = others.iter().filter_map(|other| {
        let how = difference(first, other)?;
        let message = format!(
            "the model `{name}` is defined in conflicting ways, here and at {}:{line}: {how}",
            first.path
        );
        let hint = format!(
            "keep one, or say which counts: put `{}` in repo_facts.md, or its module in the spec's \
             `repo.must_import_and_use`",
            first.import()
        );
        Some(Error::input(message).hint(hint).at(&other.path, Some(other.line)))
    });
    let conflicts: Vec<_> = conflicts.collect();
    if conflicts.is_empty() {
        return Some(first.clone());
    }
    let remarks = if wanted.need == Need::May { &mut bound.warnings } else { &mut bound.blockers };
    remarks.extend(conflicts);
    None
}

fn keep(ground: &Ground<'_>, wanted: &Wanted<'_>, model: Model, bound: &mut Bound) {
    if bound.extraction.model(&model.name).is_some() {
        return;
    }
    let (name, place) = (&model.name, format!("{}:{}", model.path, model.line));
    let adaptation = format!("it uses `{}`, as the code has it", model.import());
    let home = home_of(wanted.name);
    if name != wanted.name || home.is_some_and(|home| home != model.module) {
        bound.extraction.changes.push(ContractChange {
            assumed: format!(
                "`{}`{}",
                wanted.name,
                home.map(|it| format!(" in `{it}`")).unwrap_or_default()
            ),
            found: format!("`{name}` at {place}"),
            adaptation: adaptation.clone(),
        });
    }
    for extract in ground.pack.extracts_of(name) {
        let Some(how) = difference(&extract, &model) else { continue };
        let found = format!("`{name}` at {place} differs from its extract: {how}");
        let warning = Error::input(&found).hint("the code counts; bring the extract up to date");
        bound.warnings.push(warning.at(&extract.path, Some(extract.line)));
        let (assumed, adaptation) =
            (format!("`{name}` as in {}", extract.path), adaptation.clone());
        bound.extraction.changes.push(ContractChange { assumed, found, adaptation });
    }
    if TOOL_MODELS.contains(&name.as_str()) {
        if model.has("tool_id") {
            let evidence = Evidence::new(&model.path, model.line, format!("{name}.tool_id"));
            bound.extraction.tool_identity.push(evidence);
        } else if wanted.need == Need::Must && !model.has("tool_name") {
            let message = format!("tool identity is ambiguous: `{name}` has no `tool_id`");
            let blocker = Error::input(message).hint("give it the field `tool_id`");
            bound.blockers.push(blocker.at(&model.path, Some(model.line)));
        }
    }
    bound.extraction.imports.push(model.import());
    bound.extraction.models.push(model);
}

fn lacks(ground: &Ground<'_>, spec: &ModuleSpec, wanted: &Wanted<'_>, bound: &mut Bound) {
    let Wanted { name, line, need } = *wanted;
    let lacks = format!("the repository does not define the model `{name}`");
    match need {
        Need::Must => {
            let hint = match ground.pack.extracts_of(name).first() {
                Some(extract) => {
                    format!("{} shows it, but only code can be imported", extract.path)
                }
                None if name.starts_with("Packet") => {
                    "a module that writes packets needs it: add it, \
                    or put the import of the repository's own envelope in repo_facts.md"
                        .to_owned()
                }
                None => "add it to the repository first: a module may not invent it".to_owned(),
            };
            bound.blockers.push(at(spec, line, lacks).hint(hint));
        }
        Need::Should => {
            let assumed = format!("a class `{name}`");
            bound.differs((spec, line), [&assumed, &lacks, "the module does without it"]);
        }
        Need::May => {}
    }
}
