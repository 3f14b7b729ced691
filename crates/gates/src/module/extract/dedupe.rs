//! Settles how a module tells a repeated request: as the spec says, or the pack, or the code.

use provost_core::kpi::Evidence;
use provost_core::module::{Dedupe, Mechanism, ModuleSpec};
use tree_sitter::Node;

use super::python::{Python, holder, within};
use super::{Bound, Ground, at};

const MOST_SHOWN: usize = 5;

pub(super) fn extract(ground: &Ground<'_>, spec: &ModuleSpec, bound: &mut Bound) {
    let Some(asked) = &spec.idempotency else { return };
    let (place, stated) = ((spec, asked.line), Evidence::new(&spec.path, asked.line, &asked.key));
    let mut found = match asked.mechanism {
        Some(mechanism) => vec![(mechanism, stated.clone())],
        None => in_pack(ground),
    };
    if found.is_empty() {
        found = in_code(ground);
    }
    let mut mechanism = match found.first() {
        Some((first, one)) => {
            if let Some((second, other)) = found.iter().find(|(it, _)| it != first) {
                let shown = |it: &Evidence| format!("{}:{}", it.path, it.line.unwrap_or(1));
                let message = format!(
                    "the idempotency mechanism is unclear: the spec does not say where keys are \
                     kept, and {} has {first}, while {} has {second}",
                    shown(one),
                    shown(other)
                );
                let hint = "set `idempotency.durability` to in_memory, substrate or both";
                return bound.blockers.push(at(spec, asked.line, message).hint(hint));
            }
            *first
        }
        None => {
            let found = "neither the spec nor the repository says where idempotency keys are kept";
            let adaptation = format!("the module uses {}", Mechanism::Cache);
            bound.differs(place, ["a mechanism to follow", found, &adaptation]);
            Mechanism::Cache
        }
    };
    let lookup = pattern!(r"search|find|query|get|exist|lookup|read|fetch|list|has_|seen|dup");
    let service = bound.extraction.model("MemorySubstrateService");
    if mechanism != Mechanism::Cache
        && service.is_some_and(|it| !it.method_names().any(|name| lookup.is_match(name)))
    {
        let adaptation = format!("the module uses {}, and invents no method", Mechanism::Cache);
        let found = "`MemorySubstrateService` has no method that finds a packet";
        bound.differs(place, [&mechanism.to_string(), found, &adaptation]);
        mechanism = Mechanism::Cache;
    }
    let mut evidence: Vec<_> = found.into_iter().map(|(_, it)| it).take(MOST_SHOWN).collect();
    if evidence.is_empty() {
        evidence.push(stated);
    }
    bound.extraction.idempotency = Some(Dedupe { mechanism, key: asked.key.clone(), evidence });
}

fn of(in_substrate: bool, in_cache: bool) -> Option<Mechanism> {
    match (in_substrate, in_cache) {
        (true, true) => Some(Mechanism::Both),
        (true, false) => Some(Mechanism::Substrate),
        (false, true) => Some(Mechanism::Cache),
        (false, false) => None,
    }
}

/// What the file of the highest rank says that says anything.
fn in_pack(ground: &Ground<'_>) -> Vec<(Mechanism, Evidence)> {
    let mut is_under_heading = false;
    let said = ground.pack.advice().filter_map(|(evidence, text)| {
        let is_on_topic = pattern!(r"(?i)idempoten|dedup|duplicate").is_match(text);
        if text.starts_with('#') {
            is_under_heading = is_on_topic;
        }
        let in_substrate = pattern!(r"(?i)substrate|database|postgres|redis").is_match(text);
        let in_cache = pattern!(r"(?i)in[-_ ]memory|cache|\bttl\b").is_match(text);
        Some((of(in_substrate, in_cache).filter(|_| is_on_topic || is_under_heading)?, evidence))
    });
    let mut said: Vec<_> = said.collect();
    if let Some((_, first)) = said.first().cloned() {
        said.retain(|(_, it)| it.path == first.path);
    }
    // One file that describes a cache and a lookup describes two steps of one mechanism.
    if said.windows(2).any(|pair| pair[0].0 != pair[1].0) {
        said.iter_mut().for_each(|(mechanism, _)| *mechanism = Mechanism::Both);
    }
    said
}

/// The mechanism of each file that has a function to tell duplicates.
fn in_code(ground: &Ground<'_>) -> Vec<(Mechanism, Evidence)> {
    let words =
        ["dedupe", "dedup", "deduplicate", "duplicate", "idempotency", "idempotent", "seen"];
    let in_file = |file: &Python| {
        let functions = file.all(&["function_definition"]).into_iter();
        let telling = functions.filter(|it| tells_duplicates(file, *it));
        let found: Vec<_> = telling.filter_map(|it| Some((mechanism_of(file, it)?, it))).collect();
        let (first, function) = *found.first()?;
        let mechanism =
            if found.iter().all(|(it, _)| *it == first) { first } else { Mechanism::Both };
        Some((mechanism, file.fault(function, file.field(function, "name"))))
    };
    ground.code.having(&words).iter().filter_map(|file| in_file(file)).collect()
}

fn tells_duplicates(file: &Python, function: Node<'_>) -> bool {
    let class = holder(function).map_or("", |class| file.field(class, "name"));
    let telling = pattern!(
        r"(?i)idempoten|dedup|(is|check)_(for_)?duplicate|already_(seen|processed)|seen_before"
    );
    telling.is_match(file.field(function, "name")) || telling.is_match(class)
}

fn mechanism_of(file: &Python, function: Node<'_>) -> Option<Mechanism> {
    let calls = within(function, &["call"]).into_iter().map(|call| file.field(call, "function"));
    let stores = pattern!(
        r"(?i)(substrate|repositor|redis|\bdb\b|conn|store)\w*\..*(search|find|query|get|exist|lookup|fetch|acquire)|search_packets"
    );
    let in_substrate = calls.into_iter().any(|callee| stores.is_match(callee));
    let kept = pattern!(r"(?i)cache|seen|processed|recent|expir|ttl");
    let in_cache =
        within(function, &["comparison_operator", "subscript", "call"]).into_iter().any(|node| {
            let text =
                if node.kind() == "call" { file.field(node, "function") } else { file.text(node) };
            kept.is_match(text) && !stores.is_match(text)
        });
    of(in_substrate, in_cache)
}
