//! Reads a `README.meta.yaml`, whose keys may be spelt with or without their underscores.

use provost_core::contract::{Kind, Level, Section, plain};
use provost_core::error::did_you_mean;
use provost_core::{Error, Result};

use super::draft::Draft;
use super::listing::{folder_of, join};
use super::rules::Topic;
use super::scopes::Site;
use super::{MOST_POINTS, asks};
use crate::Source;
use crate::tree::{Node, Reader};

const RULES: &str = "ai_collaboration";

/// What a key of the rules holds.
#[derive(Clone, Copy)]
enum Key {
    Points(Topic),
    Requires,
    FlagPrefix,
}

const KEYS: [(&str, Key); 10] = [
    ("allowed_scopes", Key::Points(Topic::Scope(Level::Allowed))),
    ("restricted_scopes", Key::Points(Topic::Scope(Level::Restricted))),
    ("protected_files", Key::Points(Topic::Scope(Level::Protected))),
    ("forbidden_scopes", Key::Points(Topic::Scope(Level::Forbidden))),
    ("required_pre_reading", Key::Points(Topic::Reading)),
    ("change_policy", Key::Points(Topic::Policy)),
    ("invariants", Key::Points(Topic::Invariant)),
    ("owner", Key::Points(Topic::Owner)),
    ("requires", Key::Requires),
    ("flag_prefix", Key::FlagPrefix),
];

const KINDS: [(&str, Kind); 3] = [
    ("root_readme", Kind::Root),
    ("subsystem_readme", Kind::Subsystem),
    ("component_readme", Kind::Component),
];

/// How the keys begin that bind an agent.
const BINDING: [&str; 4] = ["aicol", "forbid", "protected", "restricted"];

/// What a meta file holds.
pub(super) enum Content {
    Nothing,
    Keys,
}

/// Whether a meta file that cannot be read may bind an agent. One of another tool does not.
pub(super) fn may_bind(path: &str, bytes: &[u8]) -> bool {
    Source::new(path, bytes).map_or(true, |source| is_binding(source.text()))
}

fn is_binding(text: &str) -> bool {
    let text = plain(text);
    BINDING.iter().any(|start| text.contains(start))
}

/// Fills `draft`. An error is one past which nothing can be read; the others are in the draft.
pub(super) fn read(source: &Source, draft: &mut Draft<'_>) -> Result<Content> {
    let own = folder_of(draft.file);
    draft.contract.meta = Some(draft.file.to_owned());
    draft.contract.folder = own.to_owned();
    let beside = draft.listing.readme_in(own).map(str::to_owned);
    draft.contract.readme = beside.or_else(|| join(own, "README.md")).unwrap_or_default();

    let mut documents = Reader::new(source).documents(source.text(), 0)?;
    documents.retain(|document| !document.items().is_empty());
    if documents.is_empty() {
        return Ok(Content::Nothing);
    }
    if let Some(other) = documents.iter().find(|document| !document.is_map()) {
        return Err(source.locate(no_map("a meta file", RULES), other.line));
    }
    let top = Node::map(documents.iter().flat_map(Node::entries));
    // Real files have each of these at the top or under `metadata`.
    let fact = |key: &str| top.get("metadata").and_then(|it| it.get(key)).or_else(|| top.get(key));
    if let Some(node) = fact("location") {
        locate(draft, node);
    }
    if let Some(node) = fact("module_path") {
        govern(draft, node);
    }
    draft.contract.kind = top.get("type").and_then(|node| kind(draft, node));
    draft.contract.name = fact("subsystem").or_else(|| fact("component")).and_then(words);
    draft.contract.owner = fact("owner").or_else(|| fact("owners")).and_then(words);
    draft.contract.purpose = fact("purpose").and_then(words);
    draft.contract.sections = top.get("sections").map(|node| sections(draft, node));

    let mut room = MOST_POINTS;
    for (name, node) in top.entries() {
        if plain(name) != plain(RULES) {
            take(draft, (name, node), &mut room, false)?;
        } else if node.is_map() {
            node.entries().try_for_each(|entry| take(draft, entry, &mut room, true))?;
        } else if !node.items().is_empty() {
            draft.obstacle(no_map(&format!("`{name}`"), "forbidden_scopes"), node.line);
        }
    }
    Ok(Content::Keys)
}

/// Takes one key of the rules, which counts at the top of the file too.
fn take(
    draft: &mut Draft<'_>,
    (name, node): (&str, &Node),
    room: &mut usize,
    is_in_rules: bool,
) -> Result<()> {
    let Some((_, key)) = KEYS.iter().find(|(known, _)| plain(known) == plain(name)) else {
        unknown(draft, name, node.line, is_in_rules);
        return Ok(());
    };
    for (text, line) in points(node) {
        *room = room.checked_sub(1).ok_or_else(|| {
            Error::input(format!("the meta file has more than {MOST_POINTS} rules"))
                .at(draft.file, Some(line))
                .hint("name folders in place of their files, or give each folder its own meta file")
        })?;
        match *key {
            Key::Points(topic) => draft.add(topic, &text, line),
            Key::Requires if is_in_rules => {
                let entry = draft.statement(&text, line);
                if let Err(error) = asks::require(&mut draft.contract.asks, entry) {
                    draft.obstacle(error, line);
                }
            }
            Key::Requires => {}
            Key::FlagPrefix => {
                draft.contract.asks.flag_prefix = Some(text.trim_end_matches('*').to_owned());
            }
        }
    }
    Ok(())
}

/// A misspelt key would drop a ban without a word. Any other belongs to some other tool.
fn unknown(draft: &mut Draft<'_>, name: &str, line: usize, is_in_rules: bool) {
    let known = KEYS.iter().map(|(known, _)| *known).filter(|it| is_in_rules || it.len() > 8);
    let hint = did_you_mean(name, known.chain((!is_in_rules).then_some(RULES)));
    let meant = hint.strip_prefix("did you mean `").map(plain);
    let meant = meant.filter(|meant| {
        let (name, count) = (plain(name), |text: &str, letter| text.matches(letter).count());
        ('a'..='z').map(|it| count(&name, it).abs_diff(count(meant, it))).sum::<usize>() <= 2
    });
    let error = Error::input(format!("unknown key `{name}`")).hint(hint);
    match (meant, is_in_rules) {
        (Some(meant), _) if is_binding(&meant) || meant == "requires" => {
            draft.obstacle(error, line);
        }
        (Some(_), _) => draft.fault(error, line),
        (None, true) => draft.warn(error, line),
        (None, false) => {}
    }
}

fn no_map(what: &str, example: &str) -> Error {
    Error::input(format!("{what} has to hold keys")).hint(format!("write one such as `{example}:`"))
}

fn locate(draft: &mut Draft<'_>, node: &Node) {
    let Some(written) = node.text() else { return };
    let found = Site { is_readme: true, ..draft.site() }.find(written);
    match (found.filter(|it| draft.listing.has_file(it)), join("", written)) {
        (Some(readme), _) => draft.contract.readme = readme,
        (None, None) => draft.fault(outside(written), node.line),
        (None, Some(_)) if draft.listing.has_file(&draft.contract.readme) => {}
        (None, Some(readme)) if readme.contains('/') => draft.contract.readme = readme,
        (None, Some(_)) => {}
    }
}

fn govern(draft: &mut Draft<'_>, node: &Node) {
    let Some(written) = node.text() else { return };
    let found = draft.site().find(written).filter(|it| draft.listing.has_folder(it));
    match (found, join("", written)) {
        (Some(folder), _) => draft.contract.folder = folder,
        (None, None) => draft.fault(outside(written), node.line),
        // `.` is the meta file's own folder, and `/` the root.
        (None, Some(_)) if written == "/" => draft.contract.folder.clear(),
        (None, Some(folder)) if folder.is_empty() || folder == draft.contract.folder => {}
        (None, Some(_)) => {
            let words = format!("there is no folder `{written}`, so this file governs its own");
            draft.warn(Error::input(words).hint("write it from the repository's root"), node.line);
        }
    }
}

fn outside(path: &str) -> Error {
    Error::input(format!("`{path}` leaves the repository"))
        .hint("write it from the repository's root")
}

fn kind(draft: &mut Draft<'_>, node: &Node) -> Option<Kind> {
    let written = words(node)?;
    let short = |name: &str| plain(name).replace("readme", "");
    let known = KINDS.iter().find(|(name, _)| short(name) == short(&written));
    if known.is_none() {
        let hint = did_you_mean(&written, KINDS.map(|(name, _)| name));
        draft.fault(Error::input(format!("unknown type `{written}`")).hint(hint), node.line);
    }
    known.map(|(_, kind)| *kind)
}

/// `name: {required: …}`, `name: true`, or a list of the names that are required.
fn sections(draft: &mut Draft<'_>, node: &Node) -> Vec<Section> {
    let mut sections = Vec::new();
    for item in node.items() {
        let named = item.text().or_else(|| item.get("name")?.text());
        let entries = named.map_or_else(|| item.entries().collect(), |name| vec![(name, item)]);
        for (key, node) in entries {
            let flag = node.get("required").or(node.flag().map(|_| node));
            let required = flag.is_none_or(|flag| {
                flag.flag().unwrap_or_else(|| {
                    let error = Error::input("invalid value, expected true or false");
                    draft.fault(error.hint("write `required: true`"), flag.line);
                    true
                })
            });
            let text = |key| node.get(key).and_then(words);
            let (heading, description) = (text("heading"), text("description"));
            sections.push(Section {
                key: key.into(),
                heading,
                description,
                required,
                line: node.line,
            });
        }
    }
    sections
}

/// Any value as one line. YAML takes an unquoted `Infra: deploy/` for a map, and this undoes that.
fn words(node: &Node) -> Option<String> {
    let parts: Vec<_> = match node.any(&["path", "file", "glob"]).and_then(Node::text) {
        Some(path) => {
            let reason = node.any(&["reason", "description"]).and_then(words);
            return Some(reason.map_or_else(|| path.to_owned(), |why| format!("{path} - {why}")));
        }
        None if node.is_list() => node.items().iter().filter_map(words).collect(),
        None if node.is_map() => node.entries().map(labelled).collect(),
        None => vec![node.text()?.split_whitespace().collect::<Vec<_>>().join(" ")],
    };
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn labelled((label, node): (&str, &Node)) -> String {
    words(node).map_or_else(|| label.to_owned(), |words| format!("{label}: {words}"))
}

/// The entries of a list or a map, or the points of a text, each with its line.
fn points(node: &Node) -> Vec<(String, usize)> {
    if let Some(text) = node.text().filter(|text| text.contains('\n')) {
        return points_of_text(text, node.line + 1);
    }
    if node.is_map() && node.any(&["path", "file", "glob"]).is_none() {
        return node.entries().map(|entry| (labelled(entry), entry.1.line)).collect();
    }
    node.items().iter().filter_map(|item| Some((words(item)?, item.line))).collect()
}

/// A point begins at a bullet or a number, after the end of a sentence, and after a lone path.
fn points_of_text(text: &str, first_line: usize) -> Vec<(String, usize)> {
    let mut points = Vec::<(String, usize)>::new();
    let lines = text.lines().map(str::trim).zip(first_line..).filter(|(it, _)| !it.is_empty());
    for (text, line) in lines {
        let is_mark = |mark: &str| {
            ["-", "*", "•"].contains(&mark)
                || mark.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u16>().is_ok())
        };
        let marked = text.split_once(' ').filter(|(mark, _)| is_mark(mark)).map(|it| it.1);
        match points.last_mut() {
            Some((open, _))
                if marked.is_none() && open.contains(' ') && !open.ends_with(['.', ':']) =>
            {
                *open = format!("{open} {text}");
            }
            _ => points.push((marked.unwrap_or(text).to_owned(), line)),
        }
    }
    points.retain(|(text, _)| !text.ends_with(':'));
    points
}
